"""The invariants of the IR, checked between stages."""

import re
from collections.abc import Container, Iterable, Sequence
from functools import cache

from clef.hypergraph import convergence
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Hypergraph, Kind, Op, Region, Wire
from clef.hypergraph.objects import layout_of
from clef.hypergraph.operations import ON_MEMORY, ON_OBJECTS, ON_VALUES, SIGNATURES
from clef.hypergraph.scalars import (
    COMBINERS,
    FLOAT_PREDICATES,
    INTEGER_PREDICATES,
    SCALAR_OPERATIONS,
    converts,
    normalise,
)
from clef.hypergraph.types import (
    F64,
    I1,
    I64,
    Array,
    Buffer,
    Reference,
    Scalar,
    State,
    Type,
    Vector,
    element_of,
)


def verify(graph: Hypergraph) -> Hypergraph:
    """Return the graph, or raise `MalformedGraphError` at the first operation that is wrong."""
    verifier = _Verifier(graph)
    for function in graph.functions:
        verifier.region(function.body, None, set())
        if function.attributes.get("dialect") == "gpu":
            convergence.check(function.body, set())
    for fact in graph.facts:
        _demand(None, verifier.defined.issuperset(fact.members), "a fact names an unknown wire")
    return graph


def _demand(op: Op | None, condition: object, problem: str) -> None:
    if not condition:
        raise MalformedGraphError(
            f"{op.name}: {problem}" if op else problem, op.location if op else None
        )


def _types(wires: Iterable[Wire]) -> list[Type]:
    return [wire.type for wire in wires]


def _letter(type_: Type) -> str:
    letters = {Array: "a", Buffer: "b", Reference: "r", State: "w"}
    return "n" if type_ is I64 else "c" if type_ is I1 else letters.get(type(type_), "s")


@cache
def _pattern(ports: str) -> re.Pattern[str]:
    return re.compile(ports.replace("s", "[snc]").replace("x", "."))


def _only_read(op: Op) -> list[Wire]:
    if op.name not in ("peek", "call") and "." not in op.name:
        return []
    return [w for w in op.inputs if isinstance(w.type, State) and w.type not in _types(op.outputs)]


class _Verifier:
    def __init__(self, graph: Hypergraph) -> None:
        self.graph = graph
        self.bodies = {function.name: function.body for function in graph.functions}
        self.visible: set[Wire] = set()
        self.defined: set[Wire] = set()

    def define(self, op: Op | None, wires: Sequence[Wire]) -> None:
        for wire in wires:
            _demand(op, wire not in self.defined, "a wire is defined twice")
            self.defined.add(wire)
            self.visible.add(wire)

    def region(self, region: Region, owner: Op | None, spent: set[Wire]) -> None:
        """`spent` gains the state wires that the region consumes."""
        self.define(owner, region.parameters)
        ordered = region.kind in (Kind.ACYCLIC, Kind.CONVERGENT)
        if not ordered:
            for op in region.ops:
                self.define(op, op.outputs)
        for op in region.ops:
            self.use(op, op.inputs, spent, reading=_only_read(op))
            self.regions(op, spent)
            if op.name in SCALAR_OPERATIONS:
                _check_scalar(op)
            elif op.name in SIGNATURES:
                self.structure(op)
            else:
                _demand(op, "." in op.name, "no such operation")
            if ordered:
                self.define(op, op.outputs)
        self.use(owner, region.results, spent)
        self.visible.difference_update(region.parameters, *(op.outputs for op in region.ops))

    def regions(self, op: Op, spent: set[Wire]) -> None:
        taken: set[Wire] = set()
        for region in op.regions:
            inner: set[Wire] = set()
            self.region(region, op, inner)
            outer = inner & self.visible
            once = op.name in ("branch", "concurrent") or "." in op.name
            _demand(op, once or not outer, "a repeated region consumes an outer state wire")
            _demand(op, op.name == "branch" or not outer & taken, "regions share a state wire")
            taken |= outer
        _demand(op, not taken & spent, "a state wire has two consumers")
        spent |= taken

    def use(
        self, op: Op | None, wires: Sequence[Wire], spent: set[Wire], reading: Container[Wire] = ()
    ) -> None:
        for wire in wires:
            _demand(op, wire in self.visible, "a wire is used where it is not defined")
            if isinstance(wire.type, State) and wire not in reading:
                _demand(op, wire not in spent, "a state wire has two consumers")
                spent.add(wire)

    def structure(self, op: Op) -> None:
        signature = SIGNATURES[op.name]
        inputs, outputs = _types(op.inputs), _types(op.outputs)
        banned = (ON_VALUES, ON_OBJECTS) if self.graph.scheduled else (ON_MEMORY,)
        is_early_or_late = any(op.name in each for each in banned)
        _demand(op, not is_early_or_late, "the operation does not belong to this stage")
        for ports, types in ((signature.inputs, inputs), (signature.outputs, outputs)):
            _demand(op, _pattern(ports).fullmatch("".join(map(_letter, types))), "wrong ports")
        _demand(op, signature.regions in (None, len(op.regions)), "wrong number of regions")
        for name in signature.attributes:
            _demand(op, name in op.attributes, f"the attribute {name!r} is missing")
        found = [(_types(each.parameters), _types(each.results)) for each in op.regions]
        _demand(op, self.agrees(op, inputs, outputs, found), "the types do not agree")

    def agrees(
        self,
        op: Op,
        inputs: list[Type],
        outputs: list[Type],
        regions: list[tuple[list[Type], list[Type]]],
    ) -> bool:
        indices = [I64] * (len(inputs) - 1)
        match op.name, inputs, outputs:
            case "for", _, _:
                return inputs[1:] == outputs and regions == [(inputs, outputs)]
            case "loop", _, _:
                return inputs == outputs and regions == [(inputs, [I1, *outputs])]
            case "delay" | "feedback", _, _:
                return {*inputs[-2:]} == {*outputs}
            case "branch", _, _:
                return regions == [([], outputs)] * 2
            case "concurrent", _, _:
                given = [type_ for _, results in regions for type_ in results]
                return given == outputs and not any(parameters for parameters, _ in regions)
            case "constant", _, [type_]:
                value, element = op.attributes["value"], element_of(type_)
                if type(value) is not (float if element.is_float else int):
                    return False
                return repr(normalise(element, value)) == repr(value)
            case "extent", [Array(_, rank)], _:
                return op.attributes["axis"] in range(rank)
            case "bitcast", _, _:
                return {*inputs, *outputs} == {I64, F64}
            case "parallel", _, _:
                return regions == [([I64], [])]
            case "call", _, _:
                body = self.bodies.get(op.attributes["callee"])
                expected = body and (_types(body.parameters), _types(body.results))
                return expected == (inputs, outputs)
            case "start", _, _:
                body = self.bodies.get(op.attributes["callee"])
                wanted = (
                    [t for t in _types(body.parameters) if type(t) is not State] if body else None
                )
                return wanted == inputs
            case "field", _, _:
                letter: str = op.attributes["layout"][op.attributes["position"]]
                return layout_of(outputs) == letter
            case "check", _, _:
                return op.attributes["code"] in range(1, len(self.graph.failures) + 1)
            case "index" | "gather", [Array(element, rank), *_], _:
                return len(indices) == rank and outputs == [element]
            case "tabulate", _, [Array(element, rank)]:
                return len(inputs) == rank and regions == [(inputs, [element])]
            case "reduce", [initial, *_], _:
                combine, form = op.attributes["combine"], ("integer", "float")
                combines = combine in COMBINERS and (
                    SCALAR_OPERATIONS[combine].form == form[element_of(initial).is_float]
                )
                return combines and outputs == [initial] and regions == [(indices, outputs)]
            case "update" | "scatter", [Array(element, rank), *_], _:
                return outputs == inputs[:1] and regions == [(indices, [*[I64] * rank, element])]
            case "contract", _, [Array(element, rank)]:
                return rank == 2 and regions == [([I64, I64], [element])] * 2
            case ("load", [Buffer(held), *_], [moved]) | ("store", [moved, Buffer(held), *_], _):
                return held == (moved.element if isinstance(moved, Vector) else moved)
        return True


def _check_scalar(op: Op) -> None:
    operation = SCALAR_OPERATIONS[op.name]
    inputs = _types(op.inputs)
    _demand(op, len(inputs) == operation.arity and len(op.outputs) == 1, "wrong ports")
    result = op.output.type
    _demand(op, all(isinstance(each, Scalar | Vector) for each in (*inputs, result)), "not scalar")
    source, target = element_of(inputs[-1]), element_of(result)
    match operation.form:
        case "integer" | "float":
            right = {*inputs} == {result} and target.is_float == (operation.form == "float")
        case "select":
            right = element_of(inputs[0]) is I1 and inputs[1] == inputs[2] == result
        case "compare":
            allowed = FLOAT_PREDICATES if op.name == "cmpf" else INTEGER_PREDICATES
            right = inputs[0] == inputs[1] and target is I1
            right &= op.attributes.get("predicate") in allowed
            right &= source.is_float == (op.name == "cmpf")
        case "convert":
            right = converts(op.name, source, target)
    _demand(op, right, "the types do not agree")
