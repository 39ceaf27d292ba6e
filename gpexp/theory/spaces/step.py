"""The step of a mix of operators, and of those whose step is short to write."""

from functools import reduce

import numpy as np
from scipy.sparse import csr_array

from gpexp.arrays import Floats
from gpexp.programs.space import Space
from gpexp.schemata.patterns import Patterns
from gpexp.theory.common_cut import CommonCut
from gpexp.theory.grafting import Grafting
from gpexp.theory.operators import Mix, Operator, Source
from gpexp.theory.rewriting import Rewriting
from gpexp.theory.shuffling import Shuffling
from gpexp.theory.spaces import Step, rest_of
from gpexp.theory.spaces.common_cuts import by_common_cuts
from gpexp.theory.spaces.shuffles import by_shuffling


def step_of(mix: Mix, space: Space) -> Step:
    """α of every program. The space must hold every child that the limits accept."""
    steps = [(rate, _step_of(operator, mix, space)) for rate, operator in mix.operators]
    mutations = _point_mutations(space, mix.point_mutation_rate)

    def step(p: Floats) -> Floats:
        children = mix.p_copy * p + sum(rate * each(p) for rate, each in steps)
        return reduce(lambda shares, matrix: matrix @ shares, mutations, children)

    return step


def _step_of(operator: Operator, mix: Mix, space: Space) -> Step:
    everyone = np.ones(len(space))
    match theory := operator.theory(source := Source(space.programs, everyone, everyone, mix.limits)):
        case Grafting():
            return _by_grafting(theory, space)
        case CommonCut():
            return by_common_cuts(theory, space)
        case Shuffling():
            return by_shuffling(space)
        case Rewriting():
            return _by_rewriting(theory, space)
    patterns = Patterns.of_programs(space.programs)
    return lambda p: operator.theory(source._replace(parents=p, mates=p)).transmission(patterns).sum(axis=0)


def _by_grafting(theory: Grafting, space: Space) -> Step:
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


def _by_rewriting(theory: Rewriting, space: Space) -> Step:
    rewrites = theory.accepted
    entries = [(space.place_of(codes), node, chance) for node, (codes, chance) in rewrites.outcomes(space.programs)]
    children, nodes, chances = np.array(entries).reshape(-1, 3).T
    matrix = csr_array((chances, (children.astype(int), space.owners[nodes.astype(int)])), (len(space),) * 2)
    unchanged = rest_of(matrix.sum(axis=0))
    return lambda p: matrix @ p + unchanged * p


def _point_mutations(space: Space, rate: float) -> list[csr_array]:
    """Nodes mutate independently, so they may as well take turns. Matrix i mutates node i of every program."""
    programs, matrices = space.programs, []
    for position in range(programs.sizes.max() if rate else 0):
        long, short = np.flatnonzero(programs.sizes > position), np.flatnonzero(programs.sizes <= position)
        nodes = programs.roots[long] + position
        in_hole = csr_array((np.ones(len(nodes)), (np.arange(len(nodes)), space.holes[nodes])))
        after, before = (in_hole @ in_hole.T).nonzero()
        chances = programs.symbols.fates(rate)[programs.codes[nodes[before]], (after == before).astype(int)]
        places = np.append(long[after], short), np.append(long[before], short)
        matrices.append(csr_array((np.append(chances, np.ones(len(short))), places)))
    return matrices
