"""Building the operations on heap objects.

An object is a tag and some fields. A *layout* has a letter for each field: `s` for a scalar, `r`
for a reference, `a` for a vector of scalars and `A` for a vector of references.
"""

from collections.abc import Callable, Iterable, Sequence

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.errors import PRELUDE, Location
from clef.hypergraph.graph import Attributes, Wire
from clef.hypergraph.types import I64, REFERENCE, Array, Type, item_of

MOST_FIELDS = 4000

type Case = Callable[[], Wires]


def layout_of(types: Iterable[Type]) -> str:
    def letter(type_: Type) -> str:
        if isinstance(type_, Array):
            return "A" if type_.element == REFERENCE else "a"
        return "r" if type_ == REFERENCE else "s"

    return "".join(map(letter, types))


def place_of(types: Sequence[Type], position: int) -> Attributes:
    return {"layout": layout_of(types), "position": position}


def construct(builder: Builder, tag: int, fields: Wires = ()) -> Wire:
    return builder.add("construct", fields, [REFERENCE], {"tag": tag})[0]


def tag_of(builder: Builder, reference: Wire) -> Wire:
    return builder.pure("tag", [reference], I64, floor=builder.scope)


def field(builder: Builder, reference: Wire, types: Sequence[Type], position: int) -> Wire:
    """It stays in this region, which knows that the object has these fields."""
    place = place_of(types, position)
    return builder.pure("field", [reference], types[position], place, builder.scope)


def blank(builder: Builder, type_: Type) -> Wire:
    """Zero, the null reference, or a vector with no elements."""
    if isinstance(type_, Array):
        return unset(builder, type_.element, builder.constant(0))
    if type_ == REFERENCE:
        return builder.pure("construct", (), type_, {"tag": 0})
    return builder.constant(0, type_)


def vector(builder: Builder, length: Wire, element: Callable[[Wire], Wire]) -> Wire:
    """A map that the source does not spell out, and which is therefore none of its regions."""
    outer, builder.location = builder.location, Location(PRELUDE + "arrays")
    body = builder.region([I64], lambda at: [element(at)])
    type_ = Array(item_of(body.results[0].type), 1)
    (result,) = builder.add("tabulate", [length], [type_], None, [body])
    builder.location = outer
    return result


def unset(builder: Builder, item: Type, length: Wire) -> Wire:
    """A vector whose elements are still to be written."""
    element = blank(builder, item) if item == REFERENCE else builder.pure("undefined", (), item)
    return vector(builder, length, lambda _: element)


def switch(builder: Builder, number: Wire, cases: Sequence[tuple[int, Case]]) -> Wires:
    """The results of the case with this number, by bisection. It must be one of them."""
    if len(cases) == 1:
        return cases[0][1]()
    half = len(cases) // 2
    return builder.branch(
        builder.compare("slt", number, cases[half][0]),
        lambda: switch(builder, number, cases[:half]),
        lambda: switch(builder, number, cases[half:]),
    )
