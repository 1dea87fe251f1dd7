"""The words and symbols of Clef, and how tightly its operators bind."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from clef.hypergraph.errors import Location

# The kind of a keyword or a symbol is its text. These are the others.
NAME, VARIABLE, INTEGER, FLOAT = "a name", "a type variable", "an integer", "a float"
CHARACTER, STRING, INTERPOLATION = "a character", "a string", "an interpolated string"
PREFIX, END = "a prefix operator", "the end"

CLOSERS = {"(": ")", "[": "]", "[|": "|]", "{": "}", "[<": "]", "{|": "}", "begin": "end"}

UNSUPPORTED = {
    text: what
    for what, texts in {
        "classes": "class inherit new",
        "members": "member static override abstract default",
        "interfaces": "interface",
        "delegates": "delegate",
        "exception handlers": "try finally",
        "exception definitions": "exception",
        "disposable bindings": "use use!",
        "casts": ":> :?> upcast downcast",
        "type tests": ":?",
        "anonymous records": "{|",
        "struct tuples and struct types": "struct",
        "null values": "null",
        "signatures and explicit fields": "val",
        "quotations": "<@ <@@",
        "applicative bindings": "and!",
        "loops on a bound condition": "while!",
        "optional parameters and dynamic lookups": "?",
        "addresses and conjunctions of patterns": "&",
    }.items()
    for text in texts.split()
}

KEYWORDS = frozenset({
    "_", "and", "as", "assert", "begin", "do", "do!", "done", "downto", "elif", "else", "end",
    "extern", "false", "for", "fun", "function", "if", "in", "inline", "internal", "lazy", "let",
    "let!", "match", "match!", "module", "mutable", "namespace", "of", "open", "private", "public",
    "rec", "return", "return!", "then", "to", "true", "type", "when", "while", "with", "yield",
    "yield!", *UNSUPPORTED,
})  # fmt: skip

SIGNS = frozenset({"-", "+", "-.", "+."})


class Precedence(IntEnum):
    """As F#'s compiler has them, where `&&&`, `|||`, `<<<` and `|>` are all comparisons."""

    NONE = 0
    DELAY = 1
    OR = 2
    AND = 3
    COMPARISON = 4
    APPEND = 5
    CONS = 6
    SUM = 7
    PRODUCT = 8
    POWER = 9


RIGHT_ASSOCIATIVE = frozenset(
    {Precedence.DELAY, Precedence.APPEND, Precedence.CONS, Precedence.POWER}
)

_EXACT = {"||": Precedence.OR, "&&": Precedence.AND, "::": Precedence.CONS}
_LEADING = (
    (("**",), Precedence.POWER),
    (("*", "/", "%"), Precedence.PRODUCT),
    (("+", "-"), Precedence.SUM),
    (("@", "^"), Precedence.APPEND),
    (("<", ">", "=", "|", "&", "$", "!="), Precedence.COMPARISON),
)


@cache
def classify(symbol: str) -> tuple[str, Precedence]:
    """Its kind, and its precedence if it is a binary operator."""
    if symbol in ("|", "->", "<-") or symbol in UNSUPPORTED:
        return symbol, Precedence.NONE
    if symbol in _EXACT:
        return symbol, _EXACT[symbol]
    for starts, precedence in _LEADING:
        if symbol.lstrip(".?").startswith(starts):
            return symbol, precedence
    return PREFIX if symbol[0] in "!~" else symbol, Precedence.NONE


class HoleTokens(NamedTuple):
    tokens: "list[Token]"
    specifier: str
    alignment: str
    format: str


@dataclass(slots=True, eq=False)
class Token:
    kind: str
    text: str  # a name without its backticks, a string with its escapes undone
    location: Location
    width: int
    column: int  # from 0, with tabs expanded: what the offside rule compares
    margin: int  # the column of the first token of its line
    starts_line: bool
    is_spaced: bool  # it does not touch the token before
    precedence: Precedence = Precedence.NONE
    number: int | float = 0
    parts: tuple[str | HoleTokens, ...] = ()
    closer: int = 0  # for an opening bracket, the position of its partner
