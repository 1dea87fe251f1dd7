"""A filter that keeps order: blocks count their survivors, and then copy them, independently."""

from functools import partial

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import INDEPENDENT_LOOP, Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.types import I8, I64, item_of

# Small, so that many are empty or full, and that a count fits in a byte.
_BLOCK = 64


def compress(nests: Nests, op: Op) -> list[Stored]:
    builder, (mask, *columns) = nests.builder, (nests.stored[wire] for wire in op.inputs)
    (length,), zero = mask.extents, builder.constant(0)
    blocks = builder.divide_up(length, _BLOCK)
    ends = memory.allocate(builder, I64, [blocks], nests.target)

    def count(block: Wire) -> None:
        first = builder.times(block, _BLOCK)

        def add(k: Wire, total: Wire) -> Wires:
            one = builder.scalar("extui", _is_kept(builder, mask, builder.plus(first, k)), to=I8)
            return [builder.scalar("addi", total, one)]

        size = builder.scalar("minsi", builder.minus(length, first), _BLOCK)
        attributes = {"independent": True, "combine": ("addi",)}
        (kept,) = builder.counted(size, [builder.constant(0, I8)], add, attributes)
        memory.store(builder, ends, [block], builder.scalar("extui", kept, to=I64))

    def accumulate(block: Wire, total: Wire) -> Wires:
        total = builder.plus(total, memory.load(builder, ends, [block]))
        memory.store(builder, ends, [block], total)
        return [total]

    builder.counted(blocks, [], count, INDEPENDENT_LOOP)
    (total,) = builder.counted(blocks, [zero], accumulate)
    results = [memory.allocate(builder, item_of(w.type), [total], nests.target) for w in op.outputs]
    copy = partial(_copy_block, builder, mask, ends, [*zip(columns, results, strict=True)])
    builder.counted(blocks, [], copy, INDEPENDENT_LOOP)
    memory.free(builder, ends)
    return results


def _is_kept(builder: Builder, mask: Stored, at: Wire) -> Wire:
    return builder.compare("ne", memory.load(builder, mask, [at]), 0)


def _copy_block(
    builder: Builder, mask: Stored, ends: Stored, moves: list[tuple[Stored, Stored]], block: Wire
) -> None:
    """Each row goes to the next free place, which only a survivor keeps: no branch to miss."""
    (start,) = builder.branch(
        builder.compare("eq", block, 0),
        lambda: [builder.constant(0)],
        lambda: [memory.load(builder, ends, [builder.minus(block, 1)])],
    )
    first, end = builder.times(block, _BLOCK), memory.load(builder, ends, [block])

    def move(source: Wire, place: Wire) -> None:
        for column, result in moves:
            memory.store(builder, result, [place], memory.load(builder, column, [source]))

    def row(source: Wire, place: Wire) -> Wires:
        move(source, place)
        place = builder.plus(
            place, builder.scalar("extui", _is_kept(builder, mask, source), to=I64)
        )
        return [builder.compare("slt", place, end), builder.plus(source, 1), place]

    def some_rows() -> None:
        builder.add("loop", [first, start], [I64, I64], None, [builder.region([I64, I64], row)])

    def all_rows() -> None:
        builder.counted(
            _BLOCK,
            [],
            lambda k: move(builder.plus(first, k), builder.plus(start, k)),
            INDEPENDENT_LOOP,
        )

    is_full = builder.compare("eq", builder.minus(end, start), _BLOCK)
    builder.branch(
        builder.compare("slt", start, end), lambda: builder.branch(is_full, all_rows, some_rows)
    )
