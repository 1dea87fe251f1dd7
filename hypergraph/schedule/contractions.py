"""Maps that are matrix products, or stacks of them, as `einsum` and `@` on many axes make."""

from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.operations import constant_of
from clef.hypergraph.schedule import memory, products
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests, cone
from clef.hypergraph.schedule.packing import Side
from clef.hypergraph.types import I1

_PRODUCT_OF = {"addf": "mulf", "addi": "muli"}


def lower(nests: Nests, op: Op, reduction: Op, result: Stored) -> bool:
    """It must sum products over one axis; its own axes are stacks, then rows, then columns."""
    builder, body, inner = nests.builder, op.regions[0], reduction.regions[0]
    definition = nests.dependences.definition
    term, is_sum = definition.get(*inner.results), constant_of(reduction.inputs[0], definition) == 0
    if not (is_sum and term in inner.ops and len(inner.parameters) == 1):
        return False
    if term.name != _PRODUCT_OF.get(reduction.attributes["combine"]) or term.output.type is I1:
        return False
    ops = (*(each for each in body.ops if each is not reduction), *inner.ops)
    whole, last = Region((*body.parameters, *inner.parameters), ops, ()), len(body.parameters) - 1
    left, right = sorted(
        (cone(whole, [wire]) for wire in term.inputs), key=lambda side: last in _axes(side)
    )
    on_left, on_right = _axes(left), _axes(right)
    columns = 1 + max(on_left & {*range(last + 1)}, default=-1)
    rows = 1 + max(on_right & {*range(columns)}, default=-1)
    if not rows < columns <= last or last not in on_right:
        return False
    extents = result.extents

    def one_product(stack: list[Wire]) -> None:
        def side(region: Region, first: int, end: int) -> Side:
            def element(own: Wire, step: Wire) -> Wire:
                at = [*stack, *[builder.constant(0)] * (len(extents) - rows), step]
                at[first:end] = memory.unravelled(builder, own, extents[first:end])
                return nests.at_point(region, at)[0]

            own = max(_axes(region) & {*range(first, end)})
            along, across = (nests.friendliness(region, whole.parameters[k]) for k in (-1, own))
            return Side(element, along > across)

        corner = [*stack, *[builder.constant(0)] * (len(extents) - rows)]
        shape = builder.times(*extents[rows:columns]), builder.times(*extents[columns:])
        offset = memory.position(builder, result, corner)
        matrix = Stored(result.buffer, offset, shape, (shape[1], builder.constant(1)))
        sides = side(left, rows, columns), side(right, columns, len(extents))
        products.multiply(nests, op, *sides, nests.new[reduction.inputs[1]], matrix)

    memory.each_point(builder, extents[:rows], one_product)
    return True


def _axes(side: Region) -> set[int]:
    uses = side.uses()
    return {axis for axis, index in enumerate(side.parameters) if uses[index]}
