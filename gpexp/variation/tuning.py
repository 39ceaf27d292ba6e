"""Tuning: the problem fits a program's constants to its cases."""

from collections.abc import Iterator

import numpy as np

from gpexp.births import Births, Edits, Origin, Stage, splice
from gpexp.errors import InputError, NoTheory
from gpexp.problem import Problem
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Patterns
from gpexp.theory.child import Source, Traits
from gpexp.theory.listed import Outcome
from gpexp.theory.next_generation import names_constant
from gpexp.theory.rewriting.constants import NewConstants
from gpexp.theory.rewriting.pool import NONE, Rewrites
from gpexp.variation.base import Brood, Offspring
from gpexp.variation.rewrite import Rewrite

_INSERTED = {"mul": (2, 1.0), "add": (1, 0.0)}
"""The functions that bring a new constant: how often each is drawn, and the value with which it changes nothing."""


class Tuning(Rewrite):
    """All the constants are fitted at once. With some chance, one node first gets a factor or a term to fit too."""

    label = "tuning"
    traits = Traits(only_constants=True, fast_theory=True)

    tuning_steps: int
    tuning_inserts: float

    @property
    def stage(self) -> Stage:
        return Stage.TUNING

    def check(self, problem: Problem, *, compiled: bool) -> None:
        if problem.tune_flat is None:
            raise InputError('tuning_rate needs problem = "regression", with no grammar; try mutation = "gaussian"')

    def rewrites(self, trees: Trees) -> Rewrites:
        """A uniformly drawn node x becomes (mul c x) or (add c x), if the set has that function."""
        symbols, nodes = trees.symbols, np.arange(len(trees.codes))
        heads = [code for code in np.flatnonzero(symbols.arity).tolist() if symbols[code].name in _INSERTED]
        if not (heads and self.tuning_inserts):
            return Rewrites.none()
        ephemeral, weights = (
            int(symbols.is_ephemeral.argmax()),
            np.array([_INSERTED[symbols[h].name][0] for h in heads]),
        )
        chances = np.outer(self.tuning_inserts / trees.per_node(trees.sizes), weights / weights.sum()).ravel()
        node, unused = nodes.repeat(len(heads)), np.full(len(chances), NONE)
        kept, drawn = np.column_stack([unused, node]), np.column_stack([np.full(len(node), len(heads)), unused])
        urns = np.eye(ephemeral + 1)[[*heads, ephemeral]]
        return Rewrites(node, chances, np.tile(np.arange(len(heads)), len(nodes)), kept, drawn, urns)

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        assert brood.problem is not None and brood.problem.tune_flat is not None
        inserts, material, symbols, _ = super().draw(brood, rng)
        if not len(brood.parents):
            return Offspring(inserts, material, symbols)
        neutral = np.array([_INSERTED[symbols[code].name][1] for code in material[::2]])
        symbols, material[1::2] = symbols.with_values(material[1::2], neutral)
        copies = Births.copies(symbols, brood.stages, brood.parents)
        grown = splice(brood.trees, copies.then(inserts, material, symbols))
        values = brood.problem.tune_flat(grown, self.tuning_steps, rng)
        nodes = np.flatnonzero(np.abs(values - symbols.values[grown.codes]) > 0)
        symbols, codes = symbols.with_values(grown.codes[nodes], values[nodes])
        # An inserted constant gets its value in the material. Each of the others is an edit at its place in the parent.
        child, inserted_at = grown.offsets.searchsorted(nodes, "right") - 1, np.full(len(grown), len(grown.codes))
        inserted_at[inserts.child] = inserts.cut + 1
        place = nodes - grown.offsets[child]
        is_new, cut = place == inserted_at[child], place - 2 * (place > inserted_at[child])
        material[2 * inserts.child.searchsorted(child[is_new]) + 1] = codes[is_new]
        changes = Edits.of(child, cut, 1, Origin.MATERIAL, len(material) + np.arange(len(nodes)), 1).take(~is_new)
        edits = Edits.merged([inserts, changes])
        return Offspring(edits.take(np.lexsort((edits.cut, edits.child))), np.append(material, codes), symbols)

    def largest_child(self, largest_parent: int, symbols: object) -> int:
        return largest_parent + 2

    def theory(self, source: Source) -> NewConstants:
        return NewConstants(source, self.rewrites(source.programs), None)

    def needs_unknown_constants(self, schema: Patterns) -> bool:
        return bool(names_constant(schema).any())

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        raise NoTheory("the values that tuning gives constants cannot be listed")
