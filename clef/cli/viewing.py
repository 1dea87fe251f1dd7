"""`clef view`: a page or a picture of a program."""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

from clef import pipeline
from clef.cli import exits, flags
from clef.cli.compiling import mention_limit
from clef.cli.outputs import write_whole
from clef.cli.program import load_program
from clef.corpora import entry_for
from clef.hypergraph.drawing.layout import find_dot
from clef.hypergraph.drawing.picture import dot_of, svg_of
from clef.hypergraph.errors import ClefError, Location
from clef.hypergraph.graph import Hypergraph
from clef.options import Options
from clef.view.page import page_of
from clef.view.stages import STAGES, Stage, stage_of

# A name with no extension may be a device, such as /dev/stdout.
_FORMATS = {"": "html", ".html": "html", ".htm": "html", ".svg": "svg", ".dot": "dot", ".gv": "dot"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="PAGE.html",
        help="the page; or one hypergraph, if the name ends in .svg or .dot",
    )
    add("--stage", choices=STAGES, help="the hypergraph for .svg or .dot (default: extracted)")
    add("--unfold", action="store_true", help="draw every operation, however long that takes")
    flags.add_compile_options(parser)


def view(arguments: argparse.Namespace) -> int:
    """Write a page with a program's source, hypergraphs, schedule and MLIR side by side."""
    output: Path = arguments.output
    _keep(output, [arguments.file, *arguments.rules, arguments.target])
    if not (kind := _FORMATS.get(output.suffix.lower())):
        raise ClefError("the output must end in .html, .svg or .dot", Location(str(output)))
    if kind == "html" and arguments.stage:
        raise ClefError("a page has every stage; --stage is for an output in .svg or .dot")
    if kind != "dot":
        find_dot()
    options = flags.compile_options(arguments)
    graph = load_program(entry_for(arguments.file), options).graph
    _keep(output, {op.location.file for op in graph.walk()})
    if kind == "html":
        text = page_of(_compiled(graph, options), arguments.file, unfold=arguments.unfold).html
    else:
        stage = Stage(graph, {})
        if arguments.stage != "source":
            stage = stage_of(_compiled(graph, options), arguments.stage or "extracted")
        text = dot_of(*stage, unfold=arguments.unfold)
    write_whole(output, svg_of(text) if kind == "svg" else text)
    return exits.SUCCESS


def _keep(output: Path, sources: Iterable[Path | str]) -> None:
    if output.is_file() and any(os.path.isfile(e) and output.samefile(e) for e in sources):
        raise ClefError("the output would replace the source", Location(str(output)))


def _compiled(graph: Hypergraph, options: Options) -> pipeline.Compilation:
    compilation = pipeline.compile_graph(graph, options)
    mention_limit(compilation.stop)
    return compilation
