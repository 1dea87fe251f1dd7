"""NumPy's elementwise functions, on wires that already have the type of the operation."""

import math
from collections.abc import Callable

import numpy as np

from clef.frontends.python.values import Pair, from_parts, part_dtype, parts_of, scalar_of
from clef.hypergraph.builder import Builder
from clef.hypergraph.errors import Refusal
from clef.hypergraph.graph import Wire
from clef.hypergraph.scalars import LIBRARY_FUNCTIONS
from clef.hypergraph.types import I1, I64

# Of the builder, the operands' kind (NumPy's b, i, u or f), and the operands.
type Kernel = Callable[..., Wire]


def cast(builder: Builder, wire: Wire, source: np.dtype, target: np.dtype) -> Wire:
    """What `astype` does."""
    if "c" in (source.kind, target.kind):
        return _cast_complex(builder, wire, source, target)
    old, new = scalar_of(source), scalar_of(target)
    if old is new:
        return wire
    if target.kind == "b":
        return truth(builder, source.kind, wire)
    if old.is_float and new.is_float:
        name = "extf" if new.bits > old.bits else "truncf"
    elif new.is_float:
        name = "sitofp" if source.kind == "i" else "uitofp"
    elif old.is_float:
        wide = builder.scalar("fptosi", wire, to=I64)
        if target == np.uint64:
            negative = builder.compare("olt", wire, 0)
            return builder.select(negative, wide, builder.scalar("fptoui", wire, to=I64))
        return cast(builder, wide, np.dtype(np.int64), target)
    else:
        name = "trunci" if new.bits < old.bits else "extsi" if source.kind == "i" else "extui"
    return builder.scalar(name, wire, to=new)


def _cast_complex(builder: Builder, wire: Wire, source: np.dtype, target: np.dtype) -> Wire:
    if target.kind == "b":
        return truth(builder, "c", wire)
    if target.kind != "c":
        cause = f"a complex number would lose its imaginary part as {target}; take its .real"
        raise Refusal(cause, builder.location)
    parts = [cast(builder, e, part_dtype(source), part_dtype(target)) for e in parts_of(wire)]
    return Pair(parts[0], parts[1] if parts[1:] else builder.constant(0, parts[0].type))


def select(builder: Builder, condition: Wire, then: Wire, otherwise: Wire) -> Wire:
    pairs = zip(parts_of(then), parts_of(otherwise), strict=True)
    return from_parts(builder.select(condition, *pair) for pair in pairs)


def truth(builder: Builder, kind: str, wire: Wire) -> Wire:
    if kind == "c":
        return builder.any_of(*(truth(builder, "f", part) for part in parts_of(wire)))
    return wire if kind == "b" else builder.compare("une" if kind == "f" else "ne", wire, 0)


def compare(builder: Builder, kind: str, order: str, left: Wire, right: Wire | float) -> Wire:
    if kind == "f":
        return builder.compare("une" if order == "ne" else f"o{order}", left, right)
    sign = "" if order in ("eq", "ne") else "s" if kind == "i" else "u"
    return builder.compare(sign + order, left, right)


# The operation behind each function that is one, for the kinds b, i, u and f.
OPERATIONS: dict[np.ufunc, tuple[str, ...]] = {
    np.add: ("ori", "addi", "addi", "addf"),
    np.subtract: ("", "subi", "subi", "subf"),
    np.multiply: ("andi", "muli", "muli", "mulf"),
    np.divide: ("", "", "", "divf"),
    np.power: ("", "ipowi", "ipowi", "powf"),
    np.fmod: ("", "remsi", "remui", "remf"),
    np.minimum: ("andi", "minsi", "minui", "minimumf"),
    np.maximum: ("ori", "maxsi", "maxui", "maximumf"),
    np.bitwise_and: ("andi", "andi", "andi", ""),
    np.bitwise_or: ("ori", "ori", "ori", ""),
    np.bitwise_xor: ("xori", "xori", "xori", ""),
    np.left_shift: ("", "shli", "shli", ""),
    np.right_shift: ("", "shrsi", "shrui", ""),
    np.sqrt: ("", "", "", "sqrt"),
    np.fabs: ("", "", "", "absf"),
    np.rint: ("", "", "", "roundeven"),
    np.copysign: ("", "", "", "copysign"),
    **{ufunc: ("", "", "", name) for name, ufunc in LIBRARY_FUNCTIONS.items()},
}

LOGICAL = (np.logical_and, np.logical_or, np.logical_xor, np.logical_not)

ORDERS = {
    np.equal: "eq", np.not_equal: "ne", np.less: "lt",
    np.less_equal: "le", np.greater: "gt", np.greater_equal: "ge",
}  # fmt: skip


def operation(ufunc: np.ufunc, kind: str) -> str:
    """For complex numbers, it is the name that `dense.fold` takes."""
    return OPERATIONS[ufunc]["biuf".index(kind.replace("c", "f"))]


def _direct(ufunc: np.ufunc) -> Kernel:
    return lambda builder, kind, *wires: builder.scalar(operation(ufunc, kind), *wires)


def _ordered(order: str) -> Kernel:
    return lambda builder, kind, left, right: compare(builder, kind, order, left, right)


def _logical(name: str) -> Kernel:
    return lambda b, kind, *wires: b.scalar(name, *(truth(b, kind, wire) for wire in wires))


def _rounding(name: str) -> Kernel:
    return lambda builder, kind, x: builder.scalar(name, x) if kind == "f" else x


def _float_division(b: Builder, x: Wire, y: Wire) -> tuple[Wire, Wire]:
    """The floored quotient and its remainder, which has the sign of the divisor."""
    rest = b.scalar("remf", x, y)
    inexact = b.compare("une", rest, 0)
    opposed = b.all_of(inexact, b.scalar("xori", b.compare("olt", y, 0), b.compare("olt", rest, 0)))
    remainder = b.select(opposed, b.scalar("addf", rest, y), rest)
    remainder = b.select(inexact, remainder, b.scalar("copysign", 0, y))
    near = b.scalar("divf", b.scalar("subf", x, rest), y)
    near = b.select(opposed, b.scalar("subf", near, 1), near)
    below, ratio = b.scalar("floor", near), b.scalar("divf", x, y)
    rounds_up = b.compare("ogt", b.scalar("subf", near, below), 0.5)
    quotient = b.select(rounds_up, b.scalar("addf", below, 1), below)
    quotient = b.select(b.compare("oeq", near, 0), b.scalar("copysign", 0, ratio), quotient)
    return b.select(b.compare("oeq", y, 0), ratio, quotient), remainder


def _division(part: int, signed: str, unsigned: str) -> Kernel:
    def kernel(builder: Builder, kind: str, x: Wire, y: Wire) -> Wire:
        if kind == "f":
            return _float_division(builder, x, y)[part]
        return builder.scalar(signed if kind == "i" else unsigned, x, y)

    return kernel


def _negative(builder: Builder, kind: str, x: Wire) -> Wire:
    return builder.scalar("negf", x) if kind == "f" else builder.scalar("subi", 0, x)


def _absolute(builder: Builder, kind: str, x: Wire) -> Wire:
    if kind == "i":
        return builder.scalar("maxsi", x, _negative(builder, kind, x))
    return builder.scalar("absf", x) if kind == "f" else x


def _sign(b: Builder, kind: str, x: Wire) -> Wire:
    rest = b.select(compare(b, kind, "eq", x, 0), 0, x)
    rest = b.select(compare(b, kind, "lt", x, 0), -1, rest)
    return b.select(compare(b, kind, "gt", x, 0), 1, rest)


def _classify(predicate: str, of_integers: int) -> Kernel:
    def kernel(builder: Builder, kind: str, x: Wire) -> Wire:
        if kind != "f":
            return builder.constant(of_integers, I1)
        if predicate == "une":
            return builder.compare("une", x, x)
        return builder.compare(predicate, builder.scalar("absf", x), math.inf)

    return kernel


def _ignoring_nan(ufunc: np.ufunc) -> Kernel:
    def kernel(b: Builder, kind: str, x: Wire, y: Wire) -> Wire:
        if kind == "f":
            x, y = b.select(b.compare("une", x, x), y, x), b.select(b.compare("une", y, y), x, y)
        return b.scalar(operation(ufunc, kind), x, y)

    return kernel


def _scaled(factor: float) -> Kernel:
    return lambda builder, _, x: builder.scalar("mulf", x, factor)


KERNELS: dict[np.ufunc, Kernel] = {
    **{ufunc: _direct(ufunc) for ufunc in OPERATIONS},
    **{ufunc: _ordered(order) for ufunc, order in ORDERS.items()},
    np.floor_divide: _division(0, "floordivsi", "divui"),
    np.remainder: _division(1, "floormodsi", "remui"),
    np.negative: _negative,
    np.positive: lambda _, __, x: x,
    np.conjugate: lambda _, __, x: x,
    np.reciprocal: lambda builder, _, x: builder.scalar("divf", 1, x),
    np.absolute: _absolute,
    np.sign: _sign,
    np.invert: lambda builder, _, x: builder.scalar("xori", x, -1),
    np.square: lambda builder, kind, x: builder.scalar(operation(np.multiply, kind), x, x),
    np.floor: _rounding("floor"),
    np.ceil: _rounding("ceil"),
    np.trunc: _rounding("trunc"),
    np.logical_and: _logical("andi"),
    np.logical_or: _logical("ori"),
    np.logical_xor: _logical("xori"),
    np.logical_not: lambda builder, kind, x: builder.negate(truth(builder, kind, x)),
    np.isnan: _classify("une", 0),
    np.isinf: _classify("oeq", 0),
    np.isfinite: _classify("olt", 1),
    np.fmin: _ignoring_nan(np.minimum),
    np.fmax: _ignoring_nan(np.maximum),
    np.deg2rad: _scaled(math.pi / 180),
    np.radians: _scaled(math.pi / 180),
    np.rad2deg: _scaled(180 / math.pi),
    np.degrees: _scaled(180 / math.pi),
}
