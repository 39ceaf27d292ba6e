"""A user's crossover, given as a distribution over cut points. That is all the engine and the exact theory need."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import SkipValidation

from gpexp.common.arrays import Floats, Ints
from gpexp.errors import InputError
from gpexp.programs.notation.printing import text
from gpexp.programs.trees import Trees
from gpexp.theory.child import ChildDistribution, Source, Traits
from gpexp.theory.grafting.donors.population import PopulationDonors
from gpexp.theory.grafting.paired import Paired
from gpexp.theory.grafting.pool import Grafting
from gpexp.theory.listed import Outcome
from gpexp.usercode.loading import Running, users_code
from gpexp.variation.base import Brood, Offspring, Variation, graft_outcomes, grafted
from gpexp.variation.cut_points import cut_table, normalised

NEEDS_CODE = "the theory needs the operator's own code, which only gpexp run executes; run the study again"


@dataclass(frozen=True)
class Nodes:
    """One program, as arrays with an entry for each node in prefix order."""

    name: np.ndarray
    arity: Ints
    depth: Ints
    size: Ints
    """Of the node's subtree, as is `height`."""
    height: Ints

    def __len__(self) -> int:
        return len(self.name)


def _nodes(trees: Trees, index: int) -> Nodes:
    own = slice(trees.offsets[index], trees.offsets[index + 1])
    name = np.array([trees.symbols[code].name for code in trees[index]])
    columns = (trees.symbols.arity[trees[index]], trees.node_depths[own], trees.spans[own], trees.node_heights[own])
    return Nodes(name, *(column.astype(np.int64) for column in columns))


def _weights(function: Callable[..., ArrayLike], trees: Trees, *indices: int) -> Floats:
    shape = tuple(int(trees.sizes[index]) for index in indices)
    with users_code(lambda: f"the crossover failed on {' and '.join(text(trees, index) for index in indices)}"):
        weights = np.asarray(function(*(_nodes(trees, index) for index in indices)), float)
    if weights.shape != shape or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"the crossover should give finite weights of at least 0, in an array of shape {shape}")
    return weights


def _draw(chances: Floats, rng: np.random.Generator) -> int:
    return int(rng.choice(len(chances), p=chances / chances.sum())) if chances.any() else -1


@dataclass(frozen=True)
class Cuts:
    """A crossover that cuts each parent on its own. If all weights are 0, the child is a copy.

    Parameters
    ----------
    parent, mate
        Each gives a weight for each node, from the `Nodes` alone. The second is needed only if the donor differs.

    Examples
    --------
    >>> shallow = gpexp.Cuts(lambda parent: 0.5**parent.depth)
    """

    parent: Callable[[Nodes], ArrayLike]
    mate: Callable[[Nodes], ArrayLike] | None = None

    def chances(self, trees: Trees, *, donor: bool) -> Floats:
        function = self.mate if donor and self.mate else self.parent
        weights = [_weights(function, trees, index) for index in range(len(trees))]
        return normalised(trees, np.concatenate(weights), by_type=donor)

    def draw_cuts(self, trees: Trees, parents: Ints, mates: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
        first, second = (np.split(self.chances(trees, donor=donor), trees.roots[1:]) for donor in (False, True))
        kinds = np.split(trees.node_types, trees.roots[1:])
        cuts = [_draw(first[parent], rng) for parent in parents]
        grafts = [
            _draw(second[m] * (kinds[m] == kinds[p][cut]), rng) for p, m, cut in zip(parents, mates, cuts, strict=True)
        ]
        return np.array(cuts, np.int64), np.array(grafts, np.int64)


@dataclass(frozen=True)
class PairedCuts:
    """A crossover whose two cuts depend on each other. If all weights are 0, the child is a copy.

    Parameters
    ----------
    weights
        From the `Nodes` of both parents alone, it gives the weight [i, j] of cutting node i and grafting node j.

    Examples
    --------
    >>> similar = gpexp.PairedCuts(lambda parent, mate: abs(parent.size[:, None] - mate.size) <= 2)
    """

    weights: Callable[[Nodes, Nodes], ArrayLike]

    def chances(self, trees: Trees, parent: int, mate: int) -> Floats:
        kinds = trees.symbols.returns
        weights = _weights(self.weights, trees, parent, mate) * np.equal.outer(kinds[trees[parent]], kinds[trees[mate]])
        return weights / (weights.sum() or 1)

    def draw_cuts(self, trees: Trees, parents: Ints, mates: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
        cells = [_draw(self.chances(trees, *pair).ravel(), rng) for pair in zip(parents, mates, strict=True)]
        return np.divmod(np.array(cells, np.int64), trees.sizes[mates])


class UsersCuts(Variation):
    """A `Cuts` or a `PairedCuts` as an operator. `cuts` is None where a stored study's code is not to be executed."""

    parents = 2

    reference: str
    cuts: Any
    running: SkipValidation[Running]

    @property
    def label(self) -> str:  # type: ignore[override]
        return self.reference

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        return Traits(uses_only_parents=True, one_graft=True, fast_theory=isinstance(self.cuts, Cuts))

    @property
    def unmodelled(self) -> str | None:
        return NEEDS_CODE if self.cuts is None else None

    def _by_node(self, trees: Trees) -> tuple[Floats, Floats]:
        with self.running():
            return self.cuts.chances(trees, donor=False), self.cuts.chances(trees, donor=True)

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        if isinstance(self.cuts, Cuts):
            return graft_outcomes(parents, cut_table(parents, *self._by_node(parents)))
        with self.running():
            return graft_outcomes(parents, self.cuts.chances(parents, 0, 1))

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        with self.running():
            return grafted(brood, *self.cuts.draw_cuts(brood.trees, brood.parents, brood.mates, rng))

    def theory(self, source: Source) -> ChildDistribution:
        if isinstance(self.cuts, PairedCuts):
            return Paired(source, self.cuts.chances, self.running)
        cuts, grafts = self._by_node(source.programs)
        return Grafting(source, cuts, PopulationDonors(source.programs, source.mates, grafts))
