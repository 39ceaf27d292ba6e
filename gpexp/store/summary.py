"""The counts that are cheap enough to take while a run breeds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gpexp.common.arrays import Floats
from gpexp.common.scores import Goal, best_of, gain, median, top_score
from gpexp.evolution.loop import Generation
from gpexp.programs.distinct import Classes, distinct_shapes, distinct_trees
from gpexp.programs.notation.printing import text
from gpexp.programs.structure import recode
from gpexp.programs.trees import Trees
from gpexp.settings import Settings


def headroom(scores: Floats) -> float:
    """A power of two to divide by before summing, since the largest float is a common penalty."""
    return 2.0**128 if (np.abs(scores[np.isfinite(scores)]) > 1e250).any() else 1.0


def class_means(classes: Classes, scores: Floats) -> Floats:
    """The mean of the finite scores in each class; NaN where there is none."""
    finite, scale = np.isfinite(scores), headroom(scores)
    return mean_of(classes.total(np.where(finite, scores / scale, 0)), classes.total(finite), scale)


def mean_of(totals: np.ndarray, counts: np.ndarray, scale: float = 1.0) -> Floats:
    """The means of values that were divided by `scale`; NaN where there are none."""
    means = np.divide(totals, counts, out=np.full(len(totals), np.nan), where=counts > 0)
    largest = np.finfo(float).max / scale
    return means.clip(-largest, largest) * scale


def finite_mean(scores: Floats, weights: np.ndarray) -> float:
    """The weighted mean of the finite scores; NaN if there is none."""
    finite, scale = np.isfinite(scores), headroom(scores)
    total = (scores[finite] / scale * weights[finite]).sum(keepdims=True)
    return float(mean_of(total, weights[finite].sum(keepdims=True), scale)[0])


def _effective_parents(generation: Generation) -> float:
    """1 / Σp². Among the draws behind an estimate, each would otherwise count as a coincidence with itself."""
    same, draws = float(np.square(generation.p).sum()), generation.draws
    return 1 / max((draws * same - 1) / (draws - 1), 1 / len(generation.p)) if draws > 1 else 1 / same


def is_counted_apart(settings: Settings) -> bool:
    """Whether more programs are scored for a generation than it has."""
    return bool(settings.accept or settings.survivors != "children" or settings.tuning_rate)


def _effort(generation: Generation) -> tuple[int, int]:
    return generation.effort or (len(generation.population), len(generation.population.codes))


def summarise(generation: Generation, settings: Settings, recorded: bool) -> tuple[dict[str, float], dict[str, object]]:
    """A row of the `generations` table, and the columns of the generation's hyperspaces."""
    population, scores = generation.population, generation.scores
    ranked, shapes = np.sort(scores[~np.isnan(scores)]), distinct_shapes(population)
    examples = shapes.first
    counts = np.bincount(shapes.label)
    depths = population.heights_at(population.offsets[examples], population.sizes[examples])
    row: dict[str, Any] = {
        "generation": generation.number,
        "mean_fitness": finite_mean(scores, np.ones(len(scores))),
        "median_fitness": median(ranked),
        "best_fitness": top_score(scores, settings.goal),
        "distinct_fitnesses": int(np.count_nonzero(ranked[1:] != ranked[:-1])) + bool(len(ranked)),
        "nonfinite": int((~np.isfinite(scores)).sum()),
        "mean_size": len(population.codes) / len(population),
        "largest_size": int(population.sizes.max()),
        "mean_depth": depths @ counts / len(population),
        "programs": len(distinct_trees(population).first),
        "hyperspaces": len(examples),
        "population": len(population),
        "effective_parents": _effective_parents(generation),
        "test_fitness": np.nan if generation.test_score is None else generation.test_score,
        "control_failed": generation.control_failed,
        "selection_draws": generation.draws,
    }
    row |= {} if generation.full_score is None else {"full_fitness": generation.full_score}
    if is_counted_apart(settings):
        row["evaluations"], row["nodes_evaluated"] = _effort(generation)
    hyperspaces: dict[str, object] = {
        "length": population.sizes[examples],
        "count": counts,
        "mean_fitness": class_means(shapes, scores),
    }
    # A recorded run's symbols are found as it goes, so chains now do not mean chains later.
    if recorded or not population.symbols.linear:
        hyperspaces["shape"] = _shape_bytes(population.take(examples))
    return row, hyperspaces


def _shape_bytes(programs: Trees) -> pa.Array:
    """A byte for each node: the number of its signature."""
    place = programs.symbols.signature.astype(np.uint8)
    buffers = [None, pa.py_buffer(programs.offsets), pa.py_buffer(recode(programs.codes, place))]
    return pa.Array.from_buffers(pa.large_binary(), len(programs), buffers)


def is_better(one: tuple[float, int], other: tuple[float, int], goal: Goal | None, floor: float) -> bool:
    """Whether the first (score, size) beats the second. The smaller program wins a tie."""
    sign = -1 if goal == "min" else 1
    change = gain(sign * one[0], sign * other[0], floor)
    return bool(change > 0 or (change == 0 and one[1] < other[1]))


@dataclass
class RunSummary:
    """The row of the `runs` table, kept up to date as a run goes."""

    best_fitness: float | None = None
    best_program: str = ""
    best_size: int = 0
    test_fitness: float | None = None
    solved_generation: int | None = None
    evaluations: int = 0
    nodes_evaluated: int = 0
    floor: float | None = None
    """The run's `rounding_floor`."""

    def add(self, generation: Generation, settings: Settings) -> None:
        population, scores, self.floor = generation.population, generation.scores, generation.floor
        evaluations, nodes = _effort(generation)
        self.evaluations, self.nodes_evaluated = self.evaluations + evaluations, self.nodes_evaluated + nodes
        best = best_of(scores, population.sizes, settings.goal, self.floor)
        score, size = float(scores[best]), int(population.sizes[best])
        if generation.full_score is not None:  # A score on a sample may be luck.
            scores = np.array([score := generation.full_score])
        so_far = np.nan if self.best_fitness is None else self.best_fitness, self.best_size
        if is_better((score, size), so_far, settings.goal, self.floor):
            self.best_fitness, self.best_program, self.best_size = score, text(population, best), size
            self.test_fitness = generation.test_score
        if self.solved_generation is None and settings.is_solved_by(scores).any():
            self.solved_generation = generation.number
