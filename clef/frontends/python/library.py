"""Everything that a program may call or look up without defining it."""

import inspect
import math
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from clef.frontends.python import creation, dense, numbers, numerics, printing, standard, views
from clef.frontends.python.context import Context
from clef.frontends.python.values import (
    INT,
    Method,
    Number,
    Value,
    View,
    describe,
    is_supported,
)

MODULES = {"math": math, "numpy": np, "numpy.linalg": np.linalg, "sys": sys}

FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **creation.FUNCTIONS,
    **numerics.FUNCTIONS,
    **standard.FUNCTIONS,
    **printing.FUNCTIONS,
    np.shape: lambda context, a: attribute(context, a, "shape"),
    np.size: lambda context, a: attribute(context, a, "size"),
    np.ndim: lambda context, a: attribute(context, a, "ndim"),
    np.dtype: lambda context, dtype: creation.as_dtype(context, dtype, np.dtype(float)),
    np.iinfo: lambda context, dtype: _limits(context, np.iinfo, dtype),
    np.finfo: lambda context, dtype: _limits(context, np.finfo, dtype),
    # Compiled code has a limit of its own.
    sys.setrecursionlimit: lambda _, limit: None,
}


def _limits(context: Context, kind: Callable[[Any], object], dtype: Value) -> object:
    try:
        return kind(creation.as_dtype(context, dtype, np.dtype(float)))
    except ValueError as error:
        context.refuse(str(error))


def _packed(function: Callable[..., Value]) -> Callable[..., Value]:
    """A method that takes its extents or axes one by one, or as one tuple."""
    return lambda context, a, *many: function(
        context, a, many[0] if len(many) == 1 else many or None
    )


def _item(context: Context, a: Value) -> Number:
    number = numbers.as_number(context, a)
    kind = {"b": bool, "f": float}.get(number.dtype.kind, int)
    return replace(FUNCTIONS[kind](context, number), shown=number.shown)  # type: ignore[no-any-return]


_AS_FUNCTIONS = "sum prod max min any all mean var std argmax argmin trace dot clip round ravel"

METHODS: dict[str, Callable[..., Value]] = {
    **{name: FUNCTIONS[getattr(np, name)] for name in _AS_FUNCTIONS.split()},
    "astype": creation.astype,
    "copy": lambda context, a: views.copy(context, a) if isinstance(a, View) else a,
    "flatten": creation.flatten,
    "reshape": _packed(creation.reshape),
    "transpose": _packed(creation.transpose),
    "fill": lambda c, a, value: dense.assign(c, dense.as_view(c, a), numbers.as_number(c, value)),
    "item": _item,
}


def imported(context: Context, thing: object) -> Value:
    """An object of the running Python, as a value."""
    if isinstance(thing, np.generic):
        return context.number(thing) if is_supported(thing.dtype) else thing
    if isinstance(thing, float) or (isinstance(thing, int) and -(2**63) <= thing < 2**63):
        return context.number(thing)
    if type(thing) in (tuple, list):
        assert isinstance(thing, tuple | list)
        return type(thing)(imported(context, each) for each in thing)
    return thing


def attribute(context: Context, value: Value, name: str) -> Value:
    if isinstance(value, View) or (isinstance(value, Number) and not value.weak):
        shape = value.shape if isinstance(value, View) else ()
        match name:
            case "shape":
                return tuple(Number(extent, INT, weak=True) for extent in shape)
            case "size":
                return Number(context.builder.times(*shape), INT, weak=True)
            case "ndim":
                return context.number(len(shape))
            case "dtype":
                return value.dtype
            case "T" if isinstance(value, View):
                return views.transposed(value)
            case _ if name in METHODS:
                return Method(value, name)
    elif isinstance(value, ModuleType | np.ufunc | np.dtype | np.iinfo | np.finfo):
        if name[0] != "_" and hasattr(value, name):
            return imported(context, getattr(value, name))
    owner = f"the module {value.__name__}" if isinstance(value, ModuleType) else describe(value)
    context.refuse(f"the attribute {name!r} of {owner} is not supported")


_signature = cache(inspect.signature)


def is_known(callee: Value) -> bool:
    return isinstance(callee, Method) or (
        isinstance(callee, Hashable) and callable(callee) and callee in FUNCTIONS
    )


def call(
    context: Context, callee: Value, given: Sequence[Value], named: Mapping[str, Value]
) -> Value:
    if isinstance(callee, Method):
        name, function, given = callee.name, METHODS[callee.name], [callee.receiver, *given]
    else:
        name, function = callee.__name__, FUNCTIONS[callee]
    try:
        _signature(function).bind(context, *given, **named)
    except TypeError as error:
        context.refuse(f"this call of {name} is not supported: {error}")
    return function(context, *given, **named)
