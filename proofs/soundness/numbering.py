"""Numbers for a goal's regions, slots and binders, and the parts of regions that it leaves out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from clef.hypergraph.terms import FIRST_REGION
from clef.proofs.soundness import language
from clef.proofs.soundness.goals import Goal
from clef.proofs.soundness.inference import OPAQUE, Choose
from clef.proofs.soundness.language import is_arithmetic, is_call
from clef.proofs.soundness.primitives import compute
from clef.proofs.soundness.unification import resolve, unify, unnamed
from clef.proofs.syntax import Call, Expression, Substitution, Variable, call, calls, variables

MOST_SLOTS = 12
_WIDEST = 5
_WITH_REGION = language.REGION_FACTS | {"Param", "Out"}
_WITH_SLOT = frozenset({"Slot", "Arms", "Disjoint", "Accumulates", "Independent", "Param", "Out"})
_WITH_BINDER = frozenset({"Idx", "Inside", "invariant"})
_KINDS = {
    **dict.fromkeys(language.LOOP_FACTS | {"For"}, ("For",)),
    **dict.fromkeys(["Slot", "Slots", "Param"], ("For", "Repeat")),
    **dict.fromkeys(["Branch", "Arms"], ("Branch",)),
    "Repeat": ("Repeat",),
}


class MismatchError(Exception):
    """With these choices, nothing matches the rule."""


def _arguments(goal: Goal, heads: frozenset[str] | set[str], at: int) -> list[Expression]:
    found = (each.arguments[at] for each in calls(*goal.statements) if each.head in heads)
    return list(dict.fromkeys(found))


def _numbered(goal: Goal, given: Substitution, places: list[Expression]) -> Goal:
    """With the arithmetic in those places done."""
    computed = set(filter(is_arithmetic, places))

    def rewrite(expression: Expression) -> Expression:
        if not isinstance(expression, Call):
            return expression
        result = Call(expression.head, tuple(map(rewrite, expression.arguments)))
        if expression not in computed:
            return result
        if (value := compute(resolve(result, given))) is None:
            raise MismatchError
        return value

    premises = tuple(map(rewrite, goal.premises))
    return replace(goal, premises=premises, claim=rewrite(goal.claim)).substituted(given)


def _coinciding(
    open_: list[Variable], taken: list[int], first: int, step: int, choose: Choose
) -> Substitution:
    """Each variable is new, or is one of the others."""
    given = {}
    for variable in open_:
        new = next(n for n in range(first, first + step * (len(taken) + 1), step) if n not in taken)
        given[variable] = choose([new, *taken])
        taken = taken + [new] * (given[variable] == new)
    return given


def number_regions(goal: Goal, choose: Choose) -> tuple[Goal, bool]:
    """Also whether the numbers on offer stand for all: not if the rule computes with them."""
    wholes = [each for each in _arguments(goal, {"Result"}, 1) if isinstance(each, Variable)]
    for whole in wholes:
        operation, operands = (unnamed(f"{part} of {whole.name}") for part in ("kind", "operands"))
        goal = replace(goal, sorts=(*goal.sorts, (operands, "Term")))
        goal = goal.substituted({whole: call("Opaque", operation, operands)})
    goal = _name_operations(goal, choose)
    places = _arguments(goal, _WITH_REGION, 0)
    taken = [each for each in places if isinstance(each, int)]
    given = _coinciding(variables(*places), taken, FIRST_REGION, 2, choose)
    slots = _arguments(goal, _WITH_SLOT, 1)
    counts, axes = _arguments(goal, {"Slots"}, 1), _arguments(goal, {"Extent"}, 0)
    ports = _arguments(goal, {"Result"}, 0)
    computed = {v for each in calls(*goal.statements) for v in _computed_with(each)}
    for found, least in [(slots, 0), (counts, 1), (axes, 0), (ports, 0)]:
        # Each may be any number that the rule gives, any of the others, or new.
        most = max([least + 1, *(each + 1 for each in found if isinstance(each, int))])
        most = min(max(most + least, len(found) - 1), _WIDEST)
        for each in variables(*found):
            if each not in given:
                given[each] = choose(range(least, (_WIDEST if each in computed else most) + 1))
    numbered = _numbered(goal, given, [*places, *slots, *counts, *axes, *ports])
    return _completed(numbered, choose), computed.isdisjoint(given)


def _name_operations(goal: Goal, choose: Choose) -> Goal:
    kinds = {each: choose(list(OPAQUE)) for each in _arguments(goal, {"Opaque"}, 0)}

    def rewrite(expression: Expression) -> Expression:
        if not isinstance(expression, Call):
            return expression
        if expression.head == "Opaque":
            return call("Opaque", kinds[expression.arguments[0]], rewrite(expression.arguments[1]))
        return Call(expression.head, tuple(map(rewrite, expression.arguments)))

    shown = tuple((name, kinds.get(value) or rewrite(value)) for name, value in goal.shown)
    premises = tuple(map(rewrite, goal.premises))
    return replace(goal, premises=premises, claim=rewrite(goal.claim), shown=shown)


def _completed(goal: Goal, choose: Choose) -> Goal:
    """Each region gets exactly one row for its header, its count and each of its slots."""
    mentions: dict[int, list[Call]] = defaultdict(list)
    for each in calls(*goal.premises):
        if each.head in _WITH_REGION:
            mentions[each.arguments[0]].append(each)
    rows: list[Call] = []
    for region in _arguments(goal, _WITH_REGION, 0):
        rows += _rows(region, mentions[region], choose)
    bindings: Substitution = {}
    for row in rows:
        key = row.arguments[: 2 if row.head in _WITH_SLOT else 1]
        for each in mentions[key[0]]:
            same = each.head == row.head and each.arguments[: len(key)] == key
            if same and not unify(row, each, bindings):
                raise MismatchError
    others = (each for each in goal.premises if not is_call(each, *language.ROWS))
    sorts = goal.sorts + tuple((each, "Term") for each in variables(*rows))
    return replace(goal, premises=(*rows, *others), sorts=sorts).substituted(bindings)


def _rows(region: int, mentions: list[Call], choose: Choose) -> Iterator[Call]:
    every = ("For", "Repeat", "Branch")
    kinds = [kind for kind in every if all(kind in _KINDS.get(m.head, every) for m in mentions)]
    slots = [each.arguments[1] for each in mentions if each.head in _WITH_SLOT]
    least = max(slots, default=0) + 1
    counts = [each.arguments[1] for each in mentions if each.head == "Slots"]
    count = counts[0] if counts else least + choose([0, 1])
    if not kinds or not all(0 <= slot < count for slot in slots) or not 0 <= count <= MOST_SLOTS:
        raise MismatchError
    kind, header = choose(kinds), unnamed(f"header of {region}")
    yield call(kind, region, call("Idx", region, header) if kind == "For" else header)
    if kind != "Branch":
        yield call("Slots", region, count)
    for slot in range(count):
        values = (unnamed(f"{part} of slot {slot} of {region}") for part in ("first", "second"))
        yield call("Arms" if kind == "Branch" else "Slot", region, slot, *values)


def number_binders(goal: Goal, choose: Choose) -> tuple[Goal, bool]:
    """Also whether every way has been offered: a rule that computes with them sees only a few."""
    places = _arguments(goal, _WITH_BINDER, 0)
    open_ = variables(*places)
    if any(set(open_).intersection(_computed_with(c)) for c in calls(*goal.statements)):
        return _numbered(goal, {each: choose(range(3)) for each in open_}, places), False
    taken = [each for each in places if isinstance(each, int)] + _arguments(goal, _WITH_REGION, 0)
    return _numbered(goal, _coinciding(open_, [*dict.fromkeys(taken)], 0, 1, choose), places), True


def _computed_with(expression: Call) -> Iterator[Variable]:
    """Asking only whether two variables are the same is not computing with them."""
    given = [each for each in expression.arguments if isinstance(each, Variable)]
    compares = expression.head in ("=", "!=") and len(given) == 2
    if expression.head in language.CONSTANTS or (is_arithmetic(expression) and not compares):
        yield from given
