"""Patterns, and the constants that they share with expressions."""

from collections.abc import Callable

from clef.frontends.clef import syntax
from clef.frontends.clef.parsing import literals
from clef.frontends.clef.parsing.annotations import AnnotationParser
from clef.frontends.clef.parsing.tokens import CHARACTER, CLOSERS, FLOAT, INTEGER, NAME, STRING

CONSTANTS = frozenset({INTEGER, FLOAT, CHARACTER, STRING, "true", "false"})
_STARTS = CONSTANTS | {NAME, "_", "(", "[", "[|", "{", "-"}


class PatternParser(AnnotationParser):
    def is_at_signed_number(self) -> bool:
        if self.token.kind not in ("-", "+"):
            return False
        return self.peek().kind in (INTEGER, FLOAT) and not self.peek().is_spaced

    def constant(self) -> syntax.Constant | syntax.Character:
        location = self.token.location
        sign = self.advance().kind if self.token.kind in ("-", "+") else ""
        token = self.advance()
        if token.kind == CHARACTER:
            return syntax.Character(ord(token.text), location)
        if token.kind == STRING:
            return syntax.Constant(token.text, location)
        if token.kind in ("true", "false"):
            return syntax.Constant(token.kind == "true", location)
        if self.is_at_type_arguments():
            raise self.unsupported(self.token, "units of measure")
        value = -token.number if sign == "-" else token.number
        if isinstance(value, float):
            return syntax.Constant(value, location)
        if token.number == 2**63 and sign != "-":
            raise self.error(token, literals.OUT_OF_RANGE)
        return syntax.Constant(literals.wrapped(value), location)

    def items[T](self, item: Callable[[], T], closer: str) -> tuple[T, ...]:
        """What is between brackets, with `;` or a new line after each."""
        items: list[T] = []
        while self.token.kind != closer:
            if self.token.starts_line or not items:
                self.offside = self.token.column
            items.append(item())
            if not self.accept(";") and not self.token.starts_line:
                break
        return tuple(items)

    def pattern(self, may_be_typed: bool = False) -> syntax.Pattern:
        """`as` binds loosest, but what it names may then be the first part of a larger pattern."""
        layout = self.enter()
        result, length = self._alternatives(self._applied_pattern(), may_be_typed), 0
        while self.accept("as"):
            name = self.expect(NAME, "a name after 'as'")
            named = syntax.AsPattern(result, name.text, name.location)
            result = self._alternatives(named, may_be_typed)
            self.limit_chain(length := length + 1)
        self.leave(layout)
        return result

    def _alternatives(self, first: syntax.Pattern, may_be_typed: bool) -> syntax.Pattern:
        parts = [self._tuple_pattern(first, may_be_typed)]
        while self.accept("|"):
            parts.append(self._tuple_pattern(self._applied_pattern(), may_be_typed))
        return syntax.OrPattern(tuple(parts), first.location) if parts[1:] else parts[0]

    def _tuple_pattern(self, first: syntax.Pattern, may_be_typed: bool) -> syntax.Pattern:
        parts = [self._cons_pattern(first, may_be_typed)]
        while self.accept(","):
            parts.append(self._cons_pattern(self._applied_pattern(), may_be_typed))
        return syntax.TuplePattern(tuple(parts), first.location) if parts[1:] else parts[0]

    def _cons_pattern(self, first: syntax.Pattern, may_be_typed: bool) -> syntax.Pattern:
        parts = [first]
        while self.accept("::"):
            parts.append(self._applied_pattern())
            self.limit_chain(len(parts))
        result = parts.pop()
        for head in reversed(parts):
            result = syntax.ConsPattern(head, result, head.location)
        if may_be_typed and self.accept(":"):
            result = syntax.TypedPattern(result, self.type(), first.location)
            if self.token.kind == "when":
                raise self.error(self.token, "write this constraint after the result's type")
        return result

    def is_at_pattern(self) -> bool:
        return self.token.kind in _STARTS and self.continues()

    def _applied_pattern(self) -> syntax.Pattern:
        self.attributes()
        if self.token.kind != NAME:
            return self.atomic_pattern()
        location, path = self.token.location, self.path("a pattern")
        if not self.is_at_pattern():
            return syntax.NamePattern(path, None, location)
        if self.token.kind == "(" and self.is_at_field(1):
            return syntax.NamedFieldsPattern(path, self._field_patterns(), location)
        result = syntax.NamePattern(path, self.atomic_pattern(), location)
        if self.is_at_pattern():
            message = f"a case has one argument: write its fields as in '{path[-1]} (a, b)'"
            raise self.error(self.token, message)
        return result

    def atomic_pattern(self) -> syntax.Pattern:
        kind, location = self.token.kind, self.token.location
        if kind == NAME:
            return syntax.NamePattern(self.path("a pattern"), None, location)
        if self.accept("_"):
            return syntax.Wildcard(location)
        if kind in CONSTANTS or self.is_at_signed_number():
            return self.constant()
        if kind == "{":
            return syntax.RecordPattern(self._field_patterns(), location)
        if kind not in ("(", "[", "[|"):
            raise self.expected("a pattern")
        opened = self.open()
        result: syntax.Pattern
        if kind != "(":
            elements = self.items(lambda: self.pattern(may_be_typed=True), CLOSERS[kind])
            result = (syntax.ListPattern if kind == "[" else syntax.ArrayPattern)(
                elements, location
            )
        elif self.token.kind == ")":
            result = syntax.Constant(None, location)
        elif self.token.kind == "|":
            raise self.unsupported(self.token, "active patterns")
        else:
            result = self.pattern(may_be_typed=True)
        self.close(opened)
        return result

    def _field_patterns(self) -> tuple[syntax.FieldPattern, ...]:
        opener, _ = opened = self.open()
        if opener.kind == "(":
            fields: tuple[syntax.FieldPattern, ...] = (self._field_pattern(self._case_field),)
            while self.accept(";") or self.accept(","):
                fields += (self._field_pattern(self._case_field),)
        elif not (fields := self.items(lambda: self._field_pattern(self.pattern), "}")):
            raise self.expected("the name of a field")
        self.close(opened)
        return fields

    def _case_field(self) -> syntax.Pattern:
        return self._cons_pattern(self._applied_pattern(), may_be_typed=True)

    def _field_pattern(self, pattern: Callable[[], syntax.Pattern]) -> syntax.FieldPattern:
        location, path = self.token.location, self.path("the name of a field")
        self.expect_symbol("=")
        return syntax.FieldPattern(path, pattern(), location)
