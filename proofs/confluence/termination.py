"""Termination, by removing the rules that some order decreases."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from clef.proofs.confluence.budget import Budget
from clef.proofs.confluence.caps import Caps, may_match
from clef.proofs.confluence.formulas import Formulas, Truth, solve
from clef.proofs.confluence.orders import Interpretation, KnuthBendixOrder, Order, PathOrder
from clef.proofs.confluence.rewriting import Rewriter
from clef.proofs.confluence.systems import Rule, Rules, names, symbols_of
from clef.proofs.confluence.terms import apply, match, signature, subterms

type _Family = Callable[[Formulas, Mapping[str, int]], Order]
type _Removal = tuple[list[Rule], str]

# Each with the least effort at which it is tried.
FAMILIES: tuple[tuple[int, _Family], ...] = (
    (1, PathOrder),
    (1, KnuthBendixOrder),
    (1, Interpretation),
    (1, partial(Interpretation, products=True)),
    (2, partial(Interpretation, dimension=2, bound=1)),
    (8, partial(Interpretation, dimension=2, bound=3)),
    (8, partial(Interpretation, dimension=3, bound=1)),
)
LOOP_SEARCH_BREADTH = 12


def terminates(
    rules: Rules, budget: Budget, relative_to: Rules = (), use_solver: bool = True
) -> tuple[str, ...] | None:
    """Evidence that no reduction has infinitely many steps by `rules`. Guards are ignored."""
    if any(rule.left.is_variable or rule.invented for rule in rules):
        return None
    strict, weak, evidence = list(rules), list(relative_to), list[str]()
    while strict:
        removal = _by_size(strict + weak) or budget.attempt(_by_guess, strict + weak, budget)
        if not removal and use_solver and not loops(strict, budget, weak):
            removal = _by_solver(strict + weak, budget)
            if not removal and not weak:
                rest = budget.attempt(_by_dependency_pairs, strict, budget)
                return None if rest is None else (*evidence, *rest)
        if not removal:
            return None
        evidence.append(f"{names(removal[0])}: decreasing in {removal[1]}")
        removed = set(removal[0])
        strict, weak = ([rule for rule in part if rule not in removed] for part in (strict, weak))
    return tuple(evidence)


def _by_size(rules: Rules) -> _Removal | None:
    if any(rule.duplicates or rule.right.size > rule.left.size for rule in rules):
        return None
    shrinking = [rule for rule in rules if rule.right.size < rule.left.size]
    return (shrinking, "size") if shrinking else None


def _by_guess(rules: Rules, budget: Budget) -> _Removal | None:
    """A symbol goes above those that its rules bring in, and every weight is 1."""
    symbols = symbols_of(rules)
    below: dict[str, set[str]] = {name: set() for name in symbols}
    for rule in rules:
        if not rule.left.is_variable:
            new = signature([rule.right]).keys() - signature([rule.left]).keys()
            below[rule.left.symbol] |= new | ({rule.right.symbol} & symbols.keys())
    rank = dict.fromkeys(symbols, 0)
    for _ in symbols:
        budget.spend(len(symbols) // 4)
        before = rank
        rank = {f: max((before[g] + 1 for g in below[f] - {f}), default=0) for f in symbols}
        if rank == before:
            break
    values = {f"rank {name}": rank[name] for name in symbols}
    values |= {f"weight {name}": 1 for name in symbols}
    for family in (KnuthBendixOrder, PathOrder):
        order = family(Formulas(budget, values), symbols)
        if order.admissible() and all(order.strictly(rule.left, rule.right) for rule in rules):
            return list(rules), order.describe()
    return None


def loops(rules: Rules, budget: Budget, relative_to: Rules = ()) -> bool:
    """Whether a short search finds a rule that leads to its own redex. It spares longer ones."""
    rewriter = Rewriter([*rules, *relative_to], budget)

    def recurs(rule: Rule, breadth: int) -> bool:
        for reduct in rewriter.reach(rule.right, breadth).parents:
            budget.spend(1 + reduct.size // 4)
            if any(match(rule.left, each) is not None for each in subterms(reduct)):
                return True
        return False

    searches = (recurs(rule, breadth) for breadth in (1, LOOP_SEARCH_BREADTH) for rule in rules)
    return bool(budget.attempt(any, searches))


def _by_solver(decreasing: Rules, budget: Budget, others: Rules | None = None) -> _Removal | None:
    """With `others`, the rules are dependency pairs, which step only at the root."""
    rules = [*decreasing, *(others or ())]
    symbols = symbols_of(rules)

    def encode(family: _Family, formulas: Formulas) -> Truth:
        order = family(formulas, symbols)
        is_monotone_enough = others is not None and isinstance(order, Interpretation)
        return formulas.all(
            [
                is_monotone_enough or order.admissible(),
                formulas.all(order.weakly(rule.left, rule.right) for rule in rules),
                formulas.any(order.strictly(rule.left, rule.right) for rule in decreasing),
            ]
        )

    def search(family: _Family) -> _Removal | None:
        if not (answer := solve(partial(encode, family), budget)):
            return None
        order = family(answer, symbols)
        removed = [rule for rule in decreasing if order.strictly(rule.left, rule.right)]
        return removed, order.describe()

    families = (family for effort, family in FAMILIES if effort <= budget.effort)
    return next(filter(None, (budget.attempt(search, family) for family in families)), None)


def _by_dependency_pairs(rules: Rules, budget: Budget) -> list[str] | None:
    """Arts and Giesl: no cycle of calls between defined symbols can be followed for ever."""
    rewriter = Rewriter(rules, budget)
    pairs = [
        Rule(
            f"call {count} of {rule.name}",
            # No symbol of a file has a semicolon outside quotes.
            apply(f"{rule.left.symbol};", rule.left.arguments),
            apply(f"{call.symbol};", call.arguments),
        )
        for rule in rules
        for count, call in enumerate(filter(rewriter.rules_for, subterms(rule.right)), 1)
        if call is rule.left or call not in subterms(rule.left)
    ]
    evidence = [f"{names(rules)}: by the cycles of their dependency pairs"]
    cycles = list(_cycles(pairs, rewriter))
    while cycles:
        cycle = cycles.pop()
        if not (removal := _by_solver(cycle, budget, rules)):
            return None
        evidence.append(f"{names(removal[0])}: decreasing in {removal[1]}")
        cycles += _cycles([pair for pair in cycle if pair not in removal[0]], rewriter)
    return evidence


def _cycles(pairs: Rules, rewriter: Rewriter) -> Iterator[list[Rule]]:
    import networkx

    caps = Caps(rewriter.rules, rewriter.budget)
    graph: networkx.DiGraph[int] = networkx.DiGraph()
    for first, pair in enumerate(pairs):
        rewriter.budget.spend(len(pairs))
        cap = caps.of_instances(pair.right)
        graph.add_edges_from(
            (first, second) for second, other in enumerate(pairs) if may_match(other.left, cap)
        )
    for component in sorted(map(sorted, networkx.strongly_connected_components(graph))):
        if len(component) > 1 or graph.has_edge(component[0], component[0]):
            yield [pairs[index] for index in component]
