"""Worker processes that may crash or hang, one task at a time.

The standard pools cannot do this: one dead worker breaks a `ProcessPoolExecutor` for every task,
neither pool can end a task, and `multiprocessing` starts no process from a worker of Dask's.
"""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait

from clef.cli.exits import describe_ending

POLL_SECONDS = 0.1
# Importing the compiler is not charged to a worker's first task.
START_UP_SECONDS = 60.0
_STARTED, _YIELDED, _FINISHED = range(3)


@dataclass(frozen=True)
class Ending[Result]:
    index: int
    last: Result | None = None  # the last value that the task yielded
    failure: str | None = None  # why the task did not run to its end


def run_tasks[Item, Result](
    task: Callable[[Item], Iterable[Result]], items: Sequence[Item], jobs: int, timeout: float
) -> Generator[Ending[Result]]:
    """Yield an ending for each item, as it ends. Close the generator to end the workers."""
    waiting = deque(enumerate(items))
    workers: list[Worker[Item, Result]] = []
    try:
        while waiting or workers:
            while waiting and len(workers) < jobs:
                workers.append(Worker(task))
                workers[-1].begin(*waiting.popleft(), timeout)
            wait([worker.connection for worker in workers], POLL_SECONDS)
            for worker in list(workers):
                if ending := worker.poll():
                    if waiting and ending.failure is None:
                        worker.begin(*waiting.popleft(), timeout)
                    else:
                        workers.remove(worker)
                        worker.end()
                    yield ending
    finally:
        for worker in workers:
            worker.end()


class Worker[Item, Result]:
    def __init__(
        self, task: Callable[[Item], Iterable[Result]], first_on_path: Sequence[str] = ()
    ) -> None:
        self.connection: Connection
        self.connection, theirs = Pipe()
        # A worker that is ended has no chance to remove its temporary files.
        self._scratch = tempfile.TemporaryDirectory(prefix="clef-", ignore_cleanup_errors=True)
        path = [*first_on_path, *map(os.path.abspath, sys.path)]
        start = f"import sys; sys.path[:] = {path!r}; from {__name__} import serve; serve()"
        self.process = subprocess.Popen(
            [sys.executable, "-c", start, str(theirs.fileno()), str(os.getpid())],
            pass_fds=[theirs.fileno()],
            env={**os.environ, "TMPDIR": self._scratch.name},
            stdin=subprocess.DEVNULL,
            stdout=2,  # standard output is for the report alone
            start_new_session=True,
        )
        theirs.close()
        self._task = task

    def begin(self, index: int, item: Item, timeout: float) -> None:
        self.ending: Ending[Result] = Ending(index)
        self._timeout, self._deadline = timeout, time.monotonic() + START_UP_SECONDS + timeout
        # If the worker is already dead, `poll` says so.
        with contextlib.suppress(OSError):
            self.connection.send((self._task, item))

    def poll(self) -> Ending[Result] | None:
        # Asked before reading, so that all that a dead worker wrote is read.
        returncode = self.process.poll()
        with contextlib.suppress(EOFError, OSError):
            while self.connection.poll():
                kind, value = self.connection.recv()
                if kind == _STARTED:
                    self._deadline = time.monotonic() + self._timeout
                elif kind == _YIELDED:
                    self.ending = replace(self.ending, last=value)
                else:
                    return self.ending
        if returncode is not None:
            return replace(self.ending, failure=describe_ending(returncode))
        if time.monotonic() > self._deadline:
            return replace(self.ending, failure=f"timed out after {self._timeout:g} s")
        return None

    def end(self) -> None:
        """End the worker and all that it started."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.connection.close()
        self._scratch.cleanup()


def serve() -> None:
    descriptor, parent = map(int, sys.argv[1:])
    os.set_inheritable(descriptor, False)
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    with Connection(descriptor) as connection, contextlib.suppress(EOFError, ConnectionError):
        while True:
            task, item = connection.recv()
            connection.send((_STARTED, None))
            for value in task(item):
                connection.send((_YIELDED, value))
            connection.send((_FINISHED, None))


def _end_with(parent: int) -> None:
    """A worker has its own session, so no signal from the terminal would end it."""
    while os.getppid() == parent:
        time.sleep(5 * POLL_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)
