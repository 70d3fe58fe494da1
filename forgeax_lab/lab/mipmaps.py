"""Fill a texture's smaller levels from its first."""

from itertools import pairwise
from typing import TYPE_CHECKING

from ..rhi import CommandEncoder
from ..rhi.extension import about, possible_usage, runtime
from ..spec import flags as f
from ..wgsl.link import packaged

if TYPE_CHECKING:
    from .texture import Texture

_NEEDED = f.TEXTURE_BINDING | f.RENDER_ATTACHMENT


def obstacle(texture: "Texture") -> str | None:
    format, is_gl = about(texture).format, runtime(texture).backend.compatibility
    if is_gl and texture.dimension == "2d" and texture.size[2] > 1:
        return "OpenGL cannot sample one layer of several; write each level yourself"
    if is_gl and not possible_usage(format, False) & f.RENDER_ATTACHMENT:
        return f"OpenGL cannot render to {texture.format}; use {texture.format.replace('32', '16')}"
    if format.scalar == "f32" and format.is_color and texture.usage & _NEEDED == _NEEDED:
        return None
    return f"it is {texture.dimension} {texture.format}, for {f.flag_names(texture.usage)}; write each level yourself"


def generate(texture: "Texture", encoder: CommandEncoder, layers: range) -> None:
    """A volume is done whole."""
    is_volume, entry = texture.dimension == "3d", f"mean_{texture.dimension}"
    shrink = texture.device.pipeline(packaged(__package__, "mipmap"), fragment_entry_point=entry, label="mipmaps")
    for layer in [0] if is_volume else layers:
        part = {"dimension": texture.dimension, "base_array_layer": layer, "mip_level_count": 1}
        views = [texture.create_view(base_mip_level=mip, **part) for mip in range(texture.mip_level_count)]
        for above, below in pairwise(views):
            for slice in range(below.size[2]):
                target = {"view": below, "load_op": "clear", "store_op": "store"}
                target["depth_slice"] = slice if is_volume else None
                with encoder.begin_render_pass(color_attachments=[target], label="mipmaps") as drawing:
                    shrink.draw(drawing, vertices=3, image=above, volume=above, slice=slice)
