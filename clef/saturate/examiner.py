"""The errands that read rule files and judge them. They run in the worker."""

import contextlib
import hashlib
from dataclasses import replace
from functools import cache, lru_cache, reduce
from operator import add
from typing import TYPE_CHECKING

from clef.hypergraph.errors import ClefError
from clef.proofs import reading
from clef.proofs.syntax import Call, Rule, RuleText, calls, show, variables
from clef.saturate import rulebook
from clef.saturate.messages import Listing, RuleFile

if TYPE_CHECKING:
    from clef.proofs.soundness.theory import Theory
    from clef.proofs.soundness.verdicts import Verdict

CERTIFYING_SECONDS = 5.0
_read = lru_cache(maxsize=32)(reading.read)


def text_of(files: tuple[RuleFile, ...], without: tuple[str, ...]) -> RuleText:
    def kept(file: RuleFile) -> RuleText:
        text = _read(file.text, file.name)
        rules = (rule for rule in text.rules if not rulebook.is_left_out(rule, file, without))
        return replace(text, rules=tuple(rules))

    return reduce(add, map(kept, files))


@lru_cache(maxsize=4)
def _theory(files: tuple[RuleFile, ...], without: tuple[str, ...]) -> "Theory":
    from clef.proofs.soundness.theory import Theory

    meanings = [each for file in files for each in reading.meanings(file.text, file.name)]
    return Theory(text_of(files, without), meanings)


def listings(files: tuple[RuleFile, ...], without: tuple[str, ...]) -> list[Listing]:
    theory = _theory(files, without)
    text, meanings = theory.text, theory.translator.meanings.values()
    bodies = {
        name: each.body for name, each in text.declarations.items() if each.kind == "primitive"
    }
    shared = _digest([bodies, text.globals, [(each.fact, each.conditions) for each in meanings]])

    @cache
    def own(rule: Rule) -> str:
        heads = sorted({each.head for each in calls(*rule.query, *rule.actions)})
        used = [(*each[:3], each.body) for each in map(text.declarations.get, heads) if each]
        named = variables(*rule.query, *rule.actions)
        globals_ = [each for each in named if theory.translator.is_global(each.name, rule)]
        return _digest([rule.form, rule.query, rule.actions, used, globals_])

    def content(rule: Rule) -> str:
        # A counterexample names the rules that it goes through, and blame looks at their files.
        first, *others = theory.related(rule)
        related = [
            (own(each), each.name, each.location.file == rule.location.file) for each in others
        ]
        return _digest([own(first), related and first.name, related, shared])

    return [
        Listing(
            rule.name,
            rule.location,
            rulebook.is_fact(rule),
            # The theory's last rules stand for the merges of functions.
            not rulebook.is_fact(rule) and position < len(text.rules),
            _pattern(rule),
            content(rule),
        )
        for position, rule in enumerate(theory.rules)
    ]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _pattern(rule: Rule) -> str:
    if rule.form in ("rewrite", "birewrite"):
        return (" => " if rule.form == "rewrite" else " <=> ").join(
            map(show, rule.actions[0].arguments)
        )
    actions = (each for each in rule.actions if not (isinstance(each, Call) and each.head == "let"))
    return " ".join([*map(show, rule.query), "=>", *map(show, actions)])


def verdict(files: tuple[RuleFile, ...], without: tuple[str, ...], position: int) -> "Verdict":
    from clef.proofs.soundness.prover import verdict_on

    theory = _theory(files, without)
    return verdict_on(theory.rules[position], theory)


def certificates(files: tuple[RuleFile, ...], without: tuple[str, ...]) -> dict[str, list[str]]:
    """The rulesets of rewrites that are `Confluent`, and those that are `Terminating`."""
    from clef.proofs.confluence.certificate import certify

    text = text_of(files, without)
    found: dict[str, list[str]] = {"Confluent": [], "Terminating": []}
    for ruleset in text.rulesets:
        rules = (rule for rule in text.rules if rule.ruleset == ruleset)
        if ruleset != "facts" and any(
            each.head == "union" for r in rules for each in calls(*r.actions)
        ):
            # A ruleset that the checker cannot read still runs, with no certificate.
            with contextlib.suppress(ClefError):
                certificate = certify(text, ruleset, CERTIFYING_SECONDS)
                found["Confluent"] += [ruleset] * certificate.confluent
                found["Terminating"] += [ruleset] * certificate.terminating
    return found
