"""A set of sites as one operation, whose body has a stage for each.

What the set reads is then read at one place in the program, so order and buffers need to know
nothing of streams.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.operations import READS
from clef.hypergraph.schedule.spatial.stages import ENDS_STAGE, stages_of, work_of


def is_streamed(source: Op, reader: Op, definitions: Mapping[Wire, Op]) -> bool:
    """Whether the reader computes with a map's elements, each at the point that makes it."""
    if source.name != "tabulate" or reader.name == "contract" or source.output in reader.inputs:
        return False
    made, taken = work_of(source), work_of(reader)
    if made.combine or taken.outer or made.inner != taken.inner:
        return False
    reads = [op for op in taken.body.ops if source.output in op.inputs]
    in_order = all(op.name in READS and op.inputs[1:] == taken.body.parameters for op in reads)
    return in_order and any(op.output in stages_of(reader, definitions)[0].feeds for op in reads)


def merged(sites: Sequence[Op]) -> Op:
    """The sites are in the program's order, and all but the last stream only to the others."""
    head = sites[-1]
    indices, ops = head.regions[0].parameters, list[Op]()
    names, values = dict[Wire, Wire](), dict[Wire, Wire]()
    for site in sites:
        body = site.regions[0]
        names.update(zip(body.parameters, indices, strict=True))
        for op in body.ops:
            if op.name in READS and op.inputs[0] in values:
                names[op.output] = values[op.inputs[0]]
                continue
            more = {ENDS_STAGE: True} if site is not head and op.outputs == body.results else {}
            inputs = tuple(names.get(wire, wire) for wire in op.inputs)
            ops.append(replace(op, inputs=inputs, attributes={**op.attributes, **more}))
        values[site.output] = body.results[-1]
    results = tuple(names.get(wire, wire) for wire in head.regions[0].results)
    return replace(head, regions=(Region(indices, tuple(ops), results),))
