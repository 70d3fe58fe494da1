"""Which passes a shader goes through, and in what order."""

from ..spec.caps import AdapterInfo, Compiler
from .editor import Pass
from .passes import glsl, llvmpipe
from .passes.arrays import clamp_binding_arrays
from .passes.branches import shorten_branches
from .passes.directives import tidy_syntax
from .passes.division import Division
from .passes.flags import box_flags
from .passes.folding import fold_constants
from .passes.loops import BoundLoops, allow_divergence, hide_wrapping_tests, load_bounds_once
from .passes.magnitudes import spell_out_abs
from .passes.pointers import pass_pointers
from .passes.returns import close_functions
from .passes.subgroups import lower_subgroups
from .passes.uniforms import UniformWords
from .passes.unroll import Unroll
from .passes.variables import lets_at_run_time, zero_in_loops
from .passes.workgroup_memory import zero_workgroup_memory

Passes = tuple[Pass, ...]


def tuning(adapter: AdapterInfo, is_own: bool) -> Passes:
    """The passes for this driver alone. The lab's own shaders are tuned as they stand."""
    if adapter.defect:  # which has each round counted, so none is unrolled
        return (llvmpipe.keep_loads_in_loops,)
    return (
        () if is_own else (llvmpipe.hide_comparisons if adapter.software else spell_out_abs, Unroll(adapter.software))
    )


def plan(compiler: Compiler, tuning: Passes, features: Passes, checks: Passes = (), last: Passes = ()) -> Passes:
    """The repairs that `compiler` needs, with the passes that lower `features` and those that add `checks`.

    Of two passes that wrap the same node, the later one is the outer. So checks see what the repairs have made, and
    `last` can change what every other pass takes for the entry point's inputs.
    """
    if compiler is None:
        return features
    if compiler == "browser":  # Chromium has been seen to share naga's fault with variables in loops
        return *features, zero_in_loops, *checks, *[close_functions, allow_divergence] * bool(checks), *last
    is_glsl = compiler == "naga-glsl"
    repairs: list[Pass] = [] if is_glsl else [box_flags]
    repairs += [tidy_syntax, fold_constants, lower_subgroups, zero_in_loops, lets_at_run_time, shorten_branches]
    repairs += [Division(guards_zero=not is_glsl), UniformWords(is_glsl), pass_pointers]
    repairs += [glsl.mend_calls, glsl.keep_lets_for_continuing, glsl.pad_structs] * is_glsl
    loops = BoundLoops(budgeted=bool(checks)), hide_wrapping_tests, load_bounds_once, close_functions
    return *features, *repairs, *tuning, *checks, clamp_binding_arrays, *loops, zero_workgroup_memory, *last
