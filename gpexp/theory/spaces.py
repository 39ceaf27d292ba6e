"""One generation over a whole space: from each program's chance as a parent to its chance as a child.

No sum runs over pairs of programs. Each family's goes through the contexts and subtrees that programs share.
"""

from functools import reduce

import numpy as np
from scipy.sparse import csr_array

from gpexp.common.arrays import Floats
from gpexp.programs.space import Space
from gpexp.schemata.patterns import Patterns
from gpexp.theory.child import Mix, Operator, Source, Step
from gpexp.theory.common_cut.pool import CommonCut
from gpexp.theory.common_cut.space import by_common_cuts
from gpexp.theory.grafting.pool import Grafting
from gpexp.theory.grafting.space import by_grafting
from gpexp.theory.rewriting.pool import Rewriting
from gpexp.theory.rewriting.space import by_rewriting
from gpexp.theory.uniform.pool import Shuffling
from gpexp.theory.uniform.space import by_shuffling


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
            return by_grafting(theory, space)
        case CommonCut():
            return by_common_cuts(theory, space)
        case Shuffling():
            return by_shuffling(space)
        case Rewriting():
            return by_rewriting(theory, space)
    patterns = Patterns.of_programs(space.programs)
    return lambda p: operator.theory(source._replace(parents=p, mates=p)).transmission(patterns).sum(axis=0)


def _point_mutations(space: Space, rate: float) -> list[csr_array]:
    """Point mutation as matrices, of which matrix i mutates node i of every program. Nodes mutate independently."""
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
