"""Critical peaks: the most general terms on which steps interfere."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from clef.proofs.confluence.budget import Budget, ExhaustedError
from clef.proofs.confluence.rewriting import Rewriter
from clef.proofs.confluence.sorting import Sorting
from clef.proofs.confluence.systems import Rule, Rules
from clef.proofs.confluence.terms import (
    MAX_SIZE,
    Position,
    Term,
    are_parallel,
    at,
    is_linear,
    numbering,
    positions,
    replace,
    substitute,
    unify,
    variables,
)

MAX_LISTED = 12
_IN_EFFECT = " but for repeated variables inside which nothing can be rewritten"

type Redexes = tuple[tuple[Position, Rule], ...]


@dataclass(frozen=True)
class Peak:
    """`source` goes to `outer` by `rule` at the root, and to `inner` by the `redexes` at once."""

    source: Term
    inner: Term
    outer: Term
    rule: Rule
    redexes: Redexes
    guards: tuple[Term, ...]  # of all the rules, at this instance

    @property
    def is_overlay(self) -> bool:
        return self.redexes[0][0] == ()

    @property
    def is_trivial(self) -> bool:
        return self.inner is self.outer

    @property
    def redex_variables(self) -> set[Term]:
        return set(variables(*(at(self.source, position) for position, _ in self.redexes)))

    def __str__(self) -> str:
        inner = " and ".join(rule.name for _, rule in self.redexes)
        return f"{self.inner} <-[{inner}]- {self.source} -[{self.rule.name}]-> {self.outer}"


def listed(peaks: list[Peak], kind: str = "to join") -> tuple[str, ...]:
    rest = [f"and {len(peaks) - MAX_LISTED} more"] if len(peaks) > MAX_LISTED else []
    return f"critical pairs {kind}: {len(peaks)}", *(
        f"  {line}" for line in (*peaks[:MAX_LISTED], *rest)
    )


def critical_peaks(outer: Rules, inner: Rules, budget: Budget) -> Iterator[Peak]:
    """An overlay of two rules in both lists comes once in each direction."""
    index = Rewriter(inner, budget)
    for rule in outer:
        for redex in _candidates(rule, index):
            if peak := _peak(rule, (redex,), budget):
                yield peak


def _candidates(rule: Rule, index: Rewriter) -> Iterator[tuple[Position, Rule]]:
    for position, subterm in positions(rule.left):
        others = index.rules_for(subterm)
        index.budget.spend(1 + len(others) // 4)
        for other in others:
            # A rule overlaps itself at the root only if it has a choice of results.
            is_itself = other is rule and not position and not rule.invented
            if not is_itself and _may_unify(subterm, other.left):
                yield position, other


def _may_unify(first: Term, second: Term) -> bool:
    waiting = [(first, second)]
    while waiting:
        first, second = waiting.pop()
        if not (first.is_variable or second.is_variable):
            if first.symbol != second.symbol:
                return False
            waiting.extend(zip(first.arguments, second.arguments, strict=True))
    return True


def _peak(rule: Rule, redexes: Redexes, budget: Budget) -> Peak | None:
    top = rule.numbered("x")
    below = [(place, other.numbered(f"y{n}_")) for n, (place, other) in enumerate(redexes)]
    budget.spend(sum(r.left.size + r.right.size for r in (top, *(r for _, r in below))))
    unifier = unify((at(top.left, position), other.left) for position, other in below)
    if unifier is None:
        return None
    inner, guards = top.left, list(top.guards)
    for position, other in below:
        inner = replace(inner, position, other.right)
        guards += other.guards
    terms = [substitute(term, unifier) for term in (top.left, inner, top.right, *guards)]
    if any(term.size > MAX_SIZE for term in terms):
        raise ExhaustedError
    renaming = numbering("x", *terms)
    source, inner, outer, *guards = (substitute(term, renaming) for term in terms)
    return Peak(source, inner, outer, rule, redexes, tuple(guards))


def parallel_peaks(rules: Rules, budget: Budget) -> Iterator[Peak]:
    """Peaks with one or more disjoint redexes below."""

    def extend(rule: Rule, chosen: Redexes, rest: list[tuple[Position, Rule]]) -> Iterator[Peak]:
        for count, (position, other) in enumerate(rest, 1):
            redexes = (*chosen, (position, other))
            if peak := _peak(rule, redexes, budget):
                yield peak
                later = [each for each in rest[count:] if are_parallel(position, each[0])]
                yield from extend(rule, redexes, later)

    index = Rewriter(rules, budget)
    for rule in rules:
        yield from extend(rule, (), list(_candidates(rule, index)))


class Analysis:
    """What the criteria share about one list of ordinary rules."""

    def __init__(self, rules: Rules, budget: Budget) -> None:
        self.rules = rules
        self.budget = budget
        self.rewriter = Rewriter(rules, budget)
        self._peaks: dict[str, list[Peak] | None] = {}

    @cached_property
    def sorting(self) -> Sorting:
        return Sorting(self.rules)

    @cached_property
    def is_left_linear(self) -> bool:
        """In effect: a variable may repeat if nothing in it can be rewritten."""
        return self._are_linear([rule.left for rule in self.rules])

    @cached_property
    def is_linear(self) -> bool:
        return self.is_left_linear and self._are_linear([rule.right for rule in self.rules])

    @property
    def left_linearity(self) -> str:
        """`is_left_linear`, in words."""
        is_strict = all(rule.is_left_linear for rule in self.rules)
        return "the rules are left-linear" + ("" if is_strict else _IN_EFFECT)

    @property
    def linearity(self) -> str:
        """`is_linear`, in words."""
        is_strict = all(rule.is_linear for rule in self.rules)
        return "the rules are linear" + ("" if is_strict else _IN_EFFECT)

    def _are_linear(self, sides: list[Term]) -> bool:
        return all(
            is_linear(side) or self.sorting.repeats_only_inert(number, side)
            for number, side in enumerate(sides)
        )

    @property
    def peaks(self) -> list[Peak]:
        """Those that are not trivial."""
        return self._once("ordinary", critical_peaks(self.rules, self.rules, self.budget))

    @property
    def parallel_peaks(self) -> list[Peak]:
        """Those that are not trivial."""
        return self._once("parallel", parallel_peaks(self.rules, self.budget))

    def _once(self, kind: str, found: Iterator[Peak]) -> list[Peak]:
        """If there are too many, each criterion learns so without paying for it again."""
        if kind not in self._peaks:
            proper = (peak for peak in found if not peak.is_trivial)
            self._peaks[kind] = self.budget.attempt(lambda: list(proper))
        if (peaks := self._peaks[kind]) is None:
            raise ExhaustedError
        return peaks

    @cached_property
    def unjoined(self) -> Peak | None:
        """The first peak for which the search finds no common reduct."""
        return next((peak for peak in self.peaks if not self._joins(peak)), None)

    def _joins(self, peak: Peak) -> bool:
        rewriter = self.rewriter
        ours, theirs = (rewriter.descent(side, 8) for side in (peak.inner, peak.outer))
        return bool(set(ours) & set(theirs) or rewriter.join(peak.inner, peak.outer))
