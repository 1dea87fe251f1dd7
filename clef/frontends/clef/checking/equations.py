"""A `let rec` group of values: stream equations, put in an order in which they can be computed."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking.annotations import annotated
from clef.frontends.clef.checking.context import Context, Statement
from clef.frontends.clef.checking.delays import without_ticks
from clef.frontends.clef.checking.patterns import Patterns
from clef.frontends.clef.checking.scopes import Value
from clef.frontends.clef.walks import used_in
from clef.hypergraph.errors import Refusal

ONLY_FUNCTIONS = (
    "`let rec` can only define functions and actors; give this a parameter, such as `()`"
)
_IN_EQUATION = "its equation\nGive `{name}` an equation of its own, with `and`."


class _Equation(NamedTuple):
    written: syntax.Binding
    names: dict[str, core.Binder]
    whole: core.Binder
    parts: list[Statement]  # which take the whole apart, if the left side is a pattern


def equations(
    context: Context, group: Sequence[syntax.Binding], statements: list[Statement]
) -> list[tuple[syntax.Binding, Value]]:
    """They are sorted by name first, so that nothing depends on the order that they came in."""
    context.type_variables = dict(context.type_variables)
    heads = [_head(context, each) for each in group]
    declared = [(each.written, Value(binder)) for each in heads for binder in each.names.values()]
    heads.sort(key=lambda each: sorted(each.names))
    owners = {binder: at for at, each in enumerate(heads) for binder in each.names.values()}
    values: dict[int, core.Expression] = {}
    ticks: list[core.Bind] = []
    for at in _order_of_inference(heads):
        value = context.check(heads[at].written.value, heads[at].whole.type)
        values[at], moved = without_ticks(
            context, value, _IN_EQUATION, lambda used: any(each in owners for each in used)
        )
        ticks += moved
    needs = {at: sorted({owners[b] for b in used_in(v) if b in owners}) for at, v in values.items()}
    try:
        order = [*TopologicalSorter(needs).static_order()]
    except CycleError as error:
        raise _not_causal(context, [heads[at] for at in error.args[1][:0:-1]]) from None
    if not context.clocks:
        raise context.error(group[0].location, ONLY_FUNCTIONS)
    for at in order:
        statements += [core.Bind(heads[at].whole, values[at]), *heads[at].parts]
    statements += ticks
    return declared


def _head(context: Context, written: syntax.Binding) -> _Equation:
    if written.is_mutable:
        message = "an equation cannot be `mutable`" if context.clocks else ONLY_FUNCTIONS
        raise context.error(written.location, message)
    type_ = annotated(context, written.result) if written.result else context.solver.fresh()
    patterns, parts = Patterns(context), list[Statement]()
    whole = patterns.parameter(written.pattern, type_, parts)
    patterns.declare()
    return _Equation(written, patterns.bound, whole, parts)


def _order_of_inference(heads: Sequence[_Equation]) -> list[int]:
    """`x.Length` needs the type of `x`. This is only a guess, since it takes no heed of scopes."""
    owners = {name: at for at, each in enumerate(heads) for name in each.names}
    needs = {
        at: sorted({owners[name] for name in _undelayed(each.written.value) if name in owners})
        for at, each in enumerate(heads)
    }
    try:
        return [*TopologicalSorter(needs).static_order()]
    except CycleError:
        return [*needs]


def _undelayed(written: syntax.Expression) -> set[str]:
    names, pending = set[str](), list[object]([written])
    while pending:
        match each := pending.pop():
            case syntax.Name(path):
                names.add(path[0])
            case syntax.Infix("fby", first):
                pending.append(first)
            case syntax.Apply(syntax.Name(("pre",))):
                pass
            case _:
                pending += syntax.parts_of(each)
    return names


def _not_causal(context: Context, cycle: list[_Equation]) -> Refusal:
    """Each equation of the cycle needs the next."""
    start = min(range(len(cycle)), key=lambda at: cycle[at].written.location)
    cycle = [*cycle[start:], *cycle[: start + 1]]
    names = [
        ", ".join(each.names).join("()" if len(each.names) > 1 else ("", "")) for each in cycle
    ]
    path = " -> ".join(names)
    lines = [
        f"`{name}`, on line {each.written.location.line}, needs `{needed}`."
        for each, name, needed in zip(cycle, names, names[1:], strict=False)
    ]
    if context.clocks:
        headline = f"the cycle {path} passes through no delay"
        lines.append("Put one of these uses under `pre`, or on the right of `fby`.")
    else:
        headline = f"{ONLY_FUNCTIONS}\nThe cycle {path} passes through no function."
    return context.error(cycle[0].written.location, "\n".join([headline, *lines]))
