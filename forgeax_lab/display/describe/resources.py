"""Textures, query sets and meshes."""

from collections.abc import Iterator
from functools import partial

from ...lab.projection import project
from ...lab.texture import Texture
from ...mesh.mesh import Mesh, MeshView
from ...rhi import QuerySet, TextureView
from ...rhi.extension import about
from ...spec.flags import flag_names
from .. import pictures
from ..document import Beside, Block, Document, Note, Picture, Section, facts, table
from ..sampling import PATIENCE, texels_caption, texture_sample
from ..units import count_text, size_text
from .base import contents, describer, heading
from .places import bounds_text

_OWN_WORK = 5.0  # seconds for a projection on an idle GPU, since a software driver compiles it when it first runs
_THUMBNAIL_PIXELS = 140 * 140  # as noise, that many still fit a repr's 100 KB


def texture_picture(
    texture: Texture, mip: int, layer: int, side: int, title: str = "", patience: float = PATIENCE
) -> Picture:
    texels, format, step = texture_sample(texture, mip, layer, side, patience)
    picture, how = pictures.displayable(texels, format)
    caption = "; ".join(filter(None, (title, texels_caption(texture, step, how))))
    picture = pictures.enlarged(picture, min(side, 128))
    width = max(picture.shape[1], min(side, 200) * picture.shape[1] // max(picture.shape[:2]))
    return Picture(partial(pictures.png, picture, 1), caption, width, has_alpha=True)


def _projections(volume: Texture, mip: int) -> Beside:
    side, shown = 96 if about(volume).format.channels == 1 else 48, []
    for axis, name in enumerate(("depth", "height", "width")):
        across = [length for other, length in enumerate(about(volume).mip_size(mip)[::-1]) if other != axis]
        step = -(-max(across) // side)
        title = f"max along its {name}" + f", of 1 line in {step} each way" * (step > 1)
        shown.append(texture_picture(project(volume, axis, "max", mip, step=step), 0, 0, 96, title, _OWN_WORK))
    return Beside(shown)


def _texture_contents(texture: Texture, mips: range, layers: range, faces: bool) -> Iterator[Block]:
    width, height, _ = about(texture).mip_size(mips[0])
    side = int((_THUMBNAIL_PIXELS * max(width, height) / min(width, height)) ** 0.5)
    if len(mips) == 1 and len(layers) == 1:
        large, smaller = texture_picture(texture, mips[0], layers[0], 256), min(side, 256) * 9 // 10
        yield large if len(large.data) < 64_000 else texture_picture(texture, mips[0], layers[0], smaller)
        return
    word = "slice" if (is_volume := texture.dimension == "3d") else "layer"
    if is_volume and len(layers) > 3:  # one from the middle of each third, or so
        layers = layers[len(layers) // 6 :: len(layers) // 3][:3]
    names = ("+x", "-x", "+y", "-y", "+z", "-z") if faces else ("",) * 6
    titles = [
        f"{word} {layer} {names[index]}".strip() if len(layers) > 1 else f"mip {mips[0]}"
        for index, layer in enumerate(layers[:6])
    ]
    side = 96 if len(layers) == 1 else 48 if len(layers) > 2 else 64
    shown = zip(layers, titles, strict=False)
    slices = Beside([texture_picture(texture, mips[0], layer, side, title) for layer, title in shown])
    if is_volume and len(layers) > 1 and texture.device.caps.compute:  # after the slices, which give up on a busy GPU
        yield _projections(texture, mips[0])
    yield slices
    if len(layers) > 6:
        yield Note(f"The first 6 of {len(layers)} {word}s.")
    if len(mips) > 1:
        chosen = mips[1 :: -(-(len(mips) - 1) // 4)]
        first = 0 if is_volume else layers[0]
        small = Beside([texture_picture(texture, mip, first, 32, f"mip {mip}") for mip in chosen])
        yield Section("Smaller mips", [small], open=False)


def _extent(size: tuple[int, int, int]) -> str:
    return " x ".join(map(str, size if size[2] > 1 else size[:2]))


@describer.register
def _(texture: Texture) -> Document:
    counts = (texture.mip_level_count, "mip"), (texture.sample_count, "sample")
    extras, memory = [count_text(n, noun) for n, noun in counts if n > 1], size_text(about(texture).allocation.nbytes)
    document = heading(texture, ", ".join([_extent(texture.size), texture.format, *extras, memory]))
    parts = range(texture.mip_level_count), range(texture.size[2])
    cube = texture.dimension == "2d" and texture.size[2] == 6 and texture.width == texture.height
    document.blocks += contents(texture, lambda: _texture_contents(texture, *parts, cube))
    document.blocks.append(Section("Usage", [Note(f"{texture.dimension}, {flag_names(texture.usage)}")], open=False))
    return document


@describer.register
def _(view: TextureView) -> Document:
    texture, seen = view.texture, about(view)
    document = heading(view, f"{view.dimension}, {_extent(view.size)}, {view.format}, of {texture.title}")
    document.marks += ["its texture is destroyed"] * texture.is_destroyed
    spans = {name: f"{part.start} to {part.stop - 1}" for name, part in (("mips", seen.mips), ("layers", seen.layers))}
    document.blocks.append(facts(**spans, aspect=seen.descriptor["aspect"]))
    if isinstance(texture, Texture):
        layers, faces = range(view.size[2]) if view.dimension == "3d" else seen.layers, view.dimension == "cube"
        document.blocks += contents(texture, lambda: _texture_contents(texture, seen.mips, layers, faces))
    return document


@describer.register
def _(queries: QuerySet) -> Document:
    fresh = Note(f"{about(queries).fresh.bit_count():,} written and not yet resolved.")
    return heading(queries, count_text(queries.count, f"{queries.type} query", f"{queries.type} queries"), fresh)


@describer.register
def _(mesh: Mesh) -> Document:
    summary = f"{count_text(len(mesh.faces), 'triangle')}, {count_text(len(mesh.positions), 'vertex', 'vertices')}"
    document, given = Document("Mesh", "", summary), MeshView(mesh).given
    rows: list[tuple[object, ...]] = [(name, array.dtype, array.shape) for name, array in given.items()]
    rows += [("normal", "float32", "computed when needed")] * ("normal" not in given)
    blocks: list[Block] = [table(("attribute", "type", "shape"), rows)]
    if len(mesh.faces):
        step = -(-len(mesh.faces) // 3000)
        edges = mesh.positions[mesh.faces[::step][:, [0, 1, 1, 2, 2, 0]]].reshape(-1, 2, 3)
        blocks.insert(0, Picture(partial(pictures.wireframe, [edges]), f"1 triangle in {step}" * (step > 1), 220))
    document.blocks += [Beside(blocks), facts(bounds=bounds_text(mesh.bounds))]
    if len(mesh.parts) > 1:
        spans = ((name, f"{span.start:,} to {span.stop - 1:,}") for name, span in mesh.parts.items())
        document.blocks.append(Section(f"Parts ({len(mesh.parts):,})", [table(("name", "faces"), spans, most=12)]))
    return document
