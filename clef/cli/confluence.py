"""`clef confluence`."""

import argparse
import os
import signal
import sys
from pathlib import Path

from clef.cli import exits, values
from clef.hypergraph.errors import ClefError, Location
from clef.proofs.confluence import DEFAULT_TIMEOUT

MAX_TIMEOUT = 1e6
# The checker is asked to stop this much early, to have time to report how far it came.
REPORTING_SECONDS = 0.25
_TERMS, _NETS = (".egg", ".ari"), (".in", ".hvm")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="an .egg, .ari, .in or .hvm file")
    add(
        "--timeout",
        type=values.positive_number,
        default=DEFAULT_TIMEOUT,
        metavar="S",
        help="seconds after which the answer is MAYBE (default: %(default)g)",
    )
    add("--ruleset", metavar="NAME", help="check only this egglog ruleset")


def confluence(arguments: argparse.Namespace) -> int:
    """Decide whether a rule system is confluent: YES, NO or MAYBE, with the evidence."""
    # Dying at once would leave the worker and its folder behind.
    previous = signal.signal(signal.SIGTERM, lambda n, _: sys.exit(exits.status_for_signal(n)))
    try:
        print(report(arguments.file, arguments.timeout, arguments.ruleset))
    finally:
        signal.signal(signal.SIGTERM, previous)
    return exits.SUCCESS


def report(path: Path, timeout: float, ruleset: str | None = None) -> str:
    """The checker watches the clock itself, but cannot interrupt z3 or egglog's parser.

    So it runs in a process that can be ended. That is a fork: one of `workers` would spend a good
    part of a short timeout on importing the compiler again.
    """
    import multiprocessing
    import tempfile

    from clef.proofs.confluence.files import require_readable

    suffix, place = path.suffix.lower(), Location(str(path))
    if suffix in _TERMS:
        require_readable(path, ruleset)
    elif suffix not in _NETS:
        raise ClefError("this kind of file is not supported; .egg, .ari, .in and .hvm are", place)
    elif ruleset is not None:
        raise ClefError("a net has no rulesets", place)
    timeout = min(timeout, MAX_TIMEOUT)
    seconds = max(timeout - REPORTING_SECONDS, timeout * 0.75)
    context = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        # Python forgets a signal that a fork gets before its first line, so it is held back.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        try:
            pool = context.Pool(1, _leave_signals_to_the_parent)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        with pool:
            try:
                return pool.apply_async(_check, (path, seconds, ruleset, folder)).get(timeout)
            except multiprocessing.TimeoutError:
                return "MAYBE\nstopped at the time limit"


def _leave_signals_to_the_parent() -> None:
    """It ends the worker by SIGTERM, and a handler in Python would wait for z3 to return."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])


def _check(path: Path, seconds: float, ruleset: str | None, folder: str) -> str:
    from clef.proofs.confluence import check

    # Hypothesis keeps caches even with no database, by default in the user's directory.
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = folder
    try:
        if path.suffix.lower() in _NETS:
            return _certificate(path)
        return str(check(path, timeout=seconds, ruleset=ruleset))
    except RecursionError:
        raise ClefError("its terms are nested too deeply", Location(str(path))) from None


def _certificate(path: Path) -> str:
    from clef.frontends.nets import hvm, inpla
    from clef.hypergraph.headroom import headroom
    from clef.proofs.nets import certify

    with headroom():
        program = hvm.read(path) if path.suffix.lower() == ".hvm" else inpla.read(path)
        return str(certify(program.system))
