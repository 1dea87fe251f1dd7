"""How a module of MLIR stands in a hypergraph.

Each block that may be rewritten is a public function, and `program` is the module's own, a graph
region. An acyclic one takes a state, the block's arguments and what it captures; it gives the
state and the operands of its terminator. A graph region has no state. Their attributes:

    arguments   the MLIR types of the block's arguments
    gives       those of its results
    ending      the text of its terminator, if it has one
    symbol      the name by which it is called, if it is `inlinable`
    ports       the names of its arguments, if it is a circuit; `symbol` is then the circuit's

`program` also has the `text` around its block, the `source` and its `file`, the names of the
operations that stay in `generic` form, and `flags`: for each operation that always has the same
`fastmath`, its name, that flag and its places.

A text is a `string.Template`. `$i0` and `$o0` are the first operand and result, `$r0` is the first
block that is a function, and `$u` starts the name of each value that the text itself defines.
"""

from clef.hypergraph.graph import PROGRAM, Hypergraph
from clef.hypergraph.types import I1, I8, I16, I32, I64, Array, Scalar, State, Type

MEMORY = State("memory")
# [state], operands -> [state], results. An operation that has no meaning here, with its `name`, its
# `text`, and the types of its `operands` and `results`. Each of its `bodies` is a function's name
# and the operands that it captures. If it is `pure` it may be shared or dropped, and it takes the
# state only to read it.
KEPT = "mlir.kept"
# [state], value, operand -> the value. Here the source applied to that last operand an operation
# that MLIR defines only for some; so here it needs no guard, although ours are total.
HELD = "mlir.held"
# [state], operands -> such an `operation`, unguarded.
PARTIAL = "mlir.partial"
# Only in a schedule: a `text`, on wires whose types are `Foreign`. Its regions are its `$r`s.
TEXT = "mlir.text"

# Our operations, and `comb`'s. The low bits of the first need only the low bits of their operands,
# so they serve for any width.
MODULAR = {"addi": "add", "subi": "sub", "muli": "mul", "andi": "and", "ori": "or", "xori": "xor"}
WHOLE = {
    "shli": "shl", "shrui": "shru", "shrsi": "shrs",
    "divui": "divu", "divsi": "divs", "remui": "modu", "remsi": "mods",
}  # fmt: skip


def is_module(graph: Hypergraph) -> bool:
    return any(f.name == PROGRAM and "arguments" in f.attributes for f in graph.functions)


def literal(text: str) -> str:
    """As part of a template."""
    return text.replace("$", "$$")


def container(width: int) -> Scalar:
    """A circuit's integer is the low bits of a wire of this type. The others may be anything."""
    return next(each for each in (I1, I8, I16, I32, I64) if width <= each.bits)


def tensor_text(shape: tuple[str, ...], type_: Type) -> str:
    assert isinstance(type_, Array)
    return f"tensor<{'x'.join([*shape, str(type_.element)])}>"


def shape_in(text: str) -> tuple[str, ...]:
    """Of a tensor that is an array: for each axis, digits or "?"."""
    return tuple(text.removeprefix("tensor<").split("x")[:-1])
