"""Room for code that recurses as deep as a program is nested."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Programs limit their own nesting and depth of calls; each level takes a few frames here.
_FRAMES = 200_000

_lock = threading.Lock()
_users = 0
_saved = (0, False)


@contextmanager
def headroom() -> Iterator[None]:
    """Also pauses the collector: a graph's objects all stay alive, and scanning them is wasted.

    Both settings belong to the whole process, so the last thread to leave restores them.
    """
    global _users, _saved
    with _lock:
        if not _users:
            _saved = sys.getrecursionlimit(), gc.isenabled()
            sys.setrecursionlimit(max(_saved[0], _FRAMES))
            gc.disable()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                sys.setrecursionlimit(_saved[0])
                if _saved[1]:
                    gc.enable()
