"""The JSON of the main job, `clef prove` and `clef extract`. Users script against these keys."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

type Status = Literal["ok", "refused", "failed", "mismatch"]
type Stop = Literal["saturated", "iterations", "nodes", "time", "memory"]
# A file's name need not be UTF-8, but JSON must be.
type UserText = Annotated[str, BeforeValidator(lambda s: s.encode(errors="replace").decode())]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True)


class Region(_Record):
    line: int
    shape: Literal["sequential", "dense", "irregular", "actors"]
    realization: str
    reason: str


class Precedence(_Record):
    line: int
    resource: UserText


class Crossing(_Record):
    line: int
    regions: tuple[int, ...] = ()
    strands: tuple[UserText, ...] = ()
    after: tuple[Precedence, ...] = ()


class SuspensionPoint(_Record):
    number: int
    line: int
    slots: int


class Machine(_Record):
    line: int
    points: tuple[SuspensionPoint, ...]


class Timing(_Record):
    native_seconds: float
    reference_seconds: float

    @property
    def speedup(self) -> float:
        return self.reference_seconds / self.native_seconds


class Operations(_Record):
    """Executed by the source's graph, and by the extracted one."""

    before: int
    after: int

    @property
    def ratio(self) -> float:
        """A run counts as one operation at least."""
        return max(self.after, 1) / max(self.before, 1)


class ProgramReport(_Record):
    """The figures keep their defaults if the program did not get through the compiler."""

    name: UserText
    path: UserText
    status: Status
    message: UserText = ""  # the place and cause of any status but "ok"
    stop: Stop | None = None
    iterations: int = 0
    nodes: int = 0
    seconds: float = 0.0
    stage_seconds: dict[str, float] = {}
    cost_before: float | None = None
    cost_after: float | None = None
    work: float | None = None
    span: float | None = None
    rule_matches: dict[str, int] = {}
    regions: tuple[Region, ...] = ()
    crossings: tuple[Crossing, ...] = ()
    strands: dict[str, int] = {}  # how many crossings touch each resource
    machines: tuple[Machine, ...] = ()
    checked: bool = False
    timing: Timing | None = None
    optimal: bool = False  # whether the extractor proved its choice the cheapest
    operations: Operations | None = None

    def replace(self, **changes: object) -> "ProgramReport":
        """Unlike `model_copy`, this validates the changes."""
        return ProgramReport.model_validate({**dict(self), **changes})


class Counterexample(_Record):
    bindings: dict[str, str]
    finding: str
    left: str | None
    right: str | None
    through: tuple[UserText, ...]
    replayed: bool


class Lint(_Record):
    kind: str
    message: str


class RuleReport(_Record):
    name: UserText
    location: Annotated[UserText, BeforeValidator(str)]
    verdict: Literal["proved", "refuted", "tested", "unknown"]
    counterexample: Counterexample | None
    detail: UserText
    reassociation: bool
    proved_at: tuple[str, ...]
    lints: tuple[Lint, ...]


class ProofReport(_Record):
    version: Literal[1] = 1
    rules: tuple[RuleReport, ...]


class ExtractionReport(_Record):
    version: Literal[1] = 1
    cost: float
    optimal: bool
    choices: Mapping[str, str]  # a node's id for each class's id


class CorpusReport(_Record):
    version: Literal[1] = 1
    programs: tuple[ProgramReport, ...]
