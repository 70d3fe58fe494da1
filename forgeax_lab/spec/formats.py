"""Texture and vertex formats, with what WebGPU allows for each."""

import re
from dataclasses import dataclass

NORM_16 = "texture-format-16bit-norm"


@dataclass(frozen=True)
class Format:
    """A texture format. `dtype` is one channel's numpy type, or None where texels are packed or compressed."""

    name: str
    block_bytes: int
    channels: int
    dtype: str | None
    sample_type: str
    abilities: str = ""  # (r)ender, (b)lend, (m)ultisample, resol(v)e, (s)torage, read-(w)rite storage, (a)tomic
    block: tuple[int, int] = (1, 1)
    feature: str | None = None

    @property
    def has_depth(self) -> bool:
        return self.name.startswith("depth")

    @property
    def has_stencil(self) -> bool:
        return "stencil" in self.name

    @property
    def is_color(self) -> bool:
        return not (self.has_depth or self.has_stencil)

    @property
    def scalar(self) -> str:
        """The WGSL type of one channel."""
        return {"uint": "u32", "sint": "i32"}.get(self.sample_type, "f32")

    @property
    def attachment_cost(self) -> tuple[int, int]:
        """The bytes that one sample takes in a colour attachment, and their alignment."""
        if self.dtype is None:
            return 8, 4
        widened = self.channels == 4 and self.name[4:10] in ("8unorm", "8snorm")
        return (8 if widened else self.block_bytes), self.block_bytes // self.channels

    def unlocked_by(self, ability: str) -> str | None:
        """The feature that gives this format an ability that it lacks by default."""
        return _UNLOCKED.get((self.name, ability))

    @property
    def volume_feature(self) -> str | None:
        """The feature that lets a compressed format be 3D."""
        return f"{self.feature}-sliced-3d" if self.name.startswith(("bc", "astc")) else None

    def can(self, ability: str, features: frozenset[str]) -> bool:
        return ability in self.abilities or self.unlocked_by(ability) in features

    def aspect(self, aspect: str) -> "Format | None":
        """The format of one aspect, or None if there is no such aspect."""
        if aspect == "all":
            return self
        if aspect == "stencil-only":
            return FORMATS["stencil8"] if self.has_stencil else None
        return FORMATS[self.name.removesuffix("-stencil8")] if self.has_depth else None


_TIER_1_STORAGE = """r8unorm r8snorm r8uint r8sint rg8unorm rg8snorm rg8uint rg8sint r16uint r16sint r16float
rg16uint rg16sint rg16float rgb10a2uint rgb10a2unorm rg11b10ufloat"""
_TIER_2_READ_WRITE = """r8unorm r8uint r8sint rgba8unorm rgba8uint rgba8sint r16uint r16sint r16float
rgba16uint rgba16sint rgba16float rgba32uint rgba32sint rgba32float"""
_UNLOCKED = {
    (name, ability): feature
    for feature, abilities, names in (
        ("rg11b10ufloat-renderable", "rbmv", "rg11b10ufloat"),
        ("bgra8unorm-storage", "s", "bgra8unorm"),
        ("float32-blendable", "b", "r32float rg32float rgba32float"),
        ("texture-formats-tier1", "rbmv", "r8snorm rg8snorm rgba8snorm"),
        ("texture-formats-tier1", "s", _TIER_1_STORAGE),
        ("texture-atomic", "a", "r32uint r32sint"),
        ("texture-formats-tier2", "w", _TIER_2_READ_WRITE),
    )
    for name in names.split()
    for ability in abilities
}
# Asking for the first of a pair also gives the second.
IMPLIED_FEATURES = (
    ("texture-formats-tier2", "texture-formats-tier1"),
    ("texture-formats-tier1", "rg11b10ufloat-renderable"),
    ("texture-formats-tier1", NORM_16),
    ("norm16-filterable", NORM_16),
    ("timestamp-query-inside-passes", "timestamp-query"),
    ("multi-draw-indirect-count", "multi-draw-indirect"),
    ("shader-int64-atomic-all-ops", "shader-int64-atomic-min-max"),
    ("shader-int64-atomic-min-max", "shader-int64"),
)

_PLAIN = """
r8unorm:rbmv r8snorm: r8uint:rm r8sint:rm rg8unorm:rbmv rg8snorm: rg8uint:rm rg8sint:rm
rgba8unorm:rbmvs rgba8unorm-srgb:rbmv rgba8snorm:s rgba8uint:rms rgba8sint:rms bgra8unorm:rbmv bgra8unorm-srgb:rbmv
r16uint:rm r16sint:rm r16float:rbmv rg16uint:rm rg16sint:rm rg16float:rbmv
rgba16uint:rms rgba16sint:rms rgba16float:rbmvs
r16unorm:rbms r16snorm:rbms rg16unorm:rbms rg16snorm:rbms rgba16unorm:rbms rgba16snorm:rbms
r32uint:rsw r32sint:rsw r32float:rmsw rg32uint:rs rg32sint:rs rg32float:rs rgba32uint:rs rgba32sint:rs rgba32float:rs
"""
_COMPRESSED = """
bc1-rgba-unorm*:8 bc2-rgba-unorm*:16 bc3-rgba-unorm*:16 bc4-r-unorm:8 bc4-r-snorm:8 bc5-rg-unorm:16 bc5-rg-snorm:16
bc6h-rgb-ufloat:16 bc6h-rgb-float:16 bc7-rgba-unorm*:16 etc2-rgb8unorm*:8 etc2-rgb8a1unorm*:8 etc2-rgba8unorm*:16
eac-r11unorm:8 eac-r11snorm:8 eac-rg11unorm:16 eac-rg11snorm:16
"""  # * marks a format with an sRGB variant
_ASTC = "4x4 5x4 5x5 6x5 6x6 8x5 8x6 8x8 10x5 10x6 10x8 10x10 12x10 12x12"
_KINDS = {"unorm": "u", "snorm": "i", "uint": "u", "sint": "i", "float": "f"}


def _plain(entry: str) -> Format:
    name, abilities = entry.split(":")
    channels, bits, kind = re.findall(r"([a-z]+)(\d+)([a-z]+)", name)[0]
    size = int(bits) // 8
    feature = NORM_16 if size == 2 and kind.endswith("norm") else None
    sample_type = kind if kind.endswith("int") else "unfilterable-float" if size == 4 or feature else "float"
    dtype = f"{_KINDS[kind]}{size}"
    return Format(name, size * len(channels), len(channels), dtype, sample_type, abilities, feature=feature)


def _compressed(entry: str) -> list[Format]:
    name, size = entry.split(":")
    family = {"bc": "bc", "as": "astc"}.get(name[:2], "etc2")
    width, height = map(int, name.split("-")[1].split("x")) if family == "astc" else (4, 4)
    names = [name[:-1], name[:-1] + "-srgb"] if name.endswith("*") else [name]
    return [Format(n, int(size), 4, None, "float", "", (width, height), f"texture-compression-{family}") for n in names]


FORMATS: dict[str, Format] = {
    entry.name: entry
    for entry in (
        *map(_plain, _PLAIN.split()),
        Format("rgb9e5ufloat", 4, 3, None, "float"),
        Format("rgb10a2uint", 4, 4, None, "uint", "rm"),
        Format("rgb10a2unorm", 4, 4, None, "float", "rbmv"),
        Format("rg11b10ufloat", 4, 3, None, "float"),
        Format("stencil8", 1, 1, "u1", "uint", "rm"),
        Format("depth16unorm", 2, 1, "u2", "depth", "rm"),
        Format("depth24plus", 4, 1, None, "depth", "rm"),
        Format("depth24plus-stencil8", 4, 2, None, "depth", "rm"),
        Format("depth32float", 4, 1, "f4", "depth", "rm"),
        Format("depth32float-stencil8", 8, 2, None, "depth", "rm", feature="depth32float-stencil8"),
        *(f for entry in _COMPRESSED.split() for f in _compressed(entry)),
        *(f for block in _ASTC.split() for f in _compressed(f"astc-{block}-unorm*:16")),
    )
}


@dataclass(frozen=True)
class VertexFormatInfo:
    """A vertex attribute's size in bytes, and the WGSL scalar that a shader sees."""

    size: int
    scalar: str


VERTEX_FORMATS: dict[str, VertexFormatInfo] = {
    **{
        f"{kind}{bits}{f'x{count}' if count > 1 else ''}": VertexFormatInfo(bits // 8 * count, scalar)
        for kind, scalar, widths in (
            ("uint", "u32", (8, 16, 32)),
            ("sint", "i32", (8, 16, 32)),
            ("unorm", "f32", (8, 16)),
            ("snorm", "f32", (8, 16)),
            ("float", "f32", (16, 32)),
        )
        for bits in widths
        for count in ((1, 2, 3, 4) if bits == 32 else (1, 2, 4))
    },
    "unorm10-10-10-2": VertexFormatInfo(4, "f32"),
    "unorm8x4-bgra": VertexFormatInfo(4, "f32"),
}
INDEX_BYTES = {"uint16": 2, "uint32": 4}
