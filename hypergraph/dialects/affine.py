"""The operations of `affine`.

They stand in functions of their own, whose attribute `passing` says how each parameter arrives: as
a `VALUE`, as a `SYMBOL`, or as an array with a `Layout`. Symbols and the indices of `affine.for`
are MLIR's `index`, so only a map or `affine.integer` may take them.

A `map` has a row for each result: a factor for each operand, and then a constant. The operands
are the operation's last inputs, of which the first `dimensions` are indices and the rest symbols.

| Operation | Ports |
|---|---|
| `affine.call` | arguments, an array being its buffer, offset, extents and strides -> results |
| `affine.for` | initial values, operands -> final values. Its count is the map's least result |
| `affine.load` | array, operands -> element |
| `affine.store` | element, array, operands |
| `affine.load_anywhere` | array, coordinates -> element |
| `affine.store_anywhere` | element, array, coordinates |
| `affine.integer` | index -> the same number as an i64 |
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from clef.hypergraph.dialects.running import Frame, Runner
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Op
from clef.hypergraph.machine import Memory

PREFIXES: tuple[str, ...] = ("affine",)

# The rank, and which axes have unit stride; or None for those, if it is dense and row-major.
type Layout = tuple[int, tuple[bool, ...] | None]
type Passing = Literal["value", "symbol"] | Layout

VALUE: Passing = "value"
SYMBOL: Passing = "symbol"


def arguments[T](call: Op, inputs: Sequence[T]) -> Iterator[tuple[Passing, list[T]]]:
    """The inputs of an `affine.call` that make each parameter."""
    remaining = iter(inputs)
    for passing in call.attributes["passing"]:
        yield passing, [*islice(remaining, 1 if isinstance(passing, str) else 2 + 2 * passing[0])]


@dataclass(frozen=True)
class _Memref:
    memory: Memory
    offset: int
    extents: Sequence[int]
    strides: Sequence[int]

    def position(self, at: Sequence[int]) -> int:
        # After a failed check, an axis of extent 0 may be read at 0.
        if not all(0 <= k < max(n, 1) for k, n in zip(at, self.extents, strict=True)):
            raise MalformedGraphError(f"the coordinates {at} are outside the shape {self.extents}")
        steps = [k * stride for k, stride in zip(at, self.strides, strict=True)]
        if min(steps, default=0) < 0:
            raise MalformedGraphError("a memref is accessed along a negative stride")
        return self.offset + sum(steps)


def run(runner: Runner, op: Op, values: list[Any], frame: Frame) -> list[Any]:
    match op.name:
        case "affine.call":
            given = [_argument(*each) for each in arguments(op, values)]
            return runner.call(op.attributes["callee"], given)
        case "affine.for":
            carried, operands = values[: len(op.outputs)], values[len(op.outputs) :]
            for index in range(min(_applied(op, operands))):
                carried = runner.region(op.regions[0], [index, *carried], frame)
            return carried
        case "affine.load" | "affine.load_anywhere":
            array, *operands = values
            at = _applied(op, operands) if op.name == "affine.load" else operands
            return [array.memory.read(array.position(at))]
        case "affine.store" | "affine.store_anywhere":
            element, array, *operands = values
            at = _applied(op, operands) if op.name == "affine.store" else operands
            array.memory.write(array.position(at), element)
            return []
        case "affine.integer":
            return values
    raise MalformedGraphError(f"the operation {op.name} has no known meaning", op.location)


def _argument(passing: Passing, values: list[Any]) -> Any:
    if isinstance(passing, str):
        return values[0]
    (memory, offset, *sizes), rank = values, passing[0]
    return _Memref(memory, offset, sizes[:rank], sizes[rank:])


def _applied(op: Op, operands: Sequence[int]) -> list[int]:
    return [
        sum(factor * value for factor, value in zip(row, [*operands, 1], strict=True))
        for row in op.attributes["map"]
    ]
