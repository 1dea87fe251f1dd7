"""How large and how deep input may be. docs/limits.md lists these, and a test keeps it true.

A limit on nesting is low enough for every later stage, and for any native parser, to recurse.
"""

from typing import NamedTuple

from clef.hypergraph.errors import Location, Refusal

_KIB, _MIB = 1 << 10, 1 << 20


class Limit(NamedTuple):
    most: int
    excess: str  # what passing it means, with `{}` for the value

    def __str__(self) -> str:
        return self.excess.format(f"{self.most:,}")

    def refusal(self, location: Location | None) -> Refusal:
        return Refusal(str(self), location)

    def require(self, amount: int, location: Location | None) -> None:
        if amount > self.most:
            raise self.refusal(location)


def _size(most: int, kind: str) -> Limit:
    return Limit(most, f"the file is over the limit of {{}} bytes for {kind}")


SOURCE_BYTES = _size(16 * _MIB, "a program's source")
MLIR_BYTES = _size(64 * _MIB, "MLIR")
BRIL_JSON_BYTES = _size(128 * _MIB, "Bril's JSON")
OUTPUT_BYTES = _size(128 * _MIB, "an expected output")
GRAPH_BYTES = _size(1024 * _MIB, "a stored graph")
REPORT_BYTES = _size(256 * _MIB, "a report")
RULES_BYTES = _size(4 * _MIB, "rules")
DESCRIPTION_BYTES = _size(256 * _KIB, "a description")

# pydantic's parser has this limit built in.
DATA_NESTING = Limit(200, "the data is nested too deeply: more than {} levels")
REGION_NESTING = Limit(50_000, "regions are nested more than {} deep")
# As in NumPy, which the interpreter keeps its arrays in.
AXES = Limit(64, "an array has more than {} axes")

TARGET_BASES = Limit(20, "the chain of bases is longer than {}; is there a cycle?")

CLEF_NESTING = Limit(1000, "this is nested more than {} deep")
CLEF_CHAIN = Limit(20_000, "this chain has more than {} links")
# Each is a branch within the one before, and the passes take time quadratic in that depth.
CLEF_ARMS = Limit(2500, "this has more than {} arms")

BRIL_POINTERS = Limit(32, "pointer types are nested more than {} deep")
BRIL_LOOPS = Limit(100, "loops are nested more than {} deep")

INPLA_OPERATORS = Limit(500, "operators are nested over {} deep")
INPLA_CONDITIONS = Limit(100, "conditions are nested over {} deep")
INPLA_FILES = Limit(500, "the program uses more than {} files")
HVM_NUMBER = Limit(1000, "this number has more than {} characters")

MLIR_NESTING = Limit(400, "brackets nest more than {} deep")
MLIR_EXPANSION = Limit(MLIR_BYTES.most, "with its aliases written out, this is over {} bytes")
MLIR_OPERATORS = Limit(1000, "this expression has more than {} operators")
MLIR_NUMBER = Limit(5000, "this number has more than {} digits")

EGG_NESTING = Limit(200, "nesting deeper than {} is not supported")
EGG_INCLUDES = Limit(100, "more than {} includes; is there a cycle?")
EGG_SCOPES = Limit(10_000, "more than {} open scopes are not supported")
ARI_NESTING = Limit(1000, "a term is nested more than {} deep")
