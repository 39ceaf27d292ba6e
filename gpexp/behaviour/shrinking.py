"""Making one program smaller, by putting smaller subtrees in place of its own wherever a judge allows that."""

import contextlib
from collections.abc import Callable

import numpy as np

from gpexp.behaviour.base import Behaviour
from gpexp.common.arrays import Bools, Ints
from gpexp.programs.distinct import distinct_subtrees, distinct_trees
from gpexp.programs.trees import Trees

MOST_NODES = 30_000_000
"""Shrinking stops once the programs that it has tried have so many nodes."""
_SMALLEST = 30

Judge = Callable[[Trees], int | None]
"""Gives the first of some programs that will do, if any will."""


class OutOfCalls(Exception):
    """A judge raises this when it may judge no more."""


def shrunk(program: Trees, judge: Judge, behaviour: Behaviour | None = None) -> Trees:
    """Go through the nodes from the root down, again and again, until none can be replaced.

    With no `behaviour`, each trial is taken to be costly, and few are made.
    """
    size, work = 0, 0
    with contextlib.suppress(OutOfCalls):
        while size != len(program.codes):
            size, node = len(program.codes), 0
            while node < len(program.codes) and work < MOST_NODES:
                grafts = _grafts(program, node, behaviour)
                work += len(grafts) * len(program.codes)
                trials = replaced(program, node, grafts)
                if len(trials) and (chosen := judge(trials)) is not None:
                    program = trials.take(np.array([chosen]))
                else:
                    node += 1
    return program


def replaced(program: Trees, node: int, grafts: Trees) -> Trees:
    """One program, with each of the grafts in turn at one node."""
    before, after = program.codes[:node], program.codes[node + program.spans[node] :]
    return Trees.of(grafts.symbols, [np.concatenate([before, each, after]) for each in grafts])


def leaves_for(program: Trees, node: int) -> Trees:
    """The set's own terminals that have the node's type, and then the program's constants that do."""
    symbols, kind = program.symbols, program.node_types[node]
    own = np.flatnonzero(symbols.is_drawn & ~symbols.is_ephemeral & (symbols.arity == 0) & (symbols.returns == kind))
    used = program.codes[(program.spans == 1) & (program.node_types == kind)]
    codes = np.array(list(dict.fromkeys([*own.tolist(), *used.tolist()])), symbols.dtype)
    return Trees(symbols, codes, np.arange(len(codes) + 1))


def without(program: Trees, inviable: Bools) -> Trees:
    """The program with a terminal in place of each inviable subtree, where its type has one."""
    pieces: list[Ints] = []
    node = 0
    while len(rest := np.flatnonzero(inviable[node:] & (program.spans[node:] > 1))):
        start, leaves = node + rest[0], leaves_for(program, node + rest[0])
        end = start + program.spans[start]
        pieces += [program.codes[node:start], leaves[0] if len(leaves) else program.codes[start:end]]
        node = end
    return Trees.of(program.symbols, [np.concatenate([*pieces, program.codes[node:]])])


def _grafts(program: Trees, node: int, behaviour: Behaviour | None) -> Trees:
    """What to try at a node, the smallest first."""
    if (size := program.spans[node]) == 1:
        return program.take(np.arange(0))
    depths = program.node_depths[node : node + size] - program.node_depths[node]
    near, leaves = node + np.flatnonzero((depths > 0) & (depths <= (3 if behaviour else 1))), leaves_for(program, node)
    if behaviour is None:
        parts = [leaves.take(np.arange(min(len(leaves), 1))), program.subtrees(near, program.spans[near])]
    else:
        nodes = np.append(near, distinct_subtrees(program).first[:_SMALLEST])
        parts = [leaves, program.subtrees(nodes, program.spans[nodes])]
        folded = behaviour.folded(program.subtrees(np.array([node]), size[None]), Trees.join(parts))
        parts = [each.over(folded.symbols) for each in (*parts, folded)]
    grafts = Trees.join(parts)
    rows = distinct_trees(grafts).first
    rows = rows[(grafts.sizes[rows] < size) & (grafts.node_types[grafts.roots[rows]] == program.node_types[node])]
    return grafts.take(rows[np.argsort(grafts.sizes[rows], kind="stable")])
