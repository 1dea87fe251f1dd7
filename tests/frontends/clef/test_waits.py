"""The deadlock obligation, and what a report says of actors."""

import pytest

from clef.hypergraph.errors import Refusal
from clef.proofs import deadlock
from clef.proofs.crossings import ObligationError
from tests.frontends.clef.agreement import checked, compiled, evaluated, names, natively

# Its lines are 1 to 7.
HEADING = """\
type Ask = Ask of AsyncReplyChannel<int> | Meet of MailboxProcessor<Ask>
let serve (inbox: MailboxProcessor<Ask>) (answer: unit -> int) = async {
    while true do
        match! inbox.Receive() with
        | Ask reply -> reply.Reply (answer ())
        | Meet _ -> () }
let ask (other: MailboxProcessor<Ask>) = other.PostAndReply Ask
"""
LEAF = "let leaf = MailboxProcessor.Start(fun inbox -> serve inbox (fun () -> 1))\n"
RELAY = "let relay next = MailboxProcessor.Start(fun inbox -> serve inbox (fun () -> ask next))\n"
MEETING = """\
let meeting () = MailboxProcessor.Start(fun inbox -> async {
    match! inbox.Receive() with
    | Meet other -> do! serve inbox (fun () -> other.PostAndReply Ask)
    | _ -> () })
let a = meeting ()
let b = meeting ()
"""
PAIR = """\
let rec a = MailboxProcessor.Start(fun inbox -> serve inbox (fun () -> {}))
and b = MailboxProcessor.Start(fun inbox -> serve inbox (fun () -> a.PostAndReply Ask))
"""


def verdict(text):
    return deadlock.check(checked(HEADING + text).waits, "test.clef")


@pytest.mark.parametrize(
    "text",
    [
        LEAF + RELAY + "ask (relay (relay leaf)) |> ignore",
        LEAF + MEETING + "a <! Meet b\nb <! Meet leaf\nask a |> ignore",
        LEAF + RELAY + "let all = Array.init 9 (fun _ -> relay leaf)\nask all.[3] |> ignore",
        PAIR.format("b.Post (Meet inbox); 1"),
        PAIR.format("b.PostAndReply(Ask, 50)"),
        "let limit = 50\n" + PAIR.format("b.PostAndReply(Ask, limit)"),
    ],
    ids=["chain", "messages", "array", "post", "limit", "named limit"],
)
def test_an_acyclic_graph_is_certified(text):
    assert verdict(text).is_certified


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        (PAIR.format("ask b"), [(7, 8, 9), (9, 9, 8)]),
        ("MailboxProcessor.Start(fun i -> serve i (fun () -> ask i)) |> ignore", [(7, 8, 8)]),
        (MEETING + "a <! Meet b\nb.Post (Meet a)", [(10, 8, 8)] * 2),
        (PAIR.format("Async.RunSynchronously (b.PostAndAsyncReply Ask)"), [(8, 8, 9), (9, 9, 8)]),
    ],
    ids=["pair", "itself", "messages", "asynchronous"],
)
def test_a_definite_cycle_is_an_error_with_its_path(text, steps):
    with pytest.raises(ObligationError) as caught:
        verdict(text)
    wording = "  line {}: the actor of line {} waits for the actor of line {}"
    assert str(caught.value).splitlines()[1:-1] == [wording.format(*step) for step in steps]


@pytest.mark.parametrize(
    "text",
    [
        LEAF + RELAY + "List.fold (fun next _ -> relay next) leaf [ 1; 2 ] |> ask |> ignore",
        LEAF + MEETING + "b <! Meet a\na <! Meet (if ask leaf > 0 then b else leaf)",
        PAIR.format("List.sumBy ask [ b ]"),
        PAIR.format("Seq.sum (seq { yield ask b })"),
        PAIR.format("(lazy (ask b)).Value"),
        PAIR.format("Async.Start (async { ask b |> ignore }); 1"),
        PAIR.format("[| fun () -> ask b |].[0] ()"),
        LEAF + "let peer = ref leaf\n" + PAIR.format("ask !peer") + "peer := b",
        LEAF + "type R = { mutable Peer: MailboxProcessor<Ask> }\nlet r = { Peer = leaf }\n"
        + PAIR.format("match r with { Peer = p } -> ask p") + "r.Peer <- b",
        LEAF + "let all = [| leaf |]\n" + PAIR.format("ask all.[0]") + "Array.fill all 0 1 b",
    ],
    ids=["fold", "choice", "map", "seq", "lazy", "task", "stored", "ref", "field", "fill"],
)  # fmt: skip
def test_a_cycle_that_is_only_possible_is_unresolved(text):
    assert not verdict(text).is_certified


@pytest.mark.parametrize("limit", ["-1", "limit", "50 - 51"])
def test_a_limit_that_may_be_negative_certifies_nothing(limit):
    text = "let limit = -1\n" + PAIR.format(f"b.PostAndReply(Ask, {limit})")
    assert not verdict(text).is_certified


def test_an_answered_call_does_not_leave_its_caller_asleep(monkeypatch):
    """Or else the blocked relay would never run the turn that opens the gate."""
    monkeypatch.setenv("CLEF_SEED", "1")
    text = """\
let gate = MailboxProcessor.Start(fun inbox -> async {
    let! n = leaf.PostAndAsyncReply(Ask, 60000)
    let! first = inbox.Receive()
    let! _ = inbox.Receive()
    match first with
    | Ask reply -> reply.Reply n
    | Meet _ -> () })
System.Threading.Thread.Sleep 5
let relay = MailboxProcessor.Start(fun inbox -> serve inbox (fun () ->
    Pipeline.start (async { gate.Post (Meet leaf) })
    ask gate))
printfn "%d" (ask relay)
"""
    assert evaluated(HEADING + LEAF + text) == (0, "1\n", "")


def test_a_definite_cycle_is_not_compiled():
    with pytest.raises(ObligationError, match=r"test\.clef:7"):
        compiled(HEADING + PAIR.format("ask b"))


@pytest.mark.slow
def test_the_report_has_actors_and_their_crossings_and_a_dense_turn_has_no_threads():
    work = "Array.sum (Array.init 3000000 (fun k -> k % 7))"
    text = HEADING + LEAF.replace("-> 1", f"-> {work}") + RELAY + 'printfn "%d" (ask (relay leaf))'
    compilation = compiled(text)
    actors = [each for each in compilation.regions if each.shape == "actors"]
    assert [(each.line, "certified" in each.reason) for each in actors] == [(8, True), (9, True)]
    assert (7, (8, 9)) in [(each.line, each.regions) for each in compilation.crossings]
    assert "dense" in [each.shape for each in compilation.regions]
    assert names(compilation.scheduled).count("parallel") == 1
    assert {point.line for each in compilation.machines for point in each.points} == {4}
    assert natively(compilation.source) == (0, "8999994\n", "")


def test_the_ways_to_write_a_start():
    text = """
        type Agent<'T> = MailboxProcessor<'T>
        let echo (inbox: Agent<string>) = async {
            let! text = inbox.Receive()
            printfn "%s" text }
        Agent.Start(echo).Post "a"
        Agent<string>.Start(echo) <! "b"
        "c" |> (MailboxProcessor<_>.Start echo).Post
        System.Threading.Thread.Sleep 1
    """
    assert evaluated(text) == (0, "a\nb\nc\n", "")


def test_messages_are_typed_and_only_actors_are_recursive_values():
    with pytest.raises(Refusal, match="expected Ask, found int"):
        checked(HEADING + LEAF + "leaf <! 3")
    with pytest.raises(Refusal, match="only define functions and actors"):
        checked("let rec a = 1 :: a")


def test_only_an_actor_itself_receives():
    outcome = evaluated(HEADING + LEAF + "Async.RunSynchronously (leaf.Receive()) |> ignore")
    assert outcome.status == 1
    assert "Only an actor itself may receive" in outcome.err


def test_a_program_may_have_its_own_channel_and_no_actors():
    text = "type Channel = { Send: int }\nmodule Pipeline =\n    let run c = c.Send\n"
    assert checked(text + "Pipeline.run { Send = 1 } |> ignore").waits is None


def test_actors_and_waits_are_numbered_alike_in_every_compilation():
    start = "    (fun () -> ask (MailboxProcessor.Start(fun inbox -> serve inbox (fun () -> 1))))\n"
    text = f"{HEADING}let jobs = [\n{start * 8}  ]\nfor job in jobs do job () |> ignore\n"
    found = [checked(text).waits for _ in range(3)]
    assert [*dict.fromkeys(each.line for each in found[0].starts)] == [*range(9, 17)]
    assert found[0] == found[1] == found[2]
