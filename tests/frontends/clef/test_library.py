"""The prelude and the evaluator. Each program's `.out` is worked out from what F# does."""

import io
import os
import threading
from functools import cache
from pathlib import Path
from textwrap import dedent
from typing import BinaryIO, NamedTuple

import pytest

from clef.frontends.clef import core
from clef.frontends.clef.checking import check, read
from clef.frontends.clef.checking.programs import _prelude
from clef.frontends.clef.checking.scopes import Namespace, Value
from clef.frontends.clef.diagnostics import Source
from clef.frontends.clef.evaluation import evaluate
from clef.frontends.clef.evaluation.structure import binders_used
from clef.frontends.clef.types import INT, STRING
from clef.hypergraph.errors import Location

PROGRAMS = sorted(Path(__file__).with_name("library").glob("*.clef"))


class Outcome(NamedTuple):
    status: int
    out: str
    err: str = ""


@cache
def checked(path: Path) -> core.Program:
    return read(path)


def outcome(program: core.Program | str, *words: str, stdin: BinaryIO | None = None) -> Outcome:
    if isinstance(program, str):
        program = check(Source("test.clef", dedent(program).lstrip()))
    out, err = io.BytesIO(), io.BytesIO()
    status = evaluate(program, words, stdin or io.BytesIO(), out, err)
    return Outcome(status, out.getvalue().decode(), err.getvalue().decode())


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program_prints_its_output(path: Path) -> None:
    typed = path.with_suffix(".in")
    stdin = io.BytesIO(typed.read_bytes() if typed.exists() else b"")
    expected = path.with_suffix(".out").read_text(encoding="utf-8")
    assert outcome(checked(path), stdin=stdin) == Outcome(0, expected)


def public_binders(namespace: Namespace) -> set[core.Binder]:
    own = {each.binder for each in namespace.values.values() if isinstance(each, Value)}
    inner = (public_binders(each) for modules in namespace.modules.values() for each in modules)
    return own.union(*inner)


def test_every_public_value_and_member_is_used() -> None:
    library, _, public = _prelude()
    visible = public_binders(public)
    used = binders_used(*(checked(path).body for path in PROGRAMS))
    wanted = [n for n, b in library.values.items() if b in visible or n.startswith("Members.")]
    assert len(wanted) > 400
    assert [name for name in wanted if library.values[name] not in used] == []


@pytest.mark.parametrize(
    ("expression", "exception"),
    [
        ("1 / (1 - 1)", "DivideByZeroException"),
        ("1 % 0", "DivideByZeroException"),
        ("[| 1 |].[1]", "IndexOutOfRangeException"),
        ('"a".[-1]', "IndexOutOfRangeException"),
        ('"abc".Substring(2, 2)', "ArgumentOutOfRangeException"),
        ("Array.sub [| 1 |] Int64.MaxValue Int64.MaxValue", "ArgumentOutOfRangeException"),
        ("Array.create -1 0", "ArgumentException"),
        ("Array.zip [| 1 |] [| 1; 2 |]", "ArgumentException"),
        ("List.max (List.skip 1 [ 1 ])", "ArgumentException"),
        ("List.take 2 [ 1 ]", "InvalidOperationException"),
        ("Seq.length (Seq.skip 2 [ 1 ])", "InvalidOperationException"),
        ("List.find (fun n -> n > 1) [ 1 ]", "KeyNotFoundException"),
        ("[ 1 .. 0 .. 2 ]", "ArgumentException"),
        ('int "1.5"', "FormatException"),
        ("Option.get (List.tryItem 1 [ 1 ])", "ArgumentException"),
        ("query { for n in 1 .. 0 do minBy n }", "InvalidOperationException"),
    ],
)
def test_failure_names_the_users_line(expression: str, exception: str) -> None:
    status, out, err = outcome(f'printfn "before"\nlet answer = {expression}\nprintfn "after"')
    assert (status, out) == (1, "before\n")
    assert err.startswith("test.clef:2:")
    assert f": {exception}: " in err


def test_failure_in_a_callback_is_located_in_it() -> None:
    program = """
        let refuse n : int =
            failwithf "no %d" n
        List.map refuse [ 1 ] |> ignore
    """
    assert outcome(program) == Outcome(1, "", "test.clef:2:5: Exception: no 1\n")


def test_arguments_status_and_standard_error() -> None:
    program = """
        [<EntryPoint>]
        let main words =
            eprintfn "%A" words
            words.Length
    """
    assert outcome(program, "é", "", "a b") == Outcome(3, "", '[|"é"; ""; "a b"|]\n')


def test_bad_utf8_is_replaced() -> None:
    found = outcome("Console.write (Console.readln ())", stdin=io.BytesIO(b"a\x80\xc0\x80b\xe2"))
    assert found.out == "a\ufffd\ufffd\ufffdb\ufffd"


def test_tail_calls_and_long_lists_take_no_stack(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("clef.hypergraph.headroom._FRAMES", 0)
    program = """
        let rec down n = if n = 0 then 0 else down (n - 1)
        let rec waited n = async { if n = 0 then return 0 else return! waited (n - 1) }
        let rec upTo n = seq { if n > 0 then yield n; yield! upTo (n - 1) }
        let long = List.ofSeq (upTo 1500)
        let same = List.map id (long @ []) |> List.filter (fun _ -> true)
        printfn "%d %d" (down 5000) (Async.RunSynchronously (waited 5000))
        printfn "%A" (long = same, compare long same, List.foldBack (+) long 0)
    """
    assert outcome(program) == Outcome(0, "0 0\n(true, 0, 1125750)\n")


def test_sleepers_go_on_while_a_task_waits_for_input() -> None:
    program = check(
        Source(
            "test.clef",
            dedent("""
                async {
                    let! line = Async.StartChild (Console.readlnAsync ())
                    do! Async.Sleep 1
                    printfn "slept"
                    let! text = line
                    printfn "%s" text
                }
                |> Async.RunSynchronously
            """),
        )
    )
    reading, writing = os.pipe()

    class Answering(io.BytesIO):
        """Types the line only once the program has printed."""

        def write(self, data: object) -> int:
            assert isinstance(data, bytes)
            os.write(writing, b"typed\n")
            return super().write(data)

    # If the reader blocks everything, this ends its wait and the output is wrong.
    rescue = threading.Timer(20, os.write, (writing, b"too late\n"))
    rescue.start()
    out = Answering()
    with open(reading, "rb") as stdin:
        evaluate(program, [], stdin, out, io.BytesIO())
    rescue.cancel()
    os.close(writing)
    assert out.getvalue() == b"slept\ntyped\n"


@pytest.mark.parametrize("number", [0, 9, 10, -1, -100, 10**18, 2**63 - 1, -(2**63)])
def test_what_only_the_lowering_calls(number: int) -> None:
    library, place = _prelude().library, Location("test.clef")

    def called(name: str, *arguments: core.Expression) -> core.Expression:
        binder = library.values[name]
        return core.Apply(core.Use(binder, binder.type, place), arguments, place)

    spelled = called("Text.ofInt", core.Literal(number, INT))
    text = called("Text.join", core.Literal("aé€😀", STRING), spelled)
    emitted = core.Bind(None, called("Text.emit", core.Literal(1, INT), text))
    program = core.Program(library, core.Block((emitted,), core.Literal(0, INT)))
    assert outcome(program) == Outcome(0, f"aé€😀{number}")
