"""A finite population as a Markov chain, solved exactly.

A state is a population: its elites in their order, which decides ties, and the multiset of its other programs. Those
are drawn independently from α, so the next multiset is multinomial.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy

from gpexp.common.arrays import Floats, Ints, sums_by
from gpexp.errors import NoTheory
from gpexp.evolution.scheme import scheme_of
from gpexp.futures.multinomial import Multisets
from gpexp.futures.reachable import reachable
from gpexp.futures.scoring import scored
from gpexp.problem import Problem
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import match_chances
from gpexp.schemata.patterns import Patterns
from gpexp.selection.base import NO_DRAWS
from gpexp.selection.proportionate import NothingToSelect
from gpexp.selection.size_control.handicaps import mean_size
from gpexp.settings import Settings
from gpexp.theory.child import Source

MAX_POPULATIONS, MAX_PROGRAMS = 20_000, 2_000
MAX_STRIKES = 100_000
"""The limit on populations, each counted once for every set of programs that the Tarpeian method could strike."""

Leaders = tuple[int, ...]
"""The programs at the front of a population, whose order is known."""


class Distribution(NamedTuple):
    """One generation. Its `chances` are among the runs that have not `failed` for want of a parent."""

    counts: Ints
    """By population and program, the number of copies."""
    chances: Floats
    solved: float
    """The chance that this generation or an earlier one had a solution."""
    failed: float


@dataclass(eq=False)
class _Family:
    """The populations that have the same leaders, and what follows from those that have been reached so far."""

    leaders: Leaders
    others: Ints
    """By population and program, the copies that follow the leaders."""
    counts: Ints
    fails: dict[int, bool] = field(default_factory=dict)
    moves: dict[Leaders, list[tuple[int, int, float]]] = field(default_factory=lambda: defaultdict(list))
    """By the next elites: a population, the number of an α, and the chance of that α with those elites."""


def _multisets(kinds: int, draws: int) -> int:
    return math.comb(kinds + draws - 1, min(draws, kinds - 1))


def _most_programs(settings: Settings) -> int:
    """The most programs that a space can have before its populations are too many."""
    elites, bred = settings.elitism, settings.population - settings.elitism
    most = 1
    while most < MAX_PROGRAMS and _multisets(most + 1, elites) * _multisets(most + 1, bred) <= MAX_POPULATIONS:
        most += 1
    return most


class Chain:
    def __init__(
        self, settings: Settings, problem: Problem, first: Trees, chances: Floats | None, generations: int
    ) -> None:
        """`first` is the first population itself or, with `chances`, the programs that it is drawn from.

        A chain that is too large, or has no exact step, is a NoTheory error.
        """
        self.settings, self.scheme, self.generations = settings, scheme_of(settings), generations
        if reason := self.scheme.unmodelled:
            raise NoTheory(reason)
        if not self.scheme.rule.independent:
            raise NoTheory("the chances of parents are not known under a DEAP selection of your own")
        same, most = distinct_trees(first), _most_programs(settings)
        self.programs = reachable(first.take(same.first), self.scheme.breeding, generations, most)
        if len(self.programs) > most:
            raise NoTheory(
                f"at least {len(self.programs):,} programs can be reached, and the chain for a population of "
                f"{settings.population:,} takes at most {most:,}"
            )
        self.candidates = scored(self.programs, problem, self.scheme)
        merits = self.candidates.merits
        self.ranks = np.where(np.isnan(merits), -1, np.unique(merits, return_inverse=True)[1])
        self._check_states()
        self.bred = Multisets(len(self.programs), settings.population - settings.elitism)
        self.alphas: list[Floats] = []
        self._family, self._prospects = cache(self._new_family), cache(self._new_prospects)
        self._children = cache(self._new_children)
        self.patterns = Patterns.of_programs(self.programs)
        self.start: tuple[_Family, Floats]
        if chances is None:
            nobody = np.zeros((1, len(self.programs)), np.int64)
            self.start = self._new_family(tuple(same.label.tolist()), nobody), np.ones((2, 1))
        else:
            drawn = Multisets(len(first), settings.population)
            counts = np.pad(drawn.counts, ((0, 0), (0, len(self.programs) - len(first))))
            self.start = self._new_family((), counts), drawn.mixed(chances[None], np.ones((2, 1)))

    def _check_states(self) -> None:
        """Refuse too many states. Elites stand best first, and elites of equal rank in any order."""
        settings, kinds = self.settings, len(self.programs)
        orders = [1] + [0] * settings.elitism
        for tied in np.unique(self.ranks, return_counts=True)[1].tolist():
            for length in range(1, len(orders)):
                orders[length] = min(orders[length] + tied * orders[length - 1], MAX_POPULATIONS + 1)
        if orders[-1] * _multisets(kinds, settings.population - settings.elitism) > MAX_POPULATIONS:
            raise NoTheory(f"with the order of the elites, there are more than {MAX_POPULATIONS:,} populations")
        sizes_by_rank = set(zip(self.ranks, self.programs.sizes, strict=True))
        if settings.elitism and settings.max_mean_size and len(sizes_by_rank) > len(set(self.ranks)):
            raise NoTheory("the ceiling depends on which of several equally fit programs are the elites")
        if settings.tarpeian_rate and _multisets(2 * kinds - 1, settings.population) > MAX_STRIKES:
            raise NoTheory(f"the Tarpeian method can strike the populations in more than {MAX_STRIKES:,} ways")

    def distributions(self) -> Iterator[Distribution]:
        """Each generation's distribution. The weights' row 0 is each population's chance; row 1, the unsolved part."""
        weights, is_solution = dict([self.start]), self.settings.is_solved_by(self.candidates.scores)
        solved = failed = 0.0
        going = 1.0
        for generation in range(self.generations + 1):
            for family, own in weights.items():
                has_solution = family.counts[:, is_solution].any(axis=1)
                solved += going * own[1, has_solution].sum()
                own[1, has_solution] = 0
            counts = np.concatenate([family.counts for family in weights] or [self.bred.counts[:0]])
            chances = np.concatenate([own[0] for own in weights.values()] or [[]])
            yield Distribution(counts, chances, min(solved, 1.0), failed)
            if generation < self.generations:
                weights, lost = self._step(weights)
                # The weights are kept among the runs that go on, so that they never underflow.
                left = sum(own[0].sum() for own in weights.values())
                weights = {family: own / left for family, own in weights.items()}
                failed, going = min(failed + going * lost, 1.0), going * left

    def _step(self, weights: dict[_Family, Floats]) -> tuple[dict[_Family, Floats], float]:
        """The next weights, and the chance of the populations from which no parent can be selected."""
        lost = 0.0
        for family, own in weights.items():
            for row in set(np.flatnonzero(own[0]).tolist()) - family.fails.keys():
                self._explore(family, row)
            lost += own[0, [row for row, fails in family.fails.items() if fails]].sum()
        alphas = np.array(self.alphas)
        by_alpha: dict[Leaders, Floats] = defaultdict(lambda: np.zeros((2, len(alphas))))
        for family, own in weights.items():
            for elites, moves in family.moves.items():
                rows, numbers, chances = map(np.array, zip(*moves, strict=True))
                by_alpha[elites] += [np.bincount(numbers, each[rows] * chances, len(alphas)) for each in own]
        following = {}
        for elites, own in by_alpha.items():
            if len(used := np.flatnonzero(own[0])):
                following[self._family(elites)] = self.bred.mixed(alphas[used], own[:, used])
        return following, lost

    def _new_family(self, leaders: Leaders, others: Ints | None = None) -> _Family:
        others = self.bred.counts if others is None else others
        return _Family(leaders, others, others + np.bincount(np.array(leaders, int), minlength=len(self.programs)))

    def _explore(self, family: _Family, row: int) -> None:
        prospects = self._prospects(family.counts[row].tobytes())
        family.fails[row] = not prospects
        for elites, chance in self._elites(family.leaders, family.others[row]).items():
            for number, share in prospects:
                family.moves[elites].append((row, number, chance * share))

    def _elites(self, leaders: Leaders, others: Ints) -> dict[Leaders, float]:
        """The chance of each sequence of elites. Of equals the first wins, and the others stand in a random order."""
        chances: dict[Leaders, float] = {(): 1.0}
        for _ in range(self.settings.elitism):
            longer: dict[Leaders, float] = defaultdict(float)
            for chosen, chance in chances.items():
                waiting, left = list(leaders), others.copy()
                for program in chosen:
                    if program in waiting:
                        waiting.remove(program)
                    else:
                        left[program] -= 1
                best = max(self.ranks[[*waiting, *np.flatnonzero(left)]])
                if ahead := [program for program in waiting if self.ranks[program] == best]:
                    longer[*chosen, ahead[0]] += chance
                    continue
                tied = left * (self.ranks == best)
                for program in np.flatnonzero(tied).tolist():
                    longer[*chosen, program] += chance * tied[program] / tied.sum()
            chances = longer
        return chances

    def _new_prospects(self, population: bytes) -> list[tuple[int, float]]:
        """The number of each α that a population can have, and its chance. Only the Tarpeian method gives several."""
        counts, rate, prospects = np.frombuffer(population, np.int64), self.settings.tarpeian_rate, []
        rows = np.flatnonzero(counts)
        present = self.candidates.take(rows)._replace(counts=counts[rows])
        exposed = counts[rows] * (present.sizes > mean_size(present)) if rate else 0 * rows
        for struck in product(*map(range, exposed + 1)):
            parts = np.array([counts[rows] - struck, struck])
            is_struck, own = np.nonzero(parts)
            split = present.take(own)._replace(counts=parts[is_struck, own], struck=is_struck > 0)
            try:
                selection = self.scheme.selection.chances(split, NO_DRAWS)
            except NothingToSelect:
                return []
            if selection.draws:
                raise NoTheory("the exact chances of parents are too costly under this selection")
            prospects.append((len(self.alphas), scipy.stats.binom.pmf(struck, exposed, rate).prod() if rate else 1.0))
            self.alphas.append(self._alpha(rows.tolist(), sums_by(own, selection.p)))
        return prospects

    def _alpha(self, parents: list[int], p: Floats) -> Floats:
        """Σ over operators, and choices of parents, of their chance × the distribution of their child."""
        mix = self.scheme.breeding.mix
        alpha = mix.p_copy * p @ np.array([self._children(-1, parent) for parent in parents])
        for place, (rate, operator) in enumerate(mix.operators):
            children = [self._children(place, *chosen) for chosen in product(parents, repeat=operator.parents)]
            alpha += rate * (np.outer(p, p).ravel() if operator.parents == 2 else p) @ np.array(children)
        return alpha / alpha.sum()

    def _new_children(self, place: int, *parents: int) -> Floats:
        """The distribution of the child of these parents, under the operator at that place of the mix. −1 copies."""
        mix, programs = self.scheme.breeding.mix, self.programs.take(np.array(parents))
        if place < 0:
            return match_chances(self.patterns, programs, mix.point_mutation_rate)[:, 0]
        certain = np.eye(len(parents))
        source = Source(programs, certain[0], certain[-1], mix.limits, mix.point_mutation_rate)
        return mix.operators[place][1].theory(source).transmission(self.patterns).sum(axis=0)
