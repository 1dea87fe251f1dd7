"""Any control-flow graph becomes branches and loops, of about its own size."""

import random

import pytest

from clef import Refusal
from clef.frontends.bril.program import translate
from clef.frontends.bril.structure import DEEPEST_ARMS
from clef.hypergraph.limits import BRIL_LOOPS
from tests.frontends.bril.agreement import assert_agrees, counting, names, parsed, source


def ladder(size):
    """Copying blocks to make a tree of this would take Fibonacci's number of them."""
    rungs = (
        f".b{k}: a = mul a $7; a = add a b; c = lt a $0; br c .b{k + 1} .b{k + 2};"
        for k in range(size)
    )
    return source("\n".join([*rungs, f".b{size}: print b; .b{size + 1}: print a;"]))


def tangle(size):
    """One loop that can be entered at any of its blocks."""
    choose = random.Random(size).randrange
    entries = (f"c = eq b ${k}; br c .b{k} .e{k}; .e{k}:" for k in range(size))
    blocks = (
        f""".b{k}: fuel = sub fuel $1; c = lt fuel $0; br c .end .c{k};
        .c{k}: a = mul a $6364136223846793005; a = add a ${k}; c = lt a $0;
        br c .b{(k + 1) % size} .b{choose(size)};"""
        for k in range(size)
    )
    return source("\n".join(["fuel = id $40;", *entries, *blocks, ".end: print a;"]))


def returns(size):
    tests = (
        f"c = eq a ${k}; br c .r{k} .n{k}; .r{k}: print ${k} b; ret; .n{k}:" for k in range(size)
    )
    return source("\n".join([*tests, "print b;"]))


@pytest.mark.sampled(3)
@pytest.mark.parametrize("shape", [ladder, pytest.param(tangle, marks=pytest.mark.slow), returns])
def test_the_graph_grows_with_the_program(shape):
    small, large = (len(names(translate(parsed(shape(size))))) for size in (200, 800))
    assert large < 5 * small
    size = DEEPEST_ARMS + 12
    assert_agrees(shape(size), (3, 0), (size - 1, size - 1), (2**61, 7), (-1, size), native=True)


def test_a_loop_with_several_ways_out():
    inner = (
        "c = eq j b; br c .i_end .on; .on: s = add i j; c = gt s $6; br c .out .go; .go: print s;"
    )
    body = (
        counting("i", "$0", "a", counting("j", "$0", "i", inner)) + "print i; ret; .out: print j;"
    )
    assert_agrees(source(body), (0, 0), (3, 9), (9, 2), (9, 9))


def test_a_failure_ends_a_loop_that_has_no_way_out():
    body = ".again: q = div $60 a; print q; a = sub a $1; jmp .again;"
    assert_agrees(source(body), (3, 0), native=True)


def test_nothing_runs_on_for_ever_after_a_failure():
    spin = "@spin(n: int): int { c = eq n $1; br c .x .y; .y: n = call @spin n; .x: ret n; }"
    body = (
        "q = div a b; "
        + counting("i", "$0", "$9", "s = id i;", step="q")
        + "r = call @spin q; print r i;"
    )
    assert_agrees(source(body, functions=spin), (1, 0), (1, 1), native=True)


def test_a_variable_that_is_read_too_early_is_an_error():
    body = """c = lt a b; br c .set .use; .set: x = id a; t = const true;
    .use: u = and c t; print u; print x;"""
    assert_agrees(source(body), (1, 2), (2, 1))


def test_a_name_may_be_reused_at_another_type():
    body = "x = lt a b; print x; x = add a b; print x; x: float = const 0.5; print x;"
    assert_agrees(source(body), (1, 2))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("print x;", r":2:1: 'x' is read here, and is never assigned"),
        ("c = lt a b;\nx = add a c;", r":3:1: 'c' has the type bool, but here it must be int"),
        ("x: float = add a b;", "'x' has the type float, but here it must be int"),
        ("x: int = load a;", "load needs a pointer"),
        ("p: ptr<bool> = alloc a; store p a;", "'a' has the type int, but here it must be bool"),
        ("br a .x .x; .x:", "must be bool"),
        ("c = lt a b; br c .x .y; .x: a = lt a b; .y: print a;", "'a' has the type"),
    ],
)
def test_a_wrong_type_is_refused_with_its_place(body, cause):
    with pytest.raises(Refusal, match=cause):
        translate(parsed(source(body)))


def test_loops_past_the_stated_depth_are_refused():
    body = "print a;"
    for depth in range(BRIL_LOOPS.most + 1):
        body = counting(f"i{depth}", "$0", "a", body)
    with pytest.raises(Refusal, match="nested more than"):
        translate(parsed(source(body)))


def test_chars_and_bit_casts():
    body = """x = int2char a; y = int2char b; less = clt x y; same = ceq x y; n = char2int y;
    print x less same n;"""
    runs = (97, 98), (0xFFFD, 0x1F600), (0xD7FF, 0xE000), (0xD800, 1), (5, 0x110000), (-1, 1)
    assert_agrees(source(body), *runs, native=True)
    body = "f = bits2float a; g = fadd f f; n = float2bits f; print f g n;"
    assert_agrees(source(body), (4591870180066957722, 0), (-1, 0), (-(2**63), 0), native=True)
