"""What each variable of a rule may vary with: any index or loop that the rule does not rule out.

Programs keep two conventions, and so the prover may too. A term never binds an index that is also
free in it. And no array or extent varies with a dense index, though it may with a loop's.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import networkx as nx

from clef.hypergraph.terms import FIRST_REGION
from clef.hypergraph.types import Array, Type
from clef.proofs.soundness.language import ARRAY_TERMS, BINDERS, RegionTerms, members
from clef.proofs.soundness.numbering import MismatchError
from clef.proofs.soundness.unification import unnamed
from clef.proofs.syntax import Call, Expression, Variable, calls, variables

# For each binder, the extent of its index; None for a loop that has no index.
type Scope = dict[int, Expression]


class Scopes:
    def __init__(
        self, types: Mapping[Variable, Type], regions: Mapping[int, RegionTerms], dense: set[int]
    ) -> None:
        """`dense` holds the binders that cannot be a loop's."""
        self._types, self._regions, self._dense = types, regions, frozenset(dense)
        self._inside: dict[Variable, Scope] = defaultdict(dict)
        self._barred: dict[Variable, set[int]] = defaultdict(set)
        self._free: Scope = {}
        self._entered: list[int] = []

    def of(self, premises: Sequence[Expression], claim: Call) -> dict[Variable, Scope]:
        inner = [term for each in self._regions.values() for term in each.terms]
        binders = {
            each.arguments[0]: None
            for each in calls(*premises, *inner, claim)
            if each.head in ("Idx", "invariant")
        }
        loops = {number for number, each in self._regions.items() if each.kind != "Branch"}
        nested = _outs(*inner)
        # A region may stand inside a loop whose results the rule does not speak of.
        around = loops - _outs(*premises, *inner, claim)
        for region in sorted(self._regions.keys() - nested):
            outer = {loop for loop in around if loop < region or region not in around}
            self._region(region, {}, frozenset([*binders, *loops]) - outer)
        for premise in premises:
            self._walk(premise, {}, frozenset(_outs(premise)))
        for loop in loops:
            self._free[loop] = self._regions[loop].extent
        unknown = {
            binder: unnamed(f"extent of the index {binder} around the rule")
            for binder in sorted(binders.keys() - self._free.keys())
        }
        self._free |= unknown
        return {**self._acyclic(), **{extent: {} for extent in unknown.values()}}

    def _acyclic(self) -> dict[Variable, Scope]:
        """An extent may not rest on its own index, even through other variables."""
        needs: nx.DiGraph[Variable] = nx.DiGraph()
        scopes: dict[Variable, Scope] = {}
        for variable in self._types:
            scopes[variable] = {}
            needs.add_node(variable)
            for binder, extent in sorted((self._free | self._inside[variable]).items()):
                needed = set(variables(extent))
                cyclic = needed & (nx.ancestors(needs, variable) | {variable})
                if binder not in self._barred[variable] and not cyclic:
                    scopes[variable][binder] = extent
                    needs.add_edges_from((variable, each) for each in needed)
        return scopes

    def _walk(self, term: Expression, bound: Scope, barred: frozenset[int]) -> None:
        match term:
            case Variable() if term in self._types:
                self._inside[term] = bound | self._inside[term]
                is_array = isinstance(self._types[term], Array)
                self._barred[term] |= barred | self._dense if is_array else barred
            case Call("Idx", (binder, extent)):
                if binder not in bound:
                    self._free.setdefault(binder, extent)
                self._walk(extent, bound, barred | self._dense | {binder})
            case Call("Out", (region, _)) if self._entered:
                self._region(region, bound, barred)
            case Call("invariant", (binder, Variable() as variable)):
                self._walk(variable, bound, barred | {binder})
            case Call(head, arguments):
                barred |= self._dense if head in ARRAY_TERMS else set()
                if head in BINDERS:
                    self._binder(term, bound, barred)
                for argument in () if head in BINDERS else arguments:
                    self._walk(argument, bound, barred)

    def _binder(self, term: Call, bound: Scope, barred: frozenset[int]) -> None:
        at, inside = BINDERS[term.head]
        space = dict(index.arguments for index in members(term.arguments[at]))
        for position, argument in enumerate(term.arguments):
            if position in inside:
                self._walk(argument, bound | space, barred.difference(space))
            elif position == at:
                for extent in space.values():
                    self._walk(extent, bound, barred.union(space, self._dense))
            else:
                # The coordinates of an `Apply` are the reader's, and have its indices.
                self._walk(argument, bound, barred if term.head == "Apply" else barred.union(space))

    def _region(self, number: int, bound: Scope, barred: frozenset[int]) -> None:
        if number in self._entered:
            raise MismatchError
        kind, header, slots, _ = self._regions[number]
        self._entered.append(number)
        extent = self._regions[number].extent
        outside, inside = (bound, barred | {number}), (bound | {number: extent}, barred - {number})
        if kind == "Branch":
            inside = outside
        self._walk(extent or header, *(outside if kind == "For" else inside))
        for first, second in slots:
            self._walk(first, *outside)
            self._walk(second, *inside)
        self._entered.pop()


def dense_binders(*expressions: Expression) -> set[int]:
    """The binders that a rule gives by number, which can only be those of dense indices."""
    numbers = (each.arguments[0] for each in calls(*expressions) if each.head == "Idx")
    return {each for each in numbers if isinstance(each, int) and each < FIRST_REGION}


def _outs(*expressions: Expression) -> set[int]:
    return {each.arguments[0] for each in calls(*expressions) if each.head == "Out"}
