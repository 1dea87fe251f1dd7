"""The smallest set of rules that causes a fault."""

import time
from collections.abc import Callable, Sequence
from functools import cache

from clef.options import Options
from clef.saturate import assurance
from clef.saturate.files import rule_files

SEARCH_SECONDS = 120.0


def culprits(options: Options, is_faulty: Callable[[Options], bool]) -> str:
    """A sentence that names them. `is_faulty` compiles with other rules left out, and looks."""
    files = rule_files(options.rules)
    listed = [each for each in assurance.listings(files, options.without) if each.is_optional]
    places = {each.name: each.location for each in listed}

    deadline, is_cut_short = time.monotonic() + SEARCH_SECONDS, False

    @cache
    def is_faulty_with(names: tuple[str, ...]) -> bool:
        nonlocal is_cut_short
        # A set that is not tried counts as sound, so what is kept still causes the fault.
        if is_cut_short := time.monotonic() > deadline:
            return False
        without = (*options.without, *(name for name in places if name not in names))
        return is_faulty(options.model_copy(update={"without": without, "unchecked": True}))

    bundled = {file.name for file in files if file.is_bundled}
    suspects = [name for name, place in places.items() if place.file not in bundled]
    found = smallest(list(places), suspects, is_faulty_with)
    if not found:
        return "no rule causes it: it stays when all are left out"
    named = (
        name
        if name.startswith(places[name].file)
        else f"{name} ({places[name]._replace(column=0)})"
        for name in found
    )
    which = "a set (time ran out for a smaller one)" if is_cut_short else "the smallest set"
    return f"{which} of rules that causes it: {', '.join(named)}"


def smallest[T](
    everything: Sequence[T], suspects: Sequence[T], fails: Callable[[tuple[T, ...]], bool]
) -> tuple[T, ...]:
    """A subset that fails, and that passes without any one of its members; `everything` fails.

    One suspect that fails alone is preferred to any larger set.
    """
    for alone in [(), *((each,) for each in suspects)]:
        if fails(alone):
            return alone
    kept, size = tuple(everything), len(everything)
    while True:
        size, before = max(size // 2, 1), kept
        for start in range(0, len(before), size):
            rest = tuple(each for each in kept if each not in before[start : start + size])
            kept = rest if fails(rest) else kept
        if size == 1 and kept == before:
            return kept
