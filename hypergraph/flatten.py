"""From regions to terms."""

from collections.abc import Sequence
from typing import Any

from clef.hypergraph.cycles import knots_of
from clef.hypergraph.errors import Location
from clef.hypergraph.graph import Hypergraph, Kind, Op, Region, Wire
from clef.hypergraph.operations import (
    CLOCKED,
    DELAY,
    DENSE,
    PINNED,
    READS,
    WRITES,
    extents_of,
    slots_of,
)
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.terms import FIRST_REGION, SPACE_AT, Control, Node, Term, Terms, constant_node
from clef.hypergraph.types import Array, Scalar, element_of


class Flattener:
    """Turns a hypergraph into terms, which are numbered in the order of its operations.

    With `assume_success`, no check fails: what only reports failure is then dead.
    """

    def __init__(self, graph: Hypergraph, *, assume_success: bool = False) -> None:
        self.terms = Terms()
        self.term_of: dict[Wire, Term] = {}
        self.region_of: dict[Op, int] = {}
        self._assume_success = assume_success
        self._shared: dict[Node, Term] = {}
        self._payloads: dict[object, int] = {}
        self._indexed: set[Term] = set()  # terms that vary with a dense index
        self._location = Location("")
        self._regions = FIRST_REGION
        for function in graph.functions:
            body = function.body
            if body.kind is not Kind.ACYCLIC:
                continue
            region = self._control("function", None, body.parameters)
            self.terms.functions[function.name] = region
            for slot, wire in enumerate(body.parameters):
                self.term_of[wire] = self.term("Param", (region, slot))
            results = self._body(body, region, 0)
            self.terms.controls[region].slots = [(result,) for result in results]
            for op in knots_of(function):
                if op.name != DELAY or PINNED in op.attributes:
                    continue
                driver, first, following = (self.term_of[wire] for wire in op.inputs)
                self._location, self.terms.clocks[~driver] = op.location, (region, driver)
                self._tie(op.output, ~driver, first, following)

    def _tie(self, carried: Wire, clock: int, first: Term, following: Term) -> None:
        delay = self.term("Delay", (carried.type, clock), first, following)
        self.terms.delays[self.term_of[carried]] = delay

    def term(self, head: str, literals: tuple[Any, ...] = (), *children: Term) -> Term:
        return self._intern(Node(head, literals, children))

    def _intern(self, node: Node) -> Term:
        term = self._shared.setdefault(node, len(self._shared))
        if term == len(self.terms.nodes):
            self.terms.nodes[term] = node
            self.terms.locations[term] = self._location
            if node.head not in SPACE_AT and not self._indexed.isdisjoint(node.children):
                self._indexed.add(term)
        return term

    def listed(self, members: Sequence[Term]) -> Term:
        result = self.term("Nil")
        for member in reversed(members):
            result = self.term("Cons", (), member, result)
        return result

    def _control(self, kind: str, parent: int | None, wires: Sequence[Wire]) -> int:
        region = self._regions
        self._regions += 2 if kind == "branch" else 1
        types = [wire.type for wire in wires]
        self.terms.controls[region] = Control(kind, parent, types, self._location)
        return region

    def _carry(self, loop: Op, region: int) -> set[int]:
        """Name a loop's parameters. One that never changes is its initial value."""
        fixed = set()
        for slot, (initial, parameter, following, _) in enumerate(slots_of(loop)):
            if following is parameter:
                fixed.add(slot)
                self.term_of[parameter] = self.term_of[initial]
            else:
                self.term_of[parameter] = self.term("Param", (region, slot))
        return fixed

    def _body(self, body: Region, region: int, level: int) -> list[Term]:
        for op in body.ops:
            self._location = op.location
            outputs = self._op(op, [self.term_of[wire] for wire in op.inputs], region, level)
            self.term_of.update(zip(op.outputs, outputs, strict=True))
        return [self.term_of[wire] for wire in body.results]

    def _op(self, op: Op, inputs: list[Term], region: int, level: int) -> Sequence[Term]:
        if op.name in SCALAR_OPERATIONS:
            return [self._scalar(op, inputs)]
        if op.name == "constant":
            return [self._intern(constant_node(element_of(op.output.type), op.attributes["value"]))]
        if self._assume_success and op.name in ("failed", "check", "first_failure"):
            return [self.term("Int", (op.output.type, 0))]
        if op.name == "undefined":
            return [self.term("Undefined", (op.output.type,))]
        if op.name == "extent":
            return [self.term("Extent", (op.attributes["axis"],), *inputs)]
        if op.name in READS:
            return [self.term(op.name.capitalize(), (), inputs[0], self._at(inputs[1:], region))]
        if all(inner.kind is Kind.ACYCLIC for inner in op.regions):
            if op.name in DENSE and _is_rectangular(op):
                return [self._dense(op, inputs, region, level)]
            if op.name in ("for", "loop", "branch") and not level:
                return self._structured(op, inputs, region)
        return self._opaque(op, region)

    def _truth(self, term: Term) -> int | None:
        node = self.terms.nodes[term]
        return node.literals[1] if self._assume_success and node.head == "Int" else None

    def _scalar(self, op: Op, inputs: list[Term]) -> Term:
        operation = SCALAR_OPERATIONS[op.name]
        if op.name == "select" and (truth := self._truth(inputs[0])) is not None:
            return inputs[1 if truth else 2]
        if operation.form == "compare":
            literals = (op.inputs[0].type, op.attributes["predicate"])
            return self.term(operation.constructor, literals, *inputs)
        return self.term(operation.constructor, (op.output.type,), *inputs)

    def _at(self, coordinates: Sequence[Term], region: int) -> Term:
        """Coordinates are in range only where they were written, so they are held there."""
        listed = self.listed(coordinates)
        return listed if listed in self._indexed else self.term("Inside", (region,), listed)

    def _space(self, body: Region, extents: Sequence[Term], region: int, level: int) -> Term:
        indices = [
            self.term("Idx", (level + axis,), self.term("Inside", (region,), extent))
            for axis, extent in enumerate(extents)
        ]
        self._indexed.update(indices)
        self.term_of.update(zip(body.parameters, indices, strict=True))
        return self.listed(indices)

    def _dense(self, op: Op, inputs: list[Term], region: int, level: int) -> Term:
        def nest(body: Region, extents: Sequence[Term]) -> list[Term]:
            space = self._space(body, extents, region, level)
            results = self._body(body, region, level + len(extents))
            self._location = op.location
            return [space, *results]

        if op.name == "contract":
            left = self.term("Tabulate", (), *nest(op.regions[0], inputs[:2]))
            right = self.term("Tabulate", (), *nest(op.regions[1], inputs[1:]))
            extents = [self.term("Inside", (region,), extent) for extent in inputs]
            return self.term("Contract", (element_of(op.output.type),), *extents, left, right)
        if op.name == "tabulate":
            return self.term("Tabulate", (), *nest(op.regions[0], inputs))
        space, *coordinates, value = nest(op.regions[0], inputs[1:])
        if op.name in WRITES:
            at = self._at(coordinates, region)
            return self.term(op.name.capitalize(), (), inputs[0], space, at, value)
        combine = SCALAR_OPERATIONS[op.attributes["combine"]].constructor
        return self.term("Reduce", (op.output.type, combine), space, inputs[0], value)

    def _structured(self, op: Op, inputs: list[Term], parent: int) -> Sequence[Term]:
        if op.name == "branch" and (truth := self._truth(inputs[0])) is not None:
            return self._body(op.regions[0 if truth else 1], parent, 0)
        region = self.region_of[op] = self._control(op.name, parent, op.outputs)
        control, body = self.terms.controls[region], op.regions[0]
        control.attributes = op.attributes
        if op.name == "branch":
            control.header = inputs[0]
            first, second = self._body(body, region, 0), self._body(op.regions[1], region + 1, 0)
        elif op.name == "for":
            count = self.term("Inside", (parent,), inputs[0])
            control.header = self.term_of[body.parameters[0]] = self.term("Idx", (region,), count)
            fixed = self._carry(op, region)
            first, second = inputs[1:], self._body(body, region, 0)
        else:
            fixed = self._carry(op, region)
            first, (control.header, *second) = inputs, self._body(body, region, 0)
        control.slots = list(zip(first, second, strict=True))
        self._location = op.location
        if CLOCKED in op.attributes:
            self.terms.clocks[region] = region, None
            for slot, (_, parameter, _, _) in enumerate(slots_of(op)):
                if slot not in fixed and isinstance(parameter.type, Scalar):
                    self._tie(parameter, region, *control.slots[slot])
        return [
            # What no path changes is not the region's to give. Terms of one arm are held inside
            # it, so a term that both arms give belongs to neither.
            one
            if other == one and (op.name == "branch" or slot in fixed)
            else self.term("Out", (region, slot))
            for slot, (one, other) in enumerate(control.slots)
        ]

    def _opaque(self, op: Op, region: int) -> Sequence[Term]:
        types = tuple(wire.type for wire in op.outputs)
        key = op if op.regions else (op.name, repr(op.attributes), types)
        payload = self._payloads.setdefault(key, len(self._payloads))
        if payload == len(self.terms.opaque):
            self.terms.opaque.append(op)
        operands = self.listed([self.term_of[wire] for wire in op.reads])
        whole = self.term("Opaque", (payload,), self.term("Inside", (region,), operands))
        return [self.term("Result", (port,), whole) for port in range(len(types))]


def _is_rectangular(dense: Op) -> bool:
    """Whether no array or extent in it varies with its indices. Proofs of rules rely on that."""
    for body in dense.regions:
        outer = set(body.captures)
        for op in body.ops:
            if any(isinstance(wire.type, Array) for wire in op.outputs):
                return False
            if op.name in DENSE and not (outer >= {*extents_of(op, 0)} and _is_rectangular(op)):
                return False
    return True
