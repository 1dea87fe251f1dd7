"""Workers, and the raw accesses that they are written in.

There is one worker for each thread if they dispatch turns, or if their net's pairs fire together.
Otherwise there is one.
"""

from collections.abc import Container

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.operations import MOST_WORKERS, unwrapped
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.schedule import memory
from clef.hypergraph.types import I32, I64, Buffer
from clef.hypergraph.waits import DISPATCH

OPERATIONS = frozenset({"workers", "effect", "home"})


def thread_count(builder: Builder) -> Wire:
    threads = builder.scalar(
        "extsi", memory.foreign(builder, "omp_get_max_threads", [], I32), to=I64
    )
    return builder.scalar("minsi", threads, MOST_WORKERS)


def lower(rewriter: Rewriter, op: Op, together: Container[Wire]) -> None:
    builder = rewriter.builder
    if op.name == "workers":
        _workers(rewriter, op, together=op.output in together or DISPATCH in op.attributes)
    elif op.name == "home":
        attributes = {"values": (0,) * op.attributes["words"], "variable": "home"}
        block = builder.pure("data", (), Buffer(I64), attributes)
        rewriter.new[op.output] = memory.address(builder, block)
    else:
        plain, inputs = unwrapped(op), rewriter[op.inputs[1:]]
        if (at := op.attributes.get("viewed")) is not None:
            inputs[at] = builder.pure("view", [inputs[at]], Buffer(I64))
        types = [wire.type for wire in plain.outputs]
        outputs = builder.add(plain.name, inputs, types, plain.attributes)
        rewriter.new.update(zip(plain.outputs, outputs, strict=True))


def _workers(rewriter: Rewriter, op: Op, *, together: bool) -> None:
    builder, values = rewriter.builder, rewriter[op.inputs[1:]]
    count = thread_count(builder) if together else builder.constant(1)

    def work(number: Wire) -> Wires:
        return builder.add(
            "call", [number, count, *values], (), {"callee": op.attributes["callee"]}
        )

    if together:
        builder.add("parallel", [count], (), None, [builder.region([I64], work)])
    else:
        work(builder.constant(0))
