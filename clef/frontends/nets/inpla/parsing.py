"""From tokens to statements. Terms are read without recursion, so they may be of any depth."""

from collections.abc import Iterator
from typing import NamedTuple

from clef.frontends.nets.inpla.syntax import Body, Choice, Directive, Node, RuleStatement, Statement
from clef.frontends.nets.inpla.tokens import Token, tokens_of
from clef.frontends.nets.showing import CONS, NIL
from clef.hypergraph.inputs import Text
from clef.hypergraph.limits import INPLA_CONDITIONS

# Inpla's own order, which is not C's: equality is looser than `&&` and `||`, and those are level.
_INFIX = {":": 1, "==": 2, "!=": 2, "&&": 3, "||": 3, "<": 5, "<=": 5, ">": 5, ">=": 5}
_INFIX |= {"+": 6, "-": 6, "*": 7, "/": 7, "%": 7}
_PREFIX = {"!": 4, "-": 8}
_BRACKET = 0


class _Open(NamedTuple):
    """An operator or a bracket, whose operands are those from `start` on."""

    token: Token
    strength: int
    start: int


def tuple_name(arity: int) -> str:
    return f"({',' * (arity - 1)})"


def _applied(head: Token, parts: list[Node]) -> Node:
    """What `head` makes of the terms in its brackets."""
    match head.kind:
        case "[":
            whole = Node("agent", NIL, head)
            for part in reversed(parts):
                whole = Node("agent", CONS, head, (part, whole))
            return whole
        case "(" if len(parts) == 1:
            return parts[0]
        case "(":
            return Node("agent", tuple_name(len(parts)), head, (*parts,))
        case "rand" if len(parts) != 1:
            raise head.refusal("`rand` takes one argument")
        case "rand":
            return Node("operator", "rand", head, (*parts,))
    return Node("agent", head.text, head, (*parts,))


def _closer(head: Token) -> str:
    return "]" if head.kind in ("[", "|") else ")"


class Parser:
    def __init__(self, source: Text) -> None:
        self._tokens, self._at = tokens_of(source), 0

    def statements(self) -> Iterator[Statement]:
        while self._next.kind != "ending":
            if not self._accept(";"):
                statement = self._directive() or self._rule_or_net()
                self._expect(";")
                yield statement

    @property
    def _next(self) -> Token:
        return self._tokens[self._at]

    def _accept(self, *kinds: str) -> Token | None:
        if (token := self._next).kind not in kinds:
            return None
        self._at += 1
        return token

    def _expect(self, *kinds: str, wanted: str = "") -> Token:
        if token := self._accept(*kinds):
            return token
        raise self._next.instead_of(wanted or " or ".join(f"`{kind}`" for kind in kinds))

    # Statements

    def _directive(self) -> Directive | None:
        token = self._next
        if token.kind == "name" and self._tokens[self._at + 1].kind in ("name", ";"):
            return Directive("show", token, self._names())
        if self._accept("prnat"):
            return Directive("prnat", token, (self._expect("name", wanted="a name"),))
        if self._accept("free"):
            return Directive("free ifce" if self._accept("ifce") else "free", token, self._names())
        if self._accept("use"):
            return Directive("use", token, (self._expect("string", wanted="a file's name"),))
        if self._accept("const"):
            name = self._expect("agent", wanted="a name that starts with a capital")
            self._expect("=")
            return Directive("const", token, (name,), self._term())
        if self._accept("ifce", "exit"):
            return Directive("ifce" if token.kind == "ifce" else "exit", token)
        if token.kind == "memstat":
            raise token.refusal("`memstat` is not supported: it reports on Inpla's own heap")
        return None

    def _names(self) -> tuple[Token, ...]:
        names = []
        while name := self._accept("name"):
            names.append(name)
        return (*names,)

    def _rule_or_net(self) -> RuleStatement | Body:
        if (token := self._next).kind in ("let", "{", "<<"):
            return self._body()
        left = self._term()
        if not self._accept("><"):
            return self._body(left)
        right = self._term()
        if self._next.kind == "|":
            return RuleStatement(left, right, self._outcome(0, may_guard=True), token)
        self._expect("=>", wanted="`=>` or a guard")
        return RuleStatement(left, right, self._outcome(0, may_guard=False), token)

    def _outcome(self, depth: int, *, may_guard: bool) -> Body | Choice:
        INPLA_CONDITIONS.require(depth, self._next.location)
        arms: list[tuple[Node | None, Body | Choice]] = []
        while may_guard and (not arms or arms[-1][0]) and self._accept("|"):
            condition = None if self._accept("_") else self._term()
            self._expect("=>")
            arms.append((condition, self._outcome(depth + 1, may_guard=True)))
        if arms:
            return Choice((*arms,))
        while self._accept("if"):
            condition = self._term()
            self._expect("then")
            arms.append((condition, self._outcome(depth + 1, may_guard=False)))
            self._expect("else")
        last = Body(()) if self._next.kind in (";", "else") else self._body()
        return Choice((*arms, (None, last))) if arms else last

    def _body(self, first: Node | None = None) -> Body:
        definitions = []
        if opening := not first and self._accept("let", "{"):
            while not self._accept("in" if opening.kind == "let" else "}"):
                definitions.append(self._definition())
                self._accept(";")
        connections = [self._connection(first)]
        while self._accept(","):
            connections.append(self._connection())
        if opening and opening.kind == "let":
            self._expect("end")
        elif not opening and self._accept("where"):
            while self._next.kind == "name":
                definitions.append(self._definition())
        return Body((*connections,), (*definitions,))

    def _definition(self) -> tuple[Token, Node]:
        name = self._expect("name", wanted="a name")
        self._expect("=")
        return name, self._term()

    def _connection(self, first: Node | None = None) -> tuple[Node, Node]:
        results = []
        if first or self._next.kind != "<<":
            first = first or self._term()
            if self._accept("~"):
                return first, self._term()
            if self._next.kind not in (",", "<<"):
                raise self._next.instead_of("`~` or `<<`")
            results = self._terms(first)
        self._expect("<<")
        head = self._expect("name", "agent", wanted="an agent")
        self._expect("(")
        arguments = self._terms(self._term())
        self._expect(")")
        if head.text == "Merger":
            arguments = [_applied(head._replace(kind="("), arguments)]
        elif head.text == "Append":
            arguments[:2] = reversed(arguments[:2])
        return _applied(head, results + arguments[:-1]), arguments[-1]

    # Terms and expressions

    def _terms(self, first: Node) -> list[Node]:
        terms = [first]
        while self._accept(","):
            terms.append(self._term())
        return terms

    def _term(self) -> Node:
        operands, opened = list[Node](), list[_Open]()
        while True:
            operands.append(self._operand(opened, len(operands)))
            if not self._after_operand(operands, opened):
                return operands[0]

    def _operand(self, opened: list[_Open], start: int) -> Node:
        """The next that has no parts. What opens before it is added to `opened`."""
        while True:
            token = self._expect(
                "name", "agent", "number", "(", "[", "int", "%", "rand", *_PREFIX, wanted="a term"
            )
            match token.kind:
                case "number":
                    return Node("number", token.text, token)
                case "int":
                    return Node("int", self._expect("name", wanted="a name").text, token)
                case "%":
                    agent = self._expect("name", "agent", wanted="an agent")
                    return Node("percent", agent.text, token)
                case "name" | "agent" if not self._accept("("):
                    return Node("name" if token.kind == "name" else "agent", token.text, token)
                case "rand":
                    self._expect("(")
            if token.kind not in _PREFIX and self._accept(_closer(token)):
                return _applied(token, [])
            opened.append(_Open(token, _PREFIX.get(token.kind, _BRACKET), start))

    def _after_operand(self, operands: list[Node], opened: list[_Open]) -> bool:
        """Close all that can be closed. It gives whether another operand must follow."""
        while True:
            strength = _INFIX.get(self._next.kind, _BRACKET)
            groups_right = self._next.kind == ":"
            while opened and opened[-1].strength >= max(1, strength + groups_right):
                token, _, start = opened.pop()
                operands[start:] = [_operated(token, operands[start:])]
            if strength:
                opened.append(_Open(self._expect(*_INFIX), strength, len(operands) - 1))
                return True
            if not opened:
                return False
            head, _, start = opened[-1]
            if head.kind == "[" and len(operands) == start + 1 and (bar := self._accept("|")):
                opened[-1] = _Open(bar, _BRACKET, start)
                return True
            if head.kind == "|":
                self._expect("]")
                operands[start:] = [_operated(head, operands[start:])]
            elif self._expect(",", _closer(head)).kind == ",":
                return True
            else:
                operands[start:] = [_applied(head, operands[start:])]
            opened.pop()


def _operated(operator: Token, parts: list[Node]) -> Node:
    if operator.kind in (":", "|"):
        return Node("agent", CONS, operator, (*parts,))
    return Node("operator", operator.kind, operator, (*parts,))
