"""The pairs of a rule's body that are not reduced when compiling, as code that builds them.

If the last is a pair for the same rule, the rule's function is a loop, and that pair is not built.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from clef.frontends.nets.residue.building import Building
from clef.frontends.nets.residue.records import has_kind
from clef.frontends.nets.residue.terms import (
    End,
    Given,
    Hole,
    Node,
    Pair,
    Term,
    parts,
    resolved,
    symbol_of,
)
from clef.hypergraph import nets
from clef.hypergraph.nets import Rule
from clef.hypergraph.procedures import Variable, Word


class Chain(NamedTuple):
    """What a loop has made so far for one port. It is linked to the port when the loop ends."""

    start: Word  # the position of its first word
    hole: Variable

    def link(self, building: Building, port: Word) -> None:
        building.link(port, building.code.load(building.own.heap, self.start))


class Loop(NamedTuple):
    """The next pair of a rule that feeds itself: the left agent's ports, and the right agent."""

    again: Variable
    ports: list[Variable]
    partner: Variable
    chains: dict[int, Chain]
    following: Variable  # the left agent, if the loop ends with such a pair


@lru_cache(1)
def _lefts_of(system: nets.System) -> set[nets.Symbol | None]:
    return {rule.left.symbol for rule in system.rules}


def _word_of(term: Term) -> Word | None:
    term = resolved(term)
    return (
        term.word if isinstance(term, Given) else term.position if isinstance(term, Hole) else None
    )


class Remainder:
    def __init__(
        self, system: nets.System, rule: Rule, building: Building, left: Term, loop: Loop | None
    ) -> None:
        self._system, self._rule, self._loop = system, rule, loop
        self._building, self._code = building, building.code
        self._ports = [*map(_word_of, left.ports)] if isinstance(left, Node) else []
        self.feeds_itself = False
        self.outputs: set[int] = set()  # the ports on which it then builds a chain

    def close_circle(self, end: End, tree: Term) -> None:
        """A tree that is joined to its own leaf is never built, so its holes get loose wires."""
        if self._loop and self._loop.chains and end in parts(tree):
            for each in parts(tree):
                if isinstance(each, Hole):
                    self._building.word(each)

    def build(self, pairs: Sequence[Pair], *, is_last: bool) -> None:
        building, pairs = self._building, [(resolved(a), resolved(b)) for a, b in pairs]
        own = [(pair, found) for pair in pairs if is_last and (found := self._own(pair))]
        self.feeds_itself |= bool(own)
        extensions = self._extensions(pairs, own[-1][1][0]) if own else {}
        self.outputs.update(extensions)
        holes: dict[int, Word] = {}
        if own and self._loop:
            pairs.remove(own[-1][0])
            for at, (hole, tree) in extensions.items():
                if isinstance(hole, Hole):
                    pairs = [pair for pair in pairs if hole not in pair]
                    port = resolved(own[-1][1][0].ports[at])
                    holes[at] = building.extend(hole, tree, port)
        for pair in pairs:
            one, other = sorted(pair, key=lambda term: not isinstance(term, Hole))
            if isinstance(one, Hole):
                self._code.store(building.own.heap, one.position, building.word(other))
            else:
                self._link(one, other)
        if own and self._loop:
            self._go_round(*own[-1][1], holes)

    def _link(self, one: Term, other: Term) -> None:
        building, lefts = self._building, _lefts_of(self._system)
        one, other = sorted(
            (one, other), key=lambda each: (not symbol_of(each), symbol_of(each) not in lefts)
        )
        known, words = [*map(symbol_of, (one, other))], [building.word(one), building.word(other)]
        if known[0] and not known[1]:
            building.meet(words[0], words[1], is_left=known[0] in lefts)
        else:
            building.link(words[0], words[1], are_agents=all(known))

    def _extensions(self, pairs: Sequence[Pair], following: Node) -> dict[int, Pair]:
        """For a port that gets a tree, of which the next round's same port is a leaf: that pair."""
        found = {}
        for at, (word, port) in enumerate(zip(self._ports, following.ports, strict=False)):
            for one, tree in (each for pair in pairs for each in (pair, pair[::-1])):
                is_tree = isinstance(tree, Node) and tree is not following
                is_open = is_tree and isinstance(resolved(port), End)
                if is_open and _word_of(one) is word and resolved(port) in parts(tree):
                    found[at] = one, tree
        return found

    def _own(self, pair: Pair) -> tuple[Node, Term] | None:
        """The pair, if it is or may be one for the rule that is being compiled."""
        rule, system = self._rule, self._system
        for left, right in (pair, pair[::-1]):
            if isinstance(left, Node) and left.symbol is rule.left.symbol:
                partner = symbol_of(right) or rule.right.symbol
                if partner and system.rule_for(left.symbol, partner) is rule:
                    return left, right
        return None

    def _go_round(self, left: Node, right: Term, holes: dict[int, Word]) -> None:
        """A chain that does not go on is linked, and its port starts another."""
        building, code, own, loop = self._building, self._code, self._building.own, self._loop
        assert loop
        for at in loop.chains:
            if (
                isinstance(port := resolved(left.ports[at]), Hole)
                and port.position is self._ports[at]
            ):
                holes[at] = port.position
        ports = {at: building.word(port) for at, port in enumerate(left.ports) if at not in holes}
        partner = building.word(right)
        for at, chain in loop.chains.items():
            if at not in holes:
                chain.link(building, loop.ports[at].value)
            chain.hole.value = holes.get(at, chain.start)
        for at, word in ports.items():
            loop.ports[at].value = word
        own.fuel.value -= 1
        goes_on = own.fuel.value > 0
        if symbol_of(right) is None:
            assert self._rule.right.symbol
            partner = building.links.follow(own, partner)
            goes_on &= has_kind(partner, building.records.kinds[self._rule.right.symbol])
        building.release_spares()
        loop.partner.value = partner
        with code.when(goes_on) as otherwise:
            loop.again.value = 1
            otherwise()
            loop.following.value = building.word(_looping(left.symbol, loop))
            building.settle_counts()


def _looping(symbol: nets.Symbol, loop: Loop) -> Node:
    """The loop's left agent as it stands."""
    ports = [
        Hole(loop.chains[at].hole.value) if at in loop.chains else Given(port.value)
        for at, port in enumerate(loop.ports)
    ]
    return Node(symbol, [*ports])
