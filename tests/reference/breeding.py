"""One generation, by listing every choice that it can make. Settings are a dict with a study's keys."""

from collections import Counter
from fractions import Fraction
from itertools import product
from math import prod

from tests.reference.operators import CROSSOVERS, MUTATIONS, cuts, weighted_pairs
from tests.reference.selection import chances, programs_of
from tests.reference.trees import at, blank, depth, fits, kind, replaced, size, takes, uniform

DEFAULTS = {
    "goal": "max",
    "elitism": 0,
    "crossover": "standard",
    "crossover_rate": 0.7,
    "mutation_rate": 0,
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


def selection(population, scores, settings):
    return chances(programs_of(population, scores), settings)


def elites(population, scores, settings):
    settings = DEFAULTS | settings
    order = sorted(range(len(scores)), key=lambda index: scores[index] * (1 if settings["goal"] == "min" else -1))
    return [population[index] for index in order[: settings["elitism"]]]


def limited(child, parent, settings):
    too_deep = settings.get("max_depth") is not None and depth(child) > settings["max_depth"]
    too_large = settings.get("max_size") is not None and size(child) > settings["max_size"]
    return parent if too_deep or too_large else child


def completed(children, parent, settings):
    """Where an operator makes no child, or one over a limit, the child is the first parent."""
    children = [(limited(child, parent, settings), chance) for child, chance in children]
    return [*children, (parent, 1 - sum(chance for _, chance in children))]


def crossed(parent, mate, settings):
    """Each child of two parents, with its chance. The crossover may also be a function that weighs pairs of cuts."""
    name, points = (DEFAULTS | settings)["crossover"], settings.get("crossover_points")
    children = weighted_pairs(parent, mate, name) if callable(name) else CROSSOVERS[name](parent, mate, points)
    return completed(children, parent, settings)


def mutated(parent, alphabet, settings):
    return completed(MUTATIONS[settings["mutation"]](parent, alphabet), parent, settings)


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
    mutating = rate(settings, "mutation_rate")
    copying = (
        1 - crossing - mutating - rate(settings, "subtree_mutation_rate") - rate(settings, "headless_chicken_rate")
    )
    grafts = {each: random_grafts(alphabet, each, settings) for each in set(map(kind, alphabet))}
    for parent, first in zip(population, p, strict=True):
        if parents is not None and parent not in parents:
            continue
        children[parent] += first * copying
        for mate, second in zip(population, p, strict=True) if crossing else ():
            for child, chance in crossed(parent, mate, settings):
                children[child] += first * crossing * second * chance
        for child, chance in mutated(parent, alphabet, settings) if mutating else ():
            children[child] += first * mutating * chance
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
