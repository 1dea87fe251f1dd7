"""For each monad law, a block that it changes, and what its points keep without it and with it."""

from typing import NamedTuple


class Law(NamedTuple):
    rule: str
    block: str  # it may read `n`, and wait for `slow`
    before: list[list[int]]  # for each machine, the slots at each of its points
    after: list[list[int]]


LAWS = [
    Law("bind-return", "let! x = quick n in let! y = slow x in return x + y", [[1, 2]], [[2]]),
    Law("return-bind", "let! x = slow n in return x * 1", [[1]], [[0]]),
    Law(
        "bind-bind",
        "let! y = async { let! x = slow n in return x + 1 } in return y * 2",
        [[1], [1]],
        [[1]],
    ),
]
