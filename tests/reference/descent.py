"""Ancestry by a replay in which every node carries its whole past. It reads only the public tables."""

from typing import NamedTuple


class Node(NamedTuple):
    born: int
    operator: str
    holders: tuple
    """The individual that it was in, in each generation from its birth."""


def replayed(sizes, births, edits):
    """For each generation, its programs as lists of nodes. `edits` have a `step`, and positions as in the format."""
    generations = [[[Node(0, "initial", (n,))] * size for n, size in enumerate(sizes[0])]]
    for number in range(1, len(sizes)):
        parents, children = generations[-1], []
        for child, (parent, mate) in enumerate(births[number]):
            nodes = [Node(number, "newcomer", ())] * sizes[number][child] if parent is None else list(parents[parent])
            for step in edits.get((number, child), []):
                before = list(nodes)
                for edit in reversed(step):
                    source = parents[mate] if edit.origin == "mate" else before
                    new = source[edit.graft : edit.graft + edit.added]
                    new = [Node(number, edit.stage, ())] * edit.added if edit.origin == "material" else new
                    nodes[edit.cut : edit.cut + edit.removed] = new
            assert len(nodes) == sizes[number][child]
            children.append([node._replace(holders=(*node.holders, child)) for node in nodes])
        generations.append(children)
    return generations


def root_line(generations, births, number, individual):
    """The individual on that line in each generation, latest first."""
    line = [individual]
    for each in range(number, 0, -1):
        holders = generations[each][line[-1]][0].holders
        giver = holders[-2] if len(holders) > 1 else births[each][line[-1]][0]
        if giver is None:
            break
        line.append(giver)
    return line


def common_ancestor(generations, births, number):
    lines = [root_line(generations, births, number, each) for each in range(len(generations[number]))]
    return next((number - back for back, same in enumerate(zip(*lines, strict=False)) if len(set(same)) == 1), None)
