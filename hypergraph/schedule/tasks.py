"""Heavy sequential statements with no path between them become tasks that run together."""

from dataclasses import replace

from clef.hypergraph.estimate import Estimator, firing_together
from clef.hypergraph.graph import PROGRAM, Hypergraph, JointFact, Kind, Op, Region, Wire
from clef.hypergraph.order import layers
from clef.hypergraph.recursion import callees
from clef.hypergraph.rewriter import renamed, renamed_facts
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.types import State
from clef.hypergraph.versions import Versions, updates_of

# Outside all loops, a count that is not known is taken to be large: a wrong guess costs one
# fork. Inside a loop it would cost one for each iteration, so no tasks are made there.
LARGE_COUNT = 100_000
# Work with more parallelism than this inside it is better threaded there.
_MOSTLY_SEQUENTIAL = 50


def group_tasks(graph: Hypergraph, target: Target) -> Hypergraph:
    program = graph.function(PROGRAM)
    grouper = _Grouper(graph, target)
    grouped = replace(program, body=grouper.region(program.body))
    functions = tuple(grouped if each is program else each for each in graph.functions)
    facts = (*renamed_facts(graph, grouper.names), *grouper.facts)
    return replace(graph, functions=functions, facts=facts)


class _Grouper:
    def __init__(self, graph: Hypergraph, target: Target) -> None:
        program = graph.function(PROGRAM)
        self._estimates = Estimator(graph, program, (), LARGE_COUNT).of
        self._versions = Versions(program.body, updates_of(graph))
        self._threshold = target.thread_threshold
        together = firing_together(graph)
        self._forking = {
            each.name
            for each in graph.functions
            if together and any(not together.isdisjoint(op.outputs) for op in each.body.walk())
        }
        self.names: dict[Wire, Wire] = {}
        self.facts: list[JointFact] = []

    def _is_heavy(self, op: Op) -> bool:
        own = self._estimates[op]
        if own.cost <= self._threshold or own.cost > _MOSTLY_SEQUENTIAL * own.span:
            return False
        # A recursion that forks has a use for every thread.
        if not self._forking.isdisjoint(callees(Region((), (op,), ()))):
            return False
        return not any(isinstance(wire.type, State) for wire in op.reads)

    def region(self, region: Region) -> Region:
        heavy = [*map(self._is_heavy, region.ops)]
        grouped = self._grouped(region, heavy) if sum(heavy) > 1 else None
        return replace(region, ops=tuple(grouped or [self._inside(op) for op in region.ops]))

    def _inside(self, op: Op) -> Op:
        if op.name != "branch" or any(arm.kind is not Kind.ACYCLIC for arm in op.regions):
            return op
        return replace(op, regions=tuple([self.region(arm) for arm in op.regions]))

    def _grouped(self, region: Region, heavy: list[bool]) -> list[Op] | None:
        found = layers(region, heavy, self._versions)
        if not any(is_heavy and len(ops) > 1 for is_heavy, ops in found):
            return None
        result: list[Op] = []
        for is_heavy, ops in found:
            result.extend(
                [self._together(ops)] if is_heavy and len(ops) > 1 else map(self._inside, ops)
            )
        return result

    def _together(self, ops: list[Op]) -> Op:
        tasks = []
        for op in ops:
            names: dict[Wire, Wire] = {}
            tasks.append(renamed(Region((), (op,), op.outputs), names))
            self.names.update(names)
        outputs = tuple(wire for op in ops for wire in op.outputs)
        self.facts.append(JointFact("concurrent", outputs))
        return Op("concurrent", (), outputs, {}, tuple(tasks), ops[0].location)
