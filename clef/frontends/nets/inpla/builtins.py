"""Inpla's built-in agents, as ordinary rules for the symbols that a program has."""

from collections.abc import Iterator, Sequence
from functools import cache

from clef.frontends.nets.inpla.parsing import Parser, tuple_name
from clef.frontends.nets.inpla.syntax import Node, RuleStatement
from clef.frontends.nets.inpla.terms import Vocabulary, is_structure, rule_of
from clef.hypergraph.errors import PRELUDE, Location
from clef.hypergraph.inputs import Text
from clef.hypergraph.nets import (
    NUMBER,
    Agent,
    Attribute,
    Clause,
    Connection,
    Number,
    Rule,
    Side,
    Symbol,
    Term,
)

type Pair = frozenset[Symbol | None]

# What `free` connects a wire to.
FREED = Symbol("<freed>", 0, "<freed>")

_LOCATION = Location(f"{PRELUDE}inpla")

# A rule comes after those that bring in its left agent. `Merger` is here only for the certificate
# to report: no model with one principal port can run it.
_FUNCTIONS = """
Append(whole, back) >< [] => whole ~ back;
Append(whole, back) >< head:tail => whole ~ head:rest, Append(rest, back) ~ tail;
Zip(pairs, firsts) >< [] => pairs ~ [], Eraser ~ firsts;
Zip(pairs, firsts) >< head:tail => _Zip(pairs, head, tail) ~ firsts;
_Zip(pairs, second, seconds) >< [] => pairs ~ [], Eraser ~ second:seconds;
_Zip(pairs, second, seconds) >< head:tail => pairs ~ (head, second):rest, Zip(rest, tail) ~ seconds;
Map(images, function) >< [] => images ~ [], Eraser ~ function;
Map(images, function) >< head:tail =>
    images ~ image:rest, Dup(now, later) ~ function, now ~ (image, head), Map(rest, later) ~ tail;
Merger(merged) >< [] => merged ~ [];
Merger(merged) >< head:tail => merged ~ head:rest, Merger(rest) ~ tail;
""" + "".join(
    f"{name}(result, m) >< (int n) => _{name}(result, n) ~ m;\n"
    f"_{name}(result, int n) >< (int m) => result ~ m {sign} n;\n"
    for name, sign in {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "Mod": "%"}.items()
)


@cache
def _functions() -> list[RuleStatement]:
    statements = Parser(Text(_LOCATION.file, _FUNCTIONS)).statements()
    return [each for each in statements if isinstance(each, RuleStatement)]


def pair_of(rule: Rule) -> Pair:
    return frozenset([rule.left.symbol, rule.right.symbol])


def _matches(node: Node, symbol: Symbol | None) -> bool:
    if node.kind == "int" or symbol is None:
        return symbol is NUMBER
    return (node.text, len(node.children)) == (symbol.name, symbol.arity)


def is_structural(symbol: Symbol | None) -> bool:
    """Whether it has a rule with every agent."""
    return symbol is FREED or (
        symbol is not None and (symbol.name, symbol.arity) in (("Dup", 2), ("Eraser", 0))
    )


def is_built_in(one: Symbol, other: Symbol) -> bool:
    return (one is other and is_structure(one)) or any(
        is_structural(left)
        or any(_matches(rule.left, left) and _matches(rule.right, right) for rule in _functions())
        for left, right in ((one, other), (other, one))
    )


def built_in_rules(vocabulary: Vocabulary, taken: set[Pair]) -> list[Rule]:
    """Those for pairs that are not `taken`. The vocabulary gains the agents that they need."""
    # A program's constants are no part of these rules.
    vocabulary.constants = {}
    rules, taken = list[Rule](), set(taken)
    for rule in _candidates(vocabulary, taken):
        if pair_of(rule) not in taken:
            taken.add(pair_of(rule))
            rules.append(rule)
    return rules


def _candidates(vocabulary: Vocabulary, taken: set[Pair]) -> Iterator[Rule]:
    symbols = vocabulary.symbols
    for name in [name for name in symbols if name[0] == "%"]:
        yield _application(vocabulary, symbols[name])
    for statement in _functions():
        left, right = symbols.get(statement.left.text), statement.right
        partner = NUMBER if right.kind == "int" else symbols.get(right.text)
        is_taken = partner is not None and frozenset([left, partner]) in taken
        if left and _matches(statement.left, left) and not is_taken:
            yield rule_of(vocabulary, statement)
    yield from (_annihilation(symbol) for symbol in symbols.values() if is_structure(symbol))
    partners = [*symbols.values(), *[NUMBER] * vocabulary.has_numbers]
    # Where two of these meet, the one with fewer ports decides.
    for symbol in (symbols.get(name) for name in (FREED.name, "Eraser", "Dup")):
        if symbol and is_structural(symbol):
            make = _duplication if symbol.arity else _erasure
            yield from (make(symbol, partner) for partner in partners)


def _side(symbol: Symbol, prefix: str) -> Side:
    count = 1 if symbol is NUMBER else symbol.arity
    return Side(symbol, tuple(f"{prefix}{at}" for at in range(count)))


def _rule(left: Side, right: Side, connections: Sequence[Connection]) -> Rule:
    clauses = (Clause(None, (*connections,)),)
    return Rule(left, right, clauses, _LOCATION, is_counted=left.symbol is not FREED)


def _annihilation(symbol: Symbol) -> Rule:
    left, right = _side(symbol, "x"), _side(symbol, "y")
    return _rule(left, right, [*zip(left.names, right.names, strict=True)])


def _erasure(eraser: Symbol, partner: Symbol) -> Rule:
    right = _side(partner, "x")
    ports = right.names[: partner.arity]
    return _rule(Side(eraser, ()), right, [(Agent(eraser), port) for port in ports])


def _duplication(duplicator: Symbol, partner: Symbol) -> Rule:
    if partner is duplicator:
        return _annihilation(duplicator)
    left, right = _side(duplicator, "copy"), _side(partner, "x")
    if partner is NUMBER:
        number = Number(Attribute(right.names[0]))
        return _rule(left, right, [(copy, number) for copy in left.names])
    firsts, seconds = _side(partner, "y").names, _side(partner, "z").names
    copies = zip(left.names, (Agent(partner, firsts), Agent(partner, seconds)), strict=True)
    parts = zip(firsts, seconds, right.names, strict=True)
    return _rule(left, right, [*copies, *((Agent(duplicator, (y, z)), x) for y, z, x in parts)])


def _application(vocabulary: Vocabulary, percent: Symbol) -> Rule:
    """`%f` meets a pair of the ports for an `f`, and of what that is to meet."""
    token = vocabulary.first_uses[percent.name]
    name = percent.name[1:]
    for statement in _functions():
        if statement.left.text == name and name not in vocabulary.symbols:
            vocabulary.symbol(name, len(statement.left.children), token)
    if name == "Dup" and name not in vocabulary.symbols:
        vocabulary.symbol(name, 2, token)
    function = vocabulary.symbols.get(name)
    if not function or not function.arity:
        raise token.refusal(f"`%` needs an agent that has ports, and `{name}` is not one")
    ports: tuple[Term, ...] = ("ports",)
    connections: list[Connection] = []
    if function.arity > 1:
        ports = _side(function, "x").names
        bundle = vocabulary.symbol(tuple_name(function.arity), function.arity, token)
        connections.append((Agent(bundle, ports), "ports"))
    pair = Side(vocabulary.symbol(tuple_name(2), 2, token), ("ports", "argument"))
    return _rule(Side(percent, ()), pair, [*connections, (Agent(function, ports), "argument")])
