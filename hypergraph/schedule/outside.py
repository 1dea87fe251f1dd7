"""The operations that become calls of the C library."""

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.operations import INPUT_BYTES, SCIENTIFIC_BYTES, values_in
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.types import F32, I8, I32, I64, Buffer

_POLLIN = 1


def lower(nests: Nests, op: Op) -> Stored | None:
    """An array that it gives is returned, and a scalar is entered in `nests`."""
    builder = nests.builder
    if op.name == "parse_float":
        text = memory.address(builder, nests.stored[op.inputs[0]].buffer)
        name = "strtof" if op.output.type is F32 else "strtod"
        nests.new[op.output] = memory.foreign(
            builder, name, [text, builder.constant(0)], op.output.type, pointers=(0, 1)
        )
        return None
    values = nests[values_in(op.inputs)]
    match op.name:
        case "write":
            write(builder, op.attributes.get("stream", 1), op.attributes["format"], values)
        case "format_scientific":
            return _formatted(nests, "%.*e", values, builder.constant(SCIENTIFIC_BYTES))
        case "format_float":
            null = builder.constant(0)
            length = _print_to(builder, null, null, op.attributes["format"], values)
            stored = _formatted(nests, op.attributes["format"], values, builder.plus(length, 1))
            return memory.dense(builder, stored.buffer, [length])
        case "read_input":
            flush(builder)
            size = builder.constant(INPUT_BYTES)
            buffer = memory.allocate(builder, I8, [size], nests.target).buffer
            inputs = [builder.constant(0, I32), memory.address(builder, buffer), size]
            length = memory.foreign(builder, "read", inputs, I64, pointers=(1,))
            return memory.dense(builder, buffer, [builder.scalar("maxsi", length, 0)])
        case "await_input":
            nests.new[op.outputs[1]] = builder.compare("ne", _poll(builder, 1, values[0]), 0)
        case "sleep":
            _poll(builder, 0, values[0])
        case "exit":
            memory.foreign(builder, "exit", [builder.scalar("trunci", values[0], to=I32)], I32)
    return None


def flush(builder: Builder) -> None:
    memory.foreign(builder, "fflush", [builder.constant(0)], I32, pointers=(0,))


def write(builder: Builder, stream: int, template: str | Wire, values: Wires = ()) -> None:
    text = memory.text(builder, template) if isinstance(template, str) else template
    if stream == 1:
        memory.foreign(builder, "printf", [text, *values], I32, pointers=(0,), fixed=1)
    else:
        flush(builder)
        inputs = [builder.constant(stream, I32), text, *values]
        memory.foreign(builder, "dprintf", inputs, I32, pointers=(1,), fixed=2)


def _print_to(builder: Builder, address: Wire, size: Wire, template: str, values: Wires) -> Wire:
    value, precision = values
    inputs = [address, size, memory.text(builder, template)]
    inputs += [builder.scalar("trunci", precision, to=I32), value]
    length = memory.foreign(builder, "snprintf", inputs, I32, pointers=(0, 2), fixed=3)
    return builder.scalar("extsi", length, to=I64)


def _formatted(nests: Nests, template: str, values: Wires, size: Wire) -> Stored:
    stored = memory.allocate(nests.builder, I8, [size], nests.target)
    _print_to(nests.builder, memory.address(nests.builder, stored.buffer), size, template, values)
    return stored


def _poll(builder: Builder, descriptors: int, milliseconds: Wire) -> Wire:
    """With no descriptor it only sleeps. What was printed shows before the wait."""
    flush(builder)
    (request,) = builder.add("allocate", [builder.constant(1)], [Buffer(I64)])
    builder.add("store", [builder.constant(_POLLIN << 32), request, builder.constant(0)])
    limited = builder.scalar("minsi", builder.scalar("maxsi", milliseconds, 0), (1 << 31) - 1)
    inputs = [memory.address(builder, request), builder.constant(descriptors)]
    inputs.append(builder.scalar("trunci", limited, to=I32))
    ready = memory.foreign(builder, "poll", inputs, I32, pointers=(0,))
    builder.add("free", [request])
    return ready
