"""The applications of rules that lead from the source to the extracted program.

The journal has every match, over the final classes. Most led nowhere; this keeps those that made
a chosen node or a fact that was used, those that joined a source term to its replacement, and all
that they needed in turn.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import networkx as nx

from clef.hypergraph.errors import Location
from clef.hypergraph.extract.egraph import EGraph
from clef.hypergraph.terms import Node, Terms
from clef.saturate.messages import BOUNDS, Match, Row


class Step(NamedTuple):
    rule: str
    location: Location  # of the source operation that it worked on


def derivation(egraph: EGraph, chosen: Terms, journal: Sequence[Match]) -> list[Step]:
    """In an order in which the steps could be taken."""
    slice_ = _Slice(egraph, _in_order(journal))
    live, regions = chosen.reachable()
    # A class that a rule made has no place, and takes that of the step which needed it.
    for owner in sorted(live, key=lambda each: each not in chosen.locations):
        slice_.demand(_row(chosen.nodes[owner]), chosen.locations.get(owner))
    for loop in sorted(egraph.dense & regions.keys()):
        slice_.demand(("Dense", loop), egraph.source.controls[loop].location)
    return slice_.steps()


def decided(
    egraph: EGraph, journal: Sequence[Match], used: Sequence[tuple[Row, Location]]
) -> list[Step]:
    """The steps that led to an earlier round's decisions."""
    slice_ = _Slice(egraph, _in_order(journal))
    for row, location in used:
        slice_.demand(row, location)
    return slice_.steps()


def _row(node: Node) -> Row:
    return (node.head, *node.literals, *node.children)


def _in_order(journal: Sequence[Match]) -> list[Match]:
    """Within a step, facts run to a fixed point: each match goes after what it needs."""
    order: nx.DiGraph[int] = nx.DiGraph()
    makers: dict[Row, int] = {}
    for at, match in enumerate(journal):
        order.add_node(at)
        for row in match.makes:
            makers.setdefault(row, at)
    for at, match in enumerate(journal):
        earlier = (makers[row] for row in match.needs if row in makers)
        order.add_edges_from((m, at) for m in earlier if journal[m].step == match.step)
    # Matches that need one another's rows both had them from the source.
    groups = nx.condensation(order)
    members = {group: sorted(groups.nodes[group]["members"]) for group in groups}
    ordered = nx.lexicographical_topological_sort(groups, key=lambda group: members[group][0])
    return [journal[at] for group in ordered for at in members[group]]


class _Slice:
    def __init__(self, egraph: EGraph, matches: list[Match]) -> None:
        self.matches = matches
        self.used: dict[int, Location] = {}
        self._seen: set[Row] = set()
        self._explained: set[int] = set()
        self._towards: dict[Row, Row | None] = {}
        self._nodes = {
            _row(n): (owner, n) for owner, nodes in egraph.classes.items() for n in nodes
        }
        self._written: dict[int, dict[Row, Location]] = defaultdict(dict)
        for term, node in egraph.source.nodes.items():
            row = _row(node._replace(children=tuple(egraph.class_of[c] for c in node.children)))
            self._written[egraph.class_of[term]].setdefault(row, egraph.source.locations[term])
        self._makers: dict[Row, int] = {}
        self._narrowers: dict[Row, list[int]] = defaultdict(list)
        # The earliest unions that join the nodes of each class, and those that dissolve a node.
        self._forest: nx.Graph[Row] = nx.Graph()
        self._dissolved: dict[Row, int] = {}
        known = {row for rows in self._written.values() for row in rows}
        joined: nx.utils.UnionFind[Row] = nx.utils.UnionFind()
        for at, match in enumerate(matches):
            known.update(match.needs)
            self._makers.update((row, at) for row in match.makes if row not in known)
            known.update(match.makes)
            for row in (each for each in match.makes if each[0] in BOUNDS):
                self._narrowers[row].append(at)
            for one, other in match.unions:
                if one and other and joined[one] != joined[other]:
                    joined.union(one, other)
                    self._forest.add_edge(one, other, match=at)
                elif (alone := one or other) and not (one and other):
                    self._dissolved.setdefault(alone, at)

    def steps(self) -> list[Step]:
        return [Step(self.matches[at].rule, place) for at, place in sorted(self.used.items())]

    def demand(self, row: Row, location: Location | None) -> None:
        pending = [(row, location or Location(""))]
        while pending:
            row, location = pending.pop()
            if row in self._seen:
                continue
            self._seen.add(row)
            for at, place in self._reasons(row, location):
                if at not in self.used:
                    self.used[at] = place
                    pending += [(each, place) for each in self.matches[at].needs]
                    pending += [(each, place) for each in self._shared(self.matches[at])]

    def _reasons(self, row: Row, location: Location) -> Iterator[tuple[int, Location]]:
        """A class's source nodes, and all that is asked of it, are joined to its first demand."""
        if row in self._nodes:
            owner = self._nodes[row][0]
            written = self._written[owner]
            sources = {row: written.get(row, location)} if owner in self._explained else written
            if owner not in self._explained:
                self._explained.add(owner)
                self._root(row)
            for source, place in sources.items():
                yield from ((at, place) for at in self._path(source))
        if row in self._makers:
            yield self._makers[row], location
        # A bound is one row, which any of several matches may have given its final value.
        yield from ((at, location) for at in self._narrowers.get(row, ()))

    def _root(self, row: Row) -> None:
        self._forest.add_node(row)
        self._towards[row] = None
        self._towards.update((far, near) for near, far in nx.bfs_edges(self._forest, row))

    def _path(self, row: Row) -> Iterator[int]:
        """The unions that took a node to its class's root, or else to an operand of its own."""
        if row not in self._towards:
            self._forest.add_node(row)
            joined = nx.node_connected_component(self._forest, row)
            last = min(
                (each for each in joined if each in self._dissolved),
                key=self._dissolved.__getitem__,
                default=row,
            )
            self._root(last)
            if last in self._dissolved:
                yield self._dissolved[last]
        # Each union is given once, so the walk ends where an earlier one passed.
        while following := self._towards[row]:
            yield self._forest.edges[row, following]["match"]
            self._towards[row], row = None, following

    def _shared(self, match: Match) -> Iterator[Row]:
        """A class that a match reads twice may be two source terms that were joined before."""
        children = [c for row in match.needs if row in self._nodes for c in self._nodes[row][1][2]]
        for child in {each for each in children if children.count(each) > 1}:
            yield from islice(self._written[child], 1)
