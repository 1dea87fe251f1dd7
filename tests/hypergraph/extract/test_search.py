"""The search, on e-graphs whose nodes are only a name, a cost and children."""

import graphlib
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from clef.hypergraph.extract.search import search


class Plain:
    def __init__(self, classes):
        self.classes = classes
        self.sharing = Counter()

    def children(self, node):
        return node[2:]

    def price(self, owner, node):
        return node[1]

    def settle(self, owner, node, others):
        return [True] * len(others)


def test_a_shared_child_is_paid_for_once():
    # As trees, the two leaves (12) beat the two users of class 3 (22); as a DAG they do not.
    classes = {
        0: [("root", 0, 1, 2, 3)],
        1: [("leaf", 6), ("reuse", 1, 3)],
        2: [("leaf", 6), ("reuse", 1, 3)],
        3: [("costly", 10)],
    }
    choices = search(Plain(classes), [0])
    assert choices[1][0] == choices[2][0] == "reuse"
    assert search(Plain(classes), [1])[1][0] == "leaf"


def test_a_free_cycle_is_not_chosen():
    classes = {0: [("back", 0, 1), ("leaf", 9)], 1: [("self", 0, 1), ("forth", 0, 0)]}
    assert search(Plain(classes), [1]) == {0: ("leaf", 9), 1: ("forth", 0, 0)}


def test_a_root_with_no_legal_term_has_no_answer():
    assert search(Plain({0: [("self", 1, 0), ("forbidden", None)]}), [0]) is None


@settings(max_examples=200)
@given(st.randoms(use_true_random=True))
def test_any_egraph_with_a_term_gets_an_acyclic_choice(random):
    size = random.randint(1, 9)

    def node(limit):
        children = random.choices(range(limit), k=random.randint(0, 3)) if limit else []
        return "node", random.randint(0, 9), *children

    classes = {owner: [node(size), node(owner), node(size)] for owner in range(size)}
    choices = search(Plain(classes), [size - 1])
    assert all(choice in classes[owner] for owner, choice in choices.items())
    order = graphlib.TopologicalSorter({owner: n[2:] for owner, n in choices.items()})
    assert {*order.static_order()} == {*choices} >= {size - 1}
