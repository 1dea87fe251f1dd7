"""The surface tree of Clef: what was written, with no name resolved.

Parentheses and `begin ... end` leave no node. The last field of each node is its location, which
is that of its first token unless it says otherwise, and which equality ignores.
"""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import dataclass_transform

from clef.hypergraph.errors import Location

# The parts of a dotted name.
type Path = tuple[str, ...]


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def _node[T](class_: type[T]) -> type[T]:
    return dataclass(frozen=True, slots=True)(class_)


def parts_of(node: object) -> tuple[object, ...]:
    """The fields of a node, or the elements of a tuple of them."""
    if is_dataclass(node):
        return tuple(getattr(node, each.name) for each in fields(node))
    return node if type(node) is tuple else ()


# Types.


@_node
class TypeVariable:
    name: str  # without its quote
    location: Location = field(compare=False)


@_node
class AnyType:
    """`_`"""

    location: Location = field(compare=False)


@_node
class NamedType:
    """`int`, `T list`, `Result<a, b>`; `T[]` is `T array`. It is located at the name."""

    path: Path
    arguments: "tuple[Type, ...]"
    location: Location = field(compare=False)


@_node
class TupleType:
    elements: "tuple[Type, ...]"
    location: Location = field(compare=False)


@_node
class FunctionType:
    parameter: "Type"
    result: "Type"
    location: Location = field(compare=False)


@_node
class FlexibleType:
    """`#seq<'a>`"""

    type: "Type"
    location: Location = field(compare=False)


type Type = TypeVariable | AnyType | NamedType | TupleType | FunctionType | FlexibleType


@_node
class Constraint:
    """`when 'a : name`"""

    variable: TypeVariable
    name: str
    location: Location = field(compare=False)


@_node
class Attribute:
    """`[<Name("argument")>]`. Only the last part of its name, and only strings, are kept."""

    name: str
    arguments: tuple[str, ...]
    location: Location = field(compare=False)


# Constants, which are both expressions and patterns.


@_node
class Constant:
    """An int within 64 signed bits, a float, a bool, a string, or None for `()`."""

    value: int | float | bool | str | None
    location: Location = field(compare=False)


@_node
class Character:
    code: int
    location: Location = field(compare=False)


# Patterns.


@_node
class Wildcard:
    location: Location = field(compare=False)


@_node
class NamePattern:
    """A variable, a `[<Literal>]` or a case: `x`, `None`, `Shape.Circle r`, `Node (a, b)`."""

    path: Path
    argument: "Pattern | None"
    location: Location = field(compare=False)


@_node
class FieldPattern:
    path: Path
    pattern: "Pattern"
    location: Location = field(compare=False)


@_node
class NamedFieldsPattern:
    """`Rectangle (width = w; height = h)`"""

    path: Path
    fields: tuple[FieldPattern, ...]
    location: Location = field(compare=False)


@_node
class RecordPattern:
    fields: tuple[FieldPattern, ...]
    location: Location = field(compare=False)


@_node
class TuplePattern:
    elements: "tuple[Pattern, ...]"
    location: Location = field(compare=False)


@_node
class ListPattern:
    elements: "tuple[Pattern, ...]"
    location: Location = field(compare=False)


@_node
class ArrayPattern:
    elements: "tuple[Pattern, ...]"
    location: Location = field(compare=False)


@_node
class ConsPattern:
    head: "Pattern"
    tail: "Pattern"
    location: Location = field(compare=False)


@_node
class AsPattern:
    """It is located at the name."""

    pattern: "Pattern"
    name: str
    location: Location = field(compare=False)


@_node
class OrPattern:
    alternatives: "tuple[Pattern, ...]"
    location: Location = field(compare=False)


@_node
class TypedPattern:
    pattern: "Pattern"
    type: Type
    location: Location = field(compare=False)


type Pattern = (
    Constant | Character | Wildcard | NamePattern | NamedFieldsPattern | RecordPattern
    | TuplePattern | ListPattern | ArrayPattern | ConsPattern | AsPattern | OrPattern | TypedPattern
)  # fmt: skip


# Expressions.


@_node
class Name:
    """`x`, `List.map`, `point.X.Length`, or an operator as a value: `(+)` has the path ("+",).

    Which parts are modules and which are fields is for inference to say. `not` is a name.
    """

    path: Path
    location: Location = field(compare=False)


@_node
class Dot:
    """`.name` after anything but a `Name`, as in `(f x).Length`. It is located at the name."""

    value: "Expression"
    name: str
    location: Location = field(compare=False)


@_node
class TypeApplication:
    """`Array.zeroCreate<int>`"""

    value: "Expression"
    arguments: tuple[Type, ...]
    location: Location = field(compare=False)


@_node
class Apply:
    """`f a b`. `f(a, b)` has one argument, a `Tuple`, and `f()` has one, the unit `Constant`."""

    function: "Expression"
    arguments: "tuple[Expression, ...]"
    location: Location = field(compare=False)


@_node
class Infix:
    """Any binary operator but `<-`: also `&&`, `||`, `::`, `:=` and `fby`. It is located there."""

    operator: str
    left: "Expression"
    right: "Expression"
    location: Location = field(compare=False)


@_node
class Prefix:
    """Under the name that defines it: "~-", "~+", "~-.", "!", "~~~". `-1` is a `Constant`."""

    operator: str
    operand: "Expression"
    location: Location = field(compare=False)


@_node
class Assign:
    """`target <- value`, where the target is a `Name`, a `Dot`, an `Index` or a `Slice`."""

    target: "Expression"
    value: "Expression"
    location: Location = field(compare=False)


@_node
class Index:
    """`a.[i]` or `a[i]`. That of `a.[i, j]` is a `Tuple`."""

    value: "Expression"
    index: "Expression"
    location: Location = field(compare=False)


@_node
class Slice:
    value: "Expression"
    first: "Expression | None"
    last: "Expression | None"
    location: Location = field(compare=False)


@_node
class Typed:
    """`(value : type)`"""

    value: "Expression"
    type: Type
    location: Location = field(compare=False)


@_node
class Tuple:
    elements: "tuple[Expression, ...]"
    location: Location = field(compare=False)


@_node
class FieldValue:
    path: Path
    value: "Expression"
    location: Location = field(compare=False)


@_node
class Record:
    """`{ A = 1 }`, or `{ original with A = 1 }`."""

    original: "Expression | None"
    fields: tuple[FieldValue, ...]
    location: Location = field(compare=False)


@_node
class Range:
    """`first .. step .. last`. It is only ever the source of a `For`, the value of a `YieldFrom`,
    or the whole body of a `Comprehension` or a `Computation`."""

    first: "Expression"
    step: "Expression | None"
    last: "Expression"
    location: Location = field(compare=False)


@_node
class Collection:
    """`[a; b]` or `[|a; b|]`, where each element is one value."""

    is_array: bool
    elements: "tuple[Expression, ...]"
    location: Location = field(compare=False)


@_node
class Comprehension:
    """A list or an array that is a `Range`, or that has a `let`, a loop, a `yield` or an `if`
    without `else` among its statements or their branches. Its yields may be implicit."""

    is_array: bool
    body: "Expression"
    location: Location = field(compare=False)


@_node
class Computation:
    """`builder { body }`. `{ 1 .. n }` has the builder "seq".

    A query's operators are ordinary statements: `where (p x)` is an `Apply` of the `Name` "where",
    and `count` is a `Name`. In a `query`, all that follows a `for ... do` is that `For`'s body,
    however it is indented.
    """

    builder: str
    body: "Expression"
    location: Location = field(compare=False)


@_node
class Hole:
    """`%5d{value}` has the specifier "%5d"; `{value,8:F2}` has alignment "8" and format "F2"."""

    value: "Expression"
    specifier: str
    alignment: str
    format: str
    location: Location = field(compare=False)


@_node
class Interpolation:
    """The strings are plain text: escapes, `{{`, `}}` and `%%` have been undone."""

    parts: tuple[str | Hole, ...]
    location: Location = field(compare=False)


@_node
class Lambda:
    """`fun a b -> body`. `_.Name` is one too, with a parameter that no program can name."""

    parameters: tuple[Pattern, ...]
    body: "Expression"
    location: Location = field(compare=False)


@_node
class Clause:
    pattern: Pattern
    guard: "Expression | None"
    body: "Expression"
    location: Location = field(compare=False)


@_node
class Function:
    """`function | ...`"""

    clauses: tuple[Clause, ...]
    location: Location = field(compare=False)


@_node
class Match:
    """`match! e with` is a `Block` of a `LetBang`, of a name that no program can use, and this."""

    value: "Expression"
    clauses: tuple[Clause, ...]
    location: Location = field(compare=False)


@_node
class If:
    """`elif` is an `If` as the `otherwise`."""

    condition: "Expression"
    then: "Expression"
    otherwise: "Expression | None"
    location: Location = field(compare=False)


@_node
class While:
    condition: "Expression"
    body: "Expression"
    location: Location = field(compare=False)


@_node
class For:
    """`for i = a to b` has a `Range` as its source, and `downto` gives it the `Constant` step -1.

    `for p in e -> x` has a `Yield` as its body.
    """

    pattern: Pattern
    source: "Expression"
    body: "Expression"
    location: Location = field(compare=False)


@_node
class Lazy:
    value: "Expression"
    location: Location = field(compare=False)


@_node
class Assert:
    condition: "Expression"
    location: Location = field(compare=False)


@_node
class Do:
    """`do value`, which has to be a unit, and is never an implicit yield."""

    value: "Expression"
    location: Location = field(compare=False)


@_node
class DoBang:
    value: "Expression"
    location: Location = field(compare=False)


@_node
class Yield:
    value: "Expression"
    location: Location = field(compare=False)


@_node
class YieldFrom:
    """`yield!`"""

    value: "Expression"
    location: Location = field(compare=False)


@_node
class Return:
    value: "Expression"
    location: Location = field(compare=False)


@_node
class ReturnFrom:
    """`return!`"""

    value: "Expression"
    location: Location = field(compare=False)


@_node
class Binding:
    """`pattern parameters : result = value`. It is located at the pattern.

    With parameters or type parameters, the pattern is a `NamePattern` of one part and no argument,
    which may be an operator such as "+." or "~-". All its `constraints` are gathered.
    """

    pattern: Pattern
    parameters: tuple[Pattern, ...]
    result: Type | None
    value: "Expression"
    type_parameters: tuple[TypeVariable, ...]
    constraints: tuple[Constraint, ...]
    attributes: tuple[Attribute, ...]
    is_inline: bool
    is_mutable: bool
    is_private: bool
    location: Location = field(compare=False)


@_node
class Let:
    """A statement of a `Block`, or a declaration. Its bindings are those joined by `and`."""

    is_recursive: bool
    bindings: tuple[Binding, ...]
    location: Location = field(compare=False)


@_node
class LetBang:
    """`let! pattern = value`. An annotation makes the pattern a `TypedPattern`."""

    pattern: Pattern
    value: "Expression"
    location: Location = field(compare=False)


@_node
class Block:
    """At least one statement, then a result. What a statement binds is in scope to the end."""

    statements: "tuple[Statement, ...]"
    result: "Expression"
    location: Location = field(compare=False)


type Expression = (
    Constant | Character | Interpolation | Name | Dot | TypeApplication | Apply | Infix | Prefix
    | Assign | Index | Slice | Typed | Tuple | Record | Range | Collection | Comprehension
    | Computation | Lambda | Function | Match | If | While | For | Lazy | Assert | Do | DoBang
    | Yield | YieldFrom | Return | ReturnFrom | Block
)  # fmt: skip
type Statement = Let | LetBang | Expression


# Declarations.


@_node
class FieldDeclaration:
    """Of a record, or of a union's case, where the name may be empty."""

    name: str
    type: Type
    is_mutable: bool
    location: Location = field(compare=False)


@_node
class CaseDeclaration:
    name: str
    fields: tuple[FieldDeclaration, ...]
    location: Location = field(compare=False)


@_node
class RecordBody:
    fields: tuple[FieldDeclaration, ...]
    location: Location = field(compare=False)


@_node
class UnionBody:
    cases: tuple[CaseDeclaration, ...]
    location: Location = field(compare=False)


@_node
class TypeDefinition:
    """A body that is a `Type` is an abbreviation. So `type T = A` is one, though F# takes it as a
    union of one case if no type is named `A`. It is located at the name."""

    name: str
    parameters: tuple[TypeVariable, ...]
    constraints: tuple[Constraint, ...]
    body: RecordBody | UnionBody | Type
    attributes: tuple[Attribute, ...]
    is_private: bool
    location: Location = field(compare=False)


@_node
class Types:
    """`type ... and ...`"""

    definitions: tuple[TypeDefinition, ...]
    location: Location = field(compare=False)


@_node
class Extern:
    name: str
    type: Type
    constraints: tuple[Constraint, ...]
    attributes: tuple[Attribute, ...]
    is_private: bool
    location: Location = field(compare=False)


@_node
class Open:
    """`open A.B`, and `open type A.B`. It is located at the path."""

    path: Path
    location: Location = field(compare=False)


@_node
class ModuleAbbreviation:
    """`module L = List`"""

    name: str
    path: Path
    location: Location = field(compare=False)


@_node
class Module:
    """`module M =`; or `module A.B` or `namespace A.B`, which hold what follows them in the file.

    `namespace global` has the empty path.
    """

    path: Path
    declarations: "tuple[Declaration, ...]"
    attributes: tuple[Attribute, ...]
    is_private: bool
    is_namespace: bool
    location: Location = field(compare=False)


# A bare expression is a `Do` only if it was written with `do`.
type Declaration = Let | Types | Extern | Open | ModuleAbbreviation | Module | Expression


@_node
class File:
    declarations: tuple[Declaration, ...]
    location: Location = field(compare=False)
