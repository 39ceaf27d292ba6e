"""Operators that do not tell their cuts: their edits are inferred, and marked."""

import numpy as np
import pytest
from hypothesis import given

from gpexp.births import Origin
from gpexp.store.script.inference import inferred
from gpexp.variation import MUTATIONS
from gpexp.variation.base import Variation
from tests.support import MIXED, random_population, randoms, to_trees


class SwapAtTheRoot(Variation):
    label, parents = "swap", 1

    def largest_child(self, largest_parent, symbols):
        return largest_parent

    def outcomes(self, parents):
        (codes,) = parents
        second = 1 + parents.spans[1] if len(codes) > 1 else 1
        yield np.concatenate([codes[:1], codes[second:], codes[1:second]]), 1.0


def test_swapped_arguments_keep_their_founders_and_are_marked(study, monkeypatch):
    monkeypatch.setitem(MUTATIONS.homes, "swap", f"{__name__}:SwapAtTheRoot")
    keys = {"crossover": "none", "mutation": "swap", "mutation_rate": 1.0, "runs": 1, "generations": 3}
    results = study(problem="xor", initial_programs=["(AND x1 (OR x1 x2))", "(OR x1 x2)"], population=10, **keys)
    lineage, edits = results.table("lineage"), results.table("edits")
    assert lineage.founders_share.tolist() == [1] * 4
    assert lineage.founders.tolist() == lineage.root_founders.tolist()
    assert lineage.inferred.tolist() == [False, True, True, True]
    assert (set(edits.origin), edits.inferred.all(), len(edits)) == ({"self"}, True, 2 * 30)
    assert results.table("edits", generation=2).equals(edits.query("generation == 2").reset_index(drop=True))
    assert results.table("births").inferred.all()
    assert results.figure_data("founders").edits_inferred.all()


@given(randoms())
def test_inferred_edits_rebuild_the_child(random):
    trees = to_trees([random.choice(random_population(random, MIXED, depth=3)) for _ in range(3)], MIXED)
    old, new, mate = (codes.tolist() for codes in trees)
    child, sources = list(old), {Origin.SELF: old, Origin.MATE: mate, Origin.MATERIAL: new}
    for cut, removed, origin, graft, added in reversed(inferred(old, new, mate, trees.symbols.arity.tolist())):
        child[cut : cut + removed] = sources[origin][graft : graft + added]
    assert child == new


@pytest.mark.parametrize(
    ("old", "new", "new_nodes"),
    [("ffgxyz", "gx", 0), ("ffgxyfzgy", "fgyfzgx", 3), ("fgxy", "fzgz", 4)],
    ids=["a deep hoist", "subtrees that move", "nothing in common"],
)
def test_what_the_parent_had_is_not_new(old, new, new_nodes):
    old, new = (["fgxyz".index(name) for name in text] for text in (old, new))
    edits = inferred(old, new, [], [2, 1, 0, 0, 0])
    assert sum(added for _, _, origin, _, added in edits if origin == Origin.MATERIAL) == new_nodes
