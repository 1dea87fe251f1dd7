"""NumPy's functions that make arrays, or rearrange views."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from clef.frontends.python import dense, indexing, numbers, ufuncs, views
from clef.frontends.python.context import Context
from clef.frontends.python.values import (
    FLOAT,
    INT,
    Axis,
    Number,
    Range,
    Value,
    View,
    describe,
    is_supported,
)
from clef.hypergraph.graph import Wire

_RESHAPED = "it may or may not share memory with a reshaped array; copy one of them"


def as_dtype(context: Context, value: Value, default: np.dtype) -> np.dtype:
    if value is None:
        return default
    try:
        dtype: np.dtype = np.dtype(value if isinstance(value, str | type | np.dtype) else 0)  # type: ignore[arg-type]
    except TypeError:
        context.refuse(f"{describe(value)} is not a dtype")
    if not is_supported(dtype):
        context.refuse(f"the dtype {dtype} is not supported")
    return dtype


def _shape(context: Context, value: Value, dtype: np.dtype) -> list[Wire]:
    builder = context.builder
    given = value if isinstance(value, tuple | list) else [value]
    if not given:
        context.refuse("arrays of no dimensions are not supported")
    shape = [
        views.agreed(
            context, n, builder.compare("sge", n, 0), "negative dimensions are not allowed"
        )
        for n in (numbers.as_integer(context, each) for each in given)
    ]
    most = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // dtype.itemsize
    varying = [n for n in shape if n not in builder.constants]
    if len(varying) == 1:
        for n in shape:
            most //= max(builder.constants.get(n, 1), 1)
        fits = builder.compare("sle", varying[0], most)
    else:
        size = builder.constant(1, numbers.scalar_of(FLOAT))
        for n in shape:
            size = builder.scalar("mulf", size, ufuncs.cast(builder, n, INT, FLOAT))
        fits = builder.compare("ole", size, most)
    if context.prover.holds(fits, any_form=True):
        return shape
    context.require(fits, MemoryError, "the array is larger than this machine's memory")
    failed = context.failed()
    return (
        shape if context.trusted else [context.extent(builder.select(failed, 0, n)) for n in shape]
    )


def _filled(context: Context, shape: list[Wire], fill: Value, dtype: np.dtype) -> View:
    if fill is None:
        return views.uninitialised(context, shape, dtype)
    if not isinstance(fill, Number | int):
        result = views.uninitialised(context, shape, dtype)
        dense.assign(context, result, fill)
        return result
    wire = numbers.converted(context, fill, dtype)
    return views.tabulate(context, shape, dtype, lambda _: wire)


def full(context: Context, shape: Value, fill_value: Value, dtype: Value = None) -> View:
    chosen = as_dtype(context, dtype, getattr(fill_value, "dtype", FLOAT))
    return _filled(context, _shape(context, shape, chosen), fill_value, chosen)


def full_like(context: Context, a: Value, fill_value: Value, dtype: Value = None) -> View:
    view = dense.as_view(context, a)
    result = _filled(context, [*view.shape], fill_value, as_dtype(context, dtype, view.dtype))
    return replace(result, row_major=views.is_row_major(view))


def _constant_fill(fill: int | None) -> Callable[..., View]:
    def make(context: Context, shape: Value, dtype: Value = None) -> View:
        value = None if fill is None else context.number(fill)
        return full(context, shape, value, as_dtype(context, dtype, FLOAT))

    return make


def _constant_fill_like(fill: int | None) -> Callable[..., View]:
    def make(context: Context, a: Value, dtype: Value = None) -> View:
        return full_like(context, a, None if fill is None else context.number(fill), dtype)

    return make


def eye(context: Context, N: Value, M: Value = None, k: Value = None, dtype: Value = None) -> View:  # noqa: N803
    builder, chosen = context.builder, as_dtype(context, dtype, FLOAT)
    offset = context.zero if k is None else numbers.as_integer(context, k)
    shape = _shape(context, (N, N if M is None else M), chosen)

    def element(at: Any) -> Wire:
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
        safe = -(2**63) < least and most < 2**63
        return (
            gap
            if safe or low is context.zero and context.is_one(size)
            else builder.select(builder.compare("slt", low, high), gap, 0)
        )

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
    first, last, stride = (numbers.widened(context, each, working) for each in given)
    nonzero = ufuncs.truth(builder, working.kind, stride)
    if not context.require(nonzero, ZeroDivisionError, "the step of arange is zero"):
        stride = builder.select(nonzero, stride, 1)
    if working == INT:
        count = length(context, Range(first, last, stride))
    else:
        ratio = builder.scalar("divf", builder.scalar("subf", last, first), stride)
        count = numbers.truncated(context, Number(builder.scalar("ceil", ratio), FLOAT)).wire
    shape = _shape(context, Number(at_least_zero(context, count), INT), chosen)
    if chosen.kind == "b":
        context.refuse("arange of booleans is not supported")
    add, subtract, multiply = (
        ufuncs.operation(u, chosen.kind) for u in (np.add, np.subtract, np.multiply)
    )
    # NumPy stores the first two elements, and steps by their difference in the array's own type.
    second = builder.scalar(ufuncs.operation(np.add, working.kind), first, stride)
    origin, second = (ufuncs.cast(builder, each, working, chosen) for each in (first, second))
    delta = builder.scalar(subtract, second, origin)

    def element(at: Any) -> Wire:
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
    (count,) = _shape(context, num or context.number(50), chosen)
    closed = endpoint is None or bool(context.known(endpoint, "endpoint"))
    first, last = (numbers.widened(context, each, working) for each in ends)
    gaps = builder.scalar("maxsi", builder.minus(count, int(closed)), 1)
    width = builder.scalar("subf", last, first)
    step = builder.scalar("divf", width, ufuncs.cast(builder, gaps, INT, working))

    def element(at: Any) -> Wire:
        offset = builder.scalar("mulf", ufuncs.cast(builder, at[0], INT, working), step)
        value = builder.scalar("addf", offset, first)
        if closed:
            value = builder.select(builder.compare("eq", at[0], gaps), last, value)
        value = value if chosen.kind == "f" else builder.scalar("floor", value)
        return ufuncs.cast(builder, value, working, chosen)

    return views.tabulate(context, [count], chosen, element)


def astype(context: Context, a: Value, dtype: Value = None) -> Value:
    operand = dense.as_operand(context, a)
    chosen = as_dtype(context, dtype, operand.dtype)
    return dense.elementwise(context, [operand], [chosen], chosen, lambda x: x)


def array(context: Context, a: Value, dtype: Value = None) -> View:
    if isinstance(a, tuple | list):
        return dense.from_sequence(
            context, a, None if dtype is None else as_dtype(context, dtype, FLOAT)
        )
    return dense.as_view(context, astype(context, dense.as_view(context, a), dtype))


def asarray(context: Context, a: Value, dtype: Value = None) -> View:
    if isinstance(a, View) and as_dtype(context, dtype, a.dtype) == a.dtype:
        return a
    return array(context, a, dtype)


def flip(context: Context, m: Value, axis: Value = None) -> View:
    view = dense.as_view(context, m)
    for each in indexing.normalised_axes(context, axis, view.rank):
        view = views.flipped(context, view, each)
    return view


def transpose(context: Context, a: Value, axes: Value = None) -> View:
    view = dense.as_view(context, a)
    order = None if axes is None else indexing.normalised_axes(context, axes, view.rank)
    if order is not None and len(order) != view.rank:
        context.refuse("the axes do not match the array")
    return views.transposed(view, order)


def flatten(context: Context, a: Value) -> View:
    view, builder = dense.as_view(context, a), context.builder

    def element(at: Any) -> Wire:
        rest, point = at[0], []
        for extent in view.shape[:0:-1]:
            point.append(builder.scalar("remui", rest, extent))
            rest = builder.scalar("divui", rest, extent)
        return views.read(context, view, [rest, *reversed(point)])

    return views.tabulate(context, [builder.times(*view.shape)], view.dtype, element)


def reshape(context: Context, a: Value, shape: Value) -> View:
    """A view of a vector is one still. Any other array is copied, and neither may be written."""
    view, builder = dense.as_view(context, a), context.builder
    if view.rank > 1:
        view.base.frozen = _RESHAPED
        view = flatten(context, view)
        view.base.frozen = _RESHAPED
    (axis,) = view.axes
    given = [
        numbers.as_integer(context, n)
        for n in (shape if isinstance(shape, tuple | list) else [shape])
    ]
    others = [n for n in given if builder.constants.get(n) != -1]
    if len(given) - len(others) > 1 or not given:
        context.refuse("a shape needs an extent, and at most one of them may be -1")
    inferred = builder.scalar("floordivsi", axis.extent, builder.times(*others))
    extents = [n if n in others else inferred for n in given]
    least = 0 if others == given else 1
    fits = builder.all_of(
        builder.compare("eq", builder.times(*extents), axis.extent),
        *(builder.compare("sge", n, least) for n in others),
        *(builder.compare("sle", n, 2**31) for n in others if len(given) > 1),
    )
    if not context.prover.holds(fits, any_form=True):
        extents = [
            views.agreed(context, n, fits, "cannot reshape the array to that shape")
            for n in extents
        ]
    axes = tuple(
        Axis(axis.along, builder.times(axis.step, *extents[at + 1 :]), extent)
        for at, extent in enumerate(extents)
    )
    return replace(view, axes=axes)


def ravel(context: Context, a: Value) -> View:
    view = dense.as_view(context, a)
    if view.rank == 1 and not context.is_one(view.axes[0].step):
        context.refuse("ravel of a strided vector may or may not copy; use flatten")
    return reshape(context, view, context.number(-1))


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
    np.copy: lambda context, a: array(context, a),  # noqa: PLW0108 - it takes no dtype
    np.flip: flip,
    np.flipud: lambda context, m: flip(context, m, context.number(0)),
    np.fliplr: lambda context, m: flip(context, m, context.number(1)),
    np.transpose: transpose,
    np.reshape: reshape,
    np.ravel: ravel,
}
