"""DialEgg's benchmarks: each input beside our output, both compiled by the same tools.

The programs time their own work. Their functions for printing are replaced by a checksum, and a
chain, which has no `main`, gets one. The exit status is 1 if two checksums differ.
"""

import argparse
import math
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tables import heading, row

from clef.frontends.mlir.reading import tidied
from clef.toolchain import host
from clef.toolchain.modules import compile_main

REPEATS = 7
_DECLARED = re.compile(r"^ *func\.func private @(print\w+|displayTime)\((.*)\) *$", re.MULTILINE)
_PRODUCT = re.compile(r"linalg\.matmul ins\([^:]*: tensor<(\d+)x(\d+)x\w+>, tensor<\d+x(\d+)")
_SUPPORT = """
func.func private @printF64(f64)
func.func private @printComma()
func.func @displayTime(%start: i64, %end: i64) {
  %ticks = arith.subi %end, %start : i64
  %shown = arith.sitofp %ticks : i64 to f64
  func.call @printF64(%shown) : (f64) -> ()
  return
}
func.func private @printNewline()
"""


def checksum(name: str, type_: str) -> str:
    """A function that prints the sum of the elements, each weighted by its place."""
    *axes, element = type_.removeprefix("tensor<")[:-1].split("x")
    indices = ", ".join(f"d{axis}" for axis in range(len(axes)))
    widen = "sitofp" if element[0] == "i" else "extf"
    value = f"arith.{widen} %x : {element} to f64" if element != "f64" else "arith.negf %x : f64"
    return f"""
func.func @{name}(%t: {type_}) {{
  %zero = arith.constant dense<0.0> : tensor<f64>
  %sum = linalg.generic {{iterator_types = [{", ".join(['"reduction"'] * len(axes))}],
      indexing_maps = [affine_map<({indices}) -> ({indices})>, affine_map<({indices}) -> ()>]}}
      ins(%t : {type_}) outs(%zero : tensor<f64>) {{
  ^point(%x: {element}, %total: f64):
    %first = linalg.index 0 : index
    %last = linalg.index {len(axes) - 1} : index
    %odd = arith.constant 7 : index
    %mixed = arith.muli %first, %odd : index
    %place = arith.xori %mixed, %last : index
    %low = arith.index_cast %place : index to i8
    %weight = arith.uitofp %low : i8 to f64
    %value = {value}
    %next = math.fma %value, %weight, %total : f64
    linalg.yield %next : f64
  }} -> tensor<f64>
  %shown = tensor.extract %sum[] : tensor<f64>
  func.call @printF64(%shown) : (f64) -> ()
  return
}}"""


def driver(text: str) -> str:
    """A `main` for the one function of a module."""
    found = re.search(r"func\.func @(\w+)\((.*)\) -> (\S+)", text)
    assert found
    name, types, result = found[1], re.findall(r"tensor<\w+>", found[2]), found[3]
    lines = ["func.func private @clock() -> i64", checksum("show", result), "func.func @main() {"]
    for at, type_ in enumerate(types):
        lines += [
            f"%m{at} = tensor.generate {{ ^point(%i: index, %j: index):",
            f"%k = arith.constant {2 * at + 3} : index",
            "%p = arith.muli %i, %k : index",
            "%q = arith.xori %p, %j : index",
            # A wrapped product of so many matrices tends to zero, unless they are nearly diagonal.
            "%same = arith.cmpi eq, %i, %j : index",
            "%d = arith.extui %same : i1 to i32",
            "%r = arith.index_cast %q : index to i32",
            "%even = arith.addi %r, %r : i32",
            "%x = arith.addi %even, %d : i32",
            f"tensor.yield %x : i32 }} : {type_}",
        ]
    given = ", ".join(f"%m{at}" for at in range(len(types)))
    lines += [
        "%start = func.call @clock() : () -> i64",
        f"%r = func.call @{name}({given}) : ({', '.join(types)}) -> {result}",
        "%end = func.call @clock() : () -> i64",
        f"func.call @show(%r) : ({result}) -> ()",
        "func.call @printNewline() : () -> ()",
        "func.call @displayTime(%start, %end) : (i64, i64) -> ()",
        "return }",
    ]
    return "\n".join(lines)


def measured(text: str, executable: Path) -> tuple[float, float]:
    """The checksum, and the least of the program's own times in milliseconds."""
    inner = tidied(text, "-").rstrip().removesuffix("}")
    shown = (checksum(name, type_) for name, type_ in _DECLARED.findall(inner) if "Tensor" in name)
    more = "".join(shown) + ("" if "@main" in inner else driver(inner))
    compile_main(tidied(f"{_DECLARED.sub('', inner)}{_SUPPORT}{more}}}", "-"), executable)
    runs = [subprocess.check_output([executable], text=True).split() for _ in range(REPEATS)]
    return float(runs[0][0]), min(float(run[1]) for run in runs) / 1000


def multiplications(text: str) -> int:
    return sum(math.prod(map(int, sizes)) for sizes in _PRODUCT.findall(tidied(text, "-")))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    if not (paths := [*parser.parse_args().checkout.glob("bench/*/*.mlir")]):
        parser.error("not a checkout of DialEgg: there is no bench/*/*.mlir")
    headings = "Emit, s", "Input, ms", "Output, ms", "Times faster", "Fewer products", "pow", "Sums"
    print(host.description())
    heading(["Program"], headings)
    all_agree = True
    for path in sorted(paths, key=lambda each: (each.parent, len(each.name), each)):
        source, start = path.read_text(encoding="utf-8"), time.perf_counter()
        command = [sys.executable, "-m", "clef", "emit", "--fast-math", str(path)]
        output = subprocess.check_output(command, text=True)
        seconds = time.perf_counter() - start
        with tempfile.TemporaryDirectory() as folder:
            (before, slow), (after, fast) = (
                measured(e, Path(folder, "a")) for e in (source, output)
            )
        all_agree &= (agrees := math.isclose(before, after, rel_tol=1e-5) and before != 0)
        fewer = multiplications(output) and multiplications(source) / multiplications(output)
        powers = [each.count("math.powf") for each in (source, output)]
        cells = (
            seconds,
            slow,
            fast,
            slow / fast,
            fewer or "",
            "{} to {}".format(*powers) * any(powers),
        )
        row(path.stem, *cells, "agree" if agrees else f"DIFFER: {before}, {after}")
    return int(not all_agree)


if __name__ == "__main__":
    sys.exit(main())
