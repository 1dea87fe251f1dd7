"""A task that a worker process can import."""

import os
import signal
import subprocess
import sys
from pathlib import Path


def misbehave(manner):
    """Given a path, this hangs in a child that holds the path open."""
    yield os.getpid()
    if manner == "crash":
        signal.raise_signal(signal.SIGKILL)
    if manner == "exit":
        os._exit(7)
    if isinstance(manner, Path):
        with manner.open("wb", buffering=0) as pipe:
            pipe.write(b"started")
            subprocess.run([sys.executable, "-c", "import signal; signal.pause()"], stdout=pipe)
    print("stray text", flush=True)
