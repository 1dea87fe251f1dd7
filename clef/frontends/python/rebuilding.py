"""Making Python's objects from what a kernel's code gives back.

A plan is one of these functions with its leading parameters bound. Unlike a closure it can be
pickled, and loaded without the front end.
"""

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from clef.frontends.python.arguments import Arguments

type Outputs = Sequence[Any]  # the program's own results
type Rebuild = Callable[[Outputs, Arguments], Any]

_TOWER = (bool, int, float, complex)


def constant(value: object, _: Outputs, __: Arguments) -> object:
    return value


def sequence(kind: type, items: Sequence[Rebuild], outputs: Outputs, given: Arguments) -> Any:
    return kind([item(outputs, given) for item in items])


def maybe(present: int, inner: Rebuild, outputs: Outputs, given: Arguments) -> Any:
    return inner(outputs, given) if outputs[present] else None


def one_of(selector: int, options: Sequence[str], outputs: Outputs, _: Arguments) -> Any:
    return options[outputs[selector]]


def number(
    parts: Sequence[int],
    shown: int | None,
    own: int,
    kind: type | None,
    modulus: int | None,
    outputs: Outputs,
    _: Arguments,
) -> Any:
    """`own` is its rung in the tower, `kind` is NumPy's type, and an unsigned one has a modulus."""
    rung, value = own if shown is None else outputs[shown], outputs[parts[0]]
    if _TOWER[rung] is complex:
        value = complex(value, outputs[parts[1]])
    if kind is None or rung != own:
        return _TOWER[rung](value)
    return kind(value % modulus if modulus else value)


def argument(at: int, _: Outputs, given: Arguments) -> np.ndarray:
    return given.arrays[at]


def new_array(
    position: int,
    kind: type,
    aliases: Sequence[tuple[int, Rebuild]],
    outputs: Outputs,
    given: Arguments,
) -> Any:
    for same, other in aliases:
        if outputs[same]:
            return other(outputs, given)
    array = outputs[position]
    return array if array.dtype.type is kind or array.dtype == kind else array.view(kind)


def complex_array(real: Rebuild, imaginary: Rebuild, outputs: Outputs, given: Arguments) -> Any:
    return _original(_joined(real(outputs, given), imaginary(outputs, given)), given)


def view(
    base: Rebuild,
    offsets: Sequence[int],
    axes: Sequence[tuple[int | None, int, int]],
    outputs: Outputs,
    given: Arguments,
) -> np.ndarray:
    array = base(outputs, given)
    array = array if len(offsets) == array.ndim else array.reshape(-1)
    shape = [outputs[extent] for _, _, extent in axes]
    if 0 in shape:
        return np.empty(shape, array.dtype)
    strides = [
        0 if along is None else array.strides[along] * outputs[step] for along, step, _ in axes
    ]
    start = array[tuple(slice(outputs[at], None) for at in offsets)]
    return _original(as_strided(start, shape, strides), given)


def interleaving(
    pairs: Mapping[int, int], plan: Rebuild, outputs: Outputs, given: Arguments
) -> Any:
    """Each complex array is laid out once and first, so that all its views share its memory."""
    outputs = list(outputs)
    for real, imaginary in pairs.items():
        array = _interleaved(outputs[real], outputs[imaginary])
        outputs[real], outputs[imaginary] = array.real, array.imag
    return plan(outputs, given)


def _original(array: np.ndarray, given: Arguments) -> np.ndarray:
    """The caller's own object, if it has one for just these elements."""
    interface = array.__array_interface__
    return next((each for each in given.originals if each.__array_interface__ == interface), array)


def _joined(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    """The complex array with these parts: their own memory, if they lie side by side in it."""
    dtype = np.dtype(real.dtype.char.upper())
    adjacent = imaginary.ctypes.data - real.ctypes.data == real.itemsize
    if adjacent and real.strides == imaginary.strides and real.size:
        changed = {"typestr": dtype.str, "descr": dtype.descr, "strides": real.strides}
        owner = SimpleNamespace(__array_interface__=real.__array_interface__ | changed, part=real)
        return np.asarray(owner)
    return _interleaved(real, imaginary)


def _interleaved(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    array = np.empty(real.shape, real.dtype.char.upper())
    array.real, array.imag = real, imaginary
    return array
