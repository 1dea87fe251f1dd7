"""Maps as loops. One whose elements are reductions is a product, or does several at a time."""

from dataclasses import replace

from clef.hypergraph.builder import Wires
from clef.hypergraph.dependence import Dependences, local_wires
from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.operations import READS
from clef.hypergraph.schedule import contractions, memory
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests, cone
from clef.hypergraph.schedule.reductions import STREAMS, Reductions
from clef.hypergraph.sites import REALIZATION
from clef.hypergraph.types import item_of

_LONGEST_REPEATED_BODY = 16


def is_unset(dependences: Dependences, op: Op | None) -> bool:
    """Whether a new buffer is already what it gives. One of references starts as nulls."""
    if not op or op.name != "tabulate":
        return False
    source = dependences.definition.get(op.regions[0].results[0])
    if source and source.name == "construct":
        return not source.inputs and source.attributes["tag"] == 0
    return source is not None and source.name == "undefined"


def tabulate(nests: Nests, op: Op) -> Stored:
    builder, body, extents = nests.builder, op.regions[0], nests[op.inputs]
    result = memory.allocate(builder, item_of(op.output.type), extents, nests.target)
    if is_unset(nests.dependences, op):
        return result
    if reduction := uniform_reduction(nests, op):
        if not contractions.lower(nests, op, reduction, result):
            reduce_each(nests, op, reduction, result)
        return result
    with nests.nest():
        memory.each_point(
            builder,
            extents,
            lambda at: memory.store(builder, result, at, nests.at_point(body, at)[0]),
            nests.loop_order(body, (result, body.parameters)),
        )
    return result


def uniform_reduction(nests: Nests, op: Op) -> Op | None:
    """What gives the elements of a map or an update, if all reduce axes of the same lengths."""
    body = op.regions[0]
    source = nests.dependences.definition.get(body.results[-1])
    if not (source and source.name == "reduce" and source in body.ops and body.parameters):
        return None
    if op.attributes.get(REALIZATION) == "gpu" or body.uses()[source.output] > 1:
        return None
    # What the terms need is built beside each of them, and only single operations are shared.
    if any(each.regions for each in cone(body, source.regions[0].captures).ops):
        return None
    if op.name == "update":  # whose partial totals stand where the old elements did
        rest = cone(body, [*body.results[:-1], *source.regions[0].captures])
        reads = (*rest.walk(), *source.regions[0].walk())
        if any(each.name in READS and each.inputs[0] is op.inputs[0] for each in reads):
            return None
    return source if local_wires(body).isdisjoint(source.inputs[1:]) else None


def reduce_each(nests: Nests, op: Op, reduction: Op, result: Stored) -> None:
    builder, body, inner = nests.builder, op.regions[0], reduction.regions[0]
    combine, order = reduction.attributes["combine"], nests.loop_order(inner)
    before = replace(cone(body, inner.captures), results=())
    coordinates = body.results[:-1] or body.parameters

    def with_term(total: Wire, point: Wires, steps: Wires) -> Wire:
        nests.at_point(before, point)
        at = [steps[order.index(axis)] for axis in range(len(order))]
        return builder.scalar(combine, total, nests.at_point(inner, at)[0])

    def initial(point: Wires) -> Wire:
        return nests.at_point(cone(body, reduction.inputs[:1]), point)[0]

    reductions = Reductions(
        builder,
        nests.target,
        nests[op.inputs[op.name == "update" :]],
        nests[[reduction.inputs[1 + axis] for axis in order]],
        reduction.output.type,
        combine,
        initial,
        with_term,
        result,
        lambda point: nests.at_point(cone(body, coordinates), point),
        STREAMS if len([*body.walk()]) <= _LONGEST_REPEATED_BODY else 1,
    )
    along, across = (
        nests.friendliness(inner, index)
        for index in (inner.parameters[order[-1]], body.parameters[-1])
    )
    with nests.nest():
        if across <= max(along, 0):
            reductions.by_rows()
        elif len(order) > 1:
            reductions.by_tiles()
        elif _starts_from_own_element(nests, op, reduction):
            replace(reductions, initial=None).by_columns()
        else:
            reductions.by_columns()


def _starts_from_own_element(nests: Nests, op: Op, reduction: Op) -> bool:
    read = nests.dependences.definition.get(reduction.inputs[0])
    if op.name != "update" or not read or read.name != "index":
        return False
    return read.inputs == (op.inputs[0], *op.regions[0].results[:-1])
