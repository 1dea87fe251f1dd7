"""The manual's examples do what it says, and its links, paths and flags are real.

CONTRIBUTING.md has the convention for examples.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from clef.cli import commands, corpus

ROOT = Path(__file__).parent.parent
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("papers/*.md"))]
SLOW = {"README.md", "actors.md", "language.md", "nets.md", "reports.md", "writing-rules.md"}

FILE_NAME = r"[\w-]+\.[a-z]+"
SHOW_STATUS = "echo $?"


class Block(NamedTuple):
    language: str
    text: str
    place: str
    saved_as: str | None


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def spans(page, *kinds):
    return [span for token in tokens(page) for span in token.children or () if span.type in kinds]


def examples(page):
    """The blocks that are run or saved."""
    blocks, prose = [], ""
    for token in tokens(page):
        if token.type == "inline":
            prose = " ".join(token.content.split())
        elif token.type == "fence":
            named = re.match(rf"(?:#|;|//) ({FILE_NAME})\n", token.content)
            named = named or re.search(rf"Save this as `({FILE_NAME})`:$", prose)
            if named or token.info in ("console", "python"):
                place = f"{page.name}:{token.map[0] + 1}"
                blocks.append(Block(token.info, token.content, place, named and named[1]))
            prose = ""
    return blocks


def run(command, folder, last_status=0):
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", f"(exit {last_status}); {command}"],
        cwd=folder,
        env={**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def matches(expected, printed):
    expected, printed = (re.sub(r"(?m) +$", "", text).rstrip() for text in (expected, printed))
    # A line that is only dots may stand for no line at all.
    expected = re.sub(r"(?m)^\.\.\.\n", "...", re.sub(r"\n\.\.\.\Z", "...", expected))
    return doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS)


def run_session(block, folder):
    before, *steps = re.split(r"(?m)^\$ ", block.text)
    assert steps and not before, f"{block.place}: a console block starts with a command"
    status = 0
    for step, following in pairwise([*steps, ""]):
        command, expected = re.fullmatch(r"(?s)(.*?)(?<!\\)\n(.*)", step).groups()
        done = run(command, folder, status)
        status = done.returncode
        seen = f"{block.place}: $ {command}\n{done.stdout}{done.stderr}"
        is_status_shown = re.match(rf"{re.escape(SHOW_STATUS)}\n\d", following)
        assert status == 0 or is_status_shown, f"{seen}exit status {status}"
        assert not expected.strip() or matches(expected, done.stdout or done.stderr), seen


def run_examples(page, folder):
    shutil.copytree(ROOT / "corpus", folder / "corpus")
    (folder / ".conda").symlink_to(sys.prefix)
    blocks = examples(page)
    for number, block in enumerate(blocks):
        if block.saved_as:
            later = (each.text for each in blocks[number + 1 :] if each.saved_as != block.saved_as)
            is_used = any(Path(block.saved_as).stem in text for text in later)
            assert is_used, f"{block.place}: no example uses {block.saved_as}"
            (folder / block.saved_as).write_text(block.text)
        elif block.language == "console":
            run_session(block, folder)
        else:
            (folder / f"example_{number}.py").write_text(block.text)
            done = run(f"python example_{number}.py", folder)
            assert done.returncode == 0, f"{block.place}:\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.name in SLOW))
        for page in MANUAL
        if examples(page)
    ],
)
def test_the_examples_do_what_the_page_says(page, tmp_path):
    run_examples(page, tmp_path)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```console\n$ echo one\ntwo\n```", "echo one"),
        ("```console\n$ seq 3\n1\n...\n2\n```", "seq 3"),
        ("```console\n$ false\n```", "exit status 1"),
        ("```console\n$ false | cat\n```", "exit status 1"),
        ("```console\n$ exit 2\n$ echo $?\n1\n```", "echo"),
        ("```console\n$ true\n$ echo $?\n1\n```", "echo"),
        ("```console\ntrue\n```", "starts with a command"),
        ("```python\nassert 1 > 2\n```", "AssertionError"),
        ("```egg\n; idle.egg\n```", "no example uses idle.egg"),
    ],
)
def test_a_false_example_fails(text, complaint, tmp_path):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError, match=complaint):
        run_examples(tmp_path / "page.md", tmp_path)


def anchors(page):
    """As GitHub makes them."""
    seen = Counter()
    for opening, heading in pairwise(tokens(page)):
        if opening.type == "heading_open":
            title = "".join(span.content for span in heading.children)
            anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    def resolves(link):
        target = page.parent / unquote(link.path) if link.path else page
        return target.exists() and (not link.fragment or link.fragment in anchors(target))

    found = spans(page, "link_open", "image")
    links = [urlsplit(span.attrs.get("href") or span.attrs["src"]) for span in found]
    assert [link.geturl() for link in links if not link.scheme and not resolves(link)] == []


@pytest.mark.parametrize("name", ["docs/extending.md", "CONTRIBUTING.md"])
def test_the_paths_that_a_contributor_is_sent_to_exist(name):
    words = {span.content for span in spans(ROOT / name, "code_inline")}
    paths = {word for word in words if re.fullmatch(r"\w[\w.-]*/[\w./-]*", word)}
    assert paths
    assert {path for path in paths if not (ROOT / path).exists()} == set()


@pytest.mark.parametrize("command", [*commands.SUBCOMMANDS, "the main job"])
def test_every_flag_is_in_the_manual(command, capsys):
    def flags(text):
        return set(re.findall(r"(?<![\w-])(?:--[a-z][a-z-]*[a-z]|-[a-z])(?![\w-])", text))

    with pytest.raises(SystemExit):
        commands.main([command, "-h"]) if command in commands.SUBCOMMANDS else corpus.main(["-h"])
    offered = flags(capsys.readouterr().out)
    assert "--help" in offered
    documented = flags("\n".join(page.read_text() for page in ROOT.glob("docs/*.md")))
    assert offered - documented - {"-h"} == set()
