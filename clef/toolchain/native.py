"""Builds shared objects and executables from MLIR text, and loads the former."""

import ctypes
import functools
import platform
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from clef.toolchain import host
from clef.toolchain.cache import cached
from clef.toolchain.lowering import (
    Command,
    code_generation_command,
    is_threaded,
    lowering_commands,
)
from clef.toolchain.processes import ToolError, run_piped
from clef.toolchain.tools import Tools, find_tools

# In place of crt1.o, which comes only with a C compiler:
# __libc_start_main(clef.enter, argc, argv, NULL, NULL, the loader's finaliser, the stack's end).
_START = {
    "x86_64": (
        "xor %ebp, %ebp; mov %rdx, %r9; pop %rsi; mov %rsp, %rdx; and $-16, %rsp; push %rax;"
        "push %rsp; xor %r8d, %r8d; xor %ecx, %ecx; lea clef.enter(%rip), %rdi;"
        "call __libc_start_main@PLT; hlt"
    ),
}
# The slots of spares.ll. They are never freed, since an array may outlive this module.
_spares = (ctypes.c_void_p * 4)()
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_spares))


def compile_library(
    mlir: str, output: Path, processor: str = "native", *, launches: bool = False
) -> None:
    # Without -Bsymbolic, a function named like one of libc's would call libc's instead.
    kind: Command = ["-shared", "-Bsymbolic", "-z", "defs", "--wrap=malloc", "--wrap=free"]
    kind += [_object(name, processor) for name in ("spares.ll", *["service.ll"] * launches)]
    _compile(find_tools(), mlir, output, kind, processor)


def _object(name: str, processor: str) -> Path:
    def build(path: Path) -> bool:
        text = Path(__file__).with_name(name).read_text(encoding="utf-8")
        run_piped([code_generation_command(find_tools(), path, processor)], text)
        return True

    return cached([name, processor], ".o", build)


def compile_executable(
    mlir: str,
    output: Path,
    processor: str = "native",
    *,
    libraries: Sequence[Path] = (),
    has_status: bool = True,
) -> None:
    """The text's `@main` gives an i32 if it `has_status`, and may take C's two arguments."""
    tools = find_tools()
    with tempfile.TemporaryDirectory(prefix="clef-") as folder:
        start = Path(folder, "start.o")
        code = (
            _start_up_code()
            if has_status
            else _start_up_code().replace("ret i32 %status", "ret i32 0")
        )
        run_piped([code_generation_command(tools, start, processor)], code)
        kind: Command = ["-pie", "--dynamic-linker", host.loader(), start]
        for library in libraries:
            kind += ["--as-needed", library, "-rpath", library.parent]
        _compile(tools, mlir, output, kind, processor)


def compile_llvm(text: str, output: Path) -> bool:
    """A library that needs no other."""
    tools, code = find_tools(), output.with_suffix(".o")
    run_piped([code_generation_command(tools, code, "native")], text)
    run_piped([[tools.linker, "-shared", "-o", output, code]])
    return True


def load_library(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path.absolute()))
    except OSError as error:
        raise ToolError(f"cannot load native code: {error}") from error


def share_spares(library: ctypes.CDLL) -> Callable[[int], None]:
    """Let a kernel reuse the large blocks that others have freed. Gives its `free`."""
    ctypes.c_void_p.in_dll(library, "clef.spares").value = ctypes.addressof(_spares)
    free = library["__wrap_free"]
    free.argtypes, free.restype = [ctypes.c_void_p], None
    return free


def set_threads(library: ctypes.CDLL, count: int | None) -> None:
    """OpenMP keeps the count for each calling thread, so set it before each call."""
    setter = thread_setter(library)
    if setter is not None:
        setter(count or host.default_threads())


@functools.cache
def thread_setter(library: ctypes.CDLL) -> Callable[[int], object] | None:
    return getattr(library, "omp_set_num_threads", None)


def _compile(tools: Tools, mlir: str, output: Path, kind: Command, processor: str) -> None:
    threaded = is_threaded(mlir)
    libraries: Command = [*host.c_libraries()]
    if threaded:
        openmp = host.openmp_library(tools)
        libraries = [openmp, "-rpath", openmp.parent, *libraries]
    # The linker is at the end of the pipe, so that it starts up while the others work.
    link: Command = [tools.linker, "--threads=1", "--eh-frame-hdr", "-o", output, *kind]
    link += ["/dev/stdin", "--as-needed", *libraries]
    try:
        run_piped([*lowering_commands(tools, mlir, Path("-"), processor), link], mlir)
    except ToolError:
        output.unlink(missing_ok=True)  # it links an empty input without complaint
        raise


def _start_up_code() -> str:
    machine = platform.machine()
    if machine not in _START:
        raise ToolError(f"executables can be built for {', '.join(_START)}, but not for {machine}")
    entry = f'module asm ".text; .globl _start; _start: {_START[machine]}"\n'
    return entry + Path(__file__).with_name("start.ll").read_text(encoding="utf-8")
