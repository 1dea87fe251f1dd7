"""Which arrays are later versions of which, and so can live in one buffer."""

from collections.abc import Mapping

from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import LOOPS, WRITES, slots_of
from clef.hypergraph.types import Array

# For each function, the parameter that each updated result is the final value of.
type Updates = Mapping[str, Mapping[int, int]]


def updates_of(graph: Hypergraph) -> Updates:
    return {each.name: dict(each.attributes.get("updates", ())) for each in graph.functions}


class Versions:
    def __init__(self, body: Region, updates: Updates) -> None:
        self._updates = updates
        self._region_of: dict[Wire, Region] = {}
        # For an output that continues an array which its operation takes, that array.
        self.previous: dict[Wire, Wire] = {}
        # The arrays that each operation would write to or keep, were they its own.
        self.consumed: dict[Op, tuple[Wire, ...]] = {}
        self._visit(body)

    def earliest(self, wire: Wire, region: Region) -> Wire:
        """The version that `wire` started from, as far back as the edge of `region`."""
        while wire in self.previous and self._region_of[wire] is region:
            wire = self.previous[wire]
        return wire

    def consumed_within(self, region: Region) -> list[Wire]:
        taken = {
            *region.results,
            *(wire for op in region.ops for wire in self.consumed.get(op, ())),
        }
        return [wire for wire in region.captures if wire in taken and isinstance(wire.type, Array)]

    def _visit(self, region: Region) -> None:
        for op in region.ops:
            for inner in op.regions:
                self._visit(inner)
            if any(isinstance(wire.type, Array) for wire in op.outputs) or op.name in (
                "branch",
                "concurrent",
                *LOOPS,
            ):
                taken, continued = self._classify(op)
                self.consumed[op] = tuple(wire for wire in taken if isinstance(wire.type, Array))
                for output, old in continued:
                    if isinstance(old.type, Array):
                        self.previous[output], self._region_of[output] = old, region

    def _classify(self, op: Op) -> tuple[list[Wire], list[tuple[Wire, Wire]]]:
        if op.name in WRITES:
            return [op.inputs[0]], [(op.output, op.inputs[0])]
        if op.name == "call":
            updated = self._updates.get(op.attributes["callee"], {})
            pairs = [(op.outputs[result], op.inputs[at]) for result, at in updated.items()]
            given = [op.inputs[at] for at in op.attributes.get("takes", ())]
            return [*(old for _, old in pairs), *given], pairs
        if op.name in LOOPS:
            slots = [*slots_of(op)]
            kept = [
                (out, first)
                for first, own, new, out in slots
                if self.earliest(new, op.regions[0]) is own
            ]
            return [slot[0] for slot in slots], kept
        if op.name not in ("branch", "concurrent"):
            return [], []
        taken = [wire for region in op.regions for wire in self.consumed_within(region)]
        starts = [[self.earliest(wire, region) for wire in region.results] for region in op.regions]
        if op.name == "concurrent":
            starts = [[wire for task in starts for wire in task]]
        firsts: dict[Wire, Wire] = {}
        for output, *olds in zip(op.outputs, *starts, strict=True):
            if olds[0] is olds[-1] and olds[0] in taken:
                firsts.setdefault(olds[0], output)
        return taken, [(output, old) for old, output in firsts.items()]
