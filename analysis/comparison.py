"""Variants side by side, with tests paired by run: variants share their first populations."""

import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from gpexp.analysis.results import Results, load
from gpexp.analysis.statistics import holm
from gpexp.analysis.tables import TABLES
from gpexp.errors import InputError, shorten, unknown
from gpexp.settings import plain, spelled
from gpexp.store.manifest import Variant, swept_cells

_OF_RUNS = [column for column in TABLES["runs"].columns.split() if column != "best_program"] + ["test_fitness"]
METRICS = [*_OF_RUNS, *(column for column in TABLES["generations"].columns.split() if column not in _OF_RUNS)]
_TESTS = ("effect", "p_value", "solved_p_value")


def compare(
    results: Results | str | os.PathLike[str], by: str, *, metric: str = "best_fitness", baseline: str | None = None
) -> pd.DataFrame:
    """A row for each value of `by`, within each combination of the other swept keys.

    `by` is a swept key, or "variant" for the named variants. `metric` is a column of the runs table, or else of the
    generations table in the last generation. Each row is tested against `baseline`, by default the first value.
    """
    results = results if isinstance(results, Results) else load(results)
    known = [name for name in METRICS if name != "test_fitness" or any(variant.tested for variant in results.variants)]
    if metric not in known:
        raise unknown("metric", metric, known)
    groups = _groups(results, by)
    runs, rows = _per_run(results, metric), []
    for others, members in groups:
        values = {plain(value): variant for value, variant in members}
        first = next((name for name in values if baseline is None or _same_value(name, str(baseline))), None)
        if first is None:
            raise unknown("baseline", str(baseline), values)
        reference = runs[runs.variant == values[first].name].set_index("run")
        for value, variant in members:
            own = runs[runs.variant == variant.name].set_index("run")
            tests = dict.fromkeys(_TESTS, np.nan) if plain(value) == first else _paired_tests(own, reference)
            differs = differences(variant, values[first])
            rows.append(others | {by: value, "metric": metric} | _describe(own) | {"baseline": first} | tests)
            rows[-1]["differs"] = "; ".join(f"{key} = {mine} (not {theirs})" for key, (mine, theirs) in differs.items())
    table = pd.DataFrame(rows)
    adjusted = holm(table[["p_value", "solved_p_value"]].to_numpy(float).ravel()).reshape(-1, 2)
    table.insert(table.columns.get_loc("p_value") + 1, "p_holm", adjusted[:, 0])
    table.insert(table.columns.get_loc("solved_p_value") + 1, "solved_p_holm", adjusted[:, 1])
    return table


def _same_value(one: str, other: str) -> bool:
    """Whether two texts spell one value, as 1 and 1.0 do."""
    try:
        return one == other or json.loads(one) == json.loads(other)
    except ValueError:
        return False


def differences(variant: Variant, other: Variant) -> dict[str, tuple[str, str]]:
    """Every resolved setting in which two variants differ, defaults included."""
    mine, theirs = variant.settings.flat(), other.settings.flat()
    keys = [key for key in mine | theirs if mine.get(key) != theirs.get(key)]
    return {key: (shorten(plain(mine.get(key))), shorten(plain(theirs.get(key)))) for key in keys}


def _groups(results: Results, by: str) -> list[tuple[dict[str, Any], list[tuple[Any, Variant]]]]:
    """The cells that each group shares, and its variants by their value of `by`."""
    cells = [swept_cells(variant, results.variants) for variant in results.variants]
    blocks = [variant.block for variant in results.variants]
    if len(set(blocks)) > 1:
        cells = [{"variant": block} | each for block, each in zip(blocks, cells, strict=True)]
    elif by == "variant":
        cells = [{"variant": variant.name} for variant in results.variants]
    if len(cells) < 2:
        raise InputError(f"{results.folder} has one variant, so there is nothing to compare")
    if by not in cells[0]:
        raise InputError(f'"{by}" is not swept in this study; compare by {" or ".join(cells[0])}')
    groups: dict[str, tuple[dict[str, Any], list[tuple[Any, Variant]]]] = {}
    for each, variant in zip(cells, results.variants, strict=True):
        others = {key: value for key, value in each.items() if key != by}
        groups.setdefault(spelled(others), (others, []))[1].append((each[by], variant))
    return list(groups.values())


def _per_run(results: Results, metric: str) -> pd.DataFrame:
    runs = results.table("runs")
    has_target = runs.variant.map({variant.name: variant.settings.target is not None for variant in results.variants})
    if metric not in _OF_RUNS:
        final = [
            results.table("generations", variant=run.variant.name, run=run.number, generation=run.log.last)
            if metric.startswith("schemata")
            else next(run.frames("generations", run.log.last)).assign(variant=run.variant.name, run=run.number)
            for run in results.stored
        ]
        runs = runs.merge(pd.concat(final)[["variant", "run", metric]], on=["variant", "run"])
    if metric == "schemata" and runs.schemata.isna().any():
        raise InputError("some runs have no exact count of schemata; compare schemata_log2 instead")
    runs = runs.assign(solved=runs.solved.astype(float).where(has_target))
    return runs.assign(value=runs[metric].astype(float))


def _describe(runs: pd.DataFrame) -> dict[str, float]:
    values, solved = runs.value.dropna(), runs.solved.dropna()
    q1, median, q3 = values.quantile([0.25, 0.5, 0.75])
    low = high = np.nan
    if len(solved):
        low, high = stats.binomtest(int(solved.sum()), len(solved)).proportion_ci(method="wilson")
    row = {"runs": len(values), "median": median, "q1": q1, "q3": q3}
    return row | {"solved_share": solved.mean(), "solved_low": low, "solved_high": high}


def _paired_tests(own: pd.DataFrame, reference: pd.DataFrame) -> dict[str, float]:
    gained = (own.solved - reference.solved).dropna()
    discordant = int((gained != 0).sum())
    mcnemar = stats.binomtest(int((gained > 0).sum()), discordant).pvalue if discordant else 1.0
    tests = (*signed_ranks((own.value - reference.value).dropna().to_numpy()), mcnemar if len(gained) else np.nan)
    return dict(zip(_TESTS, tests, strict=True))


def signed_ranks(differences: np.ndarray) -> tuple[float, float]:
    """The matched-pairs rank-biserial correlation, and Wilcoxon's two-sided p-value. Zero differences are dropped.

    Up to 500 pairs the p-value is exact even with ties, which scores such as hit counts are full of.
    """
    nonzero = differences[differences != 0]
    if not len(nonzero):
        return (0.0, 1.0) if len(differences) else (np.nan, np.nan)
    doubled = (2 * stats.rankdata(np.abs(nonzero))).astype(int)
    positive, total = doubled[nonzero > 0].sum(), doubled.sum()
    if len(nonzero) > 500:
        return 2 * positive / total - 1, stats.wilcoxon(nonzero).pvalue
    chances = np.zeros(total + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    return 2 * positive / total - 1, min(1.0, 2 * chances[: min(positive, total - positive) + 1].sum())


def for_print(table: pd.DataFrame) -> pd.DataFrame:
    """A comparison with its numbers rounded and gathered as a paper would show them."""

    def cells(form: str, *columns: str) -> list[str]:
        rows: Sequence[np.ndarray] = table[list(columns)].to_numpy(float)
        return ["" if np.isnan(row).any() else form.format(*row) for row in rows]

    def number(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"

    quartiles = table[["median", "q1", "q3"]].dropna().map(number)
    return (
        table.loc[:, :"metric"]
        .drop(columns="metric")
        .astype(str)
        .assign(
            **{
                "runs": table.runs.astype(str),
                f"{table.metric[0]}: median [quartiles]": quartiles["median"]
                + " ["
                + quartiles.q1
                + ", "
                + quartiles.q3
                + "]",
                "effect": cells("{:+.2f}", "effect"),
                "p": cells("{:.2g}", "p_holm"),
                "solved [95% interval]": cells("{:.0%} [{:.0%}, {:.0%}]", "solved_share", "solved_low", "solved_high"),
                "p solved": cells("{:.2g}", "solved_p_holm"),
            }
        )
        .fillna("")
    )


def latex(table: pd.DataFrame) -> str:
    """A comparison as a booktabs table, with the differing settings as comments above it."""
    printed = for_print(table)
    labels = printed.loc[:, :"runs"].columns[:-1]
    notes = [f"% {', '.join(printed.loc[row, labels])}: {differs}" for row, differs in table.differs.items() if differs]
    styled = printed.style.hide().format(escape="latex").format_index(escape="latex", axis="columns")
    return "".join(" ".join(note.split()) + "\n" for note in notes) + str(styled.to_latex(hrules=True))
