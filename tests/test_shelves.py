"""Stored versions: a new kernel finds one just when the compiler would make the same again."""

import builtins
import enum
import math
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import clef
from clef import pipeline, shelves
from clef.corpora.loading import import_file
from clef.toolchain import cache, host

HELPERS = """
OFFSET = 10

def helper(x, step=1, *, more=0):
    return x + step + more

def other(x, step=1, *, more=0):
    return x - 100
"""
MODULE = """
import math
import sys
import numpy as np
import helpers
from helpers import helper

SCALE, ZERO, WEIGHTS, TABLE, MODE = 2, 0.0, [1, 2], np.arange(3), "on"
KIND, WAVE, STEPS = np.float32, np.sin, (helper,)
UNUSED = object()

def make(factor):
    def kernel(x, a, apply=helper):
        from math import tau
        total = helper(x) * SCALE + WEIGHTS[1] + TABLE[2] + helpers.OFFSET + factor + abs(x)
        total += STEPS[0](x) + apply(x) + math.e + tau + len(sys.argv) + WAVE(a[0])
        return total, ZERO, KIND(x), MODE == "on", a[::-1], a[int(a[1])]
    return kernel

kernel = make(5)
"""
PLAIN = (4, np.arange(3.0))


class CompiledError(Exception):
    """Stands for the slow way, which other tests show to be right."""


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A folder of source, and a cache in which its kernel is stored."""
    folder = tmp_path_factory.mktemp("shelves")
    (source := folder / "source").mkdir()
    (source / "helpers.py").write_text(HELPERS)
    (source / "user.py").write_text(MODULE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLEF_CACHE", str(folder / "cache"))
        patch.setattr(sys, "argv", ["-c"])
        clef.jit(import_file(source / "user.py").kernel)(*PLAIN)
    return folder


@pytest.fixture
def source(first, tmp_path, monkeypatch):
    """Each test has a copy of the cache, and its edits of the source are undone."""
    monkeypatch.setenv("CLEF_CACHE", str(shutil.copytree(first / "cache", tmp_path / "cache")))
    monkeypatch.setattr(sys, "argv", ["-c"])
    yield first / "source"
    (first / "source/helpers.py").write_text(HELPERS)
    (first / "source/user.py").write_text(MODULE)


@pytest.fixture
def module(source):
    return import_file(source / "user.py")


def is_stored(function, *given, **options):
    def compiled(*_, **__):
        raise CompiledError

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clef.Kernel, "_compiled", compiled)
        try:
            clef.jit(function, **options)(*(given or PLAIN))
        except CompiledError:
            return False
    return True


def test_a_new_process_imports_no_compiler(module, source):
    code = (
        "import sys, clef, numpy, user\n"
        "print(clef.jit(user.kernel, threads=1, without=[])(7, numpy.ones(5)))\n"
        "print({'clef.pipeline', 'clef.frontends.python.calls', 'pydantic'} & {*sys.modules})"
    )
    # A module's name is in the key, and this one is not imported by its path.
    module.kernel.__module__ = module.__name__ = "user"
    clef.jit(module.kernel)(*PLAIN)
    path = os.pathsep.join([str(source), *sys.path])
    environment = os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, env=environment)
    assert (run.stderr, run.stdout.decode()) == (b"", f"{module.kernel(7, np.ones(5))}\nset()\n")


@pytest.mark.parametrize("change", ["pass", "TABLE = np.arange(50, 59)", "UNUSED = 1"])
def test_what_is_not_built_in_may_change(module, change):
    exec(change, vars(module))
    assert is_stored(module.kernel, 9, np.ones(6))
    assert repr(clef.jit(module.kernel)(9, np.ones(6))) == repr(module.kernel(9, np.ones(6)))


CHANGES = [
    "SCALE = 3",
    "SCALE = 2.0",
    "SCALE = np.int64(2)",
    "SCALE = np.arange(2)",
    "del SCALE",
    "ZERO = -0.0",
    "MODE = 'off'",
    "KIND = np.float64",
    "WAVE = np.cos",
    "WEIGHTS[1] = 50",
    "TABLE = np.ones(3)",
    "TABLE = [0, 1, 2]",
    "helper = helpers.other",
    "STEPS = (helpers.other,)",
    "helper.__defaults__ = (7,)",
    "helper.__kwdefaults__['more'] = 7",
    "helper.__code__ = helpers.other.__code__",
    "kernel.__defaults__ = (helpers.other,)",
    "helpers.OFFSET = 0",
    "kernel = make(6)",
    "abs = helper",
    "sys.argv.append('more')",
]


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_value_misses(module, change):
    exec(change, vars(module))
    assert not is_stored(module.kernel)


@pytest.mark.parametrize("change", ["SCALE = 3", "helper.__defaults__ = (7,)", "WEIGHTS[1] = 5"])
def test_a_version_from_the_disk_is_watched_too(module, change, monkeypatch):
    (kernel := clef.jit(module.kernel))(*PLAIN)
    exec(change, vars(module))
    monkeypatch.delattr(clef.Kernel, "_compiled")
    with pytest.raises(AttributeError, match="_compiled"):
        kernel(*PLAIN)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (math, "e", 3.0),
        (math, "tau", 6.0),
        (builtins, "abs", np.abs),
        (host, "identity", lambda: "another processor"),
        (os, "cpu_count", lambda: 1000),
        (cache, "_tool_stamps", lambda: "other tools"),
        (shelves, "_PACKAGES", ("numpy",)),
    ],
)
def test_a_changed_library_or_machine_misses(module, owner, name, value, monkeypatch):
    monkeypatch.setattr(owner, name, value)
    assert not is_stored(module.kernel)


def test_every_part_of_the_compiler_is_in_the_key():
    keyed = {path.resolve() for each in shelves._COMPILER for path in cache.PACKAGE.glob(each)}
    code = "import sys, clef.kernel, clef.pipeline; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    unused = ("clef.corpora", "clef.frontends.bril", "clef.toolchain")  # the last has its own key
    names = (each for each in loaded if each.startswith("clef.") and not each.startswith(unused))
    files = (cache.PACKAGE.joinpath(*name.split(".")[1:]).with_suffix(".py") for name in names)
    assert {each.resolve() for each in files if each.exists()} <= keyed


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("helpers.py", "x + step", "x - step "),
        ("user.py", "* SCALE", "// SCALE"),
        ("user.py", "return total,", "return  total,"),  # which moves the place of a failure
        ("user.py", "a[1])]", "a[1])]  # clef: realize affine"),
    ],
)
def test_an_edited_file_misses(source, file, old, new):
    (source / file).write_text((source / file).read_text().replace(old, new))
    assert not is_stored(import_file(source / "user.py").kernel)


def test_other_arguments_or_options_miss(module):
    a = PLAIN[1]
    for given in [(4.0, a), (4, a[::2]), (4, a.astype("f4")), (4, a, module.helpers.other)]:
        assert not is_stored(module.kernel, *given)
    module.TABLE = a.view(np.int64)  # which now overlaps an argument
    assert not is_stored(module.kernel)
    module.TABLE = np.arange(3)
    for options in [
        {"fast_math": True},
        {"without": ["fusion"]},
        {"target": "nvvm"},
        {"realize": "scalar"},
        {"limits": clef.Limits(iterations=1)},
    ]:
        assert not is_stored(module.kernel, **options)
    assert is_stored(module.kernel, threads=1)


def triple(x):
    return x * 3


def test_changed_rules_or_targets_miss(tmp_path, monkeypatch):
    bundled = shutil.copytree(shelves._RULES, tmp_path / "rules")
    monkeypatch.setattr(shelves, "_RULES", bundled)
    monkeypatch.setattr(shelves, "_TARGETS", bundled / "targets")
    (rules := tmp_path / "mine.egg").write_text("")
    (target := tmp_path / "mine.toml").write_text('base = "cpu"\n')
    options = {"rules": [rules], "target": target, "unchecked": True}
    clef.jit(triple, **options)(1)
    for file in (rules, target, bundled / "vocabulary.egg", bundled / "targets/cpu.toml"):
        assert is_stored(triple, 1, **options)
        file.write_text((text := file.read_text()) + "\n")
        assert not is_stored(triple, 1, **options)
        file.write_text(text)


@pytest.mark.parametrize("file", ["helpers.py", "user.py"])
def test_a_file_that_is_edited_during_a_compile_is_not_stored(module, source, file, monkeypatch):
    def library(*given):
        (source / file).write_text((source / file).read_text().replace(" + ", "  - "))
        return real(*given)

    for each in cache.cache_folder().rglob("*.pickle"):
        each.unlink()
    real = pipeline.library
    monkeypatch.setattr(pipeline, "library", library)
    clef.jit(module.kernel)(*PLAIN)
    assert not [*cache.cache_folder().rglob("*.pickle")]


def test_what_has_no_key_is_not_stored(module):
    module.SCALE = enum.IntEnum("Scale", {"TWO": 2}).TWO
    assert clef.jit(module.kernel)(*PLAIN)[0] == module.kernel(*PLAIN)[0]
    assert not is_stored(module.kernel)
    options = {"cost_model": lambda *_: 1.0}
    assert clef.jit(triple, **options)(2) == 6
    assert not is_stored(triple, 2, **options)


def test_a_failure_keeps_its_place(module, source):
    with pytest.raises(IndexError) as raised:
        is_stored(module.kernel, 4, np.full(3, 7.0))
    line = next(at for at, text in enumerate(MODULE.split("\n"), 1) if "return total" in text)
    assert raised.value.__notes__[0].startswith(f"at {source / 'user.py'}:{line}:")


def test_each_guard_finds_its_version():
    def last(a, k):
        return a[k]

    a = np.arange(5)
    with pytest.raises(IndexError):
        clef.jit(last)(a, 5)
    assert not is_stored(last, a, 1)
    assert clef.jit(last)(a, 1) == 1 and not is_stored(last, a, -1)
    assert clef.jit(last)(a, -1) == 4
    assert is_stored(last, a, 2) and is_stored(last, a, -2)
    kernel = clef.jit(last)
    assert [kernel(a, k) for k in (-2, 2, -5, 0)] == [3, 2, 0, 0]


@pytest.mark.parametrize("suffix", [".json", ".pickle", ".so"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"[[], [], []]")])
def test_a_damaged_entry_misses(module, suffix, damage):
    for path in [*cache.cache_folder().rglob(f"*{suffix}")]:
        damage(path)
    assert not is_stored(module.kernel)


def test_writers_that_race_mend_an_entry(module):
    for path in cache.cache_folder().rglob("*.pickle"):
        path.write_bytes(path.read_bytes()[:-1])
    with ThreadPoolExecutor(3) as pool:
        totals = pool.map(lambda _: clef.jit(module.kernel)(*PLAIN)[0], range(3))
    assert {*totals} == {module.kernel(*PLAIN)[0]} and is_stored(module.kernel)
