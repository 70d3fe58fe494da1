"""What OpenGL cannot do with textures. wgpu lets most of it pass, and the result is zeros."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ...spec import flags as f
from ...spec.errors import RhiError
from ...spec.formats import Format

if TYPE_CHECKING:
    from .texture import Texture, TextureView


def lacking(doing: str, hint: str) -> RhiError:
    return RhiError("feature-not-enabled", doing, "an adapter that is fully WebGPU", hint)


def possible_usage(format: Format, is_multisampled: bool) -> int:
    if is_multisampled:
        return f.RENDER_ATTACHMENT
    unrenderable = format.is_color and format.dtype == "f4"
    return ~(f.RENDER_ATTACHMENT * unrenderable | f.STORAGE_BINDING * format.name.startswith("rg32"))


def _fixed_dimension(texture: "Texture") -> str:
    """A texture is of one kind for good, which wgpu guesses from its size."""
    width, height, layers = texture.size
    if texture.dimension == "3d" or layers == 1:
        return "3d" if texture.dimension == "3d" else "2d"
    if width == height and layers % 6 == 0:
        return "cube" if layers == 6 else "cube-array"
    return "2d-array"


def check_view(view: "TextureView", is_storage: bool, doing: str) -> None:
    texture, fixed = view.texture, _fixed_dimension(view.texture)
    if is_storage and (fixed == "3d" or texture.mip_level_count > 1):
        raise lacking(doing, f"on OpenGL a storage texture can have no mips and cannot be 3d, unlike {texture.title}")
    is_whole = view.dimension == fixed and (fixed == "3d" or view.size[2] == texture.size[2])
    if not (is_whole or (is_storage and view.dimension == "2d" and fixed == "2d-array")):
        hint = f"on OpenGL a shader sees {texture.title}, of size {texture.size}, only whole and as {fixed}"
        raise lacking(doing, f"{hint}; got {view.size[2]} layer(s) as {view.dimension}")


def check_levels(views: Iterable["TextureView"], doing: str) -> None:
    """The mip levels that a shader sees are a setting of the texture, and not of a view."""
    levels: dict[int, range] = {}
    for view in views:
        if levels.setdefault(view.texture._serial, view._mips) != view._mips:
            raise lacking(doing, f"on OpenGL a shader cannot see {view.texture.title} through views of different mips")


def check_readable(texture: "Texture", format: Format, doing: str) -> None:
    if format.has_depth:
        raise lacking(doing, "OpenGL cannot copy depth out of a texture; bind it as a texture_2d<f32>, and load it")
    is_cube = _fixed_dimension(texture).startswith("cube")
    if is_cube or format.block != (1, 1) or "9e5" in format.name:
        what = "square layers in sixes, which it takes for cube faces," if is_cube else format.name
        raise lacking(doing, f"OpenGL cannot copy {what} out of a texture; read it with a shader")
