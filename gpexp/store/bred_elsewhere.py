"""Adding runs that were bred elsewhere to a results folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpexp.common.arrays import Floats
from gpexp.common.options import spelled, validated
from gpexp.errors import InputError, unknown
from gpexp.evolution.loop import Generation
from gpexp.evolution.scheme import SCHEME, completed, own_options
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.settings import Settings
from gpexp.store.folder import check_ours, locked
from gpexp.store.judging import JudgedWriter
from gpexp.store.manifest import Manifest, Variant, installed_versions, is_results_folder
from gpexp.store.run_log import RunLog


def declared_settings(declared: Mapping[str, Any]) -> Settings:
    own = own_options()
    for key in declared:
        if key not in (declarable := (*SCHEME, *own, "goal", "target", "seed")):
            raise unknown("setting for a recorded run", key, declarable)
    shared = {key: value for key, value in declared.items() if key not in own}
    settings = completed(validated(Settings, {"population": 10**9} | shared, recorded=True), declared)
    if stray := [key for key in declared if key in own and key not in settings.scheme_options]:
        raise InputError(f'{stray[0]} belongs to {own[stray[0]][0][0]} = "{own[stray[0]][0][1]}"')
    return settings


def check_recordable(folder: Path) -> None:
    check_ours(folder)
    if is_results_folder(folder) and not Manifest.read(folder).variants[0].recorded:
        raise InputError(f"{folder} holds a study that gpexp ran; record into another folder")


def manifest_with(folder: Path, variant: Variant) -> tuple[Manifest, Variant]:
    """The folder's manifest, and the variant as it has it or will. The caller holds the lock."""
    check_recordable(folder)
    if is_results_folder(folder):
        manifest = Manifest.read(folder)
    else:
        manifest = Manifest(folder.resolve().name, "", (), installed_versions(), {})
    new = replace(variant, number=len(manifest.variants))
    old = next((each for each in manifest.variants if each.name == variant.name), new)
    check_declared_alike(folder, old, variant.known_settings())
    if old.objective != variant.objective:
        raise InputError(
            f'{folder} has variant "{old.name}" with other objectives, or shows another of them; '
            "name another variant or another folder"
        )
    return manifest, replace(old, validation=variant.validation or old.validation, script=variant.script or old.script)


def check_declared_alike(folder: Path, variant: Variant, ours: Mapping[str, Any]) -> None:
    if (theirs := variant.known_settings()) != ours:
        raise InputError(
            f'{folder} has variant "{variant.name}" declared as {spelled(theirs)}, not {spelled(ours)}; '
            "name another variant or another folder"
        )


def check_variant(folder: Path, name: str, declared: Mapping[str, Any]) -> None:
    """Refuse settings that differ from the stored variant's. The script has not run, so its goal is not known yet."""
    for variant in Manifest.read(folder).variants if is_results_folder(folder) else ():
        if variant.name == name:
            settings = declared_settings(whole := {"goal": variant.settings.goal, **declared})
            redeclared = replace(variant, settings=settings, declared=tuple(whole))
            check_declared_alike(folder, variant, redeclared.known_settings())


def with_variant(manifest: Manifest, variant: Variant) -> Manifest:
    variants = {each.name: each for each in manifest.variants} | {variant.name: variant}
    return replace(manifest, variants=tuple(variants.values()))


def add_run(
    folder: Path, name: str, declared: Mapping[str, Any], run: int, generations: Sequence[tuple[int, Trees, Floats]]
) -> None:
    """Store an imported run, given the number, the programs and the scores of each generation.

    Runs must come in order of their numbers.
    """
    settings = declared_settings(declared).model_copy(
        update={"population": len(generations[0][2]), "generations": 0, "runs": 0}
    )
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder, wait=True):
        manifest, old = manifest_with(folder, Variant(name, {}, settings, Symbols(), declared=tuple(sorted(declared))))
        extent = {"runs": run + 1, "generations": max(old.settings.generations, generations[-1][0])}
        absent = *old.absent, *range(old.settings.runs, run)
        variant = replace(old, settings=old.settings.model_copy(update=extent), absent=absent)
        writer = JudgedWriter(variant.run_folder(folder, run), variant, RunLog(variant.fingerprint, run=run))
        writer.close()  # Before the manifest names the run, so that a kill leaves the folder sound.
        with_variant(manifest, variant).write(folder)
        for number, programs, scores in generations:
            writer.add(Generation(number, programs, None, scores, np.empty(0)))
        writer.log.complete = True
        writer.close()
