"""Names and dots: what they refer to, what can be assigned through them, and indexing."""

from dataclasses import replace
from typing import NamedTuple

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking.annotations import annotated
from clef.frontends.clef.checking.context import Checked, Context, constant, counted
from clef.frontends.clef.checking.coverage import ANYTHING
from clef.frontends.clef.checking.printing import show
from clef.frontends.clef.checking.records import position_of
from clef.frontends.clef.checking.scopes import UnionCase, Value, is_from_prelude, suggestion
from clef.frontends.clef.checking.unification import GENERIC, head_of, member_types
from clef.frontends.clef.types import (
    ACTOR,
    ARRAY,
    BOOL,
    INT,
    LIST,
    REF,
    SEQ,
    Applied,
    Definition,
    Type,
    Variable,
    resolved,
    variables_in,
)
from clef.hypergraph.errors import Location

LARGEST_INT = 2**63 - 1

_HEADS: dict[str | Definition, str] = {
    ARRAY: "Array", LIST: "List", SEQ: "Seq", "string": "String", "int": "Int", "float": "Float",
    "char": "Char", "bool": "Bool",
}  # fmt: skip
_CLASSES = "Lazy", ACTOR, "AsyncReplyChannel", "Channel"


class Reference(NamedTuple):
    """Something that may be about to be applied or assigned to."""

    target: Checked  # with a receiver, its type is what is left once that is given
    name: str = ""
    value: Value | None = None
    receiver: core.Expression | None = None
    cell: Checked | None = None  # that the target reads

    def read(self) -> Checked:
        if self.receiver is None:
            return self.target
        function, type_, location = self.target
        return Checked(core.Apply(function, (self.receiver,), location), type_, location)


class Constructor(NamedTuple):
    case: UnionCase
    type: Applied
    location: Location


def reference(
    context: Context, written: syntax.Expression, arguments: int = 1
) -> Reference | Constructor:
    """A method is chosen by how many arguments are in its parentheses."""
    match written:
        case syntax.Name(path):
            return _path(context, path, written.location, arguments)
        case syntax.Dot(syntax.TypeApplication(syntax.Name(path)) as applied, name) if (
            context.scope.type(path) and not context.scope.value(path)
        ):
            member = syntax.Name((*path, name), applied.location)
            return _type_application(context, replace(applied, value=member))
        case syntax.Dot(value, name):
            return _member(context, context.infer(value), name, written.location, arguments)
        case syntax.TypeApplication():
            return _type_application(context, written)
    return Reference(context.infer(written))


def _lookup(
    context: Context, path: syntax.Path, location: Location
) -> tuple[Value | UnionCase, int]:
    """What the first parts name, and how many they are. A program's variable hides a module."""
    first = context.scope.names.values.get(path[0])
    is_own = isinstance(first, Value) and not is_from_prelude(first)
    if first is not None and (is_own or len(path) == 1):
        return first, 1
    depth = 0
    while depth < len(path) - 1 and context.scope.modules(path[: depth + 1]):
        depth += 1
    if (found := context.scope.value(path[: depth + 1])) is not None:
        return found, depth + 1
    # The last of the modules may be a value too, though a function has no members.
    found = context.scope.value(path[:depth]) if depth else None
    if isinstance(found, Value) and head_of(found.binder.type) != "->":
        return found, depth
    raise context.error(location, context.scope.unknown("name", path), len(".".join(path)))


def _path(
    context: Context, path: syntax.Path, location: Location, arguments: int
) -> Reference | Constructor:
    meaning, length = _lookup(context, path, location)
    name = ".".join(path[:length])
    if isinstance(meaning, UnionCase):
        type_ = context.solver.instance_of(meaning.definition)
        if length == len(path):
            return Constructor(meaning, type_, location)
        found = Reference(context.infer(syntax.Name(path[:length], location)))
    elif meaning.is_mutable:
        cell = context.use(meaning.binder, location)
        found = Reference(context.contents(cell), name, cell=cell)
    elif meaning.literal is not None:
        found = Reference(Checked(meaning.literal, meaning.literal.type, location), name)
    else:
        found = Reference(context.instance(meaning, location), name, meaning)
    for at in range(length, len(path)):
        place = location._replace(column=location.column + len(".".join(path[:at])) + 1)
        count = arguments if at == len(path) - 1 else 1
        found = _member(context, found.read(), path[at], place, count)
    return found


def _type_application(context: Context, written: syntax.TypeApplication) -> Reference | Constructor:
    found, location = reference(context, written.value), written.location
    parameters: list[Type] = []
    if isinstance(found, Constructor):
        parameters += found.type.arguments
    elif (value := found.value) is not None:
        copies: dict[Variable, Variable] = {}
        found = found._replace(target=context.instance(value, location, copies))
        generic = (each for each in variables_in(value.binder.type) if each.level == GENERIC)
        declared = value.type_parameters or [v for v in generic if v.element is None]
        parameters += [context.solver.instantiate(each, copies) for each in declared]
    if len(parameters) != len(written.arguments):
        wanted = counted(len(parameters), "type argument")
        raise context.error(location, f"this takes {wanted}, but is given {len(written.arguments)}")
    for parameter, argument in zip(parameters, written.arguments, strict=True):
        context.unify(parameter, annotated(context, argument), argument.location)
    return found


def _module_of(context: Context, type_: Type) -> str:
    """The one of `Members` for a type."""
    if (head := head_of(type_)) is None:
        return "Any"
    if head is context.known.option:
        return "Option"
    if isinstance(head, Definition) and head.is_built_in and head.name in _CLASSES:
        return head.name
    return _HEADS.get(head, "Any")


def _member(
    context: Context, owner: Checked, name: str, location: Location, arguments: int
) -> Reference:
    if head_of(owner.type) is None:
        for record in context.scope.records((name,)):
            if not context.solver.unify(owner.type, context.solver.instance_of(record)):
                break
    type_, module = resolved(owner.type), _module_of(context, owner.type)
    candidates = [
        f"Members.{each}.{name}{suffix}"
        for each in (module, "Any")
        for suffix in ([str(arguments), ""] if arguments > 1 else [""])
    ]
    if isinstance(type_, Variable):
        # Only a string has most of the members that there are.
        owners = [
            m
            for m in (*_HEADS.values(), "Option", *_CLASSES)
            if f"Members.{m}.{name}" in context.known.values
        ]
        if len(owners) == 1 or owners[:1] == [ACTOR]:
            candidates += [each.replace(".Any.", f".{owners[0]}.") for each in candidates]
    elif (module == "Any" or candidates[0] not in context.known.values) and (
        own := _own_member(context, owner, type_, name, location)
    ):
        return own
    for each in candidates:
        if each in context.known.values:
            method = context.library(each, location)
            parameter, rest = context.parts(method.type, "->", 2, location)
            if head_of(parameter) == SEQ or not context.solver.unify(parameter, owner.type):
                receiver = context.expect(owner, parameter)
                return Reference(method._replace(type=rest), name, receiver=receiver)
    raise context.error(location, _no_member(context, type_, name), len(name))


def _own_member(
    context: Context, owner: Checked, type_: Applied, name: str, location: Location
) -> Reference | None:
    """A record's field, what a ref holds, or a union's `IsCase`."""
    head = type_.head
    if head == REF and name in ("Value", "contents"):
        cell = owner._replace(location=location)
        return Reference(context.contents(cell), name, cell=cell)
    if not isinstance(head, Definition):
        return None
    if head.is_record:
        if (position := position_of(head.cases[0], name)) is None:
            return None
        stored = member_types(type_, 0)[position]
        field = Checked(core.Field(owner.expression, position), stored, location)
        if head.cases[0].members[position].is_mutable:
            return Reference(context.contents(field), name, cell=field)
        return Reference(field, name)
    for number, case in enumerate(head.cases):
        if name == f"Is{case.name}" and len(head.cases) > 1:
            pattern = core.Parts(number, (ANYTHING,) * len(case.members))
            yes, no = core.Literal(True, BOOL), core.Literal(False, BOOL)
            clauses = core.Clause(pattern, None, yes), core.Clause(ANYTHING, None, no)
            return Reference(
                Checked(core.Match(owner.expression, clauses, location), BOOL, location)
            )
    return None


def _no_member(context: Context, type_: Type, name: str) -> str:
    if (head := head_of(type_)) is None:
        close = suggestion(name, context.scope.names.labels)
        message = f"no record in scope has the field `{name}`, and the type here is not known"
        return message + (close or "; annotate it")
    if isinstance(head, Definition) and head.is_record:
        close = suggestion(name, (member.name for member in head.cases[0].members))
        return f"`{head.name}` has no field `{name}`{close}"
    prefix = f"Members.{_module_of(context, type_)}."
    known = (each.removeprefix(prefix) for each in context.known.values if each.startswith(prefix))
    return f"the type {show(type_)} has no member `{name}`{suggestion(name, known)}"


def _indexer(
    context: Context, written: syntax.Index | syntax.Slice, name: str
) -> tuple[str, Checked]:
    owner = context.infer(written.value)
    if head_of(owner.type) is None:
        context.parts(owner.type, ARRAY, 1, owner.location)
    function = f"Members.{_module_of(context, owner.type)}.{name}"
    if function not in context.known.values:
        verb = "indexed" if name == "Item" else "sliced"
        advice = "; to pass it a list, put a space before the [" * (head_of(owner.type) == "->")
        raise context.error(owner.location, f"the type {show(owner.type)} cannot be {verb}{advice}")
    return function, owner


def index(context: Context, written: syntax.Index) -> Checked:
    function, owner = _indexer(context, written, "Item")
    return context.call(function, written.location, owner, _subscript(context, written))


def _subscript(context: Context, written: syntax.Index) -> Checked:
    if isinstance(written.index, syntax.Tuple):
        message = "arrays of several dimensions are not supported; use an array of arrays"
        raise context.error(written.index.location, message)
    return context.infer(written.index, INT)


def slice_(context: Context, written: syntax.Slice) -> Checked:
    function, owner = _indexer(context, written, "Slice")
    bounds = [
        constant(missing, written.location) if bound is None else context.infer(bound, INT)
        for bound, missing in ((written.first, 0), (written.last, LARGEST_INT))
    ]
    return context.call(function, written.location, owner, *bounds)


def assignment(context: Context, written: syntax.Assign) -> Checked:
    target, location = written.target, written.target.location
    if isinstance(target, syntax.Index):
        array = context.infer(target.value)
        if head_of(array.type) not in (ARRAY, None):
            message = f"only an array's elements can be assigned to, and this is {show(array.type)}"
            raise context.error(array.location, message)
        (element,) = context.parts(array.type, ARRAY, 1, array.location)
        operands = array, _subscript(context, target), context.infer(written.value, element)
        return context.call("Intrinsic.set", location, *operands)
    if not isinstance(target, syntax.Name | syntax.Dot):
        message = "only a mutable variable, a mutable field or one element can be assigned to"
        raise context.error(location, message)
    found = reference(context, target)
    if isinstance(found, Constructor):
        raise context.error(location, "a union's case cannot be assigned to")
    if found.cell is None:
        if head_of(found.target.type) == REF:
            advice = "it is a ref, so assign to its `.Value`"
        elif isinstance(found.target.expression, core.Field):
            advice = f"declare the field as `mutable {found.name}`, or copy the record with `with`"
        else:
            advice = "only what is declared with `let mutable` can be assigned to"
        message = f"`{found.name}` is not mutable; {advice}"
        raise context.error(found.target.location, message, len(found.name))
    value = context.infer(written.value, found.target.type)
    return context.call("Intrinsic.assign", location, found.cell, value)
