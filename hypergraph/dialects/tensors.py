"""The operations of `linalg`, `tosa` and `tensor`. A tensor is a NumPy array.

`tensor.call` is where buffers meet tensors. For each of its `types`, it takes a scalar, or a view:
a buffer, an offset, extents and strides. The last view gets the callee's result; if `in_place`, it
is the callee's last argument too. The others are named and ordered as in MLIR, with the
destination last, but that `maps` lists the loops that each operand follows.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from clef.hypergraph.dialects.running import Frame, Runner
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.machine import storage_dtype
from clef.hypergraph.scalars import evaluate
from clef.hypergraph.types import F64, I64, Tensor, Type, element_of, parse_type

PREFIXES: tuple[str, ...] = ("linalg", "tosa", "tensor")

# Under this, a frame has the indices of the `linalg.generic` that is running.
_POINT = Wire(I64)
_TOSA: dict[str, Callable[..., Any]] = {
    "add": np.add, "sub": np.subtract, "pow": np.power, "abs": np.abs,
    "maximum": np.maximum, "minimum": np.minimum, "select": np.where, "cast": np.asarray,
    "exp": np.exp, "log": np.log, "tanh": np.tanh, "floor": np.floor, "ceil": np.ceil,
    "erf": np.vectorize(lambda x: evaluate("erf", F64, F64, [float(x)], None)),
    "reciprocal": np.reciprocal, "rsqrt": lambda x: np.reciprocal(np.sqrt(x)),
    "equal": np.equal, "greater": np.greater, "greater_equal": np.greater_equal,
    "logical_and": np.logical_and, "logical_or": np.logical_or, "logical_not": np.logical_not,
    "mul": lambda x, y, *_: x * y, "matmul": lambda x, y, *_: x @ y,
    "reduce_sum": np.sum, "reduce_prod": np.prod, "reduce_product": np.prod,
    "reduce_max": np.max, "reduce_min": np.min, "reduce_all": np.all,
}  # fmt: skip


def operands[T](op: Op, ports: Sequence[T]) -> Iterator[tuple[Type, list[T]]]:
    """The type of each operand of a `tensor.call`, and what stands at its ports."""
    remaining = iter(ports)
    for type_ in map(parse_type, op.attributes["types"]):
        count = 2 + 2 * len(type_.shape) if isinstance(type_, Tensor) else 1
        yield type_, [*islice(remaining, count)]


def run(runner: Runner, op: Op, values: list[Any], frame: Frame) -> list[Any]:
    if op.name == "tensor.call":
        _call(runner, op, values)
        return []
    if op.name == "linalg.index":
        return [frame[_POINT][op.attributes["loop"]]]
    if op.name == "tensor.extract":
        tensor, *at = values
        if not all(0 <= k < n for k, n in zip(at, tensor.shape, strict=True)):
            raise MalformedGraphError(f"the coordinates {at} are outside the shape {tensor.shape}")
        return [tensor.item(*at)]
    with np.errstate(all="ignore"):
        result = _tensor(runner, op, values, frame)
        return [np.asarray(result).astype(storage_dtype(element_of(op.output.type)))]


def _tensor(runner: Runner, op: Op, values: list[Any], frame: Frame) -> Any:
    match op.name.split(".", 1):
        case "linalg", "generic":
            return _generic(runner, op, values, frame)
        case "linalg", "fill":
            return np.full_like(values[1], values[0])
        case "linalg", "copy":
            return values[0]
        case "linalg", "transpose":
            return values[0].transpose(op.attributes["permutation"])
        case "linalg", "dot" | "matvec" | "vecmat" | "matmul":
            return values[2] + values[0] @ values[1]
        case "tosa", "const":
            (value,) = op.attributes.values()
            assert isinstance(op.output.type, Tensor)
            return np.full([1] * len(op.output.type.shape), value)
        case "tosa", name if name in _TOSA and "axis" in op.attributes:
            return _TOSA[name](*values, axis=op.attributes["axis"], keepdims=True)
        case "tosa", name if name in _TOSA:
            return _TOSA[name](*values)
    raise MalformedGraphError(f"the operation {op.name} has no known meaning", op.location)


def _generic(runner: Runner, op: Op, values: list[Any], frame: Frame) -> np.ndarray:
    maps, result = op.attributes["maps"], np.array(values[-1])
    pairs = [*zip([*values[:-1], result], maps, strict=True)]
    sizes = {each for tensor, loops in pairs for each in zip(loops, tensor.shape, strict=True)}
    if len(sizes) != len(op.attributes["iterators"]):
        raise MalformedGraphError("the operands do not give each loop one extent", op.location)
    for point in np.ndindex(*(size for _, size in sorted(sizes))):
        frame[_POINT] = point
        elements = [tensor.item(*(point[k] for k in loops)) for tensor, loops in pairs]
        (value,) = runner.region(op.regions[0], elements, frame)
        result[tuple(point[k] for k in maps[-1])] = value
    return result


def _call(runner: Runner, op: Op, values: list[Any]) -> None:
    arguments = []
    for type_, (first, *layout) in operands(op, values):
        if isinstance(type_, Tensor):
            positions = _positions(*layout)
            cells = [*map(first.read, positions.ravel().tolist())]
            arguments.append(np.array(cells, storage_dtype(type_.element)).reshape(positions.shape))
        else:
            arguments.append(first)
    given = arguments if op.attributes["in_place"] else arguments[:-1]
    (result,) = runner.call(op.attributes["callee"], given)
    if result.shape != positions.shape:
        raise MalformedGraphError("a result does not have its destination's shape", op.location)
    for position, value in zip(positions.flat, result.flat, strict=True):
        first.write(position, value)


def _positions(offset: int, *layout: int) -> np.ndarray:
    extents, strides = layout[: len(layout) // 2], layout[len(layout) // 2 :]
    if any(n < 1 for n in extents) or any(stride < 0 for stride in strides):
        raise MalformedGraphError("a view for a tensor is empty, or has a negative stride")
    steps = (k * stride for k, stride in zip(np.indices(extents), strides, strict=True))
    return np.asarray(sum(steps, offset))
