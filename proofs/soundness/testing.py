"""Cases that z3 does not settle: Hypothesis draws instances, and shrinks one that fails."""

import contextlib
import random
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from hypothesis import HealthCheck, Phase, Verbosity, given, settings, strategies
from hypothesis.database import InMemoryExampleDatabase
from hypothesis.errors import Flaky

from clef.proofs.soundness.cases import Case
from clef.proofs.soundness.drawing import Instance
from clef.proofs.soundness.evaluation import InconclusiveError, TooLargeError
from clef.proofs.soundness.judging import UnconfirmedError, judge
from clef.proofs.soundness.solving import Query
from clef.proofs.soundness.verdicts import Counterexample, UnsupportedError
from clef.proofs.syntax import Substitution

# Drawing ends when enough instances have put the claim to the test, or after this many times more.
DRAWS_FOR_EACH = 5
MOST_SHRINKS = 600
_BYTES = 4096


class Tests(NamedTuple):
    passed: int
    counterexample: Counterexample | None
    doubt: str | None


class _RefutedError(Exception):
    pass


class _ShrunkEnough(BaseException):
    """Hypothesis's own limit on shrinking is minutes long."""


def run_tests(cases: Sequence[Case], enough: int) -> Tests:
    passed, shrinks, found, doubt = 0, 0, list[Counterexample](), None

    # Hypothesis's own generation varies with the modules that are imported; seeded bytes do not.
    @settings(
        database=InMemoryExampleDatabase(),
        derandomize=False,
        phases=[Phase.reuse, Phase.shrink],
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(strategies.data())
    def holds(data: strategies.DataObject) -> None:
        nonlocal passed, shrinks, doubt
        if (shrinks := shrinks + bool(found)) > MOST_SHRINKS:
            raise _ShrunkEnough
        case = cases[data.draw(strategies.integers(0, len(cases) - 1))]
        values = Instance(case, data.draw, solutions(case)).values
        try:
            if judge(case, values, confirm=False) and (one := judge(case, values, confirm=True)):
                found.append(one)
                raise _RefutedError
            passed += 1
        except UnconfirmedError:
            doubt = "an instance fails, but the interpreter does not confirm it"
        except (InconclusiveError, TooLargeError):
            pass

    @cache
    def solutions(case: Case) -> list[Substitution]:
        try:
            return Query(case).literal_values(4) if case.guards else []
        except UnsupportedError:
            return []

    generator = random.Random(0)
    with contextlib.suppress(_RefutedError):
        for _ in range(DRAWS_FOR_EACH * enough if cases else 0):
            holds.hypothesis.fuzz_one_input(generator.randbytes(_BYTES))  # type: ignore[attr-defined]
            if passed >= enough:
                break
    if found:
        # Hypothesis takes a test that stops it early for a flaky one.
        with contextlib.suppress(_RefutedError, _ShrunkEnough, Flaky):
            holds()
    smallest = min(reversed(found), key=lambda each: len(str(each.bindings)), default=None)
    return Tests(passed, smallest, doubt)
