"""The matrix product. With too few rows to repay packing, it reads its operands where they are.

Products whose sides only read memory share one function for each layout.
"""

from dataclasses import replace

from clef.hypergraph.builder import Wires
from clef.hypergraph.dependence import local_wires
from clef.hypergraph.estimate import PRODUCT_STEP
from clef.hypergraph.graph import Function, Op, Region, Wire
from clef.hypergraph.operations import WORK
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.schedule.packing import Operands, Packed, Side
from clef.hypergraph.schedule.reductions import Reductions
from clef.hypergraph.schedule.sweeps import Tile, multiply_add
from clef.hypergraph.sites import REALIZATION
from clef.hypergraph.types import I1, I64, Vector, element_of

# Up to this in each extent, three plain loops take less than preparing anything better.
_TINY = 4


def contract(nests: Nests, op: Op) -> Stored:
    rows, depth, columns = nests[op.inputs]
    element = element_of(op.output.type)
    result = memory.allocate(nests.builder, element, [rows, columns], nests.target)

    def side(region: Region, order: int) -> Side:
        own, step = (nests.friendliness(region, index) for index in region.parameters[::order])
        return Side(lambda *at: nests.at_point(region, at[::order])[0], step > own)

    sides = side(op.regions[0], 1), side(op.regions[1], -1)
    left, right = _view(nests, op.regions[0], 1), _view(nests, op.regions[1], -1)
    if left and right and REALIZATION not in op.attributes:
        _call_shared(nests, _tile(nests, op), left, right, depth, result)
    else:
        multiply(nests, op, *sides, depth, result)
    return result


def multiply(nests: Nests, op: Op, left: Side, right: Side, depth: Wire, result: Stored) -> None:
    """The rows of the result are consecutive in memory."""

    def both(*at: Wire) -> Wires:
        return [left.element(*at), right.element(*at)]

    # The builder shares equal terms, so it is enough to build both sides at one place.
    with nests.nest():
        one, other = nests.builder.region([I64, I64], both).results
    is_symmetric = one is other and result.extents[0] is result.extents[1]
    _multiply(nests, _tile(nests, op), Operands(left, right, depth, is_symmetric), result)


def _tile(nests: Nests, op: Op) -> Tile:
    target, element = nests.target, element_of(op.output.type)
    bits = 0 if op.attributes.get(REALIZATION) == "scalar" else target.vector_bits
    type_ = Vector(element, bits // element.bits) if bits else element
    return Tile(type_, target.tile_rows, target.tile_vectors, target.fused_multiply_add)


def _multiply(nests: Nests, tile: Tile, operands: Operands, result: Stored) -> None:
    builder, (left, right, depth, _) = nests.builder, operands

    def directly(point: Wires) -> None:
        def step(k: Wire, total: Wire) -> Wires:
            factors = left.element(point[0], k), right.element(point[1], k)
            return [multiply_add(builder, tile, *factors, total)]

        (total,) = builder.counted(depth, [builder.constant(0, element_of(tile.type))], step)
        memory.store(builder, result, point, total)

    is_tiny = builder.all_of(*(builder.compare("sle", n, _TINY) for n in (*result.extents, depth)))
    builder.branch(
        is_tiny,
        lambda: memory.each_point(builder, result.extents, directly, independent=False),
        lambda: _by_shape(nests, tile, operands, result),
    )


def _by_shape(nests: Nests, tile: Tile, operands: Operands, result: Stored) -> None:
    builder, element, (left, right, depth, _) = nests.builder, element_of(tile.type), operands
    # Where each sum runs along memory, the columns are outermost, so that each is read once.
    order = -1 if right.is_along_depth else 1

    def with_term(total: Wire, point: Wires, steps: Wires) -> Wire:
        row, column = point[::order]
        factors = left.element(row, steps[0]), right.element(column, steps[0])
        return multiply_add(builder, tile, *factors, total)

    sums = Reductions(
        builder,
        nests.target,
        result.extents[::order],
        [depth],
        element,
        "addf" if element.is_float else "addi",
        lambda _: builder.constant(0, element),
        with_term,
        result,
        lambda point: point[::order],
    )

    def unpacked() -> None:
        with nests.nest():
            (sums.by_rows if right.is_along_depth else sums.by_slices)()

    def by_matrix() -> None:
        is_thin = builder.compare("sle", result.extents[0], 2 * tile.rows)
        builder.branch(is_thin, unpacked, lambda: Packed(nests, tile, operands, result).lower())

    def by_vector() -> None:
        def place(point: Wires) -> Wires:
            return [*point, builder.constant(0)]

        def term(total: Wire, point: Wires, steps: Wires) -> Wire:
            return with_term(total, place(point)[::order], steps)

        with nests.nest():
            replace(sums, extents=result.extents[:1], with_term=term, place=place).by_rows()

    is_vector = builder.compare("eq", result.extents[1], 1)
    is_vector = is_vector if left.is_along_depth else builder.constant(0, I1)
    builder.branch(is_vector, by_vector, by_matrix)


def _view(nests: Nests, side: Region, order: int) -> Stored | None:
    """A side as a matrix in memory, by its own index and the step, if it is only that."""
    builder, read = nests.builder, nests.dependences.definition.get(side.results[0])
    if not (read and read.name == "index" and read in side.ops):
        return None
    forms, array = [*map(nests.dependences.form, read.inputs[1:])], nests.stored[read.inputs[0]]
    inner = local_wires(side).difference(side.parameters)
    if any(not inner.isdisjoint(form.terms) for form in forms):
        return None
    corner = Region(
        side.parameters, tuple(op for op in side.ops if op is not read), read.inputs[1:]
    )
    offset = memory.position(builder, array, nests.at_point(corner, [builder.constant(0)] * 2))
    pairs = [*zip(forms, array.strides, strict=True)]
    strides = (
        builder.plus(*(builder.times(form.terms.get(index, 0), stride) for form, stride in pairs))
        for index in side.parameters[::order]
    )
    return Stored(array.buffer, offset, (), tuple(strides))


def _call_shared(
    nests: Nests, tile: Tile, left: Stored, right: Stored, depth: Wire, result: Stored
) -> None:
    builder, (rows, columns) = nests.builder, result.extents
    is_symmetric = left == right and rows is columns
    units = [[builder.constants.get(each) == 1 for each in side.strides] for side in (left, right)]
    layout = "".join(str(int(each)) for each in (*units[0], *units[1], is_symmetric))
    name = f"product.{element_of(tile.type)}.{layout}"
    inputs = [rows, depth, columns, result.buffer, *left.wires, *right.wires]
    if not any(function.name == name for function in nests.functions):
        inner = Nests(name, Region((), (), ()), nests.target)
        inner.functions, inner.builder.location = nests.functions, builder.location
        own = [inner.builder.parameter(wire.type) for wire in inputs]
        sides = _read(inner, own[4:8], units[0]), _read(inner, own[8:], units[1])
        matrix = memory.dense(inner.builder, own[3], [own[0], own[2]])
        _multiply(inner, tile, Operands(*sides, own[1], is_symmetric), matrix)
        attributes = {"public": False, "no_inline": True}
        nests.functions.append(Function(name, inner.builder.root.close([]), attributes))
    builder.add("call", inputs, (), {"callee": name, WORK: (3, PRODUCT_STEP)})


def _read(nests: Nests, wires: Wires, units: list[bool]) -> Side:
    builder, (buffer, offset, *given) = nests.builder, wires
    strides = (builder.constant(1) if u else each for u, each in zip(units, given, strict=True))
    array = Stored(buffer, offset, (), tuple(strides))
    return Side(lambda *at: nests.shared_load(array, at), units[1] and not units[0], array)
