"""Sets of nodes of which every term has one. They tighten an integer program's relaxation.

Extraction is planning without deletions, and this is the landmark cut of Helmert and Domshlak.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clef.hypergraph.extract.candidates import Candidates

_NO_CLASS = -1


class Depths(NamedTuple):
    """The least that a term's dearest path to a leaf can cost, for costs that are not negative."""

    of_class: list[float]
    deepest_child: list[int]  # by node


class Landmark(NamedTuple):
    root: int
    nodes: tuple[int, ...]
    price: float


def depths(graph: Candidates, costs: Sequence[float], ranks: Sequence[int]) -> Depths:
    """Of equally deep children, the one of highest rank counts as the deepest."""
    owner, users = graph.owner, graph.users
    of_class = [math.inf] * len(graph.members)
    deepest_child = [_NO_CLASS] * len(owner)
    missing = list(map(len, graph.children))
    for node in graph.nodes:
        if not missing[node]:
            of_class[owner[node]] = min(of_class[owner[node]], costs[node])
    heap = sorted((depth, ranks[at], at) for at, depth in enumerate(of_class) if depth < math.inf)
    while heap:
        depth, _, eclass = heapq.heappop(heap)
        if depth > of_class[eclass]:
            continue
        for node in users[eclass]:
            missing[node] -= 1
            if not missing[node]:
                deepest_child[node] = eclass
                if (through := depth + costs[node]) < of_class[owner[node]]:
                    of_class[owner[node]] = through
                    heapq.heappush(heap, (through, ranks[owner[node]], owner[node]))
    return Depths(of_class, deepest_child)


def landmarks(graph: Candidates, ranks: Sequence[int]) -> Iterator[Landmark]:
    """Each is paid for out of its nodes' costs, so that the next is found somewhere else.

    So no term's positive costs add up to less than the sum of the prices.
    """
    costs = [max(cost, 0.0) for cost in graph.costs]
    while True:
        of_class, deepest_child = depths(graph, costs, ranks)
        root = max(graph.roots, key=of_class.__getitem__)
        if not 0 < of_class[root] < math.inf:
            return
        zone, pending = {root}, [root]
        for eclass in pending:
            for node in graph.members[eclass]:
                if not costs[node] and deepest_child[node] not in zone:
                    zone.add(deepest_child[node])
                    pending.append(deepest_child[node])
        # A term enters the zone at the root, and so it must leave it.
        exits = [
            node
            for eclass in pending
            for node in graph.members[eclass]
            if zone.isdisjoint(graph.children[node])
        ]
        price = min(costs[node] for node in exits)
        for node in exits:
            costs[node] -= price
        yield Landmark(root, tuple(exits), price)
