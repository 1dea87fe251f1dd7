"""The wires that hold a value about which only its type is known.

Tuples, records and unions lie flat, unless they are recursive or wide; then they are objects, as
are strings, arrays, cells, closures and coroutines.
"""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from clef.frontends.clef.types import (
    BOOL,
    CHAR,
    FLOAT,
    INT,
    Applied,
    Definition,
    Type,
    argument,
    case_types,
    resolved,
)
from clef.hypergraph.types import F64, I1, I8, I32, I64, REFERENCE, Reference, Scalar

_WIDEST = 32
_SCALARS = {INT: I64, CHAR: I64, FLOAT: F64, BOOL: I1}
_REMEMBERED = 4096


class Leaf(NamedTuple):
    """A union's cases share a reference only if it has one type, so it is safe to read anywhere."""

    wire: Scalar | Reference
    referent: Applied | None = None


class Flat(NamedTuple):
    leaves: tuple[Leaf, ...]  # a union's first is its tag
    places: tuple[tuple[int, ...], ...]  # for each case, the leaves that hold its fields


def is_union(type_: Applied) -> bool:
    return isinstance(type_.head, Definition) and not type_.head.is_record


def is_product(type_: Applied) -> bool:
    """A tuple, or a record that lies flat."""
    return not is_union(type_) and flat(type_) is not None


@lru_cache(_REMEMBERED)
def leaves(type_: Applied) -> tuple[Leaf, ...]:
    if type_ in _SCALARS:
        return (Leaf(_SCALARS[type_]),)
    layout = flat(type_)
    return layout.leaves if layout else (Leaf(REFERENCE, type_),)


def wire_types(*types: Applied) -> list[Scalar | Reference]:
    return [leaf.wire for type_ in types for leaf in leaves(type_)]


@lru_cache(_REMEMBERED)
def flat(type_: Applied) -> Flat | None:
    head = type_.head
    if head != "*" and not (isinstance(head, Definition) and not _is_recursive(head)):
        return None
    cases = case_types(type_)
    slots: dict[tuple[Leaf, int], int] = {}
    if is_union(type_):
        slots[Leaf(I8 if len(cases) < 128 else I32), -1] = 0
    places = []
    for fields in cases:
        used, own = Counter[Leaf](), []
        for leaf in (leaf for each in fields for leaf in leaves(each)):
            own.append(slots.setdefault((leaf, used[leaf]), len(slots)))
            used[leaf] += 1
        places.append(tuple(own))
    if head != "*" and len(slots) > _WIDEST:
        return None
    return Flat(tuple(leaf for leaf, _ in slots), tuple(places))


@lru_cache(_REMEMBERED)
def _is_recursive(definition: Definition) -> bool:
    def members(of: Definition) -> list[Type]:
        return [member.type for case in of.cases for member in case.members]

    pending, seen = members(definition), set[Definition]()
    while pending and definition not in seen:
        if isinstance(type_ := resolved(pending.pop()), Applied):
            pending += type_.arguments
            if isinstance(type_.head, Definition) and type_.head not in seen:
                seen.add(type_.head)
                pending += members(type_.head)
    return definition in seen


def spelled(type_: Applied) -> str:
    """A short name. Different types may have the same."""
    parts = [spelled(argument(type_, at)) for at in range(len(type_.arguments))]
    if type_.head in ("*", "->"):
        return f"({f' {type_.head} '.join(parts)})" if parts else "unit"
    return " ".join([*parts, type_.name])
