"""Text that would crash MLIR's own library, or keep it busy, is refused or left as it is."""

import os
import signal

import pytest

from clef.frontends.mlir import reading
from clef.frontends.mlir.bounds import require_within_limits
from clef.frontends.mlir.forking import in_fork
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.inputs import Text
from clef.hypergraph.limits import MLIR_EXPANSION, MLIR_NESTING

TYPO = """func.func @f(%a: tensor<2x2xf32>) {
  %b = linalg.transpose ins(%a : tensor<2x2xf32>) outs(%a : tensor<2x2xf32>) permutation = 1, 0]
  return
}"""


def test_an_error_on_which_the_parser_then_crashes_has_its_place():
    with pytest.raises(Refusal, match=r"^a:2:91: expected '\['"):
        reading.read(TYPO, "a")


def test_a_crash_is_a_refusal():
    with pytest.raises(Refusal, match=r"^a: .*crashed.*Killed"):
        in_fork(lambda _: os.kill(os.getpid(), signal.SIGKILL), Location("a"))


def test_a_fault_of_ours_is_no_refusal():
    with pytest.raises(ZeroDivisionError):
        in_fork(lambda _: 1 / 0, Location("a"))


@pytest.mark.parametrize("twice", ["[{0}, {0}]", "loc(callsite({0} at {0}))"])
def test_aliases_that_double_are_refused(twice):
    text = '#a0 = loc("a":1:1)\n' + "".join(
        f"#a{k + 1} = {twice.format(f'#a{k}')}\n" for k in range(60)
    )
    with pytest.raises(Refusal, match=rf"^a:2\d:\d+: {MLIR_EXPANSION}"):
        reading.read(text, "a")


def test_uses_before_a_definition_count():
    text = "loc(#a)\n" * 100 + f'#a = loc("{"x" * 1_000_000}")\n'
    with pytest.raises(Refusal, match=f"^a:67:5: {MLIR_EXPANSION}"):
        require_within_limits(Text("a", text))


def test_length_is_not_depth():
    constraints = ", ".join(["i - 1 <= 9", "i >= 0"] * 1000)
    numbers, prose = ", ".join(["-1"] * 2000), "(-" * 2000
    attributes = f'a = affine_set<(i) : ({constraints})>, b = [{numbers}], c = "{prose}"'
    root, _ = reading.read(f'"own.op"() {{{attributes}}} : () -> () // {prose}', "a")
    assert [op.name for op in root.walk()] == ["builtin.module", "own.op"]


@pytest.mark.parametrize(("exits", "dialect"), [(5, "scf"), (MLIR_NESTING.most + 10, "cf")])
def test_jumps_stay_if_their_structure_would_be_too_deep(exits, dialect):
    blocks = (
        f'^b{k}: "own.op"() : () -> ()\ncf.cond_br %c, ^end, ^b{k + 1}\n' for k in range(exits)
    )
    body = f"cf.br ^b0\n{''.join(blocks)}^b{exits}: cf.br ^end\n^end: return"
    root, _ = reading.read(f"func.func @f(%c: i1) {{ {body} }}", "a")
    assert {op.dialect for op in root.walk()} & {"cf", "scf"} == {dialect}
