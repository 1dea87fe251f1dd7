"""The crossing record, and the check of a schedule against its obligations."""

from dataclasses import replace

import pytest

from clef import Options, pipeline, targets
from clef.hypergraph.crossings import mark_crossings
from clef.hypergraph.order import reordered
from clef.hypergraph.schedule import passes
from clef.proofs.crossings import ObligationError, check, counts, obligations
from tests.frontends.clef.agreement import assert_agrees, compiled, evaluated, interpreted

HEAD = """let left, right = ref 0, ref 0
let show = async { do! Async.Yield (); printfn "%d %d" !left !right }
let n = 1000 + (Console.readln ()).Length
let sum = query { for k in 1 .. n do sumBy (k * k) }
let most = query { for k in 1 .. n do maxBy (k % 77) }
"""
FIRST = HEAD.count("\n") + 1


def program(*statements):
    return HEAD + "\n".join([*statements, "Async.RunSynchronously show"])


def stages(text):
    marked, record = mark_crossings(compiled(text).extracted)
    return marked, passes.schedule(marked, targets.resolve(Options())), record


def arranged(graph, arrange):
    functions = (replace(each, body=reordered(each.body, arrange)) for each in graph.functions)
    return replace(graph, functions=tuple(functions))


def swapped(graph, one, other):
    """The operation that holds the earlier crossing moves to just after that of the later."""

    def holds(op, number):
        inside = [op, *(each for region in op.regions for each in region.walk())]
        return any(each.attributes.get("crossing") == number for each in inside)

    def arrange(region):
        ops = list(region.ops)
        places = [at for at, op in enumerate(ops) for number in (one, other) if holds(op, number)]
        if len(set(places)) == 2:
            ops.insert(places[1], ops.pop(places[0]))
        return ops

    return arranged(graph, arrange)


def order(graph):
    return [op.attributes["crossing"] for op in graph.walk() if "crossing" in op.attributes]


@pytest.mark.parametrize(
    ("first", "second"),
    [('printfn "%d" sum', 'printfn "%d" most'), ("left := sum", "left := most")],
)
def test_conflicting_crossings_swapped_keep_their_count_and_are_rejected(first, second):
    text = program(first, second)
    marked, scheduled, (one, other) = stages(text)
    assert [each[:2] for each in check(marked, scheduled)] == [(one.number, other.number)]
    wrong = swapped(scheduled, one.number, other.number)
    assert interpreted(wrong) != evaluated(text) == interpreted(scheduled)
    assert counts(wrong) == counts(scheduled)
    with pytest.raises(ObligationError, match=f"test.clef:{FIRST + 1}:.* at line {FIRST}, though"):
        check(marked, wrong)


@pytest.mark.parametrize(
    ("first", "second"), [('printfn "%d" sum', "left := most"), ("left := sum", "right := most")]
)
def test_disjoint_crossings_swapped_are_accepted(first, second):
    text = program(first, second)
    marked, scheduled, (one, other) = stages(text)
    assert set(one.strands).isdisjoint(other.strands)
    turned = swapped(scheduled, one.number, other.number)
    assert order(turned) == order(scheduled)[::-1]
    assert check(marked, turned) == []
    assert interpreted(turned) == evaluated(text)


@pytest.mark.parametrize("times", [0, 2])
def test_a_crossing_that_is_lost_or_repeated_is_rejected(times):
    marked, scheduled, _ = stages(program("left := sum"))

    def arrange(region):
        return [
            e for op in region.ops for e in [op] * (times if "crossing" in op.attributes else 1)
        ]

    with pytest.raises(ObligationError, match=f"has this crossing {times} times"):
        check(marked, arranged(scheduled, arrange))


def test_the_arms_of_a_branch_owe_nothing_to_each_other():
    marked, _, record = stages(
        program(
            "left := sum", "if n > 1001 then left := most", "else left := -most", "left := 2 * sum"
        )
    )
    line = {each.number: each.location.line - FIRST for each in record}
    assert sorted((line[a], line[b]) for a, b, _ in obligations(marked)) == [
        (0, 1),
        (0, 2),
        (1, 3),
        (2, 3),
    ]


def test_a_crossing_that_reads_precedes_one_that_writes_but_not_in_the_other_arm():
    text = program(
        'let tell n = printfn "%d" (n + !left)',
        "if n > 1001 then left := most",
        "else tell sum",
        "left := sum",
    )
    crossings = compiled(text, without=["inlining"]).crossings
    after = {each.line - FIRST: [line - FIRST for line, _ in each.after] for each in crossings}
    assert after == {1: [], 2: [], 3: [1, 2]}


def test_a_block_that_never_runs_and_an_array_that_is_shared():
    text = """
        let never n = async { printfn "%d" (query { for k in 1 .. n do sumBy (k * k) }) }
        let tables = [ Array.init 50 (fun k -> k * k) ]
        (List.head tables).[1] <- 5
        printfn "%d %d" (List.length [ never 1000 ]) (List.head tables).[1]
    """
    assert_agrees(text, "1 5\n")


def test_crossings_in_other_functions_are_ordered_by_their_calls():
    text = """
        let report n = printfn "%d" (query { for k in 1 .. n do sumBy (k * k) })
        report 1000
        report 2000
    """
    marked, record = mark_crossings(compiled(text, without=["inlining"]).extracted)
    scheduled = passes.schedule(marked, targets.resolve(Options()))
    ((earlier, later, resource),) = check(marked, scheduled)
    assert (len(record), resource) == (1, "console")
    with pytest.raises(ObligationError):
        check(marked, swapped(scheduled, earlier, later))


def test_the_record_across_suspension_points():
    text = """
        let mutable best = 0
        let say n = async { do! Async.Yield (); printfn "%d" n }
        let keep n = async { do! Async.Yield (); best <- n }
        let main n = async {
            do! say (query { for k in 1 .. n do sumBy (k * k) })
            do! keep (query { for k in 1 .. n do maxBy (k % 77) })
            do! say n
            do! say (query { for k in 1 .. n do where (k % 3 = 0); count }) }
        Async.RunSynchronously (main 1000)
        printfn "%d" best
    """
    found = [(each.line, each.strands, each.after) for each in compiled(text).crossings]
    assert found == [
        (5, ("console",), ()),
        (6, ("variable best",), ()),
        (8, ("console",), ((5, "console"),)),
    ]


def test_the_pipeline_refuses_a_schedule_that_breaks_an_obligation(monkeypatch):
    extracted = compiled(program("left := sum", "left := most")).extracted
    monkeypatch.setattr(passes, "PASSES", [*passes.PASSES, lambda graph, _: swapped(graph, 1, 2)])
    with pytest.raises(ObligationError):
        pipeline.schedule(extracted)
