"""Rules, and systems of them."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from clef.proofs.confluence.primitives import literal_sort
from clef.proofs.confluence.terms import (
    Substitution,
    Term,
    is_linear,
    numbering,
    signature,
    substitute,
    variables,
)

# Of a term in a file. Deeper or larger ones are refused.
MAX_INPUT_DEPTH = 1_000
MAX_INPUT_SIZE = 5_000


@dataclass(frozen=True)
class Rule:
    name: str
    left: Term
    right: Term
    guards: tuple[Term, ...] = ()
    # False if rewriting the terms that the rule matched could change its guards or its values.
    is_stable: bool = True

    def __str__(self) -> str:
        return f"{self.left} -> {self.right}"

    @cached_property
    def invented(self) -> set[Term]:
        """The variables that only its right side has."""
        return variables(self.right).keys() - variables(self.left).keys()

    @cached_property
    def is_left_linear(self) -> bool:
        return is_linear(self.left)

    @cached_property
    def is_linear(self) -> bool:
        return self.is_left_linear and is_linear(self.right)

    @cached_property
    def duplicates(self) -> bool:
        return not variables(self.right) <= variables(self.left)

    @cached_property
    def is_ordinary(self) -> bool:
        """Whether it is a rewrite rule in the sense that the classical theorems assume."""
        return not (self.guards or self.left.is_variable or self.invented)

    @cached_property
    def shape(self) -> tuple[Term, Term]:
        """The same for rules that differ only in the names of their variables."""
        rule = self.numbered("x")
        return rule.left, rule.right

    def substituted(self, substitution: Substitution) -> "Rule":
        left, right, *guards = (
            substitute(term, substitution) for term in (self.left, self.right, *self.guards)
        )
        return replace(self, left=left, right=right, guards=tuple(guards))

    def numbered(self, prefix: str) -> "Rule":
        return self.substituted(numbering(prefix, self.left, self.right, *self.guards))

    def reversed(self) -> "Rule":
        return Rule(f"{self.name} reversed", self.right, self.left)


type Rules = Sequence[Rule]


@dataclass(frozen=True)
class Profile:
    arguments: tuple[str, ...]
    result: str


@dataclass(frozen=True)
class System:
    """A symbol has one arity throughout. A left side has no computed symbol."""

    rules: tuple[Rule, ...]
    # Of constructors. Empty for a system without sorts.
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    # Primitives and tables, whose applications stand for their values.
    computed: frozenset[str] = frozenset()
    # Tables, and symbols of sorts that rules rewrite: what holds of them now may not hold later.
    changing: frozenset[str] = frozenset()
    # The sorts whose terms no rule can change, at any depth.
    inert_sorts: frozenset[str] = frozenset()
    has_literals: bool = False  # whether sorts such as `bool` are egglog's
    title: str = ""  # tells it from the other systems of its file
    notes: tuple[str, ...] = ()  # what in the file is not part of the system

    def computes(self, term: Term) -> bool:
        return not self.computed.isdisjoint(signature([term]))

    def may_change(self, term: Term) -> bool:
        return not self.changing.isdisjoint(signature([term]))

    @property
    def is_plain(self) -> bool:
        """Whether the classical criteria apply."""
        return all(rule.is_ordinary and not self.computes(rule.right) for rule in self.rules)

    def sorted_subterms(self, term: Term, sort: str = "") -> Iterator[tuple[Term, str]]:
        """Each with the sort that its place has. It does not look into computations."""
        waiting = [(term, sort)]
        while waiting:
            term, sort = waiting.pop()
            yield term, sort
            if term.arguments and (profile := self.profiles.get(term.symbol)):
                waiting.extend(zip(term.arguments, profile.arguments, strict=True))

    def is_well_sorted(self, term: Term) -> bool:
        sorts: dict[Term, str] = {}
        for each, sort in itertools.islice(self.sorted_subterms(term), 1, None):
            if each.is_variable:
                actual = sorts.setdefault(each, sort)
            elif each.symbol in self.profiles:
                actual = self.profiles[each.symbol].result
            else:
                actual = literal_sort(each)
            if actual != sort:
                return False
        return True


def symbols_of(rules: Iterable[Rule]) -> dict[str, int]:
    return signature(side for rule in rules for side in (rule.left, rule.right))


def distinct(rules: Iterable[Rule]) -> list[Rule]:
    """Unguarded rules, without repeats and without those that change nothing."""
    found: dict[tuple[Term, Term], Rule] = {}
    for rule in rules:
        if rule.left is not rule.right:
            found.setdefault(rule.shape, rule)
    return list(found.values())


def with_reversals(rules: Rules) -> list[Rule]:
    """Steps by these are conversions by the rules."""
    return [*rules, *(back for rule in rules if (back := rule.reversed()).is_ordinary)]


def names(rules: Iterable[Rule]) -> str:
    return ", ".join(dict.fromkeys(rule.name for rule in rules)) or "none"
