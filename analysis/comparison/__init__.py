"""Variants side by side.

`outcomes` gives each run's value, and `paired_tests` set one variant's against another's. `variants` makes a table of
those tests, `across` ranks methods over several problems, and `trial` judges the changes of `gpexp try`. `rankings` are
the report's, and `printing` is for a paper.
"""

import os

import pandas as pd

from gpexp.analysis.comparison.across import by_method, ranking
from gpexp.analysis.comparison.outcomes import lead_metric
from gpexp.analysis.comparison.variants import side_by_side
from gpexp.analysis.stored_study import StoredStudy
from gpexp.errors import InputError


def compare(
    results: StoredStudy | str | os.PathLike[str],
    by: str,
    *,
    metric: str | None = None,
    baseline: str | None = None,
    across: str | None = None,
    each_problem: bool = False,
) -> pd.DataFrame:
    """Variants side by side, with tests paired by run. Scores of different problems are never compared.

    Parameters
    ----------
    results
        `Results`, or their folder.
    by
        A swept key, or "variant". There is a row for each of its values, within each combination of the other keys.
    metric
        A column of the runs table, or else of the generations table in the last generation. By default it is
        `test_fitness` where there is test data, and else `best_fitness`.
    baseline
        The value that each row is tested against, by default the first that has the same problem.
    across
        What tells the problems apart: "benchmark", "data", "problem" or "variant". The values of `by` are then ranked
        over those problems.
    each_problem
        With `across`, give a row for each method on each problem.

    Examples
    --------
    >>> table = gpexp.compare(results, "variant", metric="mean_size")
    """
    study = results if isinstance(results, StoredStudy) else StoredStudy.opened(results)
    if across is not None:
        rows = ranking(study, by, across, metric, baseline)
        return rows if each_problem else by_method(rows)
    if each_problem:
        raise InputError("a row for each problem needs a comparison across problems")
    return side_by_side(study, by, metric or lead_metric(study.variants), baseline)
