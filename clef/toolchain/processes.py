"""Runs tools, joined by pipes."""

import contextlib
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from clef.hypergraph.errors import ClefError

# A diagnostic can quote a whole function.
MESSAGE_BYTES = 4000


class ToolError(ClefError):
    """A tool could not be started, or rejected its input."""


def run_piped(commands: Sequence[Sequence[str | Path]], text: str = "") -> None:
    """Run `text | first | second ...`. The tools start together, so their start-up overlaps."""
    with contextlib.ExitStack() as stack:
        # Files at both ends leave no pipe for this process to keep from filling up.
        source: IO[bytes] = stack.enter_context(tempfile.TemporaryFile())
        source.write(text.encode())
        source.seek(0)
        started = []
        for command in commands:
            log = stack.enter_context(tempfile.TemporaryFile())
            try:
                process = subprocess.Popen(
                    command, stdin=source, stdout=subprocess.PIPE, stderr=log
                )
            except OSError as error:
                raise ToolError(f"cannot start {command[0]}: {error.strerror}") from error
            stack.enter_context(process)
            stack.callback(process.kill)
            started.append((Path(command[0]).name, process, log))
            source.close()
            assert process.stdout is not None
            source = process.stdout

        source.read()
        failures = [(name, process, log) for name, process, log in started if process.wait()]
        if failures:
            # A tool that dies takes its writer with it, and its reader sees broken input.
            name, process, log = min(failures, key=lambda f: f[1].returncode == -signal.SIGPIPE)
            log.seek(0)
            message = log.read(MESSAGE_BYTES).decode(errors="replace").strip()
            raise ToolError(f"{name} failed with status {process.returncode}: {message}")
