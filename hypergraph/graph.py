"""Wires, operations, regions, functions and whole programs."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from clef.hypergraph.errors import Location, MalformedGraphError
from clef.hypergraph.types import Type

# Values are numbers, strings, None and tuples of those, so that they can be stored.
type Attributes = Mapping[str, Any]

NOWHERE = Location("")
PROGRAM = "program"
GUARD = "guard"
# What the outside calls in a scheduled kernel, and its status if the guard is false.
ENTRY, GUARD_FAILED = "entry", -1


class Wire:
    """A vertex. It has no name: two wires are the same only if they are one object."""

    __slots__ = ("type",)

    def __init__(self, type_: Type) -> None:
        self.type = type_

    def __repr__(self) -> str:
        return f"<wire {self.type} {id(self):x}>"


class Kind(StrEnum):
    ACYCLIC = "acyclic"
    GRAPH = "graph"
    CONVERGENT = "convergent"
    UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False, slots=True)
class Op:
    """A hyperedge with ordered ports. `operations.py` says what each name means."""

    name: str
    inputs: tuple[Wire, ...] = ()
    outputs: tuple[Wire, ...] = ()
    attributes: Attributes = field(default_factory=dict)
    regions: tuple["Region", ...] = ()
    location: Location = NOWHERE

    @property
    def output(self) -> Wire:
        (only,) = self.outputs
        return only

    @property
    def reads(self) -> tuple[Wire, ...]:
        """The inputs, and the outer wires that the regions take."""
        if not self.regions:
            return self.inputs
        return (*self.inputs, *(wire for region in self.regions for wire in region.captures))


@dataclass(frozen=True, eq=False)
class Region:
    """An open hypergraph, from its parameters and captures to its results.

    In an acyclic region `ops` is some topological order. It means nothing more until the
    graph is scheduled, and then it is the order of execution.
    """

    parameters: tuple[Wire, ...]
    ops: tuple[Op, ...]
    results: tuple[Wire, ...]
    kind: Kind = Kind.ACYCLIC

    @cached_property
    def captures(self) -> tuple[Wire, ...]:
        """The wires of enclosing regions that this one reads, in order of first use."""
        # Innermost first: a property calls through C, whose recursion limit cannot be raised.
        unknown = [self]
        for region in unknown:
            inner = (each for op in region.ops for each in op.regions)
            unknown.extend(each for each in inner if "captures" not in vars(each))
        for region in reversed(unknown[1:]):
            _ = region.captures
        own = {*self.parameters, *(wire for op in self.ops for wire in op.outputs)}
        used = [*(wire for op in self.ops for wire in op.reads), *self.results]
        return tuple(dict.fromkeys(wire for wire in used if wire not in own))

    def walk(self) -> Iterator[Op]:
        """Every operation at any depth, each before those in its regions."""
        pending = [iter(self.ops)]
        while pending:
            op = next(pending[-1], None)
            if op is None:
                pending.pop()
            else:
                yield op
                pending.extend(iter(region.ops) for region in reversed(op.regions))

    def uses(self) -> Counter[Wire]:
        """How often each wire is an input or a result, at any depth."""
        uses = Counter(self.results)
        for op in self.walk():
            uses.update(op.inputs)
            uses.update(wire for region in op.regions for wire in region.results)
        return uses

    def definitions(self) -> dict[Wire, Op]:
        return {wire: op for op in self.walk() for wire in op.outputs}


@dataclass(frozen=True, eq=False)
class Function:
    """A closed region with a name.

    Attributes: `updates` pairs each result that is the final value of an array parameter with
    that parameter's position; `layouts` gives, for each parameter, None (dense, row-major) or
    which axes have unit stride; `takes` lists the array parameters that it owns; `returns`
    outlines how its language reads the results; `command_line` says how a script reads its
    arguments; `public` marks an entry point, and `prelude` our own library; `no_inline` asks the
    tools to keep it apart. A coroutine has `yields`, the types that it hands out, and perhaps a
    `protocol`; as a machine it has `points` instead, each one's place and how many values it keeps.
    """

    name: str
    body: Region
    attributes: Attributes = field(default_factory=dict)


class Failure(NamedTuple):
    """What a failed check reports. Status `n` stands for the failure at position `n - 1`."""

    exception: str
    message: str
    location: Location

    @property
    def report(self) -> str:
        """It is empty if the program prints its own."""
        return f"{self.location}: {self.exception}: {self.message}\n" if self.exception else ""


class JointFact(NamedTuple):
    """A fact about a set of wires as a whole, which its pairs do not imply."""

    kind: str
    members: tuple[Wire, ...]
    detail: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Hypergraph:
    """A program.

    The function `program` takes the console and the arguments, and gives a status, the console,
    the final values of the arrays that it updates, and then its own results. A script's
    result, if it has one, is its exit status. If there is a function `guard`, `program` is right
    only for the arguments on which that gives true.
    """

    functions: tuple[Function, ...]
    failures: tuple[Failure, ...] = ()
    facts: tuple[JointFact, ...] = ()
    # For each parameter of `program`, a typical value or shape. They guide cost, never meaning.
    hints: tuple[Any, ...] = ()
    script: bool = False
    scheduled: bool = False

    def function(self, name: str) -> Function:
        if found := next((each for each in self.functions if each.name == name), None):
            return found
        raise MalformedGraphError(f"the hypergraph has no function {name!r}")

    def walk(self) -> Iterator[Op]:
        for function in self.functions:
            yield from function.body.walk()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """Jupyter shows it as a picture."""
        from clef.hypergraph.drawing.picture import mime_bundle

        return mime_bundle(self)
