"""The rewrite relation of a list of rules, and bounded searches in it."""

import heapq
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from clef.proofs.confluence.budget import Budget, ExhaustedError
from clef.proofs.confluence.systems import Rule, Rules
from clef.proofs.confluence.terms import (
    MAX_SIZE,
    Position,
    Term,
    apply,
    match,
    positions,
    replace,
    substitute,
    variables,
)
from clef.proofs.confluence.verdicts import Reduction

TERMS_PER_EFFORT = 60
# Bounds the memory of a long run.
MAX_REMEMBERED_REDUCTS = 300_000


class Step(NamedTuple):
    rule: Rule
    position: Position
    result: Term


@dataclass(frozen=True)
class Reach:
    parents: dict[Term, Term | None]  # each term that was found, and the one before it
    is_complete: bool  # whether these are all the reducts

    def path(self, end: Term) -> list[Term]:
        terms = [end]
        while (parent := self.parents[terms[-1]]) is not None:
            terms.append(parent)
        return terms[::-1]


class Rewriter:
    """Guards are ignored. A variable that only a right side has is left as it is."""

    def __init__(self, rules: Rules, budget: Budget) -> None:
        self.rules = rules
        self.budget = budget
        self.breadth = TERMS_PER_EFFORT * budget.effort
        self._by_symbol: dict[str, list[Rule]] = {}
        for rule in rules:
            if not rule.left.is_variable:
                self._by_symbol.setdefault(rule.left.symbol, []).append(rule)
        self._reducts: dict[Term, tuple[Term, ...]] = {}
        self._remembered = 0
        self._reaches: dict[tuple[Term, int], Reach] = {}
        self._developments: dict[Term, dict[Term, None]] = {}

    def rules_for(self, term: Term) -> Rules:
        return () if term.is_variable else self._by_symbol.get(term.symbol, ())

    def contractions(self, term: Term) -> list[tuple[Rule, Term]]:
        """The steps at the root."""
        rules = self.rules_for(term)
        self.budget.spend(1 + len(rules) // 4)
        return [
            (rule, substitute(rule.right, found))
            for rule in rules
            if rule.left.size <= term.size and (found := match(rule.left, term)) is not None
        ]

    def steps(self, term: Term) -> Iterator[Step]:
        if term.size > MAX_SIZE:
            raise ExhaustedError
        for position, subterm in positions(term):
            for rule, result in self.contractions(subterm):
                self.budget.spend(len(position))
                yield Step(rule, position, replace(term, position, result))

    def reducts(self, term: Term) -> tuple[Term, ...]:
        """The results of one step."""
        known = self._reducts.get(term)
        if known is None:
            found = [result for _, result in self.contractions(term)]
            symbol, arguments = term.symbol, term.arguments
            for index, argument in enumerate(arguments):
                before, after = arguments[:index], arguments[index + 1 :]
                found += [apply(symbol, (*before, new, *after)) for new in self.reducts(argument)]
            self.budget.spend(len(found))
            self._remembered += 1 + len(found)
            if self._remembered > MAX_REMEMBERED_REDUCTS:
                self._reducts, self._reaches, self._remembered = {}, {}, 0
            known = self._reducts[term] = tuple(dict.fromkeys(found))
        return known

    def reach(self, start: Term, breadth: int | None = None) -> Reach:
        """About `breadth` reducts, favouring the near and the small."""
        key = start, breadth or self.breadth
        if key not in self._reaches:
            parents: dict[Term, Term | None] = {start: None}
            frontier = [(start.size, 0, 0, start)]
            while frontier and len(parents) < key[1] and frontier[0][3].size <= MAX_SIZE:
                _, _, distance, term = heapq.heappop(frontier)
                self.budget.spend()
                for new in self.reducts(term):
                    if new not in parents:
                        parents[new] = term
                        entry = new.size + distance, len(parents), distance + 1, new
                        heapq.heappush(frontier, entry)
            self._reaches[key] = Reach(parents, is_complete=not frontier)
        return self._reaches[key]

    def _breadths(self) -> Iterator[int]:
        """Most searches succeed at once, and should not pay for the widest."""
        breadth = 4
        while breadth < self.breadth:
            yield breadth
            breadth *= 4
        yield self.breadth

    def reaches(self, start: Term, goals: Iterable[Term]) -> bool:
        wanted = set(goals)
        return start in wanted or any(
            not wanted.isdisjoint(self.reach(start, breadth).parents)
            for breadth in self._breadths()
        )

    def join(self, first: Term, second: Term) -> tuple[list[Term], list[Term]] | None:
        """Paths to a common reduct."""
        for breadth in self._breadths():
            ours, theirs = self.reach(first, breadth), self.reach(second, breadth)
            common = [term for term in ours.parents if term in theirs.parents]
            if common:
                paths = ((ours.path(term), theirs.path(term)) for term in common[:8])
                return min(paths, key=lambda pair: len(pair[0]) + len(pair[1]))
        return None

    def descent(self, term: Term, length: int) -> list[Term]:
        """One reduction, of at most so many steps, that takes the smallest new reduct each time."""
        path = {term: None}
        while len(path) <= length and term.size <= MAX_SIZE:
            options = [new for new in self.reducts(term) if new not in path]
            if not options:
                break
            term = min(options, key=lambda new: new.size)
            path[term] = None
        return list(path)

    def normal_form(self, term: Term, known: dict[Term, Term] | None = None) -> Term:
        """By innermost steps. It ends by exhausting the budget if they do not."""
        known = {} if known is None else known
        start = term
        while term not in known:
            if term.size > MAX_SIZE:
                raise ExhaustedError
            if term.arguments:
                arguments = [self.normal_form(each, known) for each in term.arguments]
                term = apply(term.symbol, tuple(arguments))
            if contractions := self.contractions(term):
                term = contractions[0][1]
            else:
                known[term] = term
        known[start] = known[term]
        return known[term]

    def have_one_normal_form(self, first: Term, second: Term) -> bool:
        return self.normal_form(first) is self.normal_form(second)

    def developments(self, term: Term) -> dict[Term, None]:
        """The results of contracting any set of the term's redexes at once, nested or not."""
        if term.is_variable:
            return {term: None}
        if term not in self._developments:
            found: dict[Term, None] = {}
            for arguments in itertools.product(*[self.developments(a) for a in term.arguments]):
                self.budget.spend()
                found[apply(term.symbol, arguments)] = None
            for rule in self.rules_for(term):
                if (matched := match(rule.left, term)) is not None:
                    kept = list(variables(rule.right))
                    for values in itertools.product(*[self.developments(matched[x]) for x in kept]):
                        self.budget.spend(rule.right.size)
                        found[substitute(rule.right, dict(zip(kept, values, strict=True)))] = None
            self._developments[term] = found
        return self._developments[term]

    def parallel_reducts(self, term: Term, allowed: set[Term] | None = None) -> list[Term]:
        """The results of disjoint steps, whose contracta have only the `allowed` variables."""
        if term.is_variable:
            return [term]
        found = [
            result
            for _, result in self.contractions(term)
            if allowed is None or variables(result).keys() <= allowed
        ]
        choices = [self.parallel_reducts(each, allowed) for each in term.arguments]
        for arguments in itertools.product(*choices):
            self.budget.spend()
            found.append(apply(term.symbol, arguments))
        return list(dict.fromkeys(found))

    def reduction(self, path: list[Term]) -> Reduction:
        rules = (self.step_between(*pair).rule.name for pair in itertools.pairwise(path))
        return Reduction(path[0], tuple(zip(rules, path[1:], strict=True)))

    def step_between(self, before: Term, after: Term) -> Step:
        return next(step for step in self.steps(before) if step.result is after)
