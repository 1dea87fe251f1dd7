"""How MLIR spells types, constants, strings and scalar operations."""

import re
import struct

from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.scalars import IN_MATH, Number
from clef.hypergraph.types import F32, I1, Buffer, Foreign, Scalar, Tensor, Type, Vector, element_of

_ARITH = (
    "addi subi muli divsi divui remsi remui andi ori xori minsi maxsi minui maxui shli shrsi shrui "
    "addf subf mulf divf remf negf cmpi cmpf select "
    "extsi extui trunci extf truncf sitofp uitofp fptosi fptoui"
)

SCALAR_NAMES = {
    **{name: f"arith.{name}" for name in _ARITH.split()},
    **{name: f"math.{name}" for name in IN_MATH if name != "hypot"},
}

REDUCTION_KINDS = {
    "addi": "add", "addf": "add", "muli": "mul", "mulf": "mul",
    "andi": "and", "ori": "or", "xori": "xor",
    **{name: name for name in ("minsi", "maxsi", "minui", "maxui", "minimumf", "maximumf")},
}  # fmt: skip


def type_text(type_: Type) -> str:
    if isinstance(type_, Buffer):
        return f"memref<?x{type_text(type_.element)}>"
    if isinstance(type_, Foreign):
        return type_.text
    if isinstance(type_, Scalar | Vector | Tensor):
        return str(type_)
    raise MalformedGraphError(f"a wire of the type {type_} was not scheduled")


def constant_text(value: Number, type_: Type) -> str:
    element = element_of(type_)
    if element.is_float:
        # Bits are exact, and MLIR has no other way to write an infinity or a NaN.
        text = "0x" + struct.pack(">f" if element is F32 else ">d", value).hex().upper()
    else:
        text = ("false", "true")[value] if element is I1 else str(value)
    if isinstance(type_, Vector):
        return f"dense<{text}> : {type_}"
    return text if type_ is I1 else f"{text} : {type_}"


def symbol(name: str) -> str:
    return "@" + (name if re.fullmatch(r"[A-Za-z_][\w.]*", name, re.ASCII) else quoted(name))


def quoted(text: str) -> str:
    """A string literal, in which nothing of the text can be taken for syntax."""
    data = text.encode(errors="surrogateescape")
    return (
        '"'
        + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data)
        + '"'
    )
