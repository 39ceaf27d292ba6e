"""What the commands share: their options, and how they answer."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import gpexp

if TYPE_CHECKING:
    import pandas as pd


Experiment = Annotated[str, typer.Argument(help="A shipped study's name, or a TOML file.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
File = Annotated[Path, typer.Argument(help="A population: CSV with a program column, or one program a line.")]
Sets = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting; repeatable.")]
Jobs = Annotated[int | None, typer.Option(help="Worker processes; by default one for each core.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="By default results/NAME.")]
Variant = Annotated[str | None, typer.Option(help="Only the variant of this name.")]
Schemata = Annotated[list[str] | None, typer.Option("--schema", metavar="H", help='Such as "(AND = x2)"; repeatable.')]
Xlsx = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a workbook instead, with text kept as text.")]
Generation = Annotated[int | None, typer.Option(help="Only this generation.")]


def settings_of(assignments: list[str] | None) -> dict[str, Any]:
    from gpexp.experiments.study import parse_overrides

    return parse_overrides(assignments or [])


def show(pieces: Iterable["pd.DataFrame"], xlsx: Path | None = None) -> None:
    from gpexp.experiments import output

    if xlsx is not None:
        gpexp.to_xlsx(pieces, xlsx)
        return
    try:
        output.show(pieces)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def stop(message: str, status: int) -> None:
    typer.echo(f"gpexp: {message}", err=True)
    sys.exit(status)
