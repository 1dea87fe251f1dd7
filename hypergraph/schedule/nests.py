"""What the lowering of every dense operation shares: reads, reductions and the order of loops."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager

from clef.hypergraph.builder import Scope, Wires
from clef.hypergraph.dependence import Dependences
from clef.hypergraph.graph import Attributes, Function, Op, Region, Wire
from clef.hypergraph.operations import LOOPS, READS, STRETCHED
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.types import item_of

# What the code for one element may hold, at any depth, with no help from the pass on buffers.
AT_A_POINT = {
    *SCALAR_OPERATIONS, *READS, *LOOPS, "branch", "reduce", "extent",
    "constant", "undefined", "bitcast", "check", "first_failure", "failed",
}  # fmt: skip


class Nests(Rewriter):
    def __init__(self, name: str, body: Region, target: Target) -> None:
        super().__init__()
        self.target = target
        self.stored: dict[Wire, Stored] = {}
        self.functions: list[Function] = []  # that a realization adds to the program
        self.name = name
        self.dependences = Dependences(body)
        self._nest: tuple[Scope, object] | None = None

    @contextmanager
    def nest(self) -> Iterator[None]:
        """Within this, no read sees a write, so reads are shared and move out of inner loops."""
        outer, self._nest = self._nest, self._nest or (self.builder.scope, object())
        yield
        self._nest = outer

    def at_point(self, region: Region, at: Wires) -> list[Wire]:
        location = self.builder.location
        results = self.inline(region, at)
        self.builder.location = location
        return results

    def rewrite(self, op: Op) -> Sequence[Wire]:
        builder = self.builder
        match op.name:
            case "index" | "gather":
                return [memory.loaded_as(builder, self._load(op), op.output.type)]
            case "extent":
                return [self.stored[op.inputs[0]].extents[op.attributes["axis"]]]
            case "undefined":
                return [builder.constant(0, op.output.type)]
            case "failed":
                return [builder.compare("ne", self.new[op.inputs[0]], 0)]
            case "check" | "first_failure":
                earlier, later = self[op.inputs]
                later = (
                    builder.select(later, 0, op.attributes["code"]) if op.name == "check" else later
                )
                return [builder.select(builder.compare("ne", earlier, 0), earlier, later)]
            case "reduce":
                return [self._reduce(op)]
        return super().rewrite(op)

    def _load(self, op: Op) -> Wire:
        attributes = {STRETCHED: True} if self._may_be_stretched(op.inputs[-1]) else None
        return self.shared_load(self.stored[op.inputs[0]], self[op.inputs[1:]], attributes)

    def shared_load(self, array: Stored, at: Wires, attributes: Attributes | None = None) -> Wire:
        builder = self.builder
        if self._nest is None:
            return memory.load(builder, array, at)
        start, epoch = self._nest
        position = memory.position(builder, array, at)
        # A read that varies with no index may be in range only because the nest is not empty.
        floor = start if builder.home[position].depth > start.depth else builder.scope
        return builder.pure(
            "load", [array.buffer, position], item_of(array.buffer.type), attributes, floor, epoch
        )

    def _may_be_stretched(self, coordinate: Wire) -> bool:
        """Whether an index in it has a step that is 0 if an axis is broadcast, and else 1."""
        definition, form = self.dependences.definition, self.dependences.form
        if (op := definition.get(coordinate)) and op.name == "remui":  # of a reshape
            coordinate = op.inputs[0]
        products = (definition.get(atom) for atom in form(coordinate).terms)
        factors = (
            definition.get(w) for op in products if op and op.name == "muli" for w in op.inputs
        )
        choices = (op.inputs[1:] for op in factors if op and op.name == "select")
        known = self.builder.constants
        return any([known.get(self.new.get(w, w)) for w in pair] == [0, 1] for pair in choices)

    def friendliness(
        self, region: Region, index: Wire, written: tuple[Stored, Wires] | None = None
    ) -> int:
        """Above 0 if the accesses that move with an index are mostly consecutive in memory."""
        accesses = [
            (self.stored.get(op.inputs[0]), op.inputs[1:])
            for op in region.walk()
            if op.name in READS
        ]
        score = 0
        for array, at in [*accesses, *([written] * 2 if written else [])]:
            for stride, coordinate in zip(array.strides if array else (), at, strict=False):
                if factor := self.dependences.form(coordinate).terms.get(index):
                    score += (
                        1 if abs(factor) == 1 and self.builder.constants.get(stride) == 1 else -1
                    )
        return score

    def loop_order(self, region: Region, written: tuple[Stored, Wires] | None = None) -> list[int]:
        axes = list(range(len(region.parameters)))
        if len(axes) > 1:
            inner = max(
                reversed(axes),
                key=lambda k: self.friendliness(region, region.parameters[k], written),
            )
            axes.append(axes.pop(inner))
        return axes

    def _reduce(self, op: Op) -> Wire:
        builder, body, combine = self.builder, op.regions[0], op.attributes["combine"]
        (initial, *extents), order = self[op.inputs], self.loop_order(body)
        at = list(extents)

        def fold(depth: int, total: Wire) -> Wire:
            if depth == len(order):
                return builder.scalar(combine, total, self.at_point(body, at)[0])

            def iteration(index: Wire, partial: Wire) -> Wires:
                at[order[depth]] = index
                return [fold(depth + 1, partial)]

            attributes = {"independent": True, "combine": (combine,)}
            return builder.counted(extents[order[depth]], [total], iteration, attributes)[0]

        with self.nest():
            return fold(0, initial)


def cone(body: Region, results: Wires, given: Container[Op] = ()) -> Region:
    """The part of a region that computes `results`, without the operations that are `given`."""
    wanted, ops = set(results), []
    for op in reversed(body.ops):
        if op not in given and not wanted.isdisjoint(op.outputs):
            ops.append(op)
            wanted.update(op.reads)
    return Region(body.parameters, tuple(reversed(ops)), tuple(results))
