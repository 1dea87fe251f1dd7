"""The JSON of the main job, `clef prove` and `clef extract`. Users script against these keys."""

import statistics
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

RUN_FILE = "run.json"  # in a folder of `--report`

type Status = Literal["ok", "refused", "failed", "mismatch"]
type Stop = Literal["saturated", "iterations", "nodes", "time", "memory"]
# A file's name need not be UTF-8, but JSON must be.
type UserText = Annotated[
    str, BeforeValidator(lambda s: s.encode(errors="replace").decode() if type(s) is str else s)
]
type Seconds = Annotated[float, Field(gt=1e-12, lt=1e12)]
type Count = Annotated[int, Field(ge=0, lt=2**63)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True)


class Region(Record):
    line: int
    shape: Literal["sequential", "dense", "irregular", "actors"]
    realization: str
    reason: str


class Precedence(Record):
    line: int
    resource: UserText


class Crossing(Record):
    line: int
    regions: tuple[int, ...] = ()
    strands: tuple[UserText, ...] = ()
    after: tuple[Precedence, ...] = ()


class SuspensionPoint(Record):
    number: int
    line: int
    slots: int


class Machine(Record):
    line: int
    points: tuple[SuspensionPoint, ...]


class Timing(Record):
    native_seconds: Seconds  # the best of the runs
    reference_seconds: Seconds
    native_runs: tuple[Seconds, ...] = ()
    reference_runs: tuple[Seconds, ...] = ()
    threads: int | None = None
    machine: str = ""

    @property
    def speedup(self) -> float:
        return self.reference_seconds / self.native_seconds

    @property
    def noise(self) -> float:
        """Of the speed-up, as a share of it."""
        return max(spread(self.native_runs), spread(self.reference_runs))


def spread(runs: tuple[float, ...]) -> float:
    """How far the median run lies above the best one, as a share of that."""
    return statistics.median(runs) / min(runs) - 1 if runs else 0.0


class Operations(Record):
    """Executed by the source's graph, and by the extracted one."""

    before: Count
    after: Count

    @property
    def ratio(self) -> float:
        """A run counts as one operation at least."""
        return max(self.after, 1) / max(self.before, 1)


class ProgramReport(Record):
    """The figures keep their defaults if the program did not get through the compiler."""

    name: UserText
    path: UserText
    status: Status
    message: UserText = ""  # the place and cause of any status but "ok"
    stop: Stop | None = None
    iterations: int = 0
    nodes: Count = 0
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
    code: str = ""  # a digest of the MLIR, without its places
    growth: tuple[tuple[int, ...], ...] = ()  # for each round, its nodes by iteration
    rule_seconds: dict[str, float] = {}
    rule_uses: dict[str, int] | None = None  # the matches that the extracted program rests on

    def replace(self, **changes: object) -> "ProgramReport":
        """Unlike `model_copy`, this validates the changes."""
        return ProgramReport.model_validate({**dict(self), **changes})


class Counterexample(Record):
    bindings: dict[str, str]
    finding: str
    left: str | None
    right: str | None
    through: tuple[UserText, ...]
    replayed: bool


class Lint(Record):
    kind: str
    message: str


class RuleReport(Record):
    name: UserText
    location: Annotated[UserText, BeforeValidator(str)]
    verdict: Literal["proved", "refuted", "tested", "unknown"]
    counterexample: Counterexample | None
    detail: UserText
    reassociation: bool
    proved_at: tuple[str, ...]
    lints: tuple[Lint, ...]


class ProofReport(Record):
    version: Literal[1] = 1
    rules: tuple[RuleReport, ...]


class ExtractionReport(Record):
    version: Literal[1] = 1
    cost: float
    optimal: bool
    choices: Mapping[str, str]  # a node's id for each class's id


class Effect(Record):
    """One program, with a topic or a rule left out."""

    name: UserText
    status: Status
    message: UserText
    code: str
    nodes: int
    cost_after: float | None
    # If the code differs. The timing's reference is the code from all the rules.
    operations: Operations | None
    timing: Timing | None


class Ablation(Record):
    without: UserText
    programs: tuple[Effect, ...]  # those in which it matched


class CorpusReport(Record):
    version: Literal[1] = 1
    programs: tuple[ProgramReport, ...]
    settings: dict[str, UserText] = {}
    topics: dict[UserText, tuple[UserText, ...]] = {}  # the rules of each file
    ablations: tuple[Ablation, ...] = ()

    @field_validator("programs")
    @classmethod
    def _named_apart(cls, programs: tuple[ProgramReport, ...]) -> tuple[ProgramReport, ...]:
        for name, count in Counter(row.name for row in programs).items():
            if count > 1:
                raise ValueError(f"{count} programs are named {name!r}")
        return programs

    @property
    def all_settings(self) -> dict[str, str]:
        """With those of the timings, which on a cluster are the workers'."""
        timings = [row.timing for row in self.programs if row.timing]
        timed = {
            "machine": "; ".join(sorted({each.machine for each in timings})),
            "threads": ", ".join(sorted({str(each.threads or "") for each in timings})),
        }
        return self.settings | {name: value for name, value in timed.items() if value}

    @property
    def faults(self) -> list[str]:
        rows = [(row.name, row.status, row.message) for row in self.programs]
        for each in self.ablations:
            rows += [
                (f"{e.name} without {each.without}", e.status, e.message) for e in each.programs
            ]
        return [f"{name} {status}: {message}" for name, status, message in rows if status != "ok"]
