"""What each node costs, which depends on how often it runs, and where it may stand."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from clef.hypergraph import estimate
from clef.hypergraph.extract.egraph import EGraph
from clef.hypergraph.graph import PROGRAM
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.terms import FIRST_REGION, OPERATION_OF, SPACE_AT, Node, Terms
from clef.hypergraph.types import I64


class Reach(NamedTuple):
    """What a term needs around it."""

    region: int | None  # the innermost function, loop or arm
    indices: frozenset[int]  # the classes of its free dense indices


ANYWHERE = Reach(None, frozenset())
# A price is a product of three such counts, and must stay finite.
_MOST_RUNS = 1e90


class Pricing:
    """`terms` holds the node on which each class is settled."""

    def __init__(self, egraph: EGraph) -> None:
        source, class_of = egraph.source, egraph.class_of
        controls = {
            region: replace(
                control,
                header=None if control.header is None else class_of[control.header],
                slots=[tuple(class_of[term] for term in slot) for slot in control.slots],
            )
            for region, control in source.controls.items()
        }
        clocks = {
            clock: (region, None if driver is None else class_of[driver])
            for clock, (region, driver) in source.clocks.items()
        }
        self.terms = Terms({}, {}, controls, source.functions, source.opaque, clocks)
        # What each carried value that is a delay holds. It stands for the delays of its class.
        self._registers = {
            source.nodes[carried]: source.nodes[delay].literals[0]
            for carried, delay in source.delays.items()
        }
        self.reach: dict[int, Reach] = {}
        self.position: dict[int, int] = {}
        self.sharing: Mapping[int, int] = Counter(
            class_of[child]
            for node in source.nodes.values()
            for child in set(source.operands(node))
        )
        self._typical = {
            class_of[t]: value for t, value in _typical_values(egraph).items() if value is not None
        }
        # Equal unset arrays are one term, but each that a loop fills is a new array.
        self._unset = {
            class_of[term]
            for term, node in source.nodes.items()
            if node.head == "Tabulate" and source.nodes[node.children[1]].head == "Undefined"
        }
        self._place_regions(egraph)
        self._place_classes(egraph)

    def _place_regions(self, egraph: EGraph) -> None:
        source, class_of = egraph.source, egraph.class_of
        self._parent: dict[int, int | None] = {}
        self._ancestors: dict[int | None, frozenset[int | None]] = {None: frozenset([None])}
        self._runs: dict[int | None, float] = {None: 0.0}
        for region, control in source.controls.items():
            trips = 1.0 if control.kind in ("function", "branch") else estimate.UNKNOWN_COUNT
            if control.kind == "for" and control.header is not None:
                trips = self._count(class_of[source.nodes[control.header].children[0]])
            for each in (region, region + 1)[: 1 + (control.kind == "branch")]:
                self._parent[each] = control.parent
                self._ancestors[each] = self._ancestors[control.parent] | {each}
                self._runs[each] = min(trips * (self._runs[control.parent] or 1.0), _MOST_RUNS)

    def _place_classes(self, egraph: EGraph) -> None:
        """One may stand wherever its source terms stood, so it may need no more than they did."""
        source, class_of = egraph.source, egraph.class_of
        self._allowed: dict[int, list[Reach]] = {}
        written: dict[int, dict[Node, None]] = {}
        for term, node in source.nodes.items():
            owner = class_of[term]
            node = node._replace(children=tuple(class_of[child] for child in node.children))
            written.setdefault(owner, {})[node] = None
            self.position.setdefault(owner, term)
            self.terms.locations.setdefault(owner, source.locations[term])
            self.terms.nodes.setdefault(owner, node)
            reach = self.reach_of(owner, node)
            self.reach.setdefault(owner, reach)
            self._allowed.setdefault(owner, []).append(reach)
        self.classes: Mapping[int, Sequence[Node]] = {
            owner: sorted(
                self._candidates(nodes),
                key=lambda node: node not in written.get(owner, ()),
            )
            for owner, nodes in egraph.classes.items()
        }

    def _candidates(self, nodes: Sequence[Node]) -> Iterator[Node]:
        is_carried = not self._registers.keys().isdisjoint(nodes) if self._registers else False
        for node in nodes:
            is_spare = node.head == "Delay" and (
                is_carried or node.literals[1] not in self.terms.clocks
            )
            if node.head != "Apply" and not is_spare:
                yield node

    def _count(self, extent: int) -> float:
        return float(max(self._typical.get(extent, estimate.UNKNOWN_COUNT), 1))

    def size(self, indices: Any) -> float:
        counts = (self._count(self.terms.nodes[index].children[0]) for index in indices)
        return min(math.prod(counts), _MOST_RUNS)

    def frequency(self, reach: Reach) -> float:
        return (self._runs[reach.region] or 1.0) * self.size(reach.indices)

    def reach_of(self, owner: int, node: Node) -> Reach:
        if node.head == "Out":
            return Reach(self._parent[node.literals[0]], ANYWHERE.indices)
        if node.head == "Delay":
            return Reach(self.terms.clocks[node.literals[1]][0], ANYWHERE.indices)
        region, indices = ANYWHERE
        needs = [self.reach[child] for child in node.children]
        if node.head == "Idx" and node.literals[0] < FIRST_REGION:
            needs.append(Reach(None, frozenset([owner])))
        elif node.head in ("Param", "Inside", "Idx"):
            needs.append(Reach(node.literals[0], indices))
        for need in needs:
            region = need.region if region in self._ancestors[need.region] else region
            indices = need.indices if need.indices >= indices else indices | need.indices
        if node.head in SPACE_AT:
            space = node.children[SPACE_AT[node.head]]
            indices = indices.difference(self.terms.items(space))
            if region is not None and region in self.terms.binders(space):
                region = self._parent[region]
        return Reach(region, indices)

    def _within(self, inner: Reach, outer: Reach) -> bool:
        return inner.region in self._ancestors[outer.region] and inner.indices <= outer.indices

    def unit_cost(self, node: Node) -> float:
        """The cost of running a node once, without its children."""
        head = node.head
        if head in OPERATION_OF:
            return SCALAR_OPERATIONS[OPERATION_OF[head]].cost
        if head == "Delay" or node in self._registers:
            return estimate.DELAYED_BIT * int(self._registers.get(node, node.literals[0]).bits)
        if head in SPACE_AT:
            size = self.size(self.terms.items(node.children[SPACE_AT[head]]))
            if head == "Tabulate":
                return _filling(size)
            is_first = head == "Update" and node.children[0] in self._unset and size > 1
            return size * (1 if head == "Reduce" else estimate.STORE) + is_first * _filling(size)
        if head == "Contract":
            rows, depth, columns = map(self._count, node.children[:3])
            return (
                rows * columns * (depth * estimate.PRODUCT_STEP + estimate.NEW_ELEMENT)
                + estimate.ALLOCATION
            )
        if head == "Out":
            region, slot = node.literals
            trips = self._runs[region] / self._runs[self._parent[region]]
            control = self.terms.controls[region]
            is_first = control.kind == "for" and control.slots[slot][0] in self._unset
            return estimate.ITERATION * trips + is_first * _filling(trips)
        return estimate.LOAD if head in ("Index", "Gather") else 0.0

    def price(self, owner: int, node: Node) -> float | None:
        """None if the node needs more around it than the class's source terms did."""
        reach = self.reach_of(owner, node)
        if not all(self._within(reach, allowed) for allowed in self._allowed.get(owner, ())):
            return None
        return self.unit_cost(node) * self.frequency(reach)

    def settle(self, owner: int, node: Node) -> None:
        self.terms.nodes[owner] = node
        self.reach[owner] = self.reach_of(owner, node)

    def cost_in_place(self, owner: int, node: Node) -> float | None:
        """None if the node cannot stand where its class is settled."""
        reach = self.reach[owner] if node is self.terms.nodes[owner] else self.reach_of(owner, node)
        fits = self._within(reach, self.reach[owner])
        return self.unit_cost(node) * self.frequency(reach) if fits else None


def _filling(size: float) -> float:
    return size * estimate.NEW_ELEMENT + estimate.ALLOCATION


def _typical_values(egraph: EGraph) -> dict[int, Any]:
    source, hints = egraph.source, egraph.graph.hints
    values: dict[int, Any] = {}
    for term, (head, literals, children) in source.nodes.items():
        operands = [values[child] for child in children]
        value = None
        if head == "Int":
            value = literals[1]
        elif head == "Param" and literals[0] == source.functions.get(PROGRAM) and hints:
            value = hints[literals[1]]
        elif head == "Inside":
            value = operands[0]
        elif head in ("Extent", "Idx") and operands[0] is not None:
            value = operands[0][literals[0]] if head == "Extent" else operands[0] // 2
        elif head in OPERATION_OF and literals[0] is I64:
            value = estimate.guess(OPERATION_OF[head], operands)
        values[term] = value
    return values
