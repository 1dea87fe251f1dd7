"""The operations of `linalg`, `tosa` and `tensor`, and the functions that hold them."""

from collections.abc import Iterable

from clef.emit.syntax import constant_text, symbol, type_text
from clef.emit.writer import INTERNAL, Writer, types_text
from clef.hypergraph.dialects.tensors import operands
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Function, Op, Wire
from clef.hypergraph.types import Tensor, element_of

_NAMED = ("fill", "copy", "dot", "matvec", "vecmat", "matmul")
_INTEGER_ATTRIBUTES = {"axis": "i32", "shift": "i8"}
_IN_PLACE = ".into"


def write_function(writer: Writer, function: Function) -> None:
    """The mark `clef.tosa` tells the toolchain which functions will have buffers to free."""
    body, public = function.body, function.attributes["public"]
    marks = ["clef.tosa"] * (function.attributes["dialect"] == "tosa")
    marks += [] if public else [INTERNAL]
    writer.func(function, f"({writer.typed(body.parameters)}) -> {types_text(body.results)}", marks)
    if function.attributes["dialect"] == "tosa":
        _write_in_place(writer, function)


def _write_in_place(writer: Writer, function: Function) -> None:
    """A function that copies the result to its last argument, so that MLIR frees that result.

    Only MLIR knows whether it is a new buffer, since it may fold a function to an argument.
    """
    given, result = function.body.parameters, types_text(function.body.results)
    head = f"{symbol(function.name + _IN_PLACE)}({writer.typed(given)}, %out: {result}) -> {result}"
    callee = f"{symbol(function.name)}({writer.listed(given)})"
    writer.line(f"func.func private {head} attributes {{clef.tosa, {INTERNAL}}} {{")
    writer.line(f"  %new = func.call {callee} : ({types_text(given)}) -> {result}")
    writer.line(f"  %copy = linalg.copy ins(%new : {result}) outs(%out : {result}) -> {result}")
    writer.line(f"  func.return %copy : {result}")
    writer.line("}")


def write(writer: Writer, op: Op) -> None:
    if op.name == "tensor.call":
        return _call(writer, op)
    assigned, result = f"{writer.names[op.output]} = {op.name}", types_text(op.outputs)
    match op.name.split(".", 1):
        case "tensor", "extract":
            tensor, at = op.inputs[0], ", ".join(map(writer.index, op.inputs[1:]))
            writer.line(f"{assigned} {writer.names[tensor]}[{at}] : {type_text(tensor.type)}")
        case "linalg", "index":
            index = writer.value(f"linalg.index {op.attributes['loop']} : index")
            writer.line(f"{writer.names[op.output]} = arith.index_cast {index} : index to i64")
        case "linalg", "generic":
            writer.line(f"{assigned} {_loops(op)} {_ports(writer, op)} {{")
            writer.line(f"^point({writer.typed(op.regions[0].parameters)}):")
            writer.block(op.regions[0], "linalg.yield", op.regions[0].results)
            writer.line(f"}} -> {result}")
        case "linalg", "transpose":
            order = list(op.attributes["permutation"])
            writer.line(f"{assigned} {_ports(writer, op)} permutation = {order}")
        case "linalg", name if name in _NAMED:
            writer.line(f"{assigned} {_ports(writer, op)} -> {result}")
        case "tosa", "const":
            ((key, value),) = op.attributes.items()
            literal = constant_text(value, element_of(op.output.type)).partition(" ")[0]
            content = f"<{{{key} = dense<{literal}> : {result}}}>"
            writer.line(f'{writer.names[op.output]} = "tosa.const"() {content} : () -> {result}')
        case "tosa", _:
            more = [f" {{{k} = {v} : {_INTEGER_ATTRIBUTES[k]}}}" for k, v in op.attributes.items()]
            types = f"({types_text(op.inputs)}) -> {result}"
            writer.line(f"{assigned} {writer.listed(op.inputs)}{''.join(more)} : {types}")
        case _:
            raise MalformedGraphError(f"{op.name} has no known spelling", op.location)
    return None


def _ports(writer: Writer, op: Op) -> str:
    groups = ("ins", op.inputs[:-1]), ("outs", op.inputs[-1:])
    return " ".join(f"{k}({writer.listed(own)} : {types_text(own)})" for k, own in groups if own)


def _loops(op: Op) -> str:
    def listed(loops: Iterable[int]) -> str:
        return ", ".join(f"d{loop}" for loop in loops)

    kinds = op.attributes["iterators"]
    domain = listed(range(len(kinds)))
    maps = ", ".join(f"affine_map<({domain}) -> ({listed(e)})>" for e in op.attributes["maps"])
    iterators = ", ".join(f'"{kind}"' for kind in kinds)
    return f"{{indexing_maps = [{maps}], iterator_types = [{iterators}]}}"


def _call(writer: Writer, op: Op) -> None:
    """Operations of `bufferization` are in the generic form, as their own differs by release."""
    *given, (result, place) = operands(op, op.inputs)
    assert isinstance(result, Tensor)

    def tensor(view: str, type_: Tensor, flags: str) -> str:
        types = f"({_memref(type_)}) -> {type_}"
        return writer.value(f'"bufferization.to_tensor"({view}) <{{{flags}}}> : {types}')

    names = [
        tensor(_view(writer, type_, *wires), type_, "restrict")
        if isinstance(type_, Tensor)
        else writer.listed(wires)
        for type_, wires in given
    ]
    destination, in_place = _view(writer, result, *place), op.attributes["in_place"]
    out = tensor(destination, result, "restrict, writable")
    inputs, types = ", ".join([*names, out]), ", ".join(op.attributes["types"])
    callee = symbol(op.attributes["callee"] + ("" if in_place else _IN_PLACE))
    written = writer.value(f"func.call {callee}({inputs}) : ({types}) -> {result}")
    writer.line(
        f"bufferization.materialize_in_destination {written} in writable {destination}"
        f" : ({result}, {_memref(result)}) -> ()"
    )


def _memref(type_: Tensor) -> str:
    layout = f"strided<[{', '.join('?' * len(type_.shape))}], offset: ?>"
    return f"memref<{'x'.join([*type_.shape, type_.element])}, {layout}>"


def _view(writer: Writer, type_: Tensor, buffer: Wire, offset: Wire, *layout: Wire) -> str:
    pairs = zip(type_.shape, layout, strict=False)
    sizes = ", ".join(writer.index(extent) if size == "?" else size for size, extent in pairs)
    strides = ", ".join(map(writer.index, layout[len(type_.shape) :]))
    parts = f"offset: [{writer.index(offset)}], sizes: [{sizes}], strides: [{strides}]"
    types = f"{type_text(buffer.type)} to {_memref(type_)}"
    return writer.value(f"memref.reinterpret_cast {writer.names[buffer]} to {parts} : {types}")
