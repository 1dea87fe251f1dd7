"""The base facts that tell rules where they are worth trying."""

from collections import defaultdict
from collections.abc import Iterator

from clef.hypergraph.flatten import Flattener
from clef.hypergraph.graph import Function, Op, Region, Wire
from clef.hypergraph.operations import CLOCKED, slots_of
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.sinking import sunk
from clef.hypergraph.terms import Term, Terms
from clef.hypergraph.types import I64, Scalar
from clef.saturate.messages import Row

SIGNATURES = {
    "Wanted": "T", "Invariant": "TT", "Encloses": "ii", "Unread": "T", "Speculable": "tTi",
    "Retimes": "T",
}  # fmt: skip
# Bounds are followed back this many operations from where they could decide something.
_BOUNDS_DEPTH = 6
# Rules pair each write of a run with all before it, so runs are cut at this length.
_LONGEST_RUN = 8


def hints(function: Function, flat: Flattener) -> Iterator[tuple[str, Row]]:
    body = function.body
    yield from (("Wanted", (term,)) for term in _wanted(body, flat))
    yield from _invariants(body, flat)
    yield from (("Unread", (flat.term_of[wire],)) for wire in _unread(body))
    yield from (("Speculable", row) for row in _speculable(body, flat))
    yield from (("Retimes", (term,)) for term in _retimed(body, flat))


def _retimed(body: Region, flat: Flattener) -> Iterator[Term]:
    """Only where fewer bits are then delayed, so that a feedback loop is not unrolled for ever."""
    if not (delays := flat.terms.delays):
        return
    uses = body.uses()
    for loop in (op for op in body.walk() if CLOCKED in op.attributes):
        uses.update(parameter for _, parameter, _, output in slots_of(loop) if uses[output])
    for op in (op for op in body.walk() if op.name in SCALAR_OPERATIONS):
        if all(uses[wire] == 1 and flat.term_of.get(wire) in delays for wire in op.inputs):
            yield flat.term_of[op.output]


def _wanted(body: Region, flat: Flattener) -> set[Term]:
    terms, ops = flat.terms, [op for op in body.walk() if op.outputs]
    integers = {
        flat.term_of[w] for op in ops for w in op.reads if w.type is I64 and w in flat.term_of
    }
    deciding = (op for op in ops if op.name in ("cmpi", "divsi", "remsi"))
    layer = {flat.term_of[w] for op in deciding for w in op.inputs if w in flat.term_of} & integers
    found = set(layer)
    for _ in range(_BOUNDS_DEPTH):
        layer = {each for term in layer for each in _bounded_by(terms, term)} - found
        found |= (layer := layer & integers)
    return found


def _bounded_by(terms: Terms, term: Term) -> tuple[Term, ...]:
    node = terms.nodes[term]
    return terms.nodes[node.children[0]].children if node.head == "Idx" else node.children


def _invariants(body: Region, flat: Flattener) -> Iterator[tuple[str, Row]]:
    depths: dict[Wire, int] = defaultdict(int)
    pending = [(body, 0)]
    for region, depth in pending:  # grows
        depths.update(dict.fromkeys(region.parameters, depth))
        for op in region.ops:
            depths.update(dict.fromkeys(op.outputs, depth))
            if op.name in ("addi", "muli", "index"):
                outer = (flat.term_of[wire] for wire in op.inputs if depths[wire] < depth)
                yield from (("Invariant", (flat.term_of[op.output], term)) for term in outer)
            if number := flat.region_of.get(op):
                pending += [(inner, depth + (op.name != "branch")) for inner in op.regions]
                if op.name != "branch":
                    yield "Encloses", (flat.terms.controls[number].parent, number)


def _unread(body: Region) -> Iterator[Wire]:
    """A read of the element that was just written does not count, since it is forwarded."""
    users: dict[Wire, list[Op]] = defaultdict(list)
    regions = [body, *(region for op in body.walk() for region in op.regions)]
    for op in body.walk():
        for wire in op.inputs:
            users[wire].append(op)
    given = {wire for region in regions for wire in region.results}
    for region in regions:
        writes = {op: None for op in region.ops if op.name == "update" and len(op.inputs) == 1}
        run: dict[Wire, int] = defaultdict(int)
        for op in writes:
            at = op.regions[0].results[:-1]
            others = [u for u in users[op.output] if u.name != "index" or u.inputs[1:] != at]
            is_private = len(others) == 1 and others[0] in writes and op.output not in given
            if is_private and run[op.inputs[0]] < _LONGEST_RUN:
                run[op.output] = run[op.inputs[0]] + 1
                yield op.output


def _speculable(body: Region, flat: Flattener) -> Iterator[Row]:
    if not any(op.name == "branch" for op in body.walk()):
        return
    for op in sunk(body, 0).walk():
        if op.name != "branch" or not all(isinstance(w.type, Scalar) for w in op.outputs):
            continue
        inside = [each for arm in op.regions for each in arm.ops]
        if all(each.name in SCALAR_OPERATIONS for each in inside):
            work = len(op.outputs) + round(sum(SCALAR_OPERATIONS[e.name].cost for e in inside))
            yield from ((w.type, flat.term_of[w], work) for w in op.outputs if w in flat.term_of)
