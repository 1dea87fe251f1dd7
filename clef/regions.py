"""For each loop and dense operation of a program: its shape, its realization, and why."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from clef.hypergraph.errors import Location
from clef.hypergraph.estimate import independent_outputs
from clef.hypergraph.extract.egraph import EGraph
from clef.hypergraph.graph import Hypergraph, Op, Region
from clef.hypergraph.operations import DENSE, LOOPS
from clef.hypergraph.types import Vector

_DENSE_REASONS = {
    "tabulate": "a map",
    "reduce": "a reduction whose order is open",
    "update": "an update of distinct elements",
    "contract": "a matrix product",
}


@dataclass(frozen=True)
class RegionReport:
    line: int
    shape: Literal["sequential", "dense"]
    realization: str
    reason: str


def describe_regions(
    egraph: EGraph, extracted: Hypergraph, scheduled: Hypergraph
) -> tuple[RegionReport, ...]:
    features: dict[Location, set[str]] = defaultdict(set)
    for op in scheduled.walk():
        if op.name == "parallel":
            features[op.location].add("threads")
        elif any(isinstance(wire.type, Vector) for wire in (*op.inputs, *op.outputs)):
            features[op.location].add("simd")
    obstacles = {
        egraph.source.controls[loop].location: _obstacle(egraph, loop) for loop in egraph.carried
    }
    independent, reports = independent_outputs(extracted), []
    for function in extracted.functions:
        for op in () if function.attributes.get("prelude") else _sites(function.body):
            found = features[op.location].union(
                *(features[each.location] for r in op.regions for each in r.walk())
            )
            dense = _DENSE_REASONS.get(op.name) or (
                "its iterations are independent" if op.outputs[0] in independent else ""
            )
            why = {
                "scatter": "its indices may collide",
                "loop": "it ends on a condition, an exit or a check",
            }
            realization = "+".join(sorted(found, reverse=True)) if dense and found else "scalar"
            reason = dense or why.get(op.name) or obstacles[op.location]
            reports.append(
                RegionReport(
                    op.location.line, "dense" if dense else "sequential", realization, reason
                )
            )
    return tuple(sorted(reports, key=lambda report: report.line))


def _sites(region: Region) -> Iterator[Op]:
    for op in region.ops:
        if op.name in LOOPS or (op.name in DENSE and op.regions[0].parameters):
            yield op
        if op.name not in DENSE:
            for inner in op.regions:
                yield from _sites(inner)


def _obstacle(egraph: EGraph, loop: int) -> str:
    for slot in egraph.carried[loop]:
        if slot.reason:
            return f"line {slot.location.line}: {slot.reason}" if slot.location else slot.reason
    if any(slot.combine and slot.combine.endswith("f") for slot in egraph.carried[loop]):
        return "it combines floats in an order that only --fast-math leaves open"
    return "no rule found its iterations independent"
