"""Putting the runs of one execution of a script in a results folder, which others may be adding to as well.

A run is known again by the digests of its generations. One that the folder has is not added, one that goes further
extends it, and one that the folder has only damaged takes its place. While the script runs, what it has so far is
stored as *provisional* runs, which give way to the final ones.
"""

import contextlib
import shutil
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gpexp.errors import InputError
from gpexp.function_specs import FunctionSpec
from gpexp.programs.symbols import Symbols
from gpexp.recording.accounts import Account, Accounts
from gpexp.recording.destination import Destination
from gpexp.recording.events import FOUND
from gpexp.recording.history import digests
from gpexp.recording.history.genealogy import spaced
from gpexp.store import files, report_record
from gpexp.store.bred_elsewhere import declared_settings, manifest_with, with_variant
from gpexp.store.folder import locked
from gpexp.store.manifest import Variant, is_results_folder
from gpexp.store.reader import StoredRun
from gpexp.store.run_log import FILE_NAME, RunLog, ScriptRecord
from gpexp.store.script.extracts import Extracts
from gpexp.store.script.objectives import shown_by_default


@dataclass
class Published:
    stored: list[int] = field(default_factory=list)
    """The numbers of the runs that were added or extended."""
    repeated: list[int] = field(default_factory=list)
    """Those of the runs that the folder already had."""
    notices: list[str] = field(default_factory=list)


@dataclass
class _ExistingRun:
    """A run that the folder has. Its digests are None if its record is lost."""

    run: StoredRun
    digests: list[str] | None
    last_programs: set[int]

    @property
    def is_sound(self) -> bool:
        return self.digests is not None and not self.run.faults


def _existing_run(run: StoredRun) -> _ExistingRun:
    try:
        script = run.record.script
    except InputError:
        return _ExistingRun(run, None, set())
    if script is None:  # It was imported, or stored in format 1.
        return _ExistingRun(run, [] if (run.folder / FILE_NAME).exists() else None, set())
    if run.record.has_history or run.faults or not run.record.segments:
        return _ExistingRun(run, script.digests, set(script.last_programs))
    # Format 2 has digests of another kind.
    symbols, found = np.array(list(map(digests.of_symbol, run.symbols)), np.uint64), []
    for each in run.generations():
        values = each.scores
        if len(script.weights) > 1:
            values = next(run.frames("objectives", each.number)).value.to_numpy()
        weighted = values.reshape(len(each.scores), -1) * script.weights
        scores = digests.of_scores(weighted.ravel(), len(script.weights) * ~np.isnan(weighted).all(axis=1))
        programs = digests.of_sequences(symbols[each.as_bred.codes], each.population.sizes)
        found.append(digests.of_generation(programs + scores))
    return _ExistingRun(run, found, set(programs.tolist()))


class Publisher:
    def __init__(self, accounts: Accounts, destination: Destination, job: str, repeat: int, *, is_final: bool) -> None:
        """The `job` and the `repeat` name this execution, so that its provisional runs can be found again."""
        self.accounts, self.genealogy, self.extracts = accounts, accounts.genealogy, Extracts(accounts)
        self.destination, self.folder = destination, destination.folder
        self.execution, self.repeat, self.is_final = f"{job}/{repeat}", repeat, is_final
        self.published = Published(notices=list(accounts.notices))

    def publish(self) -> Published:
        ready = [(each, self._script_record(each)) for each in self.accounts.accounts]
        if not (ready := [pair for pair in ready if pair[1].weights]):
            return self.published
        # Workers finish in any order, and the numbers of runs must not depend on that.
        books, main = self.genealogy.handed.book, self.genealogy.history.main_books
        ready.sort(key=lambda pair: [] if books[pair[0].run.first] in main else pair[1].digests)
        variants = [self._variant(*pair) for pair in ready]
        with locked(self.folder, wait=True):
            for variant in variants:
                self.manifest, self.variant = manifest_with(self.folder, variant)
            numbers = self.variant.run_numbers
            known = [
                _existing_run(StoredRun(self.variant.run_folder(self.folder, n), self.variant, n)) for n in numbers
            ]
            self.free = [each.run.number for each in known if self._is_own_draft(each)]
            self.known = [each for each in known if each.run.number not in self.free]
            for account, script in ready:
                self._place(account, script)
            if self.free or self.variant not in self.manifest.variants:
                self._register(absent=self.free)
                for number in self.free:
                    shutil.rmtree(self.variant.run_folder(self.folder, number))
        return self.published

    def _is_own_draft(self, known: _ExistingRun) -> bool:
        script = known.run.record.script if known.digests else None
        return script is not None and script.provisional == self.execution

    def _script_record(self, account: Account) -> ScriptRecord:
        genealogy, generations = self.genealogy, account.run.generations
        weights = (genealogy.weights[genealogy.handed.weights[each.handing]] for each in reversed(generations))
        last = genealogy.origin[genealogy.lists[generations[-1].members]]
        return ScriptRecord(
            list(next(filter(None, weights), ())),
            constants_edited=genealogy.history.constants_edited,
            digests=[
                digests.of_generation(genealogy.member_hashes[genealogy.lists[each.members]]) for each in generations
            ],
            line=account.line,
            unclosed=[*account.unclosed, *self.accounts.notices],
            doubts=list(account.doubts),
            faults=account.faults,
            idle=account.idle,
            last_programs=np.unique(genealogy.hashes[last]).tolist(),
            provisional="" if self.is_final else self.execution,
            repeat=self.repeat,
        )

    def _variant(self, account: Account, script: ScriptRecord) -> Variant:
        """The variant as this run would have it. That settles which objectives the run shows."""
        weights = tuple(script.weights)
        lists = [self.genealogy.lists[each.members] for each in account.run.generations[:2]]
        script.shown = self.destination.shown(weights) or shown_by_default(
            self.genealogy, spaced(np.concatenate(lists), 200), weights
        )
        declared = self.destination.declared_with(weights[script.shown[0]])
        settings = declared_settings(declared).model_copy(
            update={"population": len(lists[0]), "generations": 0, "runs": 0}
        )
        shown = "" if len(weights) == 1 else "sum" if script.shown[1:] else str(script.shown[0])
        variant = Variant(self.destination.variant, {}, settings, Symbols(), declared=tuple(sorted(declared)))
        return replace(variant, objective=shown, validation=self.destination.validation, script=self.destination.script)

    def _place(self, account: Account, script: ScriptRecord) -> None:
        genealogy, own = self.genealogy, script.digests
        first = genealogy.origin[genealogy.lists[account.run.generations[0].members]]
        is_restored = bool((genealogy.kind[first] == FOUND).mean() > 0.5)
        overlaps = [(known, _overlap(known.digests or [], own, is_restored)) for known in self.known]
        if is_restored and not any(shift is not None for _, shift in overlaps):
            programs = set(genealogy.hashes[first].tolist())
            overlaps = [
                (known, len(known.digests or []) - 1) for known in self.known if programs <= known.last_programs
            ]
        alike = [(known, shift) for known, shift in overlaps if shift is not None]
        sound = [(known, shift) for known, shift in alike if known.is_sound]
        start = int(account.run.starts_unseen)
        if alike and not self.is_final:
            return
        if whole := [(known, shift) for known, shift in sound if len(known.digests or []) >= shift + len(own)]:
            known, shift = whole[0]
            self.published.repeated.append(known.run.number)
            if len(known.digests or []) == shift + len(own) and not (account.failure or known.run.record.complete):
                self._extend(known, account, script, shift)
        elif sound:
            self._extend(sound[0][0], account, script, sound[0][1])
            self.published.stored.append(sound[0][0].run.number)
        elif len(own) > start:
            lost = [known for known in self.known if known.digests is None and self.is_final]
            damaged = [known for known, shift in alike if shift == -start] or lost
            number = damaged[0].run.number if damaged else self.free.pop(0) if self.free else self._next_number()
            self._add(number, account, replace(script, digests=own[start:]), start)
            self.published.stored.append(number)
        self.published.notices += [*account.unclosed, *account.faults]

    def _next_number(self) -> int:
        return max(self.variant.run_numbers, default=-1) + 1

    def _record(self, log: RunLog, account: Account, folder: Path, start: int) -> RunLog:
        """Write the run's generations from `start`, and give the record with those."""
        script = log.script
        assert script is not None
        numbers = {spec: number for number, spec in enumerate(script.called)}

        def number_of(spec: FunctionSpec) -> int:
            return numbers.setdefault(spec, len(numbers))

        segments = [*log.segments, *self.extracts.write(account, folder, number_of, start=start, first=log.last + 1)]
        is_complete = self.is_final and account.failure is None
        script = replace(script, called=list(numbers))
        return replace(log, segments=segments, failure=account.failure, complete=is_complete, script=script)

    def _add(self, number: int, account: Account, script: ScriptRecord, start: int) -> None:
        """The run is written elsewhere and then moved, so that it is whole or absent."""
        place = self.variant.run_folder(self.folder, number)
        with tempfile.TemporaryDirectory(files.PARTIAL, ".", self.folder) as scratch:
            new = Path(scratch, "new")
            log = self._record(RunLog(self.variant.fingerprint, run=number, script=script), account, new, start)
            log.write(new)
            if not is_results_folder(self.folder):  # With a run and no manifest, it would count as damaged.
                self._register(number + 1, absent=[number])
            place.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileNotFoundError):
                place.rename(Path(scratch, "old"))
            new.rename(place)
        self._remember(number, log)

    def _extend(self, known: _ExistingRun, account: Account, script: ScriptRecord, shift: int) -> None:
        """The new run's generation 0 is the stored one's generation `shift`."""
        record, stored = known.run.record, known.digests or []
        old = record.script
        assert old is not None
        start = len(stored) - shift
        own = replace(
            script,
            specs=old.specs,
            scheme=old.scheme,
            contradictions=old.contradictions,
            called=old.called,
            constants_edited=old.constants_edited or script.constants_edited,
            digests=[*stored, *script.digests[start:]],
            doubts=sorted({*script.doubts, *old.doubts}),
            unclosed=list(dict.fromkeys([*script.unclosed, *(old.unclosed if old.doubts else [])])),
        )
        log = self._record(replace(record, script=own), account, known.run.folder, start)
        log = log if log.has_history else replace(log, script=old)
        log.write(known.run.folder)
        self._remember(known.run.number, log)

    def _remember(self, number: int, log: RunLog) -> None:
        self.variant = replace(self.variant, absent=tuple(each for each in self.variant.absent if each != number))
        self._register(number + 1, log.last)
        run = StoredRun(self.variant.run_folder(self.folder, number), self.variant, number)
        self.known = [*(each for each in self.known if each.run.number != number), _existing_run(run)]

    def _register(self, runs: int = 0, generations: int = 0, absent: list[int] | None = None) -> None:
        old = self.variant.settings
        grown = old.model_copy(update={"runs": max(old.runs, runs), "generations": max(old.generations, generations)})
        self.variant = replace(self.variant, settings=grown, absent=(*self.variant.absent, *(absent or ())))
        self.manifest = with_variant(self.manifest, self.variant)
        self.manifest.write(self.folder)
        report_record.mark_out_of_date(self.folder)


def _overlap(stored: list[str], new: list[str], is_restored: bool) -> int | None:
    """The stored generation that the new run begins at, if they are the same for as long as both go on.

    A run that was restored from a checkpoint may begin anywhere, and with a list that is no generation.
    """
    for skipped in (0, 1) if is_restored else (0,):
        places = [n for n, each in enumerate(stored if is_restored else stored[:1]) if [each] == new[skipped:][:1]]
        for place in reversed(places):
            shared = min(len(stored) - place, len(new) - skipped)
            if stored[place : place + shared] == new[skipped : skipped + shared]:
                return place - skipped
    return None
