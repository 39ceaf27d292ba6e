"""What the theory predicted in each generation of a stored run, beside what followed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.predictions import inheritance
from gpexp.analysis.stored_problem import behaviour_of, problem_of
from gpexp.common.arrays import Floats
from gpexp.common.streams import Purpose
from gpexp.errors import NoTheory, located
from gpexp.evolution.loop import Generation
from gpexp.evolution.sampling import Sampler
from gpexp.evolution.scheme import Scheme
from gpexp.problem import Problem
from gpexp.programs.distinct import distinct_trees, each_once
from gpexp.programs.pools import constants_among
from gpexp.schemata.census.listing import list_schemata
from gpexp.schemata.fragments import Fragments
from gpexp.schemata.notation import Schema, is_by_instances, members_of, occurrences, parse_schemata
from gpexp.schemata.patterns import KINDS, Patterns
from gpexp.schemata.sampling import sample_fragment, sample_schema
from gpexp.selection.base import ByStrength, Candidates
from gpexp.selection.proportionate import mean_fitness
from gpexp.store.reader import StoredRun
from gpexp.theory.child import MatingPool
from gpexp.theory.next_generation import NextGeneration
from gpexp.theory.predictions import Prediction, Predictions, predict
from gpexp.theory.size.mean import Growth, MeanSize, growth, next_size, selected_size

SAMPLED_GENERATION, SAMPLED_RUN = 25_000_000, 1_100_000_000
"""Schemata are sampled until a generation, or the run so far, has more nodes than this."""
FRAGMENT_GENERATION = 30_000
"""A fragment is sampled too from each generation of at most this many nodes."""


Only = int | range | None
"""One generation to predict from, several, or all."""


def with_next(only: Only) -> range | None:
    """Those generations and the one after them."""
    if only is None:
        return None
    return range(only.start, only.stop + 1) if isinstance(only, range) else range(only, only + 2)


def generation_pairs(
    run: StoredRun, only: Only = None, judged_as: Scheme | None = None
) -> Iterator[tuple[Generation, Generation]]:
    """Each generation with the next. With `judged_as`, the chances of parents are that other scheme's."""
    for now, after in pairwise(run.generations(with_next(only))):
        if after.number == now.number + 1:
            yield now if judged_as is None else rejudged_generation(run, now, judged_as), after


def rejudged_generation(run: StoredRun, now: Generation, scheme: Scheme) -> Generation:
    """With another scheme's chances of parents."""
    with located(f"run {run.number}, generation {now.number}"):
        scheme.breeding.limits.check(now.population)
        if not isinstance(scheme.rule, ByStrength):
            return now
        candidates = Candidates.of(now.population, now.scores, scheme.goal)
        return replace(now, p=scheme.chances(candidates, None, run.stream(now.number, Purpose.SELECTION)).p, draws=0)


def next_generation(run: StoredRun, now: Generation, scheme: Scheme) -> NextGeneration:
    """The theory of a generation's children, which can also breed some where it has no exact sum."""
    pool, rng = pool_of(now, scheme).merged(), partial(run.stream, now.number, Purpose.SAMPLED_CHILDREN)

    def cases() -> Problem:
        return problem_of(run).in_generation(run.settings.seed, run.number, now.number + 1)

    return NextGeneration(pool, scheme.breeding.mix, Sampler(pool, scheme.breeding, cases, rng))


def pool_of(generation: Generation, scheme: Scheme) -> MatingPool:
    return scheme.pool(Candidates.of(generation.population, generation.scores, scheme.goal), generation.p)


def why_unmodelled(run: StoredRun, scheme: Scheme | None = None) -> str | None:
    return run.log.unmodelled or (run.scheme if run.has_litters else scheme or run.scheme).unmodelled


def by_ledger(run: StoredRun) -> bool:
    """Whether a run's expectations follow from its stages, since its whole generations have no theory."""
    return run.has_litters or (run.has_calls and run.log.unmodelled is not None)


def first_unsampled(run: StoredRun) -> int:
    """The first generation too large to sample. It never depends on a later one, so the tests stay sound."""
    nodes = run.nodes.to_numpy()
    too_large = run.nodes.index[(nodes > SAMPLED_GENERATION) | (nodes.cumsum() > SAMPLED_RUN)]
    return int(too_large[0]) if len(too_large) else run.log.last + 1


def is_affordable(run: StoredRun) -> bool:
    """Whether a report can afford to follow all of a run's nodes."""
    return run.settings.log == "full" and first_unsampled(run) > run.log.last


def sampled_patterns(run: StoredRun, now: Generation, rng: np.random.Generator) -> dict[str, Patterns]:
    """One random schema of each kind. For the ledger they omit constants, which may be drawn in an unknown way."""
    never = constants_among(run.symbols) if by_ledger(run) else None
    return {kind: sample_schema(now.population, kind, rng, never) for kind in KINDS}


class Asked(NamedTuple):
    """Schemata to predict, and why."""

    source: str
    schemata: Schema
    sampled: str = ""
    """The kind of a sample that enters the verdict: fixed, rooted or fragment. Empty for other schemata."""


class Followed(NamedTuple):
    """A prediction, and arrays that say what became of its schemata."""

    prediction: Prediction
    generation: np.ndarray
    source: np.ndarray
    sampled: np.ndarray
    next_count: Floats
    survived: Floats
    disrupted: Floats
    mean_f: Floats
    reach: np.ndarray
    """The most that one child can add to the count."""
    draws: np.ndarray


class GenerationPair:
    def __init__(self, run: StoredRun, now: Generation, after: Generation, scheme: Scheme | None = None) -> None:
        self.now, self.scheme, self.unmodelled = now, scheme or run.scheme, why_unmodelled(run, scheme)
        self.theory = next_generation(run, now, self.scheme)
        self.mean_f = mean_fitness(now.scores, np.ones(len(now.scores)), self.scheme.goal)
        same = distinct_trees(after.population)
        self.children, self.child_counts = each_once(after.population), np.bincount(same.label)
        self.descent = None
        if after.births is not None:
            born = after.births.parent >= 0
            parents = distinct_trees(now.population).label[after.births.parent[born]]
            self.descent = inheritance.Descent.of(same.label[born], parents)

    def _followed(self, schemata: Schema, asked: Sequence[Asked]) -> Followed:
        """The prediction, the count that followed, and how many children really survived and were disrupted."""
        prediction, reach = predict(schemata, self.theory, self.unmodelled), 1
        if not self.scheme.rule.independent:
            prediction.variance[:] = np.nan
        survived = disrupted = np.full(len(prediction.schema), np.nan)
        if isinstance(schemata, Fragments) or is_by_instances(schemata):
            next_count = np.array([float(occurrences(schemata, self.children) @ self.child_counts)])
            reach = self.scheme.breeding.reach(self.now.population)
        else:
            members, matching = (members_of(schemata, each) for each in (self.theory.pool.programs, self.children))
            next_count = matching @ self.child_counts.astype(float)
            if self.descent is not None:
                survived, disrupted = inheritance.outcomes(self.descent, members, matching)
        lengths = [len(each.schemata) if isinstance(each.schemata, Patterns) else 1 for each in asked]
        return Followed(
            prediction,
            generation=np.full(len(next_count), self.now.number),
            source=np.repeat(np.array([each.source for each in asked], object), lengths),
            sampled=np.repeat(np.array([each.sampled for each in asked], object), lengths),
            next_count=next_count,
            survived=survived,
            disrupted=disrupted,
            mean_f=np.full(len(next_count), self.mean_f),
            reach=np.full(len(next_count), reach),
            draws=np.full(len(next_count), self.now.draws),
        )

    def parts(self) -> list[inheritance.Part]:
        """The parts of the count to test. Empty unless children are bred one by one, from exactly known chances."""
        if self.descent is None or self.unmodelled or self.now.draws or not self.scheme.rule.independent:
            return []
        return inheritance.parts(self.theory, self.children, self.descent)

    def follow(self, asked: Sequence[Asked]) -> list[Followed]:
        """Predict the schemata and count what followed. Patterns share their work, so they go as one batch."""
        batch = [each for each in asked if isinstance(each.schemata, Patterns)]
        patterns = [each.schemata for each in asked if isinstance(each.schemata, Patterns)]
        pieces = [self._followed(Patterns.join(patterns), batch)] if batch else []
        return pieces + [
            self._followed(each.schemata, [each]) for each in asked if not isinstance(each.schemata, Patterns)
        ]


def _joined(pieces: Sequence[Followed]) -> Predictions:
    schemata, bounds = Predictions.of([piece.prediction for piece in pieces])
    columns = {
        name: np.concatenate([getattr(piece, name) for piece in pieces] or [[]]) for name in Followed._fields[1:]
    }
    return Predictions(schemata.assign(**columns), bounds)


def chosen_predictions(
    run: StoredRun, schemata: Sequence[Schema], only: Only = None, before: float = np.inf
) -> Predictions:
    """The predictions for schemata that were chosen after the run."""
    asked = [Asked("chosen", schema) for schema in schemata]
    wanted = takewhile(lambda pair: pair[0].number < before, generation_pairs(run, only))
    return _joined([piece for now, after in wanted for piece in GenerationPair(run, now, after).follow(asked)])


def predictions(
    run: StoredRun, only: int | None, every_schema: bool, scheme: Scheme | None = None
) -> tuple[Predictions, pd.DataFrame]:
    """For the watched schemata, perhaps for every fixed and rooted one, and for one sample of each kind.

    With them comes a table of each generation's `inheritance.Part`s.
    """
    watched = [
        Asked("watched", schema)
        for schema in parse_schemata(run.settings.watch, run.symbols, partial(behaviour_of, run))
    ]
    stop, pieces, parts = first_unsampled(run), [], []
    for now, after in generation_pairs(run, only, scheme):
        if now.number >= stop and not watched:
            break
        step, asked = GenerationPair(run, now, after, scheme), list(watched)
        if every_schema and not step.unmodelled and step.scheme.breeding.has_fast_theory:
            pool = step.theory.pool
            asked += [Asked("all", list_schemata(pool.programs, kind, [pool.counts])[0]) for kind in KINDS]
        if now.number < stop:
            rng = run.stream(now.number, Purpose.SAMPLED_SCHEMATA)
            samples: dict[str, Schema] = dict(sampled_patterns(run, now, rng))
            if len(now.population.codes) <= FRAGMENT_GENERATION and not by_ledger(run):
                samples["fragment"] = sample_fragment(now.population, rng)
            asked += [Asked(f"sampled {kind}", schema, kind) for kind, schema in samples.items()]
            parts += [] if run.may_breed_in_pairs else [(now.number, *part) for part in step.parts()]
        pieces += step.follow(asked)
    rows = (joined := _joined(pieces)).schemata
    # A schema that is listed twice would weigh double in the figures. Samples keep their own rows.
    distinct = joined.only(rows[~(rows.duplicated(["generation", "schema"]) & (rows.source == "all"))])
    return distinct, pd.DataFrame(parts, columns=["generation", *inheritance.Part._fields])


def sizes(run: StoredRun, only: int | None, judged_as: Scheme | None = None) -> pd.DataFrame:
    """The prediction of each next mean size, and the causes of the change."""
    scheme, rows = judged_as or run.scheme, []
    for now, after in generation_pairs(run, only, judged_as):
        pool, mean_size, reason = pool_of(now, scheme), now.population.sizes.mean(), why_unmodelled(run, scheme)
        expected, causes = MeanSize(np.nan, np.nan), Growth(selected_size(pool) - mean_size, np.nan, np.nan)
        try:
            if reason is None:
                pool = pool if scheme.breeding.has_fast_theory else pool.merged()
                expected = next_size(pool, scheme.breeding.mix)
                causes = growth(pool, scheme.breeding.mix, expected.mean)
        except NoTheory as error:
            reason = str(error)
        observed = {"generation": now.number, "mean_size": mean_size, "next_mean_size": after.population.sizes.mean()}
        predicted = {
            "expected": expected.mean,
            "variance": expected.variance,
            "bred": pool.bred,
            "reason": reason or "",
        }
        reach = scheme.breeding.reach(now.population) / pool.size
        rows.append(observed | predicted | causes._asdict() | {"reach": reach, "draws": now.draws})
        rows[-1]["replacement"] = np.nan if reason and (run.has_litters or not run.has_plan) else 0.0
    return pd.DataFrame(rows)
