"""Building the operations on arrays as values."""

from collections.abc import Callable

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import I64, Array, item_of


def extent_of(builder: Builder, array: Wire, axis: int = 0) -> Wire:
    return builder.pure("extent", [array], I64, {"axis": axis})


def element(builder: Builder, array: Wire, *at: Wire) -> Wire:
    """The coordinates are known to be in range."""
    return builder.add("index", [array, *at], [item_of(array.type)])[0]


def tabulated(builder: Builder, extents: Wires, element_at: Callable[..., Wire]) -> Wire:
    body = builder.region([I64] * len(extents), lambda *at: [element_at(*at)])
    type_ = Array(item_of(body.results[0].type), len(extents))
    return builder.add("tabulate", extents, [type_], None, [body])[0]


def updated(builder: Builder, array: Wire, *point: Wire) -> Wire:
    """With one element replaced. `point` is its coordinates, and then its value."""
    body = builder.region([], lambda: point)
    return builder.add("update", [array], [array.type], None, [body])[0]


def overwritten(builder: Builder, array: Wire, source: Wire, extents: Wires) -> Wire:
    """With the elements that `source` has within these extents."""
    body = builder.region([I64] * len(extents), lambda *at: [*at, element(builder, source, *at)])
    return builder.add("update", [array, *extents], [array.type], None, [body])[0]


def grown(builder: Builder, vector: Wire, needed: Wire) -> Wire:
    """With at least this many elements. It at least doubles, so each is copied about once."""
    length = extent_of(builder, vector)

    def larger() -> Wires:
        size = builder.scalar("maxsi", needed, builder.times(length, 2))
        unset = builder.pure("undefined", (), item_of(vector.type))
        return [overwritten(builder, tabulated(builder, [size], lambda _: unset), vector, [length])]

    return builder.branch(builder.compare("sgt", needed, length), larger, lambda: [vector])[0]
