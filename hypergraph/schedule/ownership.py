"""Places the counting of references: an object is released after its last use, with no collector.

A region owns the references that are made, loaded, returned by a call or carried by a loop. It
borrows its function's arguments, the wires of outer regions, and fields, which keep their object
alive. Only what is stored or handed on needs a count of its own, and a last use moves it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import LOOPS
from clef.hypergraph.rewriter import with_bodies
from clef.hypergraph.types import REFERENCE, Scalar


def place_counts(graph: Hypergraph) -> Hypergraph:
    def counted(body: Region) -> Region:
        has_any = _references([*body.parameters, *body.definitions()])
        return _Counter(body).region(body, ()) if has_any else body

    return with_bodies(graph, lambda each: counted(each.body))


def _references(wires: Sequence[Wire]) -> list[Wire]:
    return [wire for wire in wires if wire.type == REFERENCE]


class _Counter:
    def __init__(self, body: Region) -> None:
        self._lender: dict[Wire, Wire] = {}
        self._uncounted: set[Wire] = set()
        for op in body.walk():
            if op.name == "field":
                for wire in op.outputs[: not _is_scalar(op)]:
                    self._lender[wire] = self._root(op.inputs[0])
            elif op.name == "construct" and not op.inputs:
                self._uncounted.add(op.output)

    def _root(self, wire: Wire) -> Wire:
        return self._lender.get(wire, wire)

    def region(self, region: Region, given: Sequence[Wire]) -> Region:
        last_use = {
            self._root(wire): at
            for at, reads in enumerate([*(op.reads for op in region.ops), region.results])
            for wire in reads
        }
        owned, ops = dict.fromkeys(given), list[Op]()

        def ending(wires: Sequence[Wire], at: int) -> list[Wire]:
            roots = dict.fromkeys(map(self._root, wires))
            return [wire for wire in roots if wire in owned and last_use.get(wire, -1) <= at]

        def release(wires: Sequence[Wire], like: Op) -> None:
            for wire in wires:
                del owned[wire]
                ops.append(Op("release", (wire,), location=like.location))

        def hand_over(taken: Sequence[Wire], lent: Sequence[Wire], at: int, like: Op) -> None:
            still = set(map(self._root, lent))
            for wire, uses in Counter(_references(taken)).items():
                if wire in owned and wire not in still and last_use[wire] <= at:
                    del owned[wire]
                    uses -= 1
                if wire not in self._uncounted:
                    ops.extend(Op("retain", (wire,), location=like.location) for _ in range(uses))

        op = region.ops[0] if region.ops else Op("")
        release(ending(given, -1), op)
        for at, op in enumerate(region.ops):
            hand_over(*_split(op), at, op)
            moved = ending(op.reads, at) if op.name == "branch" else []
            ops += self._op(op, moved)
            for wire in moved:
                del owned[wire]
            made = (w for w in _references(op.outputs) if w not in self._lender)
            owned.update((wire, None) for wire in made if wire not in self._uncounted)
            release(ending([*op.reads, *op.outputs], at), op)
        hand_over(region.results, (), len(region.ops), op)
        release([*owned], op)
        return Region(region.parameters, tuple(ops), region.results)

    def _op(self, op: Op, moved: Sequence[Wire]) -> Iterator[Op]:
        if op.regions:
            inner = (self.region(r, [*moved, *_references(r.parameters)]) for r in op.regions)
            yield replace(op, regions=tuple(inner))
        elif op.name == "store" and op.inputs[0].type == REFERENCE:
            old = Op("load", op.inputs[1:], (Wire(REFERENCE),), location=op.location)
            yield from (old, op, Op("release", old.outputs, location=op.location))
        else:
            yield op
            if op.name == "load" and op.output.type == REFERENCE:
                yield Op("retain", op.outputs, location=op.location)


def _is_scalar(field: Op) -> bool:
    return isinstance(field.outputs[0].type, Scalar)


def _split(op: Op) -> tuple[Sequence[Wire], Sequence[Wire]]:
    """The wires whose counts an operation takes, and those that it needs until it ends."""
    if op.name in LOOPS:
        return op.inputs, op.regions[0].captures
    return op.inputs[: {"construct": len(op.inputs), "store": 1, "hold": 1}.get(op.name, 0)], ()
