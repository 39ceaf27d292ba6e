"""A behaviour as a tree automaton, whose states are the truth tables. Every operator has a theory of automata, with
point mutation too. But there are 2^cases states, so this serves only the smallest problems.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import product

import numpy as np

from gpexp.behaviour.truth_tables import TruthTables
from gpexp.schemata.automaton import Automaton, Rule, State, TooLarge
from gpexp.schemata.patterns import ANY

MOST_CASES = 4
_AT_ROOT, _ANYWHERE, _ANYTHING = State((-1,)), State((-2,)), State((-3,))
"""Any other state is the task of having the one table in its pattern."""


class _Computing(Automaton):
    def __init__(self, behaviour: TruthTables, wanted: frozenset[int], start: State) -> None:
        super().__init__(behaviour.symbols, start)
        self.wanted, self.ways = wanted, _ways_to_compute(behaviour)

    def rules(self, state: State) -> Iterator[Rule]:
        shapes = sorted(set(zip(self.symbols.signature.tolist(), self.symbols.arity.tolist(), strict=True)))
        if state == _ANYTHING:
            yield from (Rule(ANY, signature, (_ANYTHING,) * arity) for signature, arity in shapes)
            return
        for table in sorted(self.wanted) if state in (_AT_ROOT, _ANYWHERE) else state.pattern:
            yield from self.ways[table]
        for signature, arity in shapes if state == _ANYWHERE else ():
            for slot in range(arity):
                yield Rule(ANY, signature, tuple(_ANYWHERE if each == slot else _ANYTHING for each in range(arity)))


@lru_cache(4)
def _ways_to_compute(behaviour: TruthTables) -> dict[int, list[Rule]]:
    ways = defaultdict(list)
    for code, symbol in enumerate(behaviour.symbols):
        for tables in product(range(2**behaviour.cases), repeat=symbol.arity):
            table = behaviour.gate(code, *np.array(tables, np.uint64)[:, None]).item()
            ways[table].append(Rule(code, int(behaviour.symbols.signature[code]), tuple(State((t,)) for t in tables)))
    return ways


def all_tables(behaviour: TruthTables) -> np.ndarray:
    if behaviour.cases > MOST_CASES:
        raise TooLarge("the problem has too many behaviours to follow each")
    return np.arange(2**behaviour.cases, dtype=np.uint64)[:, None]


@lru_cache(64)
def computing(behaviour: TruthTables, wanted: frozenset[int], *, anywhere: bool = False) -> Automaton:
    """It has a run on a program that has one of the tables; or with `anywhere`, for each such subtree."""
    return _Computing(behaviour, wanted, _ANYWHERE if anywhere else _AT_ROOT)
