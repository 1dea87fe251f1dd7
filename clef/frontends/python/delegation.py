"""The NumPy functions that the prelude implements, and what it needs from the compiler."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from clef.frontends.python import indexing
from clef.frontends.python.context import Context
from clef.frontends.python.prelude import (
    arrangements,
    linalg,
    refusal,
    routines,
    sequences,
    statistics,
)
from clef.frontends.python.values import FLOAT, Number, Value


def _delegated(function: Callable[..., object]) -> Callable[..., Value]:
    return lambda context, *given, **named: context.call_prelude(function, *given, **named)


def _axis_index(context: Context, axis: Value, ndim: Value) -> Number:
    return context.number(
        indexing.normalised_axes(context, (axis,), context.known(ndim, "ndim"))[0]
    )


def is_pythons_float(value: Value) -> bool:
    return isinstance(value, Number) and value.weak and value.dtype == FLOAT


def rounding_error(context: Context, total: Value, item: Value) -> Value:
    """Python's `sum` keeps the error of each addition of two of its own floats."""
    if not (is_pythons_float(total) and is_pythons_float(item)):
        return context.number(0.0)
    plain = [replace(each, shown=None) for each in (total, item)]
    return context.call_prelude(routines.addition_error, *plain)


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    refusal.refuse: lambda context, cause: context.refuse(cause),
    rounding_error: rounding_error,
    normalize_axis_index: _axis_index,
    **{getattr(np.linalg, each.__name__): _delegated(each) for each in linalg.FUNCTIONS},
    **{
        getattr(np, each.__name__): _delegated(each)
        for module in (arrangements, sequences, statistics)
        for each in module.FUNCTIONS
    },
}
