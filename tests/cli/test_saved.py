"""A saved row is used again only if nothing that led to it has changed."""

from dataclasses import replace
from pathlib import Path

import pytest

from clef.cli.examination import Job, Task
from clef.cli.saved import SavedRows
from clef.corpora import Entry
from clef.options import Options
from clef.report.models import ProgramReport

ROW = ProgramReport(name="a", path="a.py", status="ok")
JOB = Job(Options(rules=(Path("mine.egg"),), target="mine.toml"))
FILES = {
    "a.py": "from package.inner import f\n",
    "package/__init__.py": "",
    "package/inner.py": "from . import deep\n",
    "package/deep.py": "",
    "unrelated.py": "",
    "mine.egg": "",
    "mine.toml": 'base = "cpu"\n',
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLEF_CACHE", "cache")
    Path("package").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)


def opened(job=JOB, resume=True):
    saved = SavedRows(job, [Path()], resume=resume)
    return saved, saved.key(Task(job, Entry("a", Path("a.py"))))


def save(row=ROW):
    saved, key = opened()
    saved.add(key, row)


def found(**given):
    saved, key = opened(**given)
    return saved.row(key)


@pytest.mark.parametrize("name", FILES)
def test_an_edit_outdates_the_rows_that_rest_on_it(name):
    save()
    assert found() == ROW
    Path(name).write_text(FILES[name] + (";" if name == "mine.egg" else "chunks = 3\n"))
    assert found() == (ROW if name == "unrelated.py" else None)


def test_other_flags_a_failure_and_a_fresh_start_use_nothing():
    save()
    assert found(job=replace(JOB, check=True)) is None and found() == ROW
    assert found(resume=False) is None and found() is None
    save(ROW.replace(status="failed"))
    assert found() is None


def test_other_threads_use_nothing(monkeypatch):
    save()
    monkeypatch.setenv("CLEF_THREADS", "1")
    assert found() is None


def test_what_a_net_uses_is_part_of_it():
    keys = []
    for name, text in {
        "a.in": 'use "package/b.in";',
        "package/b.in": 'use "c.in";',
        "package/c.in": "((",
    }.items():
        for content in (text, text + " "):
            Path(name).write_text(content)
            keys.append(SavedRows(JOB, [], resume=True).key(Task(JOB, Entry("a", Path("a.in")))))
    assert len(set(keys)) == 6


def test_a_torn_line_costs_only_itself():
    save(ROW.replace(nodes=1))
    (path,) = Path("cache/runs").iterdir()
    path.write_bytes(path.read_bytes()[:-20])
    assert found() is None
    save()
    assert found() == ROW


def test_a_cache_that_cannot_be_written_costs_one_warning(capsys):
    Path("cache").touch()
    save()
    assert capsys.readouterr().err.count("not saved") == 1
