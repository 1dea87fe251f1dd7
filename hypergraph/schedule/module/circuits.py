"""A circuit as `comb` and `seq`. Each value has only as many bits as its readers need."""

from collections import defaultdict
from collections.abc import Sequence

from clef.hypergraph.builder import Wires
from clef.hypergraph.errors import Refusal
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.modules import KEPT, MODULAR, WHOLE
from clef.hypergraph.operations import DELAY, FEEDBACK, PINNED
from clef.hypergraph.scalars import INTEGER_PREDICATES, SCALAR_OPERATIONS, Number, evaluate
from clef.hypergraph.schedule.module.spelling import Spelling, text_of
from clef.hypergraph.types import Scalar, element_of

_EXTREMES = {"minsi": "slt", "maxsi": "sgt", "minui": "ult", "maxui": "ugt"}
_NARROWED = {*MODULAR, "select", DELAY, FEEDBACK}


class CircuitSpelling(Spelling):
    def graph(self, body: Region, gives: Sequence[str]) -> None:
        self._widths: dict[Wire, int] = defaultdict(int)
        asked = [*zip(body.results, gives, strict=True)]
        for kept in (op for op in body.ops if op.name == KEPT):
            asked += zip(kept.inputs, kept.attributes["operands"], strict=True)
        asked += [
            (op.output, op.attributes[PINNED][0]) for op in body.ops if PINNED in op.attributes
        ]
        pending = [(wire, int(text[1:])) for wire, text in asked if isinstance(wire.type, Scalar)]
        needed = {wire for wire, _ in asked}
        while pending:
            wire, width = pending.pop()
            needed.add(wire)
            if (op := self.definition.get(wire)) and PINNED in op.attributes:
                width = int(op.attributes[PINNED][0][1:])
            if width > self._widths[wire] and op and op.name != KEPT:
                self._widths[wire] = width
                for each in self._operands(op):
                    if isinstance(each.type, Scalar):
                        pending.append(
                            (
                                each,
                                min(width, each.type.bits)
                                if op.name in _NARROWED
                                else each.type.bits,
                            )
                        )
        ops = tuple(
            op for op in body.ops if op.name == KEPT or op.output in needed or op.name == FEEDBACK
        )
        super().graph(Region(body.parameters, ops, body.results, body.kind), gives)

    def _operands(self, op: Op) -> Wires:
        """A register takes its reset apart from its next value."""
        if op.name != DELAY:
            return op.inputs
        choice = self.definition.get(op.inputs[2])
        if op.attributes.get("has_reset") and choice and choice.name == "select":
            return [choice.inputs[2], op.inputs[0], *choice.inputs[:2]]
        return [op.inputs[2], op.inputs[0]]

    def graph_type(self, wire: Wire) -> str:
        if isinstance(wire.type, Scalar) and self.definition[wire].name in _NARROWED:
            return f"i{self._widths[wire] or wire.type.bits}"
        return super().graph_type(wire)

    def constant(self, number: Number, text: str) -> Wire:
        half = 1 << int(text[1:]) - 1
        value = f"value = {(number + half) % (2 * half) - half} : {text}"
        return self.once(value, None, lambda: self.generic("hw.constant", (), [text], value)[0])

    def cast(self, value: Wire, text: str) -> Wire:
        if text_of(value) == text:
            return value

        def resized() -> Wire:
            if (more := int(text[1:]) - int(text_of(value)[1:])) < 0:
                return self.generic("comb.extract", [value], [text], "lowBit = 0 : i32")[0]
            return self.generic("comb.concat", [self.constant(0, f"i{more}"), value], [text])[0]

        return self.once((value, text), value, resized)

    def op(self, op: Op) -> Wires:
        if op.name not in (DELAY, FEEDBACK):
            return super().op(op)
        text = self.graph_type(op.output)
        if op.name == FEEDBACK:
            return self.generic("comb.or", [self.typed(op.inputs[0], text)] * 2, [text])
        wanted = text, "!seq.clock", "i1", text
        inputs = [self.typed(*pair) for pair in zip(self._operands(op), wanted, strict=False)]
        value, is_set = self._first(op.inputs[1])
        initial = [self._initial(value, text)] if value or is_set else []
        sizes = f"1, 1, {len(inputs) // 4}, {len(inputs) // 4}, {len(initial)}"
        name = f"name = {op.attributes['name']}, " if op.attributes.get("name") else ""
        _, others, more = op.attributes.get(PINNED, (text, name, ""))
        properties = f"{others}operandSegmentSizes = array<i32: {sizes}>"
        return self.generic("seq.compreg", [*inputs, *initial], [text], properties, more=more)

    def _first(self, wire: Wire) -> tuple[Number, bool]:
        """With zero for what is not set, as simulators take it; and whether any part is set."""
        op = self.definition.get(wire)
        if op and op.name in ("constant", "undefined"):
            return op.attributes.get("value", 0), op.name == "constant"
        if not op or op.name not in SCALAR_OPERATIONS:
            raise Refusal(
                "the rules made a register whose first value is no constant", self.location
            )
        values, are_set = zip(*map(self._first, op.inputs), strict=True)
        types = element_of(op.inputs[-1].type), element_of(wire.type)
        return evaluate(op.name, *types, values, op.attributes.get("predicate")), any(are_set)

    def _initial(self, value: Number, text: str) -> Wire:
        def body() -> None:
            number = f"value = {value % (1 << int(text[1:]))} : {text}"
            self.generic("seq.yield", self.generic("hw.constant", (), [text], number))

        region = self.region((), body)
        return self.generic("seq.initial", (), [f"!seq.immutable<{text}>"], regions=[region])[0]

    def _compare(self, order: str, inputs: Wires) -> Wire:
        number = f"predicate = {INTEGER_PREDICATES.index(order)} : i64"
        return self.generic("comb.icmp", inputs, ["i1"], number)[0]

    def scalar(self, op: Op, name: str, inputs: Wires) -> Wire:
        text = self.graph_type(op.output)
        given = [
            self.typed(w, text if name in _NARROWED and w.type is op.output.type else str(w.type))
            for w in inputs
        ]
        width, old = int(text[1:]), element_of(inputs[0].type).bits
        if name == "cmpi":
            return self._compare(op.attributes["predicate"], given)
        if name == "trunci":
            return self.generic("comb.extract", given, [text], "lowBit = 0 : i32")[0]
        if name in ("extui", "extsi"):
            high = self.constant(0, more := f"i{width - old}")
            if name == "extsi":
                sign = self.generic("comb.extract", given, ["i1"], f"lowBit = {old - 1} : i32")
                (high,) = self.generic("comb.replicate", sign, [more])
            return self.generic("comb.concat", [high, *given], [text])[0]
        if name in _EXTREMES:
            name, given = "select", [self._compare(_EXTREMES[name], given), *given]
        if name[:3] in ("div", "rem") and name in WHOLE and not self.constants.get(inputs[1]):
            zero = self.constant(0, text)
            quotient = self.generic(f"comb.{WHOLE[name]}", given, [text])
            name, given = "select", [self._compare("eq", [given[1], zero]), zero, *quotient]
        if not (own := {**MODULAR, **WHOLE, "select": "mux"}.get(name)):
            raise Refusal(f"the rules made the operation {name}, which `comb` lacks", op.location)
        return self.generic(f"comb.{own}", given, [text])[0]
