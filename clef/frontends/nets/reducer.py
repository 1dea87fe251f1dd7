"""The reference reducer: one interaction at a time, straight from the model."""

import struct
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import NamedTuple, TextIO

from clef.frontends.nets.showing import shown
from clef.frontends.nets.trees import Cell, Node, Pair, Tree, followed, symbol_of
from clef.hypergraph.nets import (
    Agent,
    Attribute,
    Call,
    Conditional,
    Connection,
    Constant,
    Draw,
    Expression,
    Fault,
    Number,
    Operation,
    Program,
    Reduce,
    Rule,
    Show,
    System,
    Term,
)
from clef.hypergraph.scalars import evaluate
from clef.hypergraph.types import F64

FAILED, LIMIT_REACHED = 1, 3


class Outcome(NamedTuple):
    status: int
    interactions: int


class RunError(Exception):
    """It ends the run, with its message."""


def run(
    program: Program,
    out: TextIO,
    err: TextIO,
    *,
    choose: Callable[[int], int] | None = None,
    limit: int | None = None,
) -> Outcome:
    """`choose(n)` says which of n active pairs goes next. The limit covers uncounted rules too."""
    net = Net(program.system)
    try:
        for command in program.commands:
            match command:
                case str():
                    out.write(command)
                case Show():
                    out.write(shown(command, net.wires, program.notation))
                case Reduce():
                    net.add(command.connections)
                    if not net.reduce(choose, limit):
                        err.write(f"error: no normal form within {limit} interactions\n")
                        return Outcome(LIMIT_REACHED, net.interactions)
    except RunError as error:
        err.write(f"error: {error}\n")
        return Outcome(FAILED, net.interactions)
    return Outcome(0, net.interactions)


class Net:
    def __init__(self, system: System) -> None:
        self._system, self._random = system, Random(0)
        self.wires: dict[str, Tree] = defaultdict(Cell)
        self.active: list[Pair] = []
        self.steps = self.interactions = 0  # only the first has those that are not counted

    def add(self, connections: Sequence[Connection]) -> None:
        self._connect(connections, self.wires, {})

    def reduce(self, choose: Callable[[int], int] | None, limit: int | None) -> bool:
        """It gives whether the normal form was reached within the limit."""
        most = float("inf") if limit is None else limit
        while self.active and self.steps <= most:
            self.interact(*self.active.pop(choose(len(self.active)) if choose else -1))
        return self.steps <= most

    def interact(self, one: Node | int, other: Node | int) -> None:
        rule = self._system.rule_for(symbol_of(one), symbol_of(other))
        if rule is None:
            names = sorted([symbol_of(one).name, symbol_of(other).name])
            raise RunError(f"no rule for {names[0]} >< {names[1]}")
        if isinstance(rule, Rule):
            pair = (one, other) if symbol_of(one) is rule.left.symbol else (other, one)
            if not self._fire(rule, pair):
                return
        self.steps += 1
        self.interactions += not isinstance(rule, Rule) or rule.is_counted

    def _fire(self, rule: Rule, pair: Pair) -> bool:
        """It gives False if the pair has to wait for an attribute."""
        wires: dict[str, Tree] = defaultdict(Cell)
        attributes: dict[str, int] = {}
        for side, agent in zip((rule.left, rule.right), pair, strict=True):
            ports = agent.ports if side.symbol and isinstance(agent, Node) else [agent]
            for name, port in zip(side.names, ports, strict=True):
                wires[name] = held = followed(port)
                if isinstance(held, int):
                    attributes[name] = held
                elif name in side.attributes:
                    if isinstance(held, Node):
                        raise RunError("an attribute is not a number")
                    held.waiting.append(pair)
                    return False
        for guard, connections, definitions in rule.clauses:
            if guard is None or self.value(guard, attributes).value:
                for name, expression in definitions:
                    attributes[name] = int(self.value(expression, attributes).value)
                if isinstance(connections, Fault):
                    raise RunError(connections.message)
                self._connect(connections, wires, attributes)
                return True
        raise RunError(f"no guard of {rule.title} holds")

    def _connect(
        self,
        connections: Sequence[Connection],
        wires: Mapping[str, Tree],
        attributes: Mapping[str, int],
    ) -> None:
        for connection in connections:
            ends: list[Tree] = []
            pending: list[tuple[Term, list[Tree]]] = [(end, ends) for end in reversed(connection)]
            while pending:
                term, siblings = pending.pop()
                match term:
                    case str():
                        siblings.append(wires[term])
                    case Number():
                        value = int(self.value(term.value, attributes).value)
                        siblings.append((value + (1 << 62)) % (1 << 63) - (1 << 62))
                    case Agent():
                        siblings.append(node := Node(term.symbol, []))
                        pending += [(port, node.ports) for port in reversed(term.ports)]
            self._link(*ends)

    def _link(self, one: Tree, other: Tree) -> None:
        one, other = followed(one), followed(other)
        if isinstance(other, Cell):
            one, other = other, one
        if not isinstance(one, Cell):
            assert not isinstance(other, Cell)
            self.active.append((one, other))
        elif one is not other:
            one.content = other
            self.active += one.waiting
            one.waiting.clear()

    def value(self, expression: Expression, attributes: Mapping[str, int]) -> Constant:
        match expression:
            case Constant():
                return expression
            case Attribute(name):
                return Constant(attributes[name])
            case Operation("bitcast", (operand,), type_):
                source, target = ("q", "d") if type_ is F64 else ("d", "q")
                bits = struct.pack(source, self.value(operand, attributes).value)
                return Constant(struct.unpack(target, bits)[0], type_)
            case Operation(name, operands, type_, predicate):
                known = [self.value(operand, attributes) for operand in operands]
                values = [operand.value for operand in known]
                return Constant(evaluate(name, known[-1].type, type_, values, predicate), type_)
            case Conditional(condition, then, otherwise):
                holds = self.value(condition, attributes).value
                return self.value(then if holds else otherwise, attributes)
            case Call(formula, arguments):
                given = [int(self.value(argument, attributes).value) for argument in arguments]
                return self.value(formula.body, dict(zip(formula.parameters, given, strict=True)))
            case Draw(limit):
                return Constant(self._random.randrange(int(self.value(limit, attributes).value)))
            case Fault(message):
                raise RunError(message)
