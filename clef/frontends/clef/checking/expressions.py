"""Checks any expression against the type that is expected of it."""

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking import coroutines, formats, members
from clef.frontends.clef.checking.annotations import annotated
from clef.frontends.clef.checking.applications import application, infix
from clef.frontends.clef.checking.bindings import lambda_
from clef.frontends.clef.checking.context import (
    NOTHING,
    Checked,
    Context,
    character,
    constant,
    function,
)
from clef.frontends.clef.checking.control import Flow, dropped
from clef.frontends.clef.checking.delays import delay
from clef.frontends.clef.checking.queries import query
from clef.frontends.clef.checking.records import record
from clef.frontends.clef.types import ARRAY, BOOL, CHAR, LIST, UNIT, Applied, Type, function_type

# A list that is written with more elements than this is built from an array, and not nested.
LONGEST_NESTED_LIST = 64

_BUILDERS = {"seq": coroutines.sequence, "async": coroutines.asynchronous, "query": query}
_IN_SEQUENCE, _IN_ASYNC = "a `seq { }`, a list or an array", "an `async { }`"
_MISPLACED: dict[type, tuple[str, str]] = {
    syntax.Yield: ("yield", _IN_SEQUENCE),
    syntax.YieldFrom: ("yield!", _IN_SEQUENCE),
    syntax.Range: ("..", f"a `for`, {_IN_SEQUENCE}"),
    syntax.Return: ("return", _IN_ASYNC),
    syntax.ReturnFrom: ("return!", _IN_ASYNC),
    syntax.DoBang: ("do!", _IN_ASYNC),
}


def check(context: Context, written: syntax.Expression, expected: Type) -> core.Expression:
    location = written.location
    match written:
        case syntax.Name() | syntax.Dot() | syntax.TypeApplication():
            return application(context, written, (), expected)
        case syntax.Apply(callee, arguments):
            return application(context, callee, arguments, expected)
        case syntax.Infix("fby", first, later):
            return delay(context, first, later, expected, location)
        case syntax.Infix(operator) if operator not in ("&&", "||", "::"):
            return infix(context, written, expected)
        case syntax.Prefix(operator, operand):
            return application(context, syntax.Name((operator,), location), [operand], expected)
        case syntax.Block() | syntax.If() | syntax.Match() | syntax.While() | syntax.For():
            return Flow(context).check(written, expected)
        case syntax.Lambda(parameters, body):
            return lambda_(context, parameters, body, expected, location)
        case syntax.Record():
            return record(context, written, expected)
    return context.expect(_found(context, written, expected), expected)


def _found(context: Context, written: syntax.Expression, expected: Type) -> Checked:
    """The expected type only guides the checking of the parts."""
    location = written.location
    match written:
        case syntax.Constant(value):
            return Checked(NOTHING, UNIT, location) if value is None else constant(value, location)
        case syntax.Character(code):
            return Checked(character(code), CHAR, location)
        case syntax.Interpolation():
            return formats.interpolation(context, written)
        case syntax.Infix("::", head, tail):
            type_ = _guided(context, Applied(LIST, (context.solver.fresh(),)), expected)
            fields = context.check(head, type_.arguments[0]), context.check(tail, type_)
            return Checked(core.Construct(type_, 1, fields), type_, location)
        case syntax.Infix(operator, left, right):
            first, second = context.check(left, BOOL), context.check(right, BOOL)
            decided = core.Literal(operator == "||", BOOL)
            branches = (decided, second) if operator == "||" else (second, decided)
            return Checked(core.If(first, *branches), BOOL, location)
        case syntax.Assign():
            return members.assignment(context, written)
        case syntax.Index():
            return members.index(context, written)
        case syntax.Slice():
            return members.slice_(context, written)
        case syntax.Typed(inner, annotation):
            return context.infer(inner, annotated(context, annotation))
        case syntax.Tuple(elements):
            parts = tuple(context.solver.fresh() for _ in elements)
            type_ = _guided(context, Applied("*", parts), expected)
            built = [context.check(*pair) for pair in zip(elements, parts, strict=True)]
            return Checked(core.Construct(type_, 0, tuple(built)), type_, location)
        case syntax.Collection():
            return _collection(context, written, expected)
        case syntax.Comprehension():
            return coroutines.sequence(context, written, expected)
        case syntax.Computation(builder):
            if builder not in _BUILDERS:
                message = f"`{builder} {{ }}` is not supported; there are seq, async and query"
                raise context.error(location, message, len(builder))
            return _BUILDERS[builder](context, written, expected)
        case syntax.Function(clauses):
            parameter, result = context.solver.fresh(), context.solver.fresh()
            context.anticipate(expected, function_type(parameter, result))
            binder = core.Binder("value", parameter, location)
            body = Flow(context).match(context.use(binder, location), clauses, result, location)
            return function([binder], body, result, location)
        case syntax.Lazy(inner):
            delayed = context.infer(inner)
            thunk = function(
                [core.Binder("_", UNIT, location)], delayed.expression, delayed.type, location
            )
            return context.call("Lazy.create", location, thunk)
        case syntax.Assert(condition):
            return context.call("Checks.assertion", location, context.infer(condition, BOOL))
        case syntax.Do(inner):
            return Checked(dropped(context, context.infer(inner)), UNIT, location)
    keyword, place = _MISPLACED[type(written)]
    message = f"`{keyword}` can only be used directly in {place}, and not under a `let` or a `fun`"
    raise context.error(location, message, len(keyword))


def _guided(context: Context, type_: Applied, expected: Type) -> Applied:
    context.anticipate(expected, type_)
    return type_


def _collection(context: Context, written: syntax.Collection, expected: Type) -> Checked:
    element, location = context.solver.fresh(), written.location
    type_ = _guided(context, Applied(ARRAY if written.is_array else LIST, (element,)), expected)
    elements = tuple([context.check(each, element) for each in written.elements])
    if written.is_array or len(elements) > LONGEST_NESTED_LIST:
        array_type = Applied(ARRAY, (element,))
        array = Checked(core.ArrayOf(array_type, elements, location), array_type, location)
        return array if written.is_array else context.call("List.ofSeq", location, array)
    rest = core.Construct(type_, 0, ())
    for each in reversed(elements):
        rest = core.Construct(type_, 1, (each, rest))
    return Checked(rest, type_, location)
