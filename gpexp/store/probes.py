"""Probing a stored run with a user's score, and keeping what that shows beside the run."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import asdict

import numpy as np

from gpexp.behaviour.probing import Probe, Prober
from gpexp.common.streams import Purpose
from gpexp.programs.notation.parsing import parse_all
from gpexp.programs.trees import Trees
from gpexp.store import files
from gpexp.store.reader import StoredRun

FILE_NAME = "probe.json"
_OTHER_SCORE = "the score did not give the best program what it had in the run, so it is noisy, has changed, or failed"


def _subject(run: StoredRun) -> list[object]:
    return [run.log.last, files.checksum(run.log.summary.best_program.encode())]


def _stored(run: StoredRun) -> dict[str, object]:
    with contextlib.suppress(files.DamagedFile):
        if (content := files.read_json(run.folder / FILE_NAME)).pop("of") == _subject(run):
            return content
    return {}


def probe_of(run: StoredRun) -> Probe | None:
    """None if the run has not been probed as it is now."""
    content = _stored(run)
    return Probe(**{key: value for key, value in content.items() if key != "allowed"}) if content else None  # type: ignore[arg-type]


def key_of(run: StoredRun) -> str:
    """It changes if the run is probed again."""
    return files.checksum(path.read_bytes()) if (path := run.folder / FILE_NAME).exists() else ""


def is_probed(run: StoredRun, calls: int) -> bool:
    return _stored(run).get("allowed") == calls


def probe(run: StoredRun, scores: Iterable[Callable[[Trees], float]], calls: int) -> Probe:
    """Use the first of the `scores` that is the run's own. Trying one takes a call."""
    summary, found = run.log.summary, Probe(reason=_OTHER_SCORE)
    last = next(run.generations([run.log.last]))
    best = parse_all([summary.best_program], run.symbols) if summary.best_program else None
    for score in scores if best is not None else ():
        assert best is not None and summary.best_fitness is not None
        prober = Prober(score, run.settings.goal, run.floor, calls)
        prober.found.calls = found.calls
        if prober.repeats(best, summary.best_fitness):
            found = prober.probe(best, last.population, np.asarray(last.scores), run.stream(0, Purpose.PROBE))
            break
        found.calls = prober.found.calls
    files.write_json(run.folder / FILE_NAME, {"of": _subject(run), "allowed": calls} | asdict(found))
    return found
