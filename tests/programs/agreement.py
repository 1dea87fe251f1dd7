"""Written programs against CPython, in what they return, raise, print and leave in their arguments.

They run in the interpreter. Set CLEF_NATIVE to run them as native code too.
"""

import contextlib
import copy
import io
import os
import subprocess
import warnings

import numpy as np

import clef
from clef import pipeline
from clef.hypergraph.graph import PROGRAM
from clef.hypergraph.interpreter import Interpreter
from clef.options import Options

NATIVE = bool(os.environ.get("CLEF_NATIVE"))
_EXPECTED = (ArithmeticError, IndexError, NameError, TypeError, ValueError)


def described(value):
    """A form that is equal only for values that agree in dtype and shape as well."""
    if isinstance(value, tuple | list):
        return type(value), [*map(described, value)]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, repr(value.tolist())
    if isinstance(value, np.generic):
        # Where paths meet, Python's own numbers become NumPy's of the same width.
        wide = value.dtype in (np.float64, np.int64, np.bool_)
        return repr(value.item() if wide else value)
    return repr(value)


def observed(function, case):
    """A case is a tuple of arguments, or a function that makes one."""
    arguments = case() if callable(case) else copy.deepcopy(case)
    with warnings.catch_warnings(action="ignore"):
        try:
            result = described(function(*arguments))
        except _EXPECTED as error:
            result = type(error)
    return result, described(arguments)


def assert_agrees(function, *cases):
    kernel = clef.jit(function)
    for case in cases:
        expected = observed(function, case)
        assert observed(kernel.interpret, case) == expected, case
        assert not NATIVE or observed(kernel, case) == expected, case


def agrees(*cases):
    """Make a test of a function, which is called with each case."""

    def test_of(function):
        return lambda: assert_agrees(function, *cases)

    return test_of


def assert_script_agrees(path, text):
    path.write_text(text)
    expected, error = io.StringIO(), None
    with contextlib.redirect_stdout(expected), warnings.catch_warnings(action="ignore"):
        try:
            exec(text, {"__name__": "__main__"})
        except Exception as raised:
            error = type(raised).__name__
    graph, printed = pipeline.load(path), io.StringIO()
    status = Interpreter(graph, printed).call(PROGRAM, [None])[0]
    assert printed.getvalue() == expected.getvalue()
    assert (graph.failures[status - 1].exception if status else None) == error
    if NATIVE:
        executable = pipeline.executable(graph, Options())
        run = subprocess.run([executable], capture_output=True, text=True)
        assert (run.stdout, run.returncode) == (expected.getvalue(), int(bool(error)))


def function_of(path, text):
    """The function `kernel` of a source text."""
    path.write_text(text)
    names = {}
    exec(compile(text, str(path), "exec"), names)
    return names["kernel"]
