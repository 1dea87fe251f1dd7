"""Maps as loops. One whose elements are reductions reads several rows of memory at a time."""

from collections.abc import Callable

from clef.hypergraph.builder import Wires
from clef.hypergraph.dependence import local_wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import INDEPENDENT_LOOP, Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.sites import REALIZATION
from clef.hypergraph.types import item_of

# One stream of reads does not keep the memory busy, and one sum does not keep the adder busy.
_STREAMS = 4
_LONGEST_REPEATED_BODY = 12
# Columns that are summed together: enough for the prefetcher, and few enough for the cache.
_MOST_COLUMNS = 4096
_COLUMN_MULTIPLE = 16


def is_unset(nests: Nests, op: Op | None) -> bool:
    """Whether a new buffer is already what it gives. One of references starts as nulls."""
    if not op or op.name != "tabulate":
        return False
    source = nests.dependences.definition.get(op.regions[0].results[0])
    if source and source.name == "construct":
        return not source.inputs and source.attributes["tag"] == 0
    return source is not None and source.name == "undefined"


def tabulate(nests: Nests, op: Op) -> Stored:
    builder, body, extents = nests.builder, op.regions[0], nests[op.inputs]
    result = memory.allocate(builder, item_of(op.output.type), extents, nests.target)
    if is_unset(nests, op):
        return result
    source = nests.dependences.definition.get(body.results[0])
    with nests.nest():
        if (
            source
            and op.attributes.get(REALIZATION) != "gpu"
            and _is_uniform_reduction(body, source)
        ):
            _Reductions(nests, body, source, result).lower()
        else:
            memory.each_point(
                builder,
                extents,
                lambda at: memory.store(builder, result, at, nests.at_point(body, at)[0]),
                nests.loop_order(body, (result, body.parameters)),
            )
    return result


def _is_uniform_reduction(body: Region, op: Op) -> bool:
    """Whether every element reduces one axis of the same length."""
    over_one_axis = op.name == "reduce" and len(op.inputs) == 2
    return over_one_axis and op in body.ops and local_wires(body).isdisjoint(op.inputs)


class _Reductions:
    """A map whose elements are uniform reductions."""

    def __init__(self, nests: Nests, body: Region, reduction: Op, result: Stored) -> None:
        self._nests, self._builder, self._result = nests, nests.builder, result
        self._before = Region(
            body.parameters, tuple(op for op in body.ops if op is not reduction), ()
        )
        self._inner, self._combine = reduction.regions[0], reduction.attributes["combine"]
        self._initial, self._depth = nests[reduction.inputs]
        self._streams = _STREAMS if len([*body.walk()]) <= _LONGEST_REPEATED_BODY else 1

    def lower(self) -> None:
        along, across = (
            self._nests.friendliness(self._inner, index)
            for index in (self._inner.parameters[0], self._before.parameters[-1])
        )
        if across > max(along, 0):
            self._by_columns()
        else:
            self._by_rows()

    def _with_term(self, total: Wire, point: Wires, step: Wire) -> Wire:
        self._nests.at_point(self._before, point)
        (term,) = self._nests.at_point(self._inner, [step])
        return self._builder.scalar(self._combine, total, term)

    def _by_rows(self) -> None:
        builder, (*outer, rows), streams = self._builder, self._result.extents, self._streams
        attributes = {"independent": True, "combine": (self._combine,) * streams}

        def group(at: list[Wire]) -> None:
            # The last group makes up its number by doing the last row again.
            own = (builder.plus(builder.times(at[-1], streams), k) for k in range(streams))
            points = [
                [*at[:-1], builder.scalar("minsi", row, builder.minus(rows, 1))] for row in own
            ]

            def step(k: Wire, *totals: Wire) -> Wires:
                return [self._with_term(*pair, k) for pair in zip(totals, points, strict=True)]

            totals = builder.counted(self._depth, [self._initial] * streams, step, attributes)
            for point, total in zip(points, totals, strict=True):
                memory.store(builder, self._result, point, total)

        memory.each_point(builder, [*outer, builder.divide_up(rows, streams)], group)

    def _by_columns(self) -> None:
        """Each reduction would walk down a column, so whole rows are added to the result."""
        builder, result, streams = self._builder, self._result, self._streams
        (*outer, columns), cores = result.extents, self._nests.target.cores
        rounds = builder.scalar("maxsi", builder.divide_up(columns, cores * _MOST_COLUMNS), 1)
        multiples = builder.divide_up(columns, builder.times(rounds, cores * _COLUMN_MULTIPLE))
        width = builder.times(multiples, _COLUMN_MULTIPLE)
        depth = builder.scalar("maxsi", self._depth, 0)
        groups, rest = (builder.scalar(name, depth, streams) for name in ("divui", "remui"))

        def block(at: list[Wire]) -> None:
            first = builder.times(at[-1], width)
            count = builder.scalar("minsi", width, builder.minus(columns, first))

            def across(value: Callable[[Wires], Wire]) -> None:
                def column(j: Wire) -> None:
                    point = [*at[:-1], builder.plus(first, j)]
                    memory.store(builder, result, point, value(point))

                builder.counted(count, [], column, INDEPENDENT_LOOP)

            def add(start: Wire, rows: int) -> None:
                def total(point: Wires) -> Wire:
                    value = memory.loaded_as(
                        builder, memory.load(builder, result, point), self._initial.type
                    )
                    for k in range(rows):
                        value = self._with_term(value, point, builder.plus(start, k))
                    return value

                across(total)

            across(lambda _: self._initial)
            builder.counted(groups, [], lambda k: add(builder.times(k, streams), streams))
            if streams > 1:
                builder.counted(
                    rest, [], lambda k: add(builder.plus(builder.minus(depth, rest), k), 1)
                )

        memory.each_point(builder, [*outer, builder.divide_up(columns, width)], block)
