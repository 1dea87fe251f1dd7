"""Gives each array a buffer: updates run in place, and a buffer is freed after its last use.

An array is copied only when it is to be written and its old value is still needed, or is not
this region's to overwrite.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from clef.hypergraph.builder import Wires
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.estimate import firing_together, independent_outputs
from clef.hypergraph.graph import Function, Hypergraph, Kind, Op, Region, Wire
from clef.hypergraph.objects import layout_of
from clef.hypergraph.operations import CROSSING, LOOPS, OUTSIDE, STRIPS, WRITES, slots_of, values_in
from clef.hypergraph.schedule import (
    compression,
    maps,
    memory,
    outside,
    products,
    updates,
    views,
    workers,
)
from clef.hypergraph.schedule.gpu import products as gpu_products
from clef.hypergraph.schedule.gpu.blocks import EXTENT
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.schedule.realize import affine, linalg, tiles, tosa
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.sites import REALIZATION, stamped
from clef.hypergraph.types import I64, REFERENCE, Array, State, Type, item_of
from clef.hypergraph.versions import Versions, updates_of

_FORMS = {"linalg": linalg.lower, "affine": affine.lower, "tosa": tosa.lower, "tiles": tiles.lower}
_KEPT = ("command_line", "points", "prelude", "no_inline")


class Right(IntEnum):
    READ = 0
    WRITE = 1  # may overwrite it, and must leave its last version in the same buffer
    OWN = 2  # may overwrite it, and must free it or pass it on; it is dense


@dataclass
class _Holdings:
    """The rights of the region that is being lowered."""

    rights: dict[Wire, Right]
    last_use: dict[Wire, int] = field(default_factory=dict)
    now: int = -1


def assign_buffers(graph: Hypergraph, target: Target) -> Hypergraph:
    functions: list[Function] = []
    for function in graph.functions:
        lowering = _Buffers(graph, function, target)
        functions += [lowering.lowered(), *lowering.functions]
    # Several functions may each have made the one that their products share.
    distinct = {each.name: each for each in (*functions, memory.advice_function(target))}
    return replace(graph, functions=tuple(distinct.values()), facts=(), scheduled=True)


def carrier_types(type_: Type) -> list[Type]:
    """The wires that carry a value of its own across the edge of a region."""
    if isinstance(type_, Array):
        return [memory.buffer_of(type_.element), *[I64] * type_.rank]
    return [] if isinstance(type_, State) else [type_]


class _Buffers(Nests):
    def __init__(self, graph: Hypergraph, function: Function, target: Target) -> None:
        super().__init__(function.name, function.body, target)
        self._function = function
        self._updates = updates_of(graph)
        self._versions = Versions(function.body, self._updates)
        self._independent = independent_outputs(graph)
        self._together = firing_together(graph)
        self._held = _Holdings({})
        self._shared_copies = 0  # copies from or to a buffer that outlives the current region

    def lowered(self) -> Function:
        builder, body = self.builder, self._function.body
        attributes, owned = self._function.attributes, dict[Wire, Right]()
        layouts = attributes.get("layouts")
        for at, wire in enumerate(body.parameters):
            if at in attributes.get("takes", ()):
                owned |= self._receive([wire], [*map(builder.parameter, carrier_types(wire.type))])
                continue
            if not isinstance(wire.type, Array) or (layouts and layouts[at] is None):
                self._receive([wire], [*map(builder.parameter, carrier_types(wire.type))])
                continue
            buffer, rank = builder.parameter(memory.buffer_of(wire.type.element)), wire.type.rank
            offset, *sizes = (builder.parameter(I64) for _ in range(1 + 2 * rank))
            units = layouts[at] if layouts else [False] * rank
            strides = [
                builder.constant(1) if u else s for u, s in zip(units, sizes[rank:], strict=True)
            ]
            self.stored[wire] = Stored(buffer, offset, tuple(sizes[:rank]), tuple(strides))
        updated = {
            result: body.parameters[at] for result, at in self._updates[self._function.name].items()
        }
        rights = dict.fromkeys(updated.values(), Right.WRITE) | owned
        results = self._region(
            body, rights, {at: self.stored[wire] for at, wire in updated.items()}
        )
        kept = {name: value for name, value in attributes.items() if name in _KEPT}
        return Function(self._function.name, builder.root.close(results), {"public": False, **kept})

    def _receive(self, wires: Wires, carriers: Wires) -> dict[Wire, Right]:
        """Bind values to their carriers. The arrays among them are owned."""
        remaining, rights = iter(carriers), {}
        for wire in wires:
            own = [next(remaining) for _ in carrier_types(wire.type)]
            if isinstance(wire.type, Array):
                self.stored[wire], rights[wire] = (
                    memory.dense(self.builder, own[0], own[1:]),
                    Right.OWN,
                )
            elif own:
                self.new[wire] = own[0]
        return rights

    def _send(self, wire: Wire, *, needed: bool) -> list[Wire]:
        if isinstance(wire.type, Array):
            stored, _ = self._take(wire, Right.OWN, needed=needed)
            return [stored.buffer, *stored.extents]
        return [] if isinstance(wire.type, State) else [self.new[wire]]

    def _take(self, wire: Wire, least: Right, *, needed: bool = False) -> tuple[Stored, Right]:
        """The array, with at least this right; a copy if the original is `needed` or used later."""
        held, stored = self._held, self.stored[wire]
        right = held.rights.get(wire, Right.READ)
        if right >= least and not needed and held.last_use.get(wire, -1) <= held.now:
            return stored, held.rights.pop(wire)
        self._shared_copies += right is Right.WRITE
        copy = memory.allocate(self.builder, item_of(wire.type), stored.extents, self.target)
        if not maps.is_unset(self.dependences, self.dependences.definition.get(wire)):
            memory.copy(self.builder, stored, copy)
        return copy, Right.OWN

    def _free(self, wires: Wires) -> None:
        held = self._held
        for wire in wires:
            if held.last_use.get(wire, -1) <= held.now and held.rights.get(wire) is Right.OWN:
                memory.free(self.builder, self.stored[wire])
                del held.rights[wire]

    def _region(
        self, region: Region, rights: dict[Wire, Right], in_place: dict[int, Stored]
    ) -> list[Wire]:
        """Lower a region, leaving the results in `in_place` in those buffers; carry the rest."""
        if region.kind is not Kind.ACYCLIC:
            raise MalformedGraphError(f"a region of the kind '{region.kind}' cannot be scheduled")
        outer, held = self._held, _Holdings(dict(rights))
        for at, reads in enumerate([*(op.reads for op in region.ops), region.results]):
            held.last_use.update(dict.fromkeys(reads, at))
        self._held = held
        self._free([*rights])
        for held.now, op in enumerate(region.ops):
            self.builder.location = op.location
            self._site(op)
            self.builder.carry(op, CROSSING)
            self._free([*op.reads, *op.outputs])
        held.now = len(region.ops)
        sent = [wire for at, wire in enumerate(region.results) if at not in in_place]
        last = {wire: at for at, wire in enumerate(sent)}
        carriers = [
            each
            for at, wire in enumerate(sent)
            for each in self._send(wire, needed=at < last[wire])
        ]
        for at, home in in_place.items():
            if self.stored[region.results[at]].buffer is not home.buffer:
                self._shared_copies += 1
                memory.copy(self.builder, self.stored[region.results[at]], home)
        self._free([*held.rights])
        self._held = outer
        return carriers

    def _give(self, wire: Wire, stored: Stored, right: Right = Right.OWN) -> None:
        self.stored[wire], self._held.rights[wire] = stored, right

    def _site(self, op: Op) -> None:
        kind, ops = op.attributes.get(REALIZATION), self.builder.scope.ops
        if kind in _FORMS:
            return self._in_form(op, _FORMS[kind])
        for array in (self.stored[w] for w in op.reads if kind == "gpu" and w in self.stored):
            self.builder.add(EXTENT, [array.buffer, memory.reach(self.builder, array)])
        before = len(ops)
        if kind == "gpu" and op.name == "contract":
            self._in_form(op, gpu_products.contract)
        else:
            self._op(op)
        if kind:
            ops[before:] = [stamped(each, kind) for each in ops[before:]]

    def _in_form(self, op: Op, lower: Callable[[Nests, Op, Stored | None], Wire | None]) -> None:
        destination, right = None, Right.OWN
        if op.name in WRITES:
            destination, right = self._take(op.inputs[0], Right.WRITE)
        elif op.name != "reduce":
            extents = self[op.inputs[:: 1 + (op.name == "contract")]]
            destination = memory.allocate(
                self.builder, item_of(op.output.type), extents, self.target
            )
        if value := lower(self, op, destination):
            self.new[op.output] = value
        if destination:
            self._give(op.output, destination, right)

    def _op(self, op: Op) -> None:
        builder = self.builder
        if op.name in WRITES:
            stored, right = self._take(op.inputs[0], Right.WRITE)
            updates.update(self, op, stored)
            self._give(op.output, stored, right)
        elif op.name == "tabulate":
            self._give(op.output, maps.tabulate(self, op))
        elif op.name == "contract":
            self._give(op.output, products.contract(self, op))
        elif op.name in LOOPS:
            self._loop(op)
        elif op.name in ("branch", "concurrent"):
            self._choice(op)
        elif op.name == "call":
            self._call(op)
        elif op.name in OUTSIDE:
            if given := outside.lower(self, op):
                self._give(op.outputs[-1], given)
        elif op.name in workers.OPERATIONS:
            workers.lower(self, op, self._together)
        elif op.name == "compress":
            for wire, stored in zip(op.outputs, compression.compress(self, op), strict=True):
                self._give(wire, stored)
        elif op.name in ("construct", "share"):
            fields = values_in(op.inputs)
            last = {wire: at for at, wire in enumerate(fields)}
            sent = [e for at, w in enumerate(fields) for e in self._send(w, needed=at < last[w])]
            layout = {
                "tag": op.attributes.get("tag", 0),
                "layout": layout_of(w.type for w in fields),
            }
            (self.new[op.outputs[-1]],) = builder.add("construct", sent, [REFERENCE], layout)
        elif op.name in views.OPERATIONS:
            views.lower(self, op)
        else:
            self.new.update(zip(op.outputs, self.rewrite(op), strict=True))

    def _loop(self, op: Op) -> None:
        builder, body, counted = self.builder, op.regions[0], op.name == "for"
        inputs, in_place, rights = self[op.inputs[:counted]], {}, {}
        slots, carried = [*slots_of(op)], []
        last = {slot[0]: at for at, slot in enumerate(slots)} | dict.fromkeys(
            body.captures, len(slots)
        )
        for at, (initial, parameter, _, output) in enumerate(slots):
            if output in self._versions.previous:
                stored, right = self._take(initial, Right.WRITE, needed=at < last[initial])
                self.stored[parameter] = in_place[at + (not counted)] = stored
                rights[parameter] = Right.WRITE
                self._give(output, stored, right)
            else:
                inputs.extend(self._send(initial, needed=at < last[initial]))
                carried.append((parameter, output))
        copies = self._shared_copies

        def iteration(*carriers: Wire) -> Wires:
            owned = self._receive(
                [*body.parameters[:counted], *(own for own, _ in carried)], carriers
            )
            return self._region(body, rights | owned, in_place)

        region = builder.region([wire.type for wire in inputs], iteration)
        combine = tuple(self._independent.get(output) for _, output in carried)
        independent = (
            op.outputs[0] in self._independent and all(combine) and copies == self._shared_copies
        )
        builder.location = op.location
        types = [wire.type for wire in inputs[counted:]]
        attributes = {"independent": True, "combine": combine} if independent else None
        outputs = builder.add(op.name, inputs, types, attributes, [region])
        builder.carry(op, STRIPS)
        self._held.rights.update(self._receive([output for _, output in carried], outputs))

    def _choice(self, op: Op) -> None:
        """A branch, whose arms share what it takes; or tasks, which each take their own."""
        builder, previous, regions = self.builder, self._versions.previous, []
        remaining = iter(op.outputs)
        rights, homes = self._lend(op.outputs, op.regions, ()) if op.name == "branch" else ({}, {})
        for region in op.regions:
            outputs = op.outputs
            if op.name == "concurrent":
                outputs = tuple(next(remaining) for _ in region.results)
                others = [w for other in op.regions if other is not region for w in other.captures]
                rights, homes = self._lend(outputs, [region], others)
            outer = {wire: self.stored[wire] for wire in homes}
            self.stored.update(homes)
            in_place = {
                at: homes[previous[wire]] for at, wire in enumerate(outputs) if wire in previous
            }
            regions.append(
                builder.region([], lambda r=region, a=rights, p=in_place: self._region(r, a, p))
            )
            self.stored.update(outer)
        builder.location = op.location
        carried = [wire for wire in op.outputs if wire not in previous]
        types = [each for wire in carried for each in carrier_types(wire.type)]
        results = builder.add(op.name, self[op.inputs], types, op.attributes, regions)
        self._held.rights.update(self._receive(carried, results))

    def _lend(
        self, outputs: Wires, regions: Sequence[Region], needed: Wires
    ) -> tuple[dict[Wire, Right], dict[Wire, Stored]]:
        """The rights that inner regions get over outer arrays, and where they update in place."""
        held, rights, homes = self._held, {}, {}
        for output in outputs:
            if old := self._versions.previous.get(output):
                homes[old], right = self._take(old, Right.WRITE, needed=old in needed)
                rights[old] = Right.WRITE
                self._give(output, homes[old], right)
        for wire in (each for region in regions for each in self._versions.consumed_within(region)):
            spare = wire not in rights and wire not in needed and held.last_use[wire] <= held.now
            if spare and held.rights.get(wire) is Right.OWN:
                rights[wire] = held.rights.pop(wire)
        return rights, homes

    def _call(self, op: Op) -> None:
        updated = {
            at: op.outputs[result] for result, at in self._updates[op.attributes["callee"]].items()
        }
        inputs: list[Wire] = []
        for at, wire in enumerate(op.inputs):
            if at in updated:
                stored, right = self._take(wire, Right.WRITE, needed=op.inputs.count(wire) > 1)
                self._give(updated[at], stored, right)
                inputs.extend(stored.wires)
            elif at in op.attributes.get("takes", ()):
                inputs.extend(self._send(wire, needed=op.inputs.count(wire) > 1))
            else:
                inputs.extend(
                    self.stored[wire].wires
                    if wire in self.stored
                    else self._send(wire, needed=True)
                )
        carried = [wire for wire in op.outputs if wire not in updated.values()]
        types = [each for wire in carried for each in carrier_types(wire.type)]
        self._held.rights.update(
            self._receive(carried, self.builder.add("call", inputs, types, op.attributes))
        )
