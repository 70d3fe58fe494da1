from ..support.checks import ROOT


def test_corners_of_webgpu_in_a_browser(open_notebook):
    open_notebook(["pass"], webgpu=True).execute(f"""
        import sys
        sys.path.insert(0, {str(ROOT)!r})
        import forgeax_lab as fx
        from tests.support import corners

        adapter = fx.request_adapter(backend="browser")
        dev = adapter.request_device(required_features=adapter.features)
        for program in (*corners.PROGRAMS, corners.every_format):
            program(dev)
    """)
