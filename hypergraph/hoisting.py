"""Takes checks out of the way of counted loops whose iterations are otherwise independent.

A loop that stops at its first failure is sequential. It becomes a `for` in one of two ways:

- If it writes only arrays that nobody sees after a failure, a block of iterations runs whole, and
  the earliest failure is found as a minimum.
- Otherwise a probe runs the checks alone. If none fails, the loop runs without them; if one
  does, the loop runs as it was written, and leaves what the source would have left.
"""

from collections.abc import Sequence
from dataclasses import replace

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.canonical import canonical
from clef.hypergraph.counted import Counted, CountedLoops
from clef.hypergraph.dependence import Dependences
from clef.hypergraph.graph import Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import LOOPS, READS, UNORDERED, slots_of
from clef.hypergraph.reshape.counting import FALLBACK, Fallback
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.types import I64, Array
from clef.hypergraph.versions import Versions, updates_of

# Each block is as long as all before it and this, which bounds the work wasted after a failure.
FIRST_BLOCK = 1 << 16
_NO_FAILURE = (1 << 63) - 1


def hoist_checks(graph: Hypergraph, *, regroup_floats: bool) -> Hypergraph:
    functions = []
    for function in graph.functions:
        hoister = _Hoister(graph, function.body, regroup_floats=regroup_floats)
        functions.append(
            replace(function, body=hoister.function(function.body)) if hoister.chosen else function
        )
    if all(new is old for new, old in zip(functions, graph.functions, strict=True)):
        return graph
    return canonical(replace(graph, functions=tuple(functions)))


class _Unchecked(Rewriter):
    """Copies code in which no check fails."""

    def __init__(self, outer: Rewriter, counted: dict[Op, Counted]) -> None:
        super().__init__(outer.builder, outer.new)
        self._counted = counted

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op.name in ("check", "first_failure", "failed"):
            return [self.builder.constant(0, op.output.type)]
        if op.name == "branch" and (condition := self.new[op.inputs[0]]) in self.builder.constants:
            return self.inline(op.regions[0 if self.builder.constants[condition] else 1], [])
        if op not in self._counted:
            return super().rewrite(op)
        plain = self._counted[op].plain
        outputs = dict(zip(plain.outputs, super().rewrite(plain), strict=True))
        return [outputs.get(wire) or self.builder.constant(0) for wire in op.outputs]


class _Ahead(Rewriter):
    """Copies a loop so that it goes on past a failure, to the end of a block of iterations.

    For a probe, `unwritten` sends reads to the arrays before the loop. Its writes are then dead,
    unless a check needs what they wrote.
    """

    def __init__(
        self, builder: Builder, new: dict[Wire, Wire], unwritten: dict[Wire, Wire]
    ) -> None:
        super().__init__(builder, new)
        self._unwritten = unwritten

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op.name in READS and op.inputs[0] in self._unwritten:
            op = replace(op, inputs=(self._unwritten[op.inputs[0]], *op.inputs[1:]))
        return super().rewrite(op)

    def run(self, loop: Counted, codes: int) -> Wires:
        """The status of the earliest failure, and then the loop's other outputs."""
        builder, (count, *initial) = self.builder, self[loop.plain.inputs]
        zero, none = builder.constant(0), builder.constant(_NO_FAILURE)

        def block(start: Wire, size: Wire, values: Wires) -> Wires:
            def iteration(index: Wire, earliest: Wire, *carried: Wire) -> Wires:
                following = self.inline(
                    loop.plain.regions[0], [builder.plus(start, index), *carried]
                )
                builder.location, status = loop.plain.location, self.new[loop.status]
                stamped = builder.plus(builder.times(index, codes), status)
                stamped = builder.select(builder.compare("eq", status, 0), none, stamped)
                return [builder.scalar("minsi", earliest, stamped), *following]

            return builder.counted(size, [none, *values], iteration, loop.plain.attributes)

        def blocks(start: Wire, _: Wire, *values: Wire) -> Wires:
            size = builder.scalar(
                "minsi", builder.plus(start, FIRST_BLOCK), builder.minus(count, start)
            )
            earliest, *following = block(start, size, values)
            end = builder.plus(start, size)
            more = builder.all_of(
                builder.compare("eq", earliest, none), builder.compare("slt", end, count)
            )
            return [more, end, earliest, *following]

        if builder.constants.get(count, _NO_FAILURE) <= FIRST_BLOCK:
            earliest, *finals = block(zero, count, initial)
        else:
            types = [I64, I64, *(wire.type for wire in initial)]
            body = builder.region(types, blocks)
            _, earliest, *finals = builder.add("loop", [zero, none, *initial], types, None, [body])
        code = builder.scalar("remui", earliest, codes)
        return [builder.select(builder.compare("eq", earliest, none), 0, code), *finals]


class _Hoister(Rewriter):
    def __init__(self, graph: Hypergraph, body: Region, *, regroup_floats: bool) -> None:
        super().__init__()
        self._codes = len(graph.failures) + 1
        # The loops to change. Those that need a probe map what it reads to the arrays before it.
        self.chosen: dict[Op, dict[Wire, Wire]] = {}
        if not graph.failures or not any(op.name == "loop" for op in body.walk()):
            return
        self._loops = loops = CountedLoops(body)
        plain = loops.as_plain(body)
        dependences, self._definition = Dependences(plain), body.definitions()
        self._before = Versions(body, updates_of(graph)).previous
        self._before |= {
            own: first
            for op in body.walk()
            if op.name in LOOPS
            for first, own, _, _ in slots_of(op)
        }
        self._disjoint: set[Wire] = set()
        independent = set()
        for op in (each for each in plain.walk() if each.name == "for" and each.outputs):
            slots = dependences.carried(op)
            self._disjoint.update(
                own
                for (_, own, _, _), slot in zip(slots_of(op), slots, strict=True)
                if slot.disjoint
            )
            regroups = regroup_floats or UNORDERED in op.attributes
            if all(s.disjoint or (s.combine and (regroups or s.combine[-1] != "f")) for s in slots):
                independent.add(op.outputs[0])
        for op, counted in loops.counted.items():
            if FALLBACK in op.attributes:
                continue
            if set(counted.plain.outputs[:1]) <= independent and loops.is_harmless(counted.plain):
                self._choose(op, counted)

    def _is_private(self, array: Wire) -> bool:
        while array in self._before:
            array = self._before[array]
        return array in self._definition and self._definition[array].name in (
            "tabulate",
            "contract",
        )

    def _choose(self, op: Op, loop: Counted) -> None:
        arrays = {
            own: first for first, own, _, _ in slots_of(loop.plain) if isinstance(own.type, Array)
        }
        if all(map(self._is_private, arrays.values())):
            self.chosen[op] = {}
            return
        # No iteration writes what another reads, so first reads see the array before the loop.
        for inner in loop.plain.regions[0].walk():
            for first, own, _, _ in slots_of(inner) if inner.name in LOOPS else ():
                if first in arrays and own in self._disjoint:
                    arrays[own] = arrays[first]
        builder = Builder()
        given = {wire: builder.parameter(wire.type) for wire in op.reads}
        trial = Function(
            "trial",
            builder.root.close(_Ahead(builder, given, arrays).run(loop, self._codes)[:1]),
            {"public": True},
        )
        (kept,) = canonical(Hypergraph((trial,))).functions
        if not any(isinstance(wire.type, Array) for each in kept.body.ops for wire in each.outputs):
            self.chosen[op] = arrays

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op not in self.chosen:
            return super().rewrite(op)
        builder, loop, unwritten = self.builder, self._loops.counted[op], self.chosen[op]
        status, *finals = _Ahead(builder, self.new, unwritten).run(loop, self._codes)
        if not unwritten:
            outputs = dict(zip((loop.outcome, *loop.plain.outputs), (status, *finals), strict=True))
            return [outputs.get(wire) or builder.constant(0) for wire in op.outputs]
        return builder.branch(
            builder.compare("ne", status, 0),
            lambda: Fallback(builder, self.new).rewrite(op),
            lambda: _Unchecked(self, self._loops.counted).rewrite(op),
        )
