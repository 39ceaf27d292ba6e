"""Between DEAP's primitive sets and trees, and flat arrays."""

from collections.abc import Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
from deap import gp

from gpexp.arrays import offsets_of
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees

Node: TypeAlias = gp.Primitive | gp.Terminal


class DeapForm:
    """Converts the programs of one primitive set."""

    def __init__(self, pset: gp.PrimitiveSet) -> None:
        self.nodes: list[Node] = [*pset.primitives[pset.ret], *pset.terminals[pset.ret]]
        self.symbols = Symbols.of((label(node), node.arity) for node in self.nodes)
        self._code = {node.name: code for code, node in enumerate(self.nodes)}

    def individuals(self, trees: Trees) -> list[gp.PrimitiveTree]:
        return [gp.PrimitiveTree(map(self.nodes.__getitem__, codes.tolist())) for codes in trees]

    def trees(self, individuals: Sequence[gp.PrimitiveTree]) -> Trees:
        offsets = offsets_of(np.fromiter(map(len, individuals), np.int64))
        codes = map(self._code.__getitem__, map(attrgetter("name"), chain.from_iterable(individuals)))
        return Trees(self.symbols, np.fromiter(codes, self.symbols.dtype, offsets[-1]), offsets)


def label(node: Node) -> str:
    """What a node prints as. A renamed argument keeps `ARG0` as its name, and the new one as its value."""
    return str(node.name if node.arity else node.value)


def evaluate(individual: gp.PrimitiveTree, meanings: Mapping[str, Any]) -> Any:
    """The value of a program of any depth, given a function or a value for each node's name.

    `gp.compile` cannot do this: it fails past depth 200, and reads `1+` as arithmetic.
    """
    stack: list[Any] = []
    for node in reversed(individual):
        meaning = meanings[node.name]
        if node.arity == 0:
            stack.append(meaning)
        elif node.arity == 2:
            stack.append(meaning(stack.pop(), stack.pop()))
        else:
            stack.append(meaning(*[stack.pop() for _ in range(node.arity)]))
    return stack[0]
