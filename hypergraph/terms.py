"""A hypergraph as shared terms: the form in which rules see it (`rules/vocabulary.egg`).

Terms have no order and no nesting. What a term may not leave is said by the binders that are
free in it. A binder is either a *level*, which names a dense index by its depth, or a *region*,
which names a function, a loop or an arm of a branch.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clef.hypergraph.errors import Location
from clef.hypergraph.graph import Attributes, Op
from clef.hypergraph.scalars import SCALAR_OPERATIONS, Number
from clef.hypergraph.types import Scalar, Type

FIRST_REGION = 1000
OPERATION_OF = {each.constructor: name for name, each in SCALAR_OPERATIONS.items()}

type Term = int


class Node(NamedTuple):
    head: str
    literals: tuple[Any, ...] = ()
    children: tuple[Term, ...] = ()


@dataclass
class Control:
    """A function, a loop or a branch. A branch's second arm is the region after its first."""

    kind: str
    parent: int | None
    types: list[Type]
    location: Location
    header: Term | None = None  # a `for`'s index, a `loop`'s or a branch's condition
    # For a loop (initial, next), for a branch (then, else), for a function (result,).
    slots: list[tuple[Term, ...]] = field(default_factory=list)
    attributes: Attributes = field(default_factory=dict)


@dataclass
class Terms:
    """One node for each term. Children may be absent only where nothing reaches them."""

    nodes: dict[Term, Node] = field(default_factory=dict)
    locations: dict[Term, Location] = field(default_factory=dict)
    controls: dict[int, Control] = field(default_factory=dict)
    functions: dict[str, int] = field(default_factory=dict)
    # Operations that no rule looks into; an `Opaque` node holds a position in this list.
    opaque: list[Op] = field(default_factory=list)
    # For each clock, its loop; or its open function and the term that drives it.
    clocks: dict[int, tuple[int, Term | None]] = field(default_factory=dict)
    # For each carried value that rules see as a delay, that delay.
    delays: dict[Term, Term] = field(default_factory=dict)

    def items(self, term: Term) -> Iterator[Term]:
        """The members of a list."""
        while (node := self.nodes[term]).head != "Nil":
            yield from node.children[:-1]
            term = node.children[-1]

    def binders(self, space: Term) -> list[int]:
        return [self.nodes[index].literals[0] for index in self.items(space)]

    def operands(self, node: Node) -> Sequence[Term]:
        """The children, with the header and the slot that an `Out` stands for. A delay has none."""
        if node.head != "Out":
            return () if node.head == "Delay" else node.children
        control = self.controls[node.literals[0]]
        assert control.header is not None
        return (control.header, *control.slots[node.literals[1]])

    def roots(self) -> list[Term]:
        functions = (self.controls[region] for region in self.functions.values())
        return [result for function in functions for (result,) in function.slots]

    def reachable(self) -> tuple[list[Term], dict[int, list[int]]]:
        """The live terms, operands first, and each region's live slots in order of demand."""
        order: list[Term] = []
        slots: dict[int, dict[int, None]] = {}
        seen: set[Term] = set()
        roots = self.roots()
        for root in roots:  # grows, as parameters pull their slots
            pending = [(root, False)]
            while pending:
                term, finished = pending.pop()
                if finished:
                    order.append(term)
                elif term not in seen:
                    seen.add(term)
                    node = self.nodes[term]
                    if node.head in ("Out", "Param"):
                        region, slot = node.literals
                        slots.setdefault(region, {})[slot] = None
                        if node.head == "Param" and self.controls[region].kind != "function":
                            roots.extend(self.controls[region].slots[slot])
                    roots.extend(node.children if node.head == "Delay" else ())
                    pending.append((term, True))
                    pending.extend((child, False) for child in reversed(self.operands(node)))
        return order, {region: list(live) for region, live in slots.items()}

    def free_binders(
        self, node: Node, free: dict[Term, frozenset[int]], bound: Sequence[int] = ()
    ) -> frozenset[int]:
        """The binders free in `node`, given those of its children and those that it binds."""
        if node.head == "Out":
            parent = self.controls[node.literals[0]].parent
            assert parent is not None
            return frozenset([parent])
        sets = [free[child] for child in node.children]
        if node.head in ("Param", "Idx", "Inside"):
            sets.append(frozenset(node.literals[:1]))
        outside = sets.pop() if node.head == "Apply" else _NONE
        result = _NONE
        for each in sets:
            result = each if each >= result else result | each
        return result.difference(bound) | outside if bound else result


_NONE: frozenset[int] = frozenset()
# For each constructor that binds indices, which child is its space.
SPACE_AT = {"Tabulate": 0, "Apply": 0, "Reduce": 0, "Update": 1, "Scatter": 1}


def constant_node(type_: Scalar, value: Number) -> Node:
    if not type_.is_float:
        return Node("Int", (type_, value))
    if math.isfinite(value) and (value != 0 or math.copysign(1, value) > 0):
        return Node("Float", (type_, value))
    # egglog's f64 confuses the two zeros, so the special values go by their bits.
    bits = struct.unpack("<q", struct.pack("<d", math.nan if math.isnan(value) else value))
    return Node("FloatBits", (type_, *bits))


def constant_value(node: Node) -> Number:
    if node.head == "FloatBits":
        return struct.unpack("<d", struct.pack("<q", node.literals[1]))[0]
    # Adding zero turns the -0.0 that egglog may hand back for 0.0 into 0.0.
    return node.literals[1] + 0
