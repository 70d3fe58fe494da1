"""Index checks."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import forgeax_lab as fx

from .kit import FIRST_LINE, fault_of, run, shader

GET = "fn get_(i: i32) -> i32 { return a[i]; }"
MANY = " ".join(f"o[0] += a[a[{k % 6}]];" for k in range(20))


@pytest.mark.parametrize(
    ("body", "declarations", "words"),
    [
        ("o[0] = a[10];", "", "read a[10]"),
        ("o[a[1]] = 1;", "", "wrote o[1]"),
        ("o[0] = a[a[6]];", "", "read a[-7]"),
        ("o[0] = a[id.x - 1u];", "", "wrapped round"),
        ("var r = array(1, 2, 3); o[0] = r[a[3]];", "", "read r[3]"),
        ("o[0] = vec2(1, 2)[a[2]];", "", "below 2"),
        ("var m = mat2x2f(); m[a[2]].x = 1.0;", "", "wrote m[2]"),
        ("atomicAdd(&w[a[4]], 1);", "override N = 4; var<workgroup> w: array<atomic<i32>, N>;", "used w[4]"),
        ("var r = array(1, 2); f(&r[a[2]]);", "fn f(p: ptr<function, i32>) { *p = 1; }", "r[2]"),
        ("let p = &a; o[0] = p[a[9]];", "", "read p[33]"),
        ("for (var i = 0u; i <= arrayLength(&a); i++) { o[0] += a[i]; }", "", "read a[10]"),
        ("for (var i = 0; i < 99; i++) { o[0] += a[i]; if i == 10 { return; } }", "", "read a[10]"),
        ("o[0] = select(0, a[a[9]], a[1] == 1);", "", "read a[33]"),
        ("o[0] = select(a[a[9]], 0, a[1] == 0) + select(0, a[a[9]], false);", "", "read a[33]"),
        (MANY + " o[0] += a[a[9]];", "", "read a[33]"),
        ("var i = 0u; if i < arrayLength(&o) { i += 5u; o[i] = 1; }", "", "wrote o[5]"),
    ],
)
def test_a_bad_index_names_its_line_and_thread(dev, body, declarations, words):
    fault = fault_of(run, dev, shader(body, declarations))
    assert (fault.code, fault.line, fault.thread) == ("shader-out-of-bounds", FIRST_LINE, (0, 0, 0))
    assert words in str(fault) and "checks=False" in fault.hint and "kit.py, line" in fault.doing


def test_a_bad_index_in_a_helper(dev):
    assert fault_of(run, dev, shader("o[0] = get_(a[9]);", GET)).line == 3


@pytest.mark.parametrize(
    "body",
    [
        "o[0] = select(5, a[a[7]], a[7] >= 0);",
        "o[0] = select(get_(a[9]), select(a[5], a[a[9]], false), a[9] >= 10);",
        "if a[9] < 10 && a[a[9]] > 0 { return; } o[0] = 5;",
        "for (var i = -3; i < 99; i++) { if i == 5 { o[0] = a[i]; } }",
        "for (var i = 0; i < a[0]; i += a[a[9]]) { o[i] = 1; } o[0] = 5;",
    ],
)
def test_what_is_not_read_is_no_fault(dev, body):
    assert run(dev, shader(body, GET)) == [5]


def test_the_hint_for_a_shader_with_barriers_suggests_no_return(dev):
    plain, waiting = (shader(f"o[id.x] = 1; {barrier}", size=4) for barrier in ("", "workgroupBarrier();"))
    assert "return early" in fault_of(run, dev, plain).hint
    assert "return" not in fault_of(run, dev, waiting).hint


def test_what_is_provably_in_range_is_not_checked(dev):
    body = """var r: array<i32, 8>; for (var i = 0; i < 8; i++) { r[i] = a[0]; } w[lane] = r[lane & 7u];
        let n = arrayLength(&o); if id.x >= n { return; } o[id.x] = r[min(id.x, 7u)] + w[lane % 4u];"""
    assert "cost nothing" in repr(dev.kernel(shader(body, "var<workgroup> w: array<i32, 64>;", size=64)))


def test_without_checks_and_in_the_long_form_nothing_is_raised(dev, other):
    source = shader("o[0] = 1 + a[a[9]] * a[0];")
    assert (
        run(dev, source, options={"checks": False}) == run(fx.device(checks=False), source) == run(other, source) == [1]
    )
    assert fault_of(run, other, source, options={"checks": True}).line == FIRST_LINE
    assert (dev.checks, fx.device(checks=False).checks, other.checks) == (True, False, False)


INDICES = st.recursive(
    st.sampled_from(["i", "j", "n", "w", "1", "2", "7"]),
    lambda inner: st.tuples(st.sampled_from(["+", "-", "*", "/", "%", "&", "min", "max", "clamp"]), inner, inner),
    max_leaves=5,
)


def spell(tree):
    if isinstance(tree, str):
        return f"same({tree})" if tree.isdigit() else tree
    name, left, right = tree[0], spell(tree[1]), spell(tree[2])
    return {"clamp": f"clamp({left}, 0, {right})"}.get(
        name, f"{name}({left}, {right})" if name.isalpha() else f"({left} {name} {right})"
    )


def work_out(tree, names, low):
    if isinstance(tree, str):
        return int(names.get(tree, tree))
    x, y = work_out(tree[1], names, low), work_out(tree[2], names, low)
    quotient = int(x / y) if y else x
    values = {"+": x + y, "-": x - y, "*": x * y, "/": quotient, "%": x - quotient * y if y else 0, "&": x & y}
    return ({**values, "min": min(x, y), "max": max(x, y), "clamp": min(max(x, 0), y)}[tree[0]] - low) % 2**32 + low


@pytest.mark.slow
@settings(max_examples=40)
@given(INDICES, st.sampled_from(["i32", "u32"]), st.booleans())
def test_indices_judged_ahead_of_a_loop_agree_with_every_round(tree, type, down):
    dev, inner = fx.device(), "var j = n; j > 1; j--" if down else "var j = one; j <= i; j++"
    index = spell(tree).replace("same(1)", "one").replace("same(2)", "two").replace("same(7)", "seven")
    kernel = dev.kernel(
        shader(f"""let n = {type}(a[0]); let w = {type}(a[1]);
        let one = {type}(1); let two = one + 1; let seven = one + 6;
        for (var i = {type}(0); i < n; i++) {{ for ({inner}) {{ let at = {index}; o[at] += 1; }} }}""")
    )
    for n, w, size in [(4, 3, 5), (4, 3, 40), (9, 65536, 600), (0, 1, 1), (3, 2**30, 12), (5, 0, 6)]:
        rounds = [(i, j) for i in range(n) for j in (range(n, 1, -1) if down else range(1, i + 1))]
        places = [work_out(tree, {"i": i, "j": j, "n": n, "w": w}, -(2**31) * (type == "i32")) for i, j in rounds]
        kernel(o=(out := dev.zeros(size, "i4")), a=np.array([n, w]), workgroups=1)
        outcome = fx.attempt(out.read)
        assert outcome.ok == all(0 <= place < size for place in places), (index, n, w, size)
        assert not outcome.ok or outcome.value.tolist() == np.bincount(np.array(places, int), minlength=size).tolist()
