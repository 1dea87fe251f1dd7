"""The wheel holds all that the links in clef/ lead to."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
LINKED = ("corpus", "emit", "hypergraph", "proofs", "rules")


def test_the_wheel_holds_the_code_rules_targets_and_corpus(tmp_path):
    # Built from a copy, so that the checkout gains no files and its stale ones do not count.
    source = tmp_path / "source"
    for name in ("clef", *LINKED):
        if (ROOT / name).exists():
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=ignore)
    for file in (ROOT / "pyproject.toml", *ROOT.glob("README.md")):
        shutil.copy(file, source)
    # With no flag, `build` makes the wheel from the source distribution, which tests both.
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr

    [wheel] = tmp_path.glob("clef_saturate-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {Path(name) for name in archive.namelist() if ".dist-info/" not in name}
    wanted = {
        (folder / name).relative_to(source)
        for folder, _, names in (source / "clef").walk(follow_symlinks=True)
        for name in names
    }
    assert held == wanted
    for folder, suffix in [("rules", ".egg"), ("rules", ".toml"), ("corpus", ".py")]:
        assert any(path.parts[1] == folder and path.suffix == suffix for path in held)
