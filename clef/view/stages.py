"""The three hypergraphs of a compilation, each with what is known of its regions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from clef.hypergraph.crossings import mark_crossings
from clef.hypergraph.drawing.dot import Note
from clef.hypergraph.errors import Location
from clef.hypergraph.estimate import FIRE_TOGETHER, independent_outputs
from clef.hypergraph.graph import Hypergraph, Op, Region
from clef.hypergraph.headroom import headroom
from clef.hypergraph.operations import DENSE, LOOPS
from clef.hypergraph.sites import is_dense
from clef.pipeline import Compilation

type StageName = Literal["source", "extracted", "scheduled"]
STAGES: tuple[StageName, ...] = ("source", "extracted", "scheduled")


class Stage(NamedTuple):
    graph: Hypergraph
    notes: dict[Op, Note]


@headroom()
def stage_of(compilation: Compilation, name: StageName) -> Stage:
    if name != "extracted":
        return Stage(getattr(compilation, name), {})
    graph, _ = mark_crossings(compilation.extracted)
    independent = independent_outputs(graph)
    forks = {fact.members[0] for fact in graph.facts if fact.kind == FIRE_TOGETHER}
    sites: dict[Location, list[Op]] = defaultdict(list)
    for op in (op for function in graph.functions for op in _sites(function.body)):
        sites[op.location].append(op)
    irregular = {
        op.location: op for op in graph.walk() if op.name == "workers" or forks & {*op.outputs}
    }
    notes = {}
    for region in compilation.regions:
        note = Note(region.shape, region.realization, region.reason)
        if "worklist" in region.realization:
            notes[irregular[region.location]] = note
        elif versions := sites.get(region.location):
            # The report is of the version that runs when nothing fails, not of a checked copy.
            notes[max(versions, key=lambda op: (is_dense(op, independent), op.name != "loop"))] = (
                note
            )
    return Stage(graph, notes)


def _sites(region: Region) -> Iterator[Op]:
    for op in region.ops:
        if op.name in LOOPS or (op.name in DENSE and op.regions[0].parameters):
            yield op
        if op.name not in DENSE:
            yield from (site for inner in op.regions for site in _sites(inner))
