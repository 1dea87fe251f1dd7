"""HVM2's books: their syntax, interactions and numbers, and what is refused."""

import io
import subprocess
from random import Random

import numpy as np
import pytest

from clef import Options, pipeline
from clef.corpora.discovery import BUNDLED
from clef.frontends.nets import hvm, reducer
from clef.frontends.nets.hvm import arithmetic, numbers
from clef.frontends.nets.hvm.spelling import spelled
from clef.hypergraph.errors import Refusal
from clef.hypergraph.headroom import headroom
from clef.hypergraph.interpreter import run_script
from clef.hypergraph.nets import Call, Operation
from clef.proofs.net_overlaps import parts_of

# The number that arrives, the one that is held, and the result.
OPERATIONS = [
    line.split()
    for line in """
    3 [+4] 7; 16777215 [+2] 1; 3 [-2] 16777215; 3 [:-2] 1; 4097 [*4097] 8193; 2 [/9] 4; 9 [:/2] 4
    4 [%9] 1; 9 [:%5] 4; 3 [=3] 1; 3 [!3] 0; 4 [<3] 1; 4 [>3] 0; 6 [&3] 2; 6 [|3] 7; 6 [^3] 5
    33 [<<3] 6; 3 [:<<23] 8388608; 1 [>>6] 3; 6 [:>>2] 1; [+4] 3 7; [-2] 3 16777215
    -3 [+1] -2; +8388607 [+1] -8388608; +2 [/-7] -3; +2 [%-7] -1; -1 [/-8388608] -8388608
    -1 [<0] 0; -1 [>0] 1; -2 [*-3] +6; -2 [&7] +6; 1 [+-2] 16777215
    0.25 [+1.5] 1.75; 3.0 [/1.0] 0.33333588; 0.0 [/-1.0] -inf; 0.0 [/0.0] +NaN; 2.0 [%-5.5] -1.5
    1.0 [:-4.0] -3.0; +NaN [=+NaN] 0; +NaN [!+NaN] 1; -0.0 [=0.0] 1; 2.0 [<1.0] 1; 1.0 [>+inf] 1
    1.0 [&1.0] 0.7854004; 8.0 [|2.0] 3.0; 10.0 [^2.0] 1024.0; 0.5 [<<0.5] 0.84147644
    0.5 [>>0.5] 1.5574036; 3.0e38 [*2.0] +inf; 1.0e-38 [*0.5] 5.000012e-39
    -1 [u24] 16777215; 16777215 [i24] -1; -2.9 [i24] -2; -2.9 [u24] 0; +inf [i24] +8388607
    +NaN [u24] 0; 1.0e9 [u24] 16777215; -7 [f24] -7.0; [f24] 65537 65536.0; 65539 [f24] 65540.0
    26 [*] [*0x000001A]; [:>>] -1 [:>>0x0FFFFFF]; [+1] [-] [-0x0000001]; [+5] [i24] +5
    1 2 0; [+1] [+2] 0; [+] [-] 0; [u24] [f24] 0
    """.strip()
    .replace(";", "\n")
    .splitlines()
]
SPELLINGS = [
    *(
        [
            "0",
            "16777215",
            "+0",
            "-8388608",
            "[+]",
            "[:<<]",
            "[f24]",
            "[>0x0ABCDEF]",
            "+inf",
            "-inf",
            "+NaN",
        ]
    ),
    *(
        [
            "0.0",
            "-0.0",
            "1.0",
            "-1024.0",
            "0.5",
            "1.0039063",
            "0.00012207031",
            "6.1035156e-5",
            "9007199000000000.0",
        ]
    ),
    *(["1.8014399e16", "3.4027717e38", "1.1754944e-38", "3.59e-43"]),
]


@pytest.fixture
def save(tmp_path):
    def write(text):
        (path := tmp_path / "book.hvm").write_bytes(text.encode(errors="surrogateescape"))
        return path

    return write


@headroom()
def reduced(path):
    """What it prints after `Result: `, or its error; and the interactions."""
    out = io.StringIO()
    outcome = reducer.run(hvm.read(path), out, out)
    return out.getvalue().removeprefix("Result: ").rstrip("\n"), outcome.interactions


def listed(items):
    return "".join(f"({item} " for item in items) + "*" + ")" * len(items)


@pytest.mark.parametrize(
    ("net", "result", "interactions"),
    [
        ("r & (a a) ~ (7 r)", "7", 2),
        ("r & {a a} ~ {7 r}", "7", 2),
        ("(a b) & (1 *) ~ {a b}", "((1 *) (1 *))", 4),
        ("(a b) & 5 ~ (a b)", "(5 5)", 2),
        ("(a b) & * ~ ?(a b)", "(* *)", 2),
        ("(a b) & 0 ~ ?(a b)", "((v0 *) v0)", 2),
        ("(a b) & +3 ~ ?(a b)", "((* (2 v0)) v0)", 2),
        ("(a b) & 3 ~ $(a b)", "($(3 v0) v0)", 2),
        ("r & 3 ~ $([+] $(4 r))", "7", 3),
        ("r & 3 ~ $([+] $(n r)) & n ~ 4", "7", 4),
        ("(a b) & $(3 4) ~ $(a b)", "(3 4)", 2),
        ("(a b) & $(3 *) ~ {a b}", "($(3 *) $(3 *))", 4),
        ("@same", "@same", 1),
        ("* & @same ~ 1 & @same ~ @main", "*", 3),
        ("r &! @same ~ (1 r)", "1", 3),
        ("(a b) & @same ~ {a b}", "(@same @same)", 2),
    ],
)
def test_interactions(save, net, result, interactions):
    assert reduced(save(f"@main = {net}\n@same = (x x)")) == (result, interactions)


def test_a_reference_that_leads_to_a_duplicator_is_not_cloned(save):
    book = "@main = (a b) & @outer ~ {a b}\n@outer = (@outer @inner)\n@inner = {x x}"
    assert "non-affine global reference @outer" in reduced(save(book))[0]


@pytest.mark.parametrize(("arriving", "held", "result"), OPERATIONS)
def test_numbers(save, arriving, held, result):
    assert reduced(save(f"@main = r & {arriving} ~ $({held} r)"))[0] == result


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ("0 ~ $([/1] r)", "division by zero"),
        ("-1 ~ $([:%0] r)", "division by zero"),
        ("+1 ~ $([<<1] r)", "[<<] is not defined on i24"),
        ("1.0 ~ $([:>>1.0] r)", "[:>>] is not defined on f24"),
    ],
)
def test_what_has_no_value_ends_the_run(save, pair, message):
    assert reduced(save(f"@main = r & {pair}"))[0] == f"error: {message}"


def test_the_compiled_code_computes_and_spells_the_same(save):
    random, results = Random(0), [f"r{n}" for n in range(len(OPERATIONS))]
    floats = [f"{random.uniform(-9, 9):f}e{random.randint(-44, 38)}" for _ in range(60)]
    literals = [*SPELLINGS, *floats]
    pairs = (f"& {a} ~ $({b} {r})" for (a, b, _), r in zip(OPERATIONS, results, strict=True))
    path = save(f"@main = {listed(results + literals)} {' '.join(pairs)}")
    graph, out, expected = pipeline.load(path), io.StringIO(), f"Result: {reduced(path)[0]}\n"
    assert (run_script(graph, out, out), out.getvalue()) == (0, expected)
    executable = pipeline.executable(graph, Options())
    assert subprocess.check_output(executable, text=True, timeout=60) == expected


@pytest.mark.parametrize("text", SPELLINGS)
def test_a_number_is_printed_as_it_is_read(save, text):
    assert reduced(save(f"@main = {text}"))[0] == text


def test_a_float_has_the_fewest_digits_that_name_it():
    for payload in range(1, numbers.INFINITY, 4099):
        single = np.uint32(payload << 8).view(np.float32)
        text = spelled(numbers.encoded(numbers.F24, payload))
        fewest = np.format_float_scientific(single, trim="-").partition("e")[0]
        assert np.float32(text) == single
        assert len(text.partition("e")[0].replace(".", "").strip("0")) == len(
            fewest.replace(".", "")
        )


def test_a_book_has_only_the_rules_and_arithmetic_that_it_can_need(save):
    system = hvm.read(save("@main = (@used *)\n@used = 1\n@unused = {$(1.5 a) ?(a *)}")).system
    assert [symbol.name for symbol in system.symbols] == ["a constructor", "an eraser", "@used"]

    def names(expression):
        parts = parts_of(expression) + (
            (expression.formula.body,) if type(expression) is Call else ()
        )
        return {expression.name if type(expression) is Operation else ""}.union(*map(names, parts))

    literals = [numbers.literal("1"), numbers.encoded(numbers.SYMBOL, numbers.TAGS["+"])]
    assert names(arithmetic.operation(literals).body) <= {
        *("", "addi", "andi", "ori", "shrui", "cmpi", "select")
    }


def test_syntax(save):
    text = "\ufeff// a\r\n@a/b.c-$ = 1\r@main=*\n@ main=$ ( [+ 0b11 ] // b\n(@a/b.c-$ 0x1000002))//"
    assert reduced(save(text))[0] == "$([+0x0000003] (@a/b.c-$ 2))"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ": the book has no definition of @main"),
        ("@main = *\n@f = (* @g)", ":2:9: @g is not defined"),
        ("@main = (a *)", ":1:10: the variable a is used once in @main"),
        ("@main = (a a)\n  & a ~ *", ":2:5: the variable a is used 3 times"),
        ("@main = (* *", r":1:13: expected `\)`, but found the end of the file"),
        ("@main = {* *)", ":1:13: expected `}`"),
        ("@main = * & * *", ":1:15: expected `~`"),
        ("@main = * *", ":1:11: expected a definition"),
        ("@main = \0", r":1:9: expected a tree, but found `\\x00`"),
        ("@main = [?]", ":1:10: expected an operator or a type"),
        ("@main = [u24 1]", ":1:14: expected `]`"),
        ("@main = 1.2.3", ":1:9: `1.2.3` is not a number"),
        pytest.param("@main = " + "9" * 1000, ":1:9: `9+` is not a number", id="long"),
        ("@main = *\n//\udcff", ":2:3: the file is not UTF-8"),
        ("@main = @io\n@io = (0xD0CA11 0xFF1FF1)", ":2:7: IO is not supported: @io "),
    ],
)
def test_refusals(save, text, message):
    with pytest.raises(Refusal, match=f"book.hvm{message}"):
        hvm.read(save(text))


def test_io_that_main_cannot_reach_is_no_obstacle(save):
    assert reduced(save("@main = 1\n@IO/MAGIC = (13683217 16719857)"))[0] == "1"


@pytest.mark.slow
def test_a_deep_tree_is_read_and_printed(save):
    tree = listed(range(100_000))
    assert reduced(save(f"@main = {tree}"))[0] == tree


@pytest.mark.parametrize(
    ("name", "result", "interactions"),
    [("hailstones", "552", 12420), ("doubling", "+2072", 4232), ("quadrature", "3.1416016", 5352)],
)
def test_the_bundled_books_take_the_steps_that_hvm2_counts(name, result, interactions):
    assert reduced(BUNDLED / "nets" / f"{name}.hvm") == (result, interactions)
