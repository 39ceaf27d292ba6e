from itertools import groupby, pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpexp
from gpexp.analysis.descent.window import Window
from gpexp.analysis.drawing.births import stages_of_birth
from gpexp.analysis.drawing.schemata import as_typed
from gpexp.analysis.drawing.svg import Marked, Room
from tests.explorer.support import STUDIES, SVG, made, nodes_in

TREES = st.recursive(
    st.sampled_from(["x", "longer", "0.125"]),
    lambda below: st.builds(
        lambda chain, arguments: "(neg " * chain + f"(f{len(arguments)} {' '.join(arguments)})" + ")" * chain,
        st.integers(0, 4),
        st.lists(below, min_size=2, max_size=3),
    ),
    max_leaves=60,
).filter(lambda text: "(" in text)


def assert_apart(layout):
    for _, boxes in groupby(sorted(layout.boxes, key=lambda box: (box.level, box.x)), lambda box: box.level):
        assert all(b.x - a.x > (len(a.label) + len(b.label)) / 2 for a, b in pairwise(boxes))
    assert all(len(box.label) / 2 < box.x < layout.width - len(box.label) / 2 for box in layout.boxes)


@given(TREES, st.integers(30, 90), st.integers(2, 9), st.data())
def test_a_tree_keeps_to_its_room_and_accounts_for_every_node(text, letters, levels, data):
    tree = as_typed(text).tree
    plain, size = Marked.plain(tree), len(tree.codes)
    layout = plain.layout(Room(letters, levels))
    assert layout.width <= letters
    assert max(box.level for box in layout.boxes) < levels
    node = data.draw(st.integers(0, size - 1))
    with_node = Marked(tree, plain.marks, plain.looks, [node]).layout(Room(letters, levels))
    assert any(box.node <= node < box.node + box.repeats for box in with_node.boxes)
    whole = plain.layout(Room(letters, levels, is_unfolded=True))
    assert not any(box.folded for box in whole.boxes)
    for each in (layout, with_node, whole):
        assert_apart(each)
        assert sum(box.repeats + box.folded for box in each.boxes) == size
        for box in each.boxes[1:]:
            parent = each.boxes[box.parent]
            assert box.node in tree.arguments_of(np.array([parent.node + parent.repeats - 1]))


@given(st.lists(st.tuples(st.sampled_from("fg"), st.integers(1, 500)), min_size=1, max_size=80), st.data())
def test_a_chain_shows_as_its_run_lengths(runs, data):
    tree = as_typed("".join(f"({name}^{repeats} " for name, repeats in runs) + "x" + ")" * len(runs)).tree
    names = [name for name, repeats in runs for _ in range(repeats)] + ["x"]
    lengths = [(name, len(list(same))) for name, same in groupby(names)]
    plain, node = Marked.plain(tree), data.draw(st.integers(0, len(names) - 1))
    whole = plain.layout(Room(50, 4, is_unfolded=True))
    assert [(box.label[0], box.repeats) for box in whole.boxes] == lengths
    folded = Marked(tree, plain.marks, plain.looks, [node]).layout(Room(50, 2))
    assert_apart(folded)
    assert sum(box.repeats + box.folded for box in folded.boxes) == len(names)
    assert any(box.node <= node < box.node + box.repeats for box in folded.boxes)
    assert len(folded.boxes) < 20


def test_a_fold_opens_and_closes():
    text = "x"
    for _ in range(11):
        text = f"(f {text} {text})"
    marked = as_typed(text)
    fold = next(box for box in marked.layout(Room()).boxes if box.folded > 30)
    opened = {box.node: box for box in marked.layout(Room(opened=[fold.node])).boxes}
    assert not opened[fold.node].folded
    assert fold.node + 4 in opened
    assert [box.folded for box in marked.layout(Room(closed=[1])).boxes if box.node == 1] == [2**11 - 2]


@pytest.mark.parametrize("name", STUDIES)
def test_the_marks_of_a_birth_explain_the_child(name, tmp_path):
    results = made(name, tmp_path)
    window, edits = Window.around(results.stored[0], 1), results.table("edits", generation=1)

    def marked(part, *meanings):
        tree, looks = part.marked.tree.by_value(), part.marked.looks
        return [
            code for code, mark in zip(tree.codes, part.marked.marks, strict=True) if looks[mark].meaning in meanings
        ]

    for child in range(24):
        stages, own = list(stages_of_birth(window, child)), edits[edits.child == child]
        assert stages[-1].parts[-1].marked.tree.codes.tolist() == window.now.population[child].tolist()
        assert sum(len(marked(each.parts[-1], "grafted", "new")) for each in stages) == own.added.sum()
        for _, (before, *mates, after) in stages:
            if "self" not in set(own.origin):
                assert marked(before, "") == marked(after, "")
                assert sorted(code for mate in mates for code in marked(mate, "grafted")) == sorted(
                    marked(after, "grafted")
                )
    assert len(edits) or name == "no crossover"


def test_a_program_a_schema_and_a_birth_show_in_a_notebook(tmp_path):
    results = made("constants", tmp_path)
    origins = results.table("origins")
    drawn = nodes_in(results.program()._repr_svg_())
    assert [label for label, _ in drawn.values()] == [name[:13] + "…" if name[14:] else name for name in origins.symbol]
    assert [meaning.split(",")[0] for _, meaning in drawn.values()] == [f"born in generation {n}" for n in origins.born]
    assert set(nodes_in(results.program(schema="#").svg).values()) >= {("#", "any subtree")}
    birth = results.table("births", generation=2).query("operator == 'crossover' and not rejected").iloc[0]
    assert f"mate {birth.mate}:" in results.birth(generation=2, individual=birth.child).svg
    assert list(nodes_in(gpexp.draw("AND(=, #)").svg).values()) == [
        ("AND", "fixed by the schema"),
        ("=", "any one node"),
        ("#", "any subtree"),
    ]
    with pytest.raises(gpexp.InputError, match="have no parents"):
        results.birth(generation=0)
    with pytest.raises(gpexp.InputError, match='unknown colour "birth"'):
        results.program(colour="birth")


def test_names_stay_text(tmp_path):
    gpexp.draw('(f "<b>&amp;" 木 "\\u0001")').save(tmp_path / "tree.svg")
    labels = [each.text for each in ElementTree.parse(tmp_path / "tree.svg").iter(f"{SVG}text")]
    assert [label.strip('"') for label in labels[:3]] == ["f", "<b>&amp;", "木"]


def test_a_long_constant_keeps_its_exponent():
    assert nodes_in(gpexp.draw("(f 1.2345678901234567e-17 x)").svg)[1][0] == "≈1.235e-17"
