"""Verdicts on random systems, against a brute-force search that shares no code with the checker."""

import itertools
from collections import Counter
from random import Random

import pytest

from clef.proofs.confluence.criteria import Prover
from clef.proofs.confluence.witnesses import refute

ARITIES = {"a": 0, "b": 0, "c": 0, "g": 1, "h": 1, "f": 2}
LAWS = [
    (("f", "x", "y"), ("f", "y", "x")),
    (("f", ("f", "x", "y"), "z"), ("f", "x", ("f", "y", "z"))),
]


def draw_term(random, depth, names):
    if names and random.random() < (0.3 if depth else 0.6):
        return random.choice(names)
    symbol = random.choice("abcgghfff" if depth else "abc")
    return symbol, *(draw_term(random, depth - 1, names) for _ in range(ARITIES[symbol]))


def parts(term):
    yield term
    for argument in () if isinstance(term, str) else term[1:]:
        yield from parts(argument)


def draw_rules(random):
    rules = LAWS[: random.choice([0, 0, 0, 1, 2])]
    for _ in range(random.randint(2, 4) - bool(rules)):
        while isinstance(left := draw_term(random, random.randint(0, 2), ["x", "y"]), str):
            pass
        names = sorted({part for part in parts(left) if isinstance(part, str)})
        rules.append((left, draw_term(random, random.randint(0, 2), names)))
    return rules


def show(term):
    if isinstance(term, str):
        return term
    return f"({' '.join([term[0], *map(show, term[1:])])})" if term[1:] else term[0]


def plain(term):
    return term.symbol if term.is_variable else (term.symbol, *map(plain, term.arguments))


def matches(pattern, term, values):
    if isinstance(pattern, str):
        return values.setdefault(pattern, term) == term
    return (
        not isinstance(term, str)
        and pattern[0] == term[0]
        and all(matches(p, t, values) for p, t in zip(pattern[1:], term[1:], strict=True))
    )


def fill(term, values):
    return (
        values[term] if isinstance(term, str) else (term[0], *(fill(t, values) for t in term[1:]))
    )


def steps(term, rules):
    if isinstance(term, str):
        return
    for left, right in rules:
        if matches(left, term, values := {}):
            yield fill(right, values)
    for place in range(1, len(term)):
        yield from ((*term[:place], new, *term[place + 1 :]) for new in steps(term[place], rules))


def explore(term, rules, limit):
    """The successors of the terms that were expanded."""
    graph, queue = {}, [term]
    for term in queue:
        if term not in graph and len(graph) < limit and len(list(parts(term))) < 30:
            graph[term] = list(steps(term, rules))
            queue += graph[term]
    return graph


def closed_sets(graph):
    """The sets of reducts that are known in full."""
    for start in graph:
        found, queue = {start}, [start]
        for term in queue:
            queue += [new for new in dict.fromkeys(graph.get(term, ())) if new not in found]
            found.update(graph.get(term, ()))
        if found <= graph.keys():
            yield frozenset(found)


def diverging_term(rules, random):
    lefts = [left for left, _ in rules]
    for _ in range(12):
        pieces = [
            *lefts,
            *(draw_term(random, 1, ["x"]) for _ in lefts),
            *parts(random.choice(lefts)),
        ]
        term = fill(
            random.choice([*lefts, ("f", "x", "y")]), {v: random.choice(pieces) for v in "xyz"}
        )
        sets = set(closed_sets(explore(term, rules, 25)))
        if any(first.isdisjoint(second) for first, second in itertools.combinations(sets, 2)):
            return term
    return None


def check_witness(witness, rules):
    for reduction in (witness.first, witness.second):
        terms = [plain(reduction.start), *(plain(term) for _, term in reduction.steps)]
        assert all(after in steps(before, rules) for before, after in itertools.pairwise(terms))
    ours, theirs = (explore(plain(each.end), rules, 40) for each in (witness.first, witness.second))
    assert ours.keys().isdisjoint(theirs)


@pytest.mark.slow
def test_verdicts_agree_with_brute_force(system, budget):
    budget.effort, seen = 1, Counter()
    for seed in range(40):
        random = Random(seed)
        rules = draw_rules(random)
        given = system("; ".join(f"{show(left)} -> {show(right)}" for left, right in rules))
        witness = budget.attempt(refute, given, budget)
        # A proof is sought even of a refuted system, but only in the cheap stages.
        stages = itertools.islice(Prover(budget).stages(given.rules), 2 if witness else 3)
        if proof := next(filter(None, stages), None):
            assert witness is None, seed
            assert diverging_term(rules, random) is None, seed
        elif witness:
            check_witness(witness, rules)
            seen["refuted"] += 1
            seen["refuted by brute force"] += diverging_term(rules, random) is not None
        seen["proved"] += proof is not None
    assert min(seen.values()) >= 8, seen
