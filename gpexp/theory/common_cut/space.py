"""The step of a crossover that cuts both parents at one place of their common region."""

from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Floats, Ints, offsets_of, sums_by
from gpexp.common.kernels import kernel
from gpexp.programs.common_region import common_region, region_buffer
from gpexp.programs.distinct import distinct_by
from gpexp.programs.space import Space, numbered
from gpexp.theory.child import Step, rest_of
from gpexp.theory.common_cut.pool import CommonCut


class _Lists(NamedTuple):
    """List i is `items[start[i] : start[i + 1]]`."""

    start: Ints
    items: Ints


def _distinct_at(homes: Ints, values: Ints) -> tuple[_Lists, Ints]:
    """The distinct values at each home; and for each node, the place of its own among all the items."""
    entries = numbered(homes, values)
    first = np.unique(entries, return_index=True)[1]
    return _Lists(offsets_of(np.bincount(homes[first], minlength=len(homes))), values[first].astype(np.int64)), entries


def by_common_cuts(theory: CommonCut, space: Space) -> Step:
    """The region depends only on the parents' classes, in which any terminal is as good as another.

    One program stands for each class. The *home* of a node is the node at its place in that program.
    """
    programs = space.programs
    classes = distinct_by(programs, np.where(programs.symbols.arity > 0, theory.key + 1, 0))
    roots = programs.offsets[classes.first]
    homes = np.arange(len(programs.codes)) + programs.per_node(roots[classes.label] - programs.roots)
    contexts, context_of = _distinct_at(homes, space.contexts)
    subtrees, subtree_of = _distinct_at(homes, space.subtrees.label)
    sharers = _Lists(offsets_of(np.bincount(space.contexts)), np.argsort(space.contexts, kind="stable"))
    walk = programs.codes, theory.key, programs.spans, theory.first_cut, region_buffer(programs)

    def step(p: Floats) -> Floats:
        by_node = p[space.owners]
        weights = sums_by(context_of, by_node), sums_by(subtree_of, by_node)
        selected = roots[classes.total(p) > 0]
        made, accepted = _crossed(*walk, selected, contexts, subtrees, *weights, sharers, space.subtrees.label)
        return programs.per_tree(made) + p * rest_of(programs.per_tree(accepted[context_of]))

    return step


@kernel
def _crossed(
    codes: Ints,
    key: Ints,
    spans: Ints,
    first_cut: int,
    region: Ints,
    roots: Ints,
    contexts: _Lists,
    subtrees: _Lists,
    context_weights: Floats,
    subtree_weights: Floats,
    sharers: _Lists,
    subtree_at: Ints,
) -> tuple[Floats, Floats]:
    """For each node, the chance that its program is made by a cut there; and for each item of `contexts`, the chance
    that a first parent that has it is cut there, with a child that is in the space.

    For each class of first parent and each of its nodes, `donated` gathers the chance of each subtree over all classes
    of mate. `sharers` lists the nodes that have each context. The cost is at most classes × nodes.
    """
    made, accepted, donated = np.zeros(len(codes)), np.zeros(len(context_weights)), np.zeros(len(codes))
    grafts, chances = np.empty((len(region), len(roots)), np.int64), np.empty((len(region), len(roots)))
    for root in roots:
        mates = np.zeros(spans[root], np.int64)
        for mate in roots:
            count = common_region(codes, key, spans, root, mate, region)
            for place in range(first_cut, count):
                cut = region[place, 0] - root
                grafts[cut, mates[cut]] = region[place, 1]
                chances[cut, mates[cut]] = 1 / (count - first_cut)
                mates[cut] += 1
        for cut in np.flatnonzero(mates):
            for mate, home in enumerate(grafts[cut, : mates[cut]]):
                for item in range(subtrees.start[home], subtrees.start[home + 1]):
                    donated[subtrees.items[item]] += chances[cut, mate] * subtree_weights[item]
            for item in range(contexts.start[root + cut], contexts.start[root + cut + 1]):
                context = contexts.items[item]
                for node in sharers.items[sharers.start[context] : sharers.start[context + 1]]:
                    made[node] += context_weights[item] * donated[subtree_at[node]]
                    accepted[item] += donated[subtree_at[node]]
            for home in grafts[cut, : mates[cut]]:
                for item in range(subtrees.start[home], subtrees.start[home + 1]):
                    donated[subtrees.items[item]] = 0
    return made, accepted
