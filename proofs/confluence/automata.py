"""Tree automata that accept at least every reduct of some terms, built by completion."""

import itertools
from collections.abc import Iterator

from clef.proofs.confluence.budget import Budget, ExhaustedError
from clef.proofs.confluence.systems import Rule, Rules
from clef.proofs.confluence.terms import Term

type _State = int
type _Children = tuple[_State, ...]
# A variable of a starting term is a constant, which no symbol's name can be taken for.
type _Label = str | Term
type _Binding = tuple[tuple[Term, _State], ...]


class Automaton:
    """Completion closes the terms that each state accepts under the rules.

    The first `precision` new subterms each get a state of their own. Later ones share a state with
    all the others from the same place in a rule, which makes the completion end.
    """

    def __init__(self, rules: Rules, budget: Budget, precision: int) -> None:
        self._rules: dict[_Label, list[Rule]] = {}
        for rule in rules:
            self._rules.setdefault(rule.left.symbol, []).append(rule)
        self._budget = budget
        self._precision = self._exact_states = precision
        self._transitions: list[dict[_Label, dict[_Children, None]]] = []
        self._including: list[dict[_State, None]] = []  # the states that accept all that one does
        self._origins: dict[tuple[_Label, _Children], _State] = {}
        self._shared: dict[tuple[Term, Term], _State] = {}
        self._changed = False
        self.applied: dict[Rule, None] = {}  # every rule that a reduction of the terms can use

    def accept_reducts(self, term: Term) -> _State:
        """A state that accepts them all."""
        # Sharing a state with another term's reducts would make the two seem to meet.
        self._shared, self._exact_states = {}, self._precision
        state = self.add(term)
        self._changed = True
        while self._changed:
            self._changed = False
            for (label, children), origin in list(self._origins.items()):
                for rule in self._rules.get(label, ()):
                    for binding in dict.fromkeys(self._matches_below(rule.left, children)):
                        self._contract(rule, binding, origin)
        return state

    def add(self, term: Term) -> _State:
        """A state that accepts the term."""
        children = tuple([self.add(each) for each in term.arguments])
        key = term if term.is_variable else term.symbol, children
        if key not in self._origins:
            self._origins[key] = self._new_state()
            self._connect(self._origins[key], *key)
        return self._origins[key]

    def intersect(self, first: _State, second: _State) -> bool:
        """Whether some term is accepted by both."""
        needs: dict[tuple[_State, _State], list[list[tuple[_State, _State]]]] = {}
        waiting = [(first, second)]
        while waiting:
            pair = waiting.pop()
            if pair not in needs:
                needs[pair] = [[]] if pair[0] == pair[1] else list(self._common_transitions(*pair))
                waiting.extend(itertools.chain.from_iterable(needs[pair]))
        inhabited: set[tuple[_State, _State]] = set()
        while (first, second) not in inhabited:
            count = len(inhabited)
            for pair, options in reversed(needs.items()):
                self._budget.spend(1 + len(options) // 8)
                if any(map(inhabited.issuperset, options)):
                    inhabited.add(pair)
            if len(inhabited) == count:
                return False
        return True

    def _common_transitions(
        self, first: _State, second: _State
    ) -> Iterator[list[tuple[_State, _State]]]:
        for label, ours in self._transitions[first].items():
            for left, right in itertools.product(ours, self._transitions[second].get(label, ())):
                self._budget.spend()
                yield list(zip(left, right, strict=True))

    def _contract(self, rule: Rule, binding: _Binding, state: _State) -> None:
        # The value of a repeated variable is accepted by each of its states, so any one will do.
        states: dict[Term, _State] = {}
        for name, other in binding:
            if states.setdefault(name, other) != other and not self.intersect(states[name], other):
                return
        if rule.invented:
            raise ExhaustedError
        self.applied[rule] = None
        if not self._accepts(state, rule.right, states):
            self._include(self._build(rule, rule.right, states), state)

    def _matches_below(self, pattern: Term, children: _Children) -> Iterator[_Binding]:
        choices = []
        for argument, child in zip(pattern.arguments, children, strict=True):
            choices.append(self._matches(argument, child))
            if not choices[-1]:
                return
        for parts in itertools.product(*choices):
            self._budget.spend()
            yield sum(parts, ())

    def _matches(self, pattern: Term, state: _State) -> dict[_Binding, None]:
        if pattern.is_variable:
            return {((pattern, state),): None}
        found: dict[_Binding, None] = {}
        for children in self._transitions[state].get(pattern.symbol, ()):
            self._budget.spend()
            found.update(dict.fromkeys(self._matches_below(pattern, children)))
        return found

    def _accepts(self, state: _State, term: Term, states: dict[Term, _State]) -> bool:
        if term.is_variable:
            return states[term] == state or state in self._including[states[term]]
        for children in self._transitions[state].get(term.symbol, ()):
            self._budget.spend()
            for child, argument in zip(children, term.arguments, strict=True):
                if not self._accepts(child, argument, states):
                    break
            else:
                return True
        return False

    def _build(self, rule: Rule, term: Term, states: dict[Term, _State]) -> _State:
        if term.is_variable:
            return states[term]
        key = term.symbol, tuple([self._build(rule, each, states) for each in term.arguments])
        if key not in self._origins:
            self._exact_states -= 1
            if self._exact_states >= 0:
                state = self._new_state()
            elif (state := self._shared.get((rule.left, term), -1)) < 0:
                state = self._shared[rule.left, term] = self._new_state()
            self._origins[key] = state
            self._connect(state, *key)
        return self._origins[key]

    def _new_state(self) -> _State:
        self._transitions.append({})
        self._including.append({})
        return len(self._transitions) - 1

    def _connect(self, state: _State, label: _Label, children: _Children) -> None:
        self._changed = True
        self._budget.spend(1 + len(self._including[state]) // 4)
        for target in (state, *self._including[state]):
            self._transitions[target].setdefault(label, {})[children] = None

    def _include(self, small: _State, large: _State) -> None:
        """Keeps inclusion transitive, with the transitions copied along it."""
        if small == large or large in self._including[small]:
            return
        self._changed = True
        above = dict.fromkeys([large, *self._including[large]])
        self._budget.spend(1 + len(self._including) // 16)
        for state, including in enumerate(self._including):
            if state == small or small in including:
                including.update(above)
        for target in above:
            for label, options in list(self._transitions[small].items()):
                self._budget.spend(1 + len(options) // 16)
                self._transitions[target].setdefault(label, {}).update(options)
