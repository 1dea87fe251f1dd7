"""Whether two ways to reduce one active pair give the same net.

They are two rules, or one rule with the pair's agents in either order. Most are the same as they
stand, and z3 is asked only about the rest.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from clef.hypergraph import nets
from clef.hypergraph.nets import NUMBER, Agent, Clause, Connection, Number, Rule, Side, Symbol, Term
from clef.proofs.net_wiring import Shape, shape_of

_COMMUTATIVE = frozenset(
    ["addi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui", "addf", "mulf"]
)
_SYMMETRIC_PREDICATES = ("eq", "ne", "oeq", "une")
_DEEPEST_SHOWN = 12


class Difference(NamedTuple):
    """Two ways that are not known to agree. A witness is the pair, and two normal forms of it."""

    witness: tuple[str, str, str] | None = None


def attributes_of(side: Side) -> list[str]:
    return [name for name in side.names if side.symbol is NUMBER or name in side.attributes]


def difference(one: Rule, other: Rule, first: Symbol, second: Symbol) -> Difference | None:
    """If `one` is `other`, it is taken both ways round."""
    pair = _side(first, "a"), _side(second, "b")
    ways = (
        _Way(one, *(pair if one.left.symbol is first else pair[::-1])),
        _Way(other, *(pair if other.left.symbol is first and other is not one else pair[::-1])),
    )
    # One of them would wait for a number where the other goes ahead.
    if ways[0].attributes != ways[1].attributes:
        return Difference()
    comparison = _Comparison(pair, ways)
    return None if comparison.is_alike() else comparison.decide()


def _side(symbol: Symbol, letter: str) -> Side:
    count = 1 if symbol is NUMBER else symbol.arity
    return Side(symbol, tuple(f"{letter}{at + 1}" for at in range(count)))


def _term(side: Side) -> Term:
    assert side.symbol
    if side.symbol is NUMBER:
        return Number(nets.Attribute(side.names[0]))
    return Agent(side.symbol, side.names)


class _Way:
    """A rule, with the pair's own names for the ports."""

    def __init__(self, rule: Rule, left: Side, right: Side) -> None:
        self.rule = rule
        self._terms: dict[str, Term] = {}
        self.numbers: dict[str, str] = {}
        for pattern, side in (rule.left, left), (rule.right, right):
            if pattern.symbol:
                renaming = dict(zip(pattern.names, side.names, strict=True))
                self.numbers |= {name: renaming.pop(name) for name in attributes_of(pattern)}
                self._terms |= renaming
            elif side.symbol is NUMBER:
                self.numbers[pattern.names[0]] = side.names[0]
                self._terms[pattern.names[0]] = _term(side._replace(names=pattern.names))
            else:
                self._terms[pattern.names[0]] = _term(side)
        self.attributes = sorted(self.numbers.values())

    def net(self, clause: Clause | None) -> list[Connection] | None:
        """None if the run fails."""
        if clause is None or isinstance(clause.connections, nets.Fault):
            return None
        return [(self._renamed(a), self._renamed(b)) for a, b in clause.connections]

    def _renamed(self, root: Term) -> Term:
        done: list[Term] = []
        for term in reversed([*nets.subterms(root)]):
            if isinstance(term, Agent):
                term = Agent(term.symbol, tuple(done.pop() for _ in term.ports))
            done.append(self._terms.get(term, f"{term}'") if isinstance(term, str) else term)
        return done[0]


type _Valuation = Callable[[nets.Expression], int]


class _Comparison:
    def __init__(self, pair: tuple[Side, Side], ways: tuple[_Way, _Way]) -> None:
        self._pair, self._ways = pair, ways
        self._free = [n for side in pair for n in side.names if n not in ways[0].attributes]
        self._known: dict[Hashable, int] = {}

    def is_alike(self) -> bool:
        one, other = ([self._form(way, each) for each in way.rule.clauses] for way in self._ways)
        return one == other

    def decide(self) -> Difference | None:
        from clef.proofs import net_guards as guards

        encoder = guards.Encoder()
        unknowns = {name: guards.unknown(name) for name in self._ways[0].attributes}
        listed = [
            [*encoder.cases(way.rule, {own: unknowns[name] for own, name in way.numbers.items()})]
            for way in self._ways
        ]

        def concretely(model: object, values: guards.Values, expression: nets.Expression) -> int:
            return guards.value_in(model, encoder.value(expression, values))

        found = None
        for cases in product(*listed):
            results = [way.net(case.clause) for way, case in zip(self._ways, cases, strict=True)]
            one, other = (self._shape(result, lambda _: 0) for result in results)
            conditions = [case.condition for case in cases]
            if one.form == other.form:
                conditions.append(guards.differences(encoder, cases, [one.numbers, other.numbers]))
            is_impossible, model = guards.solve(conditions, [*unknowns.values()])
            if is_impossible:
                continue
            found = Difference()
            if model is not None and encoder.is_exact:
                scopes = unknowns, *(case.values for case in cases)
                valuations = [partial(concretely, model, values) for values in scopes]
                if witness := self._witness(results, valuations):
                    return Difference(witness)
        return found

    def _witness(
        self, results: Sequence[list[Connection] | None], valuations: Sequence[_Valuation]
    ) -> tuple[str, str, str] | None:
        """Results that have active pairs of their own might still come together."""
        one, other = map(self._shape, results, valuations[1:])
        if one.form == other.form or not (one.is_normal and other.is_normal):
            return None
        left, right = (self._with_numbers(side) for side in self._pair)
        pair, first, second = map(_shown, [[(left, right)], *results], valuations)
        return pair, first, second

    def _with_numbers(self, side: Side) -> Term:
        if isinstance(term := _term(side), Agent):
            ports = (n if n in self._free else Number(nets.Attribute(n)) for n in side.names)
            return Agent(term.symbol, (*ports,))
        return term

    def _shape(self, net: list[Connection] | None, valuation: _Valuation) -> Shape:
        def label(node: Agent | Number) -> int:
            return self._name(node.symbol if isinstance(node, Agent) else valuation(node.value))

        return Shape((), [], True) if net is None else shape_of(net, self._free, label)

    def _form(self, way: _Way, clause: Clause) -> Hashable:
        names = {own: self._name(name) for own, name in way.numbers.items()}
        guard = clause.guard and self._normalised(names, clause.guard)
        for name, expression in clause.definitions:
            names[name] = self._normalised(names, expression)
        # A definition that nothing uses may still end the run.
        computed = frozenset(names.values())
        return guard, computed, self._shape(way.net(clause), partial(self._normalised, names)).form

    def _normalised(self, names: Mapping[str, int], expression: nets.Expression) -> int:
        """The same for expressions that differ only in the order of commutative operands."""
        if isinstance(expression, nets.Attribute):
            return names[expression.name]
        parts = [self._normalised(names, part) for part in parts_of(expression)]
        head: Hashable = type(expression).__name__
        match expression:
            case nets.Constant():
                head = repr(expression)
            case nets.Call(formula):
                head = formula
            case nets.Operation(name, _, type_, predicate):
                head = name, type_, predicate
                if name in _COMMUTATIVE or predicate in _SYMMETRIC_PREDICATES:
                    parts.sort()
        return self._name((head, *parts))

    def _name(self, key: Hashable) -> int:
        return self._known.setdefault(key, len(self._known))


def parts_of(expression: nets.Expression) -> tuple[nets.Expression, ...]:
    match expression:
        case nets.Operation(_, parts) | nets.Call(_, parts):
            return parts
        case nets.Conditional() | nets.Draw():
            return (*expression,)
    return ()


def _shown(net: list[Connection] | None, valuation: _Valuation) -> str:
    def shown(term: Term, depth: int = 0) -> str:
        if isinstance(term, Number):
            return str(valuation(term.value))
        if isinstance(term, str):
            return term
        ports = (shown(p, depth + 1) if depth < _DEEPEST_SHOWN else "..." for p in term.ports)
        return f"{term.symbol.name}({', '.join(ports)})" if term.ports else term.symbol.name

    if net is None:
        return "the run fails"
    return ", ".join(f"{shown(left)} ~ {shown(right)}" for left, right in net) or "the empty net"
