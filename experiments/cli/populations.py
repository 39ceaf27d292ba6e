"""The commands that read one population from a file."""

from pathlib import Path
from typing import Any

import click

import gpexp
from gpexp.errors import InputError
from gpexp.experiments.cli.shared import FILE, SCHEMATA, SETS, XLSX, show


@click.command()
@FILE
@click.option("--list", "listing", is_flag=True, help="A row for each schema or, with --schema, instance.")
@click.option("--by-order", is_flag=True, help="A row for each order.")
@click.option("--kind", default="fixed", help="fixed or rooted.")
@SCHEMATA
@XLSX
@SETS
def census(file: Path, xlsx: Path | None, **options: Any) -> None:
    """Count the programs, hyperspaces and schemata of a population.

    FILE is CSV with a program column, or has one program a line.
    """
    show([gpexp.census(file, **options)], xlsx)


@click.command()
@FILE
@SCHEMATA
@click.option("--detail", is_flag=True, help="Variance, extinction, survival, creation and more.")
@click.option("--explain", is_flag=True, help="Show the derivation, term by term.")
@click.option("--confidence", type=float, help="Add the least population at which a schema appears with this chance.")
@XLSX
@SETS
def predict(
    file: Path, detail: bool, explain: bool, confidence: float | None, xlsx: Path | None, **options: Any
) -> None:
    """Give each schema's next expected count, and its bounds.

    FILE is CSV with a program column, or has one program a line.
    """
    if not explain:
        show([gpexp.predict(file, detail=detail, confidence=confidence, **options)], xlsx)
        return
    if detail or confidence is not None:
        raise InputError("--explain goes with neither --detail nor --confidence; ask for them apart")
    explanation = gpexp.explain(file, **options)
    if xlsx is None:
        print(explanation)
    else:
        show([explanation.terms], xlsx)


@click.command()
@FILE
@click.option("--schema", required=True, metavar="H", help='Such as "(AND # x2)".')
@click.option("--depth", required=True, type=int, help="The greatest depth of a piece.")
@XLSX
@SETS
def expand(file: Path, schema: str, depth: int, xlsx: Path | None, **options: Any) -> None:
    """Split a rooted schema and its expectation into fixed schemata.

    FILE is CSV with a program column, or has one program a line.
    """
    show([gpexp.expand(file, schema, depth, **options)], xlsx)
