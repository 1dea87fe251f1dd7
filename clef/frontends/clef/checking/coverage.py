"""Which clauses of a match can be reached, and a value that none of them matches.

This is Maranget's specialisation of a matrix of patterns, run once for all the clauses.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from clef.frontends.clef import core
from clef.frontends.clef.checking.unification import member_types
from clef.frontends.clef.types import ARRAY, LIST, REF, Applied, Definition, Type, resolved

# The most patterns that are looked at for one match. The problem is NP-hard.
COVERAGE_LIMIT = 200_000

ANYTHING = core.Anything()

# A case's number, an array's length, or a literal's value.
type _Key = int | float | str


class Coverage(NamedTuple):
    reached: frozenset[int]
    example: str | None  # a value that is not matched


class _Row(NamedTuple):
    patterns: tuple[core.Pattern, ...]
    clause: int
    is_guarded: bool


class _LimitError(Exception):
    pass


def coverage(clauses: Sequence[core.Clause], type_: Type) -> Coverage | None:
    """Nothing, if COVERAGE_LIMIT stopped it."""
    search = _Search()
    rows = [_Row((each.pattern,), at, each.guard is not None) for at, each in enumerate(clauses)]
    try:
        missing = search.missing(rows, (type_,))
    except _LimitError:
        return None
    return Coverage(frozenset(search.reached), missing[0] if missing else None)


class _Search:
    def __init__(self) -> None:
        self.reached: set[int] = set()
        self._left = COVERAGE_LIMIT

    def _spend(self, work: int) -> None:
        self._left -= work
        if self._left < 0:
            raise _LimitError

    def missing(self, rows: list[_Row], types: tuple[Type, ...]) -> list[str] | None:
        """A value for each column, which together no row is sure to match."""
        self._spend(1 + len(rows) * (1 + len(types) // 8))
        for row in rows:
            if not all(isinstance(each, core.Anything) for each in row.patterns):
                break
            self.reached.add(row.clause)
            if not row.is_guarded:
                return None
        else:
            return ["_"] * len(types)
        type_, others = resolved(types[0]), types[1:]
        groups, default = self._split(rows)
        found = None
        absent = _absent(type_, groups) if groups and isinstance(type_, Applied) else "_"
        if absent is not None and (rest := self.missing(default, others)) is not None:
            found = [absent, *rest]
        for key, group in groups.items():
            assert isinstance(type_, Applied)
            parts = _part_types(type_, key)
            rest = self.missing(group, parts + others)
            if rest is not None and found is None:
                found = [_written(type_, key, rest[: len(parts)]), *rest[len(parts) :]]
        return found

    def _split(self, rows: list[_Row]) -> tuple[dict[_Key, list[_Row]], list[_Row]]:
        """The rows for each constructor that the first column names, and those for any other."""
        heads = [(head, row) for row in rows for head in _heads(row.patterns[0])]
        widths = {head[0]: len(head[1]) for head, _ in heads if head}
        groups: dict[_Key, list[_Row]] = {key: [] for key in widths}
        default = []
        for head, (patterns, clause, is_guarded) in heads:
            self._spend(1 if head else len(widths))
            if head:
                groups[head[0]].append(_Row(head[1] + patterns[1:], clause, is_guarded))
                continue
            default.append(_Row(patterns[1:], clause, is_guarded))
            for key, width in widths.items():
                groups[key].append(_Row((ANYTHING,) * width + patterns[1:], clause, is_guarded))
        return groups, default


def _heads(pattern: core.Pattern) -> list[tuple[_Key, tuple[core.Pattern, ...]] | None]:
    match pattern:
        case core.Anything():
            return [None]
        case core.Named():
            return _heads(pattern.pattern)
        case core.Either():
            return [head for each in pattern.alternatives for head in _heads(each)]
        case core.Literal():
            return [(pattern.value, ())]
        case core.Parts():
            return [(pattern.case, pattern.fields)]
        case core.Elements():
            return [(len(pattern.elements), pattern.elements)]
        case core.Contents():
            return [(0, (pattern.pattern,))]


def _part_types(type_: Applied, key: _Key) -> tuple[Type, ...]:
    if type_.head == ARRAY:
        return type_.arguments * int(key)
    return member_types(type_, int(key)) if isinstance(type_.head, Definition) else type_.arguments


def _absent(type_: Applied, present: dict[_Key, list[_Row]]) -> str | None:
    """A value whose constructor is not among these, if there is one."""
    keys: Sequence[_Key]
    if isinstance(type_.head, Definition):
        keys = range(len(type_.head.cases))
    elif type_.head in ("*", REF):
        return None
    elif type_.head == "bool":
        keys = (False, True)
    elif type_.head == "string":
        keys = ["", "a", *map(str, range(len(present)))]
    else:
        start = ord("a") if type_.head == "char" else 0
        keys = range(start, start + len(present) + 1)
    for key in keys:
        if key not in present:
            return _written(type_, key, ["_"] * len(_part_types(type_, key)))
    return None


def _written(type_: Applied, key: _Key, parts: list[str]) -> str:
    match type_.head:
        case Definition() if type_.head is LIST:
            if not parts:
                return "[]"
            if parts[1].startswith("[") and parts[1].endswith("]") and "::" not in parts[1]:
                return f"[{parts[0]}{'' if parts[1] == '[]' else '; '}{parts[1][1:]}"
            return f"{_atom(parts[0]) if '::' in parts[0] else parts[0]} :: {parts[1]}"
        case Definition(is_record=True, cases=[case]):
            fields = [
                f"{m.name} = {p}" for m, p in zip(case.members, parts, strict=True) if p != "_"
            ]
            return f"{{ {'; '.join(fields)} }}" if fields else "_"
        case Definition(cases=cases):
            name = cases[int(key)].name
            if len(parts) > 1:
                return f"{name} ({', '.join(parts)})"
            return f"{name} {_atom(parts[0])}" if parts else name
        case "*":
            return f"({', '.join(parts)})"
        case "ref":
            return parts[0]
        case "array":
            return f"[|{'; '.join(parts)}|]"
        case "char":
            return repr(chr(int(key)))
        case "float":
            return repr(float(key))
    return json.dumps(key)


def _atom(text: str) -> str:
    return f"({text})" if " " in text and (text[0] not in '([{"' or "::" in text) else text
