"""Memory as array values. Each class of pointers has wires of its own."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from clef.frontends.bril.frame import STATUS, Frame, Key, scalar_of
from clef.frontends.bril.pointers import Use
from clef.frontends.bril.syntax import BrilType
from clef.hypergraph.arrays import element, updated
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import I1, I64, Array

BAD_SIZE = "the size of an allocation must be positive, and fit in this machine's memory"
BAD_ACCESS = "the pointer is outside its allocation, or that has been freed"
BAD_FREE = "only the start of an allocation can be freed, and only once"


def allowed_size(frame: Frame, size: Wire, most: int) -> Wire:
    """It is chosen by a status of its own, so that this machine's memory stays out of the hash."""
    builder, earlier = frame.builder, frame[STATUS]
    fits = builder.compare("ult", builder.scalar("subi", size, 1), most)
    if builder.constants.get(fits):
        return size
    frame[STATUS] = frame.zero
    frame.require(fits, BAD_SIZE)
    (failed,) = builder.add("failed", [frame[STATUS]], [I1])
    frame.follow(earlier)
    return builder.select(failed, 1, size)


@dataclass(frozen=True)
class Heap:
    """A class that has one allocation at a time: an array, and a size that is 0 once it is freed.

    A pointer into it is just an offset.
    """

    name: Hashable
    holds: BrilType
    most: int  # elements in one allocation

    def pointer(self, variable: str) -> list[Key]:
        return [Key(variable, "offset", I64)]

    @cached_property
    def cells(self) -> list[Key]:
        """A pointer that is stored has two parts, as its own class is always an arena."""
        parts = ("values", "blocks")[: 1 + bool(self.holds.depth)]
        return [Key(self.name, part, Array(scalar_of(self.holds), 1)) for part in parts]

    @cached_property
    def ledger(self) -> Key:
        return Key(self.name, "size", I64)

    @property
    def keys(self) -> list[Key]:
        return [*self.cells, self.ledger]

    def changed_by(self, use: Use) -> list[Key]:
        if Use.ALLOCATED in use:
            return self.keys
        return self.cells * (Use.WRITTEN in use) + [self.ledger] * (Use.FREED in use)

    def allocate(self, frame: Frame, size: Wire) -> Wires:
        size = frame[self.ledger] = allowed_size(frame, size, self.most)
        frame.assign(self.cells, [frame.uninitialised(key.type, size) for key in self.cells])
        return [frame.zero]

    def free(self, frame: Frame, pointer: Wires) -> None:
        builder = frame.builder
        is_live = builder.compare("ne", frame[self.ledger], 0)
        frame.require(builder.all_of(builder.compare("eq", pointer[0], 0), is_live), BAD_FREE)
        frame[self.ledger] = frame.zero

    def _position(self, frame: Frame, pointer: Wires) -> Wire:
        inside = frame.builder.compare("ult", pointer[0], frame[self.ledger])
        frame.require(inside, BAD_ACCESS)
        return frame.builder.select(inside, pointer[0], 0)

    def load(self, frame: Frame, pointer: Wires) -> Wires:
        at = self._position(frame, pointer)
        return [element(frame.builder, frame[key], at) for key in self.cells]

    def store(self, frame: Frame, pointer: Wires, value: Wires) -> None:
        at = self._position(frame, pointer)
        for key, part in zip(self.cells, value, strict=True):
            frame[key] = updated(frame.builder, frame[key], at, part)
