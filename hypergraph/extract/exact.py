"""The exact extractor: integer programs, started from the greedy choice, in a limited time."""

import contextlib
import ctypes
import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from multiprocessing import Pipe

from clef.hypergraph.extract.candidates import Choices, candidates
from clef.hypergraph.extract.greedy import greedy_among
from clef.hypergraph.extract.problem import Problem, Solution, cheaper
from clef.hypergraph.headroom import headroom

# A wait on a pipe is limited to what a C int holds in milliseconds.
_LONGEST_WAIT = 3600.0
_SET_PARENT_DEATH_SIGNAL = 1

# New nodes for some classes; or, last of all, whether the result is proved optimal.
type _News = Choices | bool


def exact(problem: Problem, seconds: float) -> Solution:
    """Never worse than `greedy` in the same time, and changed from it only where that gains."""
    deadline = time.monotonic() + seconds
    with headroom():
        graph, start = greedy_among(candidates(problem), deadline)
        if start.optimal or time.monotonic() >= deadline:
            return start
        from clef.hypergraph.extract.optimising import optimise

        first = dict(start.choices)
        chosen, proved = dict(first), False
        for news in _forked(lambda tell: tell(optimise(graph, first, deadline, tell)), deadline):
            if isinstance(news, bool):
                proved = news
            else:
                chosen.update(news)
        choices = first if chosen == first else graph.reached(chosen)
        if choices is None or cheaper(graph.cost(first), graph.cost(choices)):
            return start
        return Solution(choices, proved)


def _forked(work: Callable[[Callable[[_News], None]], None], deadline: float) -> Iterator[_News]:
    """What the work tells before the deadline.

    HiGHS looks at the clock too seldom in presolve and at the root, and only a process can be
    stopped from outside. `multiprocessing` would refuse to start one from a pool's worker.
    """
    receiver, sender = Pipe(duplex=False)
    with receiver:
        with sender, warnings.catch_warnings():
            # The fork takes no lock of another thread's, and would be ended if it waited for one.
            warnings.simplefilter("ignore", DeprecationWarning)
            process = os.fork()
            if not process:
                try:
                    receiver.close()
                    # It must not outlive a parent that is killed.
                    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
                    work(sender.send)
                except Exception as error:
                    sender.send(error)
                finally:
                    os._exit(0)
        try:
            while (left := deadline - time.monotonic()) > 0:
                if not receiver.poll(min(left, _LONGEST_WAIT)):
                    continue
                try:
                    news = receiver.recv()
                except (EOFError, OSError):
                    return
                if isinstance(news, MemoryError):
                    return
                if isinstance(news, Exception):
                    raise news
                yield news
        finally:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)
