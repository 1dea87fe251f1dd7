"""How a net lies in its heap, which is one buffer of 64-bit words.

A *word* is what a port holds. A number has its value above a low bit of 1. Any other word has a
position in the heap above its *kind*. An agent's kind is its symbol's, and its ports are the words
at that position. A wire has the kind 0, and is a cell that both its ends name. The first end to be
linked leaves its partner in the cell, which until then holds 0, and the second takes it out.
A cell's other word is its maker's *stamp*, which changes whenever that worker lets another see some
of its nodes. A cell with the current stamp is therefore private, and needs no atomic operation.
"""

from clef.hypergraph.errors import Refusal
from clef.hypergraph.nets import NUMBER, Program, Symbol
from clef.hypergraph.procedures import Operand, Word
from clef.hypergraph.types import I64, Buffer

HEAP = Buffer(I64)
KIND_BITS = 16
WIRE, _NUMBER = 0, 1
# Never part of a net's own: a pair that waits for an attribute; and for printing, a wire's name.
WAITING, LABEL = 2, 4
_FIRST_KIND = 6
MOST_SYMBOLS, MOST_PORTS = 30_000, 64
SMALL = 2


class Records:
    """A node has one of two sizes, so that most rules can build in the nodes that they take."""

    def __init__(self, program: Program) -> None:
        symbols = program.system.symbols
        widest = max((symbol.arity for symbol in symbols), default=0)
        if len(symbols) > MOST_SYMBOLS or widest > MOST_PORTS:
            limits = f"{MOST_SYMBOLS:,} kinds of agent, each with at most {MOST_PORTS} ports"
            raise Refusal(f"a net may have {limits}", program.location)
        self.kinds = {NUMBER: _NUMBER} | {s: _FIRST_KIND + 2 * at for at, s in enumerate(symbols)}
        self.sizes = (SMALL,) if widest <= SMALL else (SMALL, widest + widest % 2)

    def size_class(self, symbol: Symbol) -> int:
        return int(symbol.arity > SMALL)


def is_number(word: Word) -> Word:
    return (word & 1).ne(0)


def has_kind(word: Word, kind: int) -> Word:
    return is_number(word) if kind == _NUMBER else (word & (1 << KIND_BITS) - 1).eq(kind)


def kind_of(word: Word) -> Word:
    return is_number(word).choose(_NUMBER, word & (1 << KIND_BITS) - 1)


def position_of(word: Word) -> Word:
    return word.apply("shrui", KIND_BITS)


def word_at(position: Word, kind: Operand) -> Word:
    return position << KIND_BITS | kind


def value_of(number: Word) -> Word:
    return number >> 1


def number_of(value: Word) -> Word:
    return value << 1 | 1
