"""Lexicase selection (Spector 2012), exactly as DEAP's `selLexicase`.

Exact chances are NP-hard in general. They are worked out while that is cheap, and otherwise estimated.
"""

import heapq
from collections import Counter
from functools import lru_cache, partial

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.errors import InputError, NoTheory
from gpexp.selection.base import Candidates, Chances, Selection

MAX_STEPS = 50_000
"""Sets of survivors × cases, for exact chances."""
INFINITE_PATIENCE = 200
"""An infinite population has no estimate to fall back on, and gets so many times the steps."""
AUTOMATIC = -1.0
"""The slack that stands for the survivors' median absolute deviation."""
SCALE = 8
"""Errors that are floats are divided by this, which is exact, and makes room for the infinite."""


class Lexicase(Selection):
    """The cases are taken in a random order, and at each only the best of those that are left go on."""

    needs_cases = True
    may_estimate = True

    def chances(self, candidates: Candidates, rng: np.random.Generator) -> Chances:
        if candidates.errors is None:
            raise InputError("lexicase selection needs the errors of each case, and so a problem that gives them")
        errors = candidates.errors
        if errors.dtype.kind == "f":  # A median needs numbers.
            errors = np.nan_to_num(errors.astype(float) / SCALE, nan=4e307, posinf=4e307, neginf=-4e307)
        behaviours, behaviour_of = np.unique(errors, axis=0, return_inverse=True)
        behaviour_of, by_case = behaviour_of.ravel(), np.ascontiguousarray(behaviours.T)
        copies = np.bincount(behaviour_of, candidates.counts).astype(candidates.counts.dtype)
        slack = self._slack(by_case)
        pick = partial(_pick, by_case, copies, slack, behaviour_of, candidates.counts)
        shares = self._exact(by_case, copies, slack=slack, patience=INFINITE_PATIENCE if candidates.is_infinite else 1)
        if shares is None and candidates.is_infinite:
            raise NoTheory("the programs behave in too many ways for the exact chances of lexicase selection")
        if shares is None:
            return Chances.estimated(pick, candidates, rng)
        return Chances((shares / copies)[behaviour_of] * candidates.counts, pick)

    def _slack(self, by_case: np.ndarray) -> float:
        """How far behind the best at a case a program can be, and still go on."""
        return 0.0

    def _exact(self, by_case: np.ndarray, copies: Ints, *, slack: float, patience: int) -> Floats | None:
        """The chance of each distinct behaviour; None if that takes more than `patience` × MAX_STEPS."""
        ranks = tuple(tuple(np.unique(case, return_inverse=True)[1].tolist()) for case in by_case)
        return _by_survivors(ranks, patience * MAX_STEPS)


@lru_cache(4)
def _by_survivors(cases: tuple[tuple[int, ...], ...], most_steps: int) -> Floats | None:
    """The chance of each behaviour, given its rank at each case.

    Chance flows from each set of survivors to its subsets, largest set first. A case that has been used no longer
    tells the survivors apart, so the next to matter is equally likely to be any that does. Sets are bits.
    """
    levels = [(_bits_by_level(ranks), times) for ranks, times in Counter(cases).items()]
    everyone = 2 ** len(cases[0]) - 1
    shares = np.zeros(len(cases[0]))
    chance_of = {everyone: 1.0}
    waiting = [(0, everyone)]
    steps = 0
    while waiting:
        left = heapq.heappop(waiting)[1]
        chance = chance_of.pop(left)
        if left.bit_count() == 1:
            shares[left.bit_length() - 1] = chance
            continue
        if (steps := steps + len(levels)) + len(waiting) > most_steps:
            return None
        subsets = Counter[int]()
        for masks, times in levels:
            subsets[next(filter(None, map(left.__and__, masks)))] += times
        del subsets[left]
        total = subsets.total()
        for subset, times in subsets.items():
            if subset not in chance_of:
                heapq.heappush(waiting, (-subset.bit_count(), subset))
            chance_of[subset] = chance_of.get(subset, 0.0) + chance * times / total
    return shares


def _bits_by_level(ranks: tuple[int, ...]) -> list[int]:
    masks = [0] * (max(ranks) + 1)
    for behaviour, rank in enumerate(ranks):
        masks[rank] |= 1 << behaviour
    return masks


def _pick(
    by_case: np.ndarray,
    copies: Ints,
    slack: float,
    behaviour_of: Ints,
    counts: Ints,
    count: int,
    rng: np.random.Generator,
) -> Ints:
    """A behaviour by the true rule, then uniformly one of the programs that have it."""
    won = _tournaments(by_case, copies, slack, count, rng)
    order = np.argsort(behaviour_of, kind="stable")
    place = (np.cumsum(copies) - copies)[won] + rng.integers(copies[won])
    return order[np.searchsorted(np.cumsum(counts[order]), place, side="right")]


@kernel
def _weighted_median(values: Floats, weights: Ints) -> float:
    """The median of the values, each repeated as its weight says."""
    order, total, passed, lower = np.argsort(values), weights.sum(), 0, np.nan
    for index in order:
        passed += weights[index]
        if np.isnan(lower) and passed >= total / 2 * (1 - 1e-12):
            lower = values[index]
        if passed > total / 2 * (1 + 1e-12):
            return (lower + values[index]) / 2
    return lower


@kernel
def survivors(errors: np.ndarray, copies: Ints, left: Ints, slack: float) -> Ints:
    """Those of `left` that are within `slack` of the best at one case."""
    own = errors[left].astype(np.float64)
    if slack == AUTOMATIC:
        weights = copies[left]
        slack = _weighted_median(np.abs(own - _weighted_median(own, weights)), weights)
    return left[own <= own.min() + slack]


@kernel
def _tournaments(by_case: np.ndarray, copies: Ints, slack: float, count: int, rng: np.random.Generator) -> Ints:
    """The winning behaviour of each of `count` draws. What the first case leaves is worked out once for all."""
    cases, everyone = np.arange(len(by_case)), np.arange(len(copies))
    after_first, winners = [everyone[:0] for _ in cases], np.empty(count, np.int64)
    for draw in range(count):
        left: Ints = everyone
        for used in range(len(cases)):
            if len(left) == 1:
                break
            swap = used + int(rng.random() * (len(cases) - used))
            case = cases[swap]
            cases[swap], cases[used] = cases[used], case
            if used == 0:
                if not len(after_first[case]):
                    after_first[case] = survivors(by_case[case], copies, left, slack)
                left = after_first[case]
                continue
            tells_apart = False
            for behaviour in left:
                tells_apart |= by_case[case, behaviour] != by_case[case, left[0]]
            if tells_apart:
                left = survivors(by_case[case], copies, left, slack)
        totals = np.cumsum(copies[left])
        winners[draw] = left[np.searchsorted(totals, int(rng.random() * totals[-1]), side="right")]
    return winners
