"""The commands that read a results folder."""

import sys
from typing import Annotated, Any

import typer

import gpexp
from gpexp.analysis.tables import TABLE_NAMES
from gpexp.experiments.cli.shared import Folder, Generation, Jobs, Schemata, Variant, Xlsx, show, stop


def report(folder: Folder, jobs: Jobs = None) -> None:
    """Write the report again from stored runs."""
    typer.echo(f"Report: {gpexp.load(folder, jobs=jobs, progress=True).report()}", err=True)


def table(
    folder: Folder,
    name: Annotated[str, typer.Argument(metavar="TABLE", help=f"One of {', '.join(TABLE_NAMES)}.")],
    variant: Variant = None,
    run: Annotated[int | None, typer.Option(help="Only this run.")] = None,
    generation: Generation = None,
    kind: Annotated[str | None, typer.Option(help="The kind of schema: fixed (the default) or rooted.")] = None,
    schemata: Schemata = None,
    individual: Annotated[int | None, typer.Option(help="With --generation, the program whose past to trace.")] = None,
    xlsx: Xlsx = None,
    jobs: Jobs = None,
) -> None:
    """Print one table of a results folder."""
    results = gpexp.load(folder, jobs=jobs, progress=sys.stderr.isatty())
    chosen: dict[str, Any] = {"variant": variant, "run": run, "generation": generation, "individual": individual}
    show(results.pieces(name, kind=kind, schemata=schemata or (), **chosen), xlsx)


def phylogeny(
    folder: Folder,
    variant: Variant = None,
    run: Annotated[int, typer.Option(help="The run to export.")] = 0,
    roots_only: Annotated[bool, typer.Option("--roots-only", help="One ancestor each: who gave its root.")] = False,
) -> None:
    """Print a run's family tree in the ALife standard format."""
    show([gpexp.load(folder).phylogeny(variant=variant, run=run, roots_only=roots_only)])


def top(
    folder: Folder,
    variant: Variant = None,
    run: Annotated[int, typer.Option(help="The run to look at.")] = 0,
    generation: Annotated[int | None, typer.Option(help="By default the last.")] = None,
    since: Annotated[int | None, typer.Option(help="Where growth is measured from; by default the first.")] = None,
    kind: Annotated[str | None, typer.Option(help="fixed, rooted or subtree; by default all.")] = None,
    by: Annotated[str | None, typer.Option(help="frequent, fittest or growing; by default all.")] = None,
    limit: Annotated[int, typer.Option(help="Rows in each list.")] = 5,
    least_count: Annotated[int | None, typer.Option(help="By default 5% of the population.")] = None,
    least_order: Annotated[int, typer.Option(help="Leave out schemata with fewer symbols.")] = 2,
    xlsx: Xlsx = None,
) -> None:
    """List a run's most frequent, fittest and fastest-growing schemata."""
    found = gpexp.load(folder).top(
        variant=variant,
        run=run,
        generation=generation,
        since=since,
        kind=kind,
        by=by,
        limit=limit,
        least_count=least_count,
        least_order=least_order,
    )
    show([found], xlsx)


def compare(
    folder: Folder,
    by: Annotated[str, typer.Option(metavar="KEY", help='A swept key, or "variant".')],
    metric: Annotated[str, typer.Option(metavar="COLUMN", help="Of runs, or of the last generation.")] = "best_fitness",
    baseline: Annotated[str | None, typer.Option(help="The value to test against; by default the first.")] = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print a LaTeX table.")] = False,
) -> None:
    """Set variants side by side, with paired tests."""
    from gpexp.analysis import comparison_text

    result = gpexp.compare(folder, by, metric=metric, baseline=baseline)
    if latex:
        print(comparison_text.latex(result), end="")
    else:
        show([comparison_text.for_print(result).assign(differs=result.differs) if sys.stdout.isatty() else result])
    for note in comparison_text.notes(result):
        typer.echo(note, err=True)


def verify(
    folder: Folder,
    replay: Annotated[
        bool, typer.Option("--replay", help="Also breed some generations again; runs the study's code.")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Check a results folder. Exits 1 if anything is missing, damaged, foreign or out of date."""
    faults = gpexp.verify(folder, replay=replay, jobs=jobs, progress=sys.stderr.isatty())
    if len(faults):
        show([faults])
        stop(f"{folder} is not sound; running the study again rebuilds what is missing, damaged or out of date", 1)
    typer.echo(f"{folder} is sound.", err=True)
