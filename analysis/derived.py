"""What follows from a stored run: its census, its schemata, and the theory's forecasts. Each is cached."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from gpexp.analysis.schema_tables import census_frame, order_frame, schema_frame
from gpexp.evolution.loop import Generation
from gpexp.evolution.selection import elite_counts
from gpexp.parallel import in_parallel
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.trees import Trees
from gpexp.schemata import matching
from gpexp.schemata.census import count_by_order, count_schemata
from gpexp.schemata.listing import list_schemata
from gpexp.schemata.patterns import KINDS, Kind, Patterns
from gpexp.schemata.sampling import sample_schema
from gpexp.settings import Settings
from gpexp.store import cache
from gpexp.store.reader import StoredRun
from gpexp.streams import Purpose
from gpexp.theory.forecast import forecast
from gpexp.theory.pool import MatingPool
from gpexp.theory.size import growth, next_size

SMALL_PROGRAM, SMALL_GENERATION, SMALL_RUN = 13, 12_000, 1_000_000
"""A run's schemata are all stored and predicted if it stays within these: nodes, schemata, and schemata."""

SAMPLED_GENERATION, SAMPLED_RUN = 25_000_000, 1_100_000_000
"""Schemata are sampled until a generation, or the run so far, has more nodes than this."""


def _generations(run: StoredRun, only: int | None) -> Iterator[Generation]:
    return run.generations(None if only is None else [only])


def steps(run: StoredRun, only: int | None = None) -> Iterator[tuple[Generation, Generation]]:
    """Each generation with the next."""
    return pairwise(run.generations(None if only is None else [only, only + 1]))


def pool_of(generation: Generation, settings: Settings) -> MatingPool:
    ones = np.ones(len(generation.population), np.int64)
    return MatingPool(generation.population, ones, generation.p, elite_counts(generation.scores, ones, settings))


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


def sampled_generations(run: StoredRun) -> int:
    """How many generations get sampled schemata. It never depends on a later one, so the tests stay sound."""
    sizes = run.frame("generations", ["mean_size", "population"])
    nodes = sizes.mean_size * sizes.population
    return int(((nodes.cummax() <= SAMPLED_GENERATION) & (nodes.cumsum() <= SAMPLED_RUN)).sum())


def forecast_step(schemata: Patterns, pool: MatingPool, after: Trees, settings: Settings) -> dict[str, np.ndarray]:
    """The forecast for some schemata, with the count that followed."""
    same = distinct_trees(after)
    next_count = matching.counts(schemata, after.take(same.first), np.bincount(same.label))
    return forecast(schemata, pool, settings) | {"next_count": next_count}


def forecasts(run: StoredRun, only: int | None, settings: Settings | None = None) -> pd.DataFrame:
    """Forecasts for the watched schemata, for all of them if the run is small, and for one sample of each kind."""
    settings = settings or run.settings
    watched, small, sampled = (Patterns.parse(settings.watch, run.symbols), is_small(run), sampled_generations(run))
    pieces = []
    for now, after in steps(run, only):
        if now.number >= sampled and not watched:
            break
        pool, sources = pool_of(now, settings).merged(), {"watched": watched}
        if small:
            sources["all"] = Patterns.join([list_schemata(pool.programs, kind, [pool.counts])[0] for kind in KINDS])
        if now.number < sampled:
            rng = run.stream(now.number, Purpose.SAMPLED_SCHEMATA)
            sources |= {f"sampled {kind}": sample_schema(now.population, kind, rng) for kind in KINDS}
        schemata = Patterns.join(list(sources.values()))
        piece = forecast_step(schemata, pool, after.population, settings)
        piece["generation"] = np.full(len(schemata), now.number)
        piece["source"] = np.repeat(np.array(list(sources), object), [len(part) for part in sources.values()])
        pieces.append(piece)
    if not pieces:
        return pd.DataFrame()
    frame = pd.DataFrame({name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]})
    # A schema that is listed twice would weigh double in the figures. Samples keep their own rows.
    frame = frame[~(frame.duplicated(["generation", "schema"]) & (frame.source == "all"))]
    return frame.reset_index(drop=True)


def sizes(run: StoredRun, only: int | None, settings: Settings | None = None) -> pd.DataFrame:
    """The forecast of each next mean size, and the causes of the change."""
    settings, rows = settings or run.settings, []
    for now, after in steps(run, only):
        pool = pool_of(now, settings)
        expected = next_size(pool, settings)
        rows.append(
            {
                "generation": now.number,
                "mean_size": now.population.sizes.mean(),
                "next_mean_size": after.population.sizes.mean(),
                "expected": expected.mean,
                "variance": expected.variance,
                "bred": pool.bred,
                **growth(pool, settings, expected.mean)._asdict(),
            }
        )
    return pd.DataFrame(rows)


PARTS: dict[str, Callable[[StoredRun, int | None], pd.DataFrame]] = {
    **{f"census-{kind}": partial(_census, kind) for kind in KINDS},
    **{f"orders-{kind}": partial(_orders, kind) for kind in KINDS},
    **{f"schemata-{kind}": partial(_schemata, kind) for kind in KINDS},
    "forecasts": forecasts,
    "sizes": sizes,
}


def derived(run: StoredRun, part: str, only: int | None = None) -> pd.DataFrame:
    """One part for a whole run or, with `only`, for one generation. It has no columns if it has no rows."""
    table = cache.load(run, part)
    if table is None:
        table = PARTS[part](run, only)
        if only is None:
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
