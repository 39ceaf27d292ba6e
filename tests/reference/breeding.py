"""One generation, by listing every choice that it can make. Settings are a dict with a study's keys."""

from collections import Counter
from fractions import Fraction
from itertools import product
from math import prod

from tests.reference.trees import at, depth, paths, replaced, size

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


def cuts(tree, points):
    if points != "koza":
        return uniform(paths(tree)[points == "links" :])
    inner = [path for path in paths(tree) if len(at(tree, path)) > 1]
    leaves = [path for path in paths(tree) if path not in inner]
    bias = Fraction(9, 10) if inner else 0
    return [
        (path, chance * share)
        for share, group in ((bias, inner), (1 - bias, leaves))
        for path, chance in uniform(group)
    ]


def common_region(one, other):
    if len(one) != len(other):
        return [()]
    return [(), *((slot, *path) for slot in range(1, len(one)) for path in common_region(one[slot], other[slot]))]


def limited(child, parent, settings):
    too_deep = settings.get("max_depth") is not None and depth(child) > settings["max_depth"]
    too_large = settings.get("max_size") is not None and size(child) > settings["max_size"]
    return parent if too_deep or too_large else child


def crossed(parent, mate, settings):
    """Each child of two parents, with its chance."""
    settings = DEFAULTS | settings
    if settings["crossover"] == "standard":
        points = settings["crossover_points"] or "nodes"
        pairs = [(cut, graft, a * b) for cut, a in cuts(parent, points) for graft, b in cuts(mate, points)]
    else:
        region = common_region(parent, mate)[settings["crossover_points"] != "nodes" :]
        pairs = [(cut, cut, chance) for cut, chance in uniform(region)]
    children = [(limited(replaced(parent, cut, at(mate, graft)), parent, settings), c) for cut, graft, c in pairs]
    return children or [(parent, Fraction(1))]


def random_trees(alphabet, method, levels):
    if levels == 0:
        names = [name for name, arity in alphabet.items() if arity == 0]
    else:
        names = [name for name, arity in alphabet.items() if arity or method == "grow"]
    return [
        ((name, *(tree for tree, _ in children)), chance * prod(c for _, c in children))
        for name, chance in uniform(names)
        for children in product(*(random_trees(alphabet, method, levels - 1) for _ in range(alphabet[name])))
    ]


def unmutated_children(population, p, alphabet, settings):
    """The distribution of one bred child before point mutation."""
    settings, children, donated = DEFAULTS | settings, Counter(), Counter()
    crossing, subtree, headless = (
        rate(settings, f"{key}_rate") for key in ("crossover", "subtree_mutation", "headless_chicken")
    )
    if subtree or headless:
        for tree, chance in random_trees(alphabet, settings["mutation_method"], settings["mutation_depth"]):
            donated[tree] += subtree * chance
            for path, share in cuts(tree, "nodes"):
                donated[at(tree, path)] += headless * chance * share
    for parent, first in zip(population, p, strict=True):
        children[parent] += first * (1 - crossing - subtree - headless)
        for mate, second in zip(population, p, strict=True) if crossing else ():
            for child, chance in crossed(parent, mate, settings):
                children[child] += first * crossing * second * chance
        for (cut, share), (graft, chance) in product(cuts(parent, "nodes"), donated.items()):
            children[limited(replaced(parent, cut, graft), parent, settings)] += first * share * chance
    return +children


def node_fates(name, alphabet, mutation_rate):
    others = [other for other in alphabet if other != name and alphabet[other] == alphabet[name]]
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
