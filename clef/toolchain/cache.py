"""A disk cache for native code and verdicts that needs no locks.

An entry is the file KEY/DIGEST.suffix, named after its own contents. It is built under scratch/
and appears by one rename, and a reader checks the digest. So builders that race each leave a whole
entry, an interrupted one leaves none, and a damaged entry is never returned.
"""

import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from glob import glob
from importlib.util import find_spec
from pathlib import Path

from clef.hypergraph.errors import ClefError
from clef.toolchain import host
from clef.toolchain.tools import MissingToolError, find_tools

PACKAGE = Path(__file__).parent.parent
DIGEST_CHARACTERS = 32
# Anything this old under scratch/ belongs to no running build.
SCRATCH_SECONDS = 24 * 60 * 60


class CacheError(ClefError):
    """The cache's folder cannot be written."""


def cache_folder() -> Path:
    if chosen := os.environ.get("CLEF_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "clef"


def cached(key_parts: Sequence[str | bytes], suffix: str, build: Callable[[Path], bool]) -> Path:
    """The file for this key, on this processor and with these tools.

    On a miss, `build` writes the path that it is given, and says whether the result may be kept.
    """
    entry = entry_for(key_parts, suffix)
    return next(files_in(entry), None) or _built(entry, suffix, build)


def entry_for(key_parts: Sequence[str | bytes], suffix: str) -> Path:
    # This package holds the passes and flags that are given to the tools.
    driver = code_digest(("toolchain/*",), ())
    return cache_folder() / _key([*key_parts, suffix, host.identity(), _tool_stamps(), driver])


def files_in(entry: Path) -> Iterator[Path]:
    return filter(is_whole, sorted(entry.glob("*")))


def is_whole(path: Path) -> bool:
    """Whether this is a file that was kept, and is as it was."""
    try:
        return path.stem == _digest(path)
    except OSError:
        return False


def add(entry: Path, suffix: str, content: bytes) -> None:
    """Put one more file under a key, if the cache can be written."""
    with contextlib.suppress(CacheError, OSError):
        _built(entry, suffix, lambda path: bool(path.write_bytes(content)))


def _built(entry: Path, suffix: str, build: Callable[[Path], bool]) -> Path:
    folder = _scratch_folder(entry.parent / "scratch")
    built = folder / f"built{suffix}"
    try:
        if not build(built):
            return built
        entry.mkdir(exist_ok=True)
        kept = built.replace(entry / (_digest(built) + suffix))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)
    return kept


def remembered(key_parts: Sequence[str], compute: Callable[[], bytes]) -> bytes:
    """A small result. Unlike native code, it does not need a cache that can be written."""

    def build(path: Path) -> bool:
        path.write_bytes(compute())
        return True

    try:
        return cached(key_parts, ".json", build).read_bytes()
    except CacheError:
        return compute()


@functools.cache
def code_digest(patterns: tuple[str, ...], packages: tuple[str, ...]) -> str:
    """A part of a key: those of our files that match, and the packages that they call."""
    # `Path.glob` takes several times as long, which a stored kernel's first call would notice.
    names = sorted(n for each in patterns for n in glob(each, root_dir=PACKAGE, recursive=True))
    paths = filter(Path.is_file, map(PACKAGE.joinpath, names))
    # Asking for their versions would take longer than loading a kernel does.
    origins = (Path(spec.origin) for spec in map(find_spec, packages) if spec and spec.origin)
    return _key([_stamps(origins), *(path.read_bytes() for path in paths)])


def _key(parts: Iterable[str | bytes]) -> str:
    # Hashing each part first keeps ("ab", "c") apart from ("a", "bc").
    encoded = (p.encode(errors="surrogatepass") if isinstance(p, str) else p for p in parts)
    digests = b"".join(hashlib.sha256(part).digest() for part in encoded)
    return hashlib.sha256(digests).hexdigest()[:DIGEST_CHARACTERS]


def _digest(path: Path) -> str:
    return _key([path.read_bytes()])


def _tool_stamps() -> str:
    """Stands for the tools' versions, which would take five processes to ask for."""
    try:
        return _stamps(vars(find_tools()).values())
    except MissingToolError:
        # It is for `build` to say whether it needs them.
        return ""


def _stamps(paths: Iterable[Path]) -> str:
    return repr([(p, p.stat().st_size, p.stat().st_mtime_ns) for p in map(Path.resolve, paths)])


def _scratch_folder(scratch: Path) -> Path:
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=scratch))
    except OSError as error:
        raise CacheError(
            f"cannot write to the cache in {scratch.parent}: {error.strerror}. "
            "Set CLEF_CACHE to another folder"
        ) from error
    for other in scratch.iterdir():
        # Another process may be sweeping too.
        with contextlib.suppress(OSError):
            if time.time() - other.stat().st_mtime > SCRATCH_SECONDS:
                shutil.rmtree(other)
    return folder
