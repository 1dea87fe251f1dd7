"""The vocabulary's terms and facts, as the prover sorts them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from clef.hypergraph.scalars import Number, normalise
from clef.hypergraph.terms import OPERATION_OF, constant_node
from clef.hypergraph.types import I64, Scalar, Type
from clef.proofs.soundness.unification import unnamed
from clef.proofs.syntax import Call, Expression, Variable, call, show

TYPES = {scalar.name: scalar for scalar in Scalar}
CONSTANTS = frozenset({"Int", "Float", "FloatBits"})
ARRAY_TERMS = frozenset({"Tabulate", "Update", "Scatter", "Contract"})
# The terms that z3 is given. Reductions, writes, products and regions are tested.
SOLVED = frozenset(
    {*TYPES, *CONSTANTS, *OPERATION_OF, "Undefined", "Nil", "Cons", "Idx", "Extent"}
    | {"Index", "Gather", "Tabulate", "Apply", "Inside"}
)
TERMS = SOLVED | ARRAY_TERMS | {"Reduce", "Param", "Out", "Opaque", "Result", "Delay"}

ROWS = frozenset({"For", "Repeat", "Branch", "Slots", "Slot", "Arms"})
LOOP_FACTS = frozenset({"Disjoint", "Accumulates", "Uncarried", "Independent", "Dense"})
REGION_FACTS = ROWS | LOOP_FACTS
TYPE_FACTS = frozenset({"Width", "Regroups", "FastMath"})
# These guide cost and schedules, and say nothing about values.
HINTS = frozenset(
    {"Fresh", "Confluent", "Terminating", "Invariant", "Encloses", "Unread", "Retimes"}
    | {"Callee", "ProgramSize", "Countable", "Inline", "Count", "Brief", "LongChain", "Reorder"}
    | {"Awaits", "Starts", "Immediate", "Nested", "Receives", "Returns", "Splice", "Transfer"}
    | {"RuleSystem", "Copies", "Affine", "Certified", "Recurses", "Pure"}
    | {"MayCopy", "CopiesBelow", "FireTogether"}
    | {"Takes", "Forced", "Unforced", "SiteCost", "Priced", "Alternative"}
    | {"OnTiles", "Readers", "StreamsTo", "ReadersBelow", "Colocated", "Members", "Member"}
    | {"Resources", "Capacity", "Demands", "Boundary", "DemandBelow", "FitsBelow"}
    | {"Exceeds", "Feasible"}
)
FACTS = REGION_FACTS | TYPE_FACTS | HINTS

# What only a `; means` comment may use: the sorts of the arguments.
NOTIONS = {"value": ("Term",), "float-value": ("Term",), "invariant": ("i64", "Term")}
# The prover's own claims: a term is `safe` to run anywhere; one that is only `made` has a type;
# arithmetic `computes`. A rule that `frees` what an `Inside` held is wrong wherever it matches.
CLAIMS = frozenset({"union", "safe", "made", "computes", "frees"})

# For each term that binds indices: which argument is its space, and which stand inside it.
BINDERS = {
    "Tabulate": (0, (1,)),
    "Apply": (0, (1,)),
    "Reduce": (2, (4,)),
    "Update": (1, (2, 3)),
    "Scatter": (1, (2, 3)),
}


class Table(NamedTuple):
    """An array. In an instance of a rule it is a literal."""

    element: Scalar
    shape: tuple[int, ...]
    cells: Mapping[tuple[int, ...], Number]
    origin: tuple[int, int] | None = None  # the loop and slot of which it is a version

    def __str__(self) -> str:
        def part(at: tuple[int, ...]) -> str:
            if len(at) == len(self.shape):
                return repr(self.cells[at])
            return f"[{', '.join(part((*at, k)) for k in range(self.shape[len(at)]))}]"

        return part(()) if self.cells else f"an empty array of shape {self.shape}"


class RegionTerms(NamedTuple):
    kind: str  # "For", "Repeat" or "Branch"
    header: Expression
    slots: tuple[tuple[Expression, Expression], ...]
    types: tuple[Type, ...]

    @property
    def extent(self) -> Expression:
        return self.header.arguments[1] if self.kind == "For" else None

    @property
    def terms(self) -> list[Expression]:
        return [self.header, *(term for slot in self.slots for term in slot)]


def is_call(expression: Expression, *heads: str) -> bool:
    return isinstance(expression, Call) and expression.head in heads


def is_term(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.head in TERMS


def is_value(expression: Expression, sorts: Mapping[Variable, str]) -> bool:
    """Whether it has the sort `Term`, as a pattern, a variable or an instance's array."""
    if isinstance(expression, Variable):
        return sorts.get(expression) == "Term"
    return isinstance(expression, Table) or (is_term(expression) and expression.head not in TYPES)


def is_arithmetic(expression: Expression) -> bool:
    """Whether it applies one of egglog's primitives."""
    return isinstance(expression, Call) and not any(
        expression.head in known for known in (TERMS, FACTS, NOTIONS, CLAIMS)
    )


def members(listed: Expression) -> Iterator[Expression]:
    while is_call(listed, "Cons", "Inside"):
        if listed.head == "Cons":
            yield listed.arguments[0]
        listed = listed.arguments[1]


def type_term(scalar: Scalar) -> Call:
    return Call(scalar.name)


def undefined(term: Call) -> Variable:
    """All that is `Undefined` at one type is one class, so it is one value that nobody knows."""
    return unnamed(show(term))


def constant(scalar: Scalar, value: Number) -> Call:
    head, (_, literal), _ = constant_node(scalar, normalise(scalar, value))
    return call(head, type_term(scalar), literal)


def index_as(scalar: Scalar, index: Call) -> Call:
    conversion = "SIToFP" if scalar.is_float else "TruncI"
    return index if scalar is I64 else call(conversion, type_term(scalar), index)
