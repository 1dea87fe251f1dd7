"""A class of pointers with many allocations at a time: they are blocks of one growing array.

The ledger is an array too. It starts with its own length in use, the cells in use, and for each
power of two a list of the free blocks of that size. Then each block has a row. A pointer is an
offset and a block's name, which is its row's position and the number of times that it was freed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from clef.frontends.bril.frame import Frame, Key
from clef.frontends.bril.memory import BAD_ACCESS, BAD_FREE, Heap, allowed_size
from clef.hypergraph.arrays import element, extent_of, grown, tabulated, updated
from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Function, Wire
from clef.hypergraph.types import I64, Array

_ROWS_USED, _CELLS_USED, _FREE_LISTS, _FIRST_ROW = 0, 1, 2, 66
# A row. The link is the block's free list while it is in use, and the next free block after.
_NAME, _SIZE, _START, _LINK, _ROW = range(5)
_GENERATION = 1 << 32


@dataclass(frozen=True)
class Arena(Heap):
    functions: dict[str, Function] = field(compare=False)  # gains the allocator's

    def pointer(self, variable: str) -> list[Key]:
        return [*super().pointer(variable), Key(variable, "block", I64)]

    @cached_property
    def ledger(self) -> Key:
        return Key(self.name, "ledger", Array(I64, 1))

    def start(self, frame: Frame) -> None:
        builder = frame.builder
        frame[self.ledger] = tabulated(
            builder,
            [builder.constant(_FIRST_ROW)],
            lambda at: builder.select(builder.compare("eq", at, _ROWS_USED), _FIRST_ROW, 0),
        )
        frame.assign(self.cells, frame.read(self.cells))

    def _call(
        self, frame: Frame, build: Callable[..., Wires], inputs: Wires, *, grows: bool
    ) -> Wires:
        """Call a function whose first parameter is an array, and whose first result the next."""
        name = f"bril{build.__name__.replace('_', '.')}.{inputs[0].type}"
        passing: dict[str, Any] = {"takes": (0,)} if grows else {}
        if name not in self.functions:
            builder = Builder()
            results = build(builder, *(builder.parameter(wire.type) for wire in inputs))
            attributes = {"prelude": True, **(passing or {"updates": ((0, 0),)})}
            self.functions[name] = Function(name, builder.root.close(results), attributes)
        types = [wire.type for wire in self.functions[name].body.results]
        return frame.builder.add("call", inputs, types, {"callee": name, **passing})

    def allocate(self, frame: Frame, size: Wire) -> Wires:
        # A block is rounded up to a power of two, and the array grows by doubling.
        inputs = [frame[self.ledger], allowed_size(frame, size, self.most // 4)]
        frame[self.ledger], block, used = self._call(frame, _reserve, inputs, grows=True)
        for key in self.cells:
            (frame[key],) = self._call(frame, _grow, [frame[key], used], grows=True)
        return [frame.zero, block]

    def free(self, frame: Frame, pointer: Wires) -> None:
        inputs = [frame[self.ledger], *pointer]
        frame[self.ledger], done = self._call(frame, _release, inputs, grows=False)
        frame.require(done, BAD_FREE)

    def _position(self, frame: Frame, pointer: Wires) -> Wire:
        builder, (offset, block) = frame.builder, pointer
        ledger = _Ledger(builder, frame[self.ledger])
        row, inside = ledger.find(block, offset)
        frame.require(inside, BAD_ACCESS)
        return _clamped(builder, frame[self.cells[0]], builder.plus(ledger[row, _START], offset))


def _clamped(builder: Builder, array: Wire, at: Wire) -> Wire:
    """A pointer that was read from uninitialised memory may hold anything."""
    return builder.scalar("within", at, extent_of(builder, array))


class _Ledger:
    def __init__(self, builder: Builder, array: Wire) -> None:
        self._builder, self.array = builder, array

    def _at(self, place: Sequence[Wire | int]) -> Wire:
        return _clamped(self._builder, self.array, self._builder.plus(*place))

    def __getitem__(self, place: Sequence[Wire | int]) -> Wire:
        return element(self._builder, self.array, self._at(place))

    def __setitem__(self, place: Sequence[Wire | int], value: Wire) -> None:
        self.array = updated(self._builder, self.array, self._at(place), value)

    def find(self, block: Wire, offset: Wire) -> tuple[Wire, Wire]:
        """The block's row, and whether it is in use and has that offset."""
        builder = self._builder
        row = builder.scalar("andi", block, _GENERATION - 1)
        is_current = builder.compare("eq", self[row, _NAME], block)
        return row, builder.all_of(is_current, builder.compare("ult", offset, self[row, _SIZE]))


def _grow(builder: Builder, array: Wire, needed: Wire) -> Wires:
    return [grown(builder, array, needed)]


def _reserve(builder: Builder, array: Wire, size: Wire) -> Wires:
    """The ledger, the name of a block of this size, and the number of cells in use."""

    def doubled(power: Wire) -> Wires:
        power = builder.plus(power, 1)
        return [builder.compare("slt", builder.scalar("shli", 1, power), size), power]

    search = builder.region([I64], doubled)
    (power,) = builder.add("loop", [builder.constant(-1)], [I64], None, [search])
    free = _Ledger(builder, array)[_FREE_LISTS, power]

    def reuse() -> Wires:
        ledger = _Ledger(builder, array)
        ledger[_FREE_LISTS, power] = ledger[free, _LINK]
        return [ledger.array, free]

    def append() -> Wires:
        row = _Ledger(builder, array)[(_ROWS_USED,)]
        ledger = _Ledger(builder, grown(builder, array, builder.plus(row, _ROW)))
        ledger[(_ROWS_USED,)] = builder.plus(row, _ROW)
        ledger[row, _NAME] = row
        ledger[row, _START] = start = ledger[(_CELLS_USED,)]
        ledger[(_CELLS_USED,)] = builder.plus(start, builder.scalar("shli", 1, power))
        return [ledger.array, row]

    taken, row = builder.branch(builder.compare("ne", free, 0), reuse, append)
    ledger = _Ledger(builder, taken)
    ledger[row, _SIZE], ledger[row, _LINK] = size, power
    return [ledger.array, ledger[row, _NAME], ledger[(_CELLS_USED,)]]


def _release(builder: Builder, array: Wire, offset: Wire, block: Wire) -> Wires:
    """The ledger, and whether the pointer could be freed."""
    ledger = _Ledger(builder, array)
    row, inside = ledger.find(block, offset)
    is_allowed = builder.all_of(inside, builder.compare("eq", offset, 0))

    def release() -> Wires:
        power = ledger[row, _LINK]
        ledger[row, _NAME] = builder.plus(block, _GENERATION)
        ledger[row, _LINK] = ledger[_FREE_LISTS, power]
        ledger[_FREE_LISTS, power] = row
        return [ledger.array]

    return [*builder.branch(is_allowed, release, lambda: [array]), is_allowed]
