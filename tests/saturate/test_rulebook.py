"""A user's rule files: what they can change, and how a bad one is refused."""

import pytest

import clef
from clef.saturate.engine import RuleError

DOUBLE_IS_ADD = '(rewrite (MulI t x (Int t 2)) (AddI t x x) :name "double-is-add")'


def double(x):
    return x * 2


@pytest.fixture
def with_rules(tmp_path):
    def make(content, **options):
        path = tmp_path / "mine.egg"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return clef.jit(double, rules=[path], **options)

    return make


@pytest.mark.parametrize(
    "text",
    [
        DOUBLE_IS_ADD,
        f"\ufeff; naïve (py-eval is only a word here\r\n\r\n{DOUBLE_IS_ADD}\r\n",
        "(birewrite (MulI t x (Int t 2)) (AddI t x x))",
        "(ruleset mine) (rule ((= e (MulI t x (Int t 2)))) ((union e (AddI t x x))) :ruleset mine)",
    ],
)
def test_a_rule_changes_the_emitted_code(with_rules, text):
    assert "arith.muli" in clef.jit(double).mlir(21)
    kernel = with_rules(text)
    assert "arith.muli" not in kernel.mlir(21)
    assert kernel(21) == 42


@pytest.mark.parametrize("name", ["double-is-add", "mine"])
def test_a_rule_is_left_out_by_its_name_or_its_topic(with_rules, name):
    assert "arith.muli" in with_rules(DOUBLE_IS_ADD, without=[name]).mlir(21)


@pytest.mark.parametrize(
    "text",
    [
        "(rewrite (AddI t x y)",
        ")",
        '(rewrite (AddI t x y) x :name "open',
        "(rewrite (Absent t x) x)",
        "(rewrite (AddI t x) x)",
        "(rewrite (AddI t x y) 3)",
        "(rewrite (AddI t x y) z)",
        "(rewrite (AddI t x y) x :ruleset absent)",
        '(rewrite (AddI t x y) x :name "twice") (rewrite (SubI t x y) x :name "twice")',
        "(relation Dense (i64))",
        '(let answer (py-eval "6 * 7"))',
        '(panic "at once")',
        "(run 3)",
        "(check (= 1 1))",
        "(push)",
        '(include "other.egg")',
        '(output "written.txt" 1)',
    ],
)
def test_a_bad_file_is_refused_with_a_place(with_rules, tmp_path, text):
    with pytest.raises(RuleError) as raised:
        with_rules(f"; fine\n{DOUBLE_IS_ADD}\n{text}").mlir(21)
    assert raised.value.location[:2] == (str(tmp_path / "mine.egg"), 3)


@pytest.mark.parametrize(
    "text",
    [
        "(rewrite (MulI t x (Int t 2)) (NegF t x))",
        "(rewrite (MulI t x (Int t 2)) (Int (I8) 1))",
        "(rewrite (MulI t x (Int t 2)) (Nil))",
        "(rewrite (MulI t x (Int t 2)) (Out 77 0))",
        "(rewrite (MulI t x (Int t 2)) (Extent 0 x))",
        "(rewrite (MulI t x (Int t n)) (Int t (/ n 0)))",
        '(rule ((MulI t x y)) ((panic "late")))',
    ],
)
def test_a_rule_that_breaks_a_program_is_blamed(with_rules, text):
    with pytest.raises(RuleError):
        with_rules(text).mlir(21)


def test_an_unreadable_file_is_named(with_rules, tmp_path):
    for kernel, cause in (
        (with_rules(b"\xff\xfe("), ":1:1: the file is not UTF-8"),
        (clef.jit(double, rules=[tmp_path / "no" / "mine.egg"]), ": cannot read"),
    ):
        with pytest.raises(RuleError, match=rf"mine\.egg{cause}"):
            kernel.mlir(21)


@pytest.mark.parametrize("name", ["fussion", "vocabulary"])
def test_an_unknown_name_lists_the_topics(name):
    with pytest.raises(RuleError, match=f"'{name}'.*fusion"):
        clef.jit(double, without=[name]).mlir(21)


@pytest.mark.parametrize("name", ["fold-branch", "remainder"])
def test_a_users_names_stand_beside_the_bundled_ones(with_rules, name):
    rules = f"""(relation Holds (i64)) (function Least () i64 :merge old) (Holds 2)
    ; means (Holds n) (= n 2)
    (rewrite (MulI t x (Int t n)) (AddI t x x) :when ((Holds n)) :name "{name}")"""
    compilation = with_rules(rules).compilation(21)
    assert "arith.muli" not in compilation.mlir and compilation.rule_matches[name]
