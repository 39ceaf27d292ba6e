"""Which of a script's objectives the tables show as its fitness."""

import json

import numpy as np

from gpexp.common.arrays import Floats, Ints, offsets_of, spans
from gpexp.recording.history.genealogy import Genealogy


def _height(arities: list[int]) -> int:
    depths, height = [0], 0
    for arity in arities:
        height = max(height, depth := depths.pop())
        depths += [depth + 1] * arity
    return height


def _is_linear_in(values: Floats, measure: Floats) -> bool:
    known = np.isfinite(values)
    if not known.any() or not np.ptp(values[known]) or len(np.unique(measure[known])) < 3:
        return known.any() and np.array_equal(values[known], measure[known])  # type: ignore[return-value]
    with np.errstate(all="ignore"):
        return bool(np.abs(np.corrcoef(values[known], measure[known])[0, 1]) > 1 - 1e-12)


def shown_by_default(genealogy: Genealogy, members: Ints, weights: tuple[float, ...]) -> list[int]:
    """The objectives to sum: all if their weights are equal, else the first. An objective that only measures size or
    height of these members says nothing of how well a program does, and is left out.
    """
    if len(weights) == 1:
        return [0]
    history, members = genealogy.history, members[genealogy.score_lengths(members) == len(weights)]
    origins, all_sizes = genealogy.origin[members], history.versions.view()[:, -1]
    sizes = all_sizes[origins]
    symbols, places = np.unique(history.codes.view()[spans(offsets_of(all_sizes)[origins], sizes)], return_inverse=True)
    arities = np.array([json.loads(text)[1] for text in history.symbol_texts(symbols)])[places]
    heights = [_height(each.tolist()) for each in np.split(arities, sizes.cumsum()[:-1])]
    with np.errstate(invalid="ignore"):
        values = genealogy.weighted(members).reshape(-1, len(weights)) / weights
    others = [
        place
        for place, own in enumerate(values.T)
        if not any(_is_linear_in(own, np.array(measure, float)) for measure in (sizes, heights))
    ] or list(range(len(weights)))
    return others if len({weights[each] for each in others}) == 1 else others[:1]
