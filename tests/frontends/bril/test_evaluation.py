import io
import math

import pytest
from hypothesis import given
from programs.bril import graphs, loop_nests, programs

from clef.frontends.bril.evaluation import evaluate
from clef.frontends.bril.reading import read
from clef.frontends.bril.runtime import float_text
from clef.frontends.bril.syntax import ERROR_STATUS

SMALLEST, LARGEST = -(2**63), 2**63 - 1
MEMORY = "one = const 1; two = const 2; p: ptr<int> = alloc two; q = ptradd p one;"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("evaluation") / "p.bril"

    def evaluated(text, *arguments, **options):
        path.write_text(text, encoding="utf-8")
        out = io.StringIO()
        ending = evaluate(read(path), arguments, out, **options)
        return out.getvalue(), ending._replace(error=ending.error.removeprefix(str(path)))

    return evaluated


@pytest.mark.parametrize(
    ("op", "type_", "a", "b", "printed"),
    [
        ("add", "int", LARGEST, 1, SMALLEST),
        ("sub", "int", SMALLEST, 1, LARGEST),
        ("mul", "int", 2**32 + 1, 2**32, 2**32),
        ("div", "int", -7, 2, -3),
        ("div", "int", 7, -2, -3),
        ("div", "int", SMALLEST, -1, SMALLEST),
        ("le", "int", 2**53 + 1, 2**53, "false"),
        ("or", "bool", 0, 1, "true"),
        ("fdiv", "float", 1.0, -0.0, "-Infinity"),
        ("fdiv", "float", 0.0, 0.0, "NaN"),
        ("fmul", "float", 1e308, 10.0, "Infinity"),
        ("fge", "float", math.nan, math.nan, "false"),
        ("clt", "char", 0x1F431, 0xFFFD, "true"),
        ("clt", "char", 0x1F431, 0xD7FF, "false"),
    ],
)
def test_operations(run, op, type_, a, b, printed):
    text = f"@main(a: {type_}, b: {type_}) {{ c = {op} a b; print c; }}"
    assert run(text, a, b) == (f"{printed}\n", (0, 2, ""))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (-0.0, "-0.00000000000000000"),
        (0.1, "0.10000000000000001"),
        (2.0**-18, "0.00000381469726563"),
        (-(1e15 + 0.125), "-1.00000000000000013e+15"),
        (1e10 - 11 * 2.0**-19, "9999999999.99997901916503906"),
        (1e10 - 10 * 2.0**-19, "9.99999999999998093e+9"),
        (1.000000000000002e-10, "1.00000000000000198e-10"),
        (1.0000000000000021e-10, "0.00000000010000000"),
        (5e-324, "4.94065645841246544e-324"),
    ],
)
def test_floats_are_printed_as_javascript_does(value, text):
    assert float_text(value) == text


def test_printing(run):
    text = f"@main(c: char) {{ {MEMORY} print; print one p c; free p; }}"
    assert run(text, 0xE9)[0] == "\n1 [object Object] é\n"


@pytest.mark.parametrize("bits", [0x7FF0000000000001, -1, SMALLEST])
def test_bit_casts_keep_every_bit(run, bits):
    text = "@main(a: int) { x = bits2float a; y = id x; b = float2bits y; print b; }"
    assert run(text, bits)[0] == f"{bits}\n"


@pytest.mark.parametrize(
    ("failing", "cause"),
    [
        ("x = div one zero;", "division by zero"),
        ("r: ptr<int> = alloc zero;", "alloc of 0 cells; the size must be positive"),
        ("x = load q;", "load of uninitialised memory, at offset 1"),
        ("r = ptradd q one; x = load r;", "load out of bounds: offset 2 in 2 cells"),
        ("r = ptradd p minus; store r one;", "store out of bounds: offset -1 in 2 cells"),
        ("store p one; free p; x = load p;", "load after free"),
        ("free p; store p one;", "store after free"),
        ("free p; free p;", "double free"),
        ("free q;", "free at offset 1, not at the start of its allocation"),
        ("x = add one x;", "undefined variable 'x'"),
        ("print one never;", "undefined variable 'never'"),
        ("c = int2char minus;", "int2char of -1, which is no Unicode character"),
        ("s = const 55296; c = int2char s;", "int2char of 55296, which is no Unicode character"),
        ("x = call @silent;", "@silent ended without returning an int"),
        ("x = not one;", "not needs 'one' to be a bool"),
        ("store p p;", "store of a pointer in place of an int"),
    ],
)
def test_errors(run, failing, cause):
    start = f"@main {{ {MEMORY} zero = const 0; minus = const -1; print one;"
    text = start + failing.replace("; ", ";\n").join("\n\n") + "print two; } @silent: int {}"
    count = failing.count(";")
    assert run(text) == ("1\n", (ERROR_STATUS, 7 + count, f":{1 + count}:1: {cause}"))


def test_a_leak_is_an_error_unless_allowed(run):
    text = "@main(n: int) {\np: ptr<int> = alloc n; }"
    assert run(text, 1)[1] == (ERROR_STATUS, 1, ":2:1: this allocation is never freed")
    assert run(text, 1, report_leaks=False)[1] == (0, 1, "")


def test_the_second_operand_is_not_read_if_the_first_decides(run):
    text = "@main(a: bool) { b = and a never; print b; }"
    assert run(text, 0)[0] == "false\n"
    assert "undefined variable 'never'" in run(text, 1)[1].error


def test_labels_and_the_implicit_return_are_not_counted(run):
    text = "@main { jmp .b; nop; .a: ret; .b: .c: call @f; jmp .a; } @f { nop; }"
    assert run(text)[1] == (0, 5, "")


def test_a_huge_allocation_costs_nothing(run):
    text = """@main(n: int, at: int) {
        p: ptr<int> = alloc n; q = ptradd p at; store q n; x = load q; print x; free p; }"""
    assert run(text, LARGEST, LARGEST - 1) == (f"{LARGEST}\n", (0, 6, ""))


def test_deep_recursion(run):
    text = """@main(n: int) { zero = const 0; one = const 1; done = eq n zero; br done .end .on;
        .on: n = sub n one; call @main n; .end: }"""
    assert run(text, 100_000)[1] == (0, 600_004, "")
    assert run(text, -1)[1].error.endswith("calls are nested too deeply")


def test_the_limit_on_steps(run):
    assert run("@main { nop; nop; }", most_steps=2)[1].status == 0
    ending = run("@main { .again: jmp .again; }", most_steps=50)[1]
    assert ending == (ERROR_STATUS, 51, ":1:17: the run needs more than 50 instructions")


@pytest.mark.slow
@given(graphs(careless=False) | loop_nests(careless=False))
def test_careful_written_programs_run_to_their_end(run, case):
    for arguments in case.arguments:
        printed, ending = run(case.text, *arguments, report_leaks=False, most_steps=200_000)
        assert printed
        assert ending.error == ""


@pytest.mark.slow
@given(programs(careless=True))
def test_careless_written_programs_fail_only_as_compiled_code_must(run, case):
    allowed = ("division by zero", "out of bounds", "free", "alloc of", "int2char")
    for arguments in case.arguments:
        error = run(case.text, *arguments, report_leaks=False, most_steps=200_000)[1].error
        assert not error or any(cause in error for cause in allowed)
