"""The tokens of Inpla's notation."""

import re
from typing import NamedTuple

from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.inputs import Text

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


class Token(NamedTuple):
    kind: str  # a group of `_TOKEN`, or "ending"; for a keyword or a sign, its usual spelling
    text: str
    source: Text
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


def tokens_of(source: Text) -> list[Token]:
    """Nothing is refused yet, since what follows `exit;` is never read."""
    tokens = []
    for found in _TOKEN.finditer(source.content):
        kind, text = found.lastgroup or "", found.group()
        if kind != "skipped":
            kind = text if kind == "sign" else _KEYWORDS.get(text, kind)
            tokens.append(Token(kind, text, source, found.start()))
    return [*tokens, Token("ending", "", source, len(source.content.rstrip()))]
