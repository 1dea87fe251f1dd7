"""Which actors each call may go to, and which actors may make it."""

from clef.frontends.clef import core
from clef.frontends.clef.actors.kinds import (
    Role,
    Roles,
    may_equal,
    takes_limit,
)
from clef.frontends.clef.actors.tracing import TooLongError, Trace
from clef.frontends.clef.walks import descendants
from clef.hypergraph.waits import Start, Wait, Waits


def waits_of(body: core.Expression, library: core.Library) -> Waits:
    trace = Trace(library, limited := _limited_calls(body))
    try:
        trace.settle(body)
    except (TooLongError, RecursionError):
        return _by_type(body, Roles(library), limited)
    numbers = {actor: at for at, actor in enumerate(trace.actors.values())}
    waits = (
        Wait(
            numbers[frame.owner] if frame.owner else None,
            tuple(sorted(numbers[each] for each in callees)),
            place.line,
            frame.is_sure and (frame, place) not in trace.unsure,
            (frame, place) in trace.limited,
        )
        for (frame, place), callees in trace.calls.items()
    )
    starts = (Start(a.location.line, a.repeats, a in trace.stages) for a in numbers)
    return Waits(tuple(starts), tuple(dict.fromkeys(waits)))


def _by_type(body: core.Expression, roles: Roles, limited: set[core.Use]) -> Waits:
    """Any actor may make any call, and to any actor of its type."""
    starts, calls = [], []
    for use in descendants(body):
        if isinstance(use, core.Use) and use.binder.location.is_in_prelude:
            role, parameters, result = roles.signature(use)
            if role in (Role.RESERVES, Role.STARTS, Role.STAGES):
                starts.append((Start(use.location.line, True, role is Role.STAGES), result))
            elif role in (Role.CALLS, Role.ASKS):
                calls.append((use, parameters[1]))
    waits = (
        Wait(caller, callees, use.location.line, False, use in limited)
        for use, type_ in calls
        if (callees := tuple(at for at, each in enumerate(starts) if may_equal(type_, each[1])))
        for caller in range(len(starts))
    )
    return Waits(tuple(start for start, _ in starts), tuple(waits))


def _limited_calls(body: core.Expression) -> set[core.Use]:
    """Those whose limit is a constant that is not negative. A negative one means no limit."""
    parts = list(descendants(body))
    values = {
        binder: value
        for part in parts
        if isinstance(part, core.Block)
        for statement in part.statements
        for binder, value in statement.definitions
    }

    def is_limit(limit: core.Expression) -> bool:
        while isinstance(limit, core.Use) and limit.binder in values:
            limit = values[limit.binder]
        return isinstance(limit, core.Literal) and isinstance(limit.value, int) and limit.value >= 0

    found: set[core.Use] = set()
    for part in parts:
        match part:
            case core.Apply(core.Apply(core.Use() as call), (_, core.Construct(_, _, (_, limit)))):
                if takes_limit(call) and is_limit(limit):
                    found.add(call)
    return found
