"""The monad laws take states away, and keep the meaning."""

import pytest

from tests.frontends.clef.agreement import assert_agrees
from tests.rules.laws import LAWS

HELPERS = """let quick n = async { return n + 1 }
let slow n = async {
    do! Async.Yield ()
    printfn "slow %d" n
    return n }
"""


def program(block):
    return (
        f"{HELPERS}let tested n = async {{ {block} }}\n"
        'printfn "%d" (Async.RunSynchronously (tested (Console.readln ()).Length))'
    )


def slots(compilation):
    own = (machine for machine in compilation.machines if machine.line > HELPERS.count("\n"))
    return [[point.slots for point in machine.points] for machine in own]


@pytest.mark.sampled(3)
@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.rule)
def test_the_law_takes_a_state_away(law):
    used = assert_agrees(program(law.block), given=b"abc")
    assert used.rule_matches[law.rule]
    assert slots(used) == law.after
    assert slots(assert_agrees(program(law.block), given=b"abc", without=["monads"])) == law.before


def test_binding_immediate_results_adds_no_state():
    block = "let! a = async.Return n in let! b = async { return a * 2 } in return! quick b"
    assert slots(assert_agrees(program(block), "7\n", given=b"abc")) == [[]]


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    "block",
    [
        "let! x = slow n in return x + 1",
        'let! x = slow n in (printfn "after"; return x)',
        "let! x = slow n in (ignore (1 / n); return x)",
    ],
)
def test_a_bind_with_anything_after_it_is_no_transfer(block):
    assert all(slots(assert_agrees(program(block)))[0])


def test_a_transfer_in_a_spliced_block_no_longer_ends_the_machine():
    block = "let! y = async { return! slow n } in return y + 5"
    assert_agrees(program(block), "slow 3\n8\n", given=b"abc")


def test_a_failure_before_an_immediate_result_comes_first():
    block = "let d = 1 / n in let! x = async { return [| 1 |].[n + 1] } in return x + d"
    assert_agrees(program(block), "", native=True)
