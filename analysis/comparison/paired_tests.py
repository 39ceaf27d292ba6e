"""Variants side by side, with tests paired by run: variants share their first populations."""

import json
import os
from typing import Any

import numpy as np
import pandas as pd
import scipy

from gpexp.analysis.statistics import holm
from gpexp.analysis.stored_study import StoredStudy
from gpexp.analysis.tables import table_named
from gpexp.common.options import plain, spelled
from gpexp.common.scores import Goal, gain
from gpexp.errors import InputError, shorten, unknown
from gpexp.evolution.scheme import ignored_keys
from gpexp.store.manifest import Variant, swept_cells
from gpexp.store.reader import StoredRun

_OF_RUNS = [column for column in table_named("runs").columns.split() if column != "best_program"] + ["test_fitness"]
METRICS = [*_OF_RUNS, *(column for column in table_named("generations").columns.split() if column not in _OF_RUNS)]
LEVEL = 0.05
_SCORES = ("best_fitness", "test_fitness", "mean_fitness", "median_fitness")
_OF_THE_PROBLEM = (*_SCORES, "solved", "solved_generation")
"""These metrics mean something else on each problem."""
_COSTS = ("solved_generation", "evaluations", "nodes_evaluated", "best_size", "mean_size", "largest_size", "mean_depth")
TOO_FEW = f"no result could reach p < {LEVEL:g}"
_COUNTS = ("better", "equal", "worse", "higher", "lower")
_UNTESTED = dict.fromkeys(("effect", *_COUNTS, "p_value", "solved_p_value"), np.nan)

Members = list[tuple[Any, Variant]]
"""Variants that are compared with each other, each with its value of the key that they are compared by."""


def compare(
    results: StoredStudy | str | os.PathLike[str], by: str, *, metric: str = "best_fitness", baseline: str | None = None
) -> pd.DataFrame:
    """Variants side by side, with tests paired by run. Scores of different problems are never compared.

    Parameters
    ----------
    results
        `Results`, or their folder.
    by
        A swept key, or "variant". There is a row for each of its values, within each combination of the other keys.
    metric
        A column of the runs table, or else of the generations table in the last generation.
    baseline
        The value that each row is tested against, by default the first that has the same problem.

    Examples
    --------
    >>> table = gpexp.compare(results, "variant", metric="mean_size")
    """
    results = results if isinstance(results, StoredStudy) else StoredStudy.opened(results)
    known = [name for name in METRICS if name != "test_fitness" or any(variant.tested for variant in results.variants)]
    if metric not in known:
        raise unknown("metric", metric, known)
    groups, rows = _groups(results, by), []
    runs = _per_run(results, metric)
    for others, members in groups:
        baselines = _baselines(results, members, baseline)
        for (value, variant), (base_value, base) in zip(members, baselines, strict=True):
            labels = others | {by: value, "metric": metric}
            rows.append(labels | _row(results, runs, metric, variant, base, plain(base_value)))
    table = pd.DataFrame(rows)
    # Each test is corrected on its own, so that the choice of metric does not change what is said of solved.
    for p_value, corrected in (("p_value", "p_holm"), ("solved_p_value", "solved_p_holm")):
        table.insert(table.columns.get_loc(p_value) + 1, corrected, holm(table[p_value].to_numpy(float)))
    pairs = table.higher + table.equal + table.lower
    too_few = [
        f"With {count:.0f} paired run{'s' * (count > 1)}, {TOO_FEW}."
        if table.p_value.count() * 2.0 ** (1 - count) >= LEVEL
        else ""
        for count in pairs
    ]
    return table.assign(note=(table.note + " " + too_few).str.strip()).astype(dict.fromkeys(_COUNTS, "Int64"))


def factors(results: StoredStudy) -> list[str]:
    """The swept keys that vary within a problem or, if none does, the last key that varies at all."""
    cells = _cells(results)
    keys = [key for key in cells[0] if len({plain(each[key]) for each in cells}) > 1]
    within = [key for key in keys if any(_share_a_problem(results, members) for _, members in _groups(results, key))]
    return within or keys[-1:]


def variants_by_row(results: StoredStudy, by: str) -> list[Variant]:
    """The variant of each row of a comparison."""
    return [variant for _, members in _groups(results, by) for _, variant in members]


def _share_a_problem(results: StoredStudy, members: Members) -> bool:
    return len({results.problems[variant.name] for _, variant in members}) < len(members)


def _baselines(results: StoredStudy, members: Members, named: str | None) -> Members:
    """The baseline that each variant of a group is compared with."""
    if named is not None:
        chosen = [member for member in members if _same_value(plain(member[0]), str(named))]
        if not chosen:
            raise unknown("baseline", str(named), (plain(value) for value, _ in members))
        return chosen[:1] * len(members)
    problems = [results.problems[variant.name] for _, variant in members]
    return [members[problems.index(own) if problems.count(own) > 1 else 0] for own in problems]


def _row(
    results: StoredStudy, runs: pd.DataFrame, metric: str, variant: Variant, base: Variant, base_name: str
) -> dict[str, Any]:
    own, reference = (runs[runs.variant == each.name].set_index("run") for each in (variant, base))
    differs = "; ".join(f"{key} = {a} (not {b})" for key, (a, b) in differences(variant, base).items())
    tests, notes = dict(_UNTESTED), _notes_on(own, metric)
    if variant is not base:
        is_same_problem = results.problems[variant.name] == results.problems[base.name]
        if is_same_problem or metric not in _OF_THE_PROBLEM:
            tests |= _paired_test(own, reference, metric, variant.settings.goal if is_same_problem else None)
        if is_same_problem:
            tests["solved_p_value"] = _mcnemar(own.solved, reference.solved)
        else:
            notes.append("Its problem is not the baseline's, so their scores are not compared.")
        if len(own) and len(reference) and own.index.intersection(reference.index).empty:
            notes.append("Runs are paired by their numbers, and none has the number of one of the baseline's.")
        if not differs and variant.has_all_settings:
            notes.append("It has the same settings as the baseline.")
    return _describe(own) | {"baseline": base_name} | tests | {"differs": differs, "note": " ".join(notes)}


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
            plain(own.get(key, None if each.has_all_settings else "unknown"))
            for own, each in zip(known, pair, strict=True)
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


def _cells(results: StoredStudy) -> list[dict[str, Any]]:
    """Each variant's swept values, after the name of its block if there are several."""
    cells = [swept_cells(variant, results.variants) for variant in results.variants]
    blocks = [variant.block for variant in results.variants]
    if len(set(blocks)) == 1:
        return cells
    return [{"variant": block} | each for block, each in zip(blocks, cells, strict=True)]


def _groups(results: StoredStudy, by: str) -> list[tuple[dict[str, Any], Members]]:
    """Each group of variants to compare: the swept values that its members share, and those members."""
    cells = _cells(results)
    if by == "variant" and by not in cells[0]:
        cells = [{"variant": variant.name} for variant in results.variants]
    if len(cells) < 2:
        raise InputError(f"{results.folder} has one variant, so there is nothing to compare")
    if by not in cells[0]:
        raise InputError(f'"{by}" is not swept in this study; compare by {" or ".join(cells[0])}')
    groups: dict[str, tuple[dict[str, Any], Members]] = {}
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
    """For each run of a script, how many later ones of its variant repeat it; −1 if it is such a repeat itself.

    A seeded script that is recorded twice gives no more evidence than once. Runs that a study or an imported file
    tells apart are separate runs, however alike they are.
    """
    firsts, copies = dict[tuple[str, ...], int](), [0] * len(runs)
    for index, run in enumerate(runs):
        digests = run.script.digests
        if digests and (first := firsts.setdefault((run.variant.name, *digests), index)) != index:
            copies[first] += 1
            copies[index] = -1
    return copies


def _quantile(ranked: np.ndarray, share: float) -> float:
    """A quantile of sorted values, interpolated between two neighbours, either of which may be infinite."""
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


def _notes_on(runs: pd.DataFrame, metric: str) -> list[str]:
    sentences = []
    if copies := runs.copies.sum():
        sentences.append(f"A run that was recorded again counts once, which leaves out {copies}.")
    if estimates := int(runs.is_estimate.sum()):
        sentences.append(f"The {metric} of {estimates} run{'s' * (estimates > 1)} is an estimate.")
    if runs.empty:
        sentences.append("No run has finished.")
    elif runs.value.isna().all():
        sentences.append(f"No run has a value of {metric}.")
    elif metric == "solved_generation" and not runs.solved.any():
        sentences.append("No run was solved.")
    return sentences


def _mcnemar(solved: pd.Series, reference: pd.Series) -> float:
    gained = (solved - reference).dropna()
    if not (discordant := int((gained != 0).sum())):
        return 1.0 if len(gained) else np.nan
    return float(scipy.stats.binomtest(int((gained > 0).sum()), discordant).pvalue)


def _paired_test(own: pd.DataFrame, reference: pd.DataFrame, metric: str, goal: Goal | None) -> dict[str, float]:
    own, reference = own.dropna(subset="value").align(reference.dropna(subset="value"), "inner", axis="index")
    mine, theirs = own.value.to_numpy(), reference.value.to_numpy()
    if metric == "solved_generation":
        # A pair is judged only over the generations that both of its runs had.
        last = np.minimum(own["last"], reference["last"]).to_numpy()
        mine, theirs = (np.where(values > last, np.inf, values) for values in (mine, theirs))
    floor = np.maximum(own.floor, reference.floor).to_numpy(float) * metric.endswith("_fitness")
    if not len(signs := gain(mine, theirs, floor)):
        return {}
    effect, p_value = signed_ranks(np.subtract(mine / 2, theirs / 2, out=np.zeros(len(mine)), where=signs != 0))
    lower, equal, higher = np.bincount(signs + 1, minlength=3)
    best_way = goal if metric in _SCORES else "max" if metric == "solved" else "min" if metric in _COSTS else None
    better, worse = {"max": (higher, lower), "min": (lower, higher), None: (np.nan, np.nan)}[best_way]
    return {"effect": effect, "p_value": p_value} | dict(
        zip(_COUNTS, (better, equal, worse, higher, lower), strict=True)
    )


def signed_ranks(differences: np.ndarray) -> tuple[float, float]:
    """The effect, and Wilcoxon's two-sided p-value.

    The effect is the matched-pairs rank-biserial correlation of the pairs that differ, times their share of all the
    pairs. So a tie counts as 0. Up to 500 pairs the p-value is exact even with tied ranks, which scores such as hit
    counts are full of.
    """
    nonzero = differences[differences != 0]
    if not len(nonzero):
        return (0.0, 1.0) if len(differences) else (np.nan, np.nan)
    doubled = (2 * scipy.stats.rankdata(np.abs(nonzero))).astype(int)
    positive, total = doubled[nonzero > 0].sum(), doubled.sum()
    effect = (2 * positive / total - 1) * len(nonzero) / len(differences)
    if len(nonzero) > 500:
        return effect, scipy.stats.wilcoxon(nonzero).pvalue
    chances = np.zeros(total + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    return effect, min(1.0, 2 * chances[: min(positive, total - positive) + 1].sum())
