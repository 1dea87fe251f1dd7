"""What a worker holds in registers, and the linking of two words."""

from functools import cached_property

from clef.frontends.nets.residue.console import Console
from clef.frontends.nets.residue.heap import STAMP
from clef.frontends.nets.residue.records import (
    HEAP,
    WIRE,
    Records,
    has_kind,
    is_number,
    position_of,
)
from clef.hypergraph.graph import Function
from clef.hypergraph.operations import MOST_WORKERS
from clef.hypergraph.procedures import Procedure, Variable, Word
from clef.hypergraph.types import I1, I64

FIXED = HEAP, HEAP, I64, I1


def restamp(code: Procedure, heap: Word, me: Word) -> None:
    code.store(heap, me + STAMP, code.load(heap, me + STAMP) + MOST_WORKERS)


def _is_private(code: Procedure, heap: Word, me: Word, cell: Word) -> Word:
    return code.load(heap, cell + 1).eq(code.load(heap, me + STAMP))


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
        fixed = [code.parameter(each) for each in FIXED]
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
        self._meetings: dict[bool, Function] = {}

    def follow(self, own: Registers, word: Word) -> Word:
        """An agent, or a wire whose other end is not linked yet. The cells on the way are freed."""
        lists = [own.free[0], own.lengths[0]]
        end, *rest = own.code.call(self._follow, own.heap, word, *(each.value for each in lists))
        _assign(lists, rest)
        return end

    def link(self, own: Registers, one: Word, other: Word) -> None:
        self._call(self._link, own, one, other)

    def meet(self, own: Registers, agent: Word, other: Word, *, is_left: bool) -> None:
        """`link` for an agent, small enough to be inlined. In a pair it is left or right."""
        if is_left not in self._meetings:
            self._meetings[is_left] = self._meeting(is_left=is_left)
        self._call(self._meetings[is_left], own, agent, other)

    def _meeting(self, *, is_left: bool) -> Function:
        code = Procedure(f"net.meet.{'left' if is_left else 'right'}")
        heap, stack, me, alone = (code.parameter(each) for each in FIXED)
        agent, other = code.parameter(), code.parameter()
        changing = top, free, length = [code.variable(code.parameter()) for _ in range(3)]
        other, free.value, length.value = code.call(
            self._follow, heap, other, free.value, length.value
        )
        with code.when(has_kind(other, WIRE)) as is_agent:
            with code.when(alone | _is_private(code, heap, me, position_of(other))) as otherwise:
                code.store(heap, position_of(other), agent)
                otherwise()
                values = (each.value for each in changing)
                _assign(
                    changing, code.call(self._link, heap, stack, me, alone, agent, other, *values)
                )
            is_agent()
            _push(code, stack, top, *((agent, other) if is_left else (other, agent)))
        return self._console.keep(code.finish(*(each.value for each in changing)))

    def _call(self, function: Function, own: Registers, one: Word, other: Word) -> None:
        changing = [own.top, own.free[0], own.lengths[0]]
        given = [*own.fixed, one, other, *(each.value for each in changing)]
        _assign(changing, own.code.call(function, *given))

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
        heap, stack, me, alone = (code.parameter(each) for each in FIXED)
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
                    with code.when(alone | _is_private(code, heap, me, cell)) as otherwise:
                        code.store(heap, cell, partner)
                        otherwise()
                        with code.when(~is_number(partner)):
                            restamp(code, heap, me)
                        one.value, other.value = partner, code.exchange(heap, cell, partner)
                        with code.when(other.value.ne(0)):
                            _release(code, heap, cell, free, length)
                            again.value = 1
                both_are_agents()
                _push(code, stack, top, one.value, other.value)
        return self._console.keep(code.finish(top.value, free.value, length.value, no_inline=True))
