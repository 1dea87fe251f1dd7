"""From text to tokens, each with its place in the layout and each bracket with its partner."""

import re

from clef.frontends.clef.diagnostics import Source
from clef.frontends.clef.parsing import literals
from clef.frontends.clef.parsing.tokens import (
    CHARACTER,
    CLOSERS,
    END,
    FLOAT,
    INTEGER,
    INTERPOLATION,
    KEYWORDS,
    NAME,
    STRING,
    UNSUPPORTED,
    VARIABLE,
    HoleTokens,
    Token,
    classify,
)
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.limits import CLEF_NESTING

TAB_WIDTH = 4

_TOKEN = re.compile(
    r"""(?:[^\S\n]++|//[^\n]*+)*+(?:
      (?P<word>(?:let|do|yield|return|match|use|and|while)!|[^\W\d][\w'\u0300-\u036f]*+)
    | (?P<newline>\n)
    | (?P<comment>\(\*(?!\)))
    | (?P<bracket>\[\||\|\]|\[<|\{\||[()\[\]{}])
    | (?P<number>0[xXoObB]\w*+
        | [0-9][0-9_]*+(?:\.(?!\.)[0-9_]*+)?(?:[eE][+-]?[0-9])?\w*+)
    | (?P<string>(?:\$++@?|@\$?)?")
    | (?P<symbol>;;?|,|::|:=|:\?>|:\?|:>|:|\.\.
        | (?:[-!%&*+.<=>?^~]|[@$](?![@$]?")|/(?!/)|\|(?![\]}]))++ | \|)
    | (?P<character>'(?:ESCAPE|[^\\\n])')
    | (?P<variable>'[^\W\d]\w*+(?!'))
    | (?P<quoted>``(?:[^`\n]|`(?!`))++``)
    | (?P<hash>\#)
    | (?P<end>\Z)
    | (?P<stray>.))""".replace("ESCAPE", literals.ESCAPE),
    re.VERBOSE,
)
# A string in a comment hides the brackets of comments, as in F#.
_IN_COMMENT = re.compile(r"""\(\*\)|\(\*|\*\)|'\\?"'|\\"|"(?:[^"\\\n]|\\.)*+\"""")
_DIRECTIVE = re.compile(r"#(!|[a-z]+)[^\n]*")
_HARMLESS_DIRECTIVES = ("!", "nowarn", "warnon", "light")

# For each way to quote: a whole string, and the text of an interpolated one up to a hole.
_PLAIN, _VERBATIM, _TRIPLE = '"', '@"', '"""'
_WHOLE = {
    _PLAIN: re.compile(r'(?s)(?:[^"\\]++|\\.)*+'),
    _VERBATIM: re.compile(r'(?:[^"]++|"")*+'),
    _TRIPLE: re.compile(r'(?:[^"]++|"(?!""))*+'),
}
_UP_TO_HOLE = {
    _PLAIN: re.compile(r'(?s)(?:[^"\\{}]++|\\[^{}]|\\|\{\{|\}\})*+'),
    _VERBATIM: re.compile(r'(?:[^"{}]++|""|\{\{|\}\})*+'),
    _TRIPLE: re.compile(r'(?:[^"{}]++|"(?!"")|\{\{|\}\})*+'),
}
_DOUBLED = re.compile(r"([{}%])\1|(%[-+0 ]*+[0-9]*+(?:\.[0-9]++)?[a-zA-Z])\Z")
_HOLE_END = re.compile(r'(?:,([^:{}"\n]*+))?(?::([^{}"\n]*+))?\}')


def tokenize(source: Source) -> list[Token]:
    """The last is an `END`, and the brackets are balanced."""
    return _Lexer(source).tokens()


class _Lexer:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.position = 0
        self.line = 1
        self.line_start = 0
        self.margin = 0
        self.depth = 0
        self.has_tabs = "\t" in source.text
        self.measured = (0, 0)  # an offset and its column, so that a line is measured only once

    def tokens(self, hole: Location | None = None) -> list[Token]:
        """To the end of the file, or of the expression in the hole that opens at this place."""
        tokens: list[Token] = []
        brackets: list[Token] = []
        starts_line, previous_end = hole is None, -1
        while True:
            found = _TOKEN.match(self.text, self.position)
            assert found and found.lastgroup
            group = found.lastgroup
            start, self.position = found.span(group)
            if group == "newline":
                self.line, self.line_start, starts_line = self.line + 1, self.position, True
                continue
            if group == "comment":
                starts_line |= self._skip_comment(start)
                continue
            if group == "hash" and starts_line and self._skip_directive(start):
                continue
            text = found[group]
            column = self._column(start) if self.has_tabs else start - self.line_start
            if starts_line:
                self.margin = column
            token = Token(
                text, text, self._place(start), len(text), column, self.margin, starts_line,
                start != previous_end,
            )  # fmt: skip
            if group == "end" or (hole and not brackets and text in ("}", ",", ":")):
                self.position = start
                return [*tokens, self._end(token, tokens, brackets, hole)]
            if group == "word":
                token.kind = text if text in KEYWORDS else NAME
            elif group == "symbol":
                token.kind, token.precedence = classify(text)
            elif group == "bracket":
                self._pair(token, len(tokens), brackets)
            else:
                self._complete(token, group, hole)
            tokens.append(token)
            starts_line, previous_end = False, self.position

    def _place(self, offset: int) -> Location:
        return Location(self.source.name, self.line, offset - self.line_start + 1)

    def _column(self, offset: int) -> int:
        start, column = (
            self.measured if self.measured[0] > self.line_start else (self.line_start, 0)
        )
        past_stop = column % TAB_WIDTH
        column += len((" " * past_stop + self.text[start:offset]).expandtabs(TAB_WIDTH)) - past_stop
        self.measured = offset, column
        return column

    def _move(self, offset: int) -> None:
        if lines := self.text.count("\n", self.position, offset):
            self.line += lines
            self.line_start = self.text.rindex("\n", self.position, offset) + 1
        self.position = offset

    def _error(self, token: Token, message: str) -> Refusal:
        return self.source.error(token.location, message, token.width)

    def _end(
        self, token: Token, tokens: list[Token], brackets: list[Token], hole: Location | None
    ) -> Token:
        if brackets:
            raise self._unclosed(brackets[-1])
        token.kind, token.column, token.starts_line, token.is_spaced = END, -1, True, True
        if tokens and not hole:
            last = tokens[-1]
            token.location = last.location._replace(column=last.location.column + last.width)
        return token

    def _pair(self, token: Token, position: int, brackets: list[Token]) -> None:
        if token.kind in CLOSERS:
            brackets.append(token)
        elif brackets and CLOSERS[brackets[-1].kind] == token.kind:
            brackets.pop().closer = position
        elif brackets:
            raise self._unclosed(brackets[-1], token)
        else:
            raise self._error(token, f"this '{token.text}' has nothing to close")

    def _unclosed(self, opener: Token, found: Token | None = None) -> Refusal:
        if opener.kind in UNSUPPORTED:
            return self._error(opener, f"{UNSUPPORTED[opener.kind]} are not supported")
        message = f"this '{opener.text}' is never closed: expected '{CLOSERS[opener.kind]}'"
        if found:
            _, line, column = found.location
            message += f", but found '{found.text}' at {line}:{column}"
        return self._error(opener, message)

    def _skip_comment(self, start: int) -> bool:
        """Whether it ends on another line."""
        depth, line = 1, self.line
        for found in _IN_COMMENT.finditer(self.text, self.position):
            depth += (found[0] == "(*") - (found[0] == "*)")
            if not depth:
                self._move(found.end())
                return self.line != line
        raise self.source.error(self._place(start), "this comment is never closed", 2)

    def _skip_directive(self, start: int) -> bool:
        found = _DIRECTIVE.match(self.text, start)
        if not found or found[1] == "seq":
            return False
        if found[1] not in _HARMLESS_DIRECTIVES or '"off"' in found[0]:
            message = f"the directive #{found[1]} is not supported"
            raise self.source.error(self._place(start), message, len(found[1]) + 1)
        self.position = found.end()
        return True

    def _complete(self, token: Token, group: str, hole: Location | None) -> None:
        text = token.text
        try:
            match group:
                case "number":
                    token.number = literals.number(text)
                    token.kind = INTEGER if isinstance(token.number, int) else FLOAT
                case "string":
                    self._string(token, hole)
                case "character":
                    token.kind, token.text = CHARACTER, literals.unescaped(text[1:-1])
                case "variable":
                    token.kind, token.text = VARIABLE, text[1:]
                case "quoted":
                    token.kind, token.text = NAME, text[2:-2]
                case "stray":
                    raise self._error(token, _stray(text))
        except literals.BadLiteralError as error:
            raise self._error(token, str(error)) from None
        if token.kind in (CHARACTER, STRING) and self.text.startswith("B", self.position):
            raise self._error(token, "byte literals (the suffix 'B') are not supported")

    def _string(self, token: Token, hole: Location | None) -> None:
        opener, start = token.text, self.position - token.width
        if "$$" in opener:
            raise self._error(token, "interpolation with more than one '$' is not supported")
        style = _VERBATIM if "@" in opener else _PLAIN
        if style == _PLAIN and self.text.startswith('""', self.position):
            style, self.position = _TRIPLE, self.position + 2
        if "$" in opener:
            token.kind, token.parts = INTERPOLATION, self._interpolation(style)
        else:
            token.kind, token.text = STRING, _plain(self._take(_WHOLE[style]), style)
        closer = style.lstrip("@")
        if not self.text.startswith(closer, self.position):
            # The quote that was meant to end the outer string has begun this one.
            if hole:
                raise self._unclosed_hole(hole)
            raise self._error(token, "this string is never closed")
        self.position += len(closer)
        if self.line == token.location.line:
            token.width = self.position - start

    def _take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.position)
        assert found
        self._move(found.end())
        return found[0]

    def _interpolation(self, style: str) -> tuple[str | HoleTokens, ...]:
        parts: list[str | HoleTokens] = []
        while True:
            raw = self._take(_UP_TO_HOLE[style])
            following = self.text[self.position : self.position + 1]
            text, specifier = _without_specifier(raw) if following == "{" else (raw, "")
            if text := _plain(_DOUBLED.sub(lambda found: found[1] or found[0], text), style):
                parts.append(text)
            if following == "}":
                message = "a '}' in an interpolated string is written '}}'"
                raise self.source.error(self._place(self.position), message)
            if following != "{":
                return tuple(parts)
            parts.append(self._hole(specifier))

    def _hole(self, specifier: str) -> HoleTokens:
        opener, margin = self._place(self.position), self.margin
        self.position += 1
        self.depth += 1
        if self.depth > CLEF_NESTING.most:
            raise self.source.error(opener, str(CLEF_NESTING))
        tokens = self.tokens(opener)
        self.depth -= 1
        if not (end := _HOLE_END.match(self.text, self.position)):
            raise self._unclosed_hole(opener)
        self.position, self.margin = end.end(), margin
        return HoleTokens(tokens, specifier, (end[1] or "").strip(), end[2] or "")

    def _unclosed_hole(self, opener: Location) -> Refusal:
        message = "this '{' is never closed: expected '}' (a brace as text is written '{{')"
        return self.source.error(opener, message)


def _plain(raw: str, style: str) -> str:
    if style == _PLAIN:
        return literals.unescaped(raw)
    return raw.replace('""', '"') if style == _VERBATIM else raw


def _without_specifier(raw: str) -> tuple[str, str]:
    for found in _DOUBLED.finditer(raw):
        if found[2]:
            return raw[: found.start()], found[2]
    return raw, ""


def _stray(character: str) -> str:
    if character == "'":
        return "this quote starts neither a character, such as 'a' or '\\n', nor a type variable"
    if character == "`":
        return "a name in backticks has two at each end, on one line"
    shown = f"'{character}' " if character.isprintable() else ""
    return f"unexpected character {shown}(U+{ord(character):04X})"
