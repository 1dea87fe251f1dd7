"""Clef's types, as inference solves them and as specialisation reads them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(eq=False)
class Variable:
    """An unknown. Inference links it to its solution; one that stays unsolved is generic."""

    level: int = 0
    link: "Type | None" = None
    classes: frozenset[str] = frozenset()  # such as "number", which a solution must belong to
    element: "Type | None" = None  # a solution must be a collection of these
    name: str = ""


class Applied(NamedTuple):
    """A built-in head is named: "->" and "*" too, and `unit` is the empty tuple."""

    head: "str | Definition"
    arguments: "tuple[Type, ...]" = ()

    @property
    def name(self) -> str:
        return self.head if isinstance(self.head, str) else self.head.name


type Type = Variable | Applied
type Bindings = Mapping[Variable, Applied]


class Member(NamedTuple):
    name: str
    type: Type  # `T ref` for a mutable field of type `T`, which is stored as a cell
    is_mutable: bool = False


class Case(NamedTuple):
    name: str
    members: tuple[Member, ...] = ()


@dataclass(eq=False)
class Definition:
    """A union, or a record, which has one case."""

    name: str
    parameters: tuple[Variable, ...] = ()
    cases: list[Case] = field(default_factory=list, repr=False)
    is_record: bool = False
    is_built_in: bool = False  # it is the prelude's


INT, FLOAT, BOOL, CHAR, STRING = map(Applied, ("int", "float", "bool", "char", "string"))
UNIT = Applied("*")
# The built-in heads that take one argument.
ARRAY, REF, SEQ, ASYNC = "array", "ref", "seq", "Async"
ACTOR = "MailboxProcessor"  # the name of a definition

LIST = Definition("list", (Variable(name="a"),))
LIST.cases += [
    Case("[]"),
    Case("::", (Member("", LIST.parameters[0]), Member("", Applied(LIST, LIST.parameters)))),
]


def function_type(*parts: Type) -> Type:
    """The curried type of these parameters, with the last part as its result."""
    result = parts[-1]
    for parameter in reversed(parts[:-1]):
        result = Applied("->", (parameter, result))
    return result


def resolved(type_: Type) -> Type:
    while isinstance(type_, Variable) and type_.link is not None:
        type_ = type_.link
    return type_


def uncurried(type_: Type, most: int | None = None) -> tuple[list[Type], Type]:
    """The inverse of `function_type`: the parameters that are known, and what is left."""
    parameters: list[Type] = []
    while len(parameters) != most and isinstance(f := resolved(type_), Applied) and f.head == "->":
        parameter, type_ = f.arguments
        parameters.append(parameter)
    return parameters, type_


def variables_in(type_: Type) -> Iterator[Variable]:
    """The unsolved ones, with those of the elements that they must have."""
    pending, seen = [type_], set[int]()
    while pending:
        if id(each := resolved(pending.pop())) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, Applied):
            pending += reversed(each.arguments)
        else:
            yield each
            pending += [each.element] if each.element else []


def concrete(type_: Type, bindings: Bindings) -> Applied:
    """The type with no variable left. One that nothing decided takes the plainest that it can."""
    type_ = resolved(type_)
    if isinstance(type_, Applied):
        if not type_.arguments:
            return type_
        return Applied(type_.head, tuple(concrete(each, bindings) for each in type_.arguments))
    if type_ in bindings:
        return bindings[type_]
    if type_.element is not None:
        return Applied(SEQ, (concrete(type_.element, bindings),))
    return INT if type_.classes else UNIT


def argument(type_: Applied, position: int = 0) -> Applied:
    """Of a concrete type."""
    found = type_.arguments[position]
    assert isinstance(found, Applied)
    return found


def element_type(collection: Applied) -> Applied:
    """Of a concrete string, array, list, range or sequence."""
    return CHAR if collection == STRING else argument(collection)


def matched(general: Type, instance: Applied) -> dict[Variable, Applied] | None:
    """The bindings that make `general` the concrete `instance`, if there are any."""
    bindings: dict[Variable, Applied] = {}
    pending = [(general, instance)]
    while pending:
        pattern, actual = pending.pop()
        pattern = resolved(pattern)
        if isinstance(pattern, Variable):
            if bindings.setdefault(pattern, actual) != actual:
                return None
            pending += [(pattern.element, element_type(actual))] if pattern.element else []
        elif pattern.head == actual.head and len(pattern.arguments) == len(actual.arguments):
            pending += [(each, argument(actual, at)) for at, each in enumerate(pattern.arguments)]
        else:
            return None
    return bindings


def case_types(type_: Applied) -> list[tuple[Applied, ...]]:
    """What each case of a concrete union holds; a tuple or a record has one case."""
    if not isinstance(definition := type_.head, Definition):
        return [tuple(argument(type_, at) for at in range(len(type_.arguments)))]
    bindings = {each: argument(type_, at) for at, each in enumerate(definition.parameters)}
    return [tuple(concrete(m.type, bindings) for m in case.members) for case in definition.cases]
