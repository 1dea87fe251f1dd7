"""Python's built-in functions and its `math` module, on numbers."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from clef.frontends.python import creation, dense, indexing, numbers, numerics, ufuncs
from clef.frontends.python.context import Context
from clef.frontends.python.joins import Boundary
from clef.frontends.python.patterns import join, pattern_of
from clef.frontends.python.prelude import routines
from clef.frontends.python.values import (
    BOOL,
    FLOAT,
    INT,
    Maybe,
    Number,
    OneOf,
    Range,
    Value,
    View,
    Zipped,
    describe,
)
from clef.hypergraph.graph import Wire
from clef.hypergraph.scalars import LIBRARY_FUNCTIONS, SCALAR_OPERATIONS


def operator(context: Context, ufunc: np.ufunc, operands: list[Value]) -> Value:
    """One of Python's operators, on numbers or arrays."""
    if all(isinstance(each, Number) and each.weak for each in operands):
        return numbers.python_operator(context, ufunc, operands)
    if not any(
        isinstance(each, Number | View) and not getattr(each, "weak", False) for each in operands
    ):
        named = " and ".join(map(describe, operands))
        context.refuse(f"the operator {ufunc.__name__} is not supported for {named}")
    return dense.apply_ufunc(context, ufunc, operands)


def truth(context: Context, value: Value) -> Wire:
    builder = context.builder
    match value:
        case Number():
            return ufuncs.truth(builder, value.dtype.kind, value.wire)
        case Maybe():
            return builder.all_of(value.present, truth(context, value.value))
        case None | str() | tuple() | list():
            return context.number(bool(value)).wire
    context.refuse(f"the truth of {describe(value)} is not supported")


def selected(context: Context, condition: Wire, then: Value, otherwise: Value) -> Value:
    """One of two values that are already computed."""
    if condition in context.builder.constants:
        return then if context.builder.constants[condition] else otherwise
    pattern = join(context, pattern_of(context, then), pattern_of(context, otherwise))
    boundary = Boundary(context, lambda _: True, {"": pattern})
    one, other = boundary.collect({"": then}), boundary.collect({"": otherwise})
    if not all(isinstance(each, Number | str | OneOf) for each in (then, otherwise)):
        context.refuse(f"cannot choose between {describe(then)} and {describe(otherwise)} here")
    chosen = {key: context.builder.select(condition, one[key], other[key]) for key in one}
    return boundary.instantiate(chosen)[""]


def _extreme(order: np.ufunc) -> Callable[..., Value]:
    def better(context: Context, best: Value, other: Value) -> Value:
        pair = [numbers.as_number(context, each) for each in (other, best)]
        dtype = best.dtype
        if dtype.kind in "iu" and (dtype, best.weak, None, None) == (
            other.dtype,
            other.weak,
            best.shown,
            other.shown,
        ):
            name = ufuncs.operation(np.maximum if order is np.greater else np.minimum, dtype.kind)
            return replace(best, wire=context.builder.scalar(name, best.wire, other.wire))
        return selected(context, operator(context, order, [*pair]).wire, other, best)

    def extreme(context: Context, *values: Value) -> Value:
        if len(values) == 1 and isinstance(values[0], View):
            return context.call_prelude(_over_array(order), values[0])
        items = values[0] if len(values) == 1 else values
        if not isinstance(items, tuple | list) or not items:
            context.refuse("min and max take numbers, a tuple of them, or a vector")
        return reduce(partial(better, context), items)

    return extreme


def _over_array(order: np.ufunc) -> Callable[..., object]:
    return routines.largest if order is np.greater else routines.smallest


def total(context: Context, values: Value, start: Value = None) -> Value:
    start = context.number(0) if start is None else start
    if isinstance(values, tuple | list):
        if any(isinstance(each, Number) and each.weak and each.dtype == FLOAT for each in values):
            context.refuse(
                "the built-in sum of Python floats is compensated; write the additions out"
            )
        return reduce(lambda a, b: operator(context, np.add, [a, b]), values, start)
    if not isinstance(values, View | Range):
        context.refuse(f"the sum of {describe(values)} is not supported")
    return context.call_prelude(routines.total, values, start)


def length(context: Context, value: Value) -> Number:
    if isinstance(value, tuple | list | str):
        return context.number(len(value))
    if isinstance(value, Range):
        return Number(
            creation.at_least_zero(context, creation.length(context, value)), INT, weak=True
        )
    return Number(dense.as_view(context, value).shape[0], INT, weak=True)


def make_range(context: Context, first: Value, stop: Value = None, step: Value = None) -> Range:
    given = [first] if stop is None else [first, stop]
    bounds = [numbers.as_integer(context, each) for each in given]
    stride = context.one if step is None else numbers.as_integer(context, step)
    stride = indexing.nonzero_step(context, stride, "range() arg 3 must not be zero")
    return Range(bounds[0] if len(bounds) == 2 else context.zero, bounds[-1], stride)


def to_int(context: Context, x: Value) -> Number:
    number = numbers.as_number(context, x)
    if number.dtype == np.uint64:
        return Number(numbers.as_integer(context, number), INT, weak=True)
    return numbers.truncated(context, number)


def to_float(context: Context, x: Value) -> Number:
    if not isinstance(x, str):
        return Number(numbers.converted(context, x, FLOAT), FLOAT, weak=True)
    try:
        return context.number(float(x))
    except ValueError as error:
        context.refuse(str(error))


def _to_integer(name: str) -> Callable[..., Value]:
    def rounding(context: Context, x: Value) -> Number:
        number = numbers.as_number(context, x)
        if number.dtype.kind == "f":
            number = replace(number, wire=context.builder.scalar(name, number.wire))
        return to_int(context, number)

    return rounding


def rounded(context: Context, number: Value, ndigits: Value = None) -> Value:
    if ndigits is None:
        return _to_integer("roundeven")(context, number)
    value, places = (
        numbers.as_number(context, number),
        context.known(ndigits, "the number of digits"),
    )
    if not 0 <= places <= 15:
        context.refuse("round supports from 0 to 15 digits")
    if value.dtype.kind != "f":
        return operator(context, np.positive, [value])
    if value.weak:
        result = context.call_prelude(routines.round_decimal, replace(value, shown=None), ndigits)
        return replace(result, shown=value.shown)
    scale = context.number(10.0**places)
    whole = numerics.rounded(context, operator(context, np.multiply, [value, scale]))
    return operator(context, np.divide, [whole, scale])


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
    return lambda context, x: replace(
        dense.apply_ufunc(context, ufunc, [to_float(context, x)]),
        weak=True,  # type: ignore[call-arg]
    )


def power(context: Context, base: Value, exp: Value) -> Value:
    return operator(context, np.power, [base, exp])


def divide_with_remainder(context: Context, x: Value, y: Value) -> tuple[Value, ...]:
    return tuple(operator(context, ufunc, [x, y]) for ufunc in (np.floor_divide, np.remainder))


def is_instance(context: Context, value: Value, kinds: Value) -> Number:
    if isinstance(value, Number) and not value.shown:
        sample = value.dtype.type(0)
        value = sample.item() if value.weak else sample
    elif isinstance(value, View):
        value = np.zeros(0)
    elif not isinstance(value, tuple | list | str | None):
        context.refuse("the type of this value is not known when compiling")
    if not all(isinstance(each, type) for each in (kinds if isinstance(kinds, tuple) else [kinds])):
        context.refuse("isinstance takes a type, or a tuple of types")
    return context.number(isinstance(value, kinds))


def scalar_type(dtype: np.dtype, context: Context, value: Value) -> Value:
    """`np.float32(x)` and its kin."""
    if isinstance(value, int):
        return Number(numbers.converted(context, value, dtype), dtype)
    return creation.astype(context, value, dtype)


def _code_point(context: Context, c: Value) -> Number:
    if not isinstance(c, str) or len(c) != 1:
        context.refuse("ord takes one character that is known when compiling")
    return context.number(ord(c))


def _integers(function: Callable[..., object]) -> Callable[..., Value]:
    def call(context: Context, *operands: Value) -> Value:
        given = [Number(numbers.as_integer(context, each), INT, weak=True) for each in operands]
        return context.call_prelude(function, *given)

    return call


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    abs: lambda context, x: operator(context, np.absolute, [x]),
    min: _extreme(np.less),
    max: _extreme(np.greater),
    sum: total,
    len: length,
    range: make_range,
    enumerate: lambda c, iterable, start=None: Zipped(
        "enumerate", (iterable, start or c.number(0))
    ),
    zip: lambda _, first, *others: Zipped("zip", (first, *others)),
    reversed: lambda _, sequence: Zipped("reversed", (sequence,)),
    int: to_int,
    float: to_float,
    bool: lambda context, x: Number(truth(context, x), BOOL, weak=True),
    round: rounded,
    pow: power,
    divmod: divide_with_remainder,
    isinstance: is_instance,
    ord: _code_point,
    **{getattr(math, name): _checked_maths(name) for name in (*LIBRARY_FUNCTIONS, "sqrt", "erf")},
    math.log: logarithm,
    math.pow: _checked_maths("powf"),
    math.fmod: _checked_maths("remf"),
    math.fabs: _checked_maths("absf"),
    math.copysign: _checked_maths("copysign"),
    math.floor: _to_integer("floor"),
    math.ceil: _to_integer("ceil"),
    math.trunc: to_int,
    math.isnan: _on_float(np.isnan),
    math.isinf: _on_float(np.isinf),
    math.isfinite: _on_float(np.isfinite),
    math.radians: _on_float(np.radians),
    math.degrees: _on_float(np.degrees),
    math.gcd: _integers(routines.gcd),
    math.isqrt: _integers(routines.isqrt),
    **{np.dtype(code).type: partial(scalar_type, np.dtype(code)) for code in "?bBhHiIlLfd"},
}
