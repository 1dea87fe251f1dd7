"""Designs in MLIR-AIE, and the host's calls of them. Tiles and buffers are named by attributes."""

from collections.abc import Sequence

from clef.emit.syntax import quoted, symbol
from clef.emit.writer import Writer, types_text
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Function, Op
from clef.hypergraph.types import element_of


def write_function(writer: Writer, function: Function) -> None:
    if "device" not in function.attributes:
        raise MalformedGraphError(f"{function.name}: the attribute 'device' is missing")
    writer.line(f"aie.device({function.attributes['device']}) {symbol(function.name)} {{")
    writer.block(function.body, "aie.end", ())
    writer.line("}")


def _tile(tile: Sequence[int]) -> str:
    return f"%tile_{tile[0]}_{tile[1]}"


def _memref(element: str, length: int) -> str:
    return f"memref<{length}x{element}>"


def write(writer: Writer, op: Op) -> None:
    own = op.attributes
    match op.name:
        case "aie.tile":
            writer.line(f"{_tile(own['tile'])} = aie.tile({own['tile'][0]}, {own['tile'][1]})")
        case "aie.buffer":
            name, type_ = own["name"], _memref(own["element"], own["length"])
            place = _tile(own["tile"])
            writer.line(f"%{name} = aie.buffer({place}) {{sym_name = {quoted(name)}}} : {type_}")
        case "aie.objectfifo":
            ends = f"{_tile(own['tile'])}, {{{', '.join(map(_tile, own['consumers']))}}}"
            type_ = f"!aie.objectfifo<{_memref(own['element'], own['length'])}>"
            # Given one depth for all the ends, MLIR-AIE would choose its own.
            depths = [own["depth"]] * (1 + len(own["consumers"]))
            writer.line(f"aie.objectfifo @{own['name']}({ends}, {depths}) : {type_}")
        case "aie.core":
            sites = f"clef.colocated = [{', '.join(map(quoted, own['sites']))}]"
            writer.line(f"{writer.fresh()} = aie.core({_tile(own['tile'])}) {{")
            writer.block(op.regions[0], "aie.end", ())
            writer.line(f"}} {{{sites}, stack_size = {own['stack_bytes']} : i32}}")
        case "aie.local" | "aie.objectfifo.acquire":
            _block(writer, op)
        case "aie.objectfifo.release":
            writer.line(f"aie.objectfifo.release @{own['name']}({own['port']}, 1)")
        case "aie.runtime_sequence":
            _sequence(writer, op)
        case "aie.launch":
            _launch(writer, op)
        case _:
            raise MalformedGraphError(f"{op.name} has no known text", op.location)


def _block(writer: Writer, op: Op) -> None:
    own = op.attributes
    block, type_ = f"%{own['name']}", _memref(element_of(op.output.type), own["length"])
    if op.name == "aie.objectfifo.acquire":
        viewed = f"!aie.objectfifosubview<{type_}>"
        view = writer.value(f"aie.objectfifo.acquire @{own['name']}({own['port']}, 1) : {viewed}")
        block = writer.value(f"aie.objectfifo.subview.access {view}[0] : {viewed} -> {type_}")
    cast = f"memref.cast {block} : {type_} to {types_text(op.outputs)}"
    writer.line(f"{writer.listed(op.outputs)} = {cast}")


def _sequence(writer: Writer, op: Op) -> None:
    buffers = [(writer.fresh(), _memref(*each)) for each in op.attributes["buffers"]]
    writer.line(f"aiex.runtime_sequence({', '.join(map(': '.join, buffers))}) {{")
    for fifo, at, offset, length, descriptor in op.attributes["transfers"]:
        name, type_ = buffers[at]
        access = f"{name}[0, 0, 0, {offset}][1, 1, 1, {length}][0, 0, 0, 1]"
        attributes = f"{{id = {descriptor} : i64, metadata = @{fifo}}}"
        writer.line(f"  aiex.npu.dma_memcpy_nd({access}) {attributes} : {type_}")
    for fifo in op.attributes["awaited"]:
        writer.line(f"  aiex.npu.dma_wait {{symbol = @{fifo}}}")
    writer.line("}")


def _launch(writer: Writer, op: Op) -> None:
    """MLIR-AIE has no operation for this, so it is a call that the host's driver must answer."""
    callee, types = op.attributes["callee"], types_text(op.inputs)
    name, tiles = symbol(f"{callee}.launch"), [[*tile] for tile in op.attributes["tiles"]]
    writer.declarations[name] = f"  func.func private {name}({types})"
    attributes = f"{{clef.device = {symbol(callee)}, clef.tiles = {tiles}}}"
    writer.line(f"func.call {name}({writer.listed(op.inputs)}) {attributes} : ({types}) -> ()")
