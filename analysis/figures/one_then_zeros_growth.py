"""Figure 3 of the size paper: the growth of the infinite population on one-then-zeros, with the runs over it."""

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import INFINITE, RUNS, logged, stacked
from gpexp.analysis.figures.shared.sources import SIZE_PAPER
from gpexp.analysis.infinite import length_equations
from gpexp.analysis.infinite.infinite_population import iterate
from gpexp.analysis.statistics import bands
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.words import number

MOST_GENERATIONS, CURVES = 1_000, 7


def gather(study: StoredStudy) -> pd.DataFrame:
    """For the first variant: rows of `mean_size`, with the `infinite` population's; and its `share` by length."""
    variant = study.variants[0]
    last, table = variant.settings.generations, logged(study)
    is_modelled = variant.known_settings().get("problem") == "one-then-zeros" and not length_equations.objection(
        variant
    )
    if not is_modelled or not 0 < last <= MOST_GENERATIONS or (runs := table[table.variant == variant.name]).empty:
        return pd.DataFrame()
    step = max(last // CURVES, 1)
    course, lengths = iterate(variant, range(step, last + 1, step)[:CURVES], last=last)
    sizes = bands(runs, ["mean_size"])
    sizes["infinite"] = sizes.generation.map(course.set_index("generation").mean_size)
    return stacked([sizes, lengths[lengths.length <= max(1.5 * course.mean_size.max(), 10)].assign(measure="share")])


def finding(data: pd.DataFrame) -> str:
    sizes = data[data.measure == "mean_size"].sort_values("generation")
    first, last = sizes.iloc[0], sizes.iloc[-1]
    interval = f" (95% interval: {number(last.low)} to {number(last.high)})" * bool(last.runs > 1)
    runs = f"The mean of {last.runs:.0f} runs is" if last.runs > 1 else "The run reaches"
    return (
        f"In {last.generation:,} generations, the exact mean length of an infinite population goes from "
        f"{number(first.infinite)} to {number(last.infinite)}. {runs} {number(last['mean'])}{interval}."
    )


@report_figure(
    title="Growth on one-then-zeros",
    source=f"{SIZE_PAPER}, figure 3",
    caption="Both panels are exact for an infinite population, from the paper's Theorems 4 and 5. The runs are laid "
    "over the first. A finite run drifts from that curve, which is no failure of the theory.",
    needs=f"one-then-zeros under the paper's scheme, for at most {MOST_GENERATIONS:,} generations",
    gather=gather,
    finding=finding,
)
def one_then_zeros_growth(data: pd.DataFrame) -> Figure:
    figure, (growth, lengths) = style.grid(1, 2, 2.9)
    sizes, shares = data[data.measure == "mean_size"], data[data.measure == "share"]
    style.banded(
        growth, sizes, RUNS | {"label": "mean of the runs" + ", with its 95% interval" * style.has_bands(sizes)}
    )
    style.line(growth, sizes.generation, sizes.infinite, INFINITE | {"label": "infinite population"})
    style.over_generations(growth, "mean length (nodes)", from_zero=True)
    growth.set_title("(a) mean length")
    growth.legend(loc="upper left")
    for index, (generation, rows) in enumerate(shares.groupby("generation")):
        look = {"color": mpl.colormaps["viridis"](index / CURVES), "linestyle": style.DASHES[index % 3]}
        style.line(lengths, rows.length, rows.share, look | {"label": generation})
    lengths.set(xlabel="length (nodes)", ylabel="share of the population", title="(b) the distribution of lengths")
    if len(shares):
        lengths.legend(title="generation", ncols=2)
    return figure
