"""The page of `clef view`, used in Chromium as a reader would use it."""

import html
from pathlib import Path
from xml.etree import ElementTree

import pytest

import clef
from clef.cli import commands
from clef.view import page as pages
from clef.view import panes

pytestmark = pytest.mark.xdist_group("view")

CORPUS = Path(clef.__file__).parent / "corpus"
GRAPHS = ("before", "after", "schedule")
SCRIPT = """\
def kernel(x, y, n):
    scaled = x * y
    for i in range(n):
        scaled = scaled - x

    return scaled / y
def inputs():
    return 1.5, 2.5, 3
"""
HOSTILE = "</pre></script><img src=x onerror=alert(1)> ]]> {{ 7*7 }} &lt; \\N 雪"


@pytest.fixture
def opened(browser, tmp_path):
    """It fails the test if a page's script throws, opens a dialog or fetches anything."""
    faults = []

    def open_(source, name="program.py", address=""):
        path, output = source, tmp_path / "page.html"
        if isinstance(source, str):
            (path := tmp_path / name).write_bytes(source.encode())
        assert commands.main(["view", str(path), "-o", str(output)]) == 0
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        page.set_default_timeout(20_000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda r: r.url.startswith(output.as_uri()) or faults.append(r.url))
        page.goto(output.as_uri() + address)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_
    for context in browser.contexts:
        context.close()
    assert faults == []


def selected(page, pane):
    found = page.locator(f"#{pane} :is(.node, .row).selected:visible").all_text_contents()
    return " ".join(" ".join(found).split())


def line(page, number):
    return page.locator(f'#source .row[data-number="{number}"]:visible')


def test_a_choice_in_any_pane_shows_in_the_others(opened):
    page = opened(SCRIPT)
    line(page, 2).click()
    for pane in (*GRAPHS, "mlir"):
        assert "mulf" in selected(page, pane) and "subf" not in selected(page, pane)

    page.locator("#after .node", has_text="subf").click()
    assert selected(page, "source") == "scaled = scaled - x"
    assert "arith.subf" in selected(page, "mlir") and "mulf" not in selected(page, "before")

    page.locator("#mlir .row", has_text="arith.mulf").click()
    assert selected(page, "source") == "scaled = x * y"

    page.locator(".finding.sequential").click()
    assert selected(page, "source") == "for i in range(n):"
    assert "scf.for" in selected(page, "mlir")

    line(page, 5).click()
    assert [selected(page, pane) for pane in (*GRAPHS, "mlir")] == [""] * 4
    page.keyboard.press("ArrowDown")
    assert "divf" in selected(page, "after")
    page.keyboard.press("Escape")
    assert page.locator(".selected").count() == 0

    page.locator("#after").get_by_role("button", name="text").click()
    page.locator("#after .row", has_text="subf").click()
    assert selected(page, "source") == "scaled = scaled - x"

    page.locator("#before").hover()
    with page.expect_download() as saved:
        page.locator("#before").get_by_role("button", name="SVG").click()
    assert "mulf" in [*ElementTree.parse(saved.value.path()).getroot().itertext()]


def test_a_file_saved_on_windows_has_the_same_lines_however_long_it_is(opened, monkeypatch):
    monkeypatch.setattr(pages, "PLAIN_ROWS", 2)
    page = opened("\ufeff\r\n" + SCRIPT.replace("\n", "\r\n"), address="#L5")
    assert selected(page, "source") == "scaled = scaled - x"
    assert "arith.subf" in selected(page, "mlir")


def test_a_program_and_its_name_stay_text(opened):
    source, name = f"print({HOSTILE!r})  # {HOSTILE}\n", "<img src=x onerror=alert(2)>\"'.py"
    page = opened(source, name, "#L1")
    assert line(page, 1).text_content() == source.strip()
    assert page.locator("h1").text_content() == name
    assert page.locator("#status").text_content() == f"{name}, line 1"
    assert "</pre></script>" in selected(page, "before")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_folded_regions_open_by_a_click_or_for_a_selection(opened, monkeypatch):
    monkeypatch.setattr(panes, "SHEET_NODES", 1)
    page = opened(SCRIPT)
    subtraction = page.locator("#before .node", has_text="subf")
    assert subtraction.count() == 0
    page.locator("#before .folded", has_text="program").click()
    page.locator("#before .folded", has_text="for").click()
    assert subtraction.count() == 1
    page.locator("#before .trail button").first.click()
    assert subtraction.count() == 0
    line(page, 4).click()
    assert "subf" in selected(page, "before")


def test_a_region_that_is_too_large_to_lay_out_opens_as_text(opened, monkeypatch):
    monkeypatch.setattr(panes, "SHEET_NODES", 1)
    monkeypatch.setattr(panes, "MOST_WEIGHT", 0)
    page = opened(SCRIPT, address="#L4")
    assert "= subf(" in selected(page, "after")
    assert "--unfold" in page.locator("#after .trail").text_content()


@pytest.mark.slow
def test_a_joint_fact_selects_its_members_and_a_crossing_is_on_the_spine(opened):
    page = opened(
        "let xs = Array.init 5000 (fun k -> k * k)\n"
        "let total = query { for x in xs do\n"
        "                    where (x % 7 = 2)\n"
        "                    sumBy x }\n"
        "Console.writeln (string total)\n",
        "sums.clef",
    )
    assert page.locator("#after .wire.state").count() > 0
    assert "crossing 1" in page.locator("#after .node.crossing").first.text_content()
    page.locator(".finding.joint", has_text="addi").click()
    assert "query" in selected(page, "source")
    assert "independent" in page.locator("#after .fact.selected").text_content()


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("name", "source", "number"),
    [
        ("a.bril", "@main(a: int, b: int) {\n  c: int = mul a b;\n  print c;\n}\n", 2),
        (
            "a.json",
            '{"functions": [{"name": "main", "args": [{"name": "a", "type": "int"}], "instrs": [\n'
            '{"op": "mul", "dest": "c", "type": "int", "args": ["a", "a"]},\n'
            '{"op": "print", "args": ["c"]}]}]}\n',
            2,
        ),
        (
            "a.mlir",
            "func.func @f(%a: i64, %b: i64) -> i64 {\n\n"
            "  %c = arith.muli %a, %b : i64\n  return %c : i64\n}\n",
            3,
        ),
    ],
)
def test_lines_of_other_languages_are_linked(opened, name, source, number):
    page = opened(source, name, f"#L{number}")
    assert "mul" in selected(page, "source")
    assert all("muli" in selected(page, pane) for pane in (*GRAPHS, "mlir"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nets/factorial.in", "nets/doubling.hvm", "clef/bank.clef"])
def test_nets_and_actors_have_their_regions(opened, name):
    page = opened(CORPUS / name)
    page.locator(".finding:is(.irregular, .actors)").first.click()
    assert selected(page, "source") and selected(page, "mlir")


def test_a_notebook_shows_the_page_in_a_frame(browser):
    @clef.jit
    def product(x, y):
        return x * y

    framed = product.view(1.5, 2.5)._repr_html_()
    assert "return x * y" in html.unescape(html.unescape(framed))
    page = browser.new_page()
    page.set_content(framed)
    frame = page.frame_locator("iframe")
    frame.locator("body[data-ready] #before .node", has_text="mulf").click()
    assert frame.locator("#source .row.selected").text_content().strip() == "return x * y"
