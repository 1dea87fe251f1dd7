"""Affine forms over integer wires, and questions about them that isl decides."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from clef.hypergraph.graph import Op, Wire


@dataclass(frozen=True, eq=False)
class Affine:
    """A constant plus multiples of atoms. Any hashable value may be an atom."""

    terms: Mapping[Any, int]
    constant: int = 0

    @staticmethod
    def of(atom: object) -> "Affine":
        return Affine({atom: 1})

    def __add__(self, other: "Affine | int") -> "Affine":
        if isinstance(other, int):
            return Affine(self.terms, self.constant + other)
        terms = dict(self.terms)
        for atom, factor in other.terms.items():
            terms[atom] = terms.get(atom, 0) + factor
        return Affine({a: k for a, k in terms.items() if k}, self.constant + other.constant)

    def __mul__(self, factor: int) -> "Affine":
        terms = {atom: k * factor for atom, k in self.terms.items() if factor}
        return Affine(terms, self.constant * factor)

    def __neg__(self) -> "Affine":
        return self * -1

    def __sub__(self, other: "Affine | int") -> "Affine":
        return self + -other


def combine(op: Op, operands: Sequence[Affine]) -> Affine | None:
    """The form of an addition, a subtraction or a product with a constant."""
    left, right = operands
    if op.name == "addi":
        return left + right
    if op.name == "subi":
        return left - right
    if op.name == "muli" and not (left.terms and right.terms):
        return left * right.constant if left.terms else right * left.constant
    return None


def operands_first(wire: Wire, definition: Mapping[Wire, Op], known: Any, names: Any) -> list[Wire]:
    """The wires that `wire` is computed from by the operations `names`, up to `known` ones."""
    order: dict[Wire, None] = {}
    pending = [wire]
    while pending:
        top = pending[-1]
        op = definition.get(top)
        inputs = op.inputs if op and op.name in names and top not in known else ()
        missing = [each for each in inputs if each not in known and each not in order]
        if missing:
            pending.extend(missing)
        else:
            pending.pop()
            if top not in known:
                order[top] = None
    return list(order)


# A formula is a conjunction of clauses; a clause says that one of its forms is at least 0.
type Clause = tuple[Affine, ...]


def equal(left: Affine, right: Affine) -> list[Clause]:
    return [(left - right,), (right - left,)]


def unequal(left: Affine, right: Affine) -> Clause:
    return (left - right - 1, right - left - 1)


def _text(clauses: Iterable[Clause], parameters: Sequence[Any] = ()) -> str:
    names = {atom: f"p{number}" for number, atom in enumerate(parameters)}

    def form(affine: Affine) -> str:
        terms = (f"{k}*{names.setdefault(a, f'x{len(names)}')}" for a, k in affine.terms.items())
        return " + ".join([*terms, str(affine.constant)]) + " >= 0"

    body = " and ".join(f"({' or '.join(map(form, clause)) or 'false'})" for clause in clauses)
    listed = list(names.values())
    outer, inner = ",".join(listed[: len(parameters)]), ",".join(listed[len(parameters) :])
    return f"[{outer}] -> {{ [{inner}] : {body} }}"


def _parse(text: str) -> Any:
    import islpy

    return islpy.Set(text)


@lru_cache(maxsize=4096)
def _is_empty(text: str) -> bool:
    return bool(_parse(text).is_empty())


def satisfiable(clauses: Iterable[Clause]) -> bool:
    return not _is_empty(_text(clauses))


def exclusion(clauses: Iterable[Clause], parameters: Sequence[Any]) -> list[Clause]:
    """A formula over `parameters` alone under which `clauses` have no solution."""
    shadow = _parse(_text(clauses, parameters)).params().remove_divs().coalesce()
    formula = []
    for piece in shadow.get_basic_sets():
        escapes: list[Affine] = []
        for constraint in piece.get_constraints():
            factors = {k: v.to_python() for k, v in constraint.get_coefficients_by_name().items()}
            constant = factors.pop(1, 0)
            form = Affine({parameters[int(k[1:])]: v for k, v in factors.items()}, constant)
            escapes.extend([-form - 1, form - 1] if constraint.is_equality() else [-form - 1])
        formula.append(tuple(escapes))
    return formula
