"""Single schemata over time, with each count's expectation, binomial band and bounds."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gpexp.analysis.derived import chosen_predictions, digest_of
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import first_runs, stacked
from gpexp.analysis.figures.shared.plots import BOUND, EXACT, SHADE, bound_keys
from gpexp.analysis.predictions.course import predicted_counts
from gpexp.analysis.predictions.expectations import first_unsampled
from gpexp.analysis.schemata.chosen import with_schemata
from gpexp.analysis.stored_study import StoredStudy
from gpexp.programs.notation.parsing import is_bits
from gpexp.programs.notation.reading import read_printed
from gpexp.programs.trees import Trees
from gpexp.schemata.sampling import typical_schemata
from gpexp.store.reader import StoredRun
from gpexp.theory.bounds import BOUNDS
from gpexp.theory.predictions import Predictions

MOST_WATCHED = 6


def gather(study: StoredStudy, added: Sequence[str] = ()) -> pd.DataFrame:
    """In each variant's first run: counts by generation, each beside what the generation before predicted. The
    `added` schemata come before the watched ones.
    """
    frames = []
    for run, predictions in _followed(study, added):
        rows = predictions.schemata
        labels = pd.DataFrame({"variant": run.variant.name, "run": run.number} | dict(rows[["schema", "instances"]]))
        first = rows.loc[rows.generation == rows.generation.min(), ["generation", "count"]]
        frames += [labels.join(first, how="inner"), labels.join(predicted_counts(run, predictions))]
    return stacked(frames)


def _followed(study: StoredStudy, added: Sequence[str]) -> Iterator[tuple[StoredRun, Predictions]]:
    for run in first_runs(study.lossless):
        every: Predictions | None
        if added:
            run, schemata = with_schemata(run, [*added, *run.settings.watch][:MOST_WATCHED])
            every = chosen_predictions(run, schemata).distinct()
        else:
            every = digest_of(run).predictions if run.settings.watch else _of_typical_schemata(run)
        if every is not None and len(rows := every.schemata[every.schemata.source.isin(["watched", "chosen"])]):
            yield run, every.only(rows.assign(schema=rows.schema.map(_as_bits)) if is_bits(run.symbols) else rows)


def _of_typical_schemata(run: StoredRun) -> Predictions | None:
    """Predictions for schemata that are common among evenly spaced programs of evenly spaced generations."""
    stop = first_unsampled(run)
    numbers = [number for number in run.numbers if number < stop]
    if not numbers:
        return None
    spread = run.generations(numbers[:: len(numbers) // 11 + 1])
    samples = [each.population.take(np.arange(0, len(each.scores), len(each.scores) // 500 + 1)) for each in spread]
    return chosen_predictions(run, [typical_schemata(Trees.join(samples))], before=stop).distinct()


def _as_bits(schema: str) -> str:
    """A fixed schema in Holland's notation."""
    if "#" in schema or "{" in schema:
        return schema
    return "".join(symbol.name.replace("=", "#") * repeats for symbol, repeats in read_printed(schema))


@report_figure(
    title="Single schemata over time",
    caption="Each dot is a schema's count in the first run. The schemata are the first six that were asked for "
    "or watched, or else common schemata that are picked with hindsight.",
    notes=(
        (
            "The black line is what the generation before predicted, and about 19 dots in 20 should fall in the grey "
            "range.",
            lambda data: data.exact.notna().any(),
        ),
        (
            "A bound is drawn while it applies. It bounds the expectation, so a dot may fall below it.",
            lambda data: data[list(BOUNDS)].notna().any(axis=None),
        ),
    ),
    needs='log = "full", and two generations',
    gather=gather,
    most_variants=style.MOST_ROWS,
    rests_on_chances=True,
)
def watched(data: pd.DataFrame) -> Figure:
    groups = [(name, list(rows.groupby("schema", sort=False))[:MOST_WATCHED]) for name, rows in style.variants(data)]
    most = max(len(schemata) for _, schemata in groups)
    columns = min(most, 3)
    rows_each = -(-most // columns)
    figure, axes = style.grid(len(groups) * rows_each, columns, 2.6)
    dots: style.Style = {"color": style.INK, "marker": "o", "markersize": 2.2, "linestyle": "none"}
    bounds = [name for name in BOUNDS if name in data and data[name].notna().any()]
    for index, (name, schemata) in enumerate(groups):
        own_axes = axes[index * rows_each * columns : (index + 1) * rows_each * columns]
        for ax in own_axes[len(schemata) :]:
            ax.remove()
        for ax, (schema, rows) in zip(own_axes, schemata, strict=False):
            ax.fill_between(rows.generation, rows.low, rows.high, **SHADE)
            for bound in bounds:
                ax.plot(rows.generation, rows[bound], **BOUND[bound], markersize=0, linewidth=1)
            ax.plot(rows.generation, rows.exact, **EXACT)
            ax.plot(rows.generation, rows["count"], **dots)
            ax.set_title(f"{name}\n{style.literal(schema)}".strip(), size=9)
            style.over_generations(ax, "instances" if rows.instances.any() else "matching programs", from_zero=True)
    predicted = style.keys({"exact expectation": EXACT} | bound_keys(bounds, marker="")) | {"95% range": Patch(**SHADE)}
    style.legend(figure, style.keys({"observed": dots}) | (predicted if data.exact.notna().any() else {}))
    return figure
