"""The commands of docs/writing-rules.md print what it says."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    (tmp_path / "corpus").symlink_to(ROOT / "corpus")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    text, statuses = (ROOT / "docs" / "writing-rules.md").read_text(), []
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if kind == "egg":
            (tmp_path / "mine.egg").write_text(block)
        for command, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            run = subprocess.run(
                command.split(), cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            printed = run.stdout or run.stderr
            assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), (
                printed
            )
            statuses.append(run.returncode)
    assert statuses == [1, 1, 1, 0, 0, 0, 0, 0, 0]
