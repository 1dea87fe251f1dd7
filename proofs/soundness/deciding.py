"""One goal's verdict: a brief try by z3, then tests, then a longer try."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

from clef.proofs.soundness import solving, streams
from clef.proofs.soundness.cases import Case, Cases, cases_of
from clef.proofs.soundness.evaluation import InconclusiveError, TooLargeError
from clef.proofs.soundness.goals import Goal
from clef.proofs.soundness.judging import judge
from clef.proofs.soundness.solving import Query
from clef.proofs.soundness.testing import run_tests
from clef.proofs.soundness.verdicts import Counterexample, UnsupportedError
from clef.proofs.syntax import Expression

MOST_SOLVED_CASES, MOST_TESTED_CASES = 1500, 150
MOST_RUNS = 200
_FIRST_CASES = 10
THOROUGH_TESTS, LIGHT_TESTS = 300, 30


@dataclass
class Outcome:
    """A case is known by its label, which names its types."""

    proved: list[str] = field(default_factory=list)
    open: list[str] = field(default_factory=list)
    tests: int = 0
    counterexample: Counterexample | None = None
    regroups: bool = False
    complete: bool = True  # every case was considered
    doubt: str | None = None  # why tests that pass do not count
    obstacle: str | None = None  # why the query cannot be typed
    wrapped: bool = False

    @property
    def is_met(self) -> bool:
        """Whether anything matched, and the claim held there."""
        return bool(self.proved or self.tests) and not self.counterexample

    @property
    def is_proof(self) -> bool:
        return self.complete and not self.open and not self.counterexample


def prove(goal: Goal, is_undefined: Callable[[Expression], bool]) -> Outcome | None:
    """A proof that needs nothing but what z3 models, if a brief try finds one."""
    general = solving.generalised(goal, is_undefined)
    if general is None:
        return None
    general = general.solved()
    # Most attempts fail, and a few cases show that.
    for most in (_FIRST_CASES, MOST_SOLVED_CASES):
        cases = _solvable_cases(general, most)
        if cases.wrapped or not all(_decide(case, solving.BRIEF)[0] for case in cases.found):
            return None
        if cases.complete and cases.found:
            return _outcome(cases, [])
    return None


def decide(goal: Goal, is_thorough: bool) -> Outcome:
    """The goal has no facts but the vocabulary's. One of many derivations gets a lighter check."""
    enough = THOROUGH_TESTS if is_thorough else LIGHT_TESTS
    if streams.clocks_of(goal):
        return _decide_streams(goal, enough, persist=is_thorough)
    if solving.generalised(goal, lambda _: False) is not goal:
        return prove(goal, lambda _: False) or _test(goal, enough)
    return _Solution(_solvable_cases(goal, MOST_SOLVED_CASES)).outcome(enough, persist=is_thorough)


class _Solution:
    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self.undecided: list[Case] = []
        self.unconfirmed: list[Case] = []  # z3 refutes them, perhaps only for want of a theory
        self.found: list[Counterexample] = []
        self.doubt: str | None = None

    def outcome(self, enough: int, *, persist: bool) -> Outcome:
        for case in self.cases.found:
            if not (case.fault and self.found) and self.solve(case, solving.BRIEF) is None:
                self.undecided.append(case)
            # Values that differ are better evidence than a term that is ill formed.
            if self.found and self.found[-1].replayed:
                return _outcome(self.cases, [case], self.found[-1])
        doubtful = self.undecided + self.unconfirmed
        tests = run_tests(doubtful if self.cases.complete else doubtful or self.cases.found, enough)
        self.found[:0] = filter(None, [tests.counterexample])
        # Wider types come later, and are no easier.
        while (
            persist
            and self.undecided
            and not self.found
            and self.solve(self.undecided[0], solving.LONG) is not None
        ):
            del self.undecided[0]
        outcome = _outcome(
            self.cases, self.undecided + self.unconfirmed, next(iter(self.found), None)
        )
        return replace(outcome, tests=tests.passed, doubt=self.doubt or tests.doubt)

    def solve(self, case: Case, effort: int) -> bool | None:
        holds, query = _decide(case, effort)
        if holds is False and query:
            if found := self.confirmed(case, query):
                self.found.append(found)
            else:
                self.unconfirmed.append(case)
        return holds

    def confirmed(self, case: Case, query: Query) -> Counterexample | None:
        try:
            for values in query.instances():
                with contextlib.suppress(InconclusiveError):
                    if found := judge(case, values, confirm=True):
                        return found
        except TooLargeError:
            self.doubt = "z3 has a counterexample that is too large to replay"
        return None


def _decide_streams(goal: Goal, enough: int, *, persist: bool) -> Outcome:
    """Only a proof at every moment counts for it, and only a run from the first tick against it."""
    if other := streams.unmodelled(goal):
        doubt = f"delays have a model only among scalar operations, and it has ({other} ...)"
        return prove(goal, lambda _: False) or Outcome(doubt=doubt)
    cases = _solvable_cases(goal, MOST_SOLVED_CASES)
    unproved = [case for case in cases.found if not _always_holds(case, solving.BRIEF)]
    runs = Cases([*islice((run for case in unproved for run in streams.runs(case)), MOST_RUNS)])
    found = _Solution(runs).outcome(enough, persist=False).counterexample if runs.found else None
    if found and (found := streams.told(found)):
        return _outcome(cases, unproved, found)
    while persist and unproved and _always_holds(unproved[0], solving.LONG):
        del unproved[0]
    outcome = _outcome(cases, unproved)
    if unproved or not cases.complete:
        outcome.doubt = "it was not proved at every tick, and no short run refutes it"
    return outcome


def _always_holds(case: Case, effort: int) -> bool:
    moments = streams.moments(case)
    return moments is not None and all(_decide(each, effort)[0] for each in moments)


def _solvable_cases(goal: Goal, most: int) -> Cases:
    def can_match(case: Case) -> bool:
        try:
            return Query(case).can_match()
        except UnsupportedError:
            return True

    cases = cases_of(goal, most)
    return replace(cases, found=[*filter(can_match, cases.found)])


def _test(goal: Goal, enough: int) -> Outcome:
    cases = cases_of(goal, MOST_TESTED_CASES, specialise=True)
    if not cases.found:
        return replace(_outcome(cases, []), complete=False)
    tests, found, doubt = run_tests([case for case in cases.found if not case.fault], enough)
    found = found or run_tests([case for case in cases.found if case.fault], enough).counterexample
    return replace(_outcome(cases, cases.found, found), tests=tests, doubt=doubt, complete=False)


def _decide(case: Case, effort: int) -> tuple[bool | None, Query | None]:
    try:
        query = Query(case)
        return query.decide(effort), query
    except UnsupportedError:
        return None, None


def _outcome(cases: Cases, open_: Iterable[Case], found: Counterexample | None = None) -> Outcome:
    unproved = dict.fromkeys(case.label for case in open_)
    labels = dict.fromkeys(case.label for case in cases.found)
    return Outcome(
        [label for label in labels if label not in unproved and cases.complete],
        [label for label in labels if label in unproved],
        counterexample=found,
        regroups=any(case.regroups for case in cases.found),
        complete=cases.complete,
        obstacle=cases.obstacle,
        wrapped=cases.wrapped,
    )
