"""Standard crossover with a supposed cause of bloat taken out. docs/size.md says what else each knock-out changes.

A cut is *safe* if it falls in inviable code, so that the child computes what its parent does.
"""

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.errors import InputError
from gpexp.problem import Problem
from gpexp.programs.trees import Trees
from gpexp.settings import CutPoints, Mechanism
from gpexp.theory.child import Traits
from gpexp.variation.base import Brood, Offspring, Variation, grafted
from gpexp.variation.cut_points import cut_chances


class KnockOut(Variation):
    """Without protection, every parent has the same chance of a safe cut: the mean of their true chances.

    Without removal bias, a safe cut gets its graft from a safe cut of some mate, and an unsafe cut from an unsafe one.
    So each kind of child gains as many nodes as it loses, on average.

    Grafts are always drawn as cuts are, so the operator itself neither adds nor removes nodes. A child is a copy if a
    parent has no cut of the kind that was drawn.
    """

    label = "standard with a knock-out"
    parents = 2
    traits = Traits(uses_only_parents=True, one_graft=True)

    crossover_points: CutPoints
    knock_out: Mechanism

    @property
    def unmodelled(self) -> str:
        return "under knock_out, a child's cuts depend on the other children's parents"

    def check(self, problem: Problem, *, compiled: bool) -> None:
        if problem.inviable_flat is None or problem.symbols.typed:
            raise InputError(
                "knock_out needs to know which code is inviable, and gpexp knows that only for the Boolean problems, "
                "inc-ignore, ant and regression, with no grammar"
            )

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        assert brood.problem is not None and brood.problem.inviable_flat is not None
        trees, count = brood.trees, len(brood.parents)
        inviable, chances = brood.problem.inviable_flat(trees.by_value()), cut_chances(trees, self.crossover_points)
        safety, mates = trees.per_tree(chances * inviable), brood.mates
        if self.knock_out != "removal-bias" and count:
            safety = np.full(len(trees), safety[brood.parents].mean())
        is_safe = rng.random(count) < safety[brood.parents]
        if self.knock_out == "protection":
            gives_safe = rng.random(count) < safety[mates]
        else:
            # The donors are drawn as the parents of each kind of cut are, so they give what those lose.
            mates = np.where(is_safe, _resampled(mates, safety[mates], rng), _resampled(mates, 1 - safety[mates], rng))
            gives_safe = is_safe
        cuts = _cuts(trees, brood.parents, is_safe, chances, inviable, rng)
        grafts = _cuts(trees, mates, gives_safe, chances, inviable, rng)
        return grafted(brood._replace(mates=mates), cuts, grafts)._replace(mates=mates)


def _resampled(mates: Ints, weights: Floats, rng: np.random.Generator) -> Ints:
    weights = weights.clip(0)
    return rng.choice(mates, len(mates), p=weights / weights.sum()) if weights.any() else mates


def _cuts(
    trees: Trees, chosen: Ints, is_safe: Bools, chances: Floats, inviable: Bools, rng: np.random.Generator
) -> Ints:
    """A position of the wanted kind in each chosen tree, by the usual chances; −1 if the tree has none."""
    cuts = np.full(len(chosen), -1)
    for kind in (True, False):
        rows, running = np.flatnonzero(is_safe == kind), np.append(0, np.cumsum(chances * (inviable == kind)))
        starts, stops = trees.offsets[chosen[rows]], trees.offsets[chosen[rows] + 1]
        low, high = running[starts], running[stops]
        points = np.minimum(low + rng.random(len(rows)) * (high - low), np.nextafter(high, 0))
        cuts[rows] = np.where(high > low, running.searchsorted(points, "right") - 1 - starts, -1)
    return cuts
