"""The outlook of a stored run's generations, beside what their children then scored."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.predictions.expectations import next_generation, rejudged_generation
from gpexp.analysis.stored_problem import behaviour_of, problem_of, scores_as_parents, why_unscored
from gpexp.births import Stage
from gpexp.common.arrays import Floats
from gpexp.common.scores import gain, merit
from gpexp.common.streams import Purpose
from gpexp.errors import NoTheory
from gpexp.evolution.loop import Generation
from gpexp.evolution.outlook import Chance, Fitnesses, fitnesses, mixed
from gpexp.evolution.scheme import Scheme
from gpexp.schemata.like import Like
from gpexp.store.reader import StoredRun
from gpexp.store.summary import finite_mean
from gpexp.theory.behaviour.budget import FULL, QUICK, Effort
from gpexp.theory.behaviour.terms import exact_term
from gpexp.theory.next_generation import NextGeneration

CHANCES = ("improves", "solves", "neutral")
INTERVALS = [f"{name}_{end}" for name in ("expected_fitness", *CHANCES) for end in ("low", "high")]
FIGURES = ["expected_fitness", *CHANCES, "estimated", *INTERVALS]
BUDGET, OVERHEAD = 2_000_000, 20_000
"""What a report spends on a run's outlook, and what each generation costs beside its nodes. See `in_budget`."""


class Outlook(NamedTuple):
    run: StoredRun
    generation: Generation
    step: NextGeneration
    scores: Floats
    """The generation's own, on the cases that its children get."""
    parts: Sequence[Fitnesses]

    @classmethod
    def of(cls, run: StoredRun, generation: Generation, effort: Effort, scheme: Scheme | None = None) -> "Outlook":
        """Or a NoTheory error."""
        scheme = scheme or run.scheme
        if reason := why_unscored(run) or scheme.breeding.unmodelled:
            raise NoTheory(reason)
        if np.isnan(generation.p).any():
            raise NoTheory("no parent was selected from this generation")
        step = next_generation(run, generation, scheme)
        cases = problem_of(run).in_generation(run.settings.seed, run.number, generation.number + 1)
        parts = list(fitnesses(step, cases, run.floor, effort))
        return cls(run, generation, step, scores_as_parents(run, generation), parts)

    def beats_best(self, scores: Floats) -> np.ndarray:
        goal = self.run.settings.goal
        return gain(merit(scores, goal), np.fmax.reduce(merit(self.scores, goal)), self.run.floor) > 0

    def ranks(self, scores: Floats) -> Floats:
        """The share of the generation that each score beats, with half of its ties."""
        own, theirs = (
            np.nan_to_num(merit(each, self.run.settings.goal), nan=-np.inf) for each in (scores, self.scores)
        )
        theirs = np.sort(theirs)
        return (theirs.searchsorted(own) + theirs.searchsorted(own, "right")) / (2 * len(theirs))

    def chances(self, parts: Sequence[Fitnesses]) -> dict[str, Chance]:
        """For a child of these operators, in the proportions of their rates."""
        by_part = {
            "improves": [each.chance_of(self.beats_best(each.scores)) for each in parts],
            "solves": [each.chance_of(self.run.settings.is_solved_by(each.scores)) for each in parts],
            "neutral": [each.chance(each.neutral) for each in parts],
        }
        found = {name: mixed(parts, chances, self.generation.draws) for name, chances in by_part.items()}
        return found | ({"solves": Chance(np.nan, np.nan, np.nan)} if self.run.settings.target is None else {})

    @np.errstate(all="ignore")
    def figures(self, parts: Sequence[Fitnesses]) -> dict[str, Any]:
        """A row with the FIGURES."""
        row: dict[str, Any] = {"generation": self.generation.number}
        for name, chance in self.chances(parts).items():
            row |= {name: chance.stated, f"{name}_low": chance.low, f"{name}_high": chance.high}
        scores = np.concatenate([each.scores for each in parts])
        weights = np.concatenate([each.rate * each.chances for each in parts]) / sum(each.rate for each in parts)
        mean, draws = finite_mean(scores, weights), self.generation.draws
        variance = 4 * finite_mean((scores - mean) ** 2, weights) / draws if draws else 0.0
        for each in (each for each in parts if each.samples):
            spread = finite_mean((each.scores - finite_mean(each.scores, each.chances)) ** 2, each.chances)
            variance += (each.rate / sum(part.rate for part in parts)) ** 2 * spread / each.samples
        ends = mean + np.array([-1.96, 1.96]) * np.sqrt(variance)
        row["expected_fitness_low"], row["expected_fitness_high"] = ends.clip(np.nanmin(scores), np.nanmax(scores))
        return row | {"expected_fitness": mean, "estimated": bool(draws or any(each.samples for each in parts))}


def label_of(part: Fitnesses) -> str:
    return part.operator.label if part.operator else "copy"


def outlooks(run: StoredRun, only: int | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each generation; and one for each of its operators."""
    whole, by_operator = [], []
    for each in run.generations(None if only is None else [only]) if not why_unscored(run) else ():
        try:
            outlook = Outlook.of(run, each, FULL)
        except NoTheory as error:
            whole.append({"generation": each.number, "reason": str(error)})
            continue
        whole.append(outlook.figures(outlook.parts) | {"reason": ""})
        by_operator += [
            outlook.figures([part]) | {"operator": label_of(part), "rate": part.rate} for part in outlook.parts
        ]
    whole = whole or [{"generation": number, "reason": why_unscored(run)} for number in run.numbers]
    return (
        pd.DataFrame(whole, columns=["generation", *FIGURES, "reason"]).astype(_TYPES),
        pd.DataFrame(by_operator, columns=["generation", "operator", "rate", *FIGURES]).astype(_TYPES),
    )


_TYPES = dict.fromkeys(FIGURES, "float64") | {"estimated": "boolean"}


def distributions(run: StoredRun, only: int | None) -> Iterator[pd.DataFrame]:
    """For each generation, every score that a child can have, with its chance."""
    for each in run.generations(None if only is None else [only]) if not why_unscored(run) else ():
        with contextlib.suppress(NoTheory):
            parts = Outlook.of(run, each, FULL).parts
            rows = pd.concat(
                pd.DataFrame({"fitness": part.scores, "chance": part.rate * part.chances}) for part in parts
            )
            rows = rows.groupby("fitness", as_index=False, dropna=False).sum()
            yield rows.assign(generation=each.number, estimated=bool(each.draws or any(part.samples for part in parts)))


def in_budget(run: StoredRun) -> list[int]:
    """The generations whose outlook a report takes.

    One costs the OVERHEAD, plus its nodes or those of QUICK's children if that is more, times the words of a behaviour.
    Each generation adds an even share of the BUDGET. No choice depends on what came later, so the tests stay sound.
    """
    if why_unscored(run):
        return []
    behaviour = behaviour_of(run)
    nodes = run.nodes.to_numpy()
    costs = OVERHEAD + np.maximum(nodes * behaviour.width, nodes * QUICK.samples / run.settings.population)
    chosen, credit = [], min(costs[0], BUDGET)
    for number, cost in enumerate(costs):
        if cost <= credit:
            chosen.append(number)
            credit -= cost
        credit += BUDGET / max(run.settings.generations, 1)
    return chosen


class Trial(NamedTuple):
    """The total of one measure, from 0 to 1, over a generation's bred children."""

    measure: str
    observed: float
    expected: float
    variance: float
    """It includes that of any estimate."""
    before: float
    """The total that copies of the generation itself would have."""
    children: int
    impossible: bool = False


def followed(run: StoredRun, only: int | None, scheme: Scheme | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For the generations `in_budget`: the FIGURES, and the `Trial`s of those that had children."""
    figures, trials, numbers = [], [], in_budget(run)
    for now, after in _with_next(run, numbers):
        with contextlib.suppress(NoTheory):
            outlook = Outlook.of(run, rejudged_generation(run, now, scheme) if scheme else now, QUICK, scheme)
            figures.append(outlook.figures(outlook.parts))
            if after is not None and (scheme or run.scheme).rule.independent:
                trials += [(now.number, *each) for each in _trials(outlook, after)]
    return (
        pd.DataFrame(figures, columns=["generation", *FIGURES]).astype(_TYPES),
        pd.DataFrame(trials, columns=["generation", *Trial._fields]),
    )


def _with_next(run: StoredRun, numbers: Collection[int]) -> Iterator[tuple[Generation, Generation | None]]:
    wanted = run.generations({*numbers, *(number + 1 for number in numbers)})
    return ((now, after) for now, after in pairwise(chain(wanted, [None])) if now and now.number in numbers)


def _trials(outlook: Outlook, after: Generation) -> Iterator[Trial]:
    assert after.children is not None
    (births, _, scores, *_), parts, draws = after.children, outlook.parts, outlook.generation.draws
    bred = births.operator != Stage.ELITE
    scores, count, is_exact = scores[bred], int(bred.sum()), not draws and not any(each.samples for each in parts)

    def trial(measure: str, observed: float, before: float, means: Sequence[float], squares: Sequence[float]) -> Trial:
        rates = np.array([each.rate for each in parts])
        mean, variances = rates @ means, np.array(squares) - np.square(means)
        variance = max(rates @ squares - mean**2, 0)
        of_samples = sum(
            each.rate**2 * own / each.samples for each, own in zip(parts, variances, strict=True) if each.samples
        )
        of_estimate = of_samples + (4 * variance / draws if draws else 0)
        return Trial(measure, observed, count * mean, count * variance + count**2 * of_estimate, count * before, count)

    possible = np.concatenate([each.scores for each in parts])
    ranks = [[float(each.chances @ outlook.ranks(each.scores) ** power) for each in parts] for power in (1, 2)]
    impossible = is_exact and not np.isin(scores[~np.isnan(scores)], possible).all()
    yield trial("rank", outlook.ranks(scores).sum(), 0.5, *ranks)._replace(impossible=impossible)
    neutral = [each.neutral for each in parts]
    same = gain(scores, outlook.scores[births.parent[bred]], outlook.run.floor) == 0
    yield trial("neutral", same.sum(), 1, neutral, neutral)
    improves = [each.chances @ outlook.beats_best(each.scores) for each in parts]
    # An estimate of a rare event says too little of its own error.
    yield trial(
        "improves" if is_exact else "improves, untested", outlook.beats_best(scores).sum(), 0, improves, improves
    )
    if is_exact and after.litter is None:
        yield from _of_sampled_behaviour(
            outlook, replace(after, population=after.population.take(np.flatnonzero(bred)))
        )


def _of_sampled_behaviour(outlook: Outlook, children: Generation) -> Iterator[Trial]:
    """The matches of a phenotypic schema: whatever computes the same as one program, drawn uniformly."""
    run, now, step, count = outlook.run, outlook.generation, outlook.step, len(children.population)
    behaviour = behaviour_of(run)
    drawn = run.stream(now.number, Purpose.SAMPLED_BEHAVIOUR).integers(len(now.scores), size=1)
    schema = Like.of(now.population.take(drawn), behaviour)
    with contextlib.suppress(NoTheory):
        terms = (rate * exact_term(schema, each, step.source, QUICK.steps)[0] for rate, each in step.with_copying)
        alpha, before = min(sum(terms), 1), schema.members(now.population).mean()
        observed = schema.members(children.population).sum() if count else 0
        yield Trial("behaviour", observed, count * alpha, count * alpha * (1 - alpha), count * before, count)
