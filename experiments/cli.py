"""The command line. Each command is a thin call of a public function, imported only when it runs."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import gpexp
from gpexp.analysis.tables import TABLE_NAMES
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
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="By default results/NAME.")]
Variant = Annotated[str | None, typer.Option(help="Only the variant of this name.")]
Schemata = Annotated[list[str] | None, typer.Option("--schema", metavar="H", help='Such as "(AND = x2)"; repeatable.')]
Xlsx = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a workbook instead, with text kept as text.")]
Generation = Annotated[int | None, typer.Option(help="Only this generation.")]


def _settings(assignments: list[str] | None) -> dict[str, Any]:
    from gpexp.experiments.study import parse_overrides

    return parse_overrides(assignments or [])


def _show(pieces: Iterable["pd.DataFrame"], xlsx: Path | None = None) -> None:
    from gpexp.experiments.output import show

    if xlsx is not None:
        gpexp.to_xlsx(pieces, xlsx)
        return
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
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Breed on this Dask cluster.")] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Only breed and store the runs.")] = False,
    sets: Sets = None,
) -> None:
    """Run a study and write its report. Run again, it resumes."""
    results = gpexp.run(experiment, out, settings=_settings(sets), jobs=jobs, scheduler=scheduler, report=not no_report)
    if no_report:
        typer.echo(f"Results: {results.folder}", err=True)
        return
    if results.lossless:
        from gpexp.analysis.verdicts import as_shown

        _show([as_shown(results.verdicts()).drop(columns=list(results.variants[0].swept))])
    typer.echo(f"Report: {results.folder / 'report.html'}", err=True)


@app.command()
def record(
    script: Annotated[str, typer.Argument(help="A Python script that uses DEAP's GP.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- ITS ARGUMENTS]", show_default=False)] = None,
    out: Out = None,
    runs: Annotated[int, typer.Option(help="Repeat it, with each seed combined with the repeat's number.")] = 1,
    jobs: Jobs = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Only store the runs.")] = False,
    variant: Annotated[str, typer.Option(help="A name for this set-up, to compare it with others.")] = "default",
    objective: Annotated[int | None, typer.Option(help="Of several objectives, the one that tables show.")] = None,
    sets: Sets = None,
) -> None:
    """Run a DEAP script as it is, record its runs, and write their report."""
    status, folder, results = gpexp.record(
        script,
        out,
        arguments=arguments or (),
        runs=runs,
        jobs=jobs,
        variant=variant,
        objective=objective,
        settings=_settings(sets) if sets else None,
        report=not no_report,
    )
    if results is not None:
        verdicts = results.verdicts()
        for row in verdicts[verdicts.theorem.isin(["exact", "size"]) & (verdicts.variant == variant)].itertuples():
            typer.echo(f"{row.theorem}: {row.verdict if row.applies else 'does not apply'}. {row.detail}", err=True)
        typer.echo(f"Report: {results.folder / 'report.html'}", err=True)
    elif folder is not None:
        typer.echo(f"Results: {folder}", err=True)
    raise typer.Exit(status)


@app.command()
def report(folder: Folder, jobs: Jobs = None) -> None:
    """Write the report again from stored runs."""
    typer.echo(f"Report: {gpexp.load(folder, jobs=jobs, progress=True).report()}", err=True)


@app.command()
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
    _show(results.pieces(name, kind=kind, schemata=schemata or (), **chosen), xlsx)


@app.command()
def phylogeny(
    folder: Folder,
    variant: Variant = None,
    run: Annotated[int, typer.Option(help="The run to export.")] = 0,
    roots_only: Annotated[bool, typer.Option("--roots-only", help="One ancestor each: who gave its root.")] = False,
) -> None:
    """Print a run's family tree in the ALife standard format."""
    _show([gpexp.load(folder).phylogeny(variant=variant, run=run, roots_only=roots_only)])


@app.command()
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
    _show([found], xlsx)


@app.command()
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
    _show(
        [gpexp.census(file, schemata or (), kind=kind, listing=listing, by_order=by_order, settings=_settings(sets))],
        xlsx,
    )


@app.command()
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
        _show(
            [gpexp.predict(file, schemata or (), detail=detail, confidence=confidence, settings=_settings(sets))], xlsx
        )
        return
    if detail or confidence is not None:
        raise InputError("--explain goes with neither --detail nor --confidence; ask for them apart")
    explanation = gpexp.explain(file, schemata or (), settings=_settings(sets))
    if xlsx is None:
        print(explanation)
    else:
        _show([explanation.terms], xlsx)


@app.command()
def expand(
    file: File,
    schema: Annotated[str, typer.Option(metavar="H", help='Such as "(AND # x2)".')],
    depth: Annotated[int, typer.Option(help="The greatest depth of a piece.")],
    xlsx: Xlsx = None,
    sets: Sets = None,
) -> None:
    """Split a rooted schema and its expectation into fixed schemata."""
    _show([gpexp.expand(file, schema, depth, settings=_settings(sets))], xlsx)


@app.command()
def theory(
    experiment: Experiment,
    schemata: Schemata = None,
    variant: Variant = None,
    lengths: Annotated[bool, typer.Option("--lengths", help="The share of each length.")] = False,
    generation: Generation = None,
    xlsx: Xlsx = None,
    sets: Sets = None,
) -> None:
    """Iterate the infinite population of a study."""
    chosen: dict[str, Any] = {
        "variant": variant,
        "schemata": schemata or (),
        "lengths": lengths,
        "generation": generation,
    }
    _show(
        [gpexp.infinite_population(experiment, settings=_settings(sets), progress=sys.stderr.isatty(), **chosen)], xlsx
    )


@app.command()
def forecast(
    experiment: Annotated[str, typer.Argument(help="A shipped study's name, a TOML file, or a results folder.")],
    schemata: Schemata = None,
    variant: Variant = None,
    run: Annotated[int | None, typer.Option(help="The stored run to start from; by default 0.")] = None,
    generation: Annotated[int | None, typer.Option(help="Its generation; by default the last.")] = None,
    samples: Annotated[int, typer.Option(help="Runs to breed, where the chain is too large.")] = 200,
    estimate: Annotated[bool, typer.Option("--estimate", help="Breed them even where it is not.")] = False,
    figure: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .png, .pdf or .svg; for a folder, by default in DIR/forecasts."),
    ] = None,
    xlsx: Xlsx = None,
    jobs: Jobs = None,
    sets: Sets = None,
) -> None:
    """Say when runs will be solved or converge; or, from a stored generation, what a change would do."""
    from gpexp.experiments.output import check_figure_path, forecast_path, save_figure, with_intervals_joined

    if figure is not None:
        check_figure_path(figure)
    chosen: dict[str, Any] = {"variant": variant, "run": run, "generation": generation, "settings": _settings(sets)}
    how: dict[str, Any] = {"samples": samples, "estimate": estimate, "jobs": jobs, "progress": sys.stderr.isatty()}
    table = gpexp.forecast(experiment, schemata or (), **chosen, **how)
    _show([with_intervals_joined(table) if sys.stdout.isatty() and xlsx is None else table], xlsx)
    if figure is not None or "future" in table:
        path = save_figure(gpexp.figures.forecast(table), figure or forecast_path(Path(experiment), table))
        typer.echo(f"Figure: {path}", err=True)


@app.command()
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
        _show([comparison_text.for_print(result).assign(differs=result.differs) if sys.stdout.isatty() else result])
    for note in comparison_text.notes(result):
        typer.echo(note, err=True)


@app.command()
def reproduce(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default results/reproduce[-quick].")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="The same at small scale, in under a minute.")] = False,
    jobs: Jobs = None,
) -> None:
    """Redraw every figure of both papers, and check their claims."""
    _show([gpexp.reproduce(out, quick=quick, jobs=jobs).drop(columns="criterion")])


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="CSV with generation, program and fitness.")],
    out: Out = None,
    sets: Sets = None,
) -> None:
    """Store another tool's runs as a results folder."""
    typer.echo(f"Results: {gpexp.import_runs(file, out, settings=_settings(sets)).folder}", err=True)


@app.command()
def audit(
    operator: Annotated[str, typer.Argument(help="Such as my_file.py:mate or deap.gp:cxOnePoint.")],
    samples: Annotated[int, typer.Option(help="Children for each choice of parents.")] = 2000,
    sets: Sets = None,
) -> None:
    """Say which modelled operator a DEAP function matches, and if it biases size."""
    _show([gpexp.audit(operator, samples=samples, settings=_settings(sets))])


@app.command()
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
        _show([faults])
        _stop(f"{folder} is not sound; running the study again rebuilds what is missing, damaged or out of date", 1)
    typer.echo(f"{folder} is sound.", err=True)


@app.command("list")
def list_() -> None:
    """List the problems, operators, selections, studies and settings."""
    _show([gpexp.catalogue()])


def main() -> None:
    """Bad input exits 2 with one message; any other failure that is not a bug exits 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("gpexp").setLevel(logging.INFO)
    # The libraries load many objects that are never garbage. Searching them, now and at exit, would take seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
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
