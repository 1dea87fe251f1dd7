"""Dense operations as `tosa`: each is a function of whole-tensor operations, and nothing else.

All its tensors have one rank: an axis for each index of the site, and more for its reductions.
A value has the size 1 along those that it does not depend on, and TOSA broadcasts it.
"""

from collections.abc import Iterator, Mapping, Sequence

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.dependence import local_wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.scalars import identity_of
from clef.hypergraph.schedule import memory, updates
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.schedule.realize.footprints import Footprints, View
from clef.hypergraph.schedule.realize.tensor_calls import call, unless_empty
from clef.hypergraph.schedule.realize.tosa_arithmetic import ELEMENTWISE, REDUCTIONS, Arithmetic
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.types import I1, Scalar, State, Tensor, element_of, item_of

# The attribute of a site that says which version of TOSA to write.
VERSION = "tosa"
_HIGHEST_RANK = 6
_FOLDED = ("addf", "subf", "mulf", "reduce")
# These go through a reciprocal, so 49 / 49 is just under 1, which a step would turn into 0.
_ROUNDED_TWICE = ("divf", "sqrt")
_STEPS = ("floor", "ceil", "trunc", "roundeven", "remf", "cmpf", "fptosi", "fptoui")


def obstacle(op: Op, definitions: Mapping[Wire, Op], target: Target) -> str | None:
    if op.name in ("update", "scatter") and not op.inputs[1:]:
        return None
    if op.name == "scatter":
        return "its writes may collide"
    if not _is_float(op.output):
        return "its elements are not floats"
    for region in _regions(op):
        expression = _Expression(region)
        if cause := next(expression.obstacles(definitions), None):
            return cause
        if op.name == "contract" and expression.rank > 2:
            return "a factor has a reduction in it"
    if _reaches_a_step(op, definitions):
        return "a quotient or a root of it is rounded or compared, and TOSA's are not exact"
    last = op.regions[0].results[-1]
    source = definitions.get(last)
    is_moved = op.name in ("tabulate", "update") and source and source.name == "index"
    return "it only moves elements" if is_moved else None


def _reaches_a_step(site: Op, definitions: Mapping[Wire, Op]) -> bool:
    """Follows the site's quotients and roots through the whole function that it is in."""
    inner = (op for region in site.regions for op in region.walk())
    inexact, count = {op.output for op in inner if op.name in _ROUNDED_TWICE}, 0
    while len(inexact) > count:
        count = len(inexact)
        for op in dict.fromkeys(definitions.values()):
            if inexact.isdisjoint([*op.inputs, *(w for each in op.regions for w in each.results)]):
                continue
            if op.name in _STEPS:
                return True
            carried = (wire for each in op.regions for wire in each.parameters)
            inexact.update(filter(_is_float, [*op.outputs, *carried]))
    return False


def _is_float(wire: Wire) -> bool:
    item = None if isinstance(wire.type, State) else item_of(wire.type)
    return isinstance(item, Scalar) and item.is_float


def _regions(op: Op) -> Sequence[Region]:
    return [Region((), (op,), op.outputs)] if op.name == "reduce" else op.regions


class _Expression:
    """The last result of a region, as an operation on tensors for each one on scalars."""

    def __init__(self, region: Region) -> None:
        self.region, self.local = region, local_wires(region)
        self.axis = {index: at for at, index in enumerate(region.parameters)}
        self.reductions: list[Op] = []
        everything = [*self._flattened(region, len(self.axis))]
        self.rank = max(self.axis.values()) + 1
        self.footprints = Footprints([*self.axis], everything, self.local)
        wanted, self.ops = {region.results[-1]}, list[Op]()
        for op in reversed(everything):
            if not wanted.isdisjoint(op.outputs):
                self.ops.insert(0, op)
                wanted.update(() if op.name == "index" else _operands(op))

    def _flattened(self, region: Region, depth: int) -> Iterator[Op]:
        for op in region.ops:
            if op.name == "reduce":
                indices = op.regions[0].parameters
                self.axis |= {index: depth + at for at, index in enumerate(indices)}
                self.reductions.append(op)
                yield from self._flattened(op.regions[0], depth + len(indices))
            yield op

    def obstacles(self, definitions: Mapping[Wire, Op]) -> Iterator[str]:
        """Only the first is to be relied on."""
        if self.rank > _HIGHEST_RANK:
            yield f"it needs more than {_HIGHEST_RANK} axes"
        if self.footprints.axes(self.region.results[:-1]) is None:
            yield "the places that it writes are not affine in its indices"
        if not all(self.local.isdisjoint(op.inputs[1:]) for op in self.reductions):
            yield "the length of a reduction varies"
        follows: dict[Wire, set[Wire]] = {}
        for op in self.ops:
            if op.name in ("index", "gather"):
                if (axes := self.footprints.read_axes(op)) is None:
                    yield "it reads at places that are not affine in its indices"
                if not _is_float(op.output):
                    yield "it reads elements that are not floats"
                follows[op.output] = set(axes or ())
                continue
            name = op.attributes["combine"] if op.name == "reduce" else op.name
            if name not in (REDUCTIONS if op.name == "reduce" else ELEMENTWISE):
                yield f"it needs `{name}`, which has no counterpart on TOSA's floats"
            if not all(_is_float(w) or (w.type is I1 and w in follows) for w in _operands(op)):
                yield "it computes with values that are not floats"
            source = definitions.get(op.inputs[0])
            if source and {op.name, source.name} == {"exp", "log"}:
                yield "MLIR 19 folds `exp` with `log`, and loses their NaNs and infinities"
            follows[op.output] = set().union(*(follows.get(wire, ()) for wire in _operands(op)))
            for region in op.regions:
                if not follows.get(region.results[0], set()).issuperset(region.parameters):
                    yield "the terms of a reduction are the same along an axis"
                follows[op.output].difference_update(region.parameters)
        if follows.get(self.region.results[-1]) != set(self.region.parameters):
            yield "its elements are the same along an axis"


def _operands(op: Op) -> Wires:
    return [op.inputs[0], *op.regions[0].results] if op.name == "reduce" else op.inputs


class _Function:
    def __init__(self, nests: Nests, op: Op) -> None:
        self._nests, self.builder = nests, Builder()
        self.builder.location = op.location
        self.arithmetic = Arithmetic(self.builder, op.attributes[VERSION])
        self._arguments: list[View] = []
        self._cells: list[Stored] = []

    def value(self, expression: _Expression, extents: Mapping[Wire, Wire], leading: int) -> Wire:
        """With so many axes of size 1 before its own."""
        nests, rank = self._nests, leading + expression.rank
        tensors: dict[Wire, Wire] = {}

        def operand(wire: Wire, op: Op) -> Wire:
            if wire in tensors:
                return tensors[wire]
            known = nests.builder.constants.get(nests.new[wire])
            # MLIR folds arithmetic with 0 and 1 as if there were no NaNs or infinities.
            folds = op.name == "divf" or (op.name in _FOLDED and known in (0, 1))
            if known is not None and not folds:
                return self.arithmetic.constant(known, element_of(wire.type), rank)
            return self._scalar(nests.new[wire], rank)

        for op in expression.ops:
            if op.name == "index":
                places = {expression.axis[i]: i for i in expression.footprints.read_axes(op) or ()}
                axes = [places.get(at - leading) for at in range(rank)]
                array = nests.stored[op.inputs[0]]
                view = expression.footprints.view(nests, array, op.inputs[1:], axes, extents)
                result = self._take(view)
            elif op.name == "reduce":
                (inner,), name = op.regions, op.attributes["combine"]
                result = tensors[inner.results[0]]
                for index in inner.parameters:
                    result = self.arithmetic.reduce(name, result, leading + expression.axis[index])
                known = nests.builder.constants.get(nests.new.get(op.inputs[0], op.output))
                if known != identity_of(name, element_of(op.output.type)):
                    result = self.arithmetic.apply(name, operand(op.inputs[0], op), result)
            else:
                result = self.arithmetic.of(op, [operand(wire, op) for wire in op.inputs])
            tensors[op.output] = result
        return tensors[expression.region.results[-1]]

    def _take(self, view: View) -> Wire:
        self._arguments.append(view)
        return self.builder.parameter(view.type)

    def _scalar(self, value: Wire, rank: int) -> Wire:
        builder, element = self._nests.builder, element_of(value.type)
        cell = memory.allocate(builder, element, [builder.constant(1)] * rank, self._nests.target)
        memory.store(builder, cell, [builder.constant(0)] * rank, value)
        self._cells.append(cell)
        return self._take(View(cell, Tensor(element, "1" * rank), True))

    def finish(self, result: Wire, destination: View) -> None:
        call(self._nests, "tosa", self.builder.root.close([result]), self._arguments, destination)
        for cell in self._cells:
            memory.free(self._nests.builder, cell)


def lower(nests: Nests, op: Op, destination: Stored | None) -> Wire | None:
    builder, is_write = nests.builder, op.name in ("update", "scatter")
    if destination and is_write and not op.inputs[1:]:
        updates.update(nests, op, destination)  # one element
        return None
    result = destination or memory.allocate(builder, element_of(op.output.type), (), nests.target)
    if op.name == "contract":
        _contract(nests, op, result)
    else:
        _map(nests, op, result)
    if destination:
        return None
    value = memory.load(builder, result, ())
    memory.free(builder, result)
    return value


def _map(nests: Nests, op: Op, destination: Stored) -> None:
    builder, (body,) = nests.builder, _regions(op)
    expression, is_update = _Expression(body), op.name == "update"
    own = nests[op.inputs[1:]] if is_update else destination.extents
    extents = dict(zip(body.parameters, own, strict=True))
    for each in expression.reductions:
        extents.update(zip(each.regions[0].parameters, nests[each.inputs[1:]], strict=True))

    def on_tensors() -> None:
        # The result is a new tensor, so every read is over before the first write.
        function = _Function(nests, op)
        axes = [*body.parameters, *[None] * (expression.rank - len(own))]
        places = body.results[:-1] if is_update else body.parameters
        view = expression.footprints.view(nests, destination, places, axes, extents)
        function.finish(function.value(expression, extents, 0), view)

    def with_an_empty_reduction() -> None:
        if is_update:
            return updates.update(nests, op, destination)
        return memory.each_point(
            builder,
            own,
            lambda at: memory.store(builder, destination, at, nests.at_point(body, at)[0]),
        )

    otherwise = with_an_empty_reduction if expression.reductions else tuple
    unless_empty(builder, [*extents.values()], on_tensors, otherwise)


def _contract(nests: Nests, op: Op, destination: Stored) -> None:
    builder, extents, element = nests.builder, nests[op.inputs], element_of(op.output.type)

    def on_tensors() -> None:
        function, one = _Function(nests, op), builder.constant(1)
        factors = [
            function.value(
                _Expression(each), dict(zip(each.parameters, extents[at:], strict=False)), 1
            )
            for at, each in enumerate(op.regions)
        ]
        batch = memory.dense(builder, destination.buffer, [one, *destination.extents])
        function.finish(
            function.arithmetic.matmul(*factors), View(batch, Tensor(element, "1??"), True)
        )

    def zeros() -> None:
        memory.fill(builder, destination, builder.constant(0, element))

    unless_empty(builder, extents, on_tensors, zeros)
