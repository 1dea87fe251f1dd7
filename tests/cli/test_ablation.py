"""Each name of an ablation leaves out its own rules and no others."""

from pathlib import Path

import pytest

from clef import Options
from clef.cli.ablation import groups, rules_by_topic

FILES = {
    "u/m.egg": '(rewrite (XOrI t (XOrI t a b) b) a :name "loops")',
    "v/m.egg": '(rewrite (AndI t (AndI t a b) b) (AndI t a b) :name "second")',
    "rules/fusion.egg": '(rewrite (OrI t (OrI t a b) b) (OrI t a b) :name "third")',
}


@pytest.fixture
def options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).parent.mkdir()
        Path(name).write_text(text)
    return Options(rules=tuple(FILES))


def in_use(options):
    return {rule for rules in rules_by_topic(options).values() for rule in rules}


@pytest.mark.parametrize(
    ("name", "member"),
    [
        ("loops", "loops"),
        ("rules/loops.egg", "count-loop"),
        ("v/m.egg", "second"),
        ("./rules/fusion.egg", "third"),
        ("rules/fusion.egg", "fuse-same-index"),
    ],
)
def test_names_that_clash(options, name, member):
    group = set(groups(rules_by_topic(options), name)[name])
    assert in_use(options) - in_use(options.model_copy(update={"without": (name,)})) == group
    assert member in group and (len(group) > 1) == name.startswith("rules/")
