"""`tensor` and `linalg` as dense operations. Each gives None for a form that it must keep."""

import re
from collections.abc import Callable, Sequence

from clef.frontends.mlir import arithmetic
from clef.frontends.mlir.frame import Frame
from clef.frontends.mlir.generic import Block, Operation
from clef.hypergraph import arrays
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Region, Wire
from clef.hypergraph.modules import shape_in
from clef.hypergraph.types import I64, Array, Scalar, element_of

_MAP = re.compile(r"affine_map<\(([^)]*)\)(\[[^\]]*\])? -> \((.*?)\)>")
_ZEROS = re.compile(r"dense<(0|0\.0+e\+00)> :")
# For each operand of a structured operation, the loop that each of its axes follows.
type _Maps = list[list[int]]


def _body(frame: Frame, rank: int, point: Callable[..., Wires]) -> Region:
    state, frame.state, place = frame.state, None, frame.builder.location
    region = frame.builder.region([I64] * rank, point)
    frame.state, frame.builder.location = state, place
    return region


def _tabulate(frame: Frame, extents: Wires, element: Callable[..., Wire]) -> Wires:
    body = _body(frame, len(extents), lambda *at: [element(*at)])
    type_ = Array(element_of(body.results[0].type), len(extents))
    return frame.builder.add("tabulate", extents, [type_], None, [body])


def _overwrite(frame: Frame, name: str, element: Callable[..., Wire]) -> Wires:
    """What a loop carries is written in place, or the output could not be bufferized as it is."""
    if (old := frame.values[name]) not in frame.carried:
        return _tabulate(frame, frame.extents(name), element)
    extents = frame.extents(name)
    body = _body(frame, len(extents), lambda *at: [*at, element(*at)])
    outputs = frame.builder.add("update", [old, *extents], [old.type], None, [body])
    frame.carried.update(outputs)
    return outputs


def _read(frame: Frame, value: Wire, at: Wires) -> Wire:
    return value if isinstance(value.type, Scalar) else arrays.element(frame.builder, value, *at)


def _new_extents(frame: Frame, op: Operation, sizes: Sequence[str]) -> Wires:
    given, shape = iter(frame[sizes]), shape_in(op.result_types[0])
    return [next(given) if size == "?" else frame.builder.constant(int(size)) for size in shape]


def empty(frame: Frame, op: Operation) -> Wires:
    unset = frame.builder.pure("undefined", (), element_of(frame.type_of(op.result_types[0])))
    frame.zeros.update(
        made := _tabulate(frame, _new_extents(frame, op, op.operands), lambda *_: unset)
    )
    return made


def poison(frame: Frame, op: Operation) -> Wires:
    """`lift-cf-to-scf` makes these, and MLIR cannot bufferize them."""
    sizes = [int(size.replace("?", "0")) for size in shape_in(op.result_types[0])]
    unset = frame.builder.pure("undefined", (), element_of(frame.type_of(op.result_types[0])))
    return _tabulate(frame, [*map(frame.builder.constant, sizes)], lambda *_: unset)


def splat(frame: Frame, op: Operation) -> Wires:
    value = frame.values[op.operands[0]]
    return _tabulate(frame, _new_extents(frame, op, op.operands[1:]), lambda *_: value)


def generate(frame: Frame, op: Operation) -> Wires | None:
    if not _is_scalar_code(frame, block := op.regions[0][0]):
        return None
    extents = _new_extents(frame, op, op.operands)
    return _tabulate(frame, extents, lambda *at: frame.run(block, at)[0])


def dim(frame: Frame, op: Operation) -> Wires | None:
    axis = frame.builder.constants.get(frame.values[op.operands[1]], -1)
    return frame.extents(op.operands[0])[axis : axis + 1] or None if axis >= 0 else None


def extract(frame: Frame, op: Operation) -> Wires:
    array, *at = frame[op.operands]
    return [_read(frame, array, at)]


def insert(frame: Frame, op: Operation) -> Wires:
    value, array, *at = frame[op.operands]
    outputs = [arrays.updated(frame.builder, array, *at, value)]
    frame.carried.update(outputs if array in frame.carried else ())
    return outputs


def cast(frame: Frame, op: Operation) -> Wires | None:
    """One that tells a size is kept, so that the output knows that size too."""
    pairs = zip(shape_in(op.operand_types[0]), shape_in(op.result_types[0]), strict=True)
    return frame[op.operands] if all(new in (old, "?") for old, new in pairs) else None


def constant(frame: Frame, op: Operation) -> Wires:
    outputs = frame.keep(op, pure=True)
    frame.zeros.update(outputs if _ZEROS.match(op.attributes["value"]) else ())
    return outputs


def elementwise(frame: Frame, op: Operation) -> Wires | None:
    """`arith` and `math` on whole tensors."""
    if not arithmetic.own_name(op) or not op.attributes.keys() <= arithmetic.UNDERSTOOD:
        return None
    if op.name == "arith.cmpf" and not arithmetic.order_of(op):
        return None
    inputs, result = frame[op.operands], element_of(frame.type_of(op.result_types[0]))
    if not frame.carried.isdisjoint(inputs):
        return None

    def element(*at: Wire) -> Wire:
        value = arithmetic.scalar(frame, op, [_read(frame, each, at) for each in inputs], result)
        assert value
        return value

    return _tabulate(frame, frame.extents(op.operands[-1]), element)


def _is_scalar_code(frame: Frame, block: Block) -> bool:
    def is_scalar(op: Operation) -> bool:
        types = (frame.type_of(text) for text in op.result_types)
        is_plain = arithmetic.is_pure(op) or arithmetic.own_name(op)
        return bool(is_plain) and not op.regions and all(isinstance(t, Scalar) for t in types)

    return all(map(is_scalar, block.operations[:-1]))


def _maps(op: Operation, ranks: Sequence[int]) -> _Maps | None:
    """None unless each axis follows one loop."""
    whole = [*range(ranks[-1])]
    if op.name == "linalg.map":
        return [whole] * len(ranks)
    if op.name == "linalg.transpose":
        return [[op.numbers("permutation").index(axis) for axis in whole], whole]
    if op.name == "linalg.broadcast":
        return [[axis for axis in whole if axis not in op.numbers("dimensions")], whole]
    if op.name in ("linalg.fill", "linalg.copy"):
        return [whole[:rank] for rank in ranks]
    given = op.attributes.get("indexing_maps") or op.attributes.get("linalg.memoized_indexing_maps")
    listed: list[list[str]] = [
        found[2].split(", ") if found[2] else [] for found in _MAP.findall(given or "")
    ]
    if len(listed) != len(ranks) or not all(re.fullmatch(r"d\d+", e) for m in listed for e in m):
        return None
    return [[int(each[1:]) for each in one] for one in listed]


def structured(frame: Frame, op: Operation) -> Wires | None:
    """A map, or a matrix product."""
    inputs = frame[op.operands]
    maps = _maps(op, [getattr(wire.type, "rank", 0) for wire in inputs])
    if not maps or len(op.regions) != 1 or not _is_scalar_code(frame, block := op.regions[0][0]):
        return None
    if "library_call" in op.attributes or any(each.is_marked for each in block.operations):
        return None
    loops = {loop for one in maps for loop in one}
    if len(maps[-1]) != len({*maps[-1]}) or loops != {*maps[-1]}:
        return _product(frame, op, maps)

    def element(*at: Wire) -> Wire:
        index = dict(zip(maps[-1], at, strict=True))
        for name, wire, one in zip(block.arguments, inputs, maps, strict=False):
            frame.values[name] = _read(frame, wire, [index[loop] for loop in one])
        for each in block.operations[:-1]:
            if each.name == "linalg.index":
                frame.values[each.results[0]] = index[each.number("dim")]
            else:
                frame.add(each)
        return frame.values[block.operations[-1].operands[0]]

    outputs = _overwrite(frame, op.operands[-1], element)
    if op.name == "linalg.fill" and repr(frame.builder.constants.get(inputs[0])) in ("0", "0.0"):
        frame.zeros.update(outputs)
    return outputs


def _product(frame: Frame, op: Operation, maps: _Maps) -> Wires | None:
    inputs, block, builder = frame[op.operands], op.regions[0][0], frame.builder
    element, sets = element_of(inputs[-1].type), [{*one} for one in maps]
    add, multiply = ("addf", "mulf") if element.is_float else ("addi", "muli")
    if [*map(len, maps)] != [2] * 3 or len(block.operations) != 3 or inputs[2] in frame.carried:
        return None
    (product, total, ending), (left, right, old) = block.operations, block.arguments
    (row, column), inner = maps[2], sets[0] - sets[2]
    if not (
        len(inner) == 1
        and row != column
        and sets[:2] == [{row, *inner}, {column, *inner}]
        and (product.name, sorted(product.operands)) == (f"arith.{multiply}", sorted([left, right]))
        and (total.name, {*total.operands}) == (f"arith.{add}", {old, *product.results})
        and ending.operands == total.results
        and element.bits > 1
        # Adding a float afterwards would round differently.
        and (inputs[2] in frame.zeros or not element.is_float)
    ):
        return None
    (depth,) = inner
    sizes: dict[int, Wire] = {}
    for name, one in zip(op.operands, maps, strict=True):
        for loop, extent in zip(one, frame.extents(name), strict=True):
            sizes[loop] = extent if extent in builder.constants else sizes.get(loop, extent)

    def side(at: int, loops: Sequence[int]) -> Region:
        return _body(
            frame,
            2,
            lambda *own: [_read(frame, inputs[at], [own[loops.index(k)] for k in maps[at]])],
        )

    sides = [side(0, [row, depth]), side(1, [depth, column])]
    extents = [sizes[loop] for loop in (row, depth, column)]
    (result,) = builder.add("contract", extents, [inputs[2].type], None, sides)
    if inputs[2] in frame.zeros:
        return [result]
    return _tabulate(
        frame,
        extents[::2],
        lambda *at: builder.scalar(add, _read(frame, inputs[2], at), _read(frame, result, at)),
    )


TRANSLATIONS: dict[str, Callable[[Frame, Operation], Wires | None]] = {
    "arith.constant": constant,
    "ub.poison": poison,
    **{f"tensor.{f.__name__}": f for f in (empty, splat, generate, dim, extract, insert, cast)},
}
