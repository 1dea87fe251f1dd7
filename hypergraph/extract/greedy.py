"""The default extractor: a few first choices, each improved locally, and the best parts of each."""

import math
import random
import time
from collections.abc import Collection

from clef.hypergraph.extract.candidates import Candidates, Choices, candidates
from clef.hypergraph.extract.combining import combine
from clef.hypergraph.extract.improving import Budget, Search
from clef.hypergraph.extract.problem import Problem, Solution, cheaper
from clef.hypergraph.extract.settling import Settled, around, earliest, finite, settle
from clef.hypergraph.headroom import headroom

# The first nodes of an e-graph each add much to the allowance of work, and the rest little.
_FIRST_NODES = 4_000
_WORK_PER_FIRST_NODE = 600
_WORK_PER_NODE = 10
# For each node. It is above the allowance, so that a large e-graph gets a single search.
_WORK_PER_SEARCH = 12
_MOST_STARTS = 24
# The work ends early once this many starts have led to the least cost, and this much is done.
_ENOUGH_AGREEMENT = 3
_LEAST_WORK = 5_000


def greedy(problem: Problem, seconds: float = math.inf) -> Solution:
    """Of equally cheap nodes it prefers the first. It finds some term however short the time."""
    deadline = time.monotonic() + seconds
    with headroom():
        return greedy_among(candidates(problem), deadline)[1]


def greedy_among(graph: Candidates, deadline: float) -> tuple[Candidates, Solution]:
    """Also gives the candidates that are part of some finite term."""
    settled = earliest(graph)
    graph = finite(graph, settled)
    first = graph.reached(settled.chosen)
    assert first is not None
    if len(first) == len(graph.nodes):
        return graph, Solution(first, optimal=True)
    required = graph.required()
    if _meets_bound(graph, required, first):
        return graph, Solution(first, optimal=True)
    best = _best_of_starts(graph, required, first, deadline)
    return graph, Solution(best, _meets_bound(graph, required, best))


def _best_of_starts(
    graph: Candidates, required: Collection[int], first: Choices, deadline: float
) -> Choices:
    size = len(graph.nodes)
    allowance = _WORK_PER_FIRST_NODE * min(size, _FIRST_NODES) + _WORK_PER_NODE * size
    budget = Budget(allowance, deadline)
    signed = any(graph.costs[node] < 0 for node in graph.nodes)
    # With nothing to share and nothing to seek, the first start's estimates are the true costs.
    guessing = signed or any(
        len(users) > 1 and eclass not in required and _user_classes(graph, eclass) > 1
        for eclass, users in enumerate(graph.users)
    )

    def improved(settled: Settled) -> Choices:
        search = Search(graph, required, settled, signed, budget)
        search.descend()
        while guessing and search.explore():
            search.descend()
        budget.work -= _WORK_PER_SEARCH * size
        return search.choices()

    best, agreeing, changes = first, 0, 0
    for start in range(_MOST_STARTS if guessing else 1):
        if budget.spent():
            break
        shares = _shares(graph, required, best, start)
        found = improved(settle(graph, graph.costs, shares))
        while guessing and not agreeing and not budget.spent():
            # The unused classes chose their nodes without knowing what the term would contain.
            again = improved(around(graph, found, shares))
            if not cheaper(graph.cost(again), graph.cost(found)):
                break
            found = again
        before, best = best, combine(graph, best, found)
        if best != before:
            agreeing, changes = 0, changes + 1
        agreeing += not cheaper(graph.cost(best), graph.cost(found))
        if agreeing >= _ENOUGH_AGREEMENT and allowance - budget.work >= _LEAST_WORK:
            break
    # A later change may have taken away the reason for an earlier one.
    return combine(graph, first, best) if changes > 1 else best


def _user_classes(graph: Candidates, eclass: int) -> int:
    return len({graph.owner[node] for node in graph.users[eclass]})


def _shares(graph: Candidates, required: Collection[int], best: Choices, start: int) -> list[float]:
    """For each class, how much of its cost a user is expected to bear. Each start guesses anew."""
    if start == 0:
        shares = [1.0] * len(graph.members)
    elif start == 1:
        shares = [1 / (_user_classes(graph, eclass) or 1) for eclass in range(len(graph.users))]
    else:
        draw = random.Random(start).random
        shares = [draw() if len(users) > 1 else 1.0 for users in graph.users]
        if start % 2 == 0:
            for eclass in best:
                shares[eclass] *= draw()
    for eclass in required:
        shares[eclass] = 0.0
    return shares


def _meets_bound(graph: Candidates, required: Collection[int], choices: Choices) -> bool:
    """Whether no class could contribute less, by another node or by being left out."""
    costs = graph.costs
    for eclass, node in choices.items():
        if costs[node] > 0 and eclass not in required:
            return False
    owner = graph.owner
    for node in graph.nodes:
        chosen = choices.get(owner[node])
        if costs[node] < (0 if chosen is None else costs[chosen]):
            return False
    return True
