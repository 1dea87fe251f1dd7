"""What is found about a rule."""

from dataclasses import dataclass
from typing import Literal

from clef.hypergraph.errors import Location

type Standing = Literal["proved", "tested", "unknown", "refuted"]


class UnsupportedError(Exception):
    """A rule uses something that has no model."""


@dataclass(frozen=True)
class Counterexample:
    bindings: dict[str, str]
    finding: str
    left: str | None = None
    right: str | None = None
    through: tuple[str, ...] = ()  # the rules that derive the facts which it rests on
    replayed: bool = False  # whether the interpreter gave the values

    def lines(self) -> list[str]:
        given = [f"{name} = {value}" for name, value in self.bindings.items()]
        short = ", ".join(given)
        derived = [f"with facts from {', '.join(self.through)}"] if self.through else []
        return [*([short] if 0 < len(short) < 80 else given), *derived, self.finding]


@dataclass(frozen=True)
class Lint:
    kind: Literal["disequality", "abort", "untypeable", "literal"]
    message: str


@dataclass(frozen=True)
class Verdict:
    verdict: Standing
    detail: str = ""
    counterexample: Counterexample | None = None
    reassociation: bool = False  # somewhere it holds only if floats are read as real numbers
    proved_at: tuple[str, ...] = ()
    lints: tuple[Lint, ...] = ()
    name: str = ""
    location: Location | None = None
