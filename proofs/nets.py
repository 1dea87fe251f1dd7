"""The certificate that the order of a net's interactions does not matter.

An agent with one principal port is in at most one active pair, so two pairs never share an agent.
If each pair also has just one result, which touches only its own wires, any two steps commute. Then
all orders reach the same normal form, in the same number of interactions.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain, islice
from typing import Literal

from clef.hypergraph import nets
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.nets import NUMBER, Clause, Expression, Rule, Symbol, System
from clef.proofs.net_overlaps import attributes_of, difference, parts_of

# Rules for any agent may overlap in every pair of them.
MOST_VIOLATIONS = 20


class Kind(StrEnum):
    """A condition of the certificate."""

    PRINCIPAL_PORT = "each agent has one principal port"
    WIRE = "each wire is used exactly twice"
    ATTRIBUTE = "each attribute is bound"
    OVERLAP = "each unordered pair has at most one rule"
    SYMMETRY = "each rule of an agent with itself is symmetric"
    GUARDS = "the guards of each rule pick one outcome"


_NEEDED_TO_RUN = Kind.PRINCIPAL_PORT, Kind.WIRE, Kind.ATTRIBUTE


@dataclass(frozen=True)
class Violation:
    kind: Kind
    title: str  # of the rule; of an agent that is in none, its name
    location: Location | None
    cause: str
    # An active pair, and two different normal forms of it.
    witness: tuple[str, str, str] | None = None

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        lines = [f"{place}{self.title}: {self.cause}", f"  condition: {self.kind}"]
        labels = "pair", "result 1", "result 2"
        lines += map("  {}: {}".format, labels, self.witness or ())
        return "\n".join(lines)


@dataclass(frozen=True)
class Certificate:
    violations: tuple[Violation, ...]
    symbols: int
    rules: int
    draws: bool

    @property
    def holds(self) -> bool:
        return not self.violations

    @property
    def answer(self) -> Literal["YES", "NO", "MAYBE"]:
        if any(violation.witness for violation in self.violations):
            return "NO"
        return "YES" if self.holds else "MAYBE"

    def require_runnable(self) -> None:
        for violation in self.violations:
            if violation.kind in _NEEDED_TO_RUN:
                raise Refusal(f"{violation.title}: {violation.cause}", violation.location)

    def __str__(self) -> str:
        if not self.holds:
            ordered = sorted(self.violations, key=lambda violation: not violation.witness)
            more = ["there may be more"] * (len(ordered) == MOST_VIOLATIONS)
            return "\n".join([self.answer, *map(str, ordered), *more])
        lines = [
            self.answer,
            "criterion: an interaction system, in which any two steps commute",
            f"kinds of agent: {self.symbols:,}; rules: {self.rules:,}",
            *(f"  {kind}" for kind in Kind),
            "every order of reduction gives the same normal form, in as many interactions",
        ]
        return "\n".join(lines + ["this holds up to the random numbers drawn"] * self.draws)


def certify(system: System) -> Certificate:
    malformed = chain(_principal_ports(system), *map(_malformations, system.rules))
    # The other conditions have no meaning for rules that break these.
    violations = [*islice(malformed, MOST_VIOLATIONS)] or islice(
        chain(_repetitions(system), _ambiguities(system), *map(_guards, system.rules)),
        MOST_VIOLATIONS,
    )
    clauses = (clause for rule in system.rules for clause in rule.clauses)
    draws = _draws(each for clause in clauses for each in _computed(clause))
    return Certificate((*violations,), len(system.symbols), len(system.rules), draws)


def _terms(clause: Clause) -> Iterator[nets.Term]:
    if isinstance(clause.connections, nets.Fault):
        return iter(())
    return nets.subterms(*chain(*clause.connections))


def _numbers(clause: Clause) -> list[Expression]:
    return [term.value for term in _terms(clause) if isinstance(term, nets.Number)]


def _computed(clause: Clause) -> list[Expression]:
    return [*(expression for _, expression in clause.definitions), *_numbers(clause)]


def _within(expressions: Iterable[Expression], *, into_calls: bool = False) -> Iterator[Expression]:
    pending, seen = [*expressions], set()
    while pending:
        if id(expression := pending.pop()) not in seen:
            seen.add(id(expression))
            yield expression
            pending += parts_of(expression)
            if into_calls and isinstance(expression, nets.Call):
                pending.append(expression.formula.body)


def _draws(expressions: Iterable[Expression]) -> bool:
    return any(isinstance(each, nets.Draw) for each in _within(expressions, into_calls=True))


def _principal_ports(system: System) -> Iterator[Violation]:
    for symbol in system.symbols:
        if symbol.principal_ports != 1:
            rule = next((rule for rule in system.rules if _mentions(rule, symbol)), None)
            title, location = (rule.title, rule.location) if rule else (symbol.name, None)
            cause = f"{symbol.name} has {symbol.principal_ports} principal ports"
            yield Violation(Kind.PRINCIPAL_PORT, title, location, f"{cause}; only one is supported")


def _mentions(rule: Rule, symbol: Symbol) -> bool:
    terms = (term for clause in rule.clauses for term in _terms(clause))
    made = (term.symbol for term in terms if isinstance(term, nets.Agent))
    return symbol in chain((rule.left.symbol, rule.right.symbol), made)


def _attributes(rule: Rule) -> list[str]:
    return [*attributes_of(rule.left), *attributes_of(rule.right)]


def _malformations(rule: Rule) -> Iterator[Violation]:
    names, attributes = (*rule.left.names, *rule.right.names), _attributes(rule)
    causes = [
        (Kind.WIRE, f"{name} names {count} ports of the pair")
        for name, count in Counter(names).items()
        if count > 1
    ]
    ports = [name for name in dict.fromkeys(names) if name not in attributes]
    for clause in rule.clauses:
        if not isinstance(clause.connections, nets.Fault):
            uses = Counter([*ports, *(term for term in _terms(clause) if isinstance(term, str))])
            causes += [
                (Kind.WIRE, f"the wire {name} is used {_times(count)}, not exactly twice")
                for name, count in uses.items()
                if count != 2
            ]
        causes += [
            (Kind.ATTRIBUTE, f"the attribute {name} is not bound")
            for name in _unbound(clause, set(attributes))
        ]
    for kind, cause in dict.fromkeys(causes):
        yield Violation(kind, rule.title, rule.location, cause)


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def _unbound(clause: Clause, bound: set[str]) -> Iterator[str]:
    def free(*expressions: Expression) -> list[str]:
        names = (each.name for each in _within(expressions) if isinstance(each, nets.Attribute))
        return [name for name in names if name not in bound]

    yield from free(clause.guard) if clause.guard else ()
    for name, expression in clause.definitions:
        yield from free(expression)
        bound.add(name)
    yield from free(*_numbers(clause))


def _repetitions(system: System) -> Iterator[Violation]:
    latest: dict[frozenset[Symbol | None], Rule] = {}
    for rule in system.rules:
        left, right = rule.left.symbol, rule.right.symbol
        assert left
        if earlier := latest.get(key := frozenset([left, right])):
            if right is None:
                left_to_it = (
                    symbol
                    for symbol in (*system.symbols, NUMBER)
                    if isinstance(found := system.rule_for(left, symbol), Rule)
                    and found.right.symbol is None
                )
                right = next(left_to_it, None)
            differs = right and difference(earlier, rule, left, right)
            cause = f"the pair has another rule, at {earlier.location}"
            witness = differs.witness if differs else None
            yield Violation(Kind.OVERLAP, rule.title, rule.location, cause, witness)
        latest[key] = rule


def _ambiguities(system: System) -> Iterator[Violation]:
    """Of the pairs that one rule matches both ways round, or that two rules for any agent match."""
    for rule in system.rules:
        symbol = rule.left.symbol
        assert symbol
        if system.rule_for(symbol, symbol) is rule and (
            differs := difference(rule, rule, symbol, symbol)
        ):
            verb = "depends" if differs.witness else "may depend"
            cause = f"the result {verb} on which {symbol.name} is taken as the left one"
            yield Violation(Kind.SYMMETRY, rule.title, rule.location, cause, differs.witness)
    general = {r.left.symbol: r for r in system.rules if r.left.symbol and not r.right.symbol}
    # Two inert agents vanish, so a book's references are never compared with each other.
    earlier = [symbol for symbol in general if symbol in system.inert]
    for symbol, rule in general.items():
        if symbol in system.inert:
            continue
        for other in earlier:
            if system.rule_for(symbol, other) is rule and (
                differs := difference(general[other], rule, other, symbol)
            ):
                rival = f"{general[other].title}, at {general[other].location}"
                cause = f"the pair {symbol.name} >< {other.name} also matches {rival}"
                yield Violation(Kind.OVERLAP, rule.title, rule.location, cause, differs.witness)
        earlier.append(symbol)


def _guards(rule: Rule) -> Iterator[Violation]:
    guards = [clause.guard for clause in rule.clauses]
    if _draws(filter(None, guards)):
        yield Violation(Kind.GUARDS, rule.title, rule.location, "a guard draws a random number")
    elif None not in guards:
        from clef.proofs.net_guards import gap

        if cause := gap(rule, _attributes(rule)):
            yield Violation(Kind.GUARDS, rule.title, rule.location, cause)
