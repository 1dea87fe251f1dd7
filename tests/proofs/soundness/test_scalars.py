"""Verdicts on rules about numbers."""

import math

import pytest

from clef.hypergraph.scalars import evaluate
from clef.hypergraph.types import F32, I8
from tests.proofs.proving import verdict, verdicts

TRUE = [
    "(rewrite (MulI t x (Int t 2)) (AddI t x x))",
    "(birewrite (AddI t x x) (MulI t x (Int t 2)))",
    "(rewrite (SubI t (Int t 0) x) (MulI t x (Int t -1)))",
    "(rewrite (MulI t a (AddI t b c)) (AddI t (MulI t a b) (MulI t a c)))",
    "(rewrite (ExtSI t (ExtSI u x)) (ExtSI t x))",
    "(rewrite (FPToSI (I8) (SIToFP t (AddI (I8) x y))) (AddI (I8) x y))",
    '(rewrite (CmpI t p x y) (CmpI t p y x) :when ((= p "eq")))',
    '(rewrite (CmpI t "slt" (Int t a) (Int t b)) (Int (I1) 1) :when ((!= t (I1)) (< a b)))',
    "(rewrite (AbsF t (NegF t x)) (AbsF t x))",
    "(rewrite (Exp t (NegF t (NegF t x))) (Exp t x))",
    "(rule ((= e (AddI t a b)) (= e (SubI t a c))) ((union b (SubI t (Int t 0) c))))",
    "(rewrite (Select t c x y) (Select t c x y) :when ((Flag b) (guard b))) (relation Flag (bool))",
    "(rewrite (AndI t _ (Int t 0)) (Int t 0))",
]
# Each with something that its counterexample must show.
FALSE = [
    ("(rewrite (DivSI t x (Int t 4)) (ShRSI t x (Int t 2)))", "t = (I8), x = -1"),
    ("(rewrite (DivSI t x x) (Int t 1))", "x = 0"),
    ("(rewrite (DivSI t (SubI t (Int t 0) x) y) (SubI t (Int t 0) (DivSI t x y)))", "x = -128"),
    ("(rewrite (ShRUI t (ShLI t x (Int t 1)) (Int t 1)) x)", "t = (I8)"),
    ("(rewrite (OrI t x (Int t 65535)) (Int t -1))", "t = (I32)"),
    ("(rewrite (Select (I1) a b c) (AndI (I1) a b))", "a = 0"),
    ('(rewrite (CmpI t "slt" (Int t a) (Int t b)) (Int (I1) 1) :when ((< a b)))', "t = (I1)"),
    ('(rewrite (Select t (CmpI (I64) "eq" x (Int (I64) 987654321)) a b) b)', "x = 987654321"),
    ("(rewrite (CmpI t p x y) (CmpI t p y x))", 'p = "slt"'),
    ("(rewrite (ExtSI t (ExtUI u x)) (ExtSI t x))", "x = -1"),
    ("(rewrite (FPToSI (I32) (SIToFP t (AndI (I32) x x))) x)", "t = (F32)"),
    ("(birewrite (MulI t x (Int t 1)) (DivUI t x (Int t 2)))", "t = (I8)"),
    ("(rule ((= e (MulI t a b)) (= e (MulI t a c))) ((union b c)))", "the left side gives"),
    ("(union (Int (I64) 1) (Int (I64) 2))", "gives 1, and the right 2"),
    ("(rewrite (AddI t x (Undefined t)) x)", "(Undefined (I8)) ="),
    ("(rewrite (AddF t x (Float t 0.0)) x)", "x = -0.0"),
    ("(rewrite (SubF t x x) (Float t 0.0))", "nan"),
    ("(rewrite (MinimumF t a b) (MinimumF t b a))", "-0.0"),
    ("(rewrite (MulF t (MulF t a b) c) (MulF t a (MulF t b c)))", "t = (F"),
    ("(rewrite (DivF t x (Float t 3.0)) (MulF t x (Float t 0.3333333333333333)))", "t = (F64)"),
    ("(rewrite (NegF t (Float t c)) (Float t (neg c)))", "c = 0.0"),
    ("(rewrite (Log t (Exp t a)) a)", "the left side gives"),
    ("(rewrite (AddF t (AddF t a b) c) (AddF t a (SubF t b c)) :when ((FastMath)))", "t = (F32)"),
]


@pytest.mark.parametrize("text", TRUE)
def test_true_rules_are_proved(text):
    found = verdict(text)
    assert (found.verdict, found.reassociation, found.lints) == ("proved", False, ())


@pytest.mark.sampled(2)
@pytest.mark.parametrize(("text", "shown"), FALSE)
def test_false_rules_are_refuted_in_the_interpreter(text, shown):
    found = verdict(text)
    assert found.verdict == "refuted" and found.counterexample.replayed
    assert shown in "\n".join(found.counterexample.lines())


def test_a_counterexample_has_the_values_that_it_says():
    found = verdict("(rewrite (RemSI t x y) (FloorModSI t x y))").counterexample
    operands = [int(found.bindings[name]) for name in "xy"]
    sides = [evaluate(name, I8, I8, operands, None) for name in ("remsi", "floormodsi")]
    assert [int(found.left), int(found.right)] == sides and sides[0] != sides[1]
    assert max(map(abs, operands)) <= 8

    found = verdict("(rewrite (Sin t (NegF t a)) (Sin t a))").counterexample
    assert float(found.right) == evaluate("sin", F32, F32, [float(found.bindings["a"])], None)
    assert math.isclose(float(found.left), -float(found.right))


@pytest.mark.parametrize("guard", ["(FastMath)", "(Regroups t)"])
def test_reassociation_is_marked_and_reported(guard):
    sides = "(AddF t (AddF t a b) c) (AddF t (AddF t a c) b)"
    marked, bare = verdict(f"(rewrite {sides} :when ({guard}))"), verdict(f"(rewrite {sides})")
    assert (marked.verdict, marked.reassociation) == ("proved", True)
    assert bare.verdict == "refuted" and "(FastMath)" in bare.detail


@pytest.mark.parametrize(
    "sides", ["(Floor t x) x", "(RemF t x (Float t 1.0)) (MulF t x (Float t 0.0))"]
)
def test_real_numbers_are_not_all_whole(sides):
    assert verdict(f"(rewrite {sides} :when ((FastMath)))").verdict == "refuted"


@pytest.mark.parametrize("guard", ["", "(FastMath)"])
def test_drawn_integers_reach_the_ends_of_their_type(guard):
    inside = '(Reduce t "MaxSI" s (AddI t i (Int t 1)) (AddI t b (Int t 1)))'
    outside = '(AddI t (Reduce t "MaxSI" s i b) (Int t 1))'
    assert verdict(f"(rewrite {inside} {outside} :when ((Width t w) {guard}))").verdict == "refuted"


def test_what_the_solver_has_no_theory_of_is_tested_and_never_proved():
    assert verdict("(rewrite (Cos t (NegF t a)) (Cos t a))").verdict == "tested"


@pytest.mark.slow
def test_a_rule_that_defeats_the_solver_says_where_it_was_proved():
    found = verdict("(rewrite (DivUI t (DivUI t x y) z) (DivUI t (DivUI t x z) y))")
    assert found.verdict == "tested"
    assert "i1" in found.proved_at and "i64" not in found.proved_at
    assert f"proved at {', '.join(found.proved_at)}" in found.detail


@pytest.mark.parametrize(
    "text",
    [
        "(rewrite (TruncI t (ExtSI u x)) x)",
        '(rewrite (CmpI t "eq" x y) (CmpI t "same" x y))',
        "(rewrite (MulI t x (Int t 1)) (NegF t x))",
        "(rewrite (Select t c x x) (AndI t x x))",
        "(rewrite (AddI t x (Int t 0)) (Nil))",
        "(rule ((= e (SubI t x y))) ((Tabulate e e)))",
    ],
)
def test_a_right_side_that_cannot_be_typed_refutes(text):
    assert "cannot be typed" in verdict(text).counterexample.finding


@pytest.mark.parametrize(
    ("text", "standing", "kind", "shown"),
    [
        ('(rule ((SubI t x y)) ((panic "no")))', "proved", "abort", "panic"),
        ("(rewrite (AddI (F32) x y) x)", "unknown", "untypeable", "(F32)"),
        ("(rewrite (AndI (I8) x (Int (I8) 255)) x)", "proved", "literal", "never matches"),
        ("(rewrite (AddI t (Int t a) (Int t b)) (Int t (+ a b)))", "proved", "abort", "t = (I64)"),
        ("(rewrite (AndI t x (Int t n)) (AndI t x (Int t (* 1 (/ n 1)))))", "proved", None, ""),
        ("(rewrite (OrI t x y) (OrI t y x) :when ((!= x y)))", "proved", "disequality", "(!= x y)"),
        (
            '(rewrite (CmpI t "eq" x y) (Int (I1) 0) :when ((!= x y)))',
            "refuted",
            "disequality",
            "not merged yet",
        ),
    ],
)
def test_lints(text, standing, kind, shown):
    found = verdict(text)
    assert found.verdict == standing
    assert [lint.kind for lint in found.lints] == [kind] * bool(kind)
    assert all(shown in lint.message for lint in found.lints)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(constructor Odd (Term) Term) (rewrite (Odd x) x)", "Odd"),
        ("(rewrite (OrI t x y) (OrI t y x) :when ((= x (ordering-min x y))))", "ordering-min"),
        ("(relation Never (Term)) (rewrite (AddI t x y) x :when ((Never y)))", "nothing"),
        ("(rewrite (Exp t (Float t c)) (Float t (exp c)))", "exp"),
        ("(rewrite (Int t n) (Int t 0) :when ((< n 0) (> n 0)))", "nothing"),
    ],
)
def test_what_cannot_be_checked_is_unknown_with_its_cause(text, cause):
    found = verdict(text)
    assert found.verdict == "unknown" and cause in found.detail


def test_a_rule_that_doubles_with_each_name_is_refused_quickly():
    names = "".join(f"(= x{n} (AddI t x{n + 1} x{n + 1}))" for n in range(60))
    found = verdict(f"(rule ({names}) ((union x0 x1)))")
    assert found.verdict == "unknown" and "more than" in found.detail


def test_a_global_stands_for_its_definition():
    rules = '(let $n (Int (I64) {})) (rewrite (MulI (I64) x $n) $n :name "absorb")'
    assert [verdicts(rules.format(n))["absorb"].verdict for n in (0, 1)] == ["proved", "refuted"]
    later = '(rewrite (MulI (I64) x n) n :name "absorb") (let n (Int (I64) 0))'
    assert verdicts(later)["absorb"].verdict == "refuted"


def test_a_law_of_powers_fails_when_the_exponents_wrap():
    sides = "(MulI t (IPowI t x a) (IPowI t x b)) (IPowI t x (AddI t a b))"
    assert verdict(f"(rewrite {sides})").verdict == "refuted"
