"""The top of a term that no reduction can change, with a hole for each part that one might."""

from clef.proofs.confluence.budget import Budget
from clef.proofs.confluence.rewriting import Rewriter
from clef.proofs.confluence.systems import Rules
from clef.proofs.confluence.terms import Substitution, Term, apply, substitute, variable, variables

HOLE = variable("...")


class Caps:
    """No left side is a variable. Guards are ignored."""

    def __init__(self, rules: Rules, budget: Budget) -> None:
        self._index = Rewriter(rules, budget)
        self._known: dict[Term, Term] = {}

    def of(self, term: Term) -> Term:
        """Every reduct of the term fills the holes of this one."""
        if term.is_variable:
            return term
        if term not in self._known:
            cap = apply(term.symbol, tuple([self.of(each) for each in term.arguments]))
            rules = self._index.rules_for(term)
            self._index.budget.spend(1 + len(rules) // 4)
            self._known[term] = HOLE if any(may_match(rule.left, cap) for rule in rules) else cap
        return self._known[term]

    def of_instances(self, term: Term) -> Term:
        return self.of(substitute(term, dict.fromkeys(variables(term), HOLE)))


def may_match(pattern: Term, cap: Term) -> bool:
    """Whether some filling of the holes is an instance of the pattern."""
    found: Substitution = {}
    waiting = [(pattern, cap)]
    while waiting:
        pattern, cap = waiting.pop()
        if cap is HOLE:
            continue
        if pattern.is_variable:
            merged = merge(found.get(pattern, HOLE), cap)
            if merged is None:
                return False
            found[pattern] = merged
        elif cap.is_variable or cap.symbol != pattern.symbol:
            return False
        else:
            waiting.extend(zip(pattern.arguments, cap.arguments, strict=True))
    return True


def merge(first: Term, second: Term) -> Term | None:
    """The cap of the terms that fill both, if any do."""
    if first is second or second is HOLE:
        return first
    if first is HOLE:
        return second
    if first.is_variable or second.is_variable or first.symbol != second.symbol:
        return None
    arguments = []
    for ours, theirs in zip(first.arguments, second.arguments, strict=True):
        if (merged := merge(ours, theirs)) is None:
            return None
        arguments.append(merged)
    return apply(first.symbol, tuple(arguments))
