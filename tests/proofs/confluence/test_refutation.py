"""Witnesses, and the arguments that two terms cannot be joined."""

import pytest

from clef.proofs.confluence.automata import Automaton
from clef.proofs.confluence.caps import Caps, merge
from clef.proofs.confluence.models import separated
from clef.proofs.confluence.witnesses import refute


@pytest.mark.parametrize(
    ("rules", "criterion"),
    [
        ("(f (f x)) -> (g x)", "distinct normal forms"),
        ("(f x x) -> a; (f x (g x)) -> b; c -> (g c)", "distinct normal forms"),
        ("a -> (f y)", "distinct normal forms"),
        ("a -> (f a); a -> (g a)", "distinct stable tops"),
        ("a -> b; a -> c; b -> d; d -> b; c -> e; e -> c", "disjoint reducts"),
        ("a -> (f b); a -> (f c); (f x) -> (f (g x))", "tree automata"),
    ],
)
def test_a_witness_names_its_argument(rules, criterion, system, budget):
    witness = refute(system(rules), budget)
    assert witness.criterion == criterion
    assert witness.first.start is witness.second.start


@pytest.mark.parametrize(
    "rules",
    [
        # The join is far beyond the bounds of the search.
        f"a -> (down {'(s ' * 300}o{')' * 300}); a -> b; (down (s x)) -> (down x); (down o) -> b",
        "a -> (f y); (f x) -> b",
        "a -> (f b c); a -> d; (f x x) -> d; b -> c",
        "a -> b; a -> c; x -> d",
    ],
)
def test_a_confluent_system_has_no_witness(rules, system, budget):
    budget.effort = 1
    assert budget.attempt(refute, system(rules), budget) is None


@pytest.mark.parametrize(
    ("other", "is_apart"),
    [("(g c)", True), ("(g (h (h c)))", True), ("(f (h (h c)))", False), ("(g (h c))", False)],
)
def test_a_finite_model_counts_steps(other, is_apart, system, budget):
    *rules, pair = system(f"(f x) -> (g (h x)); (g x) -> (f (h x)); (f c) -> {other}").rules
    assert separated(pair.left, pair.right, rules, 4, budget) == is_apart


@pytest.mark.parametrize("precision", [0, 12])
def test_approximations_keep_every_reduct(precision, analysis, budget):
    system = analysis("a -> (f a b); (f x x) -> (g x); b -> a; (g (f x y)) -> y")
    start = system.rules[0].left
    reducts = list(system.rewriter.reach(start, 25).parents)
    automaton, caps = Automaton(system.rules, budget, precision), Caps(system.rules, budget)
    state = automaton.accept_reducts(start)
    for term in reducts:
        assert automaton.intersect(state, automaton.add(term))
        assert merge(caps.of(start), term) is term
