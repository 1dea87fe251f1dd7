"""What `clef explain` prints: each region, and the rules that led to it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from clef import pipeline
from clef.hypergraph.errors import Location
from clef.hypergraph.graph import Hypergraph
from clef.hypergraph.headroom import headroom
from clef.hypergraph.terms import Terms
from clef.options import Options
from clef.regions import RegionReport, describe_regions
from clef.saturate import assurance, saturation
from clef.saturate.derivation import Step, decided, derivation
from clef.saturate.files import rule_files
from clef.saturate.messages import Stop
from clef.spine import describe_machines, spine_lines


@headroom()
def steps_and_regions(
    graph: Hypergraph, options: Options
) -> tuple[dict[RegionReport | None, list[Step]], Stop, list[str]]:
    """The steps of each region, and under None those outside all; and the lines on the spine."""
    saturated = saturation.saturate(pipeline.recut(graph, options), options, journal=True)
    egraph, (extracted, _, chosen, _) = saturated.egraph, pipeline.extraction_of(saturated, options)
    scheduled, crossings = pipeline.schedule_of(extracted, options)
    regions = describe_regions(egraph, extracted, scheduled)
    homes = _homes(regions, extracted, egraph.graph, graph)
    steps: dict[RegionReport | None, list[Step]] = {region: [] for region in (*regions, None)}
    for step in _steps(saturated, chosen):
        steps[homes.get(step.location) or homes.get(step.location._replace(column=0))].append(step)
    return steps, saturated.stop, spine_lines(describe_machines(extracted, scheduled), crossings)


@headroom()
def rule_uses(graph: Hypergraph, options: Options) -> dict[str, int]:
    """How many of each rule's matches the extracted program rests on."""
    saturated = saturation.saturate(pipeline.recut(graph, options), options, journal=True)
    _, _, chosen, _ = pipeline.extraction_of(saturated, options)
    return dict(sorted(Counter(step.rule for step in _steps(saturated, chosen)).items()))


def _steps(saturated: saturation.Saturation, chosen: Terms | None) -> list[Step]:
    earlier = [step for each in saturated.earlier for step in decided(*each)]
    return earlier + (derivation(saturated.egraph, chosen, saturated.journal) if chosen else [])


def _homes(regions: Sequence[RegionReport], *graphs: Hypergraph) -> dict[Location, RegionReport]:
    """For each operation's place, and each line, the smallest region that has it."""
    inside: dict[Location, set[Location]] = defaultdict(set)
    wanted = {region.location for region in regions}
    for op in (op for graph in graphs for op in graph.walk() if op.location in wanted):
        inside[op.location].update(inner.location for each in op.regions for inner in each.walk())
    homes = {}
    for region in sorted(regions, key=lambda each: -len(inside[each.location])):
        for place in inside[region.location]:
            homes[place] = homes[place._replace(column=0)] = region
    for region in regions:
        homes[region.location] = homes[region.location._replace(column=0)] = region
    return homes


def explanation(graph: Hypergraph, options: Options) -> tuple[str, Stop]:
    steps, stop, spine = steps_and_regions(graph, options)
    prelude = (each.body for each in graph.functions if each.attributes.get("prelude"))
    # Functions share their constants, and with them the place of the first.
    lines, library = [], {op.location.file for body in prelude for op in body.walk() if op.inputs}
    for region, own in steps.items():
        if region or own:
            lines += [str(region or "outside the regions:"), *_chain(own, library)]
    lines += ["", *spine] if spine else []
    used = {step.rule for own in steps.values() for step in own}
    listed = assurance.listings(rule_files(options.rules), options.without) if used else []
    legend = [f"  {each.name}: {each.pattern}" for each in listed if each.name in used]
    lines += ["", "rules:", *legend] if used else ["", "no rule changed the program"]
    return "\n".join(lines).lstrip(), stop


def _chain(steps: list[Step], library: set[str]) -> Iterator[str]:
    def place(location: Location) -> str:
        if location.file in library or location.is_in_prelude:
            return " in the library's own code"
        return f" at line {location.line}" * bool(location.line)

    counts = Counter(step.rule + place(step.location) for step in steps)
    for number, (text, count) in enumerate(counts.items(), 1):
        yield f"  {number}. {text}" + f", {count} times" * (count > 1)
