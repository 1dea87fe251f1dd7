"""The property-based check: any two orders of reduction bring a term to the same end."""

import contextlib
import itertools
import math
from collections.abc import Sequence
from random import Random

from hypothesis import HealthCheck, Phase, Verbosity, find, settings, strategies
from hypothesis.errors import NoSuchExample

from clef.hypergraph.errors import ClefError, Location
from clef.proofs.confluence.budget import WORK_PER_EFFORT, Budget, OutOfTimeError
from clef.proofs.confluence.guarded import obstacle
from clef.proofs.confluence.overlaps import critical_peaks
from clef.proofs.confluence.refutation import Refuter
from clef.proofs.confluence.systems import Profile, System, symbols_of
from clef.proofs.confluence.terms import Term, apply, substitute, subterms, variable, variables
from clef.proofs.confluence.verdicts import Witness
from clef.proofs.confluence.witnesses import refuter, samples

MAX_DEPTH = 4
MAX_DRAWN_SYMBOLS = 25
MAX_STEPS = 60
MAX_TERM_SIZE = 600
MAX_CHOICES = 12
MAX_OVERLAPS = 100

type _Case = tuple[Term, list[int], list[int]]


class _Stop(BaseException):
    """Hypothesis takes an ordinary exception for a finding, and would shrink it."""


def assert_converges(system: System, file_name: str, examples: int, seed: int) -> None:
    __tracebackhide__ = True
    if not (searcher := refuter(system, Budget(math.inf))):
        raise ClefError(f"no divergence could be told: {obstacle(system)}", Location(file_name))
    if witness := find_divergence(system, searcher, examples, seed):
        raise AssertionError("\n".join([f"{file_name} is not confluent", *witness.lines(system)]))


def find_divergence(system: System, searcher: Refuter, examples: int, seed: int) -> Witness | None:
    """The smallest that shrinking reaches in time."""
    found: list[Witness] = []

    def examine(term: Term, first: list[int], second: list[int]) -> Witness | None:
        # The second order counts redexes from the end, so that even the simplest two differ.
        orders = first, [-1 - choice for choice in second]
        paths = [_reduce(term, order, searcher) for order in orders]
        return searcher.separate({path[-1]: path for path in paths})

    def diverges(case: _Case) -> bool:
        try:
            witness = searcher.budget.within(WORK_PER_EFFORT, examine, *case)
        except OutOfTimeError:
            raise _Stop from None
        found.extend([witness] if witness else [])
        return witness is not None

    if not system.rules:
        return None
    peaks = critical_peaks(system.rules, system.rules, searcher.budget)
    sources = itertools.islice((peak.source for peak in peaks), MAX_OVERLAPS)
    overlaps = searcher.budget.attempt(lambda: list(dict.fromkeys(sources))) or []
    order = strategies.lists(strategies.integers(0, 15), min_size=1, max_size=MAX_CHOICES)
    options = settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=(Phase.generate, Phase.shrink),
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    try:
        with contextlib.suppress(NoSuchExample):
            cases = strategies.tuples(_terms(system, overlaps), order, order)
            term, first, second = find(cases, diverges, settings=options, random=Random(seed))
            # Hypothesis shrinks its draws, which seldom drops the context around a divergence.
            for part in sorted(dict.fromkeys(subterms(term)), key=lambda each: each.size):
                if diverges((part, first, second)):
                    break
    except _Stop:
        if not found:
            raise OutOfTimeError from None
    return found[-1] if found else None


def _reduce(term: Term, order: Sequence[int], searcher: Refuter) -> list[Term]:
    """The order picks the first steps. Later ones go to the smallest term not yet seen."""
    path = {term: None}
    for step in range(MAX_STEPS):
        options = [new for new in searcher.certain.reducts(term) if new not in path]
        if not options or term.size > MAX_TERM_SIZE:
            break
        if step < len(order):
            term = options[order[step] % len(options)]
        else:
            term = min(options, key=lambda new: new.size)
        path[term] = None
    return list(path)


def _terms(system: System, overlaps: list[Term]) -> strategies.SearchStrategy[Term]:
    """Well-sorted terms, put together from the rules' symbols, left sides and overlaps."""
    literals = samples(system)
    shapes: dict[str, list[Term]] = {}
    for symbol, arity in symbols_of(system.rules).items():
        if symbol in system.profiles or not system.profiles:
            shape = apply(symbol, tuple(variable(str(place)) for place in range(arity)))
            shapes.setdefault(_sort(shape, system), []).append(shape)
    roots = sorted([*(rule.left for rule in system.rules), *overlaps], key=lambda each: each.size)
    for root in roots:
        shapes[_sort(root, system)].append(root)

    @strategies.composite
    def terms(draw: strategies.DrawFn) -> Term:
        drawn = 0

        def fill(shape: Term, depth: int) -> Term:
            sorts = dict(system.sorted_subterms(shape))
            return substitute(shape, {v: term(sorts.get(v, ""), depth) for v in variables(shape)})

        def term(sort: str, depth: int) -> Term:
            nonlocal drawn
            drawn += 1
            if sort in literals:
                return draw(strategies.sampled_from(literals[sort]))
            leaves = [variable(f"{sort};{number}") for number in range(2)]
            if depth == MAX_DEPTH or drawn > MAX_DRAWN_SYMBOLS:
                return leaves[0]
            shape = draw(strategies.sampled_from(leaves + shapes.get(sort, [])))
            return shape if shape in leaves else fill(shape, depth + 1)

        return fill(draw(strategies.sampled_from(roots)), 1)

    return terms()


def _sort(term: Term, system: System) -> str:
    return system.profiles.get(term.symbol, Profile((), "")).result
