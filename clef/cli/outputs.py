"""Writes a command's output files, each whole or not at all."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path


def write_whole(path: Path, content: str | bytes, *, executable: bool = False) -> None:
    """If this is interrupted or fails, `path` stays as it was."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if path.exists() and not path.is_file():
        # A device or a pipe, such as /dev/stdout, must not be replaced.
        path.write_bytes(data)
        return
    target = path.resolve()
    draft = target.with_name(f".clef-{os.getpid()}-{id(data):x}")
    try:
        draft.touch(0o777 if executable else 0o666)
        draft.write_bytes(data)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def write_report(folder: Path, files: Mapping[str, str | None]) -> None:
    """The first file is the page to open. None removes what an earlier report left of that name."""
    for name, text in reversed([*files.items()]):
        if text is None:
            (folder / name).unlink(missing_ok=True)
        else:
            write_whole(folder / name, text)
    print(f"report: {folder / next(iter(files))}", file=sys.stderr)
