"""A function for each rule."""

from functools import cached_property, reduce
from operator import and_

from clef.frontends.nets.residue.bodies import Body
from clef.frontends.nets.residue.building import Building
from clef.frontends.nets.residue.console import Console
from clef.frontends.nets.residue.formulas import Formulas
from clef.frontends.nets.residue.heap import CHAINS, MOST_CHAINS
from clef.frontends.nets.residue.links import Links, Registers
from clef.frontends.nets.residue.records import (
    WAITING,
    Records,
    is_number,
    position_of,
    word_at,
)
from clef.frontends.nets.residue.remainders import Chain, Loop, Remainder
from clef.frontends.nets.residue.terms import Given, Hole, Node, Term
from clef.hypergraph.graph import Function
from clef.hypergraph.nets import NUMBER, Rule, Side, Symbol, System
from clef.hypergraph.procedures import Procedure, Word

# In agents: what one rule's code may add by reducing, and what all of them may.
_BUDGET, _WHOLE_BUDGET = 40, 2000


class Rules:
    def __init__(self, system: System, records: Records, console: Console) -> None:
        self._system, self._records, self._console = system, records, console
        self.links, self._formulas = Links(console), Formulas(console)
        # The most that one step can take: nodes of each size, and room for pairs.
        self.needs, self.pushes = [3 for _ in records.sizes], 1
        last = {frozenset([rule.left.symbol, rule.right.symbol]): rule for rule in system.rules}
        self._rules = [*last.values()]

    def _start(self, name: str) -> tuple[Building, Word, Word]:
        own = Registers.as_parameters(Procedure(name), self._records)
        return Building(own, self._records, self.links), own.code.parameter(), own.code.parameter()

    def _finish(self, building: Building, **attributes: object) -> Function:
        building.release_spares()
        self.needs = [*map(max, self.needs, building.needs)]
        self.pushes = max(self.pushes, building.pushes)
        return self._console.keep(building.code.finish(*building.own.values, **attributes))

    def _function(self, number: int, rule: Rule, outputs: list[int] | None = None) -> Function:
        """With `outputs` it is a loop."""
        building, left, right = self._start(f"rule.{number}.{rule.title}")
        code, symbol = building.code, rule.left.symbol
        assert symbol
        code.builder.location = rule.location
        ports = [left] if symbol is NUMBER else building.ports(symbol, left)
        building.recycle(symbol, left)
        if outputs is None:
            remainder = self._fire(rule, building, ports, right, None)
            if remainder.feeds_itself:
                outputs = sorted(remainder.outputs - {*_attributes(rule.left)})
                return self._function(number, rule, outputs[:MOST_CHAINS])
            return self._finish(building)
        building.release_spares()
        held, partner = [code.variable(each) for each in ports], code.variable(right)
        starts = {at: building.own.me + (CHAINS + k) for k, at in enumerate(outputs)}
        chains = {at: Chain(start, code.variable(start)) for at, start in starts.items()}
        following = code.variable(0)
        with code.loop() as again:
            now = [
                (chains[at].hole if at in chains else each).value for at, each in enumerate(held)
            ]
            self._fire(
                rule, building, now, partner.value, Loop(again, held, partner, chains, following)
            )
        for at, chain in chains.items():
            chain.link(building, held[at].value)
        # Last, so that it runs before whatever consumes its chains.
        with code.when(following.value.ne(0)):
            building.meet(following.value, partner.value, is_left=True)
        return self._finish(building)

    def _fire(
        self, rule: Rule, building: Building, ports: list[Word], right: Word, loop: Loop | None
    ) -> Remainder:
        code, budget = building.code, min(_BUDGET, _WHOLE_BUDGET // len(self._rules))
        symbol = rule.right.symbol
        others = [right] if not symbol or symbol is NUMBER else building.ports(symbol, right)
        building.recycle(symbol or NUMBER, right)
        sides = [(rule.left, ports), (rule.right, others)]
        attributes = [(at, k) for at, (side, _) in enumerate(sides) for k in _attributes(side)]
        pair = [_agent(*each) for each in sides]
        for at in loop.chains if loop else ():
            assert isinstance(pair[0], Node)
            pair[0].ports[at] = Hole(ports[at])
        remainder = Remainder(self._system, rule, building, pair[0], loop)
        body = Body(self._system, rule, building, self._formulas, budget, remainder)
        if not attributes:
            body.fire(*pair)
            return remainder
        spare = [[*nodes] for nodes in building.spare]
        with code.when(
            reduce(and_, (is_number(sides[at][1][k]) for at, k in attributes))
        ) as otherwise:
            body.fire(*pair)
            otherwise()
            building.spare = spare
            words = [building.word(each) for each in pair]
            place = code.word(0)
            for at, k in attributes:
                place = is_number(sides[at][1][k]).choose(place, position_of(words[at]) + k)
            # The pair is tried again when that port has its number.
            waiting = word_at(building.record(0, [place, building.record(0, words)]), WAITING)
            building.link(waiting, code.load(building.own.heap, place))
            building.release_spares()
        return remainder

    @cached_property
    def resume(self) -> Function:
        building, waiting, number = self._start("net.resume")
        code, heap = building.code, building.own.heap
        with code.when(~is_number(number)):
            self._formulas.fault(code, heap, "an attribute is not a number")
        place, pair = (code.load(heap, position_of(waiting) + k) for k in range(2))
        code.store(heap, place, number)
        building.link(code.load(heap, pair), code.load(heap, pair + 1), are_agents=True)
        building.spare[0] += [pair, position_of(waiting)]
        return self._finish(building)

    def functions(self) -> dict[Rule, Function]:
        return {rule: self._function(at, rule) for at, rule in enumerate(self._rules)}


def _attributes(side: Side) -> list[int]:
    is_agent = side.symbol not in (None, NUMBER)
    return [at for at, name in enumerate(side.names) if is_agent and name in side.attributes]


def _agent(side: Side, words: list[Word]) -> Term:
    symbol: Symbol | None = side.symbol
    if symbol is None or symbol is NUMBER:
        return Given(words[0], is_number=symbol is NUMBER, is_followed=True)
    return Node(symbol, [Given(word, at in _attributes(side)) for at, word in enumerate(words)])
