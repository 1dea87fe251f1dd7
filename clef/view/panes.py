"""What the page's script knows of each hypergraph: its rows, its sheets and their pictures."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from clef.hypergraph.drawing.diagram import Diagram
from clef.hypergraph.drawing.dot import dot_text, title_of
from clef.hypergraph.drawing.folding import Sheet, sheets_of
from clef.hypergraph.drawing.layout import laid_out
from clef.hypergraph.drawing.outline import Outline, Part, legible
from clef.hypergraph.errors import Location
from clef.hypergraph.graph import Function, Op
from clef.view.stages import Stage

SHEET_NODES = 140
# The layout that one stage may take, in `Diagram.weight`. The other sheets unfold as text.
MOST_WEIGHT = 24_000
_NAMESPACES = re.compile(r'\s+xmlns(:xlink)?="[^"]*"')


def pane_of(stage: Stage, key_of: Callable[[Location], int], *, unfold: bool) -> dict[str, Any]:
    outline = Outline(stage.graph)
    sheets = sheets_of(outline.root, SHEET_NODES)
    numbers = {sheet.root: at for at, sheet in enumerate(sheets)}
    homes, callees = [-1] * len(outline.rows), {}
    for at, sheet in reversed([*enumerate(sheets)]):
        for part in (each for each in sheet.shown() if each.subject):
            for row in (part.row, *part.constants):
                homes[row] = at
            if callee := _callee(outline, part):
                callees[part.row] = callee.row
    texts = _drawn(outline, stage, sheets, math.inf if unfold else MOST_WEIGHT)
    pictures = dict(zip(texts, laid_out([*texts.values()]), strict=True))

    def described(sheet: Sheet) -> dict[str, Any]:
        picture = pictures.get(sheet)
        return {
            "title": legible(title_of(sheet.root)),
            "row": sheet.root.row,
            "parent": numbers[sheet.parent.root] if sheet.parent else -1,
            "folds": [numbers[part] for part in sheet.shown() if sheet.is_folded(part)],
            "isFunction": isinstance(sheet.root.subject, Function),
            "dot": texts.get(sheet),
            "svg": _NAMESPACES.sub("", picture, count=2) if isinstance(picture, str) else None,
        }

    return {
        "rows": [legible(row.text) for row in outline.rows],
        "keys": [key_of(row.location) for row in outline.rows],
        "homes": homes,
        "callees": callees,
        "sheets": [*map(described, sheets)],
        "facts": [
            {
                "kind": fact.kind,
                "members": outline.names(fact.members),
                "detail": legible(", ".join(filter(None, fact.detail))),
                "rows": [outline.definers[e] for e in fact.members if e in outline.definers],
            }
            for fact in stage.graph.facts
        ],
        "size": outline.root.size,
    }


def _callee(outline: Outline, part: Part) -> Part | None:
    is_call = isinstance(part.subject, Op) and part.subject.name != "foreign"
    attributes = part.subject.attributes if part.subject and is_call else {}
    bodies = (name for name, _ in attributes.get("bodies", ()))
    return outline.functions.get(attributes.get("callee") or next(bodies, ""))


def _drawn(
    outline: Outline, stage: Stage, sheets: Sequence[Sheet], room: float
) -> dict[Sheet, str]:
    """The DOT of the first sheet, then of the user's code, and then of the library."""
    texts = {}
    for sheet in sorted(sheets, key=lambda each: each.is_library):
        if room < 0:
            break
        diagram = Diagram(outline, sheet)
        texts[sheet] = dot_text(diagram, stage.notes)
        room -= diagram.weight
    return texts
