"""Rules about delays are proved at every tick, or refuted by a run."""

import json

import pytest

from clef.proofs.soundness.prover import verdict_on
from clef.proofs.soundness.theory import Theory
from tests.proofs.proving import bundled, mutants, stated, verdict, verdict_in_place

RULES = {rule.name: rule for rule in bundled().rules if rule.location.file == "rules/delays.egg"}
SUM = "(AddI t (Delay t c i a) (Delay t c j b))"
RETIMED = "(Delay t c (AddI t i j) (AddI t a b))"
ZERO = "(Int t 0)"
TOTALS = f"(= x (Delay t c {ZERO} (AddI t x a))) (= y (Delay t d {ZERO} (AddI t y a)))"
BOUNDED = "(= e (Delay t c i a)) (= m (Least i)) (= n (Least a))"


def test_the_bundled_rules_are_proved():
    theory = Theory(bundled(), stated())
    assert {verdict_on(rule, theory).verdict for rule in RULES.values()} == {"proved"}


def test_every_change_to_a_retimed_term_is_refuted():
    rule = RULES["retime-subtract"]
    changed = [each for each in mutants(rule) if each.query == rule.query]
    assert {verdict_in_place(rule, each).verdict for each in changed} == {"refuted"}


@pytest.mark.parametrize(
    "rule",
    [
        f"(rewrite {RETIMED} (AddI t (Delay t c j b) (Delay t c i a)))",
        "(rewrite (Sin t (Delay t c i a)) (Delay t c (Sin t i) (Sin t a)))",
        "(rewrite (Delay t c (Delay t c i b) a) (Delay t c i a))",
        "(rewrite (SubI t (Delay t c i a) (Delay t d j b))"
        f" (AddI t (Delay t c i a) (Delay t d (SubI t {ZERO} j) (SubI t {ZERO} b))))",
        "(rule ((= x (Delay t c (Int t k) x))) ((union x (Int t k))))",
        f"(rule ({TOTALS} (= c d)) ((union x y)))",
        f"(rule ({BOUNDED}) ((set (Least e) (min m n))))",
        "(rewrite (Tabulate s (AddI t (Delay t c i a) (Int t 0))) (Tabulate s (Delay t c i a)))",
    ],
)
def test_sound_rules_are_proved(rule):
    assert verdict(rule).verdict == "proved"


@pytest.mark.parametrize(
    ("left", "right", "ticks"),
    [
        (SUM, "(Delay t c i (AddI t a b))", 1),
        (SUM, "(Delay t c (AddI t i j) a)", 2),
        ("(Delay t c i a)", "a", 1),
        ("(AddI t (Delay t c i a) b)", "(Delay t c (AddI t i b) (AddI t a b))", 2),
        (SUM.replace("c j", "d j"), RETIMED, 2),
        ("(Delay t 1 i a)", "(Delay t 2 i a)", 2),
        ("(Delay t c x x)", "x", 2),
        ("(Delay t c i (Delay t c j a))", "(Delay t c j (Delay t c i a))", 1),
        (
            f"(Delay t c {ZERO} (Delay t d {ZERO} a))",
            f"(Delay t d {ZERO} (Delay t c {ZERO} a))",
            3,
        ),
        (f"(Delay t c {ZERO} (Delay t c {ZERO} (Delay t c {ZERO} a)))", ZERO, 4),
        ("(Delay t c (Float t 0.0) (MulF t a (Float t 0.0)))", "(Float t 0.0)", 2),
    ],
)
def test_unsound_rewrites_are_refuted_by_the_shortest_run(left, right, ticks):
    found = verdict(f"(rewrite {left} {right})").counterexample
    one, other = (side.strip("[]").split(", ") for side in (found.left, found.right))
    assert found.replayed and len(one) == ticks
    assert one[:-1] == other[:-1] and one[-1] != other[-1]


@pytest.mark.parametrize(
    "rule",
    [
        "(rule ((= x (Delay t c i x))) ((union x i)))",
        f"(rule ((= x (Delay t c {ZERO} (AddI t x (Int t 1))))) ((union x {ZERO})))",
        f"(rule ({TOTALS}) ((union x y)))",
        f"(rule ({BOUNDED}) ((set (Least e) m)))",
        "(rule ((= m (Least (Delay t c i a)))) ((set (Least a) m)))",
        "(rewrite (CmpI t p (Delay t c i a) (Delay t c j b))"
        " (Delay t c (CmpI t p i j) (CmpI t p a b)))",
    ],
)
def test_unsound_feedback_facts_and_types_are_refuted(rule):
    assert verdict(rule).verdict == "refuted"


def test_a_counterexample_gives_each_stream_tick_by_tick():
    found = verdict("(rewrite (Delay t c x x) x)").counterexample
    first, second = json.loads(found.bindings["x"])
    assert found.finding == (
        f"tick by tick, the left side gives {[first, first]}, and the right {[first, second]}"
    )


def test_a_counterexample_says_when_each_clock_ticks():
    given = verdict(f"(rewrite {SUM.replace('c j', 'd j')} {RETIMED})").counterexample.bindings
    assert given["c"] != given["d"] and given["ticks of clock c"] != given["ticks of clock d"]


@pytest.mark.parametrize(
    "rule",
    [
        # False, but only after a hundred ticks.
        "(rule ((= x (Delay (I8) c (Int (I8) 0) (AddI (I8) x (Int (I8) 1)))))"
        " ((set (Most x) 100)))",
        "(rule ((Slot l k i n) (= p (Param l k))) ((union p (Delay (I64) l i n))))",
        "(rewrite (Delay (I64) c (Idx c n) (Idx c n)) (Idx c n))",
        # True, but no run may give the clocks different ticks, or let x vary.
        "(rewrite (Delay t c i a) (Delay t d i a)"
        " :when ((Delay t d i b) (<= c d) (>= c d) (= t (I8))))",
        "(relation Is (Term i64))\n; means (Is x n) (= (value x) n)\n"
        "(rewrite (Delay t c x x) x :when ((Is x n)))",
        # It makes a Float that no F32 may hold, though no tick reads it.
        "(rewrite (Delay (F32) c i a) (Delay (F32) c (Delay (F32) c i (Float (F32) 0.1)) a))",
    ],
)
def test_what_cannot_be_decided_is_unknown(rule):
    assert verdict(rule).verdict == "unknown"
