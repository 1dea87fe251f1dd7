"""The three hypergraphs of a compilation, each with what is known of its regions."""

from typing import Literal, NamedTuple

from clef.hypergraph.crossings import mark_crossings
from clef.hypergraph.drawing.dot import Note
from clef.hypergraph.graph import Hypergraph, Op
from clef.hypergraph.headroom import headroom
from clef.pipeline import Compilation
from clef.regions import reported_sites, worklist_sites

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
    sites, worklists = reported_sites(graph), worklist_sites(graph)
    notes = {
        op: Note(region.shape, region.realization, region.reason)
        for region in compilation.regions
        if (op := (worklists if "worklist" in region.realization else sites).get(region.location))
    }
    return Stage(graph, notes)
