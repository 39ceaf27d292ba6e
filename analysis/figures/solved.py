"""The share of runs that are solved by each generation, and Koza's computational effort."""

import numpy as np
import pandas as pd
import scipy
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import runs_of, stacked
from gpexp.analysis.stored_study import StoredStudy

SURE = 0.99


def gather(study: StoredStudy) -> pd.DataFrame:
    """The share of runs solved by each generation, and Koza's `effort` for a solution with the chance SURE."""
    frames = []
    for variant in study.variants:
        runs = [run for run in runs_of(study, variant) if run.finished]
        if variant.settings.target is None or not runs:
            continue
        # A run that stopped unsolved says nothing of later generations.
        times = np.array([np.inf if (n := run.log.summary.solved_generation) is None else n for run in runs])
        last = min(
            (run.log.last for run, time in zip(runs, times, strict=True) if time == np.inf),
            default=max(run.log.last for run in runs),
        )
        courses = pd.concat([run.course.set_index("generation").evaluations for run in runs], axis=1)
        scored = courses.diff().fillna(courses[:1]).mean(axis=1).reindex(range(last + 1)).cumsum(skipna=False)
        count = (times <= scored.index.to_numpy()[:, None]).sum(axis=1)
        with np.errstate(divide="ignore"):
            tries = np.ceil(np.round(np.log(1 - SURE) / np.log1p(-count / len(runs)), 9)).clip(1)
        intervals = {n: scipy.stats.binomtest(n, len(runs)).proportion_ci(method="wilson") for n in set(count.tolist())}
        low, high = np.array([intervals[n] for n in count.tolist()]).T
        columns = {"variant": variant.name, "generation": scored.index, "runs": len(runs), "solved": count / len(runs)}
        frames.append(pd.DataFrame(columns | {"low": low, "high": high, "effort": (scored * tries).where(count > 0)}))
    table = stacked(frames)
    return table if len(table) and table.solved.any() and table.runs.max() > 1 else pd.DataFrame()


@report_figure(
    title="Solved, and at what cost",
    caption=f"Koza's effort is the number of programs to score for a {SURE:.0%} chance of a solution, if runs start "
    "afresh after a given generation. A dot marks the least effort. Effort is an estimate, and a rough one if the runs "
    "are few.",
    notes=(("A band is Wilson's 95% interval for the share.", lambda data: data.variant.nunique() <= 3),),
    needs="a target, two finished runs, and a solution",
    gather=gather,
    by_problem=True,
    shows_scores=True,
)
def solved(data: pd.DataFrame) -> Figure:
    problems = [(problem, rows) for problem, rows in style.problems(data) if rows.solved.any()]
    figure, axes = style.grid(len(problems), 2, 3.0)
    looks = style.styles(name for _, rows in style.problems(data) for name, _ in style.variants(rows))
    for index, (problem, of_problem) in enumerate(problems):
        shares, efforts = axes[2 * index : 2 * index + 2]
        for name, rows in style.variants(of_problem):
            if len(looks) <= 3:
                shares.fill_between(
                    rows.generation,
                    rows.low,
                    rows.high,
                    step="post",
                    color=looks[name]["color"],
                    alpha=0.12,
                    linewidth=0,
                )
            style.line(shares, rows.generation, rows.solved, looks[name] | {"drawstyle": "steps-post"})
            style.line(efforts, rows.generation, rows.effort, looks[name])
            if rows.effort.notna().any():
                least = rows.loc[rows.effort.idxmin()]
                efforts.plot(least.generation, least.effort, "o", color=looks[name]["color"])
        style.over_generations(shares, "runs solved by then")
        style.over_generations(efforts, "programs to score", from_zero=True)
        style.as_percent(shares)
        efforts.yaxis.set_major_formatter("{x:,.0f}")
        efforts.set(
            xlim=shares.get_xlim(), title=f"{problem}: least effort {of_problem.effort.min():,.0f}".lstrip(": ")
        )
        shares.set_title(problem)
    style.legend(figure, style.keys(looks))
    return figure
