"""Dense operations as nests of `affine.for`, for polyhedral compilers."""

from collections.abc import Mapping
from functools import partial

from clef.hypergraph.builder import Wires
from clef.hypergraph.dependence import local_wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.operations import WRITES
from clef.hypergraph.schedule import maps, memory, products, updates
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import AT_A_POINT, Nests, cone
from clef.hypergraph.schedule.realize.affine_function import AffineFunction, layout_of
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.types import I1, Array, Scalar, element_of


def obstacle(op: Op, definitions: Mapping[Wire, Op], target: Target) -> str | None:
    if op.name == "scatter" and op.inputs[1:]:
        # MLIR's passes see no dependence between stores that have no map, and reorder them.
        return "two of its points may write one element, in an order that no affine map states"
    for wire in (*op.reads, *op.outputs):
        if not isinstance(wire.type.element if isinstance(wire.type, Array) else wire.type, Scalar):
            return "it works on objects, and a memref holds only numbers"
    for region in op.regions:
        for name in (inner.name for inner in region.walk() if inner.name not in AT_A_POINT):
            return "it calls a function" if name == "call" else f"its body has a `{name}`"
        if not all(isinstance(wire.type, Scalar) for wire in local_wires(region)):
            return "its body chooses or carries a whole array"
    return None


def lower(nests: Nests, op: Op, destination: Stored | None) -> Wire | None:
    """MLIR 22 computes a memref's addresses as unsigned, so no stride may be negative.

    An argument's may be, and then the site runs as ordinary loops.
    """
    builder = nests.builder
    arrays = [nests.stored[wire] for wire in op.reads if isinstance(wire.type, Array)]
    strides = [s for each in arrays if layout_of(nests, each)[1] for s in each.strides]
    results = builder.branch(
        builder.all_of(*(builder.compare("sge", each, 0) for each in dict.fromkeys(strides))),
        lambda: _as_affine(nests, op, destination),
        lambda: _as_ordinary(nests, op, destination),
    )
    return results[0] if results else None


def _as_ordinary(nests: Nests, op: Op, destination: Stored | None) -> Wires:
    if destination is None:
        return nests.rewrite(op)
    if op.name in WRITES:
        updates.update(nests, op, destination)
    else:
        made = (products.contract if op.name == "contract" else maps.tabulate)(nests, op)
        memory.copy(nests.builder, made, destination)
        memory.free(nests.builder, made)
    return []


def _as_affine(nests: Nests, op: Op, destination: Stored | None) -> Wires:
    function = AffineFunction(nests, op)
    if destination is None:
        return function.call(function.rewrite(op))
    if op.name in WRITES:
        _update(nests, function, op, destination)
        return []
    if op.name == "contract":
        _contract(function, op, destination)
    else:
        _fill(nests, function, op.regions[0], op.inputs, destination)
    return function.call([])


def _axes(
    nests: Nests, body: Region, extents: Wires, written: tuple[Stored, Wires]
) -> list[tuple[Wire, Wire]]:
    return [(body.parameters[axis], extents[axis]) for axis in nests.loop_order(body, written)]


def _fill(
    nests: Nests, function: AffineFunction, body: Region, extents: Wires, array: Stored
) -> None:
    function.loops(
        _axes(nests, body, extents, (array, body.parameters)),
        [],
        lambda: function.store(array, body.parameters, *function.evaluate(body)),
    )


def _update(nests: Nests, function: AffineFunction, op: Op, destination: Stored) -> None:
    """Nests of their own first save what it would read after overwriting it."""
    builder, body = nests.builder, op.regions[0]
    extent_of = dict(zip(body.parameters, op.inputs[1:], strict=True))
    saved: dict[Op, tuple[Stored, Wires]] = {}
    omitted: list[Wire] = []
    for each, indices in updates.to_save(nests, op, destination).items():
        extents = [extent_of[index] for index in indices]
        array = memory.allocate(builder, element_of(each.output.type), nests[extents], nests.target)
        part = Region(tuple(indices), cone(body, each.outputs).ops, each.outputs)
        _fill(nests, function, part, extents, array)
        saved[each] = array, indices
        omitted += [extent for index, extent in extent_of.items() if index not in indices]
    function.recall(saved)
    at = body.results[:-1]
    function.loops(
        _axes(nests, body, op.inputs[1:], (destination, at)),
        [],
        lambda: function.store(destination, at, function.evaluate(body)[-1]),
    )
    # If the update is empty, its reads need not be in range.
    has_points = builder.all_of(*(builder.compare("sgt", n, 0) for n in nests[omitted]))
    builder.branch(has_points, partial(function.call, []))
    for array, _ in saved.values():
        memory.free(builder, array)


def _contract(function: AffineFunction, op: Op, result: Stored) -> None:
    """The sums stay in memory, so that the three loops are one band, which can be tiled."""
    builder, type_ = function.builder, element_of(op.output.type)
    (left, right), (rows, depth, columns) = op.regions, op.inputs
    (row, step), (same_step, column) = left.parameters, right.parameters
    integer = ("ori", "andi") if type_ is I1 else ("addi", "muli")
    plus, times = ("addf", "mulf") if type_.is_float else integer

    def accumulate() -> None:
        function.join(same_step, step)
        product = builder.scalar(times, *function.evaluate(left), *function.evaluate(right))
        total = builder.scalar(plus, function.load(result, [row, column], type_), product)
        function.store(result, [row, column], total)

    clear = partial(function.store, result, [row, column], builder.constant(0, type_))
    function.loops([(row, rows), (column, columns)], [], clear)
    function.loops([(row, rows), (step, depth), (column, columns)], [], accumulate)
