"""Blocks, bindings, and the expressions that start with a keyword."""

from collections.abc import Callable

from clef.frontends.clef import syntax
from clef.frontends.clef.parsing.atoms import Enclosure, sequence
from clef.frontends.clef.parsing.operators import EXPRESSION_STARTS, OperatorParser
from clef.frontends.clef.parsing.tokens import NAME, UNSUPPORTED, Token
from clef.hypergraph.errors import Location
from clef.hypergraph.limits import CLEF_ARMS

ACCESS = ("private", "internal", "public")

# Even a name in backticks cannot hold two of them.
_MATCHED = "``match``"
_OF_ONE_OPERAND: dict[str, Callable[[syntax.Expression, Location], syntax.Expression]] = {
    "do!": syntax.DoBang,
    "yield": syntax.Yield,
    "return": syntax.Return,
    "return!": syntax.ReturnFrom,
    "assert": syntax.Assert,
}


class ControlParser(OperatorParser):
    def block(self, enclosure: Enclosure = Enclosure.LAYOUT) -> syntax.Expression:
        return sequence(self.statements(enclosure))

    def statements(self, enclosure: Enclosure) -> list[syntax.Statement]:
        """At least one, lined up with the first, of which the last is an expression."""
        self.require_indented("an expression")
        layout = self.enter()
        self.offside = self.token.column
        self.reach = self.offside if enclosure is Enclosure.LAYOUT else self.floor
        statements: list[syntax.Statement] = []
        while True:
            start = self.token
            if start.starts_line:
                self.floor = start.column
                if enclosure is Enclosure.BRACKETS or start.column < self.offside:
                    self.offside = start.column
            statements.append(statement := self._statement())
            is_binding = isinstance(statement, syntax.Let | syntax.LetBang)
            if is_binding and self.is_from(start.margin) and self.accept("in"):
                self.require_indented("an expression after 'in'")
                if not self.token.starts_line or not self.continues():
                    continue
                statements.append(self.block())
                is_binding = False
            if not self._has_next_statement(enclosure):
                if is_binding:
                    raise self._unfinished(start)
                self.leave(layout)
                return statements

    def _unfinished(self, keyword: Token) -> Exception:
        if self.token.kind in UNSUPPORTED or not self.token.starts_line or self.continues():
            return self.expected(f"'in' or a new line, and a result after this '{keyword.text}'")
        message = f"a block cannot end with '{keyword.text}': expected its result on the next line"
        return self.error(keyword, f"{message}, at the same indentation")

    def _statement(self) -> syntax.Statement:
        if self.token.kind == "[<":
            attributes = self.attributes()
            if self.token.kind != "let":
                raise self.expected("'let' after an attribute")
            return self.let(attributes)
        if self.token.kind == "let":
            return self.let(())
        if self.token.kind == "let!":
            return self._let_bang()
        result = self.expression()
        if self.token.kind == ":" and self.continues():
            self.advance()
            return syntax.Typed(result, self.type(), result.location)
        return result

    def _has_next_statement(self, enclosure: Enclosure) -> bool:
        has_semicolon = self.token.kind == ";" and self.operator_continues()
        if has_semicolon:
            if self.is_in_record and self.is_at_field(1):
                return False
            self.advance()
        token = self.token
        if token.kind not in EXPRESSION_STARTS and token.kind != "[<":
            return False
        if not token.starts_line:
            return has_semicolon
        if token.column < self.offside:
            return enclosure is Enclosure.BRACKETS
        if token.column > self.offside and not has_semicolon:
            raise self.misaligned(self.offside)
        return True

    def let(self, attributes: tuple[syntax.Attribute, ...]) -> syntax.Let:
        keyword = self.advance()
        is_recursive = self.accept("rec")
        bindings = [self._binding(keyword, attributes)]
        while self.is_at_and(keyword):
            attributes = self.attributes()
            bindings.append(self._binding(self.advance(), attributes))
        return syntax.Let(is_recursive, tuple(bindings), keyword.location)

    def is_at_and(self, keyword: Token) -> bool:
        position = self.position
        while self.tokens[position].kind == "[<":
            position = self.tokens[position].closer + 1
        return self.tokens[position].kind == "and" and self.is_from(keyword.margin)

    def _binding(self, keyword: Token, attributes: tuple[syntax.Attribute, ...]) -> syntax.Binding:
        attributes += self.attributes()
        modifiers = set()
        while self.token.kind in ("inline", "mutable", *ACCESS):
            modifiers.add(self.advance().kind)
        layout, location = self.enter(), self.token.location
        self.offside, self.floor = keyword.margin, keyword.margin + 1
        name = self.operator_name()
        if self.token.kind == NAME and not name and self.peek().kind not in (",", "::", "as", "."):
            name = self.advance().text
        pattern = syntax.NamePattern((name,), None, location) if name else self.pattern()
        type_parameters, constraints = self.type_parameters() if name else ((), ())
        parameters = self._parameters() if name else ()
        result = self.type() if self.accept(":") else None
        constraints += self.constraints()
        self.expect_symbol("=", "a parameter or '='" if name and not result else "'='")
        value = self.block(Enclosure.DELIMITER)
        self.leave(layout)
        return syntax.Binding(
            pattern, parameters, result, value, type_parameters, constraints, attributes,
            "inline" in modifiers, "mutable" in modifiers, "private" in modifiers, location,
        )  # fmt: skip

    def _parameters(self) -> tuple[syntax.Pattern, ...]:
        parameters = []
        while self.is_at_pattern():
            parameters.append(self.atomic_pattern())
        return tuple(parameters)

    def _let_bang(self) -> syntax.LetBang:
        keyword, layout = self.advance(), self.enter()
        pattern = self.pattern(may_be_typed=True)
        self.expect_symbol("=")
        self.floor = self.reach = keyword.margin + 1
        value = self.operand()
        self.leave(layout)
        return syntax.LetBang(pattern, value, keyword.location)

    def control(self) -> syntax.Expression:
        """The caller restores the layout."""
        if self.token.kind in ("let", "let!"):
            return self.block()
        keyword = self.advance()
        location = keyword.location
        match keyword.kind:
            case "if":
                return self._if(keyword)
            case "match" | "match!":
                return self._match(keyword)
            case "function":
                return syntax.Function(self._clauses(keyword), location)
            case "fun":
                parameters = (self.atomic_pattern(), *self._parameters())
                self.expect_symbol("->", "a parameter or '->'")
                return syntax.Lambda(parameters, self.block(), location)
            case "for":
                return self._for(keyword)
            case "while":
                return syntax.While(self._header(), self._loop_body(keyword), location)
            case "do":
                self.floor = max(self.floor, keyword.margin + 1)
                return syntax.Do(self.block(), location)
            case "lazy":
                value = self.block() if self.token.starts_line else self.application()
                return syntax.Lazy(value, location)
            case "yield!":
                return syntax.YieldFrom(self.range_from(self.operand()), location)
        return _OF_ONE_OPERAND[keyword.kind](self.operand(), location)

    def _header(self) -> syntax.Expression:
        """What lies between two keywords, which may go on in any line right of its own margin."""
        layout, margin = self.enter(), self.token.margin
        if self.token.starts_line:
            result = self.block(Enclosure.DELIMITER)
        else:
            self.offside = self.reach = min(self.offside, margin)
            result = self.expression()
            if self.accept(":"):
                result = syntax.Typed(result, self.type(), result.location)
        self.leave(layout)
        return result

    def _if(self, first: Token) -> syntax.Expression:
        branches: list[tuple[syntax.Expression, syntax.Expression, Location]] = []
        keyword, outer = first, self.outer_if
        result: syntax.Expression | None = None
        while True:
            condition = self._header()
            self.expect("then")
            self.outer_if = first.column
            branches.append((condition, self.block(), keyword.location))
            self.outer_if = outer
            self.require(CLEF_ARMS, len(branches))
            if self.token.kind not in ("elif", "else"):
                break
            if not self.belongs_to(first, first.column, outer):
                break
            if (keyword := self.advance()).kind == "else":
                if self.token.kind != "if" or self.token.starts_line:
                    result = self.block()
                    break
                keyword = self.advance()
        for condition, then, location in reversed(branches):
            result = syntax.If(condition, then, result, location)
        assert result
        return result

    def _match(self, keyword: Token) -> syntax.Expression:
        value, location = self._header(), keyword.location
        self.expect("with")
        clauses = self._clauses(keyword)
        if keyword.kind == "match":
            return syntax.Match(value, clauses, location)
        binding = syntax.LetBang(syntax.NamePattern((_MATCHED,), None, location), value, location)
        match = syntax.Match(syntax.Name((_MATCHED,), location), clauses, location)
        return syntax.Block((binding,), match, location)

    def _clauses(self, keyword: Token) -> tuple[syntax.Clause, ...]:
        first, outer = self.token, self.outer_clauses
        # Clauses may line up with the `let` whose value they are.
        self.floor = min(self.floor, keyword.margin) if first.kind == "|" else self.floor
        self.require_indented("a pattern")
        column = first.column if self.accept("|") else first.column - len("| ")
        self.outer_clauses = column
        self.offside = min(self.offside, column)
        clauses = [self._clause()]
        while self.token.kind == "|" and self.belongs_to(keyword, column, outer):
            if self.token.starts_line:
                self.outer_clauses = self.token.column
            self.advance()
            self.require(CLEF_ARMS, len(clauses) + 1)
            clauses.append(self._clause())
        return tuple(clauses)

    def _clause(self) -> syntax.Clause:
        location, pattern = self.token.location, self.pattern()
        guard = self._header() if self.accept("when") else None
        self.expect_symbol("->")
        return syntax.Clause(pattern, guard, self.block(), location)

    def _for(self, keyword: Token) -> syntax.For:
        pattern = self.pattern(may_be_typed=True)
        source: syntax.Expression
        if self.token.kind.startswith("="):
            self.expect_symbol("=")
            first, direction = self._header(), self.token
            if not self.accept("downto"):
                self.expect("to", "'to' or 'downto'")
            step = syntax.Constant(-1, direction.location) if direction.kind == "downto" else None
            source = syntax.Range(first, step, self._header(), first.location)
        else:
            self.expect("in", "'in' or '='")
            source = self.range_from(self._header())
        if not (arrow := self.token).kind.startswith("->"):
            return syntax.For(pattern, source, self._loop_body(keyword), keyword.location)
        self.expect_symbol("->")
        body = syntax.Yield(self.block(), arrow.location)
        return syntax.For(pattern, source, body, keyword.location)

    def _loop_body(self, keyword: Token) -> syntax.Expression:
        self.expect("do")
        body = self.block()
        if self.is_from(keyword.margin):
            self.accept("done")
        return body
