"""First-order terms, with matching and unification.

Equal terms are one object. So they hash by address, and nothing may iterate over a `set` of them
where the order could show: a `dict` is the ordered set here.
"""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from weakref import WeakValueDictionary

type Position = tuple[int, ...]
type Substitution = dict[Term, Term]

# Searches do not look into larger terms. Sharing lets a size double at each step.
MAX_SIZE = 5_000


class Term:
    """Made by `apply` and `variable` alone, and never changed."""

    __slots__ = ("__weakref__", "arguments", "is_ground", "is_variable", "size", "symbol")

    def __init__(self, symbol: str, arguments: "tuple[Term, ...]", is_variable: bool) -> None:
        self.symbol = symbol
        self.arguments = arguments
        self.is_variable = is_variable
        size, is_ground = 1, not is_variable
        for argument in arguments:
            size += argument.size
            is_ground = is_ground and argument.is_ground
        self.size: int = size
        self.is_ground: bool = is_ground

    def __repr__(self) -> str:
        if not self.arguments:
            return self.symbol
        return f"({self.symbol} {' '.join([each.__repr__() for each in self.arguments])})"


_terms: WeakValueDictionary[object, Term] = WeakValueDictionary()
_lock = threading.Lock()


def apply(symbol: str, arguments: tuple[Term, ...] = ()) -> Term:
    key = symbol, arguments
    term = _terms.get(key)
    if term is None:
        with _lock:
            term = _terms.setdefault(key, Term(symbol, arguments, False))
    return term


def variable(name: str) -> Term:
    with _lock:
        return _terms.setdefault(name, Term(name, (), True))


def subterms(term: Term) -> Iterator[Term]:
    """Every occurrence, outermost and leftmost first."""
    waiting = [term]
    while waiting:
        term = waiting.pop()
        yield term
        waiting.extend(reversed(term.arguments))


def positions(term: Term) -> Iterator[tuple[Position, Term]]:
    waiting: list[tuple[Position, Term]] = [((), term)]
    while waiting:
        position, term = waiting.pop()
        yield position, term
        for index in reversed(range(len(term.arguments))):
            waiting.append(((*position, index), term.arguments[index]))


def are_parallel(first: Position, second: Position) -> bool:
    return first[: len(second)] != second[: len(first)]


def variables(*terms: Term) -> Counter[Term]:
    return Counter(each for term in terms for each in subterms(term) if each.is_variable)


def signature(terms: Iterable[Term]) -> dict[str, int]:
    """The arity of each function symbol."""
    return {
        each.symbol: len(each.arguments)
        for term in terms
        for each in subterms(term)
        if not each.is_variable
    }


def is_linear(term: Term) -> bool:
    return all(count == 1 for count in variables(term).values())


def at(term: Term, position: Position) -> Term:
    for index in position:
        term = term.arguments[index]
    return term


def replace(term: Term, position: Position, new: Term) -> Term:
    above = []
    for index in position:
        above.append((term, index))
        term = term.arguments[index]
    for parent, index in reversed(above):
        arguments = parent.arguments
        new = apply(parent.symbol, (*arguments[:index], new, *arguments[index + 1 :]))
    return new


def substitute(term: Term, substitution: Mapping[Term, Term]) -> Term:
    if term.is_ground:
        return term
    if term.is_variable:
        return substitution.get(term, term)
    return apply(term.symbol, tuple([substitute(each, substitution) for each in term.arguments]))


def numbering(prefix: str, *terms: Term) -> Substitution:
    """Renames variables in order of appearance: apart by prefix, and alike for variants."""
    return {old: variable(f"{prefix}{index}") for index, old in enumerate(variables(*terms), 1)}


def numbered(term: Term, prefix: str = "x") -> Term:
    return substitute(term, numbering(prefix, term))


def match(pattern: Term, term: Term) -> Substitution | None:
    """The variables of `term` count as constants, even where `pattern` shares them."""
    found: Substitution = {}
    waiting = [(pattern, term)]
    while waiting:
        pattern, term = waiting.pop()
        if pattern.is_variable:
            if found.setdefault(pattern, term) is not term:
                return None
        elif pattern.is_ground:
            if pattern is not term:
                return None
        elif pattern.symbol != term.symbol or term.is_variable:
            return None
        else:
            waiting.extend(zip(pattern.arguments, term.arguments, strict=True))
    return found


def unify(equations: Iterable[tuple[Term, Term]]) -> Substitution | None:
    """A most general unifier. Its terms may be exponentially large, though shared."""
    bound: Substitution = {}
    waiting = list(equations)
    seen = set()
    while waiting:
        left, right = waiting.pop()
        while left in bound:
            left = bound[left]
        while right in bound:
            right = bound[right]
        if left is right or (left, right) in seen:
            continue
        seen.add((left, right))
        if right.is_variable:
            left, right = right, left
        if left.is_variable:
            if _occurs(left, right, bound):
                return None
            bound[left] = right
        elif left.symbol != right.symbol:
            return None
        else:
            waiting.extend(zip(left.arguments, right.arguments, strict=True))
    resolved: Substitution = {}
    return {name: _resolve(name, bound, resolved) for name in bound}


def _occurs(name: Term, term: Term, bound: Substitution) -> bool:
    waiting, seen = [term], set()
    while waiting:
        term = waiting.pop()
        if term is name:
            return True
        if not term.is_ground and term not in seen:
            seen.add(term)
            waiting.extend((bound[term],) if term in bound else term.arguments)
    return False


def _resolve(term: Term, bound: Substitution, resolved: Substitution) -> Term:
    if term.is_ground or (term.is_variable and term not in bound):
        return term
    if term not in resolved:
        if term.is_variable:
            resolved[term] = _resolve(bound[term], bound, resolved)
        else:
            arguments = [_resolve(each, bound, resolved) for each in term.arguments]
            resolved[term] = apply(term.symbol, tuple(arguments))
    return resolved[term]
