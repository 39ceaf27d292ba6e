"""Epsilon-lexicase selection (La Cava, Spector and Danai 2016), exactly as DEAP's `selAutomaticEpsilonLexicase`."""

from collections import defaultdict

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.selection.lexicase import AUTOMATIC, Lexicase, survivors

MAX_STEPS = 2_000
"""Applications of a case to a set of survivors, for exact chances."""


class EpsilonLexicase(Lexicase):
    """Lexicase in which a program goes on if it is within the survivors' median absolute deviation of the best."""

    def can_compare(self, errors: Floats) -> bool:
        return bool(np.isfinite(errors).all())

    def _slack(self, by_case: np.ndarray) -> float:
        """Between two values, that deviation is at most half the gap, and lets nobody through."""
        is_between = (by_case > by_case.min(axis=1)[:, None]) & (by_case < by_case.max(axis=1)[:, None])
        return AUTOMATIC if is_between.any() else 0.0

    def _exact(self, by_case: np.ndarray, copies: Ints, *, slack: float, patience: int) -> Floats | None:
        """A case that has been used may still tell the survivors apart, so a state also says which cases are left."""
        if not slack:
            return super()._exact(by_case, copies, slack=slack, patience=patience)
        shares, steps = np.zeros(len(copies)), 0
        states = {(tuple(range(len(copies))), tuple(range(len(by_case)))): 1.0}
        while states:
            following = defaultdict[tuple[tuple[int, ...], tuple[int, ...]], float](float)
            for (members, unused), chance in states.items():
                left = np.array(members)
                telling = [
                    case
                    for case, spread in zip(unused, np.ptp(by_case[list(unused)][:, left], axis=1), strict=True)
                    if spread
                ]
                if not telling:
                    shares[left] += chance * copies[left] / copies[left].sum()
                if (steps := steps + len(telling)) > patience * MAX_STEPS:
                    return None
                for case in telling:
                    kept = tuple(survivors(by_case[case], copies, left, slack).tolist())
                    rest = tuple(other for other in telling if other != case) if len(kept) > 1 else ()
                    following[kept, rest] += chance / len(telling)
            states = dict(following)
        return shares
