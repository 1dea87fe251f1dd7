"""The function that the outside calls: `main` for a script, and `entry` for a kernel.

`entry` takes the program's numbers and arrays, then a buffer of integers and one of floats. It
gives the program's status, or `GUARD_FAILED`, and leaves each result at its position in the
buffer of its kind. A new array is its address, which the caller must free, and then its extents.
"""

from dataclasses import replace

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.command_line import CommandLine
from clef.hypergraph.graph import ENTRY, GUARD, GUARD_FAILED, PROGRAM, Function, Hypergraph, Wire
from clef.hypergraph.schedule import memory, outside
from clef.hypergraph.schedule.arguments import joined_arguments, read_arguments
from clef.hypergraph.types import F32, F64, I1, I32, I64, Buffer, element_of

_STANDARD_ERROR = 2


def add_entry(graph: Hypergraph) -> Hypergraph:
    function = _main(graph) if graph.script else _entry(graph)
    return replace(graph, functions=(function, *graph.functions))


def _call(builder: Builder, function: Function, inputs: Wires) -> Wires:
    return builder.add(
        "call", inputs, [wire.type for wire in function.body.results], {"callee": function.name}
    )


def _main(graph: Hypergraph) -> Function:
    builder, program, line = Builder(), graph.function(PROGRAM), CommandLine.of(graph)
    error_status = builder.constant(line.error_status, I32)

    def text(message: str) -> Wire:
        printable = message.encode(errors="backslashreplace").decode().replace("\0", "\\0")
        return memory.text(builder, printable.replace("%", "%%"))

    def complain(report: Wire) -> None:
        outside.write(builder, _STANDARD_ERROR, report)

    def refuse(condition: Wire, message: str) -> None:
        def leave() -> None:
            complain(text(f"error: {message}\n"))
            memory.foreign(builder, "exit", [error_status], I32)

        builder.branch(condition, leave)

    inputs: Wires = []
    if "command_line" in program.attributes:
        count, vector = builder.parameter(I32), builder.parameter(I64)
        inputs = (
            joined_arguments(builder, count, vector)
            if line.is_verbatim
            else read_arguments(builder, line, count, vector, refuse)
        )
    status, *result = _call(builder, program, inputs)
    if line.is_verbatim:
        builder.add("free", inputs[:1])
    report = text("")
    for code, failure in enumerate(graph.failures, 1):
        report = builder.select(builder.compare("eq", status, code), text(failure.report), report)
    failed = builder.compare("ne", status, 0)
    if graph.failures:
        builder.branch(failed, lambda: complain(report))
    ending = builder.scalar("trunci", *result, to=I32) if result else 0
    body = builder.root.close([builder.select(failed, error_status, ending)])
    return Function("main", body, {"public": True})


def _entry(graph: Hypergraph) -> Function:
    builder, program = Builder(), graph.function(PROGRAM)
    inputs = [builder.parameter(wire.type) for wire in program.body.parameters]
    integers, floats = builder.parameter(Buffer(I64)), builder.parameter(Buffer(F64))

    def widened(wire: Wire) -> Wire:
        if isinstance(wire.type, Buffer):
            return memory.address(builder, wire)
        if wire.type in (I64, F64):
            return wire
        name = "extf" if wire.type is F32 else "extui" if wire.type is I1 else "extsi"
        return builder.scalar(name, wire, to=F64 if wire.type is F32 else I64)

    def run() -> Wires:
        status, *results = _call(builder, program, inputs)
        for at, value in enumerate(map(widened, results)):
            builder.add(
                "store",
                [
                    value,
                    floats if element_of(value.type).is_float else integers,
                    builder.constant(at),
                ],
            )
        return [status]

    guarded = any(function.name == GUARD for function in graph.functions)
    passed = (
        _call(builder, graph.function(GUARD), inputs)[0] if guarded else builder.constant(1, I1)
    )
    status = builder.branch(passed, run, lambda: [builder.constant(GUARD_FAILED)])
    return Function(ENTRY, builder.root.close(status), {"public": True})
