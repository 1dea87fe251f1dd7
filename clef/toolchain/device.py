"""Turns the text of a `gpu.module` into PTX, or into AMD's ISA."""

import os
import re
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from clef.toolchain.processes import run_piped
from clef.toolchain.tools import MissingToolError, find_tools

_ASSEMBLY = re.compile(r'assembly = "((?:[^"\\]|\\.)*)"')
_ESCAPE = re.compile(r"\\([0-9A-F]{2}|\\)")
_LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"


def assembly(mlir: str, dialect: str, chip: str) -> str:
    attached, converted, serialised = f"chip={chip} O=3", "", "format=isa"
    if dialect == "nvvm":
        attached += " features=+ptx80" + (f" l={_libdevice()}" if " math." in mlir else "")
    else:
        converted = f"{{chipset={chip}}}"
        serialised += f" toolkit={_rocm()}"
    passes = [
        "gpu.module(arith-expand,convert-scf-to-cf)",
        f"{dialect}-attach-target{{{attached}}}",
        f"gpu.module(convert-gpu-to-{dialect}{converted})",
        "gpu.module(convert-math-to-llvm,reconcile-unrealized-casts)",
        f"gpu-module-to-binary{{{serialised}}}",
    ]
    with tempfile.TemporaryDirectory(prefix="clef-") as folder:
        output, pipeline = Path(folder, "binary.mlir"), f"builtin.module({','.join(passes)})"
        run_piped([[find_tools().mlir_opt, f"--pass-pipeline={pipeline}", "-o", output]], mlir)
        (text,) = _ASSEMBLY.findall(output.read_text())
    return _ESCAPE.sub(lambda m: m[1] if m[1] == "\\" else chr(int(m[1], 16)), text).rstrip("\0")


def _rocm() -> Path:
    """The folder above ROCm's device libraries."""
    chosen = [Path(os.environ["ROCM_PATH"])] if "ROCM_PATH" in os.environ else []
    for root in (*chosen, Path(sys.prefix), Path("/opt/rocm"), Path("/usr/lib/x86_64-linux-gnu")):
        for folder in (root, root / "lib"):
            if (folder / "amdgcn/bitcode/ocml.bc").is_file():
                return folder
    raise MissingToolError(
        "AMD's ISA needs ROCm's device libraries: install rocm-device-libs, or set ROCM_PATH"
    )


def _libdevice() -> Path:
    roots = [Path(os.environ[name]) for name in ("CUDA_HOME", "CUDA_PATH") if name in os.environ]
    wheels = find_spec("nvidia")
    for folder in (wheels and wheels.submodule_search_locations) or ():
        roots += sorted(Path(folder).iterdir())
    roots += [Path(ptxas).resolve().parent.parent] if (ptxas := shutil.which("ptxas")) else []
    for root in (*roots, Path("/usr/local/cuda")):
        if (root / _LIBDEVICE).is_file():
            return root / _LIBDEVICE
    raise MissingToolError(
        "a kernel's mathematical functions need CUDA's libdevice: install the extra `gpu`, or set "
        "CUDA_HOME"
    )
