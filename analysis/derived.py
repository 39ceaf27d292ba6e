"""What follows from a stored run: its census, its schemata, and the theory's forecasts. Each is cached."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from gpexp.analysis.forecasts import forecasts, sizes, why_unmodelled
from gpexp.analysis.schema_tables import census_frame, order_frame, schema_frame
from gpexp.evolution.loop import Generation
from gpexp.parallel import in_parallel
from gpexp.schemata.census import count_by_order, count_schemata
from gpexp.schemata.patterns import KINDS, Kind
from gpexp.store import cache
from gpexp.store.reader import StoredRun
from gpexp.streams import Purpose
from gpexp.theory.exact import NEEDS_CODE

SMALL_PROGRAM, SMALL_GENERATION, SMALL_RUN = 13, 12_000, 1_000_000
"""A run's schemata are all stored and predicted if it stays within these: nodes, schemata, and schemata."""


def _generations(run: StoredRun, only: int | None) -> Iterator[Generation]:
    return run.generations(None if only is None else [only])


def _stacked(frames: Iterable[tuple[int, pd.DataFrame]]) -> pd.DataFrame:
    numbered = dict(frames)
    return pd.concat(numbered, names=["generation", None]).reset_index(0).reset_index(drop=True)


def _census(kind: Kind, run: StoredRun, only: int | None) -> pd.DataFrame:
    counts = {
        each.number: count_schemata(each.population, kind, run.stream(each.number, Purpose.CENSUS))
        for each in _generations(run, only)
    }
    return census_frame(list(counts.values())).assign(generation=list(counts))


def _orders(kind: Kind, run: StoredRun, only: int | None) -> pd.DataFrame:
    return _stacked(
        (each.number, order_frame(count_by_order(each.population, kind, run.stream(each.number, Purpose.CENSUS))))
        for each in _generations(run, only)
    )


def listings(kind: Kind, run: StoredRun, only: int | None) -> Iterator[tuple[int, pd.DataFrame]]:
    for each in _generations(run, only):
        yield (each.number, schema_frame(each.population, np.ones(len(each.scores), np.int64), each.scores, kind))


def _schemata(kind: Kind, run: StoredRun, only: int | None) -> pd.DataFrame:
    return _stacked(listings(kind, run, only))


def is_small(run: StoredRun) -> bool:
    if run.frame("generations", ["largest_size"]).largest_size.max() > SMALL_PROGRAM:
        return False
    counts = 2 ** derived(run, "census-fixed").schemata_log2
    return bool(counts.max() <= SMALL_GENERATION and counts.sum() <= SMALL_RUN)


def _forecasts(run: StoredRun, only: int | None) -> pd.DataFrame:
    return forecasts(run, only, is_small(run))


PARTS: dict[str, Callable[[StoredRun, int | None], pd.DataFrame]] = {
    **{f"census-{kind}": partial(_census, kind) for kind in KINDS},
    **{f"orders-{kind}": partial(_orders, kind) for kind in KINDS},
    **{f"schemata-{kind}": partial(_schemata, kind) for kind in KINDS},
    "forecasts": _forecasts,
    "sizes": sizes,
}


def derived(run: StoredRun, part: str, only: int | None = None) -> pd.DataFrame:
    """One part for a whole run or, with `only`, for one generation. It has no columns if it has no rows."""
    table = cache.load(run, part)
    if table is None:
        table = PARTS[part](run, only)
        if only is None and not (part in ("forecasts", "sizes") and why_unmodelled(run) == NEEDS_CODE):
            cache.save(run, part, table)
    return table if only is None or table.empty else table[table.generation == only].reset_index(drop=True)


def prepare(runs: Sequence[StoredRun], parts: Sequence[str], jobs: int | None, title: str | None) -> None:
    """Fill the cache in parallel."""
    tasks = [(run, parts) for run in runs if run.settings.log == "full" and _missing(run, parts)]
    for _ in in_parallel(_fill, tasks, jobs, title):
        pass


def _missing(run: StoredRun, parts: Sequence[str]) -> bool:
    return any(not cache.has(run, part) for part in parts if not part.startswith("schemata"))


def _fill(run: StoredRun, parts: Sequence[str]) -> None:
    for part in parts:
        if not part.startswith("schemata") or is_small(run):
            derived(run, part)
