"""Native code and the interpreter read a script's arguments alike."""

import io
import os
import subprocess

import pytest

from clef import ClefError, Options, Refusal, pipeline
from clef.frontends.bril.program import translate
from clef.hypergraph.interpreter import run_script
from clef.hypergraph.storage import dumps, loads
from tests.frontends.bril.agreement import parsed, source

WORDS = {
    "int": (
        ["0", "-7", "+007", str(2**63 - 1), str(-(2**63))],
        ["", " 1", "1 ", "1.0", "0x1", "-", "1_0", "\u0661", str(2**63), "9" * 5000],
    ),
    "float": (
        ["1", "-0", ".5", "5.", "1e-320", "1E+400", "-Infinity", "0.1"],
        ["", ".", "e5", "1e", "nan", "inf", "0x1p3", " 1", "1-2"],
    ),
    "bool": (["true", "false"], ["", "True", "1", "truest"]),
    "char": (
        ["a", "%", "\n", "\u00e9", "\u20ac", "\U0001f600"],
        ["", "ab", *map(os.fsdecode, [b"\xff", b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"])],
    ),
}


def native(graph, words):
    done = subprocess.run([pipeline.executable(graph, Options()), *words], capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("kind", WORDS)
def test_words(kind):
    graph, (good, bad) = translate(parsed(source("print x;", f"x: {kind}"))), WORDS[kind]
    for word in good:
        out = io.StringIO()
        assert run_script(graph, out, out, [word]) == 0
        assert native(graph, [word]) == (0, out.getvalue(), "")
    for words in ([], ["1", "1"], *([word] for word in bad)):
        with pytest.raises(ClefError) as raised:
            run_script(graph, io.StringIO(), io.StringIO(), words)
        assert native(graph, words) == (2, "", f"error: {raised.value}\n")


def test_the_args_line_stands_in_for_no_arguments():
    graph = loads(dumps(translate(parsed("#ARGS: 3 -4\n" + source("print b a;")))))
    assert [native(graph, words)[:2] for words in ([], ["1", "2"], ["1"])] == [
        (0, "-4 3\n"),
        (0, "2 1\n"),
        (2, ""),
    ]


def test_a_wrong_args_line_is_refused():
    with pytest.raises(Refusal, match=r":2:1: in the ARGS line: the argument b must be"):
        translate(parsed("\n# ARGS: 3 x\n" + source("print b a;")))
