"""One generation, by listing every choice that it can make. Settings are a dict with a study's keys."""

from collections import Counter
from fractions import Fraction
from itertools import product
from math import prod

from tests.reference.trees import alike, at, blank, depth, fits, kind, paths, replaced, size, takes

DEFAULTS = {
    "goal": "max",
    "selection": "proportionate",
    "tournament_size": 2,
    "elitism": 0,
    "crossover": "standard",
    "crossover_rate": 0.7,
    "crossover_points": None,
    "point_mutation_rate": 0,
    "subtree_mutation_rate": 0,
    "headless_chicken_rate": 0,
    "mutation_method": "grow",
    "mutation_depth": 2,
    "max_depth": None,
    "max_size": None,
}


def rate(settings, key):
    settings = DEFAULTS | settings
    return Fraction(0 if key == "crossover_rate" and settings["crossover"] == "none" else str(settings[key]))


def uniform(choices):
    return [(choice, Fraction(1, len(choices))) for choice in choices]


def selection(scores, settings):
    settings = DEFAULTS | settings
    if settings["selection"] == "proportionate":
        f = [Fraction(score) if settings["goal"] == "max" else 1 / (1 + Fraction(score)) for score in scores]
        return [each / sum(f) for each in f]
    best, p = max if settings["goal"] == "max" else min, [Fraction(0)] * len(scores)
    for entrants, chance in uniform(list(product(range(len(scores)), repeat=settings["tournament_size"]))):
        top = best(scores[entrant] for entrant in entrants)
        for winner, share in uniform([entrant for entrant in entrants if scores[entrant] == top]):
            p[winner] += chance * share
    return p


def elites(population, scores, settings):
    settings = DEFAULTS | settings
    order = sorted(range(len(scores)), key=lambda index: scores[index] * (1 if settings["goal"] == "min" else -1))
    return [population[index] for index in order[: settings["elitism"]]]


def cuts(tree, points, of_type=None):
    """`points` may also be a function that weighs each path."""
    allowed = [path for path in paths(tree) if of_type in (None, kind(at(tree, path)[0]))]
    if callable(points):
        return [
            (path, Fraction(points(tree, path), sum(points(tree, each) for each in allowed)))
            for path in allowed
            if points(tree, path)
        ]
    if points != "koza":
        return uniform([path for path in allowed if path or points == "nodes"])
    inner = [path for path in allowed if len(at(tree, path)) > 1]
    leaves = [path for path in allowed if path not in inner]
    if not (inner and leaves):
        return uniform(allowed)
    return [
        (path, c * share)
        for share, group in ((Fraction(9, 10), inner), (Fraction(1, 10), leaves))
        for path, c in uniform(group)
    ]


def common_region(one, other, strict):
    if not alike(one, other) or (strict and one[0] != other[0]):
        return [()]
    return [
        (),
        *((slot, *path) for slot in range(1, len(one)) for path in common_region(one[slot], other[slot], strict)),
    ]


def limited(child, parent, settings):
    too_deep = settings.get("max_depth") is not None and depth(child) > settings["max_depth"]
    too_large = settings.get("max_size") is not None and size(child) > settings["max_size"]
    return parent if too_deep or too_large else child


def crossed(parent, mate, settings):
    """Each child of two parents, with its chance. Where no cut can be made, the child is the first parent."""
    settings = DEFAULTS | settings
    if callable(settings["crossover"]):
        every = [(a, b) for a in paths(parent) for b in paths(mate) if kind(at(parent, a)[0]) == kind(at(mate, b)[0])]
        weights = [settings["crossover"](parent, a, mate, b) for a, b in every]
        pairs = [
            (a, b, Fraction(weight, sum(weights))) for (a, b), weight in zip(every, weights, strict=True) if weight
        ]
    elif settings["crossover"] == "standard":
        points = settings["crossover_points"] or "nodes"
        pairs = [(a, b, x * y) for a, x in cuts(parent, points) for b, y in cuts(mate, points, kind(at(parent, a)[0]))]
    else:
        region = common_region(parent, mate, "strict" in settings["crossover"])[
            settings["crossover_points"] != "nodes" :
        ]
        pairs = [(cut, cut, chance) for cut, chance in uniform(region)]
    children = [(limited(replaced(parent, cut, at(mate, graft)), parent, settings), c) for cut, graft, c in pairs]
    return [*children, (parent, 1 - sum(chance for _, chance in children))]


def completable(alphabet, of_type, levels):
    """The names that can root a tree of this type and at most this depth."""
    names = []
    for _ in range(levels + 1):
        finished = names
        names = [
            name
            for name, arity in alphabet.items()
            if all(any(fits(each, wanted) for each in finished) for wanted in takes(name, arity))
        ]
    return [name for name in names if fits(name, of_type)]


def random_trees(alphabet, method, levels, of_type=None):
    of_type = kind(next(iter(alphabet))) if of_type is None else of_type
    while not (names := completable(alphabet, of_type, levels)):
        levels += 1
    names = [name for name in names if alphabet[name] or method == "grow"] or names
    return [
        ((name, *(tree for tree, _ in children)), chance * prod(c for _, c in children))
        for name, chance in uniform(names)
        for children in product(
            *(random_trees(alphabet, method, levels - 1, each) for each in takes(name, alphabet[name]))
        )
    ]


def random_grafts(alphabet, of_type, settings):
    """Each subtree that either mutation puts at a cut of some type, weighed by its rate. None is no subtree."""
    subtree = rate(settings, "subtree_mutation_rate")
    headless = rate(settings, "headless_chicken_rate")
    grafts = Counter()
    method, levels = settings["mutation_method"], settings["mutation_depth"]
    for tree, chance in random_trees(alphabet, method, levels, of_type) if subtree else ():
        grafts[tree] += subtree * chance
    for tree, chance in random_trees(alphabet, method, levels) if headless else ():
        for path, share in cuts(tree, "nodes", of_type) or [(None, 1)]:
            grafts[None if path is None else at(tree, path)] += headless * chance * share
    return grafts


def unmutated_children(population, p, alphabet, settings, parents=None):
    """The distribution of one bred child before point mutation; with `parents`, the part whose first parent is one."""
    settings, children, crossing = DEFAULTS | settings, Counter(), rate(settings, "crossover_rate")
    copying = 1 - crossing - rate(settings, "subtree_mutation_rate") - rate(settings, "headless_chicken_rate")
    grafts = {each: random_grafts(alphabet, each, settings) for each in set(map(kind, alphabet))}
    for parent, first in zip(population, p, strict=True):
        if parents is not None and parent not in parents:
            continue
        children[parent] += first * copying
        for mate, second in zip(population, p, strict=True) if crossing else ():
            for child, chance in crossed(parent, mate, settings):
                children[child] += first * crossing * second * chance
        for cut, share in cuts(parent, "nodes"):
            for graft, chance in grafts[kind(at(parent, cut)[0])].items():
                child = limited(replaced(parent, cut, graft), parent, settings) if graft else parent
                children[child] += first * share * chance
    return +children


def node_fates(name, alphabet, mutation_rate):
    others = [
        other
        for other in alphabet
        if other != name and (alphabet[other], blank(other)) == (alphabet[name], blank(name))
    ]
    if not others or not mutation_rate:
        return {name: 1}
    return {name: 1 - mutation_rate} | dict.fromkeys(others, mutation_rate / len(others))


def mutants(tree, alphabet, mutation_rate):
    return [
        ((name, *(child for child, _ in children)), chance * prod(c for _, c in children))
        for name, chance in node_fates(tree[0], alphabet, mutation_rate).items()
        for children in product(*(mutants(child, alphabet, mutation_rate) for child in tree[1:]))
    ]


def children(population, p, alphabet, settings):
    """The distribution of one bred child."""
    result = Counter()
    for child, chance in unmutated_children(population, p, alphabet, settings).items():
        for mutant, share in mutants(child, alphabet, rate(settings, "point_mutation_rate")):
            result[mutant] += chance * share
    return +result
