"""Dense operations as nests of loops over memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from clef.hypergraph.builder import Scope, Wires
from clef.hypergraph.dependence import Dependences, local_wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.operations import READS
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import INDEPENDENT_LOOP, Stored
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.types import element_of

# Columns that are summed together: enough for the prefetcher, and few enough for the cache.
_MOST_COLUMNS = 4096
_COLUMN_MULTIPLE = 16


class Nests(Rewriter):
    def __init__(self, body: Region, target: Target) -> None:
        super().__init__()
        self.target = target
        self.stored: dict[Wire, Stored] = {}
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
        builder = self.builder
        array, at = self.stored[op.inputs[0]], op.inputs[1:]
        if self._nest is None:
            return memory.load(builder, array, self[at])
        start, epoch = self._nest
        position = memory.position(builder, array, self[at])
        # A read that varies with no index may be in range only because the nest is not empty.
        floor = start if builder.home[position].depth > start.depth else builder.scope
        return builder.pure(
            "load", [array.buffer, position], element_of(array.buffer.type), None, floor, epoch
        )

    def _friendliness(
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
                key=lambda k: self._friendliness(region, region.parameters[k], written),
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

    def tabulate(self, op: Op) -> Stored:
        builder, body, extents = self.builder, op.regions[0], self[op.inputs]
        result = memory.allocate(builder, element_of(op.output.type), extents, self.target)
        source = self.dependences.definition.get(body.results[0])
        if source and source.name == "undefined":
            return result
        with self.nest():
            if source and self._is_better_by_rows(body, source):
                self._accumulate_rows(body, source, result)
            else:
                memory.each_point(
                    builder,
                    extents,
                    lambda at: memory.store(builder, result, at, self.at_point(body, at)[0]),
                    self.loop_order(body, (result, body.parameters)),
                )
        return result

    def _is_better_by_rows(self, body: Region, source: Op) -> bool:
        """Whether each element is a reduction that would walk down a column."""
        if (
            source.name != "reduce"
            or source not in body.ops
            or not local_wires(body).isdisjoint(source.inputs)
        ):
            return False
        inner = source.regions[0]
        down = max(self._friendliness(inner, index) for index in inner.parameters)
        return self._friendliness(inner, body.parameters[-1]) > max(down, 0)

    def _accumulate_rows(self, body: Region, source: Op, result: Stored) -> None:
        builder, (initial, *depths) = self.builder, self[source.inputs]
        *outer, columns = result.extents
        before = Region(body.parameters, tuple(op for op in body.ops if op is not source), ())
        cores = self.target.cores
        parts = builder.times(
            builder.scalar("maxsi", builder.divide_up(columns, cores * _MOST_COLUMNS), 1), cores
        )
        width = builder.times(
            builder.divide_up(columns, builder.times(parts, _COLUMN_MULTIPLE)), _COLUMN_MULTIPLE
        )

        def block(at: list[Wire]) -> None:
            first = builder.times(at[-1], width)
            count = builder.scalar("minsi", width, builder.minus(columns, first))

            def add(point: list[Wire], depth: list[Wire]) -> None:
                self.at_point(before, point)
                (term,) = self.at_point(source.regions[0], depth)
                total = memory.loaded_as(builder, memory.load(builder, result, point), term.type)
                memory.store(
                    builder,
                    result,
                    point,
                    builder.scalar(source.attributes["combine"], total, term),
                )

            def across(action: Callable[..., None], *rest: list[Wire]) -> None:
                builder.counted(
                    count,
                    [],
                    lambda j: action([*at[:-1], builder.plus(first, j)], *rest),
                    INDEPENDENT_LOOP,
                )

            across(lambda point: memory.store(builder, result, point, initial))
            memory.each_point(builder, depths, lambda depth: across(add, depth), independent=False)

        memory.each_point(builder, [*outer, builder.divide_up(columns, width)], block)
