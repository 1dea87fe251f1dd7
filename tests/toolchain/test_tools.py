"""The search for tools, in folders of empty stand-ins."""

import sys

import pytest

from clef.toolchain.tools import LINKER, MATCHED_TOOLS, MissingToolError, find_tools


def install(folder, names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).touch(mode=0o755)
    return str(folder)


def test_clef_tools_is_the_only_place_searched(tmp_path, monkeypatch):
    monkeypatch.setenv("CLEF_TOOLS", install(tmp_path, ["mlir-opt", "opt", "llc", LINKER]))
    with pytest.raises(MissingToolError, match=r"cannot find mlir-translate in .*install"):
        find_tools()


def test_python_s_folder_comes_before_path_and_releases_are_not_mixed(tmp_path, monkeypatch):
    monkeypatch.delenv("CLEF_TOOLS", raising=False)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "own" / "python"))
    debian = ["opt", "llc", LINKER, *(f"{name}-22" for name in MATCHED_TOOLS)]
    monkeypatch.setenv("PATH", install(tmp_path / "system", debian))
    assert find_tools().opt == tmp_path / "system" / "opt-22"

    install(tmp_path / "own", MATCHED_TOOLS)
    assert find_tools().opt == tmp_path / "own" / "opt"
    assert find_tools().linker == tmp_path / "system" / LINKER
