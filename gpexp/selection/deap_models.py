"""Exact models of DEAP's own selections and of our drop-ins, each as a `Usage` describes it."""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from gpexp.adapters.gplearn.usages import TOURNAMENT
from gpexp.arrays import Floats, Ints
from gpexp.errors import InputError, NoTheory
from gpexp.options import validated
from gpexp.selection import SELECTIONS
from gpexp.selection.base import Candidates, Chances, Selection
from gpexp.selection.ceiling import Ceiling
from gpexp.selection.double_tournament import DoubleTournament
from gpexp.selection.epsilon_lexicase import FixedEpsilonLexicase
from gpexp.selection.tournament import Tournament
from gpexp.settings import Settings
from gpexp.usage import Usage

_IN_A_STUDY = {
    "selTournament": ("tournament", {"tournament_size": "tournsize"}),
    "selDoubleTournament": (
        "double-tournament",
        {"tournament_size": "fitness_size", "size_pressure": "parsimony_size"},
    ),
    TOURNAMENT: ("tournament", {"tournament_size": "tournament_size"}),
    "selLexicase": ("lexicase", {}),
    "selAutomaticEpsilonLexicase": ("epsilon-lexicase", {}),
    "rank_selection": ("rank", {"rank_pressure": "pressure"}),
    "truncation_selection": ("truncation", {"truncation_share": "share"}),
}
"""The scheme that a function is, and the function's option behind each of that scheme's keys."""


class SizeFirst(DoubleTournament):
    """`selDoubleTournament` without `fitness_first`: the entrants of a tournament have each won one on size."""

    def weigh(self, strengths: Floats, candidates: Candidates) -> Floats:
        entrants = self.by_size(candidates.counts / candidates.counts.sum(), candidates)
        return Tournament.weigh(self, strengths, candidates._replace(counts=entrants))


class Roulette(Selection):
    """`selRoulette` goes by the first value itself, even where that is an error to be minimised."""

    def chances(self, candidates: Candidates, rng: np.random.Generator) -> Chances:
        order = np.argsort(-candidates.merits, kind="stable")
        return Chances.exact(_roulette(candidates.scores * candidates.counts, order))


def _roulette(values: Floats, best_first: Ints) -> Floats:
    """A draw takes the first program whose running sum passes it. Negative values can hold that sum back."""
    if not 0 < (total := values.sum()) < np.inf:
        raise NoTheory(f"selRoulette needs a total fitness above 0, and it is {total:g}")
    p = np.empty(len(values))
    p[best_first] = np.diff(np.maximum.accumulate(np.cumsum(values[best_first] / total).clip(0, 1)), prepend=0)
    return p / p.sum() if (values < 0).any() else values / total


def study_keys(usage: Usage) -> dict[str, object] | None:
    """A selection in a study's keys, if it is one of those schemes."""
    options = dict(usage.options)
    if usage.name == "selRandom":
        return {"selection": "tournament", "tournament_size": 1}
    if usage.name not in _IN_A_STUDY or not options.get("fitness_first", True):
        return None
    name, keys = _IN_A_STUDY[usage.name]
    return {"selection": name} | {key: options[option] for key, option in keys.items()}


@lru_cache(16)
def selection_of(usage: Usage) -> Selection | None:
    """None unless it draws each parent independently."""
    options = dict(usage.options)
    if keys := study_keys(usage):
        return SELECTIONS.built(str(keys["selection"]), keys)
    if usage.name == "selDoubleTournament":
        return validated(
            SizeFirst, {"tournament_size": options["fitness_size"], "size_pressure": options["parsimony_size"]}
        )
    if usage.name == "selEpsilonLexicase":
        return validated(FixedEpsilonLexicase, options)
    if usage.name == "ceiling_selection":
        settings = validated(
            Settings, {"max_mean_size": options["max_mean_size"], "tournament_size": options["tournsize"]}
        )
        return Ceiling(
            selection=Tournament(tournament_size=settings.tournament_size),
            max_mean_size=float(options["max_mean_size"]),
            expected_size=lambda each, p: float((p * each.sizes).sum()),  # `@` rounds in the processor's own way.
        )
    return Roulette() if usage.name == "selRoulette" else None


def candidates_of(weighted: Floats, sizes: Ints) -> Candidates:
    """DEAP compares weighted values, objective by objective. A fitness with a NaN ranks below everything."""
    if weighted.shape[1] == 1:
        ranks = weighted[:, 0]
    else:
        ranks = np.unique(weighted, axis=0, return_inverse=True)[1].ravel().astype(float)
        ranks[np.isnan(weighted).any(axis=1)] = np.nan
    return Candidates(ranks, sizes, np.ones(len(ranks), np.int64), "max")


class Draws(NamedTuple):
    """The distribution of what a selection gives. For any value x of programs, the total over those chosen has the mean
    `count` × E_p[x], and the variance `spread` × Var_p[x].
    """

    p: Floats
    spread: float
    estimated_from: int = 0
    """The number of draws behind p; 0 if it is exact."""


def draws_of(
    usage: Usage, weighted: Floats, weights: Floats, sizes: Ints, count: int, pairs: int, rng: np.random.Generator
) -> Draws:
    """For a call that chose `count`, among them `pairs` pairs without replacement; or a NoTheory error."""
    size = len(sizes)
    if usage.unmodelled:
        raise NoTheory(usage.without_model)
    if usage.name in ("varOr", "selRandom"):
        return Draws(np.full(size, 1 / size), count - 2 * pairs / max(size - 1, 1))
    if usage.name.startswith("sel") and np.isnan(weighted).any():
        raise NoTheory("some scores are NaN, which DEAP does not rank in any set way")
    if usage.name == TOURNAMENT:  # NumPy's argmin and argmax take a NaN first.
        weighted = np.unique(weighted, return_inverse=True)[1].reshape(-1, 1).astype(float)
    candidates = candidates_of(weighted, sizes)
    best_first = partial(np.argsort, -candidates.scores, kind="stable")
    if usage.name == "selBest":
        return Draws(np.bincount(best_first()[:count], minlength=size) / count, 0)
    with np.errstate(all="ignore"):
        values = weighted / weights
    if usage.name == "selRoulette":
        return Draws(_roulette(values[:, 0], best_first()), count)
    try:
        selection = selection_of(usage)
    except InputError as error:
        raise NoTheory(f"{usage} has no model: {error}") from None
    assert selection is not None
    if selection.needs_cases:
        if not np.isfinite(values).all() and (usage.name != "selLexicase" or np.isnan(values).any()):
            raise NoTheory(f"{usage.name} is modelled only for finite errors")
        candidates = candidates._replace(errors=np.where(weights > 0, -values, values))
    chances = selection.chances(candidates, rng)
    return Draws(chances.p, count, chances.draws)
