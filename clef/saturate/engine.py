"""Runs requests in the worker process, under the hard limits of time and memory."""

import atexit
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from clef.hypergraph.errors import ClefError
from clef.saturate.messages import (
    Answer,
    Errand,
    Finished,
    Progress,
    Rejected,
    Request,
    Result,
    Started,
    Stop,
)

# How the kernel and Rust end a process that is out of memory.
_OUT_OF_MEMORY = (-signal.SIGABRT, -signal.SIGKILL, -signal.SIGSEGV)
_LONGEST_WAIT = 1e6  # seconds; `poll` overflows on much more
# Only egglog's bindings are used. Its `__init__`, which imports a formatter and a drawing library,
# would take longer than most saturations, so the package is registered without being run.
_START = """
from importlib.util import find_spec, module_from_spec
sys.modules["egglog"] = module_from_spec(find_spec("egglog"))
from clef.saturate.worker import main
main()
"""


class RuleError(ClefError):
    """A rule file that cannot be loaded or run, or whose rules break a program."""


class UnsoundRuleError(RuleError):
    """A rule that is refuted, or rules that have made two different values one."""


class _Worker:
    def __init__(self) -> None:
        self.owner = os.getpid()
        self.connection: Connection
        self.connection, theirs = multiprocessing.Pipe()
        # `multiprocessing` would run the user's script again in the child.
        start = f"import sys; sys.path[:] = {[*map(os.path.abspath, sys.path)]!r}\n{_START}"
        self.process = subprocess.Popen(
            [sys.executable, "-c", start, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            cwd="/",  # the caller's folder may be removed while the worker lives on
            # Hypothesis would keep files in the user's folder.
            env={**os.environ, "HYPOTHESIS_STORAGE_DIRECTORY": os.devnull},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        theirs.close()
        atexit.register(self.end)

    def end(self) -> None:
        if self.owner == os.getpid():
            self.process.kill()
            self.process.wait()
        self.connection.close()
        atexit.unregister(self.end)


_lock = threading.RLock()
_worker: _Worker | None = None


def is_running() -> bool:
    return _worker is not None and _worker.owner == os.getpid() and _worker.process.poll() is None


def warm_up() -> _Worker:
    """Start the worker, so that it imports egglog while the caller does something else."""
    global _worker
    with _lock:
        if _worker is None or not is_running():
            _worker = _Worker()
        return _worker


def run(request: Request, seconds: float) -> Answer | Stop:
    """The saturated e-graph, or the limit that not even a first iteration kept.

    After a hard limit, the run is repeated up to the last iteration that finished.
    """
    with _lock:
        outcome = _attempt(request, seconds)
        if isinstance(outcome, Answer):
            return outcome
        stop, finished = outcome
        while finished:
            outcome = _attempt(replace(request, iterations=finished), 2 * seconds)
            if isinstance(outcome, Answer):
                return outcome._replace(stop=stop)
            finished //= 2
        return stop


def send(errand: Errand, seconds: float) -> Any:
    """What the errand returns. Raises `TimeoutError` if it has not returned in time."""
    with _lock:
        worker, reply = warm_up(), None
        try:
            worker.connection.send(errand)
            if not worker.connection.poll(seconds):
                raise TimeoutError(f"it took more than {seconds:g} s")
            reply = worker.connection.recv()
        except (EOFError, ConnectionError):
            raise RuleError(f"egglog's process ended with status {worker.process.wait()}") from None
        finally:
            if not isinstance(reply, Result | Rejected):
                worker.end()
    if isinstance(reply, Rejected):
        raise RuleError(*reply)
    return reply.value


def _attempt(request: Request, seconds: float) -> Answer | tuple[Stop, int]:
    worker, outcome = warm_up(), None
    with tempfile.TemporaryDirectory(prefix="clef-") as folder:
        try:
            outcome = _converse(worker, request, Path(folder), seconds)
        finally:
            if not isinstance(outcome, Answer | Rejected):
                worker.end()
    if isinstance(outcome, Rejected):
        raise RuleError(*outcome)
    return outcome


def _converse(
    worker: _Worker, request: Request, folder: Path, seconds: float
) -> Answer | Rejected | tuple[Stop, int]:
    finished, deadline = 0, None
    try:
        worker.connection.send((request, folder))
        while worker.connection.poll(
            deadline and min(max(deadline - time.monotonic(), 0), _LONGEST_WAIT)
        ):
            match worker.connection.recv():
                case Started():
                    deadline = time.monotonic() + seconds
                case Progress(iterations):
                    finished = iterations
                case Finished():
                    deadline = deadline and deadline + seconds
                case Answer() | Rejected() as last:
                    return last
    except (EOFError, ConnectionError):
        if (status := worker.process.wait()) not in _OUT_OF_MEMORY or deadline is None:
            return Rejected(f"egglog's process ended with status {status}")
        return "memory", finished
    return "time", finished
