"""Runs tasks, here or on a cluster, and keeps what each one finds as it arrives."""

import contextlib
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from clef.cli.examination import SUFFIXES, Finding, Task, unfinished
from clef.cli.outputs import write_whole
from clef.cli.program import code_digest
from clef.cli.saved import SavedRows
from clef.cli.workers import Ending
from clef.report.models import ProgramReport
from clef.report.table import plain_console


@dataclass(frozen=True)
class Sweep:
    run: Callable[[Sequence[Task]], Generator[Ending[Finding]]]
    saved: SavedRows
    out: Path | None
    resume: bool

    def rows(self, tasks: Sequence[Task]) -> list[ProgramReport]:
        """In the order of the tasks."""
        keys, console = [*map(self.saved.key, tasks)], plain_console(stderr=True)
        earlier = ((at, self.saved.row(key)) for at, key in enumerate(keys))
        rows = {at: row for at, row in earlier if row and self._has_files(tasks[at], row)}
        if self.resume:
            console.print(f"resuming: {len(rows)} of {len(tasks)} rows were saved")
        left = [at for at in range(len(tasks)) if at not in rows]
        columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        try:
            with bar, contextlib.closing(self.run([tasks[at] for at in left])) as endings:
                progress = bar.add_task("", total=len(tasks), completed=len(rows))
                for ending in endings:
                    task = tasks[at := left[ending.index]]
                    row = _row(task, ending)
                    if self.out and ending.last:
                        for suffix, text in ending.last.files.items():
                            write_whole(self.out / f"{task.entry.name}{suffix}", text)
                    self.saved.add(keys[at], row)
                    rows[at] = row
                    bar.advance(progress)
                    if not console.is_terminal:
                        name = f"{row.name} without {task.without}" if task.without else row.name
                        console.print(f"[{len(rows)}/{len(tasks)}] {name} {row.status}")
        finally:
            if 0 < len(rows) < len(tasks):
                console.print(f"clef: stopped at {len(rows)} of {len(tasks)}; --resume goes on")
        return [rows[at] for at in range(len(tasks))]

    def _has_files(self, task: Task, row: ProgramReport) -> bool:
        """Since the row was saved, its files may have been removed, or replaced by another run."""
        if not (self.out and task.job.files and row.code):
            return True
        mlir, *others = (self.out / f"{task.entry.name}{suffix}" for suffix in SUFFIXES)
        if not all(map(Path.is_file, (mlir, *others))):
            return False
        text = mlir.read_text(encoding="utf-8", errors="replace")
        return code_digest(text, task.job.options) == row.code


def _row(task: Task, ending: Ending[Finding]) -> ProgramReport:
    row = ending.last.row if ending.last else unfinished(task.entry)
    if ending.failure is None:
        return row
    if row.status == "mismatch":
        search = f"the search for the rules that cause it {ending.failure}"
        return row.replace(message=f"{row.message}; {search}")
    return row.replace(status="failed", message=f"{row.message or row.path}: {ending.failure}")
