"""A rule's verdict, from those of its goals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain

from clef.proofs.soundness import deciding
from clef.proofs.soundness.deciding import Outcome
from clef.proofs.soundness.goals import Goal
from clef.proofs.soundness.language import is_call
from clef.proofs.soundness.theory import Theory
from clef.proofs.soundness.verdicts import Lint, UnsupportedError, Verdict
from clef.proofs.syntax import Call, Rule, calls, show

FEWEST_TESTS = 20
THOROUGH_DERIVATIONS = 3

_decide = cache(deciding.decide)


def verdict_on(rule: Rule, theory: Theory) -> Verdict:
    lints = [*_disequalities(rule, theory)]
    if any(is_call(each, "panic") for each in rule.actions):
        lints.append(Lint("abort", "its (panic ...) aborts the run whenever it matches"))
    try:
        goals = theory.goals(rule)
        for goal in goals:
            lints += _aborts(goal, theory) if goal.claim.head == "computes" else []
        verdict = _combined([*_outcomes(rule, goals, theory)])
    except UnsupportedError as error:
        verdict = Verdict("unknown", str(error))
    if verdict.counterexample and not verdict.reassociation and _holds_for_reals(rule, theory):
        verdict = replace(
            verdict, detail="it holds for real numbers, so it may be guarded with (FastMath)"
        )
    return replace(verdict, name=rule.name, location=rule.location, lints=(*lints, *verdict.lints))


def _outcomes(rule: Rule, goals: list[Goal], theory: Theory) -> Iterator[Outcome]:
    """Up to the first that is refuted."""
    is_undefined = theory.translator.is_undefined
    facts = dict.fromkeys(goal.claim.head for goal in goals if is_undefined(goal.claim))
    claimed = (_derived(goal, theory) for goal in goals if not _is_idle(goal, theory))
    for outcome in chain(*claimed, *(_as_used(rule, fact, theory) for fact in facts)):
        yield outcome
        if outcome.counterexample:
            return


def _derived(goal: Goal, theory: Theory, rule: Rule | None = None) -> Iterator[Outcome]:
    """With each derivation of the facts that it assumes, or with those that use `rule`."""
    is_undefined = theory.translator.is_undefined
    if any(map(is_undefined, goal.premises)) and (proof := deciding.prove(goal, is_undefined)):
        yield proof
        return
    goals, complete = theory.unfold(goal, rule)
    yield from _decided(goals)
    if not (goals or complete or rule):
        yield Outcome(doubt="its facts come from rules that cannot be checked")
    yield Outcome(complete=complete)


def _decided(goals: Sequence[Goal]) -> Iterator[Outcome]:
    """The first derivations are checked thoroughly, as is each that is just one rule."""
    for at, goal in enumerate(goals):
        yield _decide(goal, at < THOROUGH_DERIVATIONS or len(goal.through) == 1)


def _as_used(rule: Rule, fact: str, theory: Theory) -> Iterator[Outcome]:
    """A fact with no stated meaning is right if the rules that rest on it are."""
    doubt: str | None = f"no rule rests on {fact}, and no `; means` comment says what it means"
    uses = []
    for reader in theory.readers(fact):
        try:
            uses += [(reader, goal) for goal in theory.goals(reader) if not _is_idle(goal, theory)]
        except UnsupportedError:
            doubt = f"{reader.name} rests on it, and cannot be checked"
            yield Outcome(doubt=doubt)
    if not uses:
        yield Outcome(doubt=doubt)
    for reader, goal in uses:
        for outcome in _derived(goal, theory, rule):
            yield (
                _blamed(outcome, rule, reader, goal, theory) if outcome.counterexample else outcome
            )


def _is_idle(goal: Goal, theory: Theory) -> bool:
    """Whether its claim alone can make no program wrong."""
    return theory.translator.is_undefined(goal.claim) or goal.claim.head == "computes"


def _blamed(outcome: Outcome, rule: Rule, reader: Rule, goal: Goal, theory: Theory) -> Outcome:
    """The fault is the rule's if the reader holds without it, and never holds with it so soon."""
    found = outcome.counterexample
    assert found is not None
    goals = theory.unfold(goal).goals
    sound = [g.through for g, each in zip(goals, _decided(goals), strict=True) if each.is_met]
    holds_without = any(rule.name not in each for each in sound)
    holds_sooner = any(rule.name in each and len(each) < len(found.through) for each in sound)
    if rule.location.file != reader.location.file or (holds_without and not holds_sooner):
        finding = f"in {reader.name}, {found.finding}"
        return replace(outcome, counterexample=replace(found, finding=finding))
    advice = "a `; means` comment would tell which rule is wrong"
    return Outcome(doubt=f"{reader.name} is refuted with a fact from it; {advice}")


def _combined(outcomes: list[Outcome]) -> Verdict:
    open_ = {label for each in outcomes for label in each.open}
    proved = dict.fromkeys(x for each in outcomes for x in each.proved if x not in open_)
    tests = sum(each.tests for each in outcomes)
    idle = Lint("literal", "it never matches: a constant is out of its type's range")
    verdict = partial(
        Verdict,
        reassociation=any(each.regroups for each in outcomes),
        lints=(idle,) * any(each.wrapped for each in outcomes),
    )
    if not outcomes:
        return verdict("proved", "it claims nothing about values")
    if outcomes[-1].counterexample:
        return verdict("refuted", "", outcomes[-1].counterexample)
    if doubt := next(filter(None, (each.doubt for each in outcomes)), None):
        return verdict("unknown", doubt)
    if not (open_ or proved or tests):
        obstacles = filter(None, (each.obstacle for each in outcomes))
        lints = (
            Lint("untypeable", f"it cannot be typed, and never matches: {x}") for x in obstacles
        )
        return verdict("unknown", "nothing was found that matches it", lints=tuple(lints)[:1])
    at = tuple(filter(None, proved))
    if all(each.is_proof for each in outcomes):
        return verdict("proved", proved_at=at)
    if open_ and tests < FEWEST_TESTS:
        return verdict("unknown", f"only {tests} instances met its conditions")
    detail = [f"{tests} instances"] * bool(tests)
    if not open_:
        return verdict("tested", "; ".join([*detail, "proved for some derivations and cases"]))
    at = at if all(each.complete for each in outcomes) else ()
    detail += [f"proved at {', '.join(at)}"] * bool(at)
    return verdict("tested", "; ".join(detail), proved_at=at)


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
            cause = f"with {given}, {found.finding}"
            return [Lint("abort", f"its arithmetic can abort the run: {cause}; {advice}")]
    return []


def _disequalities(rule: Rule, theory: Theory) -> Iterator[Lint]:
    for each in calls(*rule.query):
        for side in each.arguments if is_call(each, "!=", "bool-!=") else ():
            sort = theory.translator.sort_of(side, rule)
            # No two types are ever merged.
            if sort in theory.text.sorts and sort != "Type":
                cause = (
                    'on e-classes it means only "not merged yet", so the proof does not rely on it'
                )
                yield Lint("disequality", f"it guards on {show(each)}: {cause}")
                break
