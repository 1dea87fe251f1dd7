"""Our scalar operations and reductions in TOSA's, of either version."""

import math

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.types import F32, I1, I8, Scalar, Tensor

_DIRECT = {
    "addf": "add", "subf": "sub", "powf": "pow", "absf": "abs",
    "maximumf": "maximum", "minimumf": "minimum", "select": "select",
    "andi": "logical_and", "ori": "logical_or",
    **{name: name for name in ("exp", "log", "tanh", "erf", "floor", "ceil")},
}  # fmt: skip
ELEMENTWISE = {*_DIRECT, "mulf", "divf", "negf", "sqrt", "cmpf", "extf", "truncf"}
REDUCTIONS = {"addf": "sum", "mulf": "product", "maximumf": "max", "minimumf": "min"}
_COMPARISONS = {"eq": "equal", "ne": "equal", "gt": "greater", "ge": "greater_equal"}


def _type(wire: Wire) -> Tensor:
    assert isinstance(wire.type, Tensor)
    return wire.type


class Arithmetic:
    def __init__(self, builder: Builder, version: str) -> None:
        self._builder = builder
        # Before 1.0, a shift and the zero points were attributes.
        self._is_old = version == "0.80"

    def constant(self, value: float, element: Scalar, rank: int) -> Wire:
        attributes = {"value" if self._is_old else "values": value}
        return self._builder.pure("tosa.const", (), Tensor(element, "1" * rank), attributes)

    def _like(self, value: float, other: Wire) -> Wire:
        return self.constant(value, _type(other).element, len(_type(other).shape))

    def _add(self, name: str, *inputs: Wire, to: Scalar | None = None) -> Wire:
        sizes = zip(*(_type(wire).shape for wire in inputs), strict=True)
        shape = "".join("?" if "?" in each else "1" for each in sizes)
        type_ = Tensor(to or _type(inputs[-1]).element, shape)
        if name != "mul":
            return self._builder.add(f"tosa.{name}", inputs, [type_])[0]
        if self._is_old:
            return self._builder.add("tosa.mul", inputs, [type_], {"shift": 0})[0]
        return self._builder.add("tosa.mul", [*inputs, self.constant(0, I8, 1)], [type_])[0]

    def of(self, op: Op, inputs: Wires) -> Wire:
        if op.name in ("extf", "truncf"):
            return self._add("cast", *inputs, to=Scalar(str(op.output.type)))
        if op.name != "cmpf":
            return self.apply(op.name, *inputs)
        order = op.attributes["predicate"][1:]
        if order[0] == "l":
            order, inputs = "g" + order[1], inputs[::-1]
        holds = self._add(_COMPARISONS[order], *inputs, to=I1)
        return self._add("logical_not", holds) if order == "ne" else holds

    def apply(self, name: str, *inputs: Wire) -> Wire:
        match name:
            case "mulf":
                return self._add("mul", *inputs)
            case "negf":
                return self._add("mul", *inputs, self._like(-1.0, *inputs))
            case "sqrt":
                return self._add("reciprocal", self._add("rsqrt", *inputs))
            case "divf":
                return self._quotient(*inputs)
        return self._add(_DIRECT[name], *inputs)

    def _quotient(self, x: Wire, y: Wire) -> Wire:
        """TOSA has only reciprocals. That of a subnormal overflows, so both sides are scaled."""
        least, digits = (-126, 24) if _type(y).element is F32 else (-1022, 53)
        is_tiny = self._add("greater", self._like(2.0**least, y), self._add("abs", y), to=I1)
        scale = self._add("select", is_tiny, self._like(2.0**digits, y), self._like(1.0, y))
        inverse = self._add("reciprocal", self._add("mul", y, scale))
        return self._add("mul", self._add("mul", x, scale), inverse)

    def reduce(self, combine: str, terms: Wire, axis: int) -> Wire:
        name = "prod" if combine == "mulf" and self._is_old else REDUCTIONS[combine]
        total = self._along(name, terms, axis)
        if name not in ("max", "min"):
            return total
        # MLIR starts from the furthest finite number, which is wrong if every term is past it.
        end = self._like(-math.inf if name == "max" else math.inf, terms)
        is_past = self._along("all", self._add("equal", terms, end, to=I1), axis)
        return self._add("select", is_past, end, total)

    def _along(self, name: str, terms: Wire, axis: int) -> Wire:
        element, shape = _type(terms).element, _type(terms).shape
        type_ = Tensor(element, f"{shape[:axis]}1{shape[axis + 1 :]}")
        return self._builder.add(f"tosa.reduce_{name}", [terms], [type_], {"axis": axis})[0]

    def matmul(self, left: Wire, right: Wire) -> Wire:
        zeros = [] if self._is_old else [self.constant(0.0, _type(left).element, 1)] * 2
        return self._builder.add("tosa.matmul", [left, right, *zeros], [left.type])[0]
