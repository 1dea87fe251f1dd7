"""Leaves out each topic or rule in turn."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from clef.cli.examination import Task
from clef.hypergraph.errors import ClefError
from clef.options import Options
from clef.report.models import Ablation, Effect, ProgramReport
from clef.saturate import assurance
from clef.saturate.files import rule_files

type Groups = Mapping[str, Sequence[str]]


def rules_by_topic(options: Options) -> dict[str, tuple[str, ...]]:
    """Those that are in use and may be left out. Files that share a topic go by their names."""
    files = rule_files(options.rules)
    counts = Counter(file.topic for file in files)
    topic_of = {f.name: f.topic if counts[f.topic] == 1 else f.name for f in files}
    topics: dict[str, tuple[str, ...]] = {}
    for rule in assurance.listings(files, options.without):
        if rule.is_optional and (topic := topic_of[rule.location.file]):
            topics[topic] = (*topics.get(topic, ()), rule.name)
    return topics


def groups(topics: Groups, choice: str) -> Groups:
    """The rules that go with each name, for `topics`, `rules`, or names with commas between."""
    rules = {rule: (rule,) for own in topics.values() for rule in own}
    if choice in ("topics", "rules"):
        return topics if choice == "topics" else rules
    known = {**rules, **topics}
    names = [choice] if choice in known else choice.split(",")
    if unknown := [name for name in names if name not in known]:
        raise ClefError(
            f"--ablate: no rule or topic in use is named {unknown[0]!r}; "
            f"the topics are {', '.join(topics)}"
        )
    return {name: known[name] for name in names}


def ablate(
    run: Callable[[Sequence[Task]], list[ProgramReport]],
    done: Sequence[tuple[Task, ProgramReport]],
    left_out: Groups,
) -> tuple[Ablation, ...]:
    """A program is compiled again only without what matched in it."""
    tasks = [
        Task(replace(task.job, uses=False, files=False), task.entry, name, row.code)
        for task, row in done
        for name, rules in left_out.items()
        if row.status == "ok" and any(map(row.rule_matches.get, rules))
    ]
    effects: dict[str | None, list[Effect]] = {name: [] for name in left_out}
    for task, row in zip(tasks, run(tasks), strict=True):
        effects[task.without].append(Effect.model_validate(row))
    return tuple(Ablation(without=name, programs=tuple(effects[name])) for name in left_out)
