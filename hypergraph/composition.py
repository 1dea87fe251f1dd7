"""Open hypergraphs as the arrows of a symmetric monoidal category."""

from collections.abc import Sequence

from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Kind, Region, Wire
from clef.hypergraph.rewriter import renamed
from clef.hypergraph.types import Type


def identity(types: Sequence[Type]) -> Region:
    return symmetry(types, ())


def symmetry(left: Sequence[Type], right: Sequence[Type]) -> Region:
    """The crossing from `left` beside `right` to `right` beside `left`."""
    first, second = tuple(map(Wire, left)), tuple(map(Wire, right))
    return Region(first + second, (), second + first)


def parallel(left: Region, right: Region) -> Region:
    """The two side by side, with no wire between them."""
    left, right = renamed(left, {}), renamed(right, {})
    return Region(
        left.parameters + right.parameters,
        left.ops + right.ops,
        left.results + right.results,
        _shared_kind(left, right),
    )


def sequential(first: Region, second: Region) -> Region:
    """The results of `first` glued to the parameters of `second`."""
    given = [str(wire.type) for wire in first.results]
    wanted = [str(wire.type) for wire in second.parameters]
    if given != wanted:
        raise MalformedGraphError(f"cannot compose: {given} is given and {wanted} is wanted")
    first = renamed(first, {})
    glue = dict(zip(second.parameters, first.results, strict=True))
    rest = renamed(Region((), second.ops, second.results), glue)
    return Region(first.parameters, first.ops + rest.ops, rest.results, _shared_kind(first, second))


def _shared_kind(first: Region, second: Region) -> Kind:
    if first.kind is not second.kind or first.kind is Kind.UNKNOWN:
        raise MalformedGraphError(f"cannot compose {first.kind} and {second.kind} regions")
    return first.kind
