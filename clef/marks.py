"""Comments such as `# clef: realize gpu`, which force the realization of their line's site."""

import linecache
import re
from dataclasses import replace

from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.graph import PROGRAM, Hypergraph
from clef.hypergraph.sites import KINDS, MARKS

_MARK = re.compile(r"(?:#|//)\s*clef:\s*realize\b\s*(\w*)\s*(?:$|#|//)")


def with_marks(graph: Hypergraph) -> Hypergraph:
    """Only lines from which the program has code are looked at."""
    places = {op.location[:2] for op in graph.walk() if not op.location.is_in_prelude}
    marks = []
    for file in {file for file, _ in places if file}:
        linecache.checkcache(file)
    for file, line in sorted(places):
        if file and (found := _MARK.search(linecache.getline(file, line))):
            if found[1] not in KINDS:
                message = f"{found[1]!r} is no realization; they are {', '.join(KINDS)}"
                raise Refusal(message, Location(file, line))
            marks.append((file, line, found[1]))
    if not marks:
        return graph
    functions = (
        replace(f, attributes={**f.attributes, MARKS: (*marks,)}) if f.name == PROGRAM else f
        for f in graph.functions
    )
    return replace(graph, functions=tuple(functions))
