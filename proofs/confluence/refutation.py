"""The search for a term with two reducts that cannot be joined."""

import heapq
import itertools
from collections.abc import Iterable, Iterator
from functools import partial

from clef.proofs.confluence.automata import Automaton
from clef.proofs.confluence.budget import WORK_PER_EFFORT
from clef.proofs.confluence.caps import Caps, merge
from clef.proofs.confluence.models import separated
from clef.proofs.confluence.overlaps import critical_peaks
from clef.proofs.confluence.rewriting import Rewriter
from clef.proofs.confluence.systems import Rule, Rules
from clef.proofs.confluence.terms import (
    Term,
    numbered,
    positions,
    replace,
    substitute,
    subterms,
    unify,
    variables,
)
from clef.proofs.confluence.verdicts import Witness

SEEDS_PER_EFFORT = 25
REDUCTS_OF_A_SEED = 30
REDUCTS_TO_NARROW = 6
MAX_SEED_SIZE = 60
MAX_CAPS = 24
MAX_PAIRED_REDUCTS = 7
AUTOMATON_PAIRS_PER_EFFORT = 6
PRECISIONS = (0, 12, 60)
MODEL_SIZES = (2, 4)


class Refuter:
    """Steps of `certain` surely exist, and every step that exists is an instance of `possible`.

    No left side in `possible` is a variable.
    """

    def __init__(self, certain: Rewriter, possible: Rules) -> None:
        self.certain = certain
        self.budget = certain.budget
        self.possible = certain if possible is certain.rules else Rewriter(possible, self.budget)
        self._inventing = Rewriter([r for r in possible if r.invented], self.budget)
        self._caps = Caps(possible, self.budget)
        self._open_pairs: dict[tuple[Term, Term], tuple[list[Term], list[Term]]] = {}

    def search(self, seeds: Iterable[Term]) -> Witness | None:
        share = WORK_PER_EFFORT * max(1, self.budget.effort // 4)
        for seed in seeds:
            if witness := self.budget.within(share, self._examine, seed):
                return witness
        effort = self.budget.effort
        count = AUTOMATON_PAIRS_PER_EFFORT * effort
        pairs = sorted(self._open_pairs, key=lambda pair: pair[0].size + pair[1].size)[: 8 * count]
        unjoined = (p for p in pairs if not self.budget.within(share, self.certain.join, *p))
        for number, pair in enumerate(itertools.islice(unjoined, count)):
            for precision in PRECISIONS:
                if witness := self.budget.within(share, self._by_automaton, *pair, precision):
                    return witness
            if number < effort - 1 and (witness := self.budget.attempt(self._by_model, *pair)):
                return witness
        return None

    def separate(self, paths: dict[Term, list[Term]]) -> Witness | None:
        """Of reductions from one term, by their ends. It tries only the cheap arguments."""
        return self._by_caps(paths) or self._by_enumeration(paths)

    def _examine(self, seed: Term) -> Witness | None:
        paths: dict[Term, list[Term]] = {}
        reach = self.certain.reach(seed, REDUCTS_OF_A_SEED * min(self.budget.effort, 8))
        for term in sorted(reach.parents, key=lambda term: term.size):
            paths[term] = reach.path(term)
        if witness := self._by_caps(paths):
            return witness
        firsts = self.certain.reducts(seed)[:MAX_PAIRED_REDUCTS]
        if not reach.is_complete:
            for first in firsts:
                descent = partial(self.certain.descent, first, 20 * self.budget.effort)
                if path := self.budget.within(WORK_PER_EFFORT // 10 * self.budget.effort, descent):
                    paths.setdefault(path[-1], [seed, *path])
            if witness := self._by_caps(paths):
                return witness
        ends = [*firsts, *itertools.islice(paths, MAX_PAIRED_REDUCTS), *list(paths)[-2:]]
        return self._by_enumeration({term: paths[term] for term in ends})

    def _by_caps(self, paths: dict[Term, list[Term]]) -> Witness | None:
        by_cap: dict[Term, Term] = {}
        for term in paths:
            by_cap.setdefault(self._caps.of(term), term)
        caps = sorted(by_cap, key=lambda cap: cap is not by_cap[cap])[:MAX_CAPS]
        for ours, theirs in itertools.combinations(caps, 2):
            if merge(ours, theirs) is None:
                first, second = paths[by_cap[ours]], paths[by_cap[theirs]]
                if ours is first[-1] and theirs is second[-1]:
                    reason = "no rule applies to either"
                    return self._witness(first, second, "distinct normal forms", reason)
                reason = "the tops that no reduction can change are different"
                return self._witness(first, second, "distinct stable tops", reason)
        return None

    def _by_enumeration(self, paths: dict[Term, list[Term]]) -> Witness | None:
        reaches = {term: self.possible.reach(term, REDUCTS_OF_A_SEED) for term in paths}
        for first, second in itertools.combinations(paths, 2):
            if not reaches[first].parents.keys().isdisjoint(reaches[second].parents):
                continue
            self._open_pairs.setdefault((first, second), (paths[first], paths[second]))
            ours = self._all_reducts(first)
            theirs = ours and self._all_reducts(second)
            if ours and theirs and ours.isdisjoint(theirs):
                reason = f"they have {len(ours)} and {len(theirs)} reducts in all, none in common"
                return self._witness(paths[first], paths[second], "disjoint reducts", reason)
        return None

    def _all_reducts(self, term: Term) -> set[Term] | None:
        reach = self.possible.reach(term)
        if not reach.is_complete:
            return None
        if self._inventing.rules and any(map(self._inventing.reducts, reach.parents)):
            return None
        return set(reach.parents)

    def _by_automaton(self, first: Term, second: Term, precision: int) -> Witness | None:
        automaton = Automaton(self.possible.rules, self.budget, precision)
        if automaton.intersect(automaton.accept_reducts(first), automaton.accept_reducts(second)):
            return None
        reason = "a tree automaton accepts the reducts of each, and no term as a reduct of both"
        return self._witness(*self._open_pairs[first, second], "tree automata", reason)

    def _by_model(self, first: Term, second: Term) -> Witness | None:
        automaton = Automaton(self.possible.rules, self.budget, PRECISIONS[0])
        for term in (first, second):
            automaton.accept_reducts(term)
        for size in MODEL_SIZES:
            if separated(first, second, list(automaton.applied), size, self.budget):
                reason = (
                    f"in an ordered algebra of {size} elements, no step from either raises the "
                    "value, and no element is below both"
                )
                return self._witness(*self._open_pairs[first, second], "a finite model", reason)
        return None

    def _witness(
        self, first: list[Term], second: list[Term], criterion: str, reason: str
    ) -> Witness | None:
        while first[1:2] and first[1:2] == second[1:2]:
            first, second = first[1:], second[1:]
        reduction = self.certain.reduction
        return self.budget.attempt(
            lambda: Witness(reduction(first), reduction(second), criterion, reason)
        )


def seeds(rewriter: Rewriter) -> Iterator[Term]:
    """The sources of critical peaks, then terms in which a later step overlaps another."""
    budget, rules = rewriter.budget, sorted(rewriter.rules, key=lambda rule: rule.left.size)
    sources: dict[Term, None] = {}

    def collect() -> None:
        for peak in critical_peaks(rules, rules, budget):
            if not peak.is_trivial:
                sources[peak.source] = None

    budget.attempt(collect)
    yield from sorted(sources, key=lambda term: term.size)
    seen = dict(sources)
    seen.update(dict.fromkeys(numbered(rule.left) for rule in rules))
    queue = sorted((term.size, order, 0, term) for order, term in enumerate(seen))
    apart = [rule.numbered("y") for rule in rules]
    for _ in range(SEEDS_PER_EFFORT * budget.effort):
        if not queue:
            return
        _, _, generation, seed = heapq.heappop(queue)
        if seed not in sources:
            yield seed
        if seed.size > MAX_SEED_SIZE:
            continue
        for new in budget.within(WORK_PER_EFFORT, _relatives, seed, apart, rewriter) or ():
            if new not in seen:
                seen[new] = None
                heapq.heappush(queue, (new.size + generation, len(seen), generation + 1, new))


def _relatives(seed: Term, rules: list[Rule], rewriter: Rewriter) -> list[Term]:
    found = []
    near = itertools.islice(rewriter.reach(seed, REDUCTS_TO_NARROW).parents, REDUCTS_TO_NARROW)
    inside = dict.fromkeys(each for term in near for each in subterms(term) if not each.is_ground)
    for subterm, rule in itertools.product(inside, rules):
        if subterm.symbol == rule.left.symbol and not subterm.is_variable:
            rewriter.budget.spend(3)
            if unifier := unify([(subterm, rule.left)]):
                found.append(substitute(seed, unifier))
    for (position, subterm), rule in itertools.product(positions(seed), rules):
        if subterm.is_variable:
            continue
        if subterm.symbol == rule.right.symbol or rule.right.is_variable:
            rewriter.budget.spend(3)
            if (unifier := unify([(subterm, rule.right)])) is not None:
                found.append(substitute(replace(seed, position, rule.left), unifier))
    if not all(rule.is_left_linear for rule in rules):
        # Steps inside a repeated variable interfere too, though they make no critical pair.
        for name, rule in itertools.product(variables(seed), rules):
            rewriter.budget.spend(3)
            found.append(substitute(seed, {name: rule.left}))
    return [numbered(term) for term in found if term.size <= MAX_SEED_SIZE]
