"""Rule systems for the tests, from short text."""

import re

import pytest

from clef.proofs.confluence.ari import read_ari
from clef.proofs.confluence.budget import Budget
from clef.proofs.confluence.overlaps import Analysis


def ari_text(rules: str) -> str:
    """From `left -> right; ...`, in which w, x, y and z are the variables."""
    arities, stack = {}, [[]]
    for token in re.findall(r"[()]|[^\s();]+", rules.replace("->", " ")):
        if token == "(":
            stack.append([])
        elif token == ")":
            head, *arguments = stack.pop()
            arities[head] = len(arguments)
            stack[-1].append(head)
        else:
            arities.setdefault(token, 0)
            stack[-1].append(token)
    lines = [f"(fun {name} {arity})" for name, arity in arities.items() if name not in list("wxyz")]
    lines += [f"(rule {rule.replace('->', '')})" for rule in rules.split(";") if rule.strip()]
    return "\n".join(["(format TRS)", *lines])


@pytest.fixture
def system():
    return lambda rules: read_ari(ari_text(rules), "test.ari")


@pytest.fixture
def budget():
    """Bounded by work alone, so that a slow machine gives the same results."""
    return Budget(float("inf"), effort=3)


@pytest.fixture
def analysis(system, budget):
    return lambda rules: Analysis(system(rules).rules, budget)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name: str, text: str) -> str:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return name

    return write
