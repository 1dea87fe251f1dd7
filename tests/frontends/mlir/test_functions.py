"""Functions of MLIR come back rewritten, with their meaning and with all that we do not know."""

import os
import re
import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import Phase, given, settings

from clef import ClefError, Options, Refusal, modules, pipeline
from clef.frontends.mlir.reading import tidied
from clef.hypergraph.limits import MLIR_NESTING
from tests.frontends.mlir.functions import programs


def function(signature, *lines):
    return "\n".join([f"func.func @f{signature} {{", *lines, "}"])


def assert_runs_alike(path):
    graph = pipeline.load(path)
    built = modules.source_executable(graph), pipeline.executable(graph, Options())
    before, after = (subprocess.check_output([each], timeout=20) for each in built)
    assert before == after != b""


@settings(max_examples=int(os.environ.get("CLEF_EXAMPLES", 4)), phases=[Phase.generate])
@given(text=programs())
def test_generated_programs_run_alike(saved, text):
    assert_runs_alike(saved(text))


def test_jumps_that_enter_a_loop_at_two_places(saved, rewritten):
    text = """
    func.func @walk(%n: i32) -> i32 {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %odd = arith.trunci %n : i32 to i1
      cf.cond_br %odd, ^left(%n, %zero : i32, i32), ^right(%n, %one : i32, i32)
    ^left(%i: i32, %s: i32):
      %t = arith.addi %s, %i : i32
      %same = arith.muli %t, %one : i32
      cf.br ^right(%i, %same : i32, i32)
    ^right(%j: i32, %u: i32):
      %k = arith.subi %j, %one : i32
      cf.switch %j : i32, [default: ^left(%k, %u : i32, i32), 0: ^end]
    ^end:
      return %u : i32
    }
    func.func @main() {
      affine.for %i = 0 to 5 {
        %n = arith.index_cast %i : index to i32
        %x = func.call @walk(%n) : (i32) -> i32
        vector.print %x : i32
      }
      return
    }"""
    assert_runs_alike(saved(text))
    assert "muli" not in rewritten(text)


def test_a_tensor_that_jumps_carry_can_be_bufferized(rewritten):
    lines = [
        "cf.br ^test(%t : tensor<?xi8>)",
        "^test(%u: tensor<?xi8>): cf.cond_br %c, ^body, ^end",
        "^body: %v = arith.muli %u, %u : tensor<?xi8>",
        "cf.br ^test(%v : tensor<?xi8>)",
        "^end: return %u : tensor<?xi8>",
    ]
    output = rewritten(function("(%t: tensor<?xi8>, %c: i1) -> tensor<?xi8>", *lines))
    assert "scf.while" in output and "poison" not in output


ONE_BLOCK = """
    %zero = arith.constant 0 : i32
    %a = arith.addi %b, %zero : i32
    %b = arith.addi %a, %same : i32
    "x.end"(%b) : (i32) -> ()"""
MANY_BLOCKS = """
    %zero = arith.constant 0 : i32
    affine.for %i = 0 to 3 { %dead = arith.addi %same, %zero : i32 }
    cf.br ^next(%same : i32)
  ^next(%y: i32):
    %z = arith.xori %y, %y : i32
    "x.jump"(%z) [^next] : (i32) -> ()"""


@pytest.mark.parametrize("body", [ONE_BLOCK, MANY_BLOCKS, ""])
def test_a_region_of_unknown_kind_comes_out_untouched(rewritten, body):
    unknown = f"""%r:2 = "x.op"(%same) <{{p = [1, "$i0 }}"]}}> ({{ {body} }}, {{ ^empty: }})
        {{s = affine_set<(d0) : (d0 >= 0)>, t = #x.a<"%0",
         (a) -> b>}} : (i32) -> (i32, !x.t<[2], "\\n>">)"""
    start = "%zero0 = arith.constant 0 : i32", "%same = arith.addi %x, %zero0 : i32"
    text = function("(%x: i32) -> i32", *start, unknown, "return %r#0 : i32")
    expected = function("(%same: i32) -> i32", unknown, "return %r#0 : i32")
    assert rewritten(text) == tidied(expected, "-")


def test_an_unknown_operation_is_ordered_against_every_effect(rewritten):
    lines = [
        "%a = memref.load %m[] : memref<i32>",
        "%again = memref.load %m[] : memref<i32>",
        '%unused = "x.poke"() : () -> i32',
        "%b = memref.load %m[] : memref<i32>",
        '%twice = "x.poke"() : () -> i32',
        "memref.store %again, %m[] : memref<i32>",
        "return %b, %a : i32, i32",
    ]
    output = rewritten(function("(%m: memref<i32>) -> (i32, i32)", *lines))
    assert re.findall(r"load|poke|store", output) == ["load", "poke", "load", "poke", "store"]


def test_a_division_stays_under_its_test_and_gains_no_guard(rewritten):
    lines = "%r = scf.if %c -> i32 {", "%q = arith.divsi %x, %y : i32", "scf.yield %q : i32"
    text = function(
        "(%c: i1, %x: i32, %y: i32) -> i32",
        *lines,
        "} else { scf.yield %x : i32 }",
        "return %r : i32",
    )
    assert rewritten(text) == tidied(text, "-")


def test_rules_reach_into_a_parallel_loop_and_flags_are_kept(rewritten):
    lines = [
        "%c0 = arith.constant 0 : index",
        "%two = arith.constant 2.0 : f32",
        "scf.parallel (%i) = (%c0) to (%n) step (%n) {",
        "%x = memref.load %m[%i] : memref<?xf32>",
        "%y = math.powf %x, %two : f32",
        "%z = math.sqrt %y fastmath<fast> : f32",
        "memref.store %z, %m[%i] : memref<?xf32> }",
    ]
    output = rewritten(function("(%m: memref<?xf32>, %n: index)", *lines, "return"))
    assert "powf" not in output and "scf.parallel" in output and "fastmath<fast>" in output


@pytest.mark.parametrize(
    "lines",
    [
        ['%y = "x.leave"(%x) : (index) -> i32'],
        ['scf.execute_region { "x.leave"(%x) : (index) -> () }', "return"],
        ["scf.if %c { memref.store %c, %m[] : memref<i1>", "scf.yield {x.mark} }", "return"],
        ['"hw.module"() ({ "hw.output"(%x) : (index) -> () }) : () -> ()', "return"],
        ["affine.for %i = 0 to 4 { vector.print %i : index } {x.mark}", "return"],
        ["cf.cond_br %c, ^a, ^b", "^a: return", '^b: "x.throw"() : () -> ()'],
        [
            "%wide = arith.extsi %c : i1 to i128",
            "cf.br ^a",
            "^a: cf.switch %wide : i128, [default: ^a, 5: ^b]",
            "^b: return",
        ],
        [
            # Counting this loop's three turns would overflow.
            "%step = arith.constant 0x6000000000000000 : index",
            "scf.for %i = %x to %step step %step { vector.print %i : index }",
            "return",
        ],
    ],
    ids=range(8),
)
def test_what_would_lose_its_meaning_is_kept(rewritten, lines):
    text = function("(%x: index, %c: i1, %m: memref<i1>)", *lines)
    assert rewritten(text) == tidied(text, "-")


def test_what_leaves_a_loop_or_a_map_is_safe_if_that_never_runs(rewritten):
    lines = [
        "%one = arith.constant 1 : index",
        "%r = scf.for %i = %one to %n step %one iter_args(%s = %x) -> i32 {",
        "%e = tensor.extract %t[%n] : tensor<?xi32>",
        "%p = arith.muli %s, %e : i32",
        "scf.yield %p : i32 }",
        "%u = tensor.generate %n { ^at(%i: index):",
        "%q = arith.divui %r, %x : i32",
        "tensor.yield %q : i32 } : tensor<?xi32>",
        "return %u : tensor<?xi32>",
    ]
    output = rewritten(function("(%t: tensor<?xi32>, %n: index, %x: i32) -> tensor<?xi32>", *lines))
    assert re.search(r"scf.if .*\n.*tensor.extract", output)
    assert not re.search(r"divui .*, %arg2", output)


def test_a_chain_of_calls_does_not_grow_as_its_square(rewritten):
    lines = "%y = call @f{}(%x) : (i32) -> i32", "%z = arith.xori %y, %x : i32", "return %z : i32"
    lines = lines[0], *["vector.print %y : i32"] * 9, *lines[1:]
    texts = [function(f"{at + 1}(%x: i32) -> i32", "\n".join(lines).format(at)) for at in range(40)]
    text = "\n".join(["func.func private @f0(i32) -> i32", *texts])
    assert rewritten(text).count("print") < 2 * text.count("print")


def chain(sizes, element):
    types = [f"tensor<{m}x{n}x{element}>" for m, n in pairwise(sizes)]
    lines, left = [], types[0]
    for at, right in enumerate(types[1:], 1):
        result = f"tensor<{sizes[0]}x{sizes[at + 1]}x{element}>"
        lines += [
            f"%e{at} = tensor.empty() : {result}",
            f"%p{at} = linalg.matmul",
            f"ins(%{'p' if at > 1 else 'a'}{at - 1}, %a{at} : {left}, {right})",
            f"outs(%e{at} : {result}) -> {result}",
        ]
        left = result
    arguments = ", ".join(f"%a{at}: {type_}" for at, type_ in enumerate(types))
    return function(f"({arguments}) -> {left}", *lines, f"return %p{len(types) - 1} : {left}")


def multiplications(text):
    found = re.findall(r"matmul\sins\([^:]*: tensor<(\d+)x(\d+)x\w+>, tensor<\d+x(\d+)", text)
    return sum(int(m) * int(k) * int(n) for m, k, n in found)


def fewest(sizes):
    splits = range(1, len(sizes) - 1)
    return min(
        (
            fewest(sizes[: k + 1]) + fewest(sizes[k:]) + sizes[0] * sizes[k] * sizes[-1]
            for k in splits
        ),
        default=0,
    )


@pytest.mark.parametrize("sizes", [(90, 4, 70, 5), (60, 9, 70, 3, 50, 41, 8, 77, 30, 52)])
def test_chains_are_reassociated_when_sums_may_be_regrouped(rewritten, sizes):
    floats = chain(sizes, "f32")
    assert multiplications(rewritten(floats)) == multiplications(floats) > fewest(sizes)
    assert multiplications(rewritten(floats, fast_math=True)) == fewest(sizes)
    assert multiplications(rewritten(chain(sizes, "i32"))) == fewest(sizes)


def test_a_loop_that_wrote_in_place_still_does(rewritten):
    lines = [
        "%r = scf.for %i = %n to %m step %n iter_args(%u = %t) -> tensor<8xf32> {",
        "%v = linalg.exp ins(%t : tensor<8xf32>) outs(%u : tensor<8xf32>) -> tensor<8xf32>",
        "scf.yield %v : tensor<8xf32> }",
        "return %r : tensor<8xf32>",
    ]
    signature = "(%t: tensor<8xf32>, %m: index) -> tensor<8xf32>"
    assert "tensor.empty" not in rewritten(
        function(signature, "%n = arith.constant 1 : index", *lines)
    )


def test_resources_and_nested_modules_are_kept(rewritten):
    lines = "%t = arith.constant dense_resource<blob> : tensor<1xi32>", "return %t : tensor<1xi32>"
    blob = '{-# dialect_resources: { builtin: { blob: "0x0400000007000000" } } #-}'
    inner = function("() -> tensor<1xi32>", *lines)
    text = f'module @a attributes {{x.y = "$"}} {{ module @b {{ {inner} }} }} {blob}'
    assert rewritten(text) == tidied(text, "-") and "07000000" in tidied(text, "-")


def test_generic_form_stays_where_releases_differ_in_syntax(rewritten):
    line = '"bufferization.to_tensor"(%arg0) <{restrict}> : (memref<2xi8>) -> tensor<2xi8>'
    ending = '"func.return"(%t) : (tensor<2xi8>) -> ()'
    output = rewritten(function("(%arg0: memref<2xi8>) -> tensor<2xi8>", f"%t = {line}", ending))
    assert line in output and "return %0" in output


def test_it_fits_in_a_pipe():
    lines = "%c = arith.constant 1 : i8", "%y = arith.muli %x, %c : i8", "return %y : i8"
    given = ("\ufeff" + function("(%x: i8) -> i8", *lines)).replace("\n", "\r\n\t").encode()
    printed = subprocess.check_output([sys.executable, "-m", "clef", "emit", "-"], input=given)
    assert (
        printed.decode().strip()
        == tidied(function("(%x: i8) -> i8", "return %x : i8"), "-").strip()
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (function("()", "return %x : i8"), r"in\.mlir:2:8: use of undeclared"),
        ("\nhw.module @a() {}", r"in\.mlir:2:.*generic form"),
        ('"hw.module"() ({ ^ports: }) : () -> ()', r"in\.mlir:1:1: hw.module has no terminator"),
        ('"x.a"() {a = ' + "[" * 10**5, f"more than {MLIR_NESTING.most} deep"),
    ],
    ids=range(4),
)
def test_bad_input_is_refused_with_its_place(saved, text, cause):
    with pytest.raises(Refusal, match=cause):
        pipeline.load(saved(text))


def test_what_cannot_be_done_with_a_module_is_said(saved):
    graph = pipeline.load(saved(function("()", "return")))
    with pytest.raises(Refusal, match="no `main`"):
        pipeline.executable(graph, Options())
    with pytest.raises(ClefError, match="takes no realization"):
        pipeline.compile_graph(graph, Options(realize="simd"))
