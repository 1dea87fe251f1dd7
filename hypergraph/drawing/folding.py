"""Cuts an outline into sheets, each small enough to lay out and to read."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from clef.hypergraph.drawing.outline import Part
from clef.hypergraph.graph import Function

_DEEPEST = 10


@dataclass(frozen=True, eq=False)
class Sheet:
    """One picture. Each part that is folded on it is the root of another."""

    root: Part
    opened: frozenset[Part]
    parent: "Sheet | None" = None

    def shown(self) -> Iterator[Part]:
        pending = [self.root]
        while pending:
            yield (part := pending.pop())
            if part in self.opened:
                pending += reversed([*part.children])

    @property
    def is_library(self) -> bool:
        sheet: Sheet | None = self
        while sheet and not sheet.root.starts_folded:
            sheet = sheet.parent
        return sheet is not None

    def is_folded(self, part: Part) -> bool:
        return bool(part.arms) and part not in self.opened


def sheet_of(root: Part, most: float, parent: Sheet | None = None) -> Sheet:
    """With about `most` nodes. Earlier functions go first, and in each the outer regions.

    With no limit, even the library is unfolded.
    """
    opened, serials = set[Part](), count()
    pending = [(0, 0, 0, next(serials), root)]
    while pending:
        function, depth, _, _, part = heapq.heappop(pending)
        children = [*part.children]
        is_shut = part.starts_folded or depth > _DEEPEST or len(children) > most
        if is_shut and part is not root and most < math.inf and (children or not part.subject):
            continue
        opened.add(part)
        most -= len(children) + 1
        for child in (each for each in children if each.arms):
            is_function = isinstance(child.subject, Function)
            turn = next(serials) if is_function else function
            size = child.size if child.subject else 0  # runs open in their order
            heapq.heappush(pending, (turn, depth + 1, size, next(serials), child))
    return Sheet(root, frozenset(opened), parent)


def sheets_of(root: Part, most: int) -> list[Sheet]:
    """Every part is on one of them, and each comes after its parent."""
    sheets = [sheet_of(root, most)]
    for sheet in sheets:  # grows
        sheets += [sheet_of(part, most, sheet) for part in sheet.shown() if sheet.is_folded(part)]
    return sheets
