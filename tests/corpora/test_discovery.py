import inspect
import pickle

import numpy as np
import pytest

from clef.corpora import discover, entry_for
from clef.corpora.case import fresh_copy
from clef.hypergraph.errors import ClefError, Refusal

KERNEL = "def kernel(x):\n    return x + 1\n\ndef inputs():\n    return (2,)\n"


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def test_folders_are_searched_in_order_without_hidden_ones(tmp_path):
    for name in ["z.py", "m/b.py", "a.py", ".venv/c.py", "notes.txt", "m/__init__.py"]:
        write(tmp_path / name)
    entries = discover([tmp_path, tmp_path / "a.py"])
    assert [entry.name for entry in entries] == ["a", "b", "z"]
    assert pickle.loads(pickle.dumps(entries)) == entries


def test_names_are_unique(tmp_path):
    for name in ["a/x.py", "b/a/x.py", "b/x.py", "b-x.py"]:
        write(tmp_path / name)
    assert [entry.name for entry in discover([tmp_path])] == ["a-x", "a-x-2", "b-x-2", "b-x"]


def test_a_path_with_no_program_is_an_error(tmp_path):
    with pytest.raises(ClefError, match=r"absent\.py: no such file"):
        discover([tmp_path / "absent.py"])
    with pytest.raises(ClefError, match="no programs"):
        discover([tmp_path])
    with pytest.raises(ClefError, match="not a folder"):
        entry_for(tmp_path)


@pytest.mark.parametrize("text", ["def kernel(): pass\n", "kernel = inputs = 1\n"])
def test_a_script_is_not_run(tmp_path, text):
    assert entry_for(write(tmp_path / "script.py", text + "1 / 0\n")).kernel() is None


@pytest.mark.parametrize("text", [KERNEL, "\ufeff" + KERNEL.replace("\n", "\r\n")])
def test_a_kernel_file(tmp_path, text):
    path = write(tmp_path / "next.py", text)
    case = entry_for(path).kernel()
    assert case.function(*case.inputs()) == 3
    assert inspect.getsource(case.function) == "def kernel(x):\n    return x + 1\n"
    assert list(tmp_path.iterdir()) == [path]


def test_each_kernel_imports_its_own_neighbour(tmp_path):
    for step in (1, 2):
        write(tmp_path / f"{step}/sizes.py", f"STEP = {step}\n")
        write(tmp_path / f"{step}/k.py", "from sizes import STEP\n" + KERNEL.replace("1", "STEP"))
    cases = [entry_for(tmp_path / f"{step}/k.py").kernel() for step in (1, 2)]
    assert [case.function(0) for case in cases] == [1, 2]
    assert not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("x = 1\ny = (\n", 2, "syntax error"),
        (b"x = '\xff'\n", 1, "syntax error"),
        (b"\0", 0, "null bytes"),
        (KERNEL + "break\n", 6, "syntax error"),
        (KERNEL + "1 / 0\n", 6, "ZeroDivisionError"),
        (KERNEL + "raise SystemExit(0)\n", 6, "SystemExit"),
        (KERNEL.replace("(2,)", "(absent,)"), 5, "NameError"),
        (KERNEL.replace("(2,)", "2"), 0, "must return a tuple"),
    ],
)
def test_refusals_give_place_and_cause(tmp_path, text, line, cause):
    path = write(tmp_path / "bad.py", text)
    with pytest.raises(Refusal, match=cause) as caught:
        entry_for(path).kernel().inputs()
    assert caught.value.location[:2] == (str(path), line)


def test_an_unreadable_file_is_refused_only_when_loaded(tmp_path):
    (tmp_path / "dangling.py").symlink_to(tmp_path / "nowhere")
    [entry] = discover([tmp_path])
    with pytest.raises(Refusal, match="cannot read"):
        entry.kernel()


def test_inputs_are_fresh_and_equal(tmp_path):
    text = "import numpy as np\n" + KERNEL.replace("(2,)", "(np.random.rand(5),)")
    case = entry_for(write(tmp_path / "noise.py", text)).kernel()
    (first,), (second,) = case.inputs(), case.inputs()
    assert np.array_equal(first, second)
    assert not np.shares_memory(first, second)


@pytest.mark.parametrize("order", ["C", "F"])
def test_copies_keep_strides_and_overlap(order):
    whole = np.arange(12.0).reshape(3, 4).copy(order=order)
    originals = (whole, whole, whole[::-1, 1::2])
    first, second, view = fresh_copy(originals)
    assert first is second
    assert view.strides == originals[2].strides
    first += 1
    assert np.array_equal(view, originals[2] + 1)


@pytest.mark.parametrize("marker", ["__init__.py", "nothing.txt"])
def test_packages_of_one_name_in_two_folders_stay_apart(marker, tmp_path):
    for value in (1, 2):
        (package := tmp_path / str(value) / "parts").mkdir(parents=True)
        (package / marker).touch()
        (package / "value.py").write_text(f"VALUE = {value}\n")
        text = "from parts.value import VALUE\ndef kernel(): return VALUE\ndef inputs(): return ()"
        (package.parent / "main.py").write_text(text)
        (entry,) = discover([package.parent / "main.py"])
        assert entry.kernel().function() == value
