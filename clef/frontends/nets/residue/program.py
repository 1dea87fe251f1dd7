"""A net's program: it lays out the heap, and then runs its commands."""

import os
from collections import defaultdict

from clef.frontends.nets.residue import heap as header
from clef.frontends.nets.residue.console import ERRORS, Console
from clef.frontends.nets.residue.records import KIND_BITS, SMALL, Records
from clef.frontends.nets.residue.showing import Shower
from clef.frontends.nets.residue.worklist import Worklist
from clef.hypergraph import nets
from clef.hypergraph.builder import Builder
from clef.hypergraph.canonical import canonical
from clef.hypergraph.graph import PROGRAM, Function, Hypergraph
from clef.hypergraph.operations import MOST_WORKERS
from clef.hypergraph.procedures import Procedure, Word
from clef.hypergraph.scalars import normalise
from clef.hypergraph.types import CONSOLE, I32, I64

STATISTICS_VARIABLE = "CLEF_STATS"
_PAGE, _MADV_HUGEPAGE = 4096, 14


class _Image:
    """The nets of all the commands, as the words that follow the heap's header."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self.words: list[int] = []
        self.cells: dict[str, int] = defaultdict(lambda: self._node(SMALL))

    def _node(self, size: int) -> int:
        self.words += [0] * size
        return header.HEADER_SIZE + len(self.words) - size

    def word(self, term: nets.Term) -> int:
        unfilled: list[tuple[int, nets.Term]] = []
        word = self._placed(term, unfilled)
        for at, port in unfilled:  # grows
            self.words[at] = self._placed(port, unfilled)
        return word

    def _placed(self, term: nets.Term, unfilled: list[tuple[int, nets.Term]]) -> int:
        if isinstance(term, str):
            return self.cells[term] << KIND_BITS
        if isinstance(term, nets.Number):
            assert isinstance(term.value, nets.Constant)
            return int(normalise(I64, int(term.value.value) << 1 | 1))
        size = self._records.sizes[self._records.size_class(term.symbol)]
        node = self._node(size) if term.ports else 0
        unfilled += enumerate(term.ports, node - header.HEADER_SIZE)
        return node << KIND_BITS | self._records.kinds[term.symbol]


def translate(program: nets.Program, certified: bool) -> Hypergraph:
    system, records, console = program.system, Records(program), Console([])
    worklist, image = Worklist(system, records, console), _Image(records)
    copied = tuple(dict.fromkeys(rule.copies.name for rule in system.rules if rule.copies))
    affine = tuple(symbol.name for symbol in system.symbols if symbol in system.affine)
    worker = worklist.worker(certified=certified, copies=copied, affine=affine)
    pairs = {
        at: [image.word(term) for connection in command.connections for term in connection]
        for at, command in enumerate(program.commands)
        if isinstance(command, nets.Reduce)
    }
    shown = (each for each in program.commands if isinstance(each, nets.Show))
    cells = {name: image.cells[name] for e in shown for name in (e.wire, *dict(e.interface))}
    code, shower = Procedure("net.main"), Shower(program, records, console, cells)
    code.builder.location = program.location._replace(line=program.location.line or 1)
    heap, nanoseconds = _new_heap(code, image.words, console), code.word(0)
    for at, command in enumerate(program.commands):
        if isinstance(command, str):
            console.text(code, command)
        elif isinstance(command, nets.Show):
            shower.show(code, heap, command)
        elif pairs[at]:
            worklist.submit(code, heap, pairs[at])
            nanoseconds -= code.now()
            code.workers(worker, heap)
            nanoseconds += code.now()
    with code.when(code.c("getenv", code.text(STATISTICS_VARIABLE), result=I64).ne(0)):
        _statistics(code, heap, nanoseconds, console)
    code.free(heap)
    return canonical(
        Hypergraph((_entry(main := code.finish()), main, *console.functions), script=True)
    )


def _entry(main: Function) -> Function:
    builder = Builder()
    console = builder.parameter(CONSOLE)
    (console,) = builder.add("call", [console], [CONSOLE], {"callee": main.name})
    return Function(PROGRAM, builder.root.close([builder.constant(0), console]), {"public": True})


def _new_heap(code: Procedure, image: list[int], console: Console) -> Word:
    """Only the pages that are used take memory. By default the limit is half the machine's."""
    pages = code.c("sysconf", code.word(os.sysconf_names["SC_PHYS_PAGES"], I32), result=I64)
    whole = pages * _PAGE >> 20
    megabytes = code.variable(whole >> 1)
    setting = code.c("getenv", code.text(header.LIMIT_VARIABLE), result=I64)
    with code.when(setting.ne(0)):
        wanted = code.c("atol", setting, result=I64)
        megabytes.value = (wanted > 0).choose(wanted.apply("minsi", whole), megabytes.value)
    used = header.HEADER_SIZE + len(image)
    limit = megabytes.value * header.WORDS_IN_MEGABYTE
    heap = code.allocate(limit.apply("maxsi", used))
    with code.when((address := code.address(heap)).eq(0)):
        advice = f"set {header.LIMIT_VARIABLE} to what may be used"
        console.text(code, f"error: the net's heap cannot be reserved; {advice}\n", ERRORS)
        code.c("_exit", code.word(1, I32))
    code.c("madvise", address + _PAGE & -_PAGE, limit * 8 - _PAGE, code.word(_MADV_HUGEPAGE, I32))
    with code.each(header.HEADER_SIZE) as at:
        code.store(heap, at, 0)
    with code.each(MOST_WORKERS) as at:
        for part in (header.SEED, header.STAMP):
            code.store(heap, at * header.WORKER_SIZE + header.WORKERS + part, at)
    words = code.table(image)
    with code.each(len(image)) as at:
        code.store(heap, at + header.HEADER_SIZE, code.load(words, at))
    code.store(heap, header.USED, used)
    code.store(heap, header.LIMIT, limit)
    return heap


def _statistics(code: Procedure, heap: Word, nanoseconds: Word, console: Console) -> None:
    total = code.variable(0)
    with code.each(MOST_WORKERS) as at:
        total.value += code.load(
            heap, at * header.WORKER_SIZE + header.WORKERS + header.INTERACTIONS
        )
    microseconds = (nanoseconds // 1000).apply("maxsi", 1)
    tenths = total.value * 10 // microseconds
    figures = (total.value, microseconds, tenths // 10, tenths % 10)
    for text, figure in zip(("interactions: ", ", in ", " us; ", "."), figures, strict=True):
        console.text(code, text, ERRORS)
        console.decimal(code, figure, ERRORS)
    console.text(code, " million a second\n", ERRORS)
