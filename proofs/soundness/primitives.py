"""egglog's arithmetic on i64 and f64, in z3. An operation that fails gives no value."""

import struct
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, reduce
from operator import add, and_, mul, or_, sub, xor
from typing import Any

import z3

from clef.hypergraph.types import F64, I64
from clef.proofs.soundness.arithmetic import NEAREST, Formula, Ieee, sort_of
from clef.proofs.soundness.language import TYPES
from clef.proofs.soundness.verdicts import UnsupportedError
from clef.proofs.syntax import Call, Expression, show

_LOWEST = -(1 << 63)
_ARITHMETIC = {"+": add, "-": sub, "*": mul, "&": and_, "|": or_, "^": xor}


class Primitives:
    """`needs` gathers the conditions under which all that was encoded has a value.

    `leaf` gives the formula for a variable or a term's value, and None for anything else.
    """

    def __init__(self, leaf: Callable[[Expression], Formula | None], *, real: bool = False) -> None:
        self.needs: list[Formula] = []
        self._leaf, self._real = leaf, real

    def encode(self, expression: Expression) -> Formula:
        if (known := self._leaf(expression)) is not None:
            return known
        match expression:
            case bool():
                return z3.BoolVal(expression)
            case int():
                return z3.BitVecVal(expression, 64)
            case float() if self._real and abs(expression) < float("inf"):
                return z3.RealVal(str(Fraction(expression)))
            case float() if not self._real:
                return Ieee().constant(F64, expression)
            case str():
                return z3.StringVal(expression)
            case Call(head) if head in TYPES:
                return z3.StringVal(head)
            case Call(head, arguments) if arguments:
                try:
                    result = self._apply(head, *map(self.encode, arguments))
                except (TypeError, z3.Z3Exception):
                    result = None
                if result is not None:
                    return result
                raise UnsupportedError(f"this use of the primitive {head} has no model")
        raise UnsupportedError(
            f"nothing gives {show(expression).removeprefix('; ')} a value that z3 has a model of"
        )

    def _require(self, condition: Formula, result: Formula = None) -> Formula:
        self.needs.append(condition)
        return z3.BoolVal(True) if result is None else result

    def _apply(self, head: str, a: Formula, *others: Formula) -> Formula | None:
        order = head.removeprefix("bool-")
        if order in ("=", "!=", "<", ">", "<=", ">=") and len(others) == 1:
            holds = _compare(order, a, others[0])
            return self._require(holds) if order == head else holds
        if head in ("min", "max"):
            (b,) = others
            return z3.If(_compare("<=", a, b), *((a, b) if head == "min" else (b, a)))
        if z3.is_bv(a):
            return self._integer(head, a, *others)
        if z3.is_bool(a):
            if head == "guard":
                return self._require(a)
            logic = {"and": z3.And, "or": z3.Or, "not": z3.Not, "xor": z3.Xor, "=>": z3.Implies}
            return logic[head](a, *others) if head in logic else None
        return self._float(head, a, *others) if z3.is_fp(a) or z3.is_real(a) else None

    def _integer(self, head: str, a: Formula, b: Formula = None) -> Formula | None:
        match head:
            case "+" | "-" | "*":
                apply, more = _ARITHMETIC[head], 64 if head == "*" else 1
                exact = apply(z3.SignExt(more, a), z3.SignExt(more, b))
                return self._require(z3.SignExt(more, apply(a, b)) == exact, apply(a, b))
            case "/" | "%":
                fits = z3.And(b != 0, z3.Or(a != _LOWEST, b != -1))
                return self._require(fits, a / b if head == "/" else z3.SRem(a, b))
            case "<<" | ">>":
                return self._require(z3.ULT(b, 64), a << b if head == "<<" else a >> b)
            case "&" | "|" | "^":
                return _ARITHMETIC[head](a, b)
            case "not-i64":
                return ~a
            case "abs":
                return self._require(a != _LOWEST, z3.If(a < 0, -a, a))
            case "log2":
                zero = z3.BitVecVal(0, 64)
                top = reduce(lambda low, k: z3.If(a >= 1 << k, zero + k, low), range(1, 63), zero)
                return self._require(a > 0, top)
            case "to-f64" if not self._real:
                return z3.fpSignedToFP(NEAREST, a, sort_of(F64))
        return None

    def _float(self, head: str, a: Formula, b: Formula = None) -> Formula | None:
        match head:
            case "+" | "-" | "*" if self._real:
                return _ARITHMETIC[head](a, b)
            case "+" | "-" | "*":
                return {"+": z3.fpAdd, "-": z3.fpSub, "*": z3.fpMul}[head](NEAREST, a, b)
            case "/" if self._real:
                return self._require(b != 0, a / b)
            case "/":
                return self._require(z3.Not(z3.fpIsZero(b)), z3.fpDiv(NEAREST, a, b))
            case "neg":
                return -a
            case "abs":
                return z3.Abs(a) if self._real else z3.fpAbs(a)
            case "sqrt" if not self._real:
                return self._require(_compare(">=", a, self.encode(0.0)), z3.fpSqrt(NEAREST, a))
            case "to-i64" if not self._real:
                return Ieee().convert("fptosi", F64, I64, a)
        return None


def _compare(order: str, a: Formula, b: Formula) -> Formula:
    """egglog's floats are totally ordered: NaN is the greatest, and the two zeros are equal."""
    if order in ("=", "!="):
        equal = z3.Or(a == b, z3.fpEQ(a, b)) if z3.is_fp(a) else a == b
        return equal if order == "=" else z3.Not(equal)
    a, b = (a, b) if order in ("<", ">=") else (b, a)
    less = z3.Or(a < b, z3.And(z3.fpIsNaN(b), z3.Not(z3.fpIsNaN(a)))) if z3.is_fp(a) else a < b
    return less if order in ("<", ">") else z3.Not(less)


def compute(expression: Expression) -> Any:
    """The value of arithmetic on literals, or None if it fails."""
    # The text tells 1 from 1.0, and 0.0 from -0.0.
    return _compute(expression, repr(expression)) if isinstance(expression, Call) else expression


@lru_cache(maxsize=1 << 14)
def _compute(expression: Call, _: str) -> Any:
    primitives = Primitives(lambda _: None)
    result = primitives.encode(expression)
    return number(result) if z3.is_true(z3.simplify(z3.And(primitives.needs))) else None


def number(formula: Formula) -> Any:
    """The Python value of a formula without variables."""
    value = z3.simplify(formula)
    if z3.is_bv(value):
        return value.as_long() if value.size() == 1 else value.as_signed_long()
    if z3.is_bool(value):
        return z3.is_true(value)
    if z3.is_real(value):
        return float((value.approx(20) if z3.is_algebraic_value(value) else value).as_fraction())
    if value.isNaN():
        return float("nan")
    bits = z3.simplify(z3.fpToIEEEBV(z3.fpFPToFP(NEAREST, value, sort_of(F64))))
    return struct.unpack("<d", struct.pack("<Q", bits.as_long()))[0]
