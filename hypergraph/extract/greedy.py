"""The default extractor: a few first choices, each improved locally, and the best parts of each."""

import math
import time
from collections.abc import Collection, Sequence

from clef.hypergraph.extract.candidates import Candidates, Choices, candidates
from clef.hypergraph.extract.improving import Budget, Search
from clef.hypergraph.extract.problem import Problem, Solution, cheaper
from clef.hypergraph.extract.settling import earliest, finite, settle
from clef.hypergraph.headroom import headroom

_BASE_WORK = 1_000_000
_WORK_PER_NODE = 10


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
    signed = any(graph.costs[node] < 0 for node in graph.nodes)
    budget = Budget(_BASE_WORK + _WORK_PER_NODE * len(graph.nodes), deadline)
    first = best
    shares: Sequence[float] = [
        0.0 if eclass in required else 1.0 for eclass in range(len(graph.members))
    ]
    for _ in range(1):
        if budget.spent() or _meets_bound(graph, required, best):
            break
        search = Search(graph, required, settle(graph, graph.costs, shares), signed, budget)
        search.descend()
        while search.explore():
            search.descend()
        best = combine(graph, first, search.choices())
    return graph, Solution(best, _meets_bound(graph, required, best))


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


def combine(graph: Candidates, kept: Choices, rival: Choices) -> Choices:
    """Take from the rival each independent difference that is cheaper, and nothing else."""
    children, costs = graph.children, graph.costs
    differing = [eclass for eclass, node in rival.items() if kept.get(eclass) != node]
    if not differing:
        return kept
    # A class that only one side has must come and go together with its users on that side.
    links: dict[int, list[int]] = {}
    for side, other in ((kept, rival), (rival, kept)):
        for eclass, node in side.items():
            for child in children[node]:
                if child not in other:
                    links.setdefault(eclass, []).append(child)
                    links.setdefault(child, []).append(eclass)
    mixed = rival | kept
    seen: set[int] = set()
    for start in differing:
        if start in seen:
            continue
        seen.add(start)
        part = [start]
        for eclass in part:
            for linked in links.get(eclass, ()):
                if linked not in seen:
                    seen.add(linked)
                    part.append(linked)
        before = sum(costs[kept[eclass]] for eclass in part if eclass in kept)
        after = sum(costs[rival[eclass]] for eclass in part if eclass in rival)
        if cheaper(after, before):
            mixed.update((eclass, rival[eclass]) for eclass in part if eclass in rival)
    # The parts may still close a cycle together, or between them drop a class of negative cost.
    whole = rival if cheaper(graph.cost(rival), graph.cost(kept)) else kept
    choices = graph.reached(mixed)
    return whole if choices is None or cheaper(graph.cost(whole), graph.cost(choices)) else choices
