"""Each selection, by listing every choice that it can make. A twin gives the chance of each program."""

from fractions import Fraction
from itertools import permutations, product
from statistics import median
from typing import NamedTuple

from tests.reference.trees import at, depth, paths, size, uniform

DEFAULTS = {
    "goal": "max",
    "selection": "proportionate",
    "tournament_size": 2,
    "rank_pressure": 2,
    "truncation_share": 0.5,
    "size_pressure": 1.4,
}


class Program(NamedTuple):
    score: float
    size: int = 1
    errors: tuple = ()


def errors_of(tree):
    """Made-up cases, on which small trees often tie."""
    return size(tree) % 2, depth(tree) % 3, size(tree) // 3, sum(ord(at(tree, path)[0][0]) for path in paths(tree)) % 4


def programs_of(population, scores):
    return [Program(score, size(tree), errors_of(tree)) for tree, score in zip(population, scores, strict=True)]


def merits(programs, settings):
    return [each.score * (1 if settings["goal"] == "max" else -1) for each in programs]


def totals(programs, outcomes):
    p = [Fraction(0)] * len(programs)
    for winner, chance in outcomes:
        p[winner] += chance
    return p


def proportionate(programs, settings):
    f = [Fraction(each.score) if settings["goal"] == "max" else 1 / (1 + Fraction(each.score)) for each in programs]
    return [each / sum(f) for each in f]


def tournament(programs, settings):
    merit, outcomes = merits(programs, settings), []
    for entrants, chance in uniform(list(product(range(len(merit)), repeat=settings["tournament_size"]))):
        top = max(merit[entrant] for entrant in entrants)
        outcomes += [(winner, chance * share) for winner, share in uniform([e for e in entrants if merit[e] == top])]
    return totals(programs, outcomes)


def by_place(programs, settings, chances):
    """`chances` go from the worst place to the best. Equal programs take each of their places equally often."""
    merit = merits(programs, settings)
    own = [[chance for chance, other in zip(chances, sorted(merit), strict=True) if other == each] for each in merit]
    return [sum(places) / len(places) for places in own]


def rank(programs, settings):
    s, m = Fraction(str(settings["rank_pressure"])), len(programs)
    chances = [(2 - s) / m + 2 * (s - 1) * r / (m * (m - 1)) for r in range(m)] if m > 1 else [Fraction(1)]
    return by_place(programs, settings, chances)


def truncation(programs, settings):
    places = Fraction(str(settings["truncation_share"])) * len(programs)
    chances = [min(max(places - better, 0), 1) / places for better in reversed(range(len(programs)))]
    return by_place(programs, settings, chances)


def double_tournament(programs, settings):
    p, smaller_wins, outcomes = tournament(programs, settings), Fraction(str(settings["size_pressure"])) / 2, []
    for one, other in product(range(len(p)), repeat=2):
        gap = programs[one].size - programs[other].size
        wins = Fraction(1, 2) if gap == 0 else smaller_wins if gap < 0 else 1 - smaller_wins
        outcomes += [(one, p[one] * p[other] * wins), (other, p[one] * p[other] * (1 - wins))]
    return totals(programs, outcomes)


def lexicase(programs, settings, epsilon=lambda errors: 0):
    outcomes = []
    for order, chance in uniform(list(permutations(range(len(programs[0].errors))))):
        left = list(range(len(programs)))
        for case in order:
            errors = [Fraction(programs[each].errors[case]) for each in left]
            left = [each for each, error in zip(left, errors, strict=True) if error <= min(errors) + epsilon(errors)]
        outcomes += [(winner, chance * share) for winner, share in uniform(left)]
    return totals(programs, outcomes)


def epsilon_lexicase(programs, settings):
    return lexicase(programs, settings, lambda errors: median(abs(error - median(errors)) for error in errors))


TWINS = {
    "proportionate": proportionate,
    "tournament": tournament,
    "rank": rank,
    "truncation": truncation,
    "double-tournament": double_tournament,
    "lexicase": lexicase,
    "epsilon-lexicase": epsilon_lexicase,
}


def chances(programs, settings):
    settings = DEFAULTS | settings
    return TWINS[settings["selection"]](programs, settings)
