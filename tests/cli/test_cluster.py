"""A real scheduler and two workers on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest
from cli.processes import PATIENCE_SECONDS, gated_kernel, held_at, is_alive, until

from clef.cli.cluster import dispatch, parcels
from clef.cli.corpus import main

pytestmark = pytest.mark.xdist_group("cluster")

MEGABYTES = 700
FILES = {
    "programs/kernel.py": (
        "from lib.scale import scaled\n"
        "def kernel(n):\n    return scaled(n) ^ 5 ^ 5\n"
        "def inputs():\n    return (7,)\n"
    ),
    "programs/lib/scale.py": "def scaled(n):\n    return 100 // n\n",
    "programs/five.bril": "@main {\n  a: int = const 5;\n  print a;\n}\n",
    "programs/five.out": "5\n",
    "programs/syntax.py": "x = (\n",
    "mine.egg": "(rewrite (XOrI t (XOrI t a b) b) a)\n",
    "mine.toml": 'base = "cpu"\nchunks = 3\n',
}


class Cluster(NamedTuple):
    address: str
    workers: list[subprocess.Popen]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its last test kills a worker."""
    folder = tmp_path_factory.mktemp("cluster")
    contact = folder / "scheduler.json"

    def start(*words):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *local],
            cwd=folder,
            env={**os.environ, "TMPDIR": str(folder)},
            stderr=(log := stack.enter_context((folder / "log").open("a"))),
            stdout=log,
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        start("scheduler", "--port", "0", "--scheduler-file", contact)
        until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        limits = ["--no-nanny", "--nthreads", "2", "--memory-limit", f"{MEGABYTES}MiB"]
        workers = [start("worker", address, *limits) for _ in range(2)]
        until(lambda: (folder / "log").read_text().count("Registered to") == 2)
        yield Cluster(address, workers)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(home)
    return home


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def rows(text):
    return {row["name"]: row for row in json.loads(text)["programs"]}


def start_run(*words):
    command = [sys.executable, "-m", "clef.saturate", "--json", *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_workers_need_none_of_the_files_and_give_the_same_rows(cluster, home, capfd, monkeypatch):
    write(FILES)
    line = ["programs/kernel.py", str(home / "programs/five.bril"), "programs/syntax.py", "--json"]
    line += ["--rules", str(home / "mine.egg"), "--unchecked", "--target", "mine.toml", "--check"]
    line += ["--ablate", f"{home}/mine.egg:1"]
    assert main([*line, "--out", "../here", "--jobs", "1"]) == 1
    here = json.loads(capfd.readouterr().out)

    def packed_and_removed(task, packed=parcels.packed):
        write(FILES)
        parcel = packed(task)
        shutil.rmtree("programs")
        for name in ("mine.egg", "mine.toml"):
            Path(name).unlink()
        return parcel

    monkeypatch.setattr(parcels, "packed", packed_and_removed)
    assert main([*line, "--out", "../there", "--cluster", cluster.address]) == 1
    there = json.loads(capfd.readouterr().out)
    for row in (*here["programs"], *there["programs"]):
        for name in ("seconds", "stage_seconds", "rule_seconds"):
            del row[name]
    assert there == here
    assert [row["status"] for row in there["programs"]] == ["ok", "ok", "refused"]
    assert [row["status"] for row in there["ablations"][0]["programs"]] == ["ok"]
    assert sorted(os.listdir("../there")) == sorted(os.listdir("../here"))
    assert Path("../there/kernel.mlir").read_text() == Path("../here/kernel.mlir").read_text()


def test_a_job_that_outgrows_its_worker_costs_only_itself(cluster, capfd):
    greedy = f"block = b'x' * ({MEGABYTES} << 20)\nsignal.pause()\n"
    write({"greedy.py": gated_kernel("absent") + greedy, "modest.py": "print(1)\n"})
    assert main([".", "--json", "--cluster", cluster.address]) == 1
    found = rows(capfd.readouterr().out)
    assert found["greedy"]["message"].endswith(f"memory: the worker's limit is {MEGABYTES} MiB")
    assert found["modest"]["status"] == "ok"
    assert [worker.poll() for worker in cluster.workers] == [None, None]


@pytest.mark.slow
def test_an_interruption_ends_the_jobs_on_the_workers(cluster, tmp_path):
    (gate := tmp_path / "gate").touch()
    write({"hang.py": gated_kernel(gate)})
    with start_run(".", "--cluster", cluster.address) as command:
        job = held_at(gate)
        command.terminate()
        assert command.communicate(timeout=PATIENCE_SECONDS) == ("", "")
    until(lambda: not is_alive(job))


def test_a_worker_that_dies_costs_one_job_which_is_then_resumed(cluster, tmp_path, capfd):
    (gate := tmp_path / "gate").touch()
    write({"a.py": gated_kernel(gate), **{f"{name}.py": "print(1)\n" for name in "bcd"}})
    with start_run(".", "--cluster", cluster.address) as command:
        job = held_at(gate)
        assert job.ppid() in [worker.pid for worker in cluster.workers]
        os.kill(job.ppid(), signal.SIGKILL)
        out, err = command.communicate(timeout=PATIENCE_SECONDS)
    assert command.returncode == 1 and "Traceback" not in err
    assert [row["status"] for row in rows(out).values()] == ["failed", "ok", "ok", "ok"]
    assert "its worker, tcp://127.0.0.1:" in rows(out)["a"]["message"]
    until(lambda: not is_alive(job))

    gate.unlink()
    assert main([".", "--json", "--cluster", cluster.address, "--resume"]) == 0
    assert capfd.readouterr().err == "resuming: 3 of 4 rows were saved\n[4/4] a ok\n"


def test_an_address_with_no_scheduler_is_refused(capfd, monkeypatch):
    monkeypatch.setattr(dispatch, "CONNECTING_SECONDS", 0.2)
    write({"a.py": "print(1)\n"})
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "", "tcp://127.0.0.1:port"):
            assert main([".", "--cluster", address]) == 2
            assert capfd.readouterr().err.startswith("clef: error: cannot reach a Dask scheduler")
