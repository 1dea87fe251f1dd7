"""What passes between the compiler and the process that runs egglog."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from clef.hypergraph.errors import Location

type Stop = Literal["saturated", "iterations", "nodes", "time", "memory"]
type Row = tuple[Any, ...]
type Rows = list[Row]

BOUNDS = frozenset({"Least", "Most", "LeastWhere", "MostWhere"})
# The tables of hints, analyses and decisions. They grow with the terms, and do not count as nodes.
ANALYSES = frozenset(
    {"Wanted", "Asks", "Invariant", "Encloses", "Unread", "Callee", "ProgramSize", "Countable"}
    | {"Speculable", *BOUNDS, "Holds", "Reads", "Writes", "Settled", "Inline", "Count"}
    | {"Awaits", "Starts", "Immediate", "Nested", "Receives", "Returns", "Splice", "Transfer"}
    | {"RuleSystem", "Copies", "Affine", "Certified", "Recurses", "Pure"}
    | {"Brief", "LongChain", "Reorder", "Ties", "Retimes"}
    | {"MayCopy", "CopiesBelow", "FireTogether"}
    | {"Takes", "Forced", "Unforced", "SiteCost", "Priced", "Alternative"}
    | {"OnTiles", "Readers", "StreamsTo", "ReadersBelow", "Colocated", "Members", "Member"}
    | {"Resources", "Capacity", "Demands", "Boundary", "DemandBelow", "FitsBelow"}
    | {"Exceeds", "Feasible"}
)


class RuleFile(NamedTuple):
    name: str
    text: str
    topic: str | None  # the name that `--without` knows it by, if it may be left out
    is_bundled: bool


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
    wanted: tuple[str, ...] = ()  # the constructors and relations to send back
    normalisers: tuple[str, ...] = ()  # the rulesets that subsume what they rewrite
    journal: bool = False  # whether to send back every match


class Errand(NamedTuple):
    """A call of a function in `examiner.py`, whose imports only the worker need pay for."""

    function: str
    arguments: tuple[Any, ...]


class Result(NamedTuple):
    value: Any


class Listing(NamedTuple):
    """A rule, or a top-level action."""

    name: str
    location: Location
    is_fact: bool  # a top-level action that merges nothing
    is_optional: bool  # whether `--without` can name it
    pattern: str
    content: str  # all that its verdict depends on


class Match(NamedTuple):
    """One application of a rule. A row is a table's name and then its arguments."""

    rule: str
    step: int
    needs: tuple[Row, ...]
    makes: tuple[Row, ...]
    unions: tuple[tuple[Row | None, Row | None], ...]  # None for a side that is a variable


class Started(NamedTuple):
    """The rules are loaded; the limits apply from here."""


class Progress(NamedTuple):
    iterations: int


class Finished(NamedTuple):
    """No more iterations will run; the answer is being written out."""


class Rejected(NamedTuple):
    cause: str
    location: Location | None = None


class Answer(NamedTuple):
    stop: Stop
    iterations: int
    nodes: int
    matches: dict[str, int]
    seconds: dict[str, float]  # that each rule took to search and apply
    growth: tuple[int, ...]  # the nodes at the start, and after each iteration
    class_of: dict[int, int]  # of each term that was loaded
    tables: dict[str, Rows]  # each row ends with its own class
    journal: list[Match]
