"""The values that a `loop` steps, and the one among them that ends it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from clef.hypergraph.conditions import Comparison, comparison_of, conjuncts
from clef.hypergraph.graph import Kind, Op, Region, Wire
from clef.hypergraph.operations import SUSPENDING, constant_of, slots_of
from clef.hypergraph.types import I64

_LARGEST_STEP = 1 << 16
# The conditions around a loop that are searched for its first test.
_NEAREST = 16


class Stepped(NamedTuple):
    """A slot that gains the same amount in each iteration."""

    initial: Wire
    parameter: Wire
    following: Wire
    output: Wire
    step: int | Wire


class Counter(NamedTuple):
    """The loop goes on while the next value has not passed the bound, and no check has failed."""

    slot: Stepped
    step: int
    bound: Wire
    inclusive: bool
    is_entered: bool  # whether the initial value is known not to have passed it either
    statuses: tuple[Wire, ...]
    stepped: tuple[Stepped, ...]  # all of the loop's, this one among them


def counters_in(body: Region, definition: Mapping[Wire, Op]) -> dict[Op, Counter]:
    found = {}
    pending: list[tuple[Region, tuple[Comparison, ...]]] = [(body, ())]
    for region, known in pending:  # grows
        for op in region.ops if region.kind is Kind.ACYCLIC else ():
            if op.name == "loop" and (counter := _counter(op, known, definition)):
                found[op] = counter
            for arm, inner in enumerate(op.regions):
                parts = conjuncts(op.inputs[0], not arm, definition) if op.name == "branch" else ()
                tests = filter(None, (comparison_of(*part, definition) for part in parts))
                pending.append((inner, (*known, *tests)[-_NEAREST:]))
    return found


def _stepped(loop: Op, definition: Mapping[Wire, Op]) -> Iterator[Stepped]:
    outer = set(loop.regions[0].captures)
    for slot in slots_of(loop):
        _, parameter, following, _ = slot
        op = definition.get(following)
        if not op or op.name not in ("addi", "subi") or parameter.type is not I64:
            continue
        first, step = op.inputs[:: -1 if op.name == "addi" and op.inputs[1] is parameter else 1]
        amount = constant_of(step, definition)
        if first is parameter and amount and abs(amount) <= _LARGEST_STEP:
            yield Stepped(*slot, amount if op.name == "addi" else -amount)
        elif first is parameter and op.name == "addi" and step in outer:
            yield Stepped(*slot, step)


def _counter(
    loop: Op, known: tuple[Comparison, ...], definition: Mapping[Wire, Op]
) -> Counter | None:
    body, statuses, tests = loop.regions[0], [], []
    for wire, truth in conjuncts(body.results[0], True, definition):
        if (op := definition.get(wire)) and op.name == "failed" and not truth:
            statuses.append(op.inputs[0])
        else:
            tests.append(comparison_of(wire, truth, definition))
    if len(tests) != 1 or not (test := tests[0]) or body.kind is not Kind.ACYCLIC:
        return None
    if any(op.name in SUSPENDING for op in body.walk()):
        return None  # a copy of it would have suspension points of its own
    stepped = tuple(_stepped(loop, definition))
    for slot in stepped:
        if isinstance(slot.step, Wire) or slot.following not in test[1:]:
            continue
        # The lesser side of a comparison comes first.
        order = 1 if slot.step > 0 else -1
        moving, bound = test[1:][::order]
        if test.predicate == "ne" and abs(slot.step) == 1:
            bound = test.left if test.right is slot.following else test.right
        elif test.predicate not in ("slt", "sle") or moving is not slot.following:
            continue
        if bound in body.captures:
            inclusive = test.predicate == "sle"
            first = (slot.initial, bound)[::order]
            is_entered = ("slt", *first) in known or (inclusive and ("sle", *first) in known)
            return Counter(slot, slot.step, bound, inclusive, is_entered, (*statuses,), stepped)
    return None
