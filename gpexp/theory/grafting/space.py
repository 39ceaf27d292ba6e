"""One generation of a grafting operator, over a whole space."""

import numpy as np

from gpexp.common.arrays import Floats
from gpexp.programs.space import Space
from gpexp.theory.child import Step, rest_of
from gpexp.theory.grafting.pool import Grafting


def by_grafting(theory: Grafting, space: Space) -> Step:
    """α(h) = Σ over h's nodes, and kinds of cut, of P(a cut leaves that context) × P(that subtree is donated)."""
    programs, limits, contexts = space.programs, theory.source.limits, space.contexts
    kinds = np.broadcast_to(theory.donors.kinds_of_cuts(programs), contexts.shape)
    groups = {kind: np.flatnonzero(kinds == kind) for kind in np.unique(kinds)}
    is_allowed = programs.per_node((programs.sizes <= limits.size) & (programs.depths <= limits.depth))
    donated = theory.donors.over(space)

    def step(p: Floats) -> Floats:
        chances, made, accepted = donated(p), np.zeros(len(contexts)), np.zeros(len(contexts))
        for kind, cuts in groups.items():
            grafts = chances[kind, space.subtrees.label] * is_allowed
            kept = np.bincount(contexts[cuts], p[space.owners[cuts]] * theory.cuts[cuts], len(contexts))
            made += kept[contexts] * grafts
            accepted[cuts] = theory.cuts[cuts] * np.bincount(contexts, grafts)[contexts[cuts]]
        return programs.per_tree(made) + p * rest_of(programs.per_tree(accepted))

    return step
