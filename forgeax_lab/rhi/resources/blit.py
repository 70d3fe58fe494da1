"""Draw one texture into another, where a copy is not allowed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...spec import flags as f
from ...wgsl.link import packaged
from .imports import ExternalTexture
from .texture import Texture, TextureView

if TYPE_CHECKING:
    from ..device.device import Device


def layer_view(texture: Texture, mip: int, layer: int, aspect: str = "all") -> TextureView:
    return texture.create_view(
        dimension="2d", base_mip_level=mip, mip_level_count=1, base_array_layer=layer, aspect=aspect
    )


def blit(source: TextureView | ExternalTexture, target: TextureView) -> None:
    """Fill a colour or depth view from a view or an external texture of its size."""
    device, is_color = target._device, target._format.is_color
    module = device.create_shader_module(code=packaged(__package__, "blit"), label="blit (internal)")
    if isinstance(source, ExternalTexture):
        entry = "from_video"
    elif target.format == "r32uint" and source.format.startswith("depth"):
        entry = "to_bits"
    else:
        entry = "to_color" if is_color else "to_depth"
    pipeline = device.create_render_pipeline(
        layout="auto",
        vertex={"module": module},
        fragment={"module": module, "entry_point": entry, "targets": [{"format": target.format}] * is_color},
        multisample={"count": target.texture.sample_count},
        depth_stencil=None if is_color else {"format": target.format, "depth_write_enabled": True},
    )
    aspects = [""] if is_color else ["depth_", "stencil_"]
    steps = {f"{aspect}{step}_op": step for aspect in aspects for step in ("load", "store")}
    attachment, encoder = {"view": target, **steps}, device.create_command_encoder()
    with encoder.begin_render_pass(
        color_attachments=[attachment] * is_color, depth_stencil_attachment=None if is_color else attachment
    ) as drawing:
        drawing.set_pipeline(pipeline)
        entries = [{"binding": 0, "resource": source}]
        drawing.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
        drawing.draw(3)
    device.queue.submit([encoder.finish()])


def drawn_copy(device: "Device", source: TextureView | ExternalTexture, size: Sequence[int], format: str) -> Texture:
    copy = device.create_texture(
        size=size[:2], format=format, usage=f.RENDER_ATTACHMENT | f.TEXTURE_COPY_SRC, label="copy (internal)"
    )
    blit(source, copy.create_view())
    return copy
