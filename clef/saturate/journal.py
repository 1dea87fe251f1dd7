"""A record of every match, which egglog's bindings do not keep. Runs in the worker.

Each rule gains an action that writes the arguments of all the rows that it reads and makes into a
table of its own, with the first step in which it saw them.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from egglog import bindings

from clef.hypergraph.errors import Location
from clef.proofs import reading
from clef.proofs.syntax import Call, Expression, Rule, RuleText, Variable, calls
from clef.saturate.messages import Match, Row

CLOCK = "(function clef-now () i64 :merge new) (set (clef-now) 0)"
_LITERALS = {bool: bindings.Bool, int: bindings.Int, float: bindings.Float, str: bindings.String}


class _Page(NamedTuple):
    rule: str
    columns: dict[Expression, str]  # with their sorts
    needs: list[Call]
    makes: list[Call]
    unions: list[tuple[Expression, Expression]]


class Journal:
    def __init__(self, text: RuleText) -> None:
        self._declarations = text.declarations
        self._pages: list[_Page] = []

    def recording(self, command: Any, location: Location) -> list[Any]:
        """The commands that declare this rule, with its record."""
        rule = reading.rule_of(command, location)
        assert rule is not None
        old = command.rule if rule.form == "rule" else None
        span = (old or command.rewrite).span
        modes = (old.eval_mode, old.no_decomp, old.include_subsumed) if old else ()
        commands = []
        for direction in rule.directions():
            table, page = f"clef-journal-{len(self._pages)}", self._page(direction)
            self._pages.append(page)
            sorts = " ".join(page.columns.values())
            commands += bindings.EGraph().parse_program(
                f"(function {table} ({sorts}) i64 :merge old)"
            )
            now = bindings.Var(span, "clef-then")
            record = bindings.Set(span, table, [_built(each, span) for each in page.columns], now)
            query = (
                old.body
                if old
                else [bindings.Fact(_built(direction.query[0], span)), *command.rewrite.conditions]
            )
            actions = old.head if old else [_action(each, span) for each in direction.actions]
            clock = bindings.Eq(span, now, bindings.Call(span, "clef-now", []))
            made = bindings.Rule(
                span, [*actions, record], [*query, clock], table, rule.ruleset, *modes
            )
            commands.append(bindings.RuleCommand(made))
        return commands

    def _page(self, rule: Rule) -> _Page:
        needs = [*dict.fromkeys(self._rows(*rule.query))]
        makes = [each for each in dict.fromkeys(self._rows(*rule.actions)) if each not in needs]
        columns = {
            argument: sort
            for row in needs + makes
            for argument, sort in zip(
                row.arguments, self._declarations[row.head].inputs, strict=False
            )
        }
        named: dict[Variable, Expression] = {}
        for each in calls(*rule.query, *rule.actions):
            for name, value in (
                (each.arguments, each.arguments[::-1]) if each.head in ("=", "let") else ()
            ):
                if isinstance(name, Variable) and value in needs + makes:
                    named.setdefault(name, value)
        sides = (each.arguments for each in calls(*rule.actions) if each.head == "union")
        unions = [(named.get(one, one), named.get(other, other)) for one, other in sides]
        return _Page(rule.name, columns, needs, makes, unions)

    def _rows(self, *expressions: Expression) -> Iterator[Call]:
        """An action may not look a function up, so rows that do are left out."""
        for each in calls(*expressions):
            inner = (self._kind(part) for part in calls(*each.arguments))
            if self._kind(each) not in (None, "primitive") and "function" not in inner:
                yield each

    def _kind(self, expression: Call) -> str | None:
        declared = self._declarations.get(expression.head)
        return declared.kind if declared else None

    def matches(self, tables: Any, read: Callable[[str, Any], Any]) -> list[Match]:
        """`read` turns a value of a sort into what a row holds."""
        found = []
        for number, page in enumerate(self._pages):
            for entry in tables[f"clef-journal-{number}"].rows:
                values = dict(
                    zip(page.columns, map(read, page.columns.values(), entry.inputs), strict=True)
                )
                rows: dict[Expression, Row] = {
                    each: (each.head, *(values[argument] for argument in each.arguments))
                    for each in page.needs + page.makes
                }
                needs, makes = (
                    tuple(rows[each] for each in part) for part in (page.needs, page.makes)
                )
                unions = tuple((rows.get(one), rows.get(other)) for one, other in page.unions)
                found.append(Match(page.rule, read("i64", entry.output), needs, makes, unions))
        return sorted(found, key=lambda match: match.step)


def _built(expression: Expression, span: Any) -> Any:
    if isinstance(expression, Variable):
        return bindings.Var(span, expression.name)
    if isinstance(expression, Call):
        return bindings.Call(span, expression.head, [_built(each, span) for each in expression[1]])
    literal: Any = (
        bindings.Unit() if expression is None else _LITERALS[type(expression)](expression)
    )
    return bindings.Lit(span, literal)


def _action(action: Call, span: Any) -> Any:
    """One of a rewrite's: its union, or the subsumption of its left side."""
    built = [_built(each, span) for each in action.arguments]
    if action.head == "union":
        return bindings.Union(span, *built)
    return bindings.Change(span, bindings.Subsume(), built[0].name, built[0].args)
