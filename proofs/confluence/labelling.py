"""Decreasing diagrams, with each step labelled by its rule.

Van Oostrom's criterion covers linear rules. For left-linear ones the steps are parallel (Zankl,
Felgenhauer and Middeldorp), and the rules with label 0 may be shown confluent in any other way
(Shintani and Hirokawa).
"""

import itertools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from clef.proofs.confluence.formulas import Formulas, Number, Truth, solve
from clef.proofs.confluence.overlaps import Analysis, Peak, listed
from clef.proofs.confluence.rewriting import Rewriter, Step
from clef.proofs.confluence.systems import Rule, Rules, names
from clef.proofs.confluence.terms import Term, are_parallel, at, variables
from clef.proofs.confluence.verdicts import Proof, indented

type Prove = Callable[[Rules], Proof | None]
type _Path = tuple[Step, ...]
# The rules, by number, that a path uses before, in and after the step that mirrors the peak's.
type _Split = tuple[frozenset[int], frozenset[int], frozenset[int]]

PATHS_PER_EFFORT = 60
PATHS_TO_A_TERM = 6
MAX_PATH_LENGTH = 10
MAX_MEETINGS = 12


@dataclass(frozen=True)
class _Diagram:
    inner_rules: frozenset[int]
    outer_rule: int
    # For each common reduct, the ways to it from the inner and from the outer reduct.
    meetings: tuple[tuple[frozenset[_Split], frozenset[_Split]], ...]


def rule_labelling(system: Analysis, prove: Prove | None = None) -> Proof | None:
    """`prove` is for the subsystem with label 0. Without it, there is none."""
    if not system.is_left_linear or system.unjoined:
        return None
    # Whether the steps are parallel, and whether a diagram may have backward steps.
    modes = [(False, False), (True, False), (False, True)]
    for is_parallel, converts in modes if system.is_linear and not prove else [(True, False)]:
        peaks = system.parallel_peaks if is_parallel else system.peaks
        numbers = {rule: number for number, rule in enumerate(system.rules)}
        backwards = {
            r.reversed(): numbers[r] for r in system.rules if converts and r.reversed().is_ordinary
        }
        rewriter = Rewriter([*system.rules, *backwards], system.budget)
        drawing = partial(_diagram, rewriter, numbers | backwards, set(backwards), is_parallel)
        diagrams = [d for peak in peaks if (d := system.budget.attempt(drawing, peak))]
        if len(diagrams) < len(peaks):
            return None
        encoding = partial(_encode, diagrams, len(system.rules), prove is not None)
        if not (answer := solve(encoding, system.budget)):
            continue
        levels: dict[Number, list[Rule]] = {}
        for rule, label in zip(system.rules, _labels(answer, len(system.rules)), strict=True):
            levels.setdefault(label, []).append(rule)
        details = [f"label {label}: {names(levels[label])}" for label in sorted(levels)]
        details += [system.left_linearity if is_parallel else system.linearity, *listed(peaks)]
        if prove and 0 in levels:
            if not (proof := prove(levels[0])):
                return None
            details += ["the rules with label 0 are confluent by", *indented(proof.lines())]
        return Proof("parallel rule labelling" if is_parallel else "rule labelling", tuple(details))
    return None


def _paths(start: Term, rewriter: Rewriter) -> dict[Term, list[_Path]]:
    found: dict[Term, list[_Path]] = {start: [()]}
    queue: list[tuple[Term, _Path]] = [(start, ())]
    steps: dict[Term, list[Step]] = {}
    for term, path in queue:
        if len(queue) > PATHS_PER_EFFORT * rewriter.budget.effort or len(path) == MAX_PATH_LENGTH:
            break
        if term not in steps:
            steps[term] = list(rewriter.steps(term))
        for step in steps[term]:
            known = found.setdefault(step.result, [])
            if len(known) < PATHS_TO_A_TERM and step.result is not start:
                known.append((*path, step))
                queue.append((step.result, known[-1]))
    return found


def _diagram(
    rewriter: Rewriter,
    numbers: dict[Rule, int],
    backwards: set[Rule],
    is_parallel: bool,
    peak: Peak,
) -> _Diagram:
    inner, outer = _paths(peak.inner, rewriter), _paths(peak.outer, rewriter)
    common = [term for term in inner if term in outer]
    common.sort(key=lambda term: len(inner[term][0]) + len(outer[term][0]))
    if not common and (join := rewriter.join(peak.inner, peak.outer)):
        common = [join[0][-1]]
        for paths, terms in zip((inner, outer), join, strict=True):
            paths[terms[-1]] = [tuple(map(rewriter.step_between, terms, terms[1:]))]

    def splits(paths: list[_Path], allowed: set[Term] | None) -> frozenset[_Split]:
        found = set()
        for path in paths:
            rewriter.budget.spend(len(path))
            used = [numbers[step.rule] for step in path]
            for start, end in _mirroring_steps(path, is_parallel, allowed):
                if any(step.rule in backwards for step in path[start:end]):
                    continue
                found.add(
                    (frozenset(used[:start]), frozenset(used[start:end]), frozenset(used[end:]))
                )
        # A split that uses more rules in each part than another can only demand more.
        return frozenset(
            split
            for split in found
            if not any(other != split and all(map(operator.le, other, split)) for other in found)
        )

    allowed = peak.redex_variables if is_parallel else None
    return _Diagram(
        frozenset(numbers[rule] for _, rule in peak.redexes),
        numbers[peak.rule],
        tuple((splits(inner[t], None), splits(outer[t], allowed)) for t in common[:MAX_MEETINGS]),
    )


def _mirroring_steps(
    path: _Path, is_parallel: bool, allowed: set[Term] | None
) -> Iterator[tuple[int, int]]:
    """The stretches of a path that are one step or none."""
    yield 0, 0
    for start in range(len(path)):
        for end in range(start, len(path) if is_parallel else start + 1):
            _, position, result = path[end]
            if not all(are_parallel(position, step.position) for step in path[start:end]):
                break
            if allowed is not None and not variables(at(result, position)).keys() <= allowed:
                break
            yield start, end + 1


def _labels(formulas: Formulas, count: int) -> list[Number]:
    return [formulas.number(f"label {number}", min(count, 15)) for number in range(count)]


def _encode(diagrams: list[_Diagram], count: int, has_base: bool, formulas: Formulas) -> Truth:
    """A parallel step has the greatest label of its rules."""
    labels = _labels(formulas, count)
    is_positive = [formulas.greater(label, 0) for label in labels]

    def below(rules: frozenset[int], bounds: frozenset[int], strictly: bool = True) -> Truth:
        compare = formulas.greater if strictly else formulas.at_least
        return formulas.all(
            formulas.any(compare(labels[bound], labels[rule]) for bound in sorted(bounds))
            for rule in sorted(rules)
        )

    def decreases(splits: frozenset[_Split], own: frozenset[int], other: frozenset[int]) -> Truth:
        return formulas.any(
            formulas.all([below(before, own), below(step, other, False), below(after, own | other)])
            for before, step, after in sorted(splits, key=lambda split: list(map(sorted, split)))
        )

    conditions = [formulas.any(is_positive)] if has_base else []
    for diagram in dict.fromkeys(diagrams):
        inner, outer = diagram.inner_rules, frozenset([diagram.outer_rule])
        options = [
            formulas.all([decreases(ours, inner, outer), decreases(theirs, outer, inner)])
            for ours, theirs in diagram.meetings
        ]
        if has_base:
            is_above_base = (is_positive[rule] for rule in itertools.chain(sorted(inner), outer))
            options.append(formulas.negation(formulas.any(is_above_base)))
        conditions.append(formulas.any(options))
    return formulas.all(conditions)
