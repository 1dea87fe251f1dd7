"""The rules about delays, on an e-graph that holds nothing else."""

import pytest
from egglog import bindings

from clef.saturate.files import FOLDER

STEPS = 10
PREAMBLE = "".join(f"(let ${name} (Param 1 {slot}))" for slot, name in enumerate("iajbhp"))
FIRST, SECOND = "(Delay (I8) 7 $i $a)", "(Delay (I8) 7 $j $b)"
BINARY = {
    "add": "AddI", "subtract": "SubI", "multiply": "MulI", "and": "AndI", "or": "OrI",
    "xor": "XOrI", "float-add": "AddF", "float-subtract": "SubF", "float-multiply": "MulF",
}  # fmt: skip


def binary(head):
    t = "(F32)" if head.endswith("F") else "(I8)"
    return (
        f"({head} {t} (Delay {t} 7 $i $a) (Delay {t} 7 $j $b))",
        f"(Delay {t} 7 ({head} {t} $i $j) ({head} {t} $a $b))",
    )


RETIMINGS = {f"retime-{name}": binary(head) for name, head in BINARY.items()} | {
    "retime-compare": (
        f'(CmpI (I8) "ult" {FIRST} {SECOND})',
        '(Delay (I1) 7 (CmpI (I8) "ult" $i $j) (CmpI (I8) "ult" $a $b))',
    ),
    "retime-select": (
        f"(Select (I8) (Delay (I1) 7 $h $p) {FIRST} {SECOND})",
        "(Delay (I8) 7 (Select (I8) $h $i $j) (Select (I8) $p $a $b))",
    ),
    "retime-truncate": (
        f"(TruncI (I1) {FIRST})",
        "(Delay (I1) 7 (TruncI (I1) $i) (TruncI (I1) $a))",
    ),
}
RULES = [*RETIMINGS, "tie-delay", "delay-constant"]


def merged(left, right, facts=""):
    egraph = bindings.EGraph()
    rules = "".join((FOLDER / f"{name}.egg").read_text() for name in ("vocabulary", "delays"))
    egraph.parse_and_run_program(f"{rules}{PREAMBLE}(let $left {left}) {facts}")
    egraph.parse_and_run_program(f"(run-schedule (repeat {STEPS} (run facts) (run)))")
    (last,) = egraph.parse_and_run_program("(run 1)")
    assert not last.report.updated
    try:
        egraph.parse_and_run_program(f"(check (= $left {right}))")
    except bindings.EggSmolError:
        return False
    return True


@pytest.mark.parametrize("name", RETIMINGS)
def test_a_retiming_fires_only_where_it_is_asked_for(name):
    assert merged(*RETIMINGS[name], "(Retimes $left)")
    assert not merged(*RETIMINGS[name])


def test_delays_of_two_clocks_stay_apart():
    left, right = RETIMINGS["retime-add"]
    assert not merged(left.replace("7 $j", "9 $j"), right, "(Retimes $left)")


def test_only_one_constant_needs_no_delay():
    assert merged("(Delay (I8) 7 (Int (I8) 3) (Int (I8) 3))", "(Int (I8) 3)")
    assert not merged("(Delay (I8) 7 (Int (I8) 0) (Int (I8) 3))", "(Int (I8) 3)")
    assert not merged("(Delay (I8) 7 $a $a)", "$a")


def test_a_feedback_loop_is_retimed_once():
    ties = "(Ties $a (Delay (I8) 7 $i $b)) (Ties $b (Delay (I8) 7 $j $left)) (Retimes $left)"
    retimed = "(Delay (I8) 7 (AddI (I8) $i $j) (AddI (I8) $b $left))"
    assert merged("(AddI (I8) $a $b)", retimed, ties)
