"""Target descriptions decide the schedule, and a bad one is refused with its cause."""

import pytest

from clef import ClefError, Options
from clef.targets import resolve
from tests.hypergraph.agreement import EAGER, compiled, ramp


def edited(tmp_path, old, new):
    path, text = tmp_path / "mine.toml", EAGER.read_text()
    assert old in text
    path.write_bytes(("\ufeff" + text.replace(old, new).replace("\n", "\r\n")).encode())
    return str(path)


@pytest.mark.parametrize("bits", [128, 512])
def test_the_width_of_vectors_reaches_the_text(tmp_path, bits):
    def shift(a):
        a += 1

    text = compiled(shift, ramp(99), target=edited(tmp_path, "256", str(bits))).mlir
    assert f"vector<{bits // 64}xf64>" in text and "vector<4xf64>" not in text


def test_a_realization_overrides_the_vectors():
    assert resolve(Options()).vector_bits and not resolve(Options()).always_vectorise
    assert not resolve(Options(realize="scalar")).vector_bits
    assert resolve(Options(realize="simd")).always_vectorise


def test_maths_that_the_library_lacks_is_not_used(tmp_path):
    path = edited(tmp_path, "maths = {}", 'maths = { 256 = "absent" }')
    assert resolve(Options(target=path)).vector_functions == {}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 1", "version = 2", "version"),
        ("chunks = 3", "chunks = 0", "chunks"),
        ("chunks = 3", "chunks = 3\ncolour = 1", "colour"),
        ("chunks = 3", "chunks =", "line 3"),
        ("bits = 256", "bits = 100", "vectors.0.bits"),
        ("features = []", 'features = ["absent"]', "features of none"),
    ],
)
def test_a_bad_description_is_refused(tmp_path, old, new, cause):
    with pytest.raises(ClefError, match=rf"mine\.toml: bad target: .*{cause}"):
        resolve(Options(target=edited(tmp_path, old, new)))


@pytest.mark.parametrize(("name", "cause"), [("abacus", "one of .*cpu"), ("no.toml", "No such")])
def test_an_unknown_target_is_refused(name, cause):
    with pytest.raises(ClefError, match=cause):
        resolve(Options(target=name))


def test_a_target_takes_what_it_leaves_out_from_its_base():
    own, base = resolve(Options(target="avx2")), resolve(Options())
    assert (own.processor, base.processor) == ("x86-64-v3", "native")
    assert (own.vector_bits, own.chunks) == (min(base.vector_bits, 256), base.chunks)
