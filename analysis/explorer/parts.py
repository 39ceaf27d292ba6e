"""The kinds of thing that a panel can hold, as the JSON that the page draws. `static/panel.js` lists them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.drawing.svg import Drawing, Look, in_a_column, key_to, words
from gpexp.analysis.explorer.choice import Choice

Panel = dict[str, Any]
Go = Mapping[str, object]
"""The change to the choice that a click makes."""
PAGE_ROWS = 12
_WILD = 200
"""Values that reach this many times their median get a scale that is logarithmic away from 0."""


def shown(value: Any) -> str:
    """An unknown value is empty."""
    if pd.isna(value):
        return ""
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) < 1e15 and value == int(value) else f"{value:,.6g}"


def sentence(clause: object) -> str:
    """A message as the command line has it, for a page."""
    text = str(clause)
    keeps_case = text.startswith(("log =", "gpexp")) or "/" in text.partition(" ")[0]
    return (text if keeps_case else text[:1].upper() + text[1:]) + "." * (not text.endswith((".", "?")))


def facts(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(label, shown(value)) for label, value in values.items() if shown(value)]


def picture(drawing: Drawing, key: Sequence[Look], name: str, caption: str = "", **about: object) -> dict[str, object]:
    """A tree, with what must stand around it in a file of its own."""
    around = in_a_column(
        [*[words(caption)] * bool(caption), Drawing("<!--tree-->", drawing.width, drawing.height), key_to(key)]
    )
    return {"svg": drawing.svg, "frame": around.svg, "name": name, "caption": caption} | about


class Series(NamedTuple):
    name: str
    column: str
    look: Literal["solid", "dashed", "dotted", "dots", "points", "crosses", "ring", "low", "band"]
    colour: Literal["own", "beside", "ink", "grey", "first", "second", "third"] = "own"
    where: str | None = None
    """A column that is above 0 in the rows to draw."""


def chart(table: pd.DataFrame, x: str, y: str, series: Sequence[Series], *, is_count: bool = False) -> Panel:
    """`table` holds only numbers, and is also the chart's CSV."""
    series = [each for each in series if each.column in table and table[each.column].notna().any()]
    values = table[list({each.column for each in series})].to_numpy(float)
    columns = {name: _numbers(column.to_numpy(float)) for name, column in table.items()}
    scale = None if is_count else _scale(values[np.isfinite(values)])
    axes = {"x": x, "y": y, "scale": scale, "from_zero": is_count}
    return {"columns": columns, "series": [each._asdict() for each in series]} | axes


def _numbers(values: np.ndarray) -> list[object]:
    """JSON has no NaN and no infinity."""
    cells = values.astype(object)
    cells[np.isnan(values)], cells[values == np.inf], cells[values == -np.inf] = None, "inf", "-inf"
    return cells.tolist()


def is_wild(values: np.ndarray) -> bool:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return len(sizes) > 0 and bool(sizes.max() / _WILD > np.quantile(sizes, 0.5, method="lower"))


def _scale(values: np.ndarray) -> dict[str, object] | None:
    """The `unit` below which the axis is linear, and its ticks. None for a plain axis."""
    if not is_wild(values):
        return None
    powers = np.log10(np.abs(values[values != 0]))
    least, most = int(np.floor(max(powers.min(), np.median(powers) - 3, -300))), int(powers.max())
    ticks = 10.0 ** np.arange(least + 1, most + 1, (most - least) // 7 + 1)
    signed = [0.0, *(sign * tick for sign in (1, -1) for tick in ticks)]
    return {"unit": 10.0**least, "ticks": signed, "labels": [f"{tick:,g}" for tick in signed]}


def listing(
    table: pd.DataFrame,
    choice: Choice,
    go: Callable[[Any], Go | None] = lambda index: None,
    *,
    texts: Callable[[pd.DataFrame], Mapping[str, Any]] = lambda page: {},
    chosen: object = None,
) -> Panel:
    """One page of a table, as the reader has sorted it. The `texts` are further columns, made only for that page.

    A row's index is handed to `go`, and the row whose index is `chosen` stands out.
    """
    sort = choice.sort if choice.sort in table else None
    if sort is not None:
        table = table.sort_values(sort, ascending=not choice.descending, kind="stable")
    pages = max(-(-len(table) // PAGE_ROWS), 1)
    page = min(max(choice.page, 0), pages - 1)
    rows = table.iloc[page * PAGE_ROWS : (page + 1) * PAGE_ROWS]
    rows = rows.assign(**texts(rows)) if len(rows) else rows
    columns = [
        {"name": name, "sorts": name in table, "is_number": pd.api.types.is_numeric_dtype(column)}
        for name, column in rows.items()
    ]
    listed = [
        {"cells": list(map(shown, cells)), "go": go(index), "is_chosen": bool(index == chosen)}
        for index, *cells in rows.itertuples()
    ]
    return {"columns": columns, "rows": listed, "total": len(table), "page": page, "pages": pages}
