"""INC-IGNORE (McPhee and Miller 1995): reach 100 from 0; the score is the distance, minimised."""

import numpy as np
from deap import gp

from gpexp.behaviour.base import OneValue
from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.common.options import Model
from gpexp.problem import Problem
from gpexp.programs.trees import Trees

TARGET_VALUE = 100
ASSUMED = frozenset({"initial_method", "initial_depth", "selection", "tournament_size", "crossover_rate"})
_INC = 0


def build(options: Model) -> Problem:
    pset = gp.PrimitiveSet("main", 0)
    pset.addPrimitive(lambda x: x + 1, 1, name="INC")
    pset.addPrimitive(lambda x: 0, 1, name="IGNORE")
    pset.addTerminal(0, name="0")
    return Problem(
        pset=pset,
        score=score,
        score_flat=score_flat,
        inviable_flat=inviable_flat,
        behaviour=OneValue(_values, lambda programs: _leading_incs(programs.codes, programs.roots)),
        goal="min",
        target=0,
        initial_method="full",
        initial_depth=(4, 19),
        initial_weights={"IGNORE": 20},
        assumed=ASSUMED,
    )


def score(individual: gp.PrimitiveTree) -> float:
    """The value is the number of INCs before anything else, so the rest is never read."""
    value = next(index for index, node in enumerate(individual) if node.name != "INC")
    return abs(value - TARGET_VALUE)


def score_flat(programs: Trees) -> Floats:
    return np.abs(_leading_incs(programs.codes, programs.roots) - TARGET_VALUE)


def _values(programs: Trees) -> Ints:
    """Of each node's subtree."""
    others = np.flatnonzero(programs.codes != _INC)
    return others.repeat(np.diff(others, prepend=-1)) - np.arange(len(programs.codes))


def inviable_flat(programs: Trees) -> Bools:
    """All that follows the first IGNORE."""
    read = _leading_incs(programs.codes, programs.roots).astype(np.int64) + 1
    return np.repeat(np.tile([False, True], len(read)), np.column_stack([read, programs.sizes - read]).ravel())


@kernel
def _leading_incs(codes: Ints, roots: Ints) -> Floats:
    """The value of each program, which is the number of INCs before its first other node."""
    values = np.empty(len(roots))
    for program, root in enumerate(roots):
        node = root
        while codes[node] == _INC:
            node += 1
        values[program] = node - root
    return values
