"""What the theory predicted in each generation of a stored run, beside what followed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from gpexp.analysis.descriptions import occurrences
from gpexp.errors import located
from gpexp.evolution.initialisers import check_limits
from gpexp.evolution.loop import Generation
from gpexp.evolution.random_trees import largest_sizes
from gpexp.evolution.selection import elite_counts, mean_fitness
from gpexp.evolution.size_control import select
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import TooLarge
from gpexp.schemata.fragments import Fragments
from gpexp.schemata.listing import list_schemata
from gpexp.schemata.matching import membership
from gpexp.schemata.notation import Schema, parse_schemata
from gpexp.schemata.patterns import KINDS, Patterns
from gpexp.schemata.sampling import sample_fragment, sample_schema
from gpexp.settings import Settings
from gpexp.store.reader import StoredRun
from gpexp.streams import Purpose
from gpexp.theory.exact import NextGeneration, unmodelled
from gpexp.theory.forecast import Columns, forecast, joined
from gpexp.theory.pool import MatingPool
from gpexp.theory.size import Growth, MeanSize, growth, next_size, selected_size

SAMPLED_GENERATION, SAMPLED_RUN = 25_000_000, 1_100_000_000
"""Schemata are sampled until a generation, or the run so far, has more nodes than this."""
FRAGMENT_GENERATION = 30_000
"""A fragment is sampled too from each generation of at most this many nodes."""


def steps(
    run: StoredRun, only: int | None = None, judged_as: Settings | None = None
) -> Iterator[tuple[Generation, Generation]]:
    """Each generation with the one after it. With other settings, it has the selection that they would give."""
    for now, after in pairwise(run.generations(None if only is None else [only, only + 1])):
        if judged_as is not None:
            with located(f"run {run.number}, generation {now.number}"):
                check_limits(now.population, judged_as)
                ones, rng = np.ones(len(now.scores), np.int64), run.stream(now.number, Purpose.SIZE_CONTROL)
                now = replace(now, p=select(now.population, now.scores, ones, judged_as, rng).p)
        if after.number == now.number + 1:
            yield now, after


def reach(population: Trees, settings: Settings) -> int:
    """A bound on a child's size, and so on how far one child can move a total of nodes or of instances."""
    largest = int(population.sizes.max())
    random_tree = max(largest_sizes(population.symbols, settings.mutation_depth)) if settings.p_random_tree else 0
    return min(largest + max(largest, random_tree), settings.size_limit)


def pool_of(generation: Generation, settings: Settings) -> MatingPool:
    ones = np.ones(len(generation.population), np.int64)
    return MatingPool(generation.population, ones, generation.p, elite_counts(generation.scores, ones, settings))


def why_unmodelled(run: StoredRun, settings: Settings | None = None) -> str | None:
    return run.log.unmodelled or unmodelled(settings or run.settings)


def first_unsampled(run: StoredRun) -> int:
    """The first generation too large to sample. It never depends on a later one, so the tests stay sound."""
    sizes = run.frame("generations", ["generation", "mean_size", "population"])
    nodes = sizes.mean_size * sizes.population
    too_large = sizes.generation[(nodes > SAMPLED_GENERATION) | (nodes.cumsum() > SAMPLED_RUN)]
    return int(too_large.iloc[0]) if len(too_large) else run.log.last + 1


class Step:
    """One generation and the next."""

    def __init__(self, run: StoredRun, now: Generation, after: Generation, settings: Settings | None = None) -> None:
        settings = settings or run.settings
        self.now, self.unmodelled = now, why_unmodelled(run, settings)
        self.theory = NextGeneration(pool_of(now, settings).merged(), settings)
        self.mean_f = mean_fitness(now.scores, np.ones(len(now.scores)), settings.goal)
        same = distinct_trees(after.population)
        self.children, self.child_counts = after.population.take(same.first), np.bincount(same.label)
        self.descent = None
        if after.births is not None:
            pairs = same.label, distinct_trees(now.population).label[after.births.parent]
            shape = len(self.children), len(self.theory.pool.programs)
            self.descent = coo_array((np.ones(len(same.label)), pairs), shape).tocsr()

    def columns(self, schemata: Schema, sources: Sequence[str]) -> Columns:
        """The forecast, the count that followed, and how many children really survived and were disrupted."""
        columns = forecast(schemata, self.theory, self.unmodelled)
        survived = disrupted = np.full(len(sources), np.nan)
        if isinstance(schemata, Fragments):
            next_count = np.array([float(occurrences(schemata, self.children) @ self.child_counts)])
        else:
            matching = membership(schemata, self.children)
            next_count = matching @ self.child_counts.astype(float)
            if self.descent is not None:
                from_members = (self.descent @ membership(schemata, self.theory.pool.programs).T).T
                survived, disrupted = (from_members * matching).sum(axis=1), (from_members * ~matching).sum(axis=1)
        constants = {"generation": self.now.number, "mean_f": self.mean_f, "reach": 1}
        if isinstance(schemata, Fragments):
            constants["reach"] = reach(self.now.population, self.theory.settings)
        observed = {
            "next_count": next_count,
            "survived": survived,
            "disrupted": disrupted,
            "source": np.array(sources, object),
        }
        return columns | observed | {name: np.full(len(sources), value) for name, value in constants.items()}

    def together(self, labelled: Sequence[tuple[str, Schema]]) -> list[Columns]:
        """Patterns share their work, so they go as one batch."""
        patterns = [(source, schema) for source, schema in labelled if isinstance(schema, Patterns)]
        sources = [source for source, schema in patterns for _ in range(len(schema))]
        pieces = [self.columns(Patterns.join([schema for _, schema in patterns]), sources)] if patterns else []
        return pieces + [self.columns(schema, [source]) for source, schema in labelled if isinstance(schema, Fragments)]


def chosen_forecasts(
    run: StoredRun, schemata: Sequence[Schema], only: int | None = None, before: float = np.inf
) -> pd.DataFrame:
    """Forecasts for schemata chosen after the run."""
    labelled = [("chosen", schema) for schema in schemata]
    wanted = takewhile(lambda pair: pair[0].number < before, steps(run, only))
    return joined([piece for now, after in wanted for piece in Step(run, now, after).together(labelled)])


def forecasts(run: StoredRun, only: int | None, every_schema: bool, settings: Settings | None = None) -> pd.DataFrame:
    """Forecasts for the watched schemata, perhaps for every fixed and rooted one, and for one sample of each kind."""
    watched = [("watched", schema) for schema in parse_schemata(run.settings.watch, run.symbols)]
    stop, pieces = first_unsampled(run), []
    for now, after in steps(run, only, settings):
        if now.number >= stop and not watched:
            break
        step, labelled = Step(run, now, after, settings), list(watched)
        if every_schema and not step.unmodelled and not step.theory.is_paired:
            pool = step.theory.pool
            labelled += [("all", list_schemata(pool.programs, kind, [pool.counts])[0]) for kind in KINDS]
        if now.number < stop:
            rng = run.stream(now.number, Purpose.SAMPLED_SCHEMATA)
            labelled += [(f"sampled {kind}", sample_schema(now.population, kind, rng)) for kind in KINDS]
            if len(now.population.codes) <= FRAGMENT_GENERATION:
                labelled.append(("sampled fragment", sample_fragment(now.population, rng)))
        pieces += step.together(labelled)
    if (frame := joined(pieces)).empty:
        return frame
    # A schema that is listed twice would weigh double in the figures. Samples keep their own rows.
    return frame[~(frame.duplicated(["generation", "schema"]) & (frame.source == "all"))].reset_index(drop=True)


def sizes(run: StoredRun, only: int | None, settings: Settings | None = None) -> pd.DataFrame:
    """The forecast of each next mean size, and the causes of the change."""
    pairs, settings, rows = steps(run, only, settings), settings or run.settings, []
    for now, after in pairs:
        pool, mean_size, reason = pool_of(now, settings), now.population.sizes.mean(), why_unmodelled(run, settings)
        expected, causes = MeanSize(np.nan, np.nan), Growth(selected_size(pool) - mean_size, np.nan, np.nan)
        try:
            if reason is None:
                pool = pool.merged() if settings.user_crossover else pool
                expected = next_size(pool, settings)
                causes = growth(pool, settings, expected.mean)
        except TooLarge as error:
            reason = str(error)
        observed = {"generation": now.number, "mean_size": mean_size, "next_mean_size": after.population.sizes.mean()}
        predicted = {
            "expected": expected.mean,
            "variance": expected.variance,
            "bred": pool.bred,
            "reason": reason or "",
        }
        rows.append(observed | predicted | causes._asdict() | {"reach": reach(now.population, settings) / pool.size})
    return pd.DataFrame(rows)
