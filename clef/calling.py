"""Running a kernel's graph on NumPy arrays: as native code, or in the interpreter."""

import builtins
import ctypes
import math
import struct
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from clef import shortcuts
from clef.frontends.python.arguments import Arguments, lowest_element
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import GUARD, PROGRAM, Hypergraph
from clef.hypergraph.interpreter import Interpreter
from clef.hypergraph.machine import ArrayValue, Memory, storage_dtype
from clef.hypergraph.scalars import normalise
from clef.hypergraph.schedule.entry import ENTRY, GUARD_FAILED
from clef.hypergraph.types import F32, F64, I1, I8, I16, I32, I64, Array, Type, element_of
from clef.launching import Launcher
from clef.toolchain import native

_C_TYPES: dict[Type, Any] = {
    I1: ctypes.c_bool, I8: ctypes.c_int8, I16: ctypes.c_int16, I32: ctypes.c_int32,
    I64: ctypes.c_int64, F32: ctypes.c_float, F64: ctypes.c_double,
}  # fmt: skip
# A memref is passed as two pointers, an offset, a size and a stride.
_MEMREF = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64]

_libc = ctypes.CDLL(None)
_libc.free.argtypes, _libc.free.restype = [ctypes.c_void_p], None
# It is quicker to copy so small a result than to give it an owner.
_MOST_COPIED_BYTES = 4096
_Copied = ctypes.c_char * _MOST_COPIED_BYTES

# The program's own results, or None if its guard refused the arguments.
type Outputs = list[Any] | None


class _Convention:
    """How `entry` takes and gives values (see `hypergraph/schedule/entry.py`)."""

    def __init__(self, graph: Hypergraph) -> None:
        program = graph.function(PROGRAM)
        self.graph, self.updates = graph, program.attributes["updates"]
        self.numbers = [
            element_of(w.type) for w in program.body.parameters[1:] if not isinstance(w.type, Array)
        ]
        self.results = [wire.type for wire in program.body.results[2 + len(self.updates) :]]
        self._places: list[tuple[int, int, np.dtype | None, bool]] = []
        at = 0
        for type_ in self.results:
            dtype = storage_dtype(type_.element) if isinstance(type_, Array) else None
            end = at + 1 + getattr(type_, "rank", 0)
            self._places.append((at, end, dtype, dtype is None and element_of(type_).is_float))
            at = end
        self.words = 1 + at

    def normalised(self, arguments: Arguments) -> list[Any]:
        return [
            normalise(type_, value)
            for type_, value in zip(self.numbers, arguments.numbers, strict=True)
        ]

    def outputs(
        self,
        integers: Any,
        floats: Any,
        adopt: Callable[[int, Sequence[int], np.dtype], np.ndarray],
    ) -> list[Any]:
        return [
            (floats if is_float else integers)[at]
            if dtype is None
            else adopt(integers[at], integers[at + 1 : end], dtype)
            for at, end, dtype, is_float in self._places
        ]

    def raise_failure(self, status: int) -> None:
        if status:
            name, message, place = self.graph.failures[status - 1]
            error = getattr(np.linalg if name == "LinAlgError" else builtins, name)(message)
            error.add_note(f"at {place}")
            raise error


def _placed(array: np.ndarray, *, strided: bool) -> tuple[np.ndarray, list[int]]:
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

    __slots__ = ("__array_interface__", "_address")

    def __init__(self, address: int, shape: Sequence[int], dtype: np.dtype) -> None:
        self._address = address
        self.__array_interface__ = {
            "data": (address, False),
            "shape": tuple(shape),
            "typestr": dtype.str,
            "version": 3,
        }

    def __del__(self, free: Callable[[int], None] = _libc.free) -> None:
        free(self._address)


def _adopted(address: int, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    if (size := math.prod(shape) * dtype.itemsize) > _MOST_COPIED_BYTES:
        return np.asarray(_Allocation(address, shape, dtype))
    array = (
        np.ndarray(shape, dtype, _Copied.from_address(address)).copy()
        if size
        else np.empty(shape, dtype)
    )
    _libc.free(address)
    return array


class NativeCode(_Convention):
    def __init__(
        self, graph: Hypergraph, library: ctypes.CDLL, arguments: Arguments, ptx: str = ""
    ) -> None:
        super().__init__(graph)
        self._serving = Launcher(library, ptx).serving if ptx else nullcontext
        self._library, self._entry = library, library[ENTRY]
        self._launches = bool(ptx)
        self._prints = any(op.name == "write" for op in graph.walk())
        self._strided = [storage.unit_strides is not None for storage in arguments.signature[1]]
        types = [_C_TYPES[type_] for type_ in self.numbers]
        for array, strided in zip(arguments.arrays, self._strided, strict=True):
            types += _MEMREF + [ctypes.c_int64] * (1 + 2 * array.ndim if strided else array.ndim)
        self._entry.argtypes, self._entry.restype = types + _MEMREF * 2, ctypes.c_int64

    def __call__(self, arguments: Arguments, threads: int | None) -> Outputs:
        values, kept = list(arguments.numbers), []
        for array, strided in zip(arguments.arrays, self._strided, strict=True):
            start, layout = _placed(array, strided=strided)
            kept.append(start)
            address = start.ctypes.data
            values += (address, address, 0, 0, 1, *layout)
        integers, floats = (ctypes.c_int64 * self.words)(), (ctypes.c_double * self.words)()
        native.set_threads(self._library, threads)
        if self._prints:
            sys.stdout.flush()
        with self._serving():
            status = self._entry(*values, integers, integers, 0, 0, 1, floats, floats, 0, 0, 1)
        if self._prints:
            _libc.fflush(None)
        if status == GUARD_FAILED:
            return None
        outputs = self.outputs(integers, floats, _adopted)
        self.raise_failure(status)
        return outputs

    def shortcut(
        self, values: Sequence[Any], arguments: Arguments, threads: int | None
    ) -> Callable[[tuple[Any, ...]], Outputs] | None:
        """For arguments like these. It gives None for any others."""
        if self._prints or self._launches or not shortcuts.is_plain(values, arguments):
            return None
        enter = shortcuts.shortcut(self._library, self._entry, values, arguments, threads)
        # No two results have one position, so both kinds share a buffer.
        floats = {at for at, _, _, is_float in self._places if is_float}
        layout = struct.Struct("".join("qd"[at in floats] for at in range(self.words)))
        buffer = ctypes.c_int64 * self.words

        def call(given: tuple[Any, ...]) -> Outputs:
            status = enter(ctypes.py_object(given), results := buffer())
            if status == GUARD_FAILED:
                return None
            outputs = self.outputs(words := layout.unpack(results), words, _adopted)
            if status:
                self.raise_failure(status)
            return outputs

        return call


def interpret(
    source: Hypergraph,
    graph: Hypergraph,
    arguments: Arguments,
    interpreter: Interpreter | None = None,
) -> Outputs:
    """Run `graph`, which is some stage of `source`."""
    convention, interpreter = _Convention(source), interpreter or Interpreter(graph, sys.stdout)
    run = _on_memory if graph.scheduled else _on_values
    status, outputs = run(convention, interpreter, arguments)
    if status == GUARD_FAILED:
        return None
    convention.raise_failure(status)
    return outputs


def _raw(array: np.ndarray) -> np.ndarray:
    return array if array.dtype.kind == "f" else array.view(f"i{array.itemsize}")


def _on_values(
    convention: _Convention, interpreter: Interpreter, arguments: Arguments
) -> tuple[int, list[Any]]:
    inputs = [
        None,
        *convention.normalised(arguments),
        *(ArrayValue(_raw(a).copy()) for a in arguments.arrays),
    ]
    if (
        any(each.name == GUARD for each in convention.graph.functions)
        and not interpreter.call(GUARD, inputs)[0]
    ):
        return GUARD_FAILED, []
    results = interpreter.call(PROGRAM, inputs)
    for result, parameter in convention.updates:
        _raw(arguments.arrays[parameter - 1 - len(arguments.numbers)])[...] = results[
            result
        ].numpy()
    own = results[2 + len(convention.updates) :]
    return results[0], [
        each.numpy().copy() if isinstance(each, ArrayValue) else each for each in own
    ]


def _on_memory(
    convention: _Convention, interpreter: Interpreter, arguments: Arguments
) -> tuple[int, list[Any]]:
    inputs, machine = convention.normalised(arguments), interpreter.machine
    for array, storage in zip(arguments.arrays, arguments.signature[1], strict=True):
        start, layout = _placed(array, strided=storage.unit_strides is not None)
        low, high = byte_bounds(array if array.size else start)
        cells = as_strided(_raw(start), [(high - low) // array.itemsize], [array.itemsize])
        inputs += [Memory(cells), *layout]
    integers, floats = np.zeros(convention.words, np.int64), np.zeros(convention.words)
    (status,) = interpreter.call(ENTRY, [*inputs, Memory(integers), Memory(floats)])

    def adopt(address: int, shape: Sequence[int], _: np.dtype) -> np.ndarray:
        memory: Memory = machine.addressed[address]
        machine.free(memory)
        return memory.cells[: math.prod(shape)].reshape(shape)

    outputs = (
        []
        if status == GUARD_FAILED
        else convention.outputs(integers.tolist(), floats.tolist(), adopt)
    )
    if machine.allocated:
        raise MalformedGraphError(f"{len(machine.allocated)} buffers were never freed")
    return status, outputs
