"""What an operator is."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from gpexp.births import Edits, Origin, Stage, rewritten
from gpexp.common.arrays import UNLIMITED, Floats, Ints
from gpexp.common.options import Model
from gpexp.errors import NoTheory
from gpexp.problem import Problem
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Patterns
from gpexp.theory.calls import CallInputs, CallTheory, OneChild, tightest
from gpexp.theory.child import ChildDistribution, Source, Traits
from gpexp.theory.grafting.calls import Blocks, BothWays, Swaps
from gpexp.theory.listed import Listed, Outcome
from gpexp.theory.next_generation import names_redrawn_terminal
from gpexp.usercode.seeding import generator_from_random

_LONG_CHAIN = 500
"""For linear programs above this mean size, a sum over lengths is quicker than one over pairs of cuts."""


class Brood(NamedTuple):
    """The children that are wanted of one operator. Each array has an entry for each child."""

    trees: Trees
    parents: Ints
    mates: Ints
    stages: Ints
    scores: Floats
    """Of the trees."""
    problem: Problem | None
    """None only for an operator that uses nothing but its parents."""


class Offspring(NamedTuple):
    """The edits that make a brood's children, which are numbered from 0. A child with no edit is a copy."""

    edits: Edits
    material: Ints
    """Its ephemerals have no value yet."""
    symbols: Symbols
    mates: Ints | None = None
    """If the operator has dealt the brood's mates out anew, each child's."""

    @classmethod
    def of(cls, brood: Brood, edits: Edits, material: Ints | None = None) -> "Offspring":
        symbols = brood.trees.symbols
        return cls(edits, np.empty(0, symbols.dtype) if material is None else material, symbols)


class Variation(Model):
    """An operator that makes one child, rooted in its first parent. Its fields are its options, named as in a study.

    It needs only a `label`, its number of `parents`, and `outcomes`. Its own `draw` and `theory` make it fast, and its
    `traits` let bounds apply. Limits and point mutation are not its concern: `Breeding` adds them.
    """

    label: ClassVar[str]
    parents: ClassVar[int]
    traits: ClassVar[Traits] = Traits()
    mirrors: ClassVar[bool] = False
    """In a script, a crossover has two children. Either the second gets whatever the first does not, or else it is
    drawn on its own."""

    @property
    def stage(self) -> Stage:
        return Stage.CROSSOVER if self.parents == 2 else Stage.MUTATION

    @property
    def unmodelled(self) -> str | None:
        """Why it has no theory, if it has none."""
        return None

    @property
    def tells_its_cuts(self) -> bool:
        """If not, each child is stored whole, and its edits are inferred when they are asked for."""
        return type(self).draw is not Variation.draw

    def for_stage(self, stage: Stage) -> "Variation":
        """Where one operator serves several stages: what it does in this one."""
        return self

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        """Every child of one or two parents, with its chance. The chances sum to 1, and a child may come twice."""
        raise NoTheory(f"the children of {self.label} are not listed")

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        """A bound on a child's size."""
        is_bounded = self.traits.uses_only_parents or self.traits.keeps_shape
        return self.parents * largest_parent if is_bounded else UNLIMITED

    def needs_unknown_constants(self, schema: Patterns) -> bool:
        """Whether the schema names a constant that a new one could equal, with a chance that is not known."""
        return not self.traits.uses_only_parents and bool(names_redrawn_terminal(schema).any())

    def check(self, problem: Problem, *, compiled: bool) -> None:
        """Raise an InputError if it cannot run on this problem and engine."""

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        children = []
        for chosen in np.column_stack([brood.parents, brood.mates])[:, : self.parents]:
            codes, chances = zip(*self.outcomes(brood.trees.take(chosen)), strict=True)
            children.append(codes[rng.choice(len(codes), p=np.array(chances) / sum(chances))])
        return whole_children(brood, Trees.of(brood.trees.symbols, children))

    def draw_in_script(self, brood: Brood) -> Offspring:
        """As a drop-in, which draws from `random`."""
        return self.draw(brood, generator_from_random())

    def theory(self, source: Source) -> ChildDistribution:
        return Listed(source, self.parents, self.outcomes)

    def blocks(self, pairs: Trees) -> Blocks | None:
        """For a crossover with one cut in each parent: its choices for each pair of parents, if it can list them."""
        return None

    def theory_of_calls(self, calls: CallInputs) -> CallTheory:
        """The theory of children whose very parents are given."""
        if self.unmodelled:
            raise NoTheory(self.unmodelled)
        parents, limits, children, _ = calls
        if children == 2 and not self.mirrors:
            turned = parents.take(np.arange(len(parents)) ^ 1)
            return BothWays(*(self.theory_of_calls(CallInputs(pairs, limits)) for pairs in (parents, turned)))
        needs_blocks = children == 2 or (self.parents == 2 and any(limit.either_parent for limit in limits))
        are_long_chains = parents.symbols.linear and parents.sizes.mean() > _LONG_CHAIN
        if (needs_blocks or not are_long_chains) and (blocks := self.blocks(parents)):
            return Swaps(parents, blocks, limits, children)
        if needs_blocks:
            raise NoTheory(f"{self.label} does not list its cuts, which the theory of a script's call needs")
        return OneChild(parents, self.parents, self.theory, tightest(limits))


def whole_children(brood: Brood, children: Trees) -> Offspring:
    """For an operator that tells nothing of its cuts: each child replaces its whole parent."""
    edits = rewritten(np.arange(len(children)), brood.trees.sizes[brood.parents], children)
    return Offspring(edits, children.codes, children.symbols)


def grafted(brood: Brood, cuts: Ints, grafts: Ints) -> Offspring:
    """Each parent gets its mate's subtree at `grafts` for its own at `cuts`. If either is −1, it is copied."""
    children = np.flatnonzero((cuts >= 0) & (grafts >= 0))
    rows = children if len(children) < len(cuts) else slice(None)
    cuts, grafts = cuts[rows], grafts[rows]
    removed, added = brood.trees.spans_at(brood.parents[rows], cuts), brood.trees.spans_at(brood.mates[rows], grafts)
    return Offspring.of(brood, Edits.of(children, cuts, removed, Origin.MATE, grafts, added))


def graft_outcomes(parents: Trees, chances: Floats) -> Iterator[Outcome]:
    """The children of two parents, given the chance of each cut with each graft. What is left over is a copy."""
    first, mate = parents
    ends = np.arange(len(parents.codes)) + parents.spans
    for cut, graft in zip(*np.nonzero(chances), strict=True):
        subtree = mate[graft : ends[len(first) + graft] - len(first)]
        yield np.concatenate([first[:cut], subtree, first[ends[cut] :]]), chances[cut, graft]
    yield from copy_otherwise(first, chances.sum())


def copy_otherwise(parent: Ints, total: float) -> Iterator[Outcome]:
    if total < 1 - 1e-11:
        yield parent, 1 - total
