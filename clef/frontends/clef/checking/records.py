"""Which record some labels mean, and the expressions that build one."""

from collections.abc import Sequence

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking.annotations import require_distinct
from clef.frontends.clef.checking.context import Checked, Context, Statement, block
from clef.frontends.clef.checking.scopes import suggestion
from clef.frontends.clef.checking.unification import head_of, member_types
from clef.frontends.clef.types import REF, Case, Definition, Type

type Labelled = syntax.FieldValue | syntax.FieldPattern


def position_of(case: Case, name: str) -> int | None:
    return next((at for at, member in enumerate(case.members) if member.name == name), None)


def positions(context: Context, case: Case, fields: Sequence[Labelled]) -> list[int]:
    require_distinct(context, "field", ((each.path[-1], each.location) for each in fields))
    found = []
    for each in fields:
        name = each.path[-1]
        if (position := position_of(case, name)) is None:
            close = suggestion(name, (member.name for member in case.members))
            message = f"`{case.name}` has no field `{name}`{close}"
            raise context.error(each.location, message, len(name))
        found.append(position)
    return found


def record_with(
    context: Context, fields: Sequence[Labelled], expected: Type, is_whole: bool = False
) -> Definition:
    """The one that is expected, or else the latest that has the most of these labels."""
    labels = {each.path[-1] for each in fields}
    qualified = [each for each in fields if len(each.path) > 1]
    if qualified and not context.scope.records(qualified[0].path):
        if context.scope.records(qualified[0].path[:1]):
            raise context.error(
                qualified[0].location, "an update of a nested field is not supported"
            )
        raise context.error(
            qualified[0].location, context.scope.unknown("field", qualified[0].path)
        )
    candidates = [r for each in qualified[:1] or fields for r in context.scope.records(each.path)]

    def fit(record: Definition) -> tuple[int, bool]:
        own = {member.name for member in record.cases[0].members}
        return len(own & labels), is_whole and own == labels

    known = head_of(expected)
    if isinstance(known, Definition) and known.is_record and not qualified:
        is_another = any(fit(each)[0] == len(labels) for each in candidates)
        if fit(known)[0] == len(labels) or not is_another:
            return known
    if not candidates:
        first = fields[0]
        raise context.error(first.location, context.scope.unknown("field", first.path))
    return max(candidates, key=fit)


def record(context: Context, written: syntax.Record, expected: Type) -> core.Expression:
    statements: list[Statement] = []
    location, original = written.location, None
    if written.original is not None:
        original = context.infer(written.original)
        context.anticipate(expected, original.type)
        original = context.share(original, statements)
    guide = original.type if original else expected
    definition = record_with(context, written.fields, guide, is_whole=original is None)
    case, type_ = definition.cases[0], context.solver.instance_of(definition)
    if original:
        context.unify(type_, original.type, original.location)
    context.anticipate(expected, type_)
    order = positions(context, case, written.fields)
    missing = [at for at in range(len(case.members)) if at not in order]
    if missing and original is None:
        names = ", ".join(f"`{case.members[at].name}`" for at in missing)
        plural = "s" * (len(missing) > 1)
        raise context.error(location, f"this `{case.name}` is missing the field{plural} {names}")
    types, values = member_types(type_, 0), {}
    in_place = original is None and order == sorted(order)
    for at, each in zip(order, written.fields, strict=True):
        if case.members[at].is_mutable:
            (held,) = context.parts(types[at], REF, 1, location)
            value = context.cell(context.infer(each.value, held))
        else:
            value = context.infer(each.value, types[at])
        values[at] = value if in_place else context.share(value, statements)
    for at in missing:
        assert original
        kept = Checked(core.Field(original.expression, at), types[at], location)
        values[at] = context.cell(context.contents(kept)) if case.members[at].is_mutable else kept
    built = core.Construct(type_, 0, tuple(values[at].expression for at in range(len(types))))
    return context.expect(Checked(block(statements, built), type_, location), expected)
