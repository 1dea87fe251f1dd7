"""Graph regions, in which order means nothing and cycles are allowed.

Between saturation and extraction such a function is *open*: one acyclic step, around *knots*. A
knot is a delay, an operation of unknown meaning, or a wire that cuts a cycle which has neither.
Its outputs follow the function's parameters, and its inputs follow the results.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from clef.hypergraph.graph import Function, Hypergraph, Kind, Op, Region, Wire
from clef.hypergraph.operations import DELAY, FEEDBACK, PINNED

KNOTS = "knots"


def is_knot(op: Op) -> bool:
    return op.name in (DELAY, FEEDBACK) or is_root(op)


def is_root(op: Op) -> bool:
    """It is kept even if nothing reads it."""
    return PINNED in op.attributes or ("." in op.name and not op.attributes.get("pure"))


def _search(region: Region) -> Iterator[tuple[Op, Op | None]]:
    """Depth first, up to the knots: (op, None) as each ends, and (reader, driver) on a cycle."""
    definition = {wire: op for op in region.ops if not is_knot(op) for wire in op.outputs}
    starts = [*region.results, *(wire for op in region.ops if is_knot(op) for wire in op.inputs)]
    is_open: dict[Op, bool] = {}
    pending: list[tuple[Op | None, Iterator[Wire]]] = [(None, iter(starts))]
    while pending:
        reader, wires = pending[-1]
        if (wire := next(wires, None)) is None:
            pending.pop()
            if reader:
                is_open[reader] = False
                yield reader, None
        elif (op := definition.get(wire)) and op not in is_open:
            is_open[op] = True
            pending.append((op, iter(op.inputs)))
        elif op and reader and is_open[op]:
            yield reader, op


def delay_free_cycle(region: Region) -> list[Op]:
    """Each of its operations feeds the next. It is empty if the region is causal."""
    import networkx as nx  # which takes longer than most compilations

    definition = {wire: op for op in region.ops if op.name != DELAY for wire in op.outputs}
    edges = ((definition[w], op) for op in region.ops for w in op.inputs if w in definition)
    try:
        return [source for source, *_ in nx.find_cycle(nx.DiGraph(edges))]
    except nx.NetworkXNoCycle:
        return []


def needs_cuts(graph: Hypergraph) -> bool:
    bodies = (each.body for each in graph.functions if each.body.kind is Kind.GRAPH)
    return any(driver for body in bodies for _, driver in _search(body))


def rewired(op: Op, new: Mapping[Wire, Wire]) -> Op:
    return replace(op, inputs=tuple(new.get(wire, wire) for wire in op.inputs))


def opened(graph: Hypergraph, *, cut_readers: bool = False) -> Hypergraph:
    """A cycle is cut where it is entered, or with `cut_readers` one operation further on."""
    functions = (
        _opened(each, cut_readers) if each.body.kind is Kind.GRAPH else each
        for each in graph.functions
    )
    return replace(graph, functions=tuple(functions))


def _opened(function: Function, cut_readers: bool) -> Function:
    body = function.body
    cut = {reader if cut_readers else driver: None for reader, driver in _search(body) if driver}
    cuts = [
        Op(FEEDBACK, (w,), (Wire(w.type),), {}, (), op.location) for op in cut for w in op.outputs
    ]
    new = {op.inputs[0]: op.output for op in cuts}
    ops = (*(rewired(op, new) for op in body.ops), *cuts)
    body = replace(body, ops=ops, results=tuple(new.get(wire, wire) for wire in body.results))
    knots = tuple(filter(is_knot, ops))
    step = Region(
        (*body.parameters, *(wire for op in knots for wire in op.outputs)),
        tuple(op for op, _ in _search(body)),
        (*body.results, *(wire for op in knots for wire in op.inputs)),
    )
    return Function(function.name, step, {**function.attributes, KNOTS: knots})


def knots_of(function: Function) -> list[Op]:
    """On the wires that an open function has now."""
    knots: Sequence[Op] = function.attributes.get(KNOTS, ())
    body = function.body
    given = iter(body.parameters[len(body.parameters) - sum(len(op.outputs) for op in knots) :])
    taken = iter(body.results[len(body.results) - sum(len(op.inputs) for op in knots) :])
    return [
        replace(
            op,
            inputs=tuple(next(taken) for _ in op.inputs),
            outputs=tuple(next(given) for _ in op.outputs),
        )
        for op in knots
    ]


def closed(graph: Hypergraph) -> Hypergraph:
    functions = (_closed(each) if KNOTS in each.attributes else each for each in graph.functions)
    return replace(graph, functions=tuple(functions))


def _closed(function: Function) -> Function:
    body, knots = function.body, knots_of(function)
    parameters = body.parameters[: len(body.parameters) - sum(len(op.outputs) for op in knots)]
    results = body.results[: len(body.results) - sum(len(op.inputs) for op in knots)]
    new: dict[Wire, Wire] = {}

    def driver(wire: Wire) -> Wire:
        while wire in new:
            wire = new[wire]
        return wire

    # A cut stays only if nothing else is left of its cycle.
    for op in knots:
        if op.name == FEEDBACK and driver(op.inputs[0]) is not op.output:
            new[op.output] = driver(op.inputs[0])
    new = {wire: driver(wire) for wire in new}
    ops = [rewired(op, new) for op in (*body.ops, *knots) if new.keys().isdisjoint(op.outputs)]
    region = Region(parameters, tuple(ops), tuple(map(driver, results)), Kind.GRAPH)
    attributes = {name: value for name, value in function.attributes.items() if name != KNOTS}
    return Function(function.name, live(region), attributes)


def cone(wires: Sequence[Wire], definition: Mapping[Wire, Op], found: dict[Op, None]) -> None:
    """Add the operations that these wires need, in an order that depends on nothing else."""
    pending = [*reversed(wires)]
    while pending:
        if (op := definition.get(pending.pop())) and op not in found:
            found[op] = None
            pending += reversed(op.inputs)


def live(region: Region) -> Region:
    found = dict.fromkeys(filter(is_root, region.ops))
    needed = [*region.results, *(wire for op in found for wire in op.inputs)]
    cone(needed, region.definitions(), found)
    return replace(region, ops=tuple(op for op in region.ops if op in found))
