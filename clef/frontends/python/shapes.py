"""NumPy's functions that rearrange an array's axes, and give a view where NumPy does."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from clef.frontends.python import creation, dense, indexing, numbers, views
from clef.frontends.python.context import Context
from clef.frontends.python.values import Axis, Value, View, listed
from clef.hypergraph.graph import Wire

_RESHAPED = "it may or may not share memory with a reshaped array; copy one of them"
# A product of extents that are no larger is taken not to wrap.
_LARGEST_FACTOR = 2**31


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


def swap_axes(context: Context, a: Value, axis1: Value, axis2: Value) -> View:
    view = dense.as_view(context, a)
    one, other = (indexing.normalised_axis(context, k, view.rank) for k in (axis1, axis2))
    return views.transposed(view, [{one: other, other: one}.get(k, k) for k in range(view.rank)])


def expand_dims(context: Context, a: Value, axis: Value) -> View:
    view = dense.as_view(context, a)
    new = listed(axis)
    for position in sorted(indexing.normalised_axes(context, new, view.rank + len(new))):
        view = views.with_new_axes(context, view, position)
    return view


def move_axis(context: Context, a: Value, source: Value, destination: Value) -> View:
    view = dense.as_view(context, a)
    old, new = (indexing.normalised_axis(context, k, view.rank) for k in (source, destination))
    order = [axis for axis in range(view.rank) if axis != old]
    return views.transposed(view, [*order[:new], old, *order[new:]])


def squeeze(context: Context, a: Value, axis: Value = None) -> Value:
    view = dense.as_view(context, a)
    for each in sorted(indexing.normalised_axes(context, axis, view.rank), reverse=True):
        unit = context.builder.compare("eq", view.shape[each], 1)
        if axis is None and not context.equal(view.shape[each], context.one):
            message = "the rank of this result depends on an extent that is 1 only at run time"
            context.require(context.builder.negate(unit), NotImplementedError, message)
            continue
        sound = context.require(unit, ValueError, "cannot squeeze an axis whose size is not 1")
        view = replace(
            views.picked(context, view, each, context.zero), checked=view.checked or not sound
        )
    if view.rank:
        return view
    return indexing.Place(context, views.with_new_axes(context, view, 0), context.number(0)).read()


def flatten(context: Context, a: Value) -> View:
    return views.flattened(context, dense.as_view(context, a))


def _factors(context: Context, *wires: Wire) -> tuple[int, Counter[Wire]]:
    """A product, in a form that does not depend on how it was grouped."""
    constant, factors, pending = 1, Counter[Wire](), list(wires)
    for wire in pending:  # grows
        op = context.builder.definition.get(wire)
        if wire in context.builder.constants:
            constant *= context.builder.constants[wire]
        elif op and op.name == "muli":
            pending.extend(op.inputs)
        else:
            factors[wire] += 1
    return constant, factors


def _as_vector(context: Context, view: View) -> View | None:
    """The elements in order as one axis, if they are known to lie evenly in NumPy's memory."""
    builder, shape = context.builder, view.base.shape
    strides = [context.one]
    if len(view.offsets) > 1:
        if not view.row_major:
            return None
        strides = [builder.times(*shape[axis + 1 :]) for axis in range(len(shape))]
    axes = [
        Axis(0, context.zero if along is None else builder.times(step, strides[along]), extent)
        for along, step, extent in view.axes
        if not context.is_one(extent)
    ]
    for outer, inner in pairwise(axes):
        if _factors(context, outer.step) != _factors(context, inner.step, inner.extent):
            return None
    offset = builder.plus(*map(builder.times, view.offsets, strides))
    step = axes[-1].step if axes else context.one
    return replace(view, offsets=(offset,), axes=(Axis(0, step, builder.times(*view.shape)),))


def _is_nameless(context: Context, view: View) -> bool:
    """Whether nothing else can reach the array, so that a copy of it is as good as a view."""
    return not any(
        base.visible
        or base.frozen
        or base.read_only
        or base.loop_depth < len(context.loops)
        or context.state.aliases[base]
        or any(holder.frame.is_open for holder in base.holders)
        for base in view.bases
    )


def _frozen_copy(context: Context, view: View) -> View:
    """Where no write follows, it does not matter whether NumPy copies."""
    # A copy by rows needs no division to find each element.
    result = _as_vector(context, views.copy(context, view))
    assert result
    context.freeze_with_copy(view, result, _RESHAPED)
    return result


def _with_unit_axes(context: Context, view: View, shape: Sequence[Wire]) -> View | None:
    """The reshaped view, if only axes of extent 1 come or go."""
    axes = [axis for axis in view.axes if not context.is_one(axis.extent)]
    wanted = [extent for extent in shape if not context.is_one(extent)]
    if len(axes) != len(wanted):
        return None
    if not all(context.equal(axis.extent, n) for axis, n in zip(axes, wanted, strict=True)):
        return None
    remaining, unit = iter(axes), Axis(None, context.zero, context.one)
    return replace(view, axes=tuple(unit if context.is_one(n) else next(remaining) for n in shape))


def _new_extents(context: Context, given: list[Wire], size: Wire) -> list[Wire]:
    builder = context.builder
    others = [n for n in given if builder.constants.get(n) != -1]
    if len(given) - len(others) > 1:
        context.refuse("at most one extent may be -1")
    if not others:
        return [size]
    inferred = builder.scalar("floordivsi", size, builder.times(*others))
    extents = [n if n in others else inferred for n in given]
    least = 0 if others == given else 1
    fits = builder.all_of(
        builder.compare("eq", builder.times(*extents), size),
        *(builder.compare("sge", n, least) for n in others),
        *(builder.compare("sle", n, _LARGEST_FACTOR) for n in others if len(given) > 1),
    )
    if context.prover.holds(fits, any_form=True):
        return extents
    return [views.agreed(context, n, fits, "cannot reshape the array so") for n in extents]


def reshape(context: Context, a: Value, shape: Value) -> View:
    view, builder = dense.as_view(context, a), context.builder
    if not (given := [numbers.as_integer(context, n) for n in listed(shape)]):
        context.refuse("arrays of no dimensions are not supported")
    if same := _with_unit_axes(context, view, given):
        return same
    if view.rank > 1 and _is_nameless(context, view):
        vector = _as_vector(context, view)
        if vector is None or len(given) == 1:
            # With a base of its own shape, it can meet other arrays where paths meet.
            result = reshape(context, views.flattened(context, view), shape)
            adjacent = vector is not None and context.is_one(vector.axes[0].step)
            return replace(views.copy(context, result), row_major=adjacent)
    if view.rank > 1:
        view = _as_vector(context, view) or _frozen_copy(context, view)
    (axis,) = view.axes
    extents = _new_extents(context, given, axis.extent)
    axes = tuple(
        Axis(axis.along, builder.times(axis.step, *extents[at + 1 :]), extent)
        for at, extent in enumerate(extents)
    )
    return replace(view, axes=axes)


def ravel(context: Context, a: Value) -> View:
    """Unlike `reshape`, it copies unless the elements are adjacent."""
    view = dense.as_view(context, a)
    if view.rank > 1 and _is_nameless(context, view):
        return views.flattened(context, view)
    vector = _as_vector(context, view)
    if vector and view.row_major and context.is_one(vector.axes[0].step):
        return view if view.rank == 1 else vector
    return _frozen_copy(context, view)


def contiguous(context: Context, a: Value, dtype: Value = None) -> View:
    view = dense.as_view(context, a)
    result = replace(creation.array(context, view, dtype), row_major=True)
    if result.dtype == view.dtype and not _is_nameless(context, view):
        context.freeze_with_copy(view, result, "ascontiguousarray may or may not copy it; use copy")
    return result


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    np.flip: flip,
    np.flipud: lambda context, m: flip(context, m, context.number(0)),
    np.fliplr: lambda context, m: flip(context, m, context.number(1)),
    np.transpose: transpose,
    np.swapaxes: swap_axes,
    np.expand_dims: expand_dims,
    np.moveaxis: move_axis,
    np.squeeze: squeeze,
    np.reshape: reshape,
    np.ravel: ravel,
    np.ascontiguousarray: contiguous,
}
