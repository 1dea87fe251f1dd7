"""Graph regions: cycles, order, delays, and CIRCT's circuits."""

import io
import os
import random
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clef import Options, Refusal, pipeline
from clef.cli.execution import interpret_circuit
from clef.corpora.discovery import BUNDLED
from clef.hypergraph import storage
from clef.toolchain.tools import find_tools
from tests.frontends.mlir.netlists import circuit, constant, line, netlists, register, stepped

EXAMPLES = int(os.environ.get("CLEF_EXAMPLES", 10))
CLOCKED = {"clk": "!seq.clock", "a": "i8", "b": "i8"}
ROWS = [[17 * k + 3, 200 - 31 * k] for k in range(9)]


def verified(text):
    command = [find_tools().mlir_opt, "--allow-unregistered-dialect"]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def test_the_cycle_of_two_operations_comes_back(rewritten):
    text = '%1 = "test.op"(%2) : (i32) -> i32\n%2 = "test.op"(%1) : (i32) -> i32'
    assert verified(rewritten(text)) == verified(text)


@st.composite
def tangles(draw):
    """Few kinds of operation, so that many look alike. Any may read any other."""
    names = [f"v{at}" for at in range(draw(st.integers(1, 9)))]
    kinds = st.sampled_from([("x.f", 1), ("x.f", 1), ("x.g", 2), ("arith.addi", 2), ("x.k", 0)])
    drawn = [draw(kinds) for _ in names]
    return [
        line(name, "i32", kind, [draw(st.sampled_from(names)) for _ in range(count)])
        for name, (kind, count) in zip(names, drawn, strict=True)
    ]


@settings(max_examples=4 * EXAMPLES)
@given(lines=tangles(), data=st.data())
def test_the_hash_of_any_graph_ignores_its_order(saved, lines, data):
    shuffled = data.draw(st.permutations(lines))
    assert len({pipeline.digest(saved("\n".join(each))) for each in (lines, shuffled)}) == 1


@settings(max_examples=2 * EXAMPLES)
@given(netlist=netlists(), data=st.data())
def test_the_hash_of_a_circuit_ignores_its_order(saved, netlist, data):
    *ports, lines = netlist
    orders = lines, data.draw(st.permutations(lines))
    assert len({pipeline.digest(saved(circuit(*ports, each))) for each in orders}) == 1


def rings(*sizes):
    return [
        line(f"r{r}_{k}", "i1", "x.f", [f"r{r}_{(k + 1) % n}"])
        for r, n in enumerate(sizes)
        for k in range(n)
    ]


def test_rings_that_look_alike_from_each_operation_are_told_apart(saved):
    def digest(lines):
        return pipeline.digest(saved("\n".join(lines)))

    assert len({digest(rings(*sizes)) for sizes in [(6,), (3, 3), (2, 4), (2, 2, 2)]}) == 4
    lines = rings(2, 3, 3, 400)
    lines += [line(f"c{k}", "i1", "x.g", [f"c{k - 1}" if k else "r0_0"]) for k in range(1500)]
    assert digest(lines) == digest(random.Random(1).sample(lines, len(lines)))


@settings(max_examples=EXAMPLES)
@given(netlist=netlists(), seed=st.integers(0, 99))
def test_a_rewritten_circuit_steps_as_its_source_does(saved, rewritten, netlist, seed):
    text, draw = circuit(*netlist), random.Random(seed)
    rows = [
        [draw.getrandbits(draw.choice([2, 64])) for _ in range(len(netlist[0]) - 1)]
        for _ in range(8)
    ]
    expected, printed = stepped(text, rows), io.StringIO()
    assert stepped(rewritten(text), rows) == expected
    given = io.BytesIO(" ".join(str(each) for row in rows for each in row).encode())
    interpret_circuit(pipeline.load(saved(text)), ["8"], given, printed, printed)
    assert [[*map(int, each.split())] for each in printed.getvalue().splitlines()] == expected


def test_a_rule_matches_across_a_register_on_a_back_edge(rewritten):
    lines = [
        line("next", "i8", "comb.and", ["r", "a"]),
        register("r", "i8", "next"),
        line("y", "i8", "comb.add", ["r", "b"]),
    ]
    text = circuit(CLOCKED, {"y": "i8"}, lines)
    # What starts as zero and only ever loses bits stays zero. The pattern is itself a cycle.
    rule = """(rule ((= r (Delay t c first (AndI t r x))) (= first (Int t 0)))
                    ((union r first)) :name "stuck-at-zero")"""
    start = """%zero = "seq.initial"() ({
        %0 = "hw.constant"() <{value = 0 : i8}> : () -> i8
        "seq.yield"(%0) : (i8) -> ()
    }) : () -> !seq.immutable<i8>"""
    text = text.replace("%next, %clk)", "%next, %clk, %zero)").replace("0, 0, 0>", "0, 0, 1>")
    text = text.replace("(i8, !seq.clock)", "(i8, !seq.clock, !seq.immutable<i8>)").replace(
        "%y =", start + "\n%y ="
    )
    assert "seq.compreg" in rewritten(text)
    output = rewritten(text, rule)
    assert "seq." not in output.partition("):")[2] and stepped(output, ROWS) == stepped(text, ROWS)


@pytest.mark.parametrize("observed", ["p", "q", "r"])
def test_a_rule_matches_anywhere_on_a_cycle_with_no_delay(rewritten, observed):
    lines = [
        line("p", "i8", "comb.xor", ["r", "a"]),
        line("q", "i8", "comb.xor", ["p", "a"]),
        line("r", "i8", "comb.or", ["q", "b"]),
    ]
    output = rewritten(circuit(CLOCKED, {observed: "i8"}, lines))
    assert output.count("comb.xor") == (observed == "p") and output.count("comb.or") == 1


def latch(*more):
    lines = [
        constant("true", "i1", 1),
        line("set", "i1", "comb.or", ["s", "q"]),
        line("nq", "i1", "comb.xor", ["set", "true"]),
        line("reset", "i1", "comb.or", ["r", "nq", *more]),
        line("q", "i1", "comb.xor", ["reset", "true"]),
    ]
    return circuit({"s": "i1", "r": "i1"}, {"q": "i1"}, lines)


def test_a_latch_is_rewritten_and_still_holds(rewritten):
    rows = [[0, 1], [0, 0], [1, 0], [0, 0], [0, 0], [0, 1], [0, 0]]
    output = rewritten(latch("nq").replace("%r, %nq, %nq", "%nq, %nq, %r"))
    assert output.count("comb.or") == 2
    assert (
        stepped(output, rows, 4) == stepped(latch(), rows, 4) == [[0], [0], [1], [1], [1], [0], [0]]
    )


def test_idempotence_does_not_delete_a_cycle(rewritten):
    output = rewritten(circuit({"a": "i1"}, {"q": "i1"}, [line("q", "i1", "comb.and", ["q", "q"])]))
    assert re.search(r'(%\d+) = "comb.or"\(\1, \1\)', output)


def test_only_running_a_latch_is_refused(saved):
    with pytest.raises(Refusal, match=r"no delay.*(comb\.x?or \(line [4-7]\)( -> )?){5}"):
        pipeline.executable(pipeline.load(saved(latch())), Options())


def test_what_circt_would_reject_is_kept_and_cannot_be_run(saved, rewritten):
    lines = [
        line("few", "i8", "comb.mux", ["a", "b"]),
        line("mixed", "i1", "comb.add", ["a", "b"], ["i8"] * 2),
        line("lone", "i8", "comb.divs", ["a"]),
        line("order", "i1", "comb.icmp", ["a", "b"], ["i8"] * 2, "predicate = 99 : i64"),
        line("bit", "i1", "comb.extract", ["a"], ["i8"]),
        line("nothing", "i8", "hw.constant", ["few"]),
        line("word", "i8", "hw.constant", [], properties='value = "one"'),
        line("tick", "i8", "seq.to_clock", []),
        register("narrow", "i8", "a").replace("-> i8", "-> i1"),
    ]
    text = circuit(CLOCKED, {"a": "i8"}, lines)
    assert len(verified(rewritten(text)).splitlines()) == len(verified(text).splitlines())
    for each in lines:
        graph = pipeline.load(saved(circuit(CLOCKED, {"a": "i8"}, [each.replace("%few)", "%a)")])))
        with pytest.raises(Refusal, match=r"in\.mlir:3:.*no meaning"):
            pipeline.executable(graph, Options())


def test_a_graph_keeps_marks_and_gains_no_guards(rewritten):
    lines = [
        "%q = arith.divsi %a, %a : i32",
        '%a = "x.a"(%marked) : (i32) -> i32',
        "%marked = arith.addi %q, %q {value = 1} : i32",
    ]
    assert verified(rewritten("\n".join(lines))) == verified("\n".join(lines))


def test_registers_are_retimed_in_a_feedback_loop(rewritten):
    lines = [
        register("p", "i8", "x"),
        register("q", "i8", "b"),
        line("y", "i8", "comb.add", ["p", "q"]),
        line("x", "i8", "comb.xor", ["y", "a"]),
    ]
    text = circuit(CLOCKED, {"y": "i8"}, lines)
    outputs = [rewritten(text), rewritten(text, without=["delays"])]
    assert [each.count("seq.compreg") for each in outputs] == [1, 2]
    assert [stepped(each, ROWS) for each in outputs] == [stepped(text, ROWS)] * 2


def test_a_retimed_comparison_starts_as_it_did(rewritten):
    equal = line("y", "i1", "comb.icmp", ["p", "q"], ["i8"] * 2, "predicate = 0 : i64")
    text = circuit(
        CLOCKED, {"y": "i1"}, [register("p", "i8", "a"), register("q", "i8", "b"), equal]
    )
    output = rewritten(text)
    assert output.count("seq.compreg") == 1 and stepped(output, ROWS) == stepped(text, ROWS)


def test_the_delays_of_a_loop_are_retimed_too(saved):
    source = 'for i in 1 .. 9 do\n    printfn "%d" ((3 fby i * i) + (4 fby i + 7))\n'
    graph = pipeline.load(saved(source, "streams.clef"))
    compilation = pipeline.compile_graph(graph, Options())
    before, after = (
        next(op for op in each.walk() if "clocked" in op.attributes)
        for each in (graph, compilation.extracted)
    )
    assert len(after.outputs) == len(before.outputs) - 1
    printed = subprocess.check_output([pipeline.executable(graph, Options())], text=True)
    assert printed.split() == [str(n) for n in (7, *(i * i + i + 7 for i in range(1, 9)))]


def test_a_circuit_runs_natively():
    path = BUNDLED / "mlir" / "scrambler.mlir"
    graph, rows = pipeline.load(path), [[int(k == 7)] for k in range(30)]
    assert storage.dumps(storage.loads(storage.dumps(graph))) == storage.dumps(graph)
    command = [pipeline.executable(graph, Options()), "30"]
    printed = subprocess.check_output(command, input="0\r\n" * 7 + "1\t0", text=True)
    expected = stepped(path.read_text(), rows)
    assert [[*map(int, each.split())] for each in printed.splitlines()] == expected
    assert len({state for state, _ in expected}) == 15
    wrong = subprocess.run(command, input="1 x", text=True, capture_output=True)
    assert (wrong.returncode, wrong.stdout) == (2, "") and "decimal numbers" in wrong.stderr
    # It is read in many pieces, most of which end inside a number.
    rows = [[int(k % 1009 == 7)] for k in range(4000)]
    long = "".join(f"{reset:0100}\n" for (reset,) in rows)
    printed = subprocess.check_output([command[0], str(len(rows))], input=long, text=True)
    expected = stepped(path.read_text(), rows)
    assert [[*map(int, each.split())] for each in printed.splitlines()] == expected


BUILDING = """
from pycde import Clock, Input, Module, Output, Reset, System, generator
from pycde.constructs import Mux, Wire
from pycde.types import Bits

class Sum(Module):
    clk, rst, x, y = Clock(), Reset(), Input(Bits(12)), Output(Bits(12))

    @generator
    def build(ports):
        total = Wire(Bits(12))
        more = (total ^ ports.x ^ ports.x) | ports.x & Bits(12)(0x30F)
        total.assign(more.reg(ports.clk, ports.rst))
        ports.y = total

class Top(Module):
    clk, rst, x, y = Clock(), Reset(), Input(Bits(12)), Output(Bits(12))

    @generator
    def build(ports):
        inner = Sum(clk=ports.clk, rst=ports.rst, x=ports.x)
        ports.y = Mux(inner.y == ports.x, inner.y, ports.x).reg(ports.clk) ^ ports.x.reg(ports.clk)

system = System([Top])
system.generate()
print(system.mod.operation.get_asm(print_generic_op_form=True))
"""
ACCEPTING = """
import sys
from pycde import circt
from pycde.circt import ir, passmanager

with ir.Context() as context:
    circt.register_dialects(context)
    module = ir.Module.parse(sys.stdin.read())
    passmanager.PassManager.parse("builtin.module(lower-seq-to-sv)").run(module.operation)
    circt.export_verilog(module, sys.stdout)
"""


def test_circt_accepts_its_own_circuit_back(saved, rewritten, tmp_path):
    # CIRCT's package holds another release of MLIR, so it gets a process of its own.
    def circt(script, given=""):
        command = [sys.executable, saved(script, "script.py")]
        return subprocess.check_output(command, input=given, text=True, cwd=tmp_path)

    output = rewritten(text := circt(BUILDING))
    # Two registers have symbols, so they are not retimed.
    assert [each.count("inner_sym") for each in (text, output)] == [3, 3]
    assert [each.count("comb.xor") for each in (text, output)] == [3, 1]
    assert "always_ff" in circt(ACCEPTING, output)
    printed = [io.StringIO(), io.StringIO()]
    for each, out in zip((text, output), printed, strict=True):
        given = io.BytesIO(b"0 5  0 4000  0 77  1 9  0 300  0 2")
        interpret_circuit(pipeline.load(saved(each)), ["7"], given, out, out)
    assert printed[0].getvalue() == printed[1].getvalue() != "0\n" * 7
