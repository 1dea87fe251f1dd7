"""What `tracing.py` knows of the library's functions, and of types."""

from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache

from clef.frontends.clef import core
from clef.frontends.clef.types import (
    ACTOR,
    ARRAY,
    ASYNC,
    REF,
    SEQ,
    Definition,
    Type,
    Variable,
    resolved,
    uncurried,
)


class Role(Enum):
    RESERVES = auto()
    STARTS = auto()
    LAUNCHES = auto()
    POSTS = auto()
    RECEIVES = auto()
    CALLS = auto()
    ASKS = auto()
    RUNS = auto()
    STAGES = auto()
    OTHER = auto()


_BY_PREFIX = {
    "Launch.reserved": Role.RESERVES,
    "Launch.Start": Role.LAUNCHES,
    f"{ACTOR}.Start": Role.STARTS,
    f"Members.{ACTOR}.PostAndReply": Role.CALLS,
    f"Members.{ACTOR}.TryPostAndReply": Role.CALLS,
    f"Members.{ACTOR}.PostAnd": Role.ASKS,
    f"Members.{ACTOR}.Post": Role.POSTS,
    f"Members.{ACTOR}.TryPost": Role.POSTS,
    f"Members.{ACTOR}.Receive": Role.RECEIVES,
    f"Members.{ACTOR}.TryReceive": Role.RECEIVES,
    "<!": Role.POSTS,
    "Async.RunSynchronously": Role.RUNS,
    "Pipeline.": Role.STAGES,
}


class Roles:
    def __init__(self, library: core.Library) -> None:
        self._roles = {
            binder: next(
                (r for start, r in _BY_PREFIX.items() if name.startswith(start)), Role.OTHER
            )
            for name, binder in library.values.items()
        }

    def parameters(self, use: core.Use) -> list[Type]:
        """As they are declared."""
        return uncurried(use.binder.type)[0]

    def arity(self, use: core.Use) -> int:
        return len(self.parameters(use))

    def signature(self, use: core.Use) -> tuple[Role, list[Type], Type]:
        return self._roles.get(use.binder, Role.OTHER), *uncurried(use.type, self.arity(use))


def _mentions(type_: Type, names: tuple[str, ...], holds: Callable[[Variable], bool]) -> bool:
    if isinstance(type_ := resolved(type_), Variable):
        return holds(type_)
    return type_.name in names or any(_mentions(e, names, holds) for e in type_.arguments)


def is_runnable(parameter: Type) -> bool:
    """Whether the library may run what it is given there."""
    return _mentions(parameter, ("->", SEQ, ASYNC, "Lazy"), lambda each: each.element is not None)


def is_shared(parameter: Type) -> bool:
    """Whether something else may read or write what it holds."""
    names = REF, ARRAY, SEQ, "Lazy", "Channel", "AsyncReplyChannel"
    return _mentions(parameter, names, lambda each: each.element is not None)


def may_hold(type_: Type, actor: Type | None) -> bool:
    """An actor of that type; or with None, code."""
    inside = _actors_in(resolved(type_))
    return inside is None or (actor is not None and any(may_equal(e, actor) for e in inside))


@lru_cache(4096)
def _actors_in(type_: Type) -> list[Type] | None:
    """The types of those that a value can hold; or None if it can hold code, and so anything."""
    found: list[Type] = []
    pending, seen = [type_], set[object]()
    while pending:
        if (each := resolved(pending.pop())) in seen:
            continue
        seen.add(each)
        if isinstance(each, Variable) or each.head in ("->", SEQ, ASYNC):
            return None
        if isinstance(head := each.head, Definition) and head.is_built_in and head.name == ACTOR:
            found.append(each)
            continue
        pending += each.arguments
        if isinstance(head, Definition):
            seen.update(head.parameters)
            pending += [member.type for case in head.cases for member in case.members]
    return found


def may_equal(one: Type, other: Type) -> bool:
    one, other = resolved(one), resolved(other)
    if isinstance(one, Variable) or isinstance(other, Variable):
        return True
    is_alike = one.head == other.head and len(one.arguments) == len(other.arguments)
    return is_alike and all(map(may_equal, one.arguments, other.arguments))


def takes_limit(call: core.Use) -> bool:
    return call.binder.name.endswith("2")
