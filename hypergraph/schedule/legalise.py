"""Our operations are total and MLIR's are not. This makes the difference explicit.

Afterwards every operation that is left means the same here and there, on the operands it gets.
"""

from collections.abc import Sequence

from clef.hypergraph.graph import Hypergraph, Op, Wire
from clef.hypergraph.rewriter import Rewriter, with_bodies
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.target import Target, c_name
from clef.hypergraph.types import I1, Vector, element_of

# MLIR lacks the one, and lowers the other to `exp(x) - 1`.
ONLY_IN_C = ("hypot", "expm1")
_DIVISIONS = ("divsi", "remsi", "divui", "remui", "floordivsi", "floormodsi")
_SHIFTS = ("shli", "shrsi", "shrui")


def legalise(graph: Hypergraph, target: Target) -> Hypergraph:
    return with_bodies(graph, lambda each: Legaliser(target).function(each.body))


class Legaliser(Rewriter):
    def __init__(self, target: Target) -> None:
        super().__init__()
        self._target = target

    def rewrite(self, op: Op) -> Sequence[Wire]:
        builder, name = self.builder, op.name
        if len(op.outputs) != 1 or op.regions:
            return super().rewrite(op)
        type_, inputs = op.output.type, self[op.inputs]
        if inputs and all(wire in builder.constants for wire in inputs):
            return super().rewrite(op)
        if isinstance(type_, Vector) and (
            symbol := self._target.vector_functions.get((name, type_))
        ):
            return [memory.foreign(builder, symbol, inputs, type_, models=name)]
        if name in ONLY_IN_C:
            return [
                memory.foreign(builder, c_name(name, element_of(type_)), inputs, type_, models=name)
            ]
        if name in _DIVISIONS:
            return [self._division(name, *inputs)]
        if name in _SHIFTS:
            return [self._shift(name, *inputs)]
        if name in ("fptosi", "fptoui"):
            return [self._saturating(op, *inputs)]
        if name in ("minimumf", "maximumf"):
            # MLIR's own order the two zeros, which NumPy's do not, and cost more for it.
            beats = builder.compare("olt" if name == "minimumf" else "ogt", *inputs)
            is_nan = builder.compare("une", inputs[0], inputs[0])
            return [builder.select(builder.any_of(beats, is_nan), *inputs)]
        if name == "ipowi":
            return [self._power(*inputs)]
        if name == "within":
            inside = builder.all_of(
                builder.compare("sge", inputs[0], 0), builder.compare("slt", *inputs)
            )
            return [builder.select(inside, inputs[0], 0)]
        return super().rewrite(op)

    def _division(self, name: str, x: Wire, y: Wire) -> Wire:
        builder, signed = self.builder, "u" not in name
        if element_of(x.type) is I1:
            return builder.all_of(x, y) if "div" in name else builder.constant(0, x.type)
        by_zero = builder.compare("eq", y, 0)
        # The most negative number over -1 overflows, and traps.
        by_minus_one = builder.compare("eq", y, -1) if signed else builder.constant(0, by_zero.type)
        safe = builder.select(builder.any_of(by_zero, by_minus_one), 1, y)
        quotient = builder.scalar("divsi" if signed else "divui", x, safe)
        remainder = builder.scalar("remsi" if signed else "remui", x, safe)
        if name.startswith("floor"):
            if builder.constants.get(safe, 0) > 0:
                below = builder.compare("slt", remainder, 0)
            else:
                opposed = builder.compare("slt", builder.scalar("xori", remainder, safe), 0)
                below = builder.all_of(builder.compare("ne", remainder, 0), opposed)
            quotient = builder.select(below, builder.scalar("subi", quotient, 1), quotient)
            remainder = builder.select(below, builder.scalar("addi", remainder, safe), remainder)
        if "div" not in name:
            return remainder
        return builder.select(
            by_zero, 0, builder.select(by_minus_one, builder.scalar("subi", 0, x), quotient)
        )

    def _shift(self, name: str, x: Wire, amount: Wire) -> Wire:
        builder, last = self.builder, element_of(x.type).bits - 1
        shifted = builder.scalar(name, x, builder.scalar("minui", amount, last))
        return (
            shifted
            if name == "shrsi"
            else builder.select(builder.compare("ugt", amount, last), 0, shifted)
        )

    def _saturating(self, op: Op, x: Wire) -> Wire:
        builder, type_ = self.builder, op.output.type
        bits = element_of(type_).bits
        low, high = (-(1 << bits - 1), 1 << bits - 1) if op.name == "fptosi" else (0, 1 << bits)
        small, large = builder.compare("olt", x, low), builder.compare("oge", x, high)
        wild = builder.any_of(small, large, builder.compare("une", x, x))
        converted = builder.scalar(op.name, builder.select(wild, 0, x), to=type_)
        return builder.select(large, high - 1, builder.select(small, low, converted))

    def _power(self, base: Wire, exponent: Wire) -> Wire:
        builder, types = self.builder, [base.type] * 3

        def step(result: Wire, square: Wire, rest: Wire) -> Sequence[Wire]:
            odd = builder.compare("ne", builder.scalar("andi", rest, 1), 0)
            result = builder.select(odd, builder.scalar("muli", result, square), result)
            rest = self._shift("shrui", rest, builder.constant(1, rest.type))
            return [
                builder.compare("ne", rest, 0),
                result,
                builder.scalar("muli", square, square),
                rest,
            ]

        initial = [builder.constant(1, base.type), base, exponent]
        return builder.add("loop", initial, types, None, [builder.region(types, step)])[0]
