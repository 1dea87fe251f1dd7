"""What z3 is told of each operation is what the interpreter and egglog compute."""

import math
from itertools import product

import pytest
import z3
from egglog import bindings

from clef.hypergraph.scalars import (
    FLOAT_PREDICATES,
    INTEGER_PREDICATES,
    LIBRARY_FUNCTIONS,
    SCALAR_OPERATIONS,
    converts,
    evaluate,
    normalise,
)
from clef.hypergraph.types import I1, Scalar
from clef.proofs.soundness import language
from clef.proofs.soundness.arithmetic import Ieee
from clef.proofs.soundness.primitives import compute, number
from clef.proofs.syntax import call, show
from clef.saturate.examiner import text_of
from clef.saturate.files import bundled_files
from tests.proofs.proving import stated

UNKNOWN = {*LIBRARY_FUNCTIONS, "erf", "powf", "remf"}


def edges(type_):
    top = 1 << type_.bits - 1
    floats = [0.0, -0.0, 2.5, -1.5, 0.1, 3e38, 2.0**63, -129.0, math.inf, math.nan]
    values = floats if type_.is_float else [0, 1, -1, 3, -7, type_.bits, top - 1, -top]
    return list({repr(n := normalise(type_, each)): n for each in values}.values())


def signatures(name):
    form, arity = SCALAR_OPERATIONS[name].form, SCALAR_OPERATIONS[name].arity
    for type_ in Scalar:
        if form == "convert":
            yield from (([type_], to, "") for to in Scalar if converts(name, type_, to))
        elif form == "select":
            yield [I1, type_, type_], type_, ""
        elif form == "compare" and type_.is_float == (name == "cmpf"):
            predicates = FLOAT_PREDICATES if type_.is_float else INTEGER_PREDICATES
            yield from (([type_] * 2, I1, each) for each in predicates)
        elif form == ("float" if type_.is_float else "integer"):
            yield [type_] * arity, type_, ""


@pytest.mark.parametrize("name", sorted(SCALAR_OPERATIONS.keys() - UNKNOWN))
def test_an_operation_agrees_with_the_interpreter(name):
    model, checked = Ieee(), 0
    for operands, result, predicate in signatures(name):
        constants = [[(v, model.constant(each, v)) for v in edges(each)] for each in operands]
        every = list(product(*constants))
        for pairs in every[:: 7 if len(every) > 100 or name == "ipowi" else 1]:
            values, formulas = zip(*pairs, strict=True)
            if name == "copysign" and math.isnan(values[1]):
                continue
            found = number(model.apply(name, operands[-1], result, formulas, predicate))
            assert repr(found) == repr(evaluate(name, operands[-1], result, values, predicate)), (
                pairs
            )
            checked += 1
    assert checked


@pytest.mark.parametrize("name", sorted(UNKNOWN))
def test_nothing_is_assumed_of_a_library_function(name):
    model, type_ = Ieee(), Scalar.F64
    ones = [model.constant(type_, 1.0)] * SCALAR_OPERATIONS[name].arity
    assert z3.Solver().check(model.apply(name, type_, type_, ones, "") == ones[0] * 77) == z3.sat


def test_the_prover_knows_the_whole_vocabulary():
    declared = text_of(bundled_files()[:1], ()).declarations
    names = {name for name, each in declared.items() if each.kind != "primitive"}
    assert names - {each.fact.head for each in stated()} == language.TERMS | language.FACTS


INTEGERS = [0, 1, -1, 5, -7, 63, 64, 2**32, 2**63 - 1, -(2**63)]
FLOATS = [0.0, 1.5, -2.0, 1e308, -1e300, math.inf, math.nan]
ORDERS = ["<", ">", "<=", ">=", "!="]


@pytest.mark.parametrize(
    ("head", "operands"),
    [
        *((h, [INTEGERS] * 2) for h in [*"+-*/%&|^", "<<", ">>", "min", "max", "bool-<", *ORDERS]),
        *((head, [INTEGERS]) for head in ("not-i64", "abs", "log2", "to-f64")),
        *((head, [FLOATS] * 2) for head in [*"+-*/", "min", "max", *ORDERS]),
        *((head, [FLOATS]) for head in ("neg", "abs", "sqrt", "to-i64")),
    ],
    ids=lambda each: each if isinstance(each, str) else type(each[0][0]).__name__,
)
def test_a_primitive_agrees_with_egglog(head, operands):
    egraph = bindings.EGraph()

    def holds(text):
        try:
            egraph.parse_and_run_program(f"(check {text.replace('nan', 'NaN')})")
        except bindings.EggSmolError as error:
            assert "Check failed" in error.context
            return False
        return True

    for values in product(*operands):
        expression = call(head, *values)
        found = compute(expression)
        if found is None or head in ORDERS:
            assert holds(f"(= r {show(expression)})") == (found is not None), expression
        else:
            assert holds(f"(= {show(found)} {show(expression)})"), expression
