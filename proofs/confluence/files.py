"""From a file to its rule systems: one for ARI, and one for each scope of an egglog program."""

import os
import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path

from clef.hypergraph.errors import ClefError, Location
from clef.proofs.confluence.ari import read_ari
from clef.proofs.confluence.egg import combined_rulesets, system_of
from clef.proofs.confluence.systems import System
from clef.proofs.syntax import TOKENS, RuleText

MAX_FILE_BYTES = 4_000_000
MAX_INCLUDES = 100
_COUNT = re.compile(r"\(\s*(?:push|pop)\s+([0-9]{1,3})\s*\)")


def read_systems(path: Path, ruleset: str | None = None) -> list[System]:
    place = Location(str(path))
    match path.suffix.lower():
        case ".ari" if ruleset is None:
            return [read_ari(_text(path, place), str(path))]
        case ".ari":
            raise ClefError("an ARI file has no rulesets", place)
        case ".egg":
            return _Program(path).systems(ruleset)
    raise ClefError("this kind of file is not supported; .egg and .ari are", place)


def _text(path: Path, place: Location) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ClefError(f"a file of more than {MAX_FILE_BYTES:,} bytes is not supported", place)
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise ClefError(f"cannot read it: {error.strerror}", place) from None
    except UnicodeDecodeError:
        raise ClefError("it is not UTF-8 text", place) from None


@dataclass(frozen=True)
class _Scope:
    text: RuleText = field(default_factory=RuleText)
    rules_before: dict[str, int] = field(default_factory=dict)  # of each global

    def rule_count(self) -> int:
        return sum(rule.form != "action" for rule in self.text.rules)


class _Program:
    """Follows `include`, `push` and `pop`. Rules that are never in force together never meet."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stack = [_Scope()]
        self._closed: list[tuple[str, _Scope]] = []
        self._includes = 0
        self._read(path, Location(str(path)))
        if not self._closed or self._stack[-1].rule_count():
            self._closed.append(("the rules in force at the end", self._stack[-1]))

    def systems(self, ruleset: str | None) -> list[System]:
        from clef.proofs.reading import read

        source = resources.files("clef").joinpath("rules", "vocabulary.egg")
        vocabulary = replace(read(source.read_text("utf-8"), source.name), rules=())
        ours = {*vocabulary.sorts, *vocabulary.declarations}
        systems, rulesets = [], {"", None}
        for title, scope in self._closed:
            text = scope.text
            if ours.isdisjoint([*text.sorts, *text.declarations]):
                text = vocabulary + text
            rulesets.update(text.rulesets, combined_rulesets(text), (r.ruleset for r in text.rules))
            systems.append(replace(system_of(text, ruleset, scope.rules_before), title=title))
        if ruleset not in rulesets:
            raise ClefError(f"there is no ruleset {ruleset}", Location(str(self._path)))
        return systems

    def _read(self, path: Path, place: Location) -> None:
        from clef.proofs.reading import read

        text = _text(path, place)
        whole = read(text, str(path))
        marks = [each for each in whole.commands if each.word in ("include", "push", "pop")]
        if not marks:
            self._extend(whole, dict(_lets(text)))
            return
        # One reading keeps only the last declaration of a name, so each stretch is read again.
        starts = [0, 0, *(found.end() for found in re.finditer("\n", text))]
        offset, padding = 0, ""
        for mark in [*marks, None]:
            end = starts[mark.location.line] + mark.location.column - 1 if mark else len(text)
            stretch = padding + text[offset:end]
            self._extend(read(stretch, str(path)), dict(_lets(stretch)))
            if mark is None:
                break
            offset = end
            padding = "\n" * (mark.location.line - 1) + " " * (mark.location.column - 1)
            if mark.word == "include":
                self._read(self._included(mark.arguments[0], path, mark.location), mark.location)
                continue
            for _ in range(int(count[1]) if (count := _COUNT.match(text, end)) else 1):
                if mark.word == "push":
                    self._stack.append(self._stack[-1])
                else:
                    self._pop(mark.location)

    def _extend(self, more: RuleText, lets: dict[str, tuple[int, int]]) -> None:
        scope = self._stack[-1]
        places = [rule.location[1:] for rule in more.rules]
        counts = {name: len(scope.text.rules) + bisect(places, at) for name, at in lets.items()}
        self._stack[-1] = _Scope(scope.text + more, {**scope.rules_before, **counts})

    def _pop(self, place: Location) -> None:
        if len(self._stack) == 1:
            raise ClefError("this pop has no push", place)
        scope = self._stack.pop()
        if scope.rule_count() > self._stack[-1].rule_count():
            self._closed.append((f"the rules in force at {place}", scope))

    def _included(self, name: str, including: Path, place: Location) -> Path:
        """egglog looks in the folder that it was started in, which is often one above the file."""
        self._includes += 1
        if self._includes > MAX_INCLUDES:
            raise ClefError(f"more than {MAX_INCLUDES} includes; is there a cycle?", place)
        for folder in (Path(), including.parent, *including.resolve().parents):
            if os.path.isfile(folder / name):
                return folder / name
        raise ClefError(f"cannot find the included file {name}", place)


def _lets(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """The name, line and column of each global."""
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    depth, previous = 0, ("", "")
    for token in TOKENS.finditer(text):
        if token[0][0] != ";":
            if depth == 1 and previous == ("(", "let"):
                line = bisect(starts, token.start())
                yield token[0], (line, token.start() - starts[line - 1] + 1)
            depth += (token[0] == "(") - (token[0] == ")")
            previous = previous[1], token[0]
