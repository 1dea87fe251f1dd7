"""A case that has delays, as cases that have none: each variable becomes one for each instant.

`moments` are for proofs. They look back from any instant at all, and assume nothing of how two
clocks are related, so one that fails may never come about. `runs` are for counterexamples. They
start at the first instant, and say at which instants each clock ticks.

A delay is its first value until its clock has ticked, and holds its value between ticks.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice, product

from clef.hypergraph.terms import OPERATION_OF
from clef.hypergraph.types import I1
from clef.proofs.soundness import language
from clef.proofs.soundness.cases import Case, each_way
from clef.proofs.soundness.goals import Goal
from clef.proofs.soundness.inference import Choose
from clef.proofs.soundness.language import constant, is_call
from clef.proofs.soundness.unification import unnamed
from clef.proofs.soundness.verdicts import Counterexample
from clef.proofs.syntax import Call, Expression, Variable, call, calls, listed, rewritten, show

MOST_MOMENTS, MOST_SCHEDULES = 64, 40  # for one case
_POINTWISE = frozenset({*language.TYPES, *language.CONSTANTS, *OPERATION_OF, "Undefined"})
_UNMODELLED = (language.TERMS - _POINTWISE - {"Delay"}) | language.REGION_FACTS | {"invariant"}
_COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")

type Clock = Expression
# In a run, a number. In a moment, the clocks by whose last ticks it is reached from the present.
type Instant = int | tuple[Clock, ...]
# The clocks that tick at each instant but the last, at which they all do.
type Schedule = Sequence[Sequence[Clock]]


def clocks_of(goal: Goal) -> list[Clock]:
    delays = (each for each in calls(*goal.statements) if each.head == "Delay")
    return list(dict.fromkeys(each.arguments[1] for each in delays))


def unmodelled(goal: Goal) -> str | None:
    """The head of something in it whose course from tick to tick is not known."""
    heads = (each.head for each in calls(*goal.statements))
    return next((head for head in heads if head in _UNMODELLED), None)


class _Unfolding[T: Instant]:
    def __init__(self, case: Case, last_tick: Callable[[Clock, T], T | None]) -> None:
        self.case, self.last_tick = case, last_tick
        sorts = dict(case.goal.sorts)
        self.streams = {each for each in case.types if sorts.get(each) == "Term"}
        self.types = {each: t for each, t in case.types.items() if each not in self.streams}
        self.visited: dict[T, None] = {}

    def at(self, expression: Expression, instant: T) -> Expression:
        self.visited[instant] = None
        match expression:
            case Variable(name) if expression in self.streams:
                self.types[sample := unnamed(f"{name} at {instant}")] = self.case.types[expression]
                return sample
            case Call("Delay", (_, clock, first, following)):
                before = self.last_tick(clock, instant)
                return self.at(first, instant) if before is None else self.at(following, before)
            case Call(head, arguments):
                return Call(head, tuple(self.at(each, instant) for each in arguments))
        return expression

    def assembled(self, claim: Call, conditions: Sequence[Call]) -> Case:
        return replace(
            self.case,
            goal=replace(self.case.goal, claim=claim),
            conditions=tuple(conditions),
            types=self.types,
            scopes={each: {} for each in self.types},
        )


def moments(case: Case) -> list[Case] | None:
    """Cases that together imply this one, or None if there are too many."""
    found: list[Case] = []
    if not each_way(lambda choose: found.append(_moment(case, choose)), MOST_MOMENTS):
        return None
    if case.fault:
        return found
    claim = case.goal.claim
    if is_call(claim, "union", "made") and any(
        each.head in ("Float", "FloatBits") for each in calls(claim.arguments[-1])
    ):
        # A constant must be well formed even where no instant reads it.
        made = replace(case.goal, claim=call("made", rewritten(claim.arguments[-1], _undelayed)))
        found.append(_moment(replace(case, goal=made, conditions=()), min))
    return [each for each in found if not _is_trivial(each.goal.claim)]


def _moment(case: Case, choose: Choose) -> Case:
    has_ticked: dict[tuple[Clock, ...], bool] = {}

    def last_tick(clock: Clock, instant: tuple[Clock, ...]) -> tuple[Clock, ...] | None:
        if (before := (*instant, clock)) not in has_ticked:
            has_ticked[before] = choose([False, True])
        return before if has_ticked[before] else None

    unfolding = _Unfolding(case, last_tick)
    claim = unfolding.at(case.goal.claim, ())
    conditions = [unfolding.at(each, ()) for each in case.conditions]
    known = [*case.conditions]
    if known and _equates_streams(case):
        # By induction the claim holds at earlier instants, which a feedback loop needs.
        known.append(Call("=", case.goal.claim.arguments))
    for earlier in [*filter(None, unfolding.visited)]:
        conditions += [unfolding.at(each, earlier) for each in known]
    return unfolding.assembled(claim, conditions)


def _equates_streams(case: Case) -> bool:
    claim, sorts = case.goal.claim, dict(case.goal.sorts)
    return not case.fault and claim.head == "union" and language.is_value(claim.arguments[0], sorts)


def _is_trivial(claim: Call) -> bool:
    return claim.head == "union" and repr(claim.arguments[0]) == repr(claim.arguments[1])


def _undelayed(term: Call) -> Call:
    """A term of the same type with the same constants."""
    if term.head != "Delay":
        return term
    type_, _, *values = term.arguments
    return call("Select", type_, constant(I1, 1), *values)


def runs(case: Case) -> Iterator[Case]:
    """Cases that this one implies, the shortest first."""
    if any(each.head not in _COMPARISONS for each in case.conditions):
        # A value was equated with a literal and put in its place, so a run would let it vary.
        return
    clocks = clocks_of(case.goal)
    choices = (some for size in range(len(clocks)) for some in combinations(clocks, size + 1))
    ticking = [*islice(choices, MOST_SCHEDULES)]
    lengths = range(_depth(Call("", (case.goal.claim, *case.conditions))) + 2)
    schedules = (each for length in lengths for each in product(ticking, repeat=length))
    for schedule in islice(schedules, MOST_SCHEDULES):
        yield _run(case, clocks, schedule)


def _depth(expression: Expression) -> int:
    if not isinstance(expression, Call):
        return 0
    return max(map(_depth, expression.arguments), default=0) + (expression.head == "Delay")


def _run(case: Case, clocks: Sequence[Clock], schedule: Schedule) -> Case:
    instants, claim = range(len(schedule) + 1), case.goal.claim
    ticks = {c: [k for k, some in enumerate([*schedule, clocks]) if c in some] for c in clocks}

    def last_tick(clock: Clock, instant: int) -> int | None:
        return max((each for each in ticks[clock] if each < instant), default=None)

    unfolding = _Unfolding(case, last_tick)

    def course(term: Expression) -> Call:
        return listed(unfolding.at(term, each) for each in instants)

    sorts = dict(case.goal.sorts)
    shown = [
        (name, course(value) if language.is_value(value, sorts) else value)
        for name, value in case.goal.shown
    ]
    if len(clocks) > 1:
        shown += [(f"ticks of clock {show(each)}", listed(ticks[each])) for each in clocks]
    if _equates_streams(case):
        claim = Call("union", tuple(map(course, claim.arguments)))
    else:
        claim = unfolding.at(claim, instants[-1])
    run = unfolding.assembled(
        claim, [unfolding.at(c, k) for c in case.conditions for k in instants]
    )
    apart = (call("!=", *pair) for pair in combinations(clocks, 2))
    return replace(run, goal=replace(run.goal, shown=tuple(shown)), guards=(*run.guards, *apart))


def told(found: Counterexample) -> Counterexample | None:
    """A run's counterexample in words, unless it leaves a stream with no value at some instant."""
    if any("(Idx " in value for value in found.bindings.values()):
        return None
    if found.left is not None:
        return replace(found, finding=f"tick by tick, {found.finding}")
    return replace(found, finding=f"at the last tick, {found.finding}") if found.replayed else found
