"""Builds the `main` of a module that a user wrote."""

import re
import tempfile
from pathlib import Path

from clef.hypergraph.errors import ClefError
from clef.toolchain import native
from clef.toolchain.lowering import TOSA_PASSES, has_tensors
from clef.toolchain.processes import run_piped
from clef.toolchain.tools import find_tools

_PASSES = [
    TOSA_PASSES,
    "lower-affine",
    "convert-elementwise-to-linalg",
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}",
    "convert-bufferization-to-memref",
]
# What MLIR's own runner offers to a program, such as `printF64`.
_RUNNERS = ("libmlir_c_runner_utils.so", "libmlir_runner_utils.so")
_MAIN = re.compile(
    r"^ *(?:func|llvm)\.func (?:private )?@main\((.*?)\)(?: -> (\w+))?", re.MULTILINE
)


def compile_main(mlir: str, output: Path, processor: str = "native") -> None:
    """Of text as MLIR prints it."""
    tools, main = find_tools(), _MAIN.search(mlir)
    if not main or main[2] not in (None, "i32", "i64", "index") or main[1].count("%") not in (0, 2):
        raise ClefError("`main` may take only C's two arguments, and give only an i32 or an i64")
    with tempfile.TemporaryDirectory(prefix="clef-") as folder:
        if has_tensors(mlir):
            pipeline = f"--pass-pipeline=builtin.module({','.join(_PASSES)})"
            run_piped(
                [[tools.mlir_opt, pipeline, "-o", text := Path(folder, "buffers.mlir")]], mlir
            )
            mlir = text.read_text(encoding="utf-8")
    found = (tools.mlir_opt.resolve().parent.parent / "lib" / name for name in _RUNNERS)
    libraries = [path for path in found if path.exists()]
    native.compile_executable(
        mlir, output, processor, libraries=libraries, has_status=bool(main[2])
    )
