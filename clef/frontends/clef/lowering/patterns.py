"""Matching: the clauses are tried in order, and no code is copied."""

from collections.abc import Sequence

from clef.frontends.clef import core
from clef.frontends.clef.lowering import data, places, texts
from clef.frontends.clef.lowering.context import Context, Environment
from clef.frontends.clef.lowering.layouts import is_union
from clef.frontends.clef.lowering.values import Value
from clef.frontends.clef.types import BOOL, FLOAT, STRING, Applied
from clef.frontends.clef.walks import binders_in
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import I1


def match(
    context: Context,
    value: Value,
    clauses: Sequence[core.Clause],
    where: Environment,
    *,
    tail: bool,
) -> Value:
    def tried(at: int) -> Value:
        pattern, guard, body = clauses[at].pattern, clauses[at].guard, clauses[at].body

        def taken() -> Value:
            _bind(context, pattern, value, where)
            return context.evaluate(body, where, tail=tail)

        def allowed() -> list[Wire]:
            assert guard
            _bind(context, pattern, value, where)
            return [context.evaluate(guard, where).wire]

        if at == len(clauses) - 1:
            return taken()
        fits = _test(context, pattern, value)
        if guard:
            (fits,) = context.frame.branch(fits, allowed, lambda: [context.builder.constant(0, I1)])
        return data.choose(context, fits, taken, lambda: tried(at + 1))

    return tried(0)


def _parts(
    context: Context, pattern: core.Pattern, value: Value
) -> list[tuple[core.Pattern, Value]]:
    """The value has the pattern's case or length."""
    match pattern:
        case core.Named(_, inner):
            return [(inner, value)]
        case core.Contents(inner):
            return [(inner, places.contents(context, value))]
        case core.Parts(case, fields):
            return [*zip(fields, data.fields_of(context, value, case), strict=True)]
        case core.Elements(elements):
            indices = map(context.builder.constant, range(len(elements)))
            values = [places.read(context, value, at, checked=False) for at in indices]
            return [*zip(elements, values, strict=True)]
    return []


def _is_certain(pattern: core.Pattern) -> bool:
    return (
        _is_certain(pattern.pattern)
        if isinstance(pattern, core.Named)
        else type(pattern) is core.Anything
    )


def _test(context: Context, pattern: core.Pattern, value: Value) -> Wire:
    builder = context.builder
    outer = builder.constant(1, I1)
    match pattern:
        case core.Literal(str(text)):
            return context.library(
                "Intrinsic.equal", BOOL, value, texts.literal(context, text)
            ).wire
        case core.Literal(number, type_):
            assert type_ != STRING
            return builder.compare("oeq" if type_ == FLOAT else "eq", value.wire, number)
        case core.Either(alternatives):
            return builder.any_of(*[_test(context, each, value) for each in alternatives])
        case core.Parts(case) if is_union(value.type):
            outer = data.has_case(context, value, case)
        case core.Elements(elements):
            outer = builder.compare("eq", places.length_of(context, value), len(elements))
    if isinstance(pattern, core.Parts) and all(map(_is_certain, pattern.fields)):
        return outer

    def inner() -> list[Wire]:
        return [
            builder.all_of(*[_test(context, *each) for each in _parts(context, pattern, value)])
        ]

    return context.frame.branch(outer, inner, lambda: [builder.constant(0, I1)])[0]


def _bind(context: Context, pattern: core.Pattern, value: Value, where: Environment) -> None:
    """The value matches."""
    if isinstance(pattern, core.Named):
        where.values[pattern.binder] = value
    if not isinstance(pattern, core.Either):
        for part in _parts(context, pattern, value):
            _bind(context, *part, where)
        return
    binders, alternatives = binders_in(pattern), pattern.alternatives

    def bound(at: int) -> Value:
        _bind(context, alternatives[at], value, where)
        parts = tuple(where.values[binder] for binder in binders)
        return Value(Applied("*", tuple(part.type for part in parts)), (), parts)

    def first(at: int) -> Value:
        if at == len(alternatives) - 1:
            return bound(at)
        fits = _test(context, alternatives[at], value)
        return data.choose(context, fits, lambda: bound(at), lambda: first(at + 1))

    if binders:
        where.values.update(zip(binders, first(0).parts, strict=True))
