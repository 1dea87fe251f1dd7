"""The meaning of each scalar operation, stated once.

An integer is held as its signed value, except that an `i1` is 0 or 1. Every operation is
total: division by zero gives 0 (and so does its remainder), a shift by the width or more
shifts everything out, and conversion from float saturates, with 0 for NaN.
"""

import ctypes
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any, Literal

import numpy as np

from clef.hypergraph.types import F32, I1, Scalar

type Number = Any  # int or float, as the wire's type says
type Form = Literal["integer", "float", "compare", "convert", "select"]


@dataclass(frozen=True)
class ScalarOperation:
    constructor: str  # its name in rule files
    form: Form
    arity: int
    meaning: Callable[..., Number]  # of the operands' type, then the operands
    cost: float = 1


def normalise(type_: Scalar, value: Number) -> Number:
    """The value of `type_` that a mathematical result wraps or rounds to."""
    if type_.is_float:
        return ctypes.c_float(value).value if type_ is F32 else float(value)
    if type_ is I1:
        return int(value) & 1
    half = 1 << type_.bits - 1
    return (int(value) + half) % (2 * half) - half


def unsigned(type_: Scalar, value: int) -> int:
    return value % (1 << type_.bits)


def _signed(type_: Scalar, value: int) -> int:
    return -value if type_ is I1 else value


def _integer(
    name: str,
    meaning: Callable[[int, int], int],
    cost: float = 1,
    read: Callable[[Scalar, int], int] = _signed,
) -> ScalarOperation:
    return ScalarOperation(
        name, "integer", 2, lambda t, a, b: meaning(read(t, a), read(t, b)), cost
    )


def _shift(
    name: str, meaning: Callable[[int, int], int], read: Callable[[Scalar, int], int]
) -> ScalarOperation:
    return ScalarOperation(
        name, "integer", 2, lambda t, a, b: meaning(read(t, a), min(unsigned(t, b), t.bits))
    )


def _float(
    name: str, meaning: Callable[..., float], arity: int = 2, cost: float = 1
) -> ScalarOperation:
    return ScalarOperation(name, "float", arity, lambda _, *operands: meaning(*operands), cost)


def _ieee(exact: Callable[..., float], special: np.ufunc) -> Callable[..., float]:
    """`exact`, with IEEE's infinity or NaN where Python would raise."""

    def meaning(*operands: float) -> float:
        try:
            return exact(*operands)
        except (ValueError, ArithmeticError):
            with np.errstate(all="ignore"):
                return float(special(*operands))

    return meaning


def _library(name: str, special: np.ufunc) -> ScalarOperation:
    return _float(name.capitalize(), _ieee(getattr(math, name), special), special.nin, 20)


def _truncated(a: int, b: int) -> int:
    return int(Fraction(a, b)) if b else 0


def _extreme(beats: Callable[[float, float], bool]) -> Callable[[float, float], float]:
    """NaN wins. Of two zeros the second does, as in NumPy."""
    return lambda a, b: a if beats(a, b) or math.isnan(a) else b


def _fused(type_: Scalar, a: float, b: float, c: float) -> float:
    return float(_c_fma(type_)(a, b, c))


@cache
def _c_fma(type_: Scalar) -> Any:
    # `math.fma` is new in Python 3.13, and has no single precision.
    c_type: Any = ctypes.c_float if type_ is F32 else ctypes.c_double
    name = "fmaf" if type_ is F32 else "fma"
    return ctypes.CFUNCTYPE(*[c_type] * 4)((name, ctypes.CDLL("libm.so.6")))


def _saturate(value: float, low: int, high: int) -> int:
    return 0 if math.isnan(value) else int(max(low, min(high, value)))


def _convert(name: str, meaning: Callable[[Scalar, Scalar, Number], Number]) -> ScalarOperation:
    return ScalarOperation(name, "convert", 1, meaning)


def _from_integer(to: Scalar, value: int) -> float:
    # Through a double, a wide integer would be rounded twice on its way to f32.
    wide = np.int64(value) if value < 0 else np.uint64(value)
    return float(wide.astype(np.float32 if to is F32 else np.float64))


_ORDERS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
# In the order in which `arith` and `comb` number them.
INTEGER_PREDICATES = ("eq", "ne", *(s + o for s in "su" for o in ("lt", "le", "gt", "ge")))
FLOAT_PREDICATES = ("oeq", "une", "olt", "ole", "ogt", "oge")


def _compare_integers(type_: Scalar, predicate: str, a: int, b: int) -> bool:
    read = unsigned if predicate[0] == "u" else _signed
    return bool(_ORDERS[predicate[-2:]](read(type_, a), read(type_, b)))


LIBRARY_FUNCTIONS: dict[str, np.ufunc] = {
    "exp": np.exp, "exp2": np.exp2, "expm1": np.expm1,
    "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p,
    "sin": np.sin, "cos": np.cos, "tan": np.tan,
    "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "atan2": np.arctan2,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh,
    "asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh,
    "cbrt": np.cbrt, "hypot": np.hypot,
}  # fmt: skip

# What MLIR has in `math`, and not in `arith`. It lacks `hypot` altogether.
IN_MATH = (
    *("powf", "copysign", "fma", "absf", "sqrt", "floor", "ceil", "trunc", "roundeven", "erf"),
    *LIBRARY_FUNCTIONS,
)

SCALAR_OPERATIONS: dict[str, ScalarOperation] = {
    "addi": _integer("AddI", operator.add),
    "subi": _integer("SubI", operator.sub),
    "muli": _integer("MulI", operator.mul, 3),
    "divsi": _integer("DivSI", _truncated, 12),
    "divui": _integer("DivUI", _truncated, 12, unsigned),
    "remsi": _integer("RemSI", lambda a, b: b and a - b * _truncated(a, b), 12),
    "remui": _integer("RemUI", lambda a, b: b and a % b, 12, unsigned),
    "floordivsi": _integer("FloorDivSI", lambda a, b: b and a // b, 14),
    "floormodsi": _integer("FloorModSI", lambda a, b: b and a % b, 14),
    "ipowi": _integer("IPowI", lambda a, b: pow(a, b, 1 << 64), 20, unsigned),
    "andi": _integer("AndI", operator.and_),
    "ori": _integer("OrI", operator.or_),
    "xori": _integer("XOrI", operator.xor),
    "minsi": _integer("MinSI", min),
    "maxsi": _integer("MaxSI", max),
    "minui": _integer("MinUI", min, 1, unsigned),
    "maxui": _integer("MaxUI", max, 1, unsigned),
    "within": _integer("Within", lambda k, n: k if 0 <= k < n else 0, 2),
    "shli": _shift("ShLI", operator.lshift, _signed),
    "shrsi": _shift("ShRSI", operator.rshift, _signed),
    "shrui": _shift("ShRUI", operator.rshift, unsigned),
    "addf": _float("AddF", operator.add),
    "subf": _float("SubF", operator.sub),
    "mulf": _float("MulF", operator.mul, cost=1.5),
    "divf": _float("DivF", _ieee(operator.truediv, np.divide), cost=6),
    "remf": _float("RemF", _ieee(math.fmod, np.fmod), cost=30),
    "powf": _float("PowF", _ieee(math.pow, np.power), cost=40),
    "minimumf": _float("MinimumF", _extreme(operator.lt), cost=2),
    "maximumf": _float("MaximumF", _extreme(operator.gt), cost=2),
    "copysign": _float("CopySign", math.copysign),
    "fma": ScalarOperation("Fma", "float", 3, _fused, 2),
    "negf": _float("NegF", operator.neg, 1),
    "absf": _float("AbsF", abs, 1),
    "sqrt": _float("Sqrt", _ieee(math.sqrt, np.sqrt), 1, 8),
    "floor": _float("Floor", np.floor, 1),
    "ceil": _float("Ceil", np.ceil, 1),
    "trunc": _float("Trunc", np.trunc, 1),
    "roundeven": _float("RoundEven", np.rint, 1),
    "erf": _float("Erf", math.erf, 1, 20),
    **{name: _library(name, special) for name, special in LIBRARY_FUNCTIONS.items()},
    "cmpi": ScalarOperation("CmpI", "compare", 2, _compare_integers),
    "cmpf": ScalarOperation("CmpF", "compare", 2, lambda _, p, a, b: _ORDERS[p[1:]](a, b)),
    "select": ScalarOperation("Select", "select", 3, lambda _, c, a, b: a if c else b),
    "extsi": _convert("ExtSI", lambda t, _, a: _signed(t, a)),
    "extui": _convert("ExtUI", lambda t, _, a: unsigned(t, a)),
    "trunci": _convert("TruncI", lambda _, __, a: a),
    "extf": _convert("ExtF", lambda _, __, a: a),
    "truncf": _convert("TruncF", lambda _, __, a: a),
    "sitofp": _convert("SIToFP", lambda t, to, a: _from_integer(to, _signed(t, a))),
    "uitofp": _convert("UIToFP", lambda t, to, a: _from_integer(to, unsigned(t, a))),
    "fptosi": _convert(
        "FPToSI", lambda _, to, a: _saturate(a, -(1 << to.bits - 1), (1 << to.bits - 1) - 1)
    ),
    "fptoui": _convert("FPToUI", lambda _, to, a: _saturate(a, 0, (1 << to.bits) - 1)),
}


def evaluate(
    name: str, operand: Scalar, result: Scalar, values: Sequence[Number], predicate: str | None
) -> Number:
    """Apply an operation. `operand` is the type of its last operand."""
    operation = SCALAR_OPERATIONS[name]
    if operation.form == "compare":
        values = (predicate, *values)
    elif operation.form == "convert":
        values = (result, *values)
    return normalise(result, operation.meaning(operand, *values))


def converts(name: str, source: Scalar, target: Scalar) -> bool:
    """Whether the conversion `name` goes between these types."""
    return (
        source.is_float == (name in ("extf", "truncf", "fptosi", "fptoui"))
        and target.is_float == (name in ("extf", "truncf", "sitofp", "uitofp"))
        and (not name.startswith("ext") or source.bits < target.bits)
        and (not name.startswith("trunc") or source.bits > target.bits)
    )


def identity_of(name: str, type_: Scalar) -> Number:
    """The value that a reduction with the operation `name` may start each part from."""
    top = 1 << type_.bits - 1
    identities = {
        "addi": 0, "muli": 1, "andi": -1, "ori": 0, "xori": 0,
        "minsi": top - 1, "maxsi": -top, "minui": -1, "maxui": 0,
        "addf": -0.0, "mulf": 1.0, "minimumf": math.inf, "maximumf": -math.inf,
    }  # fmt: skip
    return normalise(type_, identities[name])


COMBINERS = frozenset(
    {"addi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"}
    | {"addf", "mulf", "minimumf", "maximumf"}
)
