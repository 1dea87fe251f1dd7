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
from clef.hypergraph.conditions import Comparison, comparison_of, conjuncts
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
# A linear index is split into a row and a column only under a guard that its stride is below this.
SMALL_STRIDE = 1 << 30


class Access(NamedTuple):
    op: Op
    coordinates: tuple[Wire, ...]
    bounds: tuple[tuple[Wire, Wire], ...]  # the enclosing indices, each with its extent
    guards: tuple[Comparison, ...]  # from the branches around it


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
        self._guards: dict[Op, tuple[Comparison, ...]] = {}
        for op in body.walk():
            for port, wire in enumerate(op.inputs):
                self._takers[wire].append((op, port))
            for position, region in enumerate(op.regions):
                for port, wire in enumerate(region.results):
                    self._givers[wire].append((op, port))
                bounds = self._inner_bounds(op, position)
                self._bounds.update(dict.fromkeys(region.ops, bounds))
                if guards := self._inner_guards(op, position):
                    self._guards.update(dict.fromkeys(region.ops, guards))

    def _inner_guards(self, op: Op, position: int) -> tuple[Comparison, ...]:
        """Only a branch that bounds a stride is of use."""
        outer = self._guards.get(op, ())
        if op.name != "branch" or position:
            return outer
        parts = conjuncts(op.inputs[0], True, self.definition)
        own = [test for part in parts if (test := comparison_of(*part, self.definition))]
        return (*outer, *own) if any(map(self._bounds_a_stride, own)) else outer

    def _bounds_a_stride(self, test: Comparison) -> bool:
        limit = self.form(test.right)
        return test.predicate == "ult" and not limit.terms and limit.constant == SMALL_STRIDE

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

    def coincide(self, first: Sequence[Wire], second: Sequence[Wire]) -> bool:
        """Whether two lists of coordinates are known to be the same."""
        gaps = (self.form(one) - self.form(other) for one, other in zip(first, second, strict=True))
        return not any(gap.terms or gap.constant for gap in gaps)

    def access(self, op: Op) -> Access:
        if op.name in READS:
            return Access(op, op.inputs[1:], self._bounds.get(op, ()), self._guards.get(op, ()))
        coordinates = op.regions[0].results[:-1]
        return Access(op, coordinates, self._inner_bounds(op), self._guards.get(op, ()))

    def collide(self, first: Access, second: Access, local: set[Wire], apart: Wire | None) -> bool:
        """Whether the two can touch one element, if each has its own values of `local` wires.

        With `apart`, they must differ in that index.
        """

        def on(side: int, form: Affine) -> Affine:
            terms = {(a, side if a in local else None): k for a, k in form.terms.items()}
            return Affine(terms, form.constant)

        clauses: list[Clause] = []
        for side, access in enumerate((first, second)):
            for index, extent in access.bounds:
                wider = (
                    most for test, least, most in access.guards if (test, least) == ("sle", extent)
                )
                gaps = (
                    self.form(limit) - self.form(index) - 1
                    for limit in (*self._limits(extent), *wider)
                )
                clauses.extend((on(side, form),) for form in (self.form(index), *gaps))
        strides = [
            test.left
            for test in first.guards
            if test in second.guards and self._bounds_a_stride(test) and test.left not in local
        ]
        for wires in zip(first.coordinates, second.coordinates, strict=True):
            pairs = [[*map(self.form, wires)]]
            for stride in strides:
                rows, columns = zip(
                    *(self._delinearised(f, stride, local) for f in pairs[-1]), strict=True
                )
                gap, width = on(0, columns[0]) - on(1, columns[1]), on(0, self.form(stride))
                if any(row.terms for row in rows) and not satisfiable(
                    [*clauses, (gap - width, -gap - width)]
                ):
                    pairs[-1:] = [[*columns], [*rows]]
            for one, other in pairs:
                clauses.extend(equal(on(0, one), on(1, other)))
        if apart:
            clauses.append(unequal(Affine.of((apart, 0)), Affine.of((apart, 1))))
        return satisfiable(clauses)

    def _delinearised(self, form: Affine, stride: Wire, local: set[Wire]) -> tuple[Affine, Affine]:
        """The row and the column, such that the form is `row * stride + column`."""
        row, column = Affine({}), Affine({}, form.constant)
        for atom, factor in form.terms.items():
            op = self.definition.get(atom)
            if atom is stride:
                row += factor
            elif op and op.name == "muli" and stride in op.inputs and atom in local:
                row += self.form(op.inputs[op.inputs[0] is stride]) * factor
            else:
                column += Affine.of(atom) * factor
        return row, column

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
