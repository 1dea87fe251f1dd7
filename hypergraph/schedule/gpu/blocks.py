"""What the code of one thread can ask: where it is, its block's memory, and a barrier."""

from collections.abc import Callable, Sequence

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import I64, Buffer, Type

# counts of blocks -> nothing. Its region is each thread's, until it is made a kernel.
GRID = "gpu.grid"
# buffer, the number of its elements that an array reaches -> nothing.
EXTENT = "gpu.extent"


class Thread:
    """Axis 0 is the one along which a warp lies."""

    def __init__(self, builder: Builder, shape: Sequence[int]) -> None:
        self._builder, self.shape = builder, shape
        self.own, self.block, self.blocks = (
            [builder.add("gpu.index", (), [I64], {"of": name, "axis": k})[0] for k in range(3)]
            for name in ("thread_id", "block_id", "grid_dim")
        )
        self.number = self._row_major(self.own, [*map(builder.constant, shape)])
        self.block_number = self._row_major(self.block, self.blocks)

    def _row_major(self, at: Wires, extents: Wires) -> Wire:
        builder = self._builder
        return builder.plus(*(builder.times(at[k], *extents[:k]) for k in range(3)))

    def shared(self, count: int, element: Type) -> Wire:
        return self._builder.add("gpu.shared", (), [Buffer(element)], {"count": count})[0]

    def barrier(self) -> None:
        self._builder.add("gpu.barrier")


def grid(
    builder: Builder, blocks: Wires, shape: Sequence[int], body: Callable[[Thread], object]
) -> None:
    """At least one block runs along each axis."""
    counts = [builder.scalar("maxsi", each, 1) for each in blocks]
    counts += [builder.constant(1)] * (3 - len(blocks))
    threads, location = (*shape, 1, 1)[:3], builder.location

    def each_thread() -> Wires:
        body(Thread(builder, threads))
        return ()

    region = builder.region([], each_thread)
    builder.location = location
    builder.add(GRID, counts, (), {"threads": threads}, [region])


def strided(
    builder: Builder,
    count: Wire | int,
    start: Wire,
    step: Wire | int,
    initial: Wires,
    body: Callable[..., Wires | None],
) -> Wires:
    """A loop over every `step`th index from `start`."""

    def iteration(number: Wire, *carried: Wire) -> Wires | None:
        return body(builder.plus(start, builder.times(number, step)), *carried)

    left = builder.scalar("maxsi", builder.minus(count, start), 0)
    trips = builder.scalar("divui", builder.plus(left, builder.minus(step, 1)), builder.wire(step))
    return builder.counted(trips, initial, iteration)
