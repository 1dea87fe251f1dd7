"""For each loop and dense operation of a program: its shape, its realization, and why."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Literal

from clef import actors
from clef.hypergraph.errors import Location
from clef.hypergraph.estimate import FIRE_TOGETHER, MAY_COPY, firing_together, independent_outputs
from clef.hypergraph.extract.egraph import EGraph
from clef.hypergraph.graph import NOWHERE, Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import DENSE, LOOPS, STRIPS, WORK
from clef.hypergraph.schedule.gpu.passes import kernels_of
from clef.hypergraph.sites import DECLINED, PLACED, REALIZATION
from clef.hypergraph.types import Vector
from clef.hypergraph.waits import DISPATCH
from clef.obstacles import Obstacles

_DENSE_REASONS = {
    "tabulate": "a map",
    "reduce": "a reduction whose order is open",
    "update": "an update of distinct elements",
    "contract": "a matrix product",
}


_UNCERTIFIED = "its rules have no certificate, and `clef confluence` says why"
_MOST_NAMES = 8


@dataclass(frozen=True)
class RegionReport:
    line: int
    shape: Literal["sequential", "dense", "irregular", "actors"]
    realization: str
    reason: str
    location: Location = field(default=NOWHERE, repr=False)

    def __str__(self) -> str:
        return f"line {self.line}: {self.shape}, {self.realization}: {self.reason}"


def describe_regions(
    egraph: EGraph, extracted: Hypergraph, scheduled: Hypergraph
) -> tuple[RegionReport, ...]:
    features: dict[Location, set[str]] = defaultdict(set)
    for op in scheduled.walk():
        if op.name == "parallel":
            features[op.location].add("threads")
        elif any(isinstance(wire.type, Vector) for wire in (*op.inputs, *op.outputs)):
            features[op.location].add("simd")
    for call in (op for op in scheduled.walk() if WORK in op.attributes):
        # Its code is shared, and has the place of the first product that needed it.
        first = scheduled.function(call.attributes["callee"]).body.ops[-1].location
        features[call.location] |= features[first]
    for strips in (op for op in scheduled.walk() if STRIPS in op.attributes):
        for op in strips.regions[0].walk():
            features[op.location] |= features[strips.location] & {"threads"}
    for op in (op for kernel in kernels_of(scheduled) for op in kernel.body.walk()):
        features[op.location].update(["gpu"] * (op.name in ("for", "gpu.index")))
    obstacles = Obstacles(egraph)
    independent = independent_outputs(extracted)

    def report(op: Op) -> RegionReport:
        location = op.location
        if not _is_dense(op, independent):
            return RegionReport(location.line, "sequential", "scalar", obstacles.of(op), location)
        inside = (each.location for region in op.regions for each in region.walk())
        found = features[location].union(*(features[each] for each in inside))
        realization = "+".join(sorted(found, reverse=True)) or "scalar"
        if (kind := op.attributes.get(REALIZATION)) in ("linalg", "affine", "tosa", "tiles"):
            realization = kind
        reason = _DENSE_REASONS.get(op.name, "its iterations are independent")
        reason += "".join(f"; {op.attributes[e]}" for e in (DECLINED, PLACED) if e in op.attributes)
        if kind == "gpu" and "gpu" not in found:
            reason += "; not gpu: it has one point, or its iterations need the host's memory"
        return RegionReport(location.line, "dense", realization, reason, location)

    reports = [*map(report, reported_sites(extracted).values()), *_irregular(extracted)]
    reports += [
        RegionReport(place.line, "actors", "dispatch", reason, place)
        for place, reason in actors.regions(extracted)
    ]
    return tuple(sorted(reports, key=lambda each: each.location))


def _is_dense(op: Op, independent: Container[Wire]) -> bool:
    return op.name in _DENSE_REASONS or op.outputs[0] in independent


def reported_sites(graph: Hypergraph) -> dict[Location, Op]:
    """A loop may have a checked copy as well. The one that runs when nothing fails is reported."""
    independent = independent_outputs(graph)
    versions: dict[Location, list[Op]] = defaultdict(list)
    unset = {op.output for op in graph.walk() if op.name == "undefined"}
    for function in graph.functions:
        for op in () if function.attributes.get("prelude") else _sites(function.body, unset):
            versions[op.location].append(op)
    return {
        place: max(ops, key=lambda op: (_is_dense(op, independent), op.name != "loop"))
        for place, ops in versions.items()
    }


def worklist_sites(graph: Hypergraph) -> dict[Location, Op]:
    """A net, and each fork of a recursion."""
    forks = {fact.members[0] for fact in graph.facts if fact.kind == FIRE_TOGETHER}
    return {
        op.location: op
        for op in graph.walk()
        if (op.name == "workers" and DISPATCH not in op.attributes) or forks & {*op.outputs}
    }


def _irregular(graph: Hypergraph) -> Iterator[RegionReport]:
    together = firing_together(graph)
    copied = {f.members[0]: f.detail for f in graph.facts if f.kind == MAY_COPY}
    for place, op in worklist_sites(graph).items():
        if op.outputs[0] not in together:
            is_certified = graph.function(op.attributes["callee"]).attributes["certified"]
            reason = "no rule found that its pairs fire together" if is_certified else _UNCERTIFIED
            yield RegionReport(place.line, "sequential", "worklist", reason, place)
            continue
        is_net = op.name == "workers"
        reason = (
            "its rules are confluent" if is_net else "its recursive calls are pure and independent"
        )
        if is_net and (agents := copied.get(op.output)):
            reason += f"; it may copy {', '.join(agents[:_MOST_NAMES])}" + ", ..." * (
                len(agents) > _MOST_NAMES
            )
        yield RegionReport(place.line, "irregular", "threads+worklist", reason, place)


def _sites(region: Region, unset: set[Wire]) -> Iterator[Op]:
    """The loops, and the dense operations that have elements to compute."""
    for op in region.ops:
        if op.location.is_in_prelude:
            yield from (site for inner in op.regions for site in _sites(inner, unset))
            continue
        if op.name in DENSE:
            body = op.regions[0]
            if body.parameters and not unset.issuperset(body.results):
                yield op
            continue
        if op.name in LOOPS:
            yield op
        for inner in op.regions:
            yield from _sites(inner, unset)
