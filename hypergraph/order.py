"""An order of operations in which each array and state is read before it is overwritten."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Hypergraph, Kind, Op, Region, Wire
from clef.hypergraph.operations import states_in
from clef.hypergraph.rewriter import with_bodies
from clef.hypergraph.types import Array
from clef.hypergraph.versions import Versions, updates_of


def reads_first(graph: Hypergraph) -> Hypergraph:
    """The same wires, reordered so that as many updates as possible can run in place."""
    updates = updates_of(graph)
    return with_bodies(
        graph, lambda f: reordered(f.body, partial(_sorted, Versions(f.body, updates)))
    )


def reordered(region: Region, arrange: Callable[[Region], Sequence[Op]]) -> Region:
    """Apply `arrange` to a region, and then to those in the operations that it gives."""
    if region.kind is not Kind.ACYCLIC:
        return region
    ops = [
        replace(op, regions=tuple(reordered(inner, arrange) for inner in op.regions))
        if op.regions
        else op
        for op in arrange(region)
    ]
    return Region(region.parameters, tuple(ops), region.results)


def predecessors(ops: Sequence[Op], versions: Versions) -> tuple[list[set[int]], list[set[int]]]:
    """For each operation: those that it must follow, and those that read what it overwrites."""
    position = {wire: at for at, op in enumerate(ops) for wire in op.outputs}
    readers: dict[Wire, list[int]] = defaultdict(list)
    for at, op in enumerate(ops):
        for wire in op.reads:
            if isinstance(wire.type, Array) and wire not in versions.consumed.get(op, ()):
                readers[wire].append(at)
    needs = [{position[wire] for wire in op.reads if wire in position} for op in ops]
    for consumer, others in _state_readers(ops):
        needs[consumer].update(others)
    waits = [{at for wire in versions.consumed.get(op, ()) for at in readers[wire]} for op in ops]
    return needs, waits


def layers(
    region: Region, heavy: Sequence[bool], versions: Versions
) -> list[tuple[bool, list[Op]]]:
    """In order, the light and the heavy operations that have equally many heavy ones before them.

    The heavy ones of a layer cannot depend on each other.
    """
    needs, waits = predecessors(region.ops, versions)
    depth: list[int] = []
    found: dict[tuple[int, bool], list[Op]] = defaultdict(list)
    for at, op in enumerate(region.ops):
        earlier = (each for each in needs[at] | waits[at] if each < at)
        depth.append(max((depth[each] + heavy[each] for each in earlier), default=0))
        found[depth[at], heavy[at]].append(op)
    return [(is_heavy, ops) for (_, is_heavy), ops in sorted(found.items())]


def _consumes(op: Op, state: Wire) -> bool:
    if state in op.inputs:
        return any(wire.type == state.type for wire in op.outputs)
    return any(
        state in region.results or any(_consumes(e, state) for e in region.ops if state in e.reads)
        for region in op.regions
    )


def _state_readers(ops: Sequence[Op]) -> Iterator[tuple[int, list[int]]]:
    """A state cannot be copied, so its consumer must follow its readers."""
    users: dict[Wire, list[int]] = defaultdict(list)
    for at, op in enumerate(ops):
        for wire in dict.fromkeys(states_in(op.reads)):
            users[wire].append(at)
    for state, places in users.items():
        for consumer in (at for at in places if len(places) > 1 and _consumes(ops[at], state)):
            yield consumer, [at for at in places if at != consumer]


def _sorted(versions: Versions, region: Region) -> Sequence[Op]:
    ops = region.ops
    if not any(versions.consumed.get(op) for op in ops) and not any(_state_readers(ops)):
        return ops
    needs, waits = predecessors(ops, versions)
    followers: list[list[int]] = [[] for _ in ops]
    for at in range(len(ops)):
        for earlier in needs[at] | waits[at]:
            followers[earlier].append(at)
    # An operation that still waits for a reader goes only when nothing else can, and then copies.
    ready = sorted((bool(waits[at]), at) for at in range(len(ops)) if not needs[at])
    done: dict[int, None] = {}
    while ready:
        _, at = heapq.heappop(ready)
        if at not in done:
            done[at] = None
            for later in followers[at]:
                needs[later].discard(at)
                waits[later].discard(at)
                if not needs[later]:
                    heapq.heappush(ready, (bool(waits[later]), later))
    if len(done) < len(ops):
        raise MalformedGraphError("a state is read by what needs its next version")
    return [ops[at] for at in done]
