"""The files that a program needs beside its own."""

import ast
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from clef.corpora import npbench
from clef.corpora.entry import Entry
from clef.frontends.nets import inpla
from clef.frontends.python.source import read_file
from clef.hypergraph.errors import ClefError


def files_of(entry: Entry) -> dict[str, Path]:
    """Each file, under the absolute path at which the program looks for it.

    Files that Python code opens for itself cannot be known.
    """
    paths, files = [entry.path], {}
    if entry.description:
        paths.append(entry.description)
        with suppress(ClefError):
            benchmark = npbench.read(entry.description)
            paths.append(benchmark.path.with_stem(benchmark.description.module_name))
    elif entry.is_bril:
        paths.append(entry.path.with_suffix(".out"))
    elif entry.path.suffix.lower() == ".in" and entry.path.is_file():
        paths = inpla.files_read(entry.path)
    for path in filter(Path.is_file, paths):
        files[os.path.abspath(path)] = path
        if path.suffix.lower() == ".py":
            # Python imports from the folder of a link's target.
            real = path.resolve()
            for module in _imported(real):
                files[os.path.abspath(path.parent / module.relative_to(real.parent))] = module
    return files


def _imported(script: Path) -> set[Path]:
    """The modules in or under its folder that it may import, directly or not."""
    found, pending = {script}, [script]
    while pending:
        for module in _candidates(pending.pop(), script.parent):
            if module not in found and module.is_relative_to(script.parent) and module.is_file():
                found.add(module)
                pending.append(module)
    return found - {script}


def _candidates(module: Path, top: Path) -> Iterator[Path]:
    try:
        tree = read_file(module).tree
    except ClefError:
        return  # Its job gives the refusal.
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
        for alias in node.names:
            place = module.parents[min(level, len(module.parents)) - 1] if level else top
            for part in filter(None, f"{package}.{alias.name}".split(".")):
                yield from (place / f"{part}.py", (place := place / part) / "__init__.py")
