"""What names mean: in a module, and at a place in the program."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clef.frontends.clef import core
from clef.frontends.clef.syntax import Path
from clef.frontends.clef.types import Definition, Type, Variable

# Parts of .NET and of F#'s library, which are refused by name and not as misspellings.
UNSUPPORTED = frozenset(
    """byte sbyte int8 uint8 int16 uint16 int32 uint32 uint uint64 nativeint unativeint float32
    single decimal bigint obj exn voption nativeptr byref Byte SByte Int16 UInt16 UInt32 UInt64
    Single Decimal BigInteger Object Exception Map Set set dict Dictionary HashSet ResizeArray Queue
    Stack StringBuilder Array2D Array3D array2D DateTime TimeSpan Guid Random Task Span NativePtr
    File Regex Stopwatch ValueSome ValueNone ValueOption raise box unbox typeof
    sizeof nameof null""".split()  # noqa: SIM905
)
# Namespaces whose members are, if we have them at all, at the top of the prelude.
FOREIGN_ROOTS = ("System", "Microsoft", "FSharp")


class Value(NamedTuple):
    binder: core.Binder
    is_generic: bool = False
    is_mutable: bool = False  # the binder is its cell
    is_let_bound: bool = False
    arity: int = 0  # nothing happens until it has this many arguments
    type_parameters: tuple[Variable, ...] = ()
    is_literal: bool = False
    literal: core.Literal | None = None  # unless it is computed


class UnionCase(NamedTuple):
    definition: Definition
    number: int


def is_from_prelude(meaning: Value | UnionCase) -> bool:
    return isinstance(meaning, Value) and meaning.binder.location.is_in_prelude


class TypeName(NamedTuple):
    parameters: tuple[Variable, ...]
    type: Type


@dataclass(eq=False)
class Namespace:
    """A module's contents; or a type's cases or labels, which its name qualifies."""

    values: dict[str, Value | UnionCase] = field(default_factory=dict)
    types: dict[str, TypeName] = field(default_factory=dict)
    # For each name, all that have it, with the latest first.
    modules: dict[str, tuple["Namespace", ...]] = field(default_factory=dict)
    labels: dict[str, tuple[Definition, ...]] = field(default_factory=dict)
    opened_with: list["Namespace"] = field(default_factory=list)
    private: set[str] = field(default_factory=set)  # names of values and types
    is_private: bool = False
    requires_qualification: bool = False

    def public(self) -> "Namespace":
        modules = {
            name: tuple(each.public() for each in all_ if not each.is_private)
            for name, all_ in self.modules.items()
        }
        return Namespace(
            {name: each for name, each in self.values.items() if name not in self.private},
            {name: each for name, each in self.types.items() if name not in self.private},
            {name: each for name, each in modules.items() if each},
            dict(self.labels),
            [each.public() for each in self.opened_with if not each.is_private],
            requires_qualification=self.requires_qualification,
        )

    def include(self, other: "Namespace") -> None:
        self.values |= other.values
        self.types |= other.types
        for name, modules in other.modules.items():
            self.modules[name] = modules + self.modules.get(name, ())
        for name, records in other.labels.items():
            self.labels[name] = records + self.labels.get(name, ())


class Scope:
    """One table for the whole file, with a trail by which a block's names are taken out again."""

    def __init__(self) -> None:
        self.names = Namespace()
        self._trail: list[tuple[dict[str, Any], str, Any]] = []

    def mark(self) -> int:
        return len(self._trail)

    def restore(self, mark: int) -> None:
        while len(self._trail) > mark:
            table, name, before = self._trail.pop()
            if before is None:
                del table[name]
            else:
                table[name] = before

    def is_declared_since(self, mark: int, name: str) -> bool:
        return any(table is self.names.values and n == name for table, n, _ in self._trail[mark:])

    def put[T](self, table: dict[str, T], name: str, meaning: T) -> None:
        self._trail.append((table, name, table.get(name)))
        table[name] = meaning

    def declare(self, name: str, value: Value) -> None:
        self.put(self.names.values, name, value)

    def open(self, namespace: Namespace) -> None:
        names = self.names
        for name, value in namespace.values.items():
            self.put(names.values, name, value)
        for name, type_ in namespace.types.items():
            self.put(names.types, name, type_)
        for name, modules in namespace.modules.items():
            self.put(names.modules, name, _merged(modules, names.modules.get(name, ())))
        for name, records in namespace.labels.items():
            self.put(names.labels, name, _merged(records, names.labels.get(name, ())))
        for each in namespace.opened_with:
            self.open(each)

    def modules(self, path: Path) -> tuple[Namespace, ...]:
        """All that the path names. The empty path names the scope itself."""
        found: tuple[Namespace, ...] = (self.names,)
        for at, name in enumerate(path):
            found = tuple(inner for each in found for inner in each.modules.get(name, ()))
            if at == 0 and name == "System":
                found += (self.names,)
            if not found:
                break
        return found

    def value(self, path: Path) -> Value | UnionCase | None:
        if len(path) == 1:
            return self.names.values.get(path[0])
        holders = (each for each in self.modules(path[:-1]) if path[-1] in each.values)
        return next((each.values[path[-1]] for each in holders), None)

    def type(self, path: Path) -> TypeName | None:
        holders = (each for each in self.modules(path[:-1]) if path[-1] in each.types)
        return next((each.types[path[-1]] for each in holders), None)

    def records(self, label: Path) -> list[Definition]:
        return [r for each in self.modules(label[:-1]) for r in each.labels.get(label[-1], ())]

    def unknown(self, what: str, path: Path) -> str:
        """Why the path names no "name", "case", "type", "module" or "field"."""
        at = next(
            at for at in range(len(path)) if at == len(path) - 1 or not self.modules(path[: at + 1])
        )
        holders, name, where = self.modules(path[:at]), path[at], ".".join(path[:at])
        if any(name in each.private for each in holders):
            return f"`{name}` is private to the module `{where}`"
        foreign = path[at:] if not at or path[0] in FOREIGN_ROOTS else ()
        if refused := next((each for each in foreign if each in UNSUPPORTED), None):
            return f"`{refused}` is not supported"
        known: list[str] = []
        for each in holders:
            if at < len(path) - 1 or what == "module":
                known += each.modules
            if what == "case":
                known += [n for n, v in each.values.items() if isinstance(v, UnionCase)]
            elif what != "module":
                known += (
                    each.values if what == "name" else each.types if what == "type" else each.labels
                )
        if at < len(path) - 1 and what != "name":
            what = "module"
        headline = f"`{where}` has no {what} `{name}`" if at else f"unknown {what} `{name}`"
        if not at and what in ("name", "case"):
            for module, all_ in self.names.modules.items():
                if any(isinstance(each.values.get(name), UnionCase) for each in all_):
                    return f"{headline}; did you mean `{module}.{name}`?"
        return headline + suggestion(name, known)


def _merged[T](latest: tuple[T, ...], earlier: tuple[T, ...]) -> tuple[T, ...]:
    return latest + tuple(each for each in earlier if each not in latest)


def suggestion(name: str, known: Iterable[str]) -> str:
    by_spelling = {each.lower(): each for each in sorted(known) if each != name}
    close = difflib.get_close_matches(name.lower(), by_spelling, n=1, cutoff=0.7)
    return f"; did you mean `{by_spelling[close[0]]}`?" if close else ""
