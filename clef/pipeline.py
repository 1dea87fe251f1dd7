"""The stages of the compiler, in order. Each is a function of values, and can be called alone.

load -> saturate -> extract -> schedule -> emit -> (external tools)
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any

from clef import actors, launching, modules, realization, targets
from clef.emit import mlir
from clef.frontends.python.arguments import parameter_values, plain_function
from clef.frontends.python.program import Specialisation, load_function, load_script
from clef.hypergraph import canonical, cycles, storage
from clef.hypergraph.crossings import mark_crossings
from clef.hypergraph.errors import Location, MalformedGraphError, Refusal
from clef.hypergraph.estimate import Estimate, Estimator
from clef.hypergraph.extract import extraction
from clef.hypergraph.extract.extraction import Extraction
from clef.hypergraph.extract.problem import Problem
from clef.hypergraph.graph import PROGRAM, Hypergraph
from clef.hypergraph.headroom import headroom
from clef.hypergraph.modules import is_module
from clef.hypergraph.schedule import passes
from clef.hypergraph.schedule.gpu.passes import host_part, kernels_of
from clef.hypergraph.verifier import verify
from clef.marks import with_marks
from clef.options import Options
from clef.proofs import crossings
from clef.regions import RegionReport, describe_regions
from clef.saturate import assurance, saturation
from clef.saturate.engine import RuleError
from clef.saturate.files import rule_files
from clef.saturate.messages import Stop
from clef.saturate.saturation import Saturation
from clef.spine import CrossingReport, MachineReport, describe_crossings, describe_machines
from clef.toolchain import device, native
from clef.toolchain.cache import cached, code_digest
from clef.toolchain.modules import compile_main

if TYPE_CHECKING:
    from clef.hypergraph import nets
    from clef.proofs.nets import Certificate

__all__ = [
    "Compilation",
    "compile_graph",
    "digest",
    "emit",
    "extract",
    "load",
    "saturate",
    "schedule",
]

_DEFAULTS = Options()
_COMPILER = ("hypergraph/**/*.py", "emit/**/*.py", "proofs/**/*.py", "saturate/**/*.py", "*.py")


@headroom()
def load(path: Path | str, *, speculate: bool = True) -> Hypergraph:
    """A script, a net, Bril, Clef or MLIR; or a kernel file, specialised to its inputs."""
    from clef.corpora import Entry  # which `clef.jit` does not need

    if Entry("", Path(path)).is_mlir:
        return modules.load(Path(path))
    return with_marks(_loaded(Path(path), speculate=speculate))


def _loaded(path: Path, *, speculate: bool) -> Hypergraph:
    from clef.corpora import Entry, entry_for

    if Entry(path.stem, path).is_bril:
        from clef.frontends.bril import program, reading

        return verify(program.translate(reading.read(path)))
    if Entry(path.stem, path).is_clef:
        from clef.frontends.clef import checking
        from clef.frontends.clef.lowering.program import translate

        checked = checking.read(path)
        for warning in checked.warnings:
            logging.getLogger("clef").warning("%s", warning)
        return verify(translate(checked))
    if Entry(path.stem, path).is_net:
        from clef.frontends.nets.residue import program as residue

        net, certificate = runnable_net(path)
        return verify(residue.translate(net, certificate.holds))
    if path.suffix.lower() != ".py":
        known = ".py, .clef, .fs, .in, .hvm, .mlir, .bril and Bril's .json"
        cause = f"no front end reads this kind of file; they read {known}"
        raise Refusal(cause, Location(str(path)))
    case = entry_for(path).kernel()
    if case is None:
        return verify(load_script(path, speculate=speculate))
    function = plain_function(case.function)
    return specialise(
        function, parameter_values(function, case.inputs(), {}), speculate=speculate
    ).graph


@headroom()
def runnable_net(path: Path) -> "tuple[nets.Program, Certificate]":
    from clef.frontends.nets import hvm, inpla
    from clef.proofs.nets import certify

    is_book = path.suffix.lower() == ".hvm"
    net = hvm.read(path) if is_book else inpla.read(path)
    (certificate := certify(net.system)).require_runnable()
    if not is_book:
        inpla.require_terminating(net)
    return net, certificate


@headroom()
def specialise(
    function: FunctionType, values: Sequence[Any], *, speculate: bool = True
) -> Specialisation:
    specialisation = load_function(function, values, speculate=speculate)
    return replace(specialisation, graph=with_marks(verify(specialisation.graph)))


@headroom()
def saturate(graph: Hypergraph, options: Options = _DEFAULTS) -> Saturation:
    return saturation.saturate(recut(graph, options), options)


def recut(graph: Hypergraph, options: Options) -> Hypergraph:
    """No rule matches across the cut in a delay-free cycle, so the rules first see another cut."""
    if is_module(graph):
        modules.check_options(graph, options)
    if not cycles.needs_cuts(graph):
        return graph
    return extract(saturation.saturate(cycles.opened(graph, cut_readers=True), options))


def extract(saturated: Saturation, options: Options | None = None) -> Hypergraph:
    """By default, with the options that it was saturated with."""
    return extraction_of(saturated, options or saturated.options).graph


@headroom()
def extraction_of(saturated: Saturation, options: Options) -> Extraction:
    # Only `exact` and a user's extractor race the clock, so that the default is reproducible.
    seconds = math.inf if options.extractor == "greedy" else options.extraction_seconds
    try:
        found = extraction.extract(saturated.egraph, options.extractor, options.cost_model, seconds)
        verify(found.graph)
    except (MalformedGraphError, LookupError, TypeError, ValueError) as error:
        if not saturated.options.rules or options.plugins:
            raise
        raise RuleError(f"the rules made a term that is not well formed: {error}") from error
    return found._replace(graph=realization.realize(found.graph, options, targets.resolve(options)))


def schedule(graph: Hypergraph, options: Options = _DEFAULTS) -> Hypergraph:
    return schedule_of(graph, options)[0]


@headroom()
def schedule_of(
    graph: Hypergraph, options: Options
) -> tuple[Hypergraph, tuple[CrossingReport, ...]]:
    """The schedule, checked against the obligations of the crossing record; and that record."""
    actors.verdict(graph)
    marked, record = mark_crossings(graph)
    scheduled = verify(passes.schedule(marked, targets.resolve(options)))
    crossed = describe_crossings(marked, record, crossings.check(marked, scheduled))
    return scheduled, (*crossed, *actors.replies(graph))


@headroom()
def emit(graph: Hypergraph) -> str:
    return modules.tidied(graph, mlir.emit(graph)) if is_module(graph) else mlir.emit(graph)


@headroom()
def digest(path: Path | str) -> str:
    """The hash of a program's canonical form, in which nothing rests on a first call's values."""
    return canonical.digest(load(path, speculate=False))


def check_options(options: Options) -> list[str]:
    """Raise what would fail every program, and return the warnings about the user's rules."""
    targets.resolve(options)
    if not (options.rules or options.without):
        return []
    files = rule_files(options.rules)
    assurance.load(files, options.without)
    return [] if options.unchecked else assurance.doubts(files, options.without)


@dataclass(frozen=True)
class Compilation:
    source: Hypergraph
    extracted: Hypergraph
    scheduled: Hypergraph
    mlir: str
    stop: Stop
    iterations: int
    nodes: int
    rule_matches: dict[str, int]
    cost_before: float
    cost_after: float
    work: float
    span: float
    regions: tuple[RegionReport, ...]
    seconds: dict[str, float]
    problem: Problem
    optimal: bool
    crossings: tuple[CrossingReport, ...]
    machines: tuple[MachineReport, ...]
    rule_seconds: dict[str, float]
    growth: tuple[tuple[int, ...], ...]


# A command asks for one compilation to report on and again to run, so the last one is kept.
_last = threading.local()


@headroom()
def compile_graph(graph: Hypergraph, options: Options = _DEFAULTS) -> Compilation:
    return _compiled(graph, options, _key(graph, options))


def _compiled(graph: Hypergraph, options: Options, key: list[str]) -> Compilation:
    if options.plugins:
        return _run_stages(graph, options)
    if getattr(_last, "key", None) != (key, graph.hints):
        _last.compilation, _last.key = _run_stages(graph, options), (key, graph.hints)
    compilation: Compilation = _last.compilation
    return compilation


def _deepest(graph: Hypergraph) -> Location | None:
    level, found = [op for each in graph.functions for op in each.body.ops], None
    while level:
        found = next((op.location for op in level if op.location.line), found)
        level = [inner for op in level for region in op.regions for inner in region.ops]
    return found


def _run_stages(graph: Hypergraph, options: Options) -> Compilation:
    seconds: dict[str, float] = {}

    def timed[T](stage: Callable[..., T], *inputs: object, name: str = "") -> T:
        start = time.perf_counter()
        try:
            output = stage(*inputs)
        except RecursionError:
            raise Refusal("branches or loops are nested too deeply", _deepest(graph)) from None
        seconds[name or stage.__name__] = time.perf_counter() - start
        return output

    saturated = timed(saturate, graph, options)
    extracted, problem, _, optimal = timed(extraction_of, saturated, options, name="extract")
    scheduled, crossed = timed(schedule_of, extracted, options, name="schedule")
    text = timed(emit, scheduled)
    after = _estimate(extracted)
    return Compilation(
        graph,
        extracted,
        scheduled,
        text,
        saturated.stop,
        saturated.iterations,
        saturated.nodes,
        saturated.rule_matches,
        # Inlining and counting show work that the source hides, so both costs are taken after them.
        _estimate(saturated.egraph.graph).cost,
        after.cost,
        after.cost,
        after.span,
        describe_regions(saturated.egraph, extracted, scheduled),
        seconds,
        problem,
        optimal,
        crossed,
        describe_machines(extracted, scheduled),
        saturated.rule_seconds,
        saturated.growth,
    )


def _estimate(graph: Hypergraph) -> Estimate:
    if is_module(graph):
        totals = (Estimator(graph, each, ()).total for each in cycles.opened(graph).functions)
        return Estimate(*map(sum, zip(*totals, strict=True)))
    return Estimator(graph, graph.function(PROGRAM), graph.hints).total


def _key(graph: Hypergraph, options: Options) -> list[str]:
    """All that the emitted text depends on, but for the hints, which never change its meaning."""
    return [
        storage.dumps(replace(graph, hints=())),
        repr(rule_files(options.rules)),
        options.model_dump_json(exclude={"extractor", "cost_model"}),
        options.extractor if isinstance(options.extractor, str) else "",
        repr(targets.resolve(options)),
        code_digest(_COMPILER, ("egglog",)),
    ]


@headroom()
def _built(
    graph: Hypergraph, options: Options, suffix: str, link: Callable[[Compilation, Path], None]
) -> Path:
    key = _key(graph, options)
    # What a plug-in does has no key, so the text that it led to stands for it.
    plugged = _compiled(graph, options, key) if options.plugins else None

    def build(path: Path) -> bool:
        compilation = plugged or _compiled(graph, options, key)
        link(compilation, path)
        # Another run may get further before a backstop fires.
        is_cut_short = options.extractor == "exact" and not compilation.optimal
        return compilation.stop not in ("time", "memory") and not is_cut_short

    return cached([*key, plugged.mlir] if plugged else key, suffix, build)


def library(graph: Hypergraph, options: Options) -> Path:
    """One that launches kernels needs a `launching.Launcher`."""

    def link(compilation: Compilation, path: Path) -> None:
        target, scheduled = targets.resolve(options), _for_a_host(compilation, options)
        launches = bool(kernels_of(scheduled))
        text = emit(host_part(scheduled)) if launches else compilation.mlir
        native.compile_library(text, path, target.processor, launches=launches)

    return _built(graph, options, ".so", link)


def executable(graph: Hypergraph, options: Options) -> Path:
    if is_module(graph) and modules.simulation(graph):
        rewritten = modules.simulation(compile_graph(graph, options).extracted)
        assert rewritten
        graph = rewritten

    def link(compilation: Compilation, path: Path) -> None:
        if is_module(graph):
            return compile_main(compilation.mlir, path, targets.resolve(options).processor)
        if kernels_of(_for_a_host(compilation, options)):
            raise launching.DeviceError(
                "only `clef.jit` and kernel files launch kernels; `--interpret` runs this program's"
            )
        native.compile_executable(compilation.mlir, path, targets.resolve(options).processor)
        return None

    return _built(graph, options, ".exe", link)


def device_code(graph: Hypergraph, options: Options) -> str:
    """The PTX or the AMD ISA of its kernels, if it has any."""

    def link(compilation: Compilation, path: Path) -> None:
        gpu, kernels = targets.resolve(options).gpu, kernels_of(compilation.scheduled)
        text = emit(replace(compilation.scheduled, functions=kernels))
        path.write_text(device.assembly(text, gpu.dialect, gpu.chip) if gpu and kernels else "")

    return _built(graph, options, ".s", link).read_text()


def _for_a_host(compilation: Compilation, options: Options) -> Hypergraph:
    scheduled, gpu = compilation.scheduled, targets.resolve(options).gpu
    if any(op.name.startswith("aie.") for op in scheduled.walk()):
        raise launching.refusal("an array of tiles")
    if gpu and gpu.dialect != "nvvm" and kernels_of(scheduled):
        raise launching.refusal("an AMD GPU")
    return scheduled
