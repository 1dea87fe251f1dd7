"""A rule's net while it is compiled: its own agents and wires, and words that it is given."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from clef.hypergraph.nets import NUMBER, Symbol
from clef.hypergraph.procedures import Word


@dataclass(eq=False, slots=True)
class End:
    """A wire, named twice. One place gives it a partner, and the other then stands for that."""

    partner: "Term | None" = None


@dataclass(eq=False, slots=True)
class Node:
    symbol: Symbol
    ports: list["Term"]


@dataclass(eq=False, slots=True)
class Given:
    word: Word
    is_number: bool = False
    is_followed: bool = False  # it is no wire, or one that has just been seen to be unlinked


@dataclass(eq=False, slots=True)
class Hole:
    """The last port of a chain of nodes that nothing else can reach yet."""

    position: Word


type Term = End | Node | Given | Hole
type Pair = tuple[Term, Term]


def resolved(term: Term) -> Term:
    while isinstance(term, End) and term.partner is not None:
        term = term.partner
    return term


def symbol_of(term: Term) -> Symbol | None:
    if isinstance(term, Node):
        return term.symbol
    return NUMBER if isinstance(term, Given) and term.is_number else None


def parts(*terms: Term) -> Iterator[Term]:
    pending = [*reversed(terms)]
    while pending:
        yield (term := resolved(pending.pop()))
        pending += reversed(term.ports) if isinstance(term, Node) else ()


class Cut(NamedTuple):
    """A pair apart from the rest of the net, to be copied into each arm of a branch."""

    pair: Pair
    loose: list[End]  # the wires that lead to the rest

    @staticmethod
    def of(pair: Pair) -> "Cut":
        ends = Counter(each for each in parts(*pair) if isinstance(each, End))
        return Cut(pair, [end for end, count in ends.items() if count == 1])

    def copy(self, known: Mapping[Term, Term]) -> "Cut":
        """With what the arm knows of some words."""
        ends: dict[End, End] = {}

        def copied(term: Term) -> Term:
            if isinstance(term := resolved(term), Node):
                return Node(term.symbol, [copied(port) for port in term.ports])
            if isinstance(term, End):
                return ends.setdefault(term, End())
            return known.get(term) or replace(term)

        pair = copied(self.pair[0]), copied(self.pair[1])
        return Cut(pair, [ends[end] for end in self.loose])
