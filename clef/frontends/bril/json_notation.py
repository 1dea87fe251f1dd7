"""Bril's JSON notation.

A function, label or instruction is placed at its `pos` if it has one, and otherwise at its
opening brace. Where those braces share lines, as in compact JSON, their lines would tell nothing;
then it gets the line that it has in the text notation, written one to a line.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from clef.frontends.bril.literals import (
    Numeral,
    applied_type,
    constant,
    named_type,
    unsupported,
)
from clef.frontends.bril.syntax import BrilType, Instruction, Label, Procedure
from clef.frontends.bril.validation import positioned
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.inputs import JSON_STRING, Text, require_shallow

_BRACES = re.compile(rf"{JSON_STRING}|[{{}}]")
_COORDINATE = re.compile(r"[1-9][0-9]{0,8}")
_KINDS: dict[type, str] = {str: "a string", list: "a list"}


class _Object(dict[str, Any]):
    brace: Location


def parse_json(text: str, file: str) -> list[Procedure]:
    document = _decoded(text, file)
    if isinstance(document, _Object) and "format" in document:
        raise _not_bril('it has a "format" key, as a stored hypergraph does', Location(file))
    if not isinstance(document, _Object) or not isinstance(document.get("functions"), list):
        raise _not_bril('it is not an object with a "functions" list', Location(file))
    for key, extension in (("imports", "import"), ("structs", "struct")):
        if document.get(key):
            raise unsupported(extension, key, document.brace)
    functions = _objects(document, "functions", document.brace)
    bodies = [_objects(each, "instrs", each.brace) for each in functions]
    places = _places(functions, bodies, file)
    return [_procedure(*each, places) for each in zip(functions, bodies, strict=True)]


def _not_bril(cause: str, location: Location) -> Refusal:
    return Refusal(f"this JSON is not a Bril program: {cause}", location)


def _decoded(text: str, file: str) -> object:
    require_shallow(source := Text(file, text))
    braces = _opening_braces(source)

    def placed(pairs: list[tuple[str, Any]]) -> _Object:
        made = _Object(pairs)
        made.brace = next(braces)
        return made

    numbers: dict[str, Any] = dict.fromkeys(("parse_int", "parse_float", "parse_constant"), Numeral)
    try:
        return json.loads(text, object_pairs_hook=placed, **numbers)
    except json.JSONDecodeError as error:
        location = Location(file, error.lineno, error.colno)
        raise Refusal(f"the file is not valid JSON: {error.msg}", location) from error


def _opening_braces(text: Text) -> Iterator[Location]:
    """Where each object starts, in the order in which they end, as the decoder makes them."""
    unclosed = []
    for brace in _BRACES.finditer(text.content):
        if brace[0] == "{":
            unclosed.append(brace.start())
        elif brace[0] == "}":
            yield text.locate(unclosed.pop())


def _places(functions: list[_Object], bodies: list[list[_Object]], file: str) -> Iterator[Location]:
    """A distinct place for each function, followed by those of its body."""
    numbered: list[tuple[int, _Object]] = []
    for closed, (function, body) in enumerate(zip(functions, bodies, strict=True)):
        numbered.extend(enumerate([function, *body], len(numbered) + closed + 1))
    spread = len({each.brace.line for _, each in numbered}) == len(numbered)
    taken: set[Location] = set()
    last_column: dict[int, int] = {}
    for line, each in numbered:
        place = _stated_place(each, file) or (each.brace if spread else Location(file, line, 1))
        # An optimiser that copies an instruction copies its `pos`.
        if place in taken:
            place = place._replace(column=last_column[place.line] + 1)
        taken.add(place)
        last_column[place.line] = max(place.column, last_column.get(place.line, 0))
        yield place


def _stated_place(owner: _Object, file: str) -> Location | None:
    match owner.get("pos"):
        case {"row": Numeral(row), "col": Numeral(column)} if all(
            map(_COORDINATE.fullmatch, (row, column))
        ):
            return Location(file, int(row), int(column))
    return None


def _field(owner: _Object, key: str, kind: type, location: Location) -> Any:
    if not isinstance(owner.get(key), kind):
        raise _not_bril(f'"{key}" must be {_KINDS[kind]}', location)
    return owner[key]


def _list(owner: _Object, key: str, kind: type, noun: str, location: Location) -> list[Any]:
    items: list[Any] = [] if owner.get(key) is None else _field(owner, key, list, location)
    if not all(isinstance(item, kind) for item in items):
        raise _not_bril(f'"{key}" must be a list of {noun}', location)
    return items


def _objects(owner: _Object, key: str, location: Location) -> list[_Object]:
    return _list(owner, key, _Object, "objects", location)


def _type(written: object, location: Location) -> BrilType:
    around = []
    while isinstance(written, _Object) and len(written) == 1:
        ((name, written),) = written.items()
        around.append(name)
    if not isinstance(written, str):
        raise _not_bril('a type must be a string or {"ptr": type}', location)
    type_ = named_type(written, location)
    for name in reversed(around):
        type_ = applied_type(name, type_, location)
    return type_


def _declared(owner: _Object, location: Location) -> BrilType | None:
    return None if owner.get("type") is None else _type(owner["type"], location)


def _procedure(function: _Object, items: list[_Object], places: Iterator[Location]) -> Procedure:
    location = next(places)
    name = _field(function, "name", str, location)
    position = None
    try:
        parameters = tuple(
            (_field(each, "name", str, location), _type(each.get("type"), location))
            for each in _objects(function, "args", location)
        )
        returns = _declared(function, location)
        body: list[Instruction | Label] = []
        for item in items:
            position = len(body)
            body.append(_item(item, next(places)))
    except Refusal as refusal:
        raise positioned(refusal, name, position) from None
    return Procedure(name, parameters, returns, tuple(body), location)


def _item(item: _Object, location: Location) -> Instruction | Label:
    if "op" not in item and "label" in item:
        return Label(_field(item, "label", str, location), location)
    op = _field(item, "op", str, location)
    dest = None if item.get("dest") is None else _field(item, "dest", str, location)
    type_ = None if dest is None else _declared(item, location)
    args, funcs, labels = (
        tuple(_list(item, key, str, "strings", location)) for key in ("args", "funcs", "labels")
    )
    value: int | float = 0
    if op == "const":
        if not isinstance(item.get("value"), Numeral | bool | str):
            raise _not_bril('"value" must be a number, a boolean or a character', location)
        type_, value = constant(item["value"], type_, location)
    return Instruction(op, location, dest, type_, args, funcs, labels, value)
