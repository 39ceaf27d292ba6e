"""The shares of one run's nodes and roots that come from each program of its first generation."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gpexp.analysis.descent.lineage import Heritage, heritages
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import first_runs, stacked
from gpexp.analysis.figures.shared.plots import PALETTE, REST, stack
from gpexp.analysis.predictions.expectations import is_affordable
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.arrays import Floats
from gpexp.programs.trees import Trees

LEADERS, BORN_LATER = 7, -1


def _shares(heritage: Heritage, population: Trees) -> dict[str, Floats]:
    """Each founder's share of the nodes, and of the roots. The last entry is for nodes that were born later."""
    labels = {"nodes": (own := heritage.labels.astype(np.intp)), "roots": own[population.roots]}
    return {of: np.bincount(own, minlength=heritage.founders + 1) / len(own) for of, own in labels.items()}


def gather(study: StoredStudy) -> pd.DataFrame:
    """For the first few variants' first runs: the leading founders by their numbers, and −1 for what was born later."""
    frames = []
    for run in list(filter(is_affordable, first_runs(study.lossless)))[: style.MOST_ROWS]:
        known = {each.number: _shares(heritage, each.population) for each, heritage in heritages(run) if heritage}
        if len(known) < 2:
            continue
        shares = {of: np.array([each[of] for each in known.values()]) for of in ("nodes", "roots")}
        totals = (shares["nodes"] + shares["roots"]).sum(axis=0)
        for founder in [*np.argsort(-totals[:-1], kind="stable")[:LEADERS], *[BORN_LATER] * bool(totals[-1])]:
            labels = {"variant": run.variant.name, "run": run.number, "generation": list(known), "founder": founder}
            frames.append(pd.DataFrame(labels | {of: share[:, founder] for of, share in shares.items()}))
    return stacked(frames)


@report_figure(
    title="The founders' shares",
    caption="The founders are the programs of the first generation. Each band is the share that descends from one "
    "founder, traced node by node, and bears that founder's number. Programs can all differ, and yet have their roots "
    "from one founder.",
    needs='log = "full", births that are known, and a run that is small enough to follow',
    gather=gather,
    most_variants=style.MOST_ROWS,
    rests_on_edits=True,
)
def founders(data: pd.DataFrame) -> Figure:
    groups = list(style.variants(data))
    figure, axes = style.grid(len(groups), 2, 2.1 if len(groups) > 1 else 2.8)
    for index, (name, rows) in enumerate(groups):
        looks = {
            founder: ("new", PALETTE[LEADERS]) if founder == BORN_LATER else (str(founder), PALETTE[place])
            for place, founder in enumerate(rows.founder.unique())
        }
        for ax, of in zip(axes[2 * index :], ("nodes", "roots"), strict=False):
            stack(
                ax,
                rows.pivot(index="generation", columns="founder", values=of)[list(looks)],
                looks,
                f"share of the {of}",
            )
            ax.set_title(f"{name}, run {rows.run.iloc[0]}".lstrip(", "))
    later = {"born later": Patch(color=PALETTE[LEADERS])} if (data.founder == BORN_LATER).any() else {}
    style.legend(figure, {"all other founders": Patch(color=REST)} | later)
    return figure
