"""The shares of the leading hyperspaces in one run of each variant. A shape has one colour and letter throughout."""

from string import ascii_uppercase

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import first_runs, stacked
from gpexp.analysis.figures.shared.plots import PALETTE, REST, stack
from gpexp.analysis.figures.shared.trees import draw_shape, is_long_chain
from gpexp.analysis.stored_study import StoredStudy
from gpexp.analysis.tables.populations import shape_texts
from gpexp.store.reader import StoredRun

MOST_VARIANTS, SHAPES_EACH, LEAST_SHARE = 6, 6, 0.02


def gather(study: StoredStudy) -> pd.DataFrame:
    """The shares of the leading shapes, ranked from 0. The variants take turns to pick their commonest shapes."""
    runs = first_runs(study.stored)[:MOST_VARIANTS]
    tables = list(map(_leading, runs))
    turns = sorted(
        (place, index, text)
        for index, each in enumerate(tables)
        for place, text in enumerate(each.columns[:SHAPES_EACH])
    )
    chosen = list(dict.fromkeys(text for *_, text in turns))[: len(PALETTE)]
    return stacked(
        pd.DataFrame({"generation": run.numbers, "share": table[shape].to_numpy() if shape in table else 0.0}).assign(
            variant=run.variant.name, run=run.number, rank=rank, hyperspace=shape[0], length=shape[1]
        )
        for run, table in zip(runs, tables, strict=True)
        for rank, shape in enumerate(chosen)
    )


def _leading(run: StoredRun) -> pd.DataFrame:
    """By generation, the share of each shape that fills enough of the run, fullest first, under (text, length)."""
    stored = run.frame("hyperspaces")
    key = "shape" if "shape" in stored else "length"
    stored["share"] = stored["count"] / stored.groupby("generation")["count"].transform("sum")
    means = stored.groupby(key, sort=False).share.sum().sort_values(ascending=False, kind="stable") / len(run.numbers)
    kept = stored[stored[key].isin(means.index[means >= LEAST_SHARE / 10][:100])]
    if not (means >= LEAST_SHARE).any():
        return pd.DataFrame()
    table = kept.pivot(index="generation", columns=key, values="share").reindex(run.numbers).fillna(0.0)
    examples = kept.drop_duplicates(key).set_index(key, drop=False).loc[means.index[: table.shape[1]]]
    names = pd.MultiIndex.from_arrays([shape_texts(run, examples.reset_index(drop=True)), examples.length])
    return table[examples.index].set_axis(names, axis="columns")


@report_figure(
    title="The competition between hyperspaces",
    caption="A hyperspace is all the programs of one shape. A band's thickness is its share of one run, and the "
    "competition is over when one band fills the height.",
    notes=(("A dotted link stands for more nodes.", lambda data: any(map(is_long_chain, data.hyperspace.unique()))),),
    needs=f"a shape that holds {LEAST_SHARE:.0%} of a run's programs",
    gather=gather,
    most_variants=MOST_VARIANTS,
)
def hyperspaces(data: pd.DataFrame) -> Figure:
    groups, shapes = list(style.variants(data)), data.drop_duplicates("rank").sort_values("rank")
    columns = 2 if len(groups) == 4 else min(len(groups), 3)
    heights = [2.7] * -(-len(groups) // columns) + [1.05] * -(-len(shapes) // 6)
    figure = style.InlineFigure(figsize=(style.WIDTH, sum(heights) + 0.4), layout="constrained")
    cells = figure.add_gridspec(len(heights), 6, height_ratios=heights)
    looks = {rank: (ascii_uppercase[rank], PALETTE[rank]) for rank in shapes["rank"]}
    for index, (name, rows) in enumerate(groups):
        start = index % columns * 6 // columns
        ax = figure.add_subplot(cells[index // columns, start : start + 6 // columns])
        stack(ax, rows.pivot(index="generation", columns="rank", values="share"), looks, "share of the population")
        ax.set_title((f"{name}\n" if len(name) > 24 else f"{name}, " * bool(name)) + f"run {rows.run.iloc[0]}")
    for index, shape in enumerate(shapes.itertuples()):
        ax = figure.add_subplot(cells[heights.count(2.7) + index // 6, index % 6])
        draw_shape(ax, shape.hyperspace, PALETTE[shape.rank])
        ax.set_title(f"{ascii_uppercase[shape.rank]}: {shape.length:,} node{'s' * (shape.length > 1)}", size=8.5)
    if data.groupby(["variant", "generation"]).share.sum().min() < 1 - 1e-9:
        style.legend(figure, {"all other hyperspaces": Patch(color=REST)})
    return figure
