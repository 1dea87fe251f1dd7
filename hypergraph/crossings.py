"""The points where an independent region's result enters the spine of effects.

A crossing is an effect that takes a value which was computed, by pure code alone, from a dense
region's result; or a loop or a branch around effects whose count or condition is such a value.
Each gets a number as its attribute `crossing`, and so does a call that leads to one. The passes
leave that on whatever the operation becomes, and `proofs/crossings.py` checks their order.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from clef.hypergraph.errors import Location
from clef.hypergraph.estimate import independent_outputs
from clef.hypergraph.graph import Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import CROSSING, DENSE, LOOPS, SUSPENDING, slots_of
from clef.hypergraph.order import reordered
from clef.hypergraph.rewriter import with_bodies
from clef.hypergraph.types import TURN, State

# A value that many regions feed names this many of them, which keeps the search linear.
_MOST_REGIONS = 8
_STATUSES = ("check", "first_failure", "failed")


class Crossing(NamedTuple):
    number: int
    location: Location
    regions: tuple[Location, ...]
    strands: tuple[str, ...]  # the resources that it touches


def strands_of(op: Op) -> tuple[str, ...]:
    """A pause takes all its coroutine's states, but touches only those of what it waits for."""
    if op.name in SUSPENDING:
        return tuple(op.attributes.get("resources", ()))
    types = (wire.type for wire in op.reads if wire.type != TURN)
    return tuple(sorted({each.resource for each in types if isinstance(each, State)}))


def mark_crossings(graph: Hypergraph) -> tuple[Hypergraph, list[Crossing]]:
    functions = [each for each in graph.functions if not each.attributes.get("prelude")]
    sources = _sources(graph, functions)
    found = {
        function.name: dict(_crossings(function.body, sources)) if sources else {}
        for function in functions
    }
    crossed = {op: regions for each in found.values() for op, regions in each.items()}
    if not crossed:
        return graph, []
    leading = _leading(graph, {name for name, each in found.items() if each})
    numbers: dict[Op, int] = {}

    def marked(region: Region) -> Iterator[Op]:
        for op in region.ops:
            if op in crossed or (_is_effect(op) and not leading.isdisjoint(_targets(op))):
                numbers[op] = len(numbers) + 1
                op = replace(op, attributes={**op.attributes, CROSSING: numbers[op]})
            yield op

    changed = with_bodies(graph, lambda f: reordered(f.body, lambda region: [*marked(region)]))
    record = [
        Crossing(numbers[op], op.location, tuple(sorted(regions)), strands_of(op))
        for op, regions in crossed.items()
    ]
    return changed, record


def _is_effect(op: Op) -> bool:
    return any(isinstance(wire.type, State) for wire in op.outputs)


def _targets(op: Op) -> list[str]:
    names = [op.attributes.get("among"), op.name == "call" and op.attributes["callee"]]
    return [name for name in names if name]


def _leading(graph: Hypergraph, holders: set[str]) -> set[str]:
    """The functions and protocols from which one of `holders` can be reached."""
    callers: dict[str, list[str]] = defaultdict(list)
    for function in graph.functions:
        callers[function.name] += filter(None, [function.attributes.get("protocol")])
        for op in function.body.walk():
            for target in _targets(op):
                callers[target].append(function.name)
    pending, found = [*holders], set(holders)
    for name in pending:  # grows
        pending += set(callers[name]) - found
        found.update(callers[name])
    return found


def _crossings(
    region: Region, sources: dict[Wire, set[Location]]
) -> Iterator[tuple[Op, set[Location]]]:
    for op in filter(_is_effect, region.ops):
        taken = op.inputs[: op.name != "loop"] if op.regions else op.inputs
        taken = taken[1:] if op.name in SUSPENDING else taken
        if regions := {each for wire in taken for each in sources.get(wire, ())}:
            yield op, regions
        else:
            for inner in op.regions:
                yield from _crossings(inner, sources)


def _sources(graph: Hypergraph, functions: Sequence[Function]) -> dict[Wire, set[Location]]:
    """For each wire, the nearest dense regions that it is computed from."""
    independent, bodies = independent_outputs(graph), {f.name: f.body for f in functions}
    unset = {op.output for op in graph.walk() if op.name == "undefined"}
    feeds: dict[Wire, list[Wire]] = defaultdict(list)
    pending: list[tuple[Wire, Location]] = []
    regions = [function.body for function in functions]
    for region in regions:  # grows
        for op in region.ops:
            if _is_dense(op, unset) or (op.outputs and op.outputs[0] in independent):
                pending += [(wire, op.location) for wire in op.outputs]
                continue
            regions += op.regions
            for given, wire in _flows(op, bodies):
                feeds[given].append(wire)
    sources: dict[Wire, set[Location]] = defaultdict(set)
    for wire, location in pending:  # grows
        if location not in sources[wire] and len(sources[wire]) < _MOST_REGIONS:
            sources[wire].add(location)
            pending += [(each, location) for each in feeds[wire]]
    return sources


def _is_dense(op: Op, unset: set[Wire]) -> bool:
    if op.name not in DENSE or op.name == "scatter" or op.location.is_in_prelude:
        return False
    return bool(op.regions[0].parameters) and not unset.issuperset(op.regions[0].results)


def _flows(op: Op, bodies: dict[str, Region]) -> Iterator[tuple[Wire, Wire]]:
    if op.name in LOOPS:
        for initial, parameter, following, output in slots_of(op):
            yield from ((initial, parameter), (following, parameter), (following, output))
    elif op.name == "branch":
        for arm in op.regions:
            yield from zip(arm.results, op.outputs, strict=True)
    if op.name == "call" and (body := bodies.get(op.attributes["callee"])):
        yield from zip(body.results, op.outputs, strict=True)
    if not (_is_effect(op) or op.name in _STATUSES):
        yield from ((given, wire) for given in op.reads for wire in op.outputs)
