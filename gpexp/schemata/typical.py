"""A few common schemata to look at, found greedily."""

import numpy as np

from gpexp.programs.distinct import distinct_shapes
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Patterns


def typical_schemata(programs: Trees) -> Patterns:
    """The commonest hyperspace, a common schema of order 2 in it, and a common rooted schema of order 2."""
    symbols, shapes = programs.symbols, distinct_shapes(programs)
    members = programs.take(np.flatnonzero(shapes.label == np.bincount(shapes.label).argmax()))
    table, hyperspace = members.codes.reshape(len(members), -1), symbols.blank[members[0]]
    fixed = hyperspace.copy()
    for position in dict.fromkeys([0, table.shape[1] // 2]):
        fixed[position] = np.bincount(table[:, position]).argmax()
        table = table[table[:, position] == fixed[position]]

    root = int(np.bincount(programs.codes[programs.roots]).argmax())
    rooted, any_subtree = [root], [len(symbols)]
    if symbols.arity[root]:
        child = np.bincount(programs.codes[programs.roots[programs.codes[programs.roots] == root] + 1]).argmax()
        rooted += [int(child), *any_subtree * (int(symbols.arity[child]) + int(symbols.arity[root]) - 1)]
    return Patterns(symbols, Trees.of(symbols.with_wildcards, [hyperspace, fixed, np.array(rooted)]))
