"""A script on trial. Its folder holds ordinary recordings, with a variant for each change."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib

from gpexp.common.parallel import tracked, workers
from gpexp.errors import InputError, RunsFailed, shorten
from gpexp.experiments.scripts.command import logger, script_name
from gpexp.experiments.scripts.job import NOTHING, Job
from gpexp.experiments.scripts.repeats import Repeats
from gpexp.experiments.scripts.signals import passed_on
from gpexp.experiments.scripts.storer import Storer
from gpexp.experiments.trying import lines
from gpexp.experiments.trying.subject import Subject
from gpexp.recording.destination import Destination
from gpexp.store import files
from gpexp.store.folder import LOCK, locked
from gpexp.store.manifest import Manifest, is_results_folder
from gpexp.store.reader import StoredRun
from gpexp.store.trial import AS_IT_IS, Change, Trial

_LAUNCH = "from gpexp.adapters.deap.changing import main; main()"


class ScriptOnTrial(Subject):
    def __init__(
        self, script: str | os.PathLike[str], arguments: Sequence[str], module: bool, destination: Destination
    ) -> None:
        self.words = [*["-m"] * module, os.fspath(script), *map(str, arguments)]
        self.name = str(script) if module else Path(script).stem
        self.home = Path.cwd().resolve() if module else Path(script).resolve().parent
        self.destination = destination._replace(script=script_name(script, module))
        called = [self.destination.script, *map(str, arguments), destination.objective, destination.population]
        self.key = files.checksum(json.dumps(called).encode())

    def open(self, folder: Path, trial: Trial, jobs: int | None, progress: bool) -> None:
        super().open(folder, trial, jobs, progress)
        for name, checksum in trial.survey.get("sources", {}).items():
            if not (path := self.home / name).is_file() or files.checksum(path.read_bytes()) != checksum:
                raise InputError(f"{name} has changed since the runs in {folder}; choose another folder with --out")
        if self.destination.validation and is_results_folder(folder):
            with locked(folder, wait=True):
                manifest = Manifest.read(folder)
                variants = (replace(each, validation=self.destination.validation) for each in manifest.variants)
                replace(manifest, variants=tuple(variants)).write(folder)

    def check(self, keys: Mapping[str, Any]) -> None:
        lines.check_keys(keys)

    def scheme(self, run: StoredRun) -> dict[str, Any]:
        return lines.scheme_seen(run)

    def _edit(self, change: Change, run: StoredRun) -> lines.Edit:
        return lines.edit_for(change.keys, run, self.trial.survey["entries"])

    def write_out(self, change: Change, run: StoredRun) -> None:
        change.line, change.place, *_ = self._edit(change, run)

    def run_as_it_is(self, seeds: Sequence[int]) -> None:
        if not self.trial.survey:
            self._run_first()
        self._record(AS_IT_IS, {}, self._missing(AS_IT_IS, seeds))

    def _run_first(self) -> None:
        """The first repeat is moved in only if it works, so that a script can be mended and tried again."""
        with tempfile.TemporaryDirectory(files.PARTIAL, ".", self.folder) as scratch:
            draft, survey = Path(scratch, self.folder.resolve().name), Path(scratch, "survey.json").absolute()
            if failure := self._record(AS_IT_IS, {}, [0], draft, survey):
                raise RunsFailed(f"{self.destination.script} does not run as it is: {failure}")
            if not is_results_folder(draft):
                raise InputError(NOTHING)
            self.trial.survey = json.loads(survey.read_text()) if survey.exists() else {"entries": {}}
            self.trial.write(self.folder)
            for path in (each for each in draft.iterdir() if each.name != LOCK):
                path.rename(self.folder / path.name)

    def run_the_rest(self, run: StoredRun) -> None:
        self.run_as_it_is(range(self.trial.runs))
        for change in self.trial.tried:
            edit = self._edit(change, run)
            if 0 in self._missing(change.name, [0]):
                failure = self._record(change.name, edit.plan, [0])
                if failure or not any(map(edit.is_in, self._runs_of(change.name))):
                    unused = "the script was not seen to use that entry of its toolbox"
                    self._leave_out(change, f"the script fails with it: {failure}" if failure else unused)
                    continue
            self._record(change.name, edit.plan, self._missing(change.name, range(1, self.trial.runs)))

    def _runs_of(self, variant: str) -> list[StoredRun]:
        planned = self.results().planned if is_results_folder(self.folder) else []
        return [run for run in planned if run.variant.name == variant and not run.faults and run.finished]

    def _missing(self, variant: str, seeds: Sequence[int]) -> list[int]:
        stored = {run.record.script.repeat for run in self._runs_of(variant) if run.record.script}
        return [seed for seed in seeds if seed not in stored or str(seed) not in self.trial.seconds.get(variant, {})]

    def _leave_out(self, change: Change, reason: str) -> None:
        """Its variant goes too, unless a later one has been added: the next would then be given a number in use."""
        change.left_out = reason
        self.trial.seconds.pop(change.name, None)
        self.trial.write(self.folder)
        with locked(self.folder, wait=True):
            manifest = Manifest.read(self.folder)
            if (last := manifest.variants[-1]).name == change.name:
                replace(manifest, variants=manifest.variants[:-1]).write(self.folder)
                shutil.rmtree(last.run_folder(self.folder, 0).parent, ignore_errors=True)

    def _record(
        self,
        variant: str,
        edits: dict[str, Any],
        seeds: list[int],
        draft: Path | None = None,
        survey: Path | None = None,
    ) -> str:
        """Record a repeat for each seed. If the first fails, return the last line that it printed."""
        if not seeds:
            return ""
        job = Job.new(self.destination._replace(folder=(draft or self.folder).absolute(), variant=variant), seeds)
        plan = json.dumps({"edits": edits, "home": str(self.home), "survey": survey and str(survey)})
        repeats, failures = Repeats(job, [_LAUNCH, plan], self.words, is_quiet=True), {}

        def timed(seed: int) -> tuple[int, float | None]:
            start, output = time.perf_counter(), job.spool(seed).with_suffix(".txt")
            output.touch()
            with output.open(errors="replace") as printed:  # The storer moves the file once the repeats have ended.
                if status := repeats.run(seed):
                    failures[seed] = shorten([f"exit status {status}", *printed.read().splitlines()][-1], 300)
            return seed, None if repeats.is_stopped else time.perf_counter() - start

        with passed_on(repeats.send, repeats.stop):
            storer = Storer(job)
            pool = joblib.Parallel(workers(self.jobs), "threading", return_as="generator_unordered")
            title = f"{self.name}: {variant}" if self.progress and len(seeds) > 1 else None
            for seed, seconds in tracked(pool(map(joblib.delayed(timed), seeds)), len(seeds), title):
                if seconds is not None:
                    self.note(variant, seed, seconds)
        outcome = storer.outcome()
        if repeats.is_stopped:
            raise KeyboardInterrupt
        for notice in outcome.notices if survey else ():
            logger.warning("gpexp: %s", notice)
        if outcome.losses:
            raise RunsFailed(f"not recorded: {outcome.losses[0]}")
        return failures.get(seeds[0], "")
