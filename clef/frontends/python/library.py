"""Everything that a program may call or look up without defining it."""

import cmath
import inspect
import math
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from clef.frontends.python import (
    complex_parts,
    creation,
    delegation,
    dense,
    einsum,
    formats,
    grids,
    lists,
    maths,
    norms,
    numbers,
    numerics,
    printing,
    reductions,
    shapes,
    standard,
    strides,
    views,
)
from clef.frontends.python.context import Context
from clef.frontends.python.outside import Attributes
from clef.frontends.python.prelude import ordering, routines
from clef.frontends.python.values import (
    INT,
    Grown,
    Method,
    Number,
    Value,
    View,
    describe,
    is_supported,
)

MODULES = {
    each.__name__: each for each in (math, cmath, sys, np, np.linalg, np.fft, np.lib.stride_tricks)
}
_INSPECTED = ModuleType | np.ufunc | np.dtype | np.iinfo | np.finfo | type(sys.float_info)
_LIST_STEPS = (lists.appended, lists.appended_copy)

FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **creation.FUNCTIONS,
    **shapes.FUNCTIONS,
    **strides.FUNCTIONS,
    **numerics.FUNCTIONS,
    **reductions.FUNCTIONS,
    **grids.FUNCTIONS,
    **delegation.FUNCTIONS,
    np.einsum: einsum.einsum,
    np.tensordot: einsum.tensordot,
    np.linalg.norm: norms.norm,
    **maths.FUNCTIONS,
    **complex_parts.FUNCTIONS,
    **standard.FUNCTIONS,
    **printing.FUNCTIONS,
    np.shape: lambda context, a: attribute(context, a, "shape"),
    np.size: lambda context, a: attribute(context, a, "size"),
    np.ndim: lambda context, a: attribute(context, a, "ndim"),
    np.dtype: lambda context, dtype: creation.as_dtype(context, dtype, np.dtype(float)),
    np.iinfo: lambda context, dtype: _limits(context, np.iinfo, dtype),
    np.finfo: lambda context, dtype: _limits(context, np.finfo, dtype),
    **{step: step for step in _LIST_STEPS},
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
    kind = {"b": bool, "f": float, "c": complex}.get(number.dtype.kind, int)
    plain: Number = FUNCTIONS[kind](context, number)
    return replace(plain, shown=number.shown)


_AS_FUNCTIONS = """sum prod max min any all mean var std argmax argmin trace dot clip round ravel
    cumsum cumprod nonzero swapaxes repeat squeeze searchsorted argsort take diagonal"""

METHODS: dict[str, Callable[..., Value]] = {
    **{name: FUNCTIONS[getattr(np, name)] for name in _AS_FUNCTIONS.split()},
    **complex_parts.METHODS,
    "astype": creation.astype,
    "copy": lambda context, a: views.copy(context, a) if isinstance(a, View) else a,
    "flatten": shapes.flatten,
    "reshape": _packed(shapes.reshape),
    "transpose": _packed(shapes.transpose),
    "fill": lambda c, a, value: dense.assign(c, dense.as_view(c, a), numbers.as_number(c, value)),
    "item": _item,
    "sort": lambda c, *given, **named: c.call_prelude(ordering.sort_in_place, *given, **named),
    "bit_length": standard.on_integers(routines.bit_length),
    "format": formats.filled,
}


def imported(context: Context, thing: object) -> Value:
    """An object of the running Python, as a value."""
    if isinstance(thing, np.generic):
        return context.number(thing) if is_supported(thing.dtype) else thing
    if isinstance(thing, float | complex) or (isinstance(thing, int) and -(2**63) <= thing < 2**63):
        return context.number(thing)
    if isinstance(thing, tuple | list) and type(thing) in (tuple, list):
        return type(thing)(imported(context, each) for each in thing)
    if isinstance(thing, slice):
        return slice(*imported(context, (thing.start, thing.stop, thing.step)))
    return thing


def attribute(context: Context, value: Value, name: str) -> Value:
    if isinstance(value, View | Number) and name in complex_parts.ATTRIBUTES:
        return complex_parts.ATTRIBUTES[name](context, value)
    if isinstance(value, Number) and name == "conjugate":
        return Method(value, name)
    if isinstance(value, View) or (isinstance(value, Number) and not value.weak):
        shape = value.shape if isinstance(value, View) else ()
        match name:
            case "shape":
                return tuple(Number(extent, INT, weak=True) for extent in shape)
            case "size":
                return Number(context.builder.times(*shape), INT, weak=True)
            case "ndim":
                return context.number(len(shape))
            case "itemsize":
                return context.number(value.dtype.itemsize)
            case "dtype":
                return value.dtype
            case "T" if isinstance(value, View):
                return views.transposed(value)
            case _ if name in METHODS and name not in ("format", "bit_length"):
                return Method(value, name)
    elif (describe(value), name) in (("a string", "format"), ("an int", "bit_length")):
        return Method(value, name)
    elif isinstance(value, ModuleType) and _is_users(value) and name in vars(value):
        return context.outside_value(vars(value), name)
    elif isinstance(value, _INSPECTED) and name[0] != "_" and hasattr(value, name):
        if isinstance(value, ModuleType):
            context.consult(Attributes(value), name, watched=_is_users(value))
        return imported(context, getattr(value, name))
    elif isinstance(value, list | Grown) and name == "append":
        context.refuse("append is supported only as a statement, on a variable of this function")
    owner = f"the module {value.__name__}" if isinstance(value, ModuleType) else describe(value)
    context.refuse(f"the attribute {name!r} of {owner} is not supported")


def _is_users(module: ModuleType) -> bool:
    """Whether a module's variables may change between calls."""
    return module.__name__.partition(".")[0] not in (*MODULES, "clef")


def takes_none(callee: Value) -> bool:
    """Whether an argument that is None on some paths is no error."""
    if isinstance(callee, Method):
        return callee.name == "format"
    return callee in (print, str, bool, isinstance, format)


_signature = cache(inspect.signature)


def is_known(callee: Value) -> bool:
    return isinstance(callee, Method) or (
        isinstance(callee, Hashable) and callable(callee) and callee in FUNCTIONS
    )


def _without_lists(context: Context, value: Value) -> Value:
    """To NumPy, a list is the array of its items."""
    if isinstance(value, tuple | list):
        return type(value)(_without_lists(context, each) for each in value)
    return dense.as_view(context, value) if isinstance(value, Grown) else value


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
    if callee in _LIST_STEPS:
        return function(context, *given)
    if getattr(callee, "__module__", None) != "builtins":
        given = [_without_lists(context, each) for each in given]
        named = {key: _without_lists(context, each) for key, each in named.items()}
    complex_parts.admit(context, callee, [*given, *named.values()])
    return function(context, *given, **named)
