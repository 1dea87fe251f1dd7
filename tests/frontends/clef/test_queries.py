"""A query's shape comes from its effects and dependences, and its rows keep their order."""

import pytest

from tests.frontends.clef.agreement import Outcome, assert_agrees, compiled, natively, shapes

ROWS = """type Row = { Key: int; Name: string; Weight: float }
let rec gcd a b = if b = 0 then a else gcd b (a % b)
let rec steps n = if n <= 1 then 0 else 1 + steps (if n % 2 = 0 then n / 2 else 3 * n + 1)
let limit = ref 3
let table = [| 5; 6; 7 |]
let mutable calls = 0
let loud row = (if row.Key = 2 then printfn "two"); row.Key
let counted row = calls <- calls + 1; row.Key
let stamped row = table.[0] <- row.Key; row.Key
let rows = Array.init 9 (fun k -> { Key = k; Name = string k; Weight = float k / 2.0 })
List.iter (fun (cell: int ref) -> cell := 4) [ limit ]
"""
LINE = ROWS.count("\n") + 1


def regions_of(query):
    text = f'{ROWS}let result = query {{ {query} }}\nprintfn "%A" (result, calls, table)'
    return [region for region in assert_agrees(text).regions if region.line == LINE]


@pytest.mark.sampled(4)
@pytest.mark.parametrize(
    "query",
    [
        "for r in rows do select r.Weight",
        "for r in rows do where (r.Key % 2 = 1); select r",
        'for r in rows do where (r.Name <> "3"); select (r.Name + "!", [ r.Key ])',
        "for r in rows do where (r.Key > !limit); count",
        "for r in rows do where (r.Weight > 1.0); sumBy r.Weight",
        "for r in rows do minBy (gcd 12 (r.Key + 2))",
        "for r in rows do maxBy (float (steps r.Key) * r.Weight)",
        "for r in rows do sumBy (table.[r.Key % 3] / (r.Key + 1))",
        "for r in rows do for k in 1 .. r.Key do where (k > 6); select (r.Name, k)",
        "for r in rows do for other in rows do where (r.Key < other.Key); sumBy other.Weight",
        "for r in rows do select (Array.sum (Array.sort [| r.Key; 3; 1 |]))",
    ],
)
def test_a_pure_query_is_dense(query):
    assert regions_of(query)[0].shape == "dense"


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("callee", "resource"),
    [("loud", "console"), ("counted", "variable calls"), ("stamped", "array table")],
)
@pytest.mark.parametrize("ending", ["select", "sumBy"])
def test_a_hidden_effect_makes_it_sequential(callee, resource, ending):
    (region,) = regions_of(f"for r in rows do {ending} ({callee} r)")
    assert region.shape == "sequential"
    assert f"it writes to the {resource}" in region.reason


def test_rules_classify_it():
    text = 'printfn "%d" (query { for k in 1 .. 99999 do where (k % 3 = 0); select (k * k) }).[7]'
    assert shapes(compiled(text)) == [(1, "dense")]
    assert shapes(compiled(text, without=["independence"])) == [(1, "sequential")]


@pytest.mark.parametrize("threads", [1, 2])
def test_threads_keep_the_order_of_rows_and_of_failures(threads):
    text = """
        let shared = "row " + Console.readln ()
        let kept = query {
            for k in 0 .. 299_999 do
            where (k % 7 = 0 && (k < 20_000 || k > 100_000))
            select (k, shared, [ string k ]) }
        let isSorted = kept |> Array.pairwise |> Array.forall (fun ((a, _, _), (b, _, _)) -> a < b)
        printfn "%d %b %A" kept.Length isSorted (Array.last kept)
        let small = [| 1 |]
        let total = query {
            for k in 0 .. 299_999 do
            sumBy (if k > 40_000 then 1 / (k / 50_000 - 2)
                   else small.[k / 35_000]) }
        printfn "%d" total
    """
    compilation = compiled(text)
    threaded = [each.line for each in compilation.regions if "threads" in each.realization]
    assert {2, 9} <= set(threaded)
    count = sum(k < 20_000 or k > 100_000 for k in range(0, 300_000, 7))
    status, out, err = natively(compilation.source, threads=threads)
    assert Outcome(status, out) == Outcome(1, f'{count} true (299999, "row ", ["299999"])\n')
    assert err.startswith("test.clef:12:") and "IndexOutOfRange" in err
