"""Programs that hang on cue, and ways to watch commands that run them."""

import time

import psutil

PATIENCE_SECONDS = 90


def gated_kernel(gate):
    """While `gate` exists, importing this writes its process id beside it, and hangs."""
    return f"""\
import os, signal
def kernel(n):
    return n + 1
def inputs():
    return (1,)
if os.path.exists({str(gate)!r}):
    with open({str(gate)!r} + ".new", "w") as file:
        file.write(str(os.getpid()))
    os.rename(file.name, {str(gate)!r} + ".pid")
    signal.pause()
"""


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def held_at(gate):
    marker = gate.with_name(f"{gate.name}.pid")
    until(marker.exists)
    return psutil.Process(int(marker.read_text()))


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
