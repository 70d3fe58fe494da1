"""Descriptions and other views give private state by name, so only a real object shows that each name is right."""

import pkgutil
from importlib import import_module

import pytest

import forgeax_lab as fx
from forgeax_lab.rhi.extension import about
from forgeax_lab.spec.presentation import View

from ..mistakes import kit
from ..support.shaders import INCREMENT, TRIANGLE


def descendants(kind):
    return {found for child in kind.__subclasses__() for found in (child, *descendants(child))}


def fields(kind):
    return [name for base in kind.__mro__ for name in vars(base).get("__annotations__", ())]


@pytest.fixture(scope="module")
def kinds():
    """Every view that has fields, by name."""
    for module in pkgutil.walk_packages(fx.__path__, "forgeax_lab."):
        with open(module.module_finder.find_spec(module.name).origin, encoding="utf-8") as source:
            if "View):" in source.read():
                import_module(module.name)
    return {kind.__name__: kind for kind in descendants(View) if fields(kind)}


def handles(dev):
    x, image, pipeline = kit.buffer(dev), kit.texture(dev), kit.compute_pipeline(dev)
    layout, blas = pipeline.get_bind_group_layout(0), dev.blas(fx.Mesh.cube())
    yield from (x, dev.zeros(4), image, image.create_view(), dev.texture(size=(4, 4)), dev.sampler(), dev.queue)
    yield from (dev.create_query_set(type="occlusion", count=2), blas, dev.tlas([blas]))
    yield from (dev.create_shader_module(code=INCREMENT), pipeline, kit.render_pipeline(dev))
    yield from (layout, dev.create_pipeline_layout(bind_group_layouts=[layout]), kit.group(pipeline, x))
    yield from (*kit.computing(dev, x), kit.rendering(dev)[1], dev.encoder(), dev.encoder().finish())
    yield from (kit.bundling(dev), kit.bundling(dev).finish())


def subjects(dev):
    """What the views outside the RHI are made from."""
    kernel, x, timer = dev.kernel(INCREMENT), dev.zeros(4), fx.PassTimer(dev)
    with timer.frame() as receipt, dev.capture() as tape:
        kernel(data=x, threads=4)
    return {
        "MeshView": fx.Mesh.cube(),
        "WorldView": dev.world(fx.Mesh.cube()),
        "BindableView": kernel,
        "PipelineView": dev.pipeline(TRIANGLE),
        "TimerView": timer,
        "ReceiptView": receipt,
        "TapeView": tape,
        "ReplayView": tape.replay(dev),
    }


def package_of(kind):
    return kind.__module__.split(".")[:2]


def test_every_field_of_every_view_resolves_and_cannot_be_assigned(dev, kinds):
    views = [(about(handle), handle) for handle in handles(dev)]
    views += [(kinds[name](subject), subject) for name, subject in subjects(dev).items()]
    assert set(kinds.values()) - {base for view, _ in views for base in type(view).__mro__} == set()
    for view, subject in views:
        assert package_of(type(view)) in map(package_of, type(subject).__mro__), "a package shows only its own state"
        for name in fields(type(view)):
            shown, kept = getattr(view, name), getattr(subject, f"_{name}")
            assert shown is kept or shown == kept, (type(view), name)
            with pytest.raises(AttributeError, match="no setter"):
                setattr(view, name, None)


def test_a_description_shows_its_handle_as_it_is_now(dev):
    x, encoder = kit.buffer(dev), dev.create_command_encoder()
    before = (description := about(x)).gpu_writes
    encoder.clear_buffer(x)
    assert description.gpu_writes > before and description.descriptor["size"] == 256
