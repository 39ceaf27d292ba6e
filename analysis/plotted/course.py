"""How fitness, size and diversity change over the generations."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from gpexp.analysis.results import Results
from gpexp.analysis.statistics import bands
from gpexp.analysis.tables import shape_texts
from gpexp.scores import gain, merit
from gpexp.store.reader import StoredRun

SHAPES_SHOWN = 6


def stacked(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    kept = [frame for frame in frames if len(frame)]
    return pd.concat(kept, ignore_index=True) if kept else pd.DataFrame()


def first_runs(runs: Iterable[StoredRun]) -> list[StoredRun]:
    """The first stored run of each variant."""
    firsts: dict[str, StoredRun] = {}
    for run in runs:
        firsts.setdefault(run.variant.name, run)
    return list(firsts.values())


def logged(results: Results) -> pd.DataFrame:
    """The generations table without its census, which may be costly."""
    return stacked(run.frame("generations").assign(variant=run.variant.name, run=run.number) for run in results.stored)


def fitness(results: Results) -> pd.DataFrame:
    """A few huge errors can swamp a mean, as in regression. The median then takes its place."""
    table = logged(results)
    swamped = table.mean_fitness.abs().max() / 100 > max(table.median_fitness.abs().max(), 1)
    return bands(table, ["median_fitness" if swamped else "mean_fitness", "best_fitness", "test_fitness"])


def size(results: Results) -> pd.DataFrame:
    return bands(logged(results), ["mean_size", "mean_depth"])


def milestones(results: Results) -> pd.DataFrame:
    """For each run, the last generation to beat all earlier ones, and the one from which diversity stays collapsed.

    A gain by rounding does not count. Collapsed means that at most a tenth of the programs, or only one, are distinct.
    """
    rows = []
    for run in results.stored:
        table = run.frame("generations").set_index("generation")
        merits = merit(table.best_fitness.to_numpy(), run.settings.goal)
        improved = table.index[gain(merits, np.append(np.nan, np.fmax.accumulate(merits)[:-1]), run.floor) > 0]
        diverse = table.programs > (table.population / 10).clip(lower=1)
        collapsed = table.index[~diverse[::-1].cummax()[::-1]]
        rows.append(
            (
                run.variant.name,
                max(improved, default=table.index[0]),
                collapsed[0] if len(collapsed) else np.nan,
                run.log.last,
            )
        )
    return pd.DataFrame(rows, columns=["variant", "improved", "collapsed", "last"])


def diversity(results: Results) -> pd.DataFrame:
    """`estimated` marks a point to which an estimated census contributes."""
    table = results.table("generations")
    data = bands(table, ["programs", "hyperspaces", "schemata_log2"])
    estimated = table.groupby(["variant", "generation"]).schemata_log2_error.max().gt(0).rename("estimated")
    data = data.join(estimated, on=["variant", "generation"])
    return data.assign(estimated=data.estimated & (data.measure == "schemata_log2"))


def hyperspaces(results: Results) -> pd.DataFrame:
    """The share of each variant's first run in the hyperspaces that it fills most, ranked from 0."""
    frames = []
    for run in first_runs(results.stored):
        stored = run.frame("hyperspaces")
        key = "shape" if "shape" in stored else "length"
        top = stored.groupby(key, sort=False)["count"].sum().nlargest(SHAPES_SHOWN).index
        shares = stored.assign(share=stored["count"] / stored.groupby("generation")["count"].transform("sum"))
        for rank, shape in enumerate(top):
            own = shares[shares[key] == shape]
            share = own.set_index("generation").share.reindex(pd.Index(run.numbers, name="generation"), fill_value=0.0)
            labels = {"variant": run.variant.name, "run": run.number, "rank": rank}
            text = shape_texts(run, own[:1]).iloc[0]
            frames.append(share.reset_index().assign(**labels, hyperspace=text, length=own.length.iloc[0]))
    return stacked(frames)
