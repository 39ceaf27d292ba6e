"""Did a run work, did it bloat, did it stall, and did it converge? docs/reports.md gives the rules in words."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.steps import is_affordable
from gpexp.arrays import Floats
from gpexp.births import Stage
from gpexp.scores import Goal, gain, merit
from gpexp.store.reader import StoredRun
from gpexp.usage import ROLES

SLIGHT_GAIN, SLIGHT_FALL = 0.05, 0.1
"""Next to no gain: at most this share of the run's whole gain and, for an error, at most this share of itself."""
LEAST_FACTOR, LEAST_NODES, LEAST_SHARE, LEAST_GENERATIONS = 1.5, 5, 0.25, 5
"""Bloat multiplies mean size by this, adds so many nodes and this share of the run's growth, and lasts so long."""
CHANCE = "chance"


def growth_without_gain(best: Floats, sizes: Floats, goal: Goal | None, floor: float) -> tuple[int, int] | None:
    """The first and last places of the spell of bloat that adds most. Only growth that lasts counts."""
    merits = np.fmax.accumulate(np.where(np.isfinite(best), merit(best, goal), np.nan))
    if np.isnan(merits[-1]):
        return None
    merits = np.where(np.isnan(merits), np.nanmin(merits), merits)
    allowed = SLIGHT_GAIN * merits[-1] - SLIGHT_GAIN * merits[0]
    if goal == "min" and merits[-1] <= 0:
        allowed = np.minimum(allowed, -SLIGHT_FALL * merits)
    ends = np.searchsorted(merits, merits + allowed + floor, side="right") - 1
    added = np.minimum.accumulate(sizes[::-1])[::-1][ends] - sizes
    least = np.maximum((LEAST_FACTOR - 1) * sizes, max(LEAST_NODES, LEAST_SHARE * (sizes[-1] - sizes[0])))
    is_bloat = (added >= least) & (ends - np.arange(len(ends)) >= LEAST_GENERATIONS)
    start = int(np.where(is_bloat, added, 0).argmax())
    return (start, int(ends[start])) if is_bloat.any() else None


def stage_growth(run: StoredRun) -> pd.DataFrame:
    """The ledger's observed changes in mean size, by generation and stage. A study's follow from its births alone."""
    if run.variant.recorded:
        rows = derived.size_ledger_of(run)
        return rows.pivot(index="generation", columns="stage", values="observed").reindex(columns=list(ROLES))
    born, edits = run.frame("individuals", ["size", "operator", "parent"]), run.frame("edits")
    sizes, operator, parent = (born[name].to_numpy().reshape(run.log.last + 1, -1) for name in born)
    is_bred, means = operator[1:] != Stage.ELITE.value, sizes.mean(axis=1)
    bred = np.maximum(is_bred.sum(axis=1), 1)
    above_mean = np.take_along_axis(sizes[:-1], parent[1:], axis=1) - means[:-1, None]
    stages = {"selection": (above_mean * is_bred).sum(axis=1) / bred}
    is_crossover = edits.stage.isin([Stage.CROSSOVER, Stage.USER_CROSSOVER])
    for role, own in (
        ("crossover", edits[is_crossover]),
        ("mutation", edits[~is_crossover & (edits.stage != Stage.SCORE)]),
    ):
        stages[role] = np.bincount(own.generation - 1, own.added - own.removed, run.log.last) / bred
    return pd.DataFrame(stages | {"replacement": np.diff(means) - sum(stages.values())})


class Diagnosis(NamedTuple):
    """Generations are None where the thing never happened, or is not known."""

    last_improved: int
    first_size: float
    last_size: float
    bloats: bool
    bloat_from: int | None = None
    bloat_until: int | None = None
    bloat_nodes: float = np.nan
    driver: str = ""
    """The stage that added most in that spell, or CHANCE; empty if that is not known."""
    driver_nodes: float = np.nan
    one_ancestor: bool | None = None
    one_ancestor_from: int | None = None
    collapsed_from: int | None = None


def diagnose(run: StoredRun) -> Diagnosis:
    table = run.frame("generations")
    numbers, best, sizes = (table[name].to_numpy() for name in ("generation", "best_fitness", "mean_size"))
    merits = merit(best, run.settings.goal)
    improved = numbers[gain(merits, np.append(np.nan, np.fmax.accumulate(merits)[:-1]), run.floor) > 0]
    found: dict[str, Any] = {"collapsed_from": _from(numbers, table.programs <= (table.population / 10).clip(lower=1))}
    if spell := growth_without_gain(best, sizes, run.settings.goal, run.floor):
        first, last = numbers[list(spell)].tolist()
        found |= {"bloat_from": first, "bloat_until": last, "bloat_nodes": sizes[spell[1]] - sizes[spell[0]]}
        found |= _driver(run, first, last) if run.settings.log == "full" else {}
    if is_affordable(run) and pd.notna((lineage := derived.FOUNDERS.of(run)).founders.iloc[-1]):
        since = _from(numbers, lineage.common_ancestor.notna())
        found |= {"one_ancestor": since is not None, "one_ancestor_from": since}
    return Diagnosis(int(max(improved, default=numbers[0])), sizes[0], sizes[-1], spell is not None, **found)


def _from(numbers: np.ndarray, holds: pd.Series) -> int | None:
    """The generation from which something holds to the end."""
    lasting = np.logical_and.accumulate(holds.to_numpy(bool)[::-1])[::-1]
    return int(numbers[lasting.argmax()]) if lasting[-1] else None


def _driver(run: StoredRun, first: int, last: int) -> dict[str, Any]:
    """It is chance if the theory expected less than a third of the growth."""
    if len(by_stage := stage_growth(run).loc[first : last - 1]) < last - first:
        return {}
    totals, steps = by_stage.sum(), derived.SIZES.of(run).set_index("generation").loc[first : last - 1]
    expected = steps[["selection_effect", "operator_bias", "rejection", "replacement"]].to_numpy().sum()
    if 3 * expected < totals.sum():
        return {"driver": CHANCE, "driver_nodes": totals.sum() - expected}
    return {"driver": totals.idxmax(), "driver_nodes": totals.max()}


def as_table(diagnoses: list[Diagnosis]) -> pd.DataFrame:
    generations = dict.fromkeys(("bloat_from", "bloat_until", "one_ancestor_from", "collapsed_from"), "Int64")
    return pd.DataFrame(diagnoses, columns=Diagnosis._fields).astype(generations | {"one_ancestor": "boolean"})
