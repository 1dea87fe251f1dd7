"""Worker processes that may crash or hang, one task at a time.

The standard pools cannot do this: one dead worker breaks a `ProcessPoolExecutor` for every task,
neither pool can end a task, and a `multiprocessing.Pool` worker may not have children.
"""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait
from typing import Any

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
    workers: list[_Worker[Item, Result]] = []
    try:
        while waiting or workers:
            while waiting and len(workers) < jobs:
                workers.append(_Worker(task, timeout))
                workers[-1].begin(*waiting.popleft())
            wait([worker.connection for worker in workers], POLL_SECONDS)
            for worker in list(workers):
                if ending := worker.poll():
                    if waiting and ending.failure is None:
                        worker.begin(*waiting.popleft())
                    else:
                        workers.remove(worker)
                        worker.end()
                    yield ending
    finally:
        for worker in workers:
            worker.end()


class _Worker[Item, Result]:
    def __init__(self, task: Callable[[Item], Iterable[Result]], timeout: float) -> None:
        # A fork would copy the locks of the progress bar's thread.
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(task, theirs))
        self.process.start()
        theirs.close()
        self.timeout = timeout

    def begin(self, index: int, item: Item) -> None:
        self.ending: Ending[Result] = Ending(index)
        self.deadline = time.monotonic() + START_UP_SECONDS + self.timeout
        # If the worker is already dead, `poll` says so.
        with contextlib.suppress(OSError):
            self.connection.send(item)

    def poll(self) -> Ending[Result] | None:
        # Asked before reading, so that all that a dead worker wrote is read.
        returncode = self.process.exitcode
        with contextlib.suppress(EOFError, OSError):
            while self.connection.poll():
                kind, value = self.connection.recv()
                if kind == _STARTED:
                    self.deadline = time.monotonic() + self.timeout
                elif kind == _YIELDED:
                    self.ending = replace(self.ending, last=value)
                else:
                    return self.ending
        if returncode is not None:
            return replace(self.ending, failure=describe_ending(returncode))
        if time.monotonic() > self.deadline:
            return replace(self.ending, failure=f"timed out after {self.timeout:g} s")
        return None

    def end(self) -> None:
        """End the worker and all that it started."""
        assert self.process.pid is not None
        self.process.kill()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.join()
        self.connection.close()


def _serve(task: Callable[[Any], Iterable[object]], connection: Connection) -> None:
    os.setsid()
    # Standard output is for the report alone.
    os.dup2(2, 1)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            item = connection.recv()
            connection.send((_STARTED, None))
            for value in task(item):
                connection.send((_YIELDED, value))
            connection.send((_FINISHED, None))


def _end_with_parent() -> None:
    """A worker has its own session, so no signal from the terminal would end it."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.killpg(os.getpid(), signal.SIGKILL)
