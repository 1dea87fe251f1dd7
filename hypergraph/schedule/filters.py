"""A filter that is only counted and reduced, as in `a[mask].mean()`, is one pass with no list."""

from dataclasses import replace

from clef.hypergraph.builder import Wires
from clef.hypergraph.estimate import INDEPENDENT
from clef.hypergraph.graph import Function, Hypergraph, JointFact, Op, Region, Wire
from clef.hypergraph.operations import READS
from clef.hypergraph.order import reordered
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.scalars import SCALAR_OPERATIONS, identity_of
from clef.hypergraph.schedule.nests import cone
from clef.hypergraph.sites import REALIZATION
from clef.hypergraph.types import I1, I64, element_of

# The terms are computed for the rows that are left out too, so they must be cheap.
_COSTLIEST_TERMS = 24


def fuse_filters(graph: Hypergraph) -> Hypergraph:
    facts = [*graph.facts]

    def fused(function: Function) -> Function:
        if not any(op.name == "compress" for op in function.body.walk()):
            return function
        return replace(function, body=reordered(function.body, arranged))

    def arranged(region: Region) -> tuple[Op, ...]:
        for op in [each for each in region.ops if each.name == "compress"]:
            if found := _fused(region, op):
                region = found[0]
                facts.append(found[1])
        return region.ops

    functions = tuple(map(fused, graph.functions))
    return replace(graph, functions=functions, facts=tuple(facts))


def _fused(region: Region, compress: Op) -> tuple[Region, JointFact] | None:
    lists = set(compress.outputs)
    readers = [op for op in region.ops if not lists.isdisjoint(op.reads)]
    counts = [op for op in readers if op.name == "extent"]
    reductions = [op for op in readers if op.name != "extent"]
    later, after = set(lists), []
    for op in region.ops:
        if not later.isdisjoint(op.reads):
            later.update(op.outputs)
            after.append(op)
    lengths = {op.output for op in counts}
    if not counts or not lists.isdisjoint(region.results):
        return None
    if not all(_is_plain(op, lists, lengths, later) for op in reductions):
        return None
    terms = (each for op in reductions for each in op.regions[0].ops if each.name not in READS)
    if sum(SCALAR_OPERATIONS[op.name].cost for op in terms) > _COSTLIEST_TERMS:
        return None
    mask = next((op for op in region.ops if compress.inputs[0] in op.outputs), None)
    if not (mask and _is_simple_map(mask) and region.uses()[mask.output] == 1):
        mask = None
    *start, loop = _Pass(compress, mask, counts, reductions).ops()
    gone = {compress, mask, *after}
    ops = (
        *(op for op in region.ops if op not in gone),
        *start,
        loop,
        *(op for op in after if op not in readers),
    )
    combiners = ("addi",) * len(counts) + tuple(op.attributes["combine"] for op in reductions)
    needed = cone(replace(region, ops=ops), region.results)  # a list may have been only counted
    return needed, JointFact(INDEPENDENT, loop.outputs, combiners)


def _is_simple_map(op: Op) -> bool:
    is_flat = op.name == "tabulate" and not any(each.regions for each in op.regions[0].ops)
    return is_flat and REALIZATION not in op.attributes


def _is_plain(op: Op, lists: set[Wire], lengths: set[Wire], later: set[Wire]) -> bool:
    """A reduction of the whole list, whose terms need nothing else that comes from the filter."""
    if op.name != "reduce" or len(op.inputs) != 2 or op.inputs[1] not in lengths:
        return False
    body = op.regions[0]
    reads = [each for each in body.ops if each.name not in SCALAR_OPERATIONS]
    return (
        REALIZATION not in op.attributes
        and all(e.name == "index" and e.inputs[0] in lists for e in reads)
        and all(each.inputs[1:] == body.parameters for each in reads)
        and body.uses()[body.parameters[0]] == len(reads)
        and later.isdisjoint({op.inputs[0], *body.captures} - lists)
    )


class _Pass(Rewriter):
    def __init__(self, compress: Op, mask: Op | None, counts: list[Op], sums: list[Op]) -> None:
        super().__init__()
        self._compress, self._mask, self._counts, self._sums = compress, mask, counts, sums
        for op in (compress, *filter(None, [mask]), *sums):
            self.new.update(zip(op.reads, op.reads, strict=True))
        self.new.update(zip(compress.outputs, compress.inputs[1:], strict=True))
        self.builder.home.update(dict.fromkeys(self.new.values(), self.builder.root))

    def ops(self) -> list[Op]:
        """The last is the loop, which has the outputs of the counts and of the reductions."""
        builder, mask, vector = self.builder, self._mask, self._compress.inputs[0]
        builder.location = location = (self._sums or [self._compress])[0].location
        length = mask.inputs[0] if mask else builder.pure("extent", [vector], I64, {"axis": 0})

        def row(k: Wire, *totals: Wire) -> Wires:
            (kept,) = (
                self.inline(mask.regions[0], [k])
                if mask
                else builder.add("index", [vector, k], [I1])
            )
            terms = [("addi", builder.scalar("extui", kept, to=I64))] * len(self._counts)
            for op in self._sums:
                name, (term,) = op.attributes["combine"], self.inline(op.regions[0], [k])
                unit = identity_of(name, element_of(term.type))
                terms.append((name, builder.select(kept, term, unit)))
            builder.location = location
            return [builder.scalar(n, old, t) for (n, t), old in zip(terms, totals, strict=True)]

        initial = [builder.constant(0)] * len(self._counts) + [op.inputs[0] for op in self._sums]
        builder.counted(length, initial, row)
        *start, loop = builder.root.ops
        outputs = tuple(op.output for op in (*self._counts, *self._sums))
        return [*start, replace(loop, outputs=outputs)]
