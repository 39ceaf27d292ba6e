"""Schema theory against the runs."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import stats

from gpexp.analysis.derived import derived, forecast_step, pool_of, sampled_generations
from gpexp.analysis.plotted.course import first_runs, stacked
from gpexp.analysis.results import Results
from gpexp.analysis.verdicts import against_exact, trials
from gpexp.programs.trees import Trees
from gpexp.schemata.common import common_schemata
from gpexp.store.reader import StoredRun
from gpexp.theory.bounds import BOUNDS


def _by_run(results: Results, reduce: Callable[[StoredRun, pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    """Reduce one run's forecasts at a time, so that memory does not grow with the runs."""
    forecasts = ((run, derived(run, "forecasts")) for run in results.lossless)
    return stacked(reduce(run, table).assign(variant=run.variant.name) for run, table in forecasts if len(table))


def _coarse(values: pd.Series, exact_up_to: int = 10) -> pd.Series:
    """Whole numbers as they are while small, then rounded to about three steps an octave."""
    rounded = (2 ** (np.round(3 * np.log2(values.clip(lower=1))) / 3)).round()
    return values.where(values <= exact_up_to, rounded).astype(int)


def expected_counts(results: Results) -> pd.DataFrame:
    """How many forecasts had each pair of expected and observed counts, in cells of 1% of the population."""

    def cells(run: StoredRun, forecasts: pd.DataFrame) -> pd.DataFrame:
        rows, population = forecasts.drop_duplicates(["generation", "schema"]), int(forecasts.bred.max())
        step = max(population, 1) / 100
        whole_step = max(round(step), 1)
        rounded = {
            "expected": (rows.exact / step).round() * step,
            "observed": (rows.next_count / whole_step).round() * whole_step,
            "bred": population,
        }
        return pd.DataFrame(rounded).value_counts().rename("forecasts").reset_index()

    table = _by_run(results, cells)
    keys = ["variant", "bred", "expected", "observed"]
    return table.groupby(keys, as_index=False, sort=False).forecasts.sum() if len(table) else table


def calibration(results: Results) -> pd.DataFrame:
    """The share of sampled counts at or below each quantile of their predicted distribution."""
    table = _by_run(results, lambda run, forecasts: trials(run, forecasts)[["kind", "variance", "quantile"]])
    if table.empty:
        return table
    grid = np.linspace(0, 1, 201)
    return stacked(
        pd.DataFrame({"variant": variant, "kind": kind, "samples": len(rows), "quantile": grid}).assign(
            share=np.searchsorted(np.sort(rows["quantile"]), grid, side="right") / len(rows)
        )
        for (variant, kind), rows in table[table["variance"] > 0].groupby(["variant", "kind"], sort=False)
    )


def bound_looseness(results: Results) -> pd.DataFrame:
    """Each bound as a share of the exact expectation, both summed over schemata of one order or defining length."""

    def sums(run: StoredRun, forecasts: pd.DataFrame) -> pd.DataFrame:
        rows = against_exact(forecasts).assign(cases=1)
        return stacked(
            rows.assign(by=by, value=_coarse(rows[by]))
            .groupby(["theorem", "applies", "by", "value"], as_index=False)[["cases", "expected", "exact"]]
            .sum()
            for by in ("order", "defining_length")
        )

    table = _by_run(results, sums)
    if table.empty:
        return table
    table = table.groupby(["variant", "theorem", "applies", "by", "value"], as_index=False, sort=False).sum()
    return table[table.exact > 0].rename(columns={"expected": "bound"}).eval("ratio = bound / exact")


def bound_failures(results: Results) -> pd.DataFrame:
    """For bounds outside their conditions: the share of schemata for which they are above the exact value."""

    def sums(run: StoredRun, forecasts: pd.DataFrame) -> pd.DataFrame:
        rows = against_exact(forecasts).assign(cases=1).query("not applies")
        return rows.groupby(["theorem", "generation"], as_index=False)[["cases", "fails"]].sum()

    table = _by_run(results, sums)
    if table.empty:
        return table
    table = table.groupby(["variant", "theorem", "generation"], as_index=False, sort=False).sum()
    return table.assign(share=table.fails / table.cases)


def watched(results: Results) -> pd.DataFrame:
    """In each variant's first run: counts by generation, each beside what the generation before predicted."""
    frames = []
    for run in first_runs(results.lossless):
        if len(rows := _watched_forecasts(run)):
            low, high = (rows.elites + stats.binom.ppf(tail, rows.bred, rows.alpha) for tail in (0.025, 0.975))
            columns = {"variant": run.variant.name, "run": run.number, "schema": rows.schema}
            predicted = {"generation": rows.generation + 1, "count": rows.next_count, "exact": rows.exact}
            bounds = {name: rows[name].where(rows[f"{name} reason"] == "") for name in BOUNDS}
            first = pd.DataFrame(columns | {"generation": 0, "count": rows["count"]})[rows.generation == 0]
            frames += [first, pd.DataFrame(columns | predicted | {"low": low, "high": high} | bounds)]
    return stacked(frames)


def _watched_forecasts(run: StoredRun) -> pd.DataFrame:
    if run.settings.watch:
        forecasts = derived(run, "forecasts")
        return forecasts[forecasts.source == "watched"] if len(forecasts) else forecasts
    last = min(sampled_generations(run), run.log.last)
    if last == 0:
        return pd.DataFrame()
    # Evenly spaced programs from evenly spaced generations.
    spread = run.generations(set(np.linspace(0, last, 11).astype(int).tolist()))
    samples = [each.population.take(np.arange(0, len(each.scores), len(each.scores) // 500 + 1)) for each in spread]
    schemata = common_schemata(Trees.join(samples))
    steps = pairwise(run.generations(range(last + 1)))
    forecasts = stacked(
        pd.DataFrame(
            forecast_step(schemata, pool_of(now, run.settings).merged(), after.population, run.settings)
        ).assign(generation=now.number)
        for now, after in steps
    )
    return forecasts.drop_duplicates(["generation", "schema"])
