"""Program size: its distribution, its exact model, and the causes of its growth."""

from functools import lru_cache

import numpy as np
import pandas as pd

from gpexp.analysis import infinite
from gpexp.analysis.plotted.course import logged, stacked
from gpexp.analysis.results import Results
from gpexp.analysis.statistics import bands
from gpexp.errors import InputError
from gpexp.store.manifest import Variant
from gpexp.store.reader import StoredRun
from gpexp.theory.limiting import limiting_shares

BINS = 50
CAUSES = ["selection_effect", "operator_bias", "rejection", "drift"]


def _shown_generations(variant: Variant) -> list[int]:
    last = variant.settings.generations
    return sorted({0, min(last, max(last // 10, 1)), last // 2, last})


@lru_cache(1)
def models(results: Results) -> dict[str, tuple[pd.DataFrame, pd.DataFrame] | str]:
    """For each variant that has an infinite-population model: its course and lengths, or why it was not iterated."""
    found: dict[str, tuple[pd.DataFrame, pd.DataFrame] | str] = {}
    for variant in results.variants:
        if infinite.objection(variant) is None:
            last = max(infinite.horizon(variant), variant.settings.generations)
            title = results.title("iterating") if last > 500 else None
            try:
                found[variant.name] = infinite.iterate(variant, _shown_generations(variant), title, last)
            except InputError as error:
                found[variant.name] = str(error)
    return found


def _iterated(results: Results) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    return {name: model for name, model in models(results).items() if not isinstance(model, str)}


def _runs_of(results: Results, variant: Variant) -> list[StoredRun]:
    return [run for run in results.stored if run.variant is variant]


def _size_counts(run: StoredRun, only: int | None = None) -> pd.DataFrame:
    frames = run.frames("hyperspaces", only, ["generation", "length", "count"])
    return stacked(frame.groupby(["generation", "length"], as_index=False)["count"].sum() for frame in frames)


def _has_limit(variant: Variant) -> bool:
    """Whether sizes would settle on a known distribution, were the landscape flat."""
    settings = variant.settings
    plain = (settings.crossover, settings.crossover_points) == ("standard", "nodes") and settings.p_crossover > 0
    return (
        plain
        and not (settings.limited or settings.p_random_tree or settings.mutation_rate)
        and len(set(variant.symbols.arity)) == 2
        and not variant.symbols.typed
    )


def lengths(results: Results) -> pd.DataFrame:
    """The share of each size in a few generations: in the runs, the infinite population, and the flat limit.

    Wide ranges are binned, and `share` is then the mean over the possible sizes of a bin.
    """
    frames = []
    for variant in results.variants:
        if not (variant.symbols.linear or variant.settings.problem == "flat"):
            continue
        model, step = _iterated(results).get(variant.name), max(variant.symbols.widest, 1)
        for generation in _shown_generations(variant):
            counts = stacked(_size_counts(run, generation) for run in _runs_of(results, variant))
            if counts.empty:
                continue
            shares = {"runs": np.bincount(counts.length, counts["count"]) / counts["count"].sum()}
            top = max(int(np.searchsorted(np.cumsum(shares["runs"]), 0.99)) + 1, 10 * step)
            if model is not None:
                exact = model[1][model[1].generation == generation]
                shares["infinite population"] = np.bincount(exact.length, exact.share)
            if variant.settings.problem == "flat" and _has_limit(variant):
                means = np.average(counts.length, weights=counts["count"])
                shares["limit"] = limiting_shares(np.arange(2 * top), step, means)
            width = -(-top // (BINS * step))
            sizes = 1 + step * np.arange(-(-top // (width * step)) * width).reshape(-1, width)
            for source, share in shares.items():
                binned = np.pad(share, (0, sizes.max() + 1))[sizes].mean(axis=1)
                labels = {"variant": variant.name, "generation": generation, "source": source}
                frames.append(pd.DataFrame(labels | {"size": sizes.mean(axis=1), "share": binned}))
    return stacked(frames)


def infinite_curves(results: Results) -> pd.DataFrame:
    """The runs' means and bands, with the infinite population's value in `infinite`."""
    courses = [course for course, _ in _iterated(results).values()]
    if not courses:
        return pd.DataFrame()
    exact = stacked(courses).melt(["variant", "generation"], ["mean_size", "mean_fitness"], "measure", "infinite")
    return bands(logged(results), ["mean_size", "mean_fitness"]).merge(exact, on=["variant", "measure", "generation"])


def long_growth(results: Results) -> pd.DataFrame:
    """The infinite population's growth per generation, where `theory_generations` asks for it."""
    courses = [
        _iterated(results)[variant.name][0]
        for variant in results.variants
        if variant.settings.theory_generations and variant.name in _iterated(results)
    ]
    return stacked(course.assign(growth=course.mean_size.diff())[1:] for course in courses)


def glitch_sampling(results: Results) -> pd.DataFrame:
    """Each run's mean size beside the infinite population's, and how many of its programs lie in a glitch."""
    frames = []
    for variant in results.variants:
        glitches, model = infinite.glitches_of(variant), _iterated(results).get(variant.name)
        for run in _runs_of(results, variant) if any(glitches) else []:
            table = run.frame("generations", ["generation", "mean_size"]).set_index("generation")
            stored = run.frame("hyperspaces", ["generation", "length", "count", "mean_fitness"])
            table["in_glitch"] = _in_glitch(run, stored, bool(glitches.programs), glitches.lengths)
            table["infinite"] = model[0].set_index("generation").mean_size if model else np.nan
            frames.append(table.fillna({"in_glitch": 0}).reset_index().assign(variant=variant.name, run=run.number))
    return stacked(frames)


def _in_glitch(run: StoredRun, hyperspaces: pd.DataFrame, by_program: bool, by_length: dict[int, float]) -> pd.Series:
    if by_program and run.settings.log == "full":
        individuals = run.frame("individuals", ["generation", "score"])
        return (individuals.score != 1).groupby(individuals.generation).sum()
    # A summary cannot tell one program from others of its length, but any glitch moves their mean fitness.
    touched = hyperspaces[hyperspaces.mean_fitness != 1]
    return touched["count"].where(touched.length.isin(by_length), 1).groupby(touched.generation).sum()


def redistribution(results: Results) -> pd.DataFrame:
    """The total variation distance from the runs' pooled lengths to the limiting distribution of the same mean."""
    if not any(v.settings.problem == "flat" or v.settings.initial_mean_size for v in results.variants):
        return pd.DataFrame()
    rows = []
    for variant in filter(_has_limit, results.variants):
        pooled = stacked(map(_size_counts, _runs_of(results, variant)))
        for generation, counts in pooled.groupby("generation") if len(pooled) else []:
            shares = np.bincount(counts.length, counts["count"]) / counts["count"].sum()
            sizes = np.arange(len(shares))
            limit = limiting_shares(sizes, variant.symbols.widest, max(sizes @ shares, 1))
            rows.append((variant.name, generation, np.maximum(shares - limit, 0).sum()))
    return pd.DataFrame(rows, columns=["variant", "generation", "distance"])


def growth(results: Results) -> pd.DataFrame:
    """The change in mean size since generation 0, split by cause."""
    table = results.table("growth") if results.lossless else pd.DataFrame()
    if table.empty:
        return table
    measures = ["growth", *CAUSES]
    totals = table.groupby(["variant", "run"], sort=False)[measures].cumsum()
    return bands(totals.assign(variant=table.variant, generation=table.generation + 1), measures)


def children(results: Results) -> pd.DataFrame:
    """The shares of children that are better than, equal to and worse than their first parent, by its size."""
    outcomes, frames = ["better", "equal", "worse"], []
    for piece in filter(len, results.pieces("children") if results.lossless else []):
        # Three bins an octave.
        size_bin = np.floor(3 * np.log2(piece.parent_size.astype(float)))
        piece = piece.assign(size_bin=size_bin, nodes=piece.parent_size * piece.children)
        frames.append(piece.groupby(["variant", "size_bin"], as_index=False)[["children", "nodes", *outcomes]].sum())
    if (table := stacked(frames)).empty:
        return table
    table = table.groupby(["variant", "size_bin"], as_index=False, sort=False).sum()
    table = table[table.children >= min(30, table.children.max())]
    shares = table[outcomes].div(table.children, axis=0)
    return table[["variant", "children"]].assign(parent_size=table.nodes / table.children).join(shares)
