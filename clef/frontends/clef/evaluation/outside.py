"""The streams, the arguments and the clock of a program that is being evaluated."""

import io
import os
import select
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

_CHUNK = 1 << 16


@dataclass(frozen=True)
class Outside:
    """A string of bytes has a char for each. Output is flushed before anything that waits."""

    words: Sequence[str]
    stdin: BinaryIO
    out: BinaryIO
    err: BinaryIO

    def write_text(self, stream: int, text: str) -> None:
        self._write(stream, text.encode("utf-8", "surrogatepass"))

    def write_byte(self, stream: int, byte: int) -> None:
        self._write(stream, bytes([byte % 256]))

    def flush(self) -> None:
        self.out.flush()
        self.err.flush()

    def read_bytes(self) -> str:
        self.flush()
        # A buffered `read` would wait for the whole chunk.
        read = self.stdin.read1 if isinstance(self.stdin, io.BufferedIOBase) else self.stdin.read
        return read(_CHUNK).decode("latin-1")

    def await_input(self, milliseconds: int) -> bool:
        self.flush()
        try:
            descriptor = self.stdin.fileno()
        except io.UnsupportedOperation:
            return True
        return bool(select.select([descriptor], [], [], milliseconds / 1000)[0])

    def sleep(self, milliseconds: int) -> None:
        self.flush()
        time.sleep(max(milliseconds, 0) / 1000)

    def argument_bytes(self) -> str:
        return b"".join(os.fsencode(word) + b"\0" for word in self.words).decode("latin-1")

    def _write(self, stream: int, data: bytes) -> None:
        if stream == 1:
            self.out.write(data)
        else:
            self.out.flush()
            self.err.write(data)
