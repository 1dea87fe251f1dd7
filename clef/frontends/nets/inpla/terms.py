"""From the syntax of terms and rules to the model of nets."""

from collections.abc import Callable, Iterator
from random import Random

from clef.frontends.nets.inpla.arithmetic import Calculator, Value, both
from clef.frontends.nets.inpla.syntax import Body, Choice, Node, RuleStatement
from clef.frontends.nets.inpla.tokens import Token
from clef.frontends.nets.showing import CONS, NIL
from clef.hypergraph.nets import (
    NUMBER,
    Agent,
    Attribute,
    Clause,
    Connection,
    Expression,
    Number,
    Rule,
    Side,
    Symbol,
    Term,
)


def is_structure(symbol: Symbol) -> bool:
    """A list or a tuple."""
    return symbol.name[0] in "(["


def nodes(*roots: Node) -> Iterator[Node]:
    """Each before its children, and from left to right."""
    pending = [*reversed(roots)]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)


class Vocabulary:
    """The agents and constants that have been named so far."""

    def __init__(self) -> None:
        self.symbols: dict[str, Symbol] = {}
        self.first_uses: dict[str, Token] = {}
        self.constants: dict[str, Value] = {}
        self.has_numbers = False

    def symbol(self, name: str, arity: int, token: Token) -> Symbol:
        if name not in self.symbols:
            self.symbols[name], self.first_uses[name] = _symbol(name, arity), token
        if (symbol := self.symbols[name]).arity != arity:
            first = self.first_uses[name]
            cause = f"`{name}` has arity {arity} at {token.location}, but {symbol.arity} at "
            blamed = first if token.location.is_in_prelude else token
            raise blamed.refusal(f"{cause}{first.location}")
        return symbol

    def is_constant(self, node: Node) -> bool:
        return node.kind == "agent" and not node.children and node.text in self.constants


def _symbol(name: str, arity: int) -> Symbol:
    if name == NIL or (not arity and not name[0].islower()):
        return Symbol(name, 0, name)
    if name == CONS:
        return Symbol(name, arity, "[", closing="]")
    opening = "(" if name[0] == "(" else f"{name}("
    principal_ports = 2 if (name, arity) == ("Merger", 1) else 1
    return Symbol(name, arity, opening, closing=")", principal_ports=principal_ports)


def _connections(
    vocabulary: Vocabulary,
    body: Body,
    wire: Callable[[Node], str | None],
    number: Callable[[Node], Expression],
) -> tuple[Connection, ...]:
    """`wire` gives None for an attribute."""
    done: list[Term] = []
    pending: list[Node | Symbol] = [end for pair in body.connections[::-1] for end in pair[::-1]]
    while pending:
        if isinstance(item := pending.pop(), Symbol):
            start = len(done) - item.arity
            done[start:] = [Agent(item, (*done[start:],))]
        elif item.kind == "agent" and not vocabulary.is_constant(item):
            pending.append(vocabulary.symbol(item.text, len(item.children), item.token))
            pending += reversed(item.children)
        elif item.kind == "percent":
            pending.append(vocabulary.symbol(f"%{item.text}", 0, item.token))
        elif item.kind == "int":
            raise item.token.refusal("`int` belongs only in the pair of a rule")
        elif item.kind == "name" and (name := wire(item)):
            done.append(name)
        else:
            vocabulary.has_numbers = True
            done.append(Number(number(item)))
    return (*zip(done[::2], done[1::2], strict=True),)


def net_of(
    vocabulary: Vocabulary, body: Body, wire: Callable[[str], str], random: Random
) -> tuple[Connection, ...]:
    known: dict[str, Value] = {}
    calculator = Calculator(vocabulary.constants, known, random)
    for name, node in body.definitions:
        known[name.text] = Value(calculator.constant(node))
    return _connections(
        vocabulary,
        body,
        lambda node: None if node.text in known else wire(node.text),
        calculator.constant,
    )


def rule_of(vocabulary: Vocabulary, statement: RuleStatement) -> Rule:
    computed = {*_names_in_expressions(statement.outcome)}
    sides = [_side(vocabulary, node, computed) for node in (statement.left, statement.right)]
    left, right = sorted(sides, key=_passivity)
    if left.symbol is None:
        raise statement.token.refusal("a rule needs an agent on at least one side")
    names = left.names + right.names
    attributes = {
        name: Value(Attribute(name))
        for side in sides
        for name in side.names
        if side.symbol is NUMBER or name in side.attributes
    }
    if repeated := [name for name in attributes if names.count(name) > 1]:
        raise statement.token.refusal(f"the attribute `{repeated[0]}` is declared twice")
    calculator = Calculator(vocabulary.constants, attributes)
    clauses = [
        _clause(vocabulary, guard, body, attributes, names)
        for guard, body in _flattened(calculator, statement.outcome)
    ]
    return Rule(left, right, (*clauses,), statement.token.location)


def _passivity(side: Side) -> int:
    """Functions come before data, and that before a wildcard."""
    return 2 if side.symbol is None else side.symbol is NUMBER or is_structure(side.symbol)


def _side(vocabulary: Vocabulary, node: Node, computed: set[str]) -> Side:
    if node.kind == "name":
        return Side(None, (node.text,))
    if node.kind == "int":
        vocabulary.has_numbers = True
        return Side(NUMBER, (node.text,))
    if node.kind != "agent" or vocabulary.is_constant(node):
        raise node.token.refusal("a side of a rule is an agent, `int` and a name, or a name")
    for port in node.children:
        if port.kind not in ("name", "int"):
            raise port.token.refusal("a port in a rule's pair is a name, or `int` and a name")
    return Side(
        vocabulary.symbol(node.text, len(node.children), node.token),
        tuple(port.text for port in node.children),
        # Inpla only warns of a port that is computed with and is not declared `int`.
        frozenset(p.text for p in node.children if p.kind == "int" or p.text in computed),
    )


def _names_in_expressions(outcome: Body | Choice) -> Iterator[str]:
    if isinstance(outcome, Choice):
        roots = [condition for condition, _ in outcome.arms if condition]
        for _, inner in outcome.arms:
            yield from _names_in_expressions(inner)
    else:
        roots = [node for _, node in outcome.definitions]
        for node in nodes(*(end for pair in outcome.connections for end in pair)):
            if node.kind == "operator":
                yield from (child.text for child in node.children if child.kind == "name")
    yield from (node.text for node in nodes(*roots) if node.kind == "name")


def _flattened(
    calculator: Calculator, outcome: Body | Choice
) -> list[tuple[Expression | None, Body]]:
    if isinstance(outcome, Body):
        return [(None, outcome)]
    clauses: list[tuple[Expression | None, Body]] = []
    for condition, inner in outcome.arms:
        within = _flattened(calculator, inner)
        if condition is None:
            return clauses + within
        # The condition is repeated in each inner clause, so it must give the same each time.
        if len(within) > 1 and any(node.token.kind == "rand" for node in nodes(condition)):
            raise condition.token.refusal("`rand` in a condition that has others under it")
        outer = calculator.condition(condition)
        clauses += [(outer if each is None else both(outer, each), body) for each, body in within]
    return clauses


def _clause(
    vocabulary: Vocabulary,
    guard: Expression | None,
    body: Body,
    attributes: dict[str, Value],
    names: tuple[str, ...],
) -> Clause:
    known, definitions = dict(attributes), list[tuple[str, Expression]]()
    calculator = Calculator(vocabulary.constants, known)
    for token, node in body.definitions:
        if token.text in names and token.text not in known:
            raise token.refusal(f"`{token.text}` is already the name of a port")
        name = f"{token.text}#{len(definitions)}" if token.text in known else token.text
        value = calculator.value(node)
        definitions.append((name, value.expression))
        known[token.text] = Value(Attribute(name), value.is_wrapped)
    connections = _connections(
        vocabulary,
        body,
        lambda node: None if node.text in known else node.text,
        lambda node: calculator.value(node).expression,
    )
    return Clause(guard, connections, (*definitions,))
