"""A fast way into a version of a kernel that is called often, with plain numbers and dense arrays.

A few lines of native code test the arguments against the version's signature, where CPython and
NumPy keep them, and call its entry. Whatever they do not accept takes the general way.
"""

import ctypes
import os
import platform
import sys
import sysconfig
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations, count
from typing import Any

import numpy as np

from clef.frontends.python.arguments import Arguments, ArrayArgument, NumberArgument, Storage
from clef.hypergraph.graph import GUARD_FAILED
from clef.toolchain import host, native
from clef.toolchain.cache import cached

# Offsets in an object, a tuple, a float and an array. NumPy's are part of its ABI.
_TYPE, _LENGTH, _ITEMS, _VALUE = 8, 16, 24, 16
_DATA, _RANK, _SHAPE, _DTYPE, _FLAGS = 16, 24, 32, 56, 64
_DENSE_AND_ALIGNED, _WRITABLE = 0x101, 0x400
_IS_LAID_OUT_SO = (
    platform.python_implementation() == "CPython"
    and sys.getsizeof(object()) == _LENGTH
    and not sysconfig.get_config_var("Py_GIL_DISABLED")
)
_THREADS = "CLEF_THREADS"


def is_plain(values: Sequence[Any], arguments: Arguments) -> bool:
    described, storages = arguments.signature
    arrays = [each for each in values if type(each) is np.ndarray]
    return (
        _IS_LAID_OUT_SO
        and all(type(each) in (np.ndarray, int, float, bool) for each in values)
        and all(isinstance(each, NumberArgument | ArrayArgument) for each in described)
        and len(arrays) == len(storages)
        and all(each.flags.c_contiguous and each.dtype.kind != "c" for each in arrays)
        and not any(each.frozen for each in storages)
    )


def shortcut(
    library: ctypes.CDLL,
    entry: Any,
    values: Sequence[Any],
    arguments: Arguments,
    threads: int | None,
) -> Callable[[Any, Any], int]:
    """It takes a `py_object` of the arguments and a buffer for results, and gives the status."""
    writer = _Writer()
    if setter := native.thread_setter(library):
        writer.set_threads(setter, threads)
    text = writer.function(entry, values, arguments)
    path = cached([text], ".so", lambda path: native.compile_llvm(text, path))
    # This keeps the interpreter's lock, which the shortcut lets go of around the entry.
    function = ctypes.PyDLL(str(path)).shortcut
    function.restype = ctypes.c_int64
    table = (ctypes.c_int64 * len(writer.table))(*writer.table)
    table.named = writer.named  # type: ignore[attr-defined]
    return partial(function, table)


class _Writer:
    """The addresses that it compares or calls differ in each process, so they are in a table."""

    def __init__(self) -> None:
        self.table: list[int] = []
        self.named: list[object] = []  # what must live as long as the table
        self._lines: list[str] = []
        self._serials = count()

    def _value(self, text: str) -> str:
        self._lines.append(f"{(name := f'%v{next(self._serials)}')} = {text}")
        return name

    def _field(self, holder: str, offset: int, type_: str = "ptr") -> str:
        return self._value(
            f"load {type_}, ptr {self._value(f'getelementptr i8, ptr {holder}, i64 {offset}')}"
        )

    def _listed(self, address: int) -> str:
        self.table.append(address)
        return self._field("%table", 8 * len(self.table) - 8)

    def _object(self, value: object) -> str:
        self.named.append(value)
        return self._listed(id(value))

    def _text(self, text: str) -> str:
        self.named.append(buffer := ctypes.create_string_buffer(os.fsencode(text)))
        return self._listed(ctypes.addressof(buffer))

    def set_threads(self, setter: Any, threads: int | None) -> None:
        """A count from the environment holds while that says what it does now."""
        if not threads:
            libc, now = ctypes.CDLL(None), os.environ.get(_THREADS)
            text = self._value(f"call ptr {self._callee(libc.getenv)}(ptr {self._text(_THREADS)})")
            self._require(f"icmp {'eq' if now is None else 'ne'} ptr {text}, null")
            if now is not None:
                order = f"call i32 {self._callee(libc.strcmp)}(ptr {text}, ptr {self._text(now)})"
                self._require(f"icmp eq i32 {self._value(order)}, 0")
        count = threads or host.default_threads()
        self._lines.append(f"call void {self._callee(setter)}(i32 {count})")

    def _callee(self, function: Any) -> str:
        return self._listed(ctypes.cast(function, ctypes.c_void_p).value or 0)

    def _require(self, comparison: str) -> None:
        holds, label = self._value(comparison), f"next{next(self._serials)}"
        self._lines += [f"br i1 {holds}, label %{label}, label %other", f"{label}:"]

    def function(self, entry: Any, values: Sequence[Any], arguments: Arguments) -> str:
        self._require(f"icmp eq i64 {self._field('%given', _LENGTH, 'i64')}, {len(values)}")
        numbers, arrays, spans = [], {}, []
        for at, (value, described) in enumerate(zip(values, arguments.signature[0], strict=True)):
            item = self._field("%given", _ITEMS + 8 * at)
            self._require(f"icmp eq ptr {self._field(item, _TYPE)}, {self._object(type(value))}")
            if isinstance(described, NumberArgument):
                numbers.append(self._number(item, type(value)))
                continue
            start, end, extents = self._array(
                item, value, arguments.signature[1][described.storage]
            )
            arrays[described.storage] = [_memref(start), *(f"i64 {each}" for each in extents)]
            spans.append((start, end))
        for one, other in combinations(spans, 2):
            apart = (
                self._value(f"icmp ule ptr {a[1]}, {b[0]}") for a, b in ((one, other), (other, one))
            )
            self._require(f"or i1 {', '.join(apart)}")
        passed = [
            *numbers,
            *(e for at in sorted(arrays) for e in arrays[at]),
            *[_memref("%results")] * 2,
        ]
        state = self._value(f"call ptr {self._callee(ctypes.pythonapi.PyEval_SaveThread)}()")
        status = self._value(f"call i64 {self._callee(entry)}({', '.join(passed)})")
        self._lines.append(
            f"call void {self._callee(ctypes.pythonapi.PyEval_RestoreThread)}(ptr {state})"
        )
        heading = "define i64 @shortcut(ptr %table, ptr %given, ptr %results) {"
        ending = [f"ret i64 {status}", "other:", f"ret i64 {GUARD_FAILED}", "}"]
        return "\n".join([heading, "%overflow = alloca i32", *self._lines, *ending])

    def _number(self, item: str, kind: type) -> str:
        if kind is float:
            return f"double {self._field(item, _VALUE, 'double')}"
        if kind is bool:
            return f"i1 zeroext {self._value(f'icmp eq ptr {item}, {self._object(True)}')}"
        convert = self._callee(ctypes.pythonapi.PyLong_AsLongLongAndOverflow)
        value = self._value(f"call i64 {convert}(ptr {item}, ptr %overflow)")
        self._require(f"icmp eq i32 {self._field('%overflow', 0, 'i32')}, 0")
        return f"i64 {value}"

    def _array(self, item: str, like: np.ndarray, storage: Storage) -> tuple[str, str, list[str]]:
        self._require(f"icmp eq ptr {self._field(item, _DTYPE)}, {self._object(like.dtype)}")
        self._require(f"icmp eq i32 {self._field(item, _RANK, 'i32')}, {like.ndim}")
        flags = self._value(
            f"and i32 {self._field(item, _FLAGS, 'i32')}, {_DENSE_AND_ALIGNED | _WRITABLE}"
        )
        self._require(
            f"icmp eq i32 {flags}, {_DENSE_AND_ALIGNED | _WRITABLE * (not storage.read_only)}"
        )
        shape, size = self._field(item, _SHAPE), str(like.itemsize)
        extents = [self._field(shape, 8 * axis, "i64") for axis in range(like.ndim)]
        for extent, is_unit in zip(extents, storage.unit_extents, strict=True):
            self._require(f"icmp {'eq' if is_unit else 'sgt'} i64 {extent}, 1")
            size = self._value(f"mul i64 {size}, {extent}")
        start = self._field(item, _DATA)
        return start, self._value(f"getelementptr i8, ptr {start}, i64 {size}"), extents


def _memref(address: str) -> str:
    return f"ptr {address}, ptr {address}, i64 0, i64 0, i64 1"
