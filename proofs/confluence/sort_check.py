"""The sorts of an egglog rule's expressions, as far as declarations and literals fix them."""

import itertools
from collections.abc import Callable

from clef.hypergraph.errors import ClefError, Location
from clef.proofs import syntax
from clef.proofs.confluence import primitives

# A name, or the number of a sort that is not known yet.
type _Sort = str | int

_LITERALS = {int: "i64", float: "f64", str: "String", bool: "bool", type(None): "Unit"}
_EQUATING_ACTIONS = ("union", "set", "let")


class SortChecker:
    """A primitive that the checker never evaluates may take and give any sorts."""

    def __init__(self, text: syntax.RuleText, is_global: Callable[[str], bool]) -> None:
        self._text = text
        self._is_global = is_global
        self._unknowns = itertools.count()
        self._bound: dict[_Sort, _Sort] = {}
        self._globals: dict[str, _Sort] = {}
        self._variables: dict[str, _Sort] = {}  # of the rule at hand
        self._location = Location("")

    def check(self, rule: syntax.Rule) -> None:
        self._variables, self._location = {}, rule.location
        for expression in (*rule.query, *rule.actions):
            self._sort(expression)

    def of_global(self, name: str) -> str | None:
        """Of one that a checked rule mentions. None if nothing fixes it."""
        sort = self._resolved(self._globals.get(name, -1))
        return sort if isinstance(sort, str) else None

    def _sort(self, expression: syntax.Expression) -> _Sort:
        match expression:
            case syntax.Variable(name) if self._is_global(name):
                if name not in self._globals:
                    self._globals[name] = next(self._unknowns)
                    self._expect(self._text.globals[name], self._globals[name])
                return self._globals[name]
            case syntax.Variable(name):
                return self._variables.setdefault(name, next(self._unknowns))
            case syntax.Call():
                return self._result(expression)
        return _LITERALS[type(expression)]

    def _result(self, call: syntax.Call) -> _Sort:
        declared = self._text.declarations.get(call.head)
        # A declared primitive may be overloaded, and only its last declaration is kept.
        if declared is not None and declared.kind != "primitive":
            for argument, sort in zip(call.arguments, declared.inputs, strict=False):
                self._expect(argument, sort)
            return declared.output
        common = next(self._unknowns)
        is_uniform = declared is None and call.head in (*primitives.BINARY, *_EQUATING_ACTIONS)
        for argument in call.arguments:
            self._expect(argument, common if is_uniform else next(self._unknowns))
        return "Unit" if is_uniform and call.head in primitives.COMPARISONS else common

    def _expect(self, expression: syntax.Expression, sort: _Sort) -> None:
        actual, expected = self._resolved(self._sort(expression)), self._resolved(sort)
        if actual == expected:
            return
        if isinstance(expected, int):
            self._bound[expected] = actual
        elif isinstance(actual, int):
            self._bound[actual] = expected
        else:
            is_call = isinstance(expression, syntax.Call)
            name = expression.head if is_call else syntax.show(expression)
            message = f"{name} has sort {actual}, where {expected} is expected"
            raise ClefError(message, self._location)

    def _resolved(self, sort: _Sort) -> _Sort:
        while sort in self._bound:
            sort = self._bound[sort]
        return sort
