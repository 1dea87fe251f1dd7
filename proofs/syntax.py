"""The content of egglog text, as plain values."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from clef.hypergraph.errors import Location

# As egglog reads them: a quote inside a word starts no string.
TOKENS = re.compile(r';[^\n]*|"(?:\\.|[^"\\])*"|[()]|[^\s()";][^\s();]*', re.DOTALL)


class Variable(NamedTuple):
    """A pattern variable, or the name of a global."""

    name: str


class Call(NamedTuple):
    head: str
    arguments: tuple["Expression", ...] = ()


# A `Variable`, a `Call` or a literal: an int, float, str or bool, or None for the unit.
type Expression = Any
type Substitution = dict[Variable, Expression]


def call(head: str, *arguments: Expression) -> Call:
    return Call(head, arguments)


@dataclass(frozen=True)
class Rule:
    """Whenever all of `query` holds, `actions` are done.

    An equation in a query is `(= a b)`. An action is `(union a b)`, `(set (f ...) value)`,
    `(let variable value)`, `(subsume (f ...))`, `(delete (f ...))`, `(panic text)` or a call.
    A rewrite's query is its left side and then its conditions, and its first action is the union
    of its sides. A top-level action, even a global's `let`, is a rule with no query.
    """

    name: str  # its own, or else its file and line; a top-level action's text
    location: Location
    form: Literal["rewrite", "birewrite", "rule", "action"]
    query: tuple[Expression, ...]
    actions: tuple[Expression, ...]
    ruleset: str = ""

    def directions(self) -> tuple["Rule", ...]:
        """A birewrite's two rewrites, or any other rule alone."""
        if self.form != "birewrite":
            return (self,)
        left, right = self.actions[0].arguments
        return tuple(
            Rule(
                self.name,
                self.location,
                "rewrite",
                (one, *self.query[1:]),
                (call("union", one, other),),
                self.ruleset,
            )
            for one, other in ((left, right), (right, left))
        )


class Declaration(NamedTuple):
    kind: Literal["constructor", "relation", "function", "primitive"]
    inputs: tuple[str, ...]
    output: str
    location: Location
    # A function's merge, over `old` and `new`; or a primitive's body, over `_0`, `_1` and so on.
    body: Expression = None


class Command(NamedTuple):
    """Anything that neither declares nor is a rule, such as `run`, `check` or `push`."""

    word: str
    location: Location
    arguments: tuple[Expression, ...] = ()  # an `include`'s path; a combined ruleset's names


class Meaning(NamedTuple):
    """The comment `; means (Relation variable...) condition...`."""

    fact: Call
    conditions: tuple[Expression, ...]
    location: Location


@dataclass(frozen=True)
class RuleText:
    rules: tuple[Rule, ...] = ()
    declarations: Mapping[str, Declaration] = field(default_factory=dict)
    # Each declared sort, with what it is made of if it is a container, such as `(Vec Term)`.
    sorts: Mapping[str, Call | None] = field(default_factory=dict)
    globals: Mapping[str, Expression] = field(default_factory=dict)
    rulesets: tuple[str, ...] = ()
    commands: tuple[Command, ...] = ()

    def rules_before(self) -> dict[str, int]:
        """How many rules come before each global. To those, its name is a variable."""
        firsts = (
            (at, rule.actions[0]) for at, rule in enumerate(self.rules) if rule.form == "action"
        )
        return {a.arguments[0].name: at for at, a in firsts if getattr(a, "head", "") == "let"}

    def __add__(self, later: "RuleText") -> "RuleText":
        return RuleText(
            self.rules + later.rules,
            {**self.declarations, **later.declarations},
            {**self.sorts, **later.sorts},
            {**self.globals, **later.globals},
            self.rulesets + later.rulesets,
            self.commands + later.commands,
        )


def parts(*expressions: Expression) -> Iterator[Expression]:
    """Each expression and all within it, outer ones first."""
    pending = list(reversed(expressions))
    while pending:
        yield (expression := pending.pop())
        if isinstance(expression, Call):
            pending.extend(reversed(expression.arguments))


def calls(*expressions: Expression) -> Iterator[Call]:
    return (part for part in parts(*expressions) if isinstance(part, Call))


def variables(*expressions: Expression) -> list[Variable]:
    return list(dict.fromkeys(part for part in parts(*expressions) if isinstance(part, Variable)))


def substitute(expression: Expression, values: Mapping[Variable, Expression]) -> Expression:
    if isinstance(expression, Call):
        return Call(expression.head, tuple([substitute(e, values) for e in expression.arguments]))
    return values.get(expression, expression) if isinstance(expression, Variable) else expression


def rewritten(expression: Expression, change: Callable[[Call], Expression]) -> Expression:
    """With `change` applied to each call, inner ones first."""
    if not isinstance(expression, Call):
        return expression
    return change(
        Call(expression.head, tuple([rewritten(e, change) for e in expression.arguments]))
    )


def listed(members: Iterable[Expression]) -> Call:
    result = Call("Nil")
    for member in reversed(list(members)):
        result = call("Cons", member, result)
    return result


def show(expression: Expression) -> str:
    match expression:
        case Variable(name):
            return name
        case Call(head, arguments):
            return f"({' '.join([head, *map(show, arguments)])})"
        case bool():
            return str(expression).lower()
        case str():
            escaped = expression.replace("\\", "\\\\").replace('"', '\\"')
            return '"' + escaped.replace("\n", "\\n").replace("\t", "\\t") + '"'
        case None:
            return "()"
    return str(expression)
