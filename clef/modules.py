"""What is particular to a module of MLIR on its way through the pipeline.

The front end is imported only when there is one.
"""

from pathlib import Path

from clef import targets
from clef.hypergraph.errors import ClefError, Location, Refusal
from clef.hypergraph.graph import PROGRAM, Hypergraph
from clef.hypergraph.modules import KEPT
from clef.hypergraph.verifier import verify
from clef.options import Options
from clef.toolchain.cache import cached
from clef.toolchain.modules import compile_main


def load(path: Path) -> Hypergraph:
    from clef.frontends.mlir import program, reading

    source = reading.source_of(path)
    return verify(program.translate(*reading.read(source, str(path)), source, str(path)))


def place_of(graph: Hypergraph) -> Location:
    return Location(graph.function(PROGRAM).attributes["file"])


def tidied(graph: Hypergraph, text: str) -> str:
    from clef.frontends.mlir import reading

    return reading.tidied(text, place_of(graph).file, graph.function(PROGRAM).attributes["generic"])


def check_options(graph: Hypergraph, options: Options) -> None:
    target = targets.resolve(options)
    if options.realize or target.gpu or target.tiles:
        cause = "MLIR is written back at its own level, so it takes no realization and no device"
        raise ClefError(cause, place_of(graph))


def _has_main(graph: Hypergraph) -> bool:
    kept = (op.attributes for op in graph.function(PROGRAM).body.ops if op.name == KEPT)
    return any(
        each["name"].endswith(".func") and 'sym_name = "main"' in each["text"].partition("\n")[0]
        for each in kept
    )


def simulation(graph: Hypergraph) -> Hypergraph | None:
    """The script that runs the module's circuit, or None if it has a `main`."""
    from clef.frontends.mlir import simulation

    if _has_main(graph):
        return None
    if not (top := simulation.top_circuit(graph)):
        raise Refusal("there is no `main` and no `hw.module` to run", place_of(graph))
    return verify(simulation.script(graph, top))


def can_run(graph: Hypergraph) -> bool:
    try:
        simulation(graph)
    except Refusal:
        return False
    return True


def source_executable(graph: Hypergraph) -> Path:
    """As the tools compile it with no help of ours."""
    source = graph.function(PROGRAM).attributes["source"]

    def build(path: Path) -> bool:
        compile_main(tidied(graph, source), path)
        return True

    return cached([source], ".exe", build)
