"""A whole hypergraph as one picture."""

import math
from collections.abc import Mapping
from types import MappingProxyType

from clef.hypergraph.drawing.diagram import Diagram
from clef.hypergraph.drawing.dot import Note, dot_text
from clef.hypergraph.drawing.folding import sheet_of
from clef.hypergraph.drawing.layout import LayoutError, laid_out
from clef.hypergraph.drawing.outline import Outline
from clef.hypergraph.graph import Hypergraph, Op
from clef.hypergraph.headroom import headroom

MOST_NODES = 500
_NO_NOTES: Mapping[Op, Note] = MappingProxyType({})


@headroom()
def dot_of(graph: Hypergraph, notes: Mapping[Op, Note] = _NO_NOTES, *, unfold: bool = False) -> str:
    outline = Outline(graph)
    sheet = sheet_of(outline.root, math.inf if unfold else MOST_NODES)
    return dot_text(Diagram(outline, sheet), notes)


def svg_of(dot: str) -> str:
    return str(laid_out([dot])[0])


def mime_bundle(graph: Hypergraph) -> dict[str, str]:
    """With a short text, since a dataclass's `repr` has every operation."""
    operations = sum(1 for _ in graph.walk())
    text = f"<Hypergraph, functions: {len(graph.functions)}, operations: {operations}>"
    try:
        return {"text/plain": text, "image/svg+xml": svg_of(dot_of(graph))}
    except LayoutError as error:
        return {"text/plain": f"{text}\n{error}"}
