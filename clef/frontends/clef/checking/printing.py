"""Types as F# writes them, and what to say when two of them do not fit."""

from clef.frontends.clef.checking.unification import (
    SCALAR_CLASSES,
    MismatchError,
    arguments_of,
    head_of,
)
from clef.frontends.clef.types import ARRAY, REF, Type, Variable, resolved

# The most names of a type that a message shows.
SHOWN_LIMIT = 120

_FUNCTION, _TUPLE, _ATOM = range(3)


def alternatives(names: tuple[str, ...]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} or {names[-1]}"


class Printer:
    """One for each message, so that a variable has one name all through it."""

    def __init__(self) -> None:
        self._names: dict[Variable, str] = {}
        self._left = 0

    def show(self, type_: Type) -> str:
        self._left = SHOWN_LIMIT
        return self._text(type_, _FUNCTION)

    def describe(self, type_: Type) -> str:
        """As `show`, but an unknown that can only be one of a few types is listed as those."""
        type_ = resolved(type_)
        if isinstance(type_, Variable) and type_.element is None:
            allowed = [names for name, names in SCALAR_CLASSES.items() if name in type_.classes]
            if allowed:
                return alternatives(tuple(n for n in allowed[0] if all(n in a for a in allowed)))
        return self.show(type_)

    def _name(self, variable: Variable) -> str:
        if variable not in self._names:
            round_, letter = divmod(len(self._names), 26)
            self._names[variable] = f"'{chr(ord('a') + letter)}{round_ or ''}"
        return self._names[variable]

    def _text(self, type_: Type, context: int) -> str:
        type_ = resolved(type_)
        self._left -= 1
        if self._left < 0:
            return "..."
        if isinstance(type_, Variable):
            if type_.element is not None:
                return f"#seq<{self._text(type_.element, _FUNCTION)}>"
            return self._name(type_)
        name, parts = type_.name, type_.arguments
        if not parts:
            return "unit" if name == "*" else name
        if name == "->":
            text = f"{self._text(parts[0], _TUPLE)} -> {self._text(parts[1], _FUNCTION)}"
            return f"({text})" if context > _FUNCTION else text
        if name == "*":
            text = " * ".join(self._text(each, _ATOM) for each in parts)
            return f"({text})" if context > _TUPLE else text
        if type_.head == ARRAY:
            return f"{self._text(parts[0], _ATOM)}[]"
        if name in ("list", "option", "Option", REF) and len(parts) == 1:
            return f"{self._text(parts[0], _ATOM)} {name.lower()}"
        return f"{name}<{', '.join(self._text(each, _FUNCTION) for each in parts)}>"


def show(type_: Type) -> str:
    return Printer().show(type_)


def mismatch_message(expected: Type, found: Type, mismatch: MismatchError) -> str:
    printer = Printer()
    wanted, got = printer.describe(expected), printer.describe(found)
    culprit = printer.show(mismatch.culprit)
    if mismatch.kind in ("equality", "comparison"):
        return (
            f"the type {culprit} does not support {mismatch.kind}: "
            "functions, seq and Async cannot be compared, nor can what holds them"
        )
    message = f"type mismatch: expected {wanted}, found {got}"
    if mismatch.kind == "infinite":
        return f"{message}; that would be an infinite type"
    if mismatch.kind == "collection":
        return f"{message}; {culprit} is not an array, a list, a string or a seq"
    if mismatch.kind in SCALAR_CLASSES and culprit not in (wanted, got):
        return f"{message}; {culprit} is not {alternatives(SCALAR_CLASSES[mismatch.kind])}"
    if wanted == got:
        return f"{message}; they are different types of the same name"
    return message + _advice(expected, found)


def _advice(expected: Type, found: Type) -> str:
    match head_of(expected), head_of(found):
        case "float", "int":
            return "; convert it with `float`, or write a literal with a point, as in 1.0"
        case "int", "float":
            return "; numbers are only converted by `int` and `float`"
        case "string", "int" | "float" | "char" | "bool":
            return "; convert it with `string`"
        case wanted, "->" if wanted != "->":
            return "; this function may be missing an argument"
        case wanted, "Async" if wanted != "Async":
            return "; get its result with `let!` or `Async.RunSynchronously`"
    if arguments_of(found, "*") and head_of(expected) != "*":
        return "; a comma makes a tuple, and curried arguments are separated by spaces"
    return ""
