"""Statements."""

import ast
import builtins
import sys
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from clef.frontends.python import (
    appending,
    assignments,
    comprehensions,
    iteration,
    library,
    masks,
)
from clef.frontends.python.context import Exit
from clef.frontends.python.expressions import Expressions
from clef.frontends.python.flow import RETURNED, IsLive
from clef.frontends.python.liveness import Liveness, Names, assigned_names
from clef.frontends.python.loops import TypeChangeError
from clef.frontends.python.values import UNBOUND, Value, Zipped
from clef.hypergraph.graph import Wire

# Up to this depth, what follows a conditional exit goes inside the branch, where the prover
# knows the condition. Past it, the branches stand in a row.
_DEEPEST_CONTINUATION = 24
_EXITS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_ONLY_FOR_CHECKERS = ("__future__", "typing", "numpy.typing")
# Those that can be made from a message alone.
_EXCEPTIONS = {
    kind
    for kind in vars(builtins).values()
    if isinstance(kind, type) and issubclass(kind, Exception)
} - {ExceptionGroup, UnicodeDecodeError, UnicodeEncodeError, UnicodeTranslateError}
_EXCEPTIONS.add(np.linalg.LinAlgError)


class Statements(Expressions):
    liveness: Liveness
    jumps: Names = 0  # what is live where a `break` or `continue` leads

    def live(self, names: Names) -> IsLive:
        return partial(self.liveness.holds, names | self.jumps)

    def _test(self, node: ast.expr) -> Wire:
        with self.discarding():
            return self.condition(node)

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
                self.live(self.liveness.after[body[stop - 1]]),
            )
            position = stop

    def _advance(self, body: Sequence[ast.stmt], position: int) -> int:
        statement = body[position]
        with self.at(statement), self.discarding():
            if isinstance(statement, ast.If) and self.builder.scope.depth < _DEEPEST_CONTINUATION:
                exits = [_always_leaves(arm) for arm in (statement.body, statement.orelse)]
                if exits[0] != exits[1]:
                    self._if(statement, body[position + 1 :], self.liveness.after[body[-1]])
                    return len(body)
            self.statement(statement)
        return position + 1

    def _if(self, node: ast.If, rest: Sequence[ast.stmt], live: Names) -> None:
        arms = [partial(self.block, [*arm, *rest]) for arm in (node.body, node.orelse)]
        self.branch(self._test(node.test), arms[0], arms[1], self.live(live))

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([target], value) if masks.assign(self, target, value, None):
                pass
            case ast.AugAssign(target, op, value) if masks.assign(self, target, value, op):
                pass
            case ast.Assign(targets, value):
                result = self.expression(value)
                for target in targets:
                    assignments.assign(self, target, result)
            case ast.AnnAssign(target, _, annotated):
                if annotated:
                    assignments.assign(self, target, self.expression(annotated))
            case ast.AugAssign():
                assignments.update(self, node)
            case ast.Expr() if appending.append(self, self.liveness.node, node):
                pass
            case ast.Expr(value):
                self.expression(value)
            case ast.If():
                self._if(node, (), self.liveness.after[node])
            case ast.While() | ast.For():
                self._loop(node)
            case ast.With(items, body):
                for item in items:
                    self._silence(item)
                self.block(body)
            case ast.Return(returned):
                self.bind(RETURNED, returned and self.expression(returned))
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
                self.bind(name, self.closure(node))
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.Delete(targets) if all(isinstance(each, ast.Name) for each in targets):
                for target in targets:
                    self.expression(target)
                    assignments.assign(self, target, UNBOUND)
            case ast.Pass() | ast.Global() | ast.Nonlocal():
                pass
            case _:
                self.unsupported(node)

    def _silence(self, item: ast.withitem) -> None:
        """Compiled code gives no warnings anyway."""
        match item:
            case ast.withitem(ast.Call(function, []) as call, None):
                if self.expression(function) is np.errstate:
                    modes = self.keywords(call).values()
                    if all(isinstance(e, str) and e in ("ignore", "warn") for e in modes):
                        return
        self.refuse("with is not supported, except for an np.errstate that ignores or warns")

    def is_jit(self, decorator: ast.expr) -> bool:
        """Whether a decorator asks only for compiling, which is what is happening."""
        named = self.expression(decorator.func if isinstance(decorator, ast.Call) else decorator)
        return getattr(named, "__module__", None) == "clef.kernel"

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        modules = {**library.MODULES, "clef": sys.modules["clef"]}
        for alias in node.names:
            name = alias.name
            if isinstance(node, ast.ImportFrom):
                name = "." * node.level + (node.module or "")
            if name in _ONLY_FOR_CHECKERS:
                continue
            if name not in modules or alias.name == "*":
                what = "import *" if name in modules else f"the module {name}"
                self.refuse(
                    f"{what} is not supported; a script may import math, cmath, numpy and sys"
                )
            if isinstance(node, ast.ImportFrom):
                value = library.attribute(self, modules[name], alias.name)
                self.bind(alias.asname or alias.name, value)
            else:
                top = name.partition(".")[0]
                self.bind(alias.asname or top, modules[name if alias.asname else top])

    def _raise(self, exception: ast.expr | None) -> None:
        call = exception if isinstance(exception, ast.Call) else None
        kind = exception and self.expression(call.func if call else exception)
        if not (isinstance(kind, type) and kind in _EXCEPTIONS):
            self.refuse("only Python's built-in exceptions can be raised")
        self.require(self.false, kind, _message(call.args[0] if call and call.args else None))
        self.leave(Exit.RETURN)

    def _loop(self, node: ast.For | ast.While) -> None:
        after, head, outer = self.liveness.after[node], self.liveness.at_head[node], self.jumps
        finished = f"<finished {node.lineno}>"
        self.jumps |= head
        try:
            if isinstance(node, ast.While):
                self._while(node, finished)
            else:
                # Under a name, the subject's array sees writes through its aliases.
                held = f"<subject {node.lineno}:{node.col_offset}>"
                with self.discarding():
                    self.bind(held, self._subject(node.iter))
                self._for(node, self.value_of(held))
                self.take(held)
        finally:
            self.jumps = outer
        ran_out = self.builder.compare("eq", self.state.exit, Exit.RUNNING)
        if (flag := self.take(finished)) is not UNBOUND:
            ran_out = flag.wire
        self.resume(Exit.BREAK)

        def otherwise() -> None:
            self.leave(Exit.RUNNING)
            self.block(node.orelse)

        if node.orelse:
            self.branch(ran_out, otherwise, lambda: None, self.live(after))

    def _subject(self, node: ast.expr) -> Value:
        for name in (each.id for each in ast.walk(node) if isinstance(each, ast.Name)):
            variable = self.frames[-1].resolve(name)
            is_iterator = variable and isinstance(self.state.variables[variable], Zipped)
            if variable and is_iterator and self.is_live(variable, self.live(0)):
                self.refuse(f"this loop uses up the iterator {name!r}, which may be read again")
        return self.operand(node)

    def comprehension(self, node: ast.ListComp | ast.GeneratorExp) -> Value:
        return comprehensions.listed(self, node, self._subject(node.generators[0].iter))

    def consumed(self, callee: Value, node: ast.Call) -> Value:
        items = node.args[0] if node.args else None
        if not isinstance(items, ast.ListComp | ast.GeneratorExp):
            return None
        if not any(callee is each for each in comprehensions.CONSUMERS):
            return None
        first = self._subject(items.generators[0].iter)
        given, named = self.items(node.args[1:]), self.keywords(node)
        return comprehensions.consumed(self, callee, items, first, given, named)

    def _while(self, node: ast.While, finished: str) -> None:
        live, assigned = self.live(0), assigned_names([node.test, *node.body])

        def stop() -> None:
            if node.orelse:
                self.bind(finished, self.number(True))
            self.leave(Exit.BREAK)

        def body(_: Wire) -> None:
            self.branch(self._test(node.test), partial(self.block, node.body), stop, live)

        if node.orelse:
            self.bind(finished, self.number(False))
        loop = partial(self.loop, None, body, [*assigned, finished], live)
        try:
            loop(can_peel=lambda: True)
        except TypeChangeError:
            body(self.zero)
            self.resume(Exit.CONTINUE)
            self.if_running(loop, live)

    def _for(self, node: ast.For, subject: Value) -> None:
        live = self.live(0)

        def run(item: Value) -> None:
            with self.discarding():
                assignments.assign(self, node.target, item)
            self.block(node.body)

        if (items := iteration.unrolled(self, subject)) is not None:
            outer = self.unrolling
            try:
                for at, item in enumerate(items):
                    self.unrolling = (*outer, at)
                    self.if_running(partial(run, item), live)
                    self.resume(Exit.CONTINUE)
            finally:
                self.unrolling = outer
            return
        sequence = iteration.counted(self, subject)
        assigned = assigned_names([node.target, *node.body])

        def loop(part: iteration.Counted, can_peel: Callable[[], bool] = bool) -> None:
            def body(index: Wire) -> None:
                with iteration.inside(self, part, index):
                    run(part.item(index))

            self.versioned(
                lambda: self.loop(part.count, body, assigned, live, can_peel=can_peel), live
            )

        def always_runs() -> bool:
            # The guard of a nest would not do: its other version could not be typed.
            with self.prover.outside_nest():
                return self.prover.holds(self.builder.compare("sgt", sequence.count, 0))

        try:
            loop(sequence, always_runs)
        except TypeChangeError:
            run(sequence.item(self.zero))
            self.resume(Exit.CONTINUE)
            self.if_running(partial(loop, iteration.rest(self, sequence)), live)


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
