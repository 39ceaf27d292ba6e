"""An estimate of a regression's inviable code, from probes on a few cases."""

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.problems.regression.data import Cases
from gpexp.problems.regression.functions import CONSTANT, INPUT, Meanings, arity_of, value_of
from gpexp.programs.trees import Trees

PROBES = (1.7, 0.0, -1e6)
"""A node is taken for inviable if none of these values in its place changes anything."""
PROBED_CASES = 20


def inviable_nodes(cases: Cases, programs: Trees) -> Bools:
    inputs, meanings = cases.evenly_spaced(PROBED_CASES).inputs, Meanings.of(programs.symbols)
    return ~_viable_nodes(programs.codes, programs.offsets, programs.spans, meanings, inputs)


@kernel
def _viable_nodes(codes: Ints, offsets: Ints, spans: Ints, meanings: Meanings, inputs: Floats) -> Bools:
    """The nodes that matter on some case: their parent does, and some probe in their place changes its value.

    For one program, `value` and `matters` are by node and case. The first is filled from the leaves up, and the second
    from the root down. A function of one argument has that argument as its `first` and as its `last`.
    """
    viable, cases, longest = np.zeros(len(codes), np.bool_), inputs.shape[1], np.diff(offsets).max()
    value, matters = np.empty((longest, cases)), np.ones((longest, cases), np.bool_)
    for program in range(len(offsets) - 1):
        root, size = offsets[program], offsets[program + 1] - offsets[program]
        for node in range(size - 1, -1, -1):
            code = codes[root + node]
            kind = meanings.kinds[code]
            last = node + 1 + (spans[root + node + 1] if arity_of(kind) == 2 else 0)
            for case in range(cases):
                if kind < CONSTANT:
                    value[node, case] = value_of(kind, value[node + 1, case], value[last, case])
                else:
                    value[node, case] = inputs[kind - INPUT, case] if kind >= INPUT else meanings.values[code]
        for node in range(size):
            kind = meanings.kinds[codes[root + node]]
            first, last = node + 1, node + 1 + (spans[root + node + 1] if arity_of(kind) == 2 else 0)
            for case in range(cases):
                viable[root + node] |= matters[node, case]
                if kind >= CONSTANT:
                    continue
                matters[first, case] = matters[last, case] = False
                if not matters[node, case]:
                    continue
                for probe in PROBES:
                    matters[first, case] |= _differ(value_of(kind, probe, value[last, case]), value[node, case])
                    matters[last, case] |= _differ(value_of(kind, value[first, case], probe), value[node, case])
    return viable


@inlined
def _differ(a: float, b: float) -> bool:
    """Whether two values differ. NaN is the same as NaN."""
    return a != b and (a == a or b == b)
