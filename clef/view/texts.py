"""The source files and the MLIR as rows, each with the place that it stands for."""

import json
import linecache
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from clef.emit import mlir
from clef.emit.syntax import quoted
from clef.hypergraph.drawing.outline import Row
from clef.hypergraph.errors import PRELUDE, Location
from clef.hypergraph.graph import NOWHERE, PROGRAM, Hypergraph, Op, Region
from clef.hypergraph.modules import is_module
from clef.pipeline import Compilation

_LIBRARY = Path(__file__).parent.parent / "frontends" / "clef" / "prelude"
_PLACE = r'("(?:[^"\\]|\\.)*"):(\d{1,10}):\d+'
_ALIAS, _DEEPEST_ALIAS = r"#[\w.$-]+", 4
_EMITTED_PLACE = re.compile(rf" loc\({_PLACE}\)$")


def files_of(compilation: Compilation, main: str) -> list[str]:
    """Those that operations come from, with the program's own first."""
    graphs = compilation.source, compilation.extracted, compilation.scheduled
    files = {op.location.file for graph in graphs for op in graph.walk()} - {""}
    # A kernel file is imported by its full path.
    main = min((each for each in files if _is_same(each, main)), default=main)
    return [main, *sorted(files - {main}, key=lambda each: (each.startswith(PRELUDE), each))]


def _is_same(file: str, other: str) -> bool:
    return file == other or ("\0" not in file and Path(file).resolve() == Path(other).resolve())


def sources_of(graph: Hypergraph, files: list[str]) -> dict[str, list[Row]]:
    """Of those files that have a text."""
    if is_module(graph):
        # Its `loc`s may name any file at all, and a page must not give one away.
        return {files[0]: [*_module_source(graph.function(PROGRAM).attributes["source"], files[0])]}
    sources = {file: _source(file) for file in files}
    return {file: rows for file, rows in sources.items() if rows or file == files[0]}


def _source(file: str) -> list[Row]:
    """It is read as its front end reads it, so that the lines have the same numbers."""
    path = _LIBRARY / file.removeprefix(PRELUDE) if file.startswith(PRELUDE) else Path(file)
    if path.suffix.lower() == ".py" or (file in linecache.cache and not path.is_file()):
        linecache.checkcache(file)
        return _rows("".join(linecache.getlines(file)), file)
    if not path.is_file():
        return []
    rows = _rows(text := path.read_text("utf-8-sig", "surrogateescape"), file)
    return _bril_rows(path, text, rows) if path.suffix.lower() == ".json" else rows


def _rows(text: str, file: str) -> list[Row]:
    lines = text.removesuffix("\n").split("\n") if text else []
    return [Row(line.removesuffix("\r"), Location(file, at)) for at, line in enumerate(lines, 1)]


def _bril_rows(path: Path, text: str, rows: list[Row]) -> list[Row]:
    """If its places are not its own lines, but those of `pos` or of a count: a row for each."""
    from clef.frontends.bril.reading import read

    procedures, listed = read(path).procedures, []
    for function in json.loads(text, parse_int=_integer)["functions"]:
        procedure, body = procedures[function["name"]], function.pop("instrs", [])
        listed.append(Row(json.dumps(function, ensure_ascii=False), procedure.location))
        for given, instruction in zip(body, procedure.body, strict=True):
            listed.append(Row("  " + json.dumps(given, ensure_ascii=False), instruction.location))
    places = (each.location for each in listed)
    is_own = all(n <= len(rows) and rows[n - 1].text[at - 1 : at] == "{" for _, n, at in places)
    return rows if is_own else listed


def _integer(digits: str) -> int | str:
    # Python refuses to convert very many digits, and a float's literal may have them.
    return int(digits) if len(digits) < 100 else digits


def _module_source(text: str, file: str) -> Iterator[Row]:
    """An operation that states its place is known by that, and not by its own line."""
    from clef.frontends.mlir.generic import unquoted

    aliases = dict(re.findall(rf"^({_ALIAS}) = loc(\(.*)", text, re.MULTILINE))
    for row in _rows(text, file):
        stated = "" if row.text.startswith("#") else row.text.partition(" loc(")[2]
        for _ in range(_DEEPEST_ALIAS):
            stated = re.sub(_ALIAS, lambda name: aliases.get(name[0], ""), stated, count=1)
        if (found := re.search(_PLACE, stated)) and found[1] != '"-"':
            row = Row(row.text, Location(unquoted(found[1]), int(found[2])))
        yield row


def mlir_of(compilation: Compilation, files: list[str]) -> list[Row]:
    lines = compilation.mlir.removesuffix("\n").split("\n")
    if is_module(compilation.scheduled):
        known = _module_places(compilation.scheduled, compilation.mlir)
        return [Row(line, known.get(at, NOWHERE)) for at, line in enumerate(lines, 1)]
    names, places = {quoted(each): each for each in files}, list[Location]()
    unclosed: list[list[int]] = []
    for at, line in enumerate(lines):
        found = _EMITTED_PLACE.search(line, max(line.rfind(' loc("'), 0))
        is_known = found and found[1] in names
        places.append(Location(names[found[1]], int(found[2])) if found and is_known else NOWHERE)
        # An operation with regions has its place only after the last of them.
        closes = line.lstrip().startswith("}") and unclosed
        own = [*(unclosed.pop() if closes else ()), at]
        if line.endswith("{"):
            unclosed.append(own)
        else:
            for each in own:
                places[each] = places[at]
    return [*map(Row, lines, places)]


def _module_places(scheduled: Hypergraph, text: str) -> dict[int, Location]:
    """A module is written with no places, by MLIR's printer.

    So the emitter's text is parsed too, with a comment around each operation, and the two trees
    of operations are paired.
    """
    from clef.frontends.mlir.reading import read

    places: list[Location] = []

    def marked(region: Region) -> Region:
        return replace(region, ops=tuple(map(mark, region.ops)))

    def mark(op: Op) -> Op:
        places.append(op.location)
        text = f"// clef {len(places) - 1}\n{op.attributes['text']}\n// clef end\n"
        return replace(op, attributes={"text": text}, regions=tuple(map(marked, op.regions)))

    functions = tuple(replace(each, body=marked(each.body)) for each in scheduled.functions)
    raw, enclosing, of_line = mlir.emit(replace(scheduled, functions=functions)), [NOWHERE], []
    for line in raw.split("\n"):
        if line == "// clef end":
            enclosing.pop()
        elif found := re.fullmatch(r"// clef (\d+)", line):
            enclosing.append(places[int(found[1])])
        of_line.append(enclosing[-1])
    pairs = [*zip(read(text, "")[0].walk(), read(raw, "")[0].walk(), strict=True)]
    return {final.location.line: of_line[own.location.line - 1] for final, own in reversed(pairs)}
