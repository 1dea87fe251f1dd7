"""Loops that count become `for` loops, and are dense just when their iterations keep apart."""

from itertools import product

import pytest

from clef.corpora.discovery import BUNDLED
from tests.frontends.bril.agreement import (
    LEAST,
    MOST,
    assert_agrees,
    compiled,
    counting,
    names,
    source,
)
from tests.hypergraph.agreement import EAGER

FILL = "p: ptr<int> = alloc $40;" + counting("z", "$0", "$40", "r = ptradd p z; store r z;")
SHOW = counting("y", "$0", "$40", "r = ptradd p y; x = load r; print x;")


def shape_of(compilation, text, label):
    line = 1 + text[: text.index(f".{label}:")].count("\n")
    (region,) = (each for each in compilation.regions if each.line == line)
    return region.shape


@pytest.mark.parametrize(
    ("test", "step"),
    [("lt", 1), ("le", 1), ("lt", 3), ("le", 2), ("gt", -1), ("ge", -1), ("ge", -3)],
)
def test_counts_are_exact_at_the_ends_of_the_integers(test, step):
    """A loop that wraps round runs until its read is out of bounds."""
    body = "r = ptradd p n; x = load r; s = add s i; n = add n $1;"
    loop = counting("i", "a", "b", body, test, f"${step}")
    text = source(f"{FILL} n = id $0; s = id $0; {loop} print i n s;")
    near = [LEAST, LEAST + 4, -2, 0, 7, MOST - 4, MOST]
    compilation = assert_agrees(text, *product(near, near), stages=["extracted"])
    assert shape_of(compilation, text, "i") == "dense"


def test_a_loop_that_ends_on_equality_or_tests_last():
    body = f"""{FILL} i = id a; .i: r = ptradd p i; store r b; i = add i $1;
    done = eq i b; br done .end .i; .end: {SHOW}"""
    compilation = assert_agrees(source(body), (0, 40), (3, 3), (5, 2), (39, 41), (-1, 4))
    assert shape_of(compilation, source(body), "i") == "dense"


@pytest.mark.parametrize(
    ("index", "shapes"),
    [
        ("k = mul i b; k = add k j;", ("dense", "dense")),
        ("k = mul j b; k = add k i;", ("dense", "dense")),
        ("k = add i j;", ("sequential", "dense")),
        ("k = mul i b;", ("sequential", "sequential")),
        ("k = mul i j;", ("sequential", "sequential")),
    ],
)
def test_linear_indices(index, shapes):
    write = f"{index} r = ptradd p k; x = load r; x = mul x $3; x = add x i; store r x;"
    text = source(FILL + counting("i", "$0", "a", counting("j", "$0", "a", write)) + SHOW)
    runs = (5, 5), (5, 7), (5, 4), (5, 0), (5, -1), (7, 7), (0, 3), (2, 2**62)
    compilation = assert_agrees(text, *runs, target=str(EAGER))
    assert tuple(shape_of(compilation, text, label) for label in "ij") == shapes


def test_a_row_that_reads_the_next_is_not_dense():
    write = "k = mul i b; k = add k j; r = ptradd p k; n = ptradd r b; x = load n; store r x;"
    text = source(FILL + counting("i", "$0", "a", counting("j", "$0", "b", write)) + SHOW)
    compilation = assert_agrees(text, (4, 5), (8, 5), target=str(EAGER))
    assert shape_of(compilation, text, "i") == "sequential"


def test_moving_pointers_and_triangles():
    inner = counting("j", "$0", "i", "r = ptradd row j; store r i;")
    text = source(
        f"{FILL} row = id p;" + counting("i", "$0", "a", f"{inner} row = ptradd row b;") + SHOW
    )
    compilation = assert_agrees(text, (5, 6), (5, 2), (9, 6), (1, 0), target=str(EAGER))
    assert shape_of(compilation, text, "j") == "dense"


def test_an_access_at_an_edge_keeps_its_check():
    edge = "c = gt i $0; br c .in .on; .in: k = sub i $1; r = ptradd p k; store r a; .on:"
    text = source(FILL + counting("i", "$0", "a", edge) + SHOW)
    assert_agrees(text, (40, 0), (41, 0), (42, 0))


def test_a_matrix_product_is_dense_and_threaded():
    text = (BUNDLED / "bril" / "matrix_product.bril").read_text()
    compilation = assert_agrees(text, [], stages=(), native=True)
    assert "threads" in " ".join(each.realization for each in compilation.regions)
    assert "parallel" in names(compilation.scheduled)
    assert "parallel" not in names(compiled(text, without=["count-loop"]).scheduled)
