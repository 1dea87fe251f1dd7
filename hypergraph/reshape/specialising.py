"""Folds branches, drops checks, inlines calls and applies the monad laws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from clef.hypergraph.canonical import canonical
from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.reshape.binding import spliced
from clef.hypergraph.reshape.statuses import drop_idle_statuses
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.scalars import Number


@dataclass
class Findings:
    arms: dict[Op, int] = field(default_factory=dict)  # the one that each branch always takes
    passing: set[Op] = field(default_factory=set)  # checks
    # For a read or a write: the select that keeps its coordinate in range, and has no need to.
    clamps: dict[Op, Op] = field(default_factory=dict)
    inlined: set[str] = field(default_factory=set)
    splices: dict[Op, Op] = field(default_factory=dict)  # for an `await`, the `start` it waits for
    transfers: set[Op] = field(default_factory=set)

    def __bool__(self) -> bool:
        return any(vars(self).values())


def specialise(
    graph: Hypergraph, findings: Findings, constants: Mapping[Wire, Number]
) -> Hypergraph:
    bodies = {each.name: each.body for each in graph.functions}
    functions = (
        replace(each, body=_Specialiser(findings, constants, bodies).function(each.body))
        for each in graph.functions
        if each.name not in findings.inlined or each.attributes.get("public")
    )
    return canonical(drop_idle_statuses(replace(graph, functions=tuple(functions))))


class _Specialiser(Rewriter):
    def __init__(
        self, findings: Findings, constants: Mapping[Wire, Number], bodies: Mapping[str, Region]
    ) -> None:
        super().__init__()
        self._findings, self._constants, self._bodies = findings, constants, bodies
        self._is_last = True

    def rewrite(self, op: Op) -> Sequence[Wire]:
        builder, constants = self.builder, self._constants
        return [
            builder.constant(constants[old], old.type) if old in constants else new
            for old, new in zip(op.outputs, self._decided(op), strict=True)
        ]

    def _decided(self, op: Op) -> Sequence[Wire]:
        findings = self._findings
        if op in findings.arms:
            return self.inline(op.regions[findings.arms[op]], [])
        if op in findings.passing:
            return self[op.inputs[:1]]
        if op.name == "call" and op.attributes["callee"] in findings.inlined:
            return self.inline(self._bodies[op.attributes["callee"]], self[op.inputs])
        if start := findings.splices.get(op):
            outer = self._is_last
            self._is_last &= op in findings.transfers or "transfer" in op.attributes
            outputs = spliced(self, op, start, self._bodies[start.attributes["callee"]])
            self._is_last = outer
            return outputs
        if op.name == "await":
            # In a body that is spliced in before other code, the last thing is no longer last.
            transfers = op in findings.transfers or op.attributes.get("transfer")
            attributes = {name: op.attributes[name] for name in ("among", "resources")}
            attributes |= {"transfer": True} if transfers and self._is_last else {}
            return super().rewrite(replace(op, attributes=attributes))
        if clamp := findings.clamps.get(op):
            # Other operations may share the select, and stand where it is needed.
            kept, self.new[clamp.output] = self.new[clamp.output], self.new[clamp.inputs[1]]
            outputs = super().rewrite(op)
            self.new[clamp.output] = kept
            return outputs
        return super().rewrite(op)
