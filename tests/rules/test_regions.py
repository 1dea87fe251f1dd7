"""Each rule about regions, bounds and memory fires, keeps the meaning, and saves work."""

import pytest

from clef.hypergraph.profile import executed_operations
from tests.frontends.bril.agreement import LEAST, MOST, assert_agrees, compiled, names, source
from tests.rules.programs import EXAMPLES, KEEP, MEMORY, given, under

RUNS = [(1, 2), (3, 7), (4, 4), (7, 3), (-25, 0), (2, MOST), (LEAST, 1)]


def work_of(compilation):
    graph = compilation.extracted
    executed = sum(executed_operations(graph, [*map(str, run)]) for run in RUNS)
    return executed, names(graph).count("branch"), compilation.cost_after


@pytest.mark.sampled(2)
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.rules.split()[0])
def test_the_rule_fires_and_pays(example):
    text, rules = source(example.body, functions=example.functions), example.rules.split()
    compilation = assert_agrees(text, *RUNS, stages=["extracted"])
    assert [name for name in rules if not compilation.rule_matches.get(name)] == []
    without = compiled(text, without=[rules[0], *example.rivals])
    assert work_of(compilation) < work_of(without)


@pytest.mark.parametrize(
    "body",
    [
        under("c = le a b;", "d = lt a b;"),
        under("c = lt a $5;", "d = lt a $4;"),
        under("c = gt a $0;", "x = add a $1; d = gt x $0;"),
        under("e = lt a b; f = lt b $3; c = or e f;", "d = id e;"),
        "d = lt a $3; br d .x .y; .x: print a; .y:" + given(""),
    ],
)
def test_what_does_not_follow_is_not_folded(body):
    compilation = assert_agrees(source(body), *RUNS, (MOST, 0), stages=["extracted"])
    assert names(compilation.extracted).count("branch") == 2


def test_a_store_that_may_alias_is_not_passed():
    body = MEMORY + "r = ptradd p b; store p a; store r $9; x = load p; print x;"
    assert_agrees(source(body), (5, 0), (5, 1))


def test_a_store_that_is_still_read_is_kept_and_nothing_is_copied():
    body = MEMORY + "r = ptradd p b; store p a; x = load r; store p x;" + KEEP
    compilation = assert_agrees(source(body), (5, 0), (5, 1))
    assert names(compilation.scheduled.function("program").body).count("allocate") == 1


def test_inlining_keeps_to_its_budget():
    doubling = "".join(
        f"@f{k}(x: int): int {{ y = call @f{k + 1} x; y = mul y x; y = call @f{k + 1} y; ret y; }}"
        for k in range(30)
    )
    text = source("x = call @f0 a; print x;", functions=doubling + "@f30(x: int): int { ret x; }")
    assert len(names(compiled(text).extracted)) < 4000
