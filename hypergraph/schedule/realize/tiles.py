"""Dense operations as `tiles`: the host cuts the points into blocks, and a design works on them.

Sizes are not known until run time, and a design's are fixed. So the host fills buffers with one
launch's blocks, pads the last with zeros, and puts each block's result where it belongs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.operations import READS, WRITES
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.legalise import ONLY_IN_C
from clef.hypergraph.schedule.memory import Stored, unravelled
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.schedule.spatial.cores import product_side
from clef.hypergraph.schedule.spatial.designs import design, host_shapes
from clef.hypergraph.schedule.spatial.placement import COPIES, copies_of
from clef.hypergraph.schedule.spatial.stages import boundary, demands, stages_of, work_of
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.types import I1, REFERENCE, Buffer, element_of, item_of

_PLAIN = frozenset({*SCALAR_OPERATIONS, *READS, "constant", "extent"})
_NESTED = {"reduce": "a reduction among other work", "branch": "a branch"}


def obstacle(op: Op, definitions: Mapping[Wire, Op], target: Target) -> str | None:
    grid = target.tiles
    assert grid
    bodies = op.regions if op.name == "contract" else [work_of(op).body]
    inside = [each for body in bodies for each in body.ops]
    if other := next((each.name for each in inside if each.name not in _PLAIN), None):
        what = _NESTED.get(other, f"the operation `{other}`")
        return f"it holds {what}, and a core runs only arithmetic on streams"
    if any(item_of(each.output.type) == REFERENCE for each in (op, *inside)):
        return "it handles objects, which stay on the host"
    if not bodies[0].parameters:
        return "it has one element"
    if op.name == "contract" and item_of(op.output.type) is I1:
        return "it is a product of booleans"
    (stage,) = stages = stages_of(op, definitions)
    if not (stage.combine or stage.is_product or any(each.inputs for each in stage.ops)):
        return "it only fills or copies"
    if name := next((each.name for each in stage.ops if each.name in ONLY_IN_C), None):
        return f"`{name}` needs the host's C library"
    own, edge = demands(stage, grid), boundary(stages, [0], grid)
    for resource, most in grid.capacities.items():
        if (need := own[resource] + edge[resource]) > most:
            return f"it needs {need} {resource}, and a tile has {most}"
    return None if copies_of(stages, 1, grid) else "the shims have too few channels for its streams"


def lower(nests: Nests, op: Op, destination: Stored | None) -> Wire | None:
    builder, host = nests.builder, _Host(nests, op)
    if destination is None:
        cell = memory.allocate(builder, item_of(op.output.type), (), nests.target)
        host.fold(cell)
        total = memory.load_as(builder, cell, (), op.output.type)
        memory.free(builder, cell)
        return total
    if op.name == "contract":
        host.product(destination)
    elif work_of(op).combine:
        host.fold(destination)
    elif op.name in WRITES and _reads_what_it_wrote(nests, op, destination):
        old = nests.stored[op.inputs[0]]
        saved = memory.allocate(builder, item_of(op.output.type), old.extents, nests.target)
        memory.copy(builder, old, saved)
        nests.stored[op.inputs[0]] = saved
        host.map(destination)
        nests.stored[op.inputs[0]] = old
        memory.free(builder, saved)
    else:
        host.map(destination)
    return None


def _reads_what_it_wrote(nests: Nests, op: Op, destination: Stored) -> bool:
    """Whether a later launch might. A point's own element is read before it is written."""
    array, body = op.inputs[0], op.regions[0]
    return destination.buffer is nests.stored[array].buffer and any(
        op.name == "scatter" or read.inputs[1:] != body.results[:-1]
        for read in body.ops
        if read.name in READS and read.inputs[0] is array
    )


class _Host:
    """A *job* is one block of the site. A launch has a fixed number of *slots* for them."""

    def __init__(self, nests: Nests, op: Op) -> None:
        grid, builder = nests.target.tiles, nests.builder
        assert grid
        self._nests, self._builder, self._op, self._grid = nests, builder, op, grid
        self._stages = stages_of(op, nests.dependences.definition)
        self._name = f"{nests.name}.design{len(nests.functions)}"
        nests.functions.append(design(self._name, op, self._stages, nests.target))
        self._slots = grid.launch_blocks * len(op.attributes[COPIES])
        self._buffers: list[Stored] = []
        for shape in host_shapes(self._stages, grid):
            extents = [builder.constant(self._slots), builder.constant(shape.length)]
            (buffer,) = builder.add("allocate", [builder.times(*extents)], [Buffer(shape.element)])
            self._buffers.append(memory.dense(builder, buffer, extents))
        streams = (feeds for stage in self._stages for feeds in stage.streams)
        self._rows = [
            (feed, replace(buffer, offset=builder.constant(position * grid.block)))
            for feeds, buffer in zip(streams, self._buffers, strict=False)
            for position, feed in enumerate(feeds)
        ]

    def _launches(
        self,
        jobs: Wire,
        pack: Callable[[Wire, Wire], object],
        unpack: Callable[[Wire, Wire], object],
    ) -> None:
        builder, slots = self._builder, self._slots

        def launch(number: Wire) -> None:
            first = builder.times(number, slots)
            used = builder.scalar("minsi", builder.minus(jobs, first), slots)

            def in_slots(action: Callable[[Wire, Wire], object]) -> None:
                self._each(used, lambda slot: action(builder.plus(first, slot), slot))

            in_slots(pack)
            attributes = {"callee": self._name, "tiles": self._cores()}
            builder.add("aie.launch", [each.buffer for each in self._buffers], (), attributes)
            in_slots(unpack)

        self._each(builder.divide_up(jobs, slots), launch)
        for each in self._buffers:
            memory.free(builder, each)

    def _cores(self) -> tuple[object, ...]:
        return tuple(tile for cores, _, _ in self._op.attributes[COPIES] for tile in cores)

    def _each(self, count: Wire | int, body: Callable[[Wire], object]) -> None:
        extents = [self._builder.wire(count)]
        memory.each_point(self._builder, extents, lambda at: body(at[0]), independent=False)

    def _extents(self, wires: Wires) -> list[Wire]:
        return [self._builder.scalar("maxsi", extent, 0) for extent in self._nests[wires]]

    def _at(self, body: Region, wanted: Wires, at: Wires) -> list[Wire]:
        """Pruning drops the arithmetic that is not wanted, which is the cores'."""
        return self._nests.at_point(Region(body.parameters, body.ops, (*wanted,)), at)

    def _put(
        self,
        rows: Sequence[tuple[Wire, Stored]],
        at: Wires,
        real: Wire,
        values: Callable[[], Wires],
    ) -> None:
        builder = self._builder
        given = builder.branch(real, values, lambda: [builder.constant(0, w.type) for w, _ in rows])
        for (_, row), value in zip(rows, given, strict=True):
            memory.store(builder, row, at, value)

    def _result(self, slot: Wire, lane: Wire) -> Wire:
        type_ = self._stages[-1].value.type
        return memory.load_as(self._builder, self._buffers[-1], [slot, lane], type_)

    def _pack(self, slot: Wire, outer: Wires, block: Wire) -> None:
        builder, work, size = self._builder, work_of(self._op), self._grid.block
        inner, feeds = self._extents(work.inner), [feed for feed, _ in self._rows]
        if mask := self._stages[-1].mask:
            self._nests.new[mask] = builder.constant(1, mask.type)

        def lane(k: Wire) -> None:
            number = builder.plus(builder.times(block, size), k)
            at = [*outer, *unravelled(builder, number, inner)]
            real = builder.compare("slt", number, builder.times(*inner))
            self._put(self._rows, [slot, k], real, lambda: self._at(work.body, feeds, at))

        self._each(size, lane)

    def _accumulate(self, array: Stored, at: Wires, combine: str, part: Wire) -> None:
        builder = self._builder
        total = memory.load_as(builder, array, at, part.type)
        memory.store(builder, array, at, builder.scalar(combine, total, part))

    def map(self, destination: Stored) -> None:
        """Results are written in row-major order, as a scatter needs."""
        builder, work, size = self._builder, work_of(self._op), self._grid.block
        extents = self._extents(work.inner)
        points = builder.times(*extents)

        def unpack(job: Wire, slot: Wire) -> None:
            first = builder.times(job, size)

            def lane(k: Wire) -> None:
                at = unravelled(builder, builder.plus(first, k), extents)
                if self._op.name in WRITES:
                    at = self._at(work.body, work.body.results[:-1], at)
                memory.store(builder, destination, at, self._result(slot, k))

            self._each(builder.scalar("minsi", builder.minus(points, first), size), lane)

        jobs = builder.divide_up(points, size)
        self._launches(jobs, lambda job, slot: self._pack(slot, (), job), unpack)

    def fold(self, destination: Stored) -> None:
        """A core folds each block, and the host combines those in order."""
        builder, (_, outer, inner, combine, initial) = self._builder, work_of(self._op)
        assert combine and initial
        blocks = builder.divide_up(builder.times(*self._extents(inner)), self._grid.block)
        space = [*self._extents(outer), blocks]
        memory.fill(builder, destination, self._nests.new[initial])

        def pack(job: Wire, slot: Wire) -> None:
            *at, block = unravelled(builder, job, space)
            self._pack(slot, at, block)

        def unpack(job: Wire, slot: Wire) -> None:
            at = unravelled(builder, job, space)[:-1]
            self._accumulate(destination, at, combine, self._result(slot, builder.constant(0)))

        self._launches(builder.times(*space), pack, unpack)

    def product(self, destination: Stored) -> None:
        """A core multiplies two square blocks, and the host adds those in order."""
        builder, side = self._builder, product_side(self._grid)
        extents, type_ = self._extents(self._op.inputs), element_of(self._op.output.type)
        space = [builder.divide_up(extent, side) for extent in extents]
        memory.fill(builder, destination, builder.constant(0, type_))

        def point(job: Wire, lane: Wire, axes: tuple[int, int]) -> tuple[list[Wire], Wire]:
            corner = unravelled(builder, job, space)
            pairs = zip(axes, unravelled(builder, lane, [builder.constant(side)] * 2), strict=True)
            at = {axis: builder.plus(builder.times(corner[axis], side), k) for axis, k in pairs}
            inside = (builder.compare("slt", k, extents[axis]) for axis, k in at.items())
            return [*at.values()], builder.all_of(*inside)

        def operand(which: int, job: Wire, slot: Wire, lane: Wire) -> None:
            (at, real), body = point(job, lane, (which, which + 1)), self._op.regions[which]
            rows = [self._rows[which]]
            self._put(rows, [slot, lane], real, lambda: self._nests.at_point(body, at))

        def pack(job: Wire, slot: Wire) -> None:
            for which in (0, 1):
                self._each(side * side, partial(operand, which, job, slot))

        def unpack(job: Wire, slot: Wire) -> None:
            def lane(k: Wire) -> None:
                (at, real), add = point(job, k, (0, 2)), "addf" if type_.is_float else "addi"
                part = self._result(slot, k)
                builder.branch(real, lambda: self._accumulate(destination, at, add, part))

            self._each(side * side, lane)

        self._launches(builder.times(*space), pack, unpack)
