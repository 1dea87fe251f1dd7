"""The rules as a whole: what derives each fact, and what rests on it."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from typing import NamedTuple

from clef.hypergraph.errors import ClefError
from clef.proofs.soundness import language
from clef.proofs.soundness.goals import Goal, Translator
from clef.proofs.soundness.unification import unnamed
from clef.proofs.soundness.verdicts import UnsupportedError
from clef.proofs.syntax import Call, Meaning, Rule, RuleText, Variable, call, calls, variables

# A claim is checked with this many derivations of its facts, each of at most this many steps.
MOST_DERIVATIONS, MOST_STEPS = 16, 9
_MOST_VISITS = 400
_OLD, _NEW = Variable("old"), Variable("new")
_CHOICES = (
    None,
    _OLD,
    _NEW,
    *(call(f, *o) for f in ("min", "max") for o in [(_OLD, _NEW), (_NEW, _OLD)]),
)


class Unfolding(NamedTuple):
    goals: tuple[Goal, ...]  # the shortest derivations first
    complete: bool


class Theory:
    def __init__(self, text: RuleText, meanings: Sequence[Meaning]) -> None:
        self.text = text
        self.translator = Translator(text, {each.fact.head: each for each in meanings})
        for meaning in meanings:
            _validate(meaning, text)
        self.rules = [*text.rules, *_merges(text)]
        self._goals: dict[Rule, list[Goal] | UnsupportedError] = {}
        self._unfolded = cache(self._unfold_first)
        self._derivers: dict[str, list[Rule]] = defaultdict(list)
        self._readers: dict[str, list[Rule]] = defaultdict(list)
        for rule in self.rules:
            for head in self._facts(rule.actions):
                self._derivers[head].append(rule)
            for head in self._facts(rule.query):
                self._readers[head].append(rule)

    def _facts(self, expressions: Iterable[object]) -> list[str]:
        heads = (each.head for each in calls(*expressions) if self.translator.is_undefined(each))
        return [head for head in dict.fromkeys(heads) if head not in self.translator.meanings]

    def goals(self, rule: Rule) -> list[Goal]:
        if rule not in self._goals:
            try:
                self._goals[rule] = list(self.translator.goals(rule))
            except UnsupportedError as error:
                self._goals[rule] = error
        if isinstance(goals := self._goals[rule], UnsupportedError):
            raise goals
        return goals

    def readers(self, fact: str) -> list[Rule]:
        """The rules that rest on a fact, directly or through others."""
        heads, found = [fact], dict[Rule, None]()
        for head in heads:
            for rule in self._readers[head]:
                found[rule] = None
                heads.extend(each for each in self._facts(rule.actions) if each not in heads)
        return list(found)

    def related(self, rule: Rule) -> list[Rule]:
        """The rule, and all on which its verdict depends."""
        readers = (each for head in self._facts(rule.actions) for each in self.readers(head))
        found = dict.fromkeys([rule, *readers])
        heads = self._facts(part for each in found for part in each.query)
        for head in heads:
            for deriver in self._derivers[head]:
                found[deriver] = None
                heads.extend(each for each in self._facts(deriver.query) if each not in heads)
        return list(found)

    def unfold(self, start: Goal, using: Rule | None = None) -> Unfolding:
        """The goal with ways of deriving the facts that have no stated meaning."""

        def entry(goal: Goal) -> tuple[bool, int, int, Goal]:
            steps = len(goal.through) + sum(map(self.translator.is_undefined, goal.premises))
            return bool(using and using.name not in goal.through), steps, next(order), goal

        order = count()
        done, pending, complete = list[Goal](), [entry(start)], True
        for _ in range(_MOST_VISITS):
            if not pending or len(done) == MOST_DERIVATIONS:
                break
            lacks_rule, steps, _, goal = heapq.heappop(pending)
            if steps == len(goal.through):
                done += [] if lacks_rule else [goal]
            elif steps > MOST_STEPS:
                complete = False
            else:
                unfolded = self._unfolded(goal)
                complete &= unfolded.complete
                for each in unfolded.goals:
                    heapq.heappush(pending, entry(each))
        return Unfolding(tuple(done), complete and not pending)

    def _unfold_first(self, goal: Goal) -> Unfolding:
        fact = next(filter(self.translator.is_undefined, goal.premises))
        goals, complete = [], True
        for rule in self._derivers[fact.head]:
            try:
                sources = [each for each in self.goals(rule) if each.claim.head == fact.head]
                goals += [_joined(goal, fact, each, rule.name) for each in sources]
            except UnsupportedError:
                complete = False
        return Unfolding(tuple(each for each in goals if each.is_possible), complete)


def _joined(goal: Goal, fact: Call, source: Goal, name: str) -> Goal:
    apart = {
        each: unnamed(f"{each.name.removeprefix('; ')} in step {len(goal.through) + 1}")
        for each in variables(*source.statements)
    }
    sorts = tuple((apart[each], sort) for each, sort in source.sorts if each in apart)
    source = source.substituted(apart)
    equations = (
        call("=", *pair) for pair in zip(fact.arguments, source.claim.arguments, strict=True)
    )
    premises = (*(each for each in goal.premises if each != fact), *equations, *source.premises)
    return replace(
        goal, premises=premises, sorts=goal.sorts + sorts, through=(*goal.through, name)
    ).solved()


def _merges(text: RuleText) -> Iterator[Rule]:
    """What a function does with two values for one key, unless it just keeps one of them."""
    for name, declared in text.declarations.items():
        if declared.kind == "function" and declared.body not in _CHOICES:
            row = Call(name, tuple(Variable(f"key{at}") for at in range(len(declared.inputs))))
            query = (call("=", _OLD, row), call("=", _NEW, row))
            merged = (call("set", row, declared.body),)
            yield Rule(f"merge-of-{name}", declared.location, "rule", query, merged)


def _validate(meaning: Meaning, text: RuleText) -> None:
    head, arguments = meaning.fact
    declared = text.declarations.get(head)
    cause = None
    if declared is None or head in language.TERMS | language.FACTS:
        cause = f"{head} is no relation, function or constructor that a rule file declares"
    elif len({each for each in arguments if isinstance(each, Variable)}) != len(arguments):
        cause = f"the arguments of {head} must be distinct variables"
    elif len(arguments) != (takes := len(declared.inputs) + (declared.kind == "function")):
        cause = f"{head} takes {takes} arguments here"
    elif not all(isinstance(each, Call) for each in meaning.conditions) or not meaning.conditions:
        cause = "conditions in parentheses must follow"
    elif declared.kind == "constructor" and len(meaning.conditions) != 1:
        cause = "a constructor stands for one term"
    for inner, given in calls(*meaning.conditions):
        known = text.declarations.get(inner)
        sorts = known.inputs if known else language.NOTIONS.get(inner, given)
        if known and known.kind != "primitive" and inner not in language.TERMS | language.FACTS:
            cause = f"a meaning may use only the vocabulary, and not {inner}"
        elif len(sorts) != len(given):
            cause = f"{inner} takes {len(sorts)} arguments"
    if cause:
        raise ClefError(f"in a `; means` comment: {cause}", meaning.location)
