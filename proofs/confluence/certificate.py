"""What the compiler may assume of one ruleset."""

import contextlib
from dataclasses import dataclass

from clef.hypergraph.headroom import headroom
from clef.proofs.confluence import guarded
from clef.proofs.confluence.budget import Budget, OutOfTimeError
from clef.proofs.confluence.egg import system_of
from clef.proofs.confluence.systems import System, distinct
from clef.proofs.confluence.verdicts import Proof, indented
from clef.proofs.syntax import RuleText

# One round at a fixed effort, so that the answer is the same on every machine that finishes it.
EFFORT = 4


@dataclass(frozen=True)
class Certificate:
    """False means only that the property was not established."""

    confluent: bool
    terminating: bool
    evidence: str


def certify(text: RuleText, ruleset: str, seconds: float) -> Certificate:
    budget = Budget(seconds, EFFORT)
    termination, proof, obstacle = None, None, "the time ran out"
    with headroom(), contextlib.suppress(OutOfTimeError):
        system = system_of(text, ruleset)
        termination = budget.attempt(guarded.termination, system, budget, True)
        proof = budget.attempt(guarded.prove, system, budget)
        # If a terminating system is not locally confluent, no other criterion can help.
        if proof is None and termination is None:
            proof = budget.attempt(_without_termination, system, budget)
        obstacle = "" if proof else guarded.why_unproved(system, budget)
    lines = ["termination is not established"]
    if termination is not None:
        lines = ["terminating:", *indented(termination)]
    if proof is None:
        lines.append(f"confluence is not established: {obstacle}")
    else:
        lines.append(f"confluent by {proof.criterion}")
        lines += indented(line for line in proof.details if line not in (termination or ()))
    return Certificate(proof is not None, termination is not None, "\n".join(lines))


def _without_termination(system: System, budget: Budget) -> Proof | None:
    from clef.proofs.confluence.criteria import Prover

    if not system.is_plain:
        return None
    return Prover(budget).prove(distinct(system.rules))
