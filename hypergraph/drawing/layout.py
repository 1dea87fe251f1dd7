"""Runs Graphviz."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from clef.hypergraph.errors import ClefError

_PICTURE = re.compile(r"<svg\b.*?</svg>", re.DOTALL)
# Names of nodes would show as tooltips, and clash between the pictures of one page.
_NAMES = re.compile(r'<!--.*?-->\n|<title>.*?</title>\n|(?<=<g) id="[^"]*"')


class LayoutError(ClefError):
    """Graphviz is missing, or has failed."""


def find_dot() -> str:
    places = [os.environ.get("CLEF_TOOLS"), Path(sys.executable).parent, os.environ.get("PATH")]
    if dot := shutil.which("dot", path=os.pathsep.join(map(str, filter(None, places)))):
        return dot
    raise LayoutError(
        "cannot find Graphviz's dot beside Python or on PATH. Install conda-forge's or Debian's "
        "graphviz; only an export to a .dot file needs none"
    )


def laid_out(graphs: Sequence[str]) -> list[str | LayoutError]:
    """The SVG of each DOT text. They share one process, until one of them ends it."""
    pictures: list[str | LayoutError] = []
    while rest := graphs[len(pictures) :]:
        # `run` kills its child if it is interrupted.
        ran = subprocess.run(
            [find_dot(), "-Tsvg"], input="".join(rest).encode(), capture_output=True
        )
        made = _PICTURE.findall(ran.stdout.decode(errors="replace"))
        pictures += (_NAMES.sub("", each) + "\n" for each in made)
        if len(made) < len(rest):
            cause = ran.stderr.decode(errors="replace").strip()[-400:]
            failure = LayoutError(f"dot failed with status {ran.returncode}: {cause}")
            if not pictures:
                raise failure
            pictures.append(failure)
    return pictures
