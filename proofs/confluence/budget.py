"""Limits on searches.

A search is cut off by a count of its work, so that its result does not depend on the machine. The
clock only ends the whole check.
"""

import time
from collections.abc import Callable

WORK_PER_EFFORT = 20_000


class ExhaustedError(Exception):
    """A search was cut off, and so shows nothing."""


class OutOfTimeError(Exception):
    """The deadline of the whole check has passed."""


class Budget:
    def __init__(self, seconds: float, effort: int = 1) -> None:
        self.deadline = time.monotonic() + seconds
        self.effort = effort  # every bound on a search is a multiple of this
        self.spent = 0  # by all searches so far
        self._work = self.allowance

    @property
    def allowance(self) -> int:
        return WORK_PER_EFFORT * self.effort

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def spend(self, work: int = 1) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTimeError
        self.spent += work
        self._work -= work
        if self._work < 0:
            raise ExhaustedError

    def attempt[*Arguments, Result](
        self, search: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result | None:
        """Run a search on an allowance of its own. None if it was cut off."""
        return self.within(self.allowance, search, *arguments)

    def within[*Arguments, Result](
        self, work: int, search: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result | None:
        outer, self._work = self._work, work
        try:
            return search(*arguments)
        except (ExhaustedError, RecursionError):
            return None
        finally:
            self._work = outer
