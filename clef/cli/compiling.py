"""The subcommands that take one program."""

import argparse
import contextlib
import io
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from clef import pipeline, targets
from clef.cli import exits, flags
from clef.cli.execution import evaluate_clef, interpret_circuit, native_environment, reduce_net
from clef.cli.outputs import write_whole
from clef.cli.program import Program, figures, load_program
from clef.corpora import entry_for
from clef.explanation import explanation
from clef.frontends.bril.evaluation import evaluate
from clef.frontends.bril.program import command_line_of
from clef.frontends.bril.reading import read
from clef.hypergraph.errors import ClefError, Location, Refusal
from clef.hypergraph.interpreter import run_script
from clef.hypergraph.printer import show
from clef.kernel import Kernel
from clef.options import Options
from clef.report.table import statistics_lines
from clef.spine import spine_lines
from clef.toolchain.cache import cached

STAGES = ("source", "extracted", "scheduled", "mlir", "device")
LIMIT_FLAGS = {
    "iterations": "--max-iterations",
    "nodes": "--max-nodes",
    "time": "--max-seconds",
    "memory": "--max-megabytes",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    command, add = parser.get_default("command"), parser.add_argument
    if command is emit:
        add(
            "file",
            type=Path,
            metavar="FILE",
            nargs="?",
            default="-",
            help="by default, MLIR on standard input",
        )
    else:
        add("file", type=Path, metavar="FILE")
    if command is run:
        parser.epilog = "Words after `--` are the program's arguments."
        flags.add_threads(parser)
        add("--interpret", action="store_true", help="use the reference interpreter")
        add("--stats", action="store_true", help="print figures to standard error")
    elif command is build:
        add("-o", "--output", type=Path, required=True, metavar="EXE")
    elif command is emit:
        add("--stage", choices=STAGES, default="mlir", help="default: %(default)s")
    if command is not digest:
        flags.add_compile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Compile a program and run it."""
    options = flags.compile_options(arguments)
    program = load_program(entry_for(arguments.file), options)
    if arguments.stats:
        compilation = pipeline.compile_graph(program.graph, options)
        lines = statistics_lines(figures(program.entry, compilation, options))
        lines += spine_lines(compilation.machines, compilation.crossings)
        print(*lines, sep="\n", file=sys.stderr)
    if program.case is not None:
        return _run_kernel(program, options, arguments)
    if arguments.interpret and program.entry.is_mlir:
        words = arguments.program_arguments
        return interpret_circuit(program.graph, words, sys.stdin.buffer, sys.stdout, sys.stderr)
    if arguments.interpret and _has_devices(options):
        scheduled = pipeline.compile_graph(program.graph, options).scheduled
        return run_script(scheduled, sys.stdout, sys.stderr, arguments.program_arguments)
    if arguments.interpret and program.entry.is_bril:
        return _evaluate_bril(arguments.file, arguments.program_arguments)
    if arguments.interpret and program.entry.is_clef:
        streams = sys.stdin.buffer, sys.stdout.buffer, sys.stderr.buffer
        return evaluate_clef(arguments.file, arguments.program_arguments, *streams)
    if arguments.interpret and program.entry.is_net:
        return reduce_net(arguments.file, sys.stdout, sys.stderr, statistics=arguments.stats)
    if arguments.interpret:
        return run_script(program.graph, sys.stdout, sys.stderr)

    command = [_executable(program, options), *arguments.program_arguments]
    environment = native_environment(arguments.threads) | (
        {"CLEF_STATS": "1"} if arguments.stats else {}
    )
    status = subprocess.run(command, env=environment).returncode
    if status >= 0:
        return status
    print(f"clef: {arguments.file} {exits.describe_ending(status)}", file=sys.stderr)
    return exits.status_for_signal(-status)


def build(arguments: argparse.Namespace) -> int:
    """Compile any program but a kernel to a stand-alone executable."""
    options = flags.compile_options(arguments)
    program = load_program(entry_for(arguments.file), options)
    if program.case is not None:
        message = "a kernel file has no main program to build; use `clef run` or `clef.jit`"
        raise Refusal(message, Location(str(arguments.file)))
    if arguments.output.exists() and arguments.output.samefile(arguments.file):
        raise ClefError("the output would replace the source", Location(str(arguments.output)))
    write_whole(arguments.output, _executable(program, options).read_bytes(), executable=True)
    return exits.SUCCESS


def emit(arguments: argparse.Namespace) -> int:
    """Print a program's MLIR, or its hypergraph at an earlier stage."""
    options = flags.compile_options(arguments)
    graph = load_program(entry_for(arguments.file), options).graph
    if arguments.stage == "source":
        text = show(graph)
    elif arguments.stage == "device":
        if not (text := pipeline.device_code(graph, options)):
            message = "no site is on a GPU; see `--target nvvm`, `--realize gpu` and `clef explain`"
            raise ClefError(message, Location(str(arguments.file)))
    else:
        compilation = pipeline.compile_graph(graph, options)
        mention_limit(compilation.stop)
        stage = arguments.stage
        text = compilation.mlir if stage == "mlir" else show(getattr(compilation, stage))
    print(text.removesuffix("\n"))
    return exits.SUCCESS


def explain(arguments: argparse.Namespace) -> int:
    """Print each region's shape and realization, why, and the rules that led there."""
    options = flags.compile_options(arguments)
    graph = load_program(entry_for(arguments.file), options).graph
    text, stop = explanation(graph, options)
    mention_limit(stop)
    print(text)
    return exits.SUCCESS


def digest(arguments: argparse.Namespace) -> int:
    """Print the digest of a program's canonical hypergraph."""
    with contextlib.redirect_stdout(sys.stderr):
        text = pipeline.digest(arguments.file)
    print(text)
    return exits.SUCCESS


def _has_devices(options: Options) -> bool:
    target = targets.resolve(options)
    return bool(target.gpu or target.tiles)


def _evaluate_bril(path: Path, words: Sequence[str]) -> int:
    """Unlike the hypergraph, the source knows of leaks and of memory that was never set."""
    program = read(path)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as native code writes, in any locale
    ending = evaluate(program, command_line_of(program).values(words), sys.stdout)
    if ending.error:
        print(ending.error, file=sys.stderr)
    return ending.status


def _run_kernel(program: Program, options: Options, arguments: argparse.Namespace) -> int:
    assert program.case is not None
    if arguments.program_arguments:
        message = "a kernel file takes its arguments from inputs(), not from the command line"
        raise ClefError(message, Location(str(arguments.file)))
    kernel = Kernel(program.case.function, options, arguments.threads)
    if not arguments.interpret:
        mention_limit(pipeline.compile_graph(program.graph, options).stop)
    inputs = program.case.inputs()
    stage: Literal["source", "scheduled"] = "scheduled" if _has_devices(options) else "source"
    try:
        result = kernel.interpret(*inputs, stage=stage) if arguments.interpret else kernel(*inputs)
    except (ClefError, OSError):
        raise
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return 1  # as Python exits after an uncaught exception
    print(result)
    return exits.SUCCESS


def _executable(program: Program, options: Options) -> Path:
    """Why saturation stopped is cached too, so that a warm run can say it without saturating."""
    executable = pipeline.executable(program.graph, options)

    def record_stop(path: Path) -> bool:
        path.write_text(pipeline.compile_graph(program.graph, options).stop)
        return True

    key = [str(executable), options.model_dump_json()]
    mention_limit(cached(key, ".stop", record_stop).read_text())
    return executable


def mention_limit(stop: str) -> None:
    if stop != "saturated":
        print(
            f"clef: saturation stopped at the limit on {stop} ({LIMIT_FLAGS[stop]}); "
            "the program is correct, but may be slower",
            file=sys.stderr,
        )
