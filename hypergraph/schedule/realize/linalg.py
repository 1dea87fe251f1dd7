"""Dense operations as `linalg`: each is a function on tensors, which writes its last argument."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from clef.hypergraph.builder import Wires
from clef.hypergraph.dependence import local_wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.operations import READS
from clef.hypergraph.schedule import memory, updates
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import AT_A_POINT, Nests, cone
from clef.hypergraph.schedule.realize.footprints import Footprints, View, whole
from clef.hypergraph.schedule.realize.tensor_calls import as_precise, call, total_type, unless_empty
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.types import I1, I8, I64, Scalar, element_of, item_of

# Sums of products, by the result's rank and the loops that each factor follows.
_PRODUCTS = {
    (0, (0,), (0,)): "linalg.dot",
    (1, (0, 1), (1,)): "linalg.matvec",
    (1, (1,), (1, 0)): "linalg.vecmat",
    (2, (0, 2), (2, 1)): "linalg.matmul",
}


def obstacle(op: Op, definitions: Mapping[Wire, Op], target: Target) -> str | None:
    if op.name in ("update", "scatter") and not op.inputs[1:]:
        return None
    if op.name == "scatter":
        return "its writes may collide, and linalg gives them no order"
    if not isinstance(item_of(op.output.type), Scalar):
        return "its elements are objects"
    if op.name == "contract" and item_of(op.output.type) is I1:
        return "it is a product of booleans"
    for each in (each for region in op.regions for each in region.walk()):
        if each.name not in AT_A_POINT:
            return f"each element needs a `{each.name}`"
        if not all(isinstance(wire.type, Scalar) for wire in each.outputs):
            return "each element needs an array or an object of its own"
    body = op.regions[0]
    written = Footprints(body.parameters, body.ops, local_wires(body)).axes(body.results[:-1])
    return "the places that it writes are not affine in its indices" if written is None else None


def lower(nests: Nests, op: Op, destination: Stored | None) -> Wire | None:
    builder, body = nests.builder, op.regions[0]
    if destination is None:
        cell = memory.allocate(builder, total_type(op), (), nests.target)
        _Site(nests, Region((), (op,), op.outputs), ()).write(whole(builder, cell))
        value = memory.load(builder, cell, ())
        memory.free(builder, cell)
        return as_precise(builder, memory.loaded_as(builder, value, op.output.type), op.output.type)
    if op.name == "tabulate":
        _Site(nests, body, destination.extents).write(whole(builder, destination))
    elif op.name == "contract":
        _contract(nests, op, destination)
    elif op.inputs[1:]:
        _update(nests, op, destination)
    else:
        updates.update(nests, op, destination)  # one element
    return None


def _update(nests: Nests, op: Op, destination: Stored) -> None:
    builder, body, extents = nests.builder, op.regions[0], nests[op.inputs[1:]]
    site, dependences = _Site(nests, body, extents), nests.dependences
    view = site.view(destination, body.results[:-1], body.parameters)
    in_place = destination.buffer is nests.stored[op.inputs[0]].buffer
    reads = [e for e in body.walk() if in_place and e.name in READS and e.inputs[0] is op.inputs[0]]

    # A reduction keeps its running total where the old element was.
    direct = [] if site.reduction else [read for read in reads if read in body.ops]
    own = [read for read in direct if dependences.coincide(read.inputs[1:], body.results[:-1])]
    written, local = dependences.access(op), local_wires(body)
    others = (dependences.access(read) for read in reads if read not in own)
    if not any(dependences.collide(written, read, local, None) for read in others):
        return site.write(view, own)

    def through_a_copy() -> None:
        copy = whole(builder, memory.allocate(builder, view.type.element, extents, nests.target))
        site.write(copy)
        _named(nests, "linalg.copy", [copy], view)
        memory.free(builder, copy.stored)

    return unless_empty(builder, extents, through_a_copy, tuple)


def _contract(nests: Nests, op: Op, destination: Stored) -> None:
    builder, extents, element = nests.builder, nests[op.inputs], element_of(op.output.type)
    result, zero = whole(builder, destination), builder.constant(0, element)

    def product() -> None:
        factors, computed = [], []
        for at, region in enumerate(op.regions):
            site = _Site(nests, region, extents[at : at + 2])
            read = next((each for each in site.reads if each.outputs == region.results), None)
            if read and len(site.reads[read]) == 2:
                factors.append(site.read_view(read, region.parameters))
                continue
            computed.append(memory.allocate(builder, element, extents[at : at + 2], nests.target))
            factors.append(whole(builder, computed[-1]))
            site.write(factors[-1])
        _named(nests, "linalg.matmul", factors, result, zero)
        for array in computed:
            memory.free(builder, array)

    unless_empty(builder, extents, product, lambda: memory.fill(builder, destination, zero))


class _Function(Nests):
    """A function under construction. It reads arrays that it has no view of by `tensor.extract`."""

    def __init__(self, outer: Nests, body: Region) -> None:
        super().__init__(outer.name, body, outer.target)
        self.builder.location = outer.builder.location
        self._outer = outer
        self._arguments: list[View | Wire] = []

    def take(self, argument: View | Wire) -> Wire:
        builder, known = self.builder, self._outer.builder.constants
        if isinstance(argument, Wire) and argument in known:
            return builder.constant(known[argument], argument.type)
        self._arguments.append(argument)
        return builder.parameter(argument.type)

    def capture(self, body: Region) -> None:
        outer, builder = self._outer, self._outer.builder
        for op in body.walk():
            if op.name == "extent":
                extents = outer.stored[op.inputs[0]].extents
                self.new[op.output] = self.take(extents[op.attributes["axis"]])
            elif op.name in READS and op.inputs[0] not in self.new:
                array = outer.stored[op.inputs[0]]
                # A read after a failed check may touch the first element along an empty axis.
                room = tuple(builder.scalar("maxsi", n, 1) for n in array.extents)
                padded = Stored(array.buffer, array.offset, room, array.strides)
                self.new[op.inputs[0]] = self.take(whole(builder, padded))
        for wire in body.captures:
            if isinstance(wire.type, Scalar):
                self.new[wire] = self.take(outer.new[wire])

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op.name in READS:
            inputs = self[op.inputs]
            (value,) = self.builder.add("tensor.extract", inputs, [element_of(inputs[0].type)])
            return [memory.loaded_as(self.builder, value, op.output.type)]
        return self[op.outputs] if op.name == "extent" else super().rewrite(op)

    def finish(
        self, destination: View, initial: Wire | None, compute: Callable[[Wire], Wires]
    ) -> None:
        """`compute` takes the destination, after that is filled with any initial value."""
        if initial:
            # In a function of its own, since IREE cannot fill an argument and then reduce into it.
            _named(self._outer, "linalg.fill", [initial], destination)
        body = self.builder.root.close(compute(self.builder.parameter(destination.type)))
        call(self._outer, "linalg", body, self._arguments, destination)


def _named(
    nests: Nests,
    name: str,
    operands: Sequence[View | Wire],
    destination: View,
    initial: Wire | None = None,
    **attributes: object,
) -> None:
    function = _Function(nests, Region((), (), ()))
    builder = function.builder
    inputs = [memory.as_stored(builder, function.take(each)) for each in operands]
    function.finish(
        destination, initial, lambda out: builder.add(name, [*inputs, out], [out.type], attributes)
    )


@dataclass
class _Site:
    """The last result of a region, at each of its points."""

    nests: Nests
    body: Region
    extents: Wires

    @cached_property
    def reduction(self) -> Op | None:
        """The one that gives each element, if its loops can be the operation's own."""
        ops = cone(self.body, self.body.results[-1:]).ops
        if not ops or ops[-1].name != "reduce" or any(op.regions for op in ops[:-1]):
            return None
        return ops[-1] if local_wires(self.body).isdisjoint(ops[-1].inputs) else None

    @cached_property
    def _flat(self) -> Region:
        """One step of the innermost loop."""
        if self.reduction is None:
            return self.body
        inner = self.reduction.regions[0]
        ops = (*(op for op in self.body.ops if op is not self.reduction), *inner.ops)
        return Region((*self.body.parameters, *inner.parameters), ops, inner.results)

    @cached_property
    def _extents(self) -> dict[Wire, Wire]:
        inner = self.nests[self.reduction.inputs[1:]] if self.reduction else []
        return dict(zip(self._flat.parameters, [*self.extents, *inner], strict=True))

    @cached_property
    def _footprints(self) -> Footprints:
        return Footprints(self._flat.parameters, self._flat.ops, local_wires(self.body))

    @cached_property
    def reads(self) -> dict[Op, tuple[Wire, ...]]:
        """The affine reads that every point makes, with the indices that each follows."""
        ops = cone(self._flat, self._flat.results[-1:]).ops
        return {op: axes for op in ops if (axes := self._footprints.read_axes(op)) is not None}

    def view(self, array: Stored, coordinates: Wires, axes: Wires) -> View:
        return self._footprints.view(self.nests, array, coordinates, axes, self._extents)

    def read_view(self, read: Op, axes: Wires) -> View:
        return self.view(self.nests.stored[read.inputs[0]], read.inputs[1:], axes)

    def write(self, destination: View, own: Sequence[Op] = ()) -> None:
        """The reads in `own` are of the element that is being written."""
        builder = self.nests.builder
        initial = self.nests.new[self.reduction.inputs[0]] if self.reduction else None
        initial = initial and as_precise(builder, initial, destination.type.element)

        def with_no_points() -> None:
            if initial:
                memory.fill(builder, destination.stored, initial)

        write = partial(self._write, destination, initial, own)
        unless_empty(builder, [*self._extents.values()], write, with_no_points)

    def _write(self, destination: View, initial: Wire | None, own: Sequence[Op]) -> None:
        nests, indices, value = self.nests, self._flat.parameters, self._flat.results[-1]
        rest = cone(self._flat, [value], self.reads.keys() | own)
        used = {value, *(wire for op in rest.ops for wire in op.reads)}
        reads = {op: axes for op, axes in self.reads.items() if op not in own and op.output in used}
        views = {op.output: self.read_view(op, axes) for op, axes in reads.items()}
        maps = {op.output: tuple(map(indices.index, axes)) for op, axes in reads.items()}
        rank = len(self.extents)
        if initial is None and value not in local_wires(self.body):
            return _named(nests, "linalg.fill", [nests.new[value]], destination)
        if initial is None and value in maps and len(maps[value]) == rank:
            order = tuple(map(maps[value].index, range(rank)))
            if order == tuple(range(rank)):
                return _named(nests, "linalg.copy", [views[value]], destination)
            return _named(nests, "linalg.transpose", [views[value]], destination, permutation=order)
        if self._is_sum_of_products(rest) and maps.keys() == set(factors := rest.ops[0].inputs):
            for left, right in (factors, factors[::-1]):
                if name := _PRODUCTS.get((rank, maps[left], maps[right])):
                    return _named(nests, name, [views[left], views[right]], destination, initial)
        # Every loop takes its extent from some operand, and the destination has no reduced axis.
        for at in sorted({*range(rank, len(indices))}.difference(*maps.values())):
            views[idle := Wire(I8)], maps[idle] = self._idle(indices[at]), (at,)
        return self._generic(rest, views, maps, destination, initial, own)

    def _is_sum_of_products(self, rest: Region) -> bool:
        if not self.reduction or rest.results[0].type is I1:
            return False
        names = [self.reduction.attributes["combine"], *(op.name for op in rest.ops)]
        return len(self.reduction.inputs) == 2 and names in (["addf", "mulf"], ["addi", "muli"])

    def _idle(self, index: Wire) -> View:
        """One byte, seen as often as the index has values."""
        builder = self.nests.builder
        byte = builder.pure("data", (), memory.buffer_of(I8), {"values": (0,)})
        zero = builder.constant(0)
        return whole(builder, Stored(byte, zero, (self._extents[index],), (zero,)))

    def _generic(
        self,
        rest: Region,
        views: Mapping[Wire, View],
        maps: Mapping[Wire, tuple[int, ...]],
        destination: View,
        initial: Wire | None,
        own: Sequence[Op],
    ) -> None:
        indices, rank = rest.parameters, len(self.extents)
        used = {*rest.results, *(wire for op in rest.ops for wire in op.reads)}
        given = (*views, *(op.output for op in own))
        function = _Function(self.nests, rest)
        builder, inputs = function.builder, [*map(function.take, views.values())]
        function.capture(Region((*indices, *given), rest.ops, rest.results))

        def point(*elements: Wire) -> Wires:
            for wire, element in zip(
                given, [*elements[:-1], *elements[-1:] * len(own)], strict=True
            ):
                function.new[wire] = memory.loaded_as(builder, element, wire.type)
            for at, index in enumerate(indices):
                if index in used:
                    (function.new[index],) = builder.add("linalg.index", (), [I64], {"loop": at})
            (value,) = function.at_point(Region((), rest.ops, rest.results), ())
            if self.reduction:
                total = memory.loaded_as(builder, elements[-1], value.type)
                term = as_precise(builder, value, total.type)
                value = builder.scalar(self.reduction.attributes["combine"], total, term)
            return [memory.as_stored(builder, value)]

        def generic(out: Wire) -> Wires:
            region = builder.region([element_of(each.type) for each in (*inputs, out)], point)
            attributes = {
                "maps": (*maps.values(), tuple(range(rank))),
                "iterators": ("parallel",) * rank + ("reduction",) * (len(indices) - rank),
            }
            return builder.add("linalg.generic", [*inputs, out], [out.type], attributes, [region])

        function.finish(destination, initial, generic)
