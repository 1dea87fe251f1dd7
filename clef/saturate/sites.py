"""The rounds of the rules that speak only of an extracted program's sites."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clef.options import Options
from clef.saturate import engine
from clef.saturate.files import rule_files
from clef.saturate.messages import Answer, Request, Rows

_MOST_NODES = 10_000_000


class Offer(NamedTuple):
    forced: str | None
    takes: Sequence[str]
    cost: int


def derived(
    relations: Mapping[str, tuple[str, Rows]], wanted: Sequence[str], options: Options
) -> dict[str, Rows]:
    """The rows of some relations, from those of others, each with its signature."""
    limits, files = options.limits, rule_files(options.rules)
    request = Request(
        files, options.without, 1, _MOST_NODES, limits.megabytes, {}, {**relations}, (*wanted,)
    )
    if not isinstance(answer := engine.run(request, limits.seconds), Answer):
        raise engine.RuleError(f"the rules about sites have passed the limit on {answer}")
    return {name: [row[:-1] for row in answer.tables[name]] for name in wanted}


def alternatives(
    offers: Sequence[Offer], priced: Sequence[str], options: Options
) -> list[set[str]]:
    """Whatever a user's rules say, a site gets only what it can take."""
    numbered = [*enumerate(offers)]
    relations: dict[str, tuple[str, Rows]] = {
        "Takes": ("is", [(at, kind) for at, offer in numbered for kind in offer.takes]),
        "Forced": ("is", [(at, offer.forced) for at, offer in numbered if offer.forced]),
        "Unforced": ("i", [(at,) for at, offer in numbered if not offer.forced]),
        "SiteCost": ("ii", [(at, min(offer.cost, 1 << 62)) for at, offer in numbered]),
        "Priced": ("s", [(kind,) for kind in priced]),
    }
    found: dict[int, set[str]] = defaultdict(set)
    for site, kind in derived(relations, ["Alternative"], options)["Alternative"]:
        found[site].add(kind)
    return [found[at].intersection(offer.takes) for at, offer in numbered]
