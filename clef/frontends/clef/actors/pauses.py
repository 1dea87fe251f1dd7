"""A blocking call that stands directly in an `async` becomes a bind, and so holds no thread."""

from dataclasses import replace
from typing import Any

from clef.frontends.clef import core
from clef.frontends.clef.types import ASYNC, Applied, function_type, resolved, uncurried
from clef.frontends.clef.walks import mapped

_AGENT = "Members.MailboxProcessor."
_TWINS = {
    f"{_AGENT}PostAndReply": f"{_AGENT}PostAndAsyncReply",
    f"{_AGENT}PostAndReply2": f"{_AGENT}PostAndAsyncReply2",
    f"{_AGENT}TryPostAndReply": f"{_AGENT}PostAndTryAsyncReply",
    f"{_AGENT}TryPostAndReply2": f"{_AGENT}PostAndTryAsyncReply2",
    "Thread.Sleep": "Async.Sleep",
    "Threading.Thread.Sleep": "Async.Sleep",
}


def pausing(body: core.Expression, library: core.Library) -> core.Expression:
    twins = {library.values[name]: library.values[twin] for name, twin in _TWINS.items()}
    run = library.values["Async.RunSynchronously"]

    def bound(call: core.Apply) -> core.Expression:
        match call.function, call.arguments:
            case core.Use(binder), (task,) if binder is run:
                return core.Await(task, call.location)
            case core.Use(binder) as use, (_,) if (
                binder in twins and len(uncurried(binder.type)[0]) == 1
            ):
                function: core.Expression = _twin(use, twins[binder], 1)
            case core.Apply(core.Use(binder) as use) as located, (_, _) if binder in twins:
                function = replace(located, function=_twin(use, twins[binder], 3))
            case _:
                return call
        return core.Await(replace(call, function=function), call.location)

    def copied(node: Any, may_pause: bool) -> Any:
        if isinstance(node, core.Clause):
            return replace(node, guard=copied(node.guard, False), body=copied(node.body, may_pause))
        if isinstance(node, core.Lambda | core.Coroutine):
            type_ = resolved(node.type)
            may_pause = isinstance(type_, Applied) and type_.head == ASYNC
        node = mapped(node, lambda each: copied(each, may_pause))
        return bound(node) if may_pause and isinstance(node, core.Apply) else node

    result: core.Expression = copied(body, False)
    return result


def _twin(use: core.Use, binder: core.Binder, count: int) -> core.Use:
    parameters, result = uncurried(use.type, count)
    return core.Use(binder, function_type(*parameters, Applied(ASYNC, (result,))), use.location)
