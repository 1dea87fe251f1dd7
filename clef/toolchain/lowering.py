"""The commands that turn MLIR text into an object file."""

import re
import subprocess
from functools import cache
from pathlib import Path

from clef.toolchain import host
from clef.toolchain.tools import MissingToolError, Tools, find_tools

type Command = list[str | Path]

TOSA_PASSES = "func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor)"
# Strings and comments are matched too, so that the words inside them are passed over.
_TOKEN = re.compile(
    r"""(?P<parallel> "scf\.parallel"\(% | (?<![\w.$@%\#^!-]) scf\.parallel \b )
        | (?P<tensor> (?<![\w.$@%\#^!-]) tensor< )
        | "(?:[^"\\\n]|\\.)*" | //.*""",
    re.VERBOSE,
)


def is_threaded(mlir: str) -> bool:
    return "scf.parallel" in mlir and any(token["parallel"] for token in _TOKEN.finditer(mlir))


def has_tensors(mlir: str) -> bool:
    return "tensor<" in mlir and any(token["tensor"] for token in _TOKEN.finditer(mlir))


def tosa_version() -> str:
    """The one that the tools read. MLIR 19 and 22 have no spelling of a product in common."""
    try:
        return _tosa_version(find_tools().mlir_opt)
    except (MissingToolError, OSError):
        return "1.0"


@cache
def _tosa_version(mlir_opt: Path) -> str:
    banner = subprocess.run([mlir_opt, "--version"], capture_output=True, check=False).stdout
    release = re.search(rb"version (\d+)", banner)
    return "0.80" if release and int(release[1]) < 21 else "1.0"


def bufferization_passes() -> list[str]:
    """What goes before `passes` if the text has tensors."""
    script = Path(__file__).with_name("deallocation.mlir")
    return [
        TOSA_PASSES,
        "one-shot-bufferize{bufferize-function-boundaries}",
        # A result that is written in place is then copied to itself, and that copy folds away.
        "drop-equivalent-buffer-results",
        "canonicalize",
        f'transform-preload-library{{transform-library-paths="{script}"}}',
        "transform-interpreter",
        "bufferization-lower-deallocations",
    ]


def passes(threaded: bool) -> list[str]:
    """One order that works in both MLIR 19 and 22."""
    return [
        "func.func(convert-linalg-to-loops)",
        "scf-forall-to-parallel",
        "convert-vector-to-scf",
        "expand-strided-metadata",
        "lower-affine",
        # The conversion makes `memref.alloca_scope`s, which must go while each is one block.
        *(["convert-scf-to-openmp", "finalize-memref-to-llvm"] if threaded else []),
        "func.func(arith-expand)",
        # The default is log(1 + x), which loses every digit near zero.
        "convert-math-to-llvm{approximate-log1p=false}",
        "convert-math-to-libm",
        # The default truncates the bound of a mask, which is wrong past 2^31 elements.
        "convert-vector-to-llvm{force-32bit-vector-indices=false}",
        # After the pass above, which in MLIR 19 merges equal blocks and mixes up their arguments.
        "convert-scf-to-cf",
        "convert-arith-to-llvm",
        "finalize-memref-to-llvm",
        "convert-func-to-llvm",
        "convert-cf-to-llvm",
        "convert-index-to-llvm",
        "convert-ub-to-llvm",
        *(["convert-openmp-to-llvm"] if threaded else []),
        "reconcile-unrealized-casts",
    ]


def lowering_commands(tools: Tools, mlir: str, output: Path, processor: str) -> list[Command]:
    """Each command reads what the one before it writes."""
    pipeline = [*(bufferization_passes() if has_tensors(mlir) else ()), *passes(is_threaded(mlir))]
    return [
        [
            tools.mlir_opt,
            f"--pass-pipeline=builtin.module({','.join(pipeline)})",
            # The input is verified as it is parsed, and so is the output.
            "--verify-each=false",
            "--mlir-disable-threading",
            "--emit-bytecode",
        ],
        [tools.mlir_translate, "--mlir-to-llvmir", "--mlir-disable-threading"],
        # Unrolling for an unknown count multiplies the code, and the loops are wide already.
        [tools.opt, "-O3", "-unroll-runtime=false", *_machine(processor)],
        code_generation_command(tools, output, processor),
    ]


def code_generation_command(tools: Tools, output: Path, processor: str) -> Command:
    return [
        tools.llc,
        "-O3",
        *_machine(processor),
        # "on" fuses only what the text asks for by `vector.fma`, never a product and a sum.
        "-fp-contract=on",
        # LLVM would guess that a select in a loop's chain is predictable, and branch on it.
        "-x86-cmov-converter=false",
        "-relocation-model=pic",
        "-filetype=obj",
        "-o",
        output,
    ]


def _machine(processor: str) -> list[str]:
    return [f"-mtriple={host.triple()}", f"-mcpu={processor}"]
