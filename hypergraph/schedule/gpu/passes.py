"""The pass that follows the buffers', and the form in which a host runs its result."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

from clef.hypergraph.canonical import called_only
from clef.hypergraph.graph import Function, Hypergraph, Op, Wire
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.gpu.blocks import EXTENT
from clef.hypergraph.schedule.gpu.loops import is_for_the_gpu, with_grids
from clef.hypergraph.schedule.gpu.residency import Residency
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.types import I64, Buffer, element_of

# The one function that a host needs from outside. It takes a `Service` and three numbers.
SERVICE = "clef_gpu"


class Service(IntEnum):
    ALLOCATE = 0  # bytes -> address
    FREE = 1  # address
    UPLOAD = 2  # the host's address, the device's, bytes
    DOWNLOAD = 3
    LAUNCH = 4  # the kernel's name; the address and number of words: blocks, threads, parameters


def assign_kernels(graph: Hypergraph, target: Target) -> Hypergraph:
    functions, kernels = [], list[Function]()
    for function in graph.functions:
        if target.gpu and any(
            op.name == EXTENT or is_for_the_gpu(op) for op in function.body.walk()
        ):
            body = with_grids(function.body, target.gpu)
            function = replace(function, body=Residency(body, kernels).function(body))
        functions.append(function)
    return replace(graph, functions=(*functions, *kernels))


def kernels_of(graph: Hypergraph) -> tuple[Function, ...]:
    return tuple(each for each in graph.functions if each.attributes.get("dialect") == "gpu")


def host_part(graph: Hypergraph) -> Hypergraph:
    """With calls of `SERVICE` for the `gpu` dialect, whose own lowering needs a runtime."""
    own = (each for each in graph.functions if each not in kernels_of(graph))
    functions = (replace(each, body=_Host().function(each.body)) for each in own)
    return called_only(replace(graph, functions=tuple(functions)))


class _Host(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Wire]:
        if not op.name.startswith("gpu."):
            return super().rewrite(op)
        builder, inputs = self.builder, self[op.inputs]
        words = [memory.address(builder, w) if isinstance(w.type, Buffer) else w for w in inputs]
        service = Service[op.name.removeprefix("gpu.").upper()]

        def call(*given: Wire | int) -> Wire:
            numbers = [*map(builder.wire, (int(service), *given, 0, 0)[:4])]
            return memory.foreign(builder, SERVICE, numbers, I64)

        if service is Service.ALLOCATE:
            address = call(builder.times(words[0], element_of(op.output.type).bytes))
            return builder.add("view", [address], [op.output.type])
        if service is Service.FREE:
            call(words[0])
        elif service is not Service.LAUNCH:
            call(*words[:2], builder.times(words[2], element_of(inputs[0].type).bytes))
        else:
            packed: list[Wire | int] = [*words[:3], *op.attributes["threads"]]
            for wire, word in zip(inputs[3:], words[3:], strict=True):
                # A memref is two pointers, an offset, a size and a stride.
                packed += [word, word, 0, 0, 1] if isinstance(wire.type, Buffer) else [word]
            (block,) = builder.add("allocate", [builder.constant(len(packed))], [Buffer(I64)])
            for at, each in enumerate(packed):
                builder.add("store", [builder.wire(each), block, builder.constant(at)])
            name = memory.text(builder, op.attributes["callee"])
            call(name, memory.address(builder, block), len(packed))
            builder.add("free", [block])
        return ()
