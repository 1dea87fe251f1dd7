"""The `extern`s that Ariel is built on, for one thread."""

import os
import re
import time
from collections.abc import Callable
from itertools import count

from clef.frontends.clef.evaluation.outside import Outside
from clef.frontends.clef.evaluation.values import (
    NOTHING,
    ExitError,
    FailureError,
    Function,
    Value,
    call,
)

_HOME, _HOME_WORDS = 1, 1408


class Threads:
    def __init__(self, outside: Outside, *, has_actors: bool) -> None:
        self._outside, self._addresses = outside, count(_HOME + 1)
        self._blocks: dict[int, list[Value]] = {_HOME: [0] * _HOME_WORDS}
        self.meanings: dict[str, Callable[..., Value]] = {
            "hasActors": lambda _: has_actors,
            "home": lambda _: _HOME,
            "allocateWords": lambda size: self._new([None] * size),
            "loadWord": lambda block, word: self._blocks[block][word],
            "exchangeWord": self._exchange,
            "addToWord": lambda b, w, amount: self._exchange(b, w, self._blocks[b][w] + amount),
            "threadNumber": lambda _: 0,
            "newBell": lambda _: self._new([]),
            "now": lambda _: time.monotonic_ns(),
            "setting": _setting,
            "box": lambda value: self._new([1, value]),
            "unbox": lambda block: self._blocks.pop(block)[1],
        }
        self.meanings |= {"hold": self.meanings["box"], "take": self.meanings["unbox"]}
        # Their results are dropped.
        self.effects: dict[str, Callable[..., Value]] = {
            "freeWords": self._free,
            "storeWord": self._store,
            "publishWord": self._store,
            "workers": lambda function, value: call(function, (0, 1, value)),
            "relax": lambda _: None,
            "ring": lambda _: None,
            "awaitRing": lambda _, until: outside.sleep(-((time.monotonic_ns() - until) // 10**6)),
            "abandon": _abandon,
            "halt": _halt,
        }

    def _new(self, words: list[Value]) -> int:
        self._blocks[address := next(self._addresses)] = words
        return address

    def _free(self, block: int) -> None:
        del self._blocks[block]

    def _store(self, block: int, word: int, value: int) -> None:
        self._blocks[block][word] = value

    def _exchange(self, block: int, word: int, value: int) -> Value:
        before, self._blocks[block][word] = self._blocks[block][word], value
        return before

    def attempt(self, function: Function, blank: Value) -> Value:
        try:
            return (0, True, call(function, (NOTHING,)))
        except FailureError as failure:
            self._outside.write_text(2, f"{failure}\n" * bool(failure.args[0]))
            return blank


def _setting(name: str) -> int:
    if name not in os.environ:
        return -1
    return int(number[0]) if (number := re.match(r"\s*[-+]?\d+", os.environ[name])) else 0


def _abandon(_: Value) -> None:
    raise FailureError("", "")


def _halt(status: int) -> None:
    raise ExitError(status)
