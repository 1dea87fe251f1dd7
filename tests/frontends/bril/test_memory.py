"""Allocations that cannot alias have wires of their own, and those that can still agree."""

import io
from itertools import product

import pytest

from clef import pipeline
from clef.frontends.bril.program import translate
from clef.hypergraph.canonical import digest
from clef.hypergraph.interpreter import Interpreter
from tests.frontends.bril.agreement import assert_agrees, counting, parsed, source

SHOW = "x = load p; y = load q; print x y;"
CELL = "@cell(v: int): ptr<int> { p: ptr<int> = alloc $2; store p v; ret p; }"
BUMP = """@bump(p: ptr<int>, q: ptr<int>) {
    x = load p; x = add x $1; store q x; y = load p; y = mul y $2; store p y; }"""


def uses_an_arena(compilation):
    return any("reserve" in each.name for each in compilation.source.functions)


def test_stores_to_separate_allocations_have_no_order():
    def hashed(*stores):
        body = f"p = call @cell a; q = call @cell b; {' '.join(stores)} {SHOW}"
        return digest(translate(parsed(source(body, functions=CELL))))

    assert hashed("store p b;", "store q a;") == hashed("store q a;", "store p b;")
    assert hashed("store p b;", "store p a;") != hashed("store p a;", "store p b;")


def test_the_hash_ignores_names_arguments_and_the_machine(monkeypatch):
    text = source("p: ptr<int> = alloc a; store p b; x = load p; print x;")
    before = digest(translate(parsed(text)))
    monkeypatch.setattr("clef.frontends.bril.instances.most_elements", lambda _: 12345)
    renamed = "# ARGS: 1 2\n" + text.replace("b: int", "z: int").replace(" b;", " z;")
    assert digest(translate(parsed(renamed))) == before


def test_a_function_is_translated_for_each_way_that_its_arguments_alias():
    body = """p = call @cell a; q = call @cell b; call @bump p q; call @bump q p; call @bump p p;
    x = load p; y = load q; print x y;"""
    compilation = assert_agrees(source(body, functions=CELL + BUMP), (3, 5), native=True)
    assert sum(each.name.startswith("bump") for each in compilation.source.functions) == 2
    assert not uses_an_arena(compilation)


SWAP = "t = id p; p = id q; q = id t;"
TABLE = "t: ptr<ptr<int>> = alloc $1; store t p; r = load t; store r $9;"


@pytest.mark.parametrize(
    ("middle", "is_shared"),
    [
        (counting("i", "$0", "a", "free p; p = call @cell i;"), False),
        ("r = ptradd p $1; store r b; r = ptradd q $1; store r a;", False),
        ("c = lt a b; r = id p; br c .x .y; .x: r = id q; .y: store r $9;", True),
        (counting("i", "$0", "a", f"call @bump p q; {SWAP}"), True),
        (counting("i", "$0", "a", "r = call @cell i; call @bump p r; free p; p = id r;"), True),
        (TABLE, True),
    ],
)
def test_pointers_that_flow_together(middle, is_shared):
    text = source(f"p = call @cell a; q = call @cell b; {middle} {SHOW}", functions=CELL + BUMP)
    assert uses_an_arena(assert_agrees(text, (0, 5), (3, 1), (4, 7))) == is_shared


@pytest.mark.sampled(2)
@pytest.mark.parametrize("setting", ["", TABLE], ids=["alone", "in an arena"])
@pytest.mark.parametrize(
    "mistake",
    [
        "r = ptradd p b; store r a; x = load r; print x;",
        "free p; q = call @cell b; x = load p; print x;",
        "r = ptradd p b; free r; print a; free p;",
        "q: ptr<bool> = alloc b; print b;",
    ],
)
def test_mistakes_are_reported_natively(setting, mistake):
    text = source(f"p = call @cell a; {setting} print a; {mistake} print b;", functions=CELL)
    assert_agrees(text, (1, 0), (1, 1), (1, 2), (1, -1), (1, -(2**63)), native=True)


def test_an_arena_reuses_blocks_and_is_not_copied_for_calls():
    step = "r = call @cell i; call @bump p r; free p; p = id r;"
    body = f"p = call @cell a; {counting('i', '$0', 'a', step)} x = load p; print x;"
    graph = translate(parsed(source(body, functions=CELL + BUMP)))
    scheduled = pipeline.compile_graph(graph).scheduled

    def allocations(count):
        interpreter, sizes = Interpreter(scheduled, io.StringIO()), []
        allocate = interpreter.machine.allocate
        interpreter.machine.allocate = lambda n, t: sizes.append(n) or allocate(n, t)
        assert interpreter.call("program", [count, 0]) == [0] and not interpreter.machine.allocated
        return sizes

    assert allocations(5) == allocations(50)


def test_too_many_ways_to_alias_fall_back_on_types(monkeypatch):
    monkeypatch.setattr("clef.frontends.bril.instances._SMALLEST_BUDGET", 0)
    monkeypatch.setattr("clef.frontends.bril.instances._MOST_GROWTH", 1)
    calls = "".join(f"call @bump {one} {other};" for one, other in product("pq", repeat=2))
    text = source(f"p = call @cell a; q = call @cell b; {calls} {SHOW}", functions=CELL + BUMP)
    assert uses_an_arena(assert_agrees(text, (3, 5)))
