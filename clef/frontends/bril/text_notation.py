"""Bril's text notation."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from clef.frontends.bril.literals import (
    Literal,
    Numeral,
    applied_type,
    constant,
    named_type,
    unsupported,
)
from clef.frontends.bril.syntax import BrilType, Instruction, Label, Procedure
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.headroom import headroom

# Bril reserves no word, so `const`, `true` and `ptr` are names here and get their meaning later.
_GRAMMAR = r"""
start: (procedure | STRUCTURE | IMPORT)*
procedure: FUNCTION parameters [":" type] "{" (label | assignment | effect)* "}"
parameters: ("(" (parameter ("," parameter)*)? ")")?
parameter: NAME ":" type
type: NAME ("<" type ">")?

label: LABEL ":"
assignment: NAME [":" type] "=" NAME (NAME | FUNCTION | LABEL | NUMBER | CHARACTER)* ";"
effect: NAME (NAME | FUNCTION | LABEL)* ";"

NAME: /[A-Za-z_%][A-Za-z0-9_%.]*/
FUNCTION: "@" NAME
LABEL: "." NAME
NUMBER: /[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
CHARACTER: /'(\\[0abtnvfr]|.)'/
STRUCTURE.-1: /struct\s[^{}]*\{[^{}]*\}/
IMPORT.-1: /from\s*"[^"]*"[^;]*;/

%ignore /\s+/
%ignore /#.*/
"""
_ESCAPES = dict(zip("0abtnvfr", "\0\a\b\t\n\v\f\r", strict=True))
_TERMINALS = {
    "NAME": "a name", "FUNCTION": "a @function", "LABEL": "a .label", "NUMBER": "a number",
    "CHARACTER": "a character", "LPAR": "'('", "RPAR": "')'", "LBRACE": "'{'", "RBRACE": "'}'",
    "LESSTHAN": "'<'", "MORETHAN": "'>'", "COLON": "':'", "COMMA": "','", "EQUAL": "'='",
    "SEMICOLON": "';'",
}  # fmt: skip


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


@headroom()
def parse_text(text: str, file: str) -> list[Procedure]:
    reader = _Reader(file)
    try:
        declarations: list[Any] = _parser().parse(text).children
    except UnexpectedCharacters as error:
        location = Location(file, error.line, error.column)
        raise Refusal(f"syntax error: unexpected character {error.char!r}", location) from None
    except UnexpectedToken as error:
        found = "the end of the file" if error.token.type == "$END" else repr(str(error.token))
        *others, last = [word for name, word in _TERMINALS.items() if name in error.accepts]
        expected = f"{', '.join(others)} or {last}" if others else last
        cause = f"syntax error: expected {expected}, but found {found}"
        raise Refusal(cause, reader.place(error.token)) from None
    # These come first, because they explain names that would otherwise be unknown.
    for each in declarations:
        if isinstance(each, Token):
            names = ("struct", "struct") if each.type == "STRUCTURE" else ("import", "from")
            raise unsupported(*names, reader.place(each))
    return [reader.procedure(*each.children) for each in declarations]


class _Reader:
    """Each method is named for a rule of the grammar, and takes that rule's children."""

    def __init__(self, file: str) -> None:
        self.file = file

    def place(self, token: Token) -> Location:
        return Location(self.file, token.line or 0, token.column or 0)

    def _read(self, tree: Tree[Token] | None) -> Any:
        if tree is None:
            return None
        rule: Callable[..., Any] = getattr(self, tree.data)
        return rule(*tree.children)

    def procedure(
        self, name: Token, parameters: Tree[Token], returns: Tree[Token] | None, *body: Tree[Token]
    ) -> Procedure:
        signature = self._read(parameters), self._read(returns)
        return Procedure(name[1:], *signature, tuple(map(self._read, body)), self.place(name))

    def parameters(self, *each: Tree[Token]) -> tuple[tuple[str, BrilType], ...]:
        return tuple(map(self._read, each))

    def parameter(self, name: Token, type_: Tree[Token]) -> tuple[str, BrilType]:
        return str(name), self._read(type_)

    def type(self, name: Token, inner: Tree[Token] | None = None) -> BrilType:
        nested: list[Any] = [name, inner]
        while isinstance(nested[-1], Tree):
            nested[-1:] = nested[-1].children
        *around, innermost = filter(None, nested)
        type_ = named_type(str(innermost), self.place(innermost))
        for each in reversed(around):
            type_ = applied_type(str(each), type_, self.place(each))
        return type_

    def label(self, name: Token) -> Label:
        return Label(name[1:], self.place(name))

    def effect(self, op: Token, *operands: Token) -> Instruction:
        return self._operation(op, self.place(op), None, None, operands)

    def assignment(
        self, dest: Token, annotation: Tree[Token] | None, op: Token, *operands: Token
    ) -> Instruction:
        location, declared = self.place(dest), self._read(annotation)
        if op != "const":
            return self._operation(op, location, str(dest), declared, operands)
        if len(operands) != 1:
            raise Refusal(f"const takes 1 literal, not {len(operands)}", location)
        type_, value = constant(self._literal(operands[0]), declared, location)
        return Instruction("const", location, str(dest), type_, value=value)

    def _operation(
        self,
        op: Token,
        location: Location,
        dest: str | None,
        declared: BrilType | None,
        operands: Sequence[Token],
    ) -> Instruction:
        names: dict[str, list[str]] = {"NAME": [], "FUNCTION": [], "LABEL": []}
        for operand in operands:
            if operand.type not in names:
                cause = f"only const takes a literal; put {operand} in a variable for {op}"
                raise Refusal(cause, self.place(operand))
            names[operand.type].append(str(operand) if operand.type == "NAME" else operand[1:])
        args, funcs, labels = map(tuple, names.values())
        return Instruction(str(op), location, dest, declared, args, funcs, labels)

    def _literal(self, token: Token) -> Literal:
        if token.type == "NUMBER":
            # An integer has no negative zero, even where it is to become a float.
            return Numeral("0" if set(token) == {"-", "0"} else str(token))
        if token.type == "CHARACTER":
            return token[1] if len(token) == len("'x'") else _ESCAPES[token[2]]
        if token in ("true", "false"):
            return str(token) == "true"
        if token == "nullptr":
            raise unsupported("struct", "nullptr", self.place(token))
        raise Refusal(f"const takes a literal, not '{token}'", self.place(token))
