"""`clef run`, `build`, `emit` and `hash`, as a user calls them."""

import subprocess
import sys
from pathlib import Path

import pytest

from clef.cli.commands import main

SCRIPT = """\
total = 0
for i in range(10):
    if i % 2:
        total += i * 2
print("total", total)
"""
KERNEL = """\
import numpy as np
print("imported")
def kernel(a, i):
    return a[i] * 2
def inputs():
    return np.arange(4.0), 3
"""


@pytest.fixture
def clef(tmp_path, monkeypatch, capfd):
    """Calls the command in a folder of sample files, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    samples = {
        "script.py": SCRIPT,
        "kernel.py": KERNEL,
        "failing_kernel.py": KERNEL.replace(", 3", ", 4"),
        "failing.py": "print(1)\nn = 0\nprint(1 // n)\n",
        "syntax.py": "x = 1\ny = (\n",
        "unsupported.py": "x = 1\nprint(eval('x'))\n",
        "notes.txt": "x = 1\n",
        "broken.egg": "(rewrite (MulI t x\n",
    }
    for name, text in samples.items():
        Path(name).write_text(text)

    def call(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return call


@pytest.mark.parametrize("flags", ["", "--interpret", "--threads 2 -- --stats word"])
def test_run_prints_what_python_prints(clef, flags):
    assert clef(f"run script.py {flags}") == (0, "total 50\n", "")


@pytest.mark.parametrize("flags", ["", "--interpret"])
def test_run_passes_on_a_failure(clef, flags):
    status, out, err = clef(f"run failing.py {flags}")
    assert (status, out) == (1, "1\n")
    assert "ZeroDivisionError" in err


@pytest.mark.parametrize("flags", ["", "--interpret"])
def test_run_prints_a_kernel_s_result_or_its_error(clef, flags):
    assert clef(f"run kernel.py {flags}")[:2] == (0, "6.0\n")
    status, _, err = clef(f"run failing_kernel.py {flags}")
    assert status == 1
    assert "IndexError" in err


def test_statistics_go_to_standard_error(clef):
    _, out, err = clef("run script.py --stats")
    assert out == "total 50\n"
    assert "stop: saturated" in err


def test_a_limit_is_named_even_when_the_program_is_cached(clef):
    for command in ("run script.py", "run script.py", "build script.py -o a", "emit script.py"):
        status, _, err = clef(f"{command} --max-iterations 0")
        assert status == 0
        assert "limit on iterations" in err


def test_a_built_executable_stands_alone(clef):
    assert clef("build script.py -o program") == (0, "", "")
    assert subprocess.check_output(["./program"], env={}) == b"total 50\n"


def test_emit_hash_and_the_interpreter_need_no_tools(clef, monkeypatch, tmp_path):
    monkeypatch.setenv("CLEF_TOOLS", str(tmp_path))
    assert "func.func @main" in clef("emit script.py")[1]
    for stage in ("source", "extracted", "scheduled"):
        status, out, _ = clef(f"emit kernel.py --stage {stage}")
        assert status == 0
        assert out and "func.func" not in out and "imported" not in out
    assert len(clef("hash kernel.py")[1].split()) == 1
    assert clef("run script.py --interpret")[1] == "total 50\n"

    status, _, err = clef("run script.py")
    assert status == 2
    assert "mlir-opt" in err and "CLEF_TOOLS" in err


@pytest.mark.parametrize(
    "text",
    [
        SCRIPT.replace("\n", "\r\n"),
        "\ufeff" + SCRIPT,
        SCRIPT.replace("    ", "\t"),
        SCRIPT.replace("total =", "größe =")
        .replace("total +", "größe +")
        .replace(", total", ", größe"),
    ],
    ids=["crlf", "bom", "tabs", "non-ascii"],
)
def test_the_spelling_of_a_source_changes_nothing(clef, text):
    Path("数.py").write_bytes(text.encode())
    assert clef("hash 数.py") == clef("hash script.py") != clef("hash failing.py")
    assert clef("run 数.py") == (0, "total 50\n", "")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run syntax.py", "syntax.py:2:"),
        ("hash syntax.py", "syntax.py:2:"),
        ("emit unsupported.py", "unsupported.py:2:7"),
        ("run absent.py", "absent.py"),
        ("hash absent.py", "absent.py"),
        ("emit .", "folder"),
        ("emit notes.txt", "notes.txt"),
        ("emit script.py --rules broken.egg", "broken.egg"),
        ("emit script.py --rules absent.egg", "absent.egg"),
        ("emit script.py --without absent", "absent"),
        ("emit script.py --target absent", "absent"),
        ("emit script.py --max-nodes 0", "--max-nodes"),
        ("run script.py --threads many", "--threads"),
        ("run kernel.py -- word", "inputs()"),
        ("build kernel.py -o program", "kernel file"),
        ("build script.py -o absent/program", "absent/program"),
        ("build script.py -o script.py", "replace the source"),
        ("", "COMMAND"),
    ],
)
def test_bad_input_gets_a_message_and_status_2(clef, line, message):
    status, out, err = clef(line)
    assert (status, out) == (2, "")
    assert message in err


def test_the_module_and_the_console_script_are_one_command(clef):
    for command in ([sys.executable, "-m", "clef"], [Path(sys.executable).with_name("clef")]):
        run = subprocess.run([*command, "hash", "syntax.py"], capture_output=True, text=True)
        assert (run.returncode, run.stdout, run.stderr) == clef("hash syntax.py")
