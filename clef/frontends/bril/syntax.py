"""A Bril program as it was written, in either notation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from clef.hypergraph.errors import Location

# The exit status of the reference interpreter after any error.
ERROR_STATUS = 2


class BrilType(NamedTuple):
    base: str  # "int", "bool", "float" or "char"
    depth: int = 0  # how many `ptr<...>` are around it

    @property
    def pointee(self) -> "BrilType":
        return BrilType(self.base, self.depth - 1)

    def __str__(self) -> str:
        return "ptr<" * self.depth + self.base + ">" * self.depth


INT, BOOL, FLOAT, CHAR = map(BrilType, ("int", "bool", "float", "char"))

# The operations whose types are fixed: those of the operands, and that of the result.
FIXED: dict[str, tuple[tuple[BrilType, ...], BrilType]] = {
    **dict.fromkeys(("add", "sub", "mul", "div"), ((INT, INT), INT)),
    **dict.fromkeys(("eq", "lt", "gt", "le", "ge"), ((INT, INT), BOOL)),
    **dict.fromkeys(("and", "or"), ((BOOL, BOOL), BOOL)),
    "not": ((BOOL,), BOOL),
    **dict.fromkeys(("fadd", "fsub", "fmul", "fdiv"), ((FLOAT, FLOAT), FLOAT)),
    **dict.fromkeys(("feq", "flt", "fgt", "fle", "fge"), ((FLOAT, FLOAT), BOOL)),
    **dict.fromkeys(("ceq", "clt", "cgt", "cle", "cge"), ((CHAR, CHAR), BOOL)),
    "char2int": ((CHAR,), INT),
    "int2char": ((INT,), CHAR),
    "float2bits": ((FLOAT,), INT),
    "bits2float": ((INT,), FLOAT),
}


@dataclass(frozen=True, eq=False, slots=True)
class Instruction:
    op: str
    location: Location
    dest: str | None = None
    type: BrilType | None = None  # of `dest`; a `const` and an `alloc` always have one
    args: tuple[str, ...] = ()
    funcs: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    value: int | float = 0  # of a `const`: a bool is 0 or 1, and a char its code point


class Label(NamedTuple):
    name: str
    location: Location


@dataclass(frozen=True, eq=False)
class Procedure:
    name: str
    parameters: tuple[tuple[str, BrilType], ...]
    returns: BrilType | None
    body: tuple[Instruction | Label, ...]
    location: Location


@dataclass(frozen=True, eq=False)
class Program:
    procedures: Mapping[str, Procedure]  # `main` is among them
    # The words of the `# ARGS:` line and its place, if there is one.
    arguments: tuple[tuple[str, ...], Location] | None = None
