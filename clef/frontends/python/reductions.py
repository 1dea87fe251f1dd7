"""NumPy's functions that combine the elements along axes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from clef.frontends.python import creation, dense, indexing, numbers, strides, ufuncs, views
from clef.frontends.python.context import Context
from clef.frontends.python.prelude import sequences
from clef.frontends.python.values import BOOL, FLOAT, INT, Number, Value, View
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire


def _reduced(
    context: Context, ufunc: np.ufunc, a: Value, axis: Value, dtype: np.dtype, keepdims: Value
) -> Value:
    operand = dense.as_operand(context, a)
    if isinstance(operand, Number):
        return Number(numbers.widened(context, operand, dtype), dtype)
    axes = indexing.normalised_axes(context, axis, operand.rank)
    result = dense.reduce_axes(context, ufunc, operand, axes, dtype)
    return kept(context, result, operand.rank, axes, keepdims)


def kept(context: Context, result: Value, rank: int, axes: Sequence[int], keepdims: Value) -> Value:
    """With `keepdims`, a reduction's result has the reduced axes still, each of extent 1."""
    if keepdims is None or not context.known(keepdims, "keepdims"):
        return result
    if isinstance(result, Number):
        return creation.full(context, (context.number(1),) * rank, result)
    for each in sorted(axes):
        result = views.with_new_axes(context, result, each)
    return result


def _accumulation(ufunc: np.ufunc) -> Callable[..., Value]:
    def reduction(
        context: Context,
        a: Value,
        axis: Value = None,
        dtype: Value = None,
        *,
        keepdims: Value = None,
    ) -> Value:
        operand = dense.as_operand(context, a)
        chosen = creation.as_dtype(context, dtype, np.zeros(0, operand.dtype).sum().dtype)
        return _reduced(context, ufunc, operand, axis, chosen, keepdims)

    return reduction


def _selection(ufunc: np.ufunc, dtype: np.dtype | None = None) -> Callable[..., Value]:
    def reduction(
        context: Context, a: Value, axis: Value = None, *, keepdims: Value = None
    ) -> Value:
        operand = dense.as_operand(context, a)
        return _reduced(
            context, ufunc, operand, axis, operand.dtype if dtype is None else dtype, keepdims
        )

    return reduction


def _over_first_axis(reduction: Callable[..., Value]) -> Callable[..., Value]:
    """A ufunc's own `reduce`, whose axis is 0 unless one is given, even None."""

    def reduce(
        context: Context, array: Value, axis: Value = ..., *, keepdims: Value = None
    ) -> Value:
        return reduction(
            context, array, context.number(0) if axis is ... else axis, keepdims=keepdims
        )

    return reduce


def _count(context: Context, view: View, axis: Value) -> Number:
    axes = indexing.normalised_axes(context, axis, view.rank)
    return Number(context.builder.times(*(view.shape[each] for each in axes)), INT, weak=True)


def mean(
    context: Context, a: Value, axis: Value = None, dtype: Value = None, *, keepdims: Value = None
) -> Value:
    view = dense.as_view(context, a)
    chosen = creation.as_dtype(context, dtype, view.dtype if view.dtype.kind in "fc" else FLOAT)
    if chosen.kind not in "fc":
        context.refuse(f"a mean in {chosen} is not supported")
    total = _reduced(context, np.add, view, axis, chosen, keepdims)
    return dense.apply_ufunc(context, np.divide, [total, _count(context, view, axis)])


def variance(
    context: Context, a: Value, axis: Value = None, *, ddof: Value = None, keepdims: Value = None
) -> Value:
    view = dense.as_view(context, a)
    centre = mean(context, view, axis, keepdims=context.number(True))
    spread = dense.apply_ufunc(context, np.subtract, [view, centre])
    if view.dtype.kind == "c":
        spread = dense.apply_ufunc(context, np.absolute, [spread])
    squares = dense.apply_ufunc(context, np.square, [spread])
    count = _count(context, view, axis)
    if ddof is not None:
        free = context.builder.minus(count.wire, numbers.as_integer(context, ddof))
        count = replace(count, wire=creation.at_least_zero(context, free))
    total = _reduced(context, np.add, squares, axis, squares.dtype, keepdims)
    return dense.apply_ufunc(context, np.divide, [total, count])


def deviation(
    context: Context, a: Value, axis: Value = None, *, ddof: Value = None, keepdims: Value = None
) -> Value:
    squared = variance(context, a, axis, ddof=ddof, keepdims=keepdims)
    return dense.apply_ufunc(context, np.sqrt, [squared])


def _arg_extreme(ufunc: np.ufunc) -> Callable[..., Value]:
    def position(
        context: Context, a: Value, axis: Value = None, *, keepdims: Value = None
    ) -> Value:
        a = dense.as_view(context, a)
        builder = context.builder
        view = dense.as_vector(context, a) if axis is None else a
        along = 0 if axis is None else indexing.normalised_axis(context, axis, view.rank)
        best = dense.reduce_axes(context, ufunc, view, [along], view.dtype)
        view = views.with_last(view, [along])

        def first(at: Wires) -> Wire:
            wanted = best.wire if isinstance(best, Number) else views.read(context, best, at)

            def candidate(k: Wires) -> Wire:
                element = views.read(context, view, [*at, *k])
                found = ufuncs.compare(builder, view.dtype.kind, "eq", element, wanted)
                is_nan = ufuncs.KERNELS[np.isnan](builder, view.dtype.kind, element)
                return builder.select(builder.any_of(found, is_nan), k[0], view.shape[-1])

            return dense.fold(context, "minsi", INT, view.shape[-1:], candidate)

        result = dense.array_or_scalar(context, view.shape[:-1], INT, first)
        return kept(context, result, a.rank, [along], keepdims)

    return position


def count_nonzero(
    context: Context, a: Value, axis: Value = None, *, keepdims: Value = None
) -> Value:
    return _reduced(context, np.add, creation.astype(context, a, BOOL), axis, INT, keepdims)


def _accumulate(
    ufunc: np.ufunc, context: Context, array: Value, axis: Value = ..., dtype: Value = None
) -> Value:
    view = dense.as_view(context, array)
    wanted = None if dtype is None else creation.as_dtype(context, dtype, view.dtype)
    try:
        chosen = ufunc.accumulate(np.ones(1, view.dtype), dtype=wanted).dtype
    except TypeError:
        context.refuse(f"NumPy has no {ufunc.__name__}.accumulate for {view.dtype}")
    along = context.number(0) if axis is ... else axis
    return context.call_prelude(sequences.running, view, along, ufunc, chosen)


def _cumulative(
    ufunc: np.ufunc, context: Context, a: Value, axis: Value = None, dtype: Value = None
) -> Value:
    if axis is None:
        return _accumulate(ufunc, context, dense.as_vector(context, a), dtype=dtype)
    return _accumulate(ufunc, context, a, axis, dtype)


def trace(
    context: Context, a: Value, offset: Value = None, axis1: Value = None, axis2: Value = None
) -> Value:
    elements = strides.diagonal_elements(context, a, offset, axis1, axis2)
    return _accumulation(np.add)(context, elements, context.number(-1))


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    np.add.reduce: _over_first_axis(_accumulation(np.add)),
    np.multiply.reduce: _over_first_axis(_accumulation(np.multiply)),
    np.maximum.reduce: _over_first_axis(_selection(np.maximum)),
    np.minimum.reduce: _over_first_axis(_selection(np.minimum)),
    np.logical_or.reduce: _over_first_axis(_selection(np.bitwise_or, BOOL)),
    np.logical_and.reduce: _over_first_axis(_selection(np.bitwise_and, BOOL)),
    np.sum: _accumulation(np.add),
    np.prod: _accumulation(np.multiply),
    np.max: _selection(np.maximum),
    np.amax: _selection(np.maximum),
    np.min: _selection(np.minimum),
    np.amin: _selection(np.minimum),
    np.any: _selection(np.bitwise_or, BOOL),
    np.all: _selection(np.bitwise_and, BOOL),
    np.mean: mean,
    np.var: variance,
    np.std: deviation,
    np.argmax: _arg_extreme(np.maximum),
    np.argmin: _arg_extreme(np.minimum),
    np.count_nonzero: count_nonzero,
    np.trace: trace,
    np.cumsum: partial(_cumulative, np.add),
    np.cumprod: partial(_cumulative, np.multiply),
    **{u.accumulate: partial(_accumulate, u) for u in ufuncs.KERNELS if u.nin == 2},
}
