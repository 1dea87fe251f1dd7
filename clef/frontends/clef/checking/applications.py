"""Calls of functions, of constructors and of `printf`, and the operators that are calls."""

from collections.abc import Sequence

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking import formats
from clef.frontends.clef.checking.context import (
    Checked,
    Context,
    Statement,
    block,
    counted,
    function,
)
from clef.frontends.clef.checking.delays import delay
from clef.frontends.clef.checking.members import Constructor, Reference, reference
from clef.frontends.clef.checking.patterns import together
from clef.frontends.clef.checking.printing import show
from clef.frontends.clef.checking.records import position_of
from clef.frontends.clef.checking.unification import arguments_of, head_of, member_types
from clef.frontends.clef.types import SEQ, STRING, Applied, Type, function_type, uncurried
from clef.hypergraph.errors import Location

# One that came through a pipe has been checked, and evaluated, already.
type Argument = syntax.Expression | Checked

# How many arguments each of the prelude's forward pipes passes.
PIPES = {"|>": 1, "||>": 2, "|||>": 3}


def _is_library(context: Context, found: object, *names: str) -> bool:
    return found is not None and any(found is context.known.values.get(each) for each in names)


def _argument(context: Context, argument: Argument, expected: Type) -> Checked:
    if isinstance(argument, Checked):
        return Checked(context.expect(argument, expected), expected, argument.location)
    return context.infer(argument, expected)


def infix(context: Context, written: syntax.Infix, expected: Type) -> core.Expression:
    operator, left, right = written.operator, written.left, written.right
    is_ours = _is_library(context, context.scope.value((operator,)), operator)
    if is_ours and operator == "<|":
        return _extended(context, left, [right], expected)
    if not is_ours or operator not in PIPES:
        name = syntax.Name((operator,), written.location)
        return application(context, name, [left, right], expected)
    statements: list[Statement] = []
    count = PIPES[operator]
    if count > 1 and isinstance(left, syntax.Tuple) and len(left.elements) == count:
        piped = [context.share(context.infer(each), statements) for each in left.elements]
    else:
        piped = [context.share(context.infer(left), statements)]
        if count > 1:
            piped = _fields(context, piped[0], count)
    return block(statements, _extended(context, right, piped, expected))


def _fields(context: Context, shared: Checked, count: int) -> list[Checked]:
    types = context.parts(shared.type, "*", count, shared.location)
    return [
        Checked(core.Field(shared.expression, at), each, shared.location)
        for at, each in enumerate(types)
    ]


def _extended(
    context: Context, callee: syntax.Expression, more: Sequence[Argument], expected: Type
) -> core.Expression:
    if isinstance(callee, syntax.Apply):
        return application(context, callee.function, [*callee.arguments, *more], expected)
    return application(context, callee, more, expected)


def application(
    context: Context, callee: syntax.Expression, arguments: Sequence[Argument], expected: Type
) -> core.Expression:
    """A name by itself is an application to no arguments."""
    found: Reference | Constructor
    first = arguments[0] if arguments else None
    if (
        isinstance(callee, syntax.Name)
        and callee.path == ("pre",)
        and not context.scope.value(callee.path)
    ):
        if first is None or isinstance(first, Checked) or len(arguments) > 1:
            message = "`pre` is not a function: it takes one operand, written after it"
            raise context.error(callee.location, f"{message}, as in `pre x` or `pre (f x)`", 3)
        return delay(context, None, first, expected, callee.location)
    if isinstance(callee, syntax.Name | syntax.Dot | syntax.TypeApplication):
        count = len(first.elements) if isinstance(first, syntax.Tuple) else 1
        found = reference(context, callee, count)
    elif isinstance(first, Checked) and isinstance(callee, syntax.Lambda | syntax.Function):
        piped = [each.type for each in arguments if isinstance(each, Checked)]
        found = Reference(context.infer(callee, function_type(*piped, context.solver.fresh())))
    else:
        found = Reference(context.infer(callee))
    if isinstance(found, Constructor):
        return context.expect(_construction(context, found, arguments, expected), expected)
    if found.value is not None and found.value.is_let_bound:
        if _is_library(context, found.value, *formats.PRINTERS):
            return context.expect(_printing(context, found, arguments, expected), expected)
        if isinstance(first, syntax.Tuple):
            _refuse_composite_format(context, found, first)
    return context.expect(_call(context, found, arguments, expected), expected)


def _refuse_composite_format(context: Context, callee: Reference, argument: syntax.Tuple) -> None:
    match argument.elements[0]:
        case syntax.Constant(str()) if _is_library(
            context, callee.value, "Console.WriteLine", "Console.Write"
        ):
            message = 'composite formats are not supported; interpolate, as in $"{x} and {y}"'
            raise context.error(argument.location, message)


def _call(
    context: Context, callee: Reference, arguments: Sequence[Argument], expected: Type
) -> Checked:
    target, result, location = callee.target
    parameters: list[Type] = []
    for argument in arguments:
        parts = arguments_of(result, "->")
        if parts is None:
            parts = context.solver.fresh(), context.solver.fresh()
            if context.solver.unify(result, Applied("->", parts)):
                raise context.error(
                    argument.location, _too_many(callee, len(parameters), len(arguments))
                )
        parameters.append(parts[0])
        result = parts[1]
    missing = _flexible_parameters(callee, len(arguments), expected)
    if arguments and not missing:
        context.anticipate(expected, result)
    # What was piped, and then the other values, tell the lambdas what their parameters are.
    order = sorted(range(len(arguments)), key=lambda at: _turn(arguments[at]))
    checked = {at: _argument(context, arguments[at], parameters[at]) for at in order}
    given = [checked[at] for at in range(len(arguments))]
    if missing:
        return _widened(context, callee, given, result, missing)
    operands = [each.expression for each in given]
    if callee.receiver is not None:
        operands.insert(0, callee.receiver)
    applied = core.Apply(target, tuple(operands), location) if operands else target
    return Checked(applied, result, location)


def _turn(argument: Argument) -> int:
    if isinstance(argument, Checked):
        return 0
    return 2 if isinstance(argument, syntax.Lambda | syntax.Function) else 1


def _too_many(callee: Reference, taken: int, given: int) -> str:
    name, type_ = f"`{callee.name}`" if callee.name else "this", show(callee.target.type)
    if not taken:
        return f"too many arguments: {name} is not a function, but has the type {type_}"
    return f"too many arguments: {name} takes {taken}, but is given {given}\nIts type is {type_}."


def _has_sequence(parameter: Type) -> bool:
    return any(head_of(each) == SEQ for each in arguments_of(parameter, "*") or [parameter])


def _flexible_parameters(callee: Reference, given: int, expected: Type) -> list[Type]:
    """The declared parameters still to come, up to the last that takes any collection as a seq."""
    if callee.value is None or not callee.value.is_let_bound:
        return []
    declared, count = uncurried(callee.value.binder.type)[0], 0
    for at, parameter in enumerate(declared[given:]):
        wanted = arguments_of(expected, "->")
        if _has_sequence(parameter) and not (wanted and head_of(wanted[0]) == SEQ):
            count = at + 1
        expected = wanted[1] if wanted else expected
    return declared[given : given + count]


def _widened(
    context: Context, callee: Reference, given: list[Checked], result: Type, missing: list[Type]
) -> Checked:
    """A partial application, as a lambda that converts the collections that it is yet to get."""
    assert callee.value is not None
    target, location = callee.target, callee.target.location
    statements: list[Statement] = []
    if given and len(given) >= callee.value.arity:
        target, given = context.share(context.call(target, location, *given), statements), []
    # A lambda is only evaluated once either way, and the callee is specialised to it where it is.
    given = [
        g if isinstance(g.expression, core.Lambda) else context.share(g, statements) for g in given
    ]

    def loosened(declared: Type, actual: Type) -> Type:
        if head_of(declared) != SEQ:
            return actual
        return context.solver.fresh(element=context.solver.element_of(actual))

    binders = []
    for declared in missing:
        actual, result = context.parts(result, "->", 2, location)
        if pieces := arguments_of(declared, "*"):
            actuals = context.parts(actual, "*", len(pieces), location)
            binder = core.Binder(
                "value", Applied("*", tuple(map(loosened, pieces, actuals))), location
            )
            fields = _fields(context, context.use(binder, location), len(pieces))
            converted = [_argument(context, *pair) for pair in zip(fields, actuals, strict=True)]
            given.append(together(converted, location))
        else:
            binder = core.Binder("value", loosened(declared, actual), location)
            given.append(context.use(binder, location))
        binders.append(binder)
    made = function(binders, context.call(target, location, *given).expression, result, location)
    return made._replace(expression=block(statements, made.expression))


def _construction(
    context: Context, constructor: Constructor, arguments: Sequence[Argument], expected: Type
) -> Checked:
    (definition, number), type_, location = constructor
    name, types = definition.cases[number].name, member_types(type_, number)

    def wrong(given: int, note: str = "") -> Exception:
        message = f"`{name}` has {counted(len(types), 'field')}, but is given {given}{note}"
        return context.error(location, message, len(name))

    if len(arguments) > bool(types):
        raise wrong(
            len(arguments), " arguments; its fields go in one pair of parentheses" * bool(types)
        )
    whole = types[0] if len(types) == 1 else Applied("*", types)
    if types and not arguments:
        binder = core.Binder("value", whole, location)
        built = _construction(context, constructor, [context.use(binder, location)], type_)
        return function([binder], built.expression, type_, location)
    context.anticipate(expected, type_)
    statements: list[Statement] = []
    fields: list[Checked] = []
    for argument in arguments:
        parts = argument.elements if isinstance(argument, syntax.Tuple) else (argument,)
        if len(parts) == len(types):
            fields = _labelled(context, constructor, parts, types, statements)
        elif len(types) == 1:
            fields = [_argument(context, argument, whole)]
        elif len(parts) > 1:
            raise wrong(len(parts))
        else:
            value = _argument(context, argument, context.solver.fresh())
            if head_of(value.type) not in ("*", None):
                raise wrong(1)
            context.unify(whole, value.type, value.location)
            fields = _fields(context, context.share(value, statements), len(types))
    construct = core.Construct(type_, number, tuple(each.expression for each in fields))
    return Checked(block(statements, construct), type_, location)


def _labelled(
    context: Context,
    constructor: Constructor,
    parts: Sequence[Argument],
    types: Sequence[Type],
    statements: list[Statement],
) -> list[Checked]:
    """The fields of a case, of which any may be given as `name = value`."""
    case = constructor.case.definition.cases[constructor.case.number]
    placed: dict[int, Argument] = {}
    for at, part in enumerate(parts):
        match part:
            case syntax.Infix("=", syntax.Name((label,)), value) if (
                position := position_of(case, label)
            ) is not None:
                at, part = position, value
        if at in placed:
            raise context.error(part.location, f"this field of `{case.name}` is given twice")
        placed[at] = part
    fields = {}
    for at, part in placed.items():
        fields[at] = _argument(context, part, types[at])
        if list(placed) != sorted(placed):
            fields[at] = context.share(fields[at], statements)
    return [fields[at] for at in sorted(fields)]


def _printing(
    context: Context, callee: Reference, arguments: Sequence[Argument], expected: Type
) -> Checked:
    location = callee.target.location
    parts: Sequence[str | formats.Specifier | Checked]
    match arguments[0] if arguments else None:
        case syntax.Constant(str(text)) as literal:
            parts = formats.parse_format(context, text, literal.location)
        case syntax.Interpolation() as interpolated:
            parts = [context.infer(interpolated, STRING)]
        case _ if context.source.is_prelude:
            return _call(context, callee, arguments, expected)
        case other:
            message = f'`{callee.name}` needs a literal format, as in {callee.name} "%s" text'
            raise context.error(other.location if other else location, message)
    holes = sum(isinstance(each, formats.Specifier) for each in parts)
    if len(arguments) - 1 > holes:
        given = len(arguments) - 1
        message = f"too many arguments: the format takes {holes or 'none'}, but is given {given}"
        raise context.error(arguments[holes + 1].location, message)
    return _formatted(context, callee.target, parts, arguments[1:], location)


def _formatted(
    context: Context,
    printer: Checked,
    parts: Sequence[str | formats.Specifier | Checked],
    arguments: Sequence[Argument],
    location: Location,
) -> Checked:
    statements: list[Statement] = []
    texts: list[str | Checked] = []
    binders, remaining = [], iter(arguments)
    for part in parts:
        if not isinstance(part, formats.Specifier):
            texts.append(part)
            continue
        type_ = formats.hole_type(context, part)
        if (argument := next(remaining, None)) is not None:
            value = context.share(_argument(context, argument, type_), statements)
        else:
            binders.append(core.Binder("value", type_, location))
            value = context.use(binders[-1], location)
        texts.append(formats.converted(context, part, value))
    made = context.call(printer, location, formats.concatenated(context, texts, location))
    if binders:
        made = function(binders, made.expression, made.type, location)
    return made._replace(expression=block(statements, made.expression))
