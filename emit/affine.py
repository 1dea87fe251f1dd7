"""The operations of `affine`, which `hypergraph/dialects/affine.py` describes."""

from collections.abc import Sequence

from clef.emit.syntax import symbol, type_text
from clef.emit.writer import INTERNAL, Writer, types_text
from clef.hypergraph.dialects.affine import SYMBOL, Layout, Passing, arguments
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Function, Op, Wire
from clef.hypergraph.types import element_of


def write_function(writer: Writer, function: Function) -> None:
    if "passing" not in function.attributes:
        raise MalformedGraphError(f"{function.name}: the attribute 'passing' is missing")
    body = function.body
    parameters = ", ".join(
        f"{writer.names[wire]}: {_type(wire, passing)}"
        for wire, passing in zip(body.parameters, function.attributes["passing"], strict=True)
    )
    writer.func(function, f"({parameters}) -> ({types_text(body.results)})", [INTERNAL])


def write(writer: Writer, op: Op) -> None:
    assigned = f"{writer.listed(op.outputs)} = " if op.outputs else ""
    match op.name:
        case "affine.call":
            writer.line(assigned + _call(writer, op))
        case "affine.for":
            writer.line(f"{assigned}{_loop_heading(writer, op)} {{")
            writer.block(op.regions[0], "affine.yield", op.regions[0].results)
            writer.line("}")
        case "affine.load" | "affine.store" | "affine.load_anywhere" | "affine.store_anywhere":
            writer.line(assigned + _access(writer, op))
        case "affine.integer":
            writer.line(f"{assigned}arith.index_cast {writer.listed(op.inputs)} : index to i64")
        case _:
            raise MalformedGraphError(f"{op.name} was not scheduled", op.location)


def _type(wire: Wire, passing: Passing) -> str:
    if isinstance(passing, str):
        return "index" if passing == SYMBOL else type_text(wire.type)
    rank, units = passing
    strides = ", ".join("1" if unit else "?" for unit in units or ())
    layout = "" if units is None else f", strided<[{strides}], offset: ?>"
    return f"memref<{'?x' * rank}{element_of(wire.type)}{layout}>"


def _call(writer: Writer, op: Op) -> str:
    names, types = [], []
    for passing, wires in arguments(op, op.inputs):
        if isinstance(passing, str):
            names.append(writer.index(wires[0]) if passing == SYMBOL else writer.names[wires[0]])
        else:
            names.append(_memref(writer, wires, passing))
        types.append(_type(wires[0], passing))
    signature = f"({', '.join(types)}) -> ({types_text(op.outputs)})"
    return f"func.call {symbol(op.attributes['callee'])}({', '.join(names)}) : {signature}"


def _memref(writer: Writer, wires: Sequence[Wire], layout: Layout) -> str:
    (buffer, offset, *sizes), (rank, units) = wires, layout
    start = "0" if units is None else writer.index(offset)
    extents = ", ".join(map(writer.index, sizes[:rank]))
    units = tuple(axis == rank - 1 for axis in range(rank)) if units is None else units
    strides = ", ".join(
        "1" if unit else writer.index(stride)
        for unit, stride in zip(units, sizes[rank:], strict=True)
    )
    return writer.value(
        f"memref.reinterpret_cast {writer.names[buffer]} to offset: [{start}], sizes: [{extents}], "
        f"strides: [{strides}] : {type_text(buffer.type)} to {_type(buffer, layout)}"
    )


def _loop_heading(writer: Writer, op: Op) -> str:
    (index, *carried), split = op.regions[0].parameters, op.attributes["dimensions"]
    initial, operands = op.inputs[: len(carried)], op.inputs[len(carried) :]
    dimensions = [f"d{k}" for k in range(split)]
    symbols = [f"s{k}" for k in range(len(operands) - split)]
    results = _results(op, [*dimensions, *symbols])
    bound = (
        f"{'min ' * (len(op.attributes['map']) > 1)}"
        f"affine_map<({', '.join(dimensions)})[{', '.join(symbols)}] -> ({results})>"
        f"({writer.listed(operands[:split])})[{writer.listed(operands[split:])}]"
    )
    pairs = ", ".join(
        f"{writer.names[own]} = {writer.names[first]}"
        for own, first in zip(carried, initial, strict=True)
    )
    values = f" iter_args({pairs}) -> ({types_text(op.outputs)})" if carried else ""
    return f"affine.for {writer.names[index]} = 0 to {bound}{values}"


def _access(writer: Writer, op: Op) -> str:
    storing = op.name.startswith("affine.store")
    array, *operands = op.inputs[storing:]
    if op.name.endswith("_anywhere"):
        name = "memref.store" if storing else "memref.load"
        at = ", ".join(map(writer.index, operands))
    else:
        split, names = op.attributes["dimensions"], [writer.names[wire] for wire in operands]
        name, at = op.name, _results(op, [*names[:split], *map("symbol({})".format, names[split:])])
    value = f"{writer.names[op.inputs[0]]}, " if storing else ""
    return f"{name} {value}{writer.names[array]}[{at}] : {_type(array, op.attributes['layout'])}"


def _results(op: Op, names: Sequence[str]) -> str:
    return ", ".join(_expression(row, names) for row in op.attributes["map"])


def _expression(row: Sequence[int], names: Sequence[str]) -> str:
    *factors, constant = row
    terms = [
        (factor, name if abs(factor) == 1 else f"{name} * {abs(factor)}")
        for factor, name in zip(factors, names, strict=True)
    ]
    terms.append((constant, str(abs(constant))))
    text = " ".join(f"{'+-'[factor < 0]} {term}" for factor, term in terms if factor)
    return text.removeprefix("+ ") or "0"
