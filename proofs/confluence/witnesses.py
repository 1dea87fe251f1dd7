"""Witnesses in a whole system: well sorted, with a literal for each value, and surely reduced."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from clef.proofs.confluence import primitives
from clef.proofs.confluence.budget import Budget
from clef.proofs.confluence.guarded import CertainRewriter, possible_rules
from clef.proofs.confluence.refutation import Refuter, seeds
from clef.proofs.confluence.rewriting import Rewriter
from clef.proofs.confluence.systems import System
from clef.proofs.confluence.terms import Term, apply, substitute, variable
from clef.proofs.confluence.verdicts import Witness

SAMPLES = {
    "i64": ("0", "1", "2", "-1"),
    "f64": ("0.0", "1.0", "2.0"),
    "String": ('"a"', '"b"'),
    "bool": ("false", "true"),
    "Unit": ("()",),
}
INSTANCES_PER_EFFORT = 12


def samples(system: System) -> dict[str, list[Term]]:
    """Literals of each primitive sort: small ones, those in the rules, and their neighbours."""
    if not system.has_literals:
        return {}
    found = {sort: dict.fromkeys(map(apply, texts)) for sort, texts in SAMPLES.items()}
    for rule in system.rules:
        for term, sort in system.sorted_subterms(rule.left):
            if sort in found and primitives.is_literal(term):
                found[sort][term] = None
        for guard in rule.guards:
            for term in guard.arguments:
                if term.is_ground and term.symbol.removeprefix("-").isdecimal():
                    near = (int(term.symbol) + offset for offset in (0, 1, -1))
                    found["i64"] |= {apply(str(n)): None for n in near if abs(n) < 2**63}
    return {sort: list(terms) for sort, terms in found.items()}


def refuter(system: System, budget: Budget) -> Refuter | None:
    if any(rule.left.is_variable for rule in system.rules):
        return None
    if system.is_plain:
        return Refuter(Rewriter(system.rules, budget), system.rules)
    rules = list(system.rules)
    for rule in system.rules:
        if rule.invented and not rule.guards:
            rules.append(rule.substituted({v: variable(f"{v.symbol};") for v in rule.invented}))
    certain = CertainRewriter(replace(system, rules=tuple(rules)), budget)
    return Refuter(certain, possible_rules(system))


def refute(system: System, budget: Budget) -> Witness | None:
    literals = samples(system)

    def instances(seed: Term) -> Iterator[Term]:
        places = system.sorted_subterms(seed)
        open_values = {
            t: literals[sort] for t, sort in places if t.is_variable and sort in literals
        }
        # Shifted first, since distinct values tell most results apart.
        pools = (
            pool[n % len(pool) :] + pool[: n % len(pool)]
            for n, pool in enumerate(open_values.values())
        )
        choices = itertools.product(*pools)
        for values in itertools.islice(choices, INSTANCES_PER_EFFORT * budget.effort):
            yield substitute(seed, dict(zip(open_values, values, strict=True)))

    if not (searcher := refuter(system, budget)):
        return None
    starts = (
        seed
        for seed in seeds(searcher.possible)
        if not system.profiles or system.is_well_sorted(seed)
    )
    return searcher.search(itertools.chain.from_iterable(map(instances, starts)))
