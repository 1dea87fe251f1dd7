"""Direct evaluation of Bril: the reference that compiled programs are compared with.

It follows Bril's own interpreter, but for integers, which here are exact 64-bit everywhere. It
takes none of its meanings from the compiler.
"""

import sys
import traceback
from collections.abc import Sequence
from typing import Any, NamedTuple, TextIO

from clef.frontends.bril import runtime
from clef.frontends.bril.syntax import ERROR_STATUS, Program
from clef.frontends.bril.transcription import Transcription
from clef.hypergraph.headroom import headroom


class Ending(NamedTuple):
    status: int  # 0 or ERROR_STATUS
    instructions: int  # how many ran, with the one that failed
    error: str  # "file:line:column: cause", or ""


class OutOfStepsError(Exception):
    pass


@headroom()
def evaluate(
    program: Program,
    arguments: Sequence[int | float],
    out: TextIO,
    *,
    report_leaks: bool = True,
    most_steps: int | None = None,
) -> Ending:
    """A bool argument is 0 or 1, and a char its code point.

    A run that `most_steps` stops ends in an error, and only such a run counts more than that.
    """
    source, heap = Transcription(program), runtime.Heap()
    names: dict[str, Any] = {
        **vars(runtime),
        "OutOfStepsError": OutOfStepsError,
        "heap": heap,
        "write": out.write,
        "constants": source.constants,
        "steps": 0,
        "limit": sys.maxsize if most_steps is None else most_steps,
    }
    exec(compile("\n".join(source.lines), "<bril>", "exec"), names)
    parameters = zip(program.procedures["main"].parameters, arguments, strict=True)
    values = [runtime.from_number(type_, number) for (_, type_), number in parameters]
    try:
        names[source.functions["main"]](*values)
    except (runtime.RunError, OutOfStepsError, NameError, RecursionError) as error:
        return _failure(error, source, names)
    if report_leaks and heap.live:
        location, _ = next(iter(heap.live.values()))
        return Ending(ERROR_STATUS, names["steps"], f"{location}: this allocation is never freed")
    return Ending(0, names["steps"], "")


def _failure(error: Exception, source: Transcription, names: dict[str, Any]) -> Ending:
    stack = [
        (frame, source.sites[line])
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is names
    ]
    frame, site = stack[-1]
    steps = names["steps"] - sum(each.ahead for _, each in stack)
    match error:
        case OutOfStepsError():
            steps, cause = names["steps"], f"the run needs more than {names['limit']} instructions"
        case RecursionError():
            cause = "calls are nested too deeply"
        case NameError():
            read = zip(site.instruction.args, site.locals, strict=True)
            name = next(name for name, local in read if local not in frame.f_locals)
            cause = f"undefined variable '{name}'"
        case _:
            cause = str(error)
    return Ending(ERROR_STATUS, steps, f"{site.instruction.location}: {cause}")
