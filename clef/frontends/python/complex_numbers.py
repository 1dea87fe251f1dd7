"""Python's own `complex`: its operators and the `cmath` module, both of which raise."""

import cmath
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clef.frontends.python import numbers, ufuncs
from clef.frontends.python.complex_kernels import ON_PYTHONS
from clef.frontends.python.context import Context
from clef.frontends.python.prelude import routines
from clef.frontends.python.values import (
    BOOL,
    COMPLEX,
    FLOAT,
    Number,
    Pair,
    Value,
    describe,
    is_complex,
    parts_of,
)
from clef.hypergraph.graph import Wire

_DOMAIN = "math domain error"
_RESULTS = {
    **dict.fromkeys((np.equal, np.not_equal, np.isnan, np.isinf, np.isfinite), BOOL),
    np.absolute: FLOAT,
}


def _applied(context: Context, ufunc: np.ufunc, *wires: Wire) -> Wire:
    return ON_PYTHONS[ufunc](context.builder, "c", *wires)


def _require_finite(
    context: Context, wires: Sequence[Wire], result: Wire, error: type[Exception], message: str
) -> None:
    """Fail if finite operands gave a result that is not."""
    builder = context.builder
    given = builder.all_of(*(_applied(context, np.isfinite, each) for each in wires))
    finite = builder.all_of(*(numbers.is_finite(context, each) for each in parts_of(result)))
    context.require(builder.any_of(finite, builder.negate(given)), error, message)


def is_pythons(operands: Sequence[Value]) -> bool:
    """Whether an operator is `complex`'s own, which takes a float64 on its right for a float."""
    if not any(map(is_complex, operands)) or not all(isinstance(e, Number | int) for e in operands):
        return False
    first, last = (getattr(each, "weak", True) for each in (operands[0], operands[-1]))
    return first and (last or operands[-1].dtype == FLOAT)


def operator(context: Context, ufunc: np.ufunc, operands: Sequence[Value]) -> Number:
    builder = context.builder
    if ufunc not in ON_PYTHONS:
        named = " and ".join(map(describe, operands))
        context.refuse(f"Python has no operator {ufunc.__name__} for {named}")
    wires = [numbers.converted(context, each, COMPLEX) for each in operands]
    result = _applied(context, ufunc, *wires)
    if ufunc is np.divide:
        nonzero = ufuncs.truth(builder, "c", wires[1])
        context.require(nonzero, ZeroDivisionError, "complex division by zero")
    elif ufunc is np.absolute:
        _require_finite(context, wires, result, OverflowError, "absolute value too large")
    elif ufunc is np.power:
        real, imaginary = parts_of(wires[1])
        natural = builder.all_of(
            builder.negate(builder.compare("olt", real, 0)), builder.compare("oeq", imaginary, 0)
        )
        defined = builder.any_of(natural, ufuncs.truth(builder, "c", wires[0]))
        context.require(defined, ZeroDivisionError, "zero to a negative or complex power")
        _require_finite(context, wires, result, OverflowError, "complex exponentiation")
    shown = numbers.shown_after(context, ufunc, operands)
    return Number(result, _RESULTS.get(ufunc, COMPLEX), weak=True, shown=shown)


def to_complex(context: Context, real: Value = None, imag: Value = None) -> Number:
    """What `complex` does."""
    builder = context.builder
    if isinstance(real, str) and imag is None:
        try:
            return context.number(complex(real))
        except ValueError as error:
            context.refuse(str(error))
    x, y = parts_of(
        numbers.converted(context, context.number(0) if real is None else real, COMPLEX)
    )
    if imag is not None:
        u, v = parts_of(numbers.converted(context, imag, COMPLEX))
        x = builder.scalar("subf", x, v) if is_complex(imag) else x
        y = builder.scalar("addf", y, u) if is_complex(real) else u
    return Number(Pair(x, y), COMPLEX, weak=True)


def _function(ufunc: np.ufunc) -> Callable[..., Number]:
    def function(context: Context, z: Value, /) -> Number:
        wire = numbers.converted(context, z, COMPLEX)
        result = _applied(context, ufunc, wire)
        if ufunc in (np.log, np.log10):
            context.require(ufuncs.truth(context.builder, "c", wire), ValueError, _DOMAIN)
        elif ufunc in (np.arctan, np.arctanh):
            _require_finite(context, [wire], result, ValueError, _DOMAIN)
        elif ufunc in (np.exp, np.sinh, np.cosh, np.tanh, np.sin, np.cos, np.tan):
            parts = parts_of(wire)
            _require_angle(context, *(parts[::-1] if ufunc in (np.sin, np.cos, np.tan) else parts))
            _require_finite(context, [wire], result, OverflowError, "math range error")
        return Number(result, _RESULTS.get(ufunc, COMPLEX), weak=True)

    return function


def _require_angle(context: Context, size: Wire, angle: Wire) -> None:
    builder = context.builder
    endless = ufuncs.KERNELS[np.isinf](builder, "f", angle)
    defined = builder.any_of(builder.negate(endless), builder.compare("une", size, size))
    context.require(defined, ValueError, _DOMAIN)


def logarithm(context: Context, z: Value, base: Value = None, /) -> Number:
    result = _function(np.log)(context, z)
    if base is None:
        return result
    below = logarithm(context, base).wire
    context.require(ufuncs.truth(context.builder, "c", below), ValueError, _DOMAIN)
    return replace(result, wire=_applied(context, np.divide, result.wire, below))


def phase(context: Context, z: Value, /) -> Number:
    x, y = parts_of(numbers.converted(context, z, COMPLEX))
    return Number(context.builder.scalar("atan2", y, x), FLOAT, weak=True)


def polar(context: Context, z: Value, /) -> tuple[Number, Number]:
    return operator(context, np.absolute, [to_complex(context, z)]), phase(context, z)


def rectangular(context: Context, r: Value, phi: Value, /) -> Number:
    builder = context.builder
    size, angle = (numbers.converted(context, each, FLOAT) for each in (r, phi))
    _require_angle(context, size, builder.select(builder.compare("oeq", size, 0), 0, angle))
    x, y = (builder.scalar("mulf", size, builder.scalar(name, angle)) for name in ("cos", "sin"))
    return Number(Pair(x, y), COMPLEX, weak=True)


_LIKE_NUMPYS = """exp log10 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh
    isnan isinf isfinite"""

FUNCTIONS: dict[Any, Callable[..., Value]] = {
    complex: to_complex,
    **{getattr(cmath, name): _function(getattr(np, name)) for name in _LIKE_NUMPYS.split()},
    cmath.log: logarithm,
    cmath.phase: phase,
    cmath.polar: polar,
    cmath.rect: rectangular,
    cmath.isclose: lambda c, a, b, **limits: c.call_prelude(
        routines.is_close_complex, a, b, **limits
    ),
}
