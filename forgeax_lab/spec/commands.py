"""The command list. A command is a tuple: an opcode, then checked arguments, as each comment gives them."""

from typing import Any

Command = tuple[Any, ...]

BEGIN_COMPUTE_PASS = "begin_compute_pass"  # descriptor
END_COMPUTE_PASS = "end_compute_pass"
BEGIN_RENDER_PASS = "begin_render_pass"  # descriptor
END_RENDER_PASS = "end_render_pass"
SET_PIPELINE = "set_pipeline"  # pipeline
SET_BIND_GROUP = "set_bind_group"  # index, group, dynamic offsets
DISPATCH = "dispatch_workgroups"  # x, y, z
DISPATCH_INDIRECT = "dispatch_workgroups_indirect"  # buffer, offset
SET_VERTEX_BUFFER = "set_vertex_buffer"  # slot, buffer, offset, size
SET_INDEX_BUFFER = "set_index_buffer"  # buffer, format, offset, size
DRAW = "draw"  # vertex count, instance count, first vertex, first instance
DRAW_INDEXED = "draw_indexed"  # index count, instance count, first index, base vertex, first instance
DRAW_INDIRECT = "draw_indirect"  # buffer, offset
DRAW_INDEXED_INDIRECT = "draw_indexed_indirect"  # buffer, offset
SET_VIEWPORT = "set_viewport"  # x, y, width, height, min depth, max depth
SET_SCISSOR_RECT = "set_scissor_rect"  # x, y, width, height
SET_BLEND_CONSTANT = "set_blend_constant"  # (r, g, b, a)
SET_STENCIL_REFERENCE = "set_stencil_reference"  # reference
BEGIN_OCCLUSION_QUERY = "begin_occlusion_query"  # index
END_OCCLUSION_QUERY = "end_occlusion_query"
EXECUTE_BUNDLES = "execute_bundles"  # bundles
PUSH_DEBUG_GROUP = "push_debug_group"  # label
POP_DEBUG_GROUP = "pop_debug_group"
INSERT_DEBUG_MARKER = "insert_debug_marker"  # label
CLEAR_BUFFER = "clear_buffer"  # buffer, offset, size
COPY_BUFFER_TO_BUFFER = "copy_buffer_to_buffer"  # source, offset, destination, offset, size
COPY_BUFFER_TO_TEXTURE = "copy_buffer_to_texture"  # source, destination, size
COPY_TEXTURE_TO_BUFFER = "copy_texture_to_buffer"  # source, destination, size
COPY_TEXTURE_TO_TEXTURE = "copy_texture_to_texture"  # source, destination, size
RESOLVE_QUERY_SET = "resolve_query_set"  # query set, first, count, destination, offset
# The RHI expands this one into compute passes; a backend that runs work never sees it.
BUILD_ACCELERATION_STRUCTURES = "build_acceleration_structures"  # BLAS builds, TLAS builds

PASS_ENDS = {BEGIN_COMPUTE_PASS: END_COMPUTE_PASS, BEGIN_RENDER_PASS: END_RENDER_PASS}
DRAWS = (DRAW, DRAW_INDEXED, DRAW_INDIRECT, DRAW_INDEXED_INDIRECT)
DISPATCHES = (DISPATCH, DISPATCH_INDIRECT)
