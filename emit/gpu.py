"""The `gpu` dialect: kernels, their launches, and the device's memory."""

from clef.emit.syntax import symbol, type_text
from clef.emit.writer import Writer
from clef.hypergraph.graph import Function, Op, Wire
from clef.hypergraph.types import element_of

MODULE = "@kernels"
_SHARED = "#gpu.address_space<workgroup>"


def write_function(writer: Writer, function: Function) -> None:
    body, threads = function.body, ", ".join(map(str, function.attributes["threads"]))
    shared = ", ".join(
        f"{writer.names[op.output]}.own : {_shared_type(op, f', {_SHARED}')}"
        for op in body.ops
        if op.name == "gpu.shared"
    )
    heading = f"gpu.func {symbol(function.name)}({writer.typed(body.parameters)})"
    known = f"attributes {{known_block_size = array<i32: {threads}>}}"
    writer.line(f"{heading}{f' workgroup({shared})' * bool(shared)} kernel {known} {{")
    writer.block(body, "gpu.return", ())
    writer.line("}")


def _shared_type(op: Op, space: str = "") -> str:
    return f"memref<{op.attributes['count']}x{element_of(op.output.type)}{space}>"


def write(writer: Writer, op: Op) -> None:
    names = writer.names
    result, type_ = (names[op.output], type_text(op.output.type)) if op.outputs else ("", "")
    match op.name:
        case "gpu.index":
            index = writer.value(f"gpu.{op.attributes['of']} {'xyz'[op.attributes['axis']]}")
            writer.line(f"{result} = arith.index_cast {index} : index to i64")
        case "gpu.shared":
            types = f"{_shared_type(op, f', {_SHARED}')} to {_shared_type(op)}"
            plain = writer.value(f"memref.memory_space_cast {result}.own : {types}")
            writer.line(f"{result} = memref.cast {plain} : {_shared_type(op)} to {type_}")
        case "gpu.barrier":
            writer.line(op.name)
        case "gpu.allocate":
            writer.line(f"{result} = gpu.alloc ({writer.index(op.inputs[0])}) : {type_}")
        case "gpu.free":
            writer.line(f"gpu.dealloc {names[op.inputs[0]]} : {type_text(op.inputs[0].type)}")
        case "gpu.upload" | "gpu.download":
            host, device, count = op.inputs
            ends = [_sized(writer, host, count), names[device]][:: -1 if "up" in op.name else 1]
            writer.line(f"gpu.memcpy {', '.join(ends)} : {', '.join([type_text(host.type)] * 2)}")
        case _:
            blocks = ", ".join(writer.index(wire) for wire in op.inputs[:3])
            counts = op.attributes["threads"]
            threads = ", ".join(writer.value(f"arith.constant {n} : index") for n in counts)
            given = ", ".join(f"{names[wire]} : {type_text(wire.type)}" for wire in op.inputs[3:])
            kernel = f"{MODULE}::{symbol(op.attributes['callee'])}"
            shape = f"blocks in ({blocks}) threads in ({threads})"
            writer.line(f"gpu.launch_func {kernel} {shape} args({given})")


def _sized(writer: Writer, buffer: Wire, count: Wire) -> str:
    """A buffer's own descriptor need not have its size."""
    layout = f"offset: [0], sizes: [{writer.index(count)}], strides: [1]"
    types = " to ".join([type_text(buffer.type)] * 2)
    return writer.value(f"memref.reinterpret_cast {writer.names[buffer]} to {layout} : {types}")
