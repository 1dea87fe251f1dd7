"""Recognises the `loop`s that count up to a bound."""

from collections.abc import Iterator
from typing import NamedTuple

from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Kind, Op, Region, Wire
from clef.hypergraph.operations import UNORDERED, constant_of, extents_of, slots_of
from clef.hypergraph.order import reordered
from clef.hypergraph.scalars import SCALAR_OPERATIONS


class Counted(NamedTuple):
    """A `loop` that ends only at its count or on a failure, as the `for` that it nearly is."""

    plain: Op  # it shares the loop's wires, and lacks the slots for the index and the status
    status: Wire  # of one iteration
    outcome: Wire  # of the whole loop


class CountedLoops:
    def __init__(self, body: Region) -> None:
        self._definition = body.definitions()
        self._used = body.uses().keys()
        # For each operation that runs only if a count is above 0, that count.
        self._positive = {
            inner: test[0]
            for op in body.walk()
            if op.name == "branch"
            and (test := self._operands(op.inputs[0], "sgt"))
            and self._is(test[1], 0)
            for inner in op.regions[0].ops
        }
        self.counted = {op: found for op in body.walk() if (found := self._counted(op))}

    def as_plain(self, body: Region) -> Region:
        """For analysis only: with each counted loop as its `for`."""

        def ops(region: Region) -> list[Op]:
            return [self.counted[op].plain if op in self.counted else op for op in region.ops]

        return reordered(body, ops)

    def _operands(self, wire: Wire, name: str) -> Wires:
        op = self._definition.get(wire)
        return op.inputs if op and name in (op.name, op.attributes.get("predicate")) else ()

    def _is(self, wire: Wire, value: int) -> bool:
        return constant_of(wire, self._definition) == value

    def _conditions(self, wire: Wire) -> Iterator[Wire]:
        """What must all hold for `wire` to, with a status standing for its being 0."""
        choice = self._operands(wire, "select")
        if choice and self._is(choice[1], 0) and (status := self._operands(choice[0], "failed")):
            yield from (*status, *self._conditions(choice[2]))
        elif both := self._operands(wire, "andi"):
            yield from (each for part in both for each in self._conditions(part))
        else:
            yield wire

    def bound(self, loop: Op) -> tuple[int, Wire] | None:
        """The slot that counts up from 0, and the count at which the loop ends at the latest."""
        body = loop.regions[0]
        for condition in self._conditions(body.results[0]):
            test = self._operands(condition, "slt")
            for at, (initial, own, following, _) in enumerate(slots_of(loop) if test else ()):
                step = self._operands(following, "addi")
                counts = step and step[0] is own and self._is(step[1], 1) and self._is(initial, 0)
                if counts and following is test[0] and test[1] in body.captures:
                    return at, test[1]
        return None

    def is_harmless(self, loop: Op) -> bool:
        """Whether an iteration that the source never reaches is as brief as those that it does.

        It may not print, nor take its time or its memory from data, which may be nonsense there.
        But where iterations have no order, the source reaches them all.
        """
        if UNORDERED in loop.attributes:
            return True
        body = loop.regions[0]
        regular = {*body.captures, body.parameters[0]}
        for op in body.walk():
            if op.name in ("call", "write"):
                return False
            if op.name in SCALAR_OPERATIONS:
                # Choosing between a count and 0 can only shorten a loop.
                lowers = op.name == "select" and any(self._is(w, 0) for w in op.inputs[1:])
                regular.update(op.outputs if regular.issuperset(op.inputs[lowers:]) else ())
            for position, region in enumerate(op.regions):
                extents = extents_of(op, position)
                if not regular.issuperset(extents):
                    return False
                regular.update(region.parameters[: len(extents)])
            if op.name == "loop":
                if not (bound := self.bound(op)):
                    return False
                if bound[1] in regular:
                    regular.add(op.regions[0].parameters[bound[0]])
                elif not any(each.name == "gather" for each in op.regions[0].ops):
                    # A walk over an array, as over a sparse row, at least ends with the array.
                    return False
        return True

    def _counted(self, loop: Op) -> Counted | None:
        if (
            loop.name != "loop"
            or loop.regions[0].kind is not Kind.ACYCLIC
            or not (bound := self.bound(loop))
        ):
            return None
        (index, count), body, slots = bound, loop.regions[0], [*slots_of(loop)]
        status, *others = self._conditions(body.results[0])
        entered = (
            self._positive.get(loop) is count or (constant_of(count, self._definition) or 0) > 0
        )
        reports = [slot for slot in slots if slot[2] is status and slot[1] not in self._used]
        if not entered or len(others) != 1 or len(reports) != 1 or slots[index][3] in self._used:
            return None
        rest = [slot for slot in slots if slot not in (slots[index], *reports)]
        initial, parameters, following, outputs = (
            tuple(slot[k] for slot in rest) for k in range(4)
        )
        plain = Region((slots[index][1], *parameters), body.ops, following)
        return Counted(
            Op("for", (count, *initial), outputs, loop.attributes, (plain,), loop.location),
            status,
            reports[0][3],
        )
