"""The default extractor: a few first choices, each improved locally, and the best parts of each."""

import math
import random
import time
from collections.abc import Collection

from clef.hypergraph.extract.candidates import Candidates, Choices, candidates
from clef.hypergraph.extract.combining import combine
from clef.hypergraph.extract.improving import Budget, Search
from clef.hypergraph.extract.problem import Problem, Solution, cheaper
from clef.hypergraph.extract.settling import earliest, finite, settle
from clef.hypergraph.headroom import headroom

_BASE_WORK = 1_000_000
_WORK_PER_NODE = 10
# For each node. It is above the allowance, so that a large e-graph gets a single start.
_WORK_PER_START = 12
_MOST_STARTS = 24
# The search ends when this many starts have led to the least cost.
_ENOUGH_AGREEMENT = 3


def greedy(problem: Problem, seconds: float = math.inf) -> Solution:
    """Of equally cheap nodes it prefers the first. It finds some term however short the time."""
    deadline = time.monotonic() + seconds
    with headroom():
        return greedy_among(candidates(problem), deadline)[1]


def greedy_among(graph: Candidates, deadline: float) -> tuple[Candidates, Solution]:
    """Also gives the candidates that are part of some finite term."""
    settled = earliest(graph)
    graph = finite(graph, settled)
    best = graph.reached(settled.chosen)
    assert best is not None
    if len(best) == len(graph.nodes):
        return graph, Solution(best, optimal=True)
    required = graph.required()
    if _meets_bound(graph, required, best):
        return graph, Solution(best, optimal=True)
    signed = any(graph.costs[node] < 0 for node in graph.nodes)
    budget = Budget(_BASE_WORK + _WORK_PER_NODE * len(graph.nodes), deadline)
    first, agreeing = best, 0
    for start in range(_MOST_STARTS):
        if budget.spent():
            break
        settled = settle(graph, graph.costs, _shares(graph, required, best, start))
        search = Search(graph, required, settled, signed, budget)
        search.descend()
        while search.explore():
            search.descend()
        found, before = search.choices(), best
        best = combine(graph, before, found)
        if best is not before and _meets_bound(graph, required, best):
            return graph, Solution(best if before is first else combine(graph, first, best), True)
        if cheaper(graph.cost(best), graph.cost(before)):
            agreeing = 0
        agreeing += not cheaper(graph.cost(best), graph.cost(found))
        budget.work -= _WORK_PER_START * len(graph.nodes)
        if agreeing == _ENOUGH_AGREEMENT:
            break
    if start > 0:
        best = combine(graph, first, best)
    return graph, Solution(best)


def _shares(graph: Candidates, required: Collection[int], best: Choices, start: int) -> list[float]:
    """For each class, how much of its cost a user is expected to bear. Each start guesses anew."""
    if start == 0:
        shares = [1.0] * len(graph.members)
    elif start == 1:
        owner = graph.owner
        shares = [1 / (len({owner[node] for node in users}) or 1) for users in graph.users]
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
