"""Criteria that rest on the termination of the rules, or of some of their steps."""

import itertools
from collections.abc import Iterator

from clef.proofs.confluence.labelling import Prove
from clef.proofs.confluence.overlaps import Analysis, critical_peaks, listed
from clef.proofs.confluence.rewriting import Rewriter
from clef.proofs.confluence.systems import Rule, Rules, distinct, names, with_reversals
from clef.proofs.confluence.termination import loops, terminates
from clef.proofs.confluence.terms import Term, apply, variable
from clef.proofs.confluence.verdicts import KNUTH_BENDIX, Proof, indented


def knuth_bendix(system: Analysis, use_solver: bool = True) -> Proof | None:
    budget, joins = system.budget, system.rewriter.have_one_normal_form
    if loops(system.rules, budget):
        return None
    if not all(budget.attempt(joins, peak.inner, peak.outer) for peak in system.peaks):
        return None
    if (termination := terminates(system.rules, budget, use_solver=use_solver)) is None:
        return None
    return Proof(KNUTH_BENDIX, (*termination, *listed(system.peaks)))


def critical_steps(system: Analysis) -> Proof | None:
    """Hirokawa and Middeldorp: no reduction has infinitely many steps out of critical peaks."""
    if not system.is_left_linear or system.unjoined:
        return None
    peaks = system.parallel_peaks
    if not all(system.rewriter.join(peak.inner, peak.outer) for peak in peaks):
        return None
    steps = distinct(
        Rule(f"peak {number}", peak.source, side)
        for number, peak in enumerate(peaks, 1)
        for side in (peak.inner, peak.outer)
    )
    if (termination := terminates(steps, system.budget, system.rules)) is None:
        return None
    reason = f"{system.left_linearity}, and the steps of their peaks terminate relative to them:"
    return Proof("terminating critical steps", (reason, *indented(termination), *listed(peaks)))


def closing_subsystem(system: Analysis, prove: Prove) -> Proof | None:
    """Shintani and Hirokawa: a confluent part of the rules joins every parallel critical pair."""
    if not system.is_left_linear or system.unjoined:
        return None
    for part in _closing_parts(system):
        if proof := prove(part):
            reason = f"{system.left_linearity}, and these close every parallel pair: {names(part)}"
            return Proof("a confluent closing subsystem", (reason, *proof.lines()))
    return None


def _closing_parts(system: Analysis) -> Iterator[Rules]:
    """A minimal part first. But it may lack a rule that it needs to be confluent itself."""

    def closes(part: Rules) -> bool:
        forwards = Rewriter(part, system.budget)
        both_ways = Rewriter(with_reversals(part), system.budget)
        return all(
            forwards.join(peak.inner, peak.outer) or both_ways.join(peak.inner, peak.outer)
            for peak in system.parallel_peaks
        )

    def without(rule: Rule, part: Rules) -> Rules | None:
        rest = [each for each in part if each is not rule]
        return rest if system.budget.attempt(closes, rest) else None

    larger = {rule: part for rule in system.rules if (part := without(rule, system.rules))}
    smallest = system.rules
    for rule in larger:
        smallest = without(rule, smallest) or smallest
    if larger:
        yield smallest
    yield from itertools.islice(larger.values(), system.budget.effort)


def relative_knuth_bendix(system: Analysis, prove: Prove) -> Proof | None:
    """Klein and Hirokawa: the rules that are not left-linear terminate relative to the others.

    The two parts may not overlap even with their repeated variables told apart. Then unification
    modulo the second part is syntactic, wherever syntactic unification succeeds.
    """
    if system.is_left_linear or system.unjoined:
        return None
    budget, rules = system.budget, system.rules
    loose = {Rule(str(n), _linearized(r.left), apply(";")): r for n, r in enumerate(rules)}
    overlaps = [
        (loose[peak.rule], peak.redexes[0][0], loose[peak.redexes[0][1]])
        for peak in critical_peaks(list(loose), list(loose), budget)
    ]
    first = {rule for rule in rules if not rule.is_left_linear}
    for _ in rules:
        first |= {r for a, _, b in overlaps if a in first or b in first for r in (a, b)}
    strict: Rules = [rule for rule in rules if rule in first]
    weak: Rules = [rule for rule in rules if rule not in first]
    exact = sum(1 for _ in critical_peaks(strict, strict, budget))
    if not weak or exact != sum(outer in first for outer, _, _ in overlaps):
        return None
    if (termination := terminates(strict, budget, weak)) is None or not (proof := prove(weak)):
        return None
    return Proof(
        "relative termination and joinable critical pairs",
        (
            *termination,
            f"the other rules do not overlap {names(strict)}, and are confluent by",
            *indented(proof.lines()),
        ),
    )


def _linearized(term: Term) -> Term:
    counter = itertools.count()

    def rebuild(term: Term) -> Term:
        if term.is_variable:
            return variable(f"x{next(counter)}")
        return apply(term.symbol, tuple([rebuild(each) for each in term.arguments]))

    return rebuild(term)
