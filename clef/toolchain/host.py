"""The machine that runs the compiler, which is also the one that runs its output."""

import functools
import itertools
import os
import platform
import re
from pathlib import Path

from clef.hypergraph.errors import ClefError
from clef.toolchain.tools import MissingToolError, Tools

# The fields of /proc/cpuinfo that decide what `-mcpu=native` means, on x86-64 and on Arm.
PROCESSOR_FIELDS = ("vendor_id", "cpu family", "model", "flags", "Features", "CPU ")


def triple() -> str:
    return f"{platform.machine()}-unknown-linux-gnu"


@functools.cache
def identity() -> str:
    """Equal on two machines only if they can share native code."""
    try:
        with open("/proc/cpuinfo", encoding="utf-8") as description:
            first_core = itertools.takewhile(str.strip, description)
            fields = [line for line in first_core if line.startswith(PROCESSOR_FIELDS)]
    except OSError:
        fields = [platform.node()]
    return "\n".join([triple(), *platform.libc_ver(), *fields])


@functools.cache
def description() -> str:
    """Where a measurement was made."""
    named = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return f"{named[1] if named else platform.machine()}, {usable_cores()} cores, {system}"


def default_threads() -> int:
    """CLEF_THREADS, or else every core that this process may use."""
    text = os.environ.get("CLEF_THREADS")
    if not text:
        return usable_cores()
    if not text.isdecimal() or int(text) == 0:
        raise ClefError(f"CLEF_THREADS must be a positive integer, not {text!r}")
    return int(text)


@functools.cache
def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


def loader() -> Path:
    return _mapped(r"ld-(linux[\w-]*\.so\.\d|[\d.]+\.so)")


def c_libraries() -> list[Path]:
    """glibc's own files. Its development files, and a C compiler, may well be absent."""
    folder = _mapped(r"libc(\.so\.6|-[\d.]+\.so)").parent
    paths = (folder / name for name in ("libmvec.so.1", "libm.so.6", "libc.so.6"))
    return [path for path in paths if path.exists()]


def openmp_library(tools: Tools) -> Path:
    folders = [tools.llc.resolve().parent.parent / "lib", c_libraries()[-1].parent]
    for folder, name in itertools.product(folders, ("libomp.so", "libomp.so.5")):
        if (folder / name).exists():
            return folder / name
    raise MissingToolError(
        f"cannot find libomp.so in {' or '.join(map(str, folders))}. Threaded code needs it: "
        "install conda-forge's llvm-openmp or Debian's libomp-19-dev"
    )


@functools.cache
def _mapped(name_pattern: str) -> Path:
    """The path of a library that this process has loaded."""
    maps = Path("/proc/self/maps")
    text = os.fsdecode(maps.read_bytes()) if maps.exists() else ""
    # An upgrade of glibc under a running process leaves the new file at the same path.
    found = re.search(rf"(/.*/{name_pattern})( \(deleted\))?$", text, re.MULTILINE)
    if found is None:
        raise MissingToolError("cannot find glibc. Native code needs Linux with glibc")
    return Path(found[1])
