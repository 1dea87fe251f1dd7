"""Python's own numbers: their operators, which raise, and their conversion to NumPy's types."""

import math
from collections.abc import Sequence

import numpy as np

from clef.frontends.python import ufuncs
from clef.frontends.python.context import Context
from clef.frontends.python.values import (
    BOOL,
    FLOAT,
    INT,
    RUNG,
    Number,
    Value,
    describe,
    is_complex,
    scalar_of,
)
from clef.hypergraph.graph import Wire

_BITWISE = (np.bitwise_and, np.bitwise_or, np.bitwise_xor)
_SHIFTS = (np.left_shift, np.right_shift)
_DIVISIONS = (np.divide, np.floor_divide, np.remainder)
_KEEP_INTEGERS = (
    *(np.add, np.subtract, np.multiply, np.floor_divide, np.remainder, np.power),
    *(np.negative, np.positive, np.absolute),
)
_KEEP_REALS = (np.add, np.subtract, np.multiply, np.divide, np.negative, np.positive, np.conjugate)


def as_number(context: Context, value: Value) -> Number:
    if not isinstance(value, Number):
        context.refuse(f"expected a number, and found {describe(value)}")
    return value


def as_integer(context: Context, value: Value) -> Wire:
    """An index, an extent or a bound."""
    if not isinstance(value, Number) or (value.dtype.kind in "fc" and not value.shown):
        context.refuse(f"expected an integer, and found {describe(value)}")
    if value.dtype.kind == "f":
        whole = context.builder.compare("slt", rung(context, value), RUNG["f"])
        context.require(whole, TypeError, "a float cannot be used as an integer")
    wire = widened(context, value, INT)
    if value.dtype == np.uint64:
        fits = context.builder.compare("sge", wire, 0)
        context.require(fits, OverflowError, "the integer does not fit in 64 signed bits")
    return wire


def widened(context: Context, number: Number, dtype: np.dtype) -> Wire:
    return ufuncs.cast(context.builder, number.wire, number.dtype, dtype)


def converted(context: Context, value: Value, dtype: np.dtype, *, strict: bool = False) -> Wire:
    """A scalar as NumPy takes it into `dtype`: Python's own must fit, as must any if `strict`."""
    builder = context.builder
    if isinstance(value, int) and dtype.kind == "c":
        value = context.number(float(value))
    if isinstance(value, int) and (
        dtype.kind == "f" or (dtype == np.uint64 and 0 <= value < 2**64)
    ):
        return builder.constant(value, scalar_of(dtype))
    number = as_number(context, value)
    if (number.weak or strict) and dtype.kind in "iu" and not np.can_cast(number.dtype, dtype):
        if number.dtype.kind == "f":
            number = truncated(context, number)
        wide, limits = widened(context, number, INT), np.iinfo(dtype)
        low = 0 if number.dtype == np.uint64 else limits.min
        fits = builder.all_of(
            builder.compare("sge", wide, low),
            builder.compare("sle", wide, min(limits.max, 2**63 - 1)),
        )
        if number.dtype != dtype:
            context.require(fits, OverflowError, f"Python integer out of bounds for {dtype}")
    return widened(context, number, dtype)


def truncated(context: Context, number: Number) -> Number:
    """What `int` does."""
    builder, wire = context.builder, number.wire
    if number.dtype.kind == "f":
        context.require(builder.compare("oeq", wire, wire), ValueError, "NaN is not an integer")
        fits = builder.all_of(
            builder.compare("oge", wire, -(2.0**63)), builder.compare("olt", wire, 2.0**63)
        )
        context.require(fits, OverflowError, "the float does not fit in a 64-bit integer")
    return Number(widened(context, number, INT), INT, weak=True)


def rung(context: Context, number: Number) -> Wire:
    return number.shown or context.builder.constant(RUNG[number.dtype.kind])


def shown_after(context: Context, ufunc: np.ufunc, operands: Sequence[Number]) -> Wire | None:
    """The rung of a float result, which Python keeps an int if all its operands were."""
    if any(map(is_complex, operands)):
        return _shown_if_real(context, ufunc, operands)
    floats = [each for each in operands if each.dtype.kind == "f"]
    if ufunc not in _KEEP_INTEGERS or not floats or not all(each.shown for each in floats):
        return None
    shown = context.one
    for each in floats:
        shown = context.builder.scalar("maxsi", shown, rung(context, each))
    if ufunc is np.power:
        inverse = context.builder.compare("olt", widened(context, operands[1], FLOAT), 0)
        return context.builder.select(inverse, RUNG["f"], shown)
    return shown


def _shown_if_real(context: Context, ufunc: np.ufunc, operands: Sequence[Number]) -> Wire | None:
    """The rung of a complex result, which is real on the paths where all its operands were."""
    known = all(isinstance(e, Number) and (e.shown or not is_complex(e)) for e in operands)
    if not known or ufunc not in _KEEP_REALS:
        return None
    shown = context.builder.constant(RUNG["f" if ufunc is np.divide else "i"])
    for each in operands:
        shown = context.builder.scalar("maxsi", shown, rung(context, each))
    return shown


def python_operator(context: Context, ufunc: np.ufunc, operands: list[Number]) -> Number:
    """An operator on Python's own bools, ints and floats."""
    builder = context.builder
    kinds = {each.dtype.kind for each in operands}
    dtype = FLOAT if "f" in kinds or ufunc is np.divide else INT
    if ufunc in (*_BITWISE, *_SHIFTS, np.invert) and dtype == FLOAT:
        context.refuse("a bitwise operator needs integers, and found a float")
    if ufunc in _BITWISE and kinds == {"b"}:
        dtype = BOOL
    last = operands[-1]
    inverts = ufunc is np.power and dtype == INT and _is_inverting(context, last)
    dtype = FLOAT if inverts else dtype
    wires = [widened(context, each, dtype) for each in operands]
    if ufunc in ufuncs.ORDERS and kinds == {"i", "f"}:
        return Number(_exact_order(context, ufuncs.ORDERS[ufunc], operands, wires), BOOL, weak=True)
    result = ufuncs.KERNELS[ufunc](builder, dtype.kind, *wires)
    if ufunc in _DIVISIONS:
        nonzero = ufuncs.truth(builder, last.dtype.kind, last.wire)
        context.require(nonzero, ZeroDivisionError, "division by zero")
    elif ufunc in _SHIFTS:
        context.require(builder.compare("sge", wires[1], 0), ValueError, "negative shift count")
    elif ufunc is np.power:
        _check_power(context, dtype, wires[0], wires[1], result)
    if ufunc in ufuncs.ORDERS:
        return Number(result, BOOL, weak=True)
    shown = shown_after(context, ufunc, operands)
    if inverts and last.wire not in builder.constants:
        shown = builder.select(builder.compare("sge", last.wire, 0), RUNG["i"], RUNG["f"])
    if ufunc in _BITWISE and dtype == INT and all(e.shown or e.dtype == BOOL for e in operands):
        shown = builder.scalar("maxsi", *(rung(context, each) for each in operands))
    return Number(result, dtype, weak=True, shown=shown)


def _is_inverting(context: Context, exponent: Number) -> bool:
    """Whether an int to this power is to be taken for a float, as in `2 ** -n`."""
    if exponent.dtype != INT:
        return False
    op = context.builder.definition.get(exponent.wire)
    negated = op is not None and op.name == "subi" and op.inputs[0] is context.zero
    return negated or context.prover.proves(context.builder.compare("slt", exponent.wire, 0))


def _exact_order(context: Context, order: str, operands: list[Number], floats: list[Wire]) -> Wire:
    """Python compares an int with a float exactly, even where the int has no equal float."""
    builder = context.builder
    rounded = ufuncs.compare(builder, "f", order, floats[0], floats[1])
    at = 0 if operands[0].dtype == INT else 1
    small = [abs(builder.constants.get(each.wire, math.inf)) < 2**53 for each in operands]
    if any(small):
        return rounded
    whole = [widened(context, each, INT) for each in operands]
    tied = builder.all_of(
        builder.compare("oeq", *floats), builder.compare("olt", floats[at], 2.0**63)
    )
    return builder.select(tied, ufuncs.compare(builder, "i", order, whole[0], whole[1]), rounded)


def is_finite(context: Context, wire: Wire) -> Wire:
    return ufuncs.KERNELS[np.isfinite](context.builder, "f", wire)


def _check_power(context: Context, dtype: np.dtype, x: Wire, y: Wire, result: Wire) -> None:
    b = context.builder
    if dtype == INT:
        message = "an int to a negative power would be a float; convert the base with float()"
        context.require(b.compare("sge", y, 0), ValueError, message)
        return
    special = b.negate(b.all_of(is_finite(context, x), is_finite(context, y)))
    defined = b.any_of(b.compare("oge", y, 0), b.compare("une", x, 0), special)
    context.require(defined, ZeroDivisionError, "zero cannot be raised to a negative power")
    real = b.any_of(b.compare("oeq", b.scalar("floor", y), y), b.compare("oge", x, 0), special)
    context.require(real, ValueError, "a negative number to a fractional power is complex")
    if not 0 <= b.constants.get(y, math.inf) <= 1:
        finite = b.any_of(is_finite(context, result), special)
        context.require(finite, OverflowError, "the result of ** is out of range")
