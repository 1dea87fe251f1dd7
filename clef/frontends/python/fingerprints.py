"""Live values as text that means the same in every process, and their namespaces as numbers.

Two values have one fingerprint only if the front end cannot tell them apart but by further reads.
A function or a module stands for its namespaces, which are numbered as they are met. So a list of
reads can be made again in another process, starting from the kernel alone.
"""

import builtins
import cmath
import linecache
import math
import struct
import sys
from collections.abc import Hashable, Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from clef.frontends.python.arguments import (
    ArrayArgument,
    FixedArgument,
    NumberArgument,
    SequenceArgument,
    Storage,
    WindowArgument,
)
from clef.frontends.python.outside import (
    ABSENT,
    Attributes,
    Cells,
    Defaults,
    Namespace,
    Read,
    snapshot,
)

# A function reaches these with no global: by a built-in's name, or by its own `import`.
_LIBRARIES = (builtins, sys, math, cmath, np, np.linalg)
_SEQUENCES = (
    *(tuple, list, type(sys.float_info), type(sys.version_info)),
    *(ArrayArgument, FixedArgument, NumberArgument, SequenceArgument, Storage, WindowArgument),
)

type Address = tuple[int, str]  # the number of a namespace, and a name in it


class NoFingerprintError(Exception):
    """Another process could not tell whether it has the same."""


class Fingerprints:
    def __init__(self) -> None:
        self._spaces: list[Namespace] = []
        self._numbers: dict[Hashable, int] = {}
        self.texts: dict[str, str] = {}  # of each file that has code with a fingerprint
        self.of(_LIBRARIES)

    def address(self, read: Read) -> Address | None:
        """None until something that leads to its namespace has had its fingerprint taken."""
        number = self._numbers.get(_identity(read.space))
        return None if number is None else (number, read.name)

    def read(self, address: Address) -> Read:
        number, name = address
        if number >= len(self._spaces):
            raise NoFingerprintError
        space = self._spaces[number]
        return Read(space, name, snapshot(space.get(name, ABSENT)))

    def of(self, thing: object) -> str:
        try:
            return repr(self._parts(thing))
        except RecursionError:
            raise NoFingerprintError from None

    def _parts(self, thing: Any) -> object:
        # Types are matched exactly, since a subclass may behave in any way.
        kind = type(thing)
        if thing is None or thing is ... or kind in (bool, str):
            return thing
        if kind is int:
            return "int", hex(thing)
        if kind in (float, complex):
            return kind.__name__, struct.pack("dd", thing.real, thing.imag)
        if kind in _SEQUENCES:
            return kind.__name__, [*map(self._parts, thing)]
        if kind is dict:
            return "dict", self._parts([*thing.items()])
        if kind is slice:
            return "slice", self._parts((thing.start, thing.stop, thing.step))
        if kind in (np.ndarray, np.memmap):
            return ("array",)  # which is passed at each call, and is in the signature
        if isinstance(thing, np.dtype) and thing.kind in "biufc" and thing.metadata is None:
            return "dtype", thing.str, thing.char
        if isinstance(thing, np.number | np.bool) and kind is thing.dtype.type:
            return "scalar", thing.dtype.char, thing.tobytes()
        if kind in (np.finfo, np.iinfo):
            return kind.__name__, self._parts(thing.dtype)
        if kind is CodeType:
            return self._code(thing)
        if kind is ModuleType:
            # The front end knows a library by its identity, and a user's module by its name.
            return "module", thing.__name__, self._numbered(vars(thing), Attributes(thing))
        if kind.__module__ == "clef.kernel":
            return "kernel", self._parts(thing.__wrapped__)
        if kind is FunctionType and str(thing.__module__).partition(".")[0] != "numpy":
            defaults = Defaults(thing)
            spaces = self._numbered(Cells(thing), thing.__globals__, defaults, Attributes(thing))
            return "function", thing.__module__, thing.__name__, [*defaults], spaces
        return ("absent",) if thing is ABSENT else _library_name(thing)

    def _code(self, code: CodeType) -> object:
        """The front end reads the source and not the bytecode, and its errors give places."""
        if (file := code.co_filename) not in self.texts:
            linecache.checkcache(file)
            self.texts[file] = "".join(linecache.getlines(file))
        return file, code.co_name, code.co_firstlineno, code.co_varnames, code.co_freevars

    def _numbered(self, *spaces: Namespace) -> Iterable[int]:
        for space in spaces:
            if self._numbers.setdefault(_identity(space), len(self._spaces)) == len(self._spaces):
                self._spaces.append(space)
        return [self._numbers[_identity(space)] for space in spaces]


def _identity(space: Namespace) -> Hashable:
    if isinstance(space, Attributes | Cells | Defaults):
        return type(space), id(space.owner)
    return id(space)


def _library_name(thing: object) -> tuple[str, str]:
    """Of a function, a type or a constant object, which the front end knows by its identity."""
    home, name = (getattr(thing, each, None) for each in ("__module__", "__name__"))
    if thing is np.mgrid or thing is np.ogrid:
        home, name = "numpy", "mgrid" if thing is np.mgrid else "ogrid"
    if (
        isinstance(home, str)
        and isinstance(name, str)
        and any(home.partition(".")[0] == each.__name__ for each in _LIBRARIES)
        and getattr(sys.modules.get(home), name, None) is thing
    ):
        return home, name
    raise NoFingerprintError
