"""Hands jobs to a cluster's workers, one by one.

Left to itself, Dask would queue many jobs on a worker, and would try a job that kills its worker on
the next one. Here each job is tied to one worker, and is lost with it.
"""

import contextlib
import logging
import pickle
import sys
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

from distributed import Client, Future, KilledWorker, wait

from clef.cli.cluster import parcels, remote
from clef.cli.examination import Finding, Task
from clef.cli.workers import POLL_SECONDS, START_UP_SECONDS, Ending
from clef.hypergraph.errors import ClefError

CONNECTING_SECONDS = 10


@dataclass(frozen=True)
class _Running:
    index: int
    worker: str
    future: Future[tuple[bytes | None, str]]
    # A worker ends a job at its timeout, so one that has not answered by then is stuck itself.
    deadline: float


def run_on_cluster(
    address: str, tasks: Sequence[Task], jobs: int, timeout: float
) -> Generator[Ending[Finding]]:
    """Yield an ending for each task, as it ends. Close the generator to cancel the rest."""
    if not tasks:
        return
    # What goes wrong is reported once, in a row or in an error of ours.
    for name in ("distributed", "distributed.client", "tornado", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    client = _connected(address)
    try:
        yield from _Dispatcher(client, tasks, jobs, timeout).endings()
    finally:
        with contextlib.suppress(OSError):
            client.close(timeout=1)


def _connected(address: str) -> Any:
    try:
        # With no address, Dask would start a cluster of its own.
        if not address:
            raise ValueError("the address is empty")
        return Client(address, timeout=CONNECTING_SECONDS)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ClefError(f"cannot reach a Dask scheduler at {address!r}: {error}") from error


class _Dispatcher:
    def __init__(self, client: Any, tasks: Sequence[Task], jobs: int, timeout: float) -> None:
        self._client, self._jobs, self._timeout = client, jobs, timeout
        self._waiting = deque(enumerate(tasks))
        self._running: list[_Running] = []
        self._archive = parcels.compiler_archive()
        self._compilers: dict[str, str] = {}  # its folder on each worker
        self._unusable: set[str] = set()

    def endings(self) -> Iterator[Ending[Finding]]:
        while self._waiting or self._running:
            workers = self._workers() if self._running else self._awaited_workers()
            for job in list(self._running):
                if ending := self._ending(job, is_there=job.worker in workers):
                    self._running.remove(job)
                    job.future.release()
                    yield ending
            for worker, threads in workers.items():
                yield from self._fill(worker, min(threads, self._jobs))
            if self._running:
                futures = [job.future for job in self._running]
                with contextlib.suppress(TimeoutError, CancelledError):
                    wait(futures, 2 * POLL_SECONDS, return_when="FIRST_COMPLETED")

    def _workers(self) -> dict[str, int]:
        """With their threads."""
        client = self._client
        try:
            threads = client.sync(client.scheduler.ncores, callback_timeout=CONNECTING_SECONDS)
        except (OSError, AttributeError, RuntimeError) as error:
            raise ClefError("the Dask scheduler no longer answers") from error
        # One that comes back at the same address is a new worker.
        self._unusable &= threads.keys()
        self._compilers = {w: folder for w, folder in self._compilers.items() if w in threads}
        if threads and not self._running and self._unusable == threads.keys():
            raise ClefError("none of the cluster's workers can run a job")
        return {worker: count for worker, count in threads.items() if worker not in self._unusable}

    def _awaited_workers(self) -> dict[str, int]:
        deadline = time.monotonic() + self._timeout
        if not (workers := self._workers()):
            print("clef: waiting for a worker to join the cluster", file=sys.stderr)
        while not workers:
            if time.monotonic() > deadline:
                raise ClefError(f"the cluster has had no worker for {self._timeout:g} s")
            time.sleep(2 * POLL_SECONDS)
            workers = self._workers()
        return workers

    def _fill(self, worker: str, places: int) -> Iterator[Ending[Finding]]:
        """Yields the endings of tasks that cannot be sent."""
        while self._waiting and sum(job.worker == worker for job in self._running) < places:
            if not (compiler := self._compiler_on(worker)):
                return
            index, task = self._waiting.popleft()
            try:
                parcel = parcels.packed(task)
            except ClefError as error:
                yield Ending(index, failure=str(error))
                continue
            key = f"clef-{uuid.uuid4().hex}"
            arguments = (key, compiler, parcel, self._timeout)
            future = self._client.submit(remote.run_job, *arguments, key=key, workers=[worker])
            deadline = time.monotonic() + self._timeout + 2 * START_UP_SECONDS
            self._running.append(_Running(index, worker, future, deadline))

    def _compiler_on(self, worker: str) -> str | None:
        if worker not in self._compilers and worker not in self._unusable:
            try:
                self._compilers |= self._client.run(remote.install, self._archive, workers=[worker])
            except Exception as error:  # whatever the worker raised, such as for a missing package
                cause = f"{type(error).__name__}: {error}"
                print(f"clef: warning: worker {worker} is left out: {cause}", file=sys.stderr)
                self._unusable.add(worker)
        return None if worker in self._unusable else self._compilers.get(worker)

    def _ending(self, job: _Running, *, is_there: bool) -> Ending[Finding] | None:
        lost = Ending[Finding](job.index, failure=f"its worker, {job.worker}, died")
        if not is_there:
            return lost
        if job.future.done():
            try:
                last, failure = job.future.result(timeout=CONNECTING_SECONDS)
                return Ending(job.index, pickle.loads(last) if last else None, failure or None)
            except (KilledWorker, CancelledError):
                return lost
            except TimeoutError:
                pass
            except Exception as error:
                return Ending(job.index, failure=f"its worker, {job.worker}, raised {error!r}")
        if time.monotonic() > job.deadline:
            self._unusable.add(job.worker)
            return Ending(job.index, failure=f"its worker, {job.worker}, stopped answering")
        return None
