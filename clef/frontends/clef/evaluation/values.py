"""What a program's values are while it is evaluated, and how its functions are called.

An int, a float, a bool and a string are Python's, and a char is its code point. A tuple, a record
or a union's case is the tuple of its case number and its fields. An array is a list, and a cell
is a list of one.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from clef.hypergraph.errors import Location

type Value = Any
# The variables of one call. It starts as a copy of what the function captured, which is enough
# because no variable changes: a `mutable` one is a cell.
type Frame = dict[object, Value]
type Code = Callable[[Frame], Value]

NOTHING = (0,)  # of type `unit`


class FailureError(Exception):
    """Ends the program. The first place in the user's file that it passes is its location."""

    def __init__(self, exception: str, message: str) -> None:
        super().__init__(exception, message)
        self.location: Location | None = None

    def locate(self, location: Location | None) -> None:
        self.location = self.location or location

    def __str__(self) -> str:
        return ": ".join(map(str, [self.location, *self.args] if self.location else self.args))


class ExitError(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


class Function(NamedTuple):
    arity: int
    run: Callable[..., Value]  # of just that many arguments; it may give a `TailCall`


class TailCall(NamedTuple):
    function: Function
    arguments: Sequence[Value]
    location: Location | None


def in_user_file(location: Location) -> Location | None:
    return None if location.is_in_prelude else location


def call(function: Function, arguments: Sequence[Value], location: Location | None = None) -> Value:
    """Applies a curried function, and then makes the tail calls that it hands back."""
    try:
        while len(arguments) >= (arity := function.arity):
            if len(arguments) > arity:
                function, arguments = call(function, arguments[:arity]), arguments[arity:]
                continue
            result = function.run(*arguments)
            if type(result) is not TailCall:
                return result
            function, arguments = result.function, result.arguments
            location = result.location or location
    except FailureError as failure:
        failure.locate(location)
        raise
    return Function(arity - len(arguments), lambda *others: function.run(*arguments, *others))
