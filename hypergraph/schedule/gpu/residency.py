"""Makes each grid a kernel, and moves arrays only when the other side has the newer contents.

A buffer that a kernel uses gets a twin on the device, for the rest of the region that defines it,
and a word that says which of the two is stale. So data stays on the device between kernels.
"""

from collections.abc import Sequence
from typing import NamedTuple

from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Function, Op, Region, Wire
from clef.hypergraph.operations import ops_in
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.schedule.gpu.blocks import EXTENT, GRID
from clef.hypergraph.schedule.heap import as_word, from_word
from clef.hypergraph.schedule.memory import ADVISE
from clef.hypergraph.types import I64, Buffer

_NEITHER, _ON_HOST, _ON_DEVICE = range(3)  # what is stale


class _Twin(NamedTuple):
    buffer: Wire
    size: Wire
    stale: Wire  # a buffer of one word


def _may_write(op: Op, buffer: Wire) -> bool:
    """A buffer that is handed on may be written under another name."""
    return any(
        (each.name != "load" and buffer in each.inputs)
        or any(buffer in region.results for region in each.regions)
        for each in ops_in(op)
    )


class Residency(Rewriter):
    def __init__(self, body: Region, kernels: list[Function]) -> None:
        super().__init__()
        self._kernels, self._twins = kernels, dict[Wire, _Twin]()
        extents = [op for op in body.walk() if op.name == EXTENT]
        self._sizes = {op.inputs[0]: op.inputs[1] for op in reversed(extents)}
        self._sizes |= {op.output: op.inputs[0] for op in body.walk() if op.name == "allocate"}

    def inline(self, region: Region, arguments: Wires) -> list[Wire]:
        self.new.update(zip(region.parameters, arguments, strict=True))
        own, unset = set(region.parameters), set[Wire]()
        # Any other use of a buffer's address may fill it.
        advised = {op.inputs[0] for op in region.ops if op.attributes.get("callee") == ADVISE}
        advised -= {w for e in region.ops if e.attributes.get("callee") != ADVISE for w in e.reads}
        for op in region.ops:
            self.builder.location = op.location
            if op.name == EXTENT:
                continue
            used = [w for e in ops_in(op) if e.name == GRID for w in e.regions[0].captures]
            for buffer in dict.fromkeys(used):
                if isinstance(buffer.type, Buffer) and buffer in own and buffer not in self._twins:
                    self._make_twin(buffer, _NEITHER if buffer in unset else _ON_DEVICE)
            unset -= set() if op.name == "address" and op.output in advised else {*op.reads}
            self.new.update(zip(op.outputs, self._op(op, own, launches=bool(used)), strict=True))
            own.update(op.outputs)
            unset.update(op.outputs if op.name == "allocate" else ())
        self._for_the_host(region.results, None)
        for buffer in [each for each in self._twins if each in own]:
            self._refresh(buffer, _ON_HOST)
            self._drop_twin(buffer)
        return self[region.results]

    def _op(self, op: Op, own: set[Wire], *, launches: bool) -> Sequence[Wire]:
        if op.name == GRID:
            return self._launch(op)
        if op.name == "free" and (buffer := op.inputs[0]) in self._twins:
            if buffer in own:
                self._drop_twin(buffer)
            else:
                self._mark(buffer, _NEITHER)
        elif launches or op.name == "branch":
            self._for_the_host(op.inputs, None)
        else:
            self._for_the_host(op.reads, op)
        return self.rewrite(op) if launches or op.name == "branch" else self._untouched(op)

    def _untouched(self, op: Op) -> Sequence[Wire]:
        twins, self._twins = self._twins, {}
        outputs = self.rewrite(op)
        self._twins = twins
        return outputs

    def _for_the_host(self, wires: Wires, user: Op | None) -> None:
        for buffer in (each for each in dict.fromkeys(wires) if each in self._twins):
            self._refresh(buffer, _ON_HOST)
            if user is None or _may_write(user, buffer):
                self._mark(buffer, _ON_DEVICE)

    def _make_twin(self, buffer: Wire, stale: int) -> None:
        builder, size = self.builder, self.new[self._sizes[buffer]]
        (twin,) = builder.add("gpu.allocate", [size], [buffer.type])
        (word,) = builder.add("allocate", [builder.constant(1)], [Buffer(I64)])
        self._twins[buffer] = _Twin(twin, size, word)
        self._mark(buffer, stale)

    def _drop_twin(self, buffer: Wire) -> None:
        twin = self._twins.pop(buffer)
        self.builder.add("gpu.free", [twin.buffer])
        self.builder.add("free", [twin.stale])

    def _mark(self, buffer: Wire, stale: int) -> None:
        builder = self.builder
        word = self._twins[buffer].stale
        builder.add("store", [builder.constant(stale), word, builder.constant(0)])

    def _refresh(self, buffer: Wire, side: int) -> None:
        builder, twin = self.builder, self._twins[buffer]

        def copy() -> None:
            name = "gpu.download" if side == _ON_HOST else "gpu.upload"
            builder.add(name, [self.new[buffer], twin.buffer, twin.size])
            self._mark(buffer, _NEITHER)

        (stale,) = builder.add("load", [twin.stale, builder.constant(0)], [I64])
        builder.branch(builder.compare("eq", stale, side), copy)

    def _launch(self, op: Op) -> Wires:
        """A kernel's parameters are buffers, and numbers as 64-bit words."""
        builder, body, kernel, passed = self.builder, op.regions[0], Rewriter(), list[Wire]()
        inner = kernel.builder
        inner.location = op.location
        for wire in body.captures:
            if isinstance(wire.type, Buffer):
                self._refresh(wire, _ON_DEVICE)
                passed.append(self._twins[wire].buffer)
                kernel.new[wire] = inner.parameter(wire.type)
            elif (outer := self.new[wire]) in builder.constants:
                kernel.new[wire] = inner.constant(builder.constants[outer], wire.type)
            else:
                passed.append(as_word(builder, outer))
                kernel.new[wire] = from_word(inner, inner.parameter(I64), wire.type)
        kernel.inline(body, [])
        attributes = {"callee": f"kernel{len(self._kernels)}", **op.attributes}
        known = {"public": False, "dialect": "gpu", **op.attributes}
        self._kernels.append(Function(attributes["callee"], inner.root.close([]), known))
        builder.add("gpu.launch", [*self[op.inputs], *passed], (), attributes)
        for wire in body.captures:
            if wire in self._twins and _may_write(op, wire):
                self._mark(wire, _ON_HOST)
        return ()
