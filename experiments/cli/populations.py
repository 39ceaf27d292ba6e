"""The commands that read one population from a file."""

from typing import Annotated

import typer

import gpexp
from gpexp.errors import InputError
from gpexp.experiments.cli.shared import File, Schemata, Sets, Xlsx, settings_of, show


def census(
    file: File,
    listing: Annotated[bool, typer.Option("--list", help="A row for each schema or, with --schema, instance.")] = False,
    by_order: Annotated[bool, typer.Option("--by-order", help="A row for each order.")] = False,
    kind: Annotated[str, typer.Option(help="fixed or rooted.")] = "fixed",
    schemata: Schemata = None,
    xlsx: Xlsx = None,
    sets: Sets = None,
) -> None:
    """Count the programs, hyperspaces and schemata of a population."""
    show(
        [gpexp.census(file, schemata or (), kind=kind, listing=listing, by_order=by_order, settings=settings_of(sets))],
        xlsx,
    )


def predict(
    file: File,
    schemata: Schemata = None,
    detail: Annotated[
        bool, typer.Option("--detail", help="Variance, extinction, survival, creation and more.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show the working, term by term.")] = False,
    confidence: Annotated[
        float | None, typer.Option(help="Add the least population at which a schema appears with this chance.")
    ] = None,
    xlsx: Xlsx = None,
    sets: Sets = None,
) -> None:
    """Give each schema's expected count in the next generation, and its bounds."""
    if not explain:
        show(
            [gpexp.predict(file, schemata or (), detail=detail, confidence=confidence, settings=settings_of(sets))],
            xlsx,
        )
        return
    if detail or confidence is not None:
        raise InputError("--explain goes with neither --detail nor --confidence; ask for them apart")
    explanation = gpexp.explain(file, schemata or (), settings=settings_of(sets))
    if xlsx is None:
        print(explanation)
    else:
        show([explanation.terms], xlsx)


def expand(
    file: File,
    schema: Annotated[str, typer.Option(metavar="H", help='Such as "(AND # x2)".')],
    depth: Annotated[int, typer.Option(help="The greatest depth of a piece.")],
    xlsx: Xlsx = None,
    sets: Sets = None,
) -> None:
    """Split a rooted schema and its expectation into fixed schemata."""
    show([gpexp.expand(file, schema, depth, settings=settings_of(sets))], xlsx)
