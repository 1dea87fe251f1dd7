"""Statements."""

import ast
import builtins
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from clef.frontends.python import creation, indexing, library, numbers, numerics, views
from clef.frontends.python.context import Exit
from clef.frontends.python.expressions import OPERATORS, Expressions
from clef.frontends.python.flow import RETURNED, IsLive
from clef.frontends.python.liveness import Liveness, Names, assigned_names
from clef.frontends.python.values import INT, Number, Range, Value, View, Zipped, describe
from clef.hypergraph.graph import Wire

# Up to this depth, what follows a conditional exit goes inside the branch, where the prover
# knows the condition. Past it, the branches stand in a row.
_DEEPEST_CONTINUATION = 24
_EXITS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_ONLY_FOR_CHECKERS = ("__future__", "typing", "numpy.typing")


@dataclass(frozen=True)
class _Sequence:
    """What a `for` runs over."""

    count: Wire
    item: Callable[[Wire], Value]
    facts: Callable[[Wire], Sequence[Wire]] = lambda _: ()


class Statements(Expressions):
    liveness: Liveness
    jumps: Names = 0  # what is live where a `break` or `continue` leads

    def _live(self, names: Names) -> IsLive:
        return partial(self.liveness.holds, names | self.jumps)

    def block(self, body: Sequence[ast.stmt]) -> None:
        position = 0
        while position < len(body) and Exit.RUNNING in self.state.exits:
            if len(self.state.exits) == 1:
                position = self._advance(body, position)
                continue
            nested = self.builder.scope.depth < _DEEPEST_CONTINUATION
            stop = len(body) if nested else _next_exit(body, position)
            self.if_running(
                partial(self.block, body[position:stop]),
                self._live(self.liveness.after[body[stop - 1]]),
            )
            position = stop

    def _advance(self, body: Sequence[ast.stmt], position: int) -> int:
        statement = body[position]
        with self.at(statement):
            if isinstance(statement, ast.If) and self.builder.scope.depth < _DEEPEST_CONTINUATION:
                leaves = [_always_leaves(arm) for arm in (statement.body, statement.orelse)]
                if leaves[0] != leaves[1]:
                    self._if(statement, body[position + 1 :], self.liveness.after[body[-1]])
                    return len(body)
            self.statement(statement)
        return position + 1

    def if_running(self, action: Callable[[], object], live: IsLive) -> None:
        def running() -> None:
            self.leave(Exit.RUNNING)
            action()

        def gone() -> None:
            self.state.exits -= {Exit.RUNNING}

        if Exit.RUNNING in self.state.exits:
            self.branch(self.builder.compare("eq", self.state.exit, 0), running, gone, live)

    def _if(self, node: ast.If, rest: Sequence[ast.stmt], live: Names) -> None:
        arms = [partial(self.block, [*arm, *rest]) for arm in (node.body, node.orelse)]
        self.branch(self.condition(node.test), arms[0], arms[1], self._live(live))

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, value):
                result = self.expression(value)
                for target in targets:
                    self.assign(target, result)
            case ast.AnnAssign(target, _, annotated):
                if annotated:
                    self.assign(target, self.expression(annotated))
            case ast.AugAssign():
                self._update(node)
            case ast.Expr(value):
                self.expression(value)
            case ast.If():
                self._if(node, (), self.liveness.after[node])
            case ast.While() | ast.For():
                self._loop(node)
            case ast.Return(returned):
                self.names[RETURNED] = returned and self.expression(returned)
                self.leave(Exit.RETURN)
            case ast.Break() | ast.Continue():
                self.leave(Exit.BREAK if isinstance(node, ast.Break) else Exit.CONTINUE)
            case ast.Assert(test, message):
                self.require(self.condition(test), AssertionError, _message(message))
            case ast.Raise(exception):
                self._raise(exception)
            case ast.FunctionDef(name=name):
                if not all(self.is_jit(decorator) for decorator in node.decorator_list):
                    self.refuse("decorators are not supported")
                self.names[name] = self.closure(node)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.Pass():
                pass
            case _:
                self.unsupported(node)

    def is_jit(self, decorator: ast.expr) -> bool:
        """Whether a decorator asks only for compiling, which is what is happening."""
        named = self.expression(decorator.func if isinstance(decorator, ast.Call) else decorator)
        return getattr(named, "__module__", None) == "clef.kernel"

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        modules = {**library.MODULES, "clef": sys.modules["clef"]}
        for alias in node.names:
            name = (
                alias.name
                if isinstance(node, ast.Import)
                else "." * node.level + (node.module or "")
            )
            if name in _ONLY_FOR_CHECKERS:
                continue
            if name not in modules or alias.name == "*":
                what = "import *" if name in modules else f"the module {name}"
                self.refuse(f"{what} is not supported; a script may import math, numpy and sys")
            if isinstance(node, ast.ImportFrom):
                self.names[alias.asname or alias.name] = library.attribute(
                    self, modules[name], alias.name
                )
            else:
                top = name.partition(".")[0]
                self.names[alias.asname or top] = modules[name if alias.asname else top]

    def _raise(self, exception: ast.expr | None) -> None:
        call = exception if isinstance(exception, ast.Call) else None
        kind = exception and self.expression(call.func if call else exception)
        plain = isinstance(kind, type) and issubclass(kind, Exception)
        if not plain or getattr(builtins, kind.__name__, None) is not kind:
            self.refuse("only Python's built-in exceptions can be raised")
        self.require(
            self.number(False).wire, kind, _message(call.args[0] if call and call.args else None)
        )
        self.leave(Exit.RETURN)

    def assign(self, target: ast.expr, value: Value) -> None:
        with self.at(target):
            match target:
                case ast.Name(id=name):
                    self.names[name] = value
                case ast.Tuple(parts) | ast.List(parts):
                    for part, item in zip(
                        parts, self._unpacked(self.present(value), len(parts)), strict=True
                    ):
                        self.assign(part, item)
                case ast.Subscript(array, key):
                    indexing.assign_item(
                        self, self._array(array), self.operand(key), self.present(value)
                    )
                case _:
                    self.unsupported(target)

    def _array(self, node: ast.expr) -> View:
        value = self.operand(node)
        if not isinstance(value, View):
            self.refuse(f"assigning to an item of {describe(value)} is not supported; use an array")
        return value

    def _unpacked(self, value: Value, count: int) -> Sequence[Value]:
        if isinstance(value, View):
            fits = self.builder.compare("eq", value.shape[0], count)
            self.require(fits, ValueError, f"there are not {count} values to unpack")
            return [self.subscript(value, self.number(at)) for at in range(count)]
        if not isinstance(value, tuple | list) or len(value) != count:
            self.refuse(f"cannot unpack {describe(value)} into {count} names")
        return value

    def _update(self, node: ast.AugAssign) -> None:
        def updated(old: Value) -> Value:
            if isinstance(old, list):
                self.refuse("changing a list is not supported; use an array")
            result = self.binary(OPERATORS[type(node.op)], old, self.operand(node.value))
            return numerics.write_back(self, old, result) if isinstance(old, View) else result

        if isinstance(node.target, ast.Name):
            self.names[node.target.id] = updated(self.operand(node.target))
        elif isinstance(node.target, ast.Subscript):
            place = indexing.Place(
                self, self._array(node.target.value), self.operand(node.target.slice)
            )
            place.write(updated(place.read()))
        else:
            self.unsupported(node.target)

    def _loop(self, node: ast.For | ast.While) -> None:
        after, head, outer = self.liveness.after[node], self.liveness.at_head[node], self.jumps
        finished = f"<finished {node.lineno}>"
        self.jumps |= head
        try:
            if isinstance(node, ast.While):
                self._while(node, finished)
            else:
                # Under a name, the subject's array sees writes through its aliases.
                held = f"<subject {node.lineno}>"
                self.names[held] = self.operand(node.iter)
                self._for(node, self.names[held])
                del self.names[held]
        finally:
            self.jumps = outer
        ran_out = self.builder.compare("eq", self.state.exit, Exit.RUNNING)
        if finished in self.names:
            ran_out = self.names.pop(finished).wire
        self.resume(Exit.BREAK)

        def otherwise() -> None:
            self.leave(Exit.RUNNING)
            self.block(node.orelse)

        if node.orelse:
            self.branch(ran_out, otherwise, lambda: None, self._live(after))

    def _while(self, node: ast.While, finished: str) -> None:
        live, assigned = self._live(0), assigned_names(node.body)

        def stop() -> None:
            if node.orelse:
                self.names[finished] = self.number(True)
            self.leave(Exit.BREAK)

        if node.orelse:
            self.names[finished] = self.number(False)
        self.loop(
            None,
            lambda _: self.branch(
                self.condition(node.test), lambda: self.block(node.body), stop, live
            ),
            [*assigned, finished],
            live,
        )

    def _for(self, node: ast.For, subject: Value) -> None:
        live = self._live(0)

        def iteration(item: Value) -> None:
            self.assign(node.target, item)
            self.block(node.body)

        if (items := self._unrolled(subject)) is not None:
            for item in items:
                self.if_running(partial(iteration, item), live)
                self.resume(Exit.CONTINUE)
            return
        sequence = self._sequence(subject)

        def body(index: Wire) -> None:
            builder, prover = self.builder, self.prover
            prover.indices.add(index)
            prover.ranges.declare(index, (0, max(prover.ranges.bounds(sequence.count)[1] - 1, 0)))
            with prover.assuming(
                builder.compare("slt", index, sequence.count), *sequence.facts(index)
            ):
                iteration(sequence.item(index))

        assigned = assigned_names([node.target, *node.body])
        self.versioned(lambda: self.loop(sequence.count, body, assigned, live), live)

    def _unrolled(self, subject: Value) -> Sequence[Value] | None:
        """The items, if there are as many as the source spells out."""
        if isinstance(subject, tuple | list):
            return subject
        if not isinstance(subject, Zipped):
            return None
        sources = subject.sources[:1] if subject.kind == "enumerate" else subject.sources
        columns = [items for each in sources if (items := self._unrolled(each)) is not None]
        if len(columns) < len(sources):
            return None
        if subject.kind == "enumerate":
            start = subject.sources[1]
            return [
                (self.binary(np.add, start, self.number(at)), x) for at, x in enumerate(columns[0])
            ]
        return columns[0][::-1] if subject.kind == "reversed" else list(zip(*columns, strict=False))

    def _sequence(self, subject: Value) -> _Sequence:
        builder = self.builder
        match subject:
            case Range(start, stop, step):

                def value(index: Wire) -> Wire:
                    return builder.plus(start, builder.times(index, step))

                def facts(index: Wire) -> list[Wire]:
                    at = value(index)
                    if self.prover.proves(builder.compare("sgt", step, 0)):
                        known = [
                            builder.compare("sle", start, at),
                            builder.compare("slt", at, stop),
                        ]
                    elif self.prover.proves(builder.compare("slt", step, 0)):
                        known = [
                            builder.compare("sge", start, at),
                            builder.compare("sgt", at, stop),
                        ]
                    else:
                        return []
                    self.prover.indices.add(at)
                    return known

                count = creation.length(self, subject)
                return _Sequence(count, lambda index: Number(value(index), INT, weak=True), facts)
            case View():

                def row(index: Wire) -> Value:
                    picked = views.picked(self, subject, 0, index)
                    return (
                        picked
                        if picked.rank
                        else Number(views.read(self, picked, []), picked.dtype)
                    )

                return _Sequence(subject.shape[0], row)
            case tuple() | list():
                count = builder.constant(len(subject))
                return _Sequence(count, lambda index: self.subscript(subject, Number(index, INT)))
            case Zipped("enumerate", (source, start)):
                inner, first = self._sequence(source), numbers.as_integer(self, start)
                return _Sequence(
                    inner.count,
                    lambda index: (
                        Number(builder.plus(first, index), INT, weak=True),
                        inner.item(index),
                    ),
                    inner.facts,
                )
            case Zipped("reversed", (source,)):
                inner = self._sequence(source)
                last = builder.minus(inner.count, 1)
                return _Sequence(
                    inner.count,
                    lambda index: inner.item(builder.minus(last, index)),
                    lambda index: inner.facts(builder.minus(last, index)),
                )
            case Zipped("zip", sources):
                parts = [*map(self._sequence, sources)]
                count = parts[0].count
                for part in parts[1:]:
                    count = builder.scalar("minsi", count, part.count)
                return _Sequence(
                    count,
                    lambda index: tuple(part.item(index) for part in parts),
                    lambda index: [fact for part in parts for fact in part.facts(index)],
                )
        self.refuse(f"a loop over {describe(subject)} is not supported")


def _always_leaves(body: Sequence[ast.stmt]) -> bool:
    if body and isinstance(last := body[-1], ast.If):
        return _always_leaves(last.body) and _always_leaves(last.orelse)
    return bool(body) and isinstance(body[-1], _EXITS)


def _next_exit(body: Sequence[ast.stmt], start: int) -> int:
    """The position after the next statement that may leave the block."""
    for position in range(start, len(body)):
        if any(isinstance(node, _EXITS) for node in ast.walk(body[position])):
            return position + 1
    return len(body)


def _message(node: ast.expr | None) -> str:
    """An exception's text. Computed parts are shown as they were written."""
    if isinstance(node, ast.Constant):
        return str(node.value)
    return ast.unparse(node) if node else ""
