"""Fitness by size, over all the programs of a study's problem."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy

from gpexp import problems
from gpexp.analysis.problem_names import problem_names
from gpexp.common.parallel import in_parallel
from gpexp.common.scores import top_score
from gpexp.common.streams import Purpose, stream
from gpexp.errors import InputError
from gpexp.experiments.study.files import Experiment, load_study
from gpexp.problem import Problem
from gpexp.programs.by_size import ProgramsBySize
from gpexp.programs.trees import Trees
from gpexp.settings import Settings
from gpexp.usercode import loading, seeding

LARGEST, MOST_SAMPLES = 2_000, 10**8
MOST_LISTED, MOST_LISTED_IN_PYTHON = 20_000_000, 50_000
"""A size with at most so many programs has them all scored: by a shipped problem, and by a user's function."""
USUAL_SIZES = (*range(1, 21), 30, 50, 100, 200, 500)
_BATCH_NODES = 2_000_000
_UNKNOWN = (np.nan,) * 3


def search_space(
    experiment: Experiment,
    *,
    variant: str | None = None,
    sizes: int | Iterable[int] = (),
    samples: int = 10_000,
    distribution: bool = False,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Fitness by size over all programs: exact where they can all be scored, and else from uniform samples.

    Parameters
    ----------
    experiment, settings, jobs, progress
        As for `run`. Only the problem matters, and not the scheme or its limits.
    variant
        Take only this variant's problem. By default each problem is taken once, under its first variant's name.
    sizes
        The numbers of nodes. By default they are 1 to 20, and then about 30, 50, 100, 200 and 500.
    samples
        The number of programs to draw, of a size that has too many.
    distribution
        Give a row for each fitness at each size, with its share.

    Examples
    --------
    >>> gpexp.search_space("xor", sizes=[5, 7]).solutions.tolist()
    [0, 16]
    """
    wanted = sorted({sizes} if isinstance(sizes, int) else set(sizes))
    if not all(1 <= size <= LARGEST for size in wanted):
        raise InputError(f"a size should be from 1 to {LARGEST:,} nodes")
    if not 2 <= samples <= MOST_SAMPLES:
        raise InputError(f"samples = {samples}: should be from 2 to {MOST_SAMPLES:,}")
    study = load_study(experiment, settings)
    names, variants = problem_names(study.variants), study.chosen(variant)
    firsts = {names[each.name]: each for each in reversed(variants)}.values()
    tasks = [
        (each.name, each.settings, size, samples, distribution)
        for each in variants
        if each in firsts
        for size in wanted or _usual_sizes(ProgramsBySize(each.symbols, USUAL_SIZES[-1] + each.symbols.widest))
    ]
    found = dict(in_parallel(_rows, tasks, jobs, f"{study.name}: scoring" if progress else None))
    table = pd.concat([found[name, size] for name, _, size, *_ in tasks], ignore_index=True)
    return table if distribution else table.astype({"programs": "Int64", "solutions": "Int64"})


def _usual_sizes(programs: ProgramsBySize) -> list[int]:
    """Each moves up to the next size that some program has."""
    possible = np.flatnonzero(programs.log_counts >= 0)
    return np.unique(possible[possible.searchsorted(USUAL_SIZES).clip(max=len(possible) - 1)]).tolist()


def _rows(name: str, settings: Settings, size: int, samples: int, distribution: bool) -> tuple[Any, pd.DataFrame]:
    problem = problems.build(loading.afresh(settings)).in_run(settings.seed, 0)
    programs, rng = ProgramsBySize(problem.symbols, size), stream(settings.seed, 0, size, Purpose.SEARCH_SPACE)
    log_count, most = programs.log_counts[size], MOST_LISTED if problem.score_flat else MOST_LISTED_IN_PYTHON
    has_constants = problem.symbols.is_ephemeral.any()
    is_exact = bool(log_count < 0 or (log_count <= np.log(max(most, samples)) and not has_constants))
    step = _BATCH_NODES // size // (20 if has_constants else 1)
    drawn = (programs.sample(size, min(step, samples - done), rng) for done in range(0, samples, step))
    with seeding.seeded(int(rng.integers(2**63))):
        counts = _counts_by_score(problem, programs.every(size) if is_exact else drawn)
    labels = {"variant": name, "size": size, "exact": is_exact}
    if distribution:
        rows = {"fitness": counts.index, "scored": counts.to_numpy(), "share": counts.to_numpy() / counts.sum()}
        return (name, size), pd.DataFrame(labels | rows)
    is_countable = log_count < np.log(1e11) and not has_constants  # Beyond that, a logarithm loses the last digits.
    labels |= {"programs": round(np.exp(log_count)) if is_countable else None}
    labels |= {"programs_log10": log_count / np.log(10) if log_count >= 0 else np.nan, "scored": counts.sum()}
    return (name, size), pd.DataFrame([labels | _summary(counts, settings, is_exact)])


def _counts_by_score(problem: Problem, batches: Iterator[Trees]) -> pd.Series:
    counts = [pd.Series([], pd.Index([], float), "int64")]
    for batch in batches:
        valued = Trees(*problem.with_values(batch.symbols, batch.codes), batch.offsets).by_value()
        counts.append(pd.Series((problem.score_flat or problem.scores)(valued)).value_counts(dropna=False))
    return pd.concat(counts).groupby(level=0, dropna=False).sum()


def _summary(counts: pd.Series, settings: Settings, is_exact: bool) -> dict[str, float]:
    """The mean leaves out scores that are not finite, and the median those that are no number."""
    known = counts[counts.index.notna()]
    finite = known[np.isfinite(known.index)]
    solved = None if settings.target is None else int(counts[settings.is_solved_by(counts.index.to_numpy())].sum())
    figures = {
        "median_fitness median_low median_high": _median(known) if len(known) else _UNKNOWN,
        "mean_fitness mean_low mean_high": _mean(finite) if len(finite) else _UNKNOWN,
        "solved_share solved_low solved_high": _UNKNOWN if solved is None else _share(solved, int(counts.sum())),
    }
    best = top_score(known.index.to_numpy(), settings.goal) if len(known) else np.nan
    summary = {"best_fitness": best, "solutions": np.nan if solved is None else solved}
    for names, values in figures.items():
        summary |= dict(zip(names.split(), [values[0]] * 3 if is_exact else values, strict=True))
    return summary


def _median(counts: pd.Series) -> Sequence[float]:
    """With its 95% interval, which lies between two of the scores."""
    total = counts.sum()
    below, above = scipy.stats.binom.interval(0.95, total, 0.5)
    return counts.index[counts.cumsum().searchsorted([total / 2, below, min(above + 1, total)])]


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def _mean(counts: pd.Series) -> Sequence[float]:
    """With its 95% interval, unless the scores are too skewed for one by Cochran's rule, as errors often are."""
    scores, total = counts.index.to_numpy(), counts.sum()
    mean = np.average(scores, weights=counts)
    variance, third = (np.average((scores - mean) ** power, weights=counts) for power in (2, 3))
    half = 1.96 * np.sqrt(variance / (total - 1)) if total * variance**3 > 25 * third**2 else np.nan
    return mean, mean - half, mean + half


def _share(count: int, total: int) -> Sequence[float]:
    return (count / total, *scipy.stats.binomtest(count, total).proportion_ci()) if total else _UNKNOWN
