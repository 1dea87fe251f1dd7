"""Reading stops at the limit, and a file reads the same however it was saved."""

import os
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from clef.hypergraph.errors import Refusal
from clef.hypergraph.inputs import Text, decoded, read_bytes, read_text, require_shallow
from clef.hypergraph.limits import DATA_NESTING, Limit

SMALL = Limit(1000, "over {} bytes")


def test_a_file_may_be_as_large_as_the_limit(tmp_path):
    (path := tmp_path / "a").write_bytes(b"x" * 1000)
    assert read_text(path, SMALL) == "x" * 1000
    path.write_bytes(b"x" * 1001)
    with pytest.raises(Refusal, match=r"/a: over 1,000 bytes$"):
        read_text(path, SMALL)


def test_an_endless_pipe_ends():
    reading, writing = os.pipe()

    def pour():
        with suppress(BrokenPipeError), open(writing, "wb", buffering=0) as pipe:
            while True:
                pipe.write(b"x" * 100)

    (pouring := threading.Thread(target=pour)).start()
    with open(reading, "rb"), pytest.raises(Refusal, match=r"^-: over 1,000"):
        read_bytes(Path("-"), SMALL, reading)
    pouring.join()


@pytest.mark.parametrize("name", ["absent", ".", "a\0", "x" * 5000], ids=range(4))
def test_what_cannot_be_opened_is_refused(tmp_path, name):
    with pytest.raises(Refusal, match="cannot read the file"):
        read_bytes(tmp_path / name, SMALL)


def test_decoding():
    assert decoded(b"\xef\xbb\xbfa\r\nb\rc", "t") == "a\nb\nc"
    with pytest.raises(Refusal, match=r"t:3:3: .*UTF-8"):
        decoded("\ufeffa\r\n\réb".encode() + b"\xff", "t")


def test_places_and_offsets_are_inverse():
    text = Text("t", "ab\n\nc")
    places = [text.locate(offset) for offset in range(6)]
    assert [each[1:] for each in places] == [(1, 1), (1, 2), (1, 3), (2, 1), (3, 1), (3, 2)]
    assert [*map(text.offset_of, places)] == [*range(6)]


def test_only_open_brackets_outside_strings_are_depth():
    deepest = "[]" * 500 + "[" * DATA_NESTING.most + '"\\"[{"\n'
    require_shallow(Text("t", deepest))
    with pytest.raises(Refusal, match=r"t:2:1: .* 200 levels"):
        require_shallow(Text("t", deepest + "{"))
