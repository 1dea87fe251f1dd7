"""Loading rule files into egglog: naming, leaving out and refusing. Runs in the worker."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from egglog import bindings

from clef.saturate.messages import Rejected, RuleFile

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
_REWRITES = (bindings.RewriteCommand, bindings.BiRewriteCommand)
_PLACE = re.compile(r"In (\d+):(\d+)-[\d:]+ of (.*?): (.*)", re.DOTALL)
_TOKENS = re.compile(r';[^\n]*|"(?:\\.|[^"\\])*"|[()]|[^\s()";]+')


class RejectedError(Exception):
    def __init__(self, rejected: Rejected) -> None:
        self.rejected = rejected


def explain(error: BaseException, file: str = "", line: int = 0) -> Rejected:
    """egglog's message, with its place apart."""
    text = getattr(error, "context", None) or str(error)
    if match := _PLACE.search(text):
        quoted, _, cause = match[4].rpartition("\n")
        detail = (
            f"{cause.strip()}, in {' '.join(quoted.split())[:120]}" if quoted.strip() else cause
        )
        return Rejected(detail, match[3], int(match[1]), int(match[2]))
    return Rejected(text, file, line)


def _forms(file: RuleFile) -> Iterator[tuple[int, str]]:
    """The line and the first word of each top-level form; and a refusal of calls into Python."""
    depth, line, counted, opened = 0, 1, 0, False
    for token in _TOKENS.finditer(file.text):
        word = token[0]
        line, counted = line + file.text.count("\n", counted, token.start()), token.start()
        if word.startswith(("py-", '"py-')):
            raise RejectedError(
                Rejected(f"a rule file may not run Python ({word})", file.name, line)
            )
        if opened and word[0] != ";":
            yield line, word
            opened = False
        opened = opened or (word == "(" and not depth)
        depth += (word == "(") - (word == ")")


def load(egraph: bindings.EGraph, files: Sequence[RuleFile], without: Sequence[str]) -> list[str]:
    """Declare the rules, and return the rulesets that the files add."""
    rulesets, unknown = [], set(without)
    for file in files:
        unknown.discard(file.topic or "")
        line = 0
        try:
            forms = list(_forms(file))
            for command, (line, word) in zip(
                egraph.parse_program(file.text, file.name), forms, strict=True
            ):
                if isinstance(command, (*_REWRITES, bindings.RuleCommand)):
                    name, command = _named(command, f"{file.name}:{line}")
                    unknown.discard(name)
                    if name in without or file.topic in without:
                        continue
                elif not isinstance(command, _DECLARATIONS) and word != "primitive":
                    cause = f"a rule file holds rules and declarations, and ({word} ...) is neither"
                    raise RejectedError(Rejected(cause, file.name, line))
                elif isinstance(command, bindings.AddRuleset):
                    rulesets.append(command.name)
                egraph.run_program(command)
        except bindings.EggSmolError as error:
            raise RejectedError(explain(error, file.name, line)) from None
    if unknown:
        topics = ", ".join(file.topic for file in files if file.topic)
        raise RejectedError(
            Rejected(f"no rule or topic is named {min(unknown)!r}; the topics are {topics}")
        )
    return rulesets


def _named(command: Any, fallback: str) -> tuple[str, Any]:
    if isinstance(command, bindings.RuleCommand):
        rule = command.rule
        name = rule.name or fallback
        parts = (rule.ruleset, rule.eval_mode, rule.no_decomp, rule.include_subsumed)
        return name, bindings.RuleCommand(
            bindings.Rule(rule.span, rule.head, rule.body, name, *parts)
        )
    old = command.rewrite
    new = bindings.Rewrite(old.span, old.lhs, old.rhs, old.conditions, old.name or fallback)
    if isinstance(command, bindings.RewriteCommand):
        return new.name, bindings.RewriteCommand(command.name, new, command.subsume)
    return new.name, bindings.BiRewriteCommand(command.name, new)
