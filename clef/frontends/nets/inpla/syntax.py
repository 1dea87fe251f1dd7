"""An Inpla program as it is written, less its abbreviations."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from clef.frontends.nets.inpla.tokens import Token


@dataclass(frozen=True, eq=False, slots=True)
class Node:
    """A term or an expression. Only the names in scope can tell which."""

    kind: Literal["name", "agent", "number", "operator", "int", "percent"]
    text: str
    token: Token
    children: tuple["Node", ...] = ()


class Body(NamedTuple):
    connections: tuple[tuple[Node, Node], ...]
    definitions: tuple[tuple[Token, Node], ...] = ()


class Choice(NamedTuple):
    """Guards, or an `if`. An arm with no condition is the last."""

    arms: tuple[tuple[Node | None, "Body | Choice"], ...]


class RuleStatement(NamedTuple):
    left: Node
    right: Node
    outcome: Body | Choice
    token: Token


class Directive(NamedTuple):
    """A command, or `const`. Bare names are a "show"."""

    kind: Literal["show", "prnat", "ifce", "free", "free ifce", "use", "const", "exit"]
    token: Token
    arguments: tuple[Token, ...] = ()
    value: Node | None = None


type Statement = Body | RuleStatement | Directive
