"""The checkable claims of McPhee and Poli (2001)."""

import numpy as np
import pandas as pd

from gpexp.analysis import infinite_population
from gpexp.analysis.paper.claims import UNDECIDED, Claim, Outcome, by_run, claim, if_larger, if_true, mean_interval
from gpexp.analysis.results import Results
from gpexp.store.manifest import Variant

ON_INC_IGNORE: list[Claim[pd.DataFrame]] = []
"""Each takes the generations table of one variant."""
ON_ONE_THEN_ZEROS: list[Claim[pd.DataFrame]] = []
"""Each takes the table from `one_then_zeros_course`."""
ON_FLAT: list[Claim[Results]] = []


@claim(ON_INC_IGNORE, "1.2", "On INC-IGNORE, bloat starts when a solution is found.")
def starts_when_solved(table: pd.DataFrame) -> Outcome:
    """Mean size grows over three times as fast in the 30 generations after the first solution as before it."""
    sizes, errors = by_run(table, "mean_size"), by_run(table, "best_fitness")
    solved = (errors == 0).idxmax()[(errors[:-30] == 0).any()]
    if solved.empty:
        return UNDECIDED, "No run is solved 30 generations before its end."
    at_solution = pd.Series({run: sizes[run][when] for run, when in solved.items()})
    before = (at_solution - sizes.loc[0]) / solved
    after = (pd.Series({run: sizes[run][when + 30] for run, when in solved.items()}) - at_solution) / 30
    status, test = if_larger(after, 3 * before)
    return status, (
        f"{len(solved)} of {sizes.shape[1]} runs are solved, at median generation {solved.median():g} and mean size "
        f"{at_solution.median():,.0f}. Median growth is {before.median():.1f} nodes a generation before, and "
        f"{after.median():.1f} after ({test})."
    )


@claim(ON_INC_IGNORE, "1.2", "After some hundreds of generations, its growth turns erratic.")
def turns_erratic(table: pd.DataFrame) -> Outcome:
    """Mean size falls in more of the 25-generation spans after generation 500 than of those from 50 to 300."""
    falls = by_run(table, "mean_size")[::25].diff() < 0
    if falls.index[-1] < 600:
        return UNDECIDED, f"The runs end at generation {table.generation.max()}."
    early, late = falls.loc[75:300].mean(), falls.loc[525:].mean()
    status, test = if_larger(late, early)
    return status, f"It falls in {early.mean():.0%} of the early spans and {late.mean():.0%} of the late ones ({test})."


def one_then_zeros_course(variant: Variant) -> pd.DataFrame:
    """The infinite population, by generation."""
    rows = [
        (state.mean_size, state.mean_fitness, state.lengths[2], state.fit[2], state.lengths[2] - state.fit[2])
        for state in infinite_population.states(variant, infinite_population.horizon(variant))
        if state.fit is not None
    ]
    return pd.DataFrame(rows, columns=["mean_size", "fit", "length 2", "10", "00"]).rename_axis("generation")


@claim(ON_ONE_THEN_ZEROS, "4.3", "On one-then-zeros, mean length is flat at first and then grows steadily.")
def flat_start(course: pd.DataFrame) -> Outcome:
    """In the infinite population it does not move for two generations, and then rises in each up to 75."""
    size = course.mean_size[:76]
    status = if_true(np.allclose(size[:3], size[0]) and (size.diff()[3:] > 0).all())
    return status, "Mean length is " + ", ".join(f"{size[t]:.3f} at generation {t}" for t in (0, 2, 10, 75)) + "."


@claim(ON_ONE_THEN_ZEROS, "4.3", "The share of fit programs dips in the first few generations, then rises.")
def dip(course: pd.DataFrame) -> Outcome:
    """Its least value comes within 10 generations, and it rises in each after that up to 75."""
    fit = course.fit[:76]
    lowest = fit.idxmin()
    status = if_true(0 < lowest <= 10 and (fit.diff()[lowest + 1 :] > 0).all())
    return status, f"It falls from {fit[0]:g} to {fit[lowest]:.3f} at generation {lowest}, and is {fit[75]:.3f} at 75."


@claim(ON_ONE_THEN_ZEROS, "4.3", "The unfit 00 drops sharply for a few generations, and slowly after that.")
def course_of_00(course: pd.DataFrame) -> Outcome:
    """Its share falls at least five times as fast over generations 1 to 4 as over 4 to 24."""
    early, late = (course["00"][1] - course["00"][4]) / 3, (course["00"][4] - course["00"][24]) / 20
    return if_true(early >= 5 * late > 0), f"It loses {early:.4f} a generation at first, and {late:.4f} later."


@claim(ON_ONE_THEN_ZEROS, "4.3", "The fit 10 rises for several generations, then falls until it nearly equals 00.")
def course_of_10(course: pd.DataFrame) -> Outcome:
    """Its share peaks between generations 3 and 15, and is within 25% of that of 00 by generation 75."""
    peak, ratio = course["10"].idxmax(), course["10"][1:] / course["00"][1:]
    return if_true(3 <= peak <= 15 and 0.8 <= ratio[75] <= 1.25), (
        f"It peaks at {course['10'][peak]:.3f} in generation {peak}, {ratio[peak]:.1f} times the share of 00. "
        f"At generation 75 the ratio is {ratio[75]:.2f}."
    )


def _final_sizes(results: Results, name: str) -> tuple[pd.Series, pd.Series]:
    """Each run's last mean size, and the infinite population's mean size by generation."""
    variant = next(variant for variant in results.variants if variant.name == name)
    runs = by_run(results.table("generations", variant=name), "mean_size").iloc[-1]
    return runs, infinite_population.iterate(variant)[0].mean_size


@claim(ON_FLAT, "3", "A flat landscape does not bloat.")
def no_bloat(results: Results) -> Outcome:
    """The infinite population's mean length never moves. Finite runs drift, and are shown beside it."""
    runs, exact = _final_sizes(results, "flat")
    return if_true(np.allclose(exact, exact[0], rtol=1e-9)), (
        f"Mean length goes from {exact[0]:g} to {exact.iloc[-1]:.6f} in {len(exact) - 1} generations. "
        "Runs end at {:.2f} (95% interval {:.2f} to {:.2f}).".format(*mean_interval(runs))
    )


@claim(ON_FLAT, "3", "On a flat landscape, standard crossover heavily oversamples short programs.")
def oversampling(results: Results) -> Outcome:
    """In the runs' last generation, a given program of length 2 is over ten times as common as one of length 10."""
    last = results.table("hyperspaces", variant="flat", generation=results.variants[0].settings.generations)
    counts = last.pivot_table("count", "length", "run", fill_value=0).reindex([2, 10], fill_value=0)
    short, long = counts.loc[2] / 2, counts.loc[10] / 2**9
    status, test = if_larger(short, 10 * long)
    return status, f"It is {short.sum() / long.sum():.0f} times as common ({test})."


@claim(ON_FLAT, "5", "A glitch on a single program is enough to drive the mean size.")
def one_glitch(results: Results) -> Outcome:
    """With 00 unfit, the infinite population's mean length rises in every generation after the first."""
    (runs, exact), (control, _) = _final_sizes(results, "hole at 00"), _final_sizes(results, "no hole")
    return if_true((exact.diff()[2:] > 0).all()), (
        f"It goes from {exact[0]:g} to {exact.iloc[-1]:.3f} in {len(exact) - 1} generations. Runs end at "
        f"{runs.mean():.2f}, against {control.mean():.2f} with no glitch ({if_larger(runs, control)[1]})."
    )
