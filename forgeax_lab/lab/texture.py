"""Textures that read and write as images."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import rhi
from ..rhi.extension import compatibility, copies, drawn_copy, full_mip_count, layer_view, own, parse
from ..spec import descriptors as d
from ..spec import flags as f
from ..spec.enums import TextureAspect, TextureDimension, TextureFormat
from ..spec.errors import brief, invalid
from ..spec.formats import FORMATS, Format
from ..spec.presentation import present
from ..wgsl.host.convert import is_bytes
from . import mipmaps, texels
from .arraylike import ArrayLike
from .awaiting import in_thread

if TYPE_CHECKING:
    from .device import Device
    from .encoder import Encoder


class Texture(rhi.Texture, ArrayLike):
    """A texture that reads and writes as a (height, width, channels) array, with layers first if it has several."""

    _device: "Device"
    _renews_mips = False  # whether its smaller levels follow level 0

    def __copy__(self) -> Self:
        copy = super().__copy__()
        copy._renews_mips, copy._has_depth_drawn = self._renews_mips, self._has_depth_drawn
        return copy

    def read(self, mip: int = 0, layer: int | None = None, *, aspect: str | None = None) -> NDArray[Any]:
        """Wait for submitted work, and return one mip level: all its layers, or one."""
        info, size, layered = self._region(mip, layer, f"reading {self.title}", aspect)
        image = self._read(info, size)
        return image if layered else image[0]

    async def read_async(self, *arguments: Any, **options: Any) -> NDArray[Any]:
        """`read`, to `await`."""
        return await in_thread(self.read, *arguments, **options)

    def _read(self, info: dict[str, Any], size: tuple[int, int, int], timeout: float | None = None) -> NDArray[Any]:
        doing = f"reading {self.title}"
        self._check_live(doing)
        if not self._can_copy:
            view = layer_view(self, info["mip_level"], 0)
            return drawn_copy(self._device, view, view.size, self.format)._read({**info, "mip_level": 0}, size, timeout)  # type: ignore[attr-defined]
        source = d.fields(d.TEXEL_TEXTURE, **{**info, "texture": self})
        format = copies.check_linear(source, size, False, doing, "it")
        return texels.decode(self._core.reader.read_texture(source, format, size, doing, timeout), format)

    def __getitem__(self, index: Any) -> Any:
        """Index the image as numpy does. Integers and slices read only the box around what they pick."""
        info, size, layered = self._region(0, None, f"reading {self.title}", None)
        given, axes = index if isinstance(index, tuple) else (index,), 2 + layered
        picks = [*given[:axes], *[slice(None)] * (axes - len(given))]
        plain = all(isinstance(pick, (slice, int, np.integer)) and not isinstance(pick, bool) for pick in picks)
        if not plain or not self._format.is_color or self._format.block != (1, 1):
            return self.read()[index]
        spans = [range(side)[pick] for side, pick in zip(size[::-1], [0, *picks][-3:], strict=True)]
        ends = np.array(
            [
                (span, span) if isinstance(span, int) else sorted((span[0], span[-1])) if span else (0, 0)
                for span in spans
            ]
        )[::-1]
        box = self._read({**info, "origin": tuple(ends[:, 0].tolist())}, tuple((ends[:, 1] - ends[:, 0] + 1).tolist()))
        return box[
            *(
                0 if isinstance(span, int) else slice(None if span else 0, None if span else 0, span.step)
                for span in spans
            ),
            *given[axes:],
        ]

    def write(self, image: Any, mip: int = 0, layer: int | None = None) -> None:
        """Replace one mip level with an image, or with raw bytes.

        With `mipmaps=True` the smaller levels follow level 0, until one of them is written.
        """
        doing, format = f"writing to {self.title}", self._format
        info, size, _ = self._region(mip, layer, doing, None)
        row = copies.row_bytes(format, size[0])
        if is_bytes(image):
            if (given := memoryview(image).nbytes) != (needed := row * size[1] // format.block[1] * size[2]):
                raise invalid(doing, f"{needed} bytes for {size} texels of {format.name}", f"got {given}")
        else:
            image = texels.as_image(image, doing, self.dimension, size)
            if (1, *image.shape)[-4:-1] != size[::-1]:
                wanted = (*size[::-1], format.channels)[size[2] == 1 :]
                raise invalid(doing, f"an image of shape {wanted}: height comes before width", f"got {image.shape}")
            image = texels.encode(image, format, doing)
        self._device.queue.write_texture(info, image, {"bytes_per_row": row}, size)
        if info["mip_level"]:
            self._renews_mips = False
        elif self._renews_mips:
            with self._device.encoder() as encoder:
                mipmaps.generate(self, encoder, range(info["origin"][2], info["origin"][2] + size[2]))

    def _region(self, mip: int, layer: int | None, doing: str, aspect: str | None) -> tuple[dict[str, Any], Any, bool]:
        mip = parse(d.U32, mip, doing, "mip")
        if mip >= self.mip_level_count:
            raise invalid(doing, f"a mip below {self.mip_level_count}", f"got {mip}")
        width, height, layers = self._stored_size(mip)
        size = (width, height, layers if layer is None else 1)
        if aspect is None:
            aspect = "depth-only" if self._format.has_depth else "all"
        else:
            aspect = parse(TextureAspect, aspect, doing, "aspect")
        origin = (0, 0, 0 if layer is None else parse(d.U32, layer, doing, "layer"))
        if origin[2] >= layers:
            raise invalid(doing, f"a layer below {layers}", f"got {layer}")
        layered = layer is None and (layers > 1 or self.dimension == "3d")
        return {"texture": self, "mip_level": mip, "origin": origin, "aspect": aspect}, size, layered

    def generate_mipmaps(self, *, encoder: "Encoder | None" = None) -> None:
        """Fill each smaller level from level 0, as after a kernel or a copy wrote it.

        An sRGB texture is averaged in linear light.
        """
        doing = f"making mipmaps of {self.title}"
        if hint := mipmaps.obstacle(self):
            raise invalid(doing, "a texture of colours that can be sampled and rendered to", hint)
        if encoder is not None:
            own(self._core, encoder, "CommandEncoder", doing, "encoder")
        with self._device.encoder() if encoder is None else nullcontext(encoder) as recorder:
            mipmaps.generate(self, recorder, range(self.size[2]))

    def show(self, mip: int = 0, layer: int = 0) -> None:
        """Display the picture, as a PNG that a saved notebook keeps."""
        present("show", self, mip=mip, layer=layer)

    def explore(self) -> Any:
        """A widget with mip, layer, channel, exposure, zoom, and the value under the pointer."""
        return present("explore", self)

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the picture on matplotlib axes, and return them."""
        return present("plot", self, ax=ax, **options)


def _default_usage(format: Format, features: frozenset[str], samples: int) -> int:
    usage = f.TEXTURE_BINDING | f.TEXTURE_COPY_SRC | f.TEXTURE_COPY_DST
    usage |= f.RENDER_ATTACHMENT if format.can("r", features) else 0
    return usage | (f.STORAGE_BINDING if format.can("s", features) and samples == 1 else 0)


def texture_of(device: "Device", data: Any, size: Any, format: Any, has_mips: Any, options: dict[str, Any]) -> Texture:
    doing = "creating a texture"
    options["dimension"] = parse(TextureDimension, options["dimension"], doing, "dimension")
    chosen = None if format is None else FORMATS[parse(TextureFormat, format, doing, "format")]
    if data is not None and not is_bytes(data):
        size = size if size is None else parse(d.EXTENT, size, doing, "size")
        data = texels.as_image(data, doing, options["dimension"], size)
        chosen = chosen or texels.format_for(data, doing)
        size = data.shape[-2::-1] if size is None else size
    elif size is None:
        raise invalid(doing, "an image, or size=(width, height)", f"got {brief(data)} and no size")
    chosen, size = chosen or FORMATS["rgba8unorm"], parse(d.EXTENT, size, doing, "size")
    levels = full_mip_count(size, options["dimension"]) if parse(d.BOOL, has_mips, doing, "mipmaps") else 1
    if options["usage"] is None:
        usage = _default_usage(chosen, device.features, options["sample_count"])
        if device._core.backend.compatibility:
            usage &= compatibility.possible_usage(chosen, options["sample_count"] != 1)
        options["usage"] = usage & ~f.RENDER_ATTACHMENT if options["dimension"] == "1d" else usage
    texture = Texture(device, {"size": size, "format": chosen.name, "mip_level_count": levels, **options})
    texture._has_depth_drawn = levels > 1 or size[2] > 1
    texture._renews_mips = levels > 1 and not mipmaps.obstacle(texture)
    if data is not None:
        texture.write(data)
        if levels > 1 and not texture._renews_mips:
            texture.generate_mipmaps()  # which says why not
    return texture
