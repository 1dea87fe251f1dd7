import io
import math
import random
import struct
import subprocess

import pytest

from clef import pipeline
from clef.frontends.bril.printing import Printer
from clef.frontends.bril.runtime import LARGEST_SMALL, SMALLEST_LARGE, from_number, text_of
from clef.frontends.bril.syntax import BOOL, CHAR, FLOAT, INT, BrilType
from clef.hypergraph.builder import Builder
from clef.hypergraph.graph import PROGRAM, Function, Hypergraph
from clef.hypergraph.interpreter import run_script
from clef.hypergraph.machine import c_format
from clef.hypergraph.types import CONSOLE, F64, I1, I64
from clef.hypergraph.verifier import verify
from clef.options import Options

POINTER = BrilType("int", 1)
SCALARS = {INT: I64, BOOL: I1, FLOAT: F64, CHAR: I64}


def awkward_floats(count):
    chance = random.Random(1)
    edges = [0.0, math.inf, LARGEST_SMALL, SMALLEST_LARGE, 1e-10, *(10.0**k for k in range(9, 19))]
    values = [math.nan, *edges, *(math.nextafter(x, to) for x in edges for to in (0, math.inf))]
    for _ in range(count):
        values.append((chance.getrandbits(chance.randint(1, 51)) | 1) / 2**18)
        values.append(chance.uniform(1, 10) * 10.0 ** chance.randint(-12, 18))
        values.append(struct.unpack("d", chance.randbytes(8))[0])
        exponent = chance.randint(10, 15)
        whole = chance.randrange(10**exponent, 11 * 10 ** (exponent - 1))
        values.append(whole + (chance.getrandbits(18 - exponent) | 1) / 2 ** (18 - exponent))
    return values


def awkward_lines(count):
    codes = [0, 10, 37, 0x7F, 0x80, 0xE9, 0x7FF, 0x800, 0x20AC, 0xFFFF, 0x10000, 0x1F431, 0x10FFFF]
    return [
        [],
        [(INT, -(2**63)), (POINTER, None), (BOOL, 1), (INT, 7), (BOOL, 0), (POINTER, None)],
        [(CHAR, code) for code in codes],
        *([(FLOAT, x), (FLOAT, -x)] for x in awkward_floats(count)),
    ]


def script_of(lines):
    builder, printer = Builder(fold=False), Printer()
    console = builder.parameter(CONSOLE)
    for line in lines:
        wires = [(t, None if t.depth else builder.constant(x, SCALARS[t])) for t, x in line]
        console = printer.line(builder, console, wires)
    program = Function(
        PROGRAM, builder.root.close([builder.constant(0), console]), {"public": True}
    )
    return verify(Hypergraph((program, *printer.functions.values()), script=True))


def evaluated(lines):
    texts = [[text_of(() if t.depth else from_number(t, x)) for t, x in line] for line in lines]
    return "".join(" ".join(line) + "\n" for line in texts)


def interpreted(graph):
    out = io.StringIO()
    assert run_script(graph, out, io.StringIO()) == 0
    return out.getvalue()


def test_the_interpreter_prints_what_the_evaluator_does():
    lines = awkward_lines(150)
    assert interpreted(script_of(lines)) == evaluated(lines)


def test_compiled_code_prints_what_the_evaluator_does():
    lines = awkward_lines(15)
    graph = script_of(lines)
    assert interpreted(pipeline.compile_graph(graph).scheduled) == evaluated(lines)
    run = subprocess.run([pipeline.executable(graph, Options())], capture_output=True, check=True)
    assert run.stdout.decode() == evaluated(lines)


@pytest.mark.parametrize(
    ("types", "effects", "helpers"),
    [
        ([], ["write"], []),
        ([INT, POINTER, INT], ["write"], []),
        ([FLOAT, FLOAT], ["call", "call"], ["bril.print_float"]),
        ([INT, INT, BOOL, INT], ["write", "call", "write"], ["bril.print_bool"]),
    ],
)
def test_a_line_takes_few_operations(types, effects, helpers):
    program, *others = script_of([[(each, 1) for each in types]]).functions
    assert [op.name for op in program.body.ops if op.name != "constant"] == effects
    assert [each.name for each in others] == helpers
    assert all(each.attributes == {"prelude": True} for each in others)


def test_the_model_of_printf_writes_a_byte_for_each_character_conversion():
    assert c_format("é%c%c%c%c", [0xC3, 0xA9, 0, 256 + 65]) == "éé\0A"
