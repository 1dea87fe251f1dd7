"""Arrays in memory: where an element is, and allocating, copying and calling C."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Function, Wire
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.types import (
    I1,
    I8,
    I32,
    I64,
    REFERENCE,
    Buffer,
    Reference,
    Scalar,
    Type,
    item_of,
)

ADVISE = "advise_huge_pages"
INDEPENDENT_LOOP = {"independent": True, "combine": ()}
CACHE_LINE = 64
_PAGE = 4096
_MADV_HUGEPAGE = 14


@dataclass(frozen=True)
class Stored:
    buffer: Wire
    offset: Wire
    extents: tuple[Wire, ...]
    strides: tuple[Wire, ...]

    @property
    def wires(self) -> list[Wire]:
        return [self.buffer, self.offset, *self.extents, *self.strides]


def buffer_of(element: Scalar | Reference) -> Buffer:
    """A boolean takes a byte, as in NumPy."""
    return Buffer(I8 if element is I1 else element)


def dense(builder: Builder, buffer: Wire, extents: Wires) -> Stored:
    strides = [builder.times(*extents[axis + 1 :]) for axis in range(len(extents))]
    return Stored(buffer, builder.constant(0), tuple(extents), tuple(strides))


def allocate(
    builder: Builder, element: Scalar | Reference, extents: Wires, target: Target
) -> Stored:
    """Even an empty array has room for what a read after a failed check may touch."""
    size = builder.times(*(builder.scalar("maxsi", extent, 1) for extent in extents))
    (buffer,) = builder.add("allocate", [size], [buffer_of(element)])
    length = builder.times(size, element.bytes)
    if (
        target.huge_page_bytes
        and builder.constants.get(length, target.huge_page_bytes) >= target.huge_page_bytes
    ):
        builder.add("call", [address(builder, buffer), length], [], {"callee": ADVISE})
    return dense(builder, buffer, extents)


def advice_function(target: Target) -> Function:
    """Faulting a large array in by small pages takes longer than most work on it."""
    builder = Builder()
    start, length = builder.parameter(I64), builder.parameter(I64)

    def advise() -> None:
        page = builder.scalar("andi", builder.plus(start, _PAGE), -_PAGE)
        inputs = [page, builder.minus(length, _PAGE), builder.constant(_MADV_HUGEPAGE, I32)]
        foreign(builder, "madvise", inputs, I32, pointers=(0,))

    builder.branch(builder.compare("sge", length, target.huge_page_bytes), advise)
    return Function(ADVISE, builder.root.close([]), {"public": False})


def position(builder: Builder, array: Stored, at: Wires) -> Wire:
    at, strides = list(at), array.strides
    for axis in range(1, len(array.extents)):
        # A reshape splits a position into a quotient and a remainder, and memory joins them again.
        quotient, remainder = (builder.definition.get(k) for k in at[axis - 1 : axis + 1])
        if quotient and remainder and (quotient.name, remainder.name) == ("divui", "remui"):
            whole = quotient.inputs[0]
            is_dense = strides == dense(builder, array.buffer, array.extents).strides
            if is_dense and quotient.inputs == remainder.inputs == (whole, array.extents[axis]):
                at[axis - 1 : axis + 1] = builder.constant(0), whole
    terms = [array.offset, *(builder.times(k, s) for k, s in zip(at, strides, strict=True))]
    # Outer terms first, so that their sum is computed outside the inner loops.
    return builder.plus(*sorted(terms, key=lambda term: builder.home[term].depth))


def reach(builder: Builder, array: Stored) -> Wire:
    """The elements of its buffer up to the array's last. An empty axis has room for one."""
    pairs = zip(array.extents, array.strides, strict=True)
    steps = (builder.times(builder.scalar("maxsi", builder.minus(n, 1), 0), s) for n, s in pairs)
    return builder.plus(array.offset, *(builder.scalar("maxsi", each, 0) for each in steps), 1)


def load(builder: Builder, array: Stored, at: Wires) -> Wire:
    inputs = [array.buffer, position(builder, array, at)]
    return builder.add("load", inputs, [item_of(array.buffer.type)])[0]


def loaded_as(builder: Builder, wire: Wire, type_: Type) -> Wire:
    return builder.compare("ne", wire, 0) if type_ is I1 else wire


def load_as(builder: Builder, array: Stored, at: Wires, type_: Type) -> Wire:
    return loaded_as(builder, load(builder, array, at), type_)


def as_stored(builder: Builder, value: Wire) -> Wire:
    return builder.scalar("extui", value, to=I8) if value.type is I1 else value


def store(builder: Builder, array: Stored, at: Wires, value: Wire) -> None:
    builder.add("store", [as_stored(builder, value), array.buffer, position(builder, array, at)])


def unravelled(builder: Builder, number: Wire, extents: Wires) -> list[Wire]:
    """The point with this number in row-major order."""
    at: list[Wire] = []
    for extent in reversed(extents[1:]):
        at.insert(0, builder.scalar("remui", number, extent))
        number = builder.scalar("divui", number, extent)
    return [number, *at][: len(extents)]


def each_point(
    builder: Builder,
    extents: Wires,
    body: Callable[[list[Wire]], object],
    order: Sequence[int] | None = None,
    *,
    independent: bool = True,
) -> None:
    """A nest of loops, with the axes in `order` from the outermost in."""
    axes = list(range(len(extents)) if order is None else order)
    at = list(extents)

    def nest(depth: int) -> None:
        if depth == len(axes):
            body(list(at))
            return

        def iteration(index: Wire) -> None:
            at[axes[depth]] = index
            nest(depth + 1)

        builder.counted(
            extents[axes[depth]], [], iteration, INDEPENDENT_LOOP if independent else None
        )

    nest(0)


def copy(
    builder: Builder, source: Stored, destination: Stored, *, independent: bool = True
) -> None:
    def move(at: Wires) -> None:
        store(builder, destination, at, load(builder, source, at))

    each_point(builder, source.extents, move, independent=independent)


def fill(builder: Builder, array: Stored, value: Wire) -> None:
    each_point(builder, array.extents, lambda at: store(builder, array, at, value))


def free(builder: Builder, array: Stored) -> None:
    """A vector of references lets go of them first, and of what a failed write may have left."""
    if array.buffer.type == Buffer(REFERENCE):
        (null,) = builder.add("construct", (), [REFERENCE], {"tag": 0, "layout": ""})
        room = [builder.scalar("maxsi", array.extents[0], 1)]
        each_point(builder, room, lambda at: store(builder, array, at, null), independent=False)
    builder.add("free", [array.buffer])


def address(builder: Builder, buffer: Wire) -> Wire:
    return builder.add("address", [buffer], [I64])[0]


def text(builder: Builder, content: str) -> Wire:
    return builder.pure("text", (), I64, {"text": content})


def foreign(
    builder: Builder,
    callee: str,
    inputs: Wires,
    result: Type,
    *,
    pointers: tuple[int, ...] = (),
    fixed: int | None = None,
    models: str | None = None,
) -> Wire:
    attributes = {"callee": callee, "pointers": pointers, "fixed": fixed, "models": models}
    return builder.add("foreign", inputs, [result], attributes)[0]
