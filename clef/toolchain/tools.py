"""Where the MLIR and LLVM tools are."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from clef.hypergraph.errors import ClefError

# These four read one another's output, so they must come from one release.
MATCHED_TOOLS = ("mlir-opt", "mlir-translate", "opt", "llc")
LINKER = "ld.lld"
# Debian appends the release to each name.
SUFFIXES = ("", "-19", "-22")


class MissingToolError(ClefError):
    """A tool or a library that native code needs is not installed."""


@dataclass(frozen=True)
class Tools:
    mlir_opt: Path
    mlir_translate: Path
    opt: Path
    llc: Path
    linker: Path


def find_tools() -> Tools:
    """Look in CLEF_TOOLS alone if it is set, and otherwise beside Python and then on PATH."""
    chosen = os.environ.get("CLEF_TOOLS")
    places = [chosen] if chosen else [str(Path(sys.executable).parent), os.environ.get("PATH", "")]
    candidates = [(place, suffix) for place in places for suffix in SUFFIXES]
    linkers = (shutil.which(LINKER + suffix, path=place) for place, suffix in candidates)
    linker = next(filter(None, linkers), None)

    shortfalls: list[list[str]] = []
    for place, suffix in candidates:
        found = {name: shutil.which(name + suffix, path=place) for name in MATCHED_TOOLS}
        found[LINKER] = linker
        missing = [name for name, path in found.items() if path is None]
        if not missing:
            return Tools(*(Path(path).absolute() for path in found.values() if path))
        shortfalls.append(missing)

    fewest = min(shortfalls, key=len)
    where = f"in CLEF_TOOLS ({chosen})" if chosen else "beside Python or on PATH"
    raise MissingToolError(
        f"cannot find {', '.join(fewest)} {where}. Native code needs MLIR 19 "
        "or 22: install conda-forge's mlir, llvm-tools, llvm-openmp and lld, or Debian's "
        "mlir-19-tools, llvm-19, libomp-19-dev and lld-19, or set CLEF_TOOLS to their folder"
    )
