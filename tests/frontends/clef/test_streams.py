"""`fby` and `pre` agree with a step-by-step evaluation, and are slots of their loop."""

import itertools
from pathlib import Path

import pytest

from clef.corpora.discovery import BUNDLED
from clef.hypergraph.canonical import digest
from clef.hypergraph.errors import Refusal
from clef.hypergraph.operations import CLOCKED
from tests.frontends.clef.agreement import (
    Outcome,
    checked,
    evaluated,
    interpreted,
    loaded,
    natively,
)


def counter():
    minutes = seconds = 0
    for tick in range(3600):
        if tick % 499 == 0:
            yield f"{minutes}:{seconds:02}"
        minutes, seconds = (minutes + 1, 0) if seconds == 59 else (minutes, seconds + 1)
    length = 0
    for k in range(1, 13):
        yield (length := length + 1 if k % 5 else 0)
    a, b = 0, 1
    for _ in range(80):
        a, b = b, a + b
    yield a


def iir_filter():
    x1 = x2 = y1 = y2 = 0.0
    for i in range(2000):
        x = i % 50 - 24.5
        y = (0.0625 * x + 0.125 * x1 + 0.0625 * x2) + (1.125 * y1 - 0.375 * y2)
        x1, x2, y1, y2 = x, x1, y, y1
        if i % 201 == 0:
            yield f"{y:.6f}"


def shift_register():
    a, b, c, d, bits = 1, 0, 0, 0, ""
    for _ in range(30):
        a, b, c, d, bits = c ^ d, a, b, c, f"{bits}{d}"
    yield bits
    state, steps = 0xACE, 0
    while not steps or state != 0xACE:
        bit = (state ^ state >> 1 ^ state >> 2 ^ state >> 8) & 1
        state, steps = state >> 1 | bit << 11, steps + 1
    yield steps


@pytest.mark.sampled(3)
@pytest.mark.parametrize("steps", [counter, iir_filter, shift_register])
def test_the_corpus_agrees_with_a_step_by_step_evaluation(steps):
    text = Path(BUNDLED, "clef", f"{steps.__name__}.clef").read_text(encoding="utf-8")
    expected = Outcome(0, "".join(f"{line}\n" for line in steps()))
    assert evaluated(text) == expected
    assert natively(loaded(text)) == expected


def assert_prints(text, out):
    assert evaluated(text) == interpreted(loaded(text)) == Outcome(0, out)


def in_loop(*lines):
    return "for x in 1 .. 4 do\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        ("pre x", "0 1 2 3"),
        ("pre (pre x)", "0 0 1 2"),
        ("7 fby 8 fby x + 1", "7 8 2 3"),
        ("(7 fby 8) fby x", "7 1 2 3"),
        ("x * 10 fby -x", "10 -1 -2 -3"),
        ("true fby x > 2 || x = 1", "true true false true"),
        ("if x % 2 = 0 then pre x else 0", "0 1 0 3"),
        ("match x with 1 -> 0 | n when n > pre (2 * x) -> 1 | n -> n fby x", "0 1 2 3"),
        ("x > 2 && pre (x = 2)", "false false true false"),
        ("let y = x * x in pre y", "0 1 4 9"),
        ("let rec n = if x = 3 then 0 else pre n + 1 in n", "1 2 0 1"),
        ("let rec a, b = (1, 1) fby (b, a + b) in a", "1 1 2 3"),
        ("let rec a = pre a + (let rec n = 1 fby n * 2 in n) in a", "1 3 7 15"),
        ('let rec a = s.Length and s = "" fby s + string x in a', "0 1 2 3"),
        ("None fby Some x", "None Some 1 Some 2 Some 3"),
        ("List.sum (let rec all = x :: pre all in all)", "1 3 6 10"),
        ("Array.sum (pre [| x; x |])", "0 2 4 6"),
        ("(id fby (fun y -> x + y)) 1", "1 2 3 4"),
        ("[| for k in 1 .. x -> x + pre k |].[x - 1]", "1 3 5 7"),
    ],
)
def test_a_stream_has_its_values(expression, values):
    assert_prints(in_loop(f'printf "%A " ({expression})'), values + " ")


def test_each_loop_is_a_clock_that_starts_afresh():
    text = """
        for x in [ 1; 2; 3 ] do
            for y in pre x .. 2 do
                printf "%d " (x fby y)
            printf "(%d) " (pre x)
    """
    assert_prints(text, "1 0 1 (0) 2 1 (1) 3 (2) ")


def test_operands_are_evaluated_when_the_manual_says():
    lines = [
        "let mutable m = x",
        'let old = (printf "first "; 0) fby m',
        "m <- 10 * x",
        'if x = 4 then m <- 0; printf "%d %d" old (pre (printf "."; m))',
    ]
    assert_prints(in_loop(*lines), "first ....3 30")


def test_a_delay_lives_through_pauses_and_is_generic():
    text = """
        let delayed first items = seq { for item in items -> first fby item }
        printfn "%A %A" (List.ofSeq (delayed 0.5 [ 1.0; 2.0 ])) (List.ofSeq (delayed "" [ "a" ]))
        Async.RunSynchronously (async {
            for x in 1 .. 3 do
                let! y = async { return x * x }
                do! Async.Yield ()
                printf "%d " (pre y) })
    """
    assert_prints(text, '[0.5; 1.0] [""]\n0 1 4 ')


@pytest.mark.parametrize(
    ("text", "out"),
    [
        ("let pre x = x + 1\n" + in_loop('printf "%d" (pre x)'), "2345"),
        ("let f a b = a + b\nlet fby = 1\n" + in_loop('printf "%d" (f fby x)'), "2345"),
        ('match 1 with _ as fby -> printf "%d" (max fby 0)', "1"),
        ("let f pre = pre + 1\n" + in_loop('printf "%d" (f (pre x))'), "1234"),
        (
            "type R = { pre: int; fby: int }\nlet r = { pre = 1\n          fby = 2 }\n"
            + in_loop('printf "%d" (r.pre fby r.fby)'),
            "1222",
        ),
    ],
)
def test_the_names_are_not_reserved(text, out):
    assert evaluated(text) == Outcome(0, out)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("let a = 0 fby 1", 1, "`fby` can only be used in the body of a `for` or a `while`"),
        ("let f x = pre x", 1, "`pre` can only be used in the body"),
        ("while true fby false do ()", 1, "can only be used in the body"),
        (in_loop("while pre true do ()"), 2, "in the condition of a `while`"),
        (in_loop("let f y = pre y", "()"), 2, "inside a function"),
        (in_loop("let rec a = (fun () -> 0 fby a) ()", "()"), 2, "inside a function"),
        (in_loop("ignore (seq { yield pre x })"), 2, "a block that runs later"),
        (in_loop("ignore (query { for k in 1 .. 2 do select (pre k) })"), 2, "a query"),
        (in_loop("if x > 1 then", "    let y = x", "    ignore (pre y)"), 4, "uses `y`, which"),
        (in_loop("match x with n -> ignore (pre n)"), 2, "bound within the conditional"),
        (in_loop("let rec a = (let t = x in pre (a + t))", "()"), 2, "an equation of its own"),
        (in_loop("x |> pre |> ignore"), 2, "`pre` is not a function"),
        (in_loop("ignore (pre (fun y -> x + y))"), 2, "no zero value"),
        (in_loop("ignore (0 fby 1.5)"), 2, "expected int, found float"),
        (in_loop("ignore (0 fby )"), 2, "expected an expression"),
        (in_loop("let rec f y = y + a", "and a = pre (f x)", "()"), 3, "cannot share a `let rec`"),
        (in_loop("let rec a = pre a", "and a = 1", "()"), 3, "`a`"),
        (in_loop("let rec a = a fby 1", "()"), 2, "the cycle a -> a passes through no delay"),
        ("let rec b = a + 1\nand a = b", 1, "The cycle b -> a -> b"),
        ("let rec b = a + 1\nand a = 1", 1, "can only define functions"),
    ],
)
def test_what_has_no_meaning_is_refused(text, line, cause):
    with pytest.raises(Refusal) as refusal:
        checked(text)
    assert f"test.clef:{line}:" in str(refusal.value)
    assert cause in str(refusal.value)


def test_a_cycle_is_named_with_its_lines():
    with pytest.raises(Refusal) as refusal:
        checked(in_loop("let rec c = a + pre c", "and d = c", "and b = c", "and a = b + 1", "()"))
    message = str(refusal.value)
    assert "the cycle c -> a -> b -> c passes through no delay" in message
    assert "`c`, on line 2, needs `a`.\n`a`, on line 5, needs `b`.\n`b`, on line 4," in message


def test_the_order_of_equations_means_nothing():
    equations = ["a = 0 fby b", "b = c + x", "c = (if x > 2 then pre a else x fby c)"]
    digests = {
        digest(loaded(in_loop("let rec " + "\n    and ".join(order), 'printfn "%d" (a + b)')))
        for order in itertools.permutations(equations)
    }
    assert len(digests) == 1


@pytest.mark.parametrize("head", ["for x in 1 .. 9 do", "while total < 99 do"])
def test_a_delay_of_a_literal_is_one_slot_of_a_clocked_loop(head):
    text = f"""
        let mutable total = 0
        {head}
            let rec n = 7 fby n * 3
            total <- total + n
        exit total
    """
    graph = loaded(text)
    (loop,) = (op for op in graph.walk() if op.attributes.get(CLOCKED))
    constants = {
        op.outputs[0]: op.attributes["value"] for op in graph.walk() if op.name == "constant"
    }
    assert [constants.get(each) for each in loop.inputs].count(7) == 1
    assert len(loop.outputs) == 2
    assert not any(op.attributes.get(CLOCKED) for op in loaded(in_loop("ignore x")).walk())
