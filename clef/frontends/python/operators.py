"""Python's operators and subscripts, on values of any kind."""

import ast
import operator
from collections.abc import Callable, Sequence

import numpy as np

from clef.frontends.python import (
    formats,
    grids,
    indexing,
    lists,
    numbers,
    products,
    standard,
)
from clef.frontends.python.flow import Flow
from clef.frontends.python.values import (
    Grown,
    Number,
    OneOf,
    Repeated,
    Text,
    Value,
    View,
    describe,
)
from clef.hypergraph.graph import Wire

OPERATORS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide, ast.Mod: np.remainder, ast.Pow: np.power,
    ast.LShift: np.left_shift, ast.RShift: np.right_shift, ast.BitAnd: np.bitwise_and,
    ast.BitOr: np.bitwise_or, ast.BitXor: np.bitwise_xor, ast.MatMult: np.matmul,
    ast.USub: np.negative, ast.UAdd: np.positive, ast.Invert: np.invert,
    ast.Eq: np.equal, ast.NotEq: np.not_equal, ast.Lt: np.less, ast.LtE: np.less_equal,
    ast.Gt: np.greater, ast.GtE: np.greater_equal,
}  # fmt: skip
_EXACT: dict[type[ast.AST], Callable[[int, int], int]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Pow: operator.pow, ast.LShift: operator.lshift,
}  # fmt: skip
_STRINGS = str | Text | OneOf
_LONGEST_REPEAT = 1000


def binary(flow: Flow, ufunc: np.ufunc, left: Value, right: Value) -> Value:
    if ufunc is np.matmul:
        return products.matmul(flow, left, right)
    if isinstance(left, str) and ufunc is np.remainder:
        return formats.interpolated(flow, left, right)
    if ufunc is np.add and isinstance(left, _STRINGS) and isinstance(right, _STRINGS):
        return concatenated([left, right])
    if ufunc is np.add and isinstance(left, tuple | list) and type(left) is type(right):
        return type(left)([*left, *right])
    for sequence, times in ((left, right), (right, left)) if ufunc is np.multiply else ():
        if isinstance(sequence, Grown) and isinstance(times, Number):
            flow.refuse(f"{describe(sequence)} cannot be repeated")
        if isinstance(sequence, tuple | list | str) and isinstance(times, Number):
            return _repeated(flow, sequence, times)
    return standard.operator(flow, ufunc, [left, right])


def _repeated(flow: Flow, sequence: tuple[Value, ...] | list[Value] | str, times: Number) -> Value:
    if not times.weak and not isinstance(sequence, str):
        flow.refuse("a sequence can be repeated only by a Python int")
    if isinstance(sequence, str) and times.wire not in flow.builder.constants:
        return Text((Repeated(sequence, numbers.as_integer(flow, times)),))
    if (count := flow.known(times, "the length of a list")) * len(sequence) > _LONGEST_REPEAT:
        flow.refuse(f"a repeated sequence may have {_LONGEST_REPEAT} items; use an array")
    return sequence * count


def subscript(flow: Flow, value: Value, key: Value) -> Value:
    if isinstance(value, View):
        return indexing.read_item(flow, value, key)
    if isinstance(value, Grown):
        return lists.subscript(flow, value, key)
    if value is np.mgrid or value is np.ogrid:
        return grids.grid(flow, key, sparse=value is np.ogrid)
    if value is np.r_ or value is np.c_:
        return grids.joined(flow, key, columns=value is np.c_)
    if not isinstance(value, tuple | list):
        flow.refuse(f"indexing {describe(value)} is not supported")
    if isinstance(key, slice):
        parts = [part and flow.known(part, "a bound") for part in (key.start, key.stop, key.step)]
        if parts[2] == 0:
            flow.refuse("slice step cannot be zero")
        return value[slice(*parts)]
    if not value:
        flow.refuse("an empty sequence is indexed")
    index, _ = indexing.position(
        flow, numbers.as_integer(flow, key), flow.builder.constant(len(value))
    )
    return _member(flow, value, index, 0, len(value))


def _member(flow: Flow, items: Sequence[Value], index: Wire, low: int, high: int) -> Value:
    if high - low == 1:
        return flow.usable(items[low], "this item")
    middle = (low + high) // 2
    halves = (
        lambda: _member(flow, items, index, low, middle),
        lambda: _member(flow, items, index, middle, high),
    )
    return flow.usable(
        flow.choose(flow.builder.compare("slt", index, middle), *halves), "this item"
    )


def exact_value(node: ast.expr) -> int | None:
    """The exact value of arithmetic on integer literals, which CPython too works out first."""
    match node:
        case ast.Constant(int(value)) if not isinstance(value, bool):
            return value
        case ast.UnaryOp(ast.USub(), operand) if (inner := exact_value(operand)) is not None:
            return -inner
        case ast.BinOp(left, op, right) if type(op) in _EXACT:
            second = exact_value(right)
            if second is None or (isinstance(op, ast.Pow | ast.LShift) and not 0 <= second < 1024):
                return None
            first = exact_value(left)
            if first is not None and first.bit_length() < 1024:
                return _EXACT[type(op)](first, second)
    return None


def concatenated(parts: Sequence[Value]) -> Value:
    return "".join(parts) if all(isinstance(part, str) for part in parts) else Text(tuple(parts))
