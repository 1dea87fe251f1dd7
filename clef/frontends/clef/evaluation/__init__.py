"""Runs a checked program directly: the reference that native code is compared with.

It shares nothing with the lowering but the core, its `walks`, the prelude and `derived`.
"""

from collections.abc import Sequence
from typing import BinaryIO

from clef.frontends.clef import core
from clef.frontends.clef.evaluation.expressions import Machine
from clef.frontends.clef.evaluation.outside import Outside
from clef.frontends.clef.evaluation.values import ExitError, FailureError
from clef.hypergraph.headroom import headroom


def evaluate(
    program: core.Program, words: Sequence[str], stdin: BinaryIO, out: BinaryIO, err: BinaryIO
) -> int:
    """Gives the exit status. `words` are the program's arguments."""
    outside = Outside(words, stdin, out, err)
    with headroom():
        try:
            status = int(Machine(program, outside).run(program.body))
        except ExitError as leaving:
            status = leaving.status
        except FailureError as failure:
            outside.write_text(2, f"{failure}\n")
            status = 1
        except RecursionError:
            outside.write_text(2, "StackOverflowException: The calls are nested too deeply.\n")
            status = 1
    outside.flush()
    return status % 256
