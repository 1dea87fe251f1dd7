"""The orders, and the search for one."""

from functools import partial

import pytest

from clef.proofs.confluence import formulas, termination
from clef.proofs.confluence.orders import Interpretation, KnuthBendixOrder, PathOrder
from clef.proofs.confluence.systems import symbols_of
from clef.proofs.confluence.termination import terminates

DISTRIBUTION = "(* x (+ y z)) -> (+ (* x y) (* x z))"
FAMILIES = [family for _, family in termination.FAMILIES]


def orients(family, rules, budget):
    def encode(unknowns):
        order = family(unknowns, symbols_of(rules))
        return unknowns.all([order.admissible(), *(order.strictly(r.left, r.right) for r in rules)])

    return formulas.solve(encode, budget) is not None


@pytest.mark.parametrize(
    ("family", "oriented", "beyond"),
    [
        (PathOrder, DISTRIBUTION, "(f (g x)) -> (g (f x)); (g (g x)) -> (f x)"),
        (KnuthBendixOrder, "(i (* x y)) -> (* (i y) (i x))", DISTRIBUTION),
        (Interpretation, "(d (s x)) -> (s (s (d x)))", DISTRIBUTION),
        (partial(Interpretation, products=True), DISTRIBUTION, "(f (f x)) -> (f (g (f x)))"),
        (partial(Interpretation, dimension=2, bound=1), "(f (f x)) -> (f (g (f x)))", "a -> (f a)"),
    ],
)
def test_each_order_has_its_reach(family, oriented, beyond, system, budget):
    assert orients(family, system(oriented).rules, budget)
    assert not orients(family, system(beyond).rules, budget)


@pytest.mark.parametrize(
    "rules",
    [
        "(f x y) -> (f y x)",
        "(f x) -> (g (f x))",
        "(f a b x) -> (f x x x); (g x y) -> x; (g x y) -> y",
        "(f (g x)) -> (g (g (f (f x))))",
        "(f x) -> y",
    ],
)
def test_no_order_is_found_for_rules_that_run_for_ever(rules, system, budget):
    assert not any(orients(family, system(rules).rules, budget) for family in FAMILIES[:5])
    assert terminates(system(rules).rules, budget) is None


def test_dependency_pairs_go_beyond_the_orders(system, budget):
    division = """(- x o) -> x; (- (s x) (s y)) -> (- x y); (/ o (s y)) -> o;
        (/ (s x) (s y)) -> (s (/ (- x y) (s y)))"""
    assert "dependency pairs" in "".join(terminates(system(division).rules, budget))


def test_relative_termination_counts_only_the_strict_steps(system, budget):
    shrink, swap, grow = system("(s x) -> x; (p x y) -> (p y x); a -> (s a)").rules
    assert terminates([shrink], budget, [swap]) is not None
    assert terminates([shrink], budget, [grow]) is None


def test_a_wrong_answer_of_the_solver_is_not_believed(system, budget, monkeypatch):
    monkeypatch.setattr(
        formulas, "_ask_solver", lambda question, _: dict.fromkeys(question.unknowns, 1)
    )
    assert not orients(PathOrder, system(DISTRIBUTION).rules, budget)
