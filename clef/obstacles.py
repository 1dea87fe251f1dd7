"""Why a loop stayed sequential: the dependence, with the lines of both its ends."""

from collections.abc import Sequence
from functools import cache

from clef.hypergraph.counted import CountedLoops
from clef.hypergraph.dependence import Carried, Dependences
from clef.hypergraph.errors import Location
from clef.hypergraph.extract.egraph import EGraph
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.operations import slots_of

_TESTS = ("cmpi", "cmpf", "check")
_ENDING = "it ends on a condition, an exit or a check"


class Obstacles:
    """It reads the source's graph, where no operation has yet been merged with another line's."""

    def __init__(self, egraph: EGraph) -> None:
        controls = egraph.source.controls
        self._carried = {controls[loop].location: slots for loop, slots in egraph.carried.items()}
        self._loops = {
            op.location: (op, function.body)
            for function in egraph.graph.functions
            for op in function.body.walk()
            if op.name == "loop"
        }
        self._analyses = cache(_analyses)

    def of(self, op: Op) -> str:
        if op.name == "scatter":
            return "its indices may collide"
        if op.name == "for":
            found = _dependence(self._carried.get(op.location, ()))
            return found or "no rule found its iterations independent"
        if op.location not in self._loops:
            return _ENDING
        loop, body = self._loops[op.location]
        loops, dependences = self._analyses(body)
        if loop in loops.counted and (outputs := loops.counted[loop].plain.outputs):
            slots = dependences.carried(dependences.definition[outputs[0]])
            if found := _dependence(slots):
                return found
        counter = loops.bound(loop)
        return _ending(loop, counter and counter[0])


def _analyses(body: Region) -> tuple[CountedLoops, Dependences]:
    loops = CountedLoops(body)
    return loops, Dependences(loops.as_plain(body))


def _at(location: Location | None, reason: str) -> str:
    return f"line {location.line}: {reason}" if location and location.line else reason


def _dependence(slots: Sequence[Carried]) -> str | None:
    """One with a place is preferred; and the order of floats comes last, as a flag can lift it."""
    blocking = (slot for slot in slots if slot.reason)
    slot = min(blocking, key=lambda each: (bool(each.combine), not each.location), default=None)
    return _at(slot.location, slot.reason) if slot else None


def _ending(loop: Op, counter: int | None) -> str:
    """The test that ends a loop, and what feeds it from the iteration before."""
    body = loop.regions[0]
    dependences = Dependences(body)

    def needed(start: Sequence[Wire]) -> set[Wire]:
        found, pending = {*start}, [*start]
        while pending:
            if op := dependences.definition.get(pending.pop()):
                inputs = {*op.inputs, *(each for region in op.regions for each in region.results)}
                pending += inputs - found
                found |= inputs
        return found

    deciding = needed(body.results[:1])
    tests = (op for op in body.walk() if op.name in _TESTS and not deciding.isdisjoint(op.outputs))
    test = max(tests, key=lambda op: op.location.line != loop.location.line, default=None)
    if test is None:
        return _ENDING
    read = needed(test.inputs)
    slots = (slot for at, slot in enumerate(slots_of(loop)) if at != counter and slot[1] in read)
    makers = (dependences.maker(following) for _, _, following, _ in slots)
    line = max((op.location.line for op in makers if op), default=0)
    source = f", which reads what line {line} computed in the iteration before" * bool(line)
    return _at(test.location, _ENDING + source)
