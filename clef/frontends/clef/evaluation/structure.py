"""What can be told of an expression without running it."""

from clef.frontends.clef import core
from clef.frontends.clef.core import Expression
from clef.frontends.clef.types import ASYNC, UNIT, Applied, Bindings, argument, case_types, concrete
from clef.frontends.clef.walks import children, used_in


def binders_used(*expressions: Expression) -> set[core.Binder]:
    return {binder for each in expressions for binder in used_in(each)}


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
