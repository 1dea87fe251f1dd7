"""Lists that grow. `append` gives its variable a longer list, and the old one is never seen again.

Where paths with different lengths meet, the items are copied into an array with room to spare.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clef.frontends.python import dense, indexing, numbers, views
from clef.frontends.python.context import Context
from clef.frontends.python.prelude import folds
from clef.frontends.python.values import (
    COMPLEX,
    FLOAT,
    INT,
    Grown,
    Number,
    Unusable,
    Value,
    View,
    from_parts,
    part_count,
)
from clef.hypergraph.graph import Wire

UNLIKE = "a list whose length is not known must hold numbers, or arrays, of one type"
LISTED = "it is an item of a list whose length is not known; put a copy in the list"


class Item(NamedTuple):
    dtype: np.dtype
    rank: int
    weak: bool


def item_of(value: Grown | Number | View) -> Item:
    if isinstance(value, Grown):
        return Item(value.rows.dtype, value.rows.rank - 1, value.weak)
    return Item(value.dtype, getattr(value, "rank", 0), getattr(value, "weak", False))


def common_item(items: Sequence[Item]) -> Item | None:
    """Numbers of full width are joined as a variable's are. All else must be of one type."""
    dtypes, ranks = {each.dtype for each in items}, {each.rank for each in items}
    if len(ranks) > 1 or (len(dtypes) > 1 and (ranks != {0} or dtypes - {INT, FLOAT, COMPLEX})):
        return None
    return Item(np.result_type(*dtypes), ranks.pop(), all(each.weak for each in items))


def _as_grown(context: Context, items: Grown | list[Value], item: Item) -> Grown:
    if isinstance(items, Grown):
        rows = items.rows
        if rows.dtype != item.dtype:
            rows = dense.as_view(
                context, dense.elementwise(context, [rows], [item.dtype], item.dtype, lambda x: x)
            )
        return Grown(rows, items.count, item.weak)
    # No prelude here: a path that has left its loop or function can call nothing.
    if not items:
        rows = views.uninitialised(context, [context.zero] * (item.rank + 1), item.dtype)
        return Grown(rows, context.number(0), item.weak)
    for each in items if item.rank else ():
        _freeze(context, each)
        for own, first in zip(each.shape, items[0].shape, strict=True):
            same = context.builder.compare("eq", own, first)
            context.require(same, NotImplementedError, "the arrays in a list must have one shape")
    rows = dense.from_sequence(context, items, item.dtype)
    return Grown(rows, context.number(len(items)), item.weak)


def _freeze(context: Context, view: View) -> None:
    """Python's list would hold the array itself, and show what is written to it later."""
    for base in view.bases:
        for each in (base, *context.state.aliases[base]):
            context.freeze(each, LISTED)


def _stored(context: Context, items: Grown, value: Number | View) -> Grown:
    if isinstance(value, View):
        _freeze(context, value)
    rows = context.call_prelude(folds.listed, items.rows, items.count, value)
    count = replace(items.count, wire=context.builder.plus(items.count.wire, 1))
    return Grown(rows, count, items.weak)


def appended(context: Context, items: Value, value: Value) -> Value:
    if isinstance(items, list):
        return [*items, value]
    is_plain = isinstance(value, Number | View)
    if not (item := is_plain and common_item([item_of(items), item_of(value)])):
        return Unusable(UNLIKE)
    return _stored(context, _as_grown(context, items, item), value)


def appended_copy(context: Context, items: Value, value: Value) -> Value:
    return appended(
        context, items, views.copy(context, value) if isinstance(value, View) else value
    )


def wires_of(context: Context, items: Grown | list[Value], item: Item) -> list[Wire]:
    grown = _as_grown(context, items, item)
    return [grown.count.wire, *grown.rows.shape, *map(context.current, grown.rows.bases)]


def from_wires(context: Context, wires: Iterator[Wire], item: Item) -> Grown:
    count, *shape = (context.extent(next(wires)) for _ in range(item.rank + 2))
    array = from_parts([next(wires) for _ in range(part_count(item.dtype))])
    rows = context.new_array(array, item.dtype, shape)
    return Grown(rows, Number(count, INT, weak=True), item.weak)


def member(context: Context, items: Grown, index: Wire) -> Value:
    row = views.picked(context, replace(items.rows, checked=True), 0, index)
    if not row.rank:
        return Number(views.read(context, row, []), row.dtype, items.weak)
    copy = views.copy(context, row)
    for base in copy.bases:
        context.freeze(base, LISTED, base)
    return replace(copy, row_major=False)


def subscript(context: Context, items: Grown, key: Value) -> Value:
    if not isinstance(key, slice):
        index = numbers.as_integer(context, key)
        return member(context, items, indexing.position(context, index, items.count.wire)[0])
    filled = indexing.read_item(context, items.rows, slice(None, items.count))
    rows = views.copy(context, indexing.read_item(context, filled, key))
    return Grown(rows, Number(rows.shape[0], INT, weak=True), items.weak)
