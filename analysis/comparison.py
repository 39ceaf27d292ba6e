"""Variants side by side, with tests paired by run: variants share their first populations."""

import hashlib
import json
import os
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import scipy

from gpexp.analysis.statistics import holm
from gpexp.analysis.stored_study import StoredStudy
from gpexp.analysis.tables import table_named
from gpexp.errors import InputError, shorten, unknown
from gpexp.evolution.scheme import ignored_keys
from gpexp.options import plain, spelled
from gpexp.programs.printing import texts
from gpexp.scores import gain
from gpexp.store.manifest import Variant, swept_cells
from gpexp.store.reader import StoredRun

_OF_RUNS = [column for column in table_named("runs").columns.split() if column != "best_program"] + ["test_fitness"]
METRICS = [*_OF_RUNS, *(column for column in table_named("generations").columns.split() if column not in _OF_RUNS)]
LEVEL = 0.05
_UNTESTED = dict.fromkeys(("effect", "p_value", "solved_p_value", "pairs"), np.nan)


def compare(
    results: StoredStudy | str | os.PathLike[str], by: str, *, metric: str = "best_fitness", baseline: str | None = None
) -> pd.DataFrame:
    """A row for each value of `by`, within each combination of the other swept keys.

    `by` is a swept key, or "variant" for the named variants. `metric` is a column of the runs table, or else of the
    generations table in the last generation. Each row is tested against `baseline`, by default the first value.
    """
    results = results if isinstance(results, StoredStudy) else StoredStudy.opened(results)
    known = [name for name in METRICS if name != "test_fitness" or any(variant.tested for variant in results.variants)]
    if metric not in known:
        raise unknown("metric", metric, known)
    groups = _groups(results, by)
    runs, rows = _per_run(results, metric), []
    for others, members in groups:
        values = {plain(value): variant for value, variant in members}
        first = next((name for name in values if baseline is None or _same_value(name, str(baseline))), None)
        if first is None:
            raise unknown("baseline", str(baseline), values)
        reference = runs[runs.variant == values[first].name].set_index("run")
        for value, variant in members:
            own = runs[runs.variant == variant.name].set_index("run")
            tests = _UNTESTED if plain(value) == first else _paired_tests(own, reference, metric)
            differs = "; ".join(f"{key} = {a} (not {b})" for key, (a, b) in differences(variant, values[first]).items())
            labels = others | {by: value, "metric": metric}
            rows.append(labels | _describe(own) | {"baseline": first} | tests | {"differs": differs})
            is_alike = not differs and not variant.recorded and plain(value) != first
            rows[-1]["note"] = _note_on(own, metric) + " It has the same settings as the baseline." * is_alike
    table = pd.DataFrame(rows)
    # Each test is corrected on its own, so that the choice of metric does not change what is said of solved.
    for p_value, corrected in (("p_value", "p_holm"), ("solved_p_value", "solved_p_holm")):
        table.insert(table.columns.get_loc(p_value) + 1, corrected, holm(table[p_value].to_numpy(float)))
    least_p = table.p_value.count() * 2.0 ** (1 - table.pairs)
    too_few = [
        f"With {pairs:.0f} paired run{'s' * (pairs > 1)}, no result could reach p < {LEVEL:g}."
        if least >= LEVEL
        else ""
        for pairs, least in zip(table.pop("pairs"), least_p, strict=True)
    ]
    return table.assign(note=(table.note + " " + too_few).str.strip())


def _same_value(one: str, other: str) -> bool:
    """Whether two texts spell one value, as 1 and 1.0 do."""
    try:
        return one == other or json.loads(one) == json.loads(other)
    except ValueError:
        return False


def differences(variant: Variant, other: Variant) -> dict[str, tuple[str, str]]:
    """Every known setting in which two variants differ, defaults included. Files differ if their contents do."""
    pair, found = (variant, other), {}
    known = [each.known_settings() for each in pair]
    known = [own | dict.fromkeys(ignored_keys(own).keys() & own.keys()) for own in known]
    for key in known[0] | known[1]:
        values = [
            plain(own.get(key, "unknown" if each.recorded else None)) for own, each in zip(known, pair, strict=True)
        ]
        if all(key in each.settings.files for each in pair):
            files = [each.settings.files[key] for each in pair]
            if (
                len(
                    {
                        (f.stored_in, f.checksum, str(f.data), v.partition(".py:")[2])
                        for f, v in zip(files, values, strict=True)
                    }
                )
                == 1
            ):
                continue
            values = values if values[0] != values[1] else [file.stored_as for file in files]
        elif known[0].get(key) == known[1].get(key):
            continue
        # Two long values are shown from where they part.
        shared = next((i for i, (a, b) in enumerate(zip(*values, strict=False)) if a != b), min(map(len, values)))
        start = max(shared - 30, 0) if max(map(len, values)) > 60 else 0
        mine, theirs = (shorten("…" * bool(start) + value[start:]) for value in values)
        found[key] = mine, theirs
    return found


def _groups(results: StoredStudy, by: str) -> list[tuple[dict[str, Any], list[tuple[Any, Variant]]]]:
    """The cells that each group shares, and its variants by their value of `by`."""
    cells = [swept_cells(variant, results.variants) for variant in results.variants]
    blocks = [variant.block for variant in results.variants]
    if len(set(blocks)) > 1:
        cells = [{"variant": block} | each for block, each in zip(blocks, cells, strict=True)]
    elif by == "variant":
        cells = [{"variant": variant.name} for variant in results.variants]
    if len(cells) < 2:
        raise InputError(f"{results.folder} has one variant, so there is nothing to compare")
    if by not in cells[0]:
        raise InputError(f'"{by}" is not swept in this study; compare by {" or ".join(cells[0])}')
    groups: dict[str, tuple[dict[str, Any], list[tuple[Any, Variant]]]] = {}
    for each, variant in zip(cells, results.variants, strict=True):
        others = {key: value for key, value in each.items() if key != by}
        groups.setdefault(spelled(others), (others, []))[1].append((each[by], variant))
    return list(groups.values())


def _per_run(results: StoredStudy, metric: str) -> pd.DataFrame:
    """A row for each finished run that is not a copy of another, with its `value`, and the `copies` left out for it."""
    finished = [run for run in results.stored if run.finished]
    lasts, floors = [run.log.last for run in finished], [run.floor for run in finished]
    runs = results.table("runs").assign(last=lasts, floor=floors, copies=_copies(finished), is_estimate=False)
    if metric not in _OF_RUNS:
        final = [
            results.table("generations", variant=run.variant.name, run=run.number, generation=run.log.last)
            if metric.startswith("schemata")
            else next(run.frames("generations", run.log.last))
            for run in finished
        ]
        runs[metric] = pd.array([table[metric].iloc[0] for table in final], "Float64")
        if metric == "effective_parents":
            runs["is_estimate"] = [run.log.last in run.draws for run in finished]
        elif metric == "schemata_log2":
            runs["is_estimate"] = [table.schemata_log2_error.iloc[0] > 0 for table in final]
    if metric == "schemata" and runs.schemata.isna().any():
        raise InputError("some runs have no exact count of schemata; compare schemata_log2 instead")
    solved, value = (runs[name].to_numpy(float, na_value=np.nan) for name in ("solved", metric))
    if metric == "solved_generation":
        value = np.where(solved == 0, np.inf, value)
    return runs.assign(solved=solved, value=value)[runs.copies >= 0]


def _copies(runs: list[StoredRun]) -> list[int]:
    """For each run, how many later ones of its variant are identical to it; −1 if it is such a copy itself.

    A seeded script that is recorded twice gives no more evidence than once. A study's runs are always independent.
    """
    alike = Counter((run.variant.name, str(run.log.summary)) for run in runs)
    firsts, copies = dict[tuple[str, str], int](), [0] * len(runs)
    for index, run in enumerate(runs):
        if run.variant.recorded and alike[run.variant.name, str(run.log.summary)] > 1:
            content = hashlib.sha256()
            for each in run.generations():
                content.update(f"{each.number} {texts(each.population).tolist()}".encode() + each.scores.tobytes())
            if (first := firsts.setdefault((run.variant.name, content.hexdigest()), index)) != index:
                copies[first] += 1
                copies[index] = -1
    return copies


def _quantile(ranked: np.ndarray, share: float) -> float:
    """Linear interpolation between neighbours, either of which may be infinite."""
    if not len(ranked):
        return np.nan
    below, weight = divmod(share * (len(ranked) - 1), 1)
    low, high = float(ranked[int(below)]), float(ranked[int(below) + (weight > 0)])
    return low if low == high else low * (1 - weight) + high * weight


def _describe(runs: pd.DataFrame) -> dict[str, float]:
    values, solved = np.sort(runs.value.dropna()), runs.solved.dropna()
    low = high = np.nan
    if len(solved):
        low, high = scipy.stats.binomtest(int(solved.sum()), len(solved)).proportion_ci(method="wilson")
    quartiles = {name: _quantile(values, share) for name, share in (("median", 0.5), ("q1", 0.25), ("q3", 0.75))}
    return {"runs": len(values)} | quartiles | {"solved_share": solved.mean(), "solved_low": low, "solved_high": high}


def _note_on(runs: pd.DataFrame, metric: str) -> str:
    sentences = []
    if copies := runs.copies.sum():
        sentences.append(f"Identical runs count once, which leaves out {copies}.")
    if estimates := int(runs.is_estimate.sum()):
        sentences.append(f"The {metric} of {estimates} run{'s' * (estimates > 1)} is an estimate.")
    if runs.empty:
        sentences.append("No run has finished.")
    elif runs.value.isna().all():
        sentences.append(f"No run has a value of {metric}.")
    elif metric == "solved_generation" and not runs.solved.any():
        sentences.append("No run was solved.")
    return " ".join(sentences)


def _paired_tests(own: pd.DataFrame, reference: pd.DataFrame, metric: str) -> dict[str, float]:
    gained = (own.solved - reference.solved).dropna()
    discordant = int((gained != 0).sum())
    mcnemar = scipy.stats.binomtest(int((gained > 0).sum()), discordant).pvalue if discordant else 1.0
    own, reference = own.dropna(subset="value").align(reference.dropna(subset="value"), "inner", axis="index")
    mine, theirs = own.value.to_numpy(), reference.value.to_numpy()
    if metric == "solved_generation":
        # A pair is judged only over the generations that both of its runs had.
        last = np.minimum(own["last"], reference["last"]).to_numpy()
        mine, theirs = (np.where(values > last, np.inf, values) for values in (mine, theirs))
    floor = np.maximum(own.floor, reference.floor).to_numpy(float) * metric.endswith("_fitness")
    unequal = gain(mine, theirs, floor) != 0
    effect, p_value = signed_ranks(np.subtract(mine / 2, theirs / 2, out=np.zeros(len(mine)), where=unequal))
    return {
        "effect": effect,
        "p_value": p_value,
        "solved_p_value": mcnemar if len(gained) else np.nan,
        "pairs": len(mine) or np.nan,
    }


def signed_ranks(differences: np.ndarray) -> tuple[float, float]:
    """The matched-pairs rank-biserial correlation, and Wilcoxon's two-sided p-value. Zero differences are dropped.

    Up to 500 pairs the p-value is exact even with ties, which scores such as hit counts are full of.
    """
    nonzero = differences[differences != 0]
    if not len(nonzero):
        return (0.0, 1.0) if len(differences) else (np.nan, np.nan)
    doubled = (2 * scipy.stats.rankdata(np.abs(nonzero))).astype(int)
    positive, total = doubled[nonzero > 0].sum(), doubled.sum()
    if len(nonzero) > 500:
        return 2 * positive / total - 1, scipy.stats.wilcoxon(nonzero).pvalue
    chances = np.zeros(total + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    return 2 * positive / total - 1, min(1.0, 2 * chances[: min(positive, total - positive) + 1].sum())
