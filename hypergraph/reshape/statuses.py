"""Statuses that no check can set, and the removal of all that only tested them."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import LOOPS, slots_of
from clef.hypergraph.rewriter import Rewriter, with_bodies
from clef.hypergraph.types import I64


def _flows(
    op: Op, passing: Container[Op], bodies: Mapping[str, Region]
) -> Iterator[tuple[Wire, Sequence[Wire]]]:
    """The wires that are 0 if all their sources are."""
    if op.name == "first_failure" or (op.name == "constant" and not op.attributes["value"]):
        yield op.output, op.inputs
    elif op in passing:
        yield op.output, op.inputs[:1]
    elif op.name == "select":
        yield op.output, op.inputs[1:]
    elif op.name == "branch":
        for output, *given in zip(op.outputs, *(arm.results for arm in op.regions), strict=True):
            yield output, given
    elif op.name in LOOPS:
        for initial, parameter, following, output in slots_of(op):
            yield from ((wire, (initial, following)) for wire in (parameter, output))
    elif op.name == "call" and (body := bodies.get(op.attributes["callee"])):
        yield from zip(op.outputs, zip(body.results), strict=True)


def always_zero(
    ops: Iterable[Op], passing: Container[Op] = (), bodies: Mapping[str, Region] | None = None
) -> set[Wire]:
    """`passing` holds the checks that are known to pass."""
    flows = (flow for op in ops for flow in _flows(op, passing, bodies or {}))
    sources = {wire: given for wire, given in flows if wire.type is I64}
    users: dict[Wire, list[Wire]] = defaultdict(list)
    for wire, given in sources.items():
        for each in given:
            users[each].append(wire)
    zero, pending = set(sources), [wire for wire in users if wire not in sources]
    while pending:
        for wire in users[pending.pop()]:
            if wire in zero:
                zero.remove(wire)
                pending.append(wire)
    return zero


def drop_idle_statuses(graph: Hypergraph) -> Hypergraph:
    zero = always_zero(graph.walk(), (), {each.name: each.body for each in graph.functions})
    return with_bodies(graph, lambda each: _Dropper(zero).function(each.body))


class _Dropper(Rewriter):
    def __init__(self, zero: set[Wire]) -> None:
        super().__init__()
        self._zero = zero
        self._never: set[Wire] = set()

    def rewrite(self, op: Op) -> Sequence[Wire]:
        zero = self._zero
        if op.name == "failed" and op.inputs[0] in zero:
            self._never.add(op.output)
            return [self.builder.constant(0, op.output.type)]
        if op.name == "first_failure" and not zero.isdisjoint(op.inputs):
            return [self.new[op.inputs[op.inputs[0] in zero]]]
        if op.name == "branch" and op.inputs[0] in self._never:
            return self.inline(op.regions[1], [])
        pairs = zip(op.outputs, super().rewrite(op), strict=True)
        return [self.builder.constant(0) if old in zero else new for old, new in pairs]
