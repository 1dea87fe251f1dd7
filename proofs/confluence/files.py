"""From a file to its rule systems: one for ARI, and one for each scope of an egglog program."""

import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib import resources
from pathlib import Path

from clef.hypergraph.errors import ClefError, Location
from clef.hypergraph.inputs import Text, first_bytes, read_text
from clef.hypergraph.limits import EGG_INCLUDES, EGG_SCOPES, RULES_BYTES
from clef.proofs.confluence.ari import read_ari
from clef.proofs.confluence.egg import combined_rulesets, system_of
from clef.proofs.confluence.systems import System
from clef.proofs.syntax import TOKENS, RuleText

_BUILT_IN_SORTS = {
    "i64",
    "f64",
    "String",
    "bool",
    "Unit",
    "BigInt",
    "BigRat",
    "Rational",
    "PyObject",
}


def read_systems(path: Path, ruleset: str | None = None) -> list[System]:
    require_readable(path, ruleset)
    if path.suffix.lower() == ".ari":
        return [read_ari(read_text(path, RULES_BYTES), str(path))]
    return _Program(path).systems(ruleset)


def require_readable(path: Path, ruleset: str | None = None) -> None:
    """Refuse what can be refused without reading anything."""
    place = Location(str(path))
    if path.suffix.lower() not in (".egg", ".ari"):
        raise ClefError("this kind of file is not supported; .egg and .ari are", place)
    if path.suffix.lower() == ".ari" and ruleset is not None:
        raise ClefError("an ARI file has no rulesets", place)
    # Opening a pipe would wait for its writer.
    if not path.is_fifo():
        first_bytes(path, 0)


def _rule_count(text: RuleText) -> int:
    return sum(rule.form != "action" for rule in text.rules)


class _Program:
    """Follows `include`, `push` and `pop`. Rules that are never in force together never meet."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stack = [RuleText()]
        self._closed: list[tuple[str, RuleText]] = []
        self._includes = 0
        self._read(path)
        if not self._closed or _rule_count(self._stack[-1]):
            self._closed.append(("the rules in force at the end", self._stack[-1]))

    def systems(self, ruleset: str | None) -> list[System]:
        from clef.proofs.reading import read

        source = resources.files("clef").joinpath("rules", "vocabulary.egg")
        vocabulary = replace(read(source.read_text("utf-8"), source.name), rules=())
        ours = {*vocabulary.sorts, *vocabulary.declarations}
        systems, rulesets = [], {"", None}
        for title, text in self._closed:
            if ours.isdisjoint([*text.sorts, *text.declarations]):
                text = vocabulary + text
            declared = {"", *vocabulary.rulesets, *text.rulesets, *combined_rulesets(text)}
            _require_rulesets(text, declared)
            _require_sorts(text)
            rulesets.update(declared)
            systems.append(replace(system_of(text, ruleset), title=title))
        if ruleset not in rulesets:
            raise ClefError(f"there is no ruleset {ruleset}", Location(str(self._path)))
        return systems

    def _read(self, path: Path) -> None:
        from clef.proofs.reading import read

        text = read_text(path, RULES_BYTES)
        whole = read(text, str(path))
        marks = [each for each in whole.commands if each.word in ("include", "push", "pop")]
        if not marks:
            self._extend(whole, text, path)
            return
        # One reading keeps only the last declaration of a name, so each stretch is read again.
        offset_of = Text(str(path), text).offset_of
        offset, padding = 0, ""
        for mark in [*marks, None]:
            end = offset_of(mark.location) if mark else len(text)
            stretch = padding + text[offset:end]
            self._extend(read(stretch, str(path)), stretch, path)
            if mark is None:
                break
            offset = end
            padding = "\n" * (mark.location.line - 1) + " " * (mark.location.column - 1)
            if mark.word == "include":
                self._read(self._included(mark.arguments[0], path, mark.location))
                continue
            for _ in range(_count(text, end)):
                if mark.word == "push":
                    self._push(mark.location)
                else:
                    self._pop(mark.location)

    def _extend(self, more: RuleText, text: str, path: Path) -> None:
        scope = self._stack[-1]
        taken = set(scope.declarations)
        for name in _definitions(text):
            if name[0] in taken:
                place = Text(str(path), text).locate(name.start())
                raise ClefError(f"{name[0]} is declared twice", place)
            taken.add(name[0])
        self._stack[-1] = scope + more

    def _push(self, place: Location) -> None:
        EGG_SCOPES.require(len(self._stack), place)
        self._stack.append(self._stack[-1])

    def _pop(self, place: Location) -> None:
        if len(self._stack) == 1:
            raise ClefError("this pop has no push", place)
        scope = self._stack.pop()
        if _rule_count(scope) > _rule_count(self._stack[-1]):
            self._closed.append((f"the rules in force at {place}", scope))

    def _included(self, name: str, including: Path, place: Location) -> Path:
        """egglog looks in the folder that it was started in, which is often one above the file."""
        self._includes += 1
        EGG_INCLUDES.require(self._includes, place)
        for folder in (Path(), including.parent, *including.resolve().parents):
            if os.path.isfile(folder / name):
                return folder / name
        raise ClefError(f"cannot find the included file {name}", place)


def _require_rulesets(text: RuleText, declared: set[str]) -> None:
    """A misspelt ruleset would otherwise take rules out of the one that is checked."""
    uses = [(rule.ruleset, rule.location) for rule in text.rules]
    for command in text.commands:
        if command.word == "unstable-combined-ruleset":
            uses += [(name, command.location) for name in command.arguments[1:]]
    for name, place in uses:
        if name not in declared:
            raise ClefError(f"the ruleset {name} is not declared", place)


def _require_sorts(text: RuleText) -> None:
    for each in text.declarations.values():
        for sort in (*each.inputs, each.output) if each.kind == "constructor" else ():
            if sort not in text.sorts and sort not in _BUILT_IN_SORTS:
                raise ClefError(f"the sort {sort} is not declared", each.location)


def _tokens(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    return (token for token in TOKENS.finditer(text, start) if token[0][0] != ";")


def _count(text: str, start: int) -> int:
    """Of the `push` or `pop` that starts there, which egglog has parsed."""
    _, _, third = itertools.islice(_tokens(text, start), 3)
    return 1 if third[0] == ")" else int(third[0])


def _definitions(text: str) -> Iterator[re.Match[str]]:
    """The name of each constructor and table."""
    forms: list[list[str]] = [[]]  # the tokens so far of the file, and of each open form
    for token in _tokens(text):
        if token[0] == ")":
            forms.pop()
            continue
        forms[-1].append(token[0])
        if token[0] == "(":
            forms.append([])
        elif _ends_in_new_name(forms[1:]):
            yield token


def _ends_in_new_name(forms: list[list[str]]) -> bool:
    match forms:
        case [["constructor" | "function" | "relation", _]] | [["datatype", *_], [_]]:
            return True
        case [["datatype*", *_], [first, *_], [_]]:
            return first != "sort"
    return False
