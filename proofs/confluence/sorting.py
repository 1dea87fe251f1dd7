"""The finest sorts that rules respect.

A system is confluent if it is so on the terms of any such sorting (Aoto and Toyama). This includes
Toyama's theorem on disjoint signatures.
"""

from collections.abc import Hashable

from clef.proofs.confluence.systems import Rule, Rules, symbols_of
from clef.proofs.confluence.terms import Term, subterms, variables


class Sorting:
    def __init__(self, rules: Rules) -> None:
        import networkx

        self._rules = rules
        sorts: networkx.utils.UnionFind[Hashable] = networkx.utils.UnionFind()
        for number, rule in enumerate(rules):
            sorts.union(_place(rule.left, number), _place(rule.right, number))
            for term in (*subterms(rule.left), *subterms(rule.right)):
                for index, argument in enumerate(term.arguments):
                    sorts.union((term.symbol, index), _place(argument, number))
        contains: networkx.DiGraph[Hashable] = networkx.DiGraph()
        for symbol, arity in symbols_of(rules).items():
            contains.add_node(sorts[symbol])
            contains.add_edges_from((sorts[symbol], sorts[symbol, n]) for n in range(arity))
        self._sorts = sorts
        # For each sort, the rules that apply somewhere in its terms.
        self._within: dict[Hashable, frozenset[int]] = {}
        roots = [sorts[rule.left.symbol] for rule in rules]
        for sort in contains:
            inside = {sort} | networkx.descendants(contains, sort)
            self._within[sort] = frozenset(n for n, root in enumerate(roots) if root in inside)

    def components(self) -> list[list[Rule]]:
        """The largest sets of rules that one well-sorted term can bring together."""
        parts = set(self._within.values())
        largest = (sorted(part) for part in parts if not any(part < other for other in parts))
        return [[self._rules[number] for number in part] for part in sorted(largest)]

    def repeats_only_inert(self, number: int, side: Term) -> bool:
        """Whether no rule can rewrite within a variable that this side of a rule repeats.

        The rule then stands for its instances at those variables, and they are linear.
        """
        repeated = (name for name, count in variables(side).items() if count > 1)
        return not any(self._within[self._sorts[_place(name, number)]] for name in repeated)


def _place(term: Term, number: int) -> Hashable:
    return (number, term.symbol) if term.is_variable else term.symbol
