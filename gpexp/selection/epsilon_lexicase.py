"""Epsilon-lexicase selection (La Cava, Spector and Danai 2016), exactly as DEAP's `selAutomaticEpsilonLexicase`."""

from collections import defaultdict

import numpy as np

from gpexp.arrays import Floats, Ints
from gpexp.selection.lexicase import Lexicase, survivors

MAX_STEPS = 2_000
"""Applications of a case to a set of survivors, for exact chances."""


class EpsilonLexicase(Lexicase):
    """Lexicase in which a program goes on if it is within the survivors' median absolute deviation of the best."""

    def _is_lenient(self, by_case: np.ndarray) -> bool:
        """Between two values, that deviation is at most half the gap, and lets nobody through."""
        return bool(((by_case > by_case.min(axis=1)[:, None]) & (by_case < by_case.max(axis=1)[:, None])).any())

    def _exact(self, by_case: np.ndarray, copies: Ints, *, lenient: bool) -> Floats | None:
        """A case that has been used may still tell the survivors apart, so a state also says which cases are left."""
        if not lenient:
            return super()._exact(by_case, copies, lenient=lenient)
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
                if (steps := steps + len(telling)) > MAX_STEPS:
                    return None
                for case in telling:
                    kept = tuple(survivors(by_case[case], copies, left, True).tolist())
                    rest = tuple(other for other in telling if other != case) if len(kept) > 1 else ()
                    following[kept, rest] += chance / len(telling)
            states = dict(following)
        return shares
