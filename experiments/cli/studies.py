"""The commands that run something, or look ahead."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import gpexp
from gpexp.experiments.cli.shared import (
    Experiment,
    Generation,
    Jobs,
    Out,
    Schemata,
    Sets,
    Variant,
    Xlsx,
    settings_of,
    show,
)


def run(
    experiment: Experiment,
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Breed on this Dask cluster.")] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Only breed and store the runs.")] = False,
    sets: Sets = None,
) -> None:
    """Run a study and write its report. Run again, it resumes."""
    results = gpexp.run(
        experiment, out, settings=settings_of(sets), jobs=jobs, scheduler=scheduler, report=not no_report
    )
    if no_report:
        typer.echo(f"Results: {results.folder}", err=True)
        return
    if results.lossless:
        from gpexp.analysis.verdicts import as_shown

        show([as_shown(results.verdicts()).drop(columns=list(results.variants[0].swept))])
    typer.echo(f"Report: {results.folder / 'report.html'}", err=True)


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
        settings=settings_of(sets) if sets else None,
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
    show(
        [gpexp.infinite_population(experiment, settings=settings_of(sets), progress=sys.stderr.isatty(), **chosen)],
        xlsx,
    )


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
    chosen: dict[str, Any] = {"variant": variant, "run": run, "generation": generation, "settings": settings_of(sets)}
    how: dict[str, Any] = {"samples": samples, "estimate": estimate, "jobs": jobs, "progress": sys.stderr.isatty()}
    table = gpexp.forecast(experiment, schemata or (), **chosen, **how)
    show([with_intervals_joined(table) if sys.stdout.isatty() and xlsx is None else table], xlsx)
    if figure is not None or "future" in table:
        path = save_figure(gpexp.figures.forecast(table), figure or forecast_path(Path(experiment), table))
        typer.echo(f"Figure: {path}", err=True)


def reproduce(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default results/reproduce[-quick].")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="The same at small scale, in under a minute.")] = False,
    jobs: Jobs = None,
) -> None:
    """Redraw every figure of both papers, and check their claims."""
    show([gpexp.reproduce(out, quick=quick, jobs=jobs).drop(columns="criterion")])


def import_(
    file: Annotated[Path, typer.Argument(help="CSV with generation, program and fitness.")],
    out: Out = None,
    sets: Sets = None,
) -> None:
    """Store another tool's runs as a results folder."""
    typer.echo(f"Results: {gpexp.import_runs(file, out, settings=settings_of(sets)).folder}", err=True)


def audit(
    operator: Annotated[str, typer.Argument(help="Such as my_file.py:mate or deap.gp:cxOnePoint.")],
    samples: Annotated[int, typer.Option(help="Children for each choice of parents.")] = 2000,
    sets: Sets = None,
) -> None:
    """Say which modelled operator a DEAP function matches, and if it biases size."""
    show([gpexp.audit(operator, samples=samples, settings=settings_of(sets))])


def list_() -> None:
    """List the problems, operators, selections, studies and settings."""
    show([gpexp.catalogue()])
