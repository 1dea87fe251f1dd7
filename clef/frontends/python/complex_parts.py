"""The parts of a number or an array, and which of NumPy's functions take complex ones."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clef.frontends.python import complex_numbers, creation, dense, products, standard
from clef.frontends.python.context import Context
from clef.frontends.python.values import (
    BOOL,
    RUNG,
    Method,
    Number,
    Value,
    View,
    describe,
    is_complex,
    leaves,
    part_dtype,
    parts_of,
)

# Any other function is refused, so that one written for real numbers never sees a complex one.
# Of these, one that would have to make a complex number real is refused by `ufuncs.cast`.
_TAKE_COMPLEX = frozenset(
    """abs all any bool enumerate format isinstance len list pow print reversed str sum tuple zip
    shape size ndim item result_type complex64 complex128
    real imag conj conjugate angle iscomplexobj
    linspace full empty_like zeros_like ones_like full_like array asarray astype copy copyto fill
    flip flipud fliplr transpose swapaxes expand_dims reshape ravel flatten
    where round around isclose allclose array_equal count_nonzero nonzero flatnonzero
    prod mean var std trace cumsum cumprod diff reduce matmul dot vdot inner outer
    append concatenate stack hstack vstack repeat tile roll take meshgrid
    diag fill_diagonal tril triu solve inv det cholesky
    norm pad gradient rounding_error
    einsum cov corrcoef convolve cross accumulate atleast_1d moveaxis squeeze
    column_stack split atleast_2d kron argwhere take_along_axis at select polyval correlate
    diagonal broadcast_to sliding_window_view tensordot trapezoid average
    slogdet matrix_power eigvalsh fft ifft irfft fft2 ifft2 irfft2 fftn ifftn irfftn
    fftshift ifftshift ascontiguousarray""".split()  # noqa: SIM905
)


def admit(context: Context, callee: Value, arguments: Sequence[Value]) -> None:
    """Refuse a call of the library that has a complex argument, unless it is known to work."""
    found = next(filter(is_complex, leaves(arguments)), None)
    if found is None or isinstance(callee, np.ufunc):
        return
    name = callee.name if isinstance(callee, Method) else callee.__name__
    own = not isinstance(callee, Method) and callee in complex_numbers.FUNCTIONS
    pythons = callee is round or getattr(callee, "__module__", None) == "math"
    if pythons or not (own or name in _TAKE_COMPLEX):
        context.refuse(f"{name} is not supported for {describe(found)}")


def _part(context: Context, operand: dense.Operand, at: int) -> dense.Operand:
    if isinstance(operand, View):
        # In NumPy a part is strided, so that `ravel` copies it.
        return replace(operand.parts[at], row_major=False)
    shown = operand.shown and context.builder.scalar("minsi", operand.shown, RUNG["f"])
    return Number(parts_of(operand.wire)[at], part_dtype(operand.dtype), operand.weak, shown)


def real(context: Context, val: Value) -> Value:
    operand = dense.as_operand(context, val)
    if is_complex(operand):
        return _part(context, operand, 0)
    if isinstance(operand, Number) and operand.weak:
        return standard.operator(context, np.positive, [operand])
    return operand


def imaginary(context: Context, val: Value) -> Value:
    operand = dense.as_operand(context, val)
    if is_complex(operand):
        return _part(context, operand, 1)
    if isinstance(operand, Number):
        number = real(context, operand)
        return replace(number, wire=context.builder.constant(0, number.wire.type))
    zeros = creation.full_like(context, operand, context.number(0))
    zeros.base.read_only = True
    return zeros


def conjugate(context: Context, a: Value) -> Value:
    """The method, which unlike the function gives a real array back as it is."""
    return standard.operator(context, np.conjugate, [a]) if is_complex(a) else real(context, a)


def angle(context: Context, z: Value, deg: Value = None) -> Value:
    operand = creation.astype(context, z)
    y = imaginary(context, operand) if is_complex(operand) else context.number(0)
    radians = dense.apply_ufunc(context, np.arctan2, [y, real(context, operand)])
    if deg is None or not context.known(deg, "deg"):
        return radians
    return dense.apply_ufunc(context, np.multiply, [radians, context.number(180 / math.pi)])


def conjugate_dot(context: Context, a: Value, b: Value) -> Value:
    left, right = dense.as_vector(context, a), dense.as_vector(context, b)
    return products.product(context, conjugate(context, left), right)


def assign(context: Context, owner: Value, name: str, value: Value) -> None:
    """`owner.real = value`, or the same for `imag`."""
    if not isinstance(owner, View) or (name == "imag" and not is_complex(owner)):
        context.refuse(f"the attribute {name!r} of {describe(owner)} cannot be assigned to")
    if value != (part := ATTRIBUTES[name](context, owner)):  # as it is after `z.real += x`
        dense.assign(context, part, value)


def _is_complex_object(context: Context, x: Value) -> Number:
    operand = dense.as_operand(context, x)
    if isinstance(operand, Number) and operand.shown and is_complex(operand):
        return Number(context.builder.compare("eq", operand.shown, RUNG["c"]), BOOL, weak=True)
    return context.number(is_complex(operand))


ATTRIBUTES: dict[str, Callable[..., Value]] = {"real": real, "imag": imaginary}
METHODS: dict[str, Callable[..., Value]] = {"conj": conjugate, "conjugate": conjugate}
FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **complex_numbers.FUNCTIONS,
    np.real: real,
    np.imag: imaginary,
    np.angle: angle,
    np.vdot: conjugate_dot,
    np.iscomplexobj: _is_complex_object,
}
