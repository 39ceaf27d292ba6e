"""Methods compared over several problems, as Demšar (2006) advises: by their mean rank, and Friedman's test."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from gpexp.analysis.comparison import outcomes
from gpexp.analysis.comparison.paired_tests import LEVEL, TOO_FEW, is_hopeless, paired_test
from gpexp.analysis.comparison.variants import cells_of, is_same_value
from gpexp.analysis.statistics import holm
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.options import plain
from gpexp.common.scores import gain, merit
from gpexp.errors import InputError, unknown
from gpexp.store.manifest import Variant, variant_name

OF_EACH_PROBLEM = ["on", "measure", "runs", "median", "rank", "p_holm", "outcome"]
"""The columns that differ among the rows of one method."""
_OUTCOMES = {"wins": "win", "ties": "tie", "losses": "loss"}

Grid = dict[str, dict[Any, Variant]]
"""By problem and method."""


def ranking(study: StoredStudy, by: str, across: str, metric: str | None, baseline: str | None) -> pd.DataFrame:
    """A row for each method and problem, within each combination of the other swept keys."""
    grids, tables = _grids(study, by, across), []
    runs: dict[str, pd.DataFrame] = {}
    for others, grid in grids:
        methods = list(next(iter(grid.values())))
        base = next((each for each in methods if baseline is None or is_same_value(plain(each), str(baseline))), None)
        if base is None:
            raise unknown("baseline", str(baseline), map(plain, methods))
        metrics = {problem: metric or outcomes.lead_metric(list(own.values())) for problem, own in grid.items()}
        runs |= {name: outcomes.per_run(study, name) for name in set(metrics.values()) - runs.keys()}
        rows = pd.concat(_on_one(study, runs[name], name, on, grid[on], base) for on, name in metrics.items())
        labels = others | {by: rows.method.tolist(), "metric": " or ".join(sorted(set(metrics.values()), reverse=True))}
        tables.append(pd.concat([pd.DataFrame(labels), _with_summary(rows.reset_index(drop=True), base)], axis=1))
    return pd.concat(tables, ignore_index=True)


def by_method(rows: pd.DataFrame) -> pd.DataFrame:
    """A `ranking` with one row for each method."""
    return rows.drop(columns=OF_EACH_PROBLEM).drop_duplicates(ignore_index=True)


def _grids(study: StoredStudy, by: str, across: str) -> list[tuple[dict[str, Any], Grid]]:
    cells, variants = cells_of(study), study.variants
    if across == "problem":
        problems = [study.problems[each.name] for each in variants]
    else:
        values = [own.get(across, each.known_settings().get(across)) for own, each in zip(cells, variants, strict=True)]
        if all(value is None for value in values):
            choices = " or ".join(dict.fromkeys([*(key for key in cells[0] if key != by), "problem"]))
            raise InputError(f'no variant of this study sets "{across}"; compare across {choices}')
        problems = list(map(plain, values))
    if len(set(problems)) < 2:
        raise InputError(
            f'a comparison across problems needs at least two, but this study has only "{problems[0]}"; sweep '
            f"{across}, or leave out --across"
        )
    # A key such as `response` may only follow from the problem.
    pairs = {key: {(on, plain(own[key])) for on, own in zip(problems, cells, strict=True)} for key in cells[0]}
    keys = [key for key in pairs if len(pairs[key]) > len(set(problems))]
    if by == "variant" and by not in cells[0] and keys:
        cells, keys = [{by: variant_name("", {key: own[key] for key in keys})} for own in cells], [by]
    if by not in keys:
        advice = f"compare by {' or '.join(keys)}" if keys else "each problem has only one variant"
        raise InputError(f'"{by}" does not vary within the problems of this study; {advice}')
    grids: dict[str, tuple[dict[str, Any], Grid]] = {}
    for own, problem, variant in zip(cells, problems, variants, strict=True):
        others = {key: own[key] for key in keys if key != by}
        grids.setdefault(plain(others), (others, {}))[1].setdefault(problem, {})[own[by]] = variant
    for _, grid in grids.values():
        methods = dict.fromkeys(method for own in grid.values() for method in own)
        for problem, method in ((on, each) for on in dict.fromkeys(problems) for each in methods):
            if method not in grid.get(problem, ()):
                raise InputError(f'every method needs runs on every problem, but "{method}" has none on "{problem}"')
    return list(grids.values())


def _on_one(
    study: StoredStudy, runs: pd.DataFrame, metric: str, problem: str, variants: dict[Any, Variant], base: Any
) -> pd.DataFrame:
    """Each method's median and rank on one problem, and its test against the baseline, corrected over the methods."""
    if metric in outcomes.OF_THE_PROBLEM and len({study.problems[each.name] for each in variants.values()}) > 1:
        raise InputError(f'the variants of "{problem}" have different problems, so their scores cannot be ranked')
    if (way := outcomes.better_way(metric, variants[base].settings.goal)) is None:
        raise InputError(f'neither more nor less of "{metric}" is known to be better, so it ranks no method')
    for method, each in variants.items():
        if left_out := outcomes.unfinished(study, each):
            raise InputError(
                f'{left_out} of the runs of "{plain(method)}" on "{problem}" failed or are unfinished, and a median '
                "of the others could flatter it; run the study again"
            )
    if reason := outcomes.why_incomparable(metric, list(variants.values())):
        raise InputError(reason)
    own = {method: runs[runs.variant == each.name].set_index("run") for method, each in variants.items()}
    for method in (method for method, rows in own.items() if rows.value.isna().all()):
        raise InputError(f'"{plain(method)}" has no finished run with a value of {metric} on "{problem}"')
    table = pd.DataFrame(
        {"method": method, "on": problem, "measure": metric}
        | outcomes.described(rows)
        | ({} if method == base else paired_test(rows, own[base], metric, way))
        for method, rows in own.items()
    ).reindex(columns=["method", "on", "measure", "runs", "median", "effect", "p_value", "higher", "equal", "lower"])
    merits = merit(table["median"].to_numpy(float), way)
    floor = max(rows.floor.max() for rows in own.values()) * metric.endswith("_fitness")
    beats = gain(merits[:, None], merits[None, :], floor)
    p_holm, is_better = holm(table.p_value.to_numpy(float)), merit(table.effect.to_numpy(float), way) > 0
    outcome = pd.Series(np.where(p_holm < LEVEL, np.where(is_better, "win", "loss"), "tie"))
    return table.assign(
        rank=(len(table) + 1 - beats.sum(axis=1)) / 2,
        p_holm=p_holm,
        outcome=outcome.where(~np.isnan(p_holm)),
        is_hopeless=is_hopeless(table.higher + table.equal + table.lower, len(table) - 1),
    )


def _with_summary(rows: pd.DataFrame, base: Any) -> pd.DataFrame:
    ranks = rows.pivot(index="on", columns="method", values="rank").to_numpy()
    (problems, methods), of_method = ranks.shape, rows.groupby("method", sort=False)
    summary: dict[str, Any] = {"problems": problems, "mean_rank": of_method["rank"].transform("mean")}
    summary["baseline"] = plain(base)
    for name, outcome in _OUTCOMES.items():
        counts = (rows.outcome == outcome).groupby(rows.method).transform("sum")
        summary[name] = counts.astype("Int64").where(rows.method != base)
    notes = []
    if friedman_p(np.tile(np.arange(methods), (problems, 1))) >= LEVEL:
        notes.append(f"With {problems} problems, {TOO_FEW} in Friedman's test.")
    if few := rows.on[rows.is_hopeless].nunique():
        notes.append(f"On {few} of the problems the runs are so few that {TOO_FEW}, so those count as ties.")
    summary |= {"friedman_p": friedman_p(ranks), "critical_difference": critical_difference(problems, methods)}
    return rows[OF_EACH_PROBLEM].assign(**summary, note=" ".join(notes))


def friedman_p(ranks: np.ndarray) -> float:
    """For ranks by problem and method. With two methods, Friedman's test is the sign test, which is taken exactly."""
    if not np.ptp(ranks):
        return 1.0
    if ranks.shape[1] == 2:
        first, second = ranks.T
        return float(scipy.stats.binomtest(int((first < second).sum()), int((first != second).sum())).pvalue)
    return float(scipy.stats.friedmanchisquare(*ranks.T).pvalue)


def critical_difference(problems: int, methods: int) -> float:
    """Nemenyi's: two mean ranks that are further apart than this differ at the LEVEL."""
    studentised = scipy.stats.studentized_range.ppf(1 - LEVEL, methods, np.inf)
    return float(studentised * np.sqrt(methods * (methods + 1) / (12 * problems)))
