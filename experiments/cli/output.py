"""What commands give: CSV at full precision, a readable table on a terminal, or a figure's file."""

import math
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gpexp.errors import InputError, shorten
from gpexp.store.files import checksum

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TERMINAL_ROWS = 200


def show(pieces: Iterable[pd.DataFrame]) -> None:
    if sys.stdout.isatty():
        _readable(pieces)
        return
    for index, piece in enumerate(pieces):
        _spelled(piece).to_csv(sys.stdout, index=False, header=index == 0, lineterminator="\n")


def _spelled(table: pd.DataFrame) -> pd.DataFrame:
    truths = table.select_dtypes(bool)
    return table.assign(**{name: truths[name].map({True: "true", False: "false"}) for name in truths})


def _readable(pieces: Iterable[pd.DataFrame]) -> None:
    shown = []
    for piece in pieces:
        shown.append(piece)
        if sum(map(len, shown)) > TERMINAL_ROWS:
            break
    rows, console = _spelled(pd.concat(shown)), Console()
    cells = {name: [_cell(value) for value in rows[name].iloc[:TERMINAL_ROWS]] for name in rows}
    if len(rows) == 1 and len(cells) > 8:
        cells = {"column": list(cells), "value": [column[0] for column in cells.values()]}
    table, least_width = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False), 0
    for name, column in cells.items():
        numeric = name in rows and pd.api.types.is_numeric_dtype(rows[name])
        width = min(max(map(len, chain([name], column))), 36)
        table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold", min_width=width)
        least_width += width + 3
    for row in zip(*cells.values(), strict=True):
        table.add_row(*map(Text, row))
    # A number is never cut short: a table too wide for the terminal wraps instead.
    Console(width=max(console.width, least_width)).print(table)
    if len(rows) > TERMINAL_ROWS:
        Console(stderr=True).print(f"These are the first {TERMINAL_ROWS} rows. Redirect to a file to get all as CSV.")


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.7g}" if isinstance(value, float) else shorten(str(value), 400)


def with_intervals_joined(table: pd.DataFrame) -> pd.DataFrame:
    """A forecast that fits a terminal. An estimate has its interval beside it."""
    shown = table.drop(columns=table.filter(regex="_(low|high)$|^samples$|^goal$").columns)
    for name in shown if not table.exact.all() else ():
        if f"{name}_low" in table:
            cells = zip(table[name], table[f"{name}_low"], table[f"{name}_high"], strict=True)
            shown[name] = [_with_interval(*cell) for cell in cells]
    return shown.drop(columns=[name for name in ("variant", "run") if name in shown and shown[name].nunique() == 1])


def _with_interval(value: float, low: float, high: float) -> str:
    """To the digit at which the interval's width has its second."""
    if not 0 < high - low < math.inf:
        return _cell(value)
    form = f".{max(1 - math.floor(math.log10(high - low)), 0)}f" if 1e-6 < high - low < 1e9 else ".4g"
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def check_figure_path(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{path}: a figure's name should end in .png, .pdf or .svg")


def forecast_path(folder: Path, table: pd.DataFrame) -> Path:
    """A name within the results folder that differs for each forecast."""
    digest = checksum(table.to_csv().encode())[:6]
    return folder / "forecasts" / f"run-{table.run[0]}-generation-{table.generation[0]}-{digest}.png"


def save_figure(figure: "Figure", path: Path) -> Path:
    from gpexp.analysis.figures.shared.theme import rendered

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(rendered(figure, path.suffix[1:].lower()))
    return path
