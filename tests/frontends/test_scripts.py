"""Whole scripts: what they print, how they end, and what is refused."""

import subprocess
import sys

import pytest
from programs.agreement import assert_script_agrees

from clef import Options, pipeline
from clef.hypergraph.errors import Refusal

HEADER = "import math\nimport numpy as np\n"
# What follows cannot be worked out when compiling.
UNKNOWN = "n = 0\nwhile n < 3:\n    n += 1\n"

SCRIPTS = {
    "global": """
moves = 0
board = np.zeros(3, int)
def hanoi(k, source=0, target=2):
    global moves, last
    if k:
        hanoi(k - 1, source, 3 - source - target)
        moves += 1
        last = (source, target)
        board[target] += 1
        hanoi(k - 1, target=target, source=3 - source - target)
def draw():
    global seed
    seed = (seed * 1103515245 + 12345) % 2**31
    return seed / 2**31
seed = 1
def main():
    total = 0
    for k in range(n):
        hanoi(k + 1)
        while draw() < 0.6:
            total += 1
    return total
if __name__ == "__main__":
    print(main(), moves, last, board, seed)
""",
    "global behind a local": """
def outer(k):
    n = 50
    def inner():
        global n
        n += 1
    inner()
    return outer(k - 1) if k else n
print(outer(2), n)
""",
    "formats": """
x, word, maybe = n / 7, "odd" if n % 2 else "even", None if n > 2 else n
print(f"{n:4d}|{n:<4}|{n:+}|{x:8.3f}|{x:.2e}|{x:g}|{x:7.1%}|{word:>6}|{word:^7}|{n=}|{x!r}|{maybe}")
print("{} {:.2f} {w:5}|".format(n, x, w=word))
print("%3d %-5s|%5s %.1f%% %i %s %r" % (x, word, n, x, n, (n, x), "a"))
print(str(maybe), format(x, ".1f"))
print("*" * n, 2 * "-", "a" + str(n), n > 2, (n, [x, None], word), np.float32(x), sep=",", end=";")
print(np.arange(n) / 4, np.eye(2, dtype=int), np.arange(2) > 0, f"{np.float64(x)!r}")
""",
    "output stops at an error": """
a = np.arange(n)
for i in range(5):
    print(i, end=" ")
    print(a[i], 6 // (n + 1 - i))
print("never")
""",
    "a name is unbound": "if n > 5:\n    x = 1\nprint('before')\nprint(x)",
    "raise": """
def checked(x):
    if x > 1:
        raise ValueError("too large")
    return np.ones(x)
for i in range(n):
    print(checked(i))
""",
    "a built-in is shadowed": "print(max(n, 1))\nmax = 4\nprint(max)",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_prints_and_ends_as_in_python(tmp_path, name):
    assert_script_agrees(tmp_path / "script.py", HEADER + UNKNOWN + SCRIPTS[name])


def test_zeros_pad_an_infinity_and_a_nan_natively(tmp_path):
    text = "for x in (np.arange(n + 1) - 1) / (np.arange(n + 1) // 3 * 8):\n"
    text += "    print(f'{x:09.2f}|{x:+011.1e}|{x: 07G}|{x:08.1%}|{x:0.2f}', '%07.1f' % -x)"
    (path := tmp_path / "script.py").write_text(HEADER + UNKNOWN + text)
    expected = subprocess.check_output([sys.executable, "-Wignore", path], text=True)
    assert all(each in expected for each in ("-00000inf", "000000nan", "000000inf", "000000.25"))
    executable = pipeline.executable(pipeline.load(path), Options())
    assert subprocess.check_output([executable], text=True) == expected


REFUSED = {
    "x = {}": "a dictionary",
    "x = [1]; x.pop()": "'pop' of a list",
    "print(y)": "'y' cannot be used",
    "print(1 if n else np.ones(2))": "an int on one path",
    "print(n % 2**64)": "beyond 64 bits",
    "a = np.ones((2, n)); b = a.T.ravel(); b[0] = 2": "may or may not share memory",
    "a = np.ones(n); b = a[::2].ravel(); a[0] = 2": "may or may not share memory",
    "a = np.arange(6).reshape(2, 3).T + 1; b = a.ravel(); b[0] = 2": "may or may not share memory",
    "a = np.ones((2, n)); b = (a + 1).T.ravel()\n"
    "for i in range(n): a[0] += b[0]; b = a.T.ravel()": "may or may not share memory",
    "print(np.ones(n)[0, ...])": "no dimensions",
    "z = zip(range(n))\nfor _ in z: pass\nfor _ in z: pass": "uses up the iterator",
    "def f(): return f()\nf()": "calls itself on every path",
    "print(f'{n:,}')": "the format ','",
    "np.diff(np.ones(n), before=0)": "wrong call of diff",
}


@pytest.mark.parametrize("text", REFUSED)
def test_a_refusal_gives_place_and_cause(tmp_path, text):
    (path := tmp_path / "script.py").write_text(HEADER + UNKNOWN + text)
    with pytest.raises(Refusal) as caught:
        pipeline.load(path)
    assert REFUSED[text] in caught.value.message
    assert caught.value.location.file == str(path) and caught.value.location.line >= 6
