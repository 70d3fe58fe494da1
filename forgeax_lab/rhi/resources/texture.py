"""Textures, their views, and samplers."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ...backends.base import Backend, WgpuObject
from ...spec import commands as op, descriptors as d, flags as f
from ...spec.aliases import Field
from ...spec.commands import Command
from ...spec.descriptors import Fields, fields
from ...spec.errors import refused
from ...spec.flags import TextureUsage, flag_names
from ...spec.formats import FORMATS, Format
from ..base.arguments import Rules, takes
from ..base.handle import Handle, Resource, own
from ..base.pool import Spare
from .compatibility import lacking, possible_usage

if TYPE_CHECKING:
    from ..device.device import Device

Extent = tuple[int, int, int]
T = TypeVar("T")
_REMEMBERED = 1024
_WORTH_RECYCLING = 1 << 20


def mip_size(size: Extent, dimension: str, level: int) -> Extent:
    width, height, depth = size
    return max(1, width >> level), max(1, height >> level), max(1, depth >> level) if dimension == "3d" else depth


def full_mip_count(size: Extent, dimension: str) -> int:
    return max(size[: {"1d": 0, "2d": 2, "3d": 3}[dimension]], default=1).bit_length()


def _checked_textures(device: "Device") -> dict[tuple[Any, ...], Any]:
    return {}


def _remembered(rules: Rules, key: tuple[Any, ...], check: Callable[..., T], *arguments: Any) -> T:
    """`check`'s result, which depends only on `key` and the device."""
    known = rules.core.kept(_checked_textures)
    if (found := known.get(key)) is None:
        if len(known) >= _REMEMBERED:
            known.clear()
        found = known[key] = check(rules, *arguments)
    return found


def _check_texture(rules: Rules, descriptor: Fields) -> int:
    """Gives its size in bytes."""
    size, dimension, usage, name = (descriptor[key] for key in ("size", "dimension", "usage", "format"))
    mips, samples, format = descriptor["mip_level_count"], descriptor["sample_count"], FORMATS[name]
    rules.feature(format.feature, f"the format {name}")
    rules.need(usage, "at least one usage", "got none; say what it is for, such as TextureUsage.TEXTURE_BINDING")
    rules.need(all(size), "a size with no zero in it", f"got {size}")
    rules.need(dimension != "1d" or size[1:] == (1, 1), "a size of (width, 1, 1) for a 1d texture", f"got {size}")
    rules.within(max(size if dimension == "3d" else size[:2]), f"max-texture-dimension-{dimension}", "each side")
    if dimension == "2d":
        rules.within(size[2], "max-texture-array-layers", "the layer count")
    if dimension == "3d" and format.volume_feature:
        rules.feature(format.volume_feature, f"a 3d texture of {name}")
    elif not format.is_color or format.block != (1, 1):
        rules.need(dimension == "2d", f"the dimension 2d for {name}", f"got {dimension}")
    whole_blocks = size[0] % format.block[0] == 0 and size[1] % format.block[1] == 0
    rules.need(whole_blocks, f"a size in whole blocks of {format.block} for {name}", f"got {size[:2]}")
    most = full_mip_count(size, dimension)
    rules.need(1 <= mips <= most, f"a mip_level_count from 1 to {most} for the size {size}", f"got {mips}")
    rules.need(samples in (1, 4), "a sample_count of 1 or 4", f"got {samples}")
    if usage & f.RENDER_ATTACHMENT:
        check_ability(rules, format, "r", "rendered to")
        rules.need(dimension != "1d", "a 2d or 3d texture for RENDER_ATTACHMENT", "got 1d")
    if usage & f.STORAGE_BINDING:
        check_ability(rules, format, "s", "a storage texture")
    if samples > 1:
        check_ability(rules, format, "m", "multisampled")
        is_attachment = usage & f.RENDER_ATTACHMENT and not usage & f.STORAGE_BINDING
        rules.need(
            is_attachment and (dimension, size[2], mips) == ("2d", 1, 1),
            "a multisampled texture to be a 2d render attachment with one layer, one mip and no STORAGE_BINDING",
            f"got {dimension}, {size[2]} layers, {mips} mips and {flag_names(TextureUsage(usage))}",
        )
    for other in descriptor["view_formats"]:
        same = other.removesuffix("-srgb") == name.removesuffix("-srgb")
        rules.need(same, f"view_formats that differ from {name} only in -srgb", f"got {other}")
    sizes = [mip_size(size, dimension, level) for level in range(mips)]
    blocks = sum(-(-w // format.block[0]) * -(-h // format.block[1]) * layers for w, h, layers in sizes)
    return int(blocks * format.block_bytes * samples)


def check_ability(rules: Rules, format: Format, ability: str, role: str) -> None:
    """Refuse a format that cannot play a role, naming the feature that would let it."""
    rules.feature(format.feature, f"the format {format.name}")
    features = rules.core.features
    if not format.can(ability, features):
        able = [one for one in FORMATS.values() if one.can(ability, features) and one.feature in (None, *features)]
        able.sort(key=lambda one: (one.channels != format.channels, one.scalar != format.scalar, not one.is_color))
        others = f"some formats that can on this device: {', '.join(other.name for other in able[:6])}"
        rules.feature(format.unlocked_by(ability), f"{others}. {format.name}, to be {role},")
        rules.need(False, f"a format that can be {role}", f"got {format.name}; {others}")


def _clear(backend: Backend, format: Format, spare: Spare) -> list[Command]:
    """A pass that zeroes a flat texture."""
    whole = {"format": format.name, "dimension": "2d", "mip_level_count": 1, "array_layer_count": 1}
    raw = backend.create("view", fields(d.TEXTURE_VIEW, **whole, texture=spare))
    view = replace(spare, _raw=raw, _id=backend.address(raw))
    given: dict[str, Any] = {"depth_clear_value": 0.0} if format.has_depth else {}
    for aspect in [""] * format.is_color + ["depth_"] * format.has_depth + ["stencil_"] * format.has_stencil:
        given |= {f"{aspect}load_op": "clear", f"{aspect}store_op": "store"}
    colors = (fields(d.COLOR_ATTACHMENT, view=view, **given),) * format.is_color
    depth = None if format.is_color else fields(d.DEPTH_STENCIL_ATTACHMENT, view=view, **given)
    begin = fields(d.RENDER_PASS, color_attachments=colors, depth_stencil_attachment=depth)
    return [(op.BEGIN_RENDER_PASS, begin), (op.END_RENDER_PASS,)]


class Texture(Resource):
    """An image on the device, perhaps with mip levels and layers."""

    _kind = "Texture"
    _can_copy = True  # from it, behind its declared usage; an imported one may not allow that

    def __init__(self, device: "Device", descriptor: dict[str, Any]) -> None:
        rules = Rules(device._core, "a texture", descriptor)
        checked = rules.parse(d.TEXTURE, descriptor)
        nbytes = _remembered(rules, tuple(checked.items()), _check_texture, checked)
        self._format = FORMATS[checked["format"]]
        self._usage: int = checked["usage"]
        hidden = self._usage | f.TEXTURE_BINDING
        hidden |= f.TEXTURE_COPY_SRC | f.TEXTURE_COPY_DST if checked["sample_count"] == 1 else 0
        if checked["sample_count"] > 1 and device._core.backend.compatibility:
            hidden = self._usage
            if hidden != f.RENDER_ATTACHMENT:
                hint = "on OpenGL a multisampled texture can only be a RENDER_ATTACHMENT; resolve it into another"
                raise lacking(rules.doing, hint)
        is_flat = (checked["dimension"], checked["size"][2], checked["mip_level_count"]) == ("2d", 1, 1)
        recycles = is_flat and hidden & f.RENDER_ATTACHMENT and nbytes >= _WORTH_RECYCLING
        clear = partial(_clear, device._core.backend, self._format) if recycles else None
        raw = self._recycled(device, "texture", fields(d.TEXTURE, **{**checked, "usage": hidden}), nbytes, clear)
        super().__init__(device, checked, raw, nbytes)

    @property
    def size(self) -> Extent:
        """(width, height, depth or layers)."""
        return self._descriptor["size"]

    @property
    def width(self) -> int:
        return self.size[0]

    @property
    def height(self) -> int:
        return self.size[1]

    @property
    def depth_or_array_layers(self) -> int:
        return self.size[2]

    @property
    def mip_level_count(self) -> int:
        return int(self._descriptor["mip_level_count"])

    @property
    def sample_count(self) -> int:
        return int(self._descriptor["sample_count"])

    @property
    def dimension(self) -> str:
        return str(self._descriptor["dimension"])

    @property
    def format(self) -> str:
        return self._format.name

    @property
    def usage(self) -> TextureUsage:
        return TextureUsage(self._usage)

    @takes(d.TEXTURE_VIEW)
    def create_view(self, /, **descriptor: Field) -> "TextureView":
        """A way to look at the texture, or at some of its mips and layers, from a shader or a pass."""
        return TextureView(self, descriptor)

    def export(self) -> WgpuObject:
        """The wgpu-py texture, for a library that borrows the device. It outlives `destroy` for as long as that
        holds it.
        """
        return self._export(f"exporting {self.title}")

    def __copy__(self) -> Self:
        """A new texture with the same content."""
        doing = f"copying {self.title}"
        self._check_live(doing)
        if self.sample_count > 1 or not self._can_copy:
            raise self._uncopyable("a multisampled or imported texture has to be drawn into another")
        copy, encoder = type(self)(self._device, {**self._descriptor}), self._device.create_command_encoder()
        source, destination = self._bindable(f.TEXTURE_COPY_SRC), copy._bindable(f.TEXTURE_COPY_DST)
        for level in range(self.mip_level_count):
            start, end = {"texture": source, "mip_level": level}, {"texture": destination, "mip_level": level}
            encoder.copy_texture_to_texture(start, end, self._stored_size(level))
        self._device.queue.submit([encoder.finish()])
        return copy

    def _bindable(self, usage: int = f.TEXTURE_BINDING) -> Self:
        """This texture with a usage that it has behind its declared one."""
        alias = object.__new__(type(self))
        alias.__dict__.update(self.__dict__, _usage=self._usage | usage, _groups=None)
        return alias

    def _mip_size(self, level: int) -> Extent:
        return mip_size(self.size, self.dimension, level)

    def _stored_size(self, level: int) -> Extent:
        """A level's size in whole blocks."""
        (width, height, depth), (across, down) = self._mip_size(level), self._format.block
        return -(-width // across) * across, -(-height // down) * down, depth


def need_usage(subject: "Texture | TextureView", usage: int, doing: str, path: str) -> None:
    if not subject._usage & usage:
        wanted, has = flag_names(TextureUsage(usage)), flag_names(TextureUsage(subject._usage))
        if subject._core.backend.compatibility and not usage & possible_usage(subject._format, False):
            raise lacking(doing, f"on OpenGL {subject.format} cannot have the usage {wanted}")
        hint = f"{subject.title} has only {has}; create the texture with TextureUsage.{wanted} too"
        raise refused(doing, f"the usage {wanted} for {path}", hint)


_VIEWS = {"1d": ("1d",), "2d": ("2d", "2d-array", "cube", "cube-array"), "3d": ("3d",)}


def _check_view(rules: Rules, texture: Texture, checked: Fields) -> tuple[dict[str, Any], range, range, int]:
    """Gives the descriptor for the backend, and the view's mips, layers and usage."""
    if checked["swizzle"] != "rgba":
        rules.feature("texture-component-swizzle", "a swizzle")
    aspect = texture._format.aspect(checked["aspect"])
    rules.need(aspect, f"an aspect that {texture.format} has", f"got {checked['aspect']}")
    assert aspect is not None
    name = checked["format"] or aspect.name
    allowed = (aspect.name, *(texture._descriptor["view_formats"] if aspect.is_color else ()))
    hint = f"got {name}; list it in the texture's view_formats"
    rules.need(name in allowed, f"the format {' or '.join(allowed)}", hint)

    layers = 1 if texture.dimension == "3d" else texture.size[2]
    dimension = checked["dimension"] or ("2d-array" if layers > 1 else texture.dimension)
    fitting = ("2d",) if texture.sample_count > 1 else _VIEWS[texture.dimension]
    rules.need(dimension in fitting, f"the dimension {' or '.join(fitting)}", f"got {dimension}")
    mips = _part(rules, "mip_level", checked, texture.mip_level_count, None)
    fixed = None if dimension.endswith("array") else 6 if dimension == "cube" else 1
    picked = _part(rules, "array_layer", checked, layers, fixed)
    count = len(picked)
    fits = count == fixed if fixed else dimension != "cube-array" or count % 6 == 0
    rules.need(fits, f"{fixed or 'a multiple of 6'} layers in a {dimension} view", f"got {count}")
    if "cube" in dimension:
        rules.need(texture.width == texture.height, "square faces for a cube", f"got {texture.size[:2]}")
    format = FORMATS[name]
    usage = checked["usage"] or texture._usage
    rules.need(not usage & ~texture._usage, f"usages among the texture's: {flag_names(texture.usage)}", "got others")
    if not format.can("s", texture._core.features) and not checked["usage"]:
        usage &= ~f.STORAGE_BINDING
    elif usage & f.STORAGE_BINDING:
        check_ability(rules, format, "s", "a storage texture")
    native = {**checked, "format": name, "dimension": dimension}
    native.update(mip_level_count=len(mips), array_layer_count=count)
    if usage != texture._usage:
        native["usage"] = usage or f.TEXTURE_COPY_SRC
    return native, mips, picked, usage


class TextureView(Handle):
    """Some mips and layers of a texture, in one format."""

    _kind = "TextureView"

    def __init__(self, texture: Texture, descriptor: dict[str, Any]) -> None:
        rules = Rules(texture._core, f"a view of {texture.title}", descriptor)
        checked = rules.parse(d.TEXTURE_VIEW, descriptor)
        own(texture._core, texture, "Texture", rules.doing, "the texture")
        key = (tuple(texture._descriptor.items()), texture._usage, *checked.items())
        native, self._mips, self._layers, self._usage = _remembered(rules, key, _check_view, texture, checked)
        self._format, self._dimension, self._texture = FORMATS[native["format"]], native["dimension"], texture
        raw = texture._core.backend.create("view", fields(d.TEXTURE_VIEW, **native, texture=texture))
        super().__init__(texture._device, checked, raw)

    def __deepcopy__(self, memo: dict[int, Any]) -> "TextureView":
        return deepcopy(self._texture, memo).create_view(**self._descriptor)

    @property
    def texture(self) -> Texture:
        return self._texture

    @property
    def size(self) -> Extent:
        """The size of the view's first mip level."""
        width, height, depth = self._texture._mip_size(self._mips.start)
        return width, height, depth if self._dimension == "3d" else len(self._layers)

    @property
    def format(self) -> str:
        return self._format.name

    @property
    def dimension(self) -> str:
        return str(self._dimension)

    @property
    def title(self) -> str:
        return super().title if self.label else f"a view of {self._texture.title}"

    @property
    def _resources(self) -> tuple[Resource, ...]:
        return (self._texture,)


def _part(rules: Rules, what: str, descriptor: Fields, total: int, default: int | None) -> range:
    base, count = descriptor[f"base_{what}"], descriptor[f"{what}_count"]
    count = (default or total - base) if count is None else count
    expected = f"base_{what} + {what}_count <= {total}, with a count of at least 1"
    rules.need(count > 0 and base + count <= total, expected, f"got base {base} and count {count}")
    return range(base, base + count)


class Sampler(Handle):
    """How a shader filters and wraps a texture."""

    _kind = "Sampler"

    def __init__(self, device: "Device", descriptor: dict[str, Any]) -> None:
        rules = Rules(device._core, "a sampler", descriptor)
        checked = rules.parse(d.SAMPLER, descriptor)
        low, high, anisotropy = checked["lod_min_clamp"], checked["lod_max_clamp"], checked["max_anisotropy"]
        rules.need(0 <= low <= high, "0 <= lod_min_clamp <= lod_max_clamp", f"got {low} and {high}")
        rules.need(1 <= anisotropy < 2**16, "a max_anisotropy from 1 to 65535", f"got {anisotropy}")
        filters = {checked[key] for key in ("mag_filter", "min_filter", "mipmap_filter")}
        if anisotropy > 1:
            rules.need(filters == {"linear"}, "all three filters linear, for anisotropy", "one is nearest")
        self._type = "comparison" if checked["compare"] else "filtering" if "linear" in filters else "non-filtering"
        super().__init__(device, checked, device._core.backend.create("sampler", checked))
