"""The base facts that exact analyses of the source give to the rules."""

from collections import defaultdict
from collections.abc import Iterator

from clef.hypergraph.dependence import Carried, Dependences
from clef.hypergraph.flatten import Flattener
from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import DENSE, UNORDERED, WRITES
from clef.hypergraph.reshape.chains import LONGEST_SHORT_CHAIN, chains
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.terms import Term, Terms
from clef.hypergraph.types import F32, F64
from clef.saturate import decisions, hints, systems
from clef.saturate.messages import Rows

SIGNATURES = {
    "For": "iT", "Repeat": "iT", "Branch": "iT", "Slots": "ii", "Slot": "iiTT", "Arms": "iiTT",
    "Disjoint": "ii", "Accumulates": "iits", "Uncarried": "iT", "Fresh": "T", "FastMath": "",
    "Independent": "ii", "Ties": "TT", "Brief": "T",
    **hints.SIGNATURES, **decisions.SIGNATURES, **systems.SIGNATURES,
}  # fmt: skip


def carried_by_loops(graph: Hypergraph, flat: Flattener) -> dict[int, list[Carried]]:
    carried = {}
    for function in graph.functions:
        loops = [op for op in function.body.walk() if op.name == "for" and op in flat.region_of]
        if loops:
            dependences = Dependences(function.body)
            carried.update({flat.region_of[op]: dependences.carried(op) for op in loops})
    return carried


def base_facts(
    graph: Hypergraph,
    flat: Flattener,
    carried: dict[int, list[Carried]],
    offers: decisions.Offers,
    *,
    fast_math: bool,
) -> dict[str, tuple[str, Rows]]:
    rows: dict[str, Rows] = defaultdict(list)
    for region, control in flat.terms.controls.items():
        if control.kind != "function":
            rows[{"for": "For", "loop": "Repeat", "branch": "Branch"}[control.kind]].append(
                (region, control.header)
            )
            name = "Arms" if control.kind == "branch" else "Slot"
            rows[name].extend((region, at, *slot) for at, slot in enumerate(control.slots))
            if control.kind != "branch":
                rows["Slots"].append((region, len(control.slots)))
    for region, slots in carried.items():
        for at, slot in enumerate(slots):
            if slot.disjoint:
                rows["Disjoint"].append((region, at))
            elif slot.combine:
                type_ = flat.terms.controls[region].types[at]
                rows["Accumulates"].append(
                    (region, at, type_, SCALAR_OPERATIONS[slot.combine].constructor)
                )
                # A query leaves the order of its sums open, whatever their type.
                if type_ in (F32, F64) and UNORDERED in flat.terms.controls[region].attributes:
                    rows["Independent"].append((region, at))
        if len(slots) == 1:
            rows["Uncarried"].extend((region, term) for term in _uncarried(flat.terms, region))
    for function in graph.functions:
        rows["Fresh"].extend((flat.term_of[wire],) for wire in _fresh(function.body))
        for chain in chains(function.body):
            short = chain.products if len(chain.factors) <= LONGEST_SHORT_CHAIN else ()
            known = (op for op in short if op.output in flat.term_of)
            rows["Brief"].extend((flat.term_of[op.output],) for op in known)
        if function.name in flat.terms.functions and not function.attributes.get("prelude"):
            for name, row in hints.hints(function, flat):
                rows[name].append(row)
    for name, row in (*offers.rows(), *systems.rows(graph, flat.terms.functions)):
        rows[name].append(row)
    rows["Ties"] = [*flat.terms.delays.items()]
    rows["FastMath"] = [()] * fast_math
    return {name: (SIGNATURES[name], table) for name, table in rows.items()}


def _uncarried(terms: Terms, loop: int) -> Iterator[Term]:
    """The operands of the next value that need neither the slot nor any control inside the loop."""
    control = terms.controls[loop]
    assert control.header is not None
    following = control.slots[0][1]
    needy: set[Term] = set()
    # The terms of a loop's body are numbered after its index.
    for term in range(control.header, following):
        node = terms.nodes[term]
        if node.head in ("Param", "Out", "Opaque") or not needy.isdisjoint(node.children):
            needy.add(term)
    return (child for child in terms.nodes[following].children if child not in needy)


def _fresh(body: Region) -> Iterator[Wire]:
    """The maps that one operation reads once, before any array is written."""
    uses = body.uses()
    regions = [body, *(region for op in body.walk() for region in op.regions)]
    for region in regions:
        recent: set[Wire] = set()
        for op in region.ops:
            if op.name in DENSE:
                yield from (wire for wire in op.reads if wire in recent and uses[wire] == 1)
            if op.name == "tabulate" and _is_pointwise(op):
                recent.add(op.output)
            elif op.name in WRITES or op.name == "call" or (op.regions and op.name not in DENSE):
                recent.clear()


def _is_pointwise(op: Op) -> bool:
    return not any(inner.regions for inner in op.regions[0].ops)
