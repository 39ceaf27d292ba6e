"""The commands that read a results folder."""

import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import gpexp
from gpexp.analysis.tables import TABLE_NAMES
from gpexp.experiments.cli.shared import FOLDER, GENERATION, JOBS, SCHEMATA, VARIANT, XLSX, show, stop, tell


@click.command()
@FOLDER
@click.option("--all", "all_figures", is_flag=True, help="Draw every figure, and not only about ten.")
@SCHEMATA
@JOBS
def report(folder: Path, jobs: int | None, **options: Any) -> None:
    """Write the report again from stored runs."""
    tell(f"Report: {gpexp.load(folder, jobs=jobs, progress=True).report(**options)}")


@click.command()
@FOLDER
@click.option("--port", type=int, help="By default 8765, or any free port if that is taken.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def explore(folder: Path, port: int | None, no_browser: bool) -> None:
    """Step through a run in the browser: its programs, births and schemata."""
    with gpexp.explore(folder, port=port, browser=not no_browser) as explorer, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        click.echo(explorer.address)
        tell("Press Ctrl-C to stop.")
        while True:
            time.sleep(60)


@click.command(epilog=f"TABLE is one of {', '.join(TABLE_NAMES)}.")
@FOLDER
@click.argument("name", metavar="TABLE")
@VARIANT
@click.option("--run", type=int, help="Only this run.")
@GENERATION
@click.option("--kind", help="The kind of schema: fixed (the default) or rooted.")
@SCHEMATA
@click.option("--individual", type=int, help="With --generation, the program whose past to trace.")
@XLSX
@JOBS
def table(folder: Path, name: str, xlsx: Path | None, jobs: int | None, **options: Any) -> None:
    """Print one table of a results folder."""
    show(gpexp.load(folder, jobs=jobs, progress=sys.stderr.isatty()).pieces(name, **options), xlsx)


@click.command()
@FOLDER
@VARIANT
@click.option("--run", default=0, help="The run to export.")
@click.option("--roots-only", is_flag=True, help="One ancestor each: who gave its root.")
def phylogeny(folder: Path, **options: Any) -> None:
    """Print a run's family tree in the ALife standard format."""
    show([gpexp.load(folder).phylogeny(**options)])


@click.command()
@FOLDER
@VARIANT
@click.option("--run", default=0, help="The run to look at.")
@click.option("--generation", type=int, help="By default the last.")
@click.option("--since", type=int, help="Where growth is measured from; by default the first.")
@click.option("--kind", help="fixed, rooted, subtree or behaviour; by default all.")
@click.option("--by", help="frequent, fittest or growing; by default all.")
@click.option("--limit", default=5, help="Rows in each list.")
@click.option("--least-count", type=int, help="By default 5% of the population.")
@click.option("--least-order", default=2, help="Leave out schemata with fewer symbols.")
@XLSX
def top(folder: Path, xlsx: Path | None, **options: Any) -> None:
    """List the most frequent, fittest and fastest-growing schemata."""
    show([gpexp.load(folder).top(**options)], xlsx)


@click.command()
@FOLDER
@click.option("--by", required=True, metavar="KEY", help='A swept key, or "variant".')
@click.option("--across", metavar="KEY", help="benchmark, data, problem or variant: rank over those problems.")
@click.option("--metric", metavar="COLUMN", help="Of runs, or of the last generation; by default test or best fitness.")
@click.option("--baseline", help="The value to test against; by default the first.")
@click.option("--latex", is_flag=True, help="Print a LaTeX table.")
def compare(folder: Path, latex: bool, across: str | None, **options: Any) -> None:
    """Set variants side by side with paired tests, or rank them over several problems."""
    from gpexp.analysis.comparison import printing

    result = gpexp.compare(folder, across=across, each_problem=latex and across is not None, **options)
    if latex:
        print(printing.ranks_in_latex(result) if across else printing.latex(result), end="")
    elif sys.stdout.isatty():
        show(
            [printing.ranks_for_print(result) if across else printing.for_print(result).assign(differs=result.differs)]
        )
    else:
        show([result])
    for note in printing.notes(result):
        tell(note)


@click.command()
@FOLDER
@click.option("--replay", is_flag=True, help="Also breed some generations again; runs the study's code.")
@JOBS
def verify(folder: Path, **options: Any) -> None:
    """Check a results folder. Exits 1 if anything is missing, damaged, foreign or out of date."""
    faults = gpexp.verify(folder, progress=sys.stderr.isatty(), **options)
    if len(faults):
        show([faults])
        stop(f"{folder} is not sound; running the study again rebuilds what is missing, damaged or out of date", 1)
    tell(f"{folder} is sound.")
