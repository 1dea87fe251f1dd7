"""Pictures of whole hypergraphs, and the sheets that large ones are cut into."""

from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from clef.hypergraph.builder import Builder
from clef.hypergraph.drawing import picture
from clef.hypergraph.drawing.folding import sheets_of
from clef.hypergraph.drawing.outline import Outline, legible
from clef.hypergraph.graph import PROGRAM, Function, Hypergraph, Op
from clef.hypergraph.types import I64


def chain(length, depth=0, name=PROGRAM):
    """So many multiplications, at each level of a nest of loops."""
    builder = Builder()
    x = builder.parameter(I64)

    def level(value, left):
        for _ in range(length):
            value = builder.scalar("muli", value, x)
        if not left:
            return value
        return builder.counted(x, [value], lambda _, carried: [level(carried, left - 1)])[0]

    return Hypergraph((Function(name, builder.root.close([level(x, depth)]), {"public": True}),))


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter() if each.tag.endswith("}text")]


def test_jupyter_gets_a_picture_with_every_operation():
    bundle = chain(3, 1)._repr_mimebundle_()
    shown = Counter(texts(bundle["image/svg+xml"]))
    assert (shown["muli"], shown["for"]) == (6, 1)
    assert bundle["text/plain"] == "<Hypergraph, functions: 1, operations: 7>"


def test_a_large_graph_is_folded_unless_asked(monkeypatch):
    monkeypatch.setattr(picture, "MOST_NODES", 12)
    graph = chain(4, 5)
    folded, whole = (texts(picture.svg_of(picture.dot_of(graph, unfold=u))) for u in (False, True))
    assert folded.count("muli") <= 12 and any(each.startswith("[+]") for each in folded)
    assert whole.count("muli") == 24 and not any(each.startswith("[+]") for each in whole)


@pytest.mark.parametrize(("length", "depth"), [(5000, 0), (30, 30), (1, 100)])
def test_every_operation_is_on_a_sheet_of_bounded_size(length, depth):
    graph = chain(length, depth)
    sheets = [[*each.shown()] for each in sheets_of(Outline(graph).root, 140)]
    shown = {part.subject for parts in sheets for part in parts if isinstance(part.subject, Op)}
    assert shown == {*graph.walk()}
    assert max(map(len, sheets)) <= 140


@given(st.text(st.sampled_from("<>&\"'\\{}|;N]\n\0雪"), min_size=1, max_size=8))
@example("\\N\\G")
@example("</b>>]")
def test_a_name_stays_text(name):
    assert legible(name) in texts(picture.svg_of(picture.dot_of(chain(1, name=name))))
