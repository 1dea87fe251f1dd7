"""The matrix product: a block stages each side's tile in shared memory, and sums in registers."""

from collections.abc import Callable
from functools import partial

from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.devices import Gpu
from clef.hypergraph.schedule.gpu.blocks import Thread, grid, strided
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.types import element_of

_ROWS_OF_A_THREAD = 4


def tile_depth(gpu: Gpu, op: Op) -> int:
    """0 if not even one step of the depth fits."""
    step = (gpu.block_warps * _ROWS_OF_A_THREAD + gpu.warp_size) * element_of(op.output.type).bytes
    return min(gpu.shared_bytes // step, gpu.warp_size)


def contract(nests: Nests, op: Op, result: Stored | None) -> None:
    gpu, builder, element = nests.target.gpu, nests.builder, element_of(op.output.type)
    assert gpu and result
    rows, depth, columns = nests[op.inputs]
    height, width = gpu.block_warps * _ROWS_OF_A_THREAD, gpu.warp_size
    thickness = tile_depth(gpu, op)
    tiles = [builder.divide_up(columns, width), builder.divide_up(rows, height)]
    add, multiply = ("addf", "mulf") if element.is_float else ("addi", "muli")
    zero = builder.constant(0, element)

    def if_inside(
        at: Wires, extents: Wires, then: Callable[[], Wires | None], *otherwise: Wire
    ) -> Wires:
        inside = (builder.compare("slt", *pair) for pair in zip(at, extents, strict=True))
        return builder.branch(builder.all_of(*inside), then, lambda: otherwise)

    def each_thread(thread: Thread) -> None:
        left = thread.shared(height * thickness, element)
        right = thread.shared(thickness * width, element)
        own_rows = [builder.plus(thread.own[1], k) for k in range(0, height, gpu.block_warps)]

        def stage(side: Region, tile: Wire, shape: Wires, corner: Wires, extents: Wires) -> None:
            """Beyond the edge it is 0. Neighbouring threads read neighbouring columns."""

            def copy(number: Wire) -> None:
                within = (builder.scalar(name, number, shape[1]) for name in ("divui", "remui"))
                at = [builder.plus(*pair) for pair in zip(corner, within, strict=True)]
                (value,) = if_inside(at, extents, partial(nests.at_point, side, at), zero)
                builder.add("store", [value, tile, number])

            strided(builder, builder.times(*shape), thread.number, gpu.block_threads, [], copy)

        def staged(tile: Wire, row: Wire, size: int, column: Wire) -> Wire:
            at = builder.plus(builder.times(row, size), column)
            return builder.add("load", [tile, at], [element])[0]

        def step(k: Wire, *sums: Wire) -> Wires:
            factor = staged(right, k, width, thread.own[0])
            terms = (
                builder.scalar(multiply, staged(left, i, thickness, k), factor) for i in own_rows
            )
            return [builder.scalar(add, *pair) for pair in zip(sums, terms, strict=True)]

        def one_tile(down: Wire, across: Wire) -> None:
            top, first = builder.times(down, height), builder.times(across, width)
            sizes = [*map(builder.constant, (height, thickness, width))]

            def one_slice(number: Wire, *sums: Wire) -> Wires:
                start = builder.times(number, thickness)
                stage(op.regions[0], left, sizes[:2], [top, start], [rows, depth])
                stage(op.regions[1], right, sizes[1:], [start, first], [depth, columns])
                thread.barrier()
                totals = builder.counted(thickness, sums, step)
                thread.barrier()
                return totals

            slices = builder.divide_up(depth, thickness)
            totals = builder.counted(slices, [zero] * len(own_rows), one_slice)
            for row, total in zip(own_rows, totals, strict=True):
                at = [builder.plus(top, row), builder.plus(first, thread.own[0])]
                if_inside(at, result.extents, partial(memory.store, builder, result, at, total))

        def along(axis: int, body: Callable[[Wire], None]) -> None:
            strided(builder, tiles[axis], thread.block[axis], thread.blocks[axis], [], body)

        along(1, lambda down: along(0, partial(one_tile, down)))

    blocks = [builder.scalar("minsi", each, gpu.most_blocks) for each in tiles]
    grid(builder, blocks, [width, gpu.block_warps], each_thread)
