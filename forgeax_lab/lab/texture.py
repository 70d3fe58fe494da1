"""Textures that read and write as images."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import rhi
from ..images import files, texels
from ..images.files.common import Saving
from ..images.regions import read_region, region, staged
from ..rhi import CommandEncoder
from ..rhi.extension import (
    about,
    bindable,
    check_live,
    full_mip_count,
    own,
    parse,
    possible_usage,
    row_bytes,
    runtime,
    upload_bytes,
)
from ..spec import descriptors as d, flags as f
from ..spec.aliases import FilePath, Size
from ..spec.enums import TextureDimension, TextureFormat
from ..spec.errors import brief, invalid
from ..spec.formats import FORMATS, Format
from ..spec.presentation import present
from ..wgsl.host.convert import BYTES, is_bytes
from . import clearing, mipmaps, projection
from .arraylike import Readable
from .indexing import Index

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .device import Device

Picture: TypeAlias = ArrayLike | FilePath | Sequence[FilePath]  # an image, a file of one, or a file for each layer


class Texture(rhi.Texture, Readable):
    """A texture that reads and writes as a (height, width, channels) array, with layers first if it has several."""

    device: Device
    _renews_mips = False  # whether its smaller levels follow level 0
    _blank_at = -1  # the count of its `gpu_writes` at which it is known to hold no depth worth keeping

    def __copy__(self) -> Self:
        return self._pass_on(super().__copy__())

    def _pass_on(self, copy: Self) -> Self:
        copy._renews_mips = self._renews_mips and not mipmaps.obstacle(copy)
        copy._blank_at = about(copy).gpu_writes if is_blank(self) else -1
        return copy

    def copy(self, *, out: Self | None = None, encoder: CommandEncoder | None = None) -> Self:
        """A new texture with the same content in every level and layer, or `out`, which must be of the same kind."""
        doing = f"copying {self.title}"
        check_live(self, doing)
        if self.sample_count > 1 or not about(self).can_copy:
            raise invalid(doing, "a texture that can be copied", "draw a multisampled or imported one into another")
        if out is None:
            out = type(self)(self.device, {**about(self).descriptor})
            target = bindable(out, f.TEXTURE_COPY_DST)
        else:
            target = own(runtime(self), out, "Texture", doing, "out")
            ours, its = (f"{one.dimension} {one.size} with {one.mip_level_count} mip(s)" for one in (self, out))
            if ours != its:
                raise invalid(doing, f"out to be {ours}", f"{out.title} is {its}")
        with self.device._recording_into(encoder, doing) as recorder:
            for mip in range(self.mip_level_count):
                ends = ({"texture": one, "mip_level": mip} for one in (bindable(self, f.TEXTURE_COPY_SRC), target))
                recorder.copy_texture_to_texture(next(ends), next(ends), about(self).stored_size(mip))
        return self._pass_on(out)

    def clear(self, value: ArrayLike | None = None, *, encoder: CommandEncoder | None = None) -> None:
        """Fill every level and layer with zeros, or depth with 1. `value` is a number for all channels, or a colour
        as a shader would write it.
        """
        doing = f"clearing {self.title}"
        check_live(self, doing)
        with self.device._recording_into(encoder, doing) as recorder:
            clearing.clear(self, value, recorder, doing)
        if value is None:
            mark_blank(self)

    def read(self, mip: int = 0, layer: int | None = None, *, aspect: str | None = None) -> NDArray[Any]:
        """Wait for submitted work, and return one mip level: all its layers, or one."""
        info, size, layered = region(self, mip, layer, f"reading {self.title}", aspect)
        image = read_region(info, size)
        return image if layered else image[0]

    def __getitem__(self, index: Index) -> Any:
        """Index the image as numpy does. Integers and slices read only the box around what they pick."""
        info, size, layered = region(self, 0, None, f"reading {self.title}", None)
        given, axes = index if isinstance(index, tuple) else (index,), 2 + layered
        picks = [*given[:axes], *[slice(None)] * (axes - len(given))]
        plain = all(isinstance(pick, (slice, int, np.integer)) and not isinstance(pick, bool) for pick in picks)
        if not plain or not (format := about(self).format).is_color or format.block != (1, 1):
            return self.read()[index]
        spans = [range(side)[pick] for side, pick in zip(size[::-1], [0, *picks][-3:], strict=True)]
        low, high = np.array([_ends(span) for span in reversed(spans)]).T
        box = read_region({**info, "origin": tuple(low.tolist())}, tuple((high - low + 1).tolist()))
        within = (0 if isinstance(span, int) else slice(None, None, span.step) if span else slice(0) for span in spans)
        return box[*within, *given[axes:]]

    def write(
        self, image: Picture, mip: int = 0, layer: int | None = None, *, encoder: CommandEncoder | None = None
    ) -> None:
        """Replace one mip level with an image, a file's image, or raw bytes.

        With `encoder`, do so at that point among its commands. With `mipmaps=True` the smaller levels follow level 0,
        until one of them is written.
        """
        doing, format = f"writing to {self.title}", about(self).format
        info, size, _ = region(self, mip, layer, doing, None)
        row = row_bytes(format, size[0])
        if isinstance(image, BYTES) and is_bytes(image):
            if (given := memoryview(image).nbytes) != (needed := row * size[1] // format.block[1] * size[2]):
                raise invalid(doing, f"{needed} bytes for {size} texels of {format.name}", f"got {given}")
        else:
            image = files.load(image, format) if files.is_paths(image) else image
            image = texels.as_image(image, doing, self.dimension, size)
            if (1, *image.shape)[-4:-1] != size[::-1]:
                wanted = (*size[::-1], format.channels)[size[2] == 1 :]
                raise invalid(doing, f"an image of shape {wanted}: height comes before width", f"got {image.shape}")
            image = texels.encode(image, format, doing)
        if encoder is None:
            self.device.queue.write_texture(info, image, {"bytes_per_row": row}, size)
        else:
            rows = upload_bytes(image, doing)[0].reshape(size[2], -1, row)
            with self.device._recording_into(encoder, doing) as recorder:
                recorder.copy_buffer_to_texture(staged(self, rows), info, size)
        if info["mip_level"]:
            self._renews_mips = False
        elif self._renews_mips:
            with self.device._recording_into(encoder, doing) as recorder:
                mipmaps.generate(self, recorder, range(info["origin"][2], info["origin"][2] + size[2]))

    def generate_mipmaps(self, *, encoder: CommandEncoder | None = None) -> None:
        """Fill each smaller level from level 0, as after a kernel or a copy wrote it.

        An sRGB texture is averaged in linear light.
        """
        doing = f"making mipmaps of {self.title}"
        if hint := mipmaps.obstacle(self):
            raise invalid(doing, "a texture of colours that can be sampled and rendered to", hint)
        with self.device._recording_into(encoder, doing) as recorder:
            mipmaps.generate(self, recorder, range(self.size[2]))

    def project(
        self, axis: int = 0, mode: str = "max", *, mip: int = 0, encoder: CommandEncoder | None = None
    ) -> Texture:
        """A 2d texture of a volume's "max", "min", "mean" or "sum" along an axis of (depth, height, width).

        Values are those that a shader sees, in 32 bits. NaN spreads, as it does in numpy.
        """
        return projection.project(self, axis, mode, mip, encoder)

    def save(
        self,
        path: FilePath,
        mip: int = 0,
        layer: int | None = None,
        *,
        bits: int | None = None,
        quality: int = 95,
        clip: bool = False,
    ) -> None:
        """Write one mip level of one layer to a .png, .jpg, .exr or .hdr file. A save that fails changes nothing.

        `bits` is 8 or 16 for PNG and 16 or 32 for EXR, and `quality` is JPEG's. Values that the file cannot hold are
        refused, unless `clip` is true.
        """
        doing, format = f"saving {self.title}", about(self).format
        files.kind_of(path, doing)
        info, size, _ = region(self, mip, layer, doing, None)
        if size[2] > 1:
            raise invalid(doing, "one image", f"it has {size[2]} layers; choose one with layer=")
        if format.block != (1, 1):
            raise invalid(doing, "a format with plain texels", f"{format.name} is compressed; draw it into another")
        if not 1 <= (quality := parse(d.U32, quality, doing, "quality")) <= 100:
            raise invalid(doing, "a quality from 1 to 100", f"got {quality}")
        bits, clip = None if bits is None else parse(d.U32, bits, doing, "bits"), parse(d.BOOL, clip, doing, "clip")
        files.save(path, read_region(info, size)[0], Saving(format, doing, bits, quality, clip))

    def show(self, mip: int = 0, layer: int = 0) -> None:
        """Display the picture, as a PNG that a saved notebook keeps."""
        present("show", self, mip=mip, layer=layer)

    def explore(self) -> Any:
        """A widget with mip, layer, channel, exposure, zoom, and the value under the pointer. A volume also gets a
        view through all of it.
        """
        return present("explore", self)

    def plot(self, ax: Axes | None = None, **options: object) -> Axes:
        """Draw the picture on matplotlib axes, and return them."""
        return present("plot", self, ax=ax, **options)


def _ends(span: int | range) -> list[int]:
    """The lowest and the highest place that is picked along one axis."""
    return [span, span] if isinstance(span, int) else sorted((span[0], span[-1])) if span else [0, 0]


def is_blank(texture: rhi.Texture) -> bool:
    return isinstance(texture, Texture) and texture._blank_at == about(texture).gpu_writes


def mark_blank(texture: rhi.Texture) -> None:
    """Have the next pass of the short form clear its depth, unless other levels or layers may hold some."""
    if isinstance(texture, Texture) and texture.mip_level_count == texture.size[2] == 1:
        texture._blank_at = about(texture).gpu_writes


def _default_usage(format: Format, features: frozenset[str], samples: int) -> int:
    usage = f.TEXTURE_BINDING | f.TEXTURE_COPY_SRC | f.TEXTURE_COPY_DST
    usage |= f.RENDER_ATTACHMENT if format.can("r", features) else 0
    return usage | (f.STORAGE_BINDING if format.can("s", features) and samples == 1 else 0)


def texture_of(
    device: Device,
    data: Picture | None,
    size: Size | None,
    format: str | None,
    has_mips: bool,
    options: dict[str, Any],
) -> Texture:
    doing = "creating a texture"
    options["dimension"] = parse(TextureDimension, options["dimension"], doing, "dimension")
    chosen = None if format is None else FORMATS[parse(TextureFormat, format, doing, "format")]
    extent = None if size is None else parse(d.EXTENT, size, doing, "size")
    if isinstance(data, (str, os.PathLike)) and options["label"] == "":
        options["label"] = os.path.basename(data).encode(errors="replace").decode()
    if data is not None and not is_bytes(data):
        is_stored, image = (True, files.load(data, chosen)) if files.is_paths(data) else (False, data)
        data = texels.as_image(image, doing, options["dimension"], extent)
        chosen = chosen or texels.format_for(data, doing, keeps_halves=is_stored)
        extent = extent or parse(d.EXTENT, data.shape[-2::-1], doing, "size")
    if extent is None:
        raise invalid(doing, "an image, or size=(width, height)", f"got {brief(data)} and no size")
    chosen = chosen or FORMATS["rgba8unorm"]
    levels = full_mip_count(extent, options["dimension"]) if parse(d.BOOL, has_mips, doing, "mipmaps") else 1
    if options["usage"] is None:
        usage = _default_usage(chosen, device.features, options["sample_count"])
        if runtime(device).backend.compatibility:
            usage &= possible_usage(chosen, options["sample_count"] != 1)
        options["usage"] = usage & ~f.RENDER_ATTACHMENT if options["dimension"] == "1d" else usage
    texture = Texture(device, {"size": extent, "format": chosen.name, "mip_level_count": levels, **options})
    mark_blank(texture)
    texture._renews_mips = levels > 1 and not mipmaps.obstacle(texture)
    if data is not None:
        texture.write(data)
        if levels > 1 and not texture._renews_mips:
            texture.generate_mipmaps()  # which says why not
    return texture
