"""The render pass: its attachments, and the commands that a bundle cannot hold."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ...spec import commands as op, descriptors as d, flags as f
from ...spec.aliases import Color
from ...spec.descriptors import Fields, Many, Ref
from ...spec.errors import invalid, refused
from ..base.arguments import Rules, parse
from ..base.core import Core
from ..pipelines.render_pipeline import Targets, check_targets
from ..resources.buffer import Buffer
from ..resources.texture import TextureView, need_usage
from ..resources.usage import Use, view_use
from .bundle import RenderBundle
from .drawing import Drawer
from .recorder import Pass

if TYPE_CHECKING:
    from .encoder import CommandEncoder

DOING = "begin_render_pass"
_BUNDLES = Many(Ref("RenderBundle"))


def _check_attachable(view: TextureView, path: str) -> None:
    need_usage(view, f.RENDER_ATTACHMENT, DOING, path)
    if len(view._mips) > 1 or len(view._layers) > 1 or "cube" in view._dimension or view._descriptor["aspect"] != "all":
        hint = "use create_view(mip_level_count=1, dimension='2d', base_array_layer=...)"
        raise invalid(DOING, f"one mip level and one layer, with every aspect, for {path}", hint)


def _color_uses(core: Core, color: Fields, path: str) -> list[Use]:
    view, resolve, depth_slice = color["view"], color["resolve_target"], color["depth_slice"]
    _check_attachable(view, f"{path}.view")
    use = view_use(view, "attachment", "a colour attachment")
    if view._dimension == "3d":
        if depth_slice is None or depth_slice >= view.size[2]:
            raise invalid(DOING, f"a depth_slice below {view.size[2]} for the 3d view in {path}", f"got {depth_slice}")
        use = use._replace(parts=(view._mips, range(depth_slice, depth_slice + 1), *use.parts[2:]))
    elif depth_slice is not None:
        raise invalid(DOING, f"a depth_slice only for a 3d view, in {path}", f"{view.title} is {view.dimension}")
    if resolve is None:
        return [use]
    _check_attachable(resolve, f"{path}.resolve_target")
    samples = view.texture.sample_count, resolve.texture.sample_count
    got = *samples, resolve.format, resolve.size, resolve.dimension != "3d"
    if got != (4, 1, view.format, view.size, True) or not view._format.can("v", core.features):
        expected = f"{path} to resolve 4 samples into 1, in one size and one format that can be resolved"
        hint = f"got {got[0]} of {view.format} {view.size} into {got[1]} of {resolve.format} {resolve.size}"
        raise invalid(DOING, expected, hint)
    return [use, view_use(resolve, "attachment", "a resolve target")]


def _depth_uses(attachment: Fields) -> list[Use]:
    view, uses = attachment["view"], []
    _check_attachable(view, "depth_stencil_attachment.view")
    for aspect, present in (("depth", view._format.has_depth), ("stencil", view._format.has_stencil)):
        keys, read_only = (f"{aspect}_load_op", f"{aspect}_store_op"), attachment[f"{aspect}_read_only"]
        if not present:  # wgpu-py programs often give these all the same
            for key in (*keys, f"{aspect}_read_only"):
                attachment.pop(key, None)
            continue
        if [key in attachment for key in keys] != [not read_only] * 2:
            expected = f"either {keys[0]} and {keys[1]}, or {aspect}_read_only, for {view.format}"
            raise invalid(DOING, expected, f"depth_stencil_attachment has {', '.join(attachment)}")
        uses.append(view_use(view, "read" if read_only else "attachment", f"the {aspect} attachment", f"{aspect}-only"))
    value = attachment["depth_clear_value"]
    if attachment["depth_load_op"] == "clear" and (value is None or not 0 <= value <= 1):
        raise invalid(DOING, "a depth_clear_value from 0 to 1", f"got {value}; 1.0 is the far plane")
    return uses


class RenderPassEncoder(Drawer, Pass):
    """Records draws into its attachments."""

    _kind = "RenderPassEncoder"
    _end_command = (op.END_RENDER_PASS,)
    _then: Callable[[], None] | None = None  # what `extension.after_pass` was given

    def __init__(self, encoder: "CommandEncoder", descriptor: Fields) -> None:
        colors, depth = descriptor["color_attachments"], descriptor["depth_stencil_attachment"]
        views = [attachment["view"] for attachment in (*colors, depth) if attachment is not None]
        samples = views[0].texture.sample_count if views else 1
        formats = tuple(color and color["view"].format for color in colors)
        targets = Targets(formats, depth and depth["view"].format, samples)
        if targets not in encoder._core.good_targets:
            check_targets(Rules(encoder._core, "a render pass", descriptor), targets)
            encoder._core.good_targets.add(targets)
        given = ((color, f"color_attachments[{i}]") for i, color in enumerate(colors) if color is not None)
        uses = [use for color, path in given for use in _color_uses(encoder._core, color, path)]
        uses += _depth_uses(depth) if depth else []
        if len({(*view.size[:2], view.texture.sample_count) for view in views}) > 1:
            got = ", ".join(f"{view.size[:2]} x {view.texture.sample_count} in {view.title}" for view in views)
            raise invalid(DOING, "attachments of one size and one sample count", f"got {got}")
        self._queries = queries = descriptor["occlusion_query_set"]
        if queries is not None and queries.type != "occlusion":
            raise invalid(DOING, "an occlusion query set", f"{queries.title} is for {queries.type}")
        read_only = (depth["depth_read_only"], depth["stencil_read_only"]) if depth else (False, False)
        super().__init__(encoder._recording, descriptor, targets, read_only)
        self._scope.add(uses, DOING)
        if depth:
            depth["view"].texture._note_gpu_write()
        self._size: tuple[int, int] = views[0].size[:2]
        self._open_query: int | None = None
        self._used_queries = 0
        self._encoder = encoder

    def multi_draw_indirect(self, indirect_buffer: Buffer, indirect_offset: int, count: int) -> None:
        """`count` of `draw_indirect`, whose arguments follow each other in the buffer."""
        self._multi_draw(op.MULTI_DRAW, indirect_buffer, indirect_offset, count)

    def multi_draw_indexed_indirect(self, indirect_buffer: Buffer, indirect_offset: int, count: int) -> None:
        """`count` of `draw_indexed_indirect`, whose arguments follow each other in the buffer."""
        self._multi_draw(op.MULTI_DRAW_INDEXED, indirect_buffer, indirect_offset, count)

    def multi_draw_indirect_count(
        self,
        indirect_buffer: Buffer,
        indirect_offset: int,
        count_buffer: Buffer,
        count_buffer_offset: int,
        max_count: int,
    ) -> None:
        """`multi_draw_indirect` with as many as a u32 in `count_buffer` says, up to `max_count`."""
        counter = count_buffer, count_buffer_offset
        self._multi_draw(op.MULTI_DRAW_COUNT, indirect_buffer, indirect_offset, max_count, counter)

    def multi_draw_indexed_indirect_count(
        self,
        indirect_buffer: Buffer,
        indirect_offset: int,
        count_buffer: Buffer,
        count_buffer_offset: int,
        max_count: int,
    ) -> None:
        """`multi_draw_indexed_indirect` with as many as a u32 in `count_buffer` says, up to `max_count`."""
        counter = count_buffer, count_buffer_offset
        self._multi_draw(op.MULTI_DRAW_INDEXED_COUNT, indirect_buffer, indirect_offset, max_count, counter)

    def _multi_draw(
        self, code: str, buffer: Buffer, offset: int, count: int, counter: tuple[Buffer, int] | None = None
    ) -> None:
        self._check_open(code)
        self._need_feature("multi-draw-indirect" + "-count" * bool(counter), code)
        prepare, stride = (self._prepare_indexed, 20) if "indexed" in code else (self._prepare, 16)
        prepare(code)
        count = parse(d.U32, count, code, "max_count" if counter else "count")
        places = [self._indirect(buffer, offset, stride * count, code)]
        places += [self._indirect(*counter, 4, code)] if counter else []
        for read, _ in places:
            self._read(read, code)
        if count:
            self._commands.append((code, *(part for place in places for part in place), count))

    def set_viewport(
        self, x: float, y: float, width: float, height: float, min_depth: float = 0, max_depth: float = 1
    ) -> None:
        doing = "set_viewport"
        self._check_open(doing)
        given = {"x": x, "y": y, "width": width, "height": height, "min_depth": min_depth, "max_depth": max_depth}
        numbers = x, y, width, height, near, far = [parse(d.REAL, value, doing, key) for key, value in given.items()]
        most = self._core.limits.max_texture_dimension_2d
        axes = (x, width), (y, height)
        inside = all(0 <= size <= most and -2 * most <= at <= 2 * most - 1 - size for at, size in axes)
        if not inside or not 0 <= near <= far <= 1:
            expected = f"a size from 0 to {most} near the target, and 0 <= min_depth <= max_depth <= 1"
            raise refused(doing, expected, f"got {numbers}")
        self._commands.append((op.SET_VIEWPORT, *numbers))

    def set_scissor_rect(self, x: int, y: int, width: int, height: int) -> None:
        doing = "set_scissor_rect"
        self._check_open(doing)
        given = {"x": x, "y": y, "width": width, "height": height}
        x, y, width, height = (parse(d.U32, value, doing, key) for key, value in given.items())
        if x + width > self._size[0] or y + height > self._size[1]:
            hint = f"it ends at ({x + width}, {y + height})"
            raise refused(doing, f"a rectangle within the target's {self._size}", hint)
        self._commands.append((op.SET_SCISSOR_RECT, x, y, width, height))

    def set_blend_constant(self, color: Color) -> None:
        self._check_open("set_blend_constant")
        self._commands.append((op.SET_BLEND_CONSTANT, parse(d.COLOR, color, "set_blend_constant", "color")))
        self._has_blend_constant = True

    def set_stencil_reference(self, reference: int) -> None:
        self._check_open("set_stencil_reference")
        self._commands.append((op.SET_STENCIL_REFERENCE, parse(d.U32, reference, "set_stencil_reference", "reference")))

    def begin_occlusion_query(self, query_index: int) -> None:
        """Count the samples that pass the depth and stencil tests, until `end_occlusion_query`."""
        doing = "begin_occlusion_query"
        self._check_open(doing)
        index = parse(d.U32, query_index, doing, "query_index")
        if self._queries is None:
            raise refused(doing, "a pass with an occlusion_query_set", "give one to begin_render_pass")
        self._check_no_query(doing)
        if index >= self._queries.count or self._used_queries >> index & 1:
            raise refused(doing, f"an index below {self._queries.count} that this pass has not used", f"got {index}")
        self._commands.append((op.BEGIN_OCCLUSION_QUERY, index))
        self._open_query = index
        self._used_queries |= 1 << index
        self._queries._record_write(self._recording, 1 << index)

    def end_occlusion_query(self) -> None:
        self._check_open("end_occlusion_query")
        if self._open_query is None:
            raise refused("end_occlusion_query", "an open occlusion query", "call begin_occlusion_query() first")
        self._commands.append((op.END_OCCLUSION_QUERY,))
        self._open_query = None

    def execute_bundles(self, bundles: Sequence[RenderBundle]) -> None:
        """Replay bundles. Afterwards the pass has no pipeline, bind groups or buffers set."""
        doing = "execute_bundles"
        self._check_open(doing)
        checked: tuple[RenderBundle, ...] = parse(_BUNDLES, bundles, doing, "bundles", self._core)
        for bundle in checked:
            self._check_compatible(bundle.title, bundle._targets, tuple(not flag for flag in bundle._read_only), doing)
            for structure in bundle._structures:
                structure._record_use(self._recording)
            self._recording.reports.update(bundle._recording.reports)
            self._recording.checked += bundle._recording.checked
        self._scope.add([use for bundle in checked for use in bundle._uses], doing)
        self._commands.append((op.EXECUTE_BUNDLES, checked))
        self._reset()

    def end(self) -> None:
        """End the pass. A `with` block does this by itself."""
        then = self._then
        super().end()
        if then is not None:
            then()

    def _check_no_query(self, doing: str) -> None:
        if self._open_query is not None:
            raise refused(doing, "no open occlusion query", f"query {self._open_query} is; call end_occlusion_query()")

    def _check_balanced(self, doing: str) -> None:
        super()._check_balanced(doing)
        self._check_no_query(doing)

    def _unwind(self) -> None:
        super()._unwind()
        if self._open_query is not None:
            self.end_occlusion_query()

    def _abandon(self) -> None:
        super()._abandon()
        self._scope.clear()
        self._queries = self._then = None
        self._descriptor = d.fields(d.LABELLED, label=self.label)
