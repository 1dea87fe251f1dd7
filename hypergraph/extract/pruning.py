"""Shrink a problem, and split it into independent parts, without losing the least cost.

The nodes of a known term are never dropped, so that it stays a solution of every part.
"""

import functools
import heapq
import operator
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import networkx as nx

from clef.hypergraph.extract.candidates import Candidates, Choices, candidates
from clef.hypergraph.extract.landmarks import depths
from clef.hypergraph.extract.problem import ENode, Problem
from clef.hypergraph.extract.settling import earliest, finite

_ROUNDS = 6
# A node is compared with this many others of its class, so a wide class is not quadratic.
_MOST_RIVALS = 200
# A set of classes for each node takes quadratic memory, even as the bits of an integer.
_MOST_BITS = 2_000_000_000


@dataclass(frozen=True, eq=False)
class Part:
    """A problem with numbers of its own. Its roots are the classes that every term contains."""

    graph: Candidates  # each root's costs are less the least of them
    start: Choices
    origins: Sequence[tuple[int, int]]  # by node: its class and number in the whole problem

    @staticmethod
    def whole(graph: Candidates, start: Choices) -> "Part":
        return Part(graph, start, [(eclass, node) for node, eclass in enumerate(graph.owner)])

    def in_whole(self, choices: Choices) -> Choices:
        return dict(self.origins[node] for node in choices.values())


def independent_parts(whole: Part) -> list[Part]:
    """The parts in which some choice might be cheaper than the start, smallest first."""
    pending = [(part, _ROUNDS) for part in _split(whole)]
    parts = []
    for part, rounds in pending:
        graph, known = part.graph, set(part.start.values())
        useless = _circular(graph) | _dominated(graph, known) | _too_costly(graph, part.start)
        useless -= known
        if useless and rounds:
            graph = graph.keeping(node for node in graph.nodes if node not in useless)
            smaller = Part(finite(graph, earliest(graph)), part.start, part.origins)
            pending += [(each, rounds - 1) for each in _split(smaller)]
        else:
            parts.append(part)
    return sorted(parts, key=lambda part: len(part.graph.nodes))


def rewarding(graph: Candidates) -> set[int]:
    """The classes, other than roots, whose presence may bring a negative cost into the term."""
    roots = set(graph.roots)
    found = {graph.owner[node] for node in graph.nodes if graph.costs[node] < 0} - roots
    pending = list(found)
    for eclass in pending:
        for node in graph.users[eclass]:
            user = graph.owner[node]
            if user not in found and user not in roots:
                found.add(user)
                pending.append(user)
    return found


def cyclic_components(edges: Iterable[tuple[int, int]]) -> list[set[int]]:
    components = nx.strongly_connected_components(nx.DiGraph(edges))
    return [component for component in components if len(component) > 1]


def _split(whole: Part) -> Iterable[Part]:
    """A required class is there whoever uses it, so an edge to it matters only in a cycle."""
    graph = whole.graph
    owner, children = graph.owner, graph.children
    required = _required(graph)
    edges = ((owner[node], child) for node in graph.nodes for child in children[node])
    cycle_of = {each: at for at, found in enumerate(cyclic_components(edges)) for each in found}
    needs = {
        node: [
            child
            for child in children[node]
            if child not in required or cycle_of.get(child, -1) == cycle_of.get(owner[node])
        ]
        for node in graph.nodes
    }
    links: nx.Graph[int] = nx.Graph()
    links.add_nodes_from(sorted(each for each in required if len(graph.members[each]) > 1))
    links.add_edges_from((owner[node], child) for node in graph.nodes for child in needs[node])
    for component in nx.connected_components(links):
        numbers = {eclass: at for at, eclass in enumerate(sorted(component))}
        nodes: list[ENode] = []
        origins, start = [], {}
        for eclass, number in numbers.items():
            listed = graph.members[eclass]
            least = min(graph.costs[node] for node in listed) if eclass in required else 0.0
            for node in listed:
                if whole.start.get(eclass) == node:
                    start[number] = len(nodes)
                needed = tuple(numbers[child] for child in needs[node])
                nodes.append(ENode("", number, needed, graph.costs[node] - least))
                origins.append(whole.origins[node])
        if any(nodes[node].cost for node in start.values()) or any(n.cost < 0 for n in nodes):
            roots = tuple(number for eclass, number in numbers.items() if eclass in required)
            smaller = candidates(Problem(nodes, roots, len(numbers)))
            ordered = smaller.reached(start)
            assert ordered is not None
            yield Part(smaller, ordered, origins)


def unavoidable(graph: Candidates) -> list[int]:
    """By node, as bits: the classes that every term under it contains. Zeros if it is too large."""
    below = [0] * len(graph.owner)
    if len(graph.members) * len(graph.nodes) > _MOST_BITS:
        return below
    order = earliest(graph).order
    contained = [-1] * len(graph.members)
    stale = set(order)
    while stale:
        for eclass in order:
            if eclass not in stale:
                continue
            stale.remove(eclass)
            common = -1
            for node in graph.members[eclass]:
                bits = 0
                for child in graph.children[node]:
                    bits |= contained[child]
                below[node] = bits
                common &= bits
            common |= 1 << eclass
            if common != contained[eclass]:
                contained[eclass] = common
                stale.update(graph.owner[node] for node in graph.users[eclass])
    return below


def _required(graph: Candidates) -> set[int]:
    below = unavoidable(graph)
    found = graph.required()
    bits = 0
    for eclass in found:
        bits |= functools.reduce(operator.and_, [below[node] for node in graph.members[eclass]])
    return found | {eclass for eclass, bit in enumerate(reversed(f"{bits:b}")) if bit == "1"}


def _circular(graph: Candidates) -> set[int]:
    """Nodes under which every term comes back to their own class."""
    below = unavoidable(graph)
    return {node for node in graph.nodes if below[node] >> graph.owner[node] & 1}


def _dominated(graph: Candidates, known: Collection[int]) -> set[int]:
    """Nodes with a rival that costs no more, needs no more, and gives up no negative cost."""
    costs, children = graph.costs, graph.children
    wanted = rewarding(graph)
    found = set()
    for listed in graph.members:
        if len(listed) < 2:
            continue
        rivals: list[frozenset[int]] = []
        for node in sorted(listed, key=lambda n: (costs[n], len(children[n]), n not in known)):
            needs = frozenset(children[node])
            if any(rival <= needs and wanted.isdisjoint(needs - rival) for rival in rivals):
                found.add(node)
            elif len(rivals) < _MOST_RIVALS:
                rivals.append(needs)
    return found


def _too_costly(graph: Candidates, start: Choices) -> set[int]:
    """Nodes through which a single path, from a root to a leaf, costs as much as all of `start`."""
    owner, children, members = graph.owner, graph.children, graph.members
    costs = [max(cost, 0.0) for cost in graph.costs]
    limit = graph.cost(start) - graph.rewards()

    upward: dict[int, float] = {}  # by class
    heap = sorted((0.0, root) for root in graph.roots)
    while heap:
        length, eclass = heapq.heappop(heap)
        if eclass not in upward:
            upward[eclass] = length
            for node in members[eclass]:
                for child in children[node]:
                    if child not in upward:
                        heapq.heappush(heap, (length + costs[node], child))
    downward = depths(graph, costs, range(len(members))).of_class
    return {
        node
        for node in graph.nodes
        if upward[owner[node]]
        + costs[node]
        + max((downward[child] for child in children[node]), default=0.0)
        >= limit
    }
