"""Kernels that were written with no regard to the subset, as native code against NumPy."""

import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "papers" / "science"


@pytest.mark.slow
def test_each_kernel_matches_numpy():
    command = [sys.executable, "-m", "clef.saturate", FOLDER, "--check"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
