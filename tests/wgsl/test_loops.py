"""Proofs that loops end, the budget, and unrolling."""

import math
import operator
import time

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import forgeax_lab as fx
from forgeax_lab.wgsl.semantics.module import Module
from forgeax_lab.wgsl.semantics.ranges import Ranges

from ..support.checks import assert_computes, raises
from .kit import COVER, FIRST_LINE, fault_of, run, shader

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
LOWEST = {"i32": -(2**31), "u32": 0}
FORMS = [
    "for (var i = {start}; i {test} {bound}; i {step}) {{ {body} }}",
    "var i = {start}; while i {test} {bound} {{ {body} i {step}; }}",
    "var i = {start}; loop {{ if !(i {test} {bound}) {{ break; }} {body} continuing {{ i {step}; }} }}",
]


def proof(code, type="u32"):
    module = Module(f"fn f(p: {type}, q: {type}, r: {type}) {{ {code} }} fn g(x: ptr<function, {type}>) {{}}")
    return next(iter(Ranges(module.declarations["f"]).proofs.values()))


def wrapped(value, type):
    return (value - LOWEST[type]) % 2**32 + LOWEST[type]


def stepped(value, name, amount, type):
    if name == "/":
        return value if amount == 0 else wrapped(int(value / amount) if abs(amount) > 1 else value * amount, type)
    shift = amount % 32
    results = {
        "+": value + amount,
        "-": value - amount,
        "*": value * amount,
        "<<": value << shift,
        ">>": value >> shift,
    }
    return wrapped(results[name], type)


def ends(type, start, test, bound, name, amount):
    """A sum meets every number that is a multiple of gcd(amount, 2^32) from its start. The others settle soon."""
    if name in "+-":
        gap, low = math.gcd(amount, 2**32), LOWEST[type]
        least = low + (start - low) % gap
        return any(not COMPARISONS[test](value, bound) for value in (least, least + 2**32 - gap)) or (
            test == "!=" and (bound - start) % gap == 0
        )
    for _ in range(200):
        if not COMPARISONS[test](start, bound):
            return True
        start = stepped(start, name, amount, type)
    return False


@st.composite
def counts(draw, names=("+", "-", "*", "/", "<<", ">>")):
    type = draw(st.sampled_from(list(LOWEST)))
    edges = st.sampled_from([0, 2**30, 2**31, 2**32]).flatmap(lambda at: st.integers(at - 9, at + 9))
    start, bound = (wrapped(draw(edges), type) for _ in range(2))
    name = draw(st.sampled_from(names))
    amount = draw(
        st.integers(0, 31) if name in ("<<", ">>") else st.integers(0, 5) | edges.map(lambda x: wrapped(x, type))
    )
    return type, start, draw(st.sampled_from(list(COMPARISONS))), bound, name, amount


@pytest.mark.slow
@settings(max_examples=1500)
@given(counts(), st.sampled_from(FORMS), st.tuples(st.booleans(), st.booleans(), st.booleans()))
def test_no_loop_is_proven_that_does_not_end(count, form, hidden):
    type, start, test, bound, name, amount = count
    by = "u32(r)" if hidden[2] and name in ("<<", ">>") else "r" if hidden[2] else str(amount)
    spelled = {"start": "p" if hidden[0] else f"{type}({start})", "bound": "q" if hidden[1] else f"{type}({bound})"}
    found = proof(form.format(**spelled, test=test, step=f"{name}= {by}", body=""), type)
    if found is not None and found.ends:
        assert ends(*count)
        if found.short and name in "+-" and COMPARISONS[test](start, bound):
            assert abs(bound - start) // amount < 2**31


@pytest.mark.parametrize(
    "code",
    [
        "var i = 0u; while i < 4u { if p == 0u { continue; } i++; }",
        "var i = 0u; while i < 4u { switch p { default { continue; } } i++; }",
        "var i = 0u; while i < 4u { if p == 0u { i++; } }",
        "for (var i = 0u; i < 4u; i++) { i -= p; }",
        "for (var i = 0u; i < 4u; i++) { g(&i); }",
        "var i = 0u; let x = &i; for (; i < 4u; i++) { *x = 0u; }",
        "var n = 4u; for (var i = 0u; i < n; i++) { n++; }",
        "var n = vec2(4u); let x = &n; for (var i = 0u; i < n.x; i++) { (*x).x++; }",
        "for (var i = 0u; i < 4u || p == 0u; i++) {}",
        "var i = 0u; while i < 4u { var i = 0u; i++; }",
        "loop { var i = 0u; if i >= 4u { break; } i++; }",
        "var i = 0u; loop { if p == 0u { continue; } if i >= 4u { break; } continuing { i++; } }",
        "var s = 1u; s = p; while s < 64u { s <<= 1u; }",
        "for (var x = 0.0; x < 1e9; x += 1.0) {}",
    ],
)
def test_a_count_that_something_can_upset_is_not_proven(code):
    assert not getattr(proof(code), "ends", False)


@pytest.mark.parametrize(
    "code",
    [
        "for (var i = p; i < q; i++) { if r == 0u { continue; } }",
        "for (var s = p; s > 0u; s >>= 1u) {}",
        "var s = 1u; while s < 256u { s = s * 2u; }",
        "var i = 0u; while r != 0u && q > i { i += 1u; }",
        "var i = 0u; loop { continuing { i++; break if i >= p; } }",
        "for (var i = 0u; i <= min(p, 100u); i += 4u) {}",
        "for (var x = -2.0; x <= 2.0; x += 0.5) {}",
    ],
)
def test_the_usual_loops_are_proven(code):
    assert proof(code).ends


@pytest.mark.slow
@pytest.mark.parametrize("type", LOWEST)
@pytest.mark.parametrize(("test", "name"), [("<", "+"), ("<=", "+"), (">", "-"), (">=", "-")])
def test_a_count_is_judged_exactly_as_it_begins(dev, type, test, name):
    body = f"for (var i = {type}(a[0]); i {test} {type}(a[1]); i {name}= {type}(a[2])) {{ o[0]++; }}"
    near = [wrapped(LOWEST[type] + offset, type) for offset in (-5, -2, -1, 0, 1, 4)]
    for start, bound, amount in [(s, b, step) for s in near for b in near for step in (0, 1, 3)]:
        rounds, at = 0, start
        while rounds < 20 and COMPARISONS[test](at, bound) and at == wrapped(at, type):
            rounds, at = rounds + 1, at + amount * (1 if name == "+" else -1)
        if amount == 3 and rounds == 20:
            continue  # it may end, after a billion rounds
        outcome = fx.attempt(run, dev, shader(body), inputs=[start, bound, amount])
        assert outcome.value == (None if rounds == 20 or at != wrapped(at, type) else [rounds]), (start, bound, amount)


@pytest.mark.parametrize(
    "loop",
    [
        "for (var i = 3u; i >= 0u; i--) { o[id.x]++; }",
        "for (var i = 3u; i >= 0u; i--) { if a[0] == 1 { break; } }",
        "for (var i = 0u; i < u32(a[0]) - 1u; i++) { o[id.x]++; }",
        "for (var i = 0u; i < u32(a[0]) - 1u; i++) { if a[0] == 1 { return; } }",
        "for (var i = 5; i != a[0]; i++) {}",
        "for (var t = 0.0; t < 1.0; t += f32(a[0])) {}",
        "while a[0] == 0 { for (var k = 0; k < 3; k++) { o[id.x] += k; } }",
        "loop { w = 1; workgroupBarrier(); if a[0] == 1 { break; } }",
    ],
)
def test_an_endless_loop_is_a_fault_and_the_other_threads_stop(dev, loop):
    started, source = time.monotonic(), shader(loop, "var<workgroup> w: i32;", size=16)
    fault = fault_of(run, dev, source, 1 << 16, threads=1 << 16)
    assert (fault.code, fault.line) == ("shader-loop-budget", FIRST_LINE) and time.monotonic() - started < 60
    assert_computes(dev)


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (
            "var k = 0; while k < a[3] {\n for (var j = 0; j < 99999; j++) { o[0] += j; } }",
            "loop-budget",
            "nothing changes",
        ),
        ("while o[0] >= 0 {\n var q = lane + 77u; while q != 0u { q &= q - 1u; } }", "loop-budget", "still in"),
        ("var k = 0; while a[k] != 99 { k++; }", "out-of-bounds", "read a["),
        ("let s = a[99] * a[0];\n for (var k = 0; k < 9; k += s) { o[0]++; }", "out-of-bounds", "read a[99]"),
    ],
)
def test_an_endless_loop_is_blamed_on_its_cause(dev, body, code, words):
    for budget in (1000, 1001, 1003):
        fault = fault_of(run, dev, shader(body, size=64), threads=256, options={"loop_budget": budget})
        assert (fault.code, fault.line) == (f"shader-{code}", FIRST_LINE) and words in fault.hint


def test_the_budget_is_exact_and_counted_loops_spend_none(dev):
    open_loop = shader("var x = 0; while x * x < a[0] * a[0] { x++; } o[0] = x;")
    assert run(dev, open_loop, inputs=[1000], options={"loop_budget": 1000}) == [1000]
    assert "1,000 rounds" in fault_of(run, fx.device(loop_budget=1000), open_loop, inputs=[1001]).expected
    for loop in (
        "for (var i = 1; i <= a[0]; i++) { if i < 0 { break; } o[0]++; }",
        "let n = u32(a[0]); var i = 0u; loop { o[0]++; continuing { i++; break if i >= n; } }",
    ):
        assert run(dev, shader(loop), inputs=[5000], options={"loop_budget": 10}) == [5000]
    unlimited = shader("for (var i = 0u; i < 0xffffffffu; i++) { if i == 7u { break; } o[0]++; }")
    assert run(dev, unlimited) == [7]
    with raises("rhi-descriptor-invalid", "loop_budget"):
        dev.kernel(open_loop, loop_budget=0)


def test_a_driver_that_would_end_a_loop_silently_gives_a_fault():
    dev, source = fx.device("gl"), shader("for (var i = 0; i < a[0]; i++) { o[0] += a[i & 1] & 1; }")
    assert run(dev, source, inputs=[60_001, 1]) == [60_001]
    outcome = fx.attempt(run, dev, source, inputs=[100_001, 1])
    assert outcome.error.code == "shader-loop-budget" if dev.adapter_info.defect else outcome.value == [100_001]


@pytest.mark.parametrize("depth", [False, True])
def test_an_endless_fragment_loop_is_a_fault(dev, depth):
    pipeline = dev.pipeline(f"""{COVER}
        @group(0) @binding(0) var<uniform> step: f32;
        @fragment fn paint() -> @location(0) vec4f {{
            var t = 0.0; loop {{ t += step; if t >= 1.0 {{ return vec4(t); }} }}
        }}""")
    fault = fault_of(pipeline.render(vertices=3, step=0.0, size=(320, 200), depth=depth).read)
    assert (fault.code, fault.line, fault.thread[2]) == ("shader-loop-budget", 7, 0) and "pixel" in fault.hint
    assert (pipeline.render(vertices=3, step=0.25, depth=depth).read() == 255).all()


def test_a_depth_test_with_discard_runs_unchecked_and_says_so(dev):
    pipeline = dev.pipeline(f"""{COVER}
        @fragment fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            var t = 0.0; while t < at.z {{ t += 0.01; }}
            if at.z < 0.12 {{ discard; }}
            return vec4(1.0);
        }}""")
    assert (pipeline.render(vertices=3, instances=2, depth=True).read() == 255).all()
    assert "unchecked with a depth buffer" in repr(pipeline)


@pytest.mark.parametrize(
    ("header", "numbers"),
    [
        ("for (var i = 0; i < n; i++)", lambda n: range(n)),
        ("for (var i = -3; i <= n; i += 3)", lambda n: range(-3, n + 1, 3)),
        ("for (var i = n; i >= 2; i = i - 2)", lambda n: range(n, 1, -2)),
        ("for (var i = 0; i < 100; i++)", lambda n: range(100)),
        ("for (var i = 0; i * i < n; i++)", lambda n: [i for i in range(99) if i * i < n]),
        ("for (var j = 0; j < 4; j++) { for (var i = j; i < 5 - j; i++)", lambda n: [0, 1, 2, 3, 4, 1, 2, 3, 2]),
    ],
)
def test_an_unrolled_loop_runs_every_round_in_order(dev, header, numbers):
    body = f"{header} {{ var x: i32; x += i; hash = hash * 31 + x; }}" + " }" * header.count("{")
    source = shader(f"var hash = 1; {body} o[0] = hash;", "@group(0) @binding(2) var<uniform> n: i32;")
    assert dev.kernel(source).module.lowered_code.count("hash * 31") > 1 or not dev.caps.software
    for n in (-5, 0, 1, 7, 8, 9, 16, 41):
        expected = 1
        for number in numbers(n):
            expected = wrapped(expected * 31 + number, "i32")
        for checks in (True, False):
            assert run(dev, source, options={"checks": checks}, n=np.int32(n)) == [expected]
