"""The command line. Each command is a thin call of a public function, imported only when it runs."""

import io
import logging
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import gpexp
from gpexp.errors import InputError, RunsFailed

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    help="A laboratory for schema theory in genetic programming.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Experiment = Annotated[str, typer.Argument(help="A shipped study's name, or a TOML file.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
File = Annotated[Path, typer.Argument(help="A population: CSV with a program column, or one program a line.")]
Sets = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting; repeatable.")]
Jobs = Annotated[int | None, typer.Option(help="Worker processes; by default one for each core.")]
Generation = Annotated[int | None, typer.Option(help="Only this generation.")]


def _settings(assignments: list[str] | None) -> dict[str, Any]:
    from gpexp.experiments.study import parse_overrides

    return parse_overrides(assignments or [])


def _show(pieces: Iterable["pd.DataFrame"]) -> None:
    from gpexp.experiments.output import show

    try:
        show(pieces)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gpexp {gpexp.__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def run(
    experiment: Experiment,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default results/NAME.")] = None,
    jobs: Jobs = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Only breed and store the runs.")] = False,
    sets: Sets = None,
) -> None:
    """Run a study and write its report. Run again, it resumes."""
    results = gpexp.run(experiment, out, settings=_settings(sets), jobs=jobs, report=not no_report)
    if no_report:
        typer.echo(f"Results: {results.folder}", err=True)
        return
    if results.lossless:
        _show([results.verdicts().drop(columns=list(results.variants[0].swept))])
    typer.echo(f"Report: {results.folder / 'report.html'}", err=True)


@app.command()
def report(folder: Folder, jobs: Jobs = None) -> None:
    """Write the report again from stored runs."""
    typer.echo(f"Report: {gpexp.load(folder, jobs=jobs, progress=True).report()}", err=True)


@app.command()
def table(
    folder: Folder,
    name: Annotated[
        str,
        typer.Argument(
            metavar="TABLE",
            help="runs, generations, programs, hyperspaces, schemata, orders, predictions, verdicts, growth, "
            "children or births.",
        ),
    ],
    variant: Annotated[str | None, typer.Option(help="Only the variant of this name.")] = None,
    run: Annotated[int | None, typer.Option(help="Only this run.")] = None,
    generation: Generation = None,
    kind: Annotated[str | None, typer.Option(help="The kind of schema: fixed (the default) or rooted.")] = None,
    jobs: Jobs = None,
) -> None:
    """Print one table of a results folder."""
    results = gpexp.load(folder, jobs=jobs, progress=sys.stderr.isatty())
    _show(results.pieces(name, variant=variant, run=run, generation=generation, kind=kind))


@app.command()
def census(
    file: File,
    listing: Annotated[bool, typer.Option("--list", help="A row for each schema.")] = False,
    by_order: Annotated[bool, typer.Option("--by-order", help="A row for each order.")] = False,
    kind: Annotated[str, typer.Option(help="fixed or rooted.")] = "fixed",
    sets: Sets = None,
) -> None:
    """Count the programs, hyperspaces and schemata of a population."""
    _show([gpexp.census(file, kind=kind, listing=listing, by_order=by_order, settings=_settings(sets))])


@app.command()
def predict(
    file: File,
    schemata: Annotated[list[str], typer.Option("--schema", metavar="H", help='Such as "(AND = x2)"; repeatable.')],
    sets: Sets = None,
) -> None:
    """Give each schema's expected count in the next generation, and its bounds."""
    _show([gpexp.predict(file, schemata, settings=_settings(sets))])


@app.command()
def theory(
    experiment: Experiment,
    lengths: Annotated[bool, typer.Option("--lengths", help="The share of each length.")] = False,
    generation: Generation = None,
    sets: Sets = None,
) -> None:
    """Iterate the infinite population of a study."""
    settings = _settings(sets)
    _show(
        [
            gpexp.infinite_population(
                experiment, lengths=lengths, generation=generation, settings=settings, progress=True
            )
        ]
    )


@app.command()
def compare(
    folder: Folder,
    by: Annotated[str, typer.Option(metavar="KEY", help='A swept key, or "variant".')],
    metric: Annotated[str, typer.Option(metavar="COLUMN", help="Of runs, or of the last generation.")] = "best_fitness",
    baseline: Annotated[str | None, typer.Option(help="The value to test against; by default the first.")] = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print a LaTeX table.")] = False,
) -> None:
    """Set variants side by side, with paired tests."""
    from gpexp.analysis import comparison

    result = gpexp.compare(folder, by, metric=metric, baseline=baseline)
    if latex:
        print(comparison.latex(result), end="")
    else:
        _show([comparison.for_print(result).assign(differs=result.differs) if sys.stdout.isatty() else result])


@app.command()
def reproduce(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default results/reproduce[-quick].")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="The same at small scale, in under a minute.")] = False,
    jobs: Jobs = None,
) -> None:
    """Redraw every figure of both papers, and check their claims."""
    _show([gpexp.reproduce(out, quick=quick, jobs=jobs).drop(columns="criterion")])


@app.command("list")
def list_() -> None:
    """List the problems, studies and settings."""
    _show([gpexp.catalogue()])


def main() -> None:
    """Bad input exits 2 with one message; any other failure that is not a bug exits 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("gpexp").setLevel(logging.INFO)
    try:
        app()
    except (InputError, RunsFailed) as error:
        _stop(str(error), 2 if isinstance(error, InputError) else 1)
    except MemoryError:
        _stop("out of memory; ask for less at once, or use fewer --jobs", 1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _stop(f"{place}{error.strerror or error}", 2 if isinstance(error, _BAD_PATHS) else 1)


_BAD_PATHS = (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError)


def _stop(message: str, status: int) -> None:
    typer.echo(f"gpexp: {message}", err=True)
    sys.exit(status)
