"""Gathering data over a study's runs."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import pandas as pd

from gpexp.analysis.derived import DIGEST, digest_of, prepare
from gpexp.analysis.digest import Digest
from gpexp.analysis.stored_study import StoredStudy
from gpexp.store.manifest import Variant
from gpexp.store.reader import StoredRun


def stacked(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    kept = [frame for frame in frames if len(frame)]
    return pd.concat(kept, ignore_index=True) if kept else pd.DataFrame()


def first_runs(runs: Iterable[StoredRun]) -> list[StoredRun]:
    """The first stored run of each variant."""
    firsts: dict[str, StoredRun] = {}
    for run in runs:
        firsts.setdefault(run.variant.name, run)
    return list(firsts.values())


def runs_of(study: StoredStudy, variant: Variant) -> list[StoredRun]:
    return [run for run in study.stored if run.variant is variant]


def logged(study: StoredStudy) -> pd.DataFrame:
    """The generations table without its census, which may be costly."""
    return stacked(run.frame("generations").assign(variant=run.variant.name, run=run.number) for run in study.stored)


def by_run(study: StoredStudy, reduce: Callable[[StoredRun, Digest], pd.DataFrame]) -> pd.DataFrame:
    """A table from each run's digest."""
    each = ((run, own) for run, own in _digests(study) if len(own.schemata))
    return stacked(reduce(run, own).assign(variant=run.variant.name) for run, own in each)


@lru_cache(1)
def _digests(study: StoredStudy) -> list[tuple[StoredRun, Digest]]:
    prepare(study.lossless, [DIGEST], study.jobs, study.title("predicting"))
    return [(run, digest_of(run)) for run in study.lossless]


def coarse(values: pd.Series, exact_up_to: int = 10) -> pd.Series:
    """Whole numbers as they are while small, then rounded to about three steps an octave."""
    rounded = (2 ** (np.round(3 * np.log2(values.clip(lower=1))) / 3)).round()
    return values.where(values <= exact_up_to, rounded)
