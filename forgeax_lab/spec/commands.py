"""The table of commands. A command is a tuple: an opcode, then checked arguments in the order given here.

An opcode is the name of the WebGPU method that records the command. Opcodes are only ever these strings, so the hot
path compares them with `is`.
"""

from typing import Any, NamedTuple

Command = tuple[Any, ...]


class Kind(NamedTuple):
    """The places in a command of what it `writes` and `reads` outside a pass, if anything."""

    arguments: tuple[str, ...]
    writes: int | None
    reads: int | None


KINDS: dict[str, Kind] = {}


def _command(code: str, arguments: str = "", writes: str = "", reads: str = "") -> str:
    names = tuple(arguments.split())
    KINDS[code] = Kind(names, *(names.index(name) + 1 if name else None for name in (writes, reads)))
    return code


def _copy(code: str, arguments: str = "source destination copy_size") -> str:
    return _command(code, arguments, writes="destination", reads="source")


BEGIN_COMPUTE_PASS = _command("begin_compute_pass", "descriptor")
END_COMPUTE_PASS = _command("end_compute_pass")
BEGIN_RENDER_PASS = _command("begin_render_pass", "descriptor")
END_RENDER_PASS = _command("end_render_pass")
SET_PIPELINE = _command("set_pipeline", "pipeline")
SET_BIND_GROUP = _command("set_bind_group", "index bind_group dynamic_offsets_data")
DISPATCH = _command("dispatch_workgroups", "workgroup_count_x workgroup_count_y workgroup_count_z")
DISPATCH_INDIRECT = _command("dispatch_workgroups_indirect", "indirect_buffer indirect_offset")
SET_VERTEX_BUFFER = _command("set_vertex_buffer", "slot buffer offset size")
SET_INDEX_BUFFER = _command("set_index_buffer", "buffer index_format offset size")
DRAW = _command("draw", "vertex_count instance_count first_vertex first_instance")
DRAW_INDEXED = _command("draw_indexed", "index_count instance_count first_index base_vertex first_instance")
DRAW_INDIRECT = _command("draw_indirect", "indirect_buffer indirect_offset")
DRAW_INDEXED_INDIRECT = _command("draw_indexed_indirect", "indirect_buffer indirect_offset")
_MULTI = "indirect_buffer indirect_offset count"
_COUNTED = "indirect_buffer indirect_offset count_buffer count_buffer_offset max_count"
MULTI_DRAW = _command("multi_draw_indirect", _MULTI)
MULTI_DRAW_INDEXED = _command("multi_draw_indexed_indirect", _MULTI)
MULTI_DRAW_COUNT = _command("multi_draw_indirect_count", _COUNTED)
MULTI_DRAW_INDEXED_COUNT = _command("multi_draw_indexed_indirect_count", _COUNTED)
SET_IMMEDIATES = _command("set_immediates", "offset data")  # the data is a tuple of i32
SET_VIEWPORT = _command("set_viewport", "x y width height min_depth max_depth")
SET_SCISSOR_RECT = _command("set_scissor_rect", "x y width height")
SET_BLEND_CONSTANT = _command("set_blend_constant", "color")
SET_STENCIL_REFERENCE = _command("set_stencil_reference", "reference")
BEGIN_OCCLUSION_QUERY = _command("begin_occlusion_query", "query_index")
END_OCCLUSION_QUERY = _command("end_occlusion_query")
BEGIN_STATISTICS = _command("begin_pipeline_statistics_query", "query_set query_index")
END_STATISTICS = _command("end_pipeline_statistics_query")
WRITE_TIMESTAMP = _command("write_timestamp", "query_set query_index")
EXECUTE_BUNDLES = _command("execute_bundles", "bundles")
PUSH_DEBUG_GROUP = _command("push_debug_group", "group_label")
POP_DEBUG_GROUP = _command("pop_debug_group")
INSERT_DEBUG_MARKER = _command("insert_debug_marker", "marker_label")
CLEAR_BUFFER = _command("clear_buffer", "buffer offset size", writes="buffer")
COPY_BUFFER_TO_BUFFER = _copy("copy_buffer_to_buffer", "source source_offset destination destination_offset size")
COPY_BUFFER_TO_TEXTURE = _copy("copy_buffer_to_texture")
COPY_TEXTURE_TO_BUFFER = _copy("copy_texture_to_buffer")
COPY_TEXTURE_TO_TEXTURE = _copy("copy_texture_to_texture")
RESOLVE_QUERY_SET = _command(
    "resolve_query_set", "query_set first_query query_count destination destination_offset", writes="destination"
)
# The RHI expands this one into compute passes; a backend that runs work never sees it.
BUILD_ACCELERATION_STRUCTURES = _command("build_acceleration_structures", "blas_entries tlas_entries")
# The queue's own, which only a tape lists.
WRITE_BUFFER = _command("write_buffer", "buffer buffer_offset data", writes="buffer")
WRITE_TEXTURE = _command("write_texture", "destination data data_layout size", writes="destination")

PASS_ENDS = {BEGIN_COMPUTE_PASS: END_COMPUTE_PASS, BEGIN_RENDER_PASS: END_RENDER_PASS}
MULTI_DRAWS = (MULTI_DRAW, MULTI_DRAW_INDEXED, MULTI_DRAW_COUNT, MULTI_DRAW_INDEXED_COUNT)
DRAWS = (DRAW, DRAW_INDEXED, DRAW_INDIRECT, DRAW_INDEXED_INDIRECT, *MULTI_DRAWS)
DISPATCHES = (DISPATCH, DISPATCH_INDIRECT)
WORKS = frozenset((*DRAWS, *DISPATCHES))
MEASUREMENTS = frozenset((BEGIN_STATISTICS, END_STATISTICS, WRITE_TIMESTAMP))
ONLY_NUMBERS = frozenset((DISPATCH, DRAW, DRAW_INDEXED))


def _resource(command: Command, place: int | None) -> Any:
    given = place and command[place]
    return given.get("texture") or given["buffer"] if isinstance(given, dict) else given


def written_by(command: Command) -> Any:
    """The buffer or texture that a command outside a pass writes, or None."""
    return _resource(command, KINDS[command[0]].writes)


def read_by(command: Command) -> Any:
    return _resource(command, KINDS[command[0]].reads)
