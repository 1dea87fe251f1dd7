"""The workers of a net: one for each thread if its pairs fire together, and otherwise one."""

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.operations import MOST_WORKERS
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.schedule import memory
from clef.hypergraph.types import I32, I64


def thread_count(builder: Builder) -> Wire:
    threads = builder.scalar(
        "extsi", memory.foreign(builder, "omp_get_max_threads", [], I32), to=I64
    )
    return builder.scalar("minsi", threads, MOST_WORKERS)


def lower(rewriter: Rewriter, op: Op, *, together: bool) -> None:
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
