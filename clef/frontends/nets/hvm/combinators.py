"""The rules of HVM2's agents, one for each interaction that it counts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

from clef.frontends.nets.hvm import arithmetic
from clef.frontends.nets.hvm.numbers import TAG_BITS, U24
from clef.frontends.nets.hvm.parsing import (
    CONSTRUCTOR,
    DUPLICATOR,
    ERASER,
    HOLDING,
    OPERATOR,
    SWITCH,
    Definition,
)
from clef.hypergraph.errors import Location
from clef.hypergraph.nets import (
    NUMBER,
    Agent,
    Attribute,
    Call,
    Clause,
    Connection,
    Fault,
    Number,
    Rule,
    Side,
    Symbol,
    System,
    Term,
)

# Of two nodes, the earlier is on the left of their rule.
_NODES = DUPLICATOR, OPERATOR, HOLDING, SWITCH, CONSTRUCTOR
_PARTNER = "@partner"  # no variable of a book can have this name
_ARRIVING = Attribute("n")


def body_of(definition: Definition, root: str) -> tuple[Connection, ...]:
    return (definition.root, root), *definition.pairs


def system_of(definitions: Sequence[Definition], location: Location) -> System:
    literals = [value for definition in definitions for value in definition.literals]
    needed = {node for definition in definitions for node in definition.nodes}
    if literals:
        needed |= {HOLDING} if OPERATOR in needed else set()
        needed |= {CONSTRUCTOR} if SWITCH in needed else set()
    nodes = [node for node in _NODES if node in needed]
    named = {name for definition in definitions for name in definition.references}
    referred = [definition for definition in definitions if definition.name in named]
    references = [definition.symbol for definition in referred]
    copying = _with_duplicators(definitions)

    rules = [_between(*pair, location) for pair in combinations_with_replacement(nodes, 2)]
    rules += [_spread(node, Side(ERASER, ()), Agent(ERASER), location) for node in nodes]
    rules += [_with_number(node, literals, location) for node in nodes if literals]
    for definition in referred:
        rules += _of_reference(definition, DUPLICATOR in needed, definition.name not in copying)
    return System(
        (*nodes, ERASER, *references),
        (*rules,),
        inert=frozenset([ERASER, NUMBER, *references]),
        affine=frozenset(each.symbol for each in referred if each.name not in copying),
        expected={
            node: CONSTRUCTOR if node is CONSTRUCTOR else NUMBER
            for node in nodes
            if literals or node is CONSTRUCTOR
        },
    )


def _with_duplicators(definitions: Sequence[Definition]) -> set[str]:
    """Those that hold one, or refer to one that does."""
    users = defaultdict(list)
    for definition in definitions:
        for name in definition.references:
            users[name].append(definition.name)
    pending = [definition.name for definition in definitions if DUPLICATOR in definition.nodes]
    found = set()
    while pending:
        found.add(name := pending.pop())
        pending += users.pop(name, ())
    return found


def _always(*connections: Connection) -> tuple[Clause]:
    return (Clause(None, connections),)


def _node(symbol: Symbol, first: Term, second: Term) -> Agent:
    return Agent(symbol, (first, second))


def _between(left: Symbol, right: Symbol, location: Location) -> Rule:
    """Nodes of one label annihilate, and others pass through each other."""
    one, other = (OPERATOR if symbol is HOLDING else symbol for symbol in (left, right))
    if one is other:
        clauses = _always(("a", "c"), ("b", "d"))
    else:
        clauses = _always(
            (_node(other, "w", "x"), "a"),
            (_node(other, "y", "z"), "b"),
            (_node(one, "w", "y"), "c"),
            (_node(one, "x", "z"), "d"),
        )
    return Rule(Side(left, ("a", "b")), Side(right, ("c", "d")), clauses, location)


def _spread(node: Symbol, leaf: Side, copy: Term, location: Location) -> Rule:
    return Rule(Side(node, ("a", "b")), leaf, _always((copy, "a"), (copy, "b")), location)


def _with_number(node: Symbol, literals: Sequence[int], location: Location) -> Rule:
    left, right = Side(node, ("a", "b")), Side(NUMBER, (_ARRIVING.name,))
    clauses: tuple[Clause, ...]
    if node is OPERATOR:
        clauses = _always((_node(HOLDING, Number(_ARRIVING), "b"), "a"))
    elif node is HOLDING:
        left = left._replace(attributes=frozenset("a"))
        result = Call(arithmetic.operation(literals), (Attribute("a"), _ARRIVING))
        clauses = _always((Number(result), "b"))
    elif node is SWITCH:
        payload = arithmetic.integer("andi", _ARRIVING, -1 << TAG_BITS)
        lower = Number(arithmetic.integer("addi", payload, U24 - (1 << TAG_BITS)))
        on_zero = _node(CONSTRUCTOR, "b", Agent(ERASER))
        otherwise = _node(CONSTRUCTOR, Agent(ERASER), _node(CONSTRUCTOR, lower, "b"))
        is_zero = arithmetic.compare("eq", payload, 0)
        clauses = Clause(is_zero, ((on_zero, "a"),)), Clause(None, ((otherwise, "a"),))
    else:
        return _spread(node, right, Number(_ARRIVING), location)
    return Rule(left, right, clauses, location)


def _of_reference(definition: Definition, meets_copying: bool, is_affine: bool) -> Iterator[Rule]:
    symbol, location = definition.symbol, definition.location
    left = Side(symbol, ())
    yield Rule(left, Side(None, (_PARTNER,)), _always(*body_of(definition, _PARTNER)), location)
    if not meets_copying:
        return
    right = Side(DUPLICATOR, ("a", "b"))
    if is_affine:
        copies = _always((Agent(symbol), "a"), (Agent(symbol), "b"))
        yield Rule(left, right, copies, location, copies=symbol)
    else:
        cause = f"cannot clone the non-affine global reference {symbol.name}"
        fault = Fault(f"{cause}: it holds a duplicator, or refers to a net that does")
        yield Rule(left, right, (Clause(None, fault),), location)
