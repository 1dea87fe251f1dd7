"""Regions that hold a barrier. All of a block's threads must reach one together.

They have the convergent kind, which every rule and pass leaves as it is.
"""

from dataclasses import replace

from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Hypergraph, Kind, Op, Region, Wire
from clef.hypergraph.operations import ops_in
from clef.hypergraph.rewriter import with_bodies

BARRIER = "gpu.barrier"


def has_barrier(op: Op) -> bool:
    return op.name == BARRIER or any(each.kind is Kind.CONVERGENT for each in op.regions)


def convergent(graph: Hypergraph) -> Hypergraph:
    def marked(region: Region) -> Region:
        ops = tuple(replace(op, regions=tuple(map(marked, op.regions))) for op in region.ops)
        kind = Kind.CONVERGENT if any(map(has_barrier, ops)) else region.kind
        return replace(region, ops=ops, kind=kind)

    return with_bodies(
        graph, lambda f: marked(f.body) if f.attributes.get("dialect") == "gpu" else f.body
    )


def check(region: Region, divergent: set[Wire]) -> None:
    """`divergent` gains the wires that may differ between the threads of a block."""
    for op in region.ops:
        waits = any(each.name == BARRIER for each in ops_in(op))
        if waits and region.kind is not Kind.CONVERGENT:
            raise MalformedGraphError(
                "a barrier is in a region that is not convergent", op.location
            )
        if waits and op.regions:
            if op.name not in ("for", "branch") or op.inputs[0] in divergent:
                raise MalformedGraphError("a barrier is under divergent control", op.location)
            for inner in op.regions:
                divergent.update(inner.parameters[1:])
                check(inner, divergent)
        is_own = op.name == "load" or op.attributes.get("of") == "thread_id"
        if is_own or op.regions or not divergent.isdisjoint(op.inputs):
            divergent.update(op.outputs)
