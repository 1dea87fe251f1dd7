"""The bundled programs under CPython, which gives the answers that Clef is checked against."""

import runpy

import numpy as np
import pytest

from clef.corpora import discover


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("entry", discover([]), ids=lambda entry: entry.name)
def test_each_program_has_a_visible_result(entry, capsys):
    case = entry.kernel()
    if case is None:
        runpy.run_path(str(entry.path))
        assert capsys.readouterr().out
    else:
        arguments = case.inputs()
        result = case.function(*arguments)
        assert result is not None or not all(map(np.array_equal, arguments, case.inputs()))
