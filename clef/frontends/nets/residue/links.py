"""What a worker holds in registers, and the linking of two words."""

from functools import cached_property

from clef.frontends.nets.residue.console import Console
from clef.frontends.nets.residue.records import HEAP, WIRE, Records, has_kind, position_of
from clef.hypergraph.graph import Function
from clef.hypergraph.procedures import Procedure, Variable, Word
from clef.hypergraph.types import I1


class Registers:
    """`alone` says that no other worker is running, so that a link needs no atomic operation."""

    def __init__(self, code: Procedure, fixed: list[Word], changing: list[Word]) -> None:
        self.code, self.fixed = code, fixed
        self.heap, self.stack, self.me, self.alone = fixed
        self.changing = [code.variable(each) for each in changing]
        self.top, self.fuel, self.interactions, *lists = self.changing
        self.free, self.lengths = lists[::2], lists[1::2]

    @staticmethod
    def as_parameters(code: Procedure, records: Records) -> "Registers":
        fixed = [code.parameter(HEAP), code.parameter(HEAP), code.parameter(), code.parameter(I1)]
        return Registers(code, fixed, [code.parameter() for _ in range(3 + 2 * len(records.sizes))])

    @property
    def values(self) -> list[Word]:
        return [each.value for each in self.changing]

    def call(self, function: Function, *arguments: Word) -> None:
        _assign(self.changing, self.code.call(function, *self.fixed, *self.values, *arguments))

    def push(self, one: Word, other: Word) -> None:
        _push(self.code, self.stack, self.top, one, other)


def _assign(variables: list[Variable], words: list[Word]) -> None:
    for variable, word in zip(variables, words, strict=True):
        variable.value = word


def _push(code: Procedure, stack: Word, top: Variable, one: Word, other: Word) -> None:
    code.store(stack, top.value, one)
    code.store(stack, top.value + 1, other)
    top.value += 2


def _release(code: Procedure, heap: Word, cell: Word, free: Variable, length: Variable) -> None:
    code.store(heap, cell, free.value)
    free.value, length.value = cell, length.value + 1


class Links:
    def __init__(self, console: Console) -> None:
        self._console = console

    def follow(self, own: Registers, word: Word) -> Word:
        """An agent, or a wire whose other end is not linked yet. The cells on the way are freed."""
        lists = [own.free[0], own.lengths[0]]
        end, *rest = own.code.call(self._follow, own.heap, word, *(each.value for each in lists))
        _assign(lists, rest)
        return end

    def link(self, own: Registers, one: Word, other: Word) -> None:
        changing = [own.top, own.free[0], own.lengths[0]]
        given = [own.heap, own.stack, own.alone, one, other, *(each.value for each in changing)]
        _assign(changing, own.code.call(self._link, *given))

    @cached_property
    def _follow(self) -> Function:
        code = Procedure("net.follow")
        heap = code.parameter(HEAP)
        word, free, length = (code.variable(code.parameter()) for _ in range(3))
        with code.when(has_kind(word.value, WIRE)), code.loop() as again:
            partner = code.load(heap, cell := position_of(word.value))
            with code.when(partner.ne(0)):
                _release(code, heap, cell, free, length)
                word.value, again.value = partner, has_kind(partner, WIRE)
        return self._console.keep(code.finish(word.value, free.value, length.value))

    @cached_property
    def _link(self) -> Function:
        code = Procedure("net.link")
        heap, stack, alone = code.parameter(HEAP), code.parameter(HEAP), code.parameter(I1)
        one, other, top, free, length = (code.variable(code.parameter()) for _ in range(5))
        with code.loop() as again:
            for end in (one, other):
                _assign(
                    [end, free, length],
                    code.call(self._follow, heap, end.value, free.value, length.value),
                )
            is_second = has_kind(other.value, WIRE)
            wire, partner = (
                is_second.choose(a.value, b.value) for a, b in ((other, one), (one, other))
            )
            cell = position_of(wire)
            with code.when(has_kind(wire, WIRE)) as both_are_agents:
                with code.when(wire.eq(partner)) as otherwise:
                    _release(code, heap, cell, free, length)
                    otherwise()
                    with code.when(alone) as otherwise:
                        code.store(heap, cell, partner)
                        otherwise()
                        one.value, other.value = partner, code.exchange(heap, cell, partner)
                        with code.when(other.value.ne(0)):
                            _release(code, heap, cell, free, length)
                            again.value = 1
                both_are_agents()
                _push(code, stack, top, one.value, other.value)
        return self._console.keep(code.finish(top.value, free.value, length.value))
