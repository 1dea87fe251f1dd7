"""What the monad laws need to know of an `await`, and the copy that two of them ask for."""

from collections.abc import Iterator

from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Function, Op, Region, Wire
from clef.hypergraph.objects import blank
from clef.hypergraph.operations import SUSPENDING, states_in, values_in
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.types import I1, TURN, State


def is_immediate(coroutine: Function) -> bool:
    """Whether it only computes its result, with no effect and no pause."""
    body = coroutine.body
    states = {wire.type for wire in body.parameters if isinstance(wire.type, State)}
    return states == {TURN} and not any(op.name in SUSPENDING for op in body.walk())


def received(op: Op) -> list[Wire]:
    """The results of what an `await` waited for."""
    return values_in(op.outputs[1:])


def endings(region: Region, results: Wires) -> Iterator[tuple[Op, list[Wire]]]:
    """Each `await` after which nothing can fail or have an effect, and what is then returned."""
    op = next((each for each in region.ops if results[0] in each.outputs), None)
    states = states_in(results)
    if op and op.name == "await" and set(op.outputs).issuperset([results[0], *states]):
        yield op, [wire for wire in results[1:] if wire not in states]
    for arm in op.regions if op and op.name == "branch" else ():
        assert op
        given = dict(zip(op.outputs, arm.results, strict=True))
        yield from endings(arm, [given.get(wire, wire) for wire in results])


def spliced(rewriter: Rewriter, op: Op, start: Op, body: Region) -> Wires:
    """The outputs of an `await` of a new coroutine, whose body runs in its place."""
    builder, (status, *states, _) = rewriter.builder, rewriter[op.inputs]
    arguments = rewriter[start.inputs]

    def run() -> Wires:
        current = {wire.type: wire for wire in states}
        own = [wire.type for wire in body.parameters if isinstance(wire.type, State)]
        ending, *results = rewriter.inline(body, [*(current[each] for each in own), *arguments])
        current.update(zip(own, results, strict=False))
        return [ending, *current.values(), *results[len(own) :]]

    if builder.constants.get(status) == 0:
        return run()
    blanks = [blank(builder, wire.type) for wire in received(op)]
    (failed,) = builder.add("failed", [status], [I1])
    return builder.branch(failed, lambda: [status, *states, *blanks], run)
