"""The checkable claims of McPhee and Poli (2001)."""

import numpy as np
import pandas as pd

from gpexp.analysis.infinite import infinite_population, length_equations
from gpexp.analysis.paper.claims import Claim, MeanOfTen, Outcome, claim
from gpexp.analysis.paper.search import Trial
from gpexp.common.arrays import Floats
from gpexp.store.manifest import Variant

ON_INC_IGNORE: list[Claim[Trial]] = []
ON_LONG_RUNS: list[Claim[pd.Series]] = []
"""The claims whose checks take one run's mean size by generation."""
ON_ONE_THEN_ZEROS: list[Claim[pd.DataFrame]] = []
"""The claims whose checks take the table from `one_then_zeros_course`."""
ON_FLAT: list[Claim[Variant]] = []
ON_GLITCH: list[Claim[Variant]] = []


def bend(sizes: Floats) -> int:
    """The generation at which two straight lines, joined there, fit the sizes best."""
    time = np.arange(len(sizes))

    def misfit(joint: int) -> float:
        lines = np.column_stack([np.ones(len(time)), time, np.maximum(time - joint, 0)])
        slopes = np.linalg.lstsq(lines, sizes)[0]
        return float(np.square(lines @ slopes - sizes).sum()) if slopes[2] > 0 else np.inf

    return min(range(1, len(sizes) - 1), key=misfit)


@claim(
    ON_INC_IGNORE,
    "observation",
    "1.2",
    "On INC-IGNORE, bloat starts when a solution is found.",
    MeanOfTen("It does in {} runs.", least=0.6, form="share"),
)
def starts_when_solved(trial: Trial) -> bool:
    """In most runs, mean size over 100 generations bends upwards within 10 generations of the first solution. The bend
    is where two straight lines, joined there, fit best."""
    generations = trial.generations()
    solved = [each.number for each in generations if each.scores.min() == 0]
    return (
        bool(solved) and abs(bend(np.array([each.population.sizes.mean() for each in generations])) - solved[0]) <= 10
    )


@claim(
    ON_LONG_RUNS,
    "observation",
    "1.2",
    "After some hundreds of generations, growth on INC-IGNORE turns erratic.",
    MeanOfTen("The share is higher by {}.", least=0.2),
)
def turns_erratic(sizes: pd.Series) -> float:
    """The share of 25-generation spans in which mean size falls is at least 0.2 higher after generation 500 than from
    50 to 300."""
    falls = sizes.iloc[::25].diff() < 0
    return falls.loc[525:].mean() - falls.loc[75:300].mean()


def one_then_zeros_course(variant: Variant) -> pd.DataFrame:
    """The infinite population, by generation."""
    rows = [
        (state.mean_size, state.mean_fitness, state.lengths[2], state.fit[2], state.lengths[2] - state.fit[2])
        for state in length_equations.states(variant, infinite_population.horizon(variant))
        if state.fit is not None
    ]
    return pd.DataFrame(rows, columns=["mean_size", "fit", "length 2", "10", "00"]).rename_axis("generation")


@claim(
    ON_ONE_THEN_ZEROS, "observation", "4.3", "On one-then-zeros, mean length is flat at first and then grows steadily."
)
def flat_start(course: pd.DataFrame) -> Outcome:
    """In the infinite population it does not move for two generations, and then rises in each up to 75, by
    when it has at least doubled."""
    size = course.mean_size[:76]
    is_true = np.allclose(size[:3], size[0]) and (size.diff()[3:] > 0).all() and size[75] >= 2 * size[0]
    return is_true, "Mean length is " + ", ".join(f"{size[t]:.3f} at generation {t}" for t in (0, 2, 10, 75)) + "."


@claim(
    ON_ONE_THEN_ZEROS, "observation", "4.3", "The share of fit programs dips in the first few generations, then rises."
)
def dip(course: pd.DataFrame) -> Outcome:
    """Its least value comes within 10 generations, and it rises in each after that up to 75."""
    fit = course.fit[:76]
    lowest = fit.idxmin()
    is_true = 0 < lowest <= 10 and (fit.diff()[lowest + 1 :] > 0).all()
    return is_true, f"It falls from {fit[0]:g} to {fit[lowest]:.3f} at generation {lowest}, and is {fit[75]:.3f} at 75."


@claim(
    ON_ONE_THEN_ZEROS, "observation", "4.3", "The unfit 00 drops sharply for a few generations, and slowly after that."
)
def course_of_00(course: pd.DataFrame) -> Outcome:
    """Its share falls at least five times as fast over generations 1 to 4 as over 4 to 24."""
    early, late = (course["00"][1] - course["00"][4]) / 3, (course["00"][4] - course["00"][24]) / 20
    return early >= 5 * late > 0, f"It loses {early:.4f} a generation at first, and {late:.4f} later."


@claim(
    ON_ONE_THEN_ZEROS,
    "observation",
    "4.3",
    "The fit 10 rises for several generations, then falls until it nearly equals 00.",
)
def course_of_10(course: pd.DataFrame) -> Outcome:
    """Its share peaks between generations 3 and 15, and is within 25% of that of 00 by generation 75."""
    peak, ratio = course["10"].idxmax(), course["10"][1:] / course["00"][1:]
    return 3 <= peak <= 15 and 0.8 <= ratio[75] <= 1.25, (
        f"It peaks at {course['10'][peak]:.3f} in generation {peak}, {ratio[peak]:.1f} times the share of 00. "
        f"At generation 75 the ratio is {ratio[75]:.2f}."
    )


def _mean_sizes(variant: Variant) -> tuple[pd.Series, str]:
    """The infinite population's mean size by generation, and its course in words."""
    sizes = infinite_population.iterate(variant)[0].mean_size
    return sizes, f"Mean length goes from {sizes[0]:g} to {sizes.iloc[-1]:.6f} in {len(sizes) - 1} generations."


@claim(ON_FLAT, "theorem", "3", "A flat landscape does not bloat.")
def no_bloat(variant: Variant) -> Outcome:
    """The infinite population's lengths are iterated by the schema theorem, and their mean never moves."""
    sizes, words = _mean_sizes(variant)
    return np.allclose(sizes, sizes[0], rtol=1e-9), words


@claim(ON_FLAT, "theorem", "3", "On a flat landscape, standard crossover heavily oversamples short programs.")
def oversampling(variant: Variant) -> Outcome:
    """From a start at length 10, a given program of length 2 ends over ten times as common as one of length 10."""
    *_, last = length_equations.states(variant, infinite_population.horizon(variant))
    ratio = (last.lengths[2] / 2) / (last.lengths[10] / 2**9)
    return ratio > 10, f"It is {ratio:.0f} times as common."


@claim(ON_GLITCH, "theorem", "5", "A glitch on a single program is enough to drive the mean size.")
def one_glitch(variant: Variant) -> Outcome:
    """With 00 unfit, the infinite population's mean length rises in every generation after the first."""
    sizes, words = _mean_sizes(variant)
    return (sizes.diff()[2:] > 1e-9).all(), words
