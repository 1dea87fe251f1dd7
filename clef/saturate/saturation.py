"""From a hypergraph to a saturated e-graph."""

import math
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from clef.hypergraph.cycles import opened
from clef.hypergraph.dependence import Carried
from clef.hypergraph.extract.egraph import EGraph
from clef.hypergraph.flatten import Flattener
from clef.hypergraph.graph import Hypergraph
from clef.hypergraph.hoisting import hoist_checks
from clef.hypergraph.order import reads_first
from clef.hypergraph.scalars import SCALAR_OPERATIONS, normalise
from clef.hypergraph.speculation import start_loops_early
from clef.hypergraph.terms import Node, Terms, constant_value
from clef.hypergraph.types import Scalar
from clef.options import Options
from clef.saturate import assurance, blame, engine, facts
from clef.saturate.decisions import DECISIONS, Offers, Used
from clef.saturate.engine import UnsoundRuleError
from clef.saturate.files import rule_files
from clef.saturate.messages import Answer, Match, Request, Rows, Stop
from clef.saturate.systems import CONCLUSIONS

CONSTRUCTORS = {
    **{
        each.constructor: ("ts" if each.form == "compare" else "t") + "T" * each.arity
        for each in SCALAR_OPERATIONS.values()
    },
    "Int": "ti", "Float": "tf", "FloatBits": "ti", "Undefined": "t", "Nil": "", "Cons": "TT",
    "Idx": "iT", "Extent": "iT", "Index": "TT", "Gather": "TT", "Tabulate": "TT", "Apply": "TTT",
    "Reduce": "tsTTT", "Update": "TTTT", "Scatter": "TTTT", "Contract": "tTTTTT",
    "Param": "ii", "Out": "ii", "Inside": "iT", "Opaque": "iT", "Result": "iT",
    "Delay": "tiTT",
}  # fmt: skip


MOST_ROUNDS = 12
# Each round saturates the whole program, so a large one gets fewer. Work is terms times
# iterations, and loading the terms takes about as long as this many.
MOST_WORK, _LOADING = 4_000_000, 10
_ROUNDS_FOR_LOOPS = 3


class Round(NamedTuple):
    """One whose decisions changed the program."""

    egraph: EGraph
    journal: tuple[Match, ...]
    used: Used


@dataclass(frozen=True)
class Saturation:
    egraph: EGraph
    stop: Stop
    iterations: int  # in the longest round
    nodes: int
    rule_matches: dict[str, int]  # in all rounds
    options: Options
    journal: tuple[Match, ...] = ()
    earlier: tuple[Round, ...] = ()  # kept only with a journal
    rule_seconds: dict[str, float] = field(default_factory=dict, compare=False)  # in all rounds
    growth: tuple[tuple[int, ...], ...] = ()  # for each round, its nodes by iteration


def saturate(graph: Hypergraph, options: Options, *, journal: bool = False) -> Saturation:
    if options.rules and not options.unchecked:
        assurance.enforce(rule_files(options.rules), options.without)
    saturated = _in_rounds(graph, options, journal=journal)
    if merged := _merged_constants(saturated.egraph, options):

        def merges(fewer: Options) -> bool:
            return bool(_merged_constants(_in_rounds(graph, fewer, journal=False).egraph, fewer))

        message = f"the rules have made {merged} equal; {blame.culprits(options, merges)}"
        raise UnsoundRuleError(message)
    return saturated


def _in_rounds(graph: Hypergraph, options: Options, *, journal: bool) -> Saturation:
    """Saturate, carry out what the rules decided about regions, and saturate the result."""
    engine.warm_up()
    graph = start_loops_early(hoist_checks(opened(graph), regroup_floats=options.fast_math))
    matches, iterations, earlier = Counter[str](), 0, list[Round]()
    taken, growth = defaultdict[str, float](float), list[tuple[int, ...]]()
    seconds, work = options.limits.seconds, 0
    for left in reversed(range(MOST_ROUNDS)):
        graph, start = reads_first(graph), time.monotonic()
        flat = Flattener(graph)
        offers = Offers(graph, flat)
        last, decided = _round(graph, flat, offers, options, seconds, journal=journal)
        matches.update(last.rule_matches)
        for name, own in last.rule_seconds.items():
            taken[name] += own
        growth += last.growth
        iterations = max(iterations, last.iterations)
        seconds -= time.monotonic() - start
        work += len(flat.terms.nodes) * (last.iterations + _LOADING)
        if not left or work > MOST_WORK or last.stop in ("time", "memory"):
            break
        if _merged_constants(last.egraph, options):
            break
        # Loops are copied, so they wait until the rest has settled, or until the last rounds.
        changed = offers.counted(decided) if left <= _ROUNDS_FOR_LOOPS else None
        changed = changed or offers.specialised(last.egraph, decided) or offers.counted(decided)
        changed = changed or offers.reordered(decided)
        if not changed:
            break
        if seconds <= 0:
            last = replace(last, stop="time")
            break
        graph, used = changed
        if any(row[0] == "Inline" for row, _ in used):
            graph = hoist_checks(graph, regroup_floats=options.fast_math)
        earlier += [Round(last.egraph, last.journal, used)] * journal
    return replace(
        last,
        iterations=iterations,
        rule_matches=dict(sorted(matches.items())),
        earlier=tuple(earlier),
        rule_seconds=dict(sorted(taken.items())),
        growth=tuple(growth),
    )


def _round(
    graph: Hypergraph,
    flat: Flattener,
    offers: Offers,
    options: Options,
    seconds: float,
    *,
    journal: bool,
) -> tuple[Saturation, dict[str, Rows]]:
    carried = facts.carried_by_loops(graph, flat)
    rows: dict[str, Rows] = defaultdict(list)
    for term, node in flat.terms.nodes.items():
        rows[node.head].append((term, *node.literals, *node.children))
    relations = facts.base_facts(graph, flat, carried, offers, fast_math=options.fast_math)
    files, limits = rule_files(options.rules), options.limits
    certified = assurance.certificates(files, options.without)
    relations |= {fact: ("s", [(name,) for name in names]) for fact, names in certified.items()}
    request = Request(
        files,
        options.without,
        limits.iterations,
        limits.nodes_for(len(flat.terms.nodes)),
        limits.megabytes,
        {head: (CONSTRUCTORS[head], _plain(table)) for head, table in rows.items()},
        {name: (signature, _plain(table)) for name, (signature, table) in relations.items()},
        (*CONSTRUCTORS, "Dense", *DECISIONS, *CONCLUSIONS),
        assurance.normalisers(files, options.without) if options.normalise else (),
        journal,
    )
    answer = engine.run(request, seconds)
    if not isinstance(answer, Answer):
        egraph = EGraph.unsaturated(graph, flat.terms, carried)
        return Saturation(egraph, answer, 0, len(flat.terms.nodes), {}, options), {}
    egraph = _egraph(graph, flat.terms, carried, answer)
    figures = (answer.stop, answer.iterations, answer.nodes, answer.matches)
    decided = {name: [row[:-1] for row in answer.tables[name]] for name in DECISIONS}
    saturated = Saturation(egraph, *figures, options, tuple(answer.journal))
    return replace(saturated, rule_seconds=answer.seconds, growth=(answer.growth,)), decided


def _merged_constants(egraph: EGraph, options: Options) -> str | None:
    for nodes in egraph.classes.values():
        constants = [each for each in nodes if each.head in ("Int", "Float", "FloatBits")]
        values = [(c.literals[0], normalise(c.literals[0], constant_value(c))) for c in constants]
        for (type_, one), (other_type, other) in pairwise(values):
            # Regrouped sums of the same constants may round differently.
            close = options.fast_math and type_.is_float and math.isclose(one, other, rel_tol=1e-5)
            if type_ != other_type or not (close or repr(one) == repr(other)):
                return f"the {type_} {one} and the {other_type} {other}"
    return None


def _plain(rows: Rows) -> Rows:
    """Without our own classes, so that the worker need not import them."""
    return [tuple(str(each) if isinstance(each, Scalar) else each for each in row) for row in rows]


def _egraph(
    graph: Hypergraph, terms: Terms, carried: dict[int, list[Carried]], answer: Answer
) -> EGraph:
    classes: dict[int, list[Node]] = defaultdict(list)
    for head, signature in CONSTRUCTORS.items():
        count = len(signature.rstrip("T"))
        for row in answer.tables[head]:
            literals = (Scalar(row[0]), *row[1:count]) if signature[:1] == "t" else row[:count]
            classes[row[-1]].append(Node(head, literals, row[count:-1]))
    dense = frozenset(region for region, _ in answer.tables["Dense"])
    systems: dict[int, list[str]] = {net: [] for net, _ in answer.tables["FireTogether"]}
    for net, agent, _ in sorted(answer.tables["MayCopy"]):
        systems.get(net, []).append(agent)
    return EGraph(graph, terms, answer.class_of, dict(classes), dense, carried, systems)
