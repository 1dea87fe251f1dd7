"""The types of wires."""

import os
from dataclasses import dataclass
from enum import StrEnum


class Scalar(StrEnum):
    """Integers have no sign, as in MLIR: operations say how they read them."""

    I1 = "i1"
    I8 = "i8"
    I16 = "i16"
    I32 = "i32"
    I64 = "i64"
    F32 = "f32"
    F64 = "f64"

    @property
    def bits(self) -> int:
        return int(self[1:])

    @property
    def bytes(self) -> int:
        return max(self.bits // 8, 1)

    @property
    def is_float(self) -> bool:
        return self[0] == "f"


I1, I8, I16, I32, I64, F32, F64 = Scalar


@dataclass(frozen=True, slots=True)
class Reference:
    """An object on the heap. It is a value, and the schedule decides how long it is kept."""

    bytes = 8

    def __str__(self) -> str:
        return "reference"


REFERENCE = Reference()


@dataclass(frozen=True, slots=True)
class Array:
    """An array as a value: it has no address, and nothing changes it."""

    element: Scalar | Reference
    rank: int

    def __str__(self) -> str:
        return f"array<{self.rank}x{self.element}>"


@dataclass(frozen=True, slots=True)
class State:
    """The state of one resource. Such a wire has one consumer, which follows all its readers."""

    resource: str

    def __str__(self) -> str:
        return f"state<{self.resource}>"


@dataclass(frozen=True, slots=True)
class Buffer:
    """Flat memory. Only a scheduled graph has it."""

    element: "Type"

    def __str__(self) -> str:
        return f"buffer<{self.element}>"


@dataclass(frozen=True, slots=True)
class Vector:
    """Lanes of a scalar. Only a scheduled graph has it."""

    element: Scalar
    lanes: int

    def __str__(self) -> str:
        return f"vector<{self.lanes}x{self.element}>"


@dataclass(frozen=True, slots=True)
class Tensor:
    """An array as `linalg` and `tosa` take it. Only a scheduled graph has it."""

    element: Scalar
    shape: str  # for each axis, "?" or "1"

    def __str__(self) -> str:
        return f"tensor<{'x'.join([*self.shape, self.element])}>"


@dataclass(frozen=True, slots=True)
class Foreign:
    """A type of MLIR's, by its text. Nothing is known of its values."""

    text: str

    def __str__(self) -> str:
        return f"foreign<{self.text}>"


type Type = Scalar | Reference | Array | State | Buffer | Vector | Tensor | Foreign

CONSOLE = State("console")
# What orders a coroutine's suspension points. It stands for no resource.
TURN = State("turn")


def item_of(type_: Type) -> Scalar | Reference:
    """The scalar or reference that a type is, or is made of."""
    if isinstance(type_, Scalar | Reference):
        return type_
    if isinstance(type_, State | Foreign):
        raise TypeError(f"{type_} holds no scalars")
    return item_of(type_.element)


def element_of(type_: Type) -> Scalar:
    if isinstance(item := item_of(type_), Reference):
        raise TypeError(f"{type_} holds no scalars")
    return item


def most_elements(size: int) -> int:
    """How many elements of this many bytes fit in this machine's memory."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // size


def parse_type(text: str) -> Type:
    """The inverse of `str` on types."""
    head, _, rest = text.partition("<")
    inner = rest.removesuffix(">")
    count, _, element = inner.partition("x")
    match head:
        case "array":
            return Array(REFERENCE if element == "reference" else Scalar(element), int(count))
        case "reference" if not rest:
            return REFERENCE
        case "vector":
            return Vector(Scalar(element), int(count))
        case "tensor":
            *shape, element = inner.split("x")
            return Tensor(Scalar(element), "".join(shape))
        case "state":
            return State(inner)
        case "foreign":
            return Foreign(inner)
        case "buffer":
            return Buffer(parse_type(inner))
    return Scalar(text)
