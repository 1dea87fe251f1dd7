"""The compiled net: its schedule, its threads, its memory and its failures."""

import re
import subprocess

import pytest

from clef import Options, pipeline
from clef.corpora.discovery import BUNDLED
from clef.hypergraph.estimate import FIRE_TOGETHER, MAY_COPY

TREES = """
count(r) >< (int n) | n < 2 => r ~ 1 | _ => count(a) ~ (n - 1), count(b) ~ (n - 2), Add(r, b) ~ a;
make(r) >< (int n) | n == 0 => r ~ Nil | _ => r ~ Link(n, rest), make(rest) ~ (n - 1);
total(r, int sum) >< Nil => r ~ sum;
total(r, int sum) >< Link(int n, rest) => total(r, sum + n) ~ rest;
"""


def built(tmp_path, text):
    (path := tmp_path / "net.in").write_text(text)
    return pipeline.executable(pipeline.load(path), Options())


def run(executable, threads, **environment):
    environment |= {"CLEF_THREADS": str(threads), "CLEF_STATS": "1"}
    return subprocess.run(executable, capture_output=True, text=True, timeout=60, env=environment)


def interactions(outcome):
    return int(re.search(r"interactions: (\d+)", outcome.stderr)[1])


@pytest.mark.slow
def test_a_thousand_runs_on_eight_threads_agree(tmp_path):
    executable = built(tmp_path, TREES + "count(x) ~ 21; x; make(l) ~ 900, total(y, 0) ~ l; y;")
    outcomes = (run(executable, 8) for _ in range(1000))
    alone = run(executable, 1)
    assert alone.stdout == "17711\n405450\n"
    assert {(each.stdout, interactions(each)) for each in outcomes} == {
        (alone.stdout, interactions(alone))
    }


@pytest.mark.slow
def test_memory_follows_the_live_net_and_has_a_limit(tmp_path):
    text = "count(x) ~ 35; x; make(l) ~ 5000000, total(y, 0) ~ l; y; make(z) ~ 5000000;"
    executable = built(tmp_path, TREES + text)
    for threads in (1, 2):
        outcome = run(executable, threads, CLEF_NET_MEGABYTES="48")
        assert (outcome.returncode, outcome.stdout) == (1, "14930352\n12500002500000\n")
        assert "outgrown its limit of 48 MB; CLEF_NET_MEGABYTES" in outcome.stderr
    assert interactions(run(executable, 2)) > 50_000_000


def test_a_pair_with_no_rule_is_named(tmp_path):
    outcome = run(built(tmp_path, TREES + "make(l) ~ 3, count(x) ~ l; x;"), 2)
    assert (outcome.returncode, outcome.stderr) == (1, "error: no rule for Link >< count\n")


def test_a_loop_may_take_its_next_partner_from_its_own_port(tmp_path):
    text = """
    f(r) >< A(t) => f(x) ~ r, g(x) ~ t;
    f(r) >< B => r ~ Done;
    g(x) >< D(y) => x ~ y;
    f(B) ~ A(D(o)); o;
    """
    outcome = run(built(tmp_path, text), 1)
    assert (outcome.stdout, interactions(outcome)) == ("Done\n", 3)


def test_a_chain_that_ends_in_a_vicious_circle_has_a_loose_end(tmp_path):
    text = """
    make(r) >< (int n) | n == 0 => x ~ Knot(x, r) | _ => r ~ Link(n, t), make(t) ~ (n - 1);
    make(l) ~ 2; l; make(m) ~ 0; m;
    """
    assert run(built(tmp_path, text), 1).stdout == "Link(2,Link(1,<a1>))\n<EMPTY>\n"


@pytest.fixture(scope="module")
def compilation():
    return pipeline.compile_graph(pipeline.load(BUNDLED / "nets" / "search_tree.in"))


def test_the_residue_is_in_the_plain_dialects(compilation):
    dialects = set(re.findall(r"^\s*(?:%[^=]*= )?([a-z]+)\.[a-z_]", compilation.mlir, re.MULTILINE))
    assert (
        {"func", "memref", "arith", "scf"} <= dialects <= {"func", "memref", "arith", "scf", "cf"}
    )
    assert "memref.atomic_rmw" in compilation.mlir


def test_a_certified_net_is_irregular(compilation):
    assert {each.shape for each in compilation.regions} == {"irregular"}
    assert FIRE_TOGETHER in {fact.kind for fact in compilation.extracted.facts}
    assert "scf.parallel" in compilation.mlir


def test_without_the_certificate_there_is_no_parallel_schedule(tmp_path):
    (path := tmp_path / "net.in").write_text("A(x) >< A(y) => x ~ B, y ~ C; A(p) ~ A(q); p q;")
    compilation = pipeline.compile_graph(pipeline.load(path))
    assert "scf.parallel" not in compilation.mlir
    assert [each.shape for each in compilation.regions] == ["sequential"]
    assert "no certificate" in compilation.regions[0].reason


@pytest.mark.parametrize("rule", [None, "affine-may-be-copied", "count-permitted-copy"])
def test_a_system_that_copies_needs_the_permission(tmp_path, rule):
    (path := tmp_path / "book.hvm").write_text("@main = (a b) & @id ~ {a b}\n@id = (x x)")
    options = Options(without=[rule] if rule else [])
    kinds = {f.kind for f in pipeline.compile_graph(pipeline.load(path), options).extracted.facts}
    assert (FIRE_TOGETHER in kinds) == (rule is None)
    assert rule or MAY_COPY in kinds
