"""Reduction orders, each a function of numbers that may be unknown.

In each, the weak and the strict relation are closed under substitution, the weak one under contexts
too, and the strict one is well founded. Where `admissible` holds, the strict one is also closed
under contexts.
"""

import itertools
import math
from collections import Counter
from collections.abc import Mapping
from typing import Protocol

from clef.proofs.confluence.formulas import Formulas, Number, Truth
from clef.proofs.confluence.terms import Term, subterms, variables

MAX_WEIGHT = 15
MAX_PRODUCT_ARITY = 3


class Order(Protocol):
    def admissible(self) -> Truth: ...
    def strictly(self, left: Term, right: Term) -> Truth: ...
    def weakly(self, left: Term, right: Term) -> Truth: ...
    def describe(self) -> str: ...


class _Precedence:
    def __init__(self, formulas: Formulas, symbols: Mapping[str, int]) -> None:
        self.formulas = formulas
        self.symbols = symbols
        self.rank = {name: formulas.number(f"rank {name}", len(symbols)) for name in symbols}

    def above(self, first: str, second: str) -> Truth:
        return self.formulas.greater(self.rank[first], self.rank[second])

    def precedence(self) -> str:
        levels: dict[Number, list[str]] = {}
        for name, rank in self.rank.items():
            levels.setdefault(rank, []).append(name)
        return " > ".join(", ".join(levels[rank]) for rank in sorted(levels, reverse=True))


class PathOrder(_Precedence):
    """The lexicographic path order. Each symbol reads its arguments from the left or the right."""

    def __init__(self, formulas: Formulas, symbols: Mapping[str, int]) -> None:
        super().__init__(formulas, symbols)
        self._known: dict[tuple[Term, Term], Truth] = {}

    def admissible(self) -> Truth:
        return True

    def weakly(self, left: Term, right: Term) -> Truth:
        return left is right or self.strictly(left, right)

    def strictly(self, left: Term, right: Term) -> Truth:
        if left is right or left.is_variable:
            return False
        if (left, right) not in self._known:
            self.formulas.budget.spend()
            options = [self.weakly(argument, right) for argument in left.arguments]
            if not right.is_variable and True not in options:
                below = [self.strictly(left, argument) for argument in right.arguments]
                options.append(self.formulas.all([self._at_root(left, right), *below]))
            self._known[left, right] = self.formulas.any(options)
        return self._known[left, right]

    def _at_root(self, left: Term, right: Term) -> Truth:
        if left.symbol != right.symbol:
            return self.above(left.symbol, right.symbol)
        formulas, backwards = self.formulas, self._reads_backwards(left.symbol)
        pairs = [(a, b) for a, b in zip(left.arguments, right.arguments, strict=True) if a is not b]
        from_left = formulas.all([formulas.negation(backwards), self.strictly(*pairs[0])])
        return formulas.any([from_left, formulas.all([backwards, self.strictly(*pairs[-1])])])

    def _reads_backwards(self, symbol: str) -> Truth:
        if self.symbols[symbol] < 2:
            return False
        return self.formulas.greater(self.formulas.number(f"backwards {symbol}", 1), 0)

    def describe(self) -> str:
        backwards = ", ".join(name for name in self.symbols if self._reads_backwards(name))
        status = f"; right to left in {backwards}" if backwards else ""
        return f"the lexicographic path order with {self.precedence()}{status}"


class KnuthBendixOrder(_Precedence):
    """A variable weighs 1."""

    def __init__(self, formulas: Formulas, symbols: Mapping[str, int]) -> None:
        super().__init__(formulas, symbols)
        self.weight = {name: formulas.number(f"weight {name}", MAX_WEIGHT) for name in symbols}

    def admissible(self) -> Truth:
        formulas, conditions = self.formulas, []
        for name, arity in self.symbols.items():
            is_heavy = formulas.greater(self.weight[name], 0)
            if arity == 0:
                conditions.append(is_heavy)
            elif arity == 1 and is_heavy is not True:
                others = (self.above(name, other) for other in self.symbols if other != name)
                conditions.append(formulas.any([is_heavy, formulas.all(others)]))
        return formulas.all(conditions)

    def weakly(self, left: Term, right: Term) -> Truth:
        return left is right or self.strictly(left, right)

    def strictly(self, left: Term, right: Term) -> Truth:
        formulas = self.formulas
        formulas.budget.spend(1 + (left.size + right.size) // 4)
        if left is right or left.is_variable or not variables(right) <= variables(left):
            return False
        if right.is_variable:
            return True
        if left.symbol != right.symbol:
            on_a_tie = self.above(left.symbol, right.symbol)
        else:
            pairs = zip(left.arguments, right.arguments, strict=True)
            on_a_tie = self.strictly(*next((a, b) for a, b in pairs if a is not b))
        ours, theirs = _occurrences(left), _occurrences(right)
        heavy, light = self._total(ours - theirs), self._total(theirs - ours)
        tie = formulas.all([formulas.at_least(heavy, light), on_a_tie])
        return formulas.any([formulas.greater(heavy, light), tie])

    def _total(self, counts: Counter[str | None]) -> Number:
        total: Number = 0
        for name, count in counts.items():
            weight = 1 if name is None else self.weight[name]
            total = self.formulas.add(total, self.formulas.multiply(count, weight))
        return total

    def describe(self) -> str:
        weights = [f"{name} = {weight}" for name, weight in self.weight.items() if weight != 1]
        listed = f"weights {', '.join(weights)} and otherwise 1" if weights else "every weight 1"
        return f"the Knuth-Bendix order with {listed}, and {self.precedence()}"


def _occurrences(term: Term) -> Counter[str | None]:
    return Counter(None if each.is_variable else each.symbol for each in subterms(term))


# A monomial is a sorted product of components of variables.
type _Polynomial = dict[tuple[tuple[str, int], ...], Number]
# A monomial in the components of a symbol's arguments, by their places.
type _Factors = tuple[tuple[int, int], ...]


class Interpretation:
    """Terms as vectors of natural numbers, compared strictly in the first component.

    One dimension gives polynomial interpretations, and more give matrix interpretations.
    """

    def __init__(
        self,
        formulas: Formulas,
        symbols: Mapping[str, int],
        dimension: int = 1,
        bound: int = 3,
        products: bool = False,
    ) -> None:
        self.formulas = formulas
        self.symbols = symbols
        self.dimension = dimension
        self._values: dict[Term, list[_Polynomial]] = {}
        self.meaning: dict[str, list[dict[_Factors, Number]]] = {}
        for name, arity in symbols.items():
            parts = list(itertools.product(range(arity), range(dimension)))
            monomials: list[_Factors] = [(), *((part,) for part in parts)]
            if products and arity <= MAX_PRODUCT_ARITY:
                monomials += itertools.combinations(parts, 2)
            formulas.budget.spend(len(monomials))
            self.meaning[name] = [
                {
                    factors: formulas.number(
                        f"{row} {factors} {name}", (2 * bound + 1, bound, 1)[len(factors)]
                    )
                    for factors in monomials
                }
                for row in range(dimension)
            ]

    def admissible(self) -> Truth:
        return self.formulas.all(
            self.formulas.greater(self.meaning[name][0][((place, 0),)], 0)
            for name, arity in self.symbols.items()
            for place in range(arity)
        )

    def weakly(self, left: Term, right: Term) -> Truth:
        return self.formulas.all(
            self.formulas.at_least(ours.get(monomial, 0), coefficient)
            for ours, theirs in zip(self._value(left), self._value(right), strict=True)
            for monomial, coefficient in theirs.items()
        )

    def strictly(self, left: Term, right: Term) -> Truth:
        ours, theirs = (self._value(side)[0].get((), 0) for side in (left, right))
        return self.formulas.all([self.formulas.greater(ours, theirs), self.weakly(left, right)])

    def _value(self, term: Term) -> list[_Polynomial]:
        if term.is_variable:
            return [{((term.symbol, row),): 1} for row in range(self.dimension)]
        if term not in self._values:
            arguments = [self._value(each) for each in term.arguments]
            self._values[term] = [self._row(row, arguments) for row in self.meaning[term.symbol]]
        return self._values[term]

    def _row(self, row: dict[_Factors, Number], arguments: list[list[_Polynomial]]) -> _Polynomial:
        total: _Polynomial = {}
        for factors, coefficient in row.items():
            polynomials = [arguments[place][component].items() for place, component in factors]
            self.formulas.budget.spend(math.prod(map(len, polynomials)))
            for choice in itertools.product(*polynomials):
                product = coefficient
                for _, factor in choice:
                    product = self.formulas.multiply(product, factor)
                if product != 0:
                    monomial = tuple(sorted(name for names, _ in choice for name in names))
                    total[monomial] = self.formulas.add(total.get(monomial, 0), product)
        return total

    def describe(self) -> str:
        meanings = (
            f"[{name}] = {' | '.join(map(self._show, rows))}" for name, rows in self.meaning.items()
        )
        kind = "polynomial" if self.dimension == 1 else "matrix"
        return f"the {kind} interpretation {'; '.join(meanings)}"

    def _show(self, row: dict[_Factors, Number]) -> str:
        summands = []
        for factors, coefficient in sorted(row.items(), key=lambda item: -len(item[0])):
            words = [] if coefficient == 1 and factors else [str(coefficient)]
            for place, component in factors:
                words.append(f"x{place + 1}" + (f"[{component}]" if self.dimension > 1 else ""))
            if coefficient != 0:
                summands.append("*".join(words))
        return " + ".join(summands) or "0"
