"""A coroutine's suspension points, and the values that live across each.

A coroutine is a function with the attribute `yields`. It takes its states and then what `start`
gave it, and gives a status, its states and its results. Its operations must be in an order of
execution.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from clef.hypergraph.graph import Function, Op, Region, Wire
from clef.hypergraph.operations import SUSPENDING, values_in
from clef.hypergraph.types import REFERENCE, Array, State, Type


class Point(NamedTuple):
    op: Op
    live: tuple[Wire, ...]  # for an `await`, they end with what it waits for. A transfer has none


def is_coroutine(function: Function) -> bool:
    return "yields" in function.attributes


def held_type(wire: Wire) -> Type:
    """An array is kept in an object of its own, so that no step copies it."""
    return REFERENCE if isinstance(wire.type, Array) else wire.type


class Suspensions:
    """Point 0 is the start. Values that are never alive together share a slot of the record."""

    def __init__(self, body: Region) -> None:
        self.definition = body.definitions()
        self.suspending: set[Op] = set()  # with the loops and branches around them
        self.awaited: dict[Op, Wire] = {}
        self._order = {wire: at for at, wire in enumerate(_wires_of(body))}
        self._find(body)
        self.points: list[Point] = []
        self._look_back(body, set())
        self.points.reverse()
        self.arguments = values_in(body.parameters)
        used = {*body.results, *(wire for op in body.ops for wire in op.reads)}
        self.initial = tuple(wire for wire in self.arguments if wire in used)
        self.slots: list[Type] = []
        self.slot_of: dict[Wire, int] = {}
        self._assign_slots([self.initial, *(point.live for point in self.points)])

    def carrier(self, wire: Wire) -> Wire | None:
        """What must be kept to have this wire later. Constants and states need nothing."""
        op = self.definition.get(wire)
        if op and op.name == "field" and isinstance(wire.type, Array):
            return self.carrier(op.inputs[0])
        is_constant = op and op.name in ("constant", "undefined", "table", "construct")
        return None if (op and is_constant and not op.inputs) or _is_state(wire) else wire

    def carriers(self, wires: Iterable[Wire]) -> set[Wire]:
        return {carrier for wire in wires if (carrier := self.carrier(wire))}

    def _find(self, region: Region) -> bool:
        found = [
            op for op in region.ops if sum(map(self._find, op.regions)) or op.name in SUSPENDING
        ]
        self.suspending.update(found)
        return bool(found)

    def _look_back(self, region: Region, later: set[Wire]) -> None:
        live = later | self.carriers(region.results)
        for op in reversed(region.ops):
            live.difference_update(op.outputs)
            if op.attributes.get("transfer"):
                self.points.append(Point(op, ()))
            elif op.name in SUSPENDING:
                kept = sorted(live, key=self._order.__getitem__)
                if op.name == "await":
                    kept.append(self.awaited.setdefault(op, Wire(REFERENCE)))
                self.points.append(Point(op, tuple(kept)))
            elif op in self.suspending:
                again = self.carriers(op.regions[0].captures if op.name == "loop" else ())
                for inner in reversed(op.regions):
                    self._look_back(inner, live | again)
            live |= self.carriers(op.reads)

    def _assign_slots(self, groups: list[tuple[Wire, ...]]) -> None:
        together: dict[Wire, list[int]] = defaultdict(list)
        for at, group in enumerate(groups):
            for wire in group:
                together[wire].append(at)
        taken: list[set[int]] = [set() for _ in groups]
        of_type: dict[Type, list[int]] = defaultdict(list)
        first_free = Counter[tuple[int, Type]]()
        for wire, places in together.items():
            type_ = held_type(wire)
            slots, start = of_type[type_], first_free[places[0], type_]
            free = (s for s in slots[start:] if not any(s in taken[at] for at in places))
            slot = self.slot_of[wire] = next(free, len(self.slots))
            if slot == len(self.slots):
                self.slots.append(type_)
                slots.append(slot)
            first_free[places[0], type_] += slot == slots[start]
            for at in places:
                taken[at].add(slot)


def _is_state(wire: Wire) -> bool:
    return isinstance(wire.type, State)


def _wires_of(body: Region) -> Iterable[Wire]:
    yield from body.parameters
    for op in body.walk():
        yield from (wire for inner in op.regions for wire in inner.parameters)
        yield from op.outputs
