"""A table of variants, each tested against its baseline."""

import json
from typing import Any

import numpy as np
import pandas as pd

from gpexp.analysis.comparison.outcomes import (
    OF_THE_PROBLEM,
    better_way,
    described,
    notes_on,
    per_run,
    unfinished,
    why_incomparable,
)
from gpexp.analysis.comparison.paired_tests import COUNTS, TOO_FEW, is_hopeless, mcnemar, paired_test
from gpexp.analysis.statistics import holm
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.options import plain, spelled
from gpexp.errors import InputError, shorten, unknown
from gpexp.evolution.scheme import ignored_keys
from gpexp.store.manifest import Variant, swept_cells

_UNTESTED = dict.fromkeys(("effect", *COUNTS, "p_value", "solved_p_value"), np.nan)

Members = list[tuple[Any, Variant]]
"""Variants that are compared with each other, each with its value of the key that they are compared by."""


def side_by_side(results: StoredStudy, by: str, metric: str, baseline: str | None = None) -> pd.DataFrame:
    runs, groups, rows = per_run(results, metric), _groups(results, by), []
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
    once_corrected = f", once it is corrected for {table.p_value.count()} tests" * bool(table.p_value.count() > 1)
    too_few = [
        f"With {count:.0f} paired run{'s' * (count > 1)}, {TOO_FEW}{once_corrected}." if is_few else ""
        for count, is_few in zip(pairs, is_hopeless(pairs, table.p_value.count()), strict=True)
    ]
    return table.assign(note=(table.note + " " + too_few).str.strip()).astype(dict.fromkeys(COUNTS, "Int64"))


def factors(results: StoredStudy) -> list[str]:
    """The swept keys that vary within a problem or, if none does, the last key that varies at all."""
    cells = cells_of(results)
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
        chosen = [member for member in members if is_same_value(plain(member[0]), str(named))]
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
    tests, notes = dict(_UNTESTED), notes_on(own, metric)
    if (left_out := unfinished(results, variant)) and len(own):
        notes.append(
            f"Its {left_out} unfinished run{'s are' if left_out > 1 else ' is'} left out, which may flatter it."
        )
    if variant is not base:
        is_same_problem = results.problems[variant.name] == results.problems[base.name]
        if reason := why_incomparable(metric, [variant, base]):
            notes.append(f"The {reason}.")
        elif is_same_problem or metric not in OF_THE_PROBLEM:
            tests |= paired_test(own, reference, metric, better_way(metric, variant.settings.goal))
        if is_same_problem:
            tests["solved_p_value"] = mcnemar(own.solved, reference.solved)
        else:
            notes.append("Its problem is not the baseline's, so their scores are not compared.")
        if len(own) and len(reference) and own.index.intersection(reference.index).empty:
            notes.append("Runs are paired by their numbers, and none has the number of one of the baseline's.")
        if not differs and variant.has_all_settings:
            notes.append("It has the same settings as the baseline.")
    return described(own) | {"baseline": base_name} | tests | {"differs": differs, "note": " ".join(notes)}


def is_same_value(one: str, other: str) -> bool:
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


def cells_of(results: StoredStudy) -> list[dict[str, Any]]:
    """Each variant's swept values, after the name of its block if there are several."""
    cells = [swept_cells(variant, results.variants) for variant in results.variants]
    blocks = [variant.block for variant in results.variants]
    if len(set(blocks)) == 1:
        return cells
    return [{"variant": block} | each for block, each in zip(blocks, cells, strict=True)]


def _groups(results: StoredStudy, by: str) -> list[tuple[dict[str, Any], Members]]:
    """Each group of variants to compare: the swept values that its members share, and those members."""
    cells = cells_of(results)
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
