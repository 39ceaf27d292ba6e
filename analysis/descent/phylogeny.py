"""A run's family tree in the ALife community's standard format for phylogenies."""

import numpy as np
import pandas as pd

from gpexp.analysis.descent.ancestors import INITIAL, UNKNOWN, stage_names
from gpexp.analysis.descent.tracing import NEW, contributing_mates, root_givers, traced_generations
from gpexp.store.reader import StoredRun


def phylogeny(run: StoredRun, *, roots_only: bool) -> pd.DataFrame:
    """A row for each individual. The parent that gave its root comes first among its ancestors, or stands alone."""
    pieces, first_id, parents_first_id = list[pd.DataFrame](), 0, 0
    for each in traced_generations(run):
        births, individuals = each.births, np.arange(len(each.scores))
        lists, operators = ["[]"] * len(individuals), np.full(len(individuals), UNKNOWN if pieces else INITIAL)
        if births is not None:
            givers = root_givers(births)
            others = np.where(givers == births.parent, contributing_mates(births), births.parent)
            others[(others == givers) | (givers == NEW) | roots_only] = NEW
            ids = (
                [parents_first_id + n for n in pair if n != NEW]
                for pair in zip(givers.tolist(), others.tolist(), strict=True)
            )
            lists, operators = [f"[{','.join(map(str, own))}]" for own in ids], births.operator
        columns = {"id": first_id + individuals, "ancestor_list": lists, "origin_time": each.number}
        columns |= {
            "individual": individuals,
            "operator": operators,
            "size": each.population.sizes,
            "fitness": each.scores,
        }
        pieces.append(pd.DataFrame(columns))
        parents_first_id, first_id = first_id, first_id + len(individuals)
    table = pd.concat(pieces, ignore_index=True)
    return table.assign(operator=stage_names(table.operator))
