"""From one definition to another: a rooted schema as disjoint fixed schemata."""

from functools import cache
from itertools import product
from math import prod

import numpy as np

from gpexp.errors import InputError
from gpexp.programs.trees import Trees
from gpexp.schemata.fragments import Codes
from gpexp.schemata.patterns import Patterns

MAX_SCHEMATA = 500_000
MAX_DEPTH = 200


def expansion(schema: Patterns, depth: int) -> Patterns:
    """Each `#` becomes every shape of `=` that keeps the whole schema within `depth`."""
    if not 0 <= depth <= MAX_DEPTH:
        raise InputError(f"depth = {depth}: should be from 0 to {MAX_DEPTH}")
    trees, extended = schema.trees, schema.trees.symbols
    blanks = list(enumerate(extended))[len(schema.symbols) + 1 :]

    def roots(kind: str, levels: int) -> list[tuple[int, tuple[str, ...]]]:
        fitting = ((code, symbol) for code, symbol in blanks if kind in extended.slots_of(code))
        return [(code, s.takes or ("",) * s.arity) for code, s in fitting if levels >= bool(s.arity)]

    @cache
    def how_many(kind: str, levels: int) -> int:
        ways = sum(prod(how_many(taken, levels - 1) for taken in takes) for _, takes in roots(kind, levels))
        return min(ways, MAX_SCHEMATA + 1)

    @cache
    def shapes(kind: str, levels: int) -> list[Codes]:
        viable = [(code, takes) for code, takes in roots(kind, levels) if all(how_many(t, levels - 1) for t in takes)]
        return [
            sum(below, (code,)) for code, takes in viable for below in product(*(shapes(t, levels - 1) for t in takes))
        ]

    holes, wanted = {}, [extended.types[0]]
    for node, code in enumerate(trees.codes.tolist()):
        kind = wanted.pop()
        wanted += reversed(extended[code].takes or ("",) * extended[code].arity)
        if schema.is_subtree[node]:
            holes[node] = kind, depth - int(trees.node_depths[node])
    total = prod(how_many(*hole) for hole in holes.values()) * int(trees.depths[0] <= depth)
    if total > MAX_SCHEMATA:
        raise InputError(f"at depth {depth} the schema expands into more than the limit of {MAX_SCHEMATA:,} schemata")
    choices = (
        [shapes(*holes[node]) if node in holes else [(code,)] for node, code in enumerate(trees.codes.tolist())]
        if total
        else [[]]
    )
    return Patterns(schema.symbols, Trees.of(extended, [np.concatenate(parts) for parts in product(*choices)]))
