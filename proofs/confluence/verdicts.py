"""What a check concludes, and the evidence for it."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from clef.proofs.confluence.systems import System, symbols_of
from clef.proofs.confluence.terms import Substitution, Term, substitute, variable, variables

KNUTH_BENDIX = "termination and joinable critical pairs"
DISAGREEMENT = "a proof and the property check disagree, which is a fault in the checker"


@dataclass(frozen=True)
class Proof:
    criterion: str
    details: tuple[str, ...] = ()

    def lines(self) -> tuple[str, ...]:
        return f"{self.criterion}:", *indented(self.details)


@dataclass(frozen=True)
class Reduction:
    """Each step is the name of a rule, and the term after it."""

    start: Term
    steps: tuple[tuple[str, Term], ...]

    @property
    def end(self) -> Term:
        return self.steps[-1][1] if self.steps else self.start

    def renamed(self, renaming: Substitution) -> "Reduction":
        steps = tuple((rule, substitute(term, renaming)) for rule, term in self.steps)
        return Reduction(substitute(self.start, renaming), steps)


@dataclass(frozen=True)
class Witness:
    """Two reductions from one term, whose ends have no common reduct."""

    first: Reduction
    second: Reduction
    criterion: str
    reason: str

    def readable(self, system: System) -> "Witness":
        """With its variables numbered, under names that no function of the system has."""
        steps = *self.first.steps, *self.second.steps
        names = variables(self.first.start, *(term for _, term in steps))
        taken = {symbol.strip("|") for symbol in symbols_of(system.rules)}
        free = (name for number in itertools.count(1) if (name := f"x{number}") not in taken)
        renaming = dict(zip(names, map(variable, free), strict=False))
        return replace(
            self, first=self.first.renamed(renaming), second=self.second.renamed(renaming)
        )

    def lines(self, system: System) -> tuple[str, ...]:
        witness = self.readable(system)
        lines = [f"term: {witness.first.start}"]
        for number, reduction in enumerate((witness.first, witness.second), 1):
            lines.append(f"reduct {number}: {reduction.end}")
            lines += indented(f"-[{rule}]-> {term}" for rule, term in reduction.steps)
        return *lines, f"the reducts cannot be joined: {self.reason}"


@dataclass(frozen=True)
class Verdict:
    answer: Literal["YES", "NO", "MAYBE"]
    criterion: str  # empty for MAYBE
    evidence: tuple[str, ...]

    def __str__(self) -> str:
        criterion = [f"criterion: {self.criterion}"] if self.criterion else []
        return "\n".join([self.answer, *criterion, *self.evidence])


def indented(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"  {line}" for line in lines)
