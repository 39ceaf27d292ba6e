"""Expectations as sums over every possible child, and the bounds as the review prints them."""

from fractions import Fraction
from math import prod

from tests.reference import breeding
from tests.reference.breeding import rate
from tests.reference.trees import (
    alike,
    anchors,
    defining,
    defining_length,
    instances,
    links_joining,
    matches,
    shape,
    size,
)


def match_chance(schema, tree, alphabet, mutation_rate):
    """The chance that the tree matches once its nodes have mutated, each on its own."""
    if schema[0] == "#":
        return 1
    if not alike(schema, tree):
        return 0
    own = 1 if schema[0][0] == "=" else breeding.node_fates(tree[0], alphabet, mutation_rate).get(schema[0], 0)
    return own and own * prod(
        match_chance(*pair, alphabet, mutation_rate) for pair in zip(schema[1:], tree[1:], strict=True)
    )


class Generation:
    def __init__(self, population, scores, alphabet, settings):
        self.population, self.alphabet, self.settings = population, alphabet, settings
        self.p = breeding.selection(population, scores, settings)
        self.elites = breeding.elites(population, scores, settings)
        self.bred = len(population) - len(self.elites)
        self.children = breeding.unmutated_children(population, self.p, alphabet, settings)
        self.mutation, self.crossover = rate(settings, "point_mutation_rate"), rate(settings, "crossover_rate")
        self.one_parent = sum(
            rate(settings, f"{key}_rate") for key in ("subtree_mutation", "headless_chicken", "mutation")
        )

    def count(self, schema, share):
        return sum(matches(schema, elite) for elite in self.elites) + self.bred * share

    def parents(self, schema):
        return [(tree, p) for tree, p in zip(self.population, self.p, strict=True) if matches(schema, tree)]

    def share(self, schema):
        return sum(p for _, p in self.parents(schema))

    def exact(self, schema):
        chances = (c * match_chance(schema, child, self.alphabet, self.mutation) for child, c in self.children.items())
        return self.count(schema, sum(chances))

    def survival(self, schema):
        members = [tree for tree, _ in self.parents(schema)]
        children = breeding.unmutated_children(self.population, self.p, self.alphabet, self.settings, members)
        return self.count(
            schema, sum(c * match_chance(schema, child, self.alphabet, self.mutation) for child, c in children.items())
        )

    def _instances(self, fragments, per_child):
        return sum(len(instances(fragments, elite)) for elite in self.elites) + self.bred * per_child

    def instances(self, fragments):
        """The expectation and the variance of their number."""
        mean = square = 0
        for child, chance in self.children.items():
            for mutant, share in breeding.mutants(child, self.alphabet, self.mutation):
                found = len(instances(fragments, mutant))
                mean, square = mean + chance * share * found, square + chance * share * found**2
        return self._instances(fragments, mean), self.bred * (square - mean**2)

    def oreilly(self, fragments):
        found = [
            (tree, p, nodes)
            for tree, p in zip(self.population, self.p, strict=True)
            for nodes in instances(fragments, tree)
        ]
        worst = max((Fraction(links_joining(nodes), max(size(tree) - 1, 1)) for tree, _, nodes in found), default=0)
        return self._instances(fragments, sum(p for _, p, _ in found) * (1 - self.crossover * worst))

    def whigham(self, fragment):
        found = [
            (tree, p, path) for tree, p in zip(self.population, self.p, strict=True) for path in anchors(fragment, tree)
        ]
        selected, order = sum(p for _, p, _ in found), len(defining(fragment))
        by_crossover = sum(p * Fraction(order, size(tree)) for tree, p, _ in found) / (selected or 1)
        by_mutation = sum(p * Fraction(order + len(path), size(tree)) for tree, p, path in found) / (selected or 1)
        mutation = self.one_parent
        return self._instances(
            [fragment], selected * (1 - mutation * by_mutation) * (1 - self.crossover * by_crossover)
        )

    def mean_size(self):
        """Its expectation and its variance."""
        mean = sum(chance * size(child) for child, chance in self.children.items())
        variance = sum(chance * (size(child) - mean) ** 2 for child, chance in self.children.items())
        total = len(self.population)
        return (sum(map(size, self.elites)) + self.bred * mean) / total, self.bred * variance / total**2

    def _survives(self, schema, disrupted):
        unmutated = (1 - self.mutation) ** len(defining(schema))
        return self.count(schema, self.share(schema) * unmutated * (1 - self.crossover * disrupted))

    def holland(self, schema):
        return self._survives(schema, fragility(schema) * (1 - self.share(schema)))

    def poli_langdon(self, schema, p_diff=1):
        alike = self.share(shape(schema))
        return self._survives(schema, p_diff * (1 - alike) + fragility(schema) * (alike - self.share(schema)))

    def p_diff(self, schema):
        if not self.crossover:
            return 0
        mates = [(tree, p) for tree, p in zip(self.population, self.p, strict=True) if shape(tree) != shape(schema)]
        outcomes = [
            (first * second * chance, not matches(schema, child))
            for parent, first in self.parents(schema)
            for mate, second in mates
            for child, chance in breeding.crossed(parent, mate, self.settings)
        ]
        total = sum(weight for weight, _ in outcomes)
        return sum(weight * lost for weight, lost in outcomes) / total if total else 0

    def rosca(self, schema):
        varied = self.crossover + self.one_parent
        kept = sum(p * (1 - varied * Fraction(len(defining(schema)), size(tree))) for tree, p in self.parents(schema))
        return self.count(schema, kept)


def fragility(schema):
    return Fraction(defining_length(schema), max(size(schema) - 1, 1))
