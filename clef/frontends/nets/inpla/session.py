"""Inpla takes its statements one at a time. This gathers them into one system and its commands."""

import os
import re
from collections import Counter
from pathlib import Path
from random import Random

from clef.frontends.nets.inpla.arithmetic import Calculator, Value
from clef.frontends.nets.inpla.builtins import (
    FREED,
    Pair,
    built_in_rules,
    is_built_in,
    is_structural,
    pair_of,
)
from clef.frontends.nets.inpla.parsing import Parser
from clef.frontends.nets.inpla.syntax import Body, Directive, RuleStatement
from clef.frontends.nets.inpla.terms import Vocabulary, net_of, nodes, rule_of
from clef.frontends.nets.inpla.tokens import Token
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.inputs import Text, decoded, read_bytes
from clef.hypergraph.limits import INPLA_FILES, SOURCE_BYTES
from clef.hypergraph.nets import NUMBER, Agent, Command, Program, Reduce, Rule, Show, Symbol, System


class Session:
    def __init__(self) -> None:
        self._vocabulary, self._random = Vocabulary(), Random(0)
        self._rules: list[Rule] = []
        self._commands: list[Command] = []
        self._reading: list[Path] = []
        self.files: list[Path] = []  # each time that one is opened
        self._has_exited = False
        self._free_ends: dict[str, str] = {}  # the wire of each name that has occurred once
        self._interface: tuple[tuple[str, str], ...] | None = None
        self._generations = Counter[str]()
        self._freed: list[str] = []  # since the last net
        self._nets = 0
        self._ruled: dict[Pair, int] = {}  # how many nets came before each pair's first rule
        self._known = {NUMBER}  # the agents that the nets so far could have had

    def read(self, path: Path, asked_at: Location) -> None:
        self.files.append(path)
        try:
            data = read_bytes(path, SOURCE_BYTES)
        except Refusal as refusal:
            raise Refusal(str(refusal) if self._reading else refusal.message, asked_at) from None
        if path.resolve() in self._reading:
            raise Refusal(f"{path} uses itself", asked_at)
        INPLA_FILES.require(len(self.files), asked_at)
        self._reading.append(path.resolve())
        for statement in Parser(Text(str(path), decoded(data, str(path)))).statements():
            match statement:
                case RuleStatement():
                    self._define(rule_of(self._vocabulary, statement))
                case Body():
                    self._reduce(statement)
                case Directive():
                    self._obey(statement, path)
            if self._has_exited:
                break
        self._reading.pop()

    def program(self, location: Location) -> Program:
        rules = (*built_in_rules(self._vocabulary, {*self._ruled}), *self._rules)
        system = System((*self._vocabulary.symbols.values(),), rules, expected=_expected(rules))
        return Program(system, (*self._commands,), "inpla", location)

    def _define(self, rule: Rule) -> None:
        """One system serves all the nets, so a rule may not change what an earlier net did."""
        one, other = rule.left.symbol, rule.right.symbol
        pairs, was_built_in = [pair_of(rule)], False
        if one and other and one in self._known and other in self._known and self._nets:
            pairs += [frozenset([one, None]), frozenset([other, None])]
            was_built_in = is_built_in(one, other)
        if was_built_in or any(self._ruled.get(pair, self._nets) < self._nets for pair in pairs):
            cause = f"the rule for {rule.title} is redefined after a net has been reduced"
            raise Refusal(cause, rule.location)
        self._ruled.setdefault(pair_of(rule), self._nets)
        self._rules.append(rule)

    def _reduce(self, body: Body) -> None:
        attributes, counts = {name.text for name, _ in body.definitions}, Counter[str]()
        for node in nodes(*(end for pair in body.connections for end in pair)):
            if node.kind == "name" and node.text not in attributes:
                counts[node.text] += 1
                if counts[node.text] > 2:
                    raise node.token.refusal(f"`{node.text}` occurs more than twice in this net")
        wires = {name: self._wire(name, count) for name, count in counts.items()}
        connections = net_of(self._vocabulary, body, wires.__getitem__, self._random)
        if self._freed:
            self._vocabulary.symbols[FREED.name] = FREED
            self._commands.append(Reduce(tuple((Agent(FREED), wire) for wire in self._freed)))
        self._commands.append(Reduce(connections))
        self._freed, self._interface = [], None
        if len(self._known) <= len(self._vocabulary.symbols):
            self._known.update(self._vocabulary.symbols.values())
        self._nets += 1

    def _wire(self, name: str, count: int) -> str:
        """A name that occurs twice in a net is that net's own, even if it has a free end."""
        if count == 1 and name in self._free_ends:
            return self._free_ends.pop(name)
        wire = f"{name}#{self._generations[name]}" if name in self._generations else name
        self._generations[name] += 1
        if count == 1:
            self._free_ends[name] = wire
        return wire

    def _obey(self, directive: Directive, path: Path) -> None:
        names = [token.text for token in directive.arguments]
        match directive.kind:
            case "show":
                for at, name in enumerate(names, 1):
                    self._print(self._show(name), " " if at < len(names) else "\n")
            case "prnat":
                if isinstance(shown := self._show(names[0]), Show):
                    self._print(shown._replace(as_natural=True), "\n")
                else:
                    self._print("<NOT-DEFINED>\n")
            case "ifce" if not self._free_ends:
                self._print("<NO-INTERFACE>\n")
            case "ifce":
                self._print(*(f"{name} " for name in self._free_ends), "\n\nConnections:\n")
                for name in self._free_ends:
                    self._print(f"{name} ->", self._show(name), "\n")
                self._print("\n")
            case "free" | "free ifce":
                for name in names if directive.kind == "free" else [*self._free_ends]:
                    self._freed += [self._free_ends.pop(name)] if name in self._free_ends else []
                self._interface = None
            case "use":
                self.read(_used_path(directive.arguments[0], path), directive.token.location)
            case "const":
                self._bind(directive)
            case "exit":
                self._has_exited = True

    def _bind(self, directive: Directive) -> None:
        assert directive.value
        constants, (name,) = self._vocabulary.constants, directive.arguments
        value = Value(Calculator(constants, {}, self._random).constant(directive.value))
        if constants.setdefault(name.text, value) != value:
            raise name.refusal(f"the constant `{name.text}` already has another value")

    def _show(self, name: str) -> Show | str:
        if name not in self._free_ends:
            return "<NON-DEFINED>"
        if self._interface is None:
            self._interface = tuple((wire, each) for each, wire in self._free_ends.items())
        return Show(self._free_ends[name], self._interface)

    def _print(self, *commands: Show | str) -> None:
        for command in commands:
            if isinstance(command, str) and self._commands and isinstance(self._commands[-1], str):
                self._commands[-1] += command
            else:
                self._commands.append(command)


def _used_path(token: Token, user: Path) -> Path:
    """Beside the file that uses it, or else from the working directory, where Inpla looks."""
    escapes = {"n": "\n", "t": "\t"}
    name = re.sub(r'\\(["\\nt])', lambda found: escapes.get(found[1], found[1]), token.text[1:-1])
    beside = user.parent / name
    return Path(name) if os.path.exists(name) and not os.path.exists(beside) else beside


def _expected(rules: tuple[Rule, ...]) -> dict[Symbol, Symbol]:
    partners: dict[Symbol, set[Symbol | None]] = {}
    for rule in rules:
        left, right = rule.left.symbol, rule.right.symbol
        for one, other in ((left, right), (right, left)):
            if one and one is not NUMBER and not is_structural(one) and not is_structural(other):
                partners.setdefault(one, set()).add(other)
    return {
        one: only for one, others in partners.items() if len(others) == 1 for only in others if only
    }
