"""Values as the compiler knows them: a *shape*, which is static, and the wires that fill it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clef.frontends.clef import core
from clef.frontends.clef.lowering.layouts import is_product, leaves
from clef.frontends.clef.types import UNIT, Applied, Variable, case_types
from clef.hypergraph.errors import Location
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import Type


class Site(NamedTuple):
    """Where arrays or cells are made."""

    calls: tuple[Location, ...]  # through the functions that are expanded in place
    type: Applied
    variable: core.Binder | None  # the one that was being bound


class Code(NamedTuple):
    """A function. The value's parts are what it captured, and then the arguments that it has."""

    target: core.Lambda | core.Coroutine | core.Binder  # a binder is a primitive
    bindings: tuple[tuple[Variable, Applied], ...] = ()
    applied: int = 0


class Machine(NamedTuple):
    """A coroutine that started as this instance."""

    instance: "Instance"


@dataclass(eq=False)
class Cell:
    """An array or a variable that only this function can reach, so that its contents are wires."""

    site: Site
    types: tuple[Type, ...]
    pauses: int = 0  # how many suspension points came before it


@dataclass(frozen=True, eq=False, slots=True)
class Value:
    """With no form, it is a product of parts, or lies as `layouts.py` says.

    An array or a cell has its site as its form for as long as that is known. If it has a `cell`,
    an array's one wire is its length; otherwise the wire is its object.
    """

    type: Applied
    wires: tuple[Wire, ...] = ()
    parts: tuple["Value", ...] = ()
    form: Code | Machine | Site | None = None
    cell: Cell | None = None
    size: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", 1 + sum(part.size for part in self.parts))

    @property
    def wire(self) -> Wire:
        (only,) = self.wires
        return only


NOTHING = Value(UNIT)


class Shape(NamedTuple):
    type: Applied
    wires: tuple[Type, ...]
    parts: tuple["Shape", ...]
    form: Code | Machine | Site | None
    cell: int | None  # its position among the cells of all the values that go together


@dataclass(frozen=True, eq=False)
class Instance:
    """Code with the shapes of its captures and arguments.

    With no code, it is whichever closure or coroutine of a type turns up at run time.
    """

    code: Code | None
    shapes: tuple[Shape, ...]
    type: Applied  # of a function's result, or of a coroutine

    @property
    def is_coroutine(self) -> bool:
        return isinstance(self.code.target, core.Coroutine) if self.code else not self.shapes


class Taken:
    """Values, taken apart."""

    def __init__(self, values: Sequence[Value], cells: Sequence[Cell] = ()) -> None:
        self.wires: list[Wire] = []
        self._numbers = {cell: at for at, cell in enumerate(cells)}
        self.shapes = tuple([self._shape(value) for value in values])
        self.cells = [*self._numbers]

    def _shape(self, value: Value) -> Shape:
        self.wires += value.wires
        number = self._numbers.setdefault(value.cell, len(self._numbers)) if value.cell else None
        parts = tuple([self._shape(part) for part in value.parts])
        return Shape(value.type, tuple(w.type for w in value.wires), parts, value.form, number)


def shapes_in(shapes: Sequence[Shape]) -> Iterator[Shape]:
    pending = [*reversed(shapes)]
    while pending:
        yield (shape := pending.pop())
        pending += reversed(shape.parts)


def wires_of(shapes: Sequence[Shape]) -> list[Type]:
    return [type_ for shape in shapes_in(shapes) for type_ in shape.wires]


def sites_of(shapes: Sequence[Shape]) -> dict[int, Site]:
    """Of the cells."""
    found = ((each.cell, each.form) for each in shapes_in(shapes))
    return {at: site for at, site in found if at is not None and isinstance(site, Site)}


def filled(shape: Shape, wires: Iterator[Wire], cells: Sequence[Cell] = ()) -> Value:
    own = tuple(next(wires) for _ in shape.wires)
    parts = tuple([filled(part, wires, cells) for part in shape.parts])
    return Value(
        shape.type, own, parts, shape.form, None if shape.cell is None else cells[shape.cell]
    )


def plain(type_: Applied, wires: Iterator[Wire]) -> Value:
    """The value of this type that the next wires hold."""
    if is_product(type_):
        return Value(type_, (), tuple([plain(each, wires) for each in case_types(type_)[0]]))
    return Value(type_, tuple(next(wires) for _ in leaves(type_)))
