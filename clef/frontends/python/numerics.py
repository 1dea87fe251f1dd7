"""NumPy's functions that compute: ufuncs, choices, reductions and products."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from clef.frontends.python import creation, dense, indexing, numbers, ufuncs, views
from clef.frontends.python.context import Context
from clef.frontends.python.prelude import composites
from clef.frontends.python.values import BOOL, FLOAT, INT, Number, Value, View
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire

MOST_PLACES = 15


def write_back(context: Context, target: View, result: dense.Operand) -> View:
    """Store a ufunc's result in `out`, or in the left side of an in-place operator."""
    if not np.can_cast(result.dtype, target.dtype, "same_kind"):
        context.refuse(f"NumPy does not cast a {result.dtype} result into a {target.dtype} array")
    if isinstance(result, View) and result.rank > target.rank:
        context.refuse("the result has more dimensions than the array that it is written to")
    if isinstance(result, Number):
        result = Number(numbers.widened(context, result, target.dtype), target.dtype)
    dense.assign(context, target, result)
    return target


def call_ufunc(ufunc: np.ufunc, context: Context, *operands: Value, out: Value = None) -> Value:
    if len(operands) == ufunc.nin + 1 and out is None:
        *rest, out = operands
        operands = tuple(rest)
    if len(operands) != ufunc.nin:
        context.refuse(f"{ufunc.__name__} takes {ufunc.nin} operands, not {len(operands)}")
    result = dense.apply_ufunc(context, ufunc, operands)
    if isinstance(result, Number):
        result = replace(result, shown=None)
    return result if out is None else write_back(context, dense.as_view(context, out), result)


def outer_of(ufunc: np.ufunc, context: Context, a: Value, b: Value) -> Value:
    left, right = dense.as_view(context, a), dense.as_view(context, b)
    spread = views.with_new_axes(context, left, left.rank, right.rank)
    return dense.apply_ufunc(context, ufunc, [spread, right])


def _vector(context: Context, value: Value) -> View:
    view = dense.as_view(context, value)
    return view if view.rank == 1 else views.flattened(context, view)


def where(context: Context, condition: Value, x: Value = None, y: Value = None) -> Value:
    if x is None and y is None:
        return context.call_prelude(composites.nonzero, dense.as_view(context, condition))
    operands = [dense.as_operand(context, each) for each in (condition, x, y)]
    dtype = dense.promoted(operands[1:])
    return dense.elementwise(context, operands, [BOOL, dtype, dtype], dtype, context.builder.select)


def clip(context: Context, a: Value, a_min: Value = None, a_max: Value = None) -> Value:
    operand = dense.as_operand(context, a)
    result = replace(operand, weak=False) if isinstance(operand, Number) else operand
    for ufunc, bound in ((np.maximum, a_min), (np.minimum, a_max)):
        if bound is not None:
            limit = _within_type(context, ufunc, bound, operand.dtype)
            result = dense.apply_ufunc(context, ufunc, [result, limit])
    return creation.astype(context, result) if result is operand else result


def _within_type(context: Context, ufunc: np.ufunc, bound: Value, dtype: np.dtype) -> Value:
    """To `clip`, a Python int beyond the array's type is no bound at all."""
    is_int = isinstance(bound, Number) and bound.weak and bound.dtype == INT
    if not is_int or dtype.kind not in "iu" or dtype == INT:
        return bound
    ends = np.iinfo(dtype)
    end = ends.min if ufunc is np.maximum else min(ends.max, 2**63 - 1)
    return replace(
        bound, wire=context.builder.scalar(ufuncs.operation(ufunc, "i"), bound.wire, end)
    )


def _reduced(
    context: Context, ufunc: np.ufunc, a: Value, axis: Value, dtype: np.dtype, keepdims: Value
) -> Value:
    operand = dense.as_operand(context, a)
    if isinstance(operand, Number):
        return Number(numbers.widened(context, operand, dtype), dtype)
    axes = indexing.normalised_axes(context, axis, operand.rank)
    result = dense.reduce_axes(context, ufunc, operand, axes, dtype)
    if keepdims is None or not context.known(keepdims, "keepdims"):
        return result
    if isinstance(result, Number):
        wire = result.wire
        return views.tabulate(context, [context.one] * operand.rank, dtype, lambda _: wire)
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


def _count(context: Context, view: View, axis: Value) -> Number:
    axes = indexing.normalised_axes(context, axis, view.rank)
    return Number(context.builder.times(*(view.shape[each] for each in axes)), INT, weak=True)


def mean(context: Context, a: Value, axis: Value = None, *, keepdims: Value = None) -> Value:
    view = dense.as_view(context, a)
    dtype = view.dtype if view.dtype.kind == "f" else FLOAT
    total = _reduced(context, np.add, view, axis, dtype, keepdims)
    return dense.apply_ufunc(context, np.divide, [total, _count(context, view, axis)])


def variance(
    context: Context, a: Value, axis: Value = None, *, ddof: Value = None, keepdims: Value = None
) -> Value:
    view = dense.as_view(context, a)
    centre = mean(context, view, axis, keepdims=context.number(True))
    spread = dense.apply_ufunc(context, np.subtract, [view, centre])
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
    def position(context: Context, a: Value, axis: Value = None) -> Value:
        builder = context.builder
        view = _vector(context, a) if axis is None else dense.as_view(context, a)
        along = 0 if axis is None else indexing.normalised_axes(context, (axis,), view.rank)[0]
        best = dense.reduce_axes(context, ufunc, view, [along], view.dtype)
        view = views.transposed(view, [*(k for k in range(view.rank) if k != along), along])

        def first(at: Wires) -> Wire:
            wanted = best.wire if isinstance(best, Number) else views.read(context, best, at)

            def candidate(k: Wires) -> Wire:
                element = views.read(context, view, [*at, *k])
                found = ufuncs.compare(builder, view.dtype.kind, "eq", element, wanted)
                is_nan = ufuncs.KERNELS[np.isnan](builder, view.dtype.kind, element)
                return builder.select(builder.any_of(found, is_nan), k[0], view.shape[-1])

            return dense.fold(context, "minsi", INT, view.shape[-1:], candidate)

        return dense.array_or_scalar(context, view.shape[:-1], INT, first)

    return position


def count_nonzero(context: Context, a: Value, axis: Value = None) -> Value:
    return _reduced(context, np.add, creation.astype(context, a, BOOL), axis, INT, None)


def trace(context: Context, a: Value) -> Value:
    view = dense.as_view(context, a)
    if view.rank != 2:
        context.refuse("trace is supported for matrices only")
    dtype, count = np.zeros(0, view.dtype).sum().dtype, context.builder.scalar("minsi", *view.shape)
    combine = ufuncs.operation(np.add, dtype.kind)
    total = dense.fold(
        context, combine, dtype, [count], lambda k: dense.read_as(context, view, [*k, *k], dtype)
    )
    return Number(total, dtype)


def matmul(context: Context, a: Value, b: Value) -> Value:
    return dense.product(context, dense.as_view(context, a), dense.as_view(context, b))


def dot(context: Context, a: Value, b: Value) -> Value:
    left, right = dense.as_operand(context, a), dense.as_operand(context, b)
    if isinstance(left, Number) or isinstance(right, Number):
        strong = [replace(e, weak=False) if isinstance(e, Number) else e for e in (left, right)]
        return dense.apply_ufunc(context, np.multiply, strong)
    if right.rank > 2 and left.rank > 1:
        context.refuse("dot with a right side of more than two dimensions is not supported; use @")
    return dense.product(context, left, right)


def norm(context: Context, x: Value, *, axis: Value = None) -> Value:
    view = dense.as_view(context, x)
    dtype = view.dtype if view.dtype.kind == "f" else FLOAT
    squares = dense.apply_ufunc(context, np.square, [creation.asarray(context, view, dtype)])
    return dense.apply_ufunc(
        context, np.sqrt, [_reduced(context, np.add, squares, axis, dtype, None)]
    )


def rounded(context: Context, a: Value, decimals: Value = None) -> Value:
    operand = dense.as_operand(context, a)
    places = 0 if decimals is None else context.known(decimals, "the number of digits")
    if not 0 <= places <= MOST_PLACES:
        context.refuse(f"round supports from 0 to {MOST_PLACES} digits")
    if operand.dtype.kind in "iu":
        return creation.astype(context, operand)
    if not places:
        return dense.apply_ufunc(context, np.rint, [operand])
    scale = context.number(10.0**places)
    whole = rounded(context, dense.apply_ufunc(context, np.multiply, [operand, scale]))
    return dense.apply_ufunc(context, np.divide, [whole, scale])


def diagonal_or_matrix(context: Context, v: Value) -> View:
    view, builder = dense.as_view(context, v), context.builder
    if view.rank > 2:
        context.refuse("diag takes a vector or a matrix")
    if view.rank == 2:
        count = context.extent(builder.scalar("minsi", *view.shape))
        result = views.tabulate(
            context, [count], view.dtype, lambda at: views.read(context, view, [*at, *at])
        )
        view.base.frozen = result.base.frozen = "diag gives a view of it; index it or copy it first"
        return result

    def element(at: Wires) -> Wire:
        return builder.select(builder.compare("eq", *at), views.read(context, view, at[:1]), 0)

    return views.tabulate(context, view.shape * 2, view.dtype, element)


def _composite(function: Callable[..., object]) -> Callable[..., Value]:
    return lambda context, *given, **named: context.call_prelude(function, *given, **named)


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **{ufunc: partial(call_ufunc, ufunc) for ufunc in ufuncs.KERNELS},
    **{u.outer: partial(outer_of, u) for u in ufuncs.KERNELS if u.nin == 2},
    np.outer: lambda c, a, b: outer_of(np.multiply, c, _vector(c, a), _vector(c, b)),
    np.where: where,
    np.clip: clip,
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
    np.matmul: matmul,
    np.dot: dot,
    np.linalg.norm: norm,
    np.round: rounded,
    np.around: rounded,
    np.diag: diagonal_or_matrix,
    **{getattr(np, each.__name__): _composite(each) for each in composites.FUNCTIONS},
}
