"""Verdicts without the worker or the cache, and mutants of rules."""

from dataclasses import replace
from functools import cache

from clef.proofs import reading
from clef.proofs.soundness.prover import verdict_on
from clef.proofs.soundness.theory import Theory
from clef.proofs.syntax import Call, Variable, variables
from clef.saturate.examiner import text_of
from clef.saturate.files import bundled_files

NEIGHBOURS = {
    "AddI": "SubI", "SubI": "AddI", "MulI": "AddI", "AndI": "OrI", "OrI": "XOrI", "XOrI": "OrI",
    "MinSI": "MinUI", "MaxSI": "MinSI", "ShLI": "ShRUI", "ShRSI": "ShRUI", "FloorDivSI": "DivSI",
    "FloorModSI": "RemSI", "AddF": "SubF", "SubF": "AddF", "MulF": "DivF", "DivF": "MulF",
    "NegF": "AbsF", "Update": "Scatter", "+": "-", "-": "+", "&": "|", "|": "^", "^": "&",
    "<": "<=", ">=": "<", ">": ">=",
}  # fmt: skip


@cache
def bundled():
    return text_of(bundled_files(), ())


@cache
def stated():
    return [each for file in bundled_files() for each in reading.meanings(file.text, file.name)]


def verdicts(text):
    """By name, for a user's file."""
    theory = Theory(
        bundled() + reading.read(text, "mine.egg"), [*stated(), *reading.meanings(text, "mine.egg")]
    )
    own = (rule for rule in theory.rules if rule.location.file == "mine.egg")
    return {rule.name: verdict_on(rule, theory) for rule in own}


def verdict(text):
    (only,) = verdicts(text).values()
    return only


def verdict_in_place(old, new):
    """Of a mutant in a bundled rule's place, or of a rule that rests on it and is wrong."""
    rules = tuple(new if rule is old else rule for rule in bundled().rules)
    theory = Theory(replace(bundled(), rules=rules), stated())
    found = [verdict_on(rule, theory) for rule in theory.related(new)[:1]]
    if found[0].verdict == "unknown":
        found += [verdict_on(rule, theory) for rule in theory.related(new)[1:]]
    return next((each for each in found if each.counterexample), found[0])


def changed(expression, sorts):
    """Each expression that differs from this one in one place."""
    if isinstance(expression, Variable):
        others = [
            each for each in sorts if each != expression and sorts[each] == sorts.get(expression)
        ]
        yield from others[:1]
    elif isinstance(expression, int | float):
        yield expression + 1
    elif isinstance(expression, Call):
        head, arguments = expression
        if head in NEIGHBOURS:
            yield Call(NEIGHBOURS[head], arguments)
        for at, argument in enumerate(arguments):
            for new in changed(argument, sorts):
                yield Call(head, (*arguments[:at], new, *arguments[at + 1 :]))


def mutants(rule):
    """With one change to what it concludes, or without one of its conditions."""
    sorts = Theory(bundled(), []).translator.sorts(*rule.query)
    for at, action in enumerate(rule.actions):
        kept = action.arguments[:1] if action.head in ("union", "let") else ()
        for new in changed(Call(action.head, action.arguments[len(kept) :]), sorts):
            new = Call(action.head, (*kept, *new.arguments))
            yield replace(rule, actions=(*rule.actions[:at], new, *rule.actions[at + 1 :]))
    for at in range(rule.form == "rewrite", len(rule.query)):
        rest = (*rule.query[:at], *rule.query[at + 1 :])
        if set(variables(*rule.query)) == set(variables(*rest)):
            yield replace(rule, query=rest)
