"""A term's value from the reference interpreter, in the program that extraction would build."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from clef.hypergraph.elaborate import Elaborator
from clef.hypergraph.graph import NOWHERE, PROGRAM, Failure, Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.interpreter import Interpreter
from clef.hypergraph.machine import ArrayValue, storage_dtype
from clef.hypergraph.terms import Control, Node, Term, Terms
from clef.hypergraph.types import I64, Array
from clef.hypergraph.verifier import verify
from clef.proofs.soundness.evaluation import Datum, Environment, Evaluator, Value, element_type
from clef.proofs.soundness.inference import OPAQUE, ir_type
from clef.proofs.soundness.language import BINDERS, CONSTANTS, TYPES, RegionTerms, Table, members
from clef.proofs.syntax import Call, Expression

_FUNCTION = -1
# The indices and the carried values that the program itself binds.
type _Bound = frozenset[tuple[str, int]]
_KINDS = {"For": "for", "Repeat": "loop", "Branch": "branch"}


def interpret(term: Expression, where: Environment, regions: Mapping[int, RegionTerms]) -> Value:
    if isinstance(term, Call) and term.head in ("Nil", "Cons"):
        return [interpret(each, where, regions) for each in members(term)]
    if isinstance(term, Call) and term.head == "Inside":
        return interpret(term.arguments[1], where, regions)
    if isinstance(term, Call) and term.head == "Opaque":
        ports = range(len(OPAQUE[term.arguments[0]][1]))
        return [interpret(Call("Result", (port, term)), where, regions) for port in ports]
    program = _Program(where, regions)
    program.terms.controls[_FUNCTION].slots = [(program.term(term, _FUNCTION, frozenset()),)]
    pair = (Wire(I64), Wire(I64))
    functions = (
        Function(PROGRAM, Region((), (), ())),
        Function("swap", Region(pair, (), pair[::-1])),
    )
    outline = Hypergraph(functions, (Failure("", "", NOWHERE),))
    graph = verify(Elaborator(program.terms).graph(outline))
    (value,) = Interpreter(graph, io.StringIO()).call(PROGRAM, program.arguments)
    element = element_type(term, regions)
    if not isinstance(value, ArrayValue):
        return Datum(element, value)
    data = value.numpy()
    return Table(element, data.shape, {at: data.item(at) for at in np.ndindex(data.shape)})


class _Program:
    """Every constant, and all that the environment gives, is a parameter of the function."""

    def __init__(self, where: Environment, regions: Mapping[int, RegionTerms]) -> None:
        self.where, self.regions = where, regions
        self.terms = Terms(functions={PROGRAM: _FUNCTION})
        self.terms.controls[_FUNCTION] = Control("function", None, [], NOWHERE)
        self.arguments: list[Any] = []

    def node(self, head: str, literals: tuple[Any, ...], *children: Term) -> Term:
        self.terms.nodes[len(self.terms.nodes)] = Node(head, literals, children)
        return len(self.terms.nodes) - 1

    def given(self, value: Value) -> Term:
        types = self.terms.controls[_FUNCTION].types
        if isinstance(value, Table):
            data = np.array([*value.cells.values()], storage_dtype(value.element))
            self.arguments.append(ArrayValue(data.reshape(value.shape)))
            types.append(Array(value.element, len(value.shape)))
        else:
            self.arguments.append(value.number)
            types.append(value.type)
        return self.node("Param", (_FUNCTION, len(types) - 1))

    def term(self, term: Expression, region: int, bound: _Bound) -> Term:
        match term:
            case Table():
                return self.given(term)
            case Call(head) if head in CONSTANTS:
                return self.given(Evaluator({}).value(term, {}))
            case Call("Idx" | "Param" as head, (binder, _)) if (head, binder) not in bound:
                return self.given(Evaluator(self.regions).value(term, self.where))
            case Call("Idx", (binder, _)):
                # Only a space's own members are asked for their extents.
                return self.node("Idx", (binder,))
            case Call("Inside", (_, inner)):
                return self.term(inner, region, bound)
            case Call("Out", (number, _)):
                self.control(number, region, bound)
            case Call("Opaque", (operation, operands)):
                inputs, outputs = (
                    tuple(Wire(ir_type(t)) for t in each) for each in OPAQUE[operation]
                )
                self.terms.opaque.append(
                    Op(operation, inputs, outputs, {"code": 1, "callee": "swap"})
                )
                payload = len(self.terms.opaque) - 1
                return self.node("Opaque", (payload,), self.term(operands, region, bound))
        return self.compound(term, region, bound)

    def compound(self, term: Call, region: int, bound: _Bound) -> Term:
        at, inside = BINDERS.get(term.head, (None, ()))
        indices = [] if at is None else [each.arguments for each in members(term.arguments[at])]
        literals, children = [], []
        for position, argument in enumerate(term.arguments):
            if position == at:
                space = self.node("Nil", ())
                for binder, extent in reversed(indices):
                    space = self.node("Cons", (), self.index(binder, extent, region, bound), space)
                children.append(space)
            elif isinstance(argument, Call) and argument.head in TYPES:
                literals.append(TYPES[argument.head])
            elif isinstance(argument, Call | Table):
                inner = bound.union(("Idx", b) for b, _ in indices) if position in inside else bound
                children.append(self.term(argument, region, inner))
            else:
                literals.append(argument)
        if term.head in ("Index", "Gather"):
            children[1] = self.node("Inside", (region,), children[1])
        return self.node(term.head, tuple(literals), *children)

    def index(self, binder: int, extent: Expression, region: int, bound: _Bound) -> Term:
        return self.node(
            "Idx", (binder,), self.node("Inside", (region,), self.term(extent, region, bound))
        )

    def control(self, number: int, parent: int, bound: _Bound) -> None:
        if number in self.terms.controls:
            return
        found, inner = self.regions[number], bound | {("Idx", number), ("Param", number)}
        control = Control(_KINDS[found.kind], parent, [*found.types], NOWHERE)
        self.terms.controls[number] = control
        if found.kind == "Branch":
            control.header = self.term(found.header, parent, bound)
            places = [(number, bound), (number + 1, bound)]
        else:
            places = [(parent, bound), (number, inner)]
            control.header = (
                self.index(number, found.extent, parent, bound)
                if found.kind == "For"
                else self.term(found.header, number, inner)
            )
        control.slots = [
            tuple(self.term(term, *place) for term, place in zip(slot, places, strict=True))
            for slot in found.slots
        ]
