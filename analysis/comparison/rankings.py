"""The comparisons across problems that a study allows, for its report."""

import contextlib
from functools import lru_cache

import pandas as pd

from gpexp.analysis.comparison.across import by_method, ranking
from gpexp.analysis.comparison.variants import factors
from gpexp.analysis.stored_study import StoredStudy
from gpexp.errors import InputError


@lru_cache(1)
def rankings(study: StoredStudy) -> list[tuple[str, pd.DataFrame]]:
    """For each key that varies within the problems: its table of methods by fitness, and then by size."""
    found = []
    for by in factors(study) if len(set(study.problems.values())) > 1 else ():
        with contextlib.suppress(InputError):
            found += [(by, by_method(ranking(study, by, "problem", metric, None))) for metric in (None, "mean_size")]
    return found
