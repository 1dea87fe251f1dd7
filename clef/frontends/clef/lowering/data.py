"""Tuples, records and unions; and forgetting a value's shape, where control or data needs that."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from clef.frontends.clef.lowering.context import Context
from clef.frontends.clef.lowering.layouts import flat, is_product, wire_types
from clef.frontends.clef.lowering.values import Code, Machine, Site, Taken, Value, filled, plain
from clef.frontends.clef.types import Applied, argument, case_types
from clef.hypergraph import objects
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import REFERENCE


def blank(context: Context, type_: Applied) -> Value:
    return plain(type_, (objects.blank(context.builder, each) for each in wire_types(type_)))


def escaped(context: Context, value: Value) -> Value:
    """With its shape, but fit to outlive the function: its arrays and cells are objects."""
    if value.cell:
        context.knowledge.escaping.add(value.cell.site)
        return replace(value, wires=(objects.blank(context.builder, REFERENCE),), cell=None)
    if not value.parts:
        return value
    return replace(value, parts=tuple([escaped(context, part) for part in value.parts]))


def forgotten(context: Context, value: Value) -> Value:
    """As `layouts.py` has it."""
    unit, knowledge = context.unit, context.knowledge
    match value.form:
        case Code():
            taken, tags = Taken([escaped(context, value)]), unit.closures[value.type]
            if taken.shapes[0] not in tags:
                tags[taken.shapes[0]] = len(tags) + 1
                given = Taken([Value(value.type, (Wire(REFERENCE),)), _some(argument(value.type))])
                unit.pending[knowledge.instance(None, given.shapes, argument(value.type, 1))] = None
            tag = tags[taken.shapes[0]]
            return Value(value.type, (objects.construct(context.builder, tag, taken.wires),))
        case Machine(instance):
            protocol = unit.protocols[instance] = knowledge.instance(None, (), value.type)
            knowledge.callers[instance].add(protocol)
        case Site():
            knowledge.escaping.add(value.form)
            knowledge.lost.add(value.form)
            value = escaped(context, value)
        case None if value.parts:
            return replace(value, parts=tuple([forgotten(context, each) for each in value.parts]))
    return Value(value.type, value.wires) if value.form else value


def _some(type_: Applied) -> Value:
    return plain(type_, (Wire(each) for each in wire_types(type_)))


def stored(context: Context, *values: Value) -> list[Wire]:
    return Taken([forgotten(context, value) for value in values]).wires


def construct(context: Context, type_: Applied, case: int, fields: Sequence[Value]) -> Value:
    if is_product(type_):
        return Value(type_, (), tuple(fields))
    builder, wires = context.builder, stored(context, *fields)
    if not (layout := flat(type_)):
        return Value(type_, (objects.construct(builder, case, wires),))
    own = {0: builder.constant(case, layout.leaves[0].wire)}
    own.update(zip(layout.places[case], wires, strict=True))
    slots = (own.get(at) or objects.blank(builder, e.wire) for at, e in enumerate(layout.leaves))
    return Value(type_, tuple(slots))


def has_case(context: Context, value: Value, case: int) -> Wire:
    tag = value.wires[0] if flat(value.type) else objects.tag_of(context.builder, value.wire)
    return context.builder.compare("eq", tag, case)


def fields_of(context: Context, value: Value, case: int = 0) -> Sequence[Value]:
    """The value has this case."""
    if is_product(value.type):
        return value.parts
    types = case_types(value.type)[case]
    if layout := flat(value.type):
        wires = [value.wires[at] for at in layout.places[case]]
    else:
        kinds = wire_types(*types)
        wires = [objects.field(context.builder, value.wire, kinds, at) for at in range(len(kinds))]
    remaining = iter(wires)
    return [plain(each, remaining) for each in types]


def choose(
    context: Context, condition: Wire, then: Callable[[], Value], otherwise: Callable[[], Value]
) -> Value:
    """The result keeps as much of its shape as the two arms agree on."""
    builder = context.builder
    if condition in builder.constants:
        return then() if builder.constants[condition] else otherwise()
    ((first, one), (second, other)), is_slight = context.frame.arms(then, otherwise)

    def agreed(one: Value, other: Value) -> tuple[Value, Value]:
        if one.form != other.form or one.cell is not other.cell:
            with builder.inside(first.scope):
                one = forgotten(context, one)
            with builder.inside(second.scope):
                return one, forgotten(context, other)
        if one is other or not one.parts:
            return one, other
        left, right = zip(
            *[agreed(*p) for p in zip(one.parts, other.parts, strict=True)], strict=True
        )
        return replace(one, parts=left), replace(other, parts=right)

    left, right = (Taken([each]) for each in agreed(one, other))
    wires = context.frame.join(condition, [(first, left.wires), (second, right.wires)], is_slight)
    return filled(left.shapes[0], iter(wires), left.cells)


def switch(
    context: Context, number: Wire, cases: Sequence[Callable[[], Wires]], first: int = 0
) -> Wires:
    """The case at this position, by bisection."""
    if len(cases) == 1:
        return cases[0]()
    half = len(cases) // 2
    return context.frame.branch(
        context.builder.compare("slt", number, first + half),
        lambda: switch(context, number, cases[:half], first),
        lambda: switch(context, number, cases[half:], first + half),
    )
