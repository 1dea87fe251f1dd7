"""`fby` and `pre`, which become variables that the loop around them carries.

Each delay is a cell that is made before its loop and read at the start of each iteration. Its
*tick* is the statement that stores the delayed operand. As all the reads come first, a tick may
stand anywhere that is reached once in an iteration: it stays where it was written, unless it has
to go before a conditional, or after the equations whose names it uses.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking.context import (
    NOTHING,
    Checked,
    Clock,
    Context,
    Statement,
    block,
    constant,
)
from clef.frontends.clef.checking.unification import head_of
from clef.frontends.clef.types import UNIT, Type
from clef.frontends.clef.walks import binders_in, descendants, mapped, used_in
from clef.hypergraph.errors import Location

_IN_FUNCTION = (
    "a delay cannot be inside a function, a `lazy`, a query or a block that runs later, "
    "unless its loop is too\nThose do not run once in each iteration. Give the delay a name "
    "with `let` in the loop's body, and use that."
)
_IN_CONDITION = "a delay cannot be in the condition of a `while`, which is not part of an iteration"
_IN_BRANCH = (
    "the conditional around it\nA delay ticks in every iteration, whichever branch is taken. "
    "Bind `{name}` before the conditional."
)


def clocked(context: Context, check: Callable[[], core.While | core.ForEach]) -> core.Expression:
    """The loop that `check` gives, with the state of the delays that it meets."""
    context.clocks.append(clock := Clock(context.scope.mark()))
    loop = check()
    if clock.delays:
        body = block([*clock.reads], _unconditional(context, loop.body))
        loop = replace(loop, body=body, is_clocked=True)
    context.clocks.pop()
    return block(clock.cells, loop)


def delay(
    context: Context,
    first: syntax.Expression | None,
    later: syntax.Expression,
    expected: Type,
    location: Location,
) -> core.Expression:
    """`first fby later`, or with no first operand `pre later`."""
    if not context.clocks:
        message = f"`{'fby' if first else 'pre'}` can only be used in the body of a `for` or a "
        raise context.error(location, f"{message}`while`, whose iterations are its clock", 3)
    clock, statements = context.clocks[-1], list[Statement]()
    initial = context.check(first, expected) if first else None
    if initial and _is_known_before(context, initial):
        cell, value = _carried(context, Checked(initial, expected, location))
    else:
        blank = context.call("Intrinsic.blank", location, Checked(NOTHING, UNIT, location))
        context.unify(expected, blank.type, location)
        cell, value = _carried(context, blank)
        if initial:
            chosen = core.If(_is_first(context, location), initial, value.expression)
            value = context.share(Checked(chosen, expected, location), statements)
    clock.delays[cell] = location
    statements.append(_store(context, cell, context.infer(later, expected)))
    if first is None and head_of(expected) == "->":
        message = "a function has no zero value for `pre` to start with; write `first fby later`"
        raise context.error(location, message, 3)
    return block(statements, value.expression)


def _is_known_before(context: Context, value: core.Expression) -> bool:
    """Whether it can be the cell's initial value, so that no iteration asks if it is the first."""
    match value:
        case core.Use(binder):
            return not context.scope.is_declared_since(context.clocks[-1].mark, binder.name)
        case core.Construct():
            return all(_is_known_before(context, each) for each in value.fields)
    return isinstance(value, core.Literal)


def _carried(context: Context, initial: Checked) -> tuple[core.Binder, Checked]:
    """A new cell, and what it holds at the start of an iteration."""
    clock, made, location = context.clocks[-1], context.cell(initial), initial.location
    cell = core.Binder("delay", made.type, location)
    clock.cells.append(core.Bind(cell, made.expression))
    return cell, context.share(context.contents(context.use(cell, location)), clock.reads)


def _store(context: Context, cell: core.Binder, value: Checked) -> core.Bind:
    place = context.use(cell, cell.location)
    return core.Bind(None, context.call("Intrinsic.assign", cell.location, place, value).expression)


def _is_first(context: Context, location: Location) -> core.Expression:
    clock = context.clocks[-1]
    if clock.is_first is None:
        cell, value = _carried(context, constant(True, location))
        clock.reads.append(_store(context, cell, constant(False, location)))
        clock.is_first = value.expression
    return clock.is_first


def _place_of_tick(context: Context, node: object) -> Location | None:
    """Where its delay was written, if it is a tick of the innermost loop."""
    match node:
        case core.Bind(None, core.Apply(_, (core.Use(cell), _))) if context.clocks:
            return context.clocks[-1].delays.get(cell)
    return None


def _unconditional(context: Context, node: Any) -> Any:
    """With the ticks in each conditional moved before it."""
    match node:
        case core.If(condition):
            arms, ticks = without_ticks(context, replace(node, condition=NOTHING), _IN_BRANCH)
            node = replace(arms, condition=_unconditional(context, condition))
            return block(_unconditional(context, tuple(ticks)), node)
        case core.Match(value):
            arms, ticks = without_ticks(context, replace(node, value=NOTHING), _IN_BRANCH)
            node = replace(arms, value=_unconditional(context, value))
            return block(_unconditional(context, tuple(ticks)), node)
        case core.Lambda() | core.Coroutine() | core.While():
            # This refuses any tick. An inner loop's body has none, but its condition may.
            return without_ticks(context, node, "")[0]
    return mapped(node, lambda each: _unconditional(context, each))


def without_ticks(
    context: Context,
    whole: Any,
    enclosure: str,
    is_moved: Callable[[list[core.Binder]], bool] = lambda _: True,
) -> tuple[Any, list[core.Bind]]:
    """Takes out the ticks for whose names `is_moved` holds. None may use a name that it binds."""
    ticks: list[core.Bind] = []

    def copied(node: Any, obstacle: str) -> Any:
        if location := _place_of_tick(context, node):
            if obstacle:
                raise context.error(location, obstacle, 3)
            if is_moved(used_in(node.value)):
                ticks.append(node)
                return None
        if isinstance(node, core.Lambda | core.Coroutine):
            obstacle = _IN_FUNCTION
        elif isinstance(node, core.While):
            obstacle = obstacle or _IN_CONDITION
        return mapped(node, lambda each: copied(each, obstacle))

    rest = copied(whole, "")
    inside = _bound_in(rest) if ticks else set()
    for tick in ticks:
        for name in (each.name for each in used_in(tick.value) if each in inside):
            location = _place_of_tick(context, tick)
            assert location
            message = f"the delayed operand uses `{name}`, which is bound within "
            raise context.error(location, message + enclosure.format(name=name), 3)
    return rest, ticks


def _bound_in(expression: core.Expression) -> set[core.Binder | None]:
    """By blocks and clauses. No tick is moved out of a function or a loop."""
    bound = set[core.Binder | None]()
    for each in descendants(expression):
        if isinstance(each, core.Match):
            bound.update(b for clause in each.clauses for b in binders_in(clause.pattern))
        elif isinstance(each, core.Block):
            bound.update(b for statement in each.statements for b, _ in statement.definitions)
    return bound
