"""The arguments of a kernel: what a compilation is specialised on, and what each call passes."""

import inspect
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from clef.frontends.python.values import BOOL, COMPLEX, FLOAT, INT, is_supported
from clef.hypergraph.errors import Location, Refusal

_VARIADIC = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_PYTHON_NUMBERS = {bool: BOOL, int: INT, float: FLOAT, complex: COMPLEX}


class NumberArgument(NamedTuple):
    at: int  # among the numbers, where a complex one has its two parts
    dtype: np.dtype
    weak: bool


class ArrayArgument(NamedTuple):
    """A storage with its axes in another order."""

    storage: int
    order: tuple[int, ...]


class WindowArgument(NamedTuple):
    """An array that overlaps another: an offset, then steps, then extents, into a flat storage."""

    storage: int
    at: int
    unit_extents: tuple[bool, ...]
    unit_steps: tuple[bool, ...]


class SequenceArgument(NamedTuple):
    kind: type
    items: tuple[Any, ...]


class FixedArgument(NamedTuple):
    value: Hashable


class Storage(NamedTuple):
    dtype: np.dtype
    unit_extents: tuple[bool, ...]
    unit_strides: tuple[bool, ...] | None  # None if it is dense and row-major
    read_only: bool
    frozen: str
    row_major: bool  # the caller's array is, though a part of a complex one is not dense
    imaginary: bool  # it is that part of the storage before it


class UnsupportedArgumentError(Exception):
    pass


@dataclass
class Arguments:
    signature: tuple[tuple[Any, ...], tuple[Storage, ...]]
    numbers: list[Any]
    arrays: list[np.ndarray]  # one for each storage
    originals: list[np.ndarray]  # the caller's own objects


def plain_function(function: object) -> FunctionType:
    """The function itself, even if it was given to `jit`."""
    if type(function).__module__ == "clef.kernel":
        function = function.__wrapped__  # type: ignore[attr-defined]
    if not isinstance(function, FunctionType):
        raise Refusal(
            f"only a plain Python function can be compiled, not a {type(function).__name__}"
        )
    return function


def parameter_values(
    function: FunctionType, given: Sequence[Any], named: dict[str, Any]
) -> Sequence[Any]:
    code = function.__code__
    simple = not (code.co_kwonlyargcount or code.co_flags & _VARIADIC)
    if simple and not named and len(given) == code.co_argcount:
        return given
    bound = inspect.signature(function, follow_wrapped=False).bind(*given, **named)
    bound.apply_defaults()
    return list(bound.arguments.values())


def place_of(function: FunctionType) -> Location:
    return Location(function.__code__.co_filename, function.__code__.co_firstlineno, 1)


def arguments_of(function: FunctionType, values: Sequence[Any]) -> Arguments:
    try:
        return analyse(values)
    except UnsupportedArgumentError as error:
        raise Refusal(f"{error} is not supported as an argument", place_of(function)) from None


def analyse(values: Sequence[Any]) -> Arguments:
    originals: list[np.ndarray] = []
    _find_arrays(values, originals)
    numbers: list[Any] = []
    storages: list[Storage] = []
    arrays: list[np.ndarray] = []
    placed: dict[int, Any] = {}
    for group in _overlapping(originals):
        first, at = group[0], len(arrays)
        frozen = ""
        if any(map(_overlaps_itself, group)):
            frozen = "its elements overlap one another in memory"
        if all(_same_elements(first, other) for other in group[1:]):
            parts = [group]
        elif all(_in_step(first, other) for other in group):
            flat = _union(group)
            mixed = len({each.flags.writeable for each in group}) > 1
            frozen = frozen or ("it overlaps a read-only argument" if mixed else "")
            _store(flat, (False,), frozen, storages, arrays, read_only=not first.flags.writeable)
            for each in group:
                placed[id(each)] = _window(each, flat, at, numbers)
            continue
        else:
            parts, frozen = [[each] for each in group], "it overlaps an argument of another type"
        for part in parts:
            order, array = _by_stride(part[0])
            placed.update({id(each): ArrayArgument(len(arrays), order) for each in part})
            extents = tuple(n == 1 for n in array.shape)
            _store(array, extents, frozen, storages, arrays, read_only=not array.flags.writeable)
    described = tuple(_describe(value, numbers, placed) for value in values)
    return Arguments((described, tuple(storages)), numbers, arrays, originals)


def _store(
    array: np.ndarray,
    unit_extents: tuple[bool, ...],
    frozen: str,
    storages: list[Storage],
    arrays: list[np.ndarray],
    *,
    read_only: bool,
) -> None:
    """Add a storage, or one for each part of a complex array. Nothing is copied."""
    row_major = array.flags.c_contiguous
    for at, part in enumerate((array.real, array.imag) if array.dtype.kind == "c" else (array,)):
        units = None if part.flags.c_contiguous else tuple(s == part.itemsize for s in part.strides)
        storages.append(
            Storage(part.dtype, unit_extents, units, read_only, frozen, row_major, at == 1)
        )
        arrays.append(part)


def _in_step(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether both are made of the same elements. Complex ones may be half an element apart."""
    if one.dtype != other.dtype or one.dtype.kind != "c":
        return one.dtype == other.dtype
    gaps = (other.ctypes.data - one.ctypes.data, *other.strides)
    return not any(gap % one.itemsize for gap in gaps)


def _find_arrays(values: Sequence[Any], found: list[np.ndarray]) -> None:
    for value in values:
        if isinstance(value, np.ndarray):
            if type(value) not in (np.ndarray, np.memmap):
                raise UnsupportedArgumentError(f"a {type(value).__name__}")
            if not is_supported(value.dtype) or not value.ndim:
                raise UnsupportedArgumentError(f"a {value.ndim}-dimensional array of {value.dtype}")
            if not value.flags.aligned:
                raise UnsupportedArgumentError("an array that is not aligned in memory")
            found.append(value)
        elif type(value) in (tuple, list):
            _find_arrays(value, found)


def _pass(number: Any, numbers: list[Any]) -> int:
    at = len(numbers)
    numbers += (number.real, number.imag) if type(number) is complex else (number,)
    return at


def _describe(value: Any, numbers: list[Any], placed: dict[int, Any]) -> Any:
    kind = type(value)
    if isinstance(value, np.ndarray):
        return placed[id(value)]
    if kind in _PYTHON_NUMBERS:
        if kind is int and not -(2**63) <= value < 2**63:
            raise UnsupportedArgumentError("an int beyond 64 bits")
        return NumberArgument(_pass(value, numbers), _PYTHON_NUMBERS[kind], weak=True)
    if isinstance(value, np.generic) and is_supported(value.dtype):
        return NumberArgument(_pass(value.item(), numbers), value.dtype, weak=False)
    if kind in (tuple, list):
        return SequenceArgument(kind, tuple(_describe(each, numbers, placed) for each in value))
    if (
        value is None
        or isinstance(value, str | np.dtype)
        or (callable(value) and isinstance(value, Hashable))
    ):
        return FixedArgument(value)
    raise UnsupportedArgumentError(f"a {kind.__name__}")


def _overlapping(arrays: list[np.ndarray]) -> list[list[np.ndarray]]:
    """The arrays, grouped so that no two groups share memory."""
    group_of = {id(array): [array] for array in arrays}
    for one, other in combinations(arrays, 2):
        first, second = group_of[id(one)], group_of[id(other)]
        if first is not second and np.may_share_memory(one, other):
            first.extend(second)
            group_of.update({id(each): first for each in second})
    return list({id(group): group for group in group_of.values()}.values())


def _overlaps_itself(array: np.ndarray) -> bool:
    if array.flags.forc:
        return False
    span = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < span:
            return True
        span += stride * (extent - 1)
    return False


def _same_elements(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(one.__array_interface__ == other.__array_interface__)


def _by_stride(array: np.ndarray) -> tuple[tuple[int, ...], np.ndarray]:
    """The array with its longest stride first, and for each old axis where it went."""
    if array.flags.c_contiguous:
        return tuple(range(array.ndim)), array
    axes = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
    return tuple(map(axes.index, range(array.ndim))), array.transpose(axes)


def lowest_element(array: np.ndarray) -> np.ndarray:
    """A one-element view of the element at the lowest address."""
    return array[tuple(slice(-1, None) if s < 0 else slice(1) for s in array.strides)]


def _union(group: list[np.ndarray]) -> np.ndarray:
    lows, highs = zip(*map(byte_bounds, group), strict=True)
    first = group[lows.index(min(lows))]
    return as_strided(
        lowest_element(first), [(max(highs) - min(lows)) // first.itemsize], [first.itemsize]
    )


def _window(
    array: np.ndarray, flat: np.ndarray, storage: int, numbers: list[Any]
) -> WindowArgument:
    at, steps = len(numbers), [stride // array.itemsize for stride in array.strides]
    numbers.extend([(array.ctypes.data - flat.ctypes.data) // array.itemsize, *steps, *array.shape])
    return WindowArgument(
        storage, at, tuple(n == 1 for n in array.shape), tuple(s == 1 for s in steps)
    )
