"""Ctrl-C stops a command whatever it is doing, and `--resume` goes on from there."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from cli.processes import PATIENCE_SECONDS, gated_kernel, held_at, is_alive, until

from clef.cli.corpus import main
from clef.cli.outputs import write_whole

# As z3, isl and native code do, this keeps Python from ever running a handler.
DEAF = """\
import ctypes, subprocess, sys
def kernel(n):
    return n
def inputs():
    return (1,)
subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"], start_new_session=True)
open("started", "w").close()
mutex, libc = ctypes.create_string_buffer(64), ctypes.PyDLL(None)
libc.pthread_mutex_lock(mutex)
libc.pthread_mutex_lock(mutex)
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(*words):
    return subprocess.Popen(
        [sys.executable, "-m", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        # A shell that runs the tests in the background has them ignore it.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def stop(command, send, number):
    started = psutil.Process(command.pid).children(recursive=True)
    send(command.pid, number)
    out, err = command.communicate(timeout=PATIENCE_SECONDS)
    assert (command.returncode, out) == (128 + number, "") and "Traceback" not in err
    assert len(started) > 1 and not any(map(is_alive, started))
    return err


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_a_command_that_cannot_hear_is_stopped_with_all_that_it_started(send, number):
    Path("deaf.py").write_text(DEAF)
    command = start("clef", "run", "deaf.py")
    until(Path("started").exists)
    assert stop(command, send, number) == ""


def test_an_interrupted_run_keeps_whole_files_and_is_resumed(tmp_path, capfd, monkeypatch):
    (gate := tmp_path / "gate").touch()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    programs = {"a": "print(1)\n", "b": "print(2)\n", "c": "print(3)\n", "d": gated_kernel(gate)}
    for name, text in programs.items():
        Path(f"{name}.py").write_text(text)
    line = [".", "--jobs", "1", "--json", "--out", "out"]
    command = start("clef.saturate", *line)
    held_at(gate)
    until(Path("out/c.egraph.json").exists)
    assert "--resume" in stop(command, os.killpg, signal.SIGINT)
    assert not any(scratch.iterdir())
    kinds = ("mlir", "hypergraph.json", "egraph.json")
    assert set(os.listdir("out")) == {f"{name}.{kind}" for name in "abc" for kind in kinds}

    gate.unlink()
    Path("b.py").write_text("print(22)\n")
    Path("out/c.mlir").write_text("from another run")
    assert main([*line, "--resume"]) == 0
    out, err = capfd.readouterr()
    assert err.splitlines() == [
        *("resuming: 1 of 4 rows were saved", "[2/4] b ok", "[3/4] c ok", "[4/4] d ok")
    ]
    assert main([*line, "--resume"]) == 0
    assert json.loads(capfd.readouterr().out) == json.loads(out)


def test_a_file_is_replaced_whole_or_not_at_all(monkeypatch):
    def interrupted(path, content):
        with path.open("wb") as file:
            file.write(content[:2])
        raise KeyboardInterrupt

    Path("link").symlink_to("kept")
    write_whole(Path("link"), "before")
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_whole(Path("link"), "after")
    assert sorted(os.listdir()) == ["kept", "link"] and Path("kept").read_text() == "before"
