"""Schema theory against the runs."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy import stats

from gpexp.analysis.derived import derived
from gpexp.analysis.forecasts import chosen_forecasts, first_unsampled
from gpexp.analysis.plotted.course import first_runs, stacked
from gpexp.analysis.results import Results
from gpexp.analysis.verdicts import against_exact, trials
from gpexp.programs.parsing import is_bits
from gpexp.programs.reading import read_printed
from gpexp.programs.trees import Trees
from gpexp.schemata.common import common_schemata
from gpexp.schemata.patterns import KINDS
from gpexp.store.reader import StoredRun
from gpexp.theory.bounds import BOUNDS
from gpexp.theory.forecast import beyond_the_mean


def _by_run(results: Results, reduce: Callable[[StoredRun, pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    """Reduce one run's forecasts at a time, so that memory does not grow with the runs."""
    forecasts = ((run, derived(run, "forecasts")) for run in results.lossless)
    return stacked(reduce(run, table).assign(variant=run.variant.name) for run, table in forecasts if len(table))


def _coarse(values: pd.Series, exact_up_to: int = 10) -> pd.Series:
    """Whole numbers as they are while small, then rounded to about three steps an octave."""
    rounded = (2 ** (np.round(3 * np.log2(values.clip(lower=1))) / 3)).round()
    return values.where(values <= exact_up_to, rounded)


def expected_counts(results: Results) -> pd.DataFrame:
    """How many forecasts had each pair of expected and observed counts, in cells of 1% of the population."""

    def cells(run: StoredRun, forecasts: pd.DataFrame) -> pd.DataFrame:
        rows = forecasts[forecasts.alpha.notna()].drop_duplicates(["generation", "schema"])
        population = int(forecasts.bred.max())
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
    table = _by_run(
        results,
        lambda run, forecasts: trials(run, forecasts)[["kind", "variance", "quantile"]].dropna()[
            : 0 if run.variant.recorded else None
        ],
    )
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
            rows.assign(by=by, value=_coarse(rows[by].dropna()))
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
    """In each variant's first run: counts by generation, each beside what the generation before predicted.

    The band is binomial for counts of programs, and two standard deviations for instances and recorded runs.
    """
    frames = []
    for run, rows in _followed(results):
        spread = 1.96 * np.sqrt(rows["variance"] * (1 + run.variant.recorded))
        binomial = ~rows.instances & (not run.variant.recorded)
        low, high = (
            (rows.elites + stats.binom.ppf(tail, rows.bred, rows.alpha)).where(
                binomial, (rows.exact + sign * spread).clip(lower=0)
            )
            for tail, sign in ((0.025, -1), (0.975, 1))
        )
        columns = {"variant": run.variant.name, "run": run.number, "schema": rows.schema, "instances": rows.instances}
        predicted = {"generation": rows.generation + 1, "count": rows.next_count, "exact": rows.exact}
        bounds = {name: rows[name].where(rows[f"{name} reason"] == "") for name in BOUNDS}
        first = pd.DataFrame(columns | {"generation": rows.generation, "count": rows["count"]})[
            rows.generation == rows.generation.min()
        ]
        frames += [first, pd.DataFrame(columns | predicted | {"low": low, "high": high} | bounds)]
    return stacked(frames)


def transmission(results: Results) -> pd.DataFrame:
    """By order: the children that really kept, gained and lost a schema, and the number expected, for each match."""
    events = {"survival": "survived", "creation": "created", "disruption": "disrupted"}

    def sums(run: StoredRun, forecasts: pd.DataFrame) -> pd.DataFrame:
        rows = beyond_the_mean(forecasts.drop_duplicates(["generation", "schema"])).query("fixed or rooted")
        rows = rows.assign(created=rows.next_count - rows.survived, order=_coarse(rows.order)).dropna(
            subset=["exact", "survived"]
        )
        columns = ["count", *events, *events.values()]
        return stacked(
            rows[rows[kind]].groupby("order", as_index=False)[columns].sum().assign(kind=kind) for kind in KINDS
        )

    table = _by_run(results, sums)
    if table.empty:
        return table
    table = table.groupby(["variant", "kind", "order"], as_index=False, sort=False).sum().query("count >= 30")
    return stacked(
        table[["variant", "kind", "order", "count"]].assign(
            event=event, expected=table[event] / table["count"], observed=table[seen] / table["count"]
        )
        for event, seen in events.items()
    )


def top(results: Results) -> pd.DataFrame:
    """The best rooted schema and subtree by each ranking, at the end of each variant's first run."""
    runs = [run for run in first_runs(results.lossless) if run.log.last < first_unsampled(run)]
    return stacked(
        results.top(variant=run.variant.name, run=run.number, kind=kind, limit=1)
        for run in runs
        for kind in ("rooted", "subtree")
    )


def _followed(results: Results) -> Iterator[tuple[StoredRun, pd.DataFrame]]:
    for run in first_runs(results.lossless):
        if run.settings.watch:
            rows = derived(run, "forecasts")
            rows = rows[rows.source == "watched"] if len(rows) else rows
        else:
            rows = _common_forecasts(run)
        if len(rows):
            yield run, rows.assign(schema=rows.schema.map(_as_bits)) if is_bits(run.symbols) else rows


def _common_forecasts(run: StoredRun) -> pd.DataFrame:
    """Common among evenly spaced programs of evenly spaced generations."""
    stop = first_unsampled(run)
    numbers = [number for number in run.numbers if number < stop]
    if not numbers:
        return pd.DataFrame()
    spread = run.generations(numbers[:: len(numbers) // 11 + 1])
    samples = [each.population.take(np.arange(0, len(each.scores), len(each.scores) // 500 + 1)) for each in spread]
    rows = chosen_forecasts(run, [common_schemata(Trees.join(samples))], before=stop)
    return rows.drop_duplicates(["generation", "schema"]) if len(rows) else rows


def _as_bits(schema: str) -> str:
    """A fixed schema in Holland's notation."""
    if "#" in schema or "{" in schema:
        return schema
    return "".join(symbol.name.replace("=", "#") * repeats for symbol, repeats in read_printed(schema))
