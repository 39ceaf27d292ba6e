"""How many nodes each symbol has, and how many it should have one generation later.

Price's theorem (1970) predicts the change from the covariance of a program's share of the children with its number of
such nodes. That allows for selection alone, so it is exact just where the operators favour no symbol.
"""

from itertools import chain, pairwise

import numpy as np
import pandas as pd

from gpexp.analysis.ledger.accounting import NOT_GENERATIONAL, observed_changes
from gpexp.analysis.ledger.stages import Stages, stages_of
from gpexp.analysis.predictions.expectations import pool_of, why_unmodelled, with_next
from gpexp.common.arrays import Floats
from gpexp.errors import NoTheory
from gpexp.evolution.loop import Generation
from gpexp.programs.pools import constants_among
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.store.reader import StoredRun
from gpexp.theory.calls import occurrences_of
from gpexp.theory.next_generation import NextGeneration
from gpexp.theory.size.mean import next_size

CONSTANTS = "constants"


class Alphabet:
    """The symbols that are counted one by one; and then, where values are drawn, all constants as one."""

    def __init__(self, symbols: Symbols) -> None:
        has_constants = any(symbol.role in ("constant", "ephemeral") for symbol in symbols)
        is_real = np.array([symbol.role in ("", "rule") for symbol in symbols])
        self.codes = np.flatnonzero(is_real & ~(constants_among(symbols) & has_constants))
        self.names = [_name(symbols, code) for code in self.codes.tolist()] + [CONSTANTS] * has_constants
        self._column = np.full(len(symbols), len(self.codes))
        self._column[self.codes] = np.arange(len(self.codes))

    def counts(self, programs: Trees) -> Floats:
        """The number of nodes, by program and by name."""
        cells = programs.per_node(np.arange(len(programs))) * len(self.names) + self._column[programs.codes]
        return np.bincount(cells, minlength=len(programs) * len(self.names)).reshape(len(programs), -1).astype(float)

    def completed(self, by_code: Floats, nodes: float) -> Floats:
        """The counts by symbol, then the rest of the `nodes` as the count of constants, if the alphabet has those."""
        return np.append(by_code, nodes - by_code.sum())[: len(self.names)]


def _name(symbols: Symbols, code: int) -> str:
    """A symbol's name, with its rule, or with its types or arity where another symbol has the same name."""
    symbol = symbols[code]
    if symbol.role == "rule":
        takes = iter(symbol.takes)
        return f"{symbol.name} ::= {' '.join(part or f'<{next(takes)}>' for part in symbol.rule)}"
    if sum(other.name == symbol.name and other.role == "" for other in symbols) == 1:
        return symbol.name
    return symbol.name + (symbol.types_suffix if symbols.typed else f"/{symbol.arity}")


def symbol_counts(run: StoredRun, only: int | None) -> pd.DataFrame:
    alphabet, pieces = Alphabet(run.symbols), []
    generations = run.generations(with_next(only), with_calls=True)
    for now, after in pairwise(chain(generations, [None])):
        if now is None or only not in (None, now.number):
            break
        counts, unknown = alphabet.counts(now.population), np.full(len(alphabet.names), np.nan)
        columns = {"generation": now.number, "symbol": alphabet.names, "count": counts.sum(axis=0).astype(np.int64)}
        next_count, price, exact, reason = unknown, unknown, unknown, ""
        if after is not None and after.number == now.number + 1:
            next_count = alphabet.counts(after.population).sum(axis=0)
            price, exact, reason = _predicted(run, alphabet, now, after, counts, next_count)
        predicted = {"price": price, "expected": exact, "next_count": pd.array(next_count, "Int64"), "reason": reason}
        pieces.append(pd.DataFrame(columns | predicted | {"estimated": now.draws > 0}))
    return pd.concat(pieces, ignore_index=True)


def _predicted(
    run: StoredRun, alphabet: Alphabet, now: Generation, after: Generation, counts: Floats, next_count: Floats
) -> tuple[Floats, Floats, str]:
    """Price's prediction of the next counts, the exact prediction, and any reason why that is not known."""
    pool, reason = pool_of(now, run.scheme), why_unmodelled(run)
    price = (pool.elites + pool.bred * pool.p) @ counts * (len(after.scores) / pool.size)
    try:
        if reason is None:
            mix = run.scheme.breeding.mix
            theory = NextGeneration(pool.merged(), mix)
            per_child = np.array(
                [theory.expectation(occurrences_of(code, run.symbols)) for code in alphabet.codes.tolist()]
            )
            exact = (pool.elites @ counts)[: len(per_child)] + pool.bred * per_child
            return price, alphabet.completed(exact, pool.size * next_size(theory.pool, mix).mean), ""
    except NoTheory as error:
        reason = str(error)
    stages = stages_of(run, now, after)
    if stages is None or not stages.generational:
        return price, np.full(len(price), np.nan), NOT_GENERATIONAL if stages else reason or ""
    return _by_stages(alphabet, stages, next_count)


def _by_stages(alphabet: Alphabet, stages: Stages, next_count: Floats) -> tuple[Floats, Floats, str]:
    """As `_predicted`, but from the observed counts, with each stage's change replaced by its expectation."""
    counts, price = alphabet.counts(stages.programs), next_count.copy()
    for each in stages.selections:
        price += (each.counts.sum() * each.p - each.counts) @ counts[each.programs]
    for batch in stages.batches:
        price -= [observed_changes(batch, column).sum() for column in counts.T]
    try:
        if reasons := [
            *stages.unmodelled.values(),
            *(each.reason for each in stages.selections if np.isnan(each.p).any()),
        ]:
            raise NoTheory(reasons[0])
        exact = price.copy()
        for batch in stages.batches:
            theory = batch.theory
            nodes = theory.change(None, np.zeros(batch.arguments.size, bool)).mean.sum()
            exact += alphabet.completed(theory.symbol_gains(alphabet.codes), nodes)
    except NoTheory as error:
        return price, np.full(len(price), np.nan), str(error)
    return price, exact, ""
