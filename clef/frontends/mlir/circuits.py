"""Graph regions: a module's own block, and CIRCT's `hw.module` with `comb` and `seq.compreg`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import compress

from clef.frontends.mlir import arithmetic
from clef.frontends.mlir.frame import Frame, Module, type_of
from clef.frontends.mlir.generic import Block, Operation, members
from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.cycles import rewired
from clef.hypergraph.graph import Kind, Region, Wire
from clef.hypergraph.modules import MODULAR, WHOLE, container
from clef.hypergraph.operations import DELAY, PINNED
from clef.hypergraph.scalars import INTEGER_PREDICATES
from clef.hypergraph.types import I64, Foreign, Scalar, Type, element_of

OWN = {name: own for own, name in (MODULAR | WHOLE).items()}
_INTEGER = re.compile(r"true|false|-?\d+ : i\d+")
_PARAMETERS = {"comb.icmp": "predicate", "comb.extract": "lowBit", "hw.constant": "value"}
# Those after our ten ask about unknown bits.
_PREDICATES = 14
_UNDERSTOOD = {"twoState", "sv.namehint", "value", "predicate", "lowBit"}
_OF_A_REGISTER = {"name", "sv.namehint", "operandSegmentSizes"}


class GraphFrame(Frame):
    """Every use of a value is a wire of its own until the end, so that order leaves no trace."""

    def __init__(self, module: Module, *, is_circuit: bool) -> None:
        super().__init__(module, lambda _, op: self._translated(op))
        self.builder, self._is_circuit = Builder(fold=False), is_circuit
        self._initial: dict[str, int] = {}

    def type_of(self, text: str) -> Type:
        if self._is_circuit:
            width = re.fullmatch(r"i([1-9]\d?)", text)
            return container(int(width[1])) if width and int(width[1]) <= 64 else Foreign(text)
        own = type_of(text)
        return own if isinstance(own, Scalar) and text != "index" else Foreign(text)

    def is_constant(self, name: str) -> bool:
        return False

    def region(
        self, block: Block, operations: Sequence[Operation], results: Sequence[str]
    ) -> Region:
        builder, real = self.builder, dict[Wire, Wire]()
        for name, text in block.arguments.items():
            self.values[name] = builder.parameter(self.type_of(text))
        others = [op for op in operations if not _is_constant(op)]
        for op in filter(_is_constant, operations):
            self.add(op)
        for op in others:
            self._initial.update(_initial_value(op))
            for name, text in zip(op.results, op.result_types, strict=True):
                self.values[name] = Wire(self.type_of(text))
                builder.home[self.values[name]] = builder.root
        for op in others:
            builder.location = op.location
            real.update(zip(self[op.results], self._translated(op), strict=True))
        region = builder.root.close([real.get(wire, wire) for wire in self[results]])
        return replace(region, ops=tuple(rewired(op, real) for op in region.ops), kind=Kind.GRAPH)

    def _translated(self, op: Operation) -> Wires:
        types = [self.type_of(text) for text in (*op.result_types, *op.operand_types)]
        if op.results and op.results[0] in self._initial:
            return self.keep(op, pure=True)
        if self._is_circuit and op.name == "seq.compreg":
            return self._register(op) or self.keep(op)
        if len(op.results) != 1 or op.regions or not all(isinstance(t, Scalar) for t in types):
            return self.keep(op)
        if self._is_circuit:
            return self._combinational(op, element_of(types[0])) or self.keep(op)
        if not op.is_marked and (op.name == "arith.constant" or arithmetic.own_name(op)):
            value = arithmetic.scalar(self, op, self[op.operands], element_of(types[0]))
            return [value] if value else self.keep(op)
        return self.keep(op)

    def _combinational(self, op: Operation, type_: Scalar) -> Wires | None:
        builder, inputs, name = self.builder, self[op.operands], op.name.removeprefix("comb.")
        parameter = _parameter(op)
        if parameter is None or not op.attributes.keys() <= _UNDERSTOOD or not _fits(op, parameter):
            return None
        if op.name == "hw.constant":
            return [builder.constant(parameter, type_)]
        is_whole = op.operand_types[-1] == inputs[-1].type
        if (own := OWN.get(name, "")) in MODULAR and len(inputs) > 1:
            return [reduce(lambda a, b: builder.scalar(own, a, b), inputs)]
        if name == "mux":
            return [builder.select(*inputs)]
        if name == "icmp" and is_whole and parameter < len(INTEGER_PREDICATES):
            return [builder.compare(INTEGER_PREDICATES[parameter], *inputs)]
        # A division by zero has no value there, and ours has.
        if (
            own in WHOLE
            and is_whole
            and (name[:2] == "sh" or builder.constants.get(inputs[1], 0) > 0)
        ):
            return [builder.scalar(own, *inputs)]
        return self.keep(op, pure=True, parameter=parameter)

    def _register(self, op: Operation) -> Wires | None:
        """Its reset is synchronous, so it is a choice of the next value."""
        if len(op.results) != 1 or op.regions:
            return None
        builder, type_ = self.builder, self.type_of(text := op.result_types[0])
        wanted = text, "!seq.clock", "i1", text, f"!seq.immutable<{text}>"
        sizes = op.numbers("operandSegmentSizes") if "operandSegmentSizes" in op.attributes else []
        if not (
            isinstance(type_, Scalar)
            and sizes in ([1, 1, r, r, i] for r in (0, 1) for i in (0, 1))
            and op.operand_types == [*compress(wanted, sizes)]
        ):
            return None
        (data,), (clock,), reset, value, initial = op.segments()
        if initial and initial[0] not in self._initial:
            return None
        first = (
            builder.constant(self._initial[initial[0]], type_)
            if initial
            else builder.pure("undefined", (), type_)
        )
        following = builder.select(*self[[*reset, *value, data]]) if reset else self.values[data]
        attributes: dict[str, object] = {
            "name": op.attributes.get("name", ""),
            "has_reset": bool(reset),
        }
        if not op.attributes.keys() <= _OF_A_REGISTER:
            own, more = (
                [each for each in members(listed) if not each.startswith("operandSegmentSizes")]
                for listed in (op.properties[2:-2], op.discardable[1:-1])
            )
            attributes[PINNED] = text, "".join(f"{e}, " for e in own), f"{{{', '.join(more)}}}"
        return builder.add(DELAY, [self.values[clock], first, following], [type_], attributes)


def _is_constant(op: Operation) -> bool:
    return op.name in ("hw.constant", "arith.constant") and not (op.operands or op.regions)


def _parameter(op: Operation) -> int | None:
    """None if it needs one, and has no integer there."""
    if op.name not in _PARAMETERS:
        return 0
    text = op.attributes.get(_PARAMETERS[op.name], "")
    return int(arithmetic.number_in(text, I64)) if _INTEGER.fullmatch(text) else None


def _fits(op: Operation, parameter: int) -> bool:
    """Whether it is known and has the ports that CIRCT asks for, which MLIR has not checked."""
    *given, made = (int(text[1:]) for text in (*op.operand_types, *op.result_types))
    match op.name.split("."), given:
        case ["hw", "constant"], []:
            return True
        case ["comb", "add" | "mul" | "and" | "or" | "xor"], _:
            return {*given} == {made}
        case ["comb", "mux"], _:
            return given == [1, made, made]
        case ["comb", "icmp"], [left, right]:
            return left == right and made == 1 and 0 <= parameter < _PREDICATES
        case ["comb", "extract"], [whole]:
            return 0 <= parameter <= whole - made
        case ["comb", "concat"], _:
            return sum(given) == made
        case ["comb", "replicate"], [part]:
            return not made % part
        case ["comb", "parity"], [_]:
            return made == 1
        case ["comb", "reverse"], _:
            return given == [made]
        case ["comb", name], _:
            return name in OWN and given == [made, made]
    return False


def _initial_value(op: Operation) -> dict[str, int]:
    names = [each.name for each in op.walk()] if op.name == "seq.initial" else []
    if names != ["seq.initial", "hw.constant", "seq.yield"] or len(op.results) != 1:
        return {}
    value = _parameter([*op.walk()][1])
    return {} if value is None else {op.results[0]: value}
