"""Each scalar operation means the same to the interpreter and to native code."""

import ctypes
import io
import math
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from clef import targets
from clef.emit.mlir import emit
from clef.emit.syntax import REDUCTION_KINDS, SCALAR_NAMES
from clef.hypergraph.builder import Builder
from clef.hypergraph.graph import Function, Hypergraph
from clef.hypergraph.interpreter import Interpreter
from clef.hypergraph.machine import Memory, storage_dtype
from clef.hypergraph.scalars import (
    COMBINERS,
    FLOAT_PREDICATES,
    INTEGER_PREDICATES,
    LIBRARY_FUNCTIONS,
    SCALAR_OPERATIONS,
    evaluate,
    identity_of,
    normalise,
)
from clef.hypergraph.schedule.lanes import assign_lanes
from clef.hypergraph.schedule.legalise import legalise
from clef.hypergraph.schedule.memory import INDEPENDENT_LOOP, buffer_of, loaded_as
from clef.hypergraph.types import F32, F64, I1, I8, I64, Scalar, Vector
from clef.hypergraph.verifier import verify
from clef.options import Options
from clef.saturate.files import FOLDER
from clef.toolchain import native

APPROXIMATE = {*LIBRARY_FUNCTIONS, "erf", "powf"}
ULPS = 4


def edge_values(type_, few=False):
    if type_.is_float:
        limits = np.finfo(storage_dtype(type_))
        values = [0.0, -0.0, -1.0, 2.5, math.inf, -math.inf, math.nan, limits.max, limits.tiny]
        more = [1.0, -0.5, 0.1, -3.0, 1e-9, 127.5, -128.5, 256.0, 2.0**31, 2.0**63, -(2.0**63)]
        values += [] if few else [*more, 2.0**64, limits.smallest_subnormal]
        return [normalise(type_, float(value)) for value in values]
    top = 1 << type_.bits - 1
    values = [0, 1, -1, 2, -7, type_.bits - 1, type_.bits, top - 1, -top, (1 << 60) + (1 << 36) + 1]
    return list(dict.fromkeys(normalise(type_, value) for value in values))


def converts(name, source, target):
    floats = (
        name in ("extf", "truncf", "fptosi", "fptoui"),
        name in ("extf", "truncf", "sitofp", "uitofp"),
    )
    widths = {"ext": source.bits < target.bits, "tru": source.bits > target.bits}
    return (source.is_float, target.is_float) == floats and widths.get(name[:3], True)


def variants(type_):
    """(name, result, predicate) for everything that applies to operands of a type."""
    for name, operation in SCALAR_OPERATIONS.items():
        match operation.form:
            case "convert":
                yield from ((name, to, None) for to in Scalar if converts(name, type_, to))
            case "compare" if type_.is_float == (name == "cmpf"):
                predicates = FLOAT_PREDICATES if type_.is_float else INTEGER_PREDICATES
                yield from ((name, I1, predicate) for predicate in predicates)
            case form if form in ("select", "float" if type_.is_float else "integer"):
                yield name, type_, None


def mapping(type_, name, result, predicate):
    """A function that applies one operation to `count` elements of its buffers."""
    builder = Builder()
    types = [I1, type_, type_] if name == "select" else [type_] * SCALAR_OPERATIONS[name].arity
    count = builder.parameter(I64)
    *sources, out = (builder.parameter(buffer_of(each)) for each in (*types, result))

    def element(index):
        operands = [
            loaded_as(builder, builder.add("load", [source, index], [source.type.element])[0], each)
            for source, each in zip(sources, types, strict=True)
        ]
        value = builder.scalar(name, *operands, to=result, predicate=predicate)
        value = builder.scalar("extui", value, to=I8) if result is I1 else value
        builder.add("store", [value, out, index])

    builder.counted(count, [], element, INDEPENDENT_LOOP)
    label = f"{name}_{predicate}_{result}"
    return Function(label, builder.root.close([]), {"public": True}), types


def differences(name, rows, actual, expected):
    same = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
    if actual.dtype.kind == "f":
        same |= np.isnan(actual) & np.isnan(expected)
        if name in APPROXIMATE:
            with np.errstate(all="ignore"):
                same |= (abs(actual - expected) <= ULPS * np.spacing(abs(expected))) & (
                    expected != 0
                )
    return [(name, rows[at], actual[at], expected[at]) for at in np.flatnonzero(~same)[:3]]


@pytest.mark.sampled(2)
@pytest.mark.parametrize("realize", ["scalar", "simd"])
@pytest.mark.parametrize("type_", Scalar)
def test_native_code_agrees_on_edge_values(type_, realize, tmp_path):
    cases = [(*variant, *mapping(type_, *variant)) for variant in variants(type_)]
    target = targets.resolve(Options(realize=realize))
    # Sixty-four lanes of a division take LLVM long, and show nothing that sixteen do not.
    target = replace(target, vector_bits=min(target.vector_bits, 16 * max(type_.bits, 8)))
    graph = Hypergraph(tuple(case[3] for case in cases), scheduled=True)
    graph = verify(legalise(assign_lanes(verify(graph), target), target))
    has_lanes = any(isinstance(w.type, Vector) for op in graph.walk() for w in op.outputs)
    assert has_lanes == (realize == "simd")
    native.compile_library(emit(graph), tmp_path / "scalars.so")
    library, wrong = native.load_library(tmp_path / "scalars.so"), []
    interpreter = Interpreter(graph, io.StringIO())
    for name, result, predicate, function, types in cases:
        rows = list(product(*(edge_values(each, few=len(types) > 2) for each in types)))
        dtype = storage_dtype(result)
        expected = np.array([evaluate(name, type_, result, row, predicate) for row in rows], dtype)
        columns = zip(zip(*rows, strict=True), types, strict=True)
        inputs = [np.array(column, storage_dtype(each)) for column, each in columns]
        compiled, legalised = np.zeros_like(expected), np.zeros_like(expected)
        words = [w for a in (*inputs, compiled) for w in (a.ctypes.data, a.ctypes.data, 0, 0, 1)]
        library[function.name](*map(ctypes.c_int64, [len(rows), *words]))
        interpreter.call(function.name, [len(rows), *map(Memory, [*inputs, legalised])])
        wrong += differences(name, rows, compiled, expected)
        wrong += differences(name, rows, legalised, expected)
    assert not wrong, "\n".join(map(str, wrong))


def test_every_operation_is_tried_at_some_type():
    assert {name for type_ in Scalar for name, _, _ in variants(type_)} == {*SCALAR_OPERATIONS}


def test_the_vocabulary_declares_every_operation_and_no_other():
    text = (FOLDER / "vocabulary.egg").read_text()
    scalars = text[text.index("(AddI ") : text.index("(Nil)")]
    declared = dict(re.findall(r"\((\w+) Type ([\w ]+)\)", scalars))
    assert declared == {
        each.constructor: " ".join(["String"] * (each.form == "compare") + ["Term"] * each.arity)
        for each in SCALAR_OPERATIONS.values()
    }


def test_the_emitter_spells_whatever_legalisation_leaves():
    functions = tuple(
        mapping(t, *variant)[0] for t in (I8, I64, F32, F64) for variant in variants(t)
    )
    graph = legalise(Hypergraph(functions, scheduled=True), targets.resolve(Options()))
    left = {op.name for op in graph.walk()} & {*SCALAR_OPERATIONS}
    assert left <= {*SCALAR_NAMES} <= {*SCALAR_OPERATIONS}
    assert {*REDUCTION_KINDS} == COMBINERS


@pytest.mark.parametrize(
    ("name", "type_", "result", "operands", "expected"),
    [
        ("addi", I8, I8, (127, 1), -128),
        ("divsi", I8, I8, (-128, -1), -128),
        ("divsi", I8, I8, (-7, 2), -3),
        ("floordivsi", I8, I8, (-7, 2), -4),
        ("floormodsi", I8, I8, (-7, 2), 1),
        ("remsi", I8, I8, (5, 0), 0),
        ("shli", I8, I8, (1, 8), 0),
        ("shrsi", I8, I8, (-2, -1), -1),
        ("fptosi", F64, I8, (1e9,), 127),
        ("fptoui", F64, I8, (math.nan,), 0),
        ("minimumf", F64, F64, (0.0, -0.0), -0.0),
        ("maximumf", F64, F64, (1.0, math.nan), math.nan),
        ("roundeven", F64, F64, (2.5,), 2.0),
        # Rounding the exact result to a double first would land on a tie, and go down.
        ("fma", F32, F32, (1 + 2.0**-12, 1 + 2.0**-12, 2.0**-80), 1 + 2.0**-11 + 2.0**-23),
    ],
)
def test_stated_meanings(name, type_, result, operands, expected):
    assert repr(evaluate(name, type_, result, operands, None)) == repr(expected)


@pytest.mark.parametrize("type_", Scalar)
def test_identities_change_nothing(type_):
    for name in sorted(name for name in COMBINERS if name.endswith("f") == type_.is_float):
        for value in edge_values(type_):
            combined = evaluate(name, type_, type_, (identity_of(name, type_), value), None)
            assert repr(combined) == repr(value), name
