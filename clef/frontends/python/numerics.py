"""NumPy's functions that compute: ufuncs, choices and products."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from clef.frontends.python import creation, dense, numbers, products, ufuncs, views
from clef.frontends.python.context import Context
from clef.frontends.python.prelude import places
from clef.frontends.python.values import BOOL, INT, Number, Value, View

MOST_PLACES = 15


def check_cast(context: Context, result: dense.Operand, target: View) -> None:
    if not np.can_cast(result.dtype, target.dtype, "same_kind"):
        context.refuse(f"NumPy does not cast a {result.dtype} result into a {target.dtype} array")


def write_back(context: Context, target: View, result: dense.Operand) -> View:
    """Store a ufunc's result in `out`, or in the left side of an in-place operator."""
    check_cast(context, result, target)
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


def where(context: Context, condition: Value, x: Value = None, y: Value = None) -> Value:
    if x is None and y is None:
        return context.call_prelude(places.nonzero, dense.as_view(context, condition))
    operands = [dense.as_operand(context, each) for each in (condition, x, y)]
    dtype = dense.promoted(operands[1:])
    choice = partial(ufuncs.select, context.builder)
    return dense.elementwise(context, operands, [BOOL, dtype, dtype], dtype, choice)


def clip(
    context: Context,
    a: Value,
    a_min: Value = None,
    a_max: Value = None,
    *,
    min: Value = None,
    max: Value = None,
) -> Value:
    if min is not None or max is not None:
        if a_min is not None or a_max is not None:
            context.refuse("clip takes both of its bounds by position, or both as min and max")
        a_min, a_max = min, max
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


def _with_out(function: Callable[..., Value]) -> Callable[..., Value]:
    def call(context: Context, *given: Value, out: Value = None, **named: Value) -> Value:
        try:
            inspect.signature(function).bind(context, *given, **named)
        except TypeError as error:
            context.refuse(f"this call of {function.__name__} is not supported: {error}")
        result = function(context, *given, **named)
        return result if out is None else write_back(context, dense.as_view(context, out), result)

    return call


def copy_to(context: Context, dst: Value, src: Value) -> None:
    target, source = dense.as_view(context, dst), dense.as_operand(context, src)
    if isinstance(source, Number) and source.weak:
        source = creation.astype(context, source, dense.promoted([target, source]))
    write_back(context, target, source)


def rounded(context: Context, a: Value, decimals: Value = None) -> Value:
    operand = dense.as_operand(context, a)
    places = 0 if decimals is None else context.known(decimals, "the number of digits")
    if not 0 <= places <= MOST_PLACES:
        context.refuse(f"round supports from 0 to {MOST_PLACES} digits")
    if operand.dtype.kind in "iu":
        return creation.astype(context, operand)
    if operand.dtype.kind == "c" and places:
        context.refuse("round with digits is not supported for complex numbers; round each part")
    if not places:
        return dense.apply_ufunc(context, np.rint, [operand])
    scale = context.number(10.0**places)
    whole = rounded(context, dense.apply_ufunc(context, np.multiply, [operand, scale]))
    return dense.apply_ufunc(context, np.divide, [whole, scale])


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **{ufunc: partial(call_ufunc, ufunc) for ufunc in ufuncs.KERNELS},
    **{u.outer: partial(outer_of, u) for u in ufuncs.KERNELS if u.nin == 2},
    np.outer: lambda c, a, b: outer_of(
        np.multiply, c, dense.as_vector(c, a), dense.as_vector(c, b)
    ),
    np.where: where,
    np.clip: _with_out(clip),
    np.matmul: _with_out(products.matmul),
    np.dot: _with_out(products.dot),
    np.inner: products.inner,
    np.copyto: copy_to,
    np.round: rounded,
    np.around: rounded,
}
