"""Reading Python source, from a file or from a live function."""

import ast
import dis
import inspect
import os
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, FunctionType

from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.inputs import read_bytes
from clef.hypergraph.limits import SOURCE_BYTES

_IDLE = ("NOP", "PUSH_NULL", "EXTENDED_ARG")


@dataclass(frozen=True, eq=False)
class SourceFile:
    name: str
    lines: list[str]
    tree: ast.Module
    code: CodeType

    def locate(self, node: ast.AST) -> Location:
        line, offset = getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
        text = self.lines[line - 1] if line else ""
        # `ast` counts bytes, and people count characters.
        column = offset if text.isascii() else len(text.encode()[:offset].decode())
        return Location(self.name, line, column + 1 if line else 0)


@lru_cache(maxsize=64)
def _parse(name: str, content: str | bytes) -> SourceFile:
    """Given bytes, the parser handles a BOM, CRLF and a coding line as `python FILE` does."""
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            tree = ast.parse(content, name)
            # The parser alone accepts `break` outside a loop, and the like.
            code = compile(content, name, "exec", dont_inherit=True)
        text = content if isinstance(content, str) else decode_source(content)
    except SyntaxError as error:
        place = Location(name, error.lineno or 0, max(error.offset or 0, 0))
        raise Refusal(f"syntax error: {error.msg}", place) from None
    except UnicodeError as error:
        raise Refusal(f"cannot decode the file: {error}", Location(name)) from None
    except (RecursionError, MemoryError):
        cause = "the source is nested too deeply for Python's own parser"
        raise Refusal(cause, Location(name)) from None
    return SourceFile(name, text.split("\n"), tree, code)


def read_file(path: Path) -> SourceFile:
    return _parse(str(path), read_bytes(path, SOURCE_BYTES))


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
    # Other loaders, such as pytest's, rewrite what they compile. `runpy` and `exec` have none.
    loader = function.__globals__.get("__loader__")
    is_as_written = type(loader) is SourceFileLoader if loader else os.path.isfile(source.name)
    if is_as_written and not _has_code(source, code):
        cause = f"the file of {code.co_name} has changed since it was imported; reload its module"
        raise Refusal(cause, place)
    return source, found[0]


def _has_code(source: SourceFile, live: CodeType) -> bool:
    found = _codes(source).get((live.co_name, live.co_firstlineno), [])
    return any(each == live or [*_meaning(each)] == [*_meaning(live)] for each in found)


@lru_cache(maxsize=64)
def _codes(source: SourceFile) -> dict[tuple[str, int], list[CodeType]]:
    found: dict[tuple[str, int], list[CodeType]] = {}
    pending = [source.code]
    while pending:
        code = pending.pop()
        found.setdefault((code.co_name, code.co_firstlineno), []).append(code)
        pending += (each for each in code.co_consts if isinstance(each, CodeType))
    return found


def _meaning(code: CodeType) -> Iterator[object]:
    """Without its layout, or the form of a call, which depends on what else the file imports."""
    yield code.co_varnames, code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    steps = [each for each in dis.get_instructions(code) if each.opname not in _IDLE]
    offsets = [each.offset for each in steps]
    for step in steps:
        yield step.opname
        if isinstance(step.argval, CodeType):
            yield from _meaning(step.argval)
        else:
            is_jump = step.opcode in dis.hasjrel
            yield bisect_left(offsets, step.argval) if is_jump else repr(step.argval)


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
