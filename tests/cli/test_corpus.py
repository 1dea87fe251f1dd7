"""The main job, as a user calls it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from clef.cli.corpus import main
from clef.hypergraph.storage import loads

KEYS = {
    *("name", "status", "stop", "nodes", "seconds", "cost_before", "cost_after", "work", "span"),
    *("rule_matches", "regions", "crossings"),
}
KERNEL = """\
import numpy as np
def kernel(a):
    a[:] = a * 2 + 1
    print(a[1])
    return a.sum()
def inputs():
    return (np.arange(100.0),)
"""
# Python's integers do not wrap and Clef's do, so this is a mismatch with no bug in the compiler.
WRAPPING = "x = 1\nfor i in range(70):\n    x *= 3\nprint(x)\n"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def rows(capfd):
    report = json.loads(capfd.readouterr().out)
    assert report["version"] == 1
    assert all(row.keys() >= KEYS for row in report["programs"])
    return {row["name"]: row for row in report["programs"]}


def test_one_bad_program_never_stops_the_run(capfd):
    write(
        {
            "a_crash.py": KERNEL + "import signal\nsignal.raise_signal(signal.SIGKILL)\n",
            "b_syntax.py": "x = 1\ny = (\n",
            "c_wrapping.py": WRAPPING,
            "d_kernel.py": KERNEL + "print('imported')\n",
            "e_raising.py": KERNEL.replace("a[1]", "a[100]"),
            "f_failing.py": "print(0.5)\nn = 0\nprint(1 // n)\n",
        }
    )
    assert main([".", "--check", "--json", "--jobs", "1"]) == 1
    crash, syntax, wrapping, kernel, raising, failing = rows(capfd).values()
    assert crash["status"] == "failed" and "signal 9" in crash["message"]
    assert syntax["status"] == "refused" and "b_syntax.py:2:" in syntax["message"]
    assert wrapping["status"] == "mismatch" and str(3**70) in wrapping["message"]
    for row in (kernel, raising, failing):
        assert (row["status"], row["stop"], row["checked"]) == ("ok", "saturated", True)
    assert kernel["regions"][0].keys() >= {"line", "shape", "realization", "reason"}


def test_a_program_that_hangs_fails(capfd):
    write({"hang.py": KERNEL + "import signal\nsignal.pause()\n"})
    assert main(["hang.py", "--json", "--timeout", "0.5"]) == 1
    assert rows(capfd)["hang"]["message"] == "hang.py: while compiling: timed out after 0.5 s"


def test_out_keeps_programs_with_equal_stems_apart_and_needs_no_tools(capfd, monkeypatch):
    monkeypatch.setenv("CLEF_TOOLS", "absent")
    write({"a/same.py": "print(1)\n", "b/same.py": KERNEL})
    assert main(["a", "--out", "out/deep", "b", "--json", "--jobs", "2"]) == 0
    names = list(rows(capfd))
    assert len({Path(f"out/deep/{name}.mlir").read_text() for name in names}) == 2
    assert all(loads(Path(f"out/deep/{name}.hypergraph.json").read_text()) for name in names)


@pytest.mark.slow
def test_the_table_shows_times_and_takes_no_markup_from_names():
    write({"[bold]kernel:smile:.py": KERNEL, "script.py": "print(1)\n", "[red]bad.py": "(\n"})
    command = [sys.executable, "-m", "clef.saturate", ".", "--time"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 1
    assert "[bold]kernel:smile:" in run.stdout and "[red]bad refused: [red]bad.py:1" in run.stdout
    assert "2 ok, 1 refused; geometric mean speed-up" in run.stdout
    assert "[3/3]" in run.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("script.py absent.py", "absent.py"),
        ("script.py --rules broken.egg", "broken.egg"),
        ("script.py --check", "mlir-opt"),
        ("script.py --out broken.egg", "broken.egg"),
    ],
)
def test_what_would_fail_every_program_fails_the_run(line, message, capfd, monkeypatch):
    monkeypatch.setenv("CLEF_TOOLS", "absent")
    write({"script.py": "print(1)\n", "broken.egg": "(rewrite (MulI t x\n"})
    assert main(line.split()) == 2
    out, err = capfd.readouterr()
    assert out == ""
    assert message in err
