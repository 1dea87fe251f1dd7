"""Each site's realization: by the target's prices, by a flag, by a mark, and by a user's rule."""

from pathlib import Path

import numpy as np
import pytest

import clef
from clef import Options
from clef.cli import commands
from clef.targets import resolve
from tests.hypergraph.agreement import assert_agrees, compiled, ramp

SMALL_GPU = Path(__file__).with_name("small_gpu.toml")
RULES = "priced-realization-is-an-alternative", "forced-realization-is-the-alternative"


def two_sizes(small, large, other):
    small += 1
    for _ in range(200):
        other[1:] = large[:-1] * 0.5
        large[1:] = other[:-1] + large[1:]


def sizes():
    return np.zeros(100), np.zeros(4_000_000), np.zeros(4_000_000)


def on_gpu(function, *arguments, **options):
    regions = compiled(function, *arguments, **options).regions
    return [each.realization == "gpu" for each in regions if each.shape == "dense"]


def target(tmp_path, table):
    (path := tmp_path / "mine.toml").write_text(f'version = 1\nbase = "nvvm"\n{table}\n')
    return path


def test_the_small_loop_stays_and_the_large_one_goes():
    assert on_gpu(two_sizes, *sizes(), target="nvvm") == [False, True, True]
    assert on_gpu(two_sizes, *sizes(), target="nvvm", without=RULES[:1]) == [False] * 3


def test_the_prices_are_the_targets(tmp_path):
    assert not any(
        on_gpu(two_sizes, *sizes(), target=target(tmp_path, "[gpu]\ntransfer_cost = 999"))
    )
    free = "cores = 1\n[gpu]\ntransfer_cost = 0\nlaunch_cost = 0"
    assert all(on_gpu(two_sizes, *sizes(), target=target(tmp_path, free)))


def test_one_pass_is_not_worth_its_transfer_and_nor_is_one_that_the_host_interrupts():
    def once(a):
        a += 1

    def interrupted(a):
        for k in range(200):
            a += a[k]

    assert on_gpu(once, np.zeros(4_000_000), target="nvvm") == [False]
    assert on_gpu(interrupted, np.zeros(4_000_000), target="nvvm") == [False]


def test_a_flag_forces_a_choice_or_says_why_not():
    def mixed(a, b):
        a *= 2
        return np.hypot(b, 3.0)

    assert on_gpu(mixed, ramp(9), ramp(9), target="nvvm", realize="gpu") == [True, False]
    assert not any(on_gpu(mixed, ramp(9), ramp(9), target="nvvm", realize="gpu", without=RULES[1:]))
    text = clef.jit(mixed, target="nvvm", realize="gpu").explain(ramp(9), ramp(9))
    assert "not gpu: line" in text and "needs the host's `hypot`" in text
    with pytest.raises(
        clef.ClefError, match="nothing can be realized as gpu: the target has no GPU"
    ):
        compiled(mixed, ramp(9), ramp(9), realize="gpu")


def marked(a, b, c):
    a *= 2  # clef: realize scalar
    b += 1  # clef: realize gpu
    c -= 1


def test_a_mark_forces_one_site():
    regions = compiled(marked, ramp(99), ramp(99), ramp(99), target=SMALL_GPU).regions
    assert [each.realization for each in regions] == ["threads", "gpu", "threads+simd"]
    assert_agrees(marked, lambda: (ramp(19), ramp(9), ramp(3)), native=False, target=SMALL_GPU)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("print((np.arange(9) * n).sum())  # clef: realize gpu", "as gpu: the target has no GPU"),
        ("print(n)  # clef: realize simd", "as simd: no dense work is left on this line"),
        ("print(n)  #clef: realize quantum", "'quantum' is no realization"),
        ("print(n)  # clef: realize", "'' is no realization"),
        ("print(n)  # clef: realize simd  # and a remark", "as simd: no dense work"),
    ],
)
def test_a_mark_that_cannot_be_kept_is_refused(tmp_path, capfd, line, cause):
    (path := tmp_path / "a.py").write_text(f"import numpy as np\nn = 3\n{line}\n")
    assert commands.main(["emit", str(path)]) == 2
    error = capfd.readouterr().err
    assert "a.py:3" in error and cause in error


def test_a_users_rule_adds_an_alternative(tmp_path):
    rule = '(rule ((SiteCost s n) (> n 5000)) ((Alternative s "gpu")) :ruleset facts :name "large")'
    (path := tmp_path / "mine.egg").write_text(rule)
    options = {"target": "nvvm", "rules": [path], "without": RULES[:1]}
    assert on_gpu(two_sizes, *sizes(), **options) == [False, True, True]


def test_a_script_on_a_gpu_is_interpreted_and_not_built(tmp_path, capfd):
    (path := tmp_path / "a.py").write_text("import numpy as np\nprint((np.arange(99) * 3).sum())\n")
    flags = ["--target", str(SMALL_GPU), "--realize", "gpu"]
    assert commands.main(["run", str(path), "--interpret", *flags]) == 0
    assert capfd.readouterr().out == "14553\n"
    assert commands.main(["emit", str(path), "--stage", "device", *flags]) == 0
    assert ".entry kernel0" in capfd.readouterr().out
    assert commands.main(["run", str(path), *flags]) == 2


@pytest.mark.parametrize(
    ("table", "cause"),
    [("warp_size = 24", "gpu.warp_size"), ("shared_bytes = 9", "each thread"), ("hue = 1", "hue")],
)
def test_a_bad_gpu_is_refused(tmp_path, table, cause):
    with pytest.raises(clef.ClefError, match=f"bad target: .*{cause}"):
        resolve(Options(target=str(target(tmp_path, f"[gpu]\n{table}"))))
