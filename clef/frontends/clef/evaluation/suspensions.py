"""Turns the body of a coroutine into a Python generator. Only the parts that can pause differ."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from clef.frontends.clef import core
from clef.frontends.clef.core import Expression
from clef.frontends.clef.evaluation.coroutines import Awaited, Steps
from clef.frontends.clef.evaluation.structure import suspends
from clef.frontends.clef.evaluation.values import NOTHING, Code, Frame, Value
from clef.frontends.clef.walks import children

type _Routine = Callable[[Frame], Steps]


class Direct(Protocol):
    """The compiler of whatever cannot pause."""

    def compile(self, expression: Expression) -> Code: ...
    def statement(self, statement: core.Define) -> Callable[[Frame], None]: ...
    def combiner(self, expression: Expression, is_tail: bool) -> Callable[[list[Value]], Value]: ...
    def chooser(self, clauses: Sequence[core.Clause]) -> Callable[[Value, Frame], int]: ...
    def iterations(self, loop: core.ForEach) -> Callable[[Value, Frame], Iterator[None]]: ...
    def inside(self, loop: core.ForEach) -> "Direct": ...


def compile_steps(direct: Direct, expression: Expression, is_tail: bool = False) -> _Routine:
    if not suspends(expression):
        return _at_once(direct.compile(expression))
    match expression:
        case core.Suspend() | core.Await():
            return _pause(direct, expression, is_tail)
        case core.Block():
            return _block(direct, expression, is_tail)
        case core.If(condition, then, otherwise):
            return _branch(direct, condition, lambda holds, _: holds, (otherwise, then), is_tail)
        case core.Match(value, clauses):
            bodies = [clause.body for clause in clauses]
            return _branch(direct, value, direct.chooser(clauses), bodies, is_tail)
        case core.While():
            return _while(direct, expression)
        case core.ForEach():
            return _for_each(direct, expression)
    return _combination(direct, expression)


def _at_once(code: Code) -> _Routine:
    def run(frame: Frame) -> Steps:
        yield from ()
        return code(frame)

    return run


def _pause(direct: Direct, pause: core.Suspend | core.Await, is_tail: bool) -> _Routine:
    operand = compile_steps(direct, pause.value)

    def run(frame: Frame) -> Steps:
        value = yield from operand(frame)
        if isinstance(pause, core.Await):
            return (yield Awaited(value, is_tail))
        yield value
        return NOTHING

    return run


def _block(direct: Direct, block: core.Block, is_tail: bool) -> _Routine:
    statements = [
        (each.binder, compile_steps(direct, each.value))
        if isinstance(each, core.Bind)
        else (None, _at_once(direct.statement(each)))
        for each in block.statements
    ]
    result = compile_steps(direct, block.result, is_tail)

    def run(frame: Frame) -> Steps:
        for binder, value in statements:
            frame[binder] = yield from value(frame)
        return (yield from result(frame))

    return run


def _branch(
    direct: Direct,
    value: Expression,
    choose: Callable[[Value, Frame], int],
    bodies: Sequence[Expression],
    is_tail: bool,
) -> _Routine:
    subject = compile_steps(direct, value)
    branches = [compile_steps(direct, body, is_tail) for body in bodies]

    def run(frame: Frame) -> Steps:
        position = choose((yield from subject(frame)), frame)
        return (yield from branches[position](frame))

    return run


def _while(direct: Direct, loop: core.While) -> _Routine:
    condition, body = compile_steps(direct, loop.condition), compile_steps(direct, loop.body)

    def run(frame: Frame) -> Steps:
        while (yield from condition(frame)):
            yield from body(frame)
        return NOTHING

    return run


def _for_each(direct: Direct, loop: core.ForEach) -> _Routine:
    source, iterate = compile_steps(direct, loop.source), direct.iterations(loop)
    body = compile_steps(direct.inside(loop), loop.body)

    def run(frame: Frame) -> Steps:
        for _ in iterate((yield from source(frame)), frame):
            yield from body(frame)
        return NOTHING

    return run


def _combination(direct: Direct, expression: Expression) -> _Routine:
    operands = [compile_steps(direct, each) for each in children(expression)]
    combine = direct.combiner(expression, is_tail=False)

    def run(frame: Frame) -> Steps:
        values: list[Value] = []
        for operand in operands:
            values += [(yield from operand(frame))]
        return combine(values)

    return run
