"""Each criterion for confluence: a system that it decides, and those that it must leave."""

import pytest

from clef.proofs.confluence import closure, convergence, modulo
from clef.proofs.confluence.criteria import WITH_SOLVER, WITHOUT_SOLVER, Prover
from clef.proofs.confluence.labelling import rule_labelling

AC = "(+ x y) -> (+ y x); (+ (+ x y) z) -> (+ x (+ y z)); "
STREAM = "from -> (cons a from); "

DECIDED = [
    (closure.orthogonal, "(ap (ap k x) y) -> x; (ap m x) -> (ap x x)"),
    (closure.orthogonal, "(or t x) -> t; (or x t) -> t; loop -> (or loop loop)"),
    (closure.orthogonal, "(add x (zero x) y) -> y; loop -> (add t loop loop)"),
    (convergence.knuth_bendix, "(* (* x y) z) -> (* x (* y z)); (* e x) -> x; (* x e) -> x"),
    (closure.strongly_closed, "a -> b; a -> c; b -> d; c -> d; d -> a"),
    (closure.development_closed, "(f a) -> (g b b); (f b) -> (g b b); a -> b; (g x y) -> (g x x)"),
    (closure.parallel_closed, "(f a a) -> c; a -> b; (f b x) -> c; (f x b) -> c; c -> (h c)"),
    (rule_labelling, "a -> b; a -> c; b -> d; d -> e; c -> f; f -> e; e -> (h e)"),
    (convergence.critical_steps, STREAM + "(f x) -> (g x x); (f x) -> (h x); (h x) -> (g x x)"),
    (modulo.modulo_ac, AC + "(+ x e) -> x; (+ x x) -> e"),
    (modulo.modulo_ac, "(eq x y) -> (eq y x); (eq x x) -> t; (eq (s x) (s y)) -> (eq x y)"),
    (modulo.modulo_reversible, "(p t x y) -> (p t y x); (p t x e) -> x"),
]

# Each is not confluent, and is near to what some criterion accepts.
TRAPS = [
    "b -> a; b -> c; c -> b; c -> d",
    "(f x x) -> a; (f x (g x)) -> b; c -> (g c)",
    "(f x x) -> a; (g x) -> (f x (g x)); c -> (g c)",
    "(f a a) -> (g b b); a -> c; (f c x) -> (f x x); (f x c) -> (f x x); (g b b) -> (f a a); "
    "b -> d; (g d x) -> (g x x); (g x d) -> (g x x)",
    "(f (f x)) -> (g x)",
    AC + "(+ a b) -> c; (+ a d) -> e",
    AC + "(+ x x) -> x; (+ a b) -> c",
    "(+ x y) -> (+ y x); (+ a x) -> x; (+ b x) -> b; (+ a b) -> a",
    "a -> b; b -> a; (f a) -> c; (f b) -> d",
]


@pytest.mark.parametrize(("criterion", "rules"), DECIDED)
def test_a_criterion_decides_its_example(criterion, rules, analysis):
    assert criterion(analysis(rules)) is not None


@pytest.mark.sampled(2)
@pytest.mark.parametrize("rules", TRAPS)
def test_no_criterion_accepts_a_system_that_is_not_confluent(rules, analysis, budget):
    budget.effort = 1
    system, prover = analysis(rules), Prover(budget)
    for criterion in (*WITHOUT_SOLVER, *WITH_SOLVER):
        assert budget.attempt(criterion, system) is None
    assert prover.prove(system.rules) is None


@pytest.mark.parametrize(
    ("criterion", "rules"),
    [
        (closure.orthogonal, "a -> b; a -> c; b -> c"),
        (convergence.knuth_bendix, "a -> (f a)"),
        (closure.strongly_closed, "a -> b; (f x) -> (g x x); (g b x) -> (f a)"),
        (closure.development_closed, "(f a) -> (g a); a -> b; (g a) -> (f b); (g b) -> (f b)"),
    ],
)
def test_a_criterion_leaves_a_system_outside_its_conditions(criterion, rules, analysis):
    assert criterion(analysis(rules)) is None


@pytest.mark.parametrize(
    ("criterion", "rules"),
    [
        (convergence.closing_subsystem, STREAM + "(f (f x)) -> (g x); (f (g x)) -> (g (f x))"),
        (convergence.relative_knuth_bendix, "(f x x) -> (s x); a -> (s a)"),
        (rule_labelling, STREAM + "a -> b; a -> c; b -> c"),
    ],
)
def test_a_compositional_criterion_rests_on_its_subsystem(criterion, rules, analysis, budget):
    system = analysis(rules)
    assert criterion(system, prove=Prover(budget).prove) is not None
    if criterion is not rule_labelling:
        assert criterion(system, prove=lambda _: None) is None


def test_redundant_rules_are_dropped(system, budget):
    proof = Prover(budget).prove(
        system("(f x x) -> (g x); (f x y) -> (g x); (g x) -> (f (g x) x)").rules
    )
    assert proof.criterion == "orthogonality, with redundant rules"
    assert "dropped, as conversions by the others: rule 1" in proof.details


def test_sorts_part_rules_that_no_term_brings_together(analysis):
    apart = analysis("(f x x) -> x; (f a b) -> a; c -> (g c)").sorting.components()
    assert [[rule.name for rule in part] for part in apart] == [["rule 1", "rule 2"], ["rule 3"]]
    assert len(analysis("(f x x) -> a; (f x (g x)) -> b; c -> (g c)").sorting.components()) == 1
