"""Each bundled rule fires and keeps the meaning, and some equalities stay unproved."""

import io
import math
import re
from itertools import product

import numpy as np
import pytest

from clef import Options, pipeline
from clef.hypergraph.builder import Builder
from clef.hypergraph.flatten import Flattener
from clef.hypergraph.graph import PROGRAM, Function, Hypergraph
from clef.hypergraph.interpreter import Interpreter
from clef.hypergraph.scalars import SCALAR_OPERATIONS, normalise
from clef.hypergraph.types import F32, F64, I1, I8, I64
from clef.saturate.files import FOLDER
from tests.frontends.clef.agreement import compiled as clef_compiled
from tests.hypergraph.agreement import assert_agrees, compiled, loop_count, names, ramp
from tests.realizations import test_choice, test_tiles
from tests.rules import test_delays
from tests.rules.laws import LAWS
from tests.rules.programs import EXAMPLES

LESS, EQUAL = "cmpi('slt', x, y)", "cmpi('eq', y, z)"
# The rule, a term over x, y and z, and a term that it must come to equal.
INTEGER = [
    ("commute-add", "addi(x, y)", "addi(y, x)"),
    ("commute-multiply", "muli(x, y)", "muli(y, x)"),
    ("commute-and", "andi(x, y)", "andi(y, x)"),
    ("commute-or", "ori(x, y)", "ori(y, x)"),
    ("commute-xor", "xori(x, y)", "xori(y, x)"),
    ("commute-minimum", "minsi(x, y)", "minsi(y, x)"),
    ("commute-maximum", "maxsi(x, y)", "maxsi(y, x)"),
    ("add-zero", "addi(0, x)", "x"),
    ("subtract-zero", "subi(x, 0)", "x"),
    ("multiply-by-one", "muli(x, 1)", "x"),
    ("multiply-by-zero", "muli(x, 0)", "0"),
    ("and-zero", "andi(x, 0)", "0"),
    ("and-true", "andi(cmpi('slt', x, y), true)", "cmpi('slt', x, y)"),
    ("or-zero", "ori(x, 0)", "x"),
    ("xor-zero", "xori(x, 0)", "x"),
    ("shift-left-by-zero", "shli(x, 0)", "x"),
    ("shift-right-by-zero", "shrsi(x, 0)", "x"),
    ("divide-by-one", "floordivsi(x, 1)", "x"),
    ("subtract-self", "subi(x, x)", "0"),
    ("xor-self", "xori(x, x)", "0"),
    ("and-self", "andi(x, x)", "x"),
    ("or-self", "ori(x, x)", "x"),
    ("add-then-subtract", "subi(addi(x, y), y)", "x"),
    ("subtract-then-add", "addi(subi(x, y), y)", "x"),
    ("xor-twice", "xori(xori(x, y), y)", "x"),
    ("choose-between-equals", "select(cmpi('slt', x, y), z, z)", "z"),
    ("floor-divide-by-shift", "floordivsi(x, 64)", "shrsi(x, 6)"),
    ("floor-remainder-by-mask", "floormodsi(x, 64)", "andi(x, 63)"),
    ("square", "ipowi(x, 2)", "muli(x, x)"),
    ("cube", "ipowi(x, 3)", "muli(x, muli(x, x))"),
    ("fold-add", "addi(100, 100)", "200"),
    ("fold-subtract", "subi(-100, 100)", "-200"),
    ("fold-multiply", "muli(100, 77)", "7700"),
    ("fold-and", "andi(-6, 29)", "24"),
    ("fold-or", "ori(-6, 29)", "-1"),
    ("fold-xor", "xori(-6, 29)", "-25"),
    ("fold-equal-to-self", "cmpi('eq', x, x)", "true"),
    ("fold-unequal-to-self", "cmpi('ne', x, x)", "false"),
    ("fold-less", "cmpi('slt', -1, 1)", "true"),
    ("fold-not-less", "cmpi('slt', 1, 1)", "false"),
    ("choose-true", "select(true, x, y)", "x"),
    ("choose-false", "select(false, x, y)", "y"),
    ("fold-divide", "divsi(-100, 7)", "-14"),
    ("fold-not-equal", "cmpi('eq', 1, 2)", "false"),
    ("fold-at-most-self", "cmpi('sle', x, x)", "true"),
    ("fold-less-than-self", "cmpi('slt', x, x)", "false"),
    ("select-is-or", f"select({LESS}, true, {EQUAL})", f"ori({LESS}, {EQUAL})"),
    ("select-is-and", f"select({LESS}, {EQUAL}, false)", f"andi({LESS}, {EQUAL})"),
    ("select-is-not", f"select({LESS}, false, true)", f"xori({LESS}, true)"),
    ("select-on-negation", f"select(xori({EQUAL}, true), x, z)", f"select({EQUAL}, z, x)"),
    ("select-is-minimum", f"select({LESS}, x, y)", "minsi(x, y)"),
    ("select-is-maximum", f"select({LESS}, y, x)", "maxsi(x, y)"),
    ("compare-through-select", f"cmpi('eq', select({LESS}, 3, 5), 3)", LESS),
    ("mirror-greater", "cmpi('sgt', y, x)", LESS),
    ("mirror-at-least", "cmpi('sge', x, y)", "cmpi('sle', y, x)"),
    ("commute-equal", "cmpi('eq', z, y)", EQUAL),
    ("commute-unequal", "cmpi('ne', x, y)", "cmpi('ne', y, x)"),
    ("not-less", f"xori({LESS}, true)", "cmpi('sge', x, y)"),
    ("not-at-most", "xori(cmpi('sle', y, x), true)", LESS),
    ("not-equal", f"xori({EQUAL}, true)", "cmpi('ne', y, z)"),
    ("not-unequal", "xori(cmpi('ne', y, z), true)", EQUAL),
    ("remainder", "subi(x, muli(y, divsi(x, y)))", "select(cmpi('ne', y, 0), remsi(x, y), x)"),
    ("divisible", "cmpi('eq', x, muli(divsi(x, 3), 3))", "cmpi('eq', remsi(x, 3), 0)"),
    ("divisible-by-mask", "cmpi('eq', remsi(x, 4), 0)", "cmpi('eq', andi(x, 3), 0)"),
    ("truncate-by-one", "divsi(x, 1)", "x"),
    ("multiply-by-minus-one", "muli(x, -1)", "subi(0, x)"),
    ("difference-is-zero", "cmpi('eq', subi(y, z), 0)", EQUAL),
]
WIDE = [("bounds-of-mask", "cmpi('slt', andi(x, 7), 8)", "true")]
FLOAT = [
    ("commute-float-add", "addf(x, y)", "addf(y, x)"),
    ("commute-float-multiply", "mulf(x, y)", "mulf(y, x)"),
    ("float-multiply-by-one", "mulf(x, 1)", "x"),
    ("float-divide-by-one", "divf(x, 1)", "x"),
    ("float-subtract-zero", "subf(x, 0)", "x"),
    ("negate-twice", "negf(negf(x))", "x"),
    ("add-negation", "addf(x, negf(y))", "subf(x, y)"),
    ("float-square", "powf(x, 2)", "mulf(x, x)"),
    ("float-first-power", "powf(x, 1)", "x"),
    ("float-divide-by-power-of-two", "divf(x, 8)", "mulf(x, 0.125)"),
]
DOUBLE = [
    ("fold-float-add", "addf(0.1, 0.2)", "0.1 + 0.2"),
    ("fold-float-subtract", "subf(0.1, 0.3)", "0.1 - 0.3"),
    ("fold-float-multiply", "mulf(0.1, 3)", "0.1 * 3"),
    ("fold-float-divide", "divf(0.1, 3)", "0.1 / 3"),
]
FAST = [
    ("float-cube", "powf(x, 3)", "mulf(x, mulf(x, x))"),
    ("fuse-multiply-add", "addf(z, mulf(x, y))", "fma(x, y, z)"),
]
UNEQUAL_FLOATS = [
    ("addf(x, 0.0)", "x"),
    ("subf(x, -0.0)", "x"),
    ("subf(x, x)", "0"),
    ("mulf(x, 0)", "0"),
    ("mulf(-1, 0)", "0"),
    ("0.0", "-0.0"),
    ("divf(x, 3)", "mulf(x, 1 / 3)"),
    ("cmpf('oeq', x, x)", "true"),
    ("addf(addf(x, y), z)", "addf(x, addf(y, z))"),
    *(row[1:] for row in FAST),
]
UNEQUAL_INTEGERS = [
    ("divsi(x, x)", "1"),
    ("divsi(x, 4)", "shrsi(x, 2)"),
    ("floormodsi(x, 6)", "andi(x, 5)"),
    ("subi(x, y)", "subi(y, x)"),
    ("subi(x, muli(y, divsi(x, y)))", "remsi(x, y)"),
    ("remsi(x, 4)", "andi(x, 3)"),
    ("cmpi('slt', x, addi(x, 1))", "true"),
    ("cmpi('sge', remsi(x, 4), 0)", "true"),
    ("addi(2**63 - 1, 1)", "2**63 - 1"),
]


def graph_of(texts, type_):
    builder = Builder(fold=False)

    def operation(name):
        def apply(*operands):
            predicate = operands[0] if isinstance(operands[0], str) else None
            wires = [builder.wire(each, type_) for each in operands[bool(predicate) :]]
            return builder.scalar(name, *wires, predicate=predicate)

        return apply

    scope = {name: operation(name) for name in SCALAR_OPERATIONS}
    scope |= {name: builder.parameter(type_) for name in "xyz"}
    scope |= {"true": builder.constant(1, I1), "false": builder.constant(0, I1)}
    body = builder.root.close([builder.wire(eval(text, scope), type_) for text in texts])
    return Hypergraph((Function(PROGRAM, body, {"public": True}),))


def proved(pairs, type_, **options):
    """The saturation, and for each pair whether the two ended in one class."""
    graph = graph_of([text for pair in pairs for text in pair], type_)
    saturated = pipeline.saturate(graph, Options(**options))
    roots = [saturated.egraph.class_of[term] for term in Flattener(graph).terms.roots()]
    return saturated, dict(zip(pairs, map(int.__eq__, roots[::2], roots[1::2]), strict=True))


@pytest.mark.parametrize(
    ("rows", "type_"), [(INTEGER, I8), (INTEGER + WIDE, I64), (FLOAT, F32), (FLOAT + DOUBLE, F64)]
)
def test_scalar_rules_fire_and_keep_the_meaning(rows, type_):
    saturated, verdicts = proved([row[1:] for row in rows], type_)
    assert saturated.stop == "saturated"
    assert [pair for pair, equal in verdicts.items() if not equal] == []
    assert [name for name, _, _ in rows if not saturated.rule_matches.get(name)] == []
    top = 1 << type_.bits - 1
    edges = (
        [0.0, -0.0, 0.1, -3e38, math.inf, math.nan]
        if type_.is_float
        else [0, -1, 77, -top, top - 1]
    )
    source = Interpreter(saturated.egraph.graph, io.StringIO())
    extracted = Interpreter(pipeline.extract(saturated), io.StringIO())
    for values in product([normalise(type_, edge) for edge in edges], repeat=3):
        expected = source.call(PROGRAM, values)
        assert repr(expected[::2]) == repr(expected[1::2])
        assert repr(extracted.call(PROGRAM, values)) == repr(expected)


def test_fast_math_rules_fire_when_asked():
    saturated, verdicts = proved([row[1:] for row in FAST], F64, fast_math=True)
    assert all(verdicts.values()) and all(saturated.rule_matches[row[0]] for row in FAST)
    values = Interpreter(saturated.egraph.graph, io.StringIO()).call(PROGRAM, [2.0, 3.0, 5.0])
    assert values[::2] == values[1::2]


@pytest.mark.parametrize(("pairs", "type_"), [(UNEQUAL_FLOATS, F64), (UNEQUAL_INTEGERS, I64)])
def test_false_equalities_stay_unproved(pairs, type_):
    assert [pair for pair, equal in proved(pairs, type_)[1].items() if equal] == []


def pointwise(a):
    return ((a + 1) * a - 2).sum()


def stencil(a):
    t = a + 1
    return t[1:] - t[:-1]


def filled(a):
    out = np.empty(len(a), a.dtype)
    for i in range(len(out)):
        out[i] = a[i] * i
    return out


def folds(a):
    total, power, low, high = 0, 1, 99, -99
    for i in range(len(a)):
        total += int(a[i])
    for i in range(len(a)):
        power *= int(a[i]) | 1
    for i in range(len(a)):
        low = min(low, int(a[i]))
    for i in range(len(a)):
        high = max(high, int(a[i]))
    return total, power, low, high


def float_fold(a):
    total = 0.0
    for i in range(len(a)):
        total += float(a[i])
    return total


def from_the_left(a, b, c):
    return (a @ b) @ c


def from_the_right(a, b, c):
    return a @ (b @ c)


def vector():
    return (ramp(9, dtype=np.int64),)


def seven(a, b, c):
    return a @ b @ c @ a @ b @ c.T @ a


def chain(*sizes, dtype=np.int64):
    return lambda: tuple(ramp(*sizes[at : at + 2], dtype=dtype) for at in range(3))


# A program, its arguments, and the rules that it fires under fast-math.
STRUCTURED = [
    (pointwise, vector, "fuse-same-index fast-math-regroups"),
    (stencil, vector, "fuse-by-substitution"),
    (filled, vector, "loop-is-update full-update-is-map disjoint-is-independent"),
    (folds, vector, "loop-adds loop-multiplies loop-minimises loop-maximises loop-is-reduction"),
    (folds, vector, "no-slots-counted count-independent-slot independent-loop-is-dense"),
    (float_fold, vector, "loop-adds-floats accumulator-is-independent"),
    (from_the_left, chain(12, 2, 13, 3), "left-operand-is-product associate-right"),
    (from_the_right, chain(3, 13, 2, 12), "right-operand-is-product associate-left"),
    (seven, chain(9, 2, 9, 9), "reorder-chain"),
    (from_the_left, chain(12, 9, 13, dtype=np.float64), "associate-with-vector"),
]


@pytest.mark.parametrize(("function", "make", "rules"), STRUCTURED)
def test_structured_rules_fire_and_keep_the_meaning(function, make, rules):
    matches = compiled(function, *make(), fast_math=True).rule_matches
    assert [name for name in rules.split() if not matches.get(name)] == []
    assert_agrees(function, make, stages=("extracted", "scheduled"), native=False, fast_math=True)


RECURSION_RULES = (
    "pure-recursion-is-confluent", "affine-may-be-copied", "no-copies-counted",
    "count-permitted-copy", "confluent-pairs-fire-together",
)  # fmt: skip
SHARING = """
    let rec both (xs: int[]) n = if n < 2 then xs.Length else both xs (n - 1) + both xs (n - 2)
    let size = (Console.readln ()).Length
    printfn "%d" (both (Array.zeroCreate size) size)
"""


@pytest.mark.parametrize("rule", [None, *RECURSION_RULES])
def test_a_recursion_that_shares_an_array_needs_each_rule_to_fork(rule):
    regions = clef_compiled(SHARING, without=[rule] if rule else []).regions
    assert any(each.shape == "irregular" for each in regions) == (rule is None)


def test_every_bundled_rule_has_a_test():
    text = "".join(path.read_text() for path in FOLDER.glob("*.egg"))
    tested = {row[0] for row in INTEGER + WIDE + FLOAT + DOUBLE + FAST}
    tested.update(name for example in EXAMPLES for name in example.rules.split())
    tested.update(name for *_, rules in STRUCTURED for name in rules.split())
    tested.update(law.rule for law in LAWS)
    tested.update(RECURSION_RULES, test_choice.RULES, test_tiles.RULES, test_delays.RULES)
    named = re.findall(r':name "(.+?)"', text)
    assert sorted(named) == sorted(tested)
    assert len(named) == len(re.findall(r"^\((?:rule|rewrite|birewrite) ", text, re.MULTILINE))


@pytest.mark.parametrize("function", [pointwise, stencil])
def test_without_fusion_more_loops_are_left(function):
    fused, unfused = (compiled(function, ramp(99), without=w) for w in ([], ["fusion"]))
    assert loop_count(fused.extracted) == 1 < loop_count(unfused.extracted)
    assert fused.mlir.count("scf.for") < unfused.mlir.count("scf.for")


def test_maps_of_different_extents_stay_apart():
    def two(m, n):
        return np.arange(m) * 2, np.arange(n) * 2, (np.arange(m) * 2).sum()

    assert_agrees(two, lambda: (5, 7), lambda: (7, 5), stages=("extracted",), native=False)


@pytest.mark.parametrize(("function", "dense"), [(filled, "tabulate"), (folds, "reduce")])
def test_loops_become_maps_and_reductions(function, dense):
    found = names(compiled(function, *vector()).extracted)
    assert dense in found and "for" not in found
    assert "for" in names(compiled(function, *vector(), without=["loops"]).extracted)


def test_a_float_loop_is_no_reduction_without_fast_math():
    assert "reduce" not in names(compiled(float_fold, *vector()).extracted)


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    ("dtype", "fast_math", "regrouped"),
    [(np.int64, False, True), (np.float64, True, True), (np.float64, False, False)],
)
@pytest.mark.parametrize("sizes", [(200, 4, 200, 4), (200, 200, 200)])
def test_chains_are_regrouped_only_where_allowed(sizes, dtype, fast_math, regrouped):
    if len(sizes) == 3 and dtype is np.int64:
        sizes = (200, 200, 200, 2)
    arguments = chain(*sizes, dtype=dtype)()
    kept, free = (
        compiled(from_the_left, *arguments, fast_math=fast_math, without=without)
        for without in (["products"], [])
    )
    assert (free.cost_after < 0.7 * kept.cost_after) is regrouped
    assert (free.mlir != kept.mlir) is regrouped
