import numpy as np
import pytest

import forgeax_lab as fx

from .programs import ALL


@pytest.mark.parametrize("program", ALL)
def test_wgpu_py_gives_the_same_bytes(dev, program):
    import wgpu
    from rendercanvas.offscreen import RenderCanvas

    theirs = RenderCanvas(size=(64, 64))
    expected = program(wgpu, dev.native_device().adapter.request_device_sync(), theirs)
    expected = np.asarray(theirs.draw() if expected is None else expected)

    ours = fx.Canvas(size=(64, 64))
    result = program(fx, fx.request_adapter().request_device(), ours)
    assert np.array_equal(ours.read() if result is None else result, expected)
    assert len(np.unique(expected)) > 3
