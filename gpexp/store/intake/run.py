"""Storing one run of a watched script."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpexp.arrays import Floats, Ints, offsets_of
from gpexp.bridge.watching import seen
from gpexp.errors import InputError, NoTheory
from gpexp.evolution.loop import Generation
from gpexp.programs.symbols import Symbol
from gpexp.programs.trees import Trees
from gpexp.selection.deap_models import draws_of
from gpexp.store.intake import scheme
from gpexp.store.intake.births import traced
from gpexp.store.intake.calls import Sorted, sorted_calls
from gpexp.store.intake.pedigree import Pedigree
from gpexp.store.recording import Recording
from gpexp.streams import Purpose, stream
from gpexp.usage import Usage

NOT_WHOLE = "the script makes programs that are not whole trees, as crossing an individual with itself can"


class WatchedRun:
    """A generation is held until the next one comes, since only that tells how its parents were selected."""

    def __init__(
        self, recording: Recording, told_symbols: list[Symbol], objective: int | None, previous: Trees | None
    ) -> None:
        """`objective` is None for their sum. `previous` is the last generation of a stored run that is to go on."""
        self.recording, self.told_symbols, self.objective, self.previous = recording, told_symbols, objective, previous
        assert recording.log.watched is not None
        self.watched, self.symbols = recording.log.watched, recording.symbols
        self._numbers = {usage: number for number, usage in enumerate(self.watched.usages)}
        self._codes = np.empty(0, np.int32)
        """The run's code for each of the script's, or −1."""
        self._held: tuple[Generation, seen.Generation, str] | None = None
        self._selection: Usage | None = None
        """The one that last drew from a whole generation."""
        self._last: Generation | None = None
        """Once it is closed."""
        self.first_digest = next(iter(self.watched.digests), None)

    def trees(self, programs: seen.Programs) -> Trees:
        if unknown := len(self.told_symbols) - len(self._codes):
            self._codes = np.append(self._codes, np.full(unknown, -1, np.int32))
        if len(new := programs.codes[(codes := self._codes.take(programs.codes)) < 0]):
            new = new[np.sort(np.unique(new, return_index=True)[1])]
            self.symbols = self.symbols.extended(symbols := [self.told_symbols[code] for code in new])
            self._codes[new] = [self.symbols.codes[symbol] for symbol in symbols]
            codes = self._codes.take(programs.codes)
        return Trees(self.symbols, codes.astype(self.symbols.dtype), offsets_of(programs.sizes))

    def add(self, told: seen.Generation, digest: str) -> None:
        self.first_digest = self.first_digest or digest
        population, breeding = self.trees(told.programs), told.breeding
        if not population.are_whole():
            raise InputError(f"{NOT_WHOLE}, and has one in a generation")
        self.recording.reopen()
        scores = told.values.sum(axis=1) if self.objective is None else told.values[:, self.objective]
        number = self.recording.previous + 1 + (self._held is not None)
        objectives = told.values if len(told.weights) > 1 else None
        generation = Generation(number, population, None, scores, np.empty(0), objectives=objectives)
        found = None
        if breeding is not None and self.previous is not None:
            generation, found = self._bred(generation, self.previous, breeding)
        p, draws = (found.p, found.estimated_from) if found else (None, 0)
        if self._last is not None:
            self.recording.amend(replace(self._last, draws=draws), p)
            self._last = None
        self._store_held(p, draws)
        self._held, self.previous = (generation, told, digest), generation.population

    def _bred(
        self, generation: Generation, previous: Trees, breeding: seen.Breeding
    ) -> tuple[Generation, Sorted | None]:
        interim = self.trees(breeding.interim)
        if not interim.are_whole():
            self.recording.objection(NOT_WHOLE)
            # Its births cannot be stored, and the generations whose births can are no fair sample.
            for usage in [*breeding.usages, *(choice.usage for choice in breeding.choices)]:
                self._number_of(usage._replace(unmodelled=NOT_WHOLE))
            return replace(generation, population=generation.population.over(self.symbols)), None
        for pset in filter(None, (usage.pset for usage in breeding.usages)):
            self.symbols = self.symbols.extended([*pset.symbols, *(each.symbol for each in pset.ephemerals)])
        parts = [each.over(self.symbols) for each in (previous, generation.population, interim)]
        pedigree = Pedigree(Trees.join(parts), len(previous), breeding)
        births, roots, constants_edited = traced(parts[0], parts[1], pedigree, breeding)
        self.watched.constants_edited |= constants_edited
        for usage in breeding.loops:
            self._number_of(usage)
        found = sorted_calls(pedigree, roots, breeding, self._number_of, self._stream(generation.number - 1))
        for reason in scheme.objections(breeding, found, len(previous), self.recording.settings.elitism):
            self.recording.objection(reason)
        if constants_edited:
            self.recording.objection("the script edits constants in place")
        if found.parental and found.p is None and not found.parental[0].usage.unmodelled:
            self.recording.objection("the selection has no model for some generation's scores")
        is_whole = len({each.usage for each in found.parental}) == 1 and len(found.parental[0].handed) == len(previous)
        self._selection = found.parental[0].usage if is_whole and found.parental[0].usage.name != "selBest" else None
        return replace(generation, population=parts[1], births=births, calls=found.calls), found

    def _stream(self, generation: int) -> np.random.Generator:
        return stream(self.recording.settings.seed, self.recording.number, generation, Purpose.SELECTION)

    def _number_of(self, usage: Usage) -> int:
        if usage not in self._numbers:
            self._numbers[usage] = len(self.watched.usages)
            self.watched.usages.append(usage)
            keys = scheme.keys_of(usage, self.recording.settings.goal)
            self.watched.contradictions += scheme.contradictions(usage, keys, self.recording.declared)
            self.recording.saw(keys)
        return self._numbers[usage]

    def _store_held(self, p: Floats | None, draws: int) -> None:
        if self._held is not None:
            (generation, _, digest), self._held = self._held, None
            self.watched.digests.append(digest)
            self.recording.store(
                replace(generation, population=generation.population.over(self.symbols), draws=draws), p
            )

    def close(self, failure: str | None) -> None:
        """The last generation gets the chances that its run's selection would give it, as in a study.

        If another generation comes after all, it gets the chances that it really had.
        """
        if failure is None and not self.recording.is_open:
            return
        self.recording.reopen()
        p, draws = None, 0
        if self._held is not None and self._selection is not None:
            generation, told, _ = self._held
            weights, sizes = np.array(told.weights), told.programs.sizes
            try:
                p, _, draws = draws_of(
                    self._selection, told.values * weights, weights, sizes, 1, 0, self._stream(generation.number)
                )
            except NoTheory:
                p = np.full(len(sizes), np.nan)
        self._last = self._held[0] if self._held else self._last
        self._store_held(p, draws)
        self.recording.close(failure)


def renumbered(breeding: seen.Breeding, places: Ints, size: int) -> seen.Breeding:
    """For parents that are at these `places` in a generation of that `size`."""

    def moved(numbers: Any) -> Any:
        among_parents = places[np.clip(numbers, 0, len(places) - 1)]
        return np.select([numbers < 0, numbers < len(places)], [numbers, among_parents], numbers - len(places) + size)

    calls = breeding.calls.copy()
    calls[:, 1:5] = moved(calls[:, 1:5])
    births = {
        int(moved(program)): birth._replace(source=int(moved(birth.source)), mate=int(moved(birth.mate)))
        for program, birth in breeding.births.items()
    }
    choices = [choice._replace(handed=moved(choice.handed)) for choice in breeding.choices]
    return breeding._replace(same_as=moved(breeding.same_as), births=births, calls=calls, choices=choices)
