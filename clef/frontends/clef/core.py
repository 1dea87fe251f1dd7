"""The typed core of Clef, with all sugar gone. The lowering and the evaluator both read it.

Evaluation is strict and goes from left to right. Operators, variables that are `mutable`, delays,
queries, formats and conversions to `seq` have all become calls of the prelude.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clef.frontends.clef.types import Applied, Type
from clef.hypergraph.errors import PRELUDE as PRELUDE
from clef.hypergraph.errors import Location
from clef.hypergraph.waits import Waits


@dataclass(frozen=True, eq=False, slots=True)
class Binder:
    """One variable. If `Define` binds it, or it is `extern`, its type may be generic."""

    name: str  # as the source has it, without its module
    type: Type
    location: Location


@dataclass(frozen=True, eq=False, slots=True)
class Literal:
    """Also a pattern. A char is its code point."""

    value: int | float | bool | str
    type: Applied


@dataclass(frozen=True, eq=False, slots=True)
class Use:
    binder: Binder
    type: Type  # the instance of the binder's
    location: Location


@dataclass(frozen=True, eq=False, slots=True)
class Lambda:
    """Curried: its body runs when the last parameter has an argument."""

    parameters: tuple[Binder, ...]
    body: "Expression"
    type: Type
    location: Location
    is_inline: bool = False  # it was declared `let inline`


@dataclass(frozen=True, eq=False, slots=True)
class Apply:
    """The function and all the arguments are evaluated before any is applied."""

    function: "Expression"
    arguments: tuple["Expression", ...]
    location: Location


@dataclass(frozen=True, eq=False, slots=True)
class Bind:
    """A value of one type. Without a binder, it is dropped."""

    binder: Binder | None
    value: "Expression"

    @property
    def definitions(self) -> tuple[tuple[Binder | None, "Expression"], ...]:
        """As those of a `Define`."""
        return ((self.binder, self.value),)


@dataclass(frozen=True, eq=False, slots=True)
class Define:
    """Functions, and generic values, which have no effects and are evaluated at each use.

    Every `let` of a `Lambda` is one of these, and all the values of a recursive one are `Lambda`s.
    """

    definitions: tuple[tuple[Binder, "Expression"], ...]
    is_recursive: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Block:
    statements: tuple[Bind | Define, ...]
    result: "Expression"


@dataclass(frozen=True, eq=False, slots=True)
class If:
    condition: "Expression"
    then: "Expression"
    otherwise: "Expression"


@dataclass(frozen=True, eq=False, slots=True)
class Clause:
    pattern: "Pattern"
    guard: "Expression | None"
    body: "Expression"


@dataclass(frozen=True, eq=False, slots=True)
class Match:
    """The last clause has no guard, and is sure to match whatever reaches it."""

    value: "Expression"
    clauses: tuple[Clause, ...]
    location: Location


@dataclass(frozen=True, eq=False, slots=True)
class While:
    condition: "Expression"
    body: "Expression"
    location: Location
    is_clocked: bool = False  # it carries delays


@dataclass(frozen=True, eq=False, slots=True)
class ForEach:
    """The source is a list or a `seq`, or else has `Intrinsic.count` and `Intrinsic.item`."""

    binder: Binder
    source: "Expression"
    body: "Expression"
    location: Location
    is_clocked: bool = False  # it carries delays


@dataclass(frozen=True, eq=False, slots=True)
class Construct:
    """A tuple, a record or a union's case. A mutable field is given its cell."""

    type: Type
    case: int
    fields: tuple["Expression", ...]


@dataclass(frozen=True, eq=False, slots=True)
class Field:
    """Of a tuple or a record. That of a mutable field is its cell."""

    value: "Expression"
    position: int


@dataclass(frozen=True, eq=False, slots=True)
class ArrayOf:
    type: Type
    elements: tuple["Expression", ...]
    location: Location


@dataclass(frozen=True, eq=False, slots=True)
class Coroutine:
    """`seq { }` or `async { }`. Nothing runs until it is stepped; its result is the body's."""

    body: "Expression"
    type: Type
    location: Location


@dataclass(frozen=True, eq=False, slots=True)
class Suspend:
    """`yield`: the coroutine around it, with no `Lambda` between, hands a value out and pauses."""

    value: "Expression"
    location: Location


@dataclass(frozen=True, eq=False, slots=True)
class Await:
    """`let!`, `do!`, `return!` and `yield!`: runs another coroutine of the same kind to its result.

    Whatever that one hands out, this one does. In tail position it takes no room.
    """

    value: "Expression"
    location: Location


type Expression = (
    Literal | Use | Lambda | Apply | Block | If | Match | While | ForEach
    | Construct | Field | ArrayOf | Coroutine | Suspend | Await
)  # fmt: skip


@dataclass(frozen=True, eq=False, slots=True)
class Anything:
    pass


@dataclass(frozen=True, eq=False, slots=True)
class Named:
    """`x` is `_ as x`. Both sides of an `Either` have the very same binders."""

    binder: Binder
    pattern: "Pattern"


@dataclass(frozen=True, eq=False, slots=True)
class Parts:
    """A tuple, a record or a union's case, with a pattern for each of its fields."""

    case: int
    fields: tuple["Pattern", ...]


@dataclass(frozen=True, eq=False, slots=True)
class Elements:
    """An array of just this length."""

    elements: tuple["Pattern", ...]


@dataclass(frozen=True, eq=False, slots=True)
class Contents:
    """What a cell holds, as that of a mutable field."""

    pattern: "Pattern"


@dataclass(frozen=True, eq=False, slots=True)
class Either:
    alternatives: tuple["Pattern", ...]


type Pattern = Anything | Literal | Named | Parts | Elements | Contents | Either


@dataclass(frozen=True)
class Library:
    """The checked prelude."""

    statements: tuple[Bind | Define, ...]
    values: Mapping[str, Binder]  # by full name, such as "List.map" or "+"
    # For each `extern`: its overloads, of which the first that fits a use is taken. If none does,
    # it is a primitive of that name, or is derived from the type. No overload reads a `Bind`.
    externs: Mapping[Binder, Sequence[Binder]]
    request: Applied  # what an `async` hands to the scheduler


@dataclass(frozen=True)
class Program:
    """The prelude's `Bind`s have no effects, so those that nothing needs may be left out."""

    library: Library
    body: Expression  # the top-level statements, then `main`; its value is the exit status
    warnings: tuple[str, ...] = ()
    waits: Waits | None = None  # if it has actors
