"""Loading rule files into egglog: naming, leaving out and refusing. Runs in the worker."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from egglog import bindings

from clef.hypergraph.errors import ClefError, Location
from clef.proofs import reading
from clef.proofs.syntax import TOKENS, Call, Rule
from clef.saturate.journal import Journal
from clef.saturate.messages import Request, RuleFile

# A rule file declares things. Running, reading, writing and printing are the compiler's.
_DECLARATIONS = (
    bindings.Datatype,
    bindings.Datatypes,
    bindings.Sort,
    bindings.FunctionCommand,
    bindings.Constructor,
    bindings.Relation,
    bindings.AddRuleset,
    bindings.ActionCommand,
)


class _Entry(NamedTuple):
    location: Location
    command: Any
    rule: Rule | None


@dataclass
class Loaded:
    rulesets: list[str] = field(default_factory=list)
    halves: dict[str, str] = field(default_factory=dict)  # egglog's names for those of a birewrite
    # The constructors that some rule subsumes because its author says so.
    retired: set[str] = field(default_factory=set)


def is_left_out(rule: Rule, file: RuleFile, without: tuple[str, ...]) -> bool:
    return not is_fact(rule) and not {rule.name, *_names(file)}.isdisjoint(without)


def _names(file: RuleFile) -> set[str]:
    return {file.topic, file.name} if file.topic else set()


def is_fact(rule: Rule) -> bool:
    return rule.form == "action" and getattr(rule.actions[0], "head", "") != "union"


def load(egraph: bindings.EGraph, request: Request, journal: Journal | None) -> Loaded:
    loaded, unknown = Loaded(), set(request.without)
    for file in request.files:
        unknown -= _names(file)
        for location, command, rule in _entries(file):
            commands = [command]
            if rule and not is_fact(rule):
                unknown.discard(rule.name)
                if is_left_out(rule, file, request.without):
                    continue
                loaded.retired.update(_subsumed(rule))
                if rule.form == "birewrite":
                    loaded.halves |= {rule.name + arrow: rule.name for arrow in ("=>", "<=")}
                normalises = rule.ruleset in request.normalisers
                commands = [_named(command, rule.name, subsume=normalises)]
                if journal and rule.form != "action":
                    commands = journal.recording(commands[0], location)
            elif isinstance(command, bindings.AddRuleset):
                loaded.rulesets.append(command.name)
            try:
                egraph.run_program(*commands)
            except bindings.EggSmolError as error:
                cause, place = reading.explain(error)
                raise ClefError(cause, place or location) from None
    if unknown:
        topics = ", ".join(file.topic for file in request.files if file.topic)
        raise ClefError(f"no rule or topic is named {min(unknown)!r}; the topics are {topics}")
    return loaded


@lru_cache(maxsize=32)
def _entries(file: RuleFile) -> list[_Entry]:
    for token in TOKENS.finditer(file.text):
        if token[0].startswith(("py-", '"py-')):
            line = file.text.count("\n", 0, token.start()) + 1
            raise ClefError(
                f"a rule file may not run Python ({token[0]})", Location(file.name, line)
            )
    entries = []
    for location, word, command in reading.commands(file.text, file.name):
        rule = reading.rule_of(command, location)
        if word == "for" or not (rule or isinstance(command, _DECLARATIONS) or word == "primitive"):
            cause = f"a rule file holds rules and declarations, and ({word} ...) is neither"
            raise ClefError(cause, location)
        entries.append(_Entry(location, command, rule))
    return entries


def _subsumed(rule: Rule) -> Iterator[str]:
    for action in rule.actions:
        if isinstance(action, Call) and action.head == "subsume":
            yield getattr(action.arguments[0], "head", "")


def _named(command: Any, name: str, *, subsume: bool) -> Any:
    if isinstance(command, bindings.ActionCommand):
        return command
    if isinstance(command, bindings.RuleCommand):
        rule = command.rule
        parts = (rule.ruleset, rule.eval_mode, rule.no_decomp, rule.include_subsumed)
        return bindings.RuleCommand(bindings.Rule(rule.span, rule.head, rule.body, name, *parts))
    old = command.rewrite
    new = bindings.Rewrite(old.span, old.lhs, old.rhs, old.conditions, name)
    if isinstance(command, bindings.RewriteCommand):
        return bindings.RewriteCommand(command.name, new, command.subsume or subsume)
    return bindings.BiRewriteCommand(command.name, new)
