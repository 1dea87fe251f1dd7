"""Python's built-in functions and operators."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from clef.frontends.python import (
    complex_numbers,
    creation,
    dense,
    indexing,
    numbers,
    numerics,
    ufuncs,
)
from clef.frontends.python.context import Context
from clef.frontends.python.joins import Boundary
from clef.frontends.python.patterns import join, pattern_of
from clef.frontends.python.prelude import folds, routines
from clef.frontends.python.values import (
    BOOL,
    FLOAT,
    INT,
    Grown,
    Maybe,
    Number,
    OneOf,
    Range,
    Value,
    View,
    Zipped,
    describe,
    is_complex,
)
from clef.hypergraph.graph import Wire


def operator(context: Context, ufunc: np.ufunc, operands: list[Value]) -> Value:
    """One of Python's operators, on numbers or arrays."""
    if complex_numbers.is_pythons(operands):
        return complex_numbers.operator(context, ufunc, operands)
    if all(isinstance(each, Number) and each.weak for each in operands):
        return numbers.python_operator(context, ufunc, operands)
    if not any(_is_numpys(each) for each in operands):
        floating = ufunc is np.divide or any(getattr(e, "dtype", INT) == FLOAT for e in operands)
        if floating and all(isinstance(each, Number | int) for each in operands):
            return operator(context, ufunc, [to_float(context, each) for each in operands])
        named = " and ".join(map(describe, operands))
        context.refuse(f"the operator {ufunc.__name__} is not supported for {named}")
    return dense.apply_ufunc(context, ufunc, operands)


def _is_numpys(value: Value) -> bool:
    return isinstance(value, View) or (isinstance(value, Number) and not value.weak)


def truth(context: Context, value: Value) -> Wire:
    builder = context.builder
    match value:
        case Number():
            return ufuncs.truth(builder, value.dtype.kind, value.wire)
        case Grown():
            return builder.compare("sgt", value.count.wire, 0)
        case Maybe():
            return builder.all_of(value.present, truth(context, value.value))
        case OneOf(selector, options):
            filled = [at for at, option in enumerate(options) if option]
            return builder.any_of(*(builder.compare("eq", selector, at) for at in filled))
        case None | str() | tuple() | list():
            return context.number(bool(value)).wire
    context.refuse(f"the truth of {describe(value)} is not supported")


def selected(context: Context, condition: Wire, then: Value, otherwise: Value) -> Value:
    """One of two values that are already computed."""
    if condition in context.builder.constants:
        return then if context.builder.constants[condition] else otherwise
    pattern = join(context, pattern_of(context, then), pattern_of(context, otherwise))
    boundary = Boundary(context, lambda _: True, {"": pattern})
    one, other = boundary.collect(lambda _: then), boundary.collect(lambda _: otherwise)
    if not all(isinstance(each, Number | str | OneOf) for each in (then, otherwise)):
        context.refuse(f"cannot choose between {describe(then)} and {describe(otherwise)} here")
    chosen = {key: context.builder.select(condition, one[key], other[key]) for key in one}
    return boundary.instantiate(chosen)[""]


def _extreme(order: np.ufunc, of_array: Value, of_list: Value) -> Callable[..., Value]:
    def better(context: Context, best: Value, other: Value) -> Value:
        pair = [numbers.as_number(context, each) for each in (other, best)]
        dtype, alike = best.dtype, (best.dtype, best.weak) == (other.dtype, other.weak)
        if dtype.kind in "iu" and alike and not (best.shown or other.shown):
            name = ufuncs.operation(np.maximum if order is np.greater else np.minimum, dtype.kind)
            return replace(best, wire=context.builder.scalar(name, best.wire, other.wire))
        return selected(context, operator(context, order, [*pair]).wire, other, best)

    def extreme(context: Context, *values: Value) -> Value:
        if len(values) == 1 and isinstance(values[0], View):
            return context.call_prelude(of_array, *values)
        if len(values) == 1 and isinstance(values[0], Grown):
            return context.call_prelude(of_list, *values)
        items = values[0] if len(values) == 1 else values
        if not isinstance(items, tuple | list) or not items:
            context.refuse("min and max take numbers, a tuple of them, or a vector")
        return reduce(partial(better, context), items)

    return extreme


def total(context: Context, values: Value, start: Value = None) -> Value:
    start = context.number(0) if start is None else start
    if isinstance(values, tuple | list):
        items = [start, *values]
        if all(isinstance(each, Number) and each.weak for each in items):
            if any(each.dtype == FLOAT for each in items) and not any(map(is_complex, items)):
                return _compensated(context, items)
        elif sum(isinstance(e, Number) and e.weak and e.dtype == FLOAT for e in items) > 1:
            context.refuse("a sum of both Python's floats and NumPy's values is not supported")
        return reduce(lambda a, b: operator(context, np.add, [a, b]), values, start)
    if isinstance(values, Grown) and values.rows.rank > 1:
        return context.call_prelude(folds.total_of_rows, dense.as_view(context, values), start)
    if isinstance(values, Grown):
        return context.call_prelude(folds.total, values, start)
    if not isinstance(values, View | Range):
        context.refuse(f"the sum of {describe(values)} is not supported")
    return context.call_prelude(routines.total, values, start)


def _compensated(context: Context, items: list[Number]) -> Value:
    """Python's own `sum` keeps the rounding error of each addition of two floats."""
    if any(each.shown for each in items):
        context.refuse("in a sum, each number must be an int on every path or on none")
    return context.call_prelude(routines.compensated_total, items[0], tuple(items[1:]))


def length(context: Context, value: Value) -> Number:
    if isinstance(value, tuple | list | str):
        return context.number(len(value))
    if isinstance(value, Grown):
        return value.count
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


def zipped(context: Context, first: Value, *others: Value, strict: Value = None) -> Zipped:
    if strict is not None and context.known(strict, "strict"):
        context.refuse("zip with strict=True is not supported")
    return Zipped("zip", (first, *others))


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


def to_integer(name: str) -> Callable[..., Value]:
    def rounding(context: Context, x: Value) -> Number:
        number = numbers.as_number(context, x)
        if number.dtype.kind == "f":
            number = replace(number, wire=context.builder.scalar(name, number.wire))
        return to_int(context, number)

    return rounding


def rounded(context: Context, number: Value, ndigits: Value = None) -> Value:
    if ndigits is None:
        return to_integer("roundeven")(context, number)
    value = numbers.as_number(context, number)
    result = numerics.rounded(context, value, ndigits) if value.dtype != BOOL else value
    if value.dtype.kind != "f":
        return operator(context, np.positive, [value])
    if value.weak:
        result = context.call_prelude(routines.round_decimal, replace(value, shown=None), ndigits)
    return replace(result, shown=value.shown)


def power(context: Context, base: Value, exp: Value, mod: Value = None) -> Value:
    if mod is None:
        return operator(context, np.power, [base, exp])
    return on_integers(routines.power_modulo)(context, base, exp, mod)


def _sequence(kind: type[tuple[Value, ...] | list[Value]], context: Context, items: Value) -> Value:
    if not isinstance(items, tuple | list):
        context.refuse(f"a {kind.__name__} cannot be made of {describe(items)}; use an array")
    return kind(items)


def divide_with_remainder(context: Context, x: Value, y: Value) -> tuple[Value, ...]:
    return tuple(operator(context, ufunc, [x, y]) for ufunc in (np.floor_divide, np.remainder))


def is_instance(context: Context, value: Value, kinds: Value) -> Number:
    if isinstance(value, Maybe):
        outcomes = [is_instance(context, each, kinds).wire for each in (value.value, None)]
        return Number(context.builder.select(value.present, *outcomes), BOOL, weak=True)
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


def on_integers(function: Callable[..., object]) -> Callable[..., Value]:
    def call(context: Context, *operands: Value) -> Value:
        given = [Number(numbers.as_integer(context, each), INT, weak=True) for each in operands]
        return context.call_prelude(function, *given)

    return call


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    abs: lambda context, x: operator(context, np.absolute, [x]),
    min: _extreme(np.less, routines.smallest, folds.least),
    max: _extreme(np.greater, routines.largest, folds.greatest),
    sum: total,
    any: lambda context, values: context.call_prelude(routines.any_of, values),
    all: lambda context, values: context.call_prelude(routines.all_of, values),
    tuple: partial(_sequence, tuple),
    list: partial(_sequence, list),
    len: length,
    range: make_range,
    enumerate: lambda c, iterable, start=None: Zipped(
        "enumerate", (iterable, start or c.number(0))
    ),
    zip: zipped,
    reversed: lambda _, sequence: Zipped("reversed", (sequence,)),
    int: to_int,
    float: to_float,
    bool: lambda context, x: Number(truth(context, x), BOOL, weak=True),
    round: rounded,
    pow: power,
    divmod: divide_with_remainder,
    isinstance: is_instance,
    ord: _code_point,
    **{np.dtype(code).type: partial(scalar_type, np.dtype(code)) for code in "?bBhHiIlLfdFD"},
}
