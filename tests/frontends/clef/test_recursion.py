"""Pure recursion is irregular, and gives the sequential answer on any number of threads."""

import pytest

from clef.hypergraph.estimate import FIRE_TOGETHER, MAY_COPY
from tests.frontends.clef.agreement import assert_agrees, compiled, natively, shapes

TREE = """
type Tree = Leaf of int | Node of Tree * Tree
let rec grow low high =
    let middle = low + 1 + (high - low - 2) / 8
    if high - low < 2 then Leaf low else Node (grow low middle, grow middle high)
let rec weigh (scale: int list) tree =
    match tree with
    | Leaf n -> (match scale with | k :: _ -> k * n | [] -> 0), 1.0
    | Node (left, right) ->
        let a, x = weigh scale left
        let b, y = weigh scale right
        a + b, x + y
let rec even n = if n < 2 then 1 else odd (n - 1) + odd (n - 2) + even (n - 3)
and odd n = if n < 2 then 2 else even (n - 1) - even (n - 4)
let size = int (Console.readln ())
let total, count = weigh [size % 7 + 1] (grow 0 size)
printfn "%d %.0f %d" total count (even (size % 100))
"""


def even(n):
    return 1 if n < 2 else odd(n - 1) + odd(n - 2) + even(n - 3)


def odd(n):
    return 2 if n < 2 else even(n - 1) - even(n - 4)


def forks(compilation):
    return any(each.name.startswith("fork.") for each in compilation.scheduled.functions)


def test_forks_are_found_and_agree_at_every_stage():
    compilation = assert_agrees(TREE, given=b"109\n")
    assert {line for line, shape in shapes(compilation) if shape == "irregular"} == {4, 9, 12, 13}
    assert {FIRE_TOGETHER, MAY_COPY} <= {fact.kind for fact in compilation.extracted.facts}
    assert forks(compilation)
    size = 300_028
    wanted = f"{(size % 7 + 1) * size * (size - 1) // 2} {size} {even(28)}\n"
    for threads in (1, 2, 8) * 5:
        assert natively(compilation.source, given=b"%d\n" % size, threads=threads) == (
            0,
            wanted,
            "",
        )


@pytest.mark.parametrize(
    "body",
    [
        "f (f (n - 1) - 1) + 1",
        '(printfn "%d" n; f (n - 1) + f (n - 2))',
        "(calls <- calls + 1; f (n - 1) + f (n - 2))",
        "f (n - 1) / f (n - 2) + 1",
    ],
    ids=["dependent", "printing", "assigning", "failing"],
)
def test_other_recursion_stays_sequential(body):
    text = f"""
        let mutable calls = 0
        let rec f n = if n < 2 then 1 else {body}
        printfn "%d" (f ((Console.readln ()).Length) + calls)
    """
    compilation = assert_agrees(text, given=b"abcd")
    assert not forks(compilation)
    assert "irregular" not in [shape for _, shape in shapes(compilation)]


def test_without_the_rules_nothing_forks():
    assert not forks(compiled(TREE, without=["nets"]))
