"""Claiming a folder for a study, without ever touching what belongs to another."""

import contextlib
import errno
import itertools
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from gpexp.common.options import spelled
from gpexp.errors import InputError, shorten
from gpexp.store import files
from gpexp.store.manifest import EXTENDABLE, Manifest, Variant, installed_versions, is_results_folder
from gpexp.store.run_log import FILE_NAME, RunLog

logger = logging.getLogger("gpexp")

LOCK = ".lock"
_ELSEWHERE = "choose another folder with --out"


@contextlib.contextmanager
def locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    """Keep other commands from writing. The system drops the lock with its process, so none is ever stale."""
    lock = FileLock(folder.resolve() / LOCK, timeout=0, is_singleton=True)
    try:
        lock.acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise InputError(f"{folder} is in use by another gpexp command; wait for it to finish") from None
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        raise InputError(
            f"{folder} is on a file system with no locks, which gpexp needs to keep two commands from writing at "
            "once; use a folder on a local disk"
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_empty(folder: Path) -> bool:
    """Whether nothing is there but what a command killed at its very start may leave."""
    entries = (entry for entry in folder.glob("*") if entry.name != LOCK and entry.suffix != files.PARTIAL)
    return not folder.is_file() and not any(entries)


def check_ours(folder: Path) -> None:
    if not is_empty(folder) and not is_results_folder(folder):
        raise InputError(f"{folder} is not empty and does not hold gpexp results; choose another folder")


def planned(folder: Path, name: str, command: str, variants: Sequence[Variant]) -> Manifest:
    """The manifest of a study that is new here, or that repeats, extends or takes back the one already here."""
    versions, extent = installed_versions(), {variant.name: variant.extent for variant in variants}
    numbers, shelved, extents = dict[str, int](), list[Variant](), []
    if is_results_folder(folder):
        try:
            old = Manifest.read(folder)
        except files.DamagedFile:
            numbers = _numbers_from_runs(folder, variants)
        else:
            if old.variants[0].recorded:
                raise InputError(f"{folder} holds recorded runs; {_ELSEWHERE}")
            if not any(folder.glob("runs/*/*/*.parquet")):  # Its runs failed at once, so there is nothing to keep.
                old = replace(old, variants=(), extents=[])
            _check_same_study(folder, old, variants, going_back=extent in old.extents)
            back = [
                each for each in old.shelved if any(not _changes(each, v) and each.name == v.name for v in variants)
            ]
            numbers = {variant.name: variant.number for variant in (*back, *old.variants) if variant.name in extent}
            shelved = [each for each in (*old.shelved, *old.variants) if each.number not in numbers.values()]
            versions, extents = _all_versions(folder, old.versions, versions), old.extents
    taken = {*numbers.values(), *(variant.number for variant in shelved)}
    free = (number for number in itertools.count() if number not in taken)
    numbered = tuple(
        replace(_with_relative_projects(v, folder), number=numbers[v.name] if v.name in numbers else next(free))
        for v in variants
    )
    return Manifest(name, command, numbered, versions, {}, tuple(shelved), extents + [extent] * (extent not in extents))


def claim(folder: Path, manifest: Manifest, inputs: Mapping[str, bytes]) -> Manifest:
    """Write the manifest, and the files to keep in the folder, given by their path in it. The caller holds the lock."""
    manifest = replace(manifest, checksums={path: files.checksum(data) for path, data in inputs.items()})
    manifest.write(folder)
    for path, data in inputs.items():
        files.write(folder / path, data)
    return manifest


def _with_relative_projects(variant: Variant, folder: Path) -> Variant:
    relocated = dict(variant.settings.files)
    for key, file in relocated.items():
        if file.project is not None and file.project.home.drive == folder.resolve().drive:
            relocated[key] = file.model_copy(update={"home": os.path.relpath(file.project.home, folder.resolve())})
    return replace(variant, settings=variant.settings.model_copy(update={"files": relocated}))


def _check_same_study(folder: Path, old: Manifest, new: Sequence[Variant], *, going_back: bool) -> None:
    by_name = {variant.name: variant for variant in new}
    for stored in old.variants:
        if stored.name not in by_name and going_back:
            continue
        counterpart = by_name.get(stored.name, new[0])
        changes = _changes(stored, counterpart)
        if stored.name not in by_name:
            changes.insert(0, f'this study lacks its variant "{stored.name}"')
        elif not going_back:
            changes += _losses(folder, stored, counterpart)
        if changes:
            raise InputError(f"{folder} holds results with other settings: {'; '.join(changes[:6])}; {_ELSEWHERE}")


def _difference(key: str, before: object, after: object) -> str:
    return f"{key} is {shorten(spelled(before))} there and {shorten(spelled(after))} here"


def _changes(old: Variant, new: Variant) -> list[str]:
    """What would make the new variant's runs differ from the old one's."""
    before, after = old.settings.flat(), new.settings.flat()
    keys = [key for key in before | after if before.get(key) != after.get(key) and key not in EXTENDABLE]
    changes = [_difference(key, before.get(key), after.get(key)) for key in keys]
    for key, file in old.settings.files.items():
        if key not in keys:
            now = new.settings.files[key]
            kept, current = (each.modules | {each.name: each.checksum} for each in (file, now))
            edited = [place for place in kept if current.get(place) != kept[place]]
            changes += [
                f"{place} has changed since it was run; the old one is {file.stored_in}/{place}" for place in edited
            ]
            data = [name for name, checksums in file.data.items() if now.data.get(name, checksums) != checksums]
            changes += [f"{name}, which {file.name} reads, has changed since it was run" for name in data]
    # Format 1 does not say which symbols are calls.
    symbols = [[symbol._replace(is_call=False) for symbol in variant.symbols] for variant in (old, new)]
    if not changes and symbols[0] != symbols[1]:
        changes.append("the problem's symbols or their types are not those that it was run with")
    return list(dict.fromkeys(changes))


def _losses(folder: Path, old: Variant, new: Variant) -> Iterator[str]:
    """A study can shrink to a size that it never had, unless that would put finished work out of sight."""
    before, after = old.settings, new.settings
    if after.runs >= before.runs and after.generations >= before.generations:
        return
    begun = (path.parent for path in old.run_folder(folder, 0).parent.glob(f"[0-9]*/{FILE_NAME}"))
    logs = {int(path.name): RunLog.intact(path) for path in begun}
    finished = [run for run, log in logs.items() if log.last >= before.generations and run < before.runs]
    if len(finished) == before.runs:
        yield from (
            _difference(key, getattr(before, key), getattr(after, key))
            for key in ("runs", "generations")
            if getattr(after, key) < getattr(before, key)
        )
    stops = ([segment.last for segment in log.segments] for log in logs.values() if log.last > after.generations)
    if before.log == "summary" and not all(after.generations in each for each in stops):
        yield f'its runs have passed generation {after.generations}, and log = "summary" cannot go back to it'


def _numbers_from_runs(folder: Path, variants: Sequence[Variant]) -> dict[str, int]:
    """With the manifest lost, each run's own record says which variant it belongs to."""
    numbers = {}
    for path in folder.glob(f"runs/[0-9]*/[0-9]*/{FILE_NAME}"):
        with contextlib.suppress(files.DamagedFile):
            log = RunLog.read(path.parent)
            variant = next((each for each in variants if each.owns(log.fingerprint)), None)
            if variant is None:
                raise InputError(f"{folder} has lost its manifest, and its runs have other settings; {_ELSEWHERE}")
            numbers[variant.name] = int(path.parent.parent.name)
    return numbers


def _all_versions(folder: Path, old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """Every version that has worked on the folder, oldest first."""
    versions = dict(new)
    for package, used in old.items():
        if package in new and (latest := used.split(", ")[-1]) != new[package]:
            logger.warning("%s was last run with %s %s; this is %s", folder, package, latest, new[package])
            used += f", {new[package]}"
        versions[package] = used
    return versions
