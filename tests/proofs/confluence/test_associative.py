"""Unification and matching modulo associativity and commutativity."""

import pytest

from clef.proofs.confluence.associative import Theory


@pytest.mark.parametrize(
    ("equation", "count"),
    [
        ("(+ x y) -> (+ z w)", 7),
        ("(+ x a) -> (+ y b)", 2),
        ("(+ x x) -> (+ y z)", 5),
        ("(+ x x) -> (+ a b)", 0),
        ("(+ x a) -> x", 0),
        ("(eq x y) -> (eq a b)", 2),
    ],
)
def test_the_unifiers_are_all_found_and_all_unify(equation, count, system, budget):
    theory, (rule,) = Theory({"+", "eq"}, {"+"}, budget), system(equation).rules
    unifiers = list(theory.unifiers(((rule.left, rule.right),), {}))
    assert len(unifiers) == count
    assert all(theory.flat(rule.left, each) is theory.flat(rule.right, each) for each in unifiers)


@pytest.mark.parametrize(
    ("problem", "values"),
    [
        ("(+ x x) -> (+ (+ a b) (+ b a))", {"(+ a b)"}),
        ("(+ x x) -> (+ a (+ b a))", set()),
        ("(+ (f x) y) -> (+ (f a) (+ c (f b)))", {"a", "b"}),
    ],
)
def test_matching_divides_a_sum(problem, values, system, budget):
    theory, (rule,) = Theory({"+"}, {"+"}, budget), system(problem).rules
    found = theory.matches(theory.flat(rule.left), theory.flat(rule.right), {})
    assert {str(v) for each in found for name, v in each.items() if name.symbol == "x"} == values
