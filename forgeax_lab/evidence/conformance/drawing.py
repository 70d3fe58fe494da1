"""Cases of the render pipeline."""

from typing import Any

import numpy as np

from ...lab.device import Device
from ...spec import flags as f
from .kit import SIDE, STEP, UV, Case, Result, U, V, inside, need, quad, quads

SIZE = (SIDE, SIDE)
RED, GREEN, BLACK = (1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 0, 1)
_LIGHT = np.array([-1.0, 2, 2])


def _draw(device: Device, fragment: str, shape: Any, **options: Any) -> Any:
    return quads(device, fragment).render(vertices=4, quad=shape, size=SIZE, **options)


def clear(device: Device, fault: bool) -> Result:
    target = device.texture(size=SIZE)
    with device.encoder() as encoder:
        encoder.render_pass(target, clear=(0.2, 0.4, 0.6, 0.8)).end()
        encoder.render_pass(target, clear=BLACK if fault else None).end()
    return Result(target, UV * 0 + (0.2, 0.4, 0.6, 0.8), STEP / 2)


def srgb_encoding(device: Device, fault: bool) -> Result:
    encoded = np.where(UV <= 0.0031308, 12.92 * UV, 1.055 * UV ** (1 / 2.4) - 0.055)
    return Result(_draw(device, "ramp", quad(), format="rgba8unorm" if fault else "rgba8unorm-srgb"), encoded, STEP)


def blending(device: Device, fault: bool) -> Result:
    target, over = _draw(device, "ramp", quad()), quad(0.25, 0.25, 1, 0.75, color=(0, 0.2, 1, 0.4))
    quads(device, "plain", blend="add" if fault else "alpha").render(vertices=4, quad=over, target=target, clear=None)
    return Result(target, np.where(inside(over), 0.6 * UV + 0.4 * np.array([0, 0.2, 1, 1]), UV), 1.5 * STEP)


def depth(device: Device, fault: bool) -> Result:
    near, far = quad(0, 0, 0.75, 0.75, 0.25, RED), quad(0.25, 0.25, 1, 1, 0.75, GREEN)
    target, depth = device.texture(size=SIZE), device.texture(size=SIZE, format="depth24plus")
    pipeline = quads(device, "plain", depth_compare="always" if fault else "less")
    with device.encoder() as encoder, encoder.render_pass(target, depth=depth) as drawing:
        for shape in (near, far):
            pipeline.draw(drawing, vertices=4, quad=shape)
    return Result(target, np.where(inside(near), RED, np.where(inside(far), GREEN, BLACK)) * 1.0)


def stencil(device: Device, fault: bool) -> Result:
    module, mask, target = quads(device, "plain").module, quad(0.25, 0.5, 0.75, 1), device.texture(size=SIZE)
    steps = [(mask, 0, {"pass_op": "replace"}), (quad(color=GREEN), 15, {"compare": "not-equal" if fault else "equal"})]
    with (
        device.encoder() as encoder,
        encoder.render_pass(target, depth=device.texture(size=SIZE, format="depth24plus-stencil8")) as drawing,
    ):
        drawing.set_stencil_reference(5)
        for shape, write_mask, face in steps:
            pipeline = device.create_render_pipeline(
                layout="auto",
                vertex={"module": module},
                primitive={"topology": "triangle-strip"},
                depth_stencil={"format": "depth24plus-stencil8", "stencil_front": face, "stencil_back": face},
                fragment={
                    "module": module,
                    "entry_point": "plain",
                    "targets": [{"format": target.format, "write_mask": write_mask}],
                },
            )
            entries = [{"binding": 0, "resource": device.buffer(shape, module.bindings["quad"])}]
            drawing.set_pipeline(pipeline)
            drawing.set_bind_group(
                0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
            )
            drawing.draw(4)
    return Result(target, np.where(inside(mask), GREEN, BLACK) * 1.0)


def msaa(device: Device, fault: bool) -> Result:
    """The four samples of a pixel lie in four columns, so an upright edge at a quarter covers one of them."""
    target = _draw(device, "plain", quad(right=10.25 / SIDE), samples=1 if fault else 4, clear=(0, 0, 0, 0))
    return Result(target, UV * 0 + (10.75 - U * SIDE).clip(0, 1)[..., None], STEP)


def filtering(device: Device, fault: bool) -> Result:
    image = np.random.default_rng(1).integers(0, 256, (4, 4, 4), "u1")
    weights = [np.maximum(1 - np.abs((at * 4 - 0.5).clip(0, 3)[..., None] - np.arange(4)), 0) for at in (V, U)]
    target = _draw(
        device,
        "sampled",
        quad(),
        image=device.texture(image),
        smoothly=device.sampler("nearest" if fault else "linear"),
    )
    return Result(target, np.einsum("yxi,yxj,ijc->yxc", *weights, image / 255), 2 * STEP)


def _hdr(format: str, feature: str | None, atol: float) -> Case:
    def case(device: Device, fault: bool) -> Result:
        need(feature is None or feature in device.features, feature or "")
        got = _draw(device, "ramp", quad(color=(40, 7, 0, 1)), format="rgb10a2unorm" if fault else format).read()
        return Result(got, (UV * (40, 7, 0, 1))[..., : got.shape[-1]], atol)

    return case


def _normals() -> Any:
    x, y = 2 * U - 1, 1 - 2 * V
    return np.stack([x, y, np.sqrt(np.maximum(1 - x * x - y * y, 0))], axis=-1) * (x * x + y * y < 1)[..., None]


def diffuse_lighting(device: Device, fault: bool) -> Result:
    target = _draw(device, "diffuse", quad(color=(*_LIGHT * (1, -1 if fault else 1, 1), 0)))
    return Result(target, (_normals() @ _LIGHT / 3).clip(0)[..., None] * (0.9, 0.5, 0.2), STEP)


def specular_lighting(device: Device, fault: bool) -> Result:
    halfway = _LIGHT / 3 + (0, 0, 1)
    shine = (_normals() @ halfway / np.linalg.norm(halfway)).clip(0) ** 24
    return Result(
        _draw(device, "specular", quad(color=(*_LIGHT, 22 if fault else 24))), shine[..., None] * np.ones(3), STEP
    )


def indirect_draw(device: Device, fault: bool) -> Result:
    need(device.caps.indirect_drawing, "caps.indirect_drawing")
    arguments = device.buffer(np.array([0, 0, 0, 0, 4, 1, 0, 0], "u4"))
    target = quads(device, "ramp").render(indirect=(arguments, 0 if fault else 16), quad=quad(), size=SIZE)
    return Result(target, UV, STEP)


def bundles(device: Device, fault: bool) -> Result:
    shapes = [quad(0, 0, 0.75, 0.5, color=RED), quad(0.5, 0.25, 1, 1, color=GREEN)]
    made, target = [], device.texture(size=SIZE)
    for shape in shapes:
        recorder = device.create_render_bundle_encoder(color_formats=[target.format])
        quads(device, "plain").draw(recorder, vertices=4, quad=shape)
        made.append(recorder.finish())
    with device.encoder() as encoder, encoder.render_pass(target) as drawing:
        drawing.execute_bundles(made[::-1] if fault else made)
    return Result(target, np.where(inside(shapes[1]), GREEN, np.where(inside(shapes[0]), RED, BLACK)) * 1.0)


def occlusion_queries(device: Device, fault: bool) -> Result:
    queries, counts = device.create_query_set(type="occlusion", count=3), device.zeros(6, "u4", usage=f.QUERY_RESOLVE)
    pipeline, behind = quads(device, "plain", depth_write=not fault), device.texture(size=SIZE, format="depth32float")
    with device.encoder() as encoder:
        with encoder.render_pass(device.texture(size=SIZE), depth=behind, occlusion_query_set=queries) as drawing:
            for index, distance in enumerate((0.5, 0.75, 0.25)):
                drawing.begin_occlusion_query(index)
                pipeline.draw(drawing, vertices=4, quad=quad(depth=distance))
                drawing.end_occlusion_query()
        encoder.resolve_query_set(queries, 0, 3, counts, 0)
    return Result(counts.read(dtype="u8").clip(0, 1), [1, 0, 1])  # WebGPU promises only zero or not


CASES: dict[str, Case] = {
    **{
        case.__name__.replace("_", " "): case
        for case in (clear, srgb_encoding, blending, depth, stencil, msaa, filtering)
    },
    "hdr rgba16float": _hdr("rgba16float", None, 1 / 32),
    "hdr rgba32float": _hdr("rgba32float", None, 1e-3),
    "hdr rg11b10ufloat": _hdr("rg11b10ufloat", "rg11b10ufloat-renderable", 0.5),
    **{
        case.__name__.replace("_", " "): case
        for case in (diffuse_lighting, specular_lighting, indirect_draw, bundles, occlusion_queries)
    },
}
