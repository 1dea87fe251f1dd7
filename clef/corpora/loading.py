"""Importing a corpus file, with every failure turned into a refusal."""

import hashlib
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from clef.frontends.python.source import read_file
from clef.hypergraph.errors import Location, Refusal


def import_file(path: Path) -> ModuleType:
    """Run a file as a new module. No bytecode is written beside it."""
    tree = read_file(path).tree
    absolute = path.resolve()
    module = ModuleType("clef_corpus_" + hashlib.sha256(bytes(absolute)).hexdigest()[:16])
    module.__file__ = str(absolute)
    sys.modules[module.__name__] = module
    with refusing("importing the file", path), _siblings_importable(absolute.parent):
        exec(compile(tree, module.__file__, "exec", dont_inherit=True), module.__dict__)
    return module


def import_function(path: Path, name: str) -> Callable[..., Any]:
    return function_in(import_file(path), name, path)


def function_in(module: ModuleType, name: str, path: Path) -> Callable[..., Any]:
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise Refusal(f"`{name}` is not a function of this file", Location(str(path)))
    return function


@contextmanager
def refusing(activity: str, path: Path) -> Iterator[None]:
    """Report what the code of `path` raises at its innermost line in that file."""
    try:
        yield
    except Refusal:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename == str(path.resolve())]
        place = (own[-1].lineno or 0, (own[-1].colno or 0) + 1) if own else (0, 0)
        message = f"{activity} raised {type(error).__name__}: {error}"
        raise Refusal(message, Location(str(path), *place)) from error


@contextmanager
def _siblings_importable(folder: Path) -> Iterator[None]:
    known = set(sys.modules)
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        # Another folder of the corpus may have a different module or package of the same name.
        new = set(sys.modules) - known
        own = {name for name in new if _lies_in(folder, sys.modules[name])}
        for name in new:
            if name.partition(".")[0] in own:
                del sys.modules[name]
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = setting


def _lies_in(folder: Path, module: ModuleType) -> bool:
    spec = getattr(module, "__spec__", None)
    places = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return any(place and Path(place).parent == folder for place in places)
