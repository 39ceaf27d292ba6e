"""Running a script, unedited, and recording it. The script has a process of its own, and so has the storer."""

import logging
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gpexp.errors import InputError, cause_of
from gpexp.experiments.scripts.job import PATTERN, Job, destination_of
from gpexp.experiments.scripts.repeats import Repeats
from gpexp.experiments.scripts.signals import passed_on
from gpexp.experiments.scripts.storer import Storer

if TYPE_CHECKING:
    from gpexp.analysis.results import Results

logger = logging.getLogger("gpexp")

MAX_REPEATS = 100_000
_LAUNCH = "from gpexp.adapters.launch import main; main()"
_LAUNCH_AND_PROBE = "from gpexp.experiments.scripts.probing import main; main()"


class Recorded(NamedTuple):
    status: int
    """The script's exit status: the first that is not 0, if it was repeated. It is 1 if runs could not be stored."""
    folder: Path | None
    """The results folder, or None if nothing was recorded."""
    results: "Results | None" = None
    """The loaded results, or None unless the report was written."""


def record(
    script: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    arguments: Sequence[str] = (),
    module: bool = False,
    runs: int = 1,
    jobs: int | None = None,
    variant: str = "default",
    objective: int | None = None,
    population: str | None = None,
    validation: str | None = None,
    settings: Mapping[str, Any] | None = None,
    probe: int = 0,
    report: bool = True,
) -> Recorded:
    """Run a script as `python script.py ARGUMENTS` would, and store its GP runs.

    Parameters
    ----------
    script, arguments
        Its file and its arguments. In place of the file, this takes the events that a recording could not store.
    out, report
        The results folder, by default `results/NAME`; and whether to write the report.
    module
        Whether the script is named as for `python -m`.
    runs, jobs
        How often to run it, and how many at once. After the first, each seed is combined with the repeat's number.
    variant, objective, population, validation, settings
        As for a `Recorder`.
    probe
        How many more times the toolbox's `evaluate` may be called for each run, once the script has ended.

    Examples
    --------
    >>> gpexp.record("my_script.py", arguments=["3"], report=False).status
    0
    """
    path = Path(script)
    is_events = not module and path.match(PATTERN) and (path / "job.json").is_file()
    default = path.parent if is_events else Path("results", str(script) if module else path.stem)
    folder = (default if out is None else Path(out)).absolute()
    width = checked_width(None if module or is_events else path, runs, jobs)
    if probe < 0:
        raise InputError(f"probe = {probe}: should be a number of calls")
    destination = destination_of(folder, variant, settings, objective, population, validation)
    destination = destination._replace(script="" if is_events else script_name(script, module))
    job = Job.taken_over(path, destination) if is_events else Job.new(destination, range(runs))
    launch = [_LAUNCH_AND_PROBE, str(probe)] if probe else [_LAUNCH]
    repeats = Repeats(job, launch, [*["-m"] * module, os.fspath(script), *map(str, arguments)])
    with passed_on(repeats.send, repeats.stop):
        storer = Storer(job)
        with ThreadPoolExecutor(width) as pool:
            codes = list(pool.map(repeats.run, range(0 if is_events else runs)))
    outcome = storer.outcome()
    for line in outcome.in_words():
        logger.warning("gpexp: %s", line)
    has_runs = outcome.stored or outcome.repeated
    for number, code in enumerate(codes):
        if number and code and has_runs:
            logger.warning("gpexp: repeat %d exited with status %d; see %s", number, code, folder / "output")
    status = next(filter(None, codes), int(bool(outcome.losses)))
    if not has_runs or not report or repeats.is_stopped:
        return Recorded(status, folder if has_runs else None)
    return Recorded(status, folder, _reported(folder, jobs))


def script_name(script: str | os.PathLike[str], module: bool) -> str:
    return f"-m {script}" if module else shlex.quote(Path(script).name)


def _reported(folder: Path, jobs: int | None) -> "Results | None":
    from gpexp.analysis.results import load
    from gpexp.store.folder import locked

    try:
        with locked(folder, wait=True):  # Other recordings may be adding to it.
            results = load(folder, jobs=jobs, progress=sys.stderr.isatty())
            results.report()
    except Exception as error:  # The status is still the script's.
        logger.warning("gpexp: no report was written: %s", cause_of(error))
        return None
    return results


def checked_width(script: Path | None, runs: int, jobs: int | None) -> int:
    """How many repeats run at once."""
    if script and not script.is_file():
        raise InputError(f"{script}: no such file")
    if script and script.suffix == ".ipynb":
        raise InputError(f"{script} is a notebook; within it, use: with gpexp.Recorder(folder, toolbox=toolbox):")
    if not 1 <= runs <= MAX_REPEATS:
        raise InputError(f"runs = {runs}: should be from 1 to {MAX_REPEATS:,}")
    if jobs is None and runs == 1:
        return 1
    from gpexp.common.parallel import workers

    return workers(jobs)
