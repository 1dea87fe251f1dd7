"""The scalar operations of `hypergraph/scalars.py`, in z3.

An operation that z3 has no theory for is an unknown function: what is proved of it holds.
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import z3

from clef.hypergraph.scalars import SCALAR_OPERATIONS, Number, normalise
from clef.hypergraph.types import F32, I1, Scalar
from clef.proofs.soundness.verdicts import UnsupportedError

type Formula = Any

NEAREST = z3.RNE()
_LARGEST_POWER = 16


def sort_of(type_: Scalar) -> Formula:
    if type_.is_float:
        return z3.Float32() if type_ is F32 else z3.Float64()
    return z3.BitVecSort(type_.bits)


def _divide(operation: Callable[[Formula, Formula], Formula]) -> Callable[..., Formula]:
    return lambda a, b: z3.If(b == 0, b, operation(a, b))


def _floored(a: Formula, b: Formula) -> Formula:
    return z3.If(z3.And(z3.SRem(a, b) != 0, (a < 0) != (b < 0)), a / b - 1, a / b)


def _power(a: Formula, b: Formula) -> Formula:
    """z3 writes a product of products out in full, so a large or unknown exponent is opaque."""
    base, exponent = z3.simplify(a), z3.simplify(b)
    if z3.is_bv_value(exponent) and z3.is_bv_value(base):
        return z3.BitVecVal(pow(base.as_long(), exponent.as_long(), 1 << a.size()), a.size())
    if z3.is_bv_value(exponent) and exponent.as_long() <= _LARGEST_POWER:
        return reduce(operator.mul, [a] * exponent.as_long(), z3.BitVecVal(1, a.size()))
    return z3.Function("; ipowi", a.sort(), a.sort(), a.sort())(a, b)


_INTEGER: dict[str, Callable[..., Formula]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divsi": _divide(operator.truediv),
    "divui": _divide(z3.UDiv),
    "remsi": _divide(z3.SRem),
    "remui": _divide(z3.URem),
    "floordivsi": _divide(_floored),
    "floormodsi": _divide(operator.mod),
    "ipowi": _power,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "minsi": lambda a, b: z3.If(a < b, a, b),
    "maxsi": lambda a, b: z3.If(a < b, b, a),
    "minui": lambda a, b: z3.If(z3.ULT(a, b), a, b),
    "maxui": lambda a, b: z3.If(z3.ULT(a, b), b, a),
    "within": lambda k, n: z3.If(z3.And(k >= 0, k < n), k, 0),
    "shli": operator.lshift,
    "shrsi": operator.rshift,
    "shrui": z3.LShR,
}
_UNSIGNED = {"ult": z3.ULT, "ule": z3.ULE, "ugt": z3.UGT, "uge": z3.UGE}
_IEEE: dict[str, Callable[..., Formula]] = {
    "addf": lambda a, b: z3.fpAdd(NEAREST, a, b),
    "subf": lambda a, b: z3.fpSub(NEAREST, a, b),
    "mulf": lambda a, b: z3.fpMul(NEAREST, a, b),
    "divf": lambda a, b: z3.fpDiv(NEAREST, a, b),
    "fma": lambda a, b, c: z3.fpFMA(NEAREST, a, b, c),
    "minimumf": lambda a, b: z3.If(z3.Or(a < b, z3.fpIsNaN(a)), a, b),
    "maximumf": lambda a, b: z3.If(z3.Or(a > b, z3.fpIsNaN(a)), a, b),
    "negf": z3.fpNeg,
    "absf": z3.fpAbs,
    "sqrt": lambda a: z3.fpSqrt(NEAREST, a),
    "floor": lambda a: z3.fpRoundToIntegral(z3.RTN(), a),
    "ceil": lambda a: z3.fpRoundToIntegral(z3.RTP(), a),
    "trunc": lambda a: z3.fpRoundToIntegral(z3.RTZ(), a),
    "roundeven": lambda a: z3.fpRoundToIntegral(NEAREST, a),
}
_REAL: dict[str, Callable[..., Formula]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "fma": lambda a, b, c: a * b + c,
    "minimumf": lambda a, b: z3.If(a < b, a, b),
    "maximumf": lambda a, b: z3.If(a > b, a, b),
    "negf": operator.neg,
    "absf": z3.Abs,
}


class Ieee:
    def sort(self, type_: Scalar) -> Formula:
        return sort_of(type_)

    def constant(self, type_: Scalar, value: Number) -> Formula:
        value = normalise(type_, value)
        if not type_.is_float:
            return z3.BitVecVal(value, type_.bits)
        bits = int.from_bytes(struct.pack(">f" if type_ is F32 else ">d", value))
        return z3.simplify(z3.fpBVToFP(z3.BitVecVal(bits, type_.bits), sort_of(type_)))

    def apply(
        self, name: str, operand: Scalar, result: Scalar, values: Sequence[Formula], predicate: str
    ) -> Formula:
        """As `scalars.evaluate`."""
        match SCALAR_OPERATIONS[name].form:
            case "integer":
                return _INTEGER[name](*values)
            case "select":
                return z3.If(values[0] == 1, *values[1:])
            case "compare":
                holds = self._compare(predicate, *values)
                return z3.If(holds, self.constant(I1, 1), self.constant(I1, 0))
            case "convert":
                return self.convert(name, operand, result, values[0])
        return self._float(name, result, values)

    def domain(self, name: str, values: Sequence[Formula]) -> list[Formula]:
        """Where an operation has a value."""
        return []

    def _compare(self, predicate: str, a: Formula, b: Formula) -> Formula:
        if z3.is_fp(a) and predicate in ("oeq", "une"):
            return z3.fpEQ(a, b) if predicate == "oeq" else z3.fpNEQ(a, b)
        return _UNSIGNED.get(predicate, getattr(operator, predicate[-2:]))(a, b)

    def _float(self, name: str, type_: Scalar, values: Sequence[Formula]) -> Formula:
        if name in _IEEE:
            return _IEEE[name](*values)
        unknown = self._unknown(name, type_, values)
        if name != "copysign":
            return unknown
        # z3 has one NaN, with no sign.
        size, sign = z3.fpAbs(values[0]), values[1]
        return z3.If(z3.fpIsNaN(sign), unknown, z3.If(z3.fpIsNegative(sign), -size, size))

    def _unknown(self, name: str, result: Scalar, values: Sequence[Formula]) -> Formula:
        sorts = [value.sort() for value in values]
        return z3.Function(f"; {name} {result}", *sorts, self.sort(result))(*values)

    def convert(self, name: str, source: Scalar, to: Scalar, value: Formula) -> Formula:
        extend = z3.SignExt if name in ("extsi", "sitofp") else z3.ZeroExt
        match name:
            case "extsi" | "extui":
                return extend(to.bits - source.bits, value)
            case "trunci":
                return z3.Extract(to.bits - 1, 0, value)
            case "extf" | "truncf":
                return z3.fpFPToFP(NEAREST, value, sort_of(to))
            case "sitofp" | "uitofp":
                return z3.fpSignedToFP(NEAREST, extend(2, value), sort_of(to))
        low, high = (0, 1 << to.bits) if name == "fptoui" else (-1 << to.bits - 1, 1 << to.bits - 1)
        whole = z3.fpToSBV(z3.RTZ(), value, z3.BitVecSort(to.bits + 2))
        whole = z3.Extract(to.bits - 1, 0, whole)
        whole = z3.If(value <= self.constant(source, low), low, whole)
        whole = z3.If(value >= self.constant(source, high), high - 1, whole)
        return z3.If(z3.fpIsNaN(value), 0, whole)


class Real(Ieee):
    """Floats as real numbers, which is what a rule may take them for under reassociation."""

    def sort(self, type_: Scalar) -> Formula:
        return z3.RealSort() if type_.is_float else sort_of(type_)

    def constant(self, type_: Scalar, value: Number) -> Formula:
        if not type_.is_float:
            return super().constant(type_, value)
        if not math.isfinite(value):
            raise UnsupportedError(f"{value} is not a real number")
        return z3.RealVal(str(Fraction(value)))

    def domain(self, name: str, values: Sequence[Formula]) -> list[Formula]:
        return [values[1] != 0] if name == "divf" else []

    def _float(self, name: str, type_: Scalar, values: Sequence[Formula]) -> Formula:
        if name == "powf" and z3.is_rational_value(exponent := z3.simplify(values[1])):
            count = exponent.as_fraction()
            if count in range(_LARGEST_POWER + 1):
                return reduce(operator.mul, [values[0]] * int(count), z3.RealVal(1))
        return _REAL[name](*values) if name in _REAL else self._unknown(name, type_, values)

    def convert(self, name: str, source: Scalar, to: Scalar, value: Formula) -> Formula:
        if source.is_float != to.is_float:
            return self._unknown(name, to, [value])
        return value if to.is_float else super().convert(name, source, to, value)
