"""The values of `seq { }` and `async { }`, and how they are stepped."""

from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

from clef.frontends.clef.evaluation.values import Value

# It hands out values, and `Awaited`s, each of which is answered with its result.
type Steps = Generator[Value, Value, Value]


class Unstarted(NamedTuple):
    """It can be stepped any number of times, and starts afresh each time."""

    start: Callable[[], Steps]


class Paused(NamedTuple):
    """Stepping uses it up, which the prelude cannot tell, as it steps each of these only once."""

    stack: list[Steps]  # each awaits the next


type Coroutine = Unstarted | Paused


class Awaited(NamedTuple):
    coroutine: Coroutine
    is_tail: bool


def finished(result: Value) -> Coroutine:
    def start() -> Steps:
        yield from ()
        return result

    return Unstarted(start)


def step(coroutine: Coroutine) -> tuple[Value, Paused | None]:
    """What it hands out and the rest of it, or else its result."""
    stack = _stack_of(coroutine)
    answer = None
    while stack:
        try:
            handed = stack[-1].send(answer)
        except StopIteration as ending:
            stack.pop()
            answer = ending.value
            continue
        if type(handed) is not Awaited:
            return handed, Paused(stack)
        if handed.is_tail:
            stack.pop()
        stack += _stack_of(handed.coroutine)
        answer = None
    return answer, None


def elements(sequence: Coroutine) -> Iterator[Value]:
    element, rest = step(sequence)
    while rest is not None:
        yield element
        element, rest = step(rest)


def _stack_of(coroutine: Coroutine) -> list[Steps]:
    return coroutine.stack if isinstance(coroutine, Paused) else [coroutine.start()]
