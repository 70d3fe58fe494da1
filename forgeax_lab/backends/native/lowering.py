"""Play a command list into wgpu-native's encoders."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from ...spec import commands as op
from ...spec.commands import (
    DISPATCH,
    DRAW,
    DRAW_INDEXED,
    SET_BIND_GROUP,
    SET_INDEX_BUFFER,
    SET_PIPELINE,
    SET_VERTEX_BUFFER,
    Command,
)
from ...spec.descriptors import Fields
from .immediates import PUSH
from .private import Native, enum_values, ffi

# wgpu-native logs that it ignores depth_slice, which it does not.
logging.getLogger("wgpu").addFilter(lambda record: not str(record.msg).startswith("Depth slice on color attachments"))

NULL = ffi.NULL
_COMPUTE_PASS = ffi.typeof("WGPUComputePassDescriptor *")
_UNDEFINED = 0xFFFFFFFF
_LOAD, _STORE, _ASPECT = enum_values("LoadOp"), enum_values("StoreOp"), enum_values("TextureAspect")
_INDEX, _FORMAT = enum_values("IndexFormat"), enum_values("TextureFormat")


def text(label: str) -> tuple[Any, int]:
    data = label.encode()
    return ffi.from_buffer(data) if data else NULL, len(data)


def _id(handle: Any) -> Native:
    return NULL if handle is None else handle._id


def _or_undefined(number: int | None) -> int:
    return _UNDEFINED if number is None else number


def texel_layout(layout: Fields) -> tuple[int, int, int]:
    return layout["offset"], _or_undefined(layout["bytes_per_row"]), _or_undefined(layout["rows_per_image"])


def texel_texture(info: Fields) -> list[Any]:
    return [(info["texture"]._id, info["mip_level"], info["origin"], _ASPECT[info["aspect"]])]


def _texel_buffer(info: Fields) -> list[Any]:
    return [(texel_layout(info), info["buffer"]._id)]


def _timestamps(writes: Fields | None) -> Native:
    if writes is None:
        return NULL
    first, last = writes["beginning_of_pass_write_index"], writes["end_of_pass_write_index"]
    return ffi.new(
        "WGPUPassTimestampWrites *", (NULL, writes["query_set"]._id, _or_undefined(first), _or_undefined(last))
    )


def _color_attachment(color: Fields | None) -> tuple[Any, ...]:
    if color is None:
        return NULL, NULL, _UNDEFINED
    view, slice, resolve = color["view"]._id, _or_undefined(color["depth_slice"]), _id(color["resolve_target"])
    return NULL, view, slice, resolve, _LOAD[color["load_op"]], _STORE[color["store_op"]], color["clear_value"]


def _depth_attachment(depth: Fields | None) -> Native:
    if depth is None:
        return NULL
    values = [NULL, depth["view"]._id]
    for aspect in ("depth", "stencil"):
        values += [_LOAD[depth[f"{aspect}_load_op"]], _STORE[depth[f"{aspect}_store_op"]]]
        values += [depth[f"{aspect}_clear_value"] or 0, depth[f"{aspect}_read_only"]]
    return ffi.new("WGPURenderPassDepthStencilAttachment *", values)


def _with_ids(*arguments: Any) -> tuple[Any, ...]:
    return tuple(getattr(argument, "_id", argument) for argument in arguments)


# For each rarer opcode: the name of its C function, and its C arguments.
_CALLS: dict[str, tuple[str, Callable[..., tuple[Any, ...]]]] = {
    op.DISPATCH_INDIRECT: ("DispatchWorkgroupsIndirect", lambda buffer, offset: (buffer._id, offset)),
    op.DRAW_INDIRECT: ("DrawIndirect", lambda buffer, offset: (buffer._id, offset)),
    op.DRAW_INDEXED_INDIRECT: ("DrawIndexedIndirect", lambda buffer, offset: (buffer._id, offset)),
    op.MULTI_DRAW: ("MultiDrawIndirect", _with_ids),
    op.MULTI_DRAW_INDEXED: ("MultiDrawIndexedIndirect", _with_ids),
    op.MULTI_DRAW_COUNT: ("MultiDrawIndirectCount", _with_ids),
    op.MULTI_DRAW_INDEXED_COUNT: ("MultiDrawIndexedIndirectCount", _with_ids),
    op.BEGIN_STATISTICS: ("BeginPipelineStatisticsQuery", _with_ids),
    op.END_STATISTICS: ("EndPipelineStatisticsQuery", tuple),
    op.WRITE_TIMESTAMP: ("WriteTimestamp", _with_ids),
    PUSH: ("SetImmediates", lambda data: (0, ffi.from_buffer(data), len(data))),
    op.SET_VIEWPORT: ("SetViewport", lambda *numbers: numbers),
    op.SET_SCISSOR_RECT: ("SetScissorRect", lambda *numbers: numbers),
    op.SET_BLEND_CONSTANT: ("SetBlendConstant", lambda color: ([color],)),
    op.SET_STENCIL_REFERENCE: ("SetStencilReference", lambda reference: (reference,)),
    op.BEGIN_OCCLUSION_QUERY: ("BeginOcclusionQuery", lambda index: (index,)),
    op.END_OCCLUSION_QUERY: ("EndOcclusionQuery", tuple),
    op.EXECUTE_BUNDLES: ("ExecuteBundles", lambda bundles: (len(bundles), [bundle._id for bundle in bundles])),
    op.PUSH_DEBUG_GROUP: ("PushDebugGroup", lambda label: (text(label),)),
    op.POP_DEBUG_GROUP: ("PopDebugGroup", tuple),
    op.INSERT_DEBUG_MARKER: ("InsertDebugMarker", lambda label: (text(label),)),
    op.CLEAR_BUFFER: ("ClearBuffer", lambda buffer, offset, size: (buffer._id, offset, size)),
    op.COPY_BUFFER_TO_BUFFER: ("CopyBufferToBuffer", lambda a, start, b, at, size: (a._id, start, b._id, at, size)),
    op.COPY_BUFFER_TO_TEXTURE: ("CopyBufferToTexture", lambda a, b, size: (_texel_buffer(a), texel_texture(b), [size])),
    op.COPY_TEXTURE_TO_BUFFER: ("CopyTextureToBuffer", lambda a, b, size: (texel_texture(a), _texel_buffer(b), [size])),
    op.COPY_TEXTURE_TO_TEXTURE: (
        "CopyTextureToTexture",
        lambda a, b, size: (texel_texture(a), texel_texture(b), [size]),
    ),
    op.RESOLVE_QUERY_SET: ("ResolveQuerySet", lambda queries, first, n, b, at: (queries._id, first, n, b._id, at)),
}


class _Functions(dict[str, Any]):
    """The C functions of one kind of encoder, looked up on first use."""

    def __init__(self, lib: Native, prefix: str) -> None:
        self.lib, self.prefix = lib, prefix
        hot = "SetBindGroup SetPipeline DispatchWorkgroups Draw DrawIndexed SetVertexBuffer SetIndexBuffer"
        self.hot: tuple[Any, ...] = tuple(getattr(lib, prefix + name, None) for name in hot.split())

    def __missing__(self, name: str) -> Native:
        self[name] = getattr(self.lib, self.prefix + name)
        return self[name]


class Owned:
    """A native object that is released when this is dropped."""

    __slots__ = ("_internal", "_release")

    def __init__(self, pointer: Native, release: Callable[[Any], None]) -> None:
        self._internal, self._release = pointer, release

    def __del__(self) -> None:
        self._release(self._internal)


class Lowering:
    """Makes command buffers and bundles for one device through the function table `lib`."""

    def __init__(self, lib: Native, device: Native) -> None:
        self._lib, self._device = lib, device
        self._encoder, self._compute, self._render, self._bundle = (
            _Functions(lib, f"wgpu{kind}Encoder") for kind in ("Command", "ComputePass", "RenderPass", "RenderBundle")
        )

    def command_buffer(self, commands: Sequence[Command]) -> Owned:
        lib = self._lib
        encoder = lib.wgpuDeviceCreateCommandEncoder(self._device, NULL)
        try:
            self._play(commands, encoder, self._encoder)
            return Owned(lib.wgpuCommandEncoderFinish(encoder, NULL), lib.wgpuCommandBufferRelease)
        finally:
            lib.wgpuCommandEncoderRelease(encoder)

    def bundle(self, descriptor: Fields, commands: Sequence[Command]) -> Owned:
        lib = self._lib
        formats = ffi.new("WGPUTextureFormat[]", [_FORMAT[format] for format in descriptor["color_formats"]])
        values = [NULL, (NULL, 0), len(formats), formats, _FORMAT[descriptor["depth_stencil_format"]]]
        values += [descriptor[key] for key in ("sample_count", "depth_read_only", "stencil_read_only")]
        encoder = lib.wgpuDeviceCreateRenderBundleEncoder(self._device, [values])
        try:
            self._play(commands, encoder, self._bundle)
            return Owned(lib.wgpuRenderBundleEncoderFinish(encoder, NULL), lib.wgpuRenderBundleRelease)
        finally:
            lib.wgpuRenderBundleEncoderRelease(encoder)

    def _play(self, commands: Sequence[Command], encoder: Native, outer: _Functions) -> None:
        target, functions, null = encoder, outer, NULL
        set_bind_group, set_pipeline, dispatch, draw, draw_indexed, set_vertices, set_indices = functions.hot
        try:
            for command in commands:
                code = command[0]  # an opcode is always the same object, and `is` is the fastest test
                if code is SET_BIND_GROUP:
                    _, index, group, offsets = command
                    if offsets:
                        set_bind_group(target, index, group._id, len(offsets), offsets)
                    else:
                        set_bind_group(target, index, group._id, 0, null)
                elif code is DISPATCH:
                    _, x, y, z = command
                    dispatch(target, x, y, z)
                elif code is DRAW:
                    _, count, instances, first, first_instance = command
                    draw(target, count, instances, first, first_instance)
                elif code is DRAW_INDEXED:
                    _, count, instances, first, base, first_instance = command
                    draw_indexed(target, count, instances, first, base, first_instance)
                elif code is SET_VERTEX_BUFFER:
                    _, slot, buffer, offset, size = command
                    set_vertices(target, slot, buffer._id, offset, size)
                elif code is SET_INDEX_BUFFER:
                    _, buffer, format, offset, size = command
                    set_indices(target, buffer._id, _INDEX[format], offset, size)
                elif code is SET_PIPELINE:
                    set_pipeline(target, command[1]._id)
                elif call := _CALLS.get(code):
                    functions[call[0]](target, *call[1](*command[1:]))
                elif code is not op.SET_IMMEDIATES:  # which a PUSH has taken up, if a pipeline reads them
                    if code in op.PASS_ENDS:
                        target, functions = self._begin(encoder, *command)
                    elif code is not op.END_COMPUTE_PASS and code is not op.END_RENDER_PASS:
                        raise LookupError(f"{code!r} has no C call, or is not the very string of spec/commands.py")
                    else:
                        functions["End"](target)
                        ended, target = target, encoder
                        functions["Release"](ended)
                        functions = outer
                    set_bind_group, set_pipeline, dispatch, draw, draw_indexed, set_vertices, set_indices = (
                        functions.hot
                    )
        finally:
            if target is not encoder:
                functions["Release"](target)

    def _begin(self, encoder: Native, code: str, descriptor: Fields) -> tuple[Any, _Functions]:
        if not descriptor:
            return self._lib.wgpuCommandEncoderBeginComputePass(encoder, NULL), self._compute
        if (lowered := descriptor.lowered) is None:
            label, timestamps = text(descriptor["label"]), _timestamps(descriptor["timestamp_writes"])
            if code is op.BEGIN_COMPUTE_PASS:  # with what it points to
                lowered = descriptor.lowered = ffi.new(_COMPUTE_PASS, (NULL, label, timestamps)), label, timestamps
        if lowered is not None:
            return self._lib.wgpuCommandEncoderBeginComputePass(encoder, lowered[0]), self._compute
        attachments = [_color_attachment(color) for color in descriptor["color_attachments"]]
        colors = ffi.new("WGPURenderPassColorAttachment[]", attachments)
        depth = _depth_attachment(descriptor["depth_stencil_attachment"])
        occlusion = _id(descriptor["occlusion_query_set"])
        values = [(NULL, label, len(colors), colors, depth, occlusion, timestamps)]
        return self._lib.wgpuCommandEncoderBeginRenderPass(encoder, values), self._render
