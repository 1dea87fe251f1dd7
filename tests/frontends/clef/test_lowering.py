"""Specialisation, mutation, failure and tail calls, against the direct evaluation."""

import pytest

from clef.hypergraph import canonical
from tests.frontends.clef.agreement import (
    Outcome,
    assert_agrees,
    compiled,
    loaded,
    names,
    natively,
)

UNKNOWN = "let n = (Console.readln ()).Length\n"

PROGRAMS = {
    "aliases of an array": (
        """
        let a = Array.create 3 0
        let b = a
        let bump (x: int[]) (y: int[]) = x.[0] <- x.[0] + 1; y.[0] <- y.[0] * 10
        bump a b
        bump a (Array.copy a)
        printfn "%A %A" a b
        """,
        "[|11; 0; 0|] [|11; 0; 0|]\n",
    ),
    "tail calls that pass an array and a list in turn": (
        """
        let rec first (rows: int[] list) n = if n = 0 then 0 else second rows.Head [ n ] (n - 1)
        and second (a: int[]) (xs: int list) n =
            if n = 0 then Array.sum a + xs.Length else first [ a ] (n - 1)
        printfn "%d" (first [ [| 4; 5 |] ] ((Console.readln ()).Length + 3))
        """,
        "10\n",
    ),
    "equal arrays are still two": (
        """
        let make () = [| 1; 2 |]
        let a, b = make (), make ()
        let rows = [ make (); make () ]
        a.[0] <- 7
        (List.head rows).[1] <- 9
        printfn "%A %A %A" a b rows
        """,
        "[|7; 2|] [|1; 2|] [[|1; 9|]; [|1; 2|]]\n",
    ),
    "an array that a branch chooses": (
        """
        let a, b = [| 1 |], [| 2 |]
        for k in 0 .. 2 do
            let chosen = if k % 2 = 0 then a else b
            chosen.[0] <- chosen.[0] * 3
        printfn "%d %d" a.[0] b.[0]
        """,
        "9 6\n",
    ),
    "a read stays before the write that follows it": (
        """
        let cells = [ ref 1; ref 2 ]
        let first = (List.head cells).Value
        List.head cells := 10
        let second = List.sumBy (fun (c: int ref) -> c.Value) cells
        List.head cells := 100
        printfn "%d %d %d" (List.head cells).Value second first
        """,
        "100 12 1\n",
    ),
    "counters that outlive their function": (
        """
        let counter () =
            let mutable count = 0
            fun () -> count <- count + 1; count
        let one, other = counter (), counter ()
        let stored = [ counter (); one ]
        printfn "%A" (one (), one (), other (), List.map (fun next -> next ()) stored)
        """,
        "(1, 2, 1, [1; 3])\n",
    ),
    "mutable fields": (
        """
        type Account = { Name: string; mutable Balance: int }
        let account = { Name = "a"; Balance = 1 }
        let copy = { account with Name = "b" }
        let all = [| account; copy; account |]
        for each in all do each.Balance <- each.Balance * 2
        printfn "%d %d" account.Balance copy.Balance
        """,
        "4 2\n",
    ),
    "arrays of strings, units and arrays": (
        """
        let words = Array.init 3 (fun k -> string k + "!")
        words.[1] <- words.[0] + words.[2]
        let grid = Array.init 2 (fun i -> Array.init 2 (fun j -> i * 2 + j))
        grid.[1].[0] <- -1
        grid.[0] <- grid.[1]
        grid.[0].[1] <- 5
        printfn "%A %A %d" words grid (Array.create 4 ()).Length
        """,
        '[|"0!"; "0!2!"; "2!"|] [|[|-1; 5|]; [|-1; 5|]|] 4\n',
    ),
    "closures of closures": (
        "let twice f = f >> f\n"
        + "let f0 x = x + 1\n"
        + "".join(f"let f{k + 1} = twice f{k}\n" for k in range(8))
        + 'printfn "%d" (f8 0)',
        "256\n",
    ),
    "cases that share wires": (
        """
        type Shape = Text of string | Items of int list | Both of int list * string | Nothing
        let size = function
            | Text "" | Items [] | Nothing -> 0
            | Text s | Both ([], s) -> s.Length
            | Items (x :: _) | Both (x :: _, _) -> x
        printfn "%A" (List.map size [ Text "ab"; Items [ 7 ]; Both ([], "xyz"); Nothing ])
        """,
        "[2; 7; 3; 0]\n",
    ),
    "a sequence sees writes between its steps": (
        """
        let mutable step = 1
        let numbers = seq { for k in 1 .. 3 do yield k * step }
        for n in numbers do
            printf "%d " n
            step <- step * 10
        printfn "%A" (Seq.toList numbers)
        """,
        "1 20 300 [1000; 2000; 3000]\n",
    ),
    "nothing after a yield runs early": (
        """
        let rec forever n : int = forever (n + 1) + 1
        let risky d = seq { yield 1; yield 10 / d; yield forever 0 }
        printfn "%A" (risky 0 |> Seq.take 1 |> Seq.toList)
        """,
        "[1]\n",
    ),
    "an array that a coroutine writes": (
        """
        let window = seq {
            let seen = Array.zeroCreate 2
            for k in 1 .. 3 do
                seen.[k % 2] <- k
                yield seen.[0] + seen.[1] }
        printfn "%A" (List.ofSeq window @ List.ofSeq window)
        """,
        "[1; 3; 5; 1; 3; 5]\n",
    ),
    "text that looks like a format": (
        'Console.writeln "100%s %n \\"é\\000\\\\"',
        '100%s %n "é\0\\\n',
    ),
}


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_program_prints(name):
    assert_agrees(*PROGRAMS[name])


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    "failing",
    [
        "10 / n",
        '(Array.init n string).[0].Length + "x".Length',
        "List.head (List.tail (List.init (n + 1) id))",
        'failwith $"no {n}"',
        "(match List.init n (fun k x -> x + k) with f :: _ -> f 1)",
        "Seq.sum (seq { for k in 1 .. -1 .. n do yield 1 / k })",
        "query { for k in -3 .. 3 do sumBy (if k > 1 then [| 1 |].[k] else 6 / (k + n)) }",
    ],
)
def test_nothing_follows_a_failure_and_nothing_leaks(failing):
    rest = 'let mutable i = 0\nwhile i <> result + 1 do i <- i + 2\nprintfn "after %d" i'
    text = f'{UNKNOWN}printfn "before"\nlet result : int = {failing}\n{rest}'
    assert_agrees(text, "before\n", native=True)


def test_arguments_input_and_status():
    text = """
        [<EntryPoint>]
        let main words =
            eprintfn "%A" words
            Console.writeln (Console.readln () + Console.readln ())
            if words.Length > 2 then exit 40
            words.Length + 1
    """
    for words in ([], ["é", ""], ["a", "b", "c"]):
        assert_agrees(text, "añb\n", words=words, given="añ\r\nb".encode(), native=True)


def test_nothing_runs_on_after_exit():
    text = UNKNOWN + (
        "let step : int = if n = 0 then exit 3 else n\n"
        "let mutable i = 1\n"
        "while i < 10 do i <- i + step + 0 / i\n"
        'printfn "%d" i'
    )
    assert natively(loaded(text)) == Outcome(3, "")


@pytest.mark.slow
def test_tail_calls_take_no_stack():
    text = """
        let rec even n (seen: int[]) = if n = 0 then true else (seen.[0] <- n; odd (n - 1) seen)
        and odd n seen = if n = 0 then false else n - 1 |> fun m -> even m seen
        let rec count n next = if n = 0 then next 0 else count (n - 1) (fun sum -> next (sum + 1))
        let rec bounce (steps: (int -> int) list) n =
            match steps with
            | [ step ] when n > 0 -> step n
            | _ -> n
        let rec down n = bounce [ fun k -> down (k - 1) ] n
        let rec from n = seq { yield n; yield! from (n + 1) }
        let rec spin n = async { if n > 0 then return! spin (n - 1) }
        let deep = 3_000_000
        Async.RunSynchronously (spin deep)
        printf "%b %d " (even deep [| 0 |]) (count deep id)
        printfn "%d %d" (down deep) (Seq.item deep (from 0))
    """
    assert natively(loaded(text)) == Outcome(0, "true 3000000 0 3000000\n")


def test_a_map_is_the_dense_operation_of_numpy():
    text = UNKNOWN + (
        "let square x = x * x\n"
        "let a = Array.init n float |> Array.map square |> Array.map (fun x -> x + 1.0)\n"
        'for x in a do printfn "%d" (int x)'
    )

    def maps(**options):
        found = compiled(text, **options)
        return [region.reason for region in found.regions if region.shape == "dense"]

    assert maps() in (["a map"], [])
    assert maps(without=["fusion"]) == ["a map"] * 3
    assert "for" not in names(compiled('printf "%d" (Array.sum [| 1 .. 9999 |])').extracted)


def test_a_loop_over_a_local_array_is_dense_and_copies_nothing():
    text = UNKNOWN + (
        "let scale (a: float[]) by = for i in 0 .. a.Length - 1 do a.[i] <- a.[i] * by\n"
        "let a = Array.init (n + 1) float\n"
        "for _ in 1 .. n do scale a 2.0\n"
        'printfn "%d" (int a.[n])'
    )
    compilation = assert_agrees(text, "24\n", given=b"abc")
    assert (2, "dense") in [(each.line, each.shape) for each in compilation.regions]
    scheduled = compilation.scheduled.walk()
    assert (
        sum(op.name == "allocate" and str(op.output.type) == "buffer<f64>" for op in scheduled) == 1
    )


def test_the_hash_ignores_names():
    def digest(variable, function, step):
        text = f"""
            let mutable {variable} = 0
            let {function} () = async {{ do! Async.Yield (); {variable} <- {variable} + {step} }}
            Async.RunSynchronously (Async.Ignore (Async.Parallel [ {function} (); {function} () ]))
            printfn "%d" {variable}
        """
        return canonical.digest(loaded(text))

    assert digest("count", "bump", 1) == digest("a", "z", 1) != digest("a", "z", 2)
