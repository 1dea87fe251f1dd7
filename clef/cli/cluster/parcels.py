"""A task with all its files, for a machine that shares no disk with this one."""

import contextlib
import io
import os
import pickle
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path

from clef.cli.examination import Finding, Task, examine
from clef.cli.saved import PACKAGE_FILES
from clef.corpora.companions import files_of
from clef.hypergraph.inputs import first_bytes
from clef.hypergraph.limits import BRIL_JSON_BYTES
from clef.report.models import ProgramReport
from clef.toolchain.cache import PACKAGE


@dataclass(frozen=True)
class _Parcel:
    task: Task
    files: dict[str, bytes]  # by their absolute paths at home
    folder: str  # the current one at home
    package: str  # where Clef is at home


def compiler_archive() -> bytes:
    """This copy of Clef with its rules, which a researcher may well have edited."""
    names = {n for each in PACKAGE_FILES for n in glob(each, root_dir=PACKAGE, recursive=True)}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in sorted(names):
            if (PACKAGE / name).is_file():
                # With no dates in it, equal sources give an equal archive.
                entry = zipfile.ZipInfo(f"clef/{name}")
                archive.writestr(entry, (PACKAGE / name).read_bytes(), zipfile.ZIP_DEFLATED)
    return content.getvalue()


def packed(task: Task) -> bytes:
    """Only the shipped compiler unpacks it, so the worker's own release of Clef does not matter."""
    options, paths = task.job.options, files_of(task.entry)
    target = [Path(options.target)] * options.target.endswith(".toml")
    paths |= {os.path.abspath(path): path for path in (*options.rules, *target)}
    # No job reads more, and what is shipped of a larger file is still enough to be refused.
    files = {name: first_bytes(path, BRIL_JSON_BYTES.most + 1) for name, path in paths.items()}
    return pickle.dumps(_Parcel(task, files, os.getcwd(), str(PACKAGE)))


def examine_packed(content: bytes) -> Iterator[bytes]:
    """The files are laid out under a new root as they were at home. Findings name home's paths."""
    parcel: _Parcel = pickle.loads(content)
    with tempfile.TemporaryDirectory() as made:
        root = os.path.realpath(made)
        for name, data in parcel.files.items():
            Path(root + name).parent.mkdir(parents=True, exist_ok=True)
            Path(root + name).write_bytes(data)
        Path(root + parcel.folder).mkdir(parents=True, exist_ok=True)

        def at_home(text: str) -> str:
            return text.replace(root, "").replace(str(PACKAGE), parcel.package)

        with contextlib.chdir(root + parcel.folder):
            for finding in examine(_moved(parcel.task, root, parcel.folder)):
                row = ProgramReport.model_validate_json(at_home(finding.row.model_dump_json()))
                files = {suffix: at_home(text) for suffix, text in finding.files.items()}
                yield pickle.dumps(Finding(row, files))


def _moved(task: Task, root: str, folder: str) -> Task:
    def moved(path: Path) -> Path:
        whole = os.path.normpath(Path(folder, path))
        return Path(root + whole if path.is_absolute() else os.path.relpath(whole, folder))

    def renamed(name: str) -> str:
        """A file of rules is known by its path, and a rule with no name by its place."""
        file, colon, place = name.partition(":")
        if (path := Path(file)) not in options.rules or moved(path) == path:
            return name
        return f"{moved(path)}{colon}{place}"

    options, entry = task.job.options, task.entry
    changes = {
        "rules": tuple(map(moved, options.rules)),
        "without": tuple(map(renamed, options.without)),
    }
    target = options.target
    target = str(moved(Path(target))) if target.endswith(".toml") else target
    return replace(
        task,
        job=replace(task.job, options=options.model_copy(update={**changes, "target": target})),
        entry=replace(
            entry,
            path=moved(entry.path),
            description=entry.description and moved(entry.description),
        ),
        without=task.without and renamed(task.without),
    )
