"""Rules that choose a generation from its parents and their children together.

Each takes the merits and sizes of the contestants, and gives them all in order, the most deserving first. A tie goes
to the earlier one.
"""

from collections.abc import Callable

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import kernel


def best_first(merits: Floats, sizes: Ints) -> Ints:
    return np.argsort(-merits, kind="stable")


def by_pareto_rank(merits: Floats, sizes: Ints) -> Ints:
    """As in NSGA-II: by front, and within a front by crowding distance, the loneliest first.

    Of programs with the same score and size, each comes one front after the last. Otherwise copies of the smallest
    program would soon fill the population.
    """
    order = np.lexsort((-merits, sizes))
    fronts = np.empty(len(order), np.int64)
    fronts[order] = _fronts(merits[order])
    along = np.lexsort((sizes, fronts))
    distances = np.empty(len(order))
    distances[along] = sum(_gaps(fronts[along], values[along].astype(float)) for values in (sizes, merits))
    return np.lexsort((-merits, -distances, fronts))


@kernel
def _fronts(merits: Floats) -> Ints:
    """The front of each program, given their merits in order of size. It is the first that has none as good yet.

    `worst_first` has the negated top merit of each front so far. That is sorted, so the cost is n log n.
    """
    fronts, worst_first, count = np.empty(len(merits), np.int64), np.empty(len(merits)), 0
    for program, merit in enumerate(merits):
        front = np.searchsorted(worst_first[:count], -merit, side="right")
        fronts[program], worst_first[front], count = front, -merit, max(count, int(front) + 1)
    return fronts


def _gaps(fronts: Ints, values: Floats) -> Floats:
    """Along each front, the gap between a point's two neighbours as a share of its range; infinite at an end."""
    first, last = (np.searchsorted(fronts, fronts, side) for side in ("left", "right"))
    places = np.arange(len(fronts))
    with np.errstate(all="ignore"):
        gaps = (np.roll(values, -1) - np.roll(values, 1)) / (values[last - 1] - values[first])
    return np.where((places == first) | (places == last - 1) | np.isnan(gaps), np.inf, gaps)


SURVIVORS: dict[str, Callable[[Floats, Ints], Ints] | None] = {
    "children": None,
    "best": best_first,
    "pareto": by_pareto_rank,
}
