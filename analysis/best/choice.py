"""Which run has the best program."""

from collections.abc import Iterable, Mapping

from gpexp.store.reader import StoredRun
from gpexp.store.summary import is_better


def best_runs(runs: Iterable[StoredRun], problems: Mapping[str, str]) -> list[StoredRun]:
    """The run with the best score on each problem. Scores of different problems are never compared."""
    best: dict[str, StoredRun] = {}
    for run in (each for each in runs if each.log.summary.best_fitness is not None):
        key = problems[run.variant.name]
        if key not in best or is_better(_mark(run), _mark(best[key]), run.settings.goal, run.floor):
            best[key] = run
    return list(best.values())


def _mark(run: StoredRun) -> tuple[float, int]:
    """Where each run has its own split, only the scores on all the rows can be compared."""
    summary, share = run.log.summary, run.settings.options.get("test_share")
    score = summary.best_fitness or 0.0
    return (1 - share) * score + share * (summary.test_fitness or 0.0) if share else score, summary.best_size
