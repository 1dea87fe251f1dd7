"""Exit statuses, and the one place where errors become messages."""

import io
import os
import signal
import sys
from collections.abc import Callable

from clef.hypergraph.errors import ClefError
from clef.proofs.crossings import ObligationError
from clef.saturate.engine import UnsoundRuleError

SUCCESS = 0
NEGATIVE_FINDING = 1
BAD_INPUT = 2


def status_for_signal(number: int) -> int:
    """As a shell reports it."""
    return 128 + number


def describe_ending(returncode: int) -> str:
    if returncode >= 0:
        return f"exited with status {returncode}"
    return f"crashed with signal {-returncode} ({signal.strsignal(-returncode)})"


def guarded(command: Callable[[], int]) -> int:
    """Run a command. Only a bug of ours gets a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = command()
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return status_for_signal(signal.SIGINT)
    except BrokenPipeError:
        # Python flushes again on exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return status_for_signal(signal.SIGPIPE)
    except ClefError as error:
        print(f"clef: error: {error}", file=sys.stderr)
        is_finding = isinstance(error, UnsoundRuleError | ObligationError)
        return NEGATIVE_FINDING if is_finding else BAD_INPUT
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        print(f"clef: error: {cause}", file=sys.stderr)
    return BAD_INPUT
