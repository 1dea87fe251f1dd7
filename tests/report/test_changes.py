"""What `clef compare` makes of two runs."""

import json
import math
from pathlib import Path

import pytest

from clef.cli.commands import main
from clef.report.changes import compare, contribution
from clef.report.models import Ablation, CorpusReport, Effect, ProgramReport, Timing
from clef.report.table import comparison_summary


def timing(*runs, reference=(1.0,), threads=2):
    return Timing(
        native_seconds=min(runs),
        reference_seconds=min(reference),
        native_runs=runs,
        reference_runs=reference,
        threads=threads,
    )


def row(name, code="a", *runs, **fields):
    given = {"path": f"{name}.py", "status": "ok", "stop": "saturated", "nodes": 10, "code": code}
    return ProgramReport(name=name, **given | {"timing": timing(*runs) if runs else None} | fields)


def run(*rows, **fields):
    return CorpusReport(programs=rows, **fields)


def verdicts(comparison):
    return {each.name: each.speedup.verdict for each in comparison.programs}


def test_a_change_must_pass_the_spread_of_its_own_runs():
    base = run(*(row(name, "a", 1.0, 1.0, 1.0) for name in ("fast", "slow", "jumpy")))
    new = run(
        row("fast", "b", 0.8, 0.81, 0.82),
        row("slow", "b", 1.2, 1.2),
        row("jumpy", "b", 0.8, 1.2, 2),
    )
    found = compare(base, new)
    assert verdicts(found) == {"fast": "faster", "slow": "slower", "jumpy": "within noise"}
    assert [each.speedup.ratio for each in found.programs] == pytest.approx([1.25, 1 / 1.2, 1.25])
    assert found.programs[2].speedup.noise == pytest.approx(0.5)


def test_programs_that_kept_their_code_show_the_drift_between_runs():
    controls = [f"control{at}" for at in range(5)]
    base = run(*(row(name, "a", 1.3) for name in (*controls, "drifted", "improved")))
    new = run(
        *(row(name, "a", 1.0) for name in controls),
        row("drifted", "b", 1.05),
        row("improved", "b", 0.5),
    )
    found = compare(base, new)
    assert found.drift == pytest.approx(0.3)
    expected = {"drifted": "within noise", "improved": "faster"}
    assert verdicts(found) == dict.fromkeys(controls, "same code") | expected
    assert found.speedup.ratio == pytest.approx(math.sqrt(1.3 / 1.05 * 2.6))
    assert found.speedup.noise > 0.3


def test_with_few_controls_the_references_show_the_drift():
    slower_machine = row("p", "b", timing=timing(1.5, reference=(1.6,)))
    assert verdicts(compare(run(row("p", "a", 1.0)), run(slower_machine))) == {"p": "within noise"}


def test_the_same_code_on_more_threads_is_no_control():
    found = compare(run(row("p", timing=timing(2.0, threads=1))), run(row("p", "a", 1.0)))
    assert (verdicts(found), found.drift) == ({"p": "faster"}, 0)
    assert found.settings == {"threads": ("1", "2")}


def test_programs_are_paired_by_path_and_then_by_name():
    base = run(row("a-sieve", path="a/sieve.py"), row("b-sieve", path="b/sieve.py"), row("moved"))
    new = run(row("sieve", path="b/sieve.py"), row("moved", path="elsewhere.py"), row("fresh"))
    assert [(each.name, each.status) for each in compare(base, new).programs] == [
        *(("a-sieve", ("ok", None)), ("sieve", ("ok", "ok"))),
        *(("moved", ("ok", "ok")), ("fresh", (None, "ok"))),
    ]


def test_programs_that_only_share_a_name_are_no_yardstick():
    other = row("p", "b", path="v/p.py", timing=timing(0.5, reference=(90.0,)))
    found = compare(run(row("p", "a", 1.0)), run(other))
    assert (verdicts(found), found.drift) == ({"p": "faster"}, None)
    assert "paired by name: p.py and v/p.py" in comparison_summary(found)
    apart = compare(run(row("p", "a", 1.0)), run(other.replace(path="p.bril")))
    assert comparison_summary(apart)[1:] == [
        *("in the base only: p", "in the new run only: p", "the runs have no program in common")
    ]


def test_an_ablation_averages_over_the_whole_corpus():
    rows = [row(name, "a", 1.0) for name in "pqrs"]
    without = [row("p", "b", nodes=160, timing=timing(16.0)), row("q"), row("r", status="failed")]
    ablation = Ablation(without="topic", programs=tuple(map(Effect.model_validate, without)))
    found = contribution(run(*rows), ablation)
    assert (found.matched, found.changed, found.broken, found.most) == (3, 1, 1, "p 16.00")
    assert (found.nodes, found.time.ratio) == pytest.approx((2, 2))


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name, report: Path(name).write_text(report.model_dump_json(indent=1))


def test_the_command_names_what_changed(saved, capsys):
    def region(realization):
        return [{"line": 3, "shape": "dense", "realization": realization, "reason": ""}]

    old = row("[b]p", "a", 2.0, regions=region("simd"), rule_matches={"r": 1})
    new = row("[b]p", "b", 1.0, regions=region("threads"), rule_matches={"r": 1, "mine": 4})
    saved("base.json", run(old, row("idle"), settings={"rules": ""}))
    saved("new.json", run(new, row("idle"), settings={"rules": "mine.egg"}))
    assert main(["compare", "base.json", "new.json"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {
        *("[b]p ok changed 1.00 2.00 0% faster", "mine 0 4", "rules: none → mine.egg"),
        "[b]p line 3: dense (simd) → dense (threads)",
        "2 programs: 1 with new code, 1 with the same code; of these, 1 faster",
    } <= set(lines)
    assert not any(line.startswith(("idle", "r ")) for line in lines)


def test_a_program_that_is_no_longer_ok_is_a_negative_finding(saved, capsys):
    saved("base.json", run(row("p")))
    saved("new.json", run(row("p", status="mismatch", message="p.py: 1 is not 2")))
    assert main(["compare", "new.json", "base.json"]) == 0
    assert main(["compare", "base.json", "new.json"]) == 1
    assert "p mismatch: p.py: 1 is not 2" in capsys.readouterr().out


def test_a_report_with_only_the_first_keys_opens_however_it_was_saved(saved, capsys):
    timed = {"native_seconds": 1.0, "reference_seconds": 2.0}
    program = {"name": "p", "path": "p.py", "status": "ok", "stop": "saturated", "timing": timed}
    text = json.dumps({"version": 1, "programs": [program]}, indent="\t")
    Path("old.json").write_text(f"\n{text}\n\n", encoding="utf-8-sig", newline="\r\n")
    assert main(["compare", "old.json", "old.json", "--json"]) == 0
    (change,) = json.loads(capsys.readouterr().out)["programs"]
    assert (change["same_code"], change["speedup"]["verdict"]) == (None, "within noise")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "Invalid JSON"),
        (b"\xff", "not UTF-8"),
        (b"[" * 100_000, "Invalid JSON"),
        (b'{"version": 2, "programs": []}', "version"),
        (b'{"version": 1, "rules": []}', "programs"),
        (b'{"programs": [{"name": 1, "path": "", "status": "ok"}]}', "programs.0.name"),
        (run(row("p", "a", 0.25)).model_dump_json().replace("0.25", "0").encode(), "timing"),
        (run(row("p"), row("q")).model_dump_json().replace('"q"', '"p"').encode(), "named 'p'"),
    ],
    ids=range(8),
)
def test_what_is_no_report_is_refused(content, message, saved, capsys):
    Path("bad.json").write_bytes(content)
    assert main(["compare", "bad.json", "bad.json"]) == 2
    assert "bad.json" in (error := capsys.readouterr().err) and message in error
