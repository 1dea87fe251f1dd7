"""The verdict on a system: proofs and refutations in turn, in rounds of growing effort."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clef.proofs.confluence import guarded, witnesses
from clef.proofs.confluence.budget import Budget, OutOfTimeError
from clef.proofs.confluence.criteria import Prover
from clef.proofs.confluence.systems import System, distinct
from clef.proofs.confluence.verdicts import DISAGREEMENT, Proof, Verdict, Witness, indented

EFFORTS = (1, 3, 9, 27, 81)
EXAMPLES = 60
# Importing Hypothesis cannot be interrupted, so it is not begun with less time than this.
PROPERTY_CHECK_SECONDS = 0.5


def decide_all(systems: Sequence[System], seconds: float) -> Verdict:
    """A file is confluent if each of its systems is."""
    if len(systems) == 1:
        return decide(systems[0], seconds)
    clock, verdicts = Budget(seconds), []
    for done, system in enumerate(systems):
        verdict = decide(system, clock.seconds_left() / (len(systems) - done))
        heading = f"{system.title}: {verdict.answer} {verdict.criterion}".strip()
        verdicts.append(replace(verdict, evidence=(heading, *indented(verdict.evidence))))
        if verdict.answer == "NO":
            return verdicts[-1]
    evidence = tuple(line for verdict in verdicts for line in verdict.evidence)
    if any(verdict.answer == "MAYBE" for verdict in verdicts):
        return Verdict("MAYBE", "", evidence)
    return Verdict("YES", "; ".join(dict.fromkeys(each.criterion for each in verdicts)), evidence)


def decide(system: System, seconds: float) -> Verdict:
    if system.is_plain:
        system = replace(system, rules=tuple(distinct(system.rules)))
    budget = Budget(seconds)
    result: Proof | Witness | None = None
    divergence, tested, remarks = None, tuple[str, ...](), [guarded.obstacle(system)]
    try:
        for budget.effort in EFFORTS:
            result = next(filter(None, _attempts(system, budget)), None)
            if budget.effort == EFFORTS[0]:
                remarks = [None if result else guarded.why_unproved(system, budget)]
                divergence, tested = _test(system, budget.seconds_left() / 2)
            if result or divergence:
                break
        else:
            remarks.append(f"stopped at the limit on effort ({EFFORTS[-1]})")
    except OutOfTimeError:
        remarks.append("stopped at the time limit")
    if isinstance(result, Proof) and divergence:
        return Verdict("MAYBE", "", (DISAGREEMENT, *result.lines(), *divergence.lines(system)))
    if isinstance(result, Proof):
        return Verdict("YES", result.criterion, (*result.details, *tested, *system.notes))
    if witness := result or divergence:
        return Verdict("NO", witness.criterion, (*witness.lines(system), *tested, *system.notes))
    return Verdict("MAYBE", "", (*filter(None, remarks), *tested, *system.notes))


def _attempts(system: System, budget: Budget) -> Iterator[Proof | Witness | None]:
    if not system.is_plain:
        yield budget.attempt(guarded.prove, system, budget)
        yield budget.attempt(witnesses.refute, system, budget)
        return
    stages = Prover(budget).stages(system.rules)
    yield next(stages)
    yield budget.attempt(witnesses.refute, system, budget)
    yield from stages


def _test(system: System, seconds: float) -> tuple[Witness | None, tuple[str, ...]]:
    refuter = witnesses.refuter(system, Budget(seconds))
    if refuter is None or not system.rules:
        return None, ()
    if seconds > PROPERTY_CHECK_SECONDS:
        from clef.proofs.confluence.properties import find_divergence

        with contextlib.suppress(OutOfTimeError):
            if witness := find_divergence(system, refuter, EXAMPLES, seed=0):
                start = witness.readable(system).first.start
                return witness, (f"property check: a divergence, shrunk to {start}",)
            return None, (f"property check: no divergence in up to {EXAMPLES} drawn terms",)
    return None, ("property check: not finished in its share of the time",)
