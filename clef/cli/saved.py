"""The rows of a run, saved as they arrive, so that `--resume` can go on from them."""

import hashlib
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from clef import targets
from clef.cli.examination import Job, Task
from clef.corpora import Entry
from clef.corpora.companions import files_of
from clef.report.models import ProgramReport
from clef.saturate.files import rule_files
from clef.toolchain.cache import cache_folder, code_digest

# Every file of the package that decides a row.
PACKAGE_FILES = ("**/*.py", "frontends/**/*.clef", "toolchain/*", "rules/**/*")


class _Line(BaseModel):
    version: Literal[1] = 1
    task: str
    row: ProgramReport


class SavedRows:
    """One file in the cache for each command, with a line for each row."""

    def __init__(self, job: Job, paths: Sequence[Path], *, resume: bool) -> None:
        options = job.options
        command = _digest([job, *map(os.path.abspath, paths)])
        self._path: Path | None = cache_folder() / "runs" / f"{command}.jsonl"
        compiler = code_digest(PACKAGE_FILES, ("egglog",))
        variables = sorted(each for each in os.environ.items() if each[0].startswith("CLEF_"))
        files, target = rule_files(options.rules), targets.resolve(options)
        self._setting = _digest([compiler, files, target, variables])
        self._contents = cache(_contents)
        self._rows: dict[str, ProgramReport] = {}
        with suppress(OSError):
            for text in self._path.read_bytes().splitlines() if resume else ():
                # A line is torn if the machine went down while it was written.
                with suppress(ValidationError):
                    line = _Line.model_validate_json(text)
                    self._rows[line.task] = line.row
        self._write(b"", "ab" if resume else "wb")

    def key(self, task: Task) -> str:
        """It is taken before the task runs, since a file may be edited meanwhile."""
        return _digest([self._setting, replace(task, full_code=""), self._contents(task.entry)])

    def row(self, key: str) -> ProgramReport | None:
        """A failure may have been the machine's, so it is tried again."""
        row = self._rows.get(key)
        return row if row and row.status != "failed" else None

    def add(self, key: str, row: ProgramReport) -> None:
        self._write(b"\n" + _Line(task=key, row=row).model_dump_json().encode(), "ab")

    def _write(self, content: bytes, mode: str) -> None:
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open(mode) as file:
                file.write(content)
        except OSError as error:
            cause = f"{self._path.parent}: {error.strerror}"
            print(f"clef: warning: rows are not saved for --resume: {cause}", file=sys.stderr)
            self._path = None


def _contents(entry: Entry) -> str:
    digests = []
    for name, path in sorted(files_of(entry).items()):
        with suppress(OSError), path.open("rb") as file:
            digests.append((name, hashlib.file_digest(file, "sha256").hexdigest()))
    return _digest(digests)


def _digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(ascii([*parts]).encode()).hexdigest()[:32]
