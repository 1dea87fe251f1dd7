"""Going through the trees of the core."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from typing import Any, assert_never

from clef.frontends.clef import core
from clef.frontends.clef.core import Binder, Expression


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
            values = (value for each in expression.statements for _, value in each.definitions)
            return (*values, expression.result)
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


def descendants(expression: Expression) -> Iterator[Expression]:
    pending = [expression]
    while pending:
        yield (each := pending.pop())
        pending += children(each)


def used_in(expression: Expression) -> list[Binder]:
    return [each.binder for each in descendants(expression) if isinstance(each, core.Use)]


def binders_in(pattern: core.Pattern) -> list[Binder]:
    match pattern:
        case core.Named(binder, inner):
            return [binder, *binders_in(inner)]
        case core.Parts(_, parts) | core.Elements(parts):
            return [binder for part in parts for binder in binders_in(part)]
        case core.Contents(inner):
            return binders_in(inner)
        case core.Either(alternatives):
            return binders_in(alternatives[0])
    return []


def mapped(node: Any, change: Callable[[Any], Any]) -> Any:
    """With each of its parts changed. Those that become None are left out of a tuple."""
    if type(node) is tuple:
        return tuple([new for each in node if (new := change(each)) is not None])
    if isinstance(node, Binder | core.Literal | core.Use) or type(node).__module__ != core.__name__:
        return node
    parts = {each.name: change(getattr(node, each.name)) for each in fields(node)}
    return replace(node, **parts)
