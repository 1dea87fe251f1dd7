"""NumPy's functions that make arrays, or rearrange views."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from clef.frontends.python import dense, numbers, ufuncs, views
from clef.frontends.python.context import Context
from clef.frontends.python.values import (
    FLOAT,
    INT,
    UNBOUND,
    Number,
    Range,
    Value,
    View,
    describe,
    from_parts,
    is_supported,
    listed,
    part_dtype,
    parts_of,
)
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import F64, most_elements


def as_dtype(context: Context, value: Value, default: np.dtype) -> np.dtype:
    if value is None:
        return default
    try:
        if not isinstance(value, str | type | np.dtype):
            raise TypeError
        dtype: np.dtype = np.dtype(value)
    except (TypeError, ValueError):
        context.refuse(f"{describe(value)} is not a dtype")
    if not is_supported(dtype):
        context.refuse(f"the dtype {dtype} is not supported")
    return dtype


def extents(context: Context, value: Value, dtype: np.dtype) -> list[Wire]:
    builder = context.builder
    if not (given := listed(value)):
        context.refuse("arrays of no dimensions are not supported")
    shape = [
        views.agreed(
            context, n, builder.compare("sge", n, 0), "negative dimensions are not allowed"
        )
        for n in (numbers.as_integer(context, each) for each in given)
    ]
    most = most_elements(dtype.itemsize)
    varying = [n for n in shape if n not in builder.constants]
    if len(varying) == 1:
        for n in shape:
            most //= max(builder.constants.get(n, 1), 1)
        fits = builder.compare("sle", varying[0], most)
    else:
        size = builder.constant(1, F64)
        for n in shape:
            size = builder.scalar("mulf", size, ufuncs.cast(builder, n, INT, FLOAT))
        fits = builder.compare("ole", size, most)
    if context.prover.holds(fits, any_form=True):
        return shape
    context.require(fits, MemoryError, "the array is larger than this machine's memory")
    failed = context.failed()
    return [n if context.trusted else context.extent(builder.select(failed, 0, n)) for n in shape]


def _filled(context: Context, shape: list[Wire], fill: Value, dtype: np.dtype) -> View:
    if fill is UNBOUND:
        return views.uninitialised(context, shape, dtype)
    if not isinstance(fill, Number | int):
        result = views.uninitialised(context, shape, dtype)
        dense.assign(context, result, fill)
        return result
    wire = numbers.converted(context, fill, dtype)
    return views.tabulate(context, shape, dtype, lambda _: wire)


def full(context: Context, shape: Value, fill_value: Value, dtype: Value = None) -> View:
    if isinstance(fill_value, tuple | list):
        fill_value = dense.from_sequence(context, fill_value)
    chosen = as_dtype(context, dtype, getattr(fill_value, "dtype", FLOAT))
    return _filled(context, extents(context, shape, chosen), fill_value, chosen)


def full_like(context: Context, a: Value, fill_value: Value, dtype: Value = None) -> View:
    view = dense.as_view(context, a)
    result = _filled(context, [*view.shape], fill_value, as_dtype(context, dtype, view.dtype))
    return replace(result, row_major=views.is_row_major(view))


def _constant_fill(fill: int | None) -> Callable[..., View]:
    def make(context: Context, shape: Value, dtype: Value = None) -> View:
        value = UNBOUND if fill is None else context.number(fill)
        return full(context, shape, value, as_dtype(context, dtype, FLOAT))

    return make


def _constant_fill_like(fill: int | None) -> Callable[..., View]:
    def make(context: Context, a: Value, dtype: Value = None) -> View:
        return full_like(context, a, UNBOUND if fill is None else context.number(fill), dtype)

    return make


def eye(context: Context, N: Value, M: Value = None, k: Value = None, dtype: Value = None) -> View:  # noqa: N803
    builder, chosen = context.builder, as_dtype(context, dtype, FLOAT)
    offset = context.zero if k is None else numbers.as_integer(context, k)
    shape = extents(context, (N, N if M is None else M), chosen)

    def element(at: Wires) -> Wire:
        on = builder.compare("eq", builder.plus(at[0], offset), at[1])
        return ufuncs.cast(builder, on, np.dtype(bool), chosen)

    return views.tabulate(context, shape, chosen, element)


def length(context: Context, span: Range) -> Wire:
    """How many values a range has, or any number below 1 if it has none."""
    builder = context.builder

    def counted(low: Wire, high: Wire, size: Wire) -> Wire:
        gap, form = builder.minus(high, low), context.prover.ranges.form
        if not form(gap).terms:
            gap = builder.constant(form(gap).constant)
        least, most = context.prover.ranges.interval(form(high) - form(low))
        if not context.is_one(size):
            gap = builder.plus(builder.scalar("floordivsi", builder.minus(gap, 1), size), 1)
        # Where the bounds are far apart, their difference wraps.
        if (least > -(2**63) and most < 2**63) or (low is context.zero and context.is_one(size)):
            return gap
        return builder.select(builder.compare("slt", low, high), gap, 0)

    rising = builder.compare("sgt", span.step, 0)
    if context.prover.holds(rising):
        return counted(span.start, span.stop, span.step)
    falling = counted(span.stop, span.start, builder.minus(0, span.step))
    return builder.select(rising, counted(span.start, span.stop, span.step), falling)


def at_least_zero(context: Context, wire: Wire) -> Wire:
    if context.prover.holds(context.builder.compare("sge", wire, 0)):
        return wire
    return context.builder.scalar("maxsi", wire, 0)


def arange(
    context: Context, start: Value, stop: Value = None, step: Value = None, dtype: Value = None
) -> View:
    builder = context.builder
    bounds = [context.number(0), start] if stop is None else [start, stop]
    given = [numbers.as_number(context, each) for each in (*bounds, step or context.number(1))]
    working = np.result_type(INT, *(each.dtype for each in given))
    chosen = as_dtype(context, dtype, working)
    if "c" in (working.kind, chosen.kind):
        context.refuse("arange of complex numbers is not supported")
    first, last, stride = (numbers.widened(context, each, working) for each in given)
    nonzero = ufuncs.truth(builder, working.kind, stride)
    if not context.require(nonzero, ZeroDivisionError, "the step of arange is zero"):
        stride = builder.select(nonzero, stride, 1)
    if working == INT:
        count = length(context, Range(first, last, stride))
    else:
        ratio = builder.scalar("divf", builder.scalar("subf", last, first), stride)
        count = numbers.truncated(context, Number(builder.scalar("ceil", ratio), FLOAT)).wire
    shape = extents(context, Number(at_least_zero(context, count), INT), chosen)
    if chosen.kind == "b":
        context.refuse("arange of booleans is not supported")
    add, subtract, multiply = (
        ufuncs.operation(u, chosen.kind) for u in (np.add, np.subtract, np.multiply)
    )
    # NumPy stores the first two elements, and steps by their difference in the array's own type.
    second = builder.scalar(ufuncs.operation(np.add, working.kind), first, stride)
    origin, second = (ufuncs.cast(builder, each, working, chosen) for each in (first, second))
    delta = builder.scalar(subtract, second, origin)

    def element(at: Wires) -> Wire:
        offset = builder.scalar(multiply, ufuncs.cast(builder, at[0], INT, chosen), delta)
        return builder.scalar(add, origin, offset)

    return views.tabulate(context, shape, chosen, element)


def linspace(
    context: Context,
    start: Value,
    stop: Value,
    num: Value = None,
    endpoint: Value = None,
    *,
    dtype: Value = None,
) -> View:
    builder = context.builder
    ends = [numbers.as_number(context, each) for each in (start, stop)]
    working = dense.promoted([*ends, context.number(0.0)])
    chosen = as_dtype(context, dtype, working)
    (count,) = extents(context, num or context.number(50), chosen)
    closed = endpoint is None or bool(context.known(endpoint, "endpoint"))
    first, last = (numbers.widened(context, each, working) for each in ends)
    gaps = builder.scalar("maxsi", builder.minus(count, int(closed)), 1)
    real = part_dtype(working)

    def between(index: Wire, low: Wire, high: Wire) -> Wire:
        width = builder.scalar("subf", high, low)
        step = builder.scalar("divf", width, ufuncs.cast(builder, gaps, INT, real))
        offset = builder.scalar("mulf", ufuncs.cast(builder, index, INT, real), step)
        value = builder.scalar("addf", offset, low)
        if closed:
            value = builder.select(builder.compare("eq", index, gaps), high, value)
        return value if chosen.kind in "fc" else builder.scalar("floor", value)

    def element(at: Wires) -> Wire:
        value = from_parts(map(partial(between, at[0]), parts_of(first), parts_of(last)))
        return ufuncs.cast(builder, value, working, chosen)

    return views.tabulate(context, [count], chosen, element)


def astype(context: Context, a: Value, dtype: Value = None) -> Value:
    operand = dense.as_operand(context, a)
    chosen = as_dtype(context, dtype, operand.dtype)
    return dense.elementwise(context, [operand], [chosen], chosen, lambda x: x)


def array(context: Context, a: Value, dtype: Value = None) -> View:
    if isinstance(a, Range):
        start, stop, step = (Number(wire, INT, weak=True) for wire in (a.start, a.stop, a.step))
        return arange(context, start, stop, step, dtype)
    if isinstance(a, tuple | list):
        return dense.from_sequence(
            context, a, None if dtype is None else as_dtype(context, dtype, FLOAT)
        )
    return dense.as_view(context, astype(context, dense.as_view(context, a), dtype))


def asarray(context: Context, a: Value, dtype: Value = None) -> View:
    if isinstance(a, View) and as_dtype(context, dtype, a.dtype) == a.dtype:
        return a
    return array(context, a, dtype)


def copy(context: Context, a: Value) -> View:
    return array(context, a)


def result_type(context: Context, first: Value, *others: Value) -> np.dtype:
    operands = [
        each
        if isinstance(each, Number | View)
        else Number(context.zero, as_dtype(context, each, FLOAT))
        for each in (first, *others)
    ]
    return dense.promoted(operands)


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    np.empty: _constant_fill(None),
    np.ndarray: _constant_fill(None),
    np.zeros: _constant_fill(0),
    np.ones: _constant_fill(1),
    np.full: full,
    np.empty_like: _constant_fill_like(None),
    np.zeros_like: _constant_fill_like(0),
    np.ones_like: _constant_fill_like(1),
    np.full_like: full_like,
    np.eye: eye,
    np.identity: lambda context, n, dtype=None: eye(context, n, dtype=dtype),
    np.arange: arange,
    np.linspace: linspace,
    np.array: array,
    np.asarray: asarray,
    np.copy: copy,
    np.result_type: result_type,
}
