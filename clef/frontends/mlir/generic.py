"""MLIR's generic form, as its own printer writes it, taken apart into operations and blocks.

The bindings hide the properties of an operation whose dialect they lack, so types and attributes
are kept as their text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from clef.hypergraph.errors import Location

STRING = r'"(?:[^"\\]|\\.)*"'
GENERIC_NAME = re.compile(r'"(\w+\.[\w.]+)"\(')
_BRACKET = re.compile(rf"{STRING}|[(\[{{}}\])]", re.DOTALL)
_PUNCTUATION = re.compile(r'->|[<>(\[{,"\n]| loc\(')
_HEAD = re.compile(rf"\s*(?:(%[^ :]+)(?::(\d+))? = )?({STRING})\(([^)]*)\)(\[[^\]]*\])?")
_LABEL = re.compile(r"\s*(\^\w+)")
_SPACE = re.compile(r"(?:\s|//.*)*")
_PLACE = re.compile(rf"({STRING}):(\d+):(\d+)")
_ESCAPE = re.compile(rb"\\([0-9A-F]{2}|.)")


@dataclass(eq=False)
class Block:
    label: str
    arguments: dict[str, str]  # the type of each
    operations: list["Operation"]


@dataclass(eq=False)
class Operation:
    spelled: str  # its name, in quotes
    results: list[str]
    operands: list[str]
    successors: str
    properties: str
    regions: list[list[Block]]
    discardable: str
    operand_types: list[str]
    result_types: list[str]
    location: Location

    @cached_property
    def name(self) -> str:
        return self.spelled[1:-1]

    @cached_property
    def attributes(self) -> dict[str, str]:
        inside = (self.properties[1:-1], self.discardable)
        entries = (e for text in inside if text[:1] == "{" for e in members(text[1:-1]))
        return {name: value for name, _, value in (each.partition(" = ") for each in entries)}

    @property
    def is_marked(self) -> bool:
        """Whether it has an attribute that is not its own, and would lose it to a rule."""
        entries = members(self.discardable[1:-1])
        return not all(each.startswith("linalg.memoized_indexing_maps = ") for each in entries)

    @property
    def dialect(self) -> str:
        return self.name.partition(".")[0]

    def number(self, attribute: str) -> int:
        return int(self.attributes[attribute].partition(" ")[0])

    def numbers(self, attribute: str) -> list[int]:
        return [*map(int, re.findall(r"-?\d+", self.attributes[attribute].partition(":")[2]))]

    def segments(self) -> list[list[str]]:
        operands = iter(self.operands)
        return [[next(operands) for _ in range(n)] for n in self.numbers("operandSegmentSizes")]

    def walk(self) -> Iterator["Operation"]:
        yield self
        for block in (block for region in self.regions for block in region):
            for operation in block.operations:
                yield from operation.walk()


def unquoted(text: str) -> str:
    def byte(found: re.Match[bytes]) -> bytes:
        return bytes.fromhex(found[1].decode()) if found[1][1:] else found[1]

    return _ESCAPE.sub(byte, text[1:-1].encode()).decode(errors="replace")


def _after_group(text: str, start: int) -> int:
    """The end of the string, or the round, square or curly brackets, that start here."""
    depth = 0
    for token in _BRACKET.finditer(text, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if not depth:
            return token.end()
    return len(text)


def _end_of_member(text: str, at: int) -> int:
    """A comparison in an integer set is within round brackets, where angles are not counted."""
    depth = 0
    while token := _PUNCTUATION.search(text, at):
        if not depth and token[0] in (",", "\n", " loc("):
            return token.start()
        depth += (token[0] == "<") - (token[0] == ">")
        at = _after_group(text, token.end() - 1) if token[0][-1] in '([{"' else token.end()
    return len(text)


def members(text: str) -> list[str]:
    """What the commas outside all brackets part."""
    found, start, at = [], 0, 0
    while at < len(text):
        at = _end_of_member(text, at)
        if text.startswith(" loc(", at):
            at = _after_group(text, at + 4)
        if text[at : at + 1] in (",", ""):
            found.append(text[start:at].strip())
            start = at + 1
        at += 1
    return found


def parse(text: str, file: str) -> Operation:
    """`file` stands for the text that MLIR was given, which it calls "-"."""
    return _Parser(text, file).operation()


class _Parser:
    def __init__(self, text: str, file: str) -> None:
        self._text, self._file, self._at = text, file, 0

    def _takes(self, word: str) -> bool:
        is_there = self._text.startswith(word, self._at)
        self._at += len(word) * is_there
        return is_there

    def _group(self) -> str:
        start, self._at = self._at, _after_group(self._text, self._at)
        return self._text[start : self._at]

    def _member(self) -> str:
        start, self._at = self._at, _end_of_member(self._text, self._at)
        return self._text[start : self._at]

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found

    def _next(self) -> str:
        self._match(_SPACE)
        return self._text[self._at]

    def operation(self) -> Operation:
        head = self._match(_HEAD)
        assert head, self._text[self._at : self._at + 80]
        first, count, name, operands, successors = head.groups()
        results = [f"{first}#{at}" for at in range(int(count))] if count else [first] * bool(first)
        properties, regions = "", list[list[Block]]()
        if self._text.startswith(" <{", self._at):
            self._takes(" <")
            properties = f"<{self._group()}>"
            self._takes(">")
        elif self._takes(" <"):
            properties = self._any_properties()
        while self._takes(" ({") or (regions and self._takes(", {")):
            regions.append(self._region())
        self._takes(")")
        discardable = self._group() if self._takes(" ") and self._text[self._at] == "{" else ""
        self._match(re.compile(" ?: "))
        given = members(self._group()[1:-1])
        self._takes(" -> ")
        made = members(self._group()[1:-1]) if self._next() == "(" else [self._member()]
        self._takes(" loc")
        place = _PLACE.search(self._group())
        file = unquoted(place[1]) if place and place[1] != '"-"' else self._file
        location = Location(file, *map(int, place.groups()[1:] if place else ()))
        names = operands.split(", ") if operands else []
        texts = successors or "", properties
        return Operation(name, results, names, *texts, regions, discardable, given, made, location)

    def _any_properties(self) -> str:
        """Those of an unregistered operation need not be a dictionary."""
        start, depth = self._at - 1, 1
        while depth and (token := _PUNCTUATION.search(self._text, self._at)):
            depth += (token[0] == "<") - (token[0] == ">")
            is_group = token[0][-1] in '([{"'
            self._at = _after_group(self._text, token.end() - 1) if is_group else token.end()
        return self._text[start : self._at]

    def _region(self) -> list[Block]:
        blocks: list[Block] = []
        while self._next() != "}":
            if label := self._match(_LABEL):
                listed = members(self._group()[1:-1]) if self._next() == "(" else []
                pairs = (each.split(": ", 1) for each in listed)
                types = {name: rest[: _end_of_member(rest, 0)] for name, rest in pairs}
                blocks.append(Block(label[1], types, []))
                self._takes(":")
            else:
                blocks = blocks or [Block("", {}, [])]
                blocks[-1].operations.append(self.operation())
        self._takes("}")
        return blocks
