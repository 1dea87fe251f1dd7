"""Graph regions: a module's own block, and CIRCT's `hw.module` with `comb` and `seq.compreg`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from clef.frontends.mlir import arithmetic
from clef.frontends.mlir.frame import Frame, Module, type_of
from clef.frontends.mlir.generic import Block, Operation, members
from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.cycles import rewired
from clef.hypergraph.graph import Kind, Region, Wire
from clef.hypergraph.modules import MODULAR, WHOLE, container
from clef.hypergraph.operations import DELAY, PINNED
from clef.hypergraph.scalars import INTEGER_PREDICATES
from clef.hypergraph.types import Foreign, Scalar, Type, element_of

OWN = {name: own for own, name in (MODULAR | WHOLE).items()}
_WIRING = ("extract", "concat", "replicate", "parity", "reverse", "icmp")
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
        constants = [op for op in operations if op.name in ("hw.constant", "arith.constant")]
        others = [op for op in operations if op.name not in ("hw.constant", "arith.constant")]
        for op in constants:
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
        if op.name == "arith.constant" or arithmetic.own_name(op):
            value = arithmetic.scalar(self, op, self[op.operands], element_of(types[0]))
            return [value] if value else self.keep(op)
        return self.keep(op)

    def _combinational(self, op: Operation, type_: Scalar) -> Wires | None:
        builder, inputs, name = self.builder, self[op.operands], op.name.removeprefix("comb.")
        if not op.attributes.keys() <= _UNDERSTOOD:
            return None
        if op.name == "hw.constant":
            return [builder.constant(arithmetic.number_in(op.attributes["value"], type_), type_)]
        if op.dialect != "comb" or not inputs:
            return None
        is_whole = op.operand_types[-1] == inputs[-1].type
        if (own := OWN.get(name, "")) in MODULAR and len(inputs) > 1:
            return [reduce(lambda a, b: builder.scalar(own, a, b), inputs)]
        if name == "mux":
            return [builder.select(*inputs)]
        parameter = (
            op.number(key) if (key := {"icmp": "predicate", "extract": "lowBit"}.get(name)) else 0
        )
        if name == "icmp" and is_whole and parameter < len(INTEGER_PREDICATES):
            return [builder.compare(INTEGER_PREDICATES[parameter], *inputs)]
        # A division by zero has no value there, and ours has.
        if (
            own in WHOLE
            and is_whole
            and (name[:2] == "sh" or builder.constants.get(inputs[1], 0) > 0)
        ):
            return [builder.scalar(own, *inputs)]
        if own or name in _WIRING:
            return self.keep(op, pure=True, parameter=parameter)
        return None

    def _register(self, op: Operation) -> Wires | None:
        """Its reset is synchronous, so it is a choice of the next value."""
        builder, type_ = self.builder, self.type_of(op.result_types[0]) if op.results else None
        sizes = op.numbers("operandSegmentSizes") if "operandSegmentSizes" in op.attributes else []
        if not (
            isinstance(type_, Scalar)
            and sizes in ([1, 1, r, r, i] for r in (0, 1) for i in (0, 1))
            and sum(sizes) == len(op.operands)
            and op.operand_types[1] == "!seq.clock"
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
            own = (e for e in members(op.properties[2:-2]) if not e.startswith("operandSeg"))
            attributes[PINNED] = (
                op.result_types[0],
                "".join(f"{each}, " for each in own),
                op.discardable,
            )
        return builder.add(DELAY, [self.values[clock], first, following], [type_], attributes)


def _initial_value(op: Operation) -> dict[str, int]:
    names = [each.name for each in op.walk()] if op.name == "seq.initial" else []
    if names != ["seq.initial", "hw.constant", "seq.yield"] or len(op.results) != 1:
        return {}
    constant = op.regions[0][0].operations[0]
    return {op.results[0]: arithmetic.number_in(constant.attributes["value"], container(64))}
