"""Which accesses to an array can touch the same element, by an exact test on affine forms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from clef.hypergraph.affine import (
    Affine,
    Clause,
    combine,
    equal,
    operands_first,
    satisfiable,
    unequal,
)
from clef.hypergraph.errors import Location
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.operations import DENSE, LOOPS, READS, WRITES, extents_of, slots_of
from clef.hypergraph.scalars import COMBINERS
from clef.hypergraph.types import Array, State
from clef.hypergraph.versions import Versions

# With small factors, forms that stay within an array cannot have wrapped.
_LARGEST_FACTOR = 1 << 16
_MOST_TERMS = 12
# The test is quadratic in the accesses to one array; past this a loop stays sequential.
_MOST_PAIRS = 2000


class Access(NamedTuple):
    op: Op
    coordinates: tuple[Wire, ...]
    bounds: tuple[tuple[Wire, Wire], ...]  # the enclosing indices, each with its extent


@dataclass(frozen=True)
class Carried:
    """What one slot of a loop passes from each iteration to the next."""

    disjoint: bool = False  # an array, of which each iteration keeps to its own elements
    combine: str | None = None  # a scalar that is only ever combined, by this operation
    reason: str = ""  # the dependence, if there is one or if floats keep their order
    location: Location | None = None


class Dependences:
    """Answers questions about one function."""

    def __init__(self, body: Region) -> None:
        self.definition = body.definitions()
        self._forms: dict[Wire, Affine] = {}
        self._versions_of = Versions(body, {})
        # For each wire: the operations that take it, and those whose regions give it.
        self._takers: dict[Wire, list[tuple[Op, int]]] = defaultdict(list)
        self._givers: dict[Wire, list[tuple[Op, int]]] = defaultdict(list)
        self._bounds: dict[Op, tuple[tuple[Wire, Wire], ...]] = {}
        for op in body.walk():
            for port, wire in enumerate(op.inputs):
                self._takers[wire].append((op, port))
            for position, region in enumerate(op.regions):
                for port, wire in enumerate(region.results):
                    self._givers[wire].append((op, port))
                bounds = self._inner_bounds(op, position)
                self._bounds.update(dict.fromkeys(region.ops, bounds))

    def _inner_bounds(self, op: Op, position: int = 0) -> tuple[tuple[Wire, Wire], ...]:
        own = zip(op.regions[position].parameters, extents_of(op, position), strict=False)
        return (*self._bounds.get(op, ()), *own)

    def form(self, wire: Wire) -> Affine:
        for each in operands_first(wire, self.definition, self._forms, ("addi", "subi", "muli")):
            op, form = self.definition.get(each), None
            if op and op.name == "constant":
                form = Affine({}, op.attributes["value"])
            elif op and op.name in ("addi", "subi", "muli"):
                form = combine(op, [self._forms[operand] for operand in op.inputs])
            if form is None or not _is_small(form):
                form = Affine.of(each)
            self._forms[each] = form
        return self._forms[wire]

    def access(self, op: Op) -> Access:
        if op.name in READS:
            return Access(op, op.inputs[1:], self._bounds.get(op, ()))
        return Access(op, op.regions[0].results[:-1], self._inner_bounds(op))

    def collide(self, first: Access, second: Access, local: set[Wire], apart: Wire | None) -> bool:
        """Whether the two can touch one element, if each has its own values of `local` wires.

        With `apart`, they must differ in that index.
        """
        clauses: list[Clause] = []
        sides = []
        for side, access in enumerate((first, second)):

            def form(wire: Wire, side: int = side) -> Affine:
                whole = self.form(wire)
                terms = {(a, side if a in local else None): k for a, k in whole.terms.items()}
                return Affine(terms, whole.constant)

            for index, extent in access.bounds:
                clauses.append((form(index),))
                clauses.extend((form(limit) - form(index) - 1,) for limit in self._limits(extent))
            sides.append([*map(form, access.coordinates)])
        for one, other in zip(*sides, strict=True):
            clauses.extend(equal(one, other))
        if apart:
            clauses.append(unequal(Affine.of((apart, 0)), Affine.of((apart, 1))))
        return satisfiable(clauses)

    def _limits(self, extent: Wire) -> Sequence[Wire]:
        """Wires that an index below `extent` is also below."""
        op = self.definition.get(extent)
        if op and op.name == "minsi":
            return (extent, *op.inputs)
        if op and op.name in ("maxsi", "select"):
            choices = [wire for wire in op.inputs[-2:] if not self._is_zero(wire)]
            if len(choices) == 1:
                return (extent, *self._limits(choices[0]))
        return (extent,)

    def _is_zero(self, wire: Wire) -> bool:
        return not self.form(wire).terms and not self.form(wire).constant

    def carried(self, loop: Op) -> list[Carried]:
        """What each slot of a `for` loop carries."""
        local = local_wires(loop.regions[0])
        verdicts = []
        for port, (_, parameter, following, _) in enumerate(slots_of(loop)):
            if isinstance(parameter.type, State):
                what = f"it writes to the {parameter.type.resource}"
                verdicts.append(
                    self._handed_on(what, "the next iteration writes", parameter, following)
                )
            elif not isinstance(parameter.type, Array):
                verdicts.append(self._accumulator(loop, port, parameter, following))
            elif self._versions_of.earliest(following, loop.regions[0]) is parameter:
                verdicts.append(self._array(loop, port, parameter, local))
            else:
                what = "each iteration makes an array for the next"
                verdicts.append(self._handed_on(what, "that one reads it", parameter, following))
        return verdicts

    def _handed_on(self, what: str, use: str, parameter: Wire, following: Wire) -> Carried:
        """A dependence, from where a slot's next value is made to where it is first used."""
        maker, users = self.maker(following), [*self._users(parameter)]
        # A value that only feeds itself may be an accumulator; the other use is what blocks it.
        user = min(users, key=lambda op: op is maker, default=None)
        if user is None:
            reason = "only the last iteration's value is kept"
        else:
            reason = f"{what}, and {use} at line {user.location.line}"
        return Carried(reason=reason, location=maker.location if maker else None)

    def maker(self, wire: Wire) -> Op | None:
        """The operation that computes a wire, inside any branch or loop that only passes it out."""
        pending, seen = [wire], {wire}
        for wire in pending:
            op = self.definition.get(wire)
            if op and op.name in ("branch", *LOOPS):
                port = op.outputs.index(wire) + (op.name == "loop")
                results = [each.results[port] for each in op.regions]
                pending += [each for each in results if each not in seen]
                seen.update(results)
            elif op and op.name != "constant":
                return op
        return None

    def _users(self, start: Wire) -> Iterator[Op]:
        """The operations that read a wire, after any loops or copies that only pass it on."""
        pending, seen = [start], {start}
        for wire in pending:
            passed = []
            for op, port in self._takers[wire]:
                if op.name in LOOPS and (op.name, port) != ("for", 0):
                    passed.append(op.regions[0].parameters[port])
                elif op.name != "extent":
                    yield op
            for op, port in self._givers[wire]:
                if op.name in LOOPS and (op.name, port) != ("loop", 0):
                    passed.append(op.regions[0].parameters[port + (1 if op.name == "for" else -1)])
                elif op.name == "branch":
                    passed.append(op.outputs[port])
                else:
                    yield op
            pending += [each for each in passed if each not in seen]
            seen.update(passed)

    def _versions(self, loop: Op, port: int, start: Wire) -> tuple[set[Wire], list[tuple[Op, int]]]:
        """The wires that carry `start` onwards within `loop`, and the operations that use them.

        An operation that takes a version as its first or second input may give the next one.
        """
        versions, uses, pending = {start}, [], [start]
        while pending:
            wire, successors = pending.pop(), []
            for op, at in self._takers[wire]:
                if op.name in LOOPS and (slot := at - (op.name == "for")) >= 0:
                    successors.append(op.regions[0].parameters[at])
                    successors.append(op.outputs[slot])
                    continue
                uses.append((op, at))
                if op.name in WRITES or (op.name not in READS and op.outputs[0].type == start.type):
                    successors.append(op.outputs[0])
            for op, at in self._givers[wire]:
                slot = at - (op.name == "loop")
                if op.name in DENSE or slot < 0 or (op is loop and slot != port):
                    uses.append((op, -1))
                elif op is not loop:
                    successors.append(op.outputs[slot])
                    if op.name in LOOPS:
                        successors.append(op.regions[0].parameters[slot + (op.name == "for")])
            pending.extend(each for each in successors if each not in versions)
            versions.update(successors)
        return versions, uses

    def _closed(self, versions: set[Wire]) -> bool:
        """Whether every path into a merge of versions brings a version."""
        for wire in versions:
            op = self.definition.get(wire)
            if op and op.name in LOOPS:
                initial, _, following, _ = [*slots_of(op)][op.outputs.index(wire)]
                if not versions >= {initial, following}:
                    return False
            elif op and op.name == "branch":
                port = op.outputs.index(wire)
                if not versions >= {arm.results[port] for arm in op.regions}:
                    return False
        return True

    def _accumulator(self, loop: Op, port: int, parameter: Wire, following: Wire) -> Carried:
        versions, uses = self._versions(loop, port, parameter)
        names = set()
        for op, at in uses:
            name = op.attributes["combine"] if op.name == "reduce" else op.name
            if at == 0:
                name = {"subi": "addi", "subf": "addf"}.get(name, name)
            once = sum(wire in versions for wire in op.inputs) == 1
            names.add(name if once and at >= 0 and (op.name != "reduce" or at == 0) else None)
        one_way = len(names) == 1 and names <= COMBINERS
        if one_way and following in versions and self._closed(versions):
            name = str(names.pop())
            if not name.endswith("f"):
                return Carried(combine=name)
            what = "it combines floats in an order that only --fast-math leaves open"
            found = self._handed_on(
                what, "the next iteration reads the result", parameter, following
            )
            return replace(found, combine=name)
        what = "each iteration needs a value from the one before"
        return self._handed_on(what, "reads it", parameter, following)

    def _array(self, loop: Op, port: int, parameter: Wire, local: set[Wire]) -> Carried:
        versions, uses = self._versions(loop, port, parameter)
        ops = [op for op, _ in uses if op.name != "extent"]
        if not self._closed(versions) or any(op.name not in READS | WRITES for op in ops):
            whole = next((op for op in ops if op.name not in READS | WRITES), loop)
            reason = f"an array that it writes is also used whole at line {whole.location.line}"
            written = next((op for op in ops if op.name in WRITES), whole)
            return Carried(reason=reason, location=written.location)
        accesses = [self.access(op) for op in ops]
        writes = [access for access in accesses if access.op.name in WRITES]
        if len(writes) * len(accesses) > _MOST_PAIRS:
            return Carried(reason="it has too many accesses to one array to compare")
        index = loop.regions[0].parameters[0]
        for write in writes:
            for other in accesses:
                if self.collide(write, other, local, index):
                    line = other.op.location.line
                    reason = (
                        f"an element written here may be used at line {line} by another iteration"
                    )
                    return Carried(reason=reason, location=write.op.location)
        return Carried(disjoint=True)


def local_wires(region: Region) -> set[Wire]:
    """Every wire that is defined in a region, at any depth."""
    wires = set(region.parameters)
    for op in region.walk():
        wires.update(op.outputs, *(inner.parameters for inner in op.regions))
    return wires


def _is_small(form: Affine) -> bool:
    factors = [abs(factor) for factor in form.terms.values()]
    small = len(factors) <= _MOST_TERMS and max(factors, default=0) <= _LARGEST_FACTOR
    return small and abs(form.constant) <= _LARGEST_FACTOR**3
