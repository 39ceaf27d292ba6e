"""What the commands share: their options, and how they answer."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import gpexp

if TYPE_CHECKING:
    import pandas as pd


def _settings(context: click.Context, option: click.Parameter, assignments: tuple[str, ...]) -> dict[str, Any] | None:
    if not assignments:  # Parsing loads much, which a recording should not wait for.
        return None
    from gpexp.experiments.study.files import parse_overrides

    return parse_overrides(assignments)


EXPERIMENT = click.argument("experiment")
FOLDER = click.argument("folder", type=Path, metavar="DIR")
FILE = click.argument("file", type=Path)
SETS = click.option(
    "--set", "settings", multiple=True, callback=_settings, metavar="KEY=VALUE", help="Override a setting; repeatable."
)
JOBS = click.option("--jobs", type=int, help="Worker processes; by default one for each core.")
OUT = click.option("--out", type=Path, metavar="DIR", help="By default results/NAME.")
VARIANT = click.option("--variant", help="Only the variant of this name.")
SCHEMATA = click.option("--schema", "schemata", multiple=True, metavar="H", help='Such as "(AND = x2)"; repeatable.')
XLSX = click.option("--xlsx", type=Path, metavar="FILE", help="Write a workbook instead, with text kept as text.")
VALIDATION = click.option(
    "--validation", metavar="NAME", help="The script's statistic on held-out data; add :min or :max if need be."
)
GENERATION = click.option("--generation", type=int, help="Only this generation.")


def show(pieces: Iterable["pd.DataFrame"], xlsx: Path | None = None) -> None:
    from gpexp.experiments.cli import output

    if xlsx is not None:
        gpexp.to_xlsx(pieces, xlsx)
        return
    try:
        output.show(pieces)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def tell(message: str) -> None:
    """Standard output is for tables alone."""
    click.echo(message, err=True)


def tell_answers(results: "gpexp.Results", *, has_report: bool = True) -> None:
    for question, answer in results.answers().itertuples(index=False):
        tell(f"{question} {answer}")
    tell(f"Report: {results.folder / 'report.html'}" if has_report else f"Results: {results.folder}")


def stop(message: str, status: int) -> None:
    tell(f"gpexp: {message}")
    sys.exit(status)
