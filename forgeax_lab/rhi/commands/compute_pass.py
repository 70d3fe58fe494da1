"""The compute pass."""

from typing import TYPE_CHECKING, Any

from ...spec import commands as op, descriptors as d
from ...spec.commands import DISPATCH
from ...spec.descriptors import Fields
from ...spec.errors import RhiError
from ...wgsl.passes.large import MAX_WORKGROUPS
from ..base.arguments import parse
from ..base.handle import own
from ..pipelines.bind_group import BindGroup
from ..pipelines.pipeline import ComputePipeline
from ..resources.buffer import Buffer
from ..resources.usage import Scope, input_use
from .indirect import CountsCheck
from .recorder import Pass

if TYPE_CHECKING:
    from .encoder import CommandEncoder


class ComputePassEncoder(Pass):
    """Records dispatches. Each sees what the ones before it wrote."""

    _kind = "ComputePassEncoder"
    _end_command = (op.END_COMPUTE_PASS,)

    def __init__(self, encoder: "CommandEncoder", descriptor: Fields) -> None:
        super().__init__(encoder._recording, descriptor)
        self._encoder = encoder
        self._most = self._core.limits.max_compute_workgroups_per_dimension

    def set_pipeline(self, pipeline: ComputePipeline) -> None:
        self._check_open("set_pipeline")
        if not isinstance(pipeline, ComputePipeline) or pipeline._core is not self._core:
            own(self._core, pipeline, "ComputePipeline", "set_pipeline", "pipeline")
        self._use_pipeline(pipeline)
        self._watching = pipeline._groups_may_clash

    def _enter(self, index: int, group: BindGroup) -> None:
        if self._ready and self._may_clash(index, group):
            self._ready = False

    def _may_clash(self, index: int, group: BindGroup) -> bool:
        """Whether `group` shares a resource that is written with a group at another index."""
        for place in self._pipeline._required:
            if place != index:
                other: Any = self._groups[place]
                if not (other._touched.isdisjoint(group._written) and other._written.isdisjoint(group._touched)):
                    return True
        return False

    def dispatch_workgroups(
        self, workgroup_count_x: int, workgroup_count_y: int = 1, workgroup_count_z: int = 1
    ) -> None:
        """Run this many workgroups, not threads."""
        try:
            bits = workgroup_count_x | workgroup_count_y | workgroup_count_z
        except (TypeError, OverflowError):
            bits = -1
        if bits.__class__ is int and bits >= 0 and bits <= self._most:  # all three at once, if they are plain ints
            if not self._ready:
                self._prepare("dispatch_workgroups")
            self._commands.append((DISPATCH, workgroup_count_x, workgroup_count_y, workgroup_count_z))
            return
        doing, given = "dispatch_workgroups", (workgroup_count_x, workgroup_count_y, workgroup_count_z)
        counts = [parse(d.U64, n, doing, f"workgroup_count_{axis}") for axis, n in zip("xyz", given, strict=True)]
        if max(counts) > self._most:
            hint = (
                f"got {tuple(counts)}; dev.kernel has no such limit. "
                "Or let each thread take several items in a grid-stride loop:\n"
                "for (var i = id.x; i < n; i += groups.x * WORKGROUP_SIZE) { ... }  // @builtin(num_workgroups) groups"
            )
            raise RhiError("limit-exceeded", doing, f"at most {self._most} workgroups along an axis", hint)
        self._prepare(doing)
        self._commands.append((DISPATCH, *counts))

    def _dispatch_any(self, *counts: int) -> None:
        """`dispatch_workgroups` with no limit along an axis, for the short form and for its tapes."""
        if max(counts) <= self._most or min(counts) <= 0:
            return self.dispatch_workgroups(*(min(count, self._most) for count in counts))
        doing = "dispatching"
        x, y, z = parse(d.EXTENT, counts, doing, "the workgroups")
        self._prepare(doing)
        sides = self._pipeline.workgroup_size or (1, 1, 1)
        threads = [count * side for count, side in zip((x, y, z), sides, strict=True)]
        if x * y * z > MAX_WORKGROUPS or max(threads) > 2**32:
            expected = f"at most {MAX_WORKGROUPS} workgroups, and {2**32} threads along an axis"
            hint = f"got {counts} workgroups; let each thread take several items"
            raise RhiError("limit-exceeded", doing, expected, hint)
        command: Any = (DISPATCH, x, y, z)
        if self._core.backend.executes:
            detour = self._pipeline._large_dispatch((x, y, z), self._report, doing)
            command = self._recording.extended(command, None)
            command.detour = detour
        self._commands.append(command)

    def dispatch_workgroups_indirect(self, indirect_buffer: Buffer, indirect_offset: int = 0) -> None:
        """Run as many workgroups as three u32 in a buffer say."""
        doing = "dispatch_workgroups_indirect"
        self._prepare(doing)
        buffer, offset = self._indirect(indirect_buffer, indirect_offset, 12, doing)
        if any(buffer._serial in group._written for group in self._bound()):
            self._scope(doing).add([input_use(buffer)], doing)
        command: Any = (op.DISPATCH_INDIRECT, buffer, offset)
        if self._pipeline._checks.on:
            report = self._report or self._pipeline._report()
            detour = self._core.kept(CountsCheck).detour(buffer, offset, report)
            command = self._recording.extended(command, report)
            command.detour = detour
        self._commands.append(command)

    def _bound(self) -> list[BindGroup]:
        return [self._groups[index] for index in self._pipeline._required]

    def _scope(self, doing: str) -> Scope:
        scope = Scope(one_work=True)
        for group in self._bound():
            scope.add(group._uses, f"{doing} with {self._pipeline.title}")
        return scope

    def _prepare(self, doing: str) -> None:
        self._check_bindings(doing)
        for index in self._pipeline._required:
            group: Any = self._groups[index]
            if group._signature is None or (self._watching and self._may_clash(index, group)):
                self._scope(doing)
                break
        self._ready = True
