"""A rule's verdict, from those of its goals."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from clef.proofs.soundness import deciding
from clef.proofs.soundness.deciding import Outcome
from clef.proofs.soundness.goals import Goal
from clef.proofs.soundness.language import is_call
from clef.proofs.soundness.theory import Theory
from clef.proofs.soundness.verdicts import Lint, UnsupportedError, Verdict
from clef.proofs.syntax import Call, Rule, Variable, calls, show

FEWEST_TESTS = 20
# Of the derivations of a fact that has no stated meaning, this many are examined for each claim.
MOST_DERIVATIONS = 16

_decide = cache(deciding.decide)


def verdict_on(rule: Rule, theory: Theory) -> Verdict:
    lints = [*_disequalities(rule, theory)]
    try:
        goals = theory.goals(rule)
        for goal in goals:
            lints += _aborts(goal, theory) if goal.claim.head == "computes" else []
        outcomes = [
            *_outcomes(rule, [each for each in goals if each.claim.head != "computes"], theory)
        ]
        verdict = _combined(outcomes)
    except UnsupportedError as error:
        verdict = Verdict("unknown", str(error))
    if verdict.counterexample and not verdict.reassociation and _holds_for_reals(rule, theory):
        verdict = replace(
            verdict, detail="it holds for real numbers, so it may be guarded with (FastMath)"
        )
    return replace(verdict, name=rule.name, location=rule.location, lints=(*lints, *verdict.lints))


def _outcomes(rule: Rule, goals: list[Goal], theory: Theory) -> Iterator[Outcome]:
    """Up to the first that is refuted."""
    for goal in goals:
        is_definition = theory.translator.is_undefined(goal.claim)
        for outcome in _as_used(rule, goal, theory) if is_definition else _derived(goal, theory):
            yield outcome
            if outcome.counterexample:
                return


def _derived(goal: Goal, theory: Theory, rule: Rule | None = None) -> Iterator[Outcome]:
    """With each derivation of the facts that it assumes, or with those that use `rule`."""
    is_undefined = theory.translator.is_undefined
    if any(map(is_undefined, goal.premises)) and (proof := deciding.prove(goal, is_undefined)):
        yield proof
        return
    goals, complete = theory.unfold(goal)
    goals = tuple(each for each in goals if rule is None or rule.name in each.through)
    yield from map(_decide, goals[:MOST_DERIVATIONS])
    if not complete or len(goals) > MOST_DERIVATIONS:
        yield Outcome(complete=False)


def _as_used(rule: Rule, definition: Goal, theory: Theory) -> Iterator[Outcome]:
    """A fact with no stated meaning is right if the rules that rest on it are."""
    fact, is_used = definition.claim.head, False
    for reader in theory.readers(fact):
        for goal in theory.goals(reader):
            if theory.translator.is_undefined(goal.claim) or goal.claim.head == "computes":
                continue
            is_used = True
            for outcome in _derived(goal, theory, rule):
                yield (
                    _blamed(outcome, rule, reader, goal, theory)
                    if outcome.counterexample
                    else outcome
                )
    if not is_used:
        raise UnsupportedError(
            f"no rule rests on {fact}, and no `; means` comment says what it means"
        )


def _blamed(outcome: Outcome, rule: Rule, reader: Rule, goal: Goal, theory: Theory) -> Outcome:
    """The fault is the rule's if the reader holds without it, and never holds with it so soon."""
    found = outcome.counterexample
    assert found is not None
    sound = [g.through for g in theory.unfold(goal).goals[:MOST_DERIVATIONS] if _decide(g).is_met]
    holds_without = any(rule.name not in each for each in sound)
    holds_sooner = any(rule.name in each and len(each) < len(found.through) for each in sound)
    if rule.location.file != reader.location.file or (holds_without and not holds_sooner):
        finding = f"in {reader.name}, {found.finding}"
        return replace(outcome, counterexample=replace(found, finding=finding))
    advice = "a `; means` comment would tell which rule is wrong"
    raise UnsupportedError(f"{reader.name} is refuted with a fact from it; {advice}")


def _combined(outcomes: list[Outcome]) -> Verdict:
    regroups = any(each.regroups for each in outcomes)
    lints: tuple[Lint, ...] = ()
    if any(each.wrapped for each in outcomes):
        lints = (Lint("literal", "it never matches: a constant is out of its type's range"),)
    if outcomes and outcomes[-1].counterexample:
        return Verdict("refuted", "", outcomes[-1].counterexample, regroups, lints=lints)
    if doubt := next(filter(None, (each.doubt for each in outcomes)), None):
        return Verdict("unknown", doubt, None, regroups, lints=lints)
    if not outcomes:
        return Verdict("proved", "it claims nothing about values")
    open_ = dict.fromkeys(label for each in outcomes for label in each.open)
    proved = dict.fromkeys(x for each in outcomes for x in each.proved if x not in open_)
    if not open_ and not proved and not any(each.tests for each in outcomes):
        if obstacle := next(filter(None, (each.obstacle for each in outcomes)), None):
            lint = Lint("untypeable", f"it cannot be typed, and never matches: {obstacle}")
            return Verdict("unknown", "nothing matches it", lints=(lint,))
        return Verdict("unknown", "nothing was found that matches it")
    at = tuple(filter(None, proved))
    if all(each.is_proof for each in outcomes):
        return Verdict("proved", "", None, regroups, at, lints)
    tests = sum(each.tests for each in outcomes)
    if any(each.open for each in outcomes) and tests < FEWEST_TESTS:
        return Verdict(
            "unknown", f"only {tests} instances met its conditions", None, regroups, at, lints
        )
    detail = [f"{tests} instances"] * bool(tests)
    if not open_:
        return Verdict(
            "tested",
            "; ".join([*detail, "proved for some derivations and cases"]),
            None,
            regroups,
            (),
            lints,
        )
    detail += [f"proved at {', '.join(at)}"] * bool(at)
    return Verdict("tested", "; ".join(detail), None, regroups, at, lints)


def _holds_for_reals(rule: Rule, theory: Theory) -> bool:
    if not any(each.head.endswith("F") or each.head == "Fma" for each in calls(*rule.query)):
        return False
    marked = theory.goals(replace(rule, query=(*rule.query, Call("FastMath"))))
    unions = [each for each in marked if each.claim.head == "union"]
    return bool(unions) and all(
        deciding.prove(each, theory.translator.is_undefined) for each in unions
    )


def _aborts(goal: Goal, theory: Theory) -> list[Lint]:
    for outcome in _derived(goal, theory):
        if found := outcome.counterexample:
            given = ", ".join(f"{name} = {value}" for name, value in found.bindings.items())
            advice = "in :when, it would only skip the match"
            return [
                Lint(
                    "abort",
                    f"its arithmetic can abort the run: with {given}, {found.finding}; {advice}",
                )
            ]
    return []


def _disequalities(rule: Rule, theory: Theory) -> Iterator[Lint]:
    sorts, declarations = theory.translator.sorts(*rule.query), theory.text.declarations
    for each in calls(*rule.query):
        for side in each.arguments if is_call(each, "!=", "bool-!=") else ():
            declared = declarations.get(side.head) if isinstance(side, Call) else None
            sort = sorts.get(side) if isinstance(side, Variable) else declared and declared.output
            # No two types are ever merged.
            if sort in theory.text.sorts and sort != "Type":
                cause = (
                    'on e-classes it means only "not merged yet", so the proof does not rely on it'
                )
                yield Lint("disequality", f"it guards on {show(each)}: {cause}")
                break
