"""A net and its rule system.

An agent has a principal port and some others. Two agents whose principal ports meet are an *active
pair*, which its rule replaces by a net on their other ports. A number is an agent with no other
port and a signed value of 63 bits.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from clef.hypergraph.errors import Location
from clef.hypergraph.types import I64, Scalar


@dataclass(frozen=True, eq=False)
class Symbol:
    """A kind of agent. It is printed as `opening`, its ports with `between` them, and `closing`."""

    name: str
    arity: int
    opening: str = ""
    between: str = ","
    closing: str = ""
    principal_ports: int = 1


NUMBER = Symbol("a number", 0)


class Attribute(NamedTuple):
    """A number that the rule's pair holds, or an argument of a formula."""

    name: str


class Constant(NamedTuple):
    value: int | float
    type: Scalar = I64


class Operation(NamedTuple):
    """One of `scalars.py`, or `bitcast` between I64 and F64. `type` is the result's."""

    name: str
    operands: tuple["Expression", ...]
    type: Scalar = I64
    predicate: str | None = None


class Conditional(NamedTuple):
    """Only the arm that its I1 chooses is evaluated."""

    condition: "Expression"
    then: "Expression"
    otherwise: "Expression"


class Call(NamedTuple):
    formula: "Formula"
    arguments: tuple["Expression", ...]


class Draw(NamedTuple):
    """A random number from 0 up to a positive limit."""

    limit: "Expression"


class Fault(NamedTuple):
    """It ends the run with this message, and status 1. As an expression it is an I64."""

    message: str


type Expression = Attribute | Constant | Operation | Conditional | Call | Draw | Fault


@dataclass(frozen=True, eq=False)
class Formula:
    """A function of I64s to an I64, which does not call itself."""

    name: str
    parameters: tuple[str, ...]
    body: Expression


@dataclass(frozen=True, eq=False, slots=True)
class Agent:
    symbol: Symbol
    ports: tuple["Term", ...] = ()


@dataclass(frozen=True, slots=True)
class Number:
    """The value is an I64, of which the low 63 bits are kept."""

    value: Expression


# A string names a wire.
type Term = str | Agent | Number
type Connection = tuple[Term, Term]


class Side(NamedTuple):
    """One agent of a rule's pair, with a name for each port.

    A number has one name, for its value. With no symbol it is any agent, which the one name stands
    for as a whole. The pair waits until each port that is named in `attributes` holds a number; if
    one comes to hold another agent, the run fails.
    """

    symbol: Symbol | None
    names: tuple[str, ...]
    attributes: frozenset[str] = frozenset()


class Clause(NamedTuple):
    guard: Expression | None  # an I1; None always holds
    connections: tuple[Connection, ...] | Fault
    # Further attributes, each of which is computed once, in order, after the guard has held.
    definitions: tuple[tuple[str, Expression], ...] = ()


@dataclass(frozen=True, eq=False)
class Rule:
    """The first clause whose guard holds is taken. If none does, the run fails."""

    left: Side  # it has a symbol
    right: Side
    clauses: tuple[Clause, ...]
    location: Location
    is_counted: bool = True  # as an interaction
    # An agent with no ports that stands for a whole net, and that this rule copies unexpanded.
    copies: Symbol | None = None

    @property
    def title(self) -> str:
        left, right = (side.symbol.name if side.symbol else "_" for side in (self.left, self.right))
        return f"{left} >< {right}"


@dataclass(frozen=True, eq=False)
class System:
    symbols: tuple[Symbol, ...]  # all but `NUMBER`
    rules: tuple[Rule, ...]
    # Agents with no ports, perhaps numbers too. Two of them that have no rule just vanish.
    inert: frozenset[Symbol] = frozenset()
    # The agents that stand for a net with no duplicator in it, or in any that it refers to.
    affine: frozenset[Symbol] = frozenset()
    # What an agent will probably meet. It guides the compiler, never the meaning.
    expected: Mapping[Symbol, Symbol] = field(default_factory=dict)

    @cached_property
    def _by_pair(self) -> dict[frozenset[Symbol | None], Rule]:
        return {frozenset([rule.left.symbol, rule.right.symbol]): rule for rule in self.rules}

    def rule_for(self, one: Symbol, other: Symbol) -> Rule | Literal["vanish"] | None:
        """The last rule for the pair; else that it vanishes; else the last rule for any agent."""
        if rule := self._by_pair.get(frozenset([one, other])):
            return rule
        if one in self.inert and other in self.inert:
            return "vanish"
        return self._by_pair.get(frozenset([one, None])) or self._by_pair.get(
            frozenset([other, None])
        )


class Reduce(NamedTuple):
    """Add these connections, whose numbers are `Constant`s, and reduce to the normal form."""

    connections: tuple[Connection, ...]


class Show(NamedTuple):
    """Print the tree at the free end of a wire, or else the number of its unary successors."""

    wire: str
    # The wires that have a free end at this point, each with the name that the source gives it.
    interface: tuple[tuple[str, str], ...]
    as_natural: bool = False


# A string is printed.
type Command = Reduce | Show | str


@dataclass(frozen=True, eq=False)
class Program:
    """Over all its commands, each wire is named at most twice."""

    system: System
    commands: tuple[Command, ...]
    notation: Literal["inpla", "hvm"]
    location: Location


def subterms(*terms: Term) -> Iterator[Term]:
    pending = [*reversed(terms)]
    while pending:
        yield (term := pending.pop())
        pending += reversed(term.ports) if isinstance(term, Agent) else ()
