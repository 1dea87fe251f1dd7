"""Expressions."""

import ast
import builtins
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from clef.frontends.python import (
    comparisons,
    formats,
    library,
    operators,
    standard,
)
from clef.frontends.python.flow import UnfinishedError
from clef.frontends.python.loops import Loops
from clef.frontends.python.operators import OPERATORS
from clef.frontends.python.outside import ABSENT
from clef.frontends.python.values import (
    BOOL,
    UNBOUND,
    Closure,
    Frame,
    Maybe,
    Number,
    Unusable,
    Value,
    Variable,
    bases_in,
    describe,
)
from clef.hypergraph.errors import Refusal
from clef.hypergraph.graph import Wire

# What is refused, in the words of its users.
CONSTRUCTS = {
    "Dict": "a dictionary", "Set": "a set", "SetComp": "a set", "DictComp": "a dictionary",
    "Yield": "yield", "YieldFrom": "yield",
    "Await": "await", "Starred": "unpacking with *",
    "ClassDef": "a class", "Try": "try", "TryStar": "try", "Match": "match",
    "Delete": "del of anything but a name", "AsyncFunctionDef": "async",
    "Attribute": "assignment to an attribute",
}  # fmt: skip


# An expression is translated once for each call of its function and each attempt at its loops.
_STEPS_FOR_EACH = 30
_SPARE_STEPS = 200_000


class Expressions(Loops):
    steps = 0
    translated: set[ast.expr]

    def call(self, callee: Value, given: Sequence[Value], named: Mapping[str, Value]) -> Value:
        raise NotImplementedError

    def inline(self, closure: Closure, arguments: dict[str, Value]) -> Value:
        raise NotImplementedError

    def comprehension(self, node: ast.ListComp | ast.GeneratorExp) -> Value:
        raise NotImplementedError

    def consumed(self, callee: Value, node: ast.Call) -> Value:
        """The result of a call that takes in a comprehension, or None for any other call."""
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

    def lookup(self, frame: Frame, name: str) -> Value:
        if variable := frame.resolve(name):
            value = self.state.variables[variable]
            # Until a module assigns a name, it means the built-in.
            is_bound = variable.frame.parent or value is not UNBOUND
            return value if is_bound else self._builtin(name, value)
        for namespace in frame.outermost.namespaces:
            if name in namespace:
                return self.outside_value(namespace, name)
            # A later definition would hide the built-in.
            self.consult(namespace, name, watched=isinstance(namespace, dict))
        return self._builtin(name, Unusable("it is not defined"))

    def _builtin(self, name: str, otherwise: Value) -> Value:
        thing = ABSENT if name[0] == "_" else self.consult(vars(builtins), name)
        return otherwise if thing is ABSENT else thing

    def _variable(self, name: str) -> Value:
        frame = self.frames[-1]
        value = self.lookup(frame, name)
        if value is UNBOUND:
            # In a loop, another path may assign it, and the loop is then translated again.
            message = f"the variable {name!r} is read before it is assigned"
            raise UnfinishedError(Refusal(message, self.location))
        if isinstance(value, Maybe) and not value.otherwise_none:
            error = UnboundLocalError if name in frame.local and frame.parent else NameError
            self.require(value.present, error, f"{name!r} has no value yet")
            value = value.value
        hidden = name[0] == "."
        return self.usable(value, "this comprehension" if hidden else f"the variable {name!r}")

    def present(self, value: Value, error: type[Exception] = TypeError) -> Value:
        """A value that must not be None."""
        if not isinstance(value, Maybe):
            return value
        self.require(value.present, error, "a value is None where it cannot be")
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
            result, both = self.condition(node.values[0]), isinstance(node.op, ast.And)
            for part in node.values[1:]:
                result = self._short_circuit(result, partial(self.condition, part), both=both)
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
        held = len(self.temporaries)
        with self.at(node):
            self.steps += 1
            self.translated.add(node)
            if self.steps > _SPARE_STEPS + _STEPS_FOR_EACH * len(self.translated):
                self.refuse("with its calls and loops expanded, the program is too large")
            value = self.thawing(partial(self._expression, node))
        self.temporaries[held:] = bases_in(value)
        return value

    def _expression(self, node: ast.expr) -> Value:
        match node:
            case ast.Name(id=name):
                return self._variable(name)
            case ast.Constant(value=value):
                if isinstance(value, bytes):
                    self.refuse(f"{type(value).__name__} values are not supported")
                return library.imported(self, value)
            case ast.BinOp() if (exact := operators.exact_value(node)) is not None:
                return library.imported(self, exact)
            case ast.NamedExpr(target, value):
                self.bind(target.id, result := self.expression(value))
                return result
            case ast.BinOp(left, op, right):
                operands = self.operand(left), self.operand(right)
                return operators.binary(self, OPERATORS[type(op)], *operands)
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
                arms = [partial(self.expression, each) for each in (then, otherwise)]
                return self.usable(self.choose(self.condition(test), *arms), "this expression")
            case ast.Tuple(items) | ast.List(items):
                return (tuple if isinstance(node, ast.Tuple) else list)(self.items(items))
            case ast.Attribute(value, name):
                owner = self.present(self.expression(value), AttributeError)
                return library.attribute(self, owner, name)
            case ast.Subscript(value, key):
                return operators.subscript(self, self.operand(value), self.operand(key))
            case ast.Slice(lower, upper, step):
                return slice(*(part and self.expression(part) for part in (lower, upper, step)))
            case ast.Call():
                return self._call(node)
            case ast.ListComp() | ast.GeneratorExp():
                return self.comprehension(node)
            case ast.Lambda():
                return self.closure(node)
            case ast.JoinedStr(parts):
                return operators.concatenated([self.expression(part) for part in parts])
            case ast.FormattedValue(value, conversion, specification):
                shown = self.expression(value)
                how = self.expression(specification) if specification else ""
                return formats.field(self, shown, chr(conversion) if conversion > 0 else None, how)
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
        arguments, frame = node.args, self.frames[-1]
        positional = [*arguments.posonlyargs, *arguments.args]
        optional = [*positional[len(positional) - len(arguments.defaults) :], *arguments.kwonlyargs]
        pairs = zip(optional, [*arguments.defaults, *arguments.kw_defaults], strict=True)
        values = {name.arg: self.expression(default) for name, default in pairs if default}
        defaults = Frame(frame.source, frame, frozenset(values))
        for name, value in values.items():
            self.store(Variable(defaults, name), value)
        return Closure(node, frame, defaults, tuple(values))

    def keywords(self, node: ast.Call) -> dict[str, Value]:
        named = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                self.refuse("unpacking with ** is not supported")
            named[keyword.arg] = self.expression(keyword.value)
        return named

    def _call(self, node: ast.Call) -> Value:
        held = len(self.temporaries)
        callee = self.operand(node.func)
        if (result := self.consumed(callee, node)) is not None:
            return result
        given, named = self.items(node.args), self.keywords(node)
        if not library.is_known(callee):
            del self.temporaries[held:]  # the parameters hold them now
            return self.usable(self.call(callee, given, named), "the result of this call")
        if not library.takes_none(callee):
            given = [*map(self.present, given)]
        return library.call(self, callee, given, named)

    def _logical(self, nodes: Sequence[ast.expr], *, both: bool) -> Value:
        first = self.expression(nodes[0])
        if len(nodes) == 1:
            return first
        arms = (partial(self._logical, nodes[1:], both=both), lambda: first)
        chosen = self.choose(standard.truth(self, first), *(arms if both else arms[::-1]))
        return self.usable(chosen, "this expression")

    def _comparisons(self, left: Value, rest: list[tuple[ast.cmpop, ast.expr]]) -> Value:
        right = self.expression(rest[0][1])
        op = rest[0][0]
        if isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn):
            first = comparisons.membership(self, op, left, right)
        elif isinstance(op, ast.Eq | ast.NotEq) and not comparisons.are_numeric(left, right):
            same = comparisons.equal(self, left, right)
            first = comparisons.verdict(self, same, denied=isinstance(op, ast.NotEq))
        else:
            operands = [self.present(left), self.present(right)]
            first = standard.operator(self, OPERATORS[type(op)], operands)
        if len(rest) == 1:
            return first
        holds = self._short_circuit(
            standard.truth(self, first),
            lambda: standard.truth(self, self._comparisons(right, rest[1:])),
            both=True,
        )
        return Number(holds, BOOL, isinstance(first, Number) and first.weak)
