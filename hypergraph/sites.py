"""Dense sites, and the attribute that says how each is realized."""

from collections.abc import Container, Mapping
from dataclasses import replace

from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import DENSE
from clef.hypergraph.order import reordered
from clef.hypergraph.rewriter import with_bodies

REALIZATION = "realization"
# Why a site does not have the realization that was asked for.
DECLINED = "declined"
# Words on where it stands, for a report.
PLACED = "placed"
# Of the function `PROGRAM`: the file, line and realization of each mark in the source.
MARKS = "marks"
HOST = "cpu"
KINDS = ("scalar", "simd", "linalg", "affine", "tosa", "gpu", "tiles")


def is_dense(op: Op, independent: Container[Wire]) -> bool:
    if op.name == "for":
        return bool(op.outputs) and op.outputs[0] in independent
    return op.name in DENSE


def stamped(op: Op, kind: str) -> Op:
    """With the realization on each independent loop, at or inside it."""
    regions = tuple(replace(r, ops=tuple(stamped(e, kind) for e in r.ops)) for r in op.regions)
    more = {REALIZATION: kind} if op.attributes.get("independent") else {}
    return replace(op, attributes={**op.attributes, **more}, regions=regions) if regions else op


def annotated(graph: Hypergraph, more: Mapping[Op, Mapping[str, object]]) -> Hypergraph:
    """With these attributes added. The wires stay, and so the joint facts do."""

    def changed(region: Region) -> list[Op]:
        return [
            replace(op, attributes={**op.attributes, **more[op]}) if op in more else op
            for op in region.ops
        ]

    return with_bodies(graph, lambda each: reordered(each.body, changed))
