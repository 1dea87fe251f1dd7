"""The worklist of `forks.py`: each worker's one offer, and the teams that steal them.

An active pair is a record: whether it is done, which fork it is from, and then its arguments, which
its results replace.
"""

from collections.abc import Callable, Sequence
from functools import partial

from clef.hypergraph.builder import Wires
from clef.hypergraph.errors import Location
from clef.hypergraph.graph import Function, Op, Region, Wire
from clef.hypergraph.procedures import Procedure, Word
from clef.hypergraph.schedule.heap import as_word, from_word
from clef.hypergraph.schedule.workers import thread_count
from clef.hypergraph.types import I32, I64, Buffer, Type

TEAM = Buffer(I64)
_DONE, _FORK, _VALUES = range(3)
# A team starts as a record does. Each worker's offer has a cache line to itself, and is its `me`.
_SIZE, _HELPED, _LINE = 8, 9, 16
_HELP = "fork.help"
# In nanoseconds: a stolen pair that was not worth stealing, and help that is worth a team.
_BRIEF, _GRAIN = 4_000, 30_000
_MOST_PATIENCE, _MISSES_BEFORE_SLEEP, _NAP = 512, 2000, 50
# After so many teams in a row that were of no help, a call runs the plain function: once, then
# twice as often before each further try, up to 2 to this power.
_TRIES, _MOST_DOUBLINGS = 16, 14

type Task = Callable[[Procedure, Word, Word, Wires], Wires]


def _save(code: Procedure, record: Word, wires: Wires) -> None:
    for at, wire in enumerate(wires, _VALUES):
        code.store(record, at, code.word(as_word(code.builder, wire)))


def _restore(code: Procedure, record: Word, types: Sequence[Type]) -> list[Wire]:
    words = (code.load(record, _VALUES + at).wire for at in range(len(types)))
    return [from_word(code.builder, *each) for each in zip(words, types, strict=True)]


def _types(wires: Wires) -> list[Type]:
    return [wire.type for wire in wires]


class Runtime:
    def __init__(self) -> None:
        self._functions: list[Function] = []
        self._offers: dict[Op, str] = {}

    def _keep(self, code: Procedure, results: Wires = (), *, no_inline: bool = True) -> str:
        self._functions.append(code.finish(*map(code.word, results), no_inline=no_inline))
        return code.name

    def offer(self, fork: Op, captures: Wires, first: Task, second: Task) -> str:
        """A function that offers the second half of a fork, and gives the results of both."""
        if fork in self._offers:
            return self._offers[fork]
        number = len(self._offers)
        code = Procedure(f"fork.offer.{number}", scheduled=True)
        self._offers[fork], code.builder.location = code.name, fork.location
        team, me = code.parameter(TEAM), code.parameter()
        given, later = (
            [code.parameter(wire.type).wire for wire in captures],
            _types(fork.regions[1].results),
        )
        record = code.allocate(_VALUES + max(len(given), len(later)))
        code.store(record, _DONE, 0)
        code.store(record, _FORK, number)
        _save(code, record, given)
        code.exchange(team, me, code.address(record))
        results = first(code, team, me, given)
        with code.when(code.exchange(team, me, 0).ne(0)) as was_stolen:
            _save(code, record, second(code, team, me, given))
            was_stolen()
            code.call_by_name(_HELP, [team, me, record])
        results = [*results, *_restore(code, record, later)]
        code.free(record)
        thief = Procedure(f"fork.stolen.{number}", scheduled=True)
        team, me, record = thief.parameter(TEAM), thief.parameter(), thief.parameter(TEAM)
        _save(thief, record, second(thief, team, me, _restore(thief, record, _types(captures))))
        self._keep(thief)
        return self._keep(code, results)

    def entry(self, plain: str, twin: str, body: Region, location: Location) -> str:
        """The function for one call from outside. It remembers whether its teams were of help."""
        code = Procedure(f"fork.entry.{len(self._functions)}", scheduled=True)
        team, results = self._team(f"{code.name}.team", twin, body, location), _types(body.results)
        given = [code.parameter(wire.type) for wire in body.parameters]
        (wire,) = code.builder.add("data", (), [TEAM], {"values": (0, 0), "variable": code.name})
        history, is_worth = code.word(wire), code.variable(code.word(0).ne(0))
        with code.when(code.c("omp_in_parallel").eq(0)):
            skips = code.load(history, 0)
            with code.when(skips > 0) as otherwise:
                code.store(history, 0, skips - 1)
                otherwise()
                is_worth.value = code.word(thread_count(code.builder)) > 1
        outputs = code.builder.branch(
            is_worth.value.wire,
            lambda: [each.wire for each in code.call_by_name(team, [history, *given], results)],
            lambda: [each.wire for each in code.call_by_name(plain, given, results)],
        )
        return self._keep(code, outputs, no_inline=False)

    def _team(self, name: str, twin: str, body: Region, location: Location) -> str:
        code = Procedure(name, scheduled=True)
        builder, results = code.builder, _types(body.results)
        builder.location = location
        history, given = (
            code.parameter(TEAM),
            [code.parameter(wire.type) for wire in body.parameters],
        )
        size, start = code.word(thread_count(builder)), code.now()
        team, record = code.allocate((size + 1) * _LINE), code.allocate(_VALUES + len(results))
        with code.each((size + 1) * _LINE) as at:
            code.store(team, at, at.eq(_SIZE).choose(size, 0))
        code.variables.enter()
        me = (code.parameter() + 1) * _LINE
        with code.when(me.eq(_LINE)) as otherwise:
            _save(
                code, record, [w.wire for w in code.call_by_name(twin, [team, me, *given], results)]
            )
            code.exchange(team, _DONE, 1)
            otherwise()
            code.call_by_name(_HELP, [team, me, team])
        worker = code.variables.leave().scope.close([])
        builder.add("parallel", [size.wire], (), None, [worker])
        helped = code.load(team, _HELPED)
        has_paid = (helped > _GRAIN) & (helped * 8 > code.now() - start)
        code.store(history, 1, failures := has_paid.choose(0, code.load(history, 1) + 1))
        doublings = (failures - _TRIES).apply("minsi", _MOST_DOUBLINGS)
        code.store(history, 0, (doublings < 0).choose(0, code.word(1) << doublings))
        outputs = _restore(code, record, results)
        code.free(team)
        code.free(record)
        return self._keep(code, outputs)

    def finished(self) -> list[Function]:
        """With the function that steals and runs pairs until a record is done."""
        code = Procedure(_HELP, scheduled=True)
        team, me, awaited = code.parameter(TEAM), code.parameter(), code.parameter(TEAM)
        patience, rest, misses = (code.variable(0) for _ in range(3))
        with code.while_(lambda: code.load(awaited, _DONE).eq(0)):
            victim = ((me // _LINE + misses.value) % code.load(team, _SIZE) + 1) * _LINE
            address, misses.value = code.variable(0), misses.value + 1
            with code.when((rest.value <= 0) & code.load(team, victim).ne(0)):
                address.value = code.exchange(team, victim, 0)
            with code.when(address.value.ne(0)) as otherwise:
                record, start = (
                    code.word(code.builder.pure("view", [address.value.wire], TEAM)),
                    code.now(),
                )
                names = (f"fork.stolen.{number}" for number in range(len(self._offers)))
                cases = [
                    (n, partial(code.call_by_name, name, [team, me, record]))
                    for n, name in enumerate(names)
                ]
                code.switch(code.load(record, _FORK), cases, tuple)
                code.exchange(record, _DONE, 1)
                is_brief = (took := code.now() - start) < _BRIEF
                code.add_atomically(team, _HELPED, is_brief.choose(0, took))
                # While an offer stands, its worker runs at full speed.
                patience.value = is_brief.choose(
                    (patience.value * 2 + 1).apply("minsi", _MOST_PATIENCE), 0
                )
                rest.value, misses.value = patience.value, 0
                otherwise()
                rest.value -= 1
                with code.when(misses.value < _MISSES_BEFORE_SLEEP) as is_idle:
                    code.c("sched_yield")
                    is_idle()
                    code.c("usleep", code.word(_NAP, I32))
        self._keep(code)
        return self._functions
