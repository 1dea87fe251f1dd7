"""A hypergraph as a tree of parts that may be folded, and as numbered rows of text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, count
from typing import NamedTuple

from clef.hypergraph.errors import Location
from clef.hypergraph.graph import (
    GUARD,
    NOWHERE,
    PROGRAM,
    Attributes,
    Function,
    Hypergraph,
    Kind,
    Op,
    Region,
    Wire,
)
from clef.hypergraph.headroom import headroom
from clef.hypergraph.operations import DELAY, FEEDBACK

# A region with more parts than this is cut into runs, and those into runs of runs.
LONGEST_RUN = 100
_MOST_ARMS = 4
_LONGEST_ATTRIBUTE = 200


class Row(NamedTuple):
    text: str
    location: Location


@dataclass(eq=False, slots=True)
class Part:
    """A function, an operation, or else a group of other parts."""

    subject: Function | Op | None
    title: str
    row: int
    arms: Sequence[Sequence["Part"]] = ()  # what each of its regions holds
    size: int = 0  # the operations inside it, at any depth, but for constants
    written: int = 0  # those of them that come from the user's lines, and itself if it does
    starts_folded: bool = False
    constants: list[int] = field(default_factory=list)  # the rows of those that it shows

    @property
    def children(self) -> Iterator["Part"]:
        return (child for arm in self.arms for child in arm)

    def operations(self) -> Iterator[Op]:
        """The outermost ones that it stands for."""
        if isinstance(self.subject, Op):
            yield self.subject
        elif self.subject is None:
            for child in self.children:
                yield from child.operations()


class Outline:
    """Wires have the numbers that `printer.show` gives them."""

    @headroom()
    def __init__(self, graph: Hypergraph) -> None:
        self.graph = graph
        self.rows: list[Row] = []
        self.numbers: dict[Wire, int] = defaultdict(count().__next__)
        self.definers: dict[Wire, int] = {}  # the row of each wire's operation or function
        # A constant is shown at the ports that take it, and is no part.
        self.constants = {op.output: op for op in graph.walk() if _is_constant(op)}
        prelude = {each.name for each in graph.functions if each.attributes.get("prelude")}
        # What the schedule cuts out of a function is named after it.
        own = (each for each in graph.functions if prelude.isdisjoint(_with_origin(each.name)))
        ops = (op for each in own for op in each.body.walk())
        places = (op.location for op in ops if not self._may_be_shared(op))
        self._files = {each.file for each in places if each.file and not each.is_in_prelude}
        self.functions = {each.name: self._function(each) for each in graph.functions}
        self.root = self._program()

    def names(self, wires: Iterable[Wire], *, typed: bool = False) -> str:
        return ", ".join(f"%{self.numbers[each]}" + f": {each.type}" * typed for each in wires)

    def _may_be_shared(self, op: Op) -> bool:
        """Functions share what they compute from constants alone, with the place of the first."""
        return not (op.regions or op.name == "call") and all(e in self.constants for e in op.inputs)

    def _is_written(self, place: Location) -> bool:
        return place.line > 0 and place.file in self._files

    def _program(self) -> Part:
        own: list[Part] = []
        library: list[Part] = []
        for function in self.graph.functions:
            part = self.functions[function.name]
            if function.attributes.get("prelude"):
                is_library = 2 * part.written <= part.size  # the rules of a net are the user's
            else:
                is_library = self.graph.scheduled and not part.written and part.title != PROGRAM
            part.starts_folded = is_library or part.title == GUARD
            (library if is_library else own).append(part)
        own.sort(key=lambda each: (each.title != PROGRAM, each.starts_folded))
        if library:
            own.append(_group("library", self._runs(library)))
            own[-1].starts_folded = True
        return _group("all", self._runs(own))

    def _function(self, function: Function) -> Part:
        part = Part(function, function.name, len(self.rows))
        self.rows.append(Row(f"function {function.name}{_listed(function.attributes)}", NOWHERE))
        self._fill(part, [function.body], "  ", NOWHERE)
        return part

    def _operation(self, op: Op, indent: str) -> Part:
        part = Part(op, op.name, len(self.rows), written=self._is_written(op.location))
        outputs = f"{self.names(op.outputs, typed=True)} = " if op.outputs else ""
        text = f"{indent}{outputs}{op.name}({self.names(op.inputs)}){_listed(op.attributes)}"
        self.rows.append(Row(text, op.location))
        self.definers.update(dict.fromkeys(op.outputs, part.row))
        self._show_constants(part, op.inputs)
        if op.regions:
            self._fill(part, op.regions, indent + "    ", op.location)
        return part

    def _fill(self, part: Part, regions: Sequence[Region], indent: str, place: Location) -> None:
        arms = []
        for region in regions:
            kind = "" if region.kind is Kind.ACYCLIC else f"{region.kind} "
            parameters = self.names(region.parameters, typed=True)
            self.rows.append(Row(f"{indent}{kind}({parameters}) {{", place))
            self.definers.update(dict.fromkeys(region.parameters, part.row))
            parts = {op: self._operation(op, indent + "  ") for op in region.ops}
            self.rows.append(Row(f"{indent}}} -> ({self.names(region.results)})", place))
            self._show_constants(part, region.results)
            ops = _in_flow(region) if region.kind in (Kind.GRAPH, Kind.UNKNOWN) else region.ops
            arms.append(self._runs([parts[op] for op in ops if not _is_constant(op)]))
        if len(arms) > _MOST_ARMS:
            groups = [_group(f"region {at}", arm) for at, arm in enumerate(arms, 1) if arm]
            arms = [self._runs(groups)]
        part.arms = arms
        part.size = sum(each.size + isinstance(each.subject, Op) for each in part.children)
        part.written += sum(each.written for each in part.children)
        for child in part.children if part.written else ():
            # The library's code, inlined in the user's.
            is_inlined = isinstance(child.subject, Op) and child.subject.location.is_in_prelude
            child.starts_folded = is_inlined and not child.written

    def _show_constants(self, part: Part, wires: Sequence[Wire]) -> None:
        known = (each for each in wires if each in self.constants and each in self.definers)
        part.constants += (self.definers[each] for each in known)

    def _runs(self, parts: list[Part]) -> list[Part]:
        while len(parts) > LONGEST_RUN:
            runs = -(-len(parts) // LONGEST_RUN)
            even = batched(parts, -(-len(parts) // runs))
            parts = [_group(self._span(run), run) for run in even]
        return parts

    def _span(self, run: Sequence[Part]) -> str:
        places = [op.location for part in run for op in part.operations()]
        if not (lines := [each.line for each in places if self._is_written(each)]):
            return f"from {run[0].title.removeprefix('from ')}"
        first, last = min(lines), max(lines)
        return f"line {first}" if first == last else f"lines {first} to {last}"


def _group(title: str, parts: Sequence[Part]) -> Part:
    size = sum(each.size + isinstance(each.subject, Op) for each in parts)
    row = min((each.row for each in parts), default=0)
    return Part(None, title, row, [parts], size, sum(each.written for each in parts))


def _with_origin(name: str) -> tuple[str, str]:
    return name, name.rpartition(".")[0]


def _is_constant(op: Op) -> bool:
    return op.name in ("constant", "undefined")


def _listed(attributes: Attributes) -> str:
    pairs = sorted(attributes.items())
    return "".join(f" {name}={clipped(repr(value), _LONGEST_ATTRIBUTE)}" for name, value in pairs)


def _in_flow(region: Region) -> list[Op]:
    """Each operation after its drivers, but where that would close a cycle."""
    drivers = {wire: op for op in region.ops for wire in op.outputs}
    seen: set[Op] = set()
    order: list[Op] = []
    pending = [(op, False) for op in reversed(region.ops)]
    while pending:
        op, is_ready = pending.pop()
        if is_ready:
            order.append(op)
        elif op not in seen:
            seen.add(op)
            before = () if op.name in (DELAY, FEEDBACK) else reversed(op.reads)
            pending += [(op, True), *((drivers[each], False) for each in before if each in drivers)]
    return order


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def legible(text: str) -> str:
    """With a visible sign for each control character, and each byte that is not UTF-8."""
    return text if text.isprintable() else "".join(map(_sign, text))


def _sign(character: str) -> str:
    code = ord(character)
    if character.isprintable() or character == "\t":
        return character
    if code < 0x20:
        return chr(0x2400 + code)
    return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(character)[1:-1]
