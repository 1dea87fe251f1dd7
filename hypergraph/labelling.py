"""The canonical order of a graph region's operations.

Ports are ordered, so one operation fixes the order of all that it needs, and the region's results
fix theirs. What they do not reach is told apart by colour refinement. Where that leaves a tie, each
choice is tried, but for those that a symmetry has shown to be the same.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from clef.hypergraph.cycles import cone, live
from clef.hypergraph.graph import Op, Region, Wire

# For each wire that has its place: how deep the search was, its operation's position, its port.
type _Places = Mapping[Wire, tuple[int, int, int]]
type _Ordered = tuple[list[Any], list[Op]]  # all that tells these operations from others; them


def in_canonical_order(region: Region, label: Callable[[Op], str]) -> Region:
    """Two operations that have the same label may differ only in their wires."""
    region = live(region)
    search = _Search({op: label(op) for op in region.ops})
    places = {wire: (-1, at, 0) for at, wire in enumerate(region.parameters)}
    _, ops = search.starting(region.results, [], region.ops, places, 0)
    return replace(region, ops=tuple(ops))


class _Search:
    def __init__(self, labels: Mapping[Op, str]) -> None:
        self._labels = labels

    def starting(
        self, wires: Sequence[Wire], first: list[Op], ops: Sequence[Op], places: _Places, depth: int
    ) -> _Ordered:
        found = dict.fromkeys(first)
        definition = {wire: op for op in ops for wire in op.outputs}
        cone([*wires, *(wire for op in first for wire in op.inputs)], definition, found)
        own = {w: (depth, at, k) for at, op in enumerate(found) for k, w in enumerate(op.outputs)}
        # Only what these operations read is passed on, so the many small parts cost little.
        read = {w: places[w] for op in ops for w in op.inputs if w in places} | own
        described = [(self._labels[op], [read[wire] for wire in op.inputs]) for op in found]
        parts = _connected([op for op in ops if op not in found])
        rest = sorted((self._part(part, read, depth + 1) for part in parts), key=lambda e: e[0])
        return [described, [each for each, _ in rest]], [*found, *(o for _, p in rest for o in p)]

    def _part(self, ops: list[Op], places: _Places, depth: int) -> _Ordered:
        colours = self._colours(ops, places)
        sizes = Counter(colours.values())
        if alone := sorted((op for op in ops if sizes[colours[op]] == 1), key=colours.__getitem__):
            return self.starting((), alone, ops, places, depth)
        tied = min(sizes, key=lambda colour: (sizes[colour], colour))
        tried: list[_Ordered] = []
        twins: dict[Op, list[Op]] = defaultdict(list)
        seen: set[Op] = set()
        for op in (op for op in ops if colours[op] == tied and op not in seen):
            described, order = self.starting((), [op], ops, places, depth)
            if same := next((other for text, other in tried if text == described), None):
                for one, other in zip(order, same, strict=True):
                    twins[one].append(other)
                    twins[other].append(one)
            else:
                tried.append((described, order))
            seen.add(op)
            pending = [*seen]
            for each in pending:  # grows
                pending += {*twins[each]} - seen
                seen.update(twins[each])
        return min(tried, key=lambda each: each[0])

    def _colours(self, ops: list[Op], places: _Places) -> dict[Op, int]:
        """Refined until one operation stands alone, or no more can be told apart."""
        ports = {wire: (op, at) for op in ops for at, wire in enumerate(op.outputs)}
        # So the last of a chain stands alone at once, and fixes the order of all the rest.
        readers = Counter(ports[w][0] for op in ops for w in op.inputs if w in ports)
        marks: dict[Op, Any] = {
            op: (self._labels[op], readers[op], [places.get(wire, ()) for wire in op.inputs])
            for op in ops
        }
        count = 0
        while True:
            texts = {op: repr(mark) for op, mark in marks.items()}
            ranks = {text: at for at, text in enumerate(sorted({*texts.values()}))}
            colours = {op: ranks[text] for op, text in texts.items()}
            if len(ranks) == count or 1 in Counter(colours.values()).values():
                return colours
            count, marks = len(ranks), {op: [colours[op], []] for op in ops}
            for op in ops:
                for at, wire in ((at, wire) for at, wire in enumerate(op.inputs) if wire in ports):
                    source, port = ports[wire]
                    marks[op].append((at, port, colours[source]))
                    marks[source][1].append((at, port, colours[op]))
            for mark in marks.values():
                mark[1].sort()


def _connected(ops: Sequence[Op]) -> Iterator[list[Op]]:
    import networkx as nx  # which takes longer than most compilations

    definition = {wire: op for op in ops for wire in op.outputs}
    graph: nx.Graph[Op] = nx.Graph()
    graph.add_nodes_from(ops)
    graph.add_edges_from((op, definition[w]) for op in ops for w in op.inputs if w in definition)
    yield from map(list, nx.connected_components(graph))
