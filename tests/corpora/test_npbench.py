"""A miniature checkout in NPBench's layout."""

import json

import pytest

from clef.corpora import discover, entry_for, npbench
from clef.hypergraph.errors import Refusal


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "suite"
    (root / "bench_info").mkdir(parents=True)
    for name in ("first", "second"):
        description = {
            "relative_path": f"group/{name}",
            "module_name": "scale",
            "func_name": "run",
            "parameters": {"S": {"N": 3, "factor": 2}, "M": {"N": 5, "factor": 2}},
            "init": {"func_name": "make", "input_args": ["N"], "output_args": ["x"]},
            "input_args": ["factor", "x"],
        }
        (root / f"bench_info/{name}.json").write_text(json.dumps({"benchmark": description}))
        folder = root / "npbench/benchmarks/group" / name
        folder.mkdir(parents=True)
        (folder / "scale.py").write_text("import numpy as np\ndef make(n): return np.arange(n)\n")
        for variant in ("numpy", "numba_n", "numba_np", "jax"):
            (folder / f"scale_{variant}.py").write_text("def run(factor, x): return factor * x\n")
    return root


def test_a_checkout_yields_its_kernels_at_the_small_preset(checkout):
    entries = discover([checkout])
    assert [entry.name for entry in entries] == ["first", "second"]
    case = entries[0].kernel()
    assert case.function(*case.inputs()).tolist() == [0, 2, 4]


def test_paths_inside_and_above_a_checkout(checkout):
    folder = checkout / "npbench/benchmarks/group/second"
    assert discover([folder]) == [entry_for(folder / "scale_numpy.py")] == discover([checkout])[1:]
    assert discover([checkout.parent]) == discover([checkout])


def test_presets_and_variants(checkout):
    benchmark = npbench.read(checkout / "bench_info/first.json")
    assert list(benchmark.variants("numba")) == ["numba_n", "numba_np"]
    assert len(benchmark.case("M", "numba_np").inputs()[1]) == 5
    with pytest.raises(Refusal, match="no preset XL; there are S, M"):
        benchmark.case("XL")


def test_a_broken_description_spoils_only_its_own_kernel(checkout):
    (checkout / "bench_info/first.json").write_text("{")
    first, second = discover([checkout])
    with pytest.raises(Refusal, match=r"first\.json: not an NPBench description"):
        first.kernel()
    assert second.kernel().inputs()[0] == 2
