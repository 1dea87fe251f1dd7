"""A rule's body as code. Its active pairs are reduced here, as far as a budget allows.

Where the next step depends on the run, on a guard or on what a word turns out to be, the pair is
cut out of the net and copied into each arm of a branch. The arms end by giving a word for each wire
that was cut, so the rest of the net is compiled once.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, reduce
from operator import and_

from clef.frontends.nets.residue.building import Building
from clef.frontends.nets.residue.formulas import Evaluation, Formulas
from clef.frontends.nets.residue.records import has_kind, number_of, value_of
from clef.frontends.nets.residue.remainders import Remainder
from clef.frontends.nets.residue.terms import (
    Cut,
    End,
    Given,
    Hole,
    Node,
    Pair,
    Term,
    parts,
    resolved,
    symbol_of,
)
from clef.hypergraph import nets
from clef.hypergraph.nets import NUMBER, Rule
from clef.hypergraph.procedures import Word

# How often one path may apply a rule that makes the net larger, and how many steps it may take.
_MOST_REPEATS, _MOST_STEPS = 3, 200
_LARGEST_CUT = 100


@cache
def size_of(rule: Rule) -> int:
    """Its agents that have ports."""
    made = (
        each.connections for each in rule.clauses if not isinstance(each.connections, nets.Fault)
    )
    terms = nets.subterms(*(term for connections in made for pair in connections for term in pair))
    return sum(isinstance(each, nets.Agent) and bool(each.ports) for each in terms)


def attributes_of(side: nets.Side, term: Term) -> list[Term]:
    if not isinstance(term, Node) or side.symbol is None:
        return []
    return [
        resolved(p)
        for name, p in zip(side.names, term.ports, strict=True)
        if name in side.attributes
    ]


class Body:
    """`budget` is in agents: those made by the rules that are applied here, and those copied."""

    def __init__(
        self,
        system: nets.System,
        rule: Rule,
        building: Building,
        formulas: Formulas,
        budget: int,
        remainder: Remainder,
    ) -> None:
        self._system, self._rule, self._formulas = system, rule, formulas
        self._building, self._code = building, building.code
        self._budget, self._remainder = budget, remainder
        self._applied = Counter[Rule]()  # on this path

    def fire(self, left: Term, right: Term) -> None:
        self._choose(self._rule, Cut.of((left, right)), is_last=True)

    # Rules

    def _bound(self, rule: Rule, pair: Pair) -> tuple[dict[str, Term], Evaluation]:
        names: dict[str, Term] = {}
        for side, term in zip((rule.left, rule.right), pair, strict=True):
            ports = term.ports if side.symbol and isinstance(term, Node) else [term]
            names.update(zip(side.names, map(resolved, ports), strict=False))
        numbers = {n: t for n, t in names.items() if isinstance(t, Given) and t.is_number}
        values = {name: value_of(each.word) for name, each in numbers.items()}
        own = self._building.own
        return names, Evaluation(self._formulas, self._code, own.heap, own.me, values)

    def _made(self, rule: Rule, clause: nets.Clause, pair: Pair) -> list[Pair]:
        names, evaluation = self._bound(rule, pair)
        self._building.count(rule.is_counted)
        if isinstance(clause.connections, nets.Fault):
            evaluation.of(clause.connections)
            return []
        for name, expression in clause.definitions:
            evaluation.values[name] = evaluation.of(expression)

        def made(term: nets.Term) -> Term:
            if isinstance(term, str):
                return names.setdefault(term, End())
            if isinstance(term, nets.Agent):
                return Node(term.symbol, [made(port) for port in term.ports])
            if isinstance(term.value, nets.Attribute) and term.value.name in names:
                return names[term.value.name]
            return Given(number_of(evaluation.of(term.value)), is_number=True)

        return [(made(one), made(other)) for one, other in clause.connections]

    def _oriented(self, pair: Pair) -> tuple[Rule, Pair] | None:
        """The rule for a pair, or for the one that it will probably be, if it may be used here."""
        one, other = map(symbol_of, pair)
        if one and not other:
            other = self._system.expected.get(one)
        elif other and not one:
            one = self._system.expected.get(other)
        rule = self._system.rule_for(one, other) if one and other else None
        if not isinstance(rule, Rule) or rule is self._rule or self._applied.total() > _MOST_STEPS:
            return None
        size = size_of(rule)
        if size > 1 and (
            size > self._budget or self._applied[rule] >= _MOST_REPEATS - (size > 6) * 2
        ):
            return None
        return rule, pair if rule.left.symbol is one else pair[::-1]

    def _spend(self, rule: Rule) -> None:
        self._applied[rule] += 1
        self._budget -= max(size_of(rule) - 1, 0)

    def _step(self, pair: Pair) -> list[Pair] | None:
        """What a pair becomes, if that is known now."""
        one, other = map(symbol_of, pair)
        if one and other and self._system.rule_for(one, other) == "vanish":
            self._building.count(1)
            return []
        if not (one and other and (found := self._oriented(pair))):
            return None
        rule, pair = found
        attributes = [*attributes_of(rule.left, pair[0]), *attributes_of(rule.right, pair[1])]
        if any(symbol_of(each) is not NUMBER for each in attributes):
            return None
        evaluation = self._bound(rule, pair)[1]
        is_constant = all(each.known is not None for each in evaluation.values.values())
        for clause in rule.clauses:
            holds = clause.guard is None or (
                evaluation.of(clause.guard).known if is_constant else None
            )
            if holds is None:
                break
            if holds:
                self._spend(rule)
                return self._made(rule, clause, pair)
        return None

    def _settled(self, pairs: Sequence[Pair]) -> list[Pair]:
        """The pairs that are left when wires have been joined, and all known steps taken."""
        pending, stuck = [*reversed(pairs)], list[Pair]()
        while pending:
            one, other = map(resolved, pending.pop())
            if isinstance(one, End) or isinstance(other, End):
                end, partner = (one, other) if isinstance(one, End) else (other, one)
                assert isinstance(end, End)
                self._remainder.close_circle(end, partner)
                end.partner = None if partner is end else partner
            elif (following := self._step((one, other))) is None:
                stuck.append((one, other))
            else:
                pending += reversed(following)
        return stuck

    def _reduce(self, pairs: Sequence[Pair], *, is_last: bool) -> None:
        pairs = self._settled(self._settled(pairs))
        while choices := [
            (at, found) for at, pair in enumerate(pairs) if (found := self._open(pair))
        ]:
            # A guard waits for the rest, which may bring its arms what they would have to link to.
            at, (rule, pair) = min(choices, key=lambda each: len(each[1][0].clauses) > 1)
            cut, pairs = Cut.of(pair), [*pairs[:at], *pairs[at + 1 :]]
            self._test(rule, cut, is_last=is_last and not pairs and not cut.loose)
            pairs = self._settled(pairs)
        self._remainder.build(pairs, is_last=is_last)

    # Branches

    def _open(self, pair: Pair) -> tuple[Rule, Pair] | None:
        """Whether a test at run time could let the pair be reduced here."""
        if self._budget <= 0 or not (found := self._oriented(pair)):
            return None
        rule, (left, right) = found
        attributes = [*attributes_of(rule.left, left), *attributes_of(rule.right, right)]
        if isinstance(left, Hole) or isinstance(right, Hole):
            return None
        is_small = not any(at > _LARGEST_CUT for at, _ in enumerate(parts(left, right)))
        return found if is_small and all(isinstance(each, Given) for each in attributes) else None

    def _branch(
        self, cut: Cut, tests: Sequence[Callable[[], Word]], arms: Sequence[Callable[[], Cut]]
    ) -> None:
        """The first arm whose test holds, or else the last. Each gives its copy of the cut."""
        building, code = self._building, self._code
        outputs = [code.variable(0) for _ in cut.loose]
        building.settle_counts()
        spare, applied = building.spare, self._applied

        def arm(at: int) -> None:
            building.spare, self._applied = [[*nodes] for nodes in spare], Counter(applied)
            for output, end in zip(outputs, arms[at]().loose, strict=True):
                output.value = building.word(end)
            building.release_spares()

        def from_(at: int) -> None:
            holds = tests[at]() if at < len(tests) else code.word(1)
            if holds.known is not None:
                return arm(at) if holds.known else from_(at + 1)
            with code.when(holds) as otherwise:
                arm(at)
                otherwise()
                from_(at + 1)

        from_(0)
        self._applied = applied
        for end, output in zip(cut.loose, outputs, strict=True):
            end.partner = Given(output.value)

    def _test(self, rule: Rule, cut: Cut, *, is_last: bool) -> None:
        building, (left, right) = self._building, cut.pair
        self._budget -= 1
        unsure = [*attributes_of(rule.left, left), *attributes_of(rule.right, right)]
        wanted = {each: NUMBER for each in unsure if isinstance(each, Given) and not each.is_number}
        for term, other in ((left, right), (right, left)):
            if isinstance(term, Given) and not term.is_number and (symbol := symbol_of(other)):
                if not term.is_followed:
                    term.word = building.links.follow(building.own, term.word)
                    term.is_followed = True
                wanted[term] = self._system.expected[symbol]
        if not wanted:
            self._spend(rule)
            return self._choose(rule, cut, is_last=is_last)

        def is_so() -> Word:
            kinds = building.records.kinds
            return reduce(and_, (has_kind(each.word, kinds[wanted[each]]) for each in wanted))

        def as_expected() -> Cut:
            own = cut.copy({each: building.taken(wanted[each], each.word) for each in wanted})
            self._reduce([own.pair], is_last=is_last)
            return own

        def otherwise() -> Cut:
            self._remainder.build([(own := cut.copy({})).pair], is_last=False)
            return own

        self._branch(cut, [is_so], [as_expected, otherwise])

    def _choose(self, rule: Rule, cut: Cut, *, is_last: bool) -> None:
        fault = nets.Clause(None, nets.Fault(f"no guard of {rule.title} holds"))
        clauses = [*rule.clauses, fault]
        del clauses[next(at for at, clause in enumerate(clauses) if clause.guard is None) + 1 :]

        def test(guard: nets.Expression) -> Callable[[], Word]:
            return lambda: self._bound(rule, cut.pair)[1].of(guard)

        def arm(clause: nets.Clause) -> Callable[[], Cut]:
            def build() -> Cut:
                own = cut.copy({})
                self._reduce(self._made(rule, clause, own.pair), is_last=is_last)
                return own

            return build

        self._branch(cut, [test(e.guard) for e in clauses if e.guard], [*map(arm, clauses)])
