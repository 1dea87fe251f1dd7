"""Costly arithmetic that only one arm of a branch needs moves into that arm."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.order import reordered
from clef.hypergraph.rewriter import with_bodies
from clef.hypergraph.scalars import SCALAR_OPERATIONS

# Below this cost, running the work anyway is cheaper than a branch that may be mispredicted.
_WORTH_A_BRANCH = 12

type _Arm = tuple[Op, int]


def sink(graph: Hypergraph, least: float = _WORTH_A_BRANCH) -> Hypergraph:
    return with_bodies(graph, lambda each: sunk(each.body, least))


def sunk(body: Region, least: float) -> Region:
    """An arm takes the work that it alone needs, if that costs at least so much."""
    return reordered(body, partial(_sunk, least))


def _sunk(least: float, region: Region) -> Sequence[Op]:
    if not any(op.name == "branch" for op in region.ops):
        return region.ops
    # The one arm that needs each wire, or None if anything else does.
    needed_by: dict[Wire, _Arm | None] = dict.fromkeys(region.results)
    movable: dict[_Arm, list[Op]] = defaultdict(list)

    def note(wires: Sequence[Wire], arm: _Arm | None) -> None:
        for wire in wires:
            needed_by[wire] = arm if needed_by.get(wire, arm) == arm else None

    for op in reversed(region.ops):
        if op.name == "branch":
            note(op.inputs, None)
            for side, inner in enumerate(op.regions):
                note(inner.captures, (op, side))
        else:
            arm = needed_by.get(op.output) if op.name in SCALAR_OPERATIONS else None
            note(op.reads, arm)
            if arm:
                movable[arm].append(op)
    moved = {
        arm: ops[::-1]
        for arm, ops in movable.items()
        if sum(SCALAR_OPERATIONS[op.name].cost for op in ops) >= least
    }
    gone = {op for ops in moved.values() for op in ops}

    def filled(op: Op) -> Op:
        arms = (
            replace(arm, ops=(*moved.get((op, side), ()), *arm.ops))
            for side, arm in enumerate(op.regions)
        )
        return replace(op, regions=tuple(arms))

    return [filled(op) if op.name == "branch" else op for op in region.ops if op not in gone]
