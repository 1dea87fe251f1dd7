"""What can be told of an expression without running it."""

from collections.abc import Iterator, Sequence
from typing import assert_never

from clef.frontends.clef import core
from clef.frontends.clef.core import Expression
from clef.frontends.clef.types import ASYNC, UNIT, Applied, Bindings, argument, case_types, concrete


def children(expression: Expression) -> Sequence[Expression]:
    """In the order in which they are written."""
    match expression:
        case core.Literal() | core.Use():
            return ()
        case core.Lambda() | core.Coroutine():
            return (expression.body,)
        case core.Field() | core.Suspend() | core.Await():
            return (expression.value,)
        case core.Apply():
            return (expression.function, *expression.arguments)
        case core.Block():
            return (*_stated(expression), expression.result)
        case core.If():
            return (expression.condition, expression.then, expression.otherwise)
        case core.Match():
            parts = [part for each in expression.clauses for part in (each.guard, each.body)]
            return (expression.value, *filter(None, parts))
        case core.While():
            return (expression.condition, expression.body)
        case core.ForEach():
            return (expression.source, expression.body)
        case core.Construct():
            return expression.fields
        case core.ArrayOf():
            return expression.elements
    assert_never(expression)


def _stated(block: core.Block) -> Iterator[Expression]:
    for statement in block.statements:
        if isinstance(statement, core.Bind):
            yield statement.value
        else:
            yield from (value for _, value in statement.definitions)


def binders_used(*expressions: Expression) -> set[core.Binder]:
    used, pending = set(), list(expressions)
    while pending:
        if isinstance(each := pending.pop(), core.Use):
            used.add(each.binder)
        pending += children(each)
    return used


def suspends(expression: Expression) -> bool:
    """Whether it can pause the coroutine that it stands in."""
    pending = [expression]
    while pending:
        if isinstance(each := pending.pop(), core.Suspend | core.Await):
            return True
        if not isinstance(each, core.Lambda | core.Coroutine):
            pending += children(each)
    return False


def type_of(expression: Expression, bindings: Bindings) -> Applied:
    match expression:
        case core.Apply():
            type_ = type_of(expression.function, bindings)
            for _ in expression.arguments:
                type_ = argument(type_, 1)
            return type_
        case core.Block():
            return type_of(expression.result, bindings)
        case core.If():
            return type_of(expression.then, bindings)
        case core.Match():
            return type_of(expression.clauses[0].body, bindings)
        case core.Field():
            return case_types(type_of(expression.value, bindings))[0][expression.position]
        case core.Await():
            awaited = type_of(expression.value, bindings)
            return argument(awaited) if awaited.head == ASYNC else UNIT
        case core.While() | core.ForEach() | core.Suspend():
            return UNIT
    return concrete(expression.type, bindings)
