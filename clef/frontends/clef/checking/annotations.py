"""Types as they are written, and the definitions of records, unions and abbreviations."""

from collections.abc import Iterable, Iterator, Sequence

from clef.frontends.clef import syntax
from clef.frontends.clef.checking.context import Context, counted
from clef.frontends.clef.checking.scopes import Namespace, TypeName, UnionCase
from clef.frontends.clef.checking.unification import (
    GENERIC,
    SCALAR_CLASSES,
    STRUCTURAL_CLASSES,
    arguments_of,
    head_of,
    measure,
    substituted,
    unknowns,
)
from clef.frontends.clef.types import (
    ARRAY,
    ASYNC,
    BOOL,
    CHAR,
    FLOAT,
    INT,
    LIST,
    REF,
    SEQ,
    STRING,
    UNIT,
    Applied,
    Case,
    Definition,
    Member,
    Type,
    Variable,
    resolved,
)
from clef.hypergraph.errors import Location


def built_in_types() -> dict[str, TypeName]:
    scalars = {
        "int": INT, "int64": INT, "Int64": INT, "float": FLOAT, "double": FLOAT, "Double": FLOAT,
        "bool": BOOL, "Boolean": BOOL, "char": CHAR, "Char": CHAR, "string": STRING,
        "String": STRING, "unit": UNIT,
    }  # fmt: skip
    heads: dict[str, str | Definition] = {
        "array": ARRAY, "ref": REF, "Ref": REF, "seq": SEQ, "Async": ASYNC, "list": LIST,
        "List": LIST,
    }  # fmt: skip
    parameters = (Variable(GENERIC),)
    return {name: TypeName((), type_) for name, type_ in scalars.items()} | {
        name: TypeName(parameters, Applied(head, parameters)) for name, head in heads.items()
    }


def has_attribute(attributes: Iterable[syntax.Attribute], name: str) -> bool:
    return any(each.name == name for each in attributes)


def require_distinct(context: Context, what: str, names: Iterable[tuple[str, Location]]) -> None:
    seen = set()
    for name, location in names:
        if name in seen:
            raise context.error(location, f"the {what} `{name}` appears twice", len(name))
        seen.add(name)


def annotated(context: Context, written: syntax.Type, is_closed: bool = False) -> Type:
    """A closed type, as in a definition, can have no variables but those in scope."""
    match written:
        case syntax.TypeVariable(name):
            if name not in context.type_variables:
                if is_closed:
                    raise context.error(
                        written.location, f"'{name} is not a parameter of this type"
                    )
                context.type_variables[name] = Variable(context.solver.level, name=name)
            return context.type_variables[name]
        case syntax.TupleType(elements):
            return Applied("*", tuple(annotated(context, each, is_closed) for each in elements))
        case syntax.FunctionType(parameter, result):
            parts = annotated(context, parameter, is_closed), annotated(context, result, is_closed)
            return Applied("->", parts)
        case syntax.NamedType():
            return _named(context, written, is_closed)
        case _ if is_closed:
            raise context.error(written.location, "a definition has to give its types in full")
        case syntax.FlexibleType(inner):
            if (parts_ := arguments_of(annotated(context, inner), SEQ)) is None:
                raise context.error(written.location, "the only flexible type is #seq<'a>")
            return context.solver.fresh(element=parts_[0])
    return context.solver.fresh()


def _named(context: Context, written: syntax.NamedType, is_closed: bool) -> Type:
    path, width = written.path, len(".".join(written.path))
    if (name := context.scope.type(path)) is None:
        raise context.error(written.location, context.scope.unknown("type", path), width)
    if len(written.arguments) != len(name.parameters):
        wanted = counted(len(name.parameters), "type argument")
        message = f"`{path[-1]}` takes {wanted}, but is given {len(written.arguments) or 'none'}"
        raise context.error(written.location, message, width)
    arguments = [annotated(context, each, is_closed) for each in written.arguments]
    type_ = substituted(name.type, dict(zip(name.parameters, arguments, strict=True)))
    context.location = written.location
    measure(type_)
    return type_


def constrain(context: Context, constraints: Sequence[syntax.Constraint]) -> None:
    for each in constraints:
        if each.name not in (*SCALAR_CLASSES, *STRUCTURAL_CLASSES):
            raise context.error(each.location, f"the constraint `{each.name}` is not supported")
        variable = annotated(context, each.variable)
        context.unify(context.solver.fresh(each.name), variable, each.location)


def define_types(context: Context, group: syntax.Types) -> list[Namespace]:
    """What each of the definitions adds to its module. The scope is left as it was."""
    require_distinct(context, "type", ((each.name, each.location) for each in group.definitions))
    mark, scope = context.scope.mark(), context.scope
    names: dict[str, TypeName] = {}
    bodies = {each.name: _body(context, each, group) for each in group.definitions}
    waiting = {}
    for each in group.definitions:
        require_distinct(context, "parameter", ((p.name, p.location) for p in each.parameters))
        if isinstance(body := bodies[each.name], syntax.RecordBody | syntax.UnionBody):
            parameters = _parameters(each)
            definition = Definition(each.name, parameters, [], isinstance(body, syntax.RecordBody))
            names[each.name] = TypeName(parameters, Applied(definition, parameters))
            scope.put(scope.names.types, each.name, names[each.name])
        else:
            waiting[each.name] = each, body
    own = {head for each in names.values() if isinstance(head := head_of(each.type), Definition)}
    while waiting:
        ready = [
            n for n, (_, body) in waiting.items() if waiting.keys().isdisjoint(_mentions(body))
        ]
        if not ready:
            first = next(iter(waiting.values()))[0]
            raise context.error(first.location, f"the abbreviation `{first.name}` contains itself")
        for name in ready:
            each, abbreviated = waiting.pop(name)
            parameters = _parameters(each)
            context.type_variables = {variable.name: variable for variable in parameters}
            names[name] = TypeName(parameters, annotated(context, abbreviated, is_closed=True))
            scope.put(scope.names.types, name, names[name])
    for each in group.definitions:
        if isinstance(body := bodies[each.name], syntax.RecordBody | syntax.UnionBody):
            filled = head_of(names[each.name].type)
            assert isinstance(filled, Definition)
            _fill(context, filled, body, own)
    context.type_variables = {}
    scope.restore(mark)
    return [_exports(each, names[each.name], bodies[each.name]) for each in group.definitions]


def _parameters(written: syntax.TypeDefinition) -> tuple[Variable, ...]:
    return tuple(Variable(GENERIC, name=each.name) for each in written.parameters)


def _body(
    context: Context, written: syntax.TypeDefinition, group: syntax.Types
) -> syntax.RecordBody | syntax.UnionBody | syntax.Type:
    """`type T = A` is a union of one case if no other type is named `A`."""
    match written.body:
        case syntax.NamedType((name,), (), location) if (
            name[0].isupper()
            and context.scope.type((name,)) is None
            and context.scope.unknown("type", (name,)).startswith("unknown")
            and all(each.name != name or each is written for each in group.definitions)
        ):
            return syntax.UnionBody((syntax.CaseDeclaration(name, (), location),), location)
    return written.body


def _mentions(written: syntax.Type) -> Iterator[str]:
    match written:
        case syntax.NamedType(path, parts):
            yield ".".join(path)
        case syntax.TupleType(parts):
            pass
        case syntax.FunctionType(parameter, result):
            parts = parameter, result
        case _:
            return
    for each in parts:
        yield from _mentions(each)


def _fill(
    context: Context,
    definition: Definition,
    body: syntax.RecordBody | syntax.UnionBody,
    group: set[Definition],
) -> None:
    context.type_variables = {variable.name: variable for variable in definition.parameters}
    if isinstance(body, syntax.RecordBody):
        cases = [(definition.name, body.fields)]
    else:
        require_distinct(context, "case", ((each.name, each.location) for each in body.cases))
        cases = [(each.name, each.fields) for each in body.cases]
    for name, fields in cases:
        require_distinct(context, "field", ((f.name, f.location) for f in fields if f.name))
        members = []
        for each in fields:
            type_ = annotated(context, each.type, is_closed=True)
            if _grows(type_, group):
                message = "a recursive type can only be applied to its plain parameters"
                raise context.error(each.type.location, message)
            stored = Applied(REF, (type_,)) if each.is_mutable else type_
            members.append(Member(each.name, stored, each.is_mutable))
        definition.cases.append(Case(name, tuple(members)))


def _grows(type_: Type, group: set[Definition]) -> bool:
    """Whether it has something like `Nested<'a * 'a>`, of which there is no end of instances."""
    type_ = resolved(type_)
    if isinstance(type_, Variable):
        return False
    if type_.head in group:
        compound = (each for each in type_.arguments if head_of(each) is not None)
        if any(True for each in compound for _ in unknowns(each)):
            return True
    return any(_grows(each, group) for each in type_.arguments)


def _exports(
    written: syntax.TypeDefinition,
    name: TypeName,
    body: syntax.RecordBody | syntax.UnionBody | syntax.Type,
) -> Namespace:
    exports = Namespace(types={written.name: name})
    definition = head_of(name.type)
    if not isinstance(definition, Definition) or definition is LIST:
        return exports
    inner = Namespace(is_private=written.is_private)
    if definition.is_record:
        inner.labels = {member.name: (definition,) for member in definition.cases[0].members}
    else:
        inner.values = {c.name: UnionCase(definition, at) for at, c in enumerate(definition.cases)}
    exports.modules[written.name] = (inner,)
    is_new = isinstance(body, syntax.RecordBody | syntax.UnionBody)
    if is_new and not has_attribute(written.attributes, "RequireQualifiedAccess"):
        exports.include(inner)
    return exports
