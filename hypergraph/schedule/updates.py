"""Updates in place. What an update would read after overwriting it is saved first.

Only the footprint of such a read is saved: a row that is broadcast over a matrix costs a row.
"""

from clef.hypergraph.builder import Wires
from clef.hypergraph.dependence import Dependences, local_wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.operations import READS
from clef.hypergraph.schedule import maps, memory
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests, cone
from clef.hypergraph.types import item_of


def update(nests: Nests, op: Op, destination: Stored) -> None:
    builder, body, extents = nests.builder, op.regions[0], nests[op.inputs[1:]]
    saved = {
        each: (_save(nests, body, each, indices, extents), indices)
        for each, indices in to_save(nests, op, destination).items()
    }
    if op.name == "update" and not saved and (reduction := maps.uniform_reduction(nests, op)):
        maps.reduce_each(nests, op, reduction, destination)
        return
    remaining = cone(body, body.results, saved)

    def write(at: list[Wire]) -> None:
        nests.new.update(zip(body.parameters, at, strict=True))
        for each, (array, indices) in saved.items():
            nests.new[each.output] = memory.load_as(
                builder, array, nests[indices], each.output.type
            )
        *coordinates, value = nests.at_point(remaining, at)
        memory.store(builder, destination, coordinates, value)

    distinct = op.name == "update"
    order = nests.loop_order(body, (destination, body.results[:-1])) if distinct else None
    with nests.nest():
        memory.each_point(builder, extents, write, order, independent=distinct)
    for array, _ in saved.values():
        memory.free(builder, array)


def to_save(nests: Nests, op: Op, destination: Stored) -> dict[Op, list[Wire]]:
    """The operations to evaluate before any write, each with the indices that it depends on."""
    in_place = destination.buffer is nests.stored[op.inputs[0]].buffer
    hazards = _hazards(nests.dependences, op) if in_place and op.inputs[1:] else []
    return _worth_saving(op.regions[0], hazards)


def _hazards(dependences: Dependences, op: Op) -> list[Op]:
    """The reads of elements that another point of the update may write."""
    body = op.regions[0]
    write, local = dependences.access(op), local_wires(body)

    def is_own_element(read: Op) -> bool:
        return op.name == "update" and dependences.coincide(read.inputs[1:], write.coordinates)

    return [
        read
        for read in body.walk()
        if read.name in READS and read.inputs[0] is op.inputs[0] and not is_own_element(read)
        if dependences.collide(write, dependences.access(read), local, None)
    ]


def _worth_saving(body: Region, hazards: list[Op]) -> dict[Op, list[Wire]]:
    """The operations whose values are saved, each with the indices that it depends on."""
    if not hazards:
        return {}
    needs = {index: {index} for index in body.parameters}
    for op in body.ops:
        indices = {index for wire in op.reads for index in needs.get(wire, ())}
        needs.update(dict.fromkeys(op.outputs, indices))
    nested = not set(hazards) <= set(body.ops)
    if nested or (len(hazards) > 1 and any(needs[e.output] == {*body.parameters} for e in hazards)):
        # Saving the results costs no more, and leaves no read of the old array.
        results = [op for op in body.ops if not set(op.outputs).isdisjoint(body.results)]
        hazards = [op for op in results if set(hazards) & set(cone(body, op.outputs).walk())]
    return {op: [index for index in body.parameters if index in needs[op.output]] for op in hazards}


def _save(nests: Nests, body: Region, op: Op, indices: list[Wire], extents: Wires) -> Stored:
    builder, part = nests.builder, cone(body, op.outputs)
    extent_of = dict(zip(body.parameters, extents, strict=True))
    shape = [extent_of[index] for index in indices]
    array = memory.allocate(builder, item_of(op.output.type), shape, nests.target)

    def write(at: list[Wire]) -> None:
        chosen = dict(zip(indices, at, strict=True))
        point = [chosen.get(index, builder.constant(0)) for index in body.parameters]
        memory.store(builder, array, at, nests.at_point(part, point)[0])

    def fill() -> None:
        with nests.nest():
            memory.each_point(builder, shape, write)

    # If the update is empty, its reads need not be in range.
    others = [n for index, n in extent_of.items() if index not in indices]
    builder.branch(builder.all_of(*(builder.compare("sgt", n, 0) for n in others)), fill)
    return array
