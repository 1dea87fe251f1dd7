"""Chooses each dense site's realization, in a last round on the extracted program.

The rules say which alternatives a site has. Each is a node of the site's class, whose children are
the transfers that it needs, so an array that several sites want on a device is paid for once.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from clef import colocation
from clef.hypergraph.errors import ClefError, Location, Refusal
from clef.hypergraph.estimate import Estimator, independent_outputs
from clef.hypergraph.extract.problem import ENode, Problem
from clef.hypergraph.extract.solving import repriced, solve
from clef.hypergraph.graph import PROGRAM, Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import LOOPS, WRITES, slots_of
from clef.hypergraph.schedule.devices import Device
from clef.hypergraph.schedule.realize import affine, gpu, linalg, tiles, tosa
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.sites import DECLINED, HOST, MARKS, REALIZATION, annotated, is_dense
from clef.hypergraph.types import Array
from clef.options import Options
from clef.saturate import sites as rules
from clef.toolchain.lowering import tosa_version

_OBSTACLES = {
    "linalg": linalg.obstacle,
    "affine": affine.obstacle,
    "tosa": tosa.obstacle,
    "gpu": gpu.obstacle,
    "tiles": tiles.obstacle,
}
# A core's lanes speed up only part of its work, and less when that does not fit its cache.
_LANES_IN_CACHE, _LANES_IN_MEMORY = 0.5, 0.25


@dataclass(eq=False)
class _Site:
    op: Op
    forced: str | None
    takes: list[str]
    loop: Op | None  # the outermost around it
    runs: float
    cost: float  # of one run, on one scalar core
    points: float
    arrays: dict[Wire, float] = field(default_factory=dict)  # the bytes of each, by first version


def realize(graph: Hypergraph, options: Options, target: Target) -> Hypergraph:
    marks = {(f, line): kind for f, line, kind in graph.function(PROGRAM).attributes.get(MARKS, ())}
    forced = options.realize if options.realize in _OBSTACLES else None
    devices = {k: d for k, d in (("gpu", target.gpu), ("tiles", target.tiles)) if d is not None}
    if not (marks or forced or devices):
        return graph
    if forced and (lack := _lack(forced, devices)):
        raise ClefError(f"nothing can be realized as {forced}: {lack}")
    survey = _Survey(graph, target, devices, marks, forced)
    for function in graph.functions:
        if not function.attributes.get("prelude") and function.attributes.get("yields") is None:
            survey.function(function)
    for (file, line), kind in marks.items():
        if (file, line) not in survey.marked:
            cause = (
                "no dense work is left on this line (a loop is dense only if its iterations are "
                "independent); `clef explain` says what became of it"
            )
            raise Refusal(f"this cannot be realized as {kind}: {cause}", Location(file, line))
    offers = [rules.Offer(site.forced, site.takes, int(site.cost)) for site in survey.sites]
    alternatives = rules.alternatives(offers, [HOST, *devices], options)
    chosen = _chosen(survey, alternatives, options)
    more = {op: {DECLINED: cause} for op, cause in survey.declined.items()}
    more |= {site.op: {REALIZATION: kind} for site, kind in chosen.items() if kind != HOST}
    for site in (site for site, kind in chosen.items() if kind == "tosa"):
        more[site.op][tosa.VERSION] = target.tosa or tosa_version()
    graph = annotated(graph, more)
    return colocation.place(graph, options, target) if "tiles" in chosen.values() else graph


def _lack(kind: str, devices: Mapping[str, Device]) -> str | None:
    examples = {"gpu": "GPU; `nvvm` and `amdgpu` have one", "tiles": "tiles; `aie` has them"}
    return f"the target has no {examples[kind]}" if kind in examples.keys() - devices else None


class _Survey:
    """A site is dense work that no other site holds. If it can only stay, its parts are sites."""

    def __init__(
        self,
        graph: Hypergraph,
        target: Target,
        devices: Mapping[str, Device],
        marks: dict[tuple[str, int], str],
        forced: str | None,
    ) -> None:
        self._graph, self._marks, self._forced = graph, marks, forced
        self.target, self.devices = target, devices
        self._independent = independent_outputs(graph)
        self.sites: list[_Site] = []
        self.declined: dict[Op, str] = {}
        self.marked: set[tuple[str, int]] = set()
        # For each outermost loop, the arrays that the host itself touches in it.
        self.touched: dict[Op | None, set[Wire]] = defaultdict(set)

    def function(self, function: Function) -> None:
        hints = self._graph.hints if function.name == PROGRAM else ()
        self._estimator = Estimator(self._graph, function, hints)
        self._definitions, self._first = function.body.definitions(), dict[Wire, Wire]()
        self._region(function.body, None, 1.0)

    def _region(self, region: Region, loop: Op | None, runs: float) -> None:
        for op in region.ops:
            self._note_versions(op)
            if is_dense(op, self._independent) and self._is_taken(op, loop, runs):
                continue
            if not op.regions or op.name not in (*LOOPS, "branch"):
                arrays = op.reads if op.name != "extent" else ()
                self.touched[loop].update(self._first.get(wire, wire) for wire in arrays)
                continue
            trips = self._estimator.trips(op) if op.name in LOOPS else 1.0
            for inner in op.regions:
                self._region(inner, loop or (op if op.name in LOOPS else None), runs * trips)

    def _note_versions(self, op: Op) -> None:
        slots = slots_of(op) if op.name in LOOPS else ()
        pairs = [(later, slot[0]) for slot in slots for later in (slot[1], slot[3])]
        for later, earlier in [(op.output, op.inputs[0])] if op.name in WRITES else pairs:
            self._first[later] = self._first.get(earlier, earlier)

    def _obstacle(self, op: Op, kind: str) -> str | None:
        if kind not in _OBSTACLES:
            return None
        if lack := _lack(kind, self.devices):
            return lack
        if op.name == "for" and kind != "gpu":
            return "it is a loop, and only an operation on arrays has such a form"
        return _OBSTACLES[kind](op, self._definitions, self.target)

    def _is_taken(self, op: Op, loop: Op | None, runs: float) -> bool:
        place = op.location[:2]
        mark = self._marks.get(place)
        wanted = mark or self._forced
        is_marked_inside = any(
            each.location[:2] in self._marks.keys() - {place} and is_dense(each, self._independent)
            for region in (op.regions if op.name == "for" and self._marks else ())
            for each in region.walk()
        )
        if (is_marked_inside and not mark) or op.location.is_in_prelude or self._is_unset(op):
            return False
        if wanted and (cause := self._obstacle(op, wanted)):
            if mark:
                raise Refusal(f"this cannot be realized as {mark}: {cause}", op.location)
            self.declined[op] = f"not {wanted}: {cause}"
            return False
        takes = [wanted] if wanted else [k for k in self.devices if not self._obstacle(op, k)]
        if not takes:
            return False
        self.marked.add(place)
        estimator = self._estimator
        wires = (self._first.get(wire, wire) for wire in (*op.reads, *op.outputs))
        arrays = {w: estimator.bytes_of(w) for w in wires if isinstance(w.type, Array)}
        figures = runs, estimator.of[op].cost, estimator.points(op)
        self.sites.append(_Site(op, wanted, [HOST, *takes], loop, *figures, arrays))
        return True

    def _is_unset(self, op: Op) -> bool:
        source = self._definitions.get(op.regions[0].results[0]) if op.name == "tabulate" else None
        return source is not None and source.name == "undefined"


def _chosen(
    survey: _Survey, alternatives: Sequence[set[str]], options: Options
) -> dict[_Site, str]:
    """Free sites of one loop that share an array go together, or it would move each time round."""
    open_ = {site: kinds or {HOST} for site, kinds in zip(survey.sites, alternatives, strict=True)}
    groups, nodes = [*_groups(open_)], list[ENode]()
    transfers: dict[tuple[str, Wire], int] = {}
    for number, group in enumerate(groups):
        for kind in sorted(set.intersection(*(open_[site] for site in group))):
            children, cost = [], sum(_price(survey, site, kind) for site in group)
            arrays = {wire: size for site in group for wire, size in site.arrays.items()}
            for wire, size in arrays.items() if kind in survey.devices else ():
                price, loop = 2 * size * survey.devices[kind].transfer_cost, group[0].loop
                if loop and wire in survey.touched[loop]:
                    cost += price * max(site.runs for site in group if wire in site.arrays)
                    continue
                if (kind, wire) not in transfers:
                    transfers[kind, wire] = len(groups) + len(transfers)
                    nodes.append(ENode("transfer", transfers[kind, wire], (), price))
                children.append(transfers[kind, wire])
            nodes.append(ENode(kind, number, tuple(children), min(cost, 1e30)))
    if not groups:
        return {}
    problem = Problem(nodes, tuple(range(len(groups))), len(groups) + len(transfers))
    seconds = math.inf if options.extractor == "greedy" else options.extraction_seconds
    choices = solve(repriced(problem, options.cost_model), options.extractor, None, seconds).choices
    return {site: nodes[choices[at]].op for at, group in enumerate(groups) for site in group}


def _groups(sites: dict[_Site, set[str]]) -> Iterator[list[_Site]]:
    import networkx as nx  # which takes longer than most compilations

    sharing: nx.Graph[object] = nx.Graph()
    sharing.add_nodes_from(sites)
    for site, kinds in sites.items():
        arrays = site.arrays if site.loop and len(kinds) > 1 else ()
        sharing.add_edges_from((site, (site.loop, frozenset(kinds), wire)) for wire in arrays)
    order = {site: at for at, site in enumerate(sites)}
    for members in nx.connected_components(sharing):
        yield sorted((each for each in members if isinstance(each, _Site)), key=order.__getitem__)


def _price(survey: _Survey, site: _Site, kind: str) -> float:
    target = survey.target
    if device := survey.devices.get(kind):
        # A device's thread is slower than a core, so it takes several points to gain one.
        return site.runs * (
            device.launch_cost + site.cost / min(device.speed, site.points / 8 + 0.1)
        )
    fits = sum(site.arrays.values()) <= target.cache_bytes
    lanes = max(target.vector_bits / 64 * (_LANES_IN_CACHE if fits else _LANES_IN_MEMORY), 1)
    cores = target.cores if site.cost > target.thread_threshold else 1
    return site.runs * site.cost / (lanes * cores)
