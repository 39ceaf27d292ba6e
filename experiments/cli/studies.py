"""The commands that run something, or look ahead."""

import sys
from pathlib import Path
from typing import Any

import click

import gpexp
from gpexp.experiments.cli.shared import (
    EXPERIMENT,
    GENERATION,
    JOBS,
    OUT,
    SCHEMATA,
    SETS,
    VALIDATION,
    VARIANT,
    XLSX,
    show,
    tell,
    tell_answers,
)

_ARGUMENTS = click.argument("arguments", nargs=-1, metavar="[-- ITS ARGUMENTS]")
_MODULE = click.option("-m", "module", is_flag=True, help="The script is a module or a package, as for python -m.")
_OBJECTIVE = click.option("--objective", type=int, help="Of a script's several objectives, the one that tables show.")
_POPULATION = click.option("--population", metavar="FILE:LINE", help="The line that hands over each generation.")


@click.command()
@EXPERIMENT
@OUT
@JOBS
@click.option("--scheduler", metavar="ADDRESS", help="Breed on this Dask cluster.")
@click.option("--no-report", is_flag=True, help="Only breed and store the runs.")
@SETS
def run(experiment: str, no_report: bool, **options: Any) -> None:
    """Run a study and write its report. Run again, it resumes.

    EXPERIMENT is a shipped study's name, or a TOML file.
    """
    results = gpexp.run(experiment, report=not no_report, **options)
    if no_report:
        tell(f"Results: {results.folder}")
        return
    if results.lossless:
        from gpexp.analysis.verdicts.table import as_shown

        show([as_shown(results.verdicts()).drop(columns=list(results.variants[0].swept))])
    tell_answers(results)


@click.command()
@click.argument("script")
@_ARGUMENTS
@_MODULE
@OUT
@click.option("--runs", default=1, help="Repeat it, with each seed combined with the repeat's number.")
@click.option("--jobs", type=int, help="Repeats at once, and the report's workers; by default one for each core.")
@click.option("--no-report", is_flag=True, help="Only store the runs.")
@click.option("--variant", default="default", help="A name for this set-up, to compare it with others.")
@_OBJECTIVE
@_POPULATION
@VALIDATION
@click.option(
    "--probe", default=0, metavar="N", help="After each run, call evaluate up to N more times, to prune the best."
)
@SETS
def record(script: str, no_report: bool, variant: str, **options: Any) -> None:
    """Record a DEAP or gplearn script as it is, and write its report.

    SCRIPT is a Python script that uses DEAP's GP or gplearn. It gets what follows -- as its arguments.
    """
    status, folder, results = gpexp.record(script, variant=variant, report=not no_report, **options)
    if results is not None:
        verdicts = results.verdicts()
        for row in verdicts[verdicts.theorem.isin(["exact", "size"]) & (verdicts.variant == variant)].itertuples():
            tell(f"{row.theorem}: {row.verdict if row.applies else 'does not apply'}. {row.detail}")
        tell_answers(results)
    elif folder is not None:
        tell(f"Results: {folder}")
    sys.exit(status)


@click.command("try")
@click.argument("subject", metavar="SCRIPT_OR_STUDY")
@_ARGUMENTS
@_MODULE
@click.option("--out", type=Path, metavar="DIR", help="By default results/NAME-try.")
@click.option("--runs", type=int, help="Seeds for each change; by default 20. Half pick a change, and half confirm it.")
@JOBS
@click.option("--no-report", is_flag=True, help="Only print the ranking and the recommendation.")
@click.option("--variant", help="Of a study with several, the one to change; by default the first.")
@_OBJECTIVE
@_POPULATION
@VALIDATION
@SETS
def try_(subject: str, no_report: bool, **options: Any) -> None:
    """Try the cures that a diagnosis suggests, and recommend one.

    SCRIPT_OR_STUDY is a DEAP script, a shipped study's name, or a TOML file. With --set, it tries just that change.
    Run again, it resumes.
    """
    from gpexp.analysis.comparison.trial import judged
    from gpexp.analysis.report.trial import for_print

    results = gpexp.try_changes(subject, report=not no_report, **options)
    found = judged(results)
    assert found is not None
    show([for_print(found) if sys.stdout.isatty() else results.trial()])
    for change in (each for each in found.trial.changes if each.left_out):
        tell(f"Left out, {change.name}: {change.left_out}.")
    tell_answers(results, has_report=not no_report)


@click.command()
@EXPERIMENT
@SCHEMATA
@VARIANT
@click.option("--lengths", is_flag=True, help="The share of each length.")
@GENERATION
@XLSX
@SETS
def theory(experiment: str, xlsx: Path | None, **options: Any) -> None:
    """Iterate the infinite population of a study.

    EXPERIMENT is a shipped study's name, or a TOML file.
    """
    table = gpexp.infinite_population(experiment, progress=sys.stderr.isatty(), **options)
    show([table], xlsx)


@click.command()
@click.argument("experiment")
@SCHEMATA
@VARIANT
@click.option("--run", type=int, help="The stored run to start from; by default 0.")
@click.option("--generation", type=int, help="Its generation; by default the last.")
@click.option("--samples", default=200, help="Runs to breed, where the chain is too large.")
@click.option("--estimate", is_flag=True, help="Breed them even where it is not.")
@click.option(
    "--figure", type=Path, metavar="FILE", help="A .png, .pdf or .svg; for a folder, by default in DIR/forecasts."
)
@XLSX
@JOBS
@SETS
def forecast(experiment: str, figure: Path | None, xlsx: Path | None, **options: Any) -> None:
    """Say when runs will be solved or converge.

    From a stored generation, say what a change would do. EXPERIMENT is a shipped study's name, a TOML file, or a
    results folder.
    """
    from gpexp.experiments.cli.output import check_figure_path, forecast_path, save_figure, with_intervals_joined

    if figure is not None:
        check_figure_path(figure)
    table = gpexp.forecast(experiment, progress=sys.stderr.isatty(), **options)
    show([with_intervals_joined(table) if sys.stdout.isatty() and xlsx is None else table], xlsx)
    if figure is not None or "future" in table:
        path = save_figure(gpexp.figures.forecast(table), figure or forecast_path(Path(experiment), table))
        tell(f"Figure: {path}")


@click.command()
@EXPERIMENT
@VARIANT
@click.option("--size", "sizes", type=int, multiple=True, help="Repeatable; by default 1 to 20, and five up to 500.")
@click.option("--samples", default=10_000, help="Programs to draw, of a size that has too many.")
@click.option("--distribution", is_flag=True, help="A row for each fitness at each size.")
@XLSX
@JOBS
@SETS
def space(experiment: str, xlsx: Path | None, **options: Any) -> None:
    """Give fitness by size, over all the programs of a problem.

    EXPERIMENT is a shipped study's name, or a TOML file.
    """
    show([gpexp.search_space(experiment, progress=sys.stderr.isatty(), **options)], xlsx)


@click.command()
@click.option("--out", type=Path, metavar="DIR", help="By default results/reproduce[-quick].")
@click.option("--quick", is_flag=True, help="The same at small scale, in under a minute.")
@JOBS
def reproduce(**options: Any) -> None:
    """Redraw every figure of both papers, and check their claims."""
    show([gpexp.reproduce(**options).drop(columns="criterion")])


@click.command("import")
@click.argument("file", type=Path)
@OUT
@SETS
def import_(file: Path, out: Path | None, **options: Any) -> None:
    """Store another tool's runs as a results folder.

    FILE is CSV with the columns generation, program and fitness.
    """
    tell(f"Results: {gpexp.import_runs(file, out, **options).folder}")


@click.command()
@click.argument("operator")
@click.option("--samples", default=2000, help="Children for each choice of parents.")
@SETS
def audit(operator: str, samples: int, **options: Any) -> None:
    """Say which modelled operator a DEAP function matches.

    Also say whether it biases size. OPERATOR is such as my_file.py:mate or deap.gp:cxOnePoint.
    """
    show([gpexp.audit(operator, samples=samples, **options)])


@click.command("list")
def list_() -> None:
    """List the problems, operators, selections, studies and settings."""
    show([gpexp.catalogue()])
