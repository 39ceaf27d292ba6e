"""A study's best programs, one for each problem."""

from functools import cached_property, lru_cache

import pandas as pd

from gpexp.analysis.best import choice
from gpexp.analysis.best.program import Best
from gpexp.analysis.descent.ancestors import Ancestors
from gpexp.analysis.predictions.expectations import is_affordable
from gpexp.analysis.stored_study import StoredStudy
from gpexp.store.reader import StoredRun

MOST_PROBLEMS = 3


def best_runs(study: StoredStudy) -> list[StoredRun]:
    return choice.best_runs(study.stored, study.problems)[:MOST_PROBLEMS]


@lru_cache(1)
def best_programs(study: StoredStudy) -> list[Best]:
    return list(map(Best, best_runs(study)))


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
