"""Claiming a folder for a study, without ever touching what belongs to another."""

import contextlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from gpexp.errors import InputError, shorten
from gpexp.settings import spelled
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
        raise InputError(f"{folder} is not empty and does not hold gpexp results; {_ELSEWHERE}")


def claim(folder: Path, name: str, command: str, variants: Sequence[Variant], inputs: Mapping[str, bytes]) -> Manifest:
    """Write the manifest of a study that is new here, or that repeats or extends the one already here.

    The caller holds the lock. `inputs` are files to keep in the folder, by their path in it.
    """
    versions, numbers = installed_versions(), {}
    if is_results_folder(folder):
        try:
            old = Manifest.read(folder)
        except files.DamagedFile:
            numbers = _numbers_from_runs(folder, variants)
        else:
            if old.variants[0].recorded:
                raise InputError(f"{folder} holds recorded runs; {_ELSEWHERE}")
            _check_extends(folder, old.variants, variants)
            numbers = {variant.name: variant.number for variant in old.variants}
            versions = _all_versions(folder, old.versions, versions)
    free = (number for number in range(len(variants)) if number not in numbers.values())
    numbered = tuple(replace(v, number=numbers[v.name] if v.name in numbers else next(free)) for v in variants)
    manifest = Manifest(
        name, command, numbered, versions, {path: files.checksum(data) for path, data in inputs.items()}
    )
    manifest.write(folder)
    for path, data in inputs.items():
        files.write(folder / path, data)
    return manifest


def _check_extends(folder: Path, old: Sequence[Variant], new: Sequence[Variant]) -> None:
    by_name = {variant.name: variant for variant in new}
    for stored in old:
        counterpart = by_name.get(stored.name, new[0])
        before, after = stored.settings.flat(), counterpart.settings.flat()
        changes = [
            f"{key} is {shorten(spelled(before.get(key)))} there and {shorten(spelled(after.get(key)))} here"
            for key in before | after
            if before.get(key) != after.get(key) and not _extended(key, before, after)
        ]
        for key, file in stored.settings.files.items():
            if before[key] == after.get(key) and counterpart.settings.files[key].checksum != file.checksum:
                changes.append(f"{file.name} has changed since it was run; the old one is {file.stored_as}")
        if stored.name not in by_name:
            changes.insert(0, f'this study lacks its variant "{stored.name}"')
        if changes:
            raise InputError(f"{folder} holds results with other settings: {'; '.join(changes[:6])}; {_ELSEWHERE}")


def _extended(key: str, before: Mapping[str, int], after: Mapping[str, int]) -> bool:
    return key in EXTENDABLE and (key == "theory_generations" or after[key] > before[key])


def _numbers_from_runs(folder: Path, variants: Sequence[Variant]) -> dict[str, int]:
    """With the manifest lost, each run's own record says which variant it belongs to."""
    by_fingerprint, numbers = {variant.fingerprint: variant for variant in variants}, {}
    for path in folder.glob(f"runs/[0-9]*/[0-9]*/{FILE_NAME}"):
        with contextlib.suppress(files.DamagedFile):
            log = RunLog.read(path.parent)
            variant = by_fingerprint.get(log.fingerprint)
            if not variant or int(path.parent.name) >= variant.settings.runs or log.last > variant.settings.generations:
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
