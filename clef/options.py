"""What a user may choose about a compilation."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt

from clef.hypergraph.extract.problem import CostModel, Extractor


class Limits(BaseModel):
    """Budgets for saturation. The first two are reproducible; the last two are backstops."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    iterations: NonNegativeInt = 100
    nodes: PositiveInt | None = None  # by default, in proportion to the program
    seconds: PositiveFloat = 60.0
    megabytes: PositiveInt = 4096

    def nodes_for(self, terms: int) -> int:
        return self.nodes or 30_000 + 5 * terms


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    rules: tuple[Path, ...] = ()
    without: tuple[str, ...] = ()
    target: str = "cpu"
    realize: Literal["scalar", "simd", "linalg", "affine", "tosa", "gpu", "tiles"] | None = None
    extractor: Literal["greedy", "exact"] | Extractor = "greedy"
    cost_model: CostModel | None = None
    extraction_seconds: PositiveFloat = 10.0  # for the exact extractor, or one's own
    fast_math: bool = False
    normalise: bool = True  # run confluent, terminating rulesets as normalisers
    unchecked: bool = False  # use `rules` without proving them first
    limits: Limits = Limits()

    @property
    def plugins(self) -> tuple[object, ...]:
        return tuple(filter(callable, (self.extractor, self.cost_model)))
