"""Running a kernel's native code on NumPy arrays."""

import builtins
import ctypes
import math
import struct
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from clef.frontends.python.arguments import Arguments, lowest_element
from clef.hypergraph.graph import ENTRY, GUARD_FAILED, PROGRAM, Failure, Hypergraph
from clef.hypergraph.types import F32, F64, I1, I8, I16, I32, I64, Array, Scalar, Type, element_of
from clef.toolchain import native

_C_TYPES: dict[Type, Any] = {
    I1: ctypes.c_bool, I8: ctypes.c_int8, I16: ctypes.c_int16, I32: ctypes.c_int32,
    I64: ctypes.c_int64, F32: ctypes.c_float, F64: ctypes.c_double,
}  # fmt: skip
# A memref is passed as two pointers, an offset, a size and a stride.
_MEMREF = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64]

_libc = ctypes.CDLL(None)
# It is quicker to copy so small a result than to give it an owner.
_MOST_COPIED_BYTES = 4096
_Copied = ctypes.c_char * _MOST_COPIED_BYTES

# The program's own results, or None if its guard refused the arguments.
type Outputs = list[Any] | None
type _Free = Callable[[int], None]


@dataclass(frozen=True)
class Convention:
    """How `entry` takes and gives values (see `hypergraph/schedule/entry.py`)."""

    numbers: tuple[Scalar, ...]
    # Of each result: its first word and its end, an array's type, and whether it is a float.
    places: tuple[tuple[int, int, type | None, bool], ...]
    words: int
    failures: tuple[Failure, ...]
    prints: bool

    @staticmethod
    def of(graph: Hypergraph) -> "Convention":
        from clef.hypergraph.machine import storage_dtype  # which a stored kernel does not need

        program, places, at = graph.function(PROGRAM), [], 0
        for wire in program.body.results[2 + len(program.attributes["updates"]) :]:
            type_ = wire.type
            kind = storage_dtype(type_.element).type if isinstance(type_, Array) else None
            end = at + 1 + getattr(type_, "rank", 0)
            places.append((at, end, kind, kind is None and element_of(type_).is_float))
            at = end
        types = (wire.type for wire in program.body.parameters[1:])
        numbers = tuple(element_of(each) for each in types if not isinstance(each, Array))
        prints = any(op.name == "write" for op in graph.walk())
        return Convention(numbers, tuple(places), 1 + at, graph.failures, prints)

    def outputs(
        self,
        integers: Any,
        floats: Any,
        adopt: Callable[[int, Sequence[int], np.dtype], np.ndarray],
    ) -> list[Any]:
        return [
            (floats if is_float else integers)[at]
            if kind is None
            else adopt(integers[at], integers[at + 1 : end], np.dtype(kind))
            for at, end, kind, is_float in self.places
        ]

    def raise_failure(self, status: int) -> None:
        if status:
            name, message, place = self.failures[status - 1]
            error = getattr(np.linalg if name == "LinAlgError" else builtins, name)(message)
            error.add_note(f"at {place}")
            raise error


def placed(array: np.ndarray, *, strided: bool) -> tuple[np.ndarray, list[int]]:
    """An array that starts where the memory does, and the integers that describe the layout."""
    if not array.size:
        # A read after a failed check may touch the first element along each empty axis.
        return np.zeros([max(n, 1) for n in array.shape], array.dtype), list(array.shape)
    if not strided:
        return array, list(array.shape)
    steps = [stride // array.itemsize for stride in array.strides]
    offset = sum(-step * (n - 1) for step, n in zip(steps, array.shape, strict=True) if step < 0)
    return lowest_element(array), [offset, *array.shape, *steps]


class _Allocation:
    """Memory that native code allocated, which is freed with the last array that uses it."""

    __slots__ = ("__array_interface__", "_address", "_free")

    def __init__(self, free: _Free, address: int, shape: Sequence[int], dtype: np.dtype) -> None:
        self._address, self._free = address, free
        self.__array_interface__ = {
            "data": (address, False),
            "shape": tuple(shape),
            "typestr": dtype.str,
            "version": 3,
        }

    def __del__(self) -> None:
        self._free(self._address)


def _adopted(free: _Free, address: int, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    if (size := math.prod(shape) * dtype.itemsize) > _MOST_COPIED_BYTES:
        return np.asarray(_Allocation(free, address, shape, dtype))
    array = (
        np.ndarray(shape, dtype, _Copied.from_address(address)).copy()
        if size
        else np.empty(shape, dtype)
    )
    free(address)
    return array


class NativeCode:
    def __init__(
        self, convention: Convention, library: ctypes.CDLL, arguments: Arguments, ptx: str = ""
    ) -> None:
        self._convention = convention
        self._serving: Callable[[], AbstractContextManager[None]] = nullcontext
        if ptx:
            from clef.launching import Launcher  # which imports the compiler's passes

            self._serving = Launcher(library, ptx).serving
        self._library, self._entry = library, library[ENTRY]
        self._adopted = partial(_adopted, native.share_spares(library))
        self._launches = bool(ptx)
        self._strided = [storage.unit_strides is not None for storage in arguments.signature[1]]
        types = [_C_TYPES[type_] for type_ in convention.numbers]
        for array, strided in zip(arguments.arrays, self._strided, strict=True):
            types += _MEMREF + [ctypes.c_int64] * (1 + 2 * array.ndim if strided else array.ndim)
        self._entry.argtypes, self._entry.restype = types + _MEMREF * 2, ctypes.c_int64

    def __call__(self, arguments: Arguments, threads: int | None) -> Outputs:
        convention, values, kept = self._convention, list(arguments.numbers), []
        for array, strided in zip(arguments.arrays, self._strided, strict=True):
            start, layout = placed(array, strided=strided)
            kept.append(start)
            address = start.ctypes.data
            values += (address, address, 0, 0, 1, *layout)
        words = convention.words
        integers, floats = (ctypes.c_int64 * words)(), (ctypes.c_double * words)()
        native.set_threads(self._library, threads)
        if convention.prints:
            sys.stdout.flush()
        with self._serving():
            status = self._entry(*values, integers, integers, 0, 0, 1, floats, floats, 0, 0, 1)
        if convention.prints:
            _libc.fflush(None)
        if status == GUARD_FAILED:
            return None
        outputs = convention.outputs(integers, floats, self._adopted)
        convention.raise_failure(status)
        return outputs

    def shortcut(
        self, values: Sequence[Any], arguments: Arguments, threads: int | None
    ) -> Callable[[tuple[Any, ...]], Outputs] | None:
        """For arguments like these. It gives None for any others."""
        from clef import shortcuts  # which a kernel that is called once does not need

        convention = self._convention
        if convention.prints or self._launches or not shortcuts.is_plain(values, arguments):
            return None
        enter = shortcuts.shortcut(self._library, self._entry, values, arguments, threads)
        # No two results have one position, so both kinds share a buffer.
        floats = {at for at, _, _, is_float in convention.places if is_float}
        layout = struct.Struct("".join("qd"[at in floats] for at in range(convention.words)))
        buffer = ctypes.c_int64 * convention.words

        def call(given: tuple[Any, ...]) -> Outputs:
            status = enter(ctypes.py_object(given), results := buffer())
            if status == GUARD_FAILED:
                return None
            outputs = convention.outputs(words := layout.unpack(results), words, self._adopted)
            if status:
                convention.raise_failure(status)
            return outputs

        return call
