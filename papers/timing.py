"""How often a call is repeated, and what is reported of it."""

import time
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

LEAST_REPEATS = 5
MOST_REPEATS = 1000


class Measurement(BaseModel):
    """Seconds throughout. A contestant that failed or did not validate has only `error`."""

    median: float | None = None
    repeats: int = 0
    cold_compile: float | None = None
    error: str | None = None


def timed_call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def repeated(
    function: Callable[..., Any], inputs: Callable[[], tuple[Any, ...]], budget: float
) -> list[float]:
    """The seconds of each call. Making its inputs counts towards the budget, but is not timed."""
    times: list[float] = []
    deadline = time.perf_counter() + budget
    while len(times) < (MOST_REPEATS if time.perf_counter() < deadline else LEAST_REPEATS):
        times.append(timed_call(function, inputs())[0])
    return times
