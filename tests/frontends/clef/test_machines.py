"""Suspension points, and what a machine's record keeps."""

from pathlib import Path

import pytest

from clef import pipeline
from clef.corpora.discovery import BUNDLED
from tests.frontends.clef.agreement import Outcome, assert_agrees, loaded, natively


def test_the_pipeline_has_one_dense_region_two_points_and_one_crossing():
    path = Path(BUNDLED, "clef", "pipeline.clef")
    lines = path.read_text().splitlines()
    start, bind, query, do = (
        next(at for at, line in enumerate(lines, 1) if words in line)
        for words in ("let pipeline", "let! raw", "query {", "do! publish")
    )
    compilation = pipeline.compile_graph(pipeline.load(path))
    assert [each.line for each in compilation.regions if each.shape == "dense"] == [query]
    (machine,) = (each for each in compilation.machines if each.line == start)
    assert [(point.number, point.line) for point in machine.points] == [(1, bind), (2, do)]
    (crossing,) = compilation.crossings
    assert (crossing.line, crossing.regions, crossing.strands) == (do, (query,), ("console",))


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    ("last", "slots"),
    [("0", [0, 0]), ("a", [1, 1]), ("a * b", [2, 2]), ("c", [0, 1]), ("a + b * 0", [1, 1])],
)
def test_only_what_is_read_later_gets_a_slot(last, slots):
    text = f"""
        let rec read n = if n > 99 then n else read (n * 3)
        let size = (Console.readln ()).Length
        let numbers = seq {{
            let a, b = read size, read (size + 1)
            yield a + b
            let c = read 7
            yield c
            yield {last} }}
        printfn "%d" (Seq.last numbers)
    """
    (machine,) = assert_agrees(text, given=b"ab").machines
    assert [point.slots for point in machine.points] == [*slots, 0]


def test_points_in_nested_loops_and_branches():
    text = """
        let walk n = seq {
            yield "start"
            for i in 1 .. n do
                let label = string i
                if i % 2 = 0 then
                    for j in [ 1 .. i ] do
                        if j > 1 then yield label + string j
                    yield label
                elif i = 3 then
                    yield! Seq.map string (Seq.init 2 float)
                for c in label do yield string c + "."
            yield "end" }
        printfn "%s" (String.concat " " (walk 4))
    """
    (machine,) = assert_agrees(text, "start 1. 22 2 2. 0 1 3. 42 43 44 4 4. end\n").machines
    assert [point.line for point in machine.points] == [2, 7, 8, 10, 11, 12]


def test_a_task_that_only_yields_does_not_starve_a_sleeper():
    text = """
        let mutable isDone = false
        let waiter = async { while not isDone do do! Async.Yield () }
        let sleeper = async { do! Async.Sleep 3; isDone <- true }
        Async.Parallel [ waiter; sleeper ] |> Async.RunSynchronously |> ignore
        printfn "woken"
    """
    assert natively(loaded(text)) == Outcome(0, "woken\n")


def test_a_long_array_is_not_copied_at_each_step():
    text = """
        let sums n = seq {
            let squares = Array.init n (fun k -> k * k)
            let seen = Array.zeroCreate n
            for k in 0 .. n - 1 do
                seen.[k] <- squares.[k]
                yield seen.[k / 2] % 2 }
        printfn "%d" (Seq.sum (sums 2_000_000))
    """
    assert natively(loaded(text)) == Outcome(0, "1000000\n")
