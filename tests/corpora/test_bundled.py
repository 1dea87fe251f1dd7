"""The bundled programs under the references that Clef is checked against."""

import runpy

import numpy as np
import pytest

from clef import pipeline
from clef.cli.execution import run_bril, run_clef, run_module, run_net
from clef.corpora import discover


@pytest.mark.sampled(6)
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("entry", discover([]), ids=lambda entry: entry.name)
def test_each_program_has_a_visible_result(entry, capsys):
    case = entry.kernel()
    if entry.is_bril:
        assert run_bril(entry.path).printed
    elif entry.is_clef:
        assert run_clef(entry.path).printed
    elif entry.is_net:
        assert run_net(entry.path).printed
    elif entry.is_mlir:
        assert run_module(pipeline.load(entry.path)).printed
    elif case is None:
        runpy.run_path(str(entry.path))
        assert capsys.readouterr().out
    else:
        arguments = case.inputs()
        result = case.function(*arguments)
        assert result is not None or not all(map(np.array_equal, arguments, case.inputs()))
