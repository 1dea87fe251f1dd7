"""Native code that may crash, run in a copy of this process.

multiprocessing would not do: a worker of a pool may not start a process through it.
"""

import os
import pickle
import signal
from collections.abc import Callable
from typing import NoReturn

from clef.hypergraph.errors import Location, Refusal

# It ends the copy at once with this error, even from within a callback of native code.
type Abandon = Callable[[Exception], NoReturn]


def in_fork[T](work: Callable[[Abandon], T], location: Location) -> T:
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.close(reading)
        _answer(work, writing)
    os.close(writing)
    try:
        with open(reading, "rb") as pipe:
            answer = pipe.read()
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status:
        how = signal.strsignal(-status) if status < 0 else f"status {status}"
        raise Refusal(f"MLIR's own library crashed on this text ({how})", location)
    outcome: T | Exception = pickle.loads(answer)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _answer[T](work: Callable[[Abandon], T], descriptor: int) -> NoReturn:
    def finish(outcome: T | Exception) -> NoReturn:
        with open(descriptor, "wb") as pipe:
            pickle.dump(outcome, pipe)
        os._exit(0)

    try:
        # The parent's handlers would report a crash as the parent's own.
        for number in (signal.SIGSEGV, signal.SIGABRT):
            signal.signal(number, signal.SIG_DFL)
        try:
            finish(work(finish))
        except Exception as error:
            finish(error)
    finally:
        os._exit(1)
