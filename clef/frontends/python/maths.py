"""Python's `math` module."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from clef.frontends.python import dense, numbers, ufuncs
from clef.frontends.python.context import Context
from clef.frontends.python.prelude import routines
from clef.frontends.python.standard import on_integers, operator, to_float, to_int, to_integer
from clef.frontends.python.values import FLOAT, INT, Number, Value
from clef.hypergraph.graph import Wire
from clef.hypergraph.scalars import LIBRARY_FUNCTIONS, SCALAR_OPERATIONS


def _checked_maths(name: str) -> Callable[..., Value]:
    """A `math` function: it raises where IEEE would give a new NaN or infinity."""

    def function(context: Context, *operands: Value) -> Number:
        builder = context.builder
        if len(operands) != SCALAR_OPERATIONS[name].arity:
            context.refuse(f"this function takes {SCALAR_OPERATIONS[name].arity} arguments")
        wires = [to_float(context, numbers.as_number(context, each)).wire for each in operands]
        result = builder.scalar(name, *wires)
        if name in _NEVER_FAIL:
            return Number(result, FLOAT, weak=True)
        was_nan = builder.any_of(*(builder.compare("une", x, x) for x in wires))
        defined = builder.any_of(builder.compare("oeq", result, result), was_nan)
        if name in ("sin", "cos", "tan", "sqrt"):
            defined = _within_domain(context, name, operands[0], wires[0])
        context.require(defined, ValueError, "math domain error")
        if name in _INFINITE:
            was_finite = builder.all_of(*(numbers.is_finite(context, x) for x in wires))
            bounded = builder.any_of(numbers.is_finite(context, result), builder.negate(was_finite))
            if name == "powf":
                pole = builder.all_of(builder.compare("oeq", wires[0], 0), builder.negate(bounded))
                context.require(builder.negate(pole), ValueError, "math domain error")
            kind = _INFINITE[name]
            context.require(
                bounded, kind, f"math {'domain' if kind is ValueError else 'range'} error"
            )
        return Number(result, FLOAT, weak=True)

    return function


def _within_domain(context: Context, name: str, operand: Number, wire: Wire) -> Wire:
    builder = context.builder
    if name != "sqrt":
        return builder.negate(ufuncs.KERNELS[np.isinf](builder, operand.dtype.kind, operand.wire))
    if operand.dtype == INT:
        return builder.compare("sge", operand.wire, 0)
    return builder.negate(builder.compare("olt", wire, 0))


_NEVER_FAIL = {"atan", "atan2", "tanh", "asinh", "erf", "cbrt", "absf", "copysign", "hypot"}
_INFINITE: dict[str, type[Exception]] = {
    **dict.fromkeys(("exp", "exp2", "expm1", "sinh", "cosh", "powf"), OverflowError),
    **dict.fromkeys(("log", "log2", "log10", "log1p", "atanh"), ValueError),
}


def logarithm(context: Context, x: Value, base: Value = None) -> Value:
    result = _checked_maths("log")(context, x)
    return (
        result if base is None else operator(context, np.divide, [result, logarithm(context, base)])
    )


def _on_float(ufunc: np.ufunc) -> Callable[..., Value]:
    def function(context: Context, x: Value) -> Number:
        result = dense.apply_ufunc(context, ufunc, [to_float(context, x)])
        return replace(numbers.as_number(context, result), weak=True)

    return function


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **{getattr(math, name): _checked_maths(name) for name in (*LIBRARY_FUNCTIONS, "sqrt", "erf")},
    math.log: logarithm,
    math.pow: _checked_maths("powf"),
    math.fmod: _checked_maths("remf"),
    math.fabs: _checked_maths("absf"),
    math.copysign: _checked_maths("copysign"),
    math.floor: to_integer("floor"),
    math.ceil: to_integer("ceil"),
    math.trunc: to_int,
    math.isnan: _on_float(np.isnan),
    math.isinf: _on_float(np.isinf),
    math.isfinite: _on_float(np.isfinite),
    math.radians: _on_float(np.radians),
    math.degrees: _on_float(np.degrees),
    math.gcd: on_integers(routines.gcd),
    math.comb: on_integers(routines.combinations),
    math.lcm: on_integers(routines.lcm),
    math.factorial: on_integers(routines.factorial),
    math.isclose: lambda c, a, b, **limits: c.call_prelude(routines.is_close, a, b, **limits),
    math.prod: lambda c, values, **start: c.call_prelude(routines.product, values, **start),
    math.isqrt: on_integers(routines.isqrt),
}
