"""A blocking call that stands directly in an `async` becomes a bind, and so holds no thread."""

from dataclasses import fields, replace
from typing import Any

from clef.frontends.clef import core
from clef.frontends.clef.types import ASYNC, Applied, Type, resolved

_AGENT = "Members.MailboxProcessor."
_TWINS = {
    f"{_AGENT}PostAndReply": f"{_AGENT}PostAndAsyncReply",
    f"{_AGENT}PostAndReply2": f"{_AGENT}PostAndAsyncReply2",
    f"{_AGENT}TryPostAndReply": f"{_AGENT}PostAndTryAsyncReply",
    f"{_AGENT}TryPostAndReply2": f"{_AGENT}PostAndTryAsyncReply2",
    "Thread.Sleep": "Async.Sleep",
    "Threading.Thread.Sleep": "Async.Sleep",
}
_LEAVES = core.Binder | core.Literal | core.Use


def pausing(body: core.Expression, library: core.Library) -> core.Expression:
    twins = {library.values[name]: library.values[twin] for name, twin in _TWINS.items()}
    run = library.values["Async.RunSynchronously"]

    def bound(call: core.Apply) -> core.Expression:
        match call.function, call.arguments:
            case core.Use(binder), (task,) if binder is run:
                return core.Await(task, call.location)
            case core.Use(binder) as use, (_,) if binder in twins and _arity(binder.type) == 1:
                function: core.Expression = _twin(use, twins[binder], 1)
            case core.Apply(core.Use(binder) as use) as located, (_, _) if binder in twins:
                function = replace(located, function=_twin(use, twins[binder], 3))
            case _:
                return call
        return core.Await(replace(call, function=function), call.location)

    def copied(node: Any, may_pause: bool) -> Any:
        if type(node) is tuple:
            return tuple([copied(each, may_pause) for each in node])
        if isinstance(node, _LEAVES) or type(node).__module__ != core.__name__:
            return node
        if isinstance(node, core.Lambda | core.Coroutine):
            type_ = resolved(node.type)
            may_pause = isinstance(type_, Applied) and type_.head == ASYNC
        parts = {
            each.name: copied(getattr(node, each.name), may_pause and each.name != "guard")
            for each in fields(node)
            if each.name != "pattern"
        }
        node = replace(node, **parts)
        return bound(node) if may_pause and isinstance(node, core.Apply) else node

    result: core.Expression = copied(body, False)
    return result


def _arity(type_: Type) -> int:
    type_ = resolved(type_)
    is_function = isinstance(type_, Applied) and type_.head == "->"
    return 1 + _arity(type_.arguments[1]) if isinstance(type_, Applied) and is_function else 0


def _twin(use: core.Use, binder: core.Binder, parameters: int) -> core.Use:
    def deferred(type_: Type, left: int) -> Type:
        if not left:
            return Applied(ASYNC, (type_,))
        function = resolved(type_)
        assert isinstance(function, Applied)
        return Applied("->", (function.arguments[0], deferred(function.arguments[1], left - 1)))

    return core.Use(binder, deferred(use.type, parameters), use.location)
