"""Drops what the other passes computed and did not use."""

from dataclasses import replace

from clef.hypergraph.canonical import called_only
from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.rewriter import with_bodies

_EFFECTS = {
    "store",
    "store_lanes",
    "prefetch",
    "free",
    "call",
    "foreign",
    "add_atomically",
    "exchange",
    "publish",
}


def prune(graph: Hypergraph) -> Hypergraph:
    return called_only(with_bodies(graph, lambda each: _pruned(each.body, set())))


def _pruned(region: Region, used: set[Wire]) -> Region:
    used.update(region.results)
    kept: list[Op] = []
    for op in reversed(region.ops):
        if op.regions:
            kept.append(replace(op, regions=tuple(_pruned(inner, used) for inner in op.regions)))
        elif op.name in _EFFECTS or "." in op.name or not used.isdisjoint(op.outputs):
            kept.append(op)
        else:
            continue
        used.update(op.inputs)
    return replace(region, ops=tuple(reversed(kept)))
