"""What the interpreter runs on: array values, checked memory, and models of C's functions."""

import io
import os
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TextIO

import numpy as np

from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.scalars import Number
from clef.hypergraph.types import F32, F64, I1, Buffer, Reference, Scalar, Type

type _Writes = list[tuple[tuple[int, ...], Number]]


# No object lies below this, so a smaller reference can stand for itself.
LOWEST_ADDRESS = 4096


_NOTHING_AND_ZERO = (
    "madvise", "fflush", "getenv", "sched_yield", "omp_in_parallel", "omp_get_thread_num",
    "sem_init", "sem_post",
)  # fmt: skip


class ExitError(Exception):
    """The program has ended itself, with the status that is the argument."""


def storage_dtype(type_: Scalar | Reference) -> np.dtype:
    if isinstance(type_, Reference):
        return np.dtype(object)
    return np.dtype("i1" if type_ is I1 else f"{type_[0]}{type_.bytes}")


class ArrayValue:
    """An immutable array whose updates cost only what they write.

    The newest version holds the data. An older one holds what to undo in its successor, and
    takes a copy if it is ever read again.
    """

    def __init__(self, data: np.ndarray) -> None:
        self.shape = data.shape
        self._content: np.ndarray | tuple[ArrayValue, _Writes] = data

    def numpy(self) -> np.ndarray:
        content, history = self._content, []
        while isinstance(content, tuple):
            history.append(content[1])
            content = content[0]._content
        if history:
            self._content = content = content.copy()
            for writes in reversed(history):
                for at, old in writes:
                    content[at] = old
        return content

    def _inside(self, at: tuple[int, ...]) -> bool:
        if not all(0 <= k < max(n, 1) for k, n in zip(at, self.shape, strict=True)):
            raise MalformedGraphError(f"the coordinates {at} are outside the shape {self.shape}")
        return 0 not in self.shape

    def read(self, at: tuple[int, ...], *, checked: bool) -> Number:
        if self._inside(at):
            return self.numpy().item(at)
        if not checked:
            raise MalformedGraphError("an empty array is read without a check")
        return np.zeros(1, self.numpy().dtype).item()

    def updated(self, writes: _Writes) -> "ArrayValue":
        data = self.numpy()
        writes = [(at, new) for at, new in writes if self._inside(at)]
        successor = ArrayValue(data)
        self._content = (successor, [(at, data[at]) for at, _ in writes])
        for at, new in writes:
            data[at] = new
        return successor


class Memory:
    """A buffer that reports any access outside its bounds or its lifetime."""

    def __init__(self, cells: np.ndarray, whole: "Memory | None" = None) -> None:
        self.cells = cells
        self.whole: Memory = whole or self  # of which this is a view
        self.freed = False

    def _check(self, position: int) -> None:
        if self.whole.freed or not 0 <= position < len(self.cells):
            state = "a freed buffer" if self.whole.freed else f"a buffer of {len(self.cells)}"
            raise MalformedGraphError(f"access at {position} in {state}")

    def read(self, position: int) -> Any:
        self._check(position)
        return self.cells.item(position)

    def write(self, position: int, value: Any) -> None:
        self._check(position)
        self.cells[position] = value


class Machine:
    def __init__(self, out: TextIO, err: TextIO, given: bytes = b"") -> None:
        self.out, self.err, self._input = out, err, io.BytesIO(given)
        self.allocated: set[Memory] = set()
        self.addressed: list[Any] = [None] * LOWEST_ADDRESS
        self._variables: dict[str, Memory] = {}
        self.transfers = 0  # to and from a device
        self._time = [0, 0]  # it passes only in a wait that has a limit

    def variable(self, name: str, initial: np.ndarray) -> Memory:
        return self._variables.setdefault(name, Memory(initial))

    def allocate(self, count: int, type_: Type) -> Memory:
        assert isinstance(type_, Buffer)
        held = type_.element
        memory = Memory(
            np.zeros(count, storage_dtype(held) if isinstance(held, Scalar) else object)
        )
        self.allocated.add(memory)
        return memory

    def free(self, memory: Memory) -> None:
        if (memory := memory.whole) not in self.allocated:
            raise MalformedGraphError("a buffer is freed twice, or was not allocated here")
        self.allocated.remove(memory)
        memory.freed = True

    def address(self, target: Memory | str) -> int:
        self.addressed.append(target)
        return len(self.addressed) - 1

    def view(self, address: int, type_: Scalar) -> Memory:
        """Any number may be viewed. Only an access shows that no buffer is there."""
        dtype, memory = (
            storage_dtype(type_),
            0 <= address < len(self.addressed) and self.addressed[address],
        )
        if not isinstance(memory, Memory):
            return Memory(np.zeros(0, dtype))
        whole = memory.cells.view(np.int8)[: memory.cells.nbytes // dtype.itemsize * dtype.itemsize]
        return Memory(whole.view(dtype), memory.whole)

    def read_input(self, most: int) -> bytes:
        return self._input.read(most)

    def foreign(self, name: str, values: Sequence[Any]) -> Number:
        at = self.addressed
        match name:
            case "printf":
                self.out.write(c_format(at[values[0]], values[1:]))
            case "dprintf":
                self.err.write(c_format(at[values[1]], values[2:]))
            case "snprintf":
                text = c_format(at[values[2]], values[3:]).encode()
                if values[1]:
                    at[values[0]].cells[: len(text) + 1] = [*text, 0]
                return len(text)
            case "read":
                text = self.read_input(values[2])
                at[values[1]].cells[: len(text)] = np.frombuffer(text, np.int8)
                return len(text)
            case "poll":  # input is always there, and no time passes
                return values[1]
            case "exit" | "_exit":
                raise ExitError(values[0])
            case "strtod" | "strtof":
                return leading_float(at[values[0]].cells.tobytes(), F32 if name[-1] == "f" else F64)
            case "putchar_unlocked":
                self.out.write(c_format("%c", values))
            case "write":
                text = at[values[1]].cells[: values[2]].tobytes()
                self.err.write(text.decode(errors="surrogateescape"))
            case "sysconf":
                return os.sysconf(values[0])
            case "omp_get_max_threads":
                return 1
            case "clock_gettime":
                at[values[1]].cells[:] = self._time
            case "sem_clockwait":
                self._time = max(self._time, at[values[2]].cells.tolist())
            case _ if name not in _NOTHING_AND_ZERO:
                raise MalformedGraphError(f"the interpreter has no model of {name}")
        return 0


def c_format(template: str, values: Sequence[Number]) -> str:
    """What printf writes. Python's `%` differs only in lengths, unsigned conversions and %c."""
    remaining = list(values)
    arguments: list[Number] = []

    def translate(match: re.Match[str]) -> str:
        flags, conversion = match.groups()
        if conversion != "%":
            arguments.extend(remaining.pop(0) for _ in range(flags.count("*") + 1))
            if conversion in "uxXo":
                arguments[-1] %= 1 << 64
            elif conversion == "c":
                arguments[-1] = bytes([arguments[-1] % 256]).decode(errors="surrogateescape")
        return f"%{flags}{conversion}"

    text = re.sub(r"%([-+ #\d.*]*)(?:ll)?(.)", translate, template) % tuple(arguments)
    # Each %c is one byte, and several of them may spell one character.
    return text.encode(errors="surrogateescape").decode(errors="surrogateescape")


def leading_float(text: bytes, type_: Scalar) -> float:
    """What strtod or strtof gives for NUL-terminated text."""
    literal = text.partition(b"\0")[0].decode()
    value = float(literal)
    if type_ is F64 or not np.isfinite(value):
        return value
    with np.errstate(over="ignore"):
        nearest = np.float32(value)
        other = np.nextafter(nearest, np.float32(np.inf if value > float(nearest) else -np.inf))
    # Rounding twice goes wrong only if the double fell on a tie that the text was not on.
    if (float(nearest) + float(other)) / 2 == value and (
        error := Fraction(literal) - Fraction(value)
    ):
        nearest = max(nearest, other) if error > 0 else min(nearest, other)
    return float(nearest)
