"""Tests of one variant against another, paired by run: variants share their first populations."""

import numpy as np
import pandas as pd
import scipy

from gpexp.common.scores import Goal, gain, median

LEVEL = 0.05
TOO_FEW = f"no result could reach p < {LEVEL:g}"
COUNTS = ("better", "equal", "worse", "higher", "lower")


def is_hopeless(pairs: pd.Series, tests: int) -> pd.Series:
    """Whether so many pairs are too few for one of so many tests to be significant, even if they all go one way."""
    return tests * 2.0 ** (1 - pairs) >= LEVEL


def mcnemar(solved: pd.Series, reference: pd.Series) -> float:
    gained = (solved - reference).dropna()
    if not (discordant := int((gained != 0).sum())):
        return 1.0 if len(gained) else np.nan
    return float(scipy.stats.binomtest(int((gained > 0).sum()), discordant).pvalue)


def paired_test(own: pd.DataFrame, reference: pd.DataFrame, metric: str, best_way: Goal | None) -> dict[str, float]:
    """The runs are as `outcomes.per_run` gives them, indexed by their numbers."""
    own, reference = own.dropna(subset="value").align(reference.dropna(subset="value"), "inner", axis="index")
    mine, theirs = own.value.to_numpy(), reference.value.to_numpy()
    if metric == "solved_generation":
        # A pair is judged only over the generations that both of its runs had.
        last = np.minimum(own["last"], reference["last"]).to_numpy()
        mine, theirs = (np.where(values > last, np.inf, values) for values in (mine, theirs))
    floor = np.maximum(own.floor, reference.floor).to_numpy(float) * metric.endswith("_fitness")
    if not len(signs := gain(mine, theirs, floor)):
        return {}
    effect, p_value = signed_ranks(np.subtract(mine / 2, theirs / 2, out=np.zeros(len(mine)), where=signs != 0))
    lower, equal, higher = np.bincount(signs + 1, minlength=3)
    better, worse = {"max": (higher, lower), "min": (lower, higher), None: (np.nan, np.nan)}[best_way]
    return {"effect": effect, "p_value": p_value} | dict(
        zip(COUNTS, (better, equal, worse, higher, lower), strict=True)
    )


def signed_ranks(differences: np.ndarray) -> tuple[float, float]:
    """The effect, and Wilcoxon's two-sided p-value.

    The effect is the matched-pairs rank-biserial correlation of the pairs that differ, times their share of all the
    pairs. So a tie counts as 0. Up to 500 pairs the p-value is exact even with tied ranks, which scores such as hit
    counts are full of.
    """
    nonzero = differences[differences != 0]
    if not len(nonzero):
        return (0.0, 1.0) if len(differences) else (np.nan, np.nan)
    doubled = (2 * scipy.stats.rankdata(np.abs(nonzero))).astype(int)
    positive, total = doubled[nonzero > 0].sum(), doubled.sum()
    effect = (2 * positive / total - 1) * len(nonzero) / len(differences)
    if len(nonzero) > 500:
        return effect, scipy.stats.wilcoxon(nonzero).pvalue
    return effect, min(1.0, 2 * _chances_of_sums(doubled)[: min(positive, total - positive) + 1].sum())


def _chances_of_sums(ranks: np.ndarray) -> np.ndarray:
    """The distribution of the sum of the ranks, if each counts with the chance ½."""
    chances = np.zeros(ranks.sum() + 1)
    chances[0] = 1
    for rank in ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    return chances


def shift(own: pd.Series, reference: pd.Series, *, as_ratio: bool = False) -> tuple[float, float, float]:
    """The typical difference or ratio within pairs (Hodges and Lehmann), and the 95% interval of Wilcoxon's test.

    Fewer than six pairs have no such interval.
    """
    mine, theirs = (np.log(each.to_numpy(float)) if as_ratio else each.to_numpy(float) for each in (own, reference))
    with np.errstate(invalid="ignore"):
        halves, count = np.where(mine == theirs, 0, mine / 2 - theirs / 2), len(mine)
        means = np.add.outer(halves, halves)[np.triu_indices(count)]
    means = np.sort(np.where(np.isnan(means), 0, means))  # A failure on each side cancels.
    if count > 500:
        outside = int(len(means) / 2 - 1.96 * np.sqrt(len(means) * (2 * count + 1) / 12))
    else:
        outside = int(np.cumsum(_chances_of_sums(np.arange(1, count + 1))).searchsorted(LEVEL / 2, "right"))
    found = np.array([median(means), *(means[[outside - 1, -outside]] if outside else [np.nan] * 2)])
    return tuple(np.exp(found) if as_ratio else found)
