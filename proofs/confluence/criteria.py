"""The order in which the criteria for confluence of ordinary rules are tried."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from clef.proofs.confluence import closure, convergence, modulo
from clef.proofs.confluence.budget import Budget
from clef.proofs.confluence.labelling import rule_labelling
from clef.proofs.confluence.overlaps import Analysis
from clef.proofs.confluence.redundancy import differences, variants
from clef.proofs.confluence.systems import Rules, names
from clef.proofs.confluence.terms import Term
from clef.proofs.confluence.verdicts import Proof, indented

type Criterion = Callable[[Analysis], Proof | None]

WITHOUT_SOLVER: tuple[Criterion, ...] = (
    closure.orthogonal,
    partial(convergence.knuth_bendix, use_solver=False),
    closure.strongly_closed,
    closure.development_closed,
    closure.parallel_closed,
)
WITH_SOLVER: tuple[Criterion, ...] = (
    convergence.knuth_bendix,
    modulo.modulo_ac,
    rule_labelling,
    modulo.modulo_reversible,
    convergence.critical_steps,
)
ALLOWANCES_PER_STAGE = 16


class Prover:
    """One round of attempts, at the budget's effort. The rules are ordinary and distinct."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._stop = 0  # the total work after which no further criterion is begun
        self._failed: set[frozenset[tuple[Term, Term]]] = set()

    def stages(self, rules: Rules) -> Iterator[Proof | None]:
        """From the cheapest on, so that the caller can try something else between them."""
        for stage in (self._quickly, self._directly, self._by_variants):
            self._stop = self.budget.spent + ALLOWANCES_PER_STAGE * self.budget.allowance
            yield self.budget.attempt(stage, rules)

    def prove(self, rules: Rules) -> Proof | None:
        return next(filter(None, self.stages(rules)), None)

    def _quickly(self, rules: Rules) -> Proof | None:
        return self._first(WITHOUT_SOLVER, Analysis(rules, self.budget))

    def _directly(self, rules: Rules) -> Proof | None:
        """From the rules as they are, or from parts of them."""
        key = frozenset(rule.shape for rule in rules)
        if key in self._failed:
            return None
        compositional: tuple[Criterion, ...] = (
            partial(convergence.closing_subsystem, prove=self._directly),
            partial(convergence.relative_knuth_bendix, prove=self._directly),
            partial(rule_labelling, prove=self._directly),
            self._by_parts,
        )
        system = Analysis(rules, self.budget)
        proof = self._first((*WITHOUT_SOLVER, *WITH_SOLVER, *compositional), system)
        if proof is None:
            self._failed.add(key)
        return proof

    def _by_variants(self, rules: Rules) -> Proof | None:
        candidates = list(variants(Analysis(rules, self.budget)))
        for prove in (self._quickly, self._directly):
            for variant in candidates:
                if proof := prove(variant):
                    details = *differences(rules, variant), *proof.details
                    return Proof(f"{proof.criterion}, with redundant rules", details)
        return None

    def _by_parts(self, system: Analysis) -> Proof | None:
        parts, details = system.sorting.components(), []
        if len(parts) < 2:
            return None
        for part in parts:
            if not (proof := self._directly(part) or self._by_variants(part)):
                return None
            details += [f"{names(part)}: confluent by", *indented(proof.lines())]
        return Proof("decomposition by sorts", tuple(details))

    def _first(self, criteria: Iterable[Criterion], system: Analysis) -> Proof | None:
        for criterion in criteria:
            if self.budget.spent > self._stop:
                break
            if proof := self.budget.attempt(criterion, system):
                return proof
        return None
