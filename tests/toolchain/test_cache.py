"""The cache under changes of key, damage, interruption and races."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from clef.hypergraph.errors import ClefError
from clef.toolchain import host
from clef.toolchain.cache import cache_folder, cached
from clef.toolchain.tools import LINKER, MATCHED_TOOLS


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CLEF_CACHE", str(tmp_path / "cache"))


def fetch(text, key=("key",), keep=True):
    """What the cache holds for the key, given a build that would write `text`."""
    return cached(key, ".so", lambda path: bool(path.write_text(text)) and keep)


def test_a_hit_builds_nothing_and_starts_no_process(monkeypatch):
    first = fetch("first")
    monkeypatch.delattr(subprocess, "Popen")
    assert fetch("second") == first
    assert (first.read_text(), first.suffix) == ("first", ".so")


def test_the_key_keeps_its_parts_apart():
    fetch("first", ["ab", b"c"])
    assert fetch("second", ["a", b"bc"]).read_text() == "second"


def test_another_processor_or_tool_misses(tmp_path, monkeypatch):
    for name in (*MATCHED_TOOLS, LINKER):
        (tmp_path / name).touch(mode=0o755)
    monkeypatch.setenv("CLEF_TOOLS", str(tmp_path))
    fetch("first")
    (tmp_path / "llc").write_text("a newer release")
    assert fetch("second").read_text() == "second"
    monkeypatch.setattr(host, "identity", lambda: "another processor")
    assert fetch("third").read_text() == "third"


def test_a_result_that_may_not_be_kept_is_usable_once():
    passing = fetch("first", keep=False)
    assert fetch("second").read_text() == "second"
    assert passing.read_text() == "first"


@pytest.mark.parametrize("damaged", ["", "who", "whale"])
@pytest.mark.parametrize("rebuilt", ["whole", "different"])
def test_a_damaged_entry_is_rebuilt(damaged, rebuilt):
    fetch("whole").write_text(damaged)
    assert fetch(rebuilt).read_text() == rebuilt
    assert fetch("unused").read_text() == rebuilt


def test_an_interrupted_build_leaves_nothing():
    def build(path):
        path.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached(["key"], ".so", build)
    assert not list(cache_folder().rglob("*.so"))


def test_what_a_killed_build_leaves_is_never_found_and_later_swept():
    program = (
        "import signal; from clef.toolchain.cache import cached\n"
        "cached(['key'], '.so', lambda p: (p.write_text('half'), signal.raise_signal(9)))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    [leftover] = cache_folder().rglob("*.so")
    assert fetch("whole").read_text() == "whole"
    assert leftover.exists()
    os.utime(leftover.parent, (0, 0))
    fetch("other", ["other key"])
    assert not leftover.exists()


def test_builders_that_race_all_get_whole_files():
    everyone_is_writing = threading.Barrier(6, timeout=60)

    def race(letter):
        def build(path):
            with path.open("w") as file:
                print(letter, end="", file=file, flush=True)
                everyone_is_writing.wait()
                print(letter, end="", file=file)
            return True

        return cached(["key"], ".so", build)

    with ThreadPoolExecutor(6) as pool:
        paths = list(pool.map(race, "aaabbc"))
    assert [path.read_text() for path in paths] == ["aa", "aa", "aa", "bb", "bb", "cc"]
    assert fetch("unused") in paths


def test_a_cache_that_cannot_be_written_says_what_to_do():
    cache_folder().write_text("a file is in the way")
    with pytest.raises(ClefError, match="CLEF_CACHE"):
        fetch("first")
