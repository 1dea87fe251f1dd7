"""Puts a compilation's texts and pictures into one HTML file."""

import base64
import html
import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from clef.hypergraph.drawing.outline import Row, legible
from clef.hypergraph.errors import PRELUDE, Location
from clef.hypergraph.headroom import headroom
from clef.pipeline import Compilation
from clef.view import texts
from clef.view.panes import pane_of
from clef.view.stages import STAGES, stage_of

# So many rows of a text stand in the markup. The others are compressed with the rest of the data.
PLAIN_ROWS = 10_000
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


@dataclass(frozen=True)
class Page:
    html: str = field(repr=False)
    files: tuple[str, ...]  # those whose text it holds

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script from the notebook's.
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" sandbox="allow-scripts allow-downloads" '
            'title="clef view" style="width: 100%; height: 760px; border: 1px solid #d5dae1">'
            "</iframe>"
        )


class _Finding(NamedTuple):
    key: int
    line: int
    kind: str
    heading: str
    text: str


@headroom()
def page_of(compilation: Compilation, file: Path | str, *, unfold: bool = False) -> Page:
    """With `unfold`, every sheet is laid out, however long that takes."""
    files = texts.files_of(compilation, str(file))
    numbers = {name: at for at, name in enumerate(files)}

    def key_of(place: Location) -> int:
        """One number for each line of each file, which is what a selection is made of."""
        is_known = place.line and place.file in numbers
        return place.line * len(files) + numbers[place.file] if is_known else 0

    sources, mlir = texts.sources_of(compilation.source, files), texts.mlir_of(compilation, files)
    panes = {name: pane_of(stage_of(compilation, name), key_of, unfold=unfold) for name in STAGES}
    # The markup has these, so the page says something even where no script may run.
    pictures = {name: pane["sheets"][0].pop("svg") or "" for name, pane in panes.items()}
    data = {
        "files": [*map(_short, files)],
        "sources": [_text(rows, key_of) for rows in sources.values()],
        "mlir": _text(mlir, key_of),
        "stages": panes,
    }
    page = _TEMPLATES.get_template("page.html").render(
        title=_short(files[0]),
        compilation=compilation,
        sources=[(_short(name), _joined(rows)) for name, rows in sources.items()],
        mlir=_joined(mlir),
        panes=panes,
        pictures=pictures,
        findings=[*_findings(compilation, key_of, files[0])],
        packed=_packed(data),
    )
    return Page(page, tuple(sources))


def _short(file: str) -> str:
    return legible(file if file.startswith(PRELUDE) else Path(file).name)


def _joined(rows: list[Row]) -> str:
    return "".join(f"{legible(row.text)}\n" for row in rows[:PLAIN_ROWS])


def _text(rows: list[Row], key_of: Callable[[Location], int]) -> dict[str, Any]:
    rest = [legible(row.text) for row in rows[PLAIN_ROWS:]]
    return {"keys": [key_of(row.location) for row in rows], "rest": rest}


def _packed(data: dict[str, Any]) -> str:
    return base64.b64encode(zlib.compress(json.dumps(data).encode())).decode()


def _findings(
    compilation: Compilation, key_of: Callable[[Location], int], file: str
) -> Iterator[_Finding]:
    for region in compilation.regions:
        key, heading = key_of(region.location), region.realization
        yield _Finding(key, region.line, region.shape, heading, legible(region.reason))
    for crossing in compilation.crossings:
        text = legible(str(crossing).partition(" crossing ")[2])
        yield _Finding(key_of(Location(file, crossing.line)), crossing.line, "crossing", "", text)
    for machine in compilation.machines:
        points = ", ".join(f"line {each.line} (slots: {each.slots})" for each in machine.points)
        text = f"it pauses at {points}" if points else "it never pauses"
        yield _Finding(key_of(Location(file, machine.line)), machine.line, "machine", "", text)
