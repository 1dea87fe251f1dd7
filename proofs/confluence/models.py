"""Finite ordered algebras that keep two terms apart (Aoto).

If every function is monotone and no rule raises a value, then the value of a common reduct is below
those of both terms. So there is no common reduct if nothing is below both.
"""

import itertools
from functools import partial

from clef.proofs.confluence.budget import Budget
from clef.proofs.confluence.formulas import Formulas, Truth, solve
from clef.proofs.confluence.systems import Rule, Rules, symbols_of
from clef.proofs.confluence.terms import Term, signature, variables

type _Value = list[Truth]  # for each element, whether it is that one


def separated(first: Term, second: Term, rules: Rules, size: int, budget: Budget) -> bool:
    """`rules` has all that apply in any reduction of either term."""
    return solve(partial(_encode, first, second, rules, size), budget) is not None


def _encode(first: Term, second: Term, rules: Rules, size: int, formulas: Formulas) -> Truth:
    algebra = _Algebra(formulas, size)
    symbols = symbols_of(rules) | signature([first, second])
    constants = {name: algebra.unknown(f"variable {name}") for name in variables(first, second)}
    ours, theirs = (algebra.value(term, constants) for term in (first, second))
    conditions = [algebra.is_transitive(), *map(algebra.is_lowered_by, rules)]
    conditions += [algebra.is_monotone(*symbol) for symbol in symbols.items()]
    for element in algebra.elements:
        bounds = (algebra.at_least(value, algebra.constant(element)) for value in (ours, theirs))
        conditions.append(formulas.negation(formulas.all(bounds)))
    return formulas.all([*conditions, *algebra.totality])


class _Algebra:
    def __init__(self, formulas: Formulas, size: int) -> None:
        self.formulas = formulas
        self.elements = range(size)
        self.totality: list[Truth] = []
        self._unknowns: dict[str, _Value] = {}
        self._order = {
            (high, low): high == low or formulas.greater(formulas.number(f"{high}>{low}", 1), 0)
            for high, low in itertools.product(self.elements, repeat=2)
        }

    def constant(self, element: int) -> _Value:
        return [each == element for each in self.elements]

    def unknown(self, name: str) -> _Value:
        if name not in self._unknowns:
            formulas = self.formulas
            number = formulas.number(name, self.elements[-1])
            self._unknowns[name] = [
                formulas.all([formulas.at_least(number, each), formulas.at_least(each, number)])
                for each in self.elements
            ]
            self.totality.append(formulas.any(self._unknowns[name]))
        return self._unknowns[name]

    def value(self, term: Term, assignment: dict[Term, _Value]) -> _Value:
        if term.is_variable:
            return assignment[term]
        formulas, rows = self.formulas, []
        arguments = [self.value(each, assignment) for each in term.arguments]
        for row in itertools.product(*([n for n in self.elements if a[n]] for a in arguments)):
            formulas.budget.spend()
            is_taken = formulas.all(a[n] for a, n in zip(arguments, row, strict=True))
            rows.append((is_taken, self._entry(term.symbol, row)))
        return [
            formulas.any(formulas.all([is_taken, entry[n]]) for is_taken, entry in rows)
            for n in self.elements
        ]

    def _entry(self, symbol: str, row: tuple[int, ...]) -> _Value:
        return self.unknown(f"{row} {symbol}")

    def at_least(self, high: _Value, low: _Value) -> Truth:
        self.formulas.budget.spend()
        return self.formulas.all(
            self._implies([high[a], low[b]], o) for (a, b), o in self._order.items()
        )

    def _implies(self, premises: list[Truth], conclusion: Truth) -> Truth:
        return self.formulas.any([*map(self.formulas.negation, premises), conclusion])

    def is_transitive(self) -> Truth:
        order = self._order
        return self.formulas.all(
            self._implies([order[a, b], order[b, c]], order[a, c])
            for a, b, c in itertools.permutations(self.elements, 3)
        )

    def is_monotone(self, symbol: str, arity: int) -> Truth:
        return self.formulas.all(
            self._implies(
                [self._order[row[place], low]],
                self.at_least(
                    self._entry(symbol, row),
                    self._entry(symbol, (*row[:place], low, *row[place + 1 :])),
                ),
            )
            for row in itertools.product(self.elements, repeat=arity)
            for place, low in itertools.product(range(arity), self.elements)
            if low != row[place]
        )

    def is_lowered_by(self, rule: Rule) -> Truth:
        names = variables(rule.left, rule.right)
        assignments = (
            dict(zip(names, map(self.constant, row), strict=True))
            for row in itertools.product(self.elements, repeat=len(names))
        )
        return self.formulas.all(
            self.at_least(self.value(rule.left, each), self.value(rule.right, each))
            for each in assignments
        )
