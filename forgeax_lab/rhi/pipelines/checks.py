"""Which checks a pipeline's shaders get."""

from typing import TYPE_CHECKING, NamedTuple

from ...spec import descriptors as d
from ...spec.errors import invalid
from ...spec.limits import DEFECTIVE_LOOP_BUDGET, LOOP_BUDGET
from ...wgsl.editor import Pass
from ...wgsl.passes.bounds import check_indices
from ...wgsl.passes.loops import LoopBudget, keep_early_depth_test
from ...wgsl.syntax import nodes as n
from ..base.arguments import parse
from .stage import Stage

if TYPE_CHECKING:
    from .pipeline import Pipeline


class Checks(NamedTuple):
    """Whether they are `on`, and the rounds that a thread may spend in loops that do not count."""

    on: bool = False
    loop_budget: int = LOOP_BUDGET

    def changed(self, on: bool | None, loop_budget: int | None, doing: str) -> "Checks":
        """With a caller's options, where None keeps what there is. Asking for a budget asks for checks."""
        on = None if on is None else parse(d.BOOL, on, doing, "checks")
        if loop_budget is None:
            return self if on is None else self._replace(on=on)
        rounds = parse(d.U64, loop_budget, doing, "loop_budget")
        if on is False or not 0 < rounds < 2**32 - 1:
            hint = "got checks=False, which has no budget" if on is False else f"got {rounds}"
            raise invalid(doing, f"a loop_budget from 1 to {2**32 - 2}, with checks on", hint)
        return Checks(True, rounds)


def _depth_passes(pipeline: "Pipeline", stage: Stage) -> tuple[Pass, ...] | None:
    """What keeps hidden fragments from being shaded once the shader can write a report, or None if nothing can."""
    entry, descriptor, module = stage.entry, pipeline._descriptor, stage.module._tree
    writes = "frag_depth" in entry.builtins or any(binding.access != "read" for binding in entry.bindings.values())
    function = module.entry_points[entry.name]
    if descriptor["depth_stencil"] is None or writes or "early_depth_test" in function.attributes:
        return ()  # a report changes nothing
    discards = any(jump.kind == "discard" for item in module.functions(function) for jump in item.find(n.Jump))
    covers = "sample_mask" in entry.builtins or descriptor["multisample"]["alpha_to_coverage_enabled"]
    return (keep_early_depth_test,) if pipeline._core.backend.early_depth_test and not (discards or covers) else None


def passes_for(pipeline: "Pipeline", stage: Stage) -> tuple[tuple[Pass, ...], str | None]:
    """The passes that check a pipeline's last stage, and the reason why they cannot be used, if there is one."""
    core, budget, reason = pipeline._core, pipeline._checks.loop_budget, None
    if is_defective := bool(pipeline._device.adapter_info.defect):
        budget = min(budget, DEFECTIVE_LOOP_BUDGET)
    shared = stage.module.reflection.memory(stage.entry, stage.constants)[0]
    loops = LoopBudget(budget, is_defective, shared < core.limits.max_compute_workgroup_storage_size)
    if stage.entry.stage == "compute":
        return (check_indices, loops), reason
    if (more := _depth_passes(pipeline, stage)) is None:
        reason = "a report would stop the depth test from skipping hidden fragments"
    return (loops, *(more or ())), reason
