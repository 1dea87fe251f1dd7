"""Systems whose rules have guards, compute values or invent variables.

What could break confluence is taken from above: every guard may hold, and a computation may have
any value. What would repair it is taken from below: a step counts only if its guards are known.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clef.proofs.confluence import primitives
from clef.proofs.confluence.budget import Budget
from clef.proofs.confluence.overlaps import Peak, critical_peaks, listed
from clef.proofs.confluence.rewriting import Rewriter
from clef.proofs.confluence.systems import Rule, System
from clef.proofs.confluence.termination import terminates
from clef.proofs.confluence.terms import (
    Substitution,
    Term,
    apply,
    match,
    substitute,
    variable,
    variables,
)
from clef.proofs.confluence.verdicts import KNUTH_BENDIX, Proof

_ANY = apply("_")


class CertainRewriter(Rewriter):
    """Takes the steps whose guards hold, by evaluation or because they are among `assumed`.

    With `assumed`, terms are schemes, in which a computation stands for its value. Without it they
    are concrete, and a step whose result cannot be computed is not taken.
    """

    def __init__(self, system: System, budget: Budget, assumed: Sequence[Term] | None = None):
        super().__init__(system.rules, budget)
        self.system = system
        self.assumed = assumed

    def contractions(self, term: Term) -> list[tuple[Rule, Term]]:
        found, system = [], self.system
        self.budget.spend(1 + len(self.rules_for(term)) // 4)
        for rule in self.rules_for(term):
            if (matched := match(rule.left, term)) is None:
                continue
            for values in self._satisfying(rule.guards, matched):
                result = substitute(rule.right, values)
                if system.computes(rule.right):
                    self.budget.spend(result.size)
                    result = primitives.evaluated(result, system.computed)
                    if self.assumed is None and system.computes(result):
                        continue
                found.append((rule, result))
        return found

    def _satisfying(self, guards: Sequence[Term], values: Substitution) -> Iterator[Substitution]:
        if not guards:
            yield values
            return
        if variables(guards[0]).keys() <= values.keys():
            self.budget.spend((guard := substitute(guards[0], values)).size)
            guard = primitives.evaluated(guard, self.system.computed)
            if primitives.holds(guard) or guard in (self.assumed or ()):
                yield from self._satisfying(guards[1:], values)
            return
        for fact in self.assumed or ():
            self.budget.spend()
            more = match(guards[0], fact)
            if more is not None and all(values.get(name, v) is v for name, v in more.items()):
                yield from self._satisfying(guards[1:], values | more)


def possible_rules(system: System) -> list[Rule]:
    """With no guards, and a new variable for each computation."""
    counter = itertools.count()

    def opened(term: Term) -> Term:
        if term.is_variable:
            return term
        if term.symbol in system.computed:
            return variable(f"result;{next(counter)}")
        return apply(term.symbol, tuple([opened(each) for each in term.arguments]))

    return [Rule(rule.name, rule.left, opened(rule.right)) for rule in system.rules]


def termination(system: System, budget: Budget, use_solver: bool) -> tuple[str, ...] | None:
    """Values that no rule rewrites may all be taken for one, which hides the computed ones."""
    rules = possible_rules(system)
    unknown = {
        s for r in rules for term, s in system.sorted_subterms(r.right) if term in r.invented
    }

    def erased(term: Term, sorts: frozenset[str]) -> Term:
        if not term.arguments or not sorts:
            return term
        places = zip(term.arguments, system.profiles[term.symbol].arguments, strict=True)
        parts = [_ANY if sort in sorts else erased(each, sorts) for each, sort in places]
        return apply(term.symbol, tuple(parts))

    choices = dict.fromkeys([system.inert_sorts & unknown, system.inert_sorts])
    for with_solver, sorts in itertools.product((False, True)[: 1 + use_solver], choices):
        simple = [Rule(r.name, erased(r.left, sorts), erased(r.right, sorts)) for r in rules]
        if (evidence := terminates(simple, budget, use_solver=with_solver)) is not None:
            note = f"every value of {', '.join(sorted(sorts))} is taken for the constant {_ANY}"
            return (note, *evidence) if sorts else evidence
    return None


def obstacle(system: System) -> str | None:
    """Why critical pairs do not show all the ways in which the steps interfere."""
    for rule in system.rules:
        if rule.left.is_variable:
            return f"the left side of {rule.name} is a variable, or is not built by a constructor"
    for rule in system.rules:
        if not rule.is_stable:
            return f"{rule.name} tests or computes with something that the rules may change"
    return None


def sifted_peaks(system: System, budget: Budget) -> Iterator[tuple[Peak, bool]]:
    """Those that are not trivial, each with whether its guards might all hold."""
    for peak in critical_peaks(system.rules, system.rules, budget):
        inner, outer, *guards = (
            primitives.evaluated(term, system.computed)
            for term in (peak.inner, peak.outer, *peak.guards)
        )
        budget.spend(len(guards) ** 3 // 4)
        if inner is not outer:
            # The two rules may test a changing value at different times, and both pass.
            is_feasible = not primitives.contradict(g for g in guards if not system.may_change(g))
            unknown = tuple(itertools.filterfalse(primitives.holds, guards))
            yield replace(peak, inner=inner, outer=outer, guards=unknown), is_feasible


def joins(peak: Peak, system: System, budget: Budget) -> bool:
    rewriter = CertainRewriter(system, budget, peak.guards)
    searches = rewriter.join, rewriter.have_one_normal_form
    return any(budget.attempt(search, peak.inner, peak.outer) for search in searches)


def prove(system: System, budget: Budget, use_solver: bool = True) -> Proof | None:
    """A rule stands for its instances at all the inert values that its guards allow."""
    if obstacle(system):
        return None
    peaks: list[Peak] = []
    impossible: list[Peak] = []
    for peak, is_feasible in sifted_peaks(system, budget):
        if is_feasible and not joins(peak, system, budget):
            return None
        (peaks if is_feasible else impossible).append(peak)
    dropped = listed(impossible, "whose guards contradict each other") if impossible else ()
    if not peaks and all(_repeats_only_values(rule, system) for rule in system.rules):
        reason = "no left side repeats a term that can be rewritten, and no critical pair can occur"
        return Proof("orthogonality", (reason, *dropped))
    if (evidence := termination(system, budget, use_solver)) is None:
        return None
    return Proof(KNUTH_BENDIX, (*evidence, *listed(peaks), *dropped))


def why_unproved(system: System, budget: Budget) -> str:
    def first_unjoined() -> str:
        for peak, is_feasible in sifted_peaks(system, budget):
            if is_feasible and not joins(peak, system, budget):
                guards = f" when {', '.join(map(str, peak.guards))}" if peak.guards else ""
                return f"no join was found for {peak}{guards}"
        return "every critical pair joins, but termination is not shown, and no criterion applies"

    reason = obstacle(system) or budget.attempt(first_unjoined)
    return reason or "the critical pairs are too many or too large"


def _repeats_only_values(rule: Rule, system: System) -> bool:
    counts, sorts = variables(rule.left), dict(system.sorted_subterms(rule.left))
    return all(n == 1 or sorts.get(name) in system.inert_sorts for name, n in counts.items())
