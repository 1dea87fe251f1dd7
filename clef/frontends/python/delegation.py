"""The NumPy functions that the prelude implements, and what it needs from the compiler."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from clef.frontends.python import indexing, ufuncs
from clef.frontends.python.context import Context
from clef.frontends.python.prelude import (
    arrangements,
    assembly,
    averages,
    composites,
    fourier,
    linalg,
    ordering,
    places,
    refusal,
    routines,
    sequences,
    signals,
    spectra,
    statistics,
)
from clef.frontends.python.values import FLOAT, Number, Value

_MODULES = {
    np: (
        arrangements,
        assembly,
        averages,
        composites,
        ordering,
        places,
        sequences,
        signals,
        statistics,
    ),
    np.linalg: (linalg, spectra),
    np.fft: (fourier,),
}


def _delegated(function: Callable[..., object]) -> Callable[..., Value]:
    return lambda context, *given, **named: context.call_prelude(function, *given, **named)


def _at(ufunc: np.ufunc, context: Context, a: Value, indices: Value, b: Value) -> None:
    context.call_prelude(places.combine_at, ufunc, a, indices, b)


def _axis_index(context: Context, axis: Value, ndim: Value) -> Number:
    return context.number(indexing.normalised_axis(context, axis, context.known(ndim, "ndim")))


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
    np.polyfit: _delegated(spectra.polyfit),
    **{u.at: partial(_at, u) for u in ufuncs.KERNELS if u.nin == 2},
    **{
        getattr(owner, each.__name__): _delegated(each)
        for owner, modules in _MODULES.items()
        for module in modules
        for each in module.FUNCTIONS
    },
}
