"""Lets a loop start before an earlier one is known not to fail, so that the two can run together.

After a failure the later loop might never end, so its early start has a limited number of
iterations. Whatever is left of it runs in its proper place.
"""

from collections.abc import Sequence
from dataclasses import replace

from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import PROGRAM, Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import DENSE, LOOPS, ops_in
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.types import I1, I64, Scalar

EARLY_ITERATIONS = 1 << 30


def start_loops_early(graph: Hypergraph) -> Hypergraph:
    program = graph.function(PROGRAM)
    chosen = _waiting_only_for_a_status(program.body) if graph.failures else set()
    if not chosen:
        return graph
    changed = replace(program, body=_Starter(chosen).function(program.body))
    return replace(graph, functions=tuple(changed if f is program else f for f in graph.functions))


def _waiting_only_for_a_status(body: Region) -> set[Op]:
    """The outermost `if no failure: loop`, where only the status comes from an earlier loop."""
    statuses = {op.output for op in body.ops if op.name == "failed"}
    loops_before: dict[Wire, int] = {}
    candidates = []

    def depth(wires: Wires) -> int:
        return max((loops_before.get(wire, 0) for wire in wires), default=0)

    for op in body.ops:
        if op.name == "branch" and op.inputs[0] in statuses:
            arm = op.regions[1]
            is_loop = [each.name for each in arm.ops] == ["loop"]
            if is_loop and depth(op.inputs) > depth(arm.captures):
                candidates.append(op)
        has_loop = any(each.name == "loop" for each in ops_in(op))
        loops_before.update(dict.fromkeys(op.outputs, depth(op.reads) + has_loop))
    return {op for op in candidates if _has_brief_iterations(op.regions[1].ops[0])}


def _has_brief_iterations(loop: Op) -> bool:
    if not all(isinstance(wire.type, Scalar) for wire in loop.outputs):
        return False
    return not any(op.name in {"call", *LOOPS, *DENSE} for op in loop.regions[0].walk())


class _Starter(Rewriter):
    def __init__(self, chosen: set[Op]) -> None:
        super().__init__()
        self._chosen = chosen

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op not in self._chosen:
            return super().rewrite(op)
        builder, (skipped, arm) = self.builder, op.regions
        (loop,) = arm.ops
        types = [wire.type for wire in loop.outputs]

        def limited(done: Wire, _: Wire, *values: Wire) -> Wires:
            again, *following = self.inline(loop.regions[0], values)
            done = builder.plus(done, 1)
            more = builder.all_of(again, builder.compare("slt", done, EARLY_ITERATIONS))
            return [more, done, again, *following]

        inputs = [builder.constant(0), builder.constant(1, I1), *self[loop.inputs]]
        early = builder.region([I64, I1, *types], limited)
        builder.location = loop.location
        _, unfinished, *values = builder.add("loop", inputs, [I64, I1, *types], None, [early])

        def rest() -> Wires:
            body = self.region(loop.regions[0])
            builder.location = loop.location
            return builder.add("loop", values, types, None, [body])

        def finish() -> Wires:
            outputs = builder.branch(unfinished, rest, lambda: values)
            self.new.update(zip(loop.outputs, outputs, strict=True))
            return self[arm.results]

        return builder.branch(self.new[op.inputs[0]], lambda: self.inline(skipped, []), finish)
