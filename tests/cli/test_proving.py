"""`clef prove`, and the check of rules that are given to a compilation."""

import json
from pathlib import Path

import pytest

import clef
from clef.cli import commands, corpus
from clef.hypergraph.terms import OPERATION_OF
from clef.saturate import assurance, engine
from clef.saturate.files import FOLDER
from tests.proofs.proving import bundled

SLOW_TOPICS = {
    "algebra", "branches", "constants", "independence", "intervals", "loops", "memory", "motion",
    "products", "strength", "vocabulary",
}  # fmt: skip
RIGHT = '(rewrite (MulI t x (Int t 2)) (AddI t x x) :name "double")\n'
WRONG = '(rewrite (FloorDivSI t x (Int t 3)) (ShRSI t x (Int t 1)) :name "third")\n'
SCRIPT = "total = 0\nfor i in range(50):\n    total += i * 2 // 3\nprint(total)\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("script.py").write_text(SCRIPT)

    def call(line, rules="", main=commands.main):
        Path("mine.egg").write_bytes(rules.encode())
        return main(line.split()), *capfd.readouterr()

    return call


@pytest.mark.parametrize(
    "topic", sorted({each.stem for each in FOLDER.glob("*.egg")} - SLOW_TOPICS)
)
def test_the_rules_of_a_topic_hold(run, topic):
    status, out, _ = run(f"prove {FOLDER / topic}.egg --json")
    assert status == 0
    assert {each["verdict"] for each in json.loads(out)["rules"]} <= {"proved", "tested"}


@pytest.mark.slow
def test_the_bundled_rules_hold(run):
    status, out, _ = run("prove --json")
    found = {each["name"]: each for each in json.loads(out)["rules"]}
    rules = [rule for rule in bundled().rules if rule.form != "action"]
    assert status == 0 and list(found) == [rule.name for rule in rules]
    assert {each["verdict"] for each in found.values()} == {"proved", "tested"}
    scalar = [r.name for r in rules if r.form == "rewrite" and r.query[0].head in OPERATION_OF]
    assert sum(found[name]["verdict"] == "proved" for name in scalar) >= 0.9 * len(scalar) > 50
    assert found["fuse-same-index"]["verdict"] == "proved"
    assert (
        found["fuse-multiply-add"]["reassociation"] and not found["add-negation"]["reassociation"]
    )


def test_verdicts_as_text_and_as_json(run):
    status, out, _ = run("prove mine.egg", RIGHT + WRONG)
    assert status == 1
    assert out.startswith("proved  double\nrefuted third  (mine.egg:2:1)\n")
    assert out.endswith("1 proved, 1 refuted\n")
    status, out, _ = run("prove mine.egg --json", RIGHT + WRONG)
    report = json.loads(out)
    right, wrong = report["rules"]
    assert (status, report["version"], right["counterexample"]) == (1, 1, None)
    assert wrong["counterexample"]["bindings"].keys() == {"t", "x"}
    assert sorted(Path().iterdir()) == [Path("mine.egg"), Path("script.py")]


def test_a_file_as_people_save_it(run):
    messy = "\ufeff\r\n; naïve\r\n\t" + (RIGHT + WRONG).replace("\n", "\r\n").replace(" ", "\t")
    found = [
        json.loads(run("prove mine.egg --json", t)[1])["rules"] for t in (RIGHT + WRONG, messy)
    ]
    assert [{**each, "location": ""} for each in found[0]] == [
        {**e, "location": ""} for e in found[1]
    ]


@pytest.mark.parametrize(
    ("rules", "shown"),
    [
        ("(rewrite (AddI t x y) z)", "z"),
        ("(rewrite (AddI t x y)", "parse error"),
        ('(let a"b 1) (let c (py-eval "1")) (let d"e 2)', "may not run Python"),
        ('(output "written.txt" 1)', "neither"),
        ("(a " * 300 + ")" * 300, "nesting"),
    ],
    ids=lambda each: each[:20],
)
def test_a_bad_file_is_refused_with_its_place(run, rules, shown):
    status, out, err = run("prove mine.egg", RIGHT + rules)
    assert (status, out) == (2, "") and "mine.egg:2" in err and shown in err


def test_an_edited_copy_of_a_bundled_file_takes_its_place(run):
    text = (FOLDER / "fusion.egg").read_text()
    assert run("prove mine.egg", text)[:1] == (0,)
    status, out, _ = run("prove mine.egg", text.replace("(Index map space)", "(Index map at)"))
    assert status == 1 and "refuted fuse-same-index" in out


@pytest.mark.parametrize(
    "own",
    [
        "(constructor Delay (Type Term) Term)\n; means (Delay t x) (AddI t x x)\n"
        "(rewrite (Delay t x) (MulI t x (Int t 2)))",
        "(datatype Cost (Delay i64))\n(relation Ties (Cost))\n(relation Retimes (Type))\n"
        "(Ties (Delay 2))\n(Retimes (I64))\n"
        "(rewrite (AddI t x x) (MulI t x (Int t n)) :when ((Ties (Delay n)) (Retimes t)))",
    ],
)
def test_a_file_may_have_its_own_delays(run, own):
    status, out, _ = run("prove mine.egg", own)
    assert (status, out.splitlines()[-1]) == (0, "1 proved")
    assert run("emit script.py --rules mine.egg", own)[0] == 0


def test_verdicts_are_cached_by_content(run, monkeypatch):
    rule = "(rewrite (SubI t (AddI t x (Int t 77)) x) (Int t 77){})\n"
    run("prove mine.egg", rule.format(""))
    sent, send = [], engine.send
    monkeypatch.setattr(engine, "send", lambda errand, s: sent.append(errand[0]) or send(errand, s))
    assert "proved  moved" in run("prove mine.egg", "\n\n" + rule.format(' :name "moved"'))[1]
    assert "verdict" not in sent
    assert "refuted" in run("prove mine.egg", rule.format("").replace("77)", "78)", 1))[1]
    assert "verdict" in sent


def test_a_changed_fact_changes_the_verdict_of_its_reader(run):
    rules = "(relation One (i64)) (One {})\n(rewrite (MulI t x (Int t n)) x :when ((One n)))"
    assert [run("prove mine.egg", rules.format(n))[0] for n in (1, 2)] == [0, 1]


def test_proving_needs_no_cache(run, monkeypatch):
    monkeypatch.setenv("CLEF_CACHE", "script.py/cache")
    assert run("emit script.py --rules mine.egg", "; new\n" + RIGHT)[0] == 0


def test_a_refuted_rule_stops_the_run(run):
    for line, main in [("run script.py", commands.main), ("script.py", corpus.main)]:
        status, out, err = run(f"{line} --rules mine.egg", RIGHT + WRONG, main)
        assert (status, out) == (1, "")
        assert "mine.egg:2:1: third is refuted" in err and "x = " in err and "--unchecked" in err
    assert run("run script.py --rules mine.egg --without third", RIGHT + WRONG)[:2] == (0, "800\n")
    assert run("run script.py --rules mine.egg --unchecked", WRONG)[:2] == (0, "1225\n")


def test_a_lint_warns_and_the_run_goes_on(run):
    rules = "(rewrite (OrI t x y) (OrI t y x) :when ((!= x y)))"
    status, out, err = run("run script.py --rules mine.egg", rules)
    assert (status, out, err.count("warning: mine.egg:1:1")) == (0, "800\n", 1)
    assert run("prove mine.egg", rules)[0] == 1


def test_jit_checks_its_rules(tmp_path):
    def third(x):
        return x // 3

    (path := tmp_path / "mine.egg").write_text(WRONG)
    with pytest.raises(clef.ClefError, match="third is refuted"):
        clef.jit(third, rules=[path])(9)
    assert clef.jit(third, rules=[path], unchecked=True)(9) == 4
    path.write_text("(constructor Odd (Term) Term) (rewrite (Odd x) x)")
    with pytest.warns(assurance.RuleWarning, match="could not be checked"):
        assert clef.jit(third, rules=[path])(9) == 3


def test_a_mismatch_names_the_smallest_set_of_rules(run):
    # The wrong rule sees only what the right one makes.
    wrong = '(rewrite (FloorDivSI t (AddI t x x) (Int t 3)) x :name "two-thirds")\n'
    idle = '(rewrite (XOrI t x y) x :name "idle")\n'
    line = "script.py --rules mine.egg --unchecked --check --json"
    status, out, _ = run(line, idle + RIGHT + wrong, corpus.main)
    (program,) = json.loads(out)["programs"]
    assert (status, program["status"]) == (1, "mismatch")
    assert program["message"].endswith("causes it: double (mine.egg:2), two-thirds (mine.egg:3)")


@pytest.mark.slow
def test_a_mismatch_that_no_rule_causes(run):
    Path("script.py").write_text("x = 1\nfor i in range(70):\n    x *= 3\nprint(x)\n")
    assert "no rule causes it" in run("script.py --check", "", corpus.main)[1]


@pytest.mark.slow
def test_merged_constants_name_the_smallest_set_of_rules(run):
    Path("script.py").write_text("for i in range(3):\n    print(i ^ i, 1)\n")
    rules = RIGHT + '(rewrite (Int t 1) (SubI t (Int t 1) (Int t 1)) :name "less-one")'
    status, _, err = run("run script.py --rules mine.egg --unchecked", rules)
    assert status == 1 and "the i64 1" in err and "the i64 0" in err
    assert err.rstrip().endswith("less-one (mine.egg:2)") and err.count("(rules/") == 1
    assert "double" not in err and "commute" not in err
