"""Applying a function: in place, by a call of an instance, or by going round a loop."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from clef.frontends.clef import core
from clef.frontends.clef.lowering import data, places
from clef.frontends.clef.lowering.captures import ARGUMENTS
from clef.frontends.clef.lowering.context import Context, Environment, Unit
from clef.frontends.clef.lowering.frame import key_of
from clef.frontends.clef.lowering.knowledge import Trait
from clef.frontends.clef.lowering.layouts import leaves, wire_types
from clef.frontends.clef.lowering.primitives import primitive
from clef.frontends.clef.lowering.values import (
    Cell,
    Code,
    Instance,
    Taken,
    Value,
    filled,
    plain,
    shapes_in,
    sites_of,
    wires_of,
)
from clef.frontends.clef.types import Applied, argument, uncurried
from clef.hypergraph.builder import Wires
from clef.hypergraph.objects import blank
from clef.hypergraph.types import I1, I64, REFERENCE, Type
from clef.hypergraph.variables import Key

# A function with no name is expanded at its first few uses in a function, and called after that.
_MOST_EXPANSIONS = 4
# A closure that captures a larger one keeps it as an object, or shapes could double at each step.
_LARGEST_CAPTURE = 48


class Linkage(NamedTuple):
    """A function takes these two and then its arguments' wires. It gives a status if it may fail,
    the first of these, its result's wires, and the contents of its result's new cells."""

    changed: list[Key]
    read: list[Key]
    fails: bool


def linkage(unit: Unit, instance: Instance, cells: Sequence[Cell]) -> Linkage:
    effects = unit.knowledge.effects.get(instance, frozenset())
    changed, read = ([*map(key_of, states)] for states in unit.knowledge.states(instance))
    for cell in cells:
        (changed if cell.site in effects else read).extend(places.keys_of(cell))
    return Linkage(changed, read, Trait.FAILS in effects)


def shared_slots(group: Sequence[Instance]) -> tuple[list[Type], dict[Instance, list[int]]]:
    """The wires that a loop of tail calls carries, and those that hold each member's arguments.

    References share a wire only if they have one type, since an array's fields are read beside its
    reference, before the loop has chosen a member.
    """
    slots: dict[tuple[Type, Applied | None, int], int] = {}
    own: dict[Instance, list[int]] = {}
    for member in group:
        used, own[member] = Counter[tuple[Type, Applied | None]](), []
        for shape in shapes_in(member.shapes):
            for at, type_ in enumerate(shape.wires):
                kind = type_, leaves(shape.type)[at].referent if type_ == REFERENCE else None
                own[member].append(slots.setdefault((*kind, used[kind]), len(slots)))
                used[kind] += 1
    return [type_ for type_, _, _ in slots], own


def closure(context: Context, type_: Applied, code: Code, parts: Sequence[Value]) -> Value:
    kept = [
        data.forgotten(context, e) if e.size > _LARGEST_CAPTURE and _nests(e) else e for e in parts
    ]
    return Value(type_, (), tuple(kept), code)


def _nests(value: Value) -> bool:
    """Whether it holds a closure inside a closure."""
    is_code = isinstance(value.form, Code)
    return any((is_code and isinstance(each.form, Code)) or _nests(each) for each in value.parts)


def _arity(context: Context, code: Code) -> int:
    if isinstance(code.target, core.Lambda):
        return len(code.target.parameters)
    captured = code.target is context.unit.library.values[ARGUMENTS]
    return captured + len(uncurried(code.target.type)[0])


def apply(context: Context, function: Value, arguments: Sequence[Value], *, tail: bool) -> Value:
    while arguments:
        code, type_ = function.form, function.type
        missing = _arity(context, code) - code.applied if isinstance(code, Code) else 1
        given, arguments = arguments[:missing], arguments[missing:]
        for _ in given:
            type_ = argument(type_, 1)
        is_last = tail and not arguments
        if not isinstance(code, Code):
            taken = Taken([function, data.forgotten(context, given[0])])
            function = _call(context, None, taken, type_, is_recursive=True, tail=is_last)
            continue
        code, parts = code._replace(applied=code.applied + len(given)), [*function.parts, *given]
        if len(given) < missing:
            return closure(context, type_, code, parts)
        function = _saturated(context, code, parts, type_, tail=is_last)
    return function


def environment(context: Context, code: Code, parts: Sequence[Value]) -> Environment:
    target = code.target
    assert not isinstance(target, core.Binder)
    parameters = target.parameters if isinstance(target, core.Lambda) else ()
    binders = (*context.unit.captures.of(target), *parameters)
    return Environment(dict(zip(binders, parts, strict=True)), dict(code.bindings))


def _saturated(
    context: Context, code: Code, parts: list[Value], result: Applied, *, tail: bool
) -> Value:
    target = code.target
    if isinstance(target, core.Binder):
        return primitive(context, target.name, parts, result)
    assert isinstance(target, core.Lambda)
    named = context.unit.captures.named.get(target)
    if is_recursive := bool(named and named[1].group.is_recursive):
        assert named
        for at, is_invariant in enumerate(named[1].invariant, len(parts) - code.applied):
            parts[at] = parts[at] if is_invariant else data.forgotten(context, parts[at])
    elif target.is_inline or not named:
        context.expansions[target] += 1
        if target.location.is_in_prelude or context.expansions[target] <= _MOST_EXPANSIONS:
            outer = context.variable
            if outer and outer.location.is_in_prelude and not target.location.is_in_prelude:
                context.variable = None
            value = context.evaluate(target.body, environment(context, code, parts), tail=tail)
            context.variable = outer
            return value
    return _call(context, code, Taken(parts), result, is_recursive=is_recursive, tail=tail)


def _call(
    context: Context,
    code: Code | None,
    taken: Taken,
    result: Applied,
    *,
    is_recursive: bool,
    tail: bool,
) -> Value:
    unit, knowledge = context.unit, context.knowledge
    callee = knowledge.instance(code, taken.shapes, result)
    context.depend_on(callee)
    if is_recursive:
        knowledge.direct[callee].add(Trait.NEEDS_SUCCESS)
    if tail and not context.instance.is_coroutine:
        knowledge.tail_calls[context.instance, callee] = None
    group = knowledge.groups.get(callee, ())
    inputs = _in_slots(context, group, callee, taken) if len(group) > 1 else taken.wires
    if tail and context.instance in group:
        context.frame.assign(context.next_call, [context.builder.constant(1, I1), *inputs])
        return data.blank(context, result)
    cells = taken.cells if len(group) < 2 else []
    if is_recursive or group:
        return plain(result, iter(_invoked(context, callee, cells, inputs, wire_types(result))))
    shape = unit.result_of(callee)
    new = [site for at, site in sorted(sites_of([shape]).items()) if at >= len(cells)]
    types = [*wires_of([shape]), *(type_ for site in new for type_ in places.cell_types(site))]
    outputs = _invoked(context, callee, cells, inputs, types)
    contents = iter(outputs[len(wires_of([shape])) :])
    for site in new:
        wires = [next(contents) for _ in places.cell_types(site)]
        cells = [*cells, places.new_cell(context, site, wires)]
    return filled(shape, iter(outputs), cells)


def _in_slots(context: Context, group: Sequence[Instance], callee: Instance, taken: Taken) -> Wires:
    """The arguments as a loop of tail calls carries them, and then the callee's number."""
    context.knowledge.escaping.update(cell.site for cell in taken.cells)
    types, positions = shared_slots(group)
    own = dict(zip(positions[callee], taken.wires, strict=True))
    slots = [own.get(at) or blank(context.builder, type_) for at, type_ in enumerate(types)]
    return [*slots, context.builder.constant(group.index(callee))]


def _invoked(
    context: Context,
    callee: Instance,
    cells: Sequence[Cell],
    inputs: Wires,
    results: Sequence[Type],
) -> Wires:
    """Build the call, and give what follows its status and what it changes."""
    unit, frame, knowledge = context.unit, context.frame, context.knowledge
    effects, group = context.depend_on(callee), knowledge.groups.get(callee, (callee,))
    link, name = linkage(unit, callee, cells), unit.want(group[0])
    for cell in cells:
        if cell.site in effects:
            places.will_change(context, cell)

    def call() -> Wires:
        types = [*[I64] * link.fails, *(key.type for key in link.changed), *results]
        given = [*frame.read(link.changed + link.read), *inputs]
        outputs = [*context.builder.add("call", given, types, {"callee": name})]
        if link.fails:
            frame.follow(outputs.pop(0))
        frame.assign(link.changed, outputs[: len(link.changed)])
        return outputs[len(link.changed) :]

    is_harmless = Trait.NEEDS_SUCCESS not in effects and not knowledge.states(callee)[0]
    return call() if is_harmless else frame.unless_failed(call)
