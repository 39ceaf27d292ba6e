import numpy as np
from hypothesis import given

from gpexp.programs.distinct import distinct_shapes, distinct_subtrees, distinct_trees
from gpexp.programs.symbols import Symbols
from tests.reference import trees as naive
from tests.support import LINEAR, MIXED, from_trees, random_population, randoms, to_trees


def population(random):
    alphabet = random.choice([MIXED, LINEAR])
    programs = random_population(random, alphabet, most=12, depth=4)
    return programs, to_trees(programs, alphabet)


def first_appearance(things):
    return [list(dict.fromkeys(things)).index(thing) for thing in things]


@given(randoms())
def test_structure_equals_recursion(random):
    programs, trees = population(random)
    places = [(index, path) for index, program in enumerate(programs) for path in naive.paths(program)]
    subtrees = [naive.at(programs[index], path) for index, path in places]
    owner = trees.per_node(np.arange(len(trees)))
    nodes = np.arange(len(places))
    positions = nodes - trees.offsets[owner]

    assert from_trees(trees) == programs
    assert trees.depths.tolist() == [naive.depth(program) for program in programs]
    assert trees.spans.tolist() == trees.spans_at(owner, positions).tolist() == list(map(naive.size, subtrees))
    assert trees.node_heights.tolist() == list(map(naive.depth, subtrees))
    assert trees.heights_at(nodes, trees.spans.astype(np.int64)).tolist() == list(map(naive.depth, subtrees))
    assert trees.node_depths.tolist() == trees.depths_at(owner, positions).tolist() == [len(p) for _, p in places]


@given(randoms())
def test_classes_equal_sets(random):
    programs, trees = population(random)
    subtrees = [naive.at(program, path) for program in programs for path in naive.paths(program)]
    same = distinct_subtrees(trees)

    assert distinct_trees(trees).label.tolist() == first_appearance(programs)
    assert distinct_shapes(trees).label.tolist() == first_appearance(list(map(naive.shape, programs)))
    assert first_appearance(same.label.tolist()) == first_appearance(subtrees)
    assert (np.diff(trees.spans[same.first]) >= 0).all()
    assert same.label[same.first].tolist() == list(range(len(same.first)))


def test_symbols_are_equal_just_if_their_members_are_however_often_they_are_compared():
    one, same, other = (Symbols.of([("f", 2), (name, 0)]) for name in "xxy")
    assert [one == same, one == other, same == other, same == tuple(one)] * 2 == [True, False, False, True] * 2
    assert [same == one, other == one] == [True, False]
