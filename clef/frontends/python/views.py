"""Views: how coordinates reach a base, and the operations that only change that map."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from clef.frontends.python.context import Context
from clef.frontends.python.values import (
    Axis,
    Base,
    View,
    from_parts,
    part_count,
    part_dtype,
    parts_of,
    scalar_of,
)
from clef.hypergraph.arrays import tabulated
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import I64

type Element = Callable[[Wires], Wire]


def coordinates(context: Context, view: View, indices: Wires) -> list[Wire]:
    builder, at = context.builder, list(view.offsets)
    for axis, index in zip(view.axes, indices, strict=True):
        if axis.along is not None:
            at[axis.along] = builder.plus(at[axis.along], builder.times(index, axis.step))
    return at


def unravelled(context: Context, position: Wire, shape: Wires) -> list[Wire]:
    """The coordinates of the element at a position in row-major order."""
    point = []
    for extent in shape[:0:-1]:
        point.append(context.builder.scalar("remui", position, extent))
        position = context.builder.scalar("divui", position, extent)
    return [position, *reversed(point)]


def located(context: Context, view: View, indices: Wires) -> list[Wire]:
    """Coordinates that are safe to use even after a failed check."""
    at = coordinates(context, view, indices)
    if len(at) < len(view.base.shape):
        at = unravelled(context, at[0], view.base.shape)
    if not view.checked:
        return at
    pairs = zip(at, view.base.shape, strict=True)
    return [context.builder.scalar("within", k, extent) for k, extent in pairs]


def read(context: Context, view: View, indices: Wires) -> Wire:
    arrays, at = [*map(context.current, view.bases)], located(context, view, indices)
    name, types = "gather" if view.checked else "index", [scalar_of(view.base.dtype)]
    return from_parts(context.builder.add(name, [array, *at], types)[0] for array in arrays)


def by_parts(dtype: np.dtype, element: Element, make: Callable[[Element], Wire]) -> Wire:
    """What `make` builds from real elements, once for each part of these."""

    def part(which: int, at: Wires) -> Wire:
        return parts_of(element(at))[which]

    return from_parts(make(partial(part, which)) for which in range(part_count(dtype)))


def tabulate(
    context: Context,
    shape: Wires,
    dtype: np.dtype,
    element: Element,
    like: Sequence[View] = (),
) -> View:
    """A new array. NumPy would lay it out as the arrays that it is `like`."""

    def array(part: Element) -> Wire:
        return tabulated(context.builder, shape, lambda *at: part(at))

    wire = by_parts(dtype, element, array)
    return context.new_array(wire, dtype, shape, row_major=all(map(is_row_major, like)))


def is_row_major(view: View) -> bool:
    order = [axis.along for axis in view.axes if axis.along is not None]
    return view.rank == 1 or (view.row_major and order == sorted(order))


def uninitialised(context: Context, shape: Wires, dtype: np.dtype) -> View:
    part = context.builder.pure("undefined", (), scalar_of(part_dtype(dtype)))
    anything = from_parts([part] * part_count(dtype))
    return tabulate(context, shape, dtype, lambda _: anything)


def copy(context: Context, view: View) -> View:
    return tabulate(context, view.shape, view.dtype, lambda at: read(context, view, at))


def flattened(context: Context, view: View) -> View:
    def element(at: Wires) -> Wire:
        return read(context, view, unravelled(context, at[0], view.shape))

    return tabulate(context, [context.builder.times(*view.shape)], view.dtype, element)


def store(
    context: Context,
    target: View,
    shape: Wires,
    point: Callable[[Wires], Wires],
    *,
    distinct: bool = True,
) -> None:
    """Write at each index of `shape`; `point` gives the base's coordinates, then the element."""

    def part(which: int, at: Wires) -> Wires:
        *coordinates, element = point(at)
        return [*coordinates, parts_of(element)[which]]

    # Each part and each alias must see the old values, so none is replaced until all are computed.
    after: dict[Base, Wire] = {}
    for which, base in enumerate(target.bases):
        after |= _written(context, base, shape, partial(part, which), distinct=distinct)
    for each, wire in after.items():
        context.state.contents[each] = wire


def _written(
    context: Context, base: Base, shape: Wires, point: Callable[[Wires], Wires], *, distinct: bool
) -> dict[Base, Wire]:
    """What a base and its aliases hold after a write."""
    builder, aliases = context.builder, context.state.aliases[base]
    for each in (base, *aliases):
        if each.frozen:
            context.refuse(f"this array cannot be written to: {each.frozen}")
        if each.read_only:
            allowed = builder.negate(aliases.get(each) or context.true)
            context.require(allowed, ValueError, "assignment destination is read-only")

    def update(old: Wire) -> Wire:
        body = builder.region([I64] * len(shape), lambda *at: point(at))
        name = "update" if distinct else "scatter"
        return builder.add(name, [old, *shape], [old.type], None, [body])[0]

    def mirrored(same: Wire, old: Wire) -> Wire:
        return builder.branch(same, lambda: [update(old)], lambda: [old])[0]

    return {
        each: context.changed(each, partial(mirrored, same))
        for each, same in {base: context.true, **aliases}.items()
        if not each.read_only
    }


def transposed(view: View, order: Sequence[int] | None = None) -> View:
    axes = view.axes[::-1] if order is None else tuple(view.axes[axis] for axis in order)
    # Where several axes run along one of the base, `along` cannot show that their order changed.
    moving = [axis for axis in view.axes if axis.along is not None]
    hidden = len({axis.along for axis in moving}) < len(moving) and axes != view.axes
    return replace(view, axes=axes, row_major=view.row_major and not hidden)


def with_last(view: View, axes: Sequence[int]) -> View:
    """With these axes after all the others."""
    return transposed(view, [*(axis for axis in range(view.rank) if axis not in axes), *axes])


def narrowed(context: Context, view: View, axis: int, start: Wire, step: Wire, count: Wire) -> View:
    """Keep `count` elements of one axis."""
    at = [start if each == axis else context.zero for each in range(view.rank)]
    old = view.axes[axis]
    new = Axis(old.along, context.builder.times(old.step, step), count)
    axes = (*view.axes[:axis], new, *view.axes[axis + 1 :])
    return replace(view, offsets=tuple(coordinates(context, view, at)), axes=axes)


def picked(context: Context, view: View, axis: int, index: Wire) -> View:
    """Fix one axis at an index that is in range, and drop it."""
    view = narrowed(context, view, axis, index, context.one, context.one)
    return replace(view, axes=view.axes[:axis] + view.axes[axis + 1 :])


def flipped(context: Context, view: View, axis: int) -> View:
    extent, builder = view.shape[axis], context.builder
    return narrowed(context, view, axis, builder.minus(extent, 1), builder.constant(-1), extent)


def with_new_axes(context: Context, view: View, position: int, count: int = 1) -> View:
    new = (Axis(None, context.zero, context.one),) * count
    return replace(view, axes=view.axes[:position] + new + view.axes[position:])


def _stretched(context: Context, axis: Axis, extent: Wire) -> Axis:
    if context.is_one(axis.extent):
        return Axis(None, context.zero, extent)
    return axis._replace(extent=extent)


def _stretched_if_one(context: Context, axis: Axis, extent: Wire) -> Axis:
    builder = context.builder
    return Axis(
        axis.along, builder.select(builder.compare("eq", axis.extent, 1), 0, axis.step), extent
    )


def agreed(context: Context, extent: Wire, condition: Wire, message: str) -> Wire:
    """An extent that is 0 if the condition fails, so that nothing is read out of range."""
    if context.require(condition, ValueError, message):
        return extent
    return context.extent(context.builder.select(condition, extent, 0))


_MISMATCH = "operands could not be broadcast together"


def broadcast(context: Context, views: Sequence[View]) -> list[View]:
    """The views, stretched to one shape."""
    builder, rank = context.builder, max(view.rank for view in views)
    views = [with_new_axes(context, view, 0, rank - view.rank) for view in views]
    columns = []
    for axes in zip(*(view.axes for view in views), strict=True):
        extent, column = axes[0].extent, [axes[0]]
        for axis in axes[1:]:
            own, stretches = axis.extent, context.is_one(extent)
            if context.is_one(own) or (not stretches and context.equal(extent, own)):
                column.append(axis)
            elif not stretches and context.equal(own, context.one):
                column.append(axis._replace(extent=context.one))
            elif context.equal(extent, context.one):
                column = [*(each._replace(extent=context.one) for each in column), axis]
                extent = own
            else:
                units = [builder.compare("eq", each, 1) for each in (extent, own)]
                fits = builder.any_of(builder.compare("eq", extent, own), *units)
                wider = context.extent(builder.select(units[0], own, extent))
                extent = agreed(context, wider, fits, _MISMATCH)
                column = [_stretched_if_one(context, each, extent) for each in (*column, axis)]
        columns.append([_stretched(context, axis, extent) for axis in column])
    return [
        replace(view, axes=axes)
        for view, axes in zip(views, zip(*columns, strict=True), strict=True)
    ]


def broadcast_to(context: Context, view: View, shape: Wires) -> View:
    """Stretch a view to a shape. If that fails, an extent of the result is 0."""
    builder, message = context.builder, "could not broadcast the value into the target's shape"
    while view.rank > len(shape):
        sound = context.require(builder.compare("eq", view.shape[0], 1), ValueError, message)
        view = replace(view, axes=view.axes[1:], checked=view.checked or not sound)
    axes = []
    padded = with_new_axes(context, view, 0, len(shape) - view.rank)
    for axis, extent in zip(padded.axes, shape, strict=True):
        if context.is_one(axis.extent) or context.equal(axis.extent, extent):
            axes.append(_stretched(context, axis, extent))
        else:
            fits = builder.any_of(*(builder.compare("eq", axis.extent, n) for n in (extent, 1)))
            axes.append(_stretched_if_one(context, axis, agreed(context, extent, fits, message)))
    return replace(view, axes=tuple(axes))
