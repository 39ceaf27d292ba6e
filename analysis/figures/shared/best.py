"""A study's best programs, one for each problem."""

from functools import cached_property, lru_cache

import pandas as pd

from gpexp.analysis.descent.ancestors import Ancestors
from gpexp.analysis.predictions.expectations import is_affordable
from gpexp.analysis.stored_study import StoredStudy
from gpexp.store.reader import StoredRun
from gpexp.store.summary import is_better

MOST_PROBLEMS = 3


def best_runs(study: StoredStudy) -> list[StoredRun]:
    """The run with the best score on each problem. Scores of different problems are never compared."""
    best: dict[str, StoredRun] = {}
    for run in (each for each in study.stored if each.log.summary.best_fitness is not None):
        key = study.problems[run.variant.name]
        if key not in best or is_better(_mark(run), _mark(best[key]), run.settings.goal, run.floor):
            best[key] = run
    return list(best.values())[:MOST_PROBLEMS]


def _mark(run: StoredRun) -> tuple[float, int]:
    """Where each run has its own split, only the scores on all the rows can be compared."""
    summary, share = run.log.summary, run.settings.options.get("test_share")
    score = summary.best_fitness or 0.0
    return (1 - share) * score + share * (summary.test_fitness or 0.0) if share else score, summary.best_size


class Story(Ancestors):
    """The history of a best program. Several figures show it, so its costly part is cached."""

    @cached_property
    def _blocks(self) -> pd.DataFrame:
        return super().blocks()

    def blocks(self) -> pd.DataFrame:
        return self._blocks

    @property
    def labels(self) -> dict[str, object]:
        return {"variant": self.run.variant.name, "run": self.run.number}


@lru_cache(1)
def stories(study: StoredStudy) -> list[Story]:
    return [Story(run) for run in best_runs(study) if is_affordable(run)]


def title_of(name: str, rows: pd.DataFrame) -> str:
    return f"{name}, run {rows.run.iloc[0]}".lstrip(", ")
