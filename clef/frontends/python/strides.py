"""NumPy's views that cannot be written to. Here they are copies, which readers fuse away."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clef.frontends.python import creation, dense, indexing, numbers, ufuncs, views
from clef.frontends.python.context import Context
from clef.frontends.python.values import Number, Value, View, listed
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire


def _standing_for(context: Context, source: View, copy: View, name: str) -> View:
    context.freeze_with_copy(source, copy, f"{name} gives a view of it; copy the array first")
    return replace(copy, row_major=False)


def _margins(context: Context, offset: Value) -> tuple[Wire, Wire]:
    """The row and the column at which a diagonal starts."""
    builder = context.builder
    shift = context.zero if offset is None else numbers.as_integer(context, offset)
    return builder.scalar("maxsi", builder.minus(0, shift), 0), builder.scalar("maxsi", shift, 0)


def diagonal_elements(
    context: Context, a: Value, offset: Value = None, axis1: Value = None, axis2: Value = None
) -> View:
    view, builder = dense.as_view(context, a), context.builder
    given = (axis1 or context.number(0), axis2 or context.number(1))
    axes = indexing.normalised_axes(context, given, view.rank)
    view = views.with_last(view, axes)
    starts = _margins(context, offset)
    count = builder.scalar("minsi", *map(builder.minus, view.shape[-2:], starts))
    count = context.extent(creation.at_least_zero(context, count))

    def element(at: Wires) -> Wire:
        return views.read(context, view, [*at[:-1], *(builder.plus(at[-1], k) for k in starts)])

    return views.tabulate(context, [*view.shape[:-2], count], view.dtype, element)


def diagonal(
    context: Context, a: Value, offset: Value = None, axis1: Value = None, axis2: Value = None
) -> View:
    view = dense.as_view(context, a)
    elements = diagonal_elements(context, view, offset, axis1, axis2)
    return _standing_for(context, view, elements, "diagonal")


def diagonal_or_matrix(context: Context, v: Value, k: Value = None) -> View:
    view, builder = dense.as_view(context, v), context.builder
    if view.rank > 2:
        context.refuse("diag takes a vector or a matrix")
    if view.rank == 2:
        return _standing_for(context, view, diagonal_elements(context, view, k), "diag")
    if k is not None:
        row, column = _margins(context, k)
        size = Number(builder.plus(view.shape[0], row, column), np.dtype(np.int64))
        result = creation.full(context, (size, size), context.number(0), view.dtype)
        count = builder.select(context.failed(), 0, view.shape[0])

        def point(at: Wires) -> Wires:
            place = [builder.plus(at[0], each) for each in (row, column)]
            return [*place, views.read(context, view, at)]

        views.store(context, result, [count], point)
        return result

    def element(at: Wires) -> Wire:
        on, zero = builder.compare("eq", *at), context.number(view.dtype.type(0)).wire
        return ufuncs.select(builder, on, views.read(context, view, at[:1]), zero)

    return views.tabulate(context, view.shape * 2, view.dtype, element)


def broadcast_to(context: Context, array: Value, shape: Value) -> View:
    source = dense.as_operand(context, array)
    if getattr(source, "rank", 0) > len(listed(shape)):
        context.refuse("the array has more dimensions than the shape that it is broadcast to")
    if isinstance(source, Number):
        result = creation.full(context, shape, source)
        return _standing_for(context, result, result, "broadcast_to")
    extents = creation.extents(context, shape, np.dtype(bool))
    stretched = views.copy(context, views.broadcast_to(context, source, extents))
    return _standing_for(context, source, stretched, "broadcast_to")


def sliding_windows(context: Context, x: Value, window_shape: Value, axis: Value = None) -> View:
    source, builder = dense.as_view(context, x), context.builder
    widths = [numbers.as_integer(context, each) for each in listed(window_shape)]
    axes = [*range(source.rank)]
    if axis is not None:
        axes = [indexing.normalised_axes(context, k, source.rank)[0] for k in listed(axis)]
    if len(axes) != len(widths):
        context.refuse("a window needs one width for each axis")
    moving = [*source.axes]
    for along, width in zip(axes, widths, strict=True):
        old, message = moving[along], "a window cannot be negative or larger than the array"
        fits = builder.all_of(
            builder.compare("sge", width, 0), builder.compare("sle", width, old.extent)
        )
        count = builder.plus(builder.minus(old.extent, width), 1)
        moving[along] = old._replace(extent=views.agreed(context, count, fits, message))
        moving.append(old._replace(extent=views.agreed(context, width, fits, message)))
    windows = views.copy(context, replace(source, axes=tuple(moving)))
    return _standing_for(context, source, windows, "sliding_window_view")


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    np.diag: diagonal_or_matrix,
    np.diagonal: diagonal,
    np.broadcast_to: broadcast_to,
    sliding_window_view: sliding_windows,
}
