"""The text of a book, as trees."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NoReturn

from clef.frontends.nets.hvm import numbers
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.inputs import Text
from clef.hypergraph.limits import HVM_NUMBER
from clef.hypergraph.nets import Agent, Connection, Constant, Number, Symbol, Term

CONSTRUCTOR = Symbol("a constructor", 2, "(", " ", ")")
DUPLICATOR = Symbol("a duplicator", 2, "{", " ", "}")
OPERATOR = Symbol("an operator", 2, "$(", " ", ")")
# Its first port is a number. Towards all but a number, it is the same as `OPERATOR`.
HOLDING = Symbol("an operator with a number", 2, "$(", " ", ")")
SWITCH = Symbol("a switch", 2, "?(", " ", ")")
ERASER = Symbol("an eraser", 0, "*")

_NODES = {"(": CONSTRUCTOR, "{": DUPLICATOR, "$": OPERATOR, "?": SWITCH}
_NUMBER_STARTS = frozenset("0123456789+-[")
_IO_MARKER = tuple(Number(Constant(numbers.encoded(numbers.U24, n))) for n in (0xD0CA11, 0xFF1FF1))

_TRIVIA = re.compile(r"(?:[ \t\n\r\f]+|//[^\n]*)*+")
_NAME = re.compile(r"[A-Za-z0-9_.\-/$]+")
_LITERAL = re.compile(r"[A-Za-z0-9+.\-]+")
_TAG = re.compile("|".join(map(re.escape, sorted(numbers.TAGS, key=len, reverse=True))))
_LONGEST_QUOTATION = 40


@dataclass
class Definition:
    name: str
    symbol: Symbol  # of a reference to it
    location: Location
    root: Term = ""
    pairs: list[Connection] = field(default_factory=list)
    nodes: set[Symbol] = field(default_factory=set)
    literals: list[int] = field(default_factory=list)
    # Each name with the offset of its first use.
    references: dict[str, int] = field(default_factory=dict)
    io_marker: Location | None = None


def parse(text: str, file: str) -> dict[str, Definition]:
    """Of two definitions with one name, the later stands."""
    return _Parser(text, file).book()


class _Parser:
    def __init__(self, text: str, file: str) -> None:
        self._text, self._at = text, 0
        self._location = Text(file, text).locate
        self._symbols: dict[str, Symbol] = {}
        self._uses: list[tuple[str, int]] = []

    def book(self) -> dict[str, Definition]:
        book = {}
        while self._peek():
            definition = self._definition()
            book[definition.name] = definition
        for definition in book.values():
            for name, at in definition.references.items():
                if name not in book:
                    raise Refusal(f"@{name} is not defined", self._location(at))
        return book

    def _definition(self) -> Definition:
        location = self._location(self._at)
        self._expect("@", "a definition, which starts with `@`")
        name = self._take(_NAME, "a name")
        definition = Definition(name, self._reference(name), location)
        self._expect("=")
        self._uses = []
        definition.root = self._tree(definition)
        while self._accept("&"):
            self._accept("!")  # a hint for HVM2's scheduler
            left = self._tree(definition)
            self._expect("~")
            definition.pairs.append((left, self._tree(definition)))
        self._require_two_uses(name)
        return definition

    def _require_two_uses(self, owner: str) -> None:
        totals, seen = Counter(name for name, _ in self._uses), Counter[str]()
        for name, at in self._uses:
            seen[name] += 1
            if totals[name] == 1 or seen[name] == 3:
                times = "once" if totals[name] == 1 else f"{totals[name]} times"
                cause = f"the variable {name} is used {times} in @{owner}, not exactly twice"
                raise Refusal(cause, self._location(at))

    def _tree(self, definition: Definition) -> Term:
        unfinished: list[tuple[Symbol, int, list[Term]]] = []
        while True:
            if symbol := _NODES.get(self._peek()):
                unfinished.append((symbol, self._at, []))
                self._at += 1
                if len(symbol.opening) > 1:
                    self._expect("(")
                continue
            term = self._leaf(definition)
            while unfinished and unfinished[-1][2]:
                symbol, start, (first,) = unfinished.pop()
                self._expect(symbol.closing)
                definition.nodes.add(symbol)
                if isinstance(first, Number):
                    if symbol is CONSTRUCTOR and (first, term) == _IO_MARKER:
                        definition.io_marker = self._location(start)
                    symbol = HOLDING if symbol is OPERATOR else symbol
                term = Agent(symbol, (first, term))
            if not unfinished:
                return term
            unfinished[-1][2].append(term)

    def _leaf(self, definition: Definition) -> Term:
        first, start = self._peek(), self._at
        if first == "*":
            self._at += 1
            return Agent(ERASER)
        if first == "@":
            self._at += 1
            definition.references.setdefault(name := self._take(_NAME, "a name"), start)
            return Agent(self._reference(name))
        if first in _NUMBER_STARTS:
            definition.literals.append(value := self._number())
            return Number(Constant(value))
        self._uses.append((name := self._take(_NAME, "a tree"), start))
        return name

    def _reference(self, name: str) -> Symbol:
        if name not in self._symbols:
            self._symbols[name] = Symbol(f"@{name}", 0, f"@{name}")
        return self._symbols[name]

    def _number(self) -> int:
        if not self._accept("["):
            return self._literal()
        tag = numbers.TAGS[self._take(_TAG, "an operator or a type")]
        if tag < numbers.FIRST_OPERATOR or self._peek() == "]":
            value = numbers.encoded(numbers.SYMBOL, tag)
        else:
            value = numbers.encoded(tag, self._literal() >> numbers.TAG_BITS)
        self._expect("]")
        return value

    def _literal(self) -> int:
        text = self._take(_LITERAL, "a number")
        location = self._location(self._at - len(text))
        HVM_NUMBER.require(len(text), location)
        if (value := numbers.literal(text)) is None:
            cause = f"`{text[:_LONGEST_QUOTATION]}` is not a number that HVM2 can read"
            raise Refusal(cause, location)
        return value

    def _peek(self) -> str:
        """The next character after spaces and comments, or nothing at the end."""
        if trivia := _TRIVIA.match(self._text, self._at):
            self._at = trivia.end()
        return self._text[self._at : self._at + 1]

    def _accept(self, character: str) -> bool:
        if found := self._peek() == character:
            self._at += 1
        return found

    def _expect(self, character: str, wanted: str | None = None) -> None:
        if not self._accept(character):
            self._refuse(wanted or f"`{character}`")

    def _take(self, pattern: re.Pattern[str], wanted: str) -> str:
        self._peek()
        if not (match := pattern.match(self._text, self._at)):
            self._refuse(wanted)
        self._at = match.end()
        return match[0]

    def _refuse(self, wanted: str) -> NoReturn:
        found = f"`{repr(self._peek())[1:-1]}`" if self._peek() else "the end of the file"
        raise Refusal(f"expected {wanted}, but found {found}", self._location(self._at))
