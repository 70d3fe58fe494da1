"""The parser, constants and edits, with no device."""

import random
import re
import sys

import numpy as np
import pytest

import forgeax_lab as fx
from forgeax_lab.wgsl.edit import Edits, SourceMap
from forgeax_lab.wgsl.editor import lower
from forgeax_lab.wgsl.passes import llvmpipe
from forgeax_lab.wgsl.passes.bounds import check_indices
from forgeax_lab.wgsl.passes.large import unfold_dispatch
from forgeax_lab.wgsl.passes.loops import LoopBudget
from forgeax_lab.wgsl.passes.magnitudes import spell_out_abs
from forgeax_lab.wgsl.passes.unroll import Unroll
from forgeax_lab.wgsl.plan import plan
from forgeax_lab.wgsl.reflection import Reflection
from forgeax_lab.wgsl.refusals import check_barriers, check_sizes
from forgeax_lab.wgsl.semantics.guards import unguarded_write
from forgeax_lab.wgsl.semantics.mistakes import mistake_in
from forgeax_lab.wgsl.semantics.module import Module
from forgeax_lab.wgsl.syntax import nodes as n

from ..support.checks import ROOT, raises
from .kit import run, shader
from .test_repairs import REPAIRS

SAMPLES = [path.read_text() for path in sorted((ROOT / "tests/benchmarks/kernel_sources").glob("*.wgsl"))]
SAMPLES += [shader(body, declarations) for body, declarations, _ in REPAIRS.values() if len(body) < 999]


def everything(source):
    """All that the front end does to a shader before and after the compiler has its say."""
    module = Reflection(source)._module
    check_sizes(module, True, ""), check_barriers(module, "")
    mistakes = list(filter(None, map(mistake_in, module.file.nodes)))
    lower.__wrapped__(module, plan("naga-glsl", (llvmpipe.keep_loads_in_loops, spell_out_abs), ()))
    for name, entry in module.entry_points.items() if not mistakes else ():
        if entry.stage == "compute" and "workgroup_size" in entry.attributes:
            checks = (check_indices, LoopBudget(99, False, True))
            lower.__wrapped__(
                module, plan("naga", (llvmpipe.hide_comparisons, Unroll(True)), (), checks, (unfold_dispatch,)), name
            )
            unguarded_write(module, name)
    return mistakes


def mutated(rng):
    tokens = re.findall(r"\w+|\s+|.", rng.choice(SAMPLES))
    for _ in range(rng.choice((1, 1, 2, 4))):
        at, other = rng.randrange(len(tokens)), rng.choice(re.findall(r"\w+|\S", rng.choice(SAMPLES)))
        alike = [token for token in tokens if token[:1].isalnum() == tokens[at][:1].isalnum() and token.strip()]
        tokens[at : at + 1] = rng.choice(([], [other], [tokens[at], other], *[[rng.choice(alike)]] * 5))
    return "".join(tokens)


@pytest.mark.parametrize("seed", range(4))
def test_a_mutated_shader_gives_an_rhi_error_or_a_tree(seed):
    rng = random.Random(seed)
    outcomes = [fx.attempt(everything, mutated(rng)).ok for _ in range(400)]
    assert 40 < sum(outcomes) < 360


def test_no_mistake_is_seen_in_a_valid_shader():
    assert [mistake for source in SAMPLES for mistake in everything(source)] == []


GROWING = {
    "statements": lambda k: shader("o[a[0]] += a[1] % 3; " * k),
    "branches": lambda k: shader("var x = 0; " + "if a[x] > 0 { x++; } workgroupBarrier(); " * k),
    "variables": lambda k: shader("".join(f"var x{i} = a[{i}]; if x{i} > 0 {{ x{i}++; }}" for i in range(k)) +
        "workgroupBarrier();"),
    "loops": lambda k: shader("for (var i = 0; i < a[0]; i++) { o[i] += 1; } " * k),
    "lets": lambda k: shader("let x0 = lane; " +
        "".join(f"let x{i + 1} = x{i} + 1u; " for i in range(k)) + f"o[x{k}] = 1;"),
    "constants": lambda k: shader(f"o[0] = c{k};", "const c0 = 0;" +
        "".join(f"const c{i + 1} = c{i} + 1;" for i in reversed(range(k)))),
    "calls": lambda k: shader(f"f{k}();", "fn f0() { o[a[0]]++; }" +
        "".join(f"fn f{i + 1}() {{ f{i}(); }}" for i in range(k))),
    "a table": lambda k: shader("o[0] = T[lane];", f"const T = array({'1,' * k});"),
    "comments": lambda k: "/* " * k + "*/ " * k + "//\n" * k,
    "an unclosed template": lambda k: shader("_ = f(" + "lane < 1u, " * k + ");"),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("kind", GROWING)
def test_the_work_grows_no_faster_than_the_shader(kind):
    def calls(source):
        count = [0]
        sys.setprofile(lambda *_: count.__setitem__(0, count[0] + 1))
        try:
            fx.attempt(everything, source)
        finally:
            sys.setprofile(None)
        return count[0]

    assert calls(GROWING[kind](400)) < 4.5 * calls(GROWING[kind](100))


def test_the_longest_and_deepest_shaders_that_are_allowed(dev):
    deep = "{ " * 45 + "o[0] = " + "(" * 50 + "a[1]" + ")" * 50 + " + a[1]" * 480 + ";" + " }" * 45
    assert run(dev, shader(deep)) == [481]
    with raises("limit-exceeded", "100 deep"):
        fx.reflect("fn f() { _ = " + "(" * 101 + "1" + ")" * 101 + "; }")
    with raises("limit-exceeded", "64 deep"):
        fx.reflect("alias A0 = f32;" + "".join(f"alias A{i + 1} = array<A{i}, 1>;" for i in range(70)))


@pytest.mark.parametrize(
    "call",
    ["smoothstep(0.5, 3.0, x)", "reflect(v, normalize(v.zyx)).y", "refract(normalize(v), vec3(0, -1, 0.0), 0.7).x",
     "faceForward(v, v, v).z", "ldexp(x, 3)", "frexp(x).fract", "modf(x).fract", "quantizeToF16(x + 0.001)",
     "determinant(mat3x3(v, v.yzx, v * v))", "(transpose(mat2x3(v, v * v)) * v).y", "cross(v, v * v).x",
     "distance(v, v.zyx)",
     "f32(extractBits(bitcast<i32>(-x), 28u, 4u))", "f32(insertBits(u32(x), 5u, 4u, 3u))",
     "f32(firstLeadingBit(i32(-x * 9)))",
     "f32(pack2x16float(v.xy) >> 12u)", "unpack4x8snorm(pack4x8snorm(vec4(v, -x) / 4)).w",
     "f32(reverseBits(u32(x)) >> 20u)",
     "f32(i32(-x * 5) % 4) + -x % 0.5", "round(x * 2) + sign(-x) + step(x, 2.0) + fract(-x)",
     "(v * mat2x3(v, v.yzx)).y"],
)  # fmt: skip
def test_a_constant_is_what_the_device_works_out_at_run_time(dev, call):
    value = Module(f"const x = 1.25f; const v = vec3(x, 2, -3); const c = {call};").declarations["c"].value
    bits = run(dev, shader(f"let x = f32(a[5]) / 4; let v = vec3(x, 2, -3); o[0] = bitcast<i32>({call});"))
    assert value == pytest.approx(np.array(bits, "i4").view("f4")[0], rel=1e-5)


def test_edits_nest_and_map_back_and_an_overlap_raises():
    file = Module("const a = 1;\nconst b = (a + 2) * a;").file
    outer, inner = reversed(file.items[1].find(n.Binary))
    edits = Edits()
    edits.replace(outer, "times(", outer.right, ", ", outer.left, ")")
    edits.wrap(inner.right, ["f("], [")"])
    mapped = SourceMap(edits.render(file.items))
    assert mapped.code == "const a = 1;const b = times(a, (a + f(2)));"
    assert mapped.origin(mapped.code.index("2"), 1) == inner.right.span
    assert mapped.origin(mapped.code.index("times"), 5) == outer.span
    with pytest.raises(ValueError, match="two edits"):
        edits.replace(outer, "0")
