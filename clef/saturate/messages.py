"""What passes between the compiler and the process that runs egglog."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

type Stop = Literal["saturated", "iterations", "nodes", "time", "memory"]
type Rows = list[tuple[Any, ...]]


class RuleFile(NamedTuple):
    name: str
    text: str
    topic: str | None  # the name that `--without` knows it by, if it may be left out


@dataclass(frozen=True)
class Request:
    """In a table's signature `T` is a term, `t` a type, `i` an i64, `f` an f64 and `s` a string."""

    files: tuple[RuleFile, ...]
    without: tuple[str, ...]
    iterations: int = 0
    nodes: int = 0
    megabytes: int = 0
    # By constructor: its signature, and rows that start with the term's number.
    terms: dict[str, tuple[str, Rows]] = field(default_factory=dict)
    relations: dict[str, tuple[str, Rows]] = field(default_factory=dict)
    # The signature of each constructor and relation to send back.
    wanted: dict[str, str] = field(default_factory=dict)


class Started(NamedTuple):
    """The rules are loaded; the limits apply from here."""


class Progress(NamedTuple):
    iterations: int


class Finished(NamedTuple):
    """No more iterations will run; the answer is being written out."""


class Rejected(NamedTuple):
    cause: str
    file: str = ""
    line: int = 0
    column: int = 0


class Answer(NamedTuple):
    stop: Stop
    iterations: int
    nodes: int
    matches: dict[str, int]
    class_of: dict[int, int]  # of each term that was loaded
    tables: dict[str, Rows]  # each row ends with its own class
