"""One generation between its neighbours, which is all that a birth and its children need."""

from typing import NamedTuple

from gpexp.analysis.descent.tracing import traced_generations
from gpexp.births import Births
from gpexp.errors import InputError
from gpexp.evolution.loop import Generation
from gpexp.store.reader import StoredRun

NO_PROGRAMS = 'log = "summary" keeps no programs or births; run the study with log = "full" to see them'


class Window(NamedTuple):
    run: StoredRun
    before: Generation | None
    now: Generation
    after: Generation | None

    @classmethod
    def around(cls, run: StoredRun, number: int) -> "Window":
        if run.settings.log != "full":
            raise InputError(NO_PROGRAMS)
        found = {each.number: each for each in traced_generations(run, range(number - 1, number + 2))}
        return cls(run, found.get(number - 1), found[number], found.get(number + 1))

    @property
    def why_no_births(self) -> str:
        """Why this generation has no births to show; empty if it has."""
        if self.now.births is not None:
            return ""
        if self.now.number == 0:
            return "the programs of generation 0 were not bred, so they have no parents"
        if not self.run.record.script:
            return "this run was stored as populations, without the births between them"
        return "the births of this generation were not seen"

    def known_births(self) -> tuple[Generation, Births]:
        """The parents, and how this generation came from them."""
        if self.before is None or self.now.births is None:
            raise InputError(self.why_no_births)
        return self.before, self.now.births
