"""Pareto ranking, by peeling off one front after another."""

from math import inf


def fronts(points):
    """Lists of indices into (merit, size) pairs. Of two equal points, the earlier dominates."""

    def dominates(one, other):
        (merit, size), (other_merit, other_size) = points[one], points[other]
        return merit >= other_merit and size <= other_size and (points[one] != points[other] or one < other)

    left = list(range(len(points)))
    while left:
        front = [each for each in left if not any(dominates(other, each) for other in left)]
        yield front
        left = [each for each in left if each not in front]


def crowding(points, front):
    distances = dict.fromkeys(front, 0.0)
    for axis in (1, 0):
        order = sorted(front, key=lambda each: points[each][axis])
        values = [points[each][axis] for each in order]
        for place, each in enumerate(order):
            is_end = place in (0, len(order) - 1)
            distances[each] += inf if is_end else (values[place + 1] - values[place - 1]) / (values[-1] - values[0])
    return distances


def pareto_order(points):
    order = []
    for front in fronts(points):
        distances = crowding(points, front)
        order += sorted(front, key=lambda each: (-distances[each], -points[each][0]))
    return order
