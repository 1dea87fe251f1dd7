"""A first choice for every class, made from the leaves up, so that it has no cycle."""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

from clef.hypergraph.extract.candidates import Candidates, Choices
from clef.hypergraph.extract.problem import NoFiniteTermError, cheaper

NO_NODE = -1
# Shared terms that are counted once for each path grow exponentially, and must not overflow.
_LARGEST_ESTIMATE = 1e290


class Settled(NamedTuple):
    chosen: list[int]  # by class; NO_NODE if it has no finite term
    order: list[int]  # the classes with a term, each after its choice's children


def settle(graph: Candidates, costs: Sequence[float], shares: Sequence[float]) -> Settled:
    """Give each class the node of least estimate: its cost, and a share of each child's estimate.

    A class waits for all its nodes. When cycles leave every class waiting, the cheapest goes
    first, as in Knuth's generalisation of Dijkstra's algorithm.
    """
    owner, users = graph.owner, graph.users
    missing = list(map(len, graph.children))
    waiting = list(map(len, graph.members))
    estimates = list(costs)
    chosen = [NO_NODE] * len(waiting)
    order: list[int] = []
    complete: list[int] = []
    # The heap is filled only when it is needed, which without cycles is never.
    improved: list[int] = []
    heap: list[tuple[float, int]] = []
    offers = [node for node in graph.nodes if not missing[node]]
    while True:
        for node in offers:
            eclass = owner[node]
            left = waiting[eclass] = waiting[eclass] - 1
            if left < 0:
                continue
            rival = chosen[eclass]
            if rival == NO_NODE or (
                not cheaper(estimates[rival], estimates[node])
                if node < rival
                else cheaper(estimates[node], estimates[rival])
            ):
                chosen[eclass] = node
                if left:
                    improved.append(node)
            if not left:
                complete.append(eclass)
        if complete:
            eclass = complete.pop()
        else:
            for node in improved:
                if waiting[owner[node]] > 0:
                    heapq.heappush(heap, (estimates[node], node))
            improved.clear()
            while heap and waiting[owner[heap[0][1]]] <= 0:
                heapq.heappop(heap)
            if not heap:
                return Settled(chosen, order)
            eclass = owner[heapq.heappop(heap)[1]]
            waiting[eclass] = 0
        order.append(eclass)
        share = estimates[chosen[eclass]]
        if not -_LARGEST_ESTIMATE < share < _LARGEST_ESTIMATE:
            share = _LARGEST_ESTIMATE if share > 0 else -_LARGEST_ESTIMATE
        share *= shares[eclass]
        offers = []
        for node in users[eclass]:
            estimates[node] += share
            missing[node] -= 1
            if not missing[node]:
                offers.append(node)


def earliest(graph: Candidates) -> Settled:
    """Each class's first node, wherever that makes no cycle."""
    costs = [1.0] * len(graph.costs)
    for listed in graph.members:
        if listed:
            costs[listed[0]] = 0.0
    return settle(graph, costs, [0.0] * len(graph.members))


def around(graph: Candidates, kept: Choices, shares: Sequence[float]) -> Settled:
    """Keep these nodes, and let the other classes use theirs for nothing."""
    costs, shares = list(graph.costs), list(shares)
    for eclass, node in kept.items():
        costs[node], shares[eclass] = -math.inf, 0.0
    return settle(graph, costs, shares)


def finite(graph: Candidates, settled: Settled) -> Candidates:
    """Without the nodes that are part of no finite term."""
    chosen = settled.chosen
    for root in graph.roots:
        if chosen[root] == NO_NODE:
            raise NoFiniteTermError(root)
    endless = {
        user
        for eclass, node in enumerate(chosen)
        if node == NO_NODE
        for user in graph.users[eclass]
    }
    return graph.keeping(node for node in graph.nodes if node not in endless) if endless else graph
