"""A function for each rule, and the code that picks the rule of a pair."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, partial, reduce
from operator import and_

from clef.frontends.nets.residue.bodies import Body, Loop
from clef.frontends.nets.residue.building import Building
from clef.frontends.nets.residue.console import ERRORS, Console
from clef.frontends.nets.residue.formulas import Formulas
from clef.frontends.nets.residue.heap import failing
from clef.frontends.nets.residue.links import Links, Registers
from clef.frontends.nets.residue.records import (
    HEAP,
    WAITING,
    WIRE,
    Records,
    is_number,
    kind_of,
    position_of,
    word_at,
)
from clef.frontends.nets.residue.terms import Given, Node, Term
from clef.hypergraph.graph import Function
from clef.hypergraph.nets import NUMBER, Rule, Side, Symbol, System
from clef.hypergraph.procedures import Procedure, Word
from clef.hypergraph.types import I32, I64

# In agents: what one rule's code may add by reducing, and what all of them may.
_BUDGET, _WHOLE_BUDGET = 40, 2000


class Rules:
    def __init__(self, system: System, records: Records, console: Console) -> None:
        self._system, self._records, self._console = system, records, console
        self._links, self._formulas = Links(console), Formulas(console)
        # The most that one step can take: nodes of each size, and room for pairs.
        self.needs, self.pushes = [3 for _ in records.sizes], 1
        last = {frozenset([rule.left.symbol, rule.right.symbol]): rule for rule in system.rules}
        self._rules = [*last.values()]

    def _start(self, name: str) -> tuple[Building, Word, Word]:
        own = Registers.as_parameters(Procedure(name), self._records)
        return Building(own, self._records, self._links), own.code.parameter(), own.code.parameter()

    def _finish(self, building: Building, **attributes: object) -> Function:
        building.release_spares()
        self.needs = [*map(max, self.needs, building.needs)]
        self.pushes = max(self.pushes, building.pushes)
        return self._console.keep(building.code.finish(*building.own.values, **attributes))

    def _function(self, number: int, rule: Rule, *, as_loop: bool = False) -> Function:
        building, left, right = self._start(f"rule.{number}.{rule.title}")
        code, symbol = building.code, rule.left.symbol
        assert symbol
        code.builder.location = rule.location
        ports = [left] if symbol is NUMBER else building.ports(symbol, left)
        building.recycle(symbol, left)
        if as_loop:
            building.release_spares()
            held, partner = [code.variable(each) for each in ports], code.variable(right)
            with code.loop() as again:
                now = [each.value for each in held]
                self._fire(rule, building, now, partner.value, Loop(again, held, partner))
        elif self._fire(rule, building, ports, right, None):
            return self._function(number, rule, as_loop=True)
        return self._finish(building)

    def _fire(
        self, rule: Rule, building: Building, ports: list[Word], right: Word, loop: Loop | None
    ) -> bool:
        """Whether the rule feeds itself."""
        code, budget = building.code, min(_BUDGET, _WHOLE_BUDGET // len(self._rules))
        body = Body(self._system, rule, building, self._formulas, budget, loop)
        symbol = rule.right.symbol
        others = [right] if not symbol or symbol is NUMBER else building.ports(symbol, right)
        building.recycle(symbol or NUMBER, right)
        sides = [(rule.left, ports), (rule.right, others)]
        attributes = [(at, k) for at, (side, _) in enumerate(sides) for k in _attributes(side)]
        pair = [_agent(*each) for each in sides]
        if not attributes:
            body.fire(*pair)
            return body.feeds_itself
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
        return body.feeds_itself

    @cached_property
    def _resume(self) -> Function:
        building, waiting, number = self._start("net.resume")
        code, heap = building.code, building.own.heap
        with code.when(~is_number(number)):
            self._formulas.fault(code, heap, "an attribute is not a number")
        place, pair = (code.load(heap, position_of(waiting) + k) for k in range(2))
        code.store(heap, place, number)
        building.link(code.load(heap, pair), code.load(heap, pair + 1), are_agents=True)
        building.spare[0] += [pair, position_of(waiting)]
        return self._finish(building)

    @cached_property
    def _no_rule(self) -> Function:
        code, console, kinds = Procedure("net.no_rule"), self._console, self._records.kinds
        heap, one, other = code.parameter(HEAP), code.parameter(), code.parameter()
        symbols, ranks = sorted(kinds, key=lambda each: each.name), [0] * (max(kinds.values()) + 1)
        for rank, symbol in enumerate(symbols):
            ranks[kinds[symbol]] = rank
        table = code.table(ranks, I32)
        one, other = (code.load(table, each).apply("extui", to=I64) for each in (one, other))
        with failing(code, heap, console):
            for before, extreme in (("no rule for ", "minsi"), (" >< ", "maxsi")):
                console.text(code, before, ERRORS)
                console.entry(
                    code, [each.name for each in symbols], one.apply(extreme, other), ERRORS
                )
        return console.keep(code.finish(no_inline=True))

    def dispatch(self, own: Registers, one: Word, other: Word) -> None:
        """Each agent looks up the action in which it is the left, and the greater one wins."""
        code = own.code
        actions: list[Callable[[Word, Word], object]] = []
        anyone: dict[int, int] = {}
        columns: dict[int, list[tuple[int, int]]] = defaultdict(list)
        kinds = self._records.kinds

        def add(action: Callable[[Word, Word], object]) -> int:
            actions.append(action)
            return len(actions)

        def add_rule(rule: Rule) -> int:
            return add(partial(own.call, self._function(len(actions), rule)))

        def vanish(*_: Word) -> None:
            own.interactions.value += 1

        for rule in (each for each in self._rules if not each.right.symbol):
            anyone[kinds[rule.left.symbol or NUMBER]] = add_rule(rule)
        vanishing = add(vanish)
        for rule in self._rules:
            if rule.left.symbol and rule.right.symbol:
                columns[kinds[rule.right.symbol]].append((kinds[rule.left.symbol], add_rule(rule)))
        anyone[WAITING] = add(partial(own.call, self._resume))
        anyone[WIRE] = add(partial(self._links.link, own))
        inert = {kinds[symbol] for symbol in self._system.inert if symbol in kinds}
        starts, table = _table(max(WAITING, *kinds.values()) + 1, anyone, columns, inert, vanishing)
        column, entries = code.table(starts, I32), code.table(table, I32)

        def action_of(left: Word, right: Word) -> Word:
            start = code.load(column, right).apply("extui", to=I64)
            return code.load(entries, start + left).apply("extui", to=I64)

        first, second = kind_of(one), kind_of(other)
        straight, turned = action_of(first, second), action_of(second, first)
        left, right = (
            (straight >= turned).choose(one, other),
            (straight >= turned).choose(other, one),
        )
        cases = [(number, partial(action, left, right)) for number, action in enumerate(actions, 1)]
        unknown = partial(code.call, self._no_rule, own.heap, first, second)
        code.switch(straight.apply("maxsi", turned), cases, unknown)


def _attributes(side: Side) -> list[int]:
    is_agent = side.symbol not in (None, NUMBER)
    return [at for at, name in enumerate(side.names) if is_agent and name in side.attributes]


def _agent(side: Side, words: list[Word]) -> Term:
    symbol: Symbol | None = side.symbol
    if symbol is None or symbol is NUMBER:
        return Given(words[0], is_number=symbol is NUMBER, is_followed=True)
    return Node(symbol, [Given(word, at in _attributes(side)) for at, word in enumerate(words)])


def _table(
    count: int,
    anyone: dict[int, int],
    columns: dict[int, list[tuple[int, int]]],
    inert: set[int],
    vanishing: int,
) -> tuple[list[int], list[int]]:
    """For each right kind, where its column starts; and the columns. Equal ones are stored once."""
    starts: dict[object, int] = {}
    table: list[int] = []
    for right in range(count):
        if (key := (right in inert, *columns.get(right, ()))) not in starts:
            column = [anyone.get(left, 0) for left in range(count)]
            vanishes = ((left, vanishing) for left in inert if right in inert)
            for left, action in (*vanishes, *columns.get(right, ())):
                column[left] = action
            starts[key] = len(table)
            table += column
    return [starts[right in inert, *columns.get(right, ())] for right in range(count)], table
