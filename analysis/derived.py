"""What follows from a stored run: its census, its schemata, and the theory's predictions. Each is cached."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.best.front import front
from gpexp.analysis.descent.lineage import lineage
from gpexp.analysis.ledger import accounting, inviable
from gpexp.analysis.ledger.operators import operator_totals
from gpexp.analysis.ledger.stages import is_judged_by_stages
from gpexp.analysis.predictions import expectations, outlook
from gpexp.analysis.predictions.digest import Digest, digest
from gpexp.analysis.schemata.listings import census_frame, order_frame, schema_frame
from gpexp.analysis.stored_problem import behaviour_of, why_unscored
from gpexp.common.parallel import in_parallel
from gpexp.common.streams import Purpose
from gpexp.evolution.loop import Generation
from gpexp.schemata.census.counts import count_by_order, count_schemata
from gpexp.schemata.like import Like
from gpexp.schemata.notation import Schema
from gpexp.schemata.patterns import KINDS, Kind, Patterns
from gpexp.store import cache
from gpexp.store.reader import StoredRun
from gpexp.theory.predictions import Predictions
from gpexp.variation.users_cuts import NEEDS_CODE

SMALL_PROGRAM, SMALL_GENERATION, SMALL_RUN = 13, 12_000, 1_000_000
"""A run's schemata are all predicted if it stays within these: nodes, schemata, and schemata."""
HELD_NODES = 2_000_000
"""A run with at most this many nodes in all is rebuilt only once, for all the tables derived from it."""


def _generations(run: StoredRun, only: int | None) -> Iterator[Generation]:
    return run.generations(None if only is None else [only])


def _stacked(frames: Iterable[tuple[int, pd.DataFrame]]) -> pd.DataFrame:
    numbered = dict(frames)
    return pd.concat(numbered, names=["generation", None]).reset_index(0).reset_index(drop=True)


def _census(kind: Kind, run: StoredRun, only: int | None) -> pd.DataFrame:
    """With the number of distinct behaviours, which so needs no rebuilding of its own."""
    behaviour, counts, behaviours = None if why_unscored(run) else behaviour_of(run), {}, []
    for each in _generations(run, only):
        counts[each.number] = count_schemata(each.population, kind, run.stream(each.number, Purpose.CENSUS))
        behaviours.append(behaviour and len(set(behaviour.of_programs(each.population).tolist())))
    return census_frame(list(counts.values())).assign(generation=list(counts), behaviours=pd.array(behaviours, "Int64"))


def _orders(kind: Kind, run: StoredRun, only: int | None) -> pd.DataFrame:
    return _stacked(
        (each.number, order_frame(count_by_order(each.population, kind, run.stream(each.number, Purpose.CENSUS))))
        for each in _generations(run, only)
    )


def listings(kind: Kind, run: StoredRun, only: int | None) -> Iterator[tuple[int, pd.DataFrame]]:
    for each in _generations(run, only):
        yield (each.number, schema_frame(each.population, np.ones(len(each.scores), np.int64), each.scores, kind))


def is_small(run: StoredRun) -> bool:
    if run.frame("generations", ["largest_size"]).largest_size.max() > SMALL_PROGRAM:
        return False
    counts = 2 ** CENSUS["fixed"].of(run).schemata_log2
    return bool(counts.max() <= SMALL_GENERATION and counts.sum() <= SMALL_RUN)


class DerivedTables(NamedTuple):
    """Something that is derived from a run, and kept as one or more tables."""

    names: tuple[str, ...]
    """The names of the tables' files in the cache."""
    compute: Callable[[StoredRun, int | None], Any]
    """Computes the table, or a tuple of tables."""
    needs_code: bool = False
    """Whether the tables need a user's operator, and so are not cached if its code was not at hand."""
    is_wanted: Callable[[StoredRun], bool] = lambda run: True
    """Whether the tables are worth deriving in advance for a run."""

    def tables(self, run: StoredRun, only: int | None = None) -> Sequence[pd.DataFrame]:
        """The whole run's tables. If they are not cached yet, they may cover `only` the given generation."""
        kept = [cache.load(run, name) for name in self.names]
        if not any(table is None for table in kept):
            return kept
        made = self.compute(run, only)
        made = made if isinstance(made, tuple) else (made,)
        if only is None and not (self.needs_code and expectations.why_unmodelled(run) == NEEDS_CODE):
            for name, table in zip(self.names, made, strict=True):
                cache.save(run, name, table)
        return made

    def of(self, run: StoredRun, only: int | None = None) -> pd.DataFrame:
        """The first table, for a whole run or for one generation. A table with no rows may have no columns."""
        table = self.tables(run, only)[0]
        return table if only is None or table.empty else table[table.generation == only].reset_index(drop=True)

    def is_kept(self, run: StoredRun) -> bool:
        return all(cache.has(run, name) for name in self.names)


def _predictions(run: StoredRun, only: int | None) -> tuple[pd.DataFrame, ...]:
    whole, parts = expectations.predictions(run, only, is_small(run))
    return *(
        accounting.with_expected_counts(whole, LEDGER.of(run, only)) if expectations.by_ledger(run) else whole
    ), parts


def _digest(run: StoredRun, only: int | None) -> tuple[pd.DataFrame, ...]:
    """The tables of the predictions' `Digest`, then the inheritance parts. The full predictions are not cached."""
    schemata, bounds, parts = PREDICTIONS.tables(run) if PREDICTIONS.is_kept(run) else _predictions(run, None)
    return *digest(Predictions(schemata, bounds)), parts


def chosen_predictions(
    run: StoredRun, schemata: Sequence[Schema], only: expectations.Only = None, before: float = np.inf
) -> Predictions:
    """The predictions for schemata that were chosen after the run."""
    whole = expectations.chosen_predictions(run, schemata, only, before)
    if not expectations.by_ledger(run):
        return whole
    patterns = [each.take(np.array([n])) for each in schemata if isinstance(each, Patterns) for n in range(len(each))]
    likes = [each for each in schemata if isinstance(each, Like) and not each.by_instances]
    return accounting.with_expected_counts(whole, accounting.ledger(run, only, [*patterns, *likes]))


def _sizes(run: StoredRun, only: int | None) -> pd.DataFrame:
    whole = expectations.sizes(run, only)
    return accounting.with_expected_sizes(whole, LEDGER.of(run, only)) if expectations.by_ledger(run) else whole


CENSUS = {kind: DerivedTables((f"census-{kind}",), partial(_census, kind)) for kind in KINDS}
ORDERS = {kind: DerivedTables((f"orders-{kind}",), partial(_orders, kind)) for kind in KINDS}
PREDICTIONS = DerivedTables(("predictions", "bounds", "parts"), _predictions, needs_code=True)
DIGEST = DerivedTables(tuple(f"digest-{name}" for name in (*Digest._fields, "parts")), _digest, needs_code=True)
SIZES = DerivedTables(("sizes",), _sizes, needs_code=True)
LEDGER = DerivedTables(("ledger",), accounting.ledger, needs_code=True)
OBSERVED_GROWTH = DerivedTables(("observed-growth",), accounting.observed_growth, is_wanted=expectations.is_affordable)
LINEAGE = DerivedTables(("lineage",), lineage)
FOUNDERS = DerivedTables(("founders",), partial(lineage, with_schema=False), is_wanted=expectations.is_affordable)
INVIABLE = DerivedTables(("inviable", "protection"), inviable.by_generation_and_size)
OUTLOOK = DerivedTables(("outlook", "operator-outlook"), outlook.outlooks, needs_code=True)
OUTLOOK_IN_BUDGET = DerivedTables(("outlook-in-budget", "outlook-trials"), outlook.followed, needs_code=True)
FRONT = DerivedTables(("front",), front)
OPERATORS = DerivedTables(("operators",), operator_totals)
OPERATORS_FOR_REPORT = OPERATORS._replace(is_wanted=expectations.is_affordable)
INVIABLE_FOR_REPORT = INVIABLE._replace(is_wanted=expectations.is_affordable)
JUDGED_LEDGER = LEDGER._replace(is_wanted=is_judged_by_stages)
SIZE_LEDGER = LEDGER._replace(is_wanted=lambda run: is_judged_by_stages(run) or expectations.is_affordable(run))


def predictions_of(run: StoredRun, only: int | None = None) -> Predictions:
    whole = Predictions(*PREDICTIONS.tables(run, only)[:2])
    return whole if only is None else whole.only(whole.schemata[whole.schemata.generation == only])


def size_ledger_of(run: StoredRun) -> pd.DataFrame:
    """The ledger's rows for size, as changes in the mean."""
    rows = LEDGER.of(run)
    return accounting.per_program(rows[rows.kind == "size"])


def digest_of(run: StoredRun) -> Digest:
    return Digest(*DIGEST.tables(run)[:-1])


def prepare(runs: Sequence[StoredRun], wanted: Sequence[DerivedTables], jobs: int | None, title: str | None) -> None:
    """Fill the cache in parallel."""
    own = [(run, [each for each in wanted if each.is_wanted(run)]) for run in runs if run.settings.log == "full"]
    tasks = [(run, parts) for run, parts in own if not all(each.is_kept(run) for each in parts)]
    for _ in in_parallel(_fill, tasks, jobs, title):
        pass


def _fill(run: StoredRun, wanted: Sequence[DerivedTables]) -> None:
    run = replace(run, held=run.nodes.sum() <= HELD_NODES)
    for each in wanted:
        each.tables(run)
