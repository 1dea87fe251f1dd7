"""`np.linalg.norm` of vectors and matrices."""

import numpy as np

from clef.frontends.python import creation, dense, indexing, numbers, reductions, ufuncs, views
from clef.frontends.python.context import Context
from clef.frontends.python.values import FLOAT, Value, View
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire


def _constant(context: Context, order: Value) -> float | str:
    if isinstance(order, str):
        return order
    wire = numbers.as_number(context, order).wire
    if wire not in context.builder.constants:
        context.refuse("the order of a norm must be a constant")
    return float(context.builder.constants[wire])


def _extreme(context: Context, sizes: View, axis: int, *, largest: bool) -> dense.Operand:
    """The largest of no sizes is 0, and the smallest is an error."""
    if not largest:
        return dense.reduce_axes(context, np.minimum, sizes, [axis], sizes.dtype)
    ordered = views.with_last(sizes, [axis])
    combine = ufuncs.operation(np.maximum, "f")

    def element(at: Wires) -> Wire:
        def size(k: Wires) -> Wire:
            return views.read(context, ordered, [*at, *k])

        found = dense.fold(context, combine, sizes.dtype, ordered.shape[-1:], size)
        return context.builder.scalar(combine, found, 0)

    return dense.array_or_scalar(context, ordered.shape[:-1], sizes.dtype, element, [sizes])


def _of_vectors(context: Context, sizes: View, order: float, axis: int) -> Value:
    def total(terms: Value) -> Value:
        return dense.reduce_axes(context, np.add, terms, [axis], sizes.dtype)

    if np.isinf(order):
        return _extreme(context, sizes, axis, largest=order > 0)
    if order == 0:
        return total(dense.apply_ufunc(context, np.not_equal, [sizes, context.number(0)]))
    if order == 1:
        return total(sizes)
    powers = dense.apply_ufunc(context, np.power, [sizes, context.number(order)])
    return dense.apply_ufunc(context, np.power, [total(powers), context.number(1 / order)])


def norm(
    context: Context, x: Value, ord: Value = None, axis: Value = None, keepdims: Value = None
) -> Value:
    view = dense.as_view(context, x)
    view = view if view.dtype.kind in "fc" else creation.asarray(context, view, FLOAT)
    axes = indexing.normalised_axes(context, axis, view.rank)
    order = None if ord is None else _constant(context, ord)
    if len(axes) not in (1, 2) and (ord is not None or axis is not None):
        context.refuse("a norm with an order or an axis is over one or two axes")
    sizes = dense.as_view(context, dense.apply_ufunc(context, np.absolute, [view]))
    result: Value
    if order is None or order == (2 if len(axes) == 1 else "fro"):
        squares = dense.apply_ufunc(context, np.square, [sizes if view.dtype.kind == "c" else view])
        total = dense.reduce_axes(
            context, np.add, dense.as_view(context, squares), axes, sizes.dtype
        )
        result = dense.apply_ufunc(context, np.sqrt, [total])
    elif len(axes) == 1 and isinstance(order, float):
        result = _of_vectors(context, sizes, order, axes[0])
    elif isinstance(order, float) and abs(order) in (1, np.inf):
        added, compared = axes if abs(order) == 1 else axes[::-1]
        sums = dense.as_view(context, _of_vectors(context, sizes, 1, added))
        result = _extreme(context, sums, compared - (compared > added), largest=order > 0)
    else:
        context.refuse("a vector norm's order is a number; a matrix norm's is 'fro', ±1 or ±inf")
    return reductions.kept(context, result, view.rank, axes, keepdims)
