"""`clef.jit`: when it compiles, when it must not, and what it gives back."""

import gc
import importlib.util
import os
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clef
from clef import pipeline
from clef.corpora.loading import import_file
from clef.hypergraph.errors import Refusal
from clef.kernel import MOST_VERSIONS, OFTEN
from clef.shelves import Shelf

MODULE = """
import types
import numpy as np

SCALE, WEIGHTS, TABLE = 2, [1, 2], np.arange(3)
settings = types.ModuleType("settings")
settings.offset = 10
settings.__getattr__ = lambda name: vars(settings).get("_" + name)
settings._extra, PART = 0, slice(1, 3)

def helper(x, step=1):
    return x + step

def other(x):
    return x - 100

def kernel(x):
    rest = TABLE[PART].sum() + abs(x) + settings.extra
    return helper(x) * SCALE + WEIGHTS[1] + TABLE[2] + settings.offset + rest
"""


@pytest.fixture
def compiles(monkeypatch):
    """Gains an entry each time that a kernel asks for native code."""
    monkeypatch.setattr(Shelf, "versions", lambda _: ())
    asked, library = [], pipeline.library
    monkeypatch.setattr(pipeline, "library", lambda *given: asked.append(1) or library(*given))
    return asked


@pytest.fixture
def module(tmp_path):
    (tmp_path / "user.py").write_text(MODULE)
    return import_file(tmp_path / "user.py")


def smooth(a, weight=0.5, *, offset=0):
    return (a[1:] + a[:-1]) * weight + offset


def test_a_new_size_needs_no_compile_and_a_new_type_does(compiles):
    kernel = clef.jit(smooth)
    for size, dtype, count in [(5, "f8", 1), (900, "f8", 1), (2, "f8", 1), (5, "f4", 2)]:
        a = np.arange(size, dtype=dtype)
        np.testing.assert_array_equal(kernel(a), smooth(a), strict=True)
        assert len(compiles) == count


@pytest.mark.slow
def test_failed_guards_end_in_a_version_that_assumes_nothing(compiles):
    def window(a, low, high):
        return a[low:high].sum() + a[high:low:-1].sum()

    kernel, a = clef.jit(window), np.arange(6)
    for low in range(-8, 9, 2):
        assert [kernel(a, low, k) for k in range(-8, 9)] == [
            window(a, low, k) for k in range(-8, 9)
        ]
    assert len(compiles) <= MOST_VERSIONS + 1


def test_keyword_arguments_and_defaults():
    kernel, a = clef.jit(smooth), np.arange(4.0)
    for named in ({}, {"weight": 2.0}, {"offset": 3, "weight": 2.0}):
        np.testing.assert_array_equal(kernel(a=a, **named), smooth(a, **named))
    with pytest.raises(TypeError, match="wait"):
        kernel(a, wait=1)
    assert kernel.__name__ == "smooth"


@pytest.mark.parametrize(
    "change",
    [
        "SCALE = 3",
        "SCALE = 2.0",
        "helper = other",
        "helper.__defaults__ = (7,)",
        "helper.__code__ = other.__code__",
        "WEIGHTS[1] = 50",
        "TABLE[2] = 50",
        "TABLE = np.ones(7)",
        "settings.offset = 0",
        "settings._extra = 5",
        "PART = slice(0, 1)",
        "abs = other",
    ],
)
def test_a_changed_global_is_seen(module, change):
    kernel = clef.jit(module.kernel)
    before = kernel(4)
    exec(change, vars(module))
    assert repr(kernel(4)) == repr(module.kernel(4)) != repr(before)


def test_a_deleted_array_is_refused(module):
    kernel = clef.jit(module.kernel)
    kernel(4)
    del module.TABLE
    with pytest.raises(Refusal, match=r"user\.py:\d+.*TABLE"):
        kernel(4)


def imported(path, text):
    path.write_text(text)
    specification = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def test_a_built_in_that_gets_hidden_is_seen_by_a_shortcut(tmp_path):
    module = imported(tmp_path / "m.py", "def f(x): return abs(x)\ndef g(x): return x\n")
    kernel = clef.jit(module.f)
    assert {kernel(-3) for _ in range(OFTEN + 2)} == {3}
    module.abs = module.g
    assert kernel(-3) == -3


EDITED = "import math\ndef f(x):\n    if x:\n        x += 1\n    x *= 2\n    return math.sqrt(x)\n"


@pytest.mark.parametrize(
    ("old", "new"), [("2", "2.0"), ("+=", "-="), ("f(x", "f(x, y"), ("    x *", "        x *")]
)
def test_a_file_that_was_edited_after_its_import_is_refused(tmp_path, old, new):
    module = imported(tmp_path / "m.py", EDITED)
    (tmp_path / "m.py").write_text(EDITED.replace(old, new))
    with pytest.raises(Refusal, match=r"m\.py:2.*has changed since it was imported"):
        clef.jit(module.f).graph(7)


def test_an_edit_is_seen_in_a_file_that_was_run_and_not_imported(tmp_path):
    (path := tmp_path / "m.py").write_text(EDITED)
    function = runpy.run_path(str(path))["f"]
    assert clef.jit(function).interpret(7) == 4
    path.write_text(EDITED.replace("2", "200"))
    with pytest.raises(Refusal, match="has changed"):
        clef.jit(function).graph(7)


@pytest.mark.parametrize(("old", "new"), [("    x *", "    # twice\n    x *"), ("import ", "# ")])
def test_an_edit_that_leaves_a_function_as_it_was_is_harmless(tmp_path, old, new):
    module = imported(tmp_path / "m.py", EDITED)
    (tmp_path / "m.py").write_text(EDITED.replace(old, new))
    assert clef.jit(module.f).interpret(7) == 4


def test_a_changed_closure_is_seen():
    def scaled(x):
        return x * factor

    kernel = clef.jit(scaled)
    for factor in (0.0, -0.0):
        assert repr(kernel(1.0)) == repr(factor)


def test_a_changed_rule_file_is_seen(tmp_path):
    def triple(x):
        return x * 3

    # The rules are false, so that the answer shows which one the code was made with.
    for answer in (7, 8):
        (tmp_path / "r.egg").write_text(f"(rewrite (MulI t x (Int t 3)) (Int t {answer}))")
        assert clef.jit(triple, rules=[tmp_path / "r.egg"], unchecked=True)(5) == answer


def test_an_edit_that_changes_no_graph_needs_no_compile(module, tmp_path):
    code = (
        "import sys, clef; from clef.corpora.loading import import_file; from pathlib import Path\n"
        "clef.pipeline.saturate = None\n"
        "print(clef.jit(import_file(Path(sys.argv[1])).kernel)(9))"
    )
    assert clef.jit(module.kernel)(4) == module.kernel(4)
    (tmp_path / "user.py").write_text(MODULE + "# a remark\n")
    command = [sys.executable, "-c", code, tmp_path / "user.py"]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ)
    assert (run.stderr, run.stdout) == ("", f"{module.kernel(9)}\n")


def test_results_keep_their_identity_and_their_memory():
    def parts(a):
        new = a * 2
        return a, a[::-2], new, new, new[1:]

    a = np.arange(6.0)
    same, view, new, twin, tail = clef.jit(parts)(a)
    assert same is a and new is twin and not np.shares_memory(new, a)
    view[0], new[1] = 50, 60
    del new, twin
    gc.collect()
    assert a[-1] == 50 and tail.tolist() == [60, 4, 6, 8, 10]


def test_a_failure_is_raised_with_its_place():
    def pick(a, k):
        return a[k]

    with pytest.raises(IndexError) as raised:
        clef.jit(pick)(np.arange(3), 3)
    assert f"test_kernel.py:{pick.__code__.co_firstlineno + 1}:" in raised.value.__notes__[0]


def test_calls_from_several_threads():
    kernel, limit = clef.jit(smooth, threads=2), sys.getrecursionlimit()
    arrays = [np.arange(90_000 + k, dtype=("i4", "f8")[k % 2]) for k in range(16)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(kernel, arrays))
    for a, result in zip(arrays, results, strict=True):
        np.testing.assert_array_equal(result, smooth(a), strict=True)
    assert gc.isenabled() and sys.getrecursionlimit() == limit


def test_the_defaults_are_those_of_the_options():
    assert clef.jit(smooth)._options == clef.Options()


def test_bad_options_are_refused_at_once():
    bad = {"threads": 0, "realize": "quantum", "without": "fusion", "rules": [1], "limits": 3}
    bad |= {"extractor": "best", "extraction_seconds": 0, "fast_math": None, "cost_model": 1}
    for name, value in bad.items():
        with pytest.raises(ValueError, match="validation error"):
            clef.jit(smooth, **{name: value})
    with pytest.raises(clef.Refusal, match="plain Python function"):
        clef.jit(len)
