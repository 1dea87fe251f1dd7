"""A module stays on values, as it came: other tools will place its buffers and threads."""

import heapq
from collections.abc import Sequence
from functools import partial

from clef.hypergraph.canonical import canonical
from clef.hypergraph.cycles import closed, opened
from clef.hypergraph.graph import PROGRAM, Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.modules import HELD, MEMORY, PARTIAL, TEXT
from clef.hypergraph.operations import DENSE
from clef.hypergraph.order import predecessors, reads_first, reordered
from clef.hypergraph.rewriter import with_bodies
from clef.hypergraph.schedule.legalise import Legaliser
from clef.hypergraph.schedule.module.circuits import CircuitSpelling
from clef.hypergraph.schedule.module.dense import DenseSpelling
from clef.hypergraph.schedule.module.spelling import Spelling
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.versions import Versions

_UNDEFINED_FOR_SOME = "divsi divui remsi remui shli shrsi shrui fptosi fptoui"


def schedule(graph: Hypergraph, target: Target) -> Hypergraph:
    def guarded(function: Function) -> Region:
        body = function.body
        return body if "ports" in function.attributes else _Guards(body, target).function(body)

    def ordered(function: Function) -> Region:
        return reordered(function.body, partial(_as_written, Versions(function.body, {})))

    graph = reads_first(canonical(with_bodies(opened(graph), guarded)))
    functions = {each.name: each for each in closed(with_bodies(graph, ordered)).functions}
    whole = functions[PROGRAM].attributes
    flags = {(name, tuple(at)): flag for name, flag, places in whole["flags"] for at in places}

    def block(name: str, captured: Sequence[Wire], outer: Spelling | None) -> Region:
        kind = CircuitSpelling if "ports" in functions[name].attributes else DenseSpelling
        return kind(functions, flags, block, outer).function(functions[name], captured)

    module = Op(TEXT, (), (), {"text": whole["text"]}, (block(PROGRAM, (), None),))
    attributes = {"public": True, "arguments": (), **{k: whole[k] for k in ("file", "generic")}}
    return Hypergraph((Function(PROGRAM, Region((), (module,), ()), attributes),), scheduled=True)


class _Guards(Legaliser):
    """What the source computed with no guard needs none at the same place."""

    def __init__(self, body: Region, target: Target) -> None:
        super().__init__(target)
        self._definition = body.definitions()
        maps = (each for op in body.walk() if op.name in DENSE for each in op.regions)
        self._in_place = {op for region in maps for op in region.ops}
        # In a graph region, which has no state, all is at its place.
        self._in_place.update(() if MEMORY in (w.type for w in body.parameters) else body.ops)

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op.name != HELD:
            return super().rewrite(op)
        *states, value, operand = op.inputs
        source = self._definition.get(value)
        if (
            not source
            or source.name not in _UNDEFINED_FOR_SOME.split()
            or source.inputs[-1] is not operand
        ):
            return [self.new[value]]
        # A division that has left its map would run even if the map had no element.
        if source.name[:3] in ("div", "rem") and not states and op not in self._in_place:
            return [self.new[value]]
        attributes = {"operation": source.name, "pure": True}
        return self.builder.add(PARTIAL, self[[*states, *source.inputs]], [value.type], attributes)


def _as_written(versions: Versions, region: Region) -> Sequence[Op]:
    """So work stays between the calls that time it. An operation goes no later than its readers."""
    ops = region.ops
    needs, waits = predecessors(ops, versions)
    places = [op.location for op in ops]
    followers: list[list[int]] = [[] for _ in ops]
    for at in reversed(range(len(ops))):
        needs[at] |= {earlier for earlier in waits[at] if earlier < at}
        for earlier in needs[at]:
            places[earlier] = min(places[earlier], places[at])
            followers[earlier].append(at)
    ready, done = sorted((places[at], at) for at in range(len(ops)) if not needs[at]), []
    while ready:
        done.append(at := heapq.heappop(ready)[1])
        for later in followers[at]:
            needs[later].remove(at)
            if not needs[later]:
                heapq.heappush(ready, (places[later], later))
    return [ops[at] for at in done]
