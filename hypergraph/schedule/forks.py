"""Recursive calls that fire together, as active pairs on a worklist.

Each function of such a recursion gets a twin. At a fork the twin looks at its worker's *offer*: if
that is empty it leaves one call there for a thief, and otherwise it goes on as the plain function
does. So the oldest work is what moves, however unbalanced the recursion is. The frame that waits
for the two results is their join, and steals other offers meanwhile.
"""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial

from clef.hypergraph.builder import Wires
from clef.hypergraph.estimate import firing_together
from clef.hypergraph.graph import Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.order import layers, reordered
from clef.hypergraph.procedures import Procedure, Word
from clef.hypergraph.recursion import cycles
from clef.hypergraph.rewriter import Rewriter, renamed, renamed_facts
from clef.hypergraph.schedule import stealing
from clef.hypergraph.schedule.stealing import TEAM
from clef.hypergraph.types import I64
from clef.hypergraph.versions import Versions, updates_of

_FORK = "fork"
_SMALL = 60  # operations


def group_forks(graph: Hypergraph) -> Hypergraph:
    """Each set of calls that fire together becomes a tree of `concurrent` pairs."""
    together, names, functions = firing_together(graph), dict[Wire, Wire](), []

    def is_member(op: Op) -> bool:
        return op.name != "workers" and not together.isdisjoint(op.outputs)

    def paired(ops: Sequence[Op]) -> Op:
        if len(ops) == 1:
            return ops[0]
        halves = (paired(ops[: len(ops) // 2]), paired(ops[len(ops) // 2 :]))
        regions = []
        for half in halves:
            own: dict[Wire, Wire] = {}
            regions.append(renamed(Region((), (half,), half.outputs), own))
            names.update(own | {old: own.get(new, new) for old, new in names.items()})
            together.update(new for old, new in own.items() if old in together - {*half.outputs})
        outputs = tuple(wire for half in halves for wire in half.outputs)
        return Op("concurrent", (), outputs, {_FORK: True}, tuple(regions), ops[0].location)

    def grouped(versions: Versions, region: Region) -> Sequence[Op]:
        if sum(members := [*map(is_member, region.ops)]) < 2:
            return region.ops
        found = layers(region, members, versions)
        return [op for is_fork, ops in found for op in ([paired(ops)] if is_fork else ops)]

    for function in graph.functions:
        if any(map(is_member, function.body.walk())):
            arrange = partial(grouped, Versions(function.body, updates_of(graph)))
            function = replace(function, body=reordered(function.body, arrange))
        functions.append(function)
    return replace(graph, functions=tuple(functions), facts=renamed_facts(graph, names))


def assign_forks(graph: Hypergraph) -> Hypergraph:
    forking = [
        f.name for f in graph.functions if any(_FORK in op.attributes for op in f.body.walk())
    ]
    if not forking:
        return graph
    groups = cycles(graph)
    groups = {name: groups[each] for each in forking for name in groups.get(each, ())}
    runtime, bodies = stealing.Runtime(), {each.name: each.body for each in graph.functions}
    functions = []
    for function in graph.functions:
        own = groups.get(function.name, frozenset())
        plain = _Plain(runtime, groups.keys() - own, bodies)
        functions.append(replace(function, body=plain.function(function.body)))
        if own:
            functions += _twins(runtime, own, function)
    return replace(graph, functions=(*functions, *runtime.finished()))


def twin_of(name: str) -> str:
    return f"{name}.twin"


def _twins(runtime: stealing.Runtime, group: frozenset[str], function: Function) -> list[Function]:
    """A small one looks at the offer only on every second level, which LLVM then inlines."""
    twin, inner = twin_of(function.name), f"{function.name}.inner"
    is_small = len(group) == 1 and sum(1 for _ in function.body.walk()) <= _SMALL
    found = []
    for name in (twin, inner)[: 1 + is_small]:
        code = Procedure(name, scheduled=True)
        rewriter = _Twin(runtime, group, code, code.parameter(TEAM), code.parameter())
        rewriter.polls, rewriter.inner = name == twin, inner if is_small and name == twin else None
        attributes = {"public": False, "no_inline": name == twin}
        found.append(Function(name, rewriter.function(function.body), attributes))
    return found


class _Plain(Rewriter):
    """Its forks run in order. A call from outside a recursion may start a team for it."""

    def __init__(
        self, runtime: stealing.Runtime, entered: Container[str], bodies: dict[str, Region]
    ) -> None:
        super().__init__()
        self._runtime, self._entered, self._bodies = runtime, entered, bodies

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if _FORK in op.attributes:
            return [wire for region in op.regions for wire in self.inline(region, [])]
        if op.name == "call" and (callee := op.attributes["callee"]) in self._entered:
            entry = self._runtime.entry(callee, twin_of(callee), self._bodies[callee], op.location)
            op = replace(op, attributes={**op.attributes, "callee": entry})
        return super().rewrite(op)


class _Twin(Rewriter):
    def __init__(
        self,
        runtime: stealing.Runtime,
        group: frozenset[str],
        code: Procedure,
        team: Word,
        me: Word,
    ) -> None:
        super().__init__(code.builder)
        self._runtime, self._group, self._team, self._me = runtime, group, team, me
        self.polls = True
        self.inner: str | None = None

    def rewrite(self, op: Op) -> Sequence[Wire]:
        builder, types = self.builder, [wire.type for wire in op.outputs]
        own = [self._team.wire, self._me.wire]
        if op.name == "call" and op.attributes["callee"] in self._group:
            callee = {"callee": self.inner or twin_of(op.attributes["callee"])}
            return builder.add("call", [*own, *self[op.inputs]], types, callee)
        if _FORK not in op.attributes:
            return super().rewrite(op)
        if not self.polls:
            return [wire for region in op.regions for wire in self.inline(region, [])]
        captures = [
            wire for wire in dict.fromkeys(op.reads) if self.new[wire] not in builder.constants
        ]
        halves = (self._task(region, captures) for region in op.regions)
        offer = self._runtime.offer(op, captures, *halves)
        (offered,) = builder.add("load", own, [I64])
        return builder.branch(
            builder.compare("ne", offered, 0),
            lambda: [wire for region in op.regions for wire in self.inline(region, [])],
            lambda: builder.add("call", [*own, *self[captures]], types, {"callee": offer}),
        )

    def _task(
        self, region: Region, captures: Wires
    ) -> Callable[[Procedure, Word, Word, Wires], Wires]:
        constants = {
            w: self.builder.constants[self.new[w]] for w in region.captures if w not in captures
        }

        def run(code: Procedure, team: Word, me: Word, given: Wires) -> Wires:
            twin = _Twin(self._runtime, self._group, code, team, me)
            twin.new = {
                wire: code.builder.constant(value, wire.type) for wire, value in constants.items()
            }
            twin.new.update(zip(captures, given, strict=True))
            return twin.inline(region, [])

        return run
