"""Workers, and how they share active pairs.

A worker keeps its pairs on a stack of its own, and reduces them in short spells. Between two spells
it may move some into a *segment* in the shared pool: if another worker is hungry, or if its stack
is high. `BUSY` counts the running workers and the segments, so the net is normal when it is 0.
"""

from functools import cached_property

from clef.frontends.nets.residue import heap as header
from clef.frontends.nets.residue.console import Console
from clef.frontends.nets.residue.dispatch import Dispatch
from clef.frontends.nets.residue.heap import BUSY, HUNGRY, POOL, SPARE_SEGMENTS, Heap, locked
from clef.frontends.nets.residue.links import FIXED, Registers, restamp
from clef.frontends.nets.residue.records import HEAP, Records
from clef.frontends.nets.residue.rules import Rules
from clef.hypergraph.graph import Function
from clef.hypergraph.nets import System
from clef.hypergraph.procedures import Procedure, Word
from clef.hypergraph.types import I32

# A segment is the next in its list, its number of words, and up to so many pairs.
_SEGMENT = 512
_HIGH = 3 * _SEGMENT
# A spell has at most this many steps, and fewer if they could take more nodes than this.
_LONGEST_SPELL, _MOST_NODES = 512, 16384
# Work that ends within so many interactions was not worth moving, and its taker rests.
_BRIEF, _LONGEST_REST = 20_000, 1000  # microseconds
_YIELDS_BEFORE_SLEEP, _NAP = 200, 50


class Worklist:
    def __init__(self, system: System, records: Records, console: Console) -> None:
        self._records, self._console = records, console
        self._rules = Rules(system, records, console)
        self._dispatch = Dispatch(system, self._rules, records, console)
        self._heap = Heap(records, console)

    def submit(self, code: Procedure, heap: Word, words: list[int]) -> None:
        """Pairs for the next workers to start from."""
        pairs, count = code.table(words), code.word(len(words) // 2)
        with code.each((count + (_SEGMENT - 1)) // _SEGMENT) as number:
            first = number * _SEGMENT
            code.call(
                self._publish, heap, pairs, first * 2, 2, (count - first).apply("minsi", _SEGMENT)
            )

    @cached_property
    def _publish(self) -> Function:
        code = Procedure("net.publish")
        heap, pairs = code.parameter(HEAP), code.parameter(HEAP)
        start, stride, count = (code.parameter() for _ in range(3))
        with locked(code, heap):
            segment = code.variable(code.load(heap, SPARE_SEGMENTS))
            with code.when(segment.value.ne(0)):
                code.store(heap, SPARE_SEGMENTS, code.load(heap, segment.value))
        with code.when(segment.value.eq(0)):
            segment.value = self._heap.block(code, heap, 2 + 2 * _SEGMENT)
        code.store(heap, segment.value + 1, count * 2)
        with code.each(count * 2) as at:
            word = code.load(pairs, start + (at >> 1) * stride + (at & 1))
            code.store(heap, segment.value + 2 + at, word)
        with locked(code, heap):
            code.store(heap, segment.value, code.load(heap, POOL))
            code.add_atomically(heap, BUSY, 1)
            code.store(heap, POOL, segment.value)
            code.store(heap, HUNGRY, 0)
        return self._console.keep(code.finish(no_inline=True))

    @cached_property
    def _share(self) -> Function:
        """Moves the oldest pairs, or with a `gap` of 1 every second one. Gives the stack's top."""
        code = Procedure("net.share")
        heap, stack = code.parameter(HEAP), code.parameter(HEAP)
        top, gap = code.parameter(), code.parameter()
        count = (top >> 1 >> gap).apply("minsi", _SEGMENT)
        code.call(self._publish, heap, stack, 0, gap * 2 + 2, count)
        with code.each(top - count * 2) as at:
            passed = gap.eq(0).choose(count, ((at >> 1) + 1).apply("minsi", count))
            code.store(stack, at, code.load(stack, at + passed * 2))
        return self._console.keep(code.finish(top - count * 2, no_inline=True))

    @cached_property
    def _take(self) -> Function:
        """Waits for a segment, and gives the stack's top; or 0 when the net is normal."""
        code = Procedure("net.take")
        heap, stack, rest = code.parameter(HEAP), code.parameter(HEAP), code.parameter()
        top, misses = code.variable(0), code.variable(0)
        with code.when((rest > 0) & code.load(heap, POOL).eq(0) & code.load(heap, BUSY).ne(0)):
            code.c("usleep", rest.apply("trunci", to=I32))
        with code.loop() as again:
            with code.when(code.load(heap, POOL).ne(0)), locked(code, heap):
                segment = code.load(heap, POOL)
                with code.when(segment.ne(0)):
                    code.store(heap, POOL, code.load(heap, segment))
                    top.value = code.load(heap, segment + 1)
                    with code.each(top.value) as at:
                        code.store(stack, at, code.load(heap, segment + 2 + at))
                    code.store(heap, segment, code.load(heap, SPARE_SEGMENTS))
                    code.store(heap, SPARE_SEGMENTS, segment)
            with code.when(top.value.eq(0) & code.load(heap, BUSY).ne(0)):
                with code.when(code.load(heap, HUNGRY).eq(0)):
                    code.store(heap, HUNGRY, 1)
                with code.when(misses.value < _YIELDS_BEFORE_SLEEP) as otherwise:
                    code.c("sched_yield")
                    otherwise()
                    code.c("usleep", code.word(_NAP, I32))
                misses.value, again.value = misses.value + 1, 1
        return self._console.keep(code.finish(top.value, no_inline=True))

    @cached_property
    def _spell(self) -> Function:
        """Gives the stack's top."""
        code = Procedure("net.spell")
        fixed = [code.parameter(each) for each in FIXED]
        (heap, stack, me, _), top, fuel = fixed, code.parameter(), code.parameter()
        lists = (
            part + k
            for k in range(len(self._records.sizes))
            for part in (header.FREE, header.LENGTH)
        )
        places = [header.INTERACTIONS, *lists]
        own = Registers(code, fixed, [top, fuel, *(code.load(heap, me + each) for each in places)])
        with code.loop() as again:
            own.top.value -= 2
            self._dispatch.reduce(own, *(code.load(stack, own.top.value + k) for k in range(2)))
            own.fuel.value -= 1
            again.value = (own.top.value > 0) & (own.fuel.value > 0)
        for place, value in zip(places, own.values[2:], strict=True):
            code.store(heap, me + place, value)
        return self._console.keep(code.finish(own.top.value, no_inline=True))

    def worker(self, **attributes: object) -> Function:
        spell, code = self._spell, Procedure("net.worker")
        number, workers, heap = code.parameter(), code.parameter(), code.parameter(HEAP)
        fuel = max(
            min(_LONGEST_SPELL, _MOST_NODES // max(*self._rules.needs, self._rules.pushes)), 1
        )
        stack = code.allocate(2 * (_HIGH + fuel * self._rules.pushes))
        me, rest = number * header.WORKER_SIZE + header.WORKERS, code.variable(0)

        def free_nodes() -> Word:
            lengths = [code.load(heap, me + header.LENGTH + k) for k in range(2)]
            return lengths[0] + lengths[1]

        with code.loop() as has_worked:
            top = code.variable(*code.call(self._take, heap, stack, rest.value))
            restamp(code, heap, me)
            before = code.load(heap, me + header.INTERACTIONS)
            with code.when(top.value > 0):
                with code.loop() as again:
                    self._heap.balance(
                        code, heap, me, [n * fuel for n in self._rules.needs], workers > 1
                    )
                    free, alone = free_nodes(), workers.eq(1) | code.load(heap, BUSY).eq(1)
                    (top.value,) = code.call(spell, heap, stack, me, alone, top.value, fuel)
                    # A producer gives way to the pair below it, which is likely to be its consumer.
                    with code.when((top.value >= 4) & (free_nodes() < free)):
                        words = [code.load(stack, top.value - k) for k in (1, 2, 3, 4)]
                        for k, word in zip((3, 4, 1, 2), words, strict=True):
                            code.store(stack, top.value - k, word)
                    with code.while_(lambda: top.value > 2 * _HIGH):
                        (top.value,) = code.call(self._share, heap, stack, top.value, 0)
                        restamp(code, heap, me)
                    with code.when((top.value >= 4) & code.load(heap, HUNGRY).ne(0)):
                        (top.value,) = code.call(self._share, heap, stack, top.value, 1)
                        restamp(code, heap, me)
                    again.value = top.value > 0
                code.add_atomically(heap, BUSY, -1)
                is_brief = code.load(heap, me + header.INTERACTIONS) - before < _BRIEF
                rest.value = is_brief.choose((rest.value * 2 + 1).apply("minsi", _LONGEST_REST), 0)
                has_worked.value = 1
        code.free(stack)
        return self._console.keep(code.finish(**attributes))
