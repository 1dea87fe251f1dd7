"""The nodes, frames and links of one sheet, before any text is written.

An open operation is a frame. Its head takes the operation's inputs and gives its regions'
parameters; its foot takes their results and gives the operation's outputs.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from clef.hypergraph.drawing.folding import Sheet
from clef.hypergraph.drawing.outline import Outline, Part
from clef.hypergraph.graph import Function, Op, Region, Wire
from clef.hypergraph.modules import is_module
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.types import State

# The ports of a node from this one on share a cell.
LAST_PORT = 10
# Graphviz's time grows with the ranks that links pass, so a sheet has this many for each node.
# The longest of the other wires are named at both ends, as on a schematic.
_RANKS_PER_NODE, _SPARE_RANKS = 4, 80
_UNORDERED = {*SCALAR_OPERATIONS, "bitcast", "broadcast", "first_lanes", "lane_numbers"} | {
    *("reverse_lanes", "zip_lanes", "combine_lanes", "address", "view", "text", "data")
}


@dataclass(eq=False)
class Node:
    role: Literal["plain", "folded", "head", "foot"]
    part: Part
    frame: "Frame"
    inputs: Sequence[Wire]
    outputs: Sequence[Wire]
    rank: int


class Hub(NamedTuple):
    """A joint fact. Its members are joined to it, and never to one another."""

    fact: int
    spokes: list["Port"]


@dataclass(eq=False)
class Frame:
    part: Part
    arm: int | None  # if it is one of several regions
    outer: "Frame | None"
    contents: list["Node | Frame | Hub"] = field(default_factory=list)

    def holds(self, node: Node) -> bool:
        frame: Frame | None = node.frame
        while frame and frame is not self:
            frame = frame.outer
        return frame is self


class Port(NamedTuple):
    node: Node
    cell: int | None = None  # None for the node as a whole


class Link(NamedTuple):
    kind: Literal["wire", "order", "hidden"]
    tail: Port
    head: Port
    wire: Wire | None = None

    @property
    def span(self) -> int:
        return abs(self.head.node.rank - self.tail.node.rank)


def regions_of(part: Part) -> Sequence[Region]:
    if isinstance(part.subject, Function):
        return [part.subject.body]
    return part.subject.regions if part.subject else ()


class Diagram:
    def __init__(self, outline: Outline, sheet: Sheet) -> None:
        self.outline, self.sheet = outline, sheet
        self.nodes: list[Node] = []
        self.top = Frame(sheet.root, None, None)
        self.hubs: list[Hub] = []
        self.named: set[Wire] = set()  # those that something refers to by their number
        self.links: list[Link] = []
        self._sources: dict[Wire, Port] = {}
        self._takers: list[tuple[Wire, Port]] = []
        self._spans: list[tuple[Node, Node, list[Node]]] = []
        self._is_ordered = outline.graph.scheduled and not is_module(outline.graph)
        self._place(sheet.root, self.top, 0, [])
        self._join()
        self._add_facts()
        self._keep_short_links()

    @property
    def weight(self) -> int:
        """A measure of the work of laying it out."""
        return len(self.nodes) + sum(link.span for link in self.links)

    def _place(self, part: Part, frame: Frame, floor: int, ends: list[Node]) -> None:
        """`ends` has the last node of each earlier part that keeps its turn in the region."""
        subject = part.subject
        if not subject and part in self.sheet.opened:
            for child in part.children:
                self._place(child, frame, floor, ends)
            return
        ops = [*part.operations()]
        is_ordered = not ops or (self._is_ordered and any(op.name not in _UNORDERED for op in ops))
        earlier = ends[-1] if is_ordered and ends else None
        reads = dict.fromkeys(wire for op in ops for wire in op.reads)
        before = [self._sources[wire].node for wire in reads if wire in self._sources]
        rank = max([floor, *(node.rank + 1 for node in filter(None, [*before, earlier]))])
        inputs, outputs = (subject.inputs, subject.outputs) if isinstance(subject, Op) else ((), ())
        if part in self.sheet.opened:
            first, last = self._open(part, frame, rank, inputs, outputs)
            # A frame that began above what it captures would stand beside it, and widen the sheet.
            for node in dict.fromkeys(sorted(before, key=lambda each: -each.rank)[:2]):
                self.links.append(Link("hidden", Port(node), Port(first)))
        else:
            role: Literal["plain", "folded"] = "folded" if part.arms else "plain"
            first = last = self._add(Node(role, part, frame, inputs, outputs, rank))
            made = {wire: Port(last) for op in ops for wire in op.outputs if not subject}
            captured = [wire for wire in reads if wire not in made and wire not in inputs]
            self._sources.update(made)
            self._takers += ((wire, Port(first)) for wire in captured)
            self.named.update(captured)
        if earlier:
            self.links.append(Link("order" if ops else "hidden", Port(earlier), Port(first)))
        if is_ordered:
            ends.append(last)

    def _open(
        self, part: Part, outer: Frame, rank: int, inputs: Sequence[Wire], outputs: Sequence[Wire]
    ) -> tuple[Node, Node]:
        regions = regions_of(part)
        outer.contents.append(frame := Frame(part, None, outer))
        parameters = [wire for region in regions for wire in region.parameters]
        head = self._add(Node("head", part, frame, inputs, parameters, rank))
        start = len(self.nodes)
        for at, arm in enumerate(part.arms):
            inner, ends = frame, list[Node]()
            if arm and len(part.arms) > 1:
                frame.contents.append(inner := Frame(part, at, frame))
            for child in arm:
                self._place(child, inner, rank + 1, ends)
        inside = self.nodes[start:]
        results = [wire for region in regions for wire in region.results]
        rank = max((node.rank for node in inside), default=rank) + 1
        foot = self._add(Node("foot", part, frame, results, outputs, rank))
        self._spans.append((head, foot, inside))
        if isinstance(part.subject, Function):
            self._join()  # two functions may share their wires
        return head, foot

    def _add(self, node: Node) -> Node:
        self.nodes.append(node)
        node.frame.contents.append(node)
        for at, wire in enumerate(node.inputs):
            self._takers.append((wire, Port(node, min(at, LAST_PORT))))
        for at, wire in enumerate(node.outputs):
            self._sources[wire] = Port(node, min(at, LAST_PORT))
        return node

    def _join(self) -> None:
        joined: dict[tuple[Port, Port, bool], Link] = {}
        for wire, head in self._takers:
            if tail := self._sources.get(wire):
                key = tail, head, isinstance(wire.type, State)
                joined.setdefault(key, Link("wire", tail, head, wire))
        self.links += joined.values()
        self._takers = []

    def _add_facts(self) -> None:
        for number, fact in enumerate(self.outline.graph.facts):
            ports = (self._sources[wire] for wire in fact.members if wire in self._sources)
            spokes = [*dict.fromkeys(ports)]
            # One that lies wholly in folded runs is on their sheets.
            if shown := [port.node for port in spokes if port.cell is not None]:
                self.hubs.append(hub := Hub(number, spokes))
                min(shown, key=lambda node: _depth(node.frame)).frame.contents.append(hub)
                self.named.update(fact.members)

    def _keep_short_links(self) -> None:
        self._room = _RANKS_PER_NODE * len(self.nodes) + _SPARE_RANKS
        wanted, self.links = self.links, []
        self._keep(each for each in wanted if not each.wire or isinstance(each.wire.type, State))
        self._keep(each for each in wanted if each.wire and not isinstance(each.wire.type, State))
        kept = set(self.links)
        self.named.update(each.wire for each in wanted if each.wire and each not in kept)
        above, below = defaultdict[Node, list[Node]](list), defaultdict[Node, list[Node]](list)
        for link in self.links:
            if link.tail.node.rank < link.head.node.rank:
                above[link.head.node].append(link.tail.node)
                below[link.tail.node].append(link.head.node)
        # What no link ties to its frame's head or foot must still stand between the two.
        stays = []
        for head, foot, inside in self._spans:
            stays += [(head, foot)] * (not inside and foot not in below[head])
            for node in inside:
                own = node.frame if node.role in ("plain", "folded") else node.frame.outer
                if own is None or own.part is not head.part:
                    continue
                if node.role != "foot" and not any(map(head.frame.holds, above[node])):
                    stays.append((head, node))
                if node.role != "head" and not any(map(head.frame.holds, below[node])):
                    stays.append((node, foot))
        self._room = _RANKS_PER_NODE * len(self.nodes) + _SPARE_RANKS
        self._keep(Link("hidden", Port(tail), Port(head)) for tail, head in stays)

    def _keep(self, links: Iterable[Link]) -> None:
        for link in sorted(links, key=lambda each: each.span):
            if (cost := max(link.span, 1)) <= self._room:
                self._room -= cost
                self.links.append(link)


def _depth(frame: Frame) -> int:
    return _depth(frame.outer) + 1 if frame.outer else 0
