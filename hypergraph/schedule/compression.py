"""A filter that keeps order: blocks count their survivors, and then copy them, independently."""

from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import INDEPENDENT_LOOP, Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.types import I64, item_of

_BLOCK = 4096


def compress(nests: Nests, op: Op) -> list[Stored]:
    builder, (mask, *columns) = nests.builder, (nests.stored[wire] for wire in op.inputs)
    (length,), zero = mask.extents, builder.constant(0)
    blocks = builder.divide_up(length, _BLOCK)
    ends = memory.allocate(builder, I64, [blocks], nests.target)

    def is_kept(at: Wire) -> Wire:
        return builder.compare("ne", memory.load(builder, mask, [at]), 0)

    def count(block: Wire) -> None:
        first = builder.times(block, _BLOCK)

        def add(k: Wire, total: Wire) -> Wires:
            return [
                builder.plus(
                    total, builder.scalar("extui", is_kept(builder.plus(first, k)), to=I64)
                )
            ]

        size = builder.scalar("minsi", builder.minus(length, first), _BLOCK)
        (kept,) = builder.counted(size, [zero], add, {"independent": True, "combine": ("addi",)})
        memory.store(builder, ends, [block], kept)

    def accumulate(block: Wire, total: Wire) -> Wires:
        total = builder.plus(total, memory.load(builder, ends, [block]))
        memory.store(builder, ends, [block], total)
        return [total]

    builder.counted(blocks, [], count, INDEPENDENT_LOOP)
    (total,) = builder.counted(blocks, [zero], accumulate)
    results = [memory.allocate(builder, item_of(w.type), [total], nests.target) for w in op.outputs]

    def copy(block: Wire) -> None:
        """Each row goes to the next free place, which only a survivor keeps: no branch to miss."""
        (start,) = builder.branch(
            builder.compare("eq", block, 0),
            lambda: [zero],
            lambda: [memory.load(builder, ends, [builder.minus(block, 1)])],
        )
        end = memory.load(builder, ends, [block])

        def row(source: Wire, place: Wire) -> Wires:
            for column, result in zip(columns, results, strict=True):
                memory.store(builder, result, [place], memory.load(builder, column, [source]))
            place = builder.plus(place, builder.scalar("extui", is_kept(source), to=I64))
            return [builder.compare("slt", place, end), builder.plus(source, 1), place]

        def rows() -> None:
            body = builder.region([I64, I64], row)
            builder.add("loop", [builder.times(block, _BLOCK), start], [I64, I64], None, [body])

        builder.branch(builder.compare("slt", start, end), rows)

    builder.counted(blocks, [], copy, INDEPENDENT_LOOP)
    memory.free(builder, ends)
    return results
