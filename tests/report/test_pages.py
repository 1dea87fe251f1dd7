"""The files of `--report`, from a real run and from hostile names."""

import csv
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from clef import Options
from clef.cli import commands, corpus
from clef.cli.outputs import write_report
from clef.cli.program import code_digest
from clef.report.models import CorpusReport, ProgramReport
from clef.report.pages import run_files

FUSING = """\
import numpy as np
def kernel(a, n):
    return (a * a + a).sum() + (n + n) * 1
def inputs():
    return np.arange(5000.0), 3
"""
RULES = """\
(birewrite (AddI t x x) (MulI t x (Int t 2)) :name "double")
(rewrite (XOrI t (XOrI t a b) b) a :name "idle")
"""
NAMES = ["<script>document.title='run'</script>", "=1+1", '$\\frac$ "a",b\n\x01', "_雪"]


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    for name, text in {"fusing.py": FUSING, "broken.py": "(\n", "mine.egg": RULES}.items():
        (folder / name).write_text(text)
    line = [
        "--ablate",
        "fusion,mine,idle",
        "--time",
        "--unchecked",
        "--rules",
        f"{folder}/mine.egg",
    ]
    assert corpus.main([str(folder), *line, "--report", f"{folder}/report", "--jobs", "1"]) == 1
    return folder / "report"


@pytest.mark.xdist_group("report")
def test_a_run_reports_growth_stages_and_rules(folder):
    broken, fusing = json.loads((folder / "run.json").read_text())["programs"]
    first, second = read_csv((folder / "programs.csv").read_text())
    assert (first["status"], first["nodes"], first["message"]) == ("refused", "", broken["message"])
    timing = fusing["timing"]
    assert min(timing["native_runs"]) == timing["native_seconds"] and len(timing["native_runs"]) > 2
    ratio = timing["reference_seconds"] / timing["native_seconds"]
    assert float(second["speedup"]) == pytest.approx(ratio, rel=1e-4)
    assert list(fusing["stage_seconds"]) == ["load", "saturate", "extract", "schedule", "emit"]

    sizes = [int(row["nodes"]) for row in read_csv((folder / "growth.csv").read_text())]
    assert sizes[0] < sizes[-1] == fusing["nodes"] and len(sizes) == fusing["iterations"] + 1
    rules = {row["rule"]: row for row in read_csv((folder / "rules.csv").read_text())}
    assert all(row["topic"] for row in rules.values())
    assert int(rules["fuse-same-index"]["uses"]) > 0 and float(rules["fuse-same-index"]["ms"]) > 0
    assert int(rules["double"]["matches"]) > 0 == int(rules["idle"]["matches"])
    assert (rules["commute-multiply"]["uses"], rules["multiply-by-one"]["uses"]) == ("0", "1")
    plots = {path.name for path in folder.glob("*.svg")}
    assert plots == {f"{name}.svg" for name in ("speedup", "growth", "stages", "rules", "ablation")}
    assert (folder / "index.html").read_text().count("<img ") == len(plots)


@pytest.mark.xdist_group("report")
def test_an_ablation_times_only_the_code_that_changed(folder):
    report = CorpusReport.model_validate_json((folder / "run.json").read_text())
    fusion, mine, idle = report.ablations
    assert (fusion.without, mine.without, idle.programs) == ("fusion", "mine", ())
    assert fusion.programs[0].code != report.programs[1].code == mine.programs[0].code
    timing = fusion.programs[0].timing
    assert len(timing.native_runs) == len(timing.reference_runs) and not mine.programs[0].timing
    rows = read_csv((folder / "ablation.csv").read_text())
    assert [(row["matched"], row["code_changed"]) for row in rows] == [
        *(("1", "1"), ("1", "0"), ("0", "0"))
    ]


@pytest.mark.xdist_group("report")
def test_folders_are_compared_into_a_page(folder, capsys):
    assert commands.main(["compare", str(folder), str(folder), "--report", str(folder)]) == 0
    assert "1 with the same code" in capsys.readouterr().out
    assert read_csv((folder / "changes.csv").read_text())[1]["verdict"] == "same code"
    assert "<img " in (folder / "changes.html").read_text()
    run = CorpusReport.model_validate_json((folder / "run.json").read_text())
    write_report(folder, run_files(run))
    assert not [*folder.glob("*changes*")]


def test_the_same_text_for_another_processor_is_other_code(tmp_path):
    (old := tmp_path / "old.toml").write_text('base = "cpu"\nprocessor = "x86-64"\n')
    assert code_digest("", Options()) != code_digest("", Options(target=str(old)))


def test_an_unknown_name_to_ablate_is_refused(capsys):
    assert corpus.main(["--ablate", "fussion"]) == 2
    assert "'fussion'" in capsys.readouterr().err


@pytest.fixture(scope="module")
def hostile():
    def row(name, nodes):
        figures = {"stop": "saturated", "nodes": nodes, "cost_before": 2, "cost_after": 1}
        rules = {"rule_matches": {name: 2}, "rule_uses": {name: 1}, "growth": [[1, nodes]]}
        return ProgramReport(name=name, path=name, status="ok", **figures, **rules)

    return run_files(CorpusReport(programs=tuple(map(row, NAMES, (9, 1000, 80, 5)))))


@pytest.mark.xdist_group("hostile report")
def test_names_stay_text_in_csv_and_svg(hostile):
    names = [row["program"] for row in read_csv(hostile["programs.csv"])]
    assert names == [NAMES[0], "'=1+1", *NAMES[2:]]
    for plot in ("speedup.svg", "growth.svg", "stages.svg", "rules.svg"):
        texts = {each.text for each in ElementTree.fromstring(hostile[plot]).iter()}
        assert {"=1+1", '$\\frac$ "a",b??', "_雪"} <= texts
    assert hostile["ablation.csv"] is hostile["ablation.svg"] is None


@pytest.mark.xdist_group("hostile report")
def test_the_page_shows_its_plots_and_sorts_in_a_browser(hostile, tmp_path, browser):
    Path(path := tmp_path / "index.html").write_text(hostile["index.html"])
    page = browser.new_page()
    page.goto(path.as_uri())
    assert page.title() == "Corpus report"
    assert page.evaluate("[...document.images].map(each => each.naturalWidth > 0)") == [True] * 4
    table = page.locator("table").first
    assert table.locator("td").first.text_content() == NAMES[0]
    for expected in (["1,000", "80", "9", "5"], ["5", "9", "80", "1,000"]):
        table.get_by_role("button", name="nodes").click()
        assert table.locator("td:nth-child(4)").all_text_contents() == expected
