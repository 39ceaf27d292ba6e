"""Infinite populations of linear programs under standard crossover on nodes, iterated exactly.

Length is never capped. Each generation drops a tail of the longest programs that holds less than `NEGLIGIBLE` of
the population, and adds it to `lost_mass`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Floats
from gpexp.common.scores import Goal
from gpexp.errors import InputError
from gpexp.programs.trees import Trees
from gpexp.theory.size_theorems import convolve, theorem_4, theorem_5

NEGLIGIBLE = 1e-14
MAX_LENGTH = 5_000_000


@dataclass(frozen=True, eq=False)
class FirstLengths:
    """Generation 0: given programs in given shares or, without them, uniformly random symbols."""

    lengths: Floats
    programs: Trees | None = None
    shares: Floats = field(default_factory=lambda: np.empty(0))


class Process(NamedTuple):
    """How one generation follows from another."""

    select: Callable[[Floats, Floats], Floats]
    """From the scores and the shares of some classes, the chance that a parent is of each."""
    goal: Goal | None
    p_crossover: float
    p_copy: float


class LengthState(NamedTuple):
    """One generation. Distributions are indexed by length."""

    lengths: Floats
    mean_fitness: float
    lost_mass: float
    fit: Floats | None = None
    """One-then-zeros only: the share of the fit program of each length."""

    @property
    def mean_size(self) -> float:
        # Not `@`: a threaded dot product crawls on a busy machine.
        return float((np.arange(len(self.lengths)) * self.lengths).sum())


def one_then_zeros(lengths: Floats, fit: Floats, process: Process) -> Iterator[LengthState]:
    """Theorems 4 and 5, without end."""
    lost = 0.0
    while True:
        yield LengthState(lengths, float(fit.sum()), lost, fit)
        # Selection is proportionate, so it is asked only when it has to say that nothing is fit.
        p = fit / fit.sum() if fit.any() else process.select(np.ones(len(fit)), fit)
        lengths, fit = (with_copies(theorem(p), p, process) for theorem in (theorem_4, theorem_5))
        keep, dropped = tail_start(lengths, NEGLIGIBLE)
        lengths, fit, lost = lengths[:keep], fit[:keep], lost + dropped


def glitched_lengths(lengths: Floats, glitches: Mapping[int, float], process: Process) -> Iterator[LengthState]:
    """A landscape of fitness 1 but for the lengths in `glitches`, without end."""
    lost = 0.0
    while True:
        scores = length_scores(len(lengths), glitches)
        yield LengthState(lengths, float(np.average(scores, weights=lengths)), lost)
        p = process.select(scores, lengths)
        # Selection can raise a spike from any share above 0, so the rarest one sets the precision.
        rarest = rarest_spike(p, glitches, process)
        lengths = with_copies(theorem_4(p, convolve if rarest > 1e-8 else np.convolve), p, process)
        keep, dropped = tail_start(lengths, NEGLIGIBLE * rarest)
        lengths, lost = lengths[:keep], lost + dropped


def length_scores(count: int, glitches: Mapping[int, float]) -> Floats:
    scores = np.ones(count)
    for length, score in glitches.items():
        scores[length : length + 1] = score
    return scores


def is_spike(score: float, process: Process) -> bool:
    return score < 1 if process.goal == "min" else score > 1


def rarest_spike(p: Floats, glitches: Mapping[int, float], process: Process) -> float:
    """The least share among the lengths that score better than the rest; 1 if there is none."""
    return min((p[n : n + 1].sum() for n, score in glitches.items() if is_spike(score, process)), default=1.0)


def tail_start(lengths: Floats, mass: float) -> tuple[int, float]:
    """Where the longest tail that holds at most `mass` starts, and what it holds."""
    tails = np.cumsum(lengths[::-1])
    count = int(np.searchsorted(tails, mass, side="right"))
    if len(lengths) - count > MAX_LENGTH:
        raise InputError(f"programs outgrow the model's limit of {MAX_LENGTH:,} nodes; iterate fewer generations")
    return len(lengths) - count, float(tails[count - 1]) if count else 0.0


def with_copies(crossed: Floats, p: Floats, process: Process) -> Floats:
    crossed *= process.p_crossover
    crossed[: len(p)] += process.p_copy * p
    return crossed
