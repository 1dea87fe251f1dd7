"""Taking nodes apart and building them. A node that a rule has taken is the first to be reused."""

from collections import Counter
from collections.abc import Sequence

from clef.frontends.nets.residue.heap import STAMP
from clef.frontends.nets.residue.links import Links, Registers
from clef.frontends.nets.residue.records import WIRE, Records, position_of, word_at
from clef.frontends.nets.residue.terms import End, Given, Hole, Node, Term, parts, resolved
from clef.hypergraph.nets import NUMBER, Symbol
from clef.hypergraph.procedures import Variable, Word


class Building:
    def __init__(self, own: Registers, records: Records, links: Links) -> None:
        self.own, self.code, self.records, self.links = own, own.code, records, links
        self.spare: list[list[Word]] = [[] for _ in records.sizes]
        self._owed = Counter[Variable]()  # what is still to be added to each counter
        # The most that one run of this code can take: nodes of each size, and room for pairs.
        self.needs, self.pushes = [0 for _ in records.sizes], 0

    def count(self, interactions: int) -> None:
        self._owed[self.own.interactions] += interactions

    def settle_counts(self) -> None:
        for variable, amount in self._owed.items():
            if amount:
                variable.value += amount
        self._owed.clear()

    def release_spares(self) -> None:
        for size_class, nodes in enumerate(self.spare):
            free = self.own.free[size_class]
            while nodes:
                self.code.store(self.own.heap, nodes[-1], free.value)
                free.value = nodes.pop()
                self._owed[self.own.lengths[size_class]] += 1
        self.settle_counts()

    def ports(self, symbol: Symbol, word: Word) -> list[Word]:
        return [self.code.load(self.own.heap, position_of(word) + k) for k in range(symbol.arity)]

    def recycle(self, symbol: Symbol, word: Word) -> None:
        if symbol.arity:
            self.spare[self.records.size_class(symbol)].append(position_of(word))

    def taken(self, symbol: Symbol, word: Word) -> Term:
        """The agent that a word is known to be."""
        if symbol is NUMBER:
            return Given(word, is_number=True)
        ports: list[Term] = [Given(each) for each in self.ports(symbol, word)]
        self.recycle(symbol, word)
        return Node(symbol, ports)

    def record(self, size_class: int, words: Sequence[Word | int | None]) -> Word:
        """The position of a node that holds these."""
        if self.spare[size_class]:
            node = self.spare[size_class].pop()
        else:
            free = self.own.free[size_class]
            node, free.value = free.value, self.code.load(self.own.heap, free.value)
            self._owed[self.own.lengths[size_class]] -= 1
            self.needs[size_class] += 1
        for at, word in enumerate(words):
            if word is not None:
                self.code.store(self.own.heap, node + at if at else node, word)
        return node

    def agent(self, symbol: Symbol, words: Sequence[Word | None]) -> Word:
        node = self.record(self.records.size_class(symbol), words) if words else self.code.word(0)
        return word_at(node, self.records.kinds[symbol])

    def _wire(self) -> Word:
        stamp = self.code.load(self.own.heap, self.own.me + STAMP)
        return word_at(self.record(0, [0, stamp]), WIRE)

    def extend(self, hole: Hole, term: Term, end: Term) -> Word:
        """Puts a tree in a hole, and gives the position of the next: where the tree has `end`."""
        if not isinstance(term := resolved(term), Node):
            return hole.position
        at = next(at for at, port in enumerate(term.ports) if end in parts(port))
        word = self.agent(
            term.symbol, [None if k == at else self.word(p) for k, p in enumerate(term.ports)]
        )
        self.code.store(self.own.heap, hole.position, word)
        return self.extend(Hole(position_of(word) + at), term.ports[at], end)

    def word(self, term: Term) -> Word:
        match term := resolved(term):
            case End():
                term.partner = Given(wire := self._wire())
                return wire
            case Hole(position):
                self.code.store(self.own.heap, position, wire := self._wire())
                return wire
            case Node(symbol, ports):
                return self.agent(symbol, [self.word(port) for port in ports])
        return term.word

    def meet(self, agent: Word, other: Word, *, is_left: bool) -> None:
        self.pushes += 1
        self.links.meet(self.own, agent, other, is_left=is_left)

    def link(self, one: Word, other: Word, *, are_agents: bool = False) -> None:
        self.pushes += 1
        if are_agents:
            self.own.push(one, other)
        else:
            self.links.link(self.own, one, other)
