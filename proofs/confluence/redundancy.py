"""Other systems whose confluence implies that of a given one.

If each new rule is a reduction of the given rules, and each given rule is a conversion of the new
ones, a join by the new rules is one by the given rules (Nagele, Felgenhauer and Middeldorp).
"""

from collections.abc import Iterable, Iterator

from clef.proofs.confluence.budget import Budget
from clef.proofs.confluence.modulo import reversible
from clef.proofs.confluence.overlaps import Analysis
from clef.proofs.confluence.rewriting import Rewriter
from clef.proofs.confluence.systems import Rule, Rules, distinct, names, with_reversals
from clef.proofs.confluence.terms import Term, substitute, subterms, unify

MAX_ADDED_RULES = 40
CONVERSION_BREADTH = 40


def variants(system: Analysis) -> Iterator[Rules]:
    budget = system.budget
    seen = {frozenset(rule.shape for rule in system.rules)}
    for addition in (_nothing, _shortcuts, _joins, _reversals, _smallest_reducts, _narrowings):
        extended = budget.attempt(_extended, system, addition(system))
        if extended is None:
            continue
        for rules in (_pruned(extended, budget, False), extended, _pruned(extended, budget, True)):
            if (key := frozenset(rule.shape for rule in rules)) not in seen:
                seen.add(key)
                yield rules


def differences(given: Rules, variant: Rules) -> tuple[str, ...]:
    dropped = [rule for rule in given if rule not in variant]
    return (
        *(f"added, as a reduction by the others: {r.name}: {r}" for r in variant if r not in given),
        *([f"dropped, as conversions by the others: {names(dropped)}"] if dropped else []),
    )


def _extended(system: Analysis, reductions: Iterable[tuple[Term, Term]]) -> list[Rule]:
    new = (Rule("", *pair).numbered("x") for pair in reductions)
    stays_linear = all(rule.is_left_linear for rule in system.rules)
    usable = (
        rule for rule in new if rule.is_ordinary and (rule.is_left_linear or not stays_linear)
    )
    added = distinct([*system.rules, *usable])[len(system.rules) :]
    added = sorted(added, key=lambda rule: rule.left.size + rule.right.size)[:MAX_ADDED_RULES]
    named = (Rule(f"new {n}", rule.left, rule.right) for n, rule in enumerate(added, 1))
    return [*system.rules, *named]


def _pruned(rules: Rules, budget: Budget, backwards: bool) -> list[Rule]:
    """Drops first the rules that most stand in the way of the criteria."""

    def converts(rule: Rule, others: list[Rule]) -> bool:
        rewriter = Rewriter(with_reversals(others) if backwards else others, budget)
        rewriter.breadth = CONVERSION_BREADTH
        return rewriter.join(rule.left, rule.right) is not None

    def nuisance(rule: Rule) -> tuple[bool, int, int]:
        return not rule.is_left_linear, rule.right.size - rule.left.size, rule.left.size

    kept = list(rules)
    for rule in sorted(rules, key=nuisance, reverse=True):
        if budget.attempt(converts, rule, others := [each for each in kept if each is not rule]):
            kept = others
    return kept


def _nothing(_: Analysis) -> Iterator[tuple[Term, Term]]:
    yield from ()


def _shortcuts(system: Analysis) -> Iterator[tuple[Term, Term]]:
    for rule in system.rules:
        yield from ((rule.left, reduct) for reduct in system.rewriter.reducts(rule.right))


def _smallest_reducts(system: Analysis) -> Iterator[tuple[Term, Term]]:
    for rule in system.rules:
        reducts = system.rewriter.reach(rule.left).parents
        yield rule.left, min(reducts, key=lambda term: (term.size, repr(term)))


def _joins(system: Analysis) -> Iterator[tuple[Term, Term]]:
    for peak in system.peaks:
        for path in system.rewriter.join(peak.inner, peak.outer) or ():
            if len(path) > 2:
                yield path[0], path[-1]


def _reversals(system: Analysis) -> Iterator[tuple[Term, Term]]:
    yield from ((rule.right, rule.left) for rule in reversible(system))


def _narrowings(system: Analysis) -> Iterator[tuple[Term, Term]]:
    for rule in system.rules:
        left, right = rule.shape
        for subterm in subterms(right):
            for other in system.rewriter.rules_for(subterm):
                system.budget.spend(left.size + right.size)
                unifier = unify([(subterm, other.numbered("y").left)])
                if unifier is not None and substitute(left, unifier).size <= 4 * left.size:
                    reducts = system.rewriter.reducts(substitute(right, unifier))
                    yield from ((substitute(left, unifier), reduct) for reduct in reducts)
