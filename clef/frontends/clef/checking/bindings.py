"""`let` and `fun`: generalisation, the value restriction, recursion and mutable variables."""

from collections.abc import Sequence
from dataclasses import replace

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking.annotations import (
    annotated,
    constrain,
    has_attribute,
    require_distinct,
)
from clef.frontends.clef.checking.context import (
    NOTHING,
    Checked,
    Context,
    Statement,
    binding,
    block,
)
from clef.frontends.clef.checking.equations import ONLY_FUNCTIONS, equations
from clef.frontends.clef.checking.patterns import Patterns
from clef.frontends.clef.checking.scopes import UnionCase, Value
from clef.frontends.clef.checking.unification import arguments_of
from clef.frontends.clef.types import (
    ARRAY,
    INT,
    SEQ,
    STRING,
    UNIT,
    Applied,
    Type,
    Variable,
    function_type,
    resolved,
    uncurried,
)
from clef.hypergraph.errors import Location

ENTRY_POINT = function_type(Applied(ARRAY, (STRING,)), INT)

# A name that a `let` brings into scope, with the binding that it is from.
type Declared = tuple[syntax.Binding, Value]


def lambda_(
    context: Context,
    parameters: Sequence[syntax.Pattern],
    body: syntax.Expression,
    expected: Type,
    location: Location,
) -> core.Expression:
    type_, (types, rest) = expected, uncurried(expected, len(parameters))
    if len(types) == len(parameters):
        types.append(rest)
    else:
        types = [context.solver.fresh() for _ in range(len(parameters) + 1)]
        type_ = function_type(*types)
        context.anticipate(expected, type_)
    mark, patterns = context.scope.mark(), Patterns(context)
    statements: list[Statement] = []
    binders = [
        patterns.parameter(p, t, statements) for p, t in zip(parameters, types, strict=False)
    ]
    patterns.declare()
    checked = context.check(body, types[-1])
    context.scope.restore(mark)
    if isinstance(body, syntax.Function) and isinstance(checked, core.Lambda) and not statements:
        # So that `let rec f a = function ...` calls itself directly.
        binders, checked = [*binders, *checked.parameters], checked.body
    built = core.Lambda(tuple(binders), block(statements, checked), type_, location)
    return context.expect(Checked(built, type_, location), expected)


def let(context: Context, written: syntax.Let, statements: list[Statement]) -> list[Declared]:
    """Adds its statements to these, and its names to the scope."""
    outer = context.type_variables
    if written.is_recursive:
        declared = _recursive(context, written.bindings, statements)
    else:
        declared = []
        for each in written.bindings:
            context.type_variables = dict(outer)
            declared += [(each, value) for value in _single(context, each, statements)]
    context.type_variables = outer
    require_distinct(context, "name", ((v.binder.name, v.binder.location) for _, v in declared))
    for _, value in declared:
        context.scope.declare(value.binder.name, value)
    return declared


def _name(context: Context, written: syntax.Binding) -> str | None:
    """If it binds one name, and does not match a pattern."""
    pattern = written.pattern
    while isinstance(pattern, syntax.TypedPattern):
        pattern = pattern.pattern
    if not isinstance(pattern, syntax.NamePattern) or pattern.argument or len(pattern.path) > 1:
        return None
    is_case = isinstance(context.scope.value(pattern.path), UnionCase)
    return None if is_case and not written.parameters else pattern.path[0]


def _shape(context: Context, pattern: syntax.Pattern) -> Type:
    """As much of its type as is written."""
    match pattern:
        case syntax.TypedPattern(_, written):
            return annotated(context, written)
        case syntax.TuplePattern(elements):
            return Applied("*", tuple(_shape(context, each) for each in elements))
        case syntax.Constant(None):
            return UNIT
    return context.solver.fresh()


def _signature(context: Context, written: syntax.Binding) -> Type:
    """What is known before the value is looked at, so that a recursive call can rely on it."""
    for each in written.type_parameters:
        context.type_variables[each.name] = Variable(context.solver.level, name=each.name)
    constrain(context, written.constraints)
    parameters = [_shape(context, each) for each in written.parameters]
    result = annotated(context, written.result) if written.result else context.solver.fresh()
    type_ = function_type(*parameters, result)
    context.unify(_shape(context, written.pattern), type_, written.location)
    if has_attribute(written.attributes, "EntryPoint"):
        note = "An entry point takes the program's arguments and gives its exit status."
        context.unify(ENTRY_POINT, type_, written.location, note)
    return type_


def _value(context: Context, written: syntax.Binding, type_: Type) -> core.Expression:
    if written.parameters:
        value = lambda_(context, written.parameters, written.value, type_, written.location)
    else:
        value = context.check(written.value, type_)
    if written.is_inline and isinstance(value, core.Lambda):
        return replace(value, is_inline=True)
    return value


def _type_parameters(context: Context, written: syntax.Binding) -> tuple[Variable, ...]:
    return tuple(context.type_variables[each.name] for each in written.type_parameters)


def _single(context: Context, written: syntax.Binding, statements: list[Statement]) -> list[Value]:
    solver, name, location = context.solver, _name(context, written), written.location
    if written.is_mutable and written.parameters:
        raise context.error(location, "a function cannot be `mutable`; bind a `fun` instead")
    # Only what may be generalised needs a level of its own.
    depth = int(name is not None and not written.is_mutable)
    solver.level += depth
    type_ = _signature(context, written)
    value = _value(context, written, type_)
    solver.level -= depth
    context.location = location
    if name is None:
        return _matched(context, written, Checked(value, type_, location), statements)
    if written.is_mutable:
        return [_mutable(context, name, Checked(value, type_, location), statements)]
    binder = core.Binder(name, type_, location)
    if written.type_parameters or _is_value(value):
        is_generic = solver.generalise(type_)
    else:
        is_generic = False
        _take_sequences(context, type_)
        solver.restrict(type_)
    statements.append(core.Define(((binder, value),)) if is_generic else binding(binder, value))
    is_literal = has_attribute(written.attributes, "Literal")
    return [
        Value(
            binder,
            is_generic,
            is_let_bound=True,
            arity=len(value.parameters) if isinstance(value, core.Lambda) else 0,
            type_parameters=_type_parameters(context, written),
            is_literal=is_literal,
            literal=value if is_literal and isinstance(value, core.Literal) else None,
        )
    ]


def _is_value(expression: core.Expression) -> bool:
    """Whether evaluating it again at each use cannot be told from evaluating it once."""
    match expression:
        case core.Lambda() | core.Literal() | core.Use() | core.Coroutine():
            return True
        case core.Construct():
            return all(map(_is_value, expression.fields))
        case core.ArrayOf():
            return not expression.elements
        case core.Block(statements, result):
            return all(isinstance(each, core.Define) for each in statements) and _is_value(result)
    return False


def _take_sequences(context: Context, type_: Type) -> None:
    """A function that cannot be generic in a collection takes a `seq`, so that any will do."""
    while parts := arguments_of(type_, "->"):
        parameter, type_ = resolved(parts[0]), parts[1]
        is_own = isinstance(parameter, Variable) and parameter.level > context.solver.level
        if is_own and (element := context.solver.element_of(parameter)) is not None:
            context.solver.unify(parameter, Applied(SEQ, (element,)))


def _mutable(context: Context, name: str, initial: Checked, statements: list[Statement]) -> Value:
    cell = context.cell(initial)
    binder = core.Binder(name, cell.type, initial.location)
    statements.append(core.Bind(binder, cell.expression))
    return Value(binder, is_mutable=True)


def _matched(
    context: Context, written: syntax.Binding, value: Checked, statements: list[Statement]
) -> list[Value]:
    patterns = Patterns(context)
    parts: list[Statement] = []
    whole = patterns.parameter(written.pattern, value.type, parts)
    statements += [binding(whole, value.expression), *parts]
    if not written.is_mutable:
        return [Value(each) for each in patterns.bound.values()]
    return [
        _mutable(context, name, context.use(each, each.location), statements)
        for name, each in patterns.bound.items()
    ]


def _recursive(
    context: Context, group: Sequence[syntax.Binding], statements: list[Statement]
) -> list[Declared]:
    """Its actors get their addresses first, and are launched last."""
    if not any(_is_function(each) or _is_start(context, each) for each in group):
        return equations(context, group, statements)
    actors = {
        each: _reserved(context, each, statements) for each in group if _is_start(context, each)
    }
    declared = _functions(context, [each for each in group if each not in actors], statements)
    for written, value in actors.items():
        statements.append(core.Bind(None, _launched(context, written, value.binder)))
    return [*declared, *actors.items()]


def _is_function(written: syntax.Binding) -> bool:
    body = written.value
    while isinstance(body, syntax.Typed):
        body = body.value
    return bool(written.parameters) or isinstance(body, syntax.Lambda | syntax.Function)


def _is_start(context: Context, written: syntax.Binding) -> bool:
    value = written.value
    if written.parameters or written.is_mutable or not isinstance(value, syntax.Apply):
        return False
    callee = value.function
    name = callee.path[-1] if isinstance(callee, syntax.Name) else getattr(callee, "name", "")
    return f"Launch.{name}" in context.known.values


def _reserved(context: Context, written: syntax.Binding, statements: list[Statement]) -> Value:
    if (name := _name(context, written)) is None:
        raise context.error(written.location, ONLY_FUNCTIONS)
    location = written.value.location
    actor = context.call("Launch.reserved", location, Checked(NOTHING, UNIT, location))
    value = Value(core.Binder(name, actor.type, written.location))
    statements.append(core.Bind(value.binder, actor.expression))
    context.scope.declare(name, value)
    context.unify(_signature(context, written), actor.type, written.location)
    return value


def _launched(context: Context, written: syntax.Binding, actor: core.Binder) -> core.Expression:
    match context.check(written.value, actor.type):
        case core.Apply(core.Apply(core.Use(start, type_), (line,)), (given,), location) if (
            start in context.known.located
        ):
            _, rest = context.parts(type_, "->", 2, location)
            parameter, _ = context.parts(rest, "->", 2, location)
            arguments = Checked(line, INT, location), context.use(actor, location)
            last = Checked(given, parameter, location)
            return context.call(f"Launch.{start.name}", location, *arguments, last).expression
    raise context.error(written.location, ONLY_FUNCTIONS)


def _functions(
    context: Context, group: Sequence[syntax.Binding], statements: list[Statement]
) -> list[Declared]:
    if not group:
        return []
    solver, outer = context.solver, context.type_variables
    solver.level += 1
    heads = []
    for written in group:
        name, is_function = _name(context, written), _is_function(written)
        if context.clocks and not is_function:
            message = "an equation cannot share a `let rec` with a function or an actor"
            raise context.error(written.location, f"{message}; define that before the equations")
        if name is None or written.is_mutable or not is_function:
            raise context.error(written.location, ONLY_FUNCTIONS)
        context.type_variables = dict(outer)
        binder = core.Binder(name, _signature(context, written), written.location)
        value = Value(
            binder,
            is_let_bound=True,
            arity=len(written.parameters),
            type_parameters=_type_parameters(context, written),
        )
        context.scope.declare(name, value)
        heads.append((written, value, context.type_variables))
    definitions = []
    for written, value, context.type_variables in heads:
        definitions.append((value.binder, _value(context, written, value.binder.type)))
    solver.level -= 1
    statements.append(core.Define(tuple(definitions), is_recursive=True))
    context.location = group[0].location
    return [(w, v._replace(is_generic=solver.generalise(v.binder.type))) for w, v, _ in heads]
