"""What is on trial: a study's variant or a script."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gpexp.analysis.results import Results
from gpexp.store.manifest import is_results_folder
from gpexp.store.reader import StoredRun
from gpexp.store.trial import Change, Trial


class Subject(ABC):
    name: str
    key: str
    """A checksum, by which a folder knows it again."""

    def open(self, folder: Path, trial: Trial, jobs: int | None, progress: bool) -> None:
        self.folder, self.trial, self.jobs, self.progress = folder, trial, jobs, progress

    @abstractmethod
    def check(self, keys: Mapping[str, Any]) -> None:
        """Refuse a user's change, as far as can be told before any run."""

    @abstractmethod
    def run_as_it_is(self, seeds: Sequence[int]) -> None:
        """Make those of these runs that the folder lacks, and note their times in the trial."""

    @abstractmethod
    def scheme(self, run: StoredRun) -> dict[str, Any]:
        """What is known of how one of those runs was bred, in a study's keys."""

    @abstractmethod
    def write_out(self, change: Change, run: StoredRun) -> None:
        """Give the change its line and its place; or raise an InputError that says why it cannot be put in."""

    @abstractmethod
    def run_the_rest(self, run: StoredRun) -> None:
        """As `run_as_it_is`, for every variant and seed. A change that turns out not to fit is left out."""

    def results(self) -> Results:
        return Results(self.folder, jobs=self.jobs, progress=self.progress)

    def note(self, variant: str, seed: int, seconds: float | None) -> None:
        self.trial.seconds.setdefault(variant, {})[str(seed)] = seconds
        if is_results_folder(self.folder):
            self.trial.write(self.folder)
