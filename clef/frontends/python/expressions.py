"""Expressions."""

import ast
import builtins
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from clef.frontends.python import indexing, library, numbers, numerics, printing, standard
from clef.frontends.python.flow import Flow, Unfinished
from clef.frontends.python.patterns import UNBOUND
from clef.frontends.python.values import (
    BOOL,
    Closure,
    Frame,
    Maybe,
    Number,
    OneOf,
    Text,
    Unusable,
    Value,
    View,
    describe,
)
from clef.hypergraph.errors import Refusal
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

# What is refused, in the words of its users.
CONSTRUCTS = {
    "Dict": "a dictionary", "Set": "a set", "ListComp": "a comprehension",
    "SetComp": "a comprehension", "DictComp": "a comprehension",
    "GeneratorExp": "a generator expression", "Yield": "yield", "YieldFrom": "yield",
    "Await": "await", "NamedExpr": "the := operator", "Starred": "unpacking with *",
    "ClassDef": "a class", "Try": "try", "TryStar": "try", "With": "with", "Match": "match",
    "Global": "global", "Nonlocal": "nonlocal", "Delete": "del", "AsyncFunctionDef": "async",
    "Attribute": "assignment to an attribute",
}  # fmt: skip

_STRINGS = str | Text | OneOf


class Expressions(Flow):
    def call(self, callee: Value, given: Sequence[Value], named: Mapping[str, Value]) -> Value:
        raise NotImplementedError

    def outside_value(self, namespace: Mapping[str, Any], name: str) -> Value:
        raise NotImplementedError

    @contextmanager
    def at(self, node: ast.AST) -> Iterator[None]:
        source, outer = self.frames[-1].source, (self.location, self.builder.location)
        if self.trusted or not self.frames[-1].borrowed:
            self.location = self.builder.location = source.locate(node)
        yield
        self.location, self.builder.location = outer

    def unsupported(self, node: ast.AST) -> Value:
        kind = type(node).__name__
        self.refuse(f"{CONSTRUCTS.get(kind, kind)} is not supported")

    def lookup(self, frame: Frame | None, name: str) -> Value:
        while frame:
            if name in frame.names or name in frame.local:
                if (
                    name not in frame.names
                    and frame.parent is None
                    and hasattr(builtins, name)
                    and not frame.namespaces
                ):
                    break
                return frame.names.get(name, UNBOUND)
            for namespace in frame.namespaces:
                if name in namespace:
                    return self.outside_value(namespace, name)
            frame = frame.parent
        return getattr(builtins, name, Unusable("it is not defined"))

    def _variable(self, name: str) -> Value:
        frame = self.frames[-1]
        value = self.lookup(frame, name)
        in_function = name in frame.local and bool(frame.parent or frame.namespaces)
        error = UnboundLocalError if in_function else NameError
        if value is UNBOUND:
            # In a loop, another path may assign it, and the loop is then translated again.
            raise Unfinished(
                Refusal(f"the variable {name!r} is read before it is assigned", self.location)
            )
        if isinstance(value, Maybe) and not value.otherwise_none:
            self.require(value.present, error, f"{name!r} has no value yet")
            value = value.value
        return self.usable(value, f"the variable {name!r}")

    def usable(self, value: Value, what: str) -> Value:
        if isinstance(value, Unusable):
            self.refuse(f"{what} cannot be used: {value.reason}")
        if isinstance(value, Maybe):
            self.usable(value.value, what)
        return value

    def present(self, value: Value) -> Value:
        """A value that must not be None."""
        if not isinstance(value, Maybe):
            return value
        self.require(value.present, TypeError, "a value is None where it cannot be")
        return value.value

    def operand(self, node: ast.expr) -> Value:
        return self.present(self.expression(node))

    def condition(self, node: ast.expr) -> Wire:
        """The truth of an expression, whose own value is not needed."""
        with self.at(node):
            if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
                return self.builder.negate(self.condition(node.operand))
            if not isinstance(node, ast.BoolOp):
                return standard.truth(self, self.expression(node))
            result = self.condition(node.values[0])
            for part in node.values[1:]:
                result = self._short_circuit(
                    result,
                    lambda part=part: self.condition(part),
                    both=isinstance(node.op, ast.And),
                )
            return result

    def _short_circuit(self, first: Wire, second: Callable[..., Wire], *, both: bool) -> Wire:
        builder, found = self.builder, []

        def rest() -> Number:
            found.append(second())
            return Number(found[0], BOOL, weak=True)

        def decided() -> Number:
            return self.number(not both)

        chosen = self.choose(first, *((rest, decided) if both else (decided, rest)))
        # As plain logic, the outcome tells the prover about both parts.
        if found and builder.home[found[0]].depth <= builder.scope.depth:
            return (builder.all_of if both else builder.any_of)(first, found[0])
        return builder.all_of(first, chosen.wire) if both else builder.any_of(first, chosen.wire)

    def expression(self, node: ast.expr) -> Value:
        with self.at(node):
            return self._expression(node)

    def _expression(self, node: ast.expr) -> Value:
        match node:
            case ast.Name(id=name):
                return self._variable(name)
            case ast.Constant(value=value):
                if isinstance(value, complex | bytes):
                    self.refuse(f"{type(value).__name__} values are not supported")
                return library.imported(self, value)
            case ast.BinOp(left, op, right):
                return self.binary(OPERATORS[type(op)], self.operand(left), self.operand(right))
            case ast.UnaryOp(ast.Not()):
                return Number(self.condition(node), BOOL, weak=True)
            case ast.UnaryOp(op, operand):
                value = self.operand(operand)
                if isinstance(value, int) and isinstance(op, ast.USub):
                    return library.imported(self, -value)
                return standard.operator(self, OPERATORS[type(op)], [value])
            case ast.BoolOp(op, values):
                return self._logical(values, both=isinstance(op, ast.And))
            case ast.Compare(left, ops, rights):
                return self._comparisons(self.expression(left), list(zip(ops, rights, strict=True)))
            case ast.IfExp(test, then, otherwise):
                arms = lambda: self.expression(then), lambda: self.expression(otherwise)  # noqa: E731
                return self.usable(self.choose(self.condition(test), *arms), "this expression")
            case ast.Tuple(items) | ast.List(items):
                return (tuple if isinstance(node, ast.Tuple) else list)(self.items(items))
            case ast.Attribute(value, name):
                return library.attribute(self, self.operand(value), name)
            case ast.Subscript(value, key):
                return self.subscript(self.operand(value), self.operand(key))
            case ast.Slice(lower, upper, step):
                return slice(*(part and self.operand(part) for part in (lower, upper, step)))
            case ast.Call():
                return self._call(node)
            case ast.Lambda():
                return self.closure(node)
            case ast.JoinedStr(parts):
                return _text([self.expression(part) for part in parts])
            case ast.FormattedValue(value, conversion, specification):
                shown, how = (
                    self.expression(value),
                    self.expression(specification) if specification else "",
                )
                if conversion != -1 or not isinstance(how, str):
                    self.refuse("conversions and computed formats are not supported in an f-string")
                return printing.formatted(self, shown, how)
        return self.unsupported(node)

    def items(self, nodes: Sequence[ast.expr]) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                values.append(self.expression(node))
            elif isinstance(spread := self.operand(node.value), tuple | list):
                values.extend(spread)
            else:
                self.refuse(f"unpacking {describe(spread)} with * is not supported")
        return values

    def closure(self, node: ast.FunctionDef | ast.Lambda) -> Closure:
        arguments = node.args
        positional = [*arguments.posonlyargs, *arguments.args]
        pairs = [
            *zip(
                positional[len(positional) - len(arguments.defaults) :],
                arguments.defaults,
                strict=True,
            ),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        defaults = {name.arg: self.expression(default) for name, default in pairs if default}
        return Closure(node, self.frames[-1], defaults)

    def _call(self, node: ast.Call) -> Value:
        callee, given, named = self.operand(node.func), self.items(node.args), {}
        for keyword in node.keywords:
            if keyword.arg is None:
                self.refuse("unpacking with ** is not supported")
            named[keyword.arg] = self.expression(keyword.value)
        if not library.is_known(callee):
            return self.call(callee, given, named)
        if callee is not print:
            given = [*map(self.present, given)]
        return library.call(self, callee, given, named)

    def binary(self, ufunc: np.ufunc, left: Value, right: Value) -> Value:
        if ufunc is np.matmul:
            return numerics.matmul(self, left, right)
        if isinstance(left, str) and ufunc is np.remainder:
            return printing.interpolated(self, left, right)
        if ufunc is np.add and isinstance(left, _STRINGS) and isinstance(right, _STRINGS):
            return _text([left, right])
        if ufunc is np.add and isinstance(left, tuple | list) and type(left) is type(right):
            return left + right
        if (
            ufunc is np.multiply
            and isinstance(left, tuple | list | str)
            and not isinstance(right, View)
        ):
            if (count := self.known(right, "the number of repeats")) * len(left) > _LONGEST_REPEAT:
                self.refuse(f"a repeated sequence may have {_LONGEST_REPEAT} items; use an array")
            return left * count
        return standard.operator(self, ufunc, [left, right])

    def _logical(self, nodes: Sequence[ast.expr], *, both: bool) -> Value:
        first = self.expression(nodes[0])
        if len(nodes) == 1:
            return first
        arms = lambda: self._logical(nodes[1:], both=both), lambda: first  # noqa: E731
        chosen = self.choose(standard.truth(self, first), *(arms if both else arms[::-1]))
        return self.usable(chosen, "this expression")

    def _comparisons(self, left: Value, rest: list[tuple[ast.cmpop, ast.expr]]) -> Value:
        right = self.expression(rest[0][1])
        first = self._compare(rest[0][0], left, right)
        if len(rest) == 1:
            return first
        holds = self._short_circuit(
            standard.truth(self, first),
            lambda: standard.truth(self, self._comparisons(right, rest[1:])),
            both=True,
        )
        return Number(holds, BOOL, first.weak)

    def _compare(self, op: ast.cmpop, left: Value, right: Value) -> Value:
        if isinstance(op, ast.Is | ast.IsNot):
            if left is not None and right is not None:
                self.refuse("`is` is supported only for comparing with None")
            other = right if left is None else left
            present = (
                other.present if isinstance(other, Maybe) else self.number(other is not None).wire
            )
            holds = self.builder.negate(present)
        elif isinstance(op, ast.In | ast.NotIn):
            if not isinstance(right, tuple | list):
                self.refuse(f"`in` is supported for tuples and lists, not for {describe(right)}")
            holds = self.builder.any_of(*(self._equal(left, each) for each in right))
        elif (
            isinstance(op, ast.Eq | ast.NotEq)
            and not all(isinstance(e, Number | View | int) for e in (left, right))
            and not any(isinstance(e, View) for e in (left, right))
        ):
            holds = self._equal(left, right)
        else:
            return standard.operator(self, OPERATORS[type(op)], [*map(self.present, (left, right))])
        denied = isinstance(op, ast.IsNot | ast.NotIn | ast.NotEq)
        return Number(self.builder.negate(holds) if denied else holds, BOOL, weak=True)

    def _equal(self, left: Value, right: Value) -> Wire:
        builder = self.builder
        if isinstance(right, Maybe | OneOf) and not isinstance(left, Maybe | OneOf):
            left, right = right, left
        match left, right:
            case Number(), Number():
                return standard.operator(self, np.equal, [left, right]).wire
            case Maybe(), _:
                return builder.select(
                    left.present, self._equal(left.value, right), self._equal(None, right)
                )
            case OneOf(), _:
                tests = (
                    builder.all_of(
                        builder.compare("eq", left.selector, at), self._equal(option, right)
                    )
                    for at, option in enumerate(left.options)
                )
                return builder.any_of(*tests)
            case (tuple(), tuple()) | (list(), list()) if len(left) == len(right):
                return builder.all_of(*map(self._equal, left, right))
        plain = str | np.dtype | type | None
        if all(isinstance(each, plain) for each in (left, right)):
            return self.number(bool(left == right)).wire
        if (
            all(
                isinstance(e, str | tuple | list | None) or getattr(e, "weak", False)
                for e in (left, right)
            )
            or None in (left, right)
            and not any(isinstance(e, View) for e in (left, right))
        ):
            return self.number(False).wire
        self.refuse(f"comparing {describe(left)} with {describe(right)} is not supported")

    def subscript(self, value: Value, key: Value) -> Value:
        if isinstance(value, View):
            return indexing.Place(self, value, key).read()
        if not isinstance(value, tuple | list):
            self.refuse(f"indexing {describe(value)} is not supported")
        if isinstance(key, slice):
            parts = [
                part and self.known(part, "a bound") for part in (key.start, key.stop, key.step)
            ]
            if parts[2] == 0:
                self.refuse("slice step cannot be zero")
            return value[slice(*parts)]
        if not value:
            self.refuse("an empty sequence is indexed")
        index, _ = indexing.position(
            self, numbers.as_integer(self, key), self.builder.constant(len(value))
        )
        return self._member(value, index, 0, len(value))

    def _member(self, items: Sequence[Value], index: Wire, low: int, high: int) -> Value:
        if high - low == 1:
            return self.usable(items[low], "this item")
        middle = (low + high) // 2
        halves = (
            lambda: self._member(items, index, low, middle),
            lambda: self._member(items, index, middle, high),
        )
        return self.usable(
            self.choose(self.builder.compare("slt", index, middle), *halves), "this item"
        )


_LONGEST_REPEAT = 1000


def _text(parts: Sequence[Value]) -> Value:
    return "".join(parts) if all(isinstance(part, str) for part in parts) else Text(tuple(parts))
