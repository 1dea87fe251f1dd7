"""The tokens of Inpla's notation."""

import re
from bisect import bisect_right
from typing import NamedTuple

from clef.hypergraph.errors import Location, Refusal

_KEYWORDS = {"and": "&&", "or": "||", "not": "!", "interface": "ifce"} | {
    word: word
    for words in (
        ("int", "let", "in", "end", "where", "if", "then", "else", "rand", "const"),
        ("ifce", "prnat", "free", "memstat", "exit", "use"),
    )
    for word in words
}

# Reuse annotations are skipped like comments: the compiler finds reuse itself.
_TOKEN = re.compile(
    r"""(?P<skipped> \s+ | //.* | /\*[\s\S]*?\*/ | \(\s*\*[LR]\s*\) )
      | (?P<unclosed> /\*[\s\S]* )
      | (?P<name> [a-z][A-Za-z0-9_'.]* )
      | (?P<agent> _?[A-Z][A-Za-z0-9_'.]* )
      | (?P<number> [0-9]+ )
      | (?P<string> "(?:[^"\\\n]|\\.)*" )
      | (?P<sign> >< | => | && | \|\| | [=!<>]= | << | . )""",
    re.VERBOSE,
)


class Source:
    def __init__(self, file: str, text: str) -> None:
        self.file, self.text = file, text
        self._starts = [0, *(found.end() for found in re.finditer("\n", text))]

    def locate(self, offset: int) -> Location:
        line = bisect_right(self._starts, offset)
        return Location(self.file, line, offset - self._starts[line - 1] + 1)


class Token(NamedTuple):
    kind: str  # a group of `_TOKEN`, or "ending"; for a keyword or a sign, its usual spelling
    text: str
    source: Source
    offset: int

    @property
    def location(self) -> Location:
        return self.source.locate(self.offset)

    def refusal(self, cause: str) -> Refusal:
        return Refusal(cause, self.location)

    def instead_of(self, wanted: str) -> Refusal:
        if self.kind == "unclosed":
            return self.refusal("this comment is never closed")
        if self.kind == '"':
            return self.refusal("this string is never closed")
        shown = self.text[:40] if self.text.isprintable() else ascii(self.text[:40])[1:-1]
        found = "the end of the file" if self.kind == "ending" else f"`{shown}`"
        return self.refusal(f"expected {wanted}, but found {found}")


def tokens_of(source: Source) -> list[Token]:
    """Nothing is refused yet, since what follows `exit;` is never read."""
    tokens = []
    for found in _TOKEN.finditer(source.text):
        kind, text = found.lastgroup or "", found.group()
        if kind != "skipped":
            kind = text if kind == "sign" else _KEYWORDS.get(text, kind)
            tokens.append(Token(kind, text, source, found.start()))
    return [*tokens, Token("ending", "", source, len(source.text.rstrip()))]
