"""Hand-written MLIR goes through the tools, and the result is run."""

import ctypes
import math
import os
import subprocess
from pathlib import Path

import pytest

from clef.hypergraph.errors import ClefError
from clef.toolchain import host
from clef.toolchain.lowering import is_threaded
from clef.toolchain.native import compile_executable, compile_library, load_library, set_threads
from clef.toolchain.processes import ToolError

# Returns the size of the team that runs a parallel loop.
THREADED = """
func.func private @omp_get_num_threads() -> i32
func.func @main() -> i32 {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %8 = arith.constant 8 : index
  %sizes = memref.alloc() : memref<8xi32>
  scf.parallel (%i) = (%0) to (%8) step (%1) {
    scf.for %j = %0 to %1 step %1 {
      %size = func.call @omp_get_num_threads() : () -> i32
      memref.store %size, %sizes[%i] : memref<8xi32>
    }
  }
  %first = memref.load %sizes[%0] : memref<8xi32>
  memref.dealloc %sizes : memref<8xi32>
  return %first : i32
}
"""

SEQUENTIAL = """
module {
  llvm.mlir.global private constant @format("scf.parallel %.2f\\0A\\00")
  llvm.func @printf(!llvm.ptr, ...) -> i32
  func.func @main() -> i32 {
    %format = llvm.mlir.addressof @format : !llvm.ptr
    %x = arith.constant 2.5 : f64
    %n = llvm.call @printf(%format, %x) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, f64) -> i32
    %status = arith.constant 3 : i32
    return %status : i32
  }
}
"""

# With n = 3, the row ends as [x*x + x, x*x + x, x*x + x, x].
VECTORS = """
func.func @f(%x: f64, %count: f64) -> f64 {
  %0 = arith.constant 0 : index
  %integer = arith.fptosi %count : f64 to i64
  %n = arith.index_cast %integer : i64 to index
  %row = memref.alloc() : memref<4xf64>
  %table = memref.alloca() : memref<1xmemref<4xf64>>
  memref.store %row, %table[%0] : memref<1xmemref<4xf64>>
  %same = memref.load %table[%0] : memref<1xmemref<4xf64>>
  %xs = vector.broadcast %x : f64 to vector<4xf64>
  vector.store %xs, %row[%0] : memref<4xf64>, vector<4xf64>
  %mask = vector.create_mask %n : vector<4xi1>
  %order = arith.constant dense<[2, 1, 0, 3]> : vector<4xindex>
  %a = vector.maskedload %same[%0], %mask, %xs
    : memref<4xf64>, vector<4xi1>, vector<4xf64> into vector<4xf64>
  %b = vector.gather %same[%0][%order], %mask, %xs
    : memref<4xf64>, vector<4xindex>, vector<4xi1>, vector<4xf64> into vector<4xf64>
  %c = vector.fma %a, %b, %xs : vector<4xf64>
  vector.maskedstore %row[%0], %mask, %a : memref<4xf64>, vector<4xi1>, vector<4xf64>
  vector.scatter %row[%0][%order], %mask, %c
    : memref<4xf64>, vector<4xindex>, vector<4xi1>, vector<4xf64>
  %all = vector.load %row[%0] : memref<4xf64>, vector<4xf64>
  %sum = vector.reduction <add>, %all : vector<4xf64> into f64
  memref.dealloc %row : memref<4xf64>
  return %sum : f64
}
"""


def binary_function(mlir, folder):
    compile_library(mlir, folder / "f.so")
    function = load_library(folder / "f.so").f
    function.argtypes, function.restype = [ctypes.c_double] * 2, ctypes.c_double
    return function


def test_a_sequential_executable_prints_exits_and_links_only_libc(tmp_path):
    program = tmp_path / "a program"
    compile_executable(SEQUENTIAL, program)
    run = subprocess.run([program], capture_output=True, env={"CLEF_THREADS": "2"})
    assert (run.stdout, run.returncode) == (b"scf.parallel 2.50\n", 3)
    assert b"libomp" not in program.read_bytes()
    assert b"libmvec" not in program.read_bytes()


def test_a_threaded_executable_reads_clef_threads(tmp_path):
    compile_executable(THREADED, tmp_path / "program")
    for text, count in [("1", 1), ("3", 3), ("many", len(os.sched_getaffinity(0)))]:
        run = subprocess.run([tmp_path / "program"], env={"CLEF_THREADS": text})
        assert run.returncode == count


def test_a_threaded_library_obeys_set_threads(tmp_path, monkeypatch):
    compile_library(THREADED, tmp_path / "f.so")
    library = load_library(tmp_path / "f.so")
    monkeypatch.setenv("CLEF_THREADS", "3")
    for asked, count in [(1, 1), (2, 2), (None, 3)]:
        set_threads(library, asked)
        assert library.main() == count
    monkeypatch.setenv("CLEF_THREADS", "0")
    with pytest.raises(ClefError, match="CLEF_THREADS"):
        set_threads(library, None)


def test_vector_operations_and_tables_of_buffers(tmp_path):
    function = binary_function(VECTORS, tmp_path)
    set_threads(load_library(tmp_path / "f.so"), 2)
    assert function(2.0, 3) == 6 + 6 + 6 + 2
    assert function(2.0, 2**32 + 1) == 6 * 4


@pytest.mark.parametrize("name", ["tan", "erf", "asin", "sinh", "exp", "log1p", "atan2"])
def test_mathematics_on_vectors_is_the_c_library_s(name, tmp_path):
    count = 2 if name == "atan2" else 1
    mlir = f"""func.func @f(%x: f64, %y: f64) -> f64 {{
      %xs = vector.broadcast %x : f64 to vector<4xf64>
      %ys = math.{name} {", ".join(["%xs"] * count)} : vector<4xf64>
      %z = vector.extract %ys[3] : f64 from vector<4xf64>
      return %z : f64
    }}"""
    function = binary_function(mlir, tmp_path)
    for x in (0.3, 1e-20):
        assert function(x, 0) == getattr(math, name)(*[x] * count)


@pytest.mark.parametrize(
    ("feature", "name", "lanes"), [("avx2", "_ZGVdN4v_exp", 4), ("avx512f", "_ZGVeN8v_exp", 8)]
)
def test_libmvec_gets_whole_vectors(feature, name, lanes, tmp_path):
    if feature not in host.identity().split():
        pytest.skip(f"the processor lacks {feature}")
    vector = f"vector<{lanes}xf64>"
    mlir = f"""func.func private @{name}({vector}) -> {vector}
    func.func @f(%x: f64, %y: f64) -> f64 {{
      %xs = vector.broadcast %x : f64 to {vector}
      %ys = func.call @{name}(%xs) : ({vector}) -> {vector}
      %z = vector.extract %ys[{lanes - 1}] : f64 from {vector}
      return %z : f64
    }}"""
    assert binary_function(mlir, tmp_path)(1.5, 0) == pytest.approx(math.exp(1.5), rel=1e-14)


def test_a_product_and_a_sum_are_rounded_separately(tmp_path):
    mlir = """func.func @f(%x: f64, %y: f64) -> f64 {
      %square = arith.mulf %x, %x : f64
      %sum = arith.addf %square, %y : f64
      return %sum : f64
    }"""
    x = 1 + 2.0**-30
    assert binary_function(mlir, tmp_path)(x, -(x * x)) == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("scf.parallel (%i) = (%a) to (%b) step (%c) {", True),
        ('%x = a.b loc("\\\\")\n  "scf.parallel"(%a, %b, %c)', True),
        ('%x = a.b loc("scf.parallel (%i).py":1:1)', False),
        ('%x = a.b loc("scf.parallel"("a.py":1:1))', False),
        ('llvm.mlir.global @s("\\" scf.parallel (")', False),
        ("// scf.parallel (%i)", False),
        ("func.call @scf.parallel(%i)", False),
    ],
)
def test_only_an_operation_counts_as_parallel(text, expected):
    assert is_threaded(text) == expected


@pytest.mark.parametrize(
    ("mlir", "message"),
    [
        ("func.func @f() { nonsense }", "(?s)mlir-opt.* failed.*nonsense"),
        (
            "func.func private @absent()\nfunc.func @f() { call @absent() : () -> ()\nreturn }",
            "undefined symbol: absent",
        ),
    ],
)
def test_a_failure_names_the_tool_that_failed_first(mlir, message, tmp_path: Path):
    with pytest.raises(ToolError, match=message):
        compile_library(mlir, tmp_path / "f.so")
    assert not (tmp_path / "f.so").exists()
