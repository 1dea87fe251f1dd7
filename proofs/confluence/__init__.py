"""Confluence of first-order rule systems, in `.egg` and `.ari` files.

docs/confluence.md lists the criteria. The checker is imported on first use.
"""

from os import PathLike
from pathlib import Path

from clef.hypergraph.errors import ClefError
from clef.hypergraph.headroom import headroom
from clef.proofs.confluence.budget import Budget
from clef.proofs.confluence.systems import System
from clef.proofs.confluence.verdicts import Verdict

__all__ = ["Verdict", "assert_confluent", "assert_no_divergence", "check"]

DEFAULT_TIMEOUT = 10.0


def check(
    path: str | PathLike[str], *, timeout: float = DEFAULT_TIMEOUT, ruleset: str | None = None
) -> Verdict:
    """The verdict that `clef confluence` prints. Bad input raises `ClefError`."""
    clock = Budget(timeout)
    from clef.proofs.confluence.files import read_systems
    from clef.proofs.confluence.portfolio import decide_all

    with headroom():
        return decide_all(read_systems(Path(path), ruleset), clock.seconds_left())


def assert_confluent(
    path: str | PathLike[str], *, timeout: float = DEFAULT_TIMEOUT, ruleset: str | None = None
) -> None:
    """Fail, with the evidence, unless the verdict is YES."""
    __tracebackhide__ = True
    clock = Budget(timeout)
    from clef.proofs.confluence.portfolio import decide_all

    with headroom():
        verdict = decide_all(_systems_to_test(path, ruleset), clock.seconds_left())
    if verdict.answer != "YES":
        raise AssertionError(f"{path} is not shown to be confluent: {verdict}")


def assert_no_divergence(
    path: str | PathLike[str], *, examples: int = 500, seed: int = 0, ruleset: str | None = None
) -> None:
    """The property-based check alone. Fail, with a shrunk witness, if a drawn term diverges."""
    __tracebackhide__ = True
    if examples < 1:
        raise ClefError(f"examples must be at least 1, not {examples}")
    from clef.proofs.confluence.properties import assert_converges

    with headroom():
        for system in _systems_to_test(path, ruleset):
            assert_converges(system, str(path), examples, seed)


def _systems_to_test(path: str | PathLike[str], ruleset: str | None) -> list[System]:
    __tracebackhide__ = True
    from clef.proofs.confluence.files import read_systems

    systems = read_systems(Path(path), ruleset)
    if not any(system.rules for system in systems):
        where = "" if ruleset is None else f" in the ruleset {ruleset}"
        raise AssertionError(f"{path} has no rewrite rules{where}, so nothing would be checked")
    return systems
