"""From a hypergraph to a saturated e-graph."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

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
from clef.saturate.engine import UnsoundRuleError
from clef.saturate.files import rule_files
from clef.saturate.messages import Answer, Match, Request, Rows, Stop

CONSTRUCTORS = {
    **{
        each.constructor: ("ts" if each.form == "compare" else "t") + "T" * each.arity
        for each in SCALAR_OPERATIONS.values()
    },
    "Int": "ti", "Float": "tf", "FloatBits": "ti", "Undefined": "t", "Nil": "", "Cons": "TT",
    "Idx": "iT", "Extent": "iT", "Index": "TT", "Gather": "TT", "Tabulate": "TT", "Apply": "TTT",
    "Reduce": "tsTTT", "Update": "TTTT", "Scatter": "TTTT", "Contract": "tTTTTT",
    "Param": "ii", "Out": "ii", "Inside": "iT", "Opaque": "iT", "Result": "iT",
}  # fmt: skip


@dataclass(frozen=True)
class Saturation:
    egraph: EGraph
    stop: Stop
    iterations: int
    nodes: int
    rule_matches: dict[str, int]
    has_user_rules: bool
    journal: tuple[Match, ...] = ()


def saturate(graph: Hypergraph, options: Options, *, journal: bool = False) -> Saturation:
    if options.rules and not options.unchecked:
        assurance.enforce(rule_files(options.rules), options.without)
    saturated = _saturate(graph, options, journal=journal)
    if merged := _merged_constants(saturated.egraph, options):

        def merges(fewer: Options) -> bool:
            return bool(_merged_constants(_saturate(graph, fewer, journal=False).egraph, fewer))

        message = f"the rules have made {merged} equal; {blame.culprits(options, merges)}"
        raise UnsoundRuleError(message)
    return saturated


def _saturate(graph: Hypergraph, options: Options, *, journal: bool) -> Saturation:
    engine.warm_up()
    graph = hoist_checks(graph, regroup_floats=options.fast_math)
    graph = reads_first(start_loops_early(graph))
    flat = Flattener(graph)
    carried = facts.carried_by_loops(graph, flat)
    rows: dict[str, Rows] = defaultdict(list)
    for term, node in flat.terms.nodes.items():
        rows[node.head].append((term, *node.literals, *node.children))
    relations = facts.base_facts(graph, flat, carried, fast_math=options.fast_math)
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
        (*CONSTRUCTORS, "Dense"),
        tuple(
            name
            for name in certified["Confluent"]
            if name in certified["Terminating"] and options.normalise
        ),
        journal,
    )
    answer, own = engine.run(request, limits.seconds), bool(options.rules)
    if not isinstance(answer, Answer):
        egraph = EGraph.unsaturated(graph, flat.terms, carried)
        return Saturation(egraph, answer, 0, len(flat.terms.nodes), {}, own)
    egraph = _egraph(graph, flat.terms, carried, answer)
    figures = (answer.stop, answer.iterations, answer.nodes, answer.matches)
    return Saturation(egraph, *figures, own, tuple(answer.journal))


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
    return EGraph(graph, terms, answer.class_of, dict(classes), dense, carried)
