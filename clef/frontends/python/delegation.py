"""The NumPy functions that the prelude implements, and what it needs from the compiler."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from clef.frontends.python import indexing
from clef.frontends.python.context import Context
from clef.frontends.python.prelude import arrangements, linalg, refusal
from clef.frontends.python.values import Number, Value


def _delegated(function: Callable[..., object]) -> Callable[..., Value]:
    return lambda context, *given, **named: context.call_prelude(function, *given, **named)


def _axis_index(context: Context, axis: Value, ndim: Value) -> Number:
    return context.number(indexing.normalised_axes(context, (axis,), context.known(ndim, "ndim"))[0])


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    refusal.refuse: lambda context, cause: context.refuse(cause),
    normalize_axis_index: _axis_index,
    **{getattr(np.linalg, each.__name__): _delegated(each) for each in linalg.FUNCTIONS},
    **{
        getattr(np, each.__name__): _delegated(each)
        for module in (arrangements,)
        for each in module.FUNCTIONS
    },
}
