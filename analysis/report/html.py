"""Figures saved beside their data, and pages that embed them."""

import base64
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from markupsafe import escape

from gpexp.common.parallel import in_parallel
from gpexp.store import files, report_record

FIGURES = "figures"


class SavedFigure(NamedTuple):
    name: str
    image: str
    """The PNG, in base64."""
    checksums: dict[str, str]


def save_figure(folder: Path, name: str, draw: Callable[[pd.DataFrame], Any], data: pd.DataFrame) -> SavedFigure:
    """Write `name` as PNG, PDF and CSV."""
    from gpexp.analysis.figures.shared.theme import rendered

    figure = draw(data)
    forms = {form: rendered(figure, form) for form in ("png", "pdf")} | {"csv": data.to_csv(index=False).encode()}
    paths = {f"{FIGURES}/{name}.{form}": content for form, content in forms.items()}
    checksums = {path: files.write(folder / path, content) for path, content in paths.items()}
    return SavedFigure(name, base64.b64encode(forms["png"]).decode(), checksums)


def save_figures(
    folder: Path, figures: Sequence[tuple[str, Callable[..., Any], pd.DataFrame]], jobs: int | None, title: str | None
) -> dict[str, SavedFigure]:
    return {drawn.name: drawn for drawn in in_parallel(save_figure, [(folder, *each) for each in figures], jobs, title)}


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=lambda name: name != "paper.md.jinja",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(**values)


def write_page(
    folder: Path,
    template: str,
    drawn: Mapping[str, SavedFigure],
    source: str | None = None,
    private: Collection[str] = (),
    **values: Any,
) -> Path:
    """Write report.html, and record it and its figures as made from `source`. The `private` folders are not named."""
    path, page = folder / report_record.PAGE, render(template, drawn=drawn, **values)
    for each in sorted(private, key=len, reverse=True):
        page = page.replace(escape(each), "")
    checksums = {path.name: files.write(path, page.encode())}
    for name in sorted(drawn):
        checksums |= drawn[name].checksums
    report_record.write(folder, checksums, source)
    return path
