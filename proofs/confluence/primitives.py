"""What the checker knows of egglog's primitives: a little of `i64`, and the order of values."""

import itertools
import operator
import re
from collections.abc import Callable, Iterable

from clef.proofs.confluence.terms import Term, apply

# A guard holds if it has a value. A comparison that holds has the unit as its value.
UNIT = apply("()")
# Of `i64` alone: the laws of these do not hold of 0.0 and 1.0, with NaN and the infinities.
_ZERO, _ONE = apply("0"), apply("1")

_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "min": min,
    "max": max,
}
COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
BINARY = (*_ARITHMETIC, *COMPARISONS, "/", "%")

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?")
_NAMED = """<< >> abs and bigint bigrat cbrt ceil count-matches denom exp floor guard log log2 neg
    not not-i64 not-Z numer or pair pow rational replace round sqrt value-eq xor => bits"""
_FAMILIES = ("vec-", "set-", "map-", "multiset-", "pair-", "maybe-", "either-", "bool-", "to-",
             "from-", "ordering-", "unstable-", "py-")  # fmt: skip


# These merge their arguments' elements, as a union does.
MERGING = ("vec-union", "multiset-union-values")


def is_primitive(name: str) -> bool:
    return name in BINARY or name in _NAMED.split() or name.startswith(_FAMILIES) or "!" in name


def is_pure(name: str) -> bool:
    """Whether a primitive's value depends on its arguments alone."""
    return not name.startswith(("unstable-", "py-", "ordering-")) and not name.endswith("!")


def is_literal(term: Term) -> bool:
    """A constructor with no arguments keeps its parentheses, so that it is not one."""
    return term is UNIT or (term.is_ground and not term.arguments and term.symbol[0] not in "(;")


def literal_sort(term: Term) -> str:
    if term.symbol.startswith('"'):
        return "String"
    if isinstance(_number(term), int):
        return "i64"
    return {"true": "bool", "false": "bool", "()": "Unit"}.get(term.symbol, "f64")


def _number(term: Term) -> int | float | None:
    if not is_literal(term) or not (found := _NUMBER.fullmatch(term.symbol)):
        return None
    return float(term.symbol) if found[1] or found[2] else int(term.symbol)


def evaluated(term: Term, computed: frozenset[str]) -> Term:
    """With the computations done whose values are known. One that would fail is left as it is."""
    if not term.arguments:
        return term
    arguments = tuple([evaluated(each, computed) for each in term.arguments])
    if term.symbol in computed and len(arguments) == 2:
        return _value(term.symbol, *arguments) or apply(term.symbol, arguments)
    return apply(term.symbol, arguments)


def _value(name: str, first: Term, second: Term) -> Term | None:
    if name in COMPARISONS:
        return UNIT if _compares(name, first, second) else None
    a, b = _number(first), _number(second)
    if isinstance(a, int) and isinstance(b, int):
        if name in ("/", "%") and a >= 0 and b > 0:
            return apply(str(a // b if name == "/" else a % b))
        if name in _ARITHMETIC and -(2**63) <= (result := _ARITHMETIC[name](a, b)) < 2**63:
            return apply(str(result))
    elif (name, second) in (("+", _ZERO), ("-", _ZERO), ("*", _ONE)):
        return first
    elif (name, first) in (("+", _ZERO), ("*", _ONE)):
        return second
    elif name == "*" and _ZERO in (first, second) and (first.is_variable or second.is_variable):
        return _ZERO
    return None


def _compares(name: str, first: Term, second: Term) -> bool:
    """False also where it is not known."""
    if not (is_literal(first) and is_literal(second)):
        return name == "=" and first is second and first.is_variable
    if literal_sort(first) != literal_sort(second):
        return False
    if name in ("=", "!="):
        return (first is second) == (name == "=")
    a, b = _number(first), _number(second)
    return a is not None and b is not None and COMPARISONS[name](a, b)


def holds(guard: Term) -> bool:
    """Of an evaluated guard. False also where it is not known."""
    return guard.is_variable or is_literal(guard)


def contradict(guards: Iterable[Term]) -> bool:
    """Whether evaluated guards cannot all hold, because no total order satisfies them.

    A term must have the same value wherever it occurs in them.
    """
    at_most: dict[tuple[Term, Term], None] = {}
    different = []
    for guard in guards:
        if guard.symbol in COMPARISONS and len(guard.arguments) == 2:
            low, high = guard.arguments[:: -1 if guard.symbol[0] == ">" else 1]
            if guard.symbol != "!=":
                at_most[low, high] = None
            if guard.symbol == "=":
                at_most[high, low] = None
            elif guard.symbol in ("<", ">", "!="):
                different.append((low, high))
    values = dict.fromkeys(itertools.chain(*at_most, *different))
    for low, high in itertools.permutations(filter(is_literal, values), 2):
        different.append((low, high))
        if _compares("<", low, high):
            at_most[low, high] = None
    for middle, low, high in itertools.product(values, repeat=3):
        if (low, middle) in at_most and (middle, high) in at_most:
            at_most[low, high] = None
    return any(a is b or ((a, b) in at_most and (b, a) in at_most) for a, b in different)
