"""Copying a region through a builder, which is the frame of most passes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Function, Hypergraph, JointFact, Kind, Op, Region, Wire
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.types import Type


def with_bodies(graph: Hypergraph, body_of: Callable[[Function], Region]) -> Hypergraph:
    functions = tuple(replace(each, body=body_of(each)) for each in graph.functions)
    return replace(graph, functions=functions)


def renamed_facts(graph: Hypergraph, names: Mapping[Wire, Wire]) -> tuple[JointFact, ...]:
    return tuple(f._replace(members=tuple(names.get(w, w) for w in f.members)) for f in graph.facts)


def renamed(region: Region, names: dict[Wire, Wire]) -> Region:
    """A copy with fresh wires and nothing else changed, which is right for any kind of region.

    `names` maps the captures, and gains the region's own wires.
    """
    for wire in (*region.parameters, *(wire for op in region.ops for wire in op.outputs)):
        names[wire] = Wire(wire.type)

    def rename(wires: Wires) -> tuple[Wire, ...]:
        return tuple(names.get(wire, wire) for wire in wires)

    ops = tuple(
        Op(
            op.name,
            rename(op.inputs),
            rename(op.outputs),
            op.attributes,
            tuple(renamed(inner, names) for inner in op.regions),
            op.location,
        )
        for op in region.ops
    )
    return Region(rename(region.parameters), ops, rename(region.results), region.kind)


class Rewriter:
    """Copies operations; a pass overrides `rewrite` for those that it changes."""

    def __init__(self, builder: Builder | None = None, new: dict[Wire, Wire] | None = None) -> None:
        """Given another rewriter's builder and wires, this one goes on from where that is."""
        self.builder = builder or Builder()
        self.new = {} if new is None else new

    def __getitem__(self, wires: Wires) -> list[Wire]:
        return [self.new[wire] for wire in wires]

    def type_of(self, wire: Wire) -> Type:
        """Of a wire's copy."""
        return wire.type

    def function(self, body: Region) -> Region:
        parameters = [self.builder.parameter(self.type_of(wire)) for wire in body.parameters]
        return self.builder.root.close(self.inline(body, parameters))

    def inline(self, region: Region, arguments: Wires) -> list[Wire]:
        self.new.update(zip(region.parameters, arguments, strict=True))
        for op in region.ops:
            self.builder.location = op.location
            self.new.update(zip(op.outputs, self.rewrite(op), strict=True))
        return self[region.results]

    def region(self, region: Region) -> Region:
        if region.kind is not Kind.ACYCLIC:
            return renamed(region, self.new)
        types = [*map(self.type_of, region.parameters)]
        return self.builder.region(types, lambda *parameters: self.inline(region, parameters))

    def rewrite(self, op: Op) -> Sequence[Wire]:
        builder, inputs = self.builder, self[op.inputs]
        if op.name == "constant":
            return [builder.constant(op.attributes["value"], op.output.type)]
        if op.name in SCALAR_OPERATIONS:
            predicate = op.attributes.get("predicate")
            return [builder.scalar(op.name, *inputs, to=op.output.type, predicate=predicate)]
        regions = [self.region(region) for region in op.regions]
        builder.location = op.location
        types = [*map(self.type_of, op.outputs)]
        return builder.add(op.name, inputs, types, op.attributes, regions)
