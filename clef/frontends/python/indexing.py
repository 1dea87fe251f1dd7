"""Subscripts of arrays: integers, slices, new axes, index arrays and masks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clef.frontends.python import dense, numbers, ufuncs, views
from clef.frontends.python.context import Context
from clef.frontends.python.prelude import places
from clef.frontends.python.values import (
    BOOL,
    INT,
    Grown,
    Maybe,
    Number,
    Value,
    View,
    from_parts,
    leaves,
    listed,
)
from clef.hypergraph.arrays import extent_of
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire

_OUT_OF_BOUNDS = "index is out of bounds"
_BAD_MASK = "the mask does not match the array's shape"


@dataclass(frozen=True)
class _Selection:
    """A view, some of whose axes are indexed by arrays of one shape."""

    view: View
    axes: list[int]
    indices: list[View]
    position: int  # where the index arrays' shape stands in the result's

    @property
    def shape(self) -> list[Wire]:
        rest = [extent for axis, extent in enumerate(self.view.shape) if axis not in self.axes]
        return [*rest[: self.position], *self.indices[0].shape, *rest[self.position :]]

    def at(self, context: Context, point: Wires) -> list[Wire]:
        end = self.position + self.indices[0].rank
        result = [*point[: self.position], *point[end:]]
        for axis, indices in zip(self.axes, self.indices, strict=True):
            index = dense.read_as(context, indices, point[self.position : end], INT)
            result.insert(axis, _wrapped(context, index, self.view.shape[axis]))
        return result


def _wrapped(context: Context, index: Wire, extent: Wire) -> Wire:
    builder = context.builder
    return builder.select(builder.compare("slt", index, 0), builder.plus(index, extent), index)


def _between(
    context: Context, low: Wire | int, value: Wire, predicate: str, high: Wire | int
) -> Wire:
    builder = context.builder
    return builder.all_of(
        builder.compare("sle", low, value), builder.compare(predicate, value, high)
    )


def position(context: Context, index: Wire, extent: Wire) -> tuple[Wire, bool]:
    """An index counted from the start, and whether it is known to be in range."""
    builder, prover = context.builder, context.prover
    if context.trusted and index not in builder.constants:
        return index, True  # our own code counts from the end only by a constant
    if prover.holds(_between(context, 0, index, "slt", extent)):
        return index, True
    lowest = builder.minus(0, extent)
    if prover.holds(_between(context, lowest, index, "slt", 0)):
        return builder.plus(index, extent), True
    valid = _between(context, lowest, index, "slt", extent)
    return _wrapped(context, index, extent), context.require(valid, IndexError, _OUT_OF_BOUNDS)


def _bound(context: Context, value: Value, extent: Wire, *, backwards: bool) -> Wire:
    """A slice's start or stop, clamped as Python clamps it."""
    builder, prover = context.builder, context.prover
    bound = numbers.as_integer(context, value)
    if prover.holds(_between(context, 0, bound, "slt" if backwards else "sle", extent)):
        return bound
    if prover.holds(_between(context, builder.minus(0, extent), bound, "slt", 0)):
        return builder.plus(bound, extent)
    if not prover.holds(builder.compare("sge", bound, 0)):
        negative = prover.proves(builder.compare("slt", bound, 0))
        bound = builder.plus(bound, extent) if negative else _wrapped(context, bound, extent)
        bound = builder.scalar("maxsi", bound, -backwards)
    return builder.scalar("minsi", bound, builder.minus(extent, int(backwards)))


def nonzero_step(context: Context, step: Wire, message: str) -> Wire:
    nonzero = context.builder.compare("ne", step, 0)
    known = context.require(nonzero, ValueError, message)
    return step if known else context.builder.select(nonzero, step, 1)


def _given_or(context: Context, value: Value, default: Wire, read: Callable[[Value], Wire]) -> Wire:
    if isinstance(value, Maybe):
        return context.builder.select(value.present, read(value.value), default)
    return default if value is None else read(value)


def _sliced(context: Context, view: View, axis: int, key: slice) -> View:
    builder, extent = context.builder, view.shape[axis]
    step = _given_or(context, key.step, context.one, partial(numbers.as_integer, context))
    step = nonzero_step(context, step, "slice step cannot be zero")

    def ends(*, backwards: bool) -> tuple[Wire, Wire]:
        bound = partial(_bound, context, extent=extent, backwards=backwards)
        first = builder.minus(extent, 1) if backwards else context.zero
        start = _given_or(context, key.start, first, bound)
        stop = _given_or(context, key.stop, builder.constant(-1) if backwards else extent, bound)
        span = builder.minus(start, stop) if backwards else builder.minus(stop, start)
        if not (form := context.prover.ranges.form(span)).terms:
            span = builder.constant(form.constant)
        if not context.prover.holds(builder.compare("sge", span, 0)):
            span = builder.scalar("maxsi", span, 0)
        size = builder.minus(0, step) if backwards else step
        if context.is_one(size):
            return start, span
        return start, builder.plus(builder.scalar("floordivsi", builder.minus(span, 1), size), 1)

    forwards = builder.compare("sgt", step, 0)
    if context.prover.holds(forwards):
        start, count = ends(backwards=False)
    elif context.prover.holds(builder.negate(forwards)):
        start, count = ends(backwards=True)
    else:
        pairs = zip(ends(backwards=False), ends(backwards=True), strict=True)
        start, count = (builder.select(forwards, one, other) for one, other in pairs)
        context.extent(count)
    return views.narrowed(context, view, axis, start, step, count)


def _is_mask(key: Value) -> bool:
    return isinstance(key, View | Number) and key.dtype == BOOL


def _without_masks(context: Context, view: View, key: Value) -> list[Value]:
    """The keys as they were written, with the coordinates of a mask's true elements for it."""
    given = list(key) if isinstance(key, tuple) else [key]
    given = [dense.as_view(context, k) if isinstance(k, tuple | list | Grown) else k for k in given]
    if any(isinstance(each, Number) and _is_mask(each) for each in given):
        context.refuse("a bool is not supported as an index; convert it with int()")
    widths = [k.rank if _is_mask(k) else int(k is not None and k is not Ellipsis) for k in given]
    keys: list[Value] = []
    axis = 0
    for each, width in zip(given, widths, strict=True):
        if _is_mask(each):
            for own, extent in zip(each.shape, view.shape[axis:], strict=False):
                context.require(context.builder.compare("eq", own, extent), IndexError, _BAD_MASK)
            keys.extend(context.call_prelude(places.nonzero, each))
        else:
            keys.append(each)
        axis += view.rank - sum(widths) if each is Ellipsis else width
    return keys


def _keys(context: Context, view: View, keys: list[Value]) -> list[Value]:
    """One key for each axis, and None for each new one."""
    used = sum(each is not None and each is not Ellipsis for each in keys)
    dots = [at for at, each in enumerate(keys) if each is Ellipsis]
    if used > view.rank or len(dots) > 1:
        context.refuse(f"too many indices for an array of {view.rank} dimensions")
    at = dots[0] if dots else len(keys)
    return [*keys[:at], *[slice(None)] * (view.rank - used), *keys[at + 1 :]]


def _resolve(context: Context, view: View, key: Value) -> View | _Selection:
    written = _without_masks(context, view, key)
    keys, axis = _keys(context, view, written), 0
    axes: list[int] = []
    arrays: list[View] = []
    for each in keys:
        if each is None:
            view = views.with_new_axes(context, view, axis)
        elif isinstance(each, slice):
            view = _sliced(context, view, axis, each)
        elif isinstance(each, View):
            axes.append(axis)
            arrays.append(each)
        else:
            index, safe = position(context, numbers.as_integer(context, each), view.shape[axis])
            view = views.picked(context, view, axis, index)
            view = view if safe else replace(view, checked=True)
            continue
        axis += 1
    if not arrays:
        return view
    arrays = views.broadcast(context, arrays)
    for axis, indices in zip(axes, arrays, strict=True):
        _check_indices(context, indices, view.shape[axis])
    # Beside an index array an integer counts as one too, and if they are apart they go first.
    advanced = [at for at, k in enumerate(written) if isinstance(k, View | Number)]
    together = advanced[-1] - advanced[0] == len(advanced) - 1
    return _Selection(replace(view, checked=True), axes, arrays, axes[0] if together else 0)


def _check_indices(context: Context, indices: View, extent: Wire) -> None:
    if indices.dtype.kind in "fc":
        context.refuse("an array that is used as indices must hold integers")
    lowest = context.builder.minus(0, extent)

    def valid(at: Wires) -> Wire:
        return _between(context, lowest, dense.read_as(context, indices, at, INT), "slt", extent)

    context.require(
        dense.fold(context, "andi", BOOL, indices.shape, valid), IndexError, _OUT_OF_BOUNDS
    )


class Place:
    """`array[key]`, with the key evaluated and checked once, to be read or assigned."""

    def __init__(self, context: Context, view: View, key: Value) -> None:
        self._context = context
        self._target = _resolve(context, view, key)
        self._has_dots = any(each is Ellipsis for each in leaves(key))

    def read(self) -> Value:
        context, target = self._context, self._target
        if isinstance(target, View):
            if self._has_dots and not target.rank:
                context.refuse("arrays of no dimensions are not supported; leave out the ...")
            return target if target.rank else Number(views.read(context, target, []), target.dtype)
        result = views.tabulate(
            context,
            target.shape,
            target.view.dtype,
            lambda at: views.read(context, target.view, target.at(context, at)),
        )
        # With no axis left over, NumPy lays the result out as the indices are.
        plain = len(target.axes) == target.view.rank and all(
            map(views.is_row_major, target.indices)
        )
        return replace(result, row_major=plain)

    def write(self, value: Value) -> None:
        context, target = self._context, self._target
        if isinstance(target, View):
            if value != target:  # `a[k] += b` assigns the view that it has just updated
                dense.assign(context, target, value)
            return
        shape, element = dense.source_of(
            context, value, target.shape, target.view.dtype, strict=False
        )

        def point(at: Wires) -> Wires:
            return [*views.located(context, target.view, target.at(context, at)), element(at)]

        views.store(context, target.view, shape, point, distinct=False)


def read_item(context: Context, view: View, key: Value) -> Value:
    if not (isinstance(key, View) and key.dtype == BOOL and key.rank == view.rank):
        return Place(context, view, key).read()
    builder, pairs = context.builder, zip(key.shape, view.shape, strict=True)
    same = builder.all_of(*(builder.compare("eq", own, extent) for own, extent in pairs))
    same = context.true if context.require(same, IndexError, _BAD_MASK) else same

    def kept() -> Wires:
        mask, *parts = (_vector(context, each) for each in (key, *view.parts))
        return builder.add("compress", [mask, *parts], [each.type for each in parts])

    def none() -> Wires:
        return [
            base.initial for base in views.uninitialised(context, [context.zero], view.dtype).bases
        ]

    wires = builder.branch(same, kept, none)
    count = context.extent(extent_of(builder, wires[0]))
    return context.new_array(from_parts(wires), view.dtype, [count])


def _vector(context: Context, view: View) -> Wire:
    """The elements of a real array, in order."""
    stored = view if view.rank == 1 and context.is_whole(view) else views.flattened(context, view)
    return context.current(stored.base)


def assign_item(context: Context, view: View, key: Value, value: Value) -> None:
    if not (isinstance(key, View) and key.dtype == BOOL and isinstance(value, Number)):
        Place(context, view, key).write(value)
    else:
        assign_where(context, view, key, value)


def assign_where(context: Context, view: View, key: View, value: Value) -> None:
    """Write where the mask `key` is true: a scalar, or the elements of an array like `view`."""
    if key.rank > view.rank:
        context.refuse(f"too many indices for an array of {view.rank} dimensions")
    builder, shape = context.builder, list(view.shape)
    for axis, extent in enumerate(key.shape):
        same = builder.compare("eq", extent, shape[axis])
        if not context.require(same, IndexError, _BAD_MASK):
            shape[axis] = context.extent(builder.select(same, extent, 0))
    _, new = dense.source_of(context, value, shape, view.dtype, strict=False)

    def point(at: Wires) -> Wires:
        chosen = views.read(context, key, at[: key.rank])
        element = ufuncs.select(builder, chosen, new(at), views.read(context, view, at))
        return [*views.located(context, view, at), element]

    views.store(context, view, shape, point)


def normalised_axes(context: Context, axis: Value, rank: int) -> Sequence[int]:
    if axis is None:
        return range(rank)
    given = [context.known(each, "an axis") for each in listed(axis)]
    try:
        return np.lib.array_utils.normalize_axis_tuple(given, rank)
    except ValueError as error:
        context.refuse(str(error))


def normalised_axis(context: Context, axis: Value, rank: int) -> int:
    return normalised_axes(context, (axis,), rank)[0]
