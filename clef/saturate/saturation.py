"""From a hypergraph to a saturated e-graph."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from clef.hypergraph.dependence import Carried
from clef.hypergraph.errors import Location
from clef.hypergraph.extract.egraph import EGraph
from clef.hypergraph.flatten import Flattener
from clef.hypergraph.graph import Hypergraph
from clef.hypergraph.hoisting import hoist_checks
from clef.hypergraph.order import reads_first
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.speculation import start_loops_early
from clef.hypergraph.terms import Node, Terms
from clef.hypergraph.types import Scalar
from clef.options import Options
from clef.saturate import engine, facts
from clef.saturate.messages import Answer, Request, Rows, RuleFile, Stop

FOLDER = Path(__file__).parent.parent / "rules"
VOCABULARY = "vocabulary"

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


def rule_files(options: Options) -> tuple[RuleFile, ...]:
    bundled = sorted(FOLDER.glob("*.egg"), key=lambda path: (path.stem != VOCABULARY, path))
    files = []
    for path in (*bundled, *dict.fromkeys(options.rules)):
        try:
            text = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            cause = getattr(error, "strerror", error)
            raise engine.RuleError(f"cannot read the rules: {cause}", Location(str(path))) from None
        name = f"rules/{path.name}" if path in bundled else str(path)
        files.append(RuleFile(name, text, None if path == bundled[0] else path.stem))
    return tuple(files)


def check_rules(options: Options) -> None:
    if options.rules or options.without:
        engine.run(Request(rule_files(options), options.without), options.limits.seconds)


def saturate(graph: Hypergraph, options: Options) -> Saturation:
    engine.warm_up()
    graph = hoist_checks(graph, regroup_floats=options.fast_math)
    graph = reads_first(start_loops_early(graph))
    flat = Flattener(graph)
    carried = facts.carried_by_loops(graph, flat)
    rows: dict[str, Rows] = defaultdict(list)
    for term, node in flat.terms.nodes.items():
        rows[node.head].append((term, *node.literals, *node.children))
    limits = options.limits
    request = Request(
        rule_files(options),
        options.without,
        limits.iterations,
        limits.nodes_for(len(flat.terms.nodes)),
        limits.megabytes,
        {head: (CONSTRUCTORS[head], _plain(table)) for head, table in rows.items()},
        {
            name: (signature, _plain(table))
            for name, (signature, table) in facts.base_facts(
                graph, flat, carried, fast_math=options.fast_math
            ).items()
        },
        {**CONSTRUCTORS, "Dense": "i"},
    )
    answer = engine.run(request, limits.seconds)
    if not isinstance(answer, Answer):
        return Saturation(
            EGraph.unsaturated(graph, flat.terms, carried),
            answer,
            0,
            len(flat.terms.nodes),
            {},
            bool(options.rules),
        )
    egraph = _egraph(graph, flat.terms, carried, answer)
    return Saturation(
        egraph, answer.stop, answer.iterations, answer.nodes, answer.matches, bool(options.rules)
    )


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
