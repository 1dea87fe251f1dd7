"""A cursor over tokens, and the offside rule.

No tokens are inserted. The parser knows the columns of the constructs that it is inside, and asks
of a token that starts a line which of them it continues. A token within a line always continues
the innermost, and a closing bracket may stand anywhere.
"""

from dataclasses import replace

from clef.frontends.clef.diagnostics import Source
from clef.frontends.clef.parsing.tokens import (
    CHARACTER,
    CLOSERS,
    END,
    INTERPOLATION,
    NAME,
    STRING,
    UNSUPPORTED,
    VARIABLE,
    Token,
    classify,
)
from clef.hypergraph.errors import Refusal
from clef.hypergraph.limits import CLEF_CHAIN, CLEF_NESTING, Limit

type Layout = tuple[int, int, int, int, int, bool]

_LONGEST_QUOTATION = 40


class Cursor:
    def __init__(self, source: Source, tokens: list[Token]) -> None:
        self.source = source
        self.tokens = tokens
        self.position = 0
        self.token = tokens[0]
        self.depth = 0
        self.clear_layout()

    def clear_layout(self) -> None:
        """Inside brackets, nothing outside them constrains the layout."""
        self.offside = -1  # the column of the statements; a line to its right continues one
        self.reach = 0  # a line that starts with an operator continues one from this column on
        self.floor = 0  # no block may start to the left of this
        self.outer_if = -1  # the column of the `if` around, which may yet have an `else`
        self.outer_clauses = -1  # the column of the clauses around
        self.is_in_record = False

    def enter(self) -> Layout:
        """Goes one level deeper, and gives what `leave` needs to come back."""
        self.depth += 1
        self.require(CLEF_NESTING, self.depth)
        return (
            self.offside, self.reach, self.floor, self.outer_if, self.outer_clauses,
            self.is_in_record,
        )  # fmt: skip

    def leave(self, layout: Layout) -> None:
        self.depth -= 1
        (
            self.offside, self.reach, self.floor, self.outer_if, self.outer_clauses,
            self.is_in_record,
        ) = layout  # fmt: skip

    def open(self) -> tuple[Token, Layout]:
        layout = self.enter()
        self.clear_layout()
        return self.advance(), layout

    def close(self, opened: tuple[Token, Layout]) -> None:
        opener, layout = opened
        if not self.accept(closer := CLOSERS[opener.kind]):
            if self.token.kind == END:
                raise self.error(opener, f"this '{opener.text}' is never closed by '{closer}'")
            _, line, column = opener.location
            raise self.expected(f"'{closer}' to close the '{opener.text}' at {line}:{column}")
        self.leave(layout)

    def limit_chain(self, length: int) -> None:
        self.require(CLEF_CHAIN, length)

    def require(self, limit: Limit, amount: int) -> None:
        if amount > limit.most:
            raise self.error(self.token, str(limit))

    def continues(self) -> bool:
        """Whether the token belongs to the statement that is being read."""
        return not self.token.starts_line or self.token.column > self.offside

    def operator_continues(self) -> bool:
        """An operator may hang to the left, so that its operand lines up with the one above."""
        token = self.token
        if not token.starts_line or token.column >= self.reach:
            return True
        return token.column + token.width + 1 >= self.offside

    def is_from(self, column: int) -> bool:
        return not self.token.starts_line or self.token.column >= column

    def belongs_to(self, keyword: Token, column: int, outer: int) -> bool:
        """Whether an `else` or a `|` belongs here, and not to the like construct around."""
        return self.is_from(column) or self.is_from(max(outer + 1, keyword.margin))

    def require_indented(self, what: str) -> None:
        if self.is_from(self.floor):
            return
        if self.token.kind == END:
            raise self.expected(what)
        message = f"expected {what}, but found {describe(self.token)}, which is not indented enough"
        raise self.error(self.token, f"{message} to be part of what comes before it")

    def peek(self, distance: int = 1) -> Token:
        return self.tokens[min(self.position + distance, len(self.tokens) - 1)]

    def advance(self) -> Token:
        token = self.token
        if token.kind != END:
            self.position += 1
            self.token = self.tokens[self.position]
        return token

    def accept(self, kind: str) -> bool:
        if self.token.kind != kind:
            return False
        self.advance()
        return True

    def expect(self, kind: str, what: str = "") -> Token:
        if self.token.kind != kind:
            raise self.expected(what or f"'{kind}'")
        return self.advance()

    def expect_symbol(self, symbol: str, what: str = "") -> None:
        """Takes it from the front of a longer one if need be, as `>` from `>>`."""
        token, size = self.token, len(symbol)
        if token.kind == symbol or not token.kind.startswith(symbol) or token.kind == "==":
            self.expect(symbol, what)
            return
        rest = token.text[size:]
        kind, precedence = classify(rest)
        self.token = replace(
            token,
            kind=kind,
            text=rest,
            precedence=precedence,
            location=token.location._replace(column=token.location.column + size),
            width=len(rest),
            column=token.column + size,
            starts_line=False,
            is_spaced=False,
        )

    def path(self, what: str) -> tuple[str, ...]:
        parts = [self.expect(NAME, what).text]
        while self.token.kind == "." and self.peek().kind == NAME:
            self.advance()
            parts.append(self.advance().text)
        return tuple(parts)

    def is_at_field(self, distance: int = 0) -> bool:
        """Whether `Name =` or `Qualified.Name =` comes this far ahead."""
        while self.peek(distance).kind == NAME and self.peek(distance + 1).kind == ".":
            distance += 2
        return self.peek(distance).kind == NAME and self.peek(distance + 1).kind.startswith("=")

    def error(self, token: Token, message: str) -> Refusal:
        return self.source.error(token.location, message, token.width)

    def unsupported(self, token: Token, what: str) -> Refusal:
        return self.error(token, f"{what} are not supported")

    def expected(self, what: str) -> Refusal:
        token = self.token
        if token.kind in UNSUPPORTED:
            return self.unsupported(token, f"{UNSUPPORTED[token.kind]} ('{token.text}')")
        return self.error(token, f"expected {what}, but found {describe(token)}")

    def misaligned(self, column: int) -> Refusal:
        if self.token.kind in UNSUPPORTED:
            return self.expected("")
        message = f"this line does not line up with its block, which is at column {column + 1}"
        advice = "To continue an expression, a line has to start to the right of where that does."
        return self.error(self.token, f"{message}\n{advice}")


def describe(token: Token) -> str:
    if token.kind == END and not token.text:
        return "the end of the file"
    if token.kind in (CHARACTER, STRING, INTERPOLATION, VARIABLE):
        return token.kind
    text = (
        token.text if token.width <= _LONGEST_QUOTATION else token.text[:_LONGEST_QUOTATION] + "..."
    )
    return f"the keyword '{text}'" if token.kind == text and text[0].isalpha() else f"'{text}'"
