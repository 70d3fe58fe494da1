"""What encoders and passes share: appending to a command list, debug groups, pipelines and bind groups."""

from collections.abc import Sequence
from threading import current_thread, get_ident
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...spec import commands as op, descriptors as d, flags as f
from ...spec.aliases import Data
from ...spec.commands import SET_BIND_GROUP
from ...spec.descriptors import Fields, Many
from ...spec.errors import RhiError, invalid, refused
from ..base.arguments import Rules, parse
from ..base.handle import Handle, own
from ..pipelines.bind_group import BindGroup, Signature
from ..pipelines.faults import Report
from ..pipelines.pipeline import Pipeline
from ..resources.buffer import Buffer, span, upload_bytes, usable
from ..resources.query import QuerySet
from .recording import Recording

if TYPE_CHECKING:
    from .encoder import CommandEncoder

NO_OFFSETS: tuple[int, ...] = ()
_OFFSETS = Many(d.U32)
_NOTHING: dict[Signature | None, int] = {}


class Recorder(Handle):
    """Appends checked commands to a recording. A refused command appends nothing, and recording can go on."""

    _changes = True

    def __init__(self, recording: Recording, descriptor: Fields) -> None:
        super().__init__(recording.device, descriptor)
        self._recording = recording
        self._commands = recording.commands
        self._debug_depth = 0

    def _check_open(self, doing: str) -> None:
        if self._recording.state != "open":
            hint = f"it was {self._recording.state}, and records only once; make a new encoder"
            expected = "an encoder that is still open"
            raise RhiError("command-encoder-finished", f"{doing} on {self.title}", expected, hint)
        if self._core.lost is not None:
            self._core.check(doing)
        if self._recording.thread != get_ident():
            hint = f"this is the thread {current_thread().name!r}; give each thread its own encoder"
            raise refused(f"{doing} on {self.title}", "the thread that made the encoder", hint)

    def _check_balanced(self, doing: str) -> None:
        if self._debug_depth:
            hint = f"{self._debug_depth} still open; call pop_debug_group()"
            raise refused(doing, "every debug group to be popped", hint)

    def _unwind(self) -> None:
        while self._debug_depth:
            self.pop_debug_group()

    def push_debug_group(self, group_label: str) -> None:
        self._check_open("push_debug_group")
        self._commands.append((op.PUSH_DEBUG_GROUP, parse(d.TEXT, group_label, "push_debug_group", "group_label")))
        self._debug_depth += 1

    def pop_debug_group(self) -> None:
        self._check_open("pop_debug_group")
        if not self._debug_depth:
            raise refused("pop_debug_group", "an open debug group", f"{self.title} has none")
        self._commands.append((op.POP_DEBUG_GROUP,))
        self._debug_depth -= 1

    def insert_debug_marker(self, marker_label: str) -> None:
        self._check_open(doing := op.INSERT_DEBUG_MARKER)
        self._commands.append((doing, parse(d.TEXT, marker_label, doing, "marker_label")))


class Binder(Recorder):
    """Holds a pipeline and bind groups.

    The first draw or dispatch with a new combination checks it in full. After that `_ready` stays true while a group
    is replaced by one whose signature the pipeline has accepted, so that the usual command costs one lookup.

    Indices are compared with `is`. Small ints are single objects, so a bool or a float fails that and gets checked.
    """

    def __init__(self, recording: Recording, descriptor: Fields) -> None:
        super().__init__(recording, descriptor)
        self._watching = False  # whether a group that is not in `_entered` needs `_enter`
        self._entered: set[BindGroup] = set()
        self._reset()

    def _reset(self) -> None:
        self._pipeline: Any = None
        self._report: Report | None = None  # the one that the pipeline was set with
        self._groups: list[BindGroup | None] = [None] * self._core.limits.max_bind_groups
        self._immediate_words = 0  # a bit for each that has been set
        self._accepted = _NOTHING
        self._ready = False

    def _use_pipeline(self, pipeline: Pipeline) -> None:
        command: Any = (op.SET_PIPELINE, pipeline)
        self._report = None
        if pipeline._checks.on:
            self._recording.checked += 1
            if pipeline._program.hidden is not None:
                self._report = report = pipeline._report()
                command = self._recording.extended(command, report)
                command.group = report.group
        self._commands.append(command)
        self._pipeline, self._accepted, self._ready = pipeline, pipeline._accepted, False

    def set_bind_group(
        self,
        index: int,
        bind_group: BindGroup | None,
        dynamic_offsets_data: Sequence[int] = NO_OFFSETS,
        dynamic_offsets_data_start: int | None = None,
        dynamic_offsets_data_length: int | None = None,
    ) -> None:
        """Use `bind_group` as `@group(index)`, with one offset for each dynamic entry in the order of their
        bindings. None leaves the slot empty.
        """
        if dynamic_offsets_data is NO_OFFSETS:
            try:
                if self._accepted[bind_group._plain_signature] is index:  # type: ignore[union-attr]
                    if self._watching and bind_group not in self._entered:
                        self._enter(index, bind_group)  # type: ignore[arg-type]
                    self._groups[index] = bind_group
                    self._commands.append((SET_BIND_GROUP, index, bind_group, NO_OFFSETS))
                    return
            except (AttributeError, KeyError):
                pass
        doing, offsets = "set_bind_group", dynamic_offsets_data
        if bind_group is None:
            self._groups[self._open_slot(index, doing)] = None
            return
        if bind_group.__class__ is not BindGroup or self._accepted.get(bind_group._signature, self) is not index:
            index = self._open_slot(index, doing)
            with self._core.lock:  # so that no destroy comes between the check and the signature
                if own(self._core, bind_group, "BindGroup", doing, "bind_group")._signature is None:
                    bind_group._sign()
        if dynamic_offsets_data_start is not None or dynamic_offsets_data_length is not None:
            start = parse(d.U64, dynamic_offsets_data_start, doing, "dynamic_offsets_data_start")
            length = parse(d.U64, dynamic_offsets_data_length, doing, "dynamic_offsets_data_length")
            offsets = offsets[start : start + length] if isinstance(offsets, (list, tuple, np.ndarray)) else offsets
        if offsets.__class__ in (list, tuple) and all([n.__class__ is int and n >= 0 for n in offsets]):
            offsets = tuple(offsets)
        else:
            listed = offsets.tolist() if isinstance(offsets, np.ndarray) else offsets
            offsets = parse(_OFFSETS, listed, doing, "the offsets")
        self._use_group(index, bind_group, bind_group._offsets(offsets, doing))

    def set_immediates(self, offset: int, data: Data) -> None:
        """Set bytes of the shaders' `var<immediate>`, for the draws or dispatches that follow, with any pipeline."""
        self._check_open(doing := op.SET_IMMEDIATES)
        self._need_feature("immediates", doing)
        offset, memory = parse(d.U32, offset, doing, "offset"), upload_bytes(data, doing)[0]
        if (offset | memory.size) & 3:
            raise invalid(doing, "whole words of 4 bytes", f"got {memory.size} bytes at {offset}")
        Rules(self._core, "immediates", {}, "setting").within(offset + memory.size, "max-immediate-size", "their end")
        self._use_immediates(offset, tuple(memory.view("<i4").tolist()))

    def _use_immediates(self, offset: int, words: tuple[int, ...]) -> None:
        self._immediate_words |= (1 << len(words)) - 1 << offset // 4
        self._commands.append((op.SET_IMMEDIATES, offset, words))

    def _need_feature(self, feature: str, doing: str) -> None:
        if feature not in self._core.features:
            Rules(self._core, doing, {}, "calling").feature(feature, doing)

    def _open_slot(self, index: int, doing: str) -> int:
        """Check an index, and have the next draw or dispatch look at every group."""
        self._check_open(doing)
        index = parse(d.U32, index, doing, "index")
        if index >= len(self._groups):
            expected = f"an index below {len(self._groups)} (max-bind-groups)"
            raise RhiError("limit-exceeded", doing, expected, f"got {index}")
        self._ready = False
        return index

    def _use_group(self, index: int, group: BindGroup, offsets: tuple[int, ...]) -> None:
        if group._structures:
            for structure in group._structures:
                structure._record_use(self._recording)
        if self._watching and group not in self._entered:
            self._enter(index, group)
        self._groups[index] = group
        self._commands.append((SET_BIND_GROUP, index, group, offsets))

    def _enter(self, index: int, group: BindGroup) -> None:
        raise NotImplementedError

    def _check_bindings(self, doing: str) -> None:
        self._check_open(doing)
        pipeline = self._pipeline
        if pipeline is None:
            raise refused(doing, "a pipeline", f"{self.title} has none; call set_pipeline() first")
        if missing := pipeline._immediate_words & ~self._immediate_words:
            hint = f"byte {4 * ((missing & -missing).bit_length() - 1)} has not been set; call set_immediates() first"
            raise refused(doing, f"the immediates that {pipeline.title} reads", hint)
        for index in pipeline._required:
            group = self._groups[index]
            if group is None or self._accepted.get(group._signature) is not index:
                pipeline._accept(index, group, f"{doing} with {pipeline.title}")

    def _indirect(self, buffer: Buffer, offset: int, size: int, doing: str) -> tuple[Buffer, int]:
        if not self._device.caps.indirect_drawing:
            hint = "this adapter has no indirect commands"
            raise RhiError("feature-not-enabled", doing, "caps.indirect_drawing", hint)
        usable(self._core, buffer, f.INDIRECT, doing, "indirect_buffer")
        content = buffer._content
        if content is not None and not content.may_hold("iu", 4):
            hint = f"{buffer.title} holds {content.dtype}; upload the counts as uint32"
            raise RhiError("rhi-descriptor-invalid", doing, "32-bit integers as indirect arguments", hint)
        return buffer, span(buffer, offset, size, 4, doing)[0]


class Pass(Binder):
    """A binder that an encoder began, and that must end before the encoder goes on."""

    _encoder: "CommandEncoder | None"
    _end_command: op.Command
    _counting = False  # whether a pipeline-statistics query is open
    _written_queries: set[tuple[int, int | None]] | None = None

    def _check_open(self, doing: str) -> None:
        super()._check_open(doing)
        if self._encoder is None:
            raise refused(f"{doing} on {self.title}", "a pass that is still open", "it has ended; begin a new one")

    def write_timestamp(self, query_set: QuerySet, query_index: int) -> None:
        """Note the time at which the GPU gets here. It may overlap the commands before and after."""
        self._write_query(op.WRITE_TIMESTAMP, "timestamp-query-inside-passes", "timestamp", query_set, query_index)

    def begin_pipeline_statistics_query(self, query_set: QuerySet, query_index: int) -> None:
        """Count what the set's `statistics` name, until `end_pipeline_statistics_query`."""
        self._check_not_counting(doing := op.BEGIN_STATISTICS)
        self._write_query(doing, "pipeline-statistics-query", "pipeline-statistics", query_set, query_index)
        self._counting = True

    def end_pipeline_statistics_query(self) -> None:
        self._check_open(doing := op.END_STATISTICS)
        if not self._counting:
            raise refused(doing, "an open statistics query", "call begin_pipeline_statistics_query() first")
        self._commands.append((doing,))
        self._counting = False

    def _write_query(self, code: str, feature: str, type: str, queries: QuerySet, index: int) -> None:
        self._check_open(code)
        self._need_feature(feature, code)
        if own(self._core, queries, "QuerySet", code, "query_set").type != type:
            raise invalid(code, f"a {type} query set", f"{queries.title} is for {queries.type}")
        if self._written_queries is None:
            ends = self._descriptor["timestamp_writes"] or {}
            self._written_queries = {(ends["query_set"]._serial, ends[key]) for key in ends if key != "query_set"}
        index = parse(d.U32, index, code, "query_index")
        if index >= queries.count or (queries._serial, index) in self._written_queries:
            raise refused(code, f"an index below {queries.count} that this pass has not used", f"got {index}")
        self._written_queries.add((queries._serial, index))
        queries._record_write(self._recording, 1 << index)
        self._commands.append((code, queries, index))

    def _check_not_counting(self, doing: str) -> None:
        if self._counting:
            raise refused(doing, "no open statistics query", "call end_pipeline_statistics_query() first")

    def _check_balanced(self, doing: str) -> None:
        super()._check_balanced(doing)
        self._check_not_counting(doing)

    def _unwind(self) -> None:
        super()._unwind()
        if self._counting:
            self.end_pipeline_statistics_query()

    def end(self) -> None:
        """End the pass. A `with` block does this by itself."""
        self._check_open("end")
        self._check_balanced(f"ending {self.title}")
        self._commands.append(self._end_command)
        self._abandon()

    def _abandon(self) -> None:
        if self._encoder is not None:
            self._encoder._pass = None
        self._encoder = None
        self._entered.clear()
        self._reset()

    def __enter__(self) -> Self:
        self._check_open("entering a with block")
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._encoder is not None and (error is None or self._core.lost is None):
            if error is not None:
                self._unwind()
            self.end()
