"""Runs of dense operations in which each row needs only the same row of the others.

A *row* is one value of an operation's first index. A loop can belong to a run too, if its
iterations hand each row on to itself alone.
"""

from collections import Counter
from collections.abc import Container, Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from clef.hypergraph.dependence import Dependences, local_wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.operations import CROSSING, READS, slots_of
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.sites import REALIZATION
from clef.hypergraph.types import Array, Scalar

LIGHT = frozenset({*SCALAR_OPERATIONS, *READS, "constant", "undefined", "extent"})
_IN_BODIES = LIGHT | {"reduce", "branch", "for", "loop", "bitcast"}


class Place(NamedTuple):
    """Where a row lies in an array: on this axis, at its own number plus an offset."""

    axis: int
    terms: frozenset[tuple[object, int]] = frozenset()
    constant: int = 0


class Rows(NamedTuple):
    number: Wire
    extent: Wire
    summed: Op | None = None  # the reduction over the rows, if it is not a map of them


class _MisfitError(Exception):
    pass


@dataclass
class Run:
    dependences: Dependences
    independent: Container[Wire]
    ops: list[Op] = field(default_factory=list)
    rows: dict[Op, Rows] = field(default_factory=dict)  # of the dense operations, at any depth
    root: dict[Wire, Wire] = field(default_factory=dict)  # the first version of each array made
    places: dict[Wire, set[Place]] = field(default_factory=dict)  # that fit all of a root's uses
    axis: dict[Wire, int] = field(default_factory=dict)  # of each root that is used by rows
    users: Counter[Wire] = field(default_factory=Counter)  # of those, among `ops`
    overwritten: Counter[Wire] = field(default_factory=Counter)
    outputs: set[Wire] = field(default_factory=set)

    def joined(self, op: Op) -> "Run | None":
        """With one more operation, if that keeps to its rows, and has to do with the others."""
        tables = {
            name: copy(getattr(self, name))
            for name in vars(self).keys() - {"dependences", "independent"}
        }
        run = replace(self, **tables)
        run.ops.append(op)
        run.outputs.update(op.outputs)
        if any(wire in self.outputs and wire not in self.root for wire in op.reads):
            return None  # a total over the rows is not ready until the end
        try:
            touched = run._member(op, local_wires(Region((), (op,), ())), is_outermost=True)
        except _MisfitError:
            return None
        if not all(run.places[each] for each in run.root.values()):
            return None
        extents = {rows.extent for rows in self.rows.values()}
        is_alike = any(run.rows[each].extent in extents for each in run.rows.keys() - self.rows)
        shares = any(self.axis.get(root) == axis for root, axis in touched.items())
        run.users.update(
            root for root, axis in touched.items() if self.axis.get(root, axis) == axis
        )
        run.axis = touched | self.axis
        return run if not self.ops or is_alike or shares else None

    def _member(self, op: Op, local: set[Wire], *, is_outermost: bool) -> dict[Wire, int]:
        """Note what an operation does. Gives the axis of the rows in each array that it uses."""
        arrays = [wire.type for wire in op.outputs if isinstance(wire.type, Array)]
        is_plain = all(isinstance(each.element, Scalar) for each in arrays)
        if not is_plain or op.attributes.keys() & {REALIZATION, CROSSING}:
            raise _MisfitError
        if op.name == "for":
            return self._loop(op, local)
        if op.name not in ("tabulate", "update", "reduce") or not op.regions[0].parameters:
            raise _MisfitError
        body = op.regions[0]
        self.rows[op] = rows = self._rows_of(op, is_outermost=is_outermost)
        if rows.extent in local or (rows.summed and not is_outermost):
            raise _MisfitError
        accesses = [(each.inputs[0], each.inputs[1:]) for each in body.walk() if each.name in READS]
        for each in body.walk():
            if each.name not in _IN_BODIES or any(isinstance(w.type, Array) for w in each.outputs):
                raise _MisfitError
            self._use_whole(each.inputs if each.name == "extent" else ())
        if op.name == "update":
            self._continue(op.inputs[0], op.output)
            accesses.append((op.inputs[0], body.results[:-1]))
        elif not rows.summed:
            self.root[op.output] = op.output
            accesses.append((op.output, body.parameters))
        touched: dict[Wire, int] = {}
        for array, at in accesses:
            root, found = self.root.get(array, array), self._places(at, rows.number, local)
            self.places[root] = self.places.get(root, found) & found
            touched |= {root: min(found).axis} if found else {}
        return touched

    def _rows_of(self, op: Op, *, is_outermost: bool) -> Rows:
        body = op.regions[0]
        if op.name == "reduce":
            return Rows(body.parameters[0], op.inputs[1], op)
        source = self.dependences.definition.get(body.results[0])
        is_summed = source and source.name == "reduce" and source in body.ops
        if op.name == "tabulate" and is_outermost and source and is_summed:
            index = source.regions[0].parameters[0]
            reads = (each.inputs[1:] for each in source.regions[0].walk() if each.name in READS)
            goes_down = any(at[0] is index and body.parameters[-1] in at for at in reads)
            is_uniform = len(source.inputs) == 2 and local_wires(body).isdisjoint(source.inputs)
            if goes_down and is_uniform and len(body.parameters) == 1:
                return Rows(index, source.inputs[1], source)
        return Rows(body.parameters[0], op.inputs[op.name == "update"])

    def _places(self, at: Iterable[Wire], index: Wire, local: set[Wire]) -> set[Place]:
        found = set()
        for axis, coordinate in enumerate(at):
            form = self.dependences.form(coordinate)
            terms = dict(form.terms)
            if terms.pop(index, 0) == 1 and local.isdisjoint(terms):
                found.add(Place(axis, frozenset(terms.items()), form.constant))
        return found

    def _continue(self, old: Wire, new: Wire) -> None:
        self.overwritten[old] += 1
        self.root[new] = self.root.get(old, old)

    def _use_whole(self, wires: Iterable[Wire]) -> None:
        for wire in (each for each in wires if isinstance(each.type, Array)):
            self.places[self.root.get(wire, wire)] = set()

    def _loop(self, loop: Op, local: set[Wire]) -> dict[Wire, int]:
        slots, touched = [*slots_of(loop)], dict[Wire, int]()
        if not slots or loop.outputs[0] in self.independent:
            raise _MisfitError
        for initial, parameter, _, _ in slots:
            if not isinstance(initial.type, Array):
                raise _MisfitError
            self._continue(initial, parameter)
        for op in loop.regions[0].ops:
            if op.name in LIGHT:
                self._use_whole(op.inputs)
            else:
                touched |= self._member(op, local, is_outermost=False)
        for _, parameter, following, output in slots:
            if following is parameter or not self._descends(following, parameter):
                raise _MisfitError
            self._continue(following, output)
        return touched

    def _descends(self, wire: Wire, ancestor: Wire) -> bool:
        while (op := self.dependences.definition.get(wire)) and op.name in ("update", "for"):
            wire = op.inputs[0 if op.name == "update" else 1 + op.outputs.index(wire)]
        return wire is ancestor
