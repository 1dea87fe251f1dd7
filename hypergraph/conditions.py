"""What the truth of a condition says of its parts."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.operations import constant_of

_NEGATED = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "le": "gt", "gt": "le"}
_MIRRORED = {"gt": "lt", "ge": "le"}
# A condition with more parts than this is read only so far.
_MOST_PARTS = 256


class Comparison(NamedTuple):
    """Of integers. In an order, the lesser side is the left."""

    predicate: str
    left: Wire
    right: Wire


def conjuncts(
    wire: Wire, truth: bool, definition: Mapping[Wire, Op]
) -> Iterator[tuple[Wire, bool]]:
    """Wires and their truths, which all hold just when `wire` has this one."""
    pending, seen = [(wire, truth)], {(wire, truth)}
    while pending:
        wire, truth = pending.pop()
        op = definition.get(wire) if len(seen) < _MOST_PARTS else None
        if op and op.name == ("andi" if truth else "ori"):
            parts = [(each, truth) for each in op.inputs]
        elif op and op.name == "xori" and constant_of(op.inputs[1], definition) == 1:
            parts = [(op.inputs[0], not truth)]
        else:
            parts = []
            if constant_of(wire, definition) != truth:
                yield wire, truth
        pending += [each for each in dict.fromkeys(parts) if each not in seen]
        seen.update(parts)


def comparison_of(wire: Wire, truth: bool, definition: Mapping[Wire, Op]) -> Comparison | None:
    op = definition.get(wire)
    if not op or op.name != "cmpi":
        return None
    sign, order = op.attributes["predicate"][:-2], op.attributes["predicate"][-2:]
    order = order if truth else _NEGATED[order]
    if order in _MIRRORED:
        return Comparison(sign + _MIRRORED[order], *op.inputs[::-1])
    return Comparison(sign + order, *op.inputs)
