"""Terms modulo commutativity, or associativity and commutativity, of some binary symbols.

A *flat* term stands for its class: nested uses of an associative symbol are one application, and
the arguments of a commutative symbol are sorted.
"""

import itertools
import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from clef.proofs.confluence.budget import Budget, ExhaustedError
from clef.proofs.confluence.terms import MAX_SIZE, Substitution, Term, apply, variable, variables

type _Equations = tuple[tuple[Term, Term], ...]
type _Vector = tuple[int, ...]


class Theory:
    """Every associative symbol is also commutative."""

    def __init__(self, commutative: set[str], associative: set[str], budget: Budget) -> None:
        self.commutative = commutative
        self.associative = associative
        self.budget = budget
        self._texts: dict[Term, tuple[bool, str]] = {}
        self._fresh = itertools.count()

    def apply(self, symbol: str, arguments: Iterable[Term]) -> Term:
        """Of flat arguments. A sum of one term is that term."""
        self.budget.spend()
        if symbol in self.associative:
            arguments = [part for each in arguments for part in _summands(symbol, each)]
            if len(arguments) == 1:
                return arguments[0]
        if symbol in self.commutative:
            arguments = sorted(arguments, key=self._text)
        term = apply(symbol, tuple(arguments))
        if term.size > MAX_SIZE:
            raise ExhaustedError
        return term

    def flat(self, term: Term, substitution: Substitution | None = None) -> Term:
        """The substitution's terms are flat already."""
        if not term.arguments:
            return substitution.get(term, term) if substitution else term
        return self.apply(term.symbol, [self.flat(each, substitution) for each in term.arguments])

    def _text(self, term: Term) -> tuple[bool, str]:
        """Variables sort last, so that matching binds what it can before it has to guess."""
        if term not in self._texts:
            self._texts[term] = term.is_variable, repr(term)
        return self._texts[term]

    def matches(self, pattern: Term, term: Term, found: Substitution) -> Iterator[Substitution]:
        self.budget.spend()
        if pattern.is_variable:
            if found.get(pattern, term) is term:
                yield {**found, pattern: term}
        elif term.is_variable or pattern.symbol != term.symbol or pattern.size > term.size:
            return
        elif pattern.symbol in self.associative:
            yield from self._match_sum(term.symbol, pattern.arguments, term.arguments, found)
        else:
            for arguments in self._arrangements(term):
                yield from self._match_each(pattern.arguments, arguments, found)

    def _arrangements(self, term: Term) -> Iterable[tuple[Term, ...]]:
        if term.symbol in self.commutative:
            return dict.fromkeys([term.arguments, term.arguments[::-1]])
        return [term.arguments]

    def _match_each(
        self, patterns: Sequence[Term], terms: Sequence[Term], found: Substitution
    ) -> Iterator[Substitution]:
        if not patterns:
            yield found
            return
        for more in self.matches(patterns[0], terms[0], found):
            yield from self._match_each(patterns[1:], terms[1:], more)

    def _match_sum(
        self, symbol: str, patterns: Sequence[Term], terms: Sequence[Term], found: Substitution
    ) -> Iterator[Substitution]:
        if not patterns or len(patterns) > len(terms):
            if not patterns and not terms:
                yield found
            return
        pattern, rest = patterns[0], patterns[1:]
        shares: Iterable[tuple[Term, ...]]
        if not pattern.is_variable:
            shares = [(term,) for term in dict.fromkeys(terms)]
        elif pattern in found:
            shares = [_summands(symbol, found[pattern])]
        else:
            sizes = range(1, len(terms) - len(rest) + 1) if rest else [len(terms)]
            shares = (share for size in sizes for share in itertools.combinations(terms, size))
        for share in shares:
            value = share[0] if len(share) == 1 else self.apply(symbol, share)
            for more in self.matches(pattern, value, found):
                if (remaining := _without(terms, share)) is not None:
                    yield from self._match_sum(symbol, rest, remaining, more)

    def unifiers(self, equations: _Equations, found: Substitution) -> Iterator[Substitution]:
        """A complete set, by Stickel's method. `found` is idempotent."""
        if not equations:
            yield found
            return
        left, right = (self.flat(side, found) for side in equations[0])
        rest = equations[1:]
        self.budget.spend()
        if right.is_variable:
            left, right = right, left
        if left is right:
            yield from self.unifiers(rest, found)
        elif left.is_variable:
            if left not in variables(right):
                bound = {name: self.flat(value, {left: right}) for name, value in found.items()}
                yield from self.unifiers(rest, {**bound, left: right})
        elif left.symbol != right.symbol:
            return
        elif left.symbol in self.associative:
            for parts in self._divisions(left, right):
                yield from self.unifiers(parts + rest, found)
        else:
            for arguments in self._arrangements(right):
                yield from self.unifiers(
                    (*zip(left.arguments, arguments, strict=True), *rest), found
                )

    def _divisions(self, left: Term, right: Term) -> Iterator[_Equations]:
        """The ways to make two sums equal by writing each summand as a sum of new variables."""
        counts = Counter(left.arguments)
        counts.subtract(right.arguments)
        atoms = sorted((atom for atom in counts if counts[atom]), key=self._text, reverse=True)
        basis = self._basis(atoms, [counts[atom] for atom in atoms])
        names = [variable(f"z{next(self._fresh)}") for _ in basis]

        def choose(start: int, totals: _Vector, chosen: _Vector) -> Iterator[_Vector]:
            self.budget.spend()
            if all(totals):
                yield chosen
            for index in range(start, len(basis)):
                sums = tuple(map(operator.add, totals, basis[index]))
                if all(n <= 1 or atom.is_variable for atom, n in zip(atoms, sums, strict=True)):
                    yield from choose(index + 1, sums, (*chosen, index))

        for chosen in choose(0, (0,) * len(atoms), ()):
            parts = (
                [names[index] for index in chosen for _ in range(basis[index][place])]
                for place in range(len(atoms))
            )
            sums = (self.apply(left.symbol, part) for part in parts)
            yield tuple(zip(atoms, sums, strict=True))

    def _basis(self, atoms: list[Term], coefficients: list[int]) -> list[_Vector]:
        """The minimal solutions of the linear equation, which Huet bounds by its coefficients."""
        largest = max(map(abs, coefficients), default=0)
        ranges = [range(largest + 1 if atom.is_variable else 2) for atom in atoms]
        basis: list[_Vector] = []
        # In lexicographic order, a solution comes after all that are below it.
        for vector in itertools.product(*ranges):
            self.budget.spend()
            if (
                any(vector)
                and not sum(map(operator.mul, vector, coefficients))
                and not any(all(map(operator.le, small, vector)) for small in basis)
            ):
                basis.append(vector)
        return [
            vector
            for vector in basis
            if len(
                {a.symbol for a, n in zip(atoms, vector, strict=True) if n and not a.is_variable}
            )
            < 2
        ]


def _summands(symbol: str, term: Term) -> tuple[Term, ...]:
    return term.arguments if term.symbol == symbol and not term.is_variable else (term,)


def _without(terms: Sequence[Term], share: Sequence[Term]) -> list[Term] | None:
    remaining = list(terms)
    for term in share:
        if term not in remaining:
            return None
        remaining.remove(term)
    return remaining
