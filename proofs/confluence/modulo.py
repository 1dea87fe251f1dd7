"""Systems that terminate but for rules that can be undone.

If the other rules are Church-Rosser modulo the reversible ones, the whole system is confluent:
each reversible step of a conversion can be made in whichever direction the join needs.
"""

import itertools
from collections.abc import Iterator

from clef.proofs.confluence.associative import Theory
from clef.proofs.confluence.overlaps import Analysis, critical_peaks
from clef.proofs.confluence.rewriting import Rewriter
from clef.proofs.confluence.systems import Rule, Rules, distinct, names, symbols_of
from clef.proofs.confluence.termination import loops, terminates
from clef.proofs.confluence.terms import Term, apply, positions, replace, variable
from clef.proofs.confluence.verdicts import Proof, indented

# For the overlaps of two rules, which may have thousands of unifiers.
AC_ALLOWANCES = 30
COMPLETION_ROUNDS = 4
MAX_ADDED_RULES = 12
_REST = variable("rest")


def reversible(system: Analysis) -> list[Rule]:
    return [
        rule
        for rule in system.rules
        if rule.reversed().is_ordinary
        and system.budget.attempt(system.rewriter.reaches, rule.right, [rule.left])
    ]


def modulo_ac(system: Analysis) -> Proof | None:
    """Peterson and Stickel: critical pairs by AC unification, of the rules and their extensions."""
    theory = _derivable_theory(system)
    if not theory.commutative:
        return None
    rules = [rule for rule in system.rules if theory.flat(rule.left) is not theory.flat(rule.right)]
    rules = _essential(rules, theory)
    laws = [_commutativity(symbol) for symbol in sorted(theory.commutative)]
    laws += [_associativity(symbol) for symbol in sorted(theory.associative)]
    laws = distinct([*laws, *(law.reversed() for law in laws)])
    if (termination := terminates(rules, system.budget, laws)) is None:
        return None
    rewriter, budget = _FlatRewriter(rules, theory), system.budget
    for (m, outer), (n, inner) in itertools.product(enumerate(rewriter.rules), repeat=2):
        # An overlap at the root is the same from either rule.
        if not budget.within(
            AC_ALLOWANCES * budget.allowance, rewriter.joins, outer, inner, m <= n
        ):
            return None
    return Proof(
        "critical pairs modulo AC",
        (
            f"the rules derive {names(laws[: len(theory.commutative) + len(theory.associative)])}",
            f"modulo these laws, every rule is a conversion by {names(rules)}",
            "their critical pairs join, and they terminate:",
            *indented(termination),
        ),
    )


def _essential(rules: Rules, theory: Theory) -> list[Rule]:
    """Without those that the others join, such as the extensions that a file spells out."""

    def is_implied(rule: Rule, others: Rules) -> bool:
        normal_form = _FlatRewriter(others, theory).normal_form
        return normal_form(theory.flat(rule.left)) is normal_form(theory.flat(rule.right))

    kept = list(rules)
    for rule in sorted(rules, key=lambda rule: -rule.left.size):
        others = [each for each in kept if each is not rule]
        if theory.budget.within(theory.budget.allowance // 10, is_implied, rule, others):
            kept = others
    return kept


def _commutativity(symbol: str) -> Rule:
    x, y = map(variable, "xy")
    return Rule(f"commutativity of {symbol}", apply(symbol, (x, y)), apply(symbol, (y, x)))


def _associativity(symbol: str) -> Rule:
    x, y, z = map(variable, "xyz")
    left, right = (apply(symbol, (x, y)), z), (x, apply(symbol, (y, z)))
    return Rule(f"associativity of {symbol}", apply(symbol, left), apply(symbol, right))


def _derivable_theory(system: Analysis) -> Theory:
    def derives(law: Rule) -> bool:
        return system.rewriter.reaches(law.left, [law.right])

    binary = [symbol for symbol, arity in symbols_of(system.rules).items() if arity == 2]
    commutative = {symbol for symbol in binary if derives(_commutativity(symbol))}
    # With commutativity, either direction of associativity derives the other.
    associative = {s for s in binary if s in commutative and derives(_associativity(s))}
    return Theory(commutative, associative, system.budget)


class _FlatRewriter:
    def __init__(self, rules: Rules, theory: Theory) -> None:
        self.theory = theory
        sides = [(theory.flat(rule.shape[0]), theory.flat(rule.shape[1])) for rule in rules]
        sides += [extension for pair in sides if (extension := self._extension(*pair))]
        self.rules = [Rule("", *pair) for pair in dict.fromkeys(sides)]
        self._normal_forms: dict[Term, Term] = {}

    def _extension(self, left: Term, right: Term) -> tuple[Term, Term] | None:
        """The rule as it applies to part of a longer sum, unless that is an instance of it."""
        theory, symbol = self.theory, left.symbol
        if symbol not in theory.associative:
            return None
        longer = theory.apply(symbol, [left, _REST]), theory.apply(symbol, [right, _REST])
        for summand in left.arguments:
            if summand.is_variable:
                widening = {summand: theory.apply(symbol, [summand, _REST])}
                if longer == (theory.flat(left, widening), theory.flat(right, widening)):
                    return None
        return longer

    def joins(self, outer: Rule, inner: Rule, at_root: bool) -> bool:
        theory, inner = self.theory, inner.numbered("y")
        for position, subterm in positions(outer.left):
            if (
                subterm.is_variable
                or subterm.symbol != inner.left.symbol
                or not (position or at_root)
            ):
                continue
            for unifier in theory.unifiers(((subterm, inner.left),), {}):
                ours = theory.flat(replace(outer.left, position, inner.right), unifier)
                theirs = theory.flat(outer.right, unifier)
                if ours is not theirs and self.normal_form(ours) is not self.normal_form(theirs):
                    return False
        return True

    def normal_form(self, term: Term) -> Term:
        if term.is_variable:
            return term
        if term not in self._normal_forms:
            result = self.theory.apply(term.symbol, [self.normal_form(a) for a in term.arguments])
            for rule in self.rules:
                if rule.left.symbol == result.symbol:
                    found = next(self.theory.matches(rule.left, result, {}), None)
                    if found is not None:
                        result = self.normal_form(self.theory.flat(rule.right, found))
                        break
            self._normal_forms[term] = result
        return self._normal_forms[term]


def modulo_reversible(system: Analysis) -> Proof | None:
    """Huet's criterion for left-linear rules, with Aoto and Toyama's completion."""
    if not system.is_left_linear:
        return None
    undone = [rule for rule in reversible(system) if rule.is_linear]
    level = [rule for rule in undone if rule.left.size == rule.right.size]
    for equations in dict.fromkeys(map(tuple, (level, undone))):
        rules = [
            rule.reversed() if rule in undone and rule.left.size < rule.right.size else rule
            for rule in system.rules
            if rule not in equations
        ]
        if undone and (proof := system.budget.attempt(_complete, system, rules, equations)):
            return proof
    return None


def _complete(system: Analysis, given: Rules, equations: Rules) -> Proof | None:
    budget, rules = system.budget, distinct(given)
    if loops(rules, budget):
        return None
    laws = distinct([*equations, *(rule.reversed() for rule in equations)])
    theory = _derivable_theory(Analysis(laws, budget))
    added: list[Rule] = []
    for _ in range(COMPLETION_ROUNDS):
        missing = list(itertools.islice(_missing(system, rules, laws, theory), MAX_ADDED_RULES))
        if not missing:
            break
        if None in missing:
            return None
        new = sorted(distinct(filter(None, missing)), key=lambda rule: rule.left.size)
        for rule in new:
            if not Rewriter(rules, budget).reducts(rule.left):
                added.append(Rule(f"derived {len(added) + 1}", rule.left, rule.right))
                rules = [*rules, added[-1]]
    else:
        return None
    completed = Analysis([*rules, *laws], budget)
    if not completed.is_left_linear:
        return None
    if (termination := terminates(rules, budget, laws)) is None:
        return None
    return Proof(
        "critical pairs modulo reversible rules",
        (
            f"{completed.left_linearity}, and these can be undone: {names(equations)}",
            *(f"{rule.name}: {rule}" for rule in added),
            "modulo those, every critical pair joins, and the other rules terminate:",
            *indented(termination),
        ),
    )


def _missing(system: Analysis, rules: Rules, laws: Rules, theory: Theory) -> Iterator[Rule | None]:
    """For each pair that does not join, a rule that the system derives and that joins it."""
    budget = system.budget
    rewriter, converter = Rewriter(rules, budget), Rewriter(laws, budget)
    known: dict[Term, Term] = {}
    for outer, inner in ((rules, laws), (laws, rules), (rules, rules)):
        for peak in critical_peaks(outer, inner, budget):
            sides = (peak.outer, peak.inner) if outer is laws else (peak.inner, peak.outer)
            ours, theirs = (rewriter.normal_form(side, known) for side in sides)
            if theory.flat(ours) is theory.flat(theirs) or converter.join(ours, theirs):
                continue
            # A side that only a law has changed goes back to the peak, and on to the other side.
            is_derived = outer is not inner and ours is sides[0]
            options = [
                Rule("", left, right).numbered("x")
                for left, right in ((ours, theirs), (theirs, ours))
                if (is_derived and left is ours) or system.rewriter.reaches(left, [right])
            ]
            yield next((r for r in options if r.is_ordinary), None)
