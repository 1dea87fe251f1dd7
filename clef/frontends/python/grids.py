"""Arrays of coordinates: `mgrid`, `ogrid` and `indices`; and `r_` and `c_`, which take slices."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clef.frontends.python import creation, dense, numbers, views
from clef.frontends.python.context import Context
from clef.frontends.python.prelude import arrangements, assembly
from clef.frontends.python.values import INT, Value, View
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire


def _sparse(context: Context, vectors: Sequence[View]) -> tuple[View, ...]:
    after = [
        views.with_new_axes(context, vector, 1, len(vectors) - 1 - axis)
        for axis, vector in enumerate(vectors)
    ]
    return tuple(views.with_new_axes(context, each, 0, axis) for axis, each in enumerate(after))


def _dense(context: Context, vectors: Sequence[View]) -> View:
    builder = context.builder

    def element(at: Wires) -> Wire:
        values = [views.read(context, v, [k]) for v, k in zip(vectors, at[1:], strict=True)]
        chosen = values[-1]
        for axis, value in enumerate(values[:-1]):
            chosen = builder.select(builder.compare("eq", at[0], axis), value, chosen)
        return chosen

    shape = [builder.constant(len(vectors)), *(vector.shape[0] for vector in vectors)]
    return views.tabulate(context, shape, vectors[0].dtype, element)


def _bounds(context: Context, key: Value) -> list[Value]:
    if not isinstance(key, slice) or key.stop is None:
        context.refuse("a grid is indexed by slices, each with a stop")
    return [key.start or context.number(0), key.stop, key.step or context.number(1)]


def _is_count(step: Value) -> bool:
    return getattr(step, "dtype", INT).kind == "c"


def grid(context: Context, key: Value, *, sparse: bool) -> Value:
    slices = [_bounds(context, each) for each in (key if isinstance(key, tuple) and key else [key])]
    if isinstance(key, slice) and not _is_count(slices[0][2]):
        return creation.arange(context, *slices[0])
    parts = [
        numbers.as_number(context, part)
        for start, stop, step in slices
        for part in (start, stop, context.number(0.0) if _is_count(step) else step)
    ]
    dtype = dense.promoted(parts)
    if dtype.kind not in "if":
        context.refuse(f"a grid of {dtype} is not supported; convert its bounds to int or float")
    strict = context.number(not sparse)
    vectors = [context.call_prelude(arrangements.grid_axis, *s, dtype, strict) for s in slices]
    if isinstance(key, slice):
        return vectors[0]
    return _sparse(context, vectors) if sparse else _dense(context, vectors)


def joined(context: Context, key: Value, *, columns: bool) -> Value:
    items = key if isinstance(key, tuple) else (key,)
    if any(isinstance(each, str) for each in items):
        context.refuse("r_ and c_ are not supported with a string")
    parts = [grid(context, e, sparse=True) if isinstance(e, slice) else e for e in items]
    return context.call_prelude(assembly.along_last if columns else assembly.along_first, *parts)


def indices(
    context: Context, dimensions: Value, dtype: Value = None, sparse: Value = None
) -> Value:
    if not isinstance(dimensions, tuple | list) or not dimensions:
        context.refuse("indices takes a tuple of one or more extents")
    chosen, vectors = creation.as_dtype(context, dtype, INT), []
    is_sparse = sparse is not None and context.known(sparse, "sparse")
    for each in dimensions:
        natural = context.builder.compare("sge", numbers.as_integer(context, each), 0)
        if not is_sparse:
            context.require(natural, ValueError, "negative dimensions are not allowed")
        vectors.append(creation.arange(context, each, dtype=chosen))
    return _sparse(context, vectors) if is_sparse else _dense(context, vectors)


FUNCTIONS: dict[Any, Callable[..., Value]] = {np.indices: indices}
