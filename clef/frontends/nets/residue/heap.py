"""The heap's header, its lock, and the nodes that each worker keeps for itself.

A worker allocates from its own free lists, with no test: between spells of work it tops them up by
batches, and hands back what it has too much of. So a consumer's nodes return to their producer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from clef.frontends.nets.residue.console import ERRORS, Console
from clef.frontends.nets.residue.records import HEAP, Records
from clef.hypergraph.graph import Function
from clef.hypergraph.operations import MOST_WORKERS
from clef.hypergraph.procedures import Operand, Procedure, Word
from clef.hypergraph.types import I32

# The header. Words that are read often stand apart from those that are written often.
LOCK, USED, LIMIT, SPARE_SEGMENTS, BATCHES, FAILING = 8, 9, 10, 11, 12, 14
BUSY, POOL, HUNGRY = 16, 17, 24
# Each worker's record: for each size of node a free list and its length, and then these.
WORKERS, WORKER_SIZE = 32, 16
FREE, LENGTH, INTERACTIONS, SEED, STAMP, CHAINS = 0, 2, 4, 5, 6, 8
MOST_CHAINS = 4
HEADER_SIZE = WORKERS + WORKER_SIZE * MOST_WORKERS
BATCH = 2048
LIMIT_VARIABLE = "CLEF_NET_MEGABYTES"
WORDS_IN_MEGABYTE = 1 << 17


@contextmanager
def locked(code: Procedure, heap: Word) -> Iterator[None]:
    with code.while_(lambda: code.exchange(heap, LOCK, 1).ne(0)):
        code.c("sched_yield")
    yield
    code.exchange(heap, LOCK, 0)


@contextmanager
def failing(code: Procedure, heap: Word, console: Console) -> Iterator[None]:
    """Around the code that prints an error's message. The first worker to fail ends the run."""
    with code.when(code.exchange(heap, FAILING, 1).ne(0)):
        code.c("pause")
    console.text(code, "error: ", ERRORS)
    yield
    console.text(code, "\n", ERRORS)
    code.c("_exit", code.word(1, I32))


class Heap:
    def __init__(self, records: Records, console: Console) -> None:
        self._sizes, self._console = records.sizes, console

    def block(self, code: Procedure, heap: Word, size: Operand) -> Word:
        """Words that were never used."""
        return code.call(self._block, heap, size)[0]

    @cached_property
    def _block(self) -> Function:
        code, console = Procedure("net.block"), self._console
        heap, size = code.parameter(HEAP), code.parameter()
        start, limit = code.add_atomically(heap, USED, size), code.load(heap, LIMIT)
        with code.when(start + size > limit), failing(code, heap, console):
            console.text(code, "the net has outgrown its limit of ", ERRORS)
            console.decimal(code, limit // WORDS_IN_MEGABYTE, ERRORS)
            console.text(code, f" MB; {LIMIT_VARIABLE} sets another", ERRORS)
        return console.keep(code.finish(start, no_inline=True))

    def balance(
        self, code: Procedure, heap: Word, me: Word, needs: list[int], has_company: Word
    ) -> None:
        """Afterwards the worker has at least so many nodes of each size."""
        for size_class, need in enumerate(needs):
            record, batches = me + size_class, BATCHES + size_class
            with code.each(
                (code.word(need + BATCH - 1) - code.load(heap, record + LENGTH)) // BATCH
            ):
                code.call(self._refill, heap, record, batches, self._sizes[size_class])
            with code.when(has_company & (code.load(heap, record + LENGTH) > need + 4 * BATCH)):
                code.call(self._hand_back, heap, record, batches, need + 2 * BATCH)

    @cached_property
    def _refill(self) -> Function:
        """A batch's first node also names the next batch, and its second names its last."""
        code = Procedure("net.refill")
        heap = code.parameter(HEAP)
        record, batches, size = (code.parameter() for _ in range(3))
        with locked(code, heap):
            first, last = code.variable(code.load(heap, batches)), code.variable(0)
            with code.when(first.value.ne(0)):
                code.store(heap, batches, code.load(heap, first.value + 1))
        with code.when(first.value.ne(0)) as otherwise:
            last.value = code.load(heap, code.load(heap, first.value) + 1)
            otherwise()
            first.value = self.block(code, heap, size * BATCH)
            last.value = first.value + size * (BATCH - 1)
            with code.each(BATCH - 1) as at:
                code.store(heap, first.value + at * size, first.value + at * size + size)
        code.store(heap, last.value, code.load(heap, record + FREE))
        code.store(heap, record + FREE, first.value)
        code.store(heap, record + LENGTH, code.load(heap, record + LENGTH) + BATCH)
        return self._console.keep(code.finish(no_inline=True))

    @cached_property
    def _hand_back(self) -> Function:
        code = Procedure("net.hand_back")
        heap = code.parameter(HEAP)
        record, batches, kept = (code.parameter() for _ in range(3))
        with code.while_(lambda: code.load(heap, record + LENGTH) > kept + BATCH):
            first = code.load(heap, record + FREE)
            last = code.variable(first)
            with code.each(BATCH - 1):
                last.value = code.load(heap, last.value)
            code.store(heap, record + FREE, code.load(heap, last.value))
            code.store(heap, record + LENGTH, code.load(heap, record + LENGTH) - BATCH)
            code.store(heap, code.load(heap, first) + 1, last.value)
            with locked(code, heap):
                code.store(heap, first + 1, code.load(heap, batches))
                code.store(heap, batches, first)
        return self._console.keep(code.finish(no_inline=True))
