"""What a Dask worker does with a job: it runs it in a process of its own, as `--jobs` does.

So a job that crashes, hangs or outgrows the worker's memory limit leaves the worker standing.
"""

import contextlib
import hashlib
import io
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import psutil
from distributed import get_worker

from clef.cli.workers import POLL_SECONDS, Ending, Worker
from clef.toolchain.cache import cache_folder

# How long a process waits for another job, which then need not import the compiler again.
IDLE_SECONDS = 1.5

_lock = threading.Lock()
_idle: dict[Worker[bytes, bytes], str] = {}  # with the folder of its compiler


def install(archive: bytes) -> str:
    """Unpack the client's compiler into this machine's cache, and give its folder."""
    folder = cache_folder() / "compilers" / hashlib.sha256(archive).hexdigest()[:32]
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "draft")
            zipfile.ZipFile(io.BytesIO(archive)).extractall(draft)
            # Another worker of this machine may have been first.
            with contextlib.suppress(OSError):
                draft.rename(folder)
    return str(folder.resolve(strict=True))


def run_job(key: str, compiler: str, parcel: bytes, timeout: float) -> tuple[bytes | None, str]:
    """The last finding, and why the job did not run to its end, if it did not."""
    with _lock:
        fitting = (p for p, own in _idle.items() if own == compiler and p.process.poll() is None)
        if process := next(fitting, None):
            del _idle[process]
    process = process or Worker(_examine, [compiler])
    try:
        process.begin(0, parcel, timeout)
        ending = _awaited(process, key)
    except BaseException:
        process.end()
        raise
    if ending.failure:
        process.end()
    else:
        _keep_for_a_while(process, compiler)
    return ending.last, ending.failure or ""


def _awaited(process: Worker[bytes, bytes], key: str) -> Ending[bytes]:
    host = get_worker()
    limit = host.memory_manager.memory_limit
    while not (ending := process.poll()):
        # Dask cannot stop a thread, and only marks a task whose client has gone.
        if key not in host.state.tasks or host.state.tasks[key].state == "cancelled":
            return replace(process.ending, failure="was cancelled")
        if limit and _resident_bytes(process.process.pid) > limit:
            cause = f"ran out of memory: the worker's limit is {limit >> 20:,} MiB"
            return replace(process.ending, failure=cause)
        process.connection.poll(POLL_SECONDS)
    return ending


def _resident_bytes(process: int) -> int:
    """With its descendants'. Dask itself watches only the worker's own process."""
    try:
        top = psutil.Process(process)
        return sum(each.memory_info().rss for each in (top, *top.children(recursive=True)))
    except psutil.Error:
        return 0


def _keep_for_a_while(process: Worker[bytes, bytes], compiler: str) -> None:
    last = process.ending

    def retire() -> None:
        with _lock:
            if process.ending is last and process in _idle:
                del _idle[process]
                process.end()

    with _lock:
        _idle[process] = compiler
    threading.Timer(IDLE_SECONDS, retire).start()


def _examine(parcel: bytes) -> Iterator[bytes]:
    """Runs in the job's process, where `clef` is the client's copy."""
    from clef.cli.cluster.parcels import examine_packed

    return examine_packed(parcel)
