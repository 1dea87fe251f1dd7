"""A script or a kernel file, as every command loads it and reports on it."""

import contextlib
import hashlib
import re
import sys
from dataclasses import dataclass

from clef import pipeline, targets
from clef.corpora import Entry, KernelCase
from clef.hypergraph.graph import Hypergraph
from clef.kernel import Kernel
from clef.options import Options
from clef.report.models import ProgramReport
from clef.spine import strands

# In MLIR text: an operation's place, the place that starts a message, and a message's own hash.
_PLACES = re.compile(r' loc\("[^"]*":\d+:\d+\)|(?<=\(")[^"]*?:\d+:\d+: |(?<=@text\.)\w+')


@dataclass(frozen=True)
class Program:
    entry: Entry
    case: KernelCase | None  # None for a script
    graph: Hypergraph


def load_program(entry: Entry, options: Options) -> Program:
    # Importing a kernel file runs it, and what it prints then is not a result.
    with contextlib.redirect_stdout(sys.stderr):
        case = entry.kernel()
        if case is None:
            return Program(entry, None, pipeline.load(entry.path))
        return Program(entry, case, Kernel(case.function, options).graph(*case.inputs()))


def figures(entry: Entry, compilation: pipeline.Compilation, options: Options) -> ProgramReport:
    return ProgramReport(name=entry.name, path=str(entry.path), status="ok").replace(
        stop=compilation.stop,
        iterations=compilation.iterations,
        nodes=compilation.nodes,
        seconds=sum(compilation.seconds.values()),
        stage_seconds=compilation.seconds,
        cost_before=compilation.cost_before,
        cost_after=compilation.cost_after,
        work=compilation.work,
        span=compilation.span,
        rule_matches=compilation.rule_matches,
        regions=compilation.regions,
        crossings=compilation.crossings,
        strands=strands(compilation.crossings),
        machines=compilation.machines,
        optimal=compilation.optimal,
        rule_seconds=compilation.rule_seconds,
        growth=compilation.growth,
        code=code_digest(compilation.mlir, options),
    )


def code_digest(mlir: str, options: Options) -> str:
    """Equal for programs that differ only in where their source lies."""
    lines = _PLACES.sub("", mlir).splitlines()
    texts = sorted(line for line in lines if "constant @text." in line)
    code = (line for line in lines if "constant @text." not in line)
    processor = targets.resolve(options).processor  # LLVM is told of it, and the text is not
    return hashlib.sha256("\n".join([processor, *texts, *code]).encode()).hexdigest()[:16]
