"""Expressions that can be arguments: names, literals, brackets, and what is attached to them."""

from abc import ABC, abstractmethod
from dataclasses import replace
from enum import Enum, auto

from clef.frontends.clef import syntax
from clef.frontends.clef.parsing.patterns import CONSTANTS, PatternParser
from clef.frontends.clef.parsing.tokens import (
    CLOSERS,
    END,
    INTERPOLATION,
    NAME,
    PREFIX,
    HoleTokens,
    Token,
)

ATOM_STARTS = CONSTANTS | {NAME, INTERPOLATION, PREFIX, "(", "[", "[|", "{", "begin", "_"}

# Even a name in backticks cannot hold two of them.
_SHORTHAND_PARAMETER = "``_``"
_BUILDERS = ("seq", "async", "query")


class Enclosure(Enum):
    """What ends a block, which decides how much freedom its lines have."""

    LAYOUT = auto()  # a line further left
    DELIMITER = auto()  # the same, but nothing around could take an operator that hangs far out
    BRACKETS = auto()  # only its closer: each line that continues nothing is a new statement


class AtomParser(PatternParser, ABC):
    @abstractmethod
    def expression(self) -> syntax.Expression: ...

    @abstractmethod
    def operand(self) -> syntax.Expression: ...

    @abstractmethod
    def block(self, enclosure: Enclosure = Enclosure.LAYOUT) -> syntax.Expression: ...

    @abstractmethod
    def statements(self, enclosure: Enclosure) -> list[syntax.Statement]: ...

    def atom(self, is_argument: bool = False) -> syntax.Expression:
        start = self.token
        result = self._primary(is_argument)
        # As in F#, `f (a)(b)` and `f (a)[b]` each give `f` two arguments.
        takes_brackets = not (is_argument and start.kind in ("(", "[", "[|", *CONSTANTS))
        length = 0
        while True:
            token = self.token
            if token.kind == "." and self.operator_continues():
                result, takes_brackets = self._after_dot(result), True
            elif token.is_spaced or not takes_brackets:
                return result
            elif token.kind == "(":
                result = syntax.Apply(result, (self._parenthesized(),), start.location)
                takes_brackets = not is_argument or self.token.kind == "["
            elif token.kind == "[" and self._is_at_index():
                result = self._index(result)
            elif isinstance(result, syntax.Name | syntax.Dot) and self.is_at_type_arguments():
                result = syntax.TypeApplication(result, self.type_arguments(), start.location)
            else:
                return result
            self.limit_chain(length := length + 1)

    def _primary(self, is_argument: bool) -> syntax.Expression:
        token = self.token
        kind = token.kind
        if kind == NAME:
            path = self.path("a name")
            may_build = len(path) == 1 and (not is_argument or token.text in _BUILDERS)
            if self.token.kind == "{" and may_build and self.continues() and not self._is_record():
                return self._computation(token.text, token)
            return syntax.Name(path, token.location)
        if kind in CONSTANTS:
            return self.constant()
        if kind in ("(", "begin"):
            return self._parenthesized()
        if kind in ("[", "[|"):
            return self._collection()
        if kind == "{":
            return self._record() if self._is_record() else self._bare_range()
        if kind == INTERPOLATION:
            parts = tuple(p if isinstance(p, str) else self._hole(p) for p in token.parts)
            return syntax.Interpolation(parts, self.advance().location)
        if kind == PREFIX:
            layout = self.enter()
            self.advance()
            operand = self.atom(is_argument)
            self.leave(layout)
            return syntax.Prefix(token.text, operand, token.location)
        if kind == "_" and self.peek().kind == ".":
            self.token = replace(token, kind=NAME, text=_SHORTHAND_PARAMETER)
            parameter = syntax.NamePattern((_SHORTHAND_PARAMETER,), None, token.location)
            return syntax.Lambda((parameter,), self.atom(), token.location)
        raise self.expected("an expression")

    def _after_dot(self, value: syntax.Expression) -> syntax.Expression:
        self.advance()
        if self.token.kind == "[":
            return self._index(value)
        name = self.expect(NAME, "a name or '[' after '.'")
        return syntax.Dot(value, name.text, name.location)

    def _is_at_index(self) -> bool:
        """`f[]`, `f[a; b]` and `f[for ...]` cannot be indices, so they are arguments."""
        position, end = self.position + 1, self.token.closer
        if self.tokens[position].kind in ("]", "for", "yield", "yield!"):
            return False
        while position < end and self.tokens[position].kind != ";":
            position = (self.tokens[position].closer or position) + 1
        return position >= end

    def _index(self, value: syntax.Expression) -> syntax.Expression:
        opened = self.open()
        result: syntax.Expression
        first = None if self.token.kind in ("..", "*") else self.expression()
        if first is None and self.accept("*"):
            result = syntax.Slice(value, None, None, value.location)
        elif first is None or self.token.kind == "..":
            self.advance()
            if self.token.kind == "^":
                raise self.unsupported(self.token, "indices from the end ('^')")
            last = None if self.token.kind == "]" else self.expression()
            result = syntax.Slice(value, first, last, value.location)
        else:
            result = syntax.Index(value, first, value.location)
        self.close(opened)
        return result

    def operator_name(self) -> str | None:
        """Takes `(+)` or the like, if that comes next."""
        if self.token.kind != "(" or self.token.closer != self.position + 2:
            return None
        operator = self.peek()
        if not operator.precedence and operator.kind not in (PREFIX, ":="):
            return None
        for _ in range(3):
            self.advance()
        return operator.text

    def _parenthesized(self) -> syntax.Expression:
        location = self.token.location
        if operator := self.operator_name():
            return syntax.Name((operator,), location)
        opener, _ = opened = self.open()
        result: syntax.Expression
        if self.token.kind == CLOSERS[opener.kind]:
            result = syntax.Constant(None, location)
        elif self.token.kind == "|":
            raise self.unsupported(self.token, "active patterns")
        elif self.token.kind == "^":
            raise self.unsupported(self.token, "member constraints")
        else:
            result = self.block(Enclosure.DELIMITER)
        self.close(opened)
        return result

    def range_from(self, first: syntax.Expression) -> syntax.Expression:
        """The range that starts with this, if it does start one."""
        if not self.accept(".."):
            return first
        second = self.expression()
        if self.accept(".."):
            return syntax.Range(first, second, self.expression(), first.location)
        return syntax.Range(first, None, second, first.location)

    def _contents(self) -> list[syntax.Statement]:
        """Of a list, an array or a computation."""
        if self.token.kind in ("]", "|]", "}"):
            return []
        statements = self.statements(Enclosure.BRACKETS)
        if self.token.kind != "..":
            return statements
        if statements[1:]:
            raise self.error(self.token, "a range among other elements needs 'yield!' before it")
        return [self.range_from(sequence(statements))]

    def _collection(self) -> syntax.Expression:
        opener, _ = opened = self.open()
        statements = self._contents()
        self.close(opened)
        is_array = opener.kind == "[|"
        if all(map(_is_one_value, statements)):
            elements = tuple(sequence([each]) for each in statements)
            return syntax.Collection(is_array, elements, opener.location)
        return syntax.Comprehension(is_array, sequence(statements), opener.location)

    def _computation(self, builder: str, start: Token) -> syntax.Computation:
        opened = self.open()
        statements = self._contents() or [syntax.Constant(None, self.token.location)]
        if builder == "query" and self.token.kind == "in":
            raise self.unsupported(self.token, "joins (write another 'for' and a 'where')")
        self.close(opened)
        body = _query_body(statements) if builder == "query" else sequence(statements)
        return syntax.Computation(builder, body, start.location)

    def _bare_range(self) -> syntax.Expression:
        opener = self.token
        result = self._computation("seq", opener)
        if not isinstance(result.body, syntax.Range):
            message = "expected a record's fields, as in { X = 1 }, or 'seq' before this '{'"
            raise self.error(opener, message)
        return result

    def _is_record(self) -> bool:
        if self.is_at_field(1):
            return True
        position = self.position + 1
        while (token := self.tokens[position]).kind in ATOM_STARTS or token.kind == ".":
            position = (token.closer or position) + 1
        return token.kind == "with"

    def _record(self) -> syntax.Record:
        opener, _ = opened = self.open()
        original = None
        if not self.is_at_field():
            original = self.expression()
            self.expect("with")
        self.is_in_record = True
        if not (fields := self.items(self._field_value, "}")):
            raise self.expected("the name of a field")
        self.close(opened)
        return syntax.Record(original, fields, opener.location)

    def _field_value(self) -> syntax.FieldValue:
        location, path = self.token.location, self.path("the name of a field")
        self.expect_symbol("=")
        value = self.operand()
        if self.token.kind == "=" or _has_swallowed_field(value):
            message = "the fields of a record are separated by ';', or line up one below another"
            raise self.source.error(location, message, len(path[0]))
        return syntax.FieldValue(path, value, location)

    def _hole(self, hole: HoleTokens) -> syntax.Hole:
        layout, outside = self.enter(), (self.tokens, self.position, self.token)
        self.tokens, self.position, self.token = hole.tokens, 0, hole.tokens[0]
        self.clear_layout()
        location, value = self.token.location, self.block(Enclosure.DELIMITER)
        self.expect(END, "'}'")
        self.tokens, self.position, self.token = outside
        self.leave(layout)
        return syntax.Hole(value, hole.specifier, hole.alignment, hole.format, location)


def sequence(statements: list[syntax.Statement]) -> syntax.Expression:
    result = statements[-1]
    assert not isinstance(result, syntax.Let | syntax.LetBang)
    if len(statements) == 1:
        return result
    return syntax.Block(tuple(statements[:-1]), result, statements[0].location)


def _has_swallowed_field(value: syntax.Expression) -> bool:
    """`{ X = 1, Y = 2 }` would be one field, of a pair whose second half is a comparison."""
    match value:
        case syntax.Tuple((*_, syntax.Infix("=", syntax.Name((name,))))):
            return name[0].isupper()
    return False


def _is_one_value(statement: syntax.Statement) -> bool:
    pending = [statement]
    while pending:
        match each := pending.pop():
            case syntax.If(_, then, otherwise):
                if otherwise is None:
                    return False
                pending += [then, otherwise]
            case syntax.Match(_, clauses):
                pending += [clause.body for clause in clauses]
            case syntax.Constant(None) if each is not statement:
                return False
            case (
                syntax.Let() | syntax.LetBang() | syntax.Block() | syntax.For() | syntax.While()
                | syntax.Yield() | syntax.YieldFrom() | syntax.Do() | syntax.Range()
            ):  # fmt: skip
                return False
    return True


def _query_body(statements: list[syntax.Statement]) -> syntax.Expression:
    """Moves what follows each `for` into it."""
    pending = statements[::-1]
    loops: list[tuple[list[syntax.Statement], syntax.For]] = []
    current: list[syntax.Statement] = []
    while pending:
        if isinstance(each := pending.pop(), syntax.For):
            loops.append((current, each))
            current, body = [], each.body
            pending += (
                [body.result, *body.statements[::-1]] if isinstance(body, syntax.Block) else [body]
            )
        else:
            current.append(each)
    for before, loop in reversed(loops):
        current = [*before, replace(loop, body=sequence(current))]
    return sequence(current)
