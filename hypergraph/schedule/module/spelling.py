"""Scalars, control and kept operations as text, on wires that have MLIR's own types.

Our wires do not tell an index from an i64, nor a tensor's sizes. So each value has whatever type
its operands suggest, and is cast, where it is defined, to any other that a reader needs.
"""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from clef.hypergraph.builder import Wires
from clef.hypergraph.errors import Refusal
from clef.hypergraph.graph import NOWHERE, Function, Kind, Op, Region, Wire
from clef.hypergraph.modules import KEPT, PARTIAL, TEXT, literal, shape_in, tensor_text
from clef.hypergraph.operations import FEEDBACK, values_in
from clef.hypergraph.scalars import IN_MATH, SCALAR_OPERATIONS, Number
from clef.hypergraph.types import I64, Array, Foreign

type Block = Callable[[str, Sequence[Wire], "Spelling | None"], Region]


def text_of(value: Wire) -> str:
    assert isinstance(value.type, Foreign)
    return value.type.text


def listed(prefix: str, count: int, start: int = 0) -> str:
    return ", ".join(f"${{{prefix}{at}}}" for at in range(start, start + count))


class Spelling:
    """Of one function. A *wire* is the extracted graph's, and a *value* is the schedule's."""

    def __init__(
        self,
        functions: Mapping[str, Function],
        flags: Mapping[Any, str],
        block: Block,
        outer: "Spelling | None",
    ) -> None:
        self._functions, self._flags, self._block = functions, flags, block
        self.values: dict[Wire, Wire] = {}
        self.constants: dict[Wire, Number] = {}
        self.ops: list[Op] = []
        self.location = NOWHERE
        self._top = self.ops
        self._home: dict[Wire, list[Op]] = outer._home if outer else {}
        self._made: dict[object, Wire] = {}

    def function(self, function: Function, captured: Wires) -> Region:
        body, attributes = function.body, function.attributes
        arguments = [self.parameter(text) for text in attributes["arguments"]]
        self.values.update(zip(values_in(body.parameters), [*arguments, *captured], strict=True))
        self.definition = body.definitions()
        if body.kind is Kind.GRAPH:
            self.graph(body, attributes["gives"])
        else:
            self.inline(body)
        if "ending" in attributes:
            pairs = zip(values_in(body.results), attributes["gives"], strict=True)
            self.add(attributes["ending"], [self.typed(*pair) for pair in pairs])
        return Region(tuple(arguments), tuple(self.ops), (), body.kind)

    def graph(self, body: Region, gives: Sequence[str]) -> None:
        """Each wire has its type from the start, so an operation may come before its operands."""
        ahead = {}
        for op in body.ops:
            if op.name in ("constant", "undefined"):
                self.op(op)
                continue
            for at, wire in enumerate(op.outputs):
                text = op.attributes["results"][at] if op.name == KEPT else self.graph_type(wire)
                ahead[wire] = self.values[wire] = self.parameter(text)
        # Kept operations stay in their order, after the rest.
        for op in sorted(
            (op for op in body.ops if op.name not in ("constant", "undefined")),
            key=lambda op: op.name == KEPT,
        ):
            self.location = op.location
            if self.op(op):
                self.ops[-1] = replace(self.ops[-1], outputs=tuple(ahead[w] for w in op.outputs))

    def graph_type(self, wire: Wire) -> str:
        return text_of(wire) if isinstance(wire.type, Foreign) else str(wire.type)

    def parameter(self, text: str) -> Wire:
        self._home[value := Wire(Foreign(text))] = self.ops
        return value

    def add(
        self,
        text: str,
        inputs: Wires = (),
        types: Sequence[str] = (),
        regions: Sequence[Region] = (),
    ) -> Wires:
        outputs = tuple(map(self.parameter, types))
        self.ops.append(
            Op(TEXT, tuple(inputs), outputs, {"text": text}, tuple(regions), self.location)
        )
        return outputs

    def value(self, text: str, inputs: Wires, type_: str) -> Wire:
        return self.add(f"$o0 = {text}", inputs, [type_])[0]

    def generic(
        self,
        name: str,
        inputs: Wires,
        types: Sequence[str] = (),
        properties: str = "",
        regions: Sequence[Region] = (),
        more: str = "",
    ) -> Wires:
        gaps = ", ".join(f"{{\n${{r{at}}}\n}}" for at in range(len(regions)))
        parts = [
            f"{listed('o', len(types))} = " * bool(types),
            f'"{name}"({listed("i", len(inputs))})',
            literal(f" <{{{properties}}}>") * bool(properties),
            f" ({gaps})" * bool(gaps),
            literal(f" {more} : ({', '.join(map(text_of, inputs))}) -> ({', '.join(types)})"),
        ]
        return self.add("".join(parts), inputs, types, regions)

    @contextmanager
    def within(self, ops: list[Op]) -> Iterator[list[Op]]:
        outer, self.ops, place = self.ops, ops, self.location
        yield ops
        self.ops, self.location = outer, place

    def once(self, key: object, home: Wire | None, make: Callable[[], Wire]) -> Wire:
        """A value that stands beside `home`, or else at the top."""
        if key not in self._made:
            with self.within(self._home[home] if home else self._top):
                self._made[key] = make()
        return self._made[key]

    def constant(self, number: Number, text: str) -> Wire:
        word = str(number)
        if text[0] == "f":
            word = "0x" + struct.pack(">f" if text == "f32" else ">d", number).hex().upper()
        return self.once(
            (word, text), None, lambda: self.value(f"arith.constant {word} : {text}", (), text)
        )

    def type_now(self, wire: Wire) -> str:
        return str(wire.type) if wire in self.constants else text_of(self.values[wire])

    def typed(self, wire: Wire, text: str | None = None) -> Wire:
        if wire in self.constants:
            return self.constant(self.constants[wire], text or str(wire.type))
        return self.cast(self.values[wire], text) if text else self.values[wire]

    def cast(self, value: Wire, text: str) -> Wire:
        if (old := text_of(value)) == text:
            return value
        name = "tensor.cast" if old.startswith("tensor") else "arith.index_cast"
        return self.once((value, text), value, lambda: self.generic(name, [value], [text])[0])

    def region(self, types: Sequence[str], body: Callable[..., object]) -> Region:
        with self.within([]) as ops:
            body(*(parameters := [self.parameter(text) for text in types]))
        return Region(tuple(parameters), tuple(ops), ())

    def inline(self, region: Region, arguments: Wires | None = None) -> list[Wire]:
        """The wires that it gives."""
        if arguments is not None:
            self.values.update(zip(values_in(region.parameters), arguments, strict=True))
        for op in region.ops:
            self.location = op.location
            if (made := self.op(op)) or op.name not in ("constant", "undefined"):
                self.values.update(zip(values_in(op.outputs), made, strict=True))
        return values_in(region.results)

    def op(self, op: Op) -> Wires:
        inputs = values_in(op.inputs)
        if op.name in SCALAR_OPERATIONS or op.name == PARTIAL:
            return [self.scalar(op, op.attributes.get("operation", op.name), inputs)]
        match op.name:
            case "constant" | "undefined":
                self.constants[op.output] = op.attributes.get("value", 0)
                return []
            case "call":
                callee = self._functions[op.attributes["callee"]].attributes
                given = [
                    self.typed(*pair) for pair in zip(inputs, callee["arguments"], strict=True)
                ]
                return self.generic(
                    "func.call", given, callee["gives"], f"callee = @{callee['symbol']}"
                )
            case "branch":
                return self._branch(op)
            case "for" | "loop":
                return self._loop(op)
            case name if name == FEEDBACK:
                value = self.values[inputs[0]]
                return self.generic(
                    "arith.select", [self.constant(1, "i1"), value, value], [text_of(value)]
                )
            case name if name == KEPT:
                pairs = zip(inputs, op.attributes["operands"], strict=True)
                given = [self.typed(*pair) for pair in pairs]
                regions = [
                    self._block(name, [given[at] for at in taken], self)
                    for name, taken in op.attributes["bodies"]
                ]
                return self.add(op.attributes["text"], given, op.attributes["results"], regions)
        raise Refusal(f"the rules made the operation {op.name}, which MLIR lacks", op.location)

    def scalar(self, op: Op, name: str, inputs: Wires) -> Wire:
        form, result = SCALAR_OPERATIONS[name].form, str(op.output.type)
        data = inputs[form == "select" :]
        kinds = {self.type_now(wire) for wire in data if wire not in self.constants}
        own = (
            "index"
            if kinds == {"index"} and (form != "convert" or name == "trunci")
            else str(data[0].type)
        )
        given = [self.typed(wire, own if wire in data else None) for wire in inputs]
        operands, flags = listed("i", len(given)), self._flags.get((name, op.location))
        head = f"{'math' if name in IN_MATH else 'arith'}.{name}"
        tail = f" fastmath<{flags}> : {own}" if flags else f" : {own}"
        if form == "convert":
            head = "arith.index_cast" if own == "index" else head
            return self.value(f"{head} {operands} : {own} to {result}", given, result)
        if form == "compare":
            return self.value(
                f"{head} {op.attributes['predicate']}, {operands}{tail}", given, result
            )
        return self.value(f"{head} {operands}{tail}", given, own)

    def _joined(self, wire: Wire, one: str, other: str) -> str:
        """A type that a value of either can be cast to."""
        if one == other or not isinstance(wire.type, Array):
            return "index" if "index" in (one, other) else one
        pairs = zip(shape_in(one), shape_in(other), strict=True)
        return tensor_text(tuple(a if a == b else "?" for a, b in pairs), wire.type)

    def _branch(self, op: Op) -> Wires:
        arms, given = [], []
        for region in op.regions:
            with self.within([]) as ops:
                given.append(self.inline(region))
            arms.append(ops)
        types = [
            self._joined(a, self.type_now(a), self.type_now(b)) for a, b in zip(*given, strict=True)
        ]
        for ops, wires in zip(arms, given, strict=True):
            with self.within(ops):
                self.generic(
                    "scf.yield", [self.typed(*pair) for pair in zip(wires, types, strict=True)]
                )
        regions = [Region((), tuple(ops), ()) for ops in arms]
        if not types and len(arms[1]) == 1:
            text = '"scf.if"($i0) ({\n$r0\n}, {}) : (i1) -> ()'
            return self.add(text, [self.typed(op.inputs[0])], (), regions[:1])
        return self.generic("scf.if", [self.typed(op.inputs[0])], types, regions=regions)

    def _loop(self, op: Op) -> Wires:
        is_counted, body = op.name == "for", op.regions[0]
        initial = values_in(op.inputs[is_counted:])
        types = [*map(self.type_now, initial)]
        while True:
            # A tensor keeps the sizes that it starts with only if the body gives it back with them.
            with self.within([]) as ops:
                parameters = [*map(self.parameter, ["index"] * is_counted + types)]
                results = self.inline(body, parameters)
            following = results[not is_counted :]
            wider = [
                self._joined(wire, text, self.type_now(wire))
                if isinstance(wire.type, Array)
                else text
                for wire, text in zip(following, types, strict=True)
            ]
            if wider == types:
                break
            types = wider
        with self.within(ops):
            pairs = zip(results, ["i1"] * (not is_counted) + types, strict=True)
            self.generic(
                "scf.yield" if is_counted else "scf.condition", [self.typed(*p) for p in pairs]
            )
        regions = [Region(tuple(parameters), tuple(ops), ())]
        inputs = [self.typed(*pair) for pair in zip(initial, types, strict=True)]
        if is_counted:
            return self.generic(
                "scf.for", [*self.bounds(op.inputs[0]), *inputs], types, regions=regions
            )
        regions.append(self.region(types, lambda *values: self.generic("scf.yield", values)))
        return self.generic("scf.while", inputs, types, regions=regions)

    def bounds(self, count: Wire) -> Wires:
        assert count.type is I64
        return [self.constant(0, "index"), self.typed(count, "index"), self.constant(1, "index")]
