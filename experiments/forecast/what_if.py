"""A stored population, and the settings under which to go on from it."""

import logging
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from gpexp import problems
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.arrays import Floats
from gpexp.common.options import plain
from gpexp.errors import InputError, located
from gpexp.evolution.loop import Generation
from gpexp.experiments.run.resuming import from_afresh, is_same, keeps_state
from gpexp.experiments.study import checks
from gpexp.experiments.study.files import as_toml_values, stored_projects
from gpexp.experiments.study.resolve import resolve_changed
from gpexp.settings import Settings
from gpexp.store import files
from gpexp.store.reader import StoredRun

logger = logging.getLogger("gpexp")

UNCHANGED = "unchanged"
_OF_BOTH = ("generations", "seed", "target", "engine")
"""These say what is asked, and so hold for both futures."""
_SETTLED = (
    *("problem", "grammar", "goal", "runs", "watch", "log", "theory_generations", "probe"),
    *("initial_programs", "initial_method", "initial_depth", "initial_mean_size"),
)


class Fork(NamedTuple):
    start: Generation
    futures: dict[str, Settings]
    """By name: the study's own, and any changed ones."""
    labels: dict[str, Any]
    bests: Floats
    """The best score of each generation so far."""

    def is_solved(self, settings: Settings) -> bool:
        return bool(settings.is_solved_by(self.bests).any())


def fork(folder: Path, variant: str | None, number: int, generation: int | None, changes: Mapping[str, Any]) -> Fork:
    study, changes = StoredStudy(folder), as_toml_values(changes)
    run = _chosen(study, variant, number, generation)
    start = next(run.generations([run.log.last if generation is None else generation]))
    has_state = start.state is not None and changes.get("accept") != "none"
    options = problems.options_of(run.settings.problem).model_fields
    for key in changes.keys() & {*_SETTLED, *options, *["accept"] * has_state}:
        raise InputError(f'"{key}" cannot be changed from a stored population on; run a study with it')
    # From the study's last generation, go on for as many again.
    last = run.settings.generations
    shared = {"generations": last if start.number < last else last + max(last, 1)}
    shared |= {key: changes.pop(key) for key in _OF_BOTH if key in changes}
    for name, checksum in study.manifest.checksums.items():
        files.read(folder / name, checksum)
    if code := sorted({file.stored_as for file in run.settings.files.values() if file.name.endswith(".py")}):
        logger.warning("Executing the study's own Python: %s", ", ".join(str(folder / name) for name in code))
    futures = {UNCHANGED: _future(folder, run, shared, start)}
    with located(str(folder)):
        checks.check_stored_scores(start, futures[UNCHANGED])
        if start.number and keeps_state(futures[UNCHANGED], run, start):
            _check_state_is_idle(run, futures[UNCHANGED], start)
    if changes:
        name = ", ".join(f"{key}={plain(value)}" for key, value in changes.items())
        futures[name] = _future(folder, run, shared | changes, start)
    bests = run.course.best_fitness[run.course.generation <= start.number].to_numpy()
    return Fork(start, futures, {"variant": run.variant.name, "run": run.number}, bests)


def _check_state_is_idle(run: StoredRun, settings: Settings, start: Generation) -> None:
    """A future starts with the code freshly loaded. That will do for a cache or a simulator, but not for a schedule."""
    previous = next(run.generations([start.number - 1])) if run.settings.log == "full" else None
    as_run = settings.model_copy(update={"seed": run.settings.seed})
    if previous is None or not is_same(list(islice(from_afresh(as_run, run.number, previous), 2))[-1], start):
        raise InputError(
            "the study's code keeps state between calls, which is not stored, so a forecast cannot take it up at "
            f"generation {start.number}; start from generation 0, or run a study with the change"
        )
    logger.warning("The study's code keeps state between calls. In each future, that state starts afresh.")


def _chosen(study: StoredStudy, variant: str | None, number: int, generation: int | None) -> StoredRun:
    if variant is None and len(study.variants) > 1:
        raise InputError(f"a forecast starts from one run; name a variant, such as {study.variants[0].name!r}")
    if not (runs := study.chosen(variant, number, generation)):
        raise InputError(f"{study.folder} has nothing stored for that run")
    if runs[0].variant.recorded:
        raise InputError(
            "a recorded or imported run has no score that gpexp can call, so it cannot be bred on; its advice table "
            "gives the effect of a change over one generation"
        )
    if runs[0].settings.log == "summary" and generation not in (None, runs[0].log.last):
        raise InputError(f'log = "summary" keeps only the last population, which is generation {runs[0].log.last}')
    return runs[0]


def _future(folder: Path, run: StoredRun, changes: Mapping[str, Any], start: Generation) -> Settings:
    """The changed settings, if breeding can go on from the start under them."""
    settings = resolve_changed(run.settings, folder, changes, stored_projects(folder, [run.variant]))
    settings = settings.model_copy(update={"split_of": [run.settings.seed, run.number]})
    try:
        settings.limits.check(start.population)
    except InputError as error:
        raise InputError(
            f"generation {start.number}: {error}; start from an earlier generation, or shrink the programs with "
            "max_mean_size"
        ) from None
    if settings.generations <= start.number:
        raise InputError(f"generations = {settings.generations} should be later than the start, at {start.number}")
    if settings.elitism > len(start.scores):
        raise InputError(f"elitism = {settings.elitism} is more than the {len(start.scores)} stored programs")
    return settings
