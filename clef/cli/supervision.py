"""Lets Ctrl-C stop a command at once, whatever it is doing.

Python runs a signal's handler only between bytecodes, and a command may be deep in a kernel, z3 or
isl. So the command runs in a fork, and the first process only waits. When it is told to stop, it
gives the command a moment to tidy up, and then ends every process that is left.
"""

import contextlib
import ctypes
import os
import signal
import sys
import time
from importlib import import_module
from typing import NoReturn

GRACE_SECONDS = 0.7
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def supervised(module: str) -> int:
    """The status of the module's `main`. Only the fork returns."""
    asked = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    # What `nohup` or a shell has set aside stays so.
    stops = {each for each in asked if signal.getsignal(each) != signal.SIG_IGN}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*stops, signal.SIGCHLD})
    prctl = ctypes.CDLL(None).prctl
    # Orphans then come to this process, so that none is overlooked.
    prctl(_PR_SET_CHILD_SUBREAPER, 1)
    if command := os.fork():
        _watch(command, stops)
    prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def interrupt(*_: object) -> NoReturn:
        # The terminal signals both processes, and a second exception would cut the tidying short.
        for each in stops:
            signal.signal(each, lambda *_: None)
        raise KeyboardInterrupt

    try:
        for each in stops:
            signal.signal(each, interrupt)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        status: int = import_module(module).main()
    except BaseException:
        # An extension that is being imported turns the interruption into an error of its own.
        if all(signal.getsignal(each) is interrupt for each in stops):
            raise
        status = 128 + signal.SIGINT
    for each in stops:
        signal.signal(each, signal.SIG_IGN)
    return status


def _watch(command: int, stops: set[signal.Signals]) -> NoReturn:
    while (number := signal.sigwait({*stops, signal.SIGCHLD})) == signal.SIGCHLD:
        if (status := _status_of(command)) is None:
            continue
        if status < 0:
            cause = f"signal {-status} ({signal.strsignal(-status)})"
            print(f"clef: ended by {cause}", file=sys.stderr)
        if status < 0 or signal.sigpending() & stops:
            _end_descendants()
        os._exit(status if status >= 0 else 128 - status)
    os.kill(command, number)
    deadline = time.monotonic() + GRACE_SECONDS
    while _status_of(command) is None and (left := deadline - time.monotonic()) > 0:
        signal.sigtimedwait({signal.SIGCHLD}, left)
    _end_descendants()
    os._exit(128 + number)


def _status_of(command: int) -> int | None:
    """If it has ended. Orphans that have ended are cleared away too."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == command:
            return os.waitstatus_to_exitcode(ended[1])
    return None


def _end_descendants() -> None:
    import psutil

    while children := psutil.Process().children():
        for child in children:
            with contextlib.suppress(psutil.Error):
                child.kill()
        for child in children:
            os.waitpid(child.pid, 0)
