"""Many generations, by iterating over whole programs and over whole ordered populations."""

from collections import Counter
from fractions import Fraction
from itertools import product
from math import prod

from tests.reference import breeding
from tests.reference.trees import fits, kind, size, takes


def all_programs(alphabet, levels, largest=None, of_type=None):
    of_type = kind(next(iter(alphabet))) if of_type is None else of_type
    if levels < 0 or (largest is not None and largest < 1):
        return []
    trees = [
        (name, *children)
        for name, arity in alphabet.items()
        if fits(name, of_type)
        for children in product(
            *(all_programs(alphabet, levels - 1, largest and largest - arity, each) for each in takes(name, arity))
        )
    ]
    return [tree for tree in trees if largest is None or size(tree) <= largest]


def first_shares(alphabet, methods, depths):
    shares = Counter()
    for method, depth in product(methods, depths):
        for tree, chance in breeding.random_trees(alphabet, method, depth):
            shares[tree] += Fraction(chance) / (len(methods) * len(depths))
    return shares


def selected(shares, score, settings):
    """Among infinitely many programs: proportionate selection, or a tournament of two."""
    if settings.get("selection") == "tournament":
        return [
            share
            * sum(
                other * (1 + (score(tree) > score(rival)) - (score(tree) < score(rival)))
                for rival, other in shares.items()
            )
            for tree, share in shares.items()
        ]
    total = sum(share * score(tree) for tree, share in shares.items())
    return [share * score(tree) / total for tree, share in shares.items()]


def next_shares(shares, score, alphabet, settings):
    return breeding.children(list(shares), selected(shares, score, settings), alphabet, settings)


def next_populations(populations, score, alphabet, settings, select):
    """A state is an ordered population, and whether there has been a solution. `select` lists each p, weighted."""
    following = Counter()
    for (population, solved), chance in populations.items():
        elites = breeding.elites(population, list(map(score, population)), settings)
        for p, share in select(population):
            children = breeding.children(population, p, alphabet, settings)
            for bred in product(children, repeat=settings["population"] - len(elites)):
                state = (*elites, *bred), solved or any(score(tree) >= settings["target"] for tree in bred)
                following[state] += chance * share * prod(map(children.get, bred))
    return following
