"""A process for each contestant, with a set number of threads.

The idle threads of OpenBLAS, Numba and OpenMP spin, and would take cores from one another.
"""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from pydantic import BaseModel

THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA")
# These override OpenBLAS's detection of the processor, and can make the peers unfairly slow.
UNSET_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class NoAnswerError(Exception):
    """The process failed."""


class TooLateError(NoAnswerError):
    """By the clock on the wall, so it may be the machine's fault."""


def ask(
    script: str, task: BaseModel, threads: int, variables: Mapping[str, str], timeout: float
) -> bytes:
    """The JSON of the answer that a new process gives to the task. Its script calls `answer`."""
    environment = {k: v for k, v in os.environ.items() if k not in UNSET_VARIABLES}
    environment |= {f"{pool}_NUM_THREADS": str(threads) for pool in THREAD_VARIABLES}
    environment |= {"PJRT_NPROC": str(threads), **variables}  # the size of JAX's pool
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        command = [sys.executable, script, "--task", task.model_dump_json(), str(result)]
        with subprocess.Popen(
            command,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            process_group=0,
        ) as process:
            try:
                errors = process.communicate(timeout=timeout)[1].decode(errors="replace")
            except subprocess.TimeoutExpired as error:
                raise TooLateError(f"no result in {timeout:g} s") from error
            finally:
                # A compiler that outlived it would take a core from the next contestant.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode != 0:
            last_line = errors.strip().rpartition("\n")[2]
            raise NoAnswerError(f"exit status {process.returncode}: {last_line}")
        return result.read_bytes()


def is_asked() -> bool:
    return sys.argv[1:2] == ["--task"]


def answer[T: BaseModel](kind: type[T], work: Callable[[T], BaseModel]) -> None:
    Path(sys.argv[3]).write_text(work(kind.model_validate_json(sys.argv[2])).model_dump_json())


def describe_error(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"
