"""Other tools' runs, from a CSV file with a row for each program of each generation."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpexp.analysis.results import Results, load
from gpexp.errors import InputError, located
from gpexp.experiments.population_files import place_of, read_programs
from gpexp.experiments.study.files import as_toml_values
from gpexp.programs.notation.parsing import MAX_POPULATION_NODES
from gpexp.programs.notation.tabular import Sheet
from gpexp.store.bred_elsewhere import add_run, declared_settings
from gpexp.store.folder import is_empty

MAX_PROGRAMS = 50_000_000
_OTHER_NAMES = {
    "run": "run|seed|trial|rep|replicate|repetition|repeat|fold",
    "variant": "variant|method|algorithm|treatment|config|configuration|experiment",
}


def import_runs(
    file: str | os.PathLike[str] | pd.DataFrame,
    out: str | os.PathLike[str] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
) -> Results:
    """Store another tool's runs in a new results folder.

    Parameters
    ----------
    file
        A file or a DataFrame, with `generation`, `program` and `fitness`, and perhaps `count`, `run` and `variant`.
    out
        The folder, by default `results/NAME`.
    settings
        They give the `goal`, and may declare the scheme as for a `Recorder`.

    Examples
    --------
    >>> rows = pd.DataFrame({"generation": [0, 1], "program": ["x", "(neg x)"], "fitness": [1, 2]})
    >>> imported = gpexp.import_runs(rows, settings={"goal": "max"})
    """
    declared = as_toml_values(settings or {})
    name = "imported" if isinstance(file, pd.DataFrame) else Path(Path(file).name.removesuffix(".gz")).stem
    folder = Path("results", name) if out is None else Path(out)
    goal, rows = declared_settings(declared).goal, read_programs(file, columns=("generation", "program", "fitness"))
    with located(place_of(file)):
        scores = rows.sheet.numbers("fitness")
        if goal is None:
            raise InputError("no goal says whether high or low fitness is good; add --set goal=max or --set goal=min")
        if rows.counts.sum() > MAX_PROGRAMS or rows.counts.astype(float) @ rows.programs.sizes > MAX_POPULATION_NODES:
            raise InputError(f"the limit is {MAX_PROGRAMS:,} programs with {MAX_POPULATION_NODES:,} nodes")
        labels = pd.DataFrame({"generation": rows.sheet.numbers("generation", whole=True).astype(np.int64)})
        for column, default in (("variant", "default"), ("run", "0")):
            cells = rows.sheet.cells(column) if column in rows.sheet.header else dict.fromkeys(rows.sheet.rows, default)
            if empty := [line for line, cell in cells.items() if not cell]:
                raise InputError(f"line {empty[0]}: the {column} is empty")
            labels[column] = list(cells.values())
        _refuse_pooling(rows.sheet, labels)
    if not is_empty(folder):
        raise InputError(f"{folder} is not empty; choose another folder with --out")
    labels["run"] = _run_numbers(labels.run)
    labels["variant"] = pd.Categorical(labels.variant, labels.variant.unique())
    for (variant, run_number), run in labels.groupby(["variant", "run"], observed=True):
        rows_of = {
            int(number): np.repeat(own.index.to_numpy(), rows.counts[own.index])
            for number, own in run.groupby("generation")
        }
        generations = [(number, rows.programs.take(chosen), scores[chosen]) for number, chosen in rows_of.items()]
        add_run(folder, variant, declared, int(run_number), generations)
    return load(folder)


def _refuse_pooling(sheet: Sheet, labels: pd.DataFrame) -> None:
    """A column under another name may be all that tells runs or variants apart."""
    for meant, names in _OTHER_NAMES.items():
        for column in filter(re.compile(f"({names})([ _]?(name|id|number|no))?").fullmatch, sheet.header):
            values = pd.Series(sheet.cells(column).values())
            if values.groupby([labels.variant, labels.run]).nunique().max() > 1:
                raise InputError(
                    f'the column "{column}" has several values within one run; if it tells {meant}s apart, call it '
                    f'"{meant}", and otherwise remove it'
                )


def _run_numbers(names: pd.Series) -> pd.Series:
    """One name has one number in every variant, since comparisons pair runs by it. Small numbers stay as they are."""
    if names.str.fullmatch("0|[1-9][0-9]{0,2}").all():
        return names.astype(int)
    return pd.Series(pd.factorize(names)[0])
