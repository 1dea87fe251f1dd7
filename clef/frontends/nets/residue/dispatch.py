"""The code that picks the rule of a pair.

It branches on the two kinds, so that the processor can run ahead. A pair that is the wrong way
round is turned, and tried again.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, partial

from clef.frontends.nets.residue.console import ERRORS, Console
from clef.frontends.nets.residue.heap import failing
from clef.frontends.nets.residue.links import Registers
from clef.frontends.nets.residue.records import HEAP, WAITING, WIRE, Records, kind_of
from clef.frontends.nets.residue.rules import Rules
from clef.hypergraph.graph import Function
from clef.hypergraph.nets import NUMBER, System
from clef.hypergraph.procedures import Procedure, Word
from clef.hypergraph.types import I8, I32, I64

type _Action = Callable[[], object]

_ORDINARY, _INERT, _FIRST = range(3)


class Dispatch:
    def __init__(self, system: System, rules: Rules, records: Records, console: Console) -> None:
        self._rules, self._records, self._console = rules, records, console
        kinds = records.kinds
        # By the left kind and then the right; None stands for a rule that has them the other way.
        self._pairs: dict[int, dict[int, Function | None]] = defaultdict(dict)
        self._anyone: dict[int, Function] = {}
        for rule, function in rules.functions().items():
            left = kinds[rule.left.symbol or NUMBER]
            if rule.right.symbol:
                self._pairs[kinds[rule.right.symbol]][left] = None
                self._pairs[left][kinds[rule.right.symbol]] = function
            else:
                self._anyone[left] = function
        self._classes = [_ORDINARY] * (max(WAITING, *kinds.values()) + 1)
        for symbol in system.inert & kinds.keys():
            self._classes[kinds[symbol]] = _INERT
        self._classes[WIRE] = self._classes[WAITING] = _FIRST

    def reduce(self, own: Registers, one: Word, other: Word) -> None:
        code, classes = own.code, own.code.table(self._classes, I8)
        left, right, turns = code.variable(one), code.variable(other), code.variable(0)
        with code.loop() as again:
            one, other = left.value, right.value
            first, second = kind_of(one), kind_of(other)

            def turn() -> None:
                with code.when(turns.value.ne(0)):
                    code.call(self._no_rule, own.heap, first, second)
                left.value, right.value, turns.value, again.value = other, one, 1, 1

            def vanish() -> None:
                own.interactions.value += 1

            def fire(function: Function | None) -> _Action:
                return partial(own.call, function, one, other) if function else turn

            def otherwise(kind: int) -> None:
                cases: list[tuple[int, _Action]] = []
                cases += [(_INERT, vanish)] * (self._classes[kind] == _INERT)
                cases += [(_FIRST, turn)] * (kind in self._anyone)
                code.switch(code.load(classes, second), cases, fire(self._anyone.get(kind)))

            def row(kind: int) -> None:
                takes_others = kind in self._anyone or self._classes[kind] == _INERT
                known = self._pairs.get(kind, {}).items()
                cases = [(k, fire(function)) for k, function in known if function or takes_others]
                code.switch(second, sorted(cases, key=lambda e: e[0]), partial(otherwise, kind))

            def resume() -> None:
                code.switch(second, [(WIRE, turn)], fire(self._rules.resume))

            rows: dict[int, _Action] = {
                kind: partial(row, kind)
                for kind, class_ in enumerate(self._classes)
                if class_ == _INERT or kind in self._anyone or any(self._pairs[kind].values())
            }
            rows |= {WIRE: partial(self._rules.links.link, own, one, other), WAITING: resume}
            code.switch(first, sorted(rows.items(), key=lambda each: each[0]), turn)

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
