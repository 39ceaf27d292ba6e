"""A study on trial. Its folder holds an ordinary study, with a variant for each change."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from gpexp.analysis.problem_names import problem_names
from gpexp.common.options import spelled
from gpexp.errors import InputError
from gpexp.evolution.scheme import ignored_keys
from gpexp.experiments.run import runner
from gpexp.experiments.run.worker import Task
from gpexp.experiments.study.files import STUDY_FILE, Changed, Experiment, Opening, load_study
from gpexp.experiments.trying.subject import Subject
from gpexp.store.manifest import Variant
from gpexp.store.reader import StoredRun
from gpexp.store.trial import AS_IT_IS, Change


class StudyOnTrial(Subject):
    def __init__(self, experiment: Experiment, variant: str | None) -> None:
        self.experiment, self.study = experiment, load_study(experiment)
        self.variant = self.study.chosen(variant)[0]
        self.name, self.key = self.study.name, f"{self.variant.fingerprint} {self.variant.settings.generations}"
        self._loaded: dict[str, Variant] = {}
        if len(self.study.variants) > 1 and variant is None:
            runner.logger.info('Trying changes to the variant "%s". --variant names another.', self.variant.name)

    def _changed(self, keys: Mapping[str, Any]) -> Variant:
        if spelled(keys) not in self._loaded:
            study = load_study(self.experiment, changed=Changed(self.variant.name, keys))
            pair = [replace(self.variant, name=""), *study.variants]
            if len(set(problem_names(pair).values())) > 1 or pair[0].tested != pair[1].tested:
                raise InputError("that changes the problem, so the scores could not be compared")
            self._loaded[spelled(keys)] = runner.tried(study, is_new=True).variants[0]
        return self._loaded[spelled(keys)]

    def check(self, keys: Mapping[str, Any]) -> None:
        if "runs" in keys:
            raise InputError("runs is no change to the runs themselves; give --runs")
        self._changed(keys)

    def scheme(self, run: StoredRun) -> dict[str, Any]:
        values = run.settings.flat()
        idle = {*ignored_keys(values), *([] if values["subtree_mutation_rate"] else ["mutation_depth"])}
        idle |= {"crossover_rate"} if values["crossover"] == "none" else set()
        return {key: value for key, value in values.items() if key not in idle}

    def write_out(self, change: Change, run: StoredRun) -> None:
        self._changed(change.keys)
        change.line = "\n".join(f"{key} = {spelled(value)}" for key, value in change.keys.items())
        change.place = "in the study"

    def run_as_it_is(self, seeds: Sequence[int]) -> None:
        self._breed(lambda task: task.variant.name == AS_IT_IS and task.run in seeds)

    def run_the_rest(self, run: StoredRun) -> None:
        self._breed(lambda task: True, is_last=True)

    def _breed(self, is_wanted: Callable[[Task], bool], *, is_last: bool = False) -> None:
        variants = []
        for number, change in enumerate([Change(AS_IT_IS, {}), *self.trial.tried]):
            variant = self._changed(change.keys)
            settings = variant.settings.model_copy(update={"runs": self.trial.runs})
            variants.append(replace(variant, name=change.name, swept={}, number=number, settings=settings))
        command = shlex.join(["gpexp", "run", STUDY_FILE])
        study = replace(self.study, command=command, variants=tuple(variants), opening=Opening(question="", show=[]))
        results, tasks = runner.claimed(study, self.folder, self.jobs, self.progress)
        outcomes = []
        # Seed by seed, so that a change in the machine's load falls on both times of a pair.
        for outcome in runner.bred(study, results, sorted(filter(is_wanted, tasks), key=lambda task: task.run)):
            self.note(outcome.variant, outcome.run, outcome.seconds)
            outcomes.append(outcome)
        # A change is judged by its failures, but the study itself has to work.
        runner.raise_failures([each for each in outcomes if each.variant == AS_IT_IS and not each.run], results)
        if is_last:
            runner.conclude(study, results, report=False)
