"""Verdicts on rules and certificates of rulesets: found once, and cached by content."""

import json
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from clef.proofs.soundness.verdicts import Verdict
from clef.saturate import engine
from clef.saturate.engine import RuleError, UnsoundRuleError
from clef.saturate.messages import Errand, Listing, Request, RuleFile
from clef.toolchain.cache import code_digest, remembered

type Files = tuple[RuleFile, ...]

# A backstop for one errand. The prover's own budgets count work, and end long before.
ERRAND_SECONDS = 300.0


class RuleWarning(UserWarning):
    """A rule that is used, though it has a lint or could not be checked."""


@lru_cache(maxsize=8)
def load(files: Files, without: tuple[str, ...]) -> None:
    """Have egglog refuse what it cannot run, such as an unbound variable, before it is examined."""
    engine.run(Request(files, without), ERRAND_SECONDS)


@lru_cache(maxsize=8)
def listings(files: Files, without: tuple[str, ...]) -> list[Listing]:
    load(files, without)
    found: list[Listing] = engine.send(Errand("listings", (files, without)), ERRAND_SECONDS)
    return found


def verdicts(files: Files, without: tuple[str, ...], names: set[str]) -> Iterator[Verdict]:
    """One for each rule of the named files, and for each of their facts that is wrong."""
    from pydantic import TypeAdapter  # not at the top, so that `head_start` is not kept waiting

    stored = TypeAdapter(Verdict)
    for position, listing in enumerate(listings(files, without)):
        if listing.location.file not in names:
            continue

        def compute(position: int = position) -> bytes:
            errand = Errand("verdict", (files, without, position))
            return stored.dump_json(engine.send(errand, ERRAND_SECONDS))

        try:
            verdict = stored.validate_json(remembered([listing.content, _prover()], compute))
        except (TimeoutError, RuleError) as error:
            verdict = Verdict("unknown", f"the prover did not finish: {error}")
        if verdict.counterexample or not listing.is_fact:
            yield replace(verdict, name=listing.name, location=listing.location)


def enforce(files: Files, without: tuple[str, ...]) -> None:
    """Stop at a user's rule that is refuted, and warn of the doubtful ones."""
    for message in doubts(files, without):
        warnings.warn(message, RuleWarning, stacklevel=2)


@lru_cache(maxsize=8)
def doubts(files: Files, without: tuple[str, ...]) -> list[str]:
    messages = []
    for verdict in verdicts(files, without, {file.name for file in files if not file.is_bundled}):
        if verdict.counterexample:
            lines = [*verdict.counterexample.lines(), verdict.detail]
            lines += [lint.message for lint in verdict.lints]
            evidence = "".join(f"\n    {line}" for line in lines if line)
            advice = "\nRepair the rule, or use it as it is with --unchecked"
            raise UnsoundRuleError(
                f"{_title(verdict)} is refuted:{evidence}{advice}", verdict.location
            )
        notes = [lint.message for lint in verdict.lints]
        if verdict.verdict == "unknown" and not notes:
            notes = [f"it is used, but could not be checked: {verdict.detail}"]
        messages += [f"{verdict.location}: {_title(verdict)}: {note}" for note in notes]
    return messages


def _title(verdict: Verdict) -> str:
    """A rule without a name is known by its place, which the message has already."""
    return "the rule" if str(verdict.location).startswith(f"{verdict.name}:") else verdict.name


@lru_cache(maxsize=8)
def certificates(files: Files, without: tuple[str, ...]) -> dict[str, list[str]]:
    """For each of the facts `Confluent` and `Terminating`, the rulesets of which it holds."""

    def compute() -> bytes:
        if not all(file.is_bundled for file in files):
            load(files, without)
        return json.dumps(
            engine.send(Errand("certificates", (files, without)), ERRAND_SECONDS)
        ).encode()

    found: dict[str, list[str]] = json.loads(
        remembered([repr((files, without)), _prover()], compute)
    )
    return found


def normalisers(files: Files, without: tuple[str, ...]) -> tuple[str, ...]:
    certified = certificates(files, without)
    return tuple(name for name in certified["Confluent"] if name in certified["Terminating"])


def _prover() -> str:
    """The code that verdicts rest on, which includes the meaning of each operation."""
    code = ("proofs/**/*.py", "hypergraph/*.py", "saturate/*.py")
    return code_digest(code, ("z3", "hypothesis", "egglog"))
