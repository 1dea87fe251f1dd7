"""Reading Python source, from a file or from a live function."""

import ast
import inspect
import warnings
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path
from types import FunctionType

from clef.hypergraph.errors import Location, Refusal


@dataclass(frozen=True, eq=False)
class SourceFile:
    name: str
    lines: list[str]
    tree: ast.Module

    def locate(self, node: ast.AST) -> Location:
        line, offset = getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
        text = self.lines[line - 1] if line else ""
        # `ast` counts bytes, and people count characters.
        column = offset if text.isascii() else len(text.encode()[:offset].decode())
        return Location(self.name, line, column + 1 if line else 0)


@lru_cache(maxsize=64)
def _parse(name: str, text: str) -> SourceFile:
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            tree = ast.parse(text, name)
            # The parser alone accepts `break` outside a loop, and the like.
            compile(text, name, "exec", dont_inherit=True)
    except SyntaxError as error:
        place = Location(name, error.lineno or 0, error.offset or 0)
        raise Refusal(f"syntax error: {error.msg}", place) from None
    except (RecursionError, MemoryError):
        raise Refusal("the source is nested too deeply", Location(name)) from None
    return SourceFile(name, text.split("\n"), tree)


def read_file(path: Path) -> SourceFile:
    try:
        return _parse(str(path), decode_source(path.read_bytes()))
    except OSError as error:
        raise Refusal(f"cannot read the file: {error.strerror}", Location(str(path))) from None
    except (SyntaxError, UnicodeDecodeError) as error:
        raise Refusal(f"cannot decode the file: {error}", Location(str(path))) from None


def read_function(function: FunctionType) -> tuple[SourceFile, ast.FunctionDef | ast.Lambda]:
    code = function.__code__
    place = Location(code.co_filename, code.co_firstlineno)
    try:
        lines, _ = inspect.findsource(code)
    except OSError:
        raise Refusal(f"the source of {code.co_name} is not in a file", place) from None
    source = _parse(code.co_filename, "".join(lines))
    found = _definitions(source).get((code.co_name, code.co_firstlineno), [])
    if len(found) > 1:
        raise Refusal("several lambdas share this line; give each its own", place)
    if not found:
        raise Refusal(f"{code.co_name} is not a plain function, or its file has changed", place)
    return source, found[0]


@lru_cache(maxsize=64)
def _definitions(source: SourceFile) -> dict[tuple[str, int], list[ast.FunctionDef | ast.Lambda]]:
    found: dict[tuple[str, int], list[ast.FunctionDef | ast.Lambda]] = {}
    for node in ast.walk(source.tree):
        if isinstance(node, ast.FunctionDef):
            line = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            found.setdefault((node.name, line), []).append(node)
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
    return found
