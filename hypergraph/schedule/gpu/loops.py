"""Nests of independent loops as grids of threads.

The innermost loop, which the buffers' pass has made the one with consecutive accesses, lies along a
warp. A block adds up its threads' sums in shared memory, and the host adds up the blocks'.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.dependence import local_wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.operations import ops_in
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.schedule.devices import Gpu
from clef.hypergraph.schedule.gpu.blocks import GRID, Thread, grid, strided
from clef.hypergraph.schedule.totals import Partials
from clef.hypergraph.sites import REALIZATION
from clef.hypergraph.types import element_of

_PURE = {*SCALAR_OPERATIONS, "constant", "bitcast"}
_IN_A_KERNEL = {*_PURE, "load", "store", "for", "loop", "branch"}
_MOST_PARTIAL_SUMS = 1024


def is_for_the_gpu(op: Op) -> bool:
    return op.name == GRID or op.attributes.get(REALIZATION) == "gpu"


def with_grids(body: Region, gpu: Gpu) -> Region:
    return _Grids(gpu).function(body)


def _nest(root: Op) -> list[Op]:
    """The loops from this one in, whose iterations can all be given out at once."""
    loops, local = [root], local_wires(root.regions[0])
    written = {op.inputs[1] for op in root.regions[0].walk() if op.name == "store"}
    while True:
        body = loops[-1].regions[0]
        others = [
            op
            for op in body.ops
            if op.name not in _PURE and (op.name != "load" or op.inputs[0] in written)
        ]
        if len(others) != 1 or not (inner := others[0]).attributes.get("independent"):
            return loops
        passes_on = (inner.inputs[1:], inner.outputs) == (body.parameters[1:], body.results)
        if inner.inputs[0] in local or not passes_on:
            return loops
        loops.append(inner)


class _Grids(Rewriter):
    def __init__(self, gpu: Gpu) -> None:
        super().__init__()
        self._gpu = gpu
        self._strides: dict[Op, tuple[Wire, Wire]] = {}
        self._is_inside = False

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op in self._strides:
            count, *initial = self[op.inputs]
            body = op.regions[0]
            return strided(
                self.builder, count, *self._strides[op], initial, lambda *at: self.inline(body, at)
            )
        if op.name == "for" and not self._is_inside and is_for_the_gpu(op) and self._fits(op):
            return self._launch(op)
        # The host's threads and lanes are not for a kernel's loops, nor for those that launch one.
        if op.name == "for" and (self._is_inside or any(map(is_for_the_gpu, ops_in(op)))):
            return super().rewrite(replace(op, attributes={}))
        outer, self._is_inside = self._is_inside, self._is_inside or op.name == GRID
        outputs = super().rewrite(op)
        self._is_inside = outer
        return outputs

    def _fits(self, op: Op) -> bool:
        shared = self._gpu.block_threads * sum(element_of(wire.type).bytes for wire in op.outputs)
        is_plain = all(each.name in _IN_A_KERNEL for each in op.regions[0].walk())
        return is_plain and shared <= self._gpu.shared_bytes

    def _launch(self, op: Op) -> Wires:
        builder, gpu, loops = self.builder, self._gpu, _nest(op)[::-1][:3]
        shape = [gpu.warp_size, gpu.block_warps, 1] if loops[1:] else [gpu.block_threads]
        most = min(gpu.most_blocks, int(_MOST_PARTIAL_SUMS ** (1 / len(loops))))
        blocks = [
            builder.scalar(
                "minsi",
                builder.divide_up(self.new[each.inputs[0]], size),
                most if op.outputs else gpu.most_blocks,
            )
            for each, size in zip(loops, shape, strict=False)
        ]
        combiners, initial = op.attributes["combine"], self[op.inputs[1:]]
        total = builder.times(*(builder.scalar("maxsi", each, 1) for each in blocks))
        partials = Partials(builder, total, combiners, initial)

        def each_thread(thread: Thread) -> None:
            for axis, loop in enumerate(loops):
                start = builder.plus(
                    builder.times(thread.block[axis], shape[axis]), thread.own[axis]
                )
                self._strides[loop] = start, builder.times(thread.blocks[axis], shape[axis])
            units = partials.units()
            # Wires of its own, since an initial value may also be read in the body.
            own = replace(op, inputs=(op.inputs[0], *(Wire(wire.type) for wire in units)))
            self.new.update(zip(own.inputs[1:], units, strict=True))
            if op in self._strides:
                self._strides[own] = self._strides[op]
            self._is_inside = True
            sums = self.rewrite(own)
            self._is_inside = False
            for name, value, buffer in zip(combiners, sums, partials.buffers, strict=True):
                _add_up(builder, thread, gpu.block_threads, name, value, buffer)

        grid(builder, blocks, shape, each_thread)
        return partials.gathered()


def _add_up(
    builder: Builder, thread: Thread, threads: int, combine: str, value: Wire, partials: Wire
) -> None:
    shared, number = thread.shared(threads, value.type), thread.number

    def load(at: Wire) -> Wire:
        return builder.add("load", [shared, at], [value.type])[0]

    def fold(half: int) -> None:
        total = builder.scalar(combine, load(number), load(builder.plus(number, half)))
        builder.add("store", [total, shared, number])

    builder.add("store", [value, shared, number])
    while threads := threads // 2:
        thread.barrier()
        builder.branch(builder.compare("slt", number, threads), partial(fold, threads))
    builder.branch(
        builder.compare("eq", number, 0),
        lambda: builder.add("store", [load(number), partials, thread.block_number]),
    )
