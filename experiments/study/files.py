"""Studies: TOML files with sweeps and named variants, and overrides of their settings."""

import contextlib
import gzip
import itertools
import math
import os
import shlex
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomli_w
from pydantic import Field

from gpexp.analysis.figures import FIGURE_NAMES
from gpexp.common.options import Model, Texts, spelled, validated
from gpexp.errors import InputError, located, unknown
from gpexp.evolution.initialisers import first_symbols
from gpexp.experiments.study.resolve import MAX_INPUT_BYTES, Projects, named_file, resolve_runnable, unused_keys
from gpexp.programs.notation.tabular import is_gzip, read_text
from gpexp.settings import Settings
from gpexp.store.manifest import Manifest, Variant, variant_name

MAX_VARIANTS = 1_000
MAX_RUNS = 100_000
STUDY_FILE = "study.toml"

Experiment = str | os.PathLike[str] | Mapping[str, Any]
"""A shipped study's name, a TOML file, or a mapping with the same keys and perhaps a `name`."""

_LIST_KEYS = ("initial_programs", "initial_depth", "hole_sizes", "watch", "predictors", "functions")
_SETS_ASIDE = {
    "initial_method": ("initial_programs",),
    "initial_depth": ("initial_programs",),
    "test_data": ("test_share",),
    "test_share": ("test_data",),
    "benchmark": ("test_share",),
}
"""Each of these keys takes the place of others, where an earlier layer has set those."""


class Changed(NamedTuple):
    """One variant of a study, to load alone and with some keys changed."""

    variant: str
    keys: Mapping[str, Any]


class Opening(Model):
    """What a study's report opens with. It has no bearing on the runs."""

    question: str = Field("", max_length=500, description="what the study asks; its report opens with it")
    show: Texts = Field([], description="the figures that its report shows first")


@dataclass(frozen=True)
class Study:
    name: str
    command: str
    variants: tuple[Variant, ...]
    opening: Opening

    def chosen(self, name: str | None) -> list[Variant]:
        """The variant of this name, or with none all of them."""
        if name not in (None, *(names := [each.name for each in self.variants])):
            raise unknown("variant", str(name), names)
        return [each for each in self.variants if name in (None, each.name)]

    def toml(self) -> str:
        """A study with every setting spelled out, which gives the same runs whatever the defaults become."""
        blocks = []
        for variant in self.variants:
            block = {key: value for key, value in variant.settings.flat().items() if value is not None}
            copies = {
                key: block[key].replace(file.name, file.stored_as, 1) for key, file in variant.settings.files.items()
            }
            blocks.append(block | copies)
        shared = {key: value for key, value in blocks[0].items() if all(block.get(key) == value for block in blocks)}
        own = [{key: value for key, value in block.items() if key not in shared} for block in blocks]
        labels = [{"name": each.name} | ({"swept": each.swept} if each.swept else {}) for each in self.variants]
        named = [label | block for label, block in zip(labels, own, strict=True)]
        return tomli_w.dumps(self.opening.model_dump(exclude_defaults=True) | shared | {"variant": named})

    def inputs(self) -> dict[str, bytes]:
        """The files that a results folder keeps so that it can be run again, by their path in it."""
        kept = {STUDY_FILE: self.toml().encode()}
        for file in (file for variant in self.variants for file in variant.settings.files.values()):
            data = (file.text or "").encode()
            kept[file.stored_as] = gzip.compress(data, mtime=0) if is_gzip(file.name) else data
            kept |= {f"{file.stored_in}/{place}": file.project.sources[place][1] for place in file.modules}
        return kept


def shipped_studies() -> dict[str, str]:
    """The text of each shipped study, by name."""
    entries = sorted(resources.files("gpexp.experiments.studies").iterdir(), key=lambda entry: entry.name[:-5])
    return {entry.name[:-5]: entry.read_text("utf-8") for entry in entries if entry.name.endswith(".toml")}


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` pairs. The value is TOML, and what is not TOML is a string."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not (key and equals and value):
            raise InputError(f'--set {assignment}: write KEY=VALUE, as in "population=200"')
        try:
            overrides[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError as error:
            if value[0] in "[{\"'":
                raise InputError(f"--set {assignment}: the value is not valid TOML: {error}") from None
            overrides[key] = value
    return overrides


def as_toml_values(value: Any) -> Any:
    """Python's tuples, paths, numpy numbers and None, as a TOML file would give them."""
    if isinstance(value, Mapping):
        return {str(key): as_toml_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        return [as_toml_values(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return "none" if value is None else value.item() if isinstance(value, np.generic) else value


def load_study(
    experiment: Experiment, overrides: Mapping[str, Any] | None = None, changed: Changed | None = None
) -> Study:
    overrides = as_toml_values(overrides or {})
    if isinstance(experiment, Mapping):
        content, command = as_toml_values(experiment), f"gpexp run {STUDY_FILE}"
        name = place = Path(str(content.pop("name", "study"))).name
    else:
        place = os.fspath(experiment)
        name, content = Path(place).stem, _read(place)
        sets = [word for key, value in overrides.items() for word in ("--set", f"{key}={spelled(value)}")]
        command = shlex.join(["gpexp", "run", place, *sets])
    folder = Path(place).parent
    stored = _manifest_beside(Path(place))
    with located(place):
        opening = _opening(content, overrides)
        variants = _variants(content, overrides, folder, stored, changed)
    return Study(stored.name if stored else name, command, variants, opening)


def _opening(*layers: dict[str, Any]) -> Opening:
    """This takes its keys out of the layers."""
    opening = validated(Opening, {key: each.pop(key) for each in layers for key in Opening.model_fields if key in each})
    for name in opening.show:
        if name not in FIGURE_NAMES:
            raise InputError(f"show: {unknown('figure', name, FIGURE_NAMES)}")
    return opening


def _manifest_beside(path: Path) -> Manifest | None:
    """If this is a results folder's own study file, the manifest, which knows where its inputs came from."""
    with contextlib.suppress(InputError):
        return Manifest.read(path.parent) if path.name == STUDY_FILE else None
    return None


def stored_projects(folder: Path, variants: Iterable[Variant]) -> Projects:
    """For running the copies of code in a results folder."""
    files = [file for variant in variants for file in variant.settings.files.values() if file.home]
    homes = {(folder / file.stored_in).resolve(): (folder / file.home).resolve() for file in files}
    return Projects({copy: home for copy, home in homes.items() if home.is_dir()})


def _read(place: str) -> dict[str, Any]:
    shipped, path = shipped_studies(), Path(place)
    if place not in shipped and not path.exists() and not path.suffix and path.name == place:
        raise unknown("study", place, shipped)
    if place not in shipped and (path / STUDY_FILE).is_file():
        raise InputError(f"{place} is a results folder; for its study, give {path / STUDY_FILE}")
    try:
        return tomllib.loads(shipped[place] if place in shipped else read_text(path, MAX_INPUT_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{place}: not valid TOML: {error}") from None


def _variants(
    content: dict[str, Any], overrides: dict[str, Any], folder: Path, stored: Manifest | None, changed: Changed | None
) -> tuple[Variant, ...]:
    base = {key: value for key, value in content.items() if key not in ("sweep", "variant")}
    sweep, blocks = _sweep(content.get("sweep", {}), overrides), _blocks(content.get("variant", []))
    test_files = _test_files(sweep, content.get("sweep", {}), overrides)
    earlier = {variant.name: variant for variant in stored.variants} if stored else {}
    labels = _labels(blocks, earlier, overrides)
    if (count := max(len(blocks), 1) * math.prod(map(len, sweep.values()))) > MAX_VARIANTS:
        raise InputError(f"the study has {count:,} variants; the limit is {MAX_VARIANTS:,}")
    for name, block in blocks.items():
        if both := sweep.keys() & block.keys():
            raise InputError(f'"{both.pop()}" is set both in [sweep] and in variant "{name}"')
    fixed = {key: value for key, value in overrides.items() if key not in content.get("sweep", {})}
    variants, projects, planned = list[Variant](), stored_projects(folder, earlier.values()), []
    for (block_name, block), point in itertools.product(
        (blocks or {"": {}}).items(), itertools.product(*sweep.values())
    ):
        swept = dict(zip(sweep, point, strict=True))
        chosen = swept | ({"test_data": test_files[swept["data"]]} if test_files else {})
        from_file = [base, block, {key: value for key, value in chosen.items() if key not in overrides}]
        typed = {key: value for key, value in chosen.items() if key in overrides} | fixed
        planned.append(
            (block_name, swept, from_file, typed, _merged([*(_beside(each, folder) for each in from_file), typed]))
        )
    # An option that is set for the whole study applies only to the variants that have it.
    used = {key for *_, values in planned for key in values.keys() - unused_keys(values).keys()}
    if changed:
        used -= changed.keys.keys()
        planned = [
            (block_name, swept, from_file, typed | dict(changed.keys), _merged([values, dict(changed.keys)]))
            for block_name, swept, from_file, typed, values in planned
            if (variant_name(block_name, swept) or "default") == changed.variant
        ]
    for block_name, swept, from_file, typed, values in planned:
        name, unused, as_written = variant_name(block_name, swept), unused_keys(values).keys(), _merged(from_file)
        # So does one whose owner has been overridden.
        orphaned = (unused & as_written.keys()) - unused_keys(as_written).keys() - typed.keys()
        left_out = ((unused & used) - from_file[1].keys()) | orphaned
        try:
            values = {key: value for key, value in values.items() if key not in left_out}
            settings, problem = resolve_runnable(values, projects)
        except InputError as error:
            # An error in the first variant is usually an error in them all.
            raise InputError(f'variant "{name}": {error}' if variants else str(error)) from None
        spelt = _merged([*from_file, typed]) | (earlier[name].known_settings() if name in earlier else {})
        variants.append(
            Variant(
                name or "default",
                labels.get(block_name, {}) | swept,
                _with_paths(settings, spelt | typed),
                first_symbols(settings, problem),
                tuple(sorted(problem.assumed)),
                len(variants),
                bool(problem.test_score),
            )
        )
    if (runs := sum(variant.settings.runs for variant in variants)) > MAX_RUNS:
        raise InputError(f"the study has {runs:,} runs; the limit is {MAX_RUNS:,}")
    return tuple(variants)


def _labels(
    blocks: dict[str, dict[str, Any]], earlier: Mapping[str, Variant], overrides: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """Take from each block the `swept` values that a results folder's study file gives it. Format 1's has none."""
    labels = {
        name: block.pop("swept", earlier[name].swept if name in earlier else {}) for name, block in blocks.items()
    }
    keys = {tuple(each) if isinstance(each, dict) else None for each in labels.values()}
    if None in keys or len(keys) > 1:
        raise InputError("swept should be a table with the same keys in every [[variant]], or be left out of them all")
    for key in {key for each in keys for key in each or ()} & overrides.keys():
        raise InputError(f'"{key}" was swept to make these variants; to change its values, run the original study')
    return labels


def _with_paths(settings: Settings, spelt: Mapping[str, Any]) -> Settings:
    paths = {key: spelt[key] for key in settings.files if Path(spelt[key]).parent.parent.name != "inputs"}
    files = {
        key: file.model_copy(update={"given": paths[key]}) if key in paths and named_file(key, paths[key]) else file
        for key, file in settings.files.items()
    }
    return settings.model_copy(update={"files": files})


def _sweep(sweep: Any, overrides: dict[str, Any]) -> dict[str, list[Any]]:
    if not isinstance(sweep, dict):
        raise InputError("sweep should be a table: [sweep], then a line for each key")
    axes = {}
    for key, values in sweep.items():
        if key in overrides:
            values = overrides[key]
            is_axis = isinstance(values, list) and (key not in _LIST_KEYS or all(isinstance(v, list) for v in values))
            values = values if is_axis else [values]
        if not isinstance(values, list) or not values:
            raise InputError(f"[sweep] {key} = {spelled(values)}: should be a list of values")
        if any(value in values[:index] for index, value in enumerate(values[: MAX_VARIANTS + 1])):
            raise InputError(f"[sweep] {key} has the same value twice")
        axes[key] = values
    return axes


def _test_files(axes: dict[str, list[Any]], written: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """If several data sets are swept with their test files, take those out of the axes, and give each set's."""
    if not {"data", "test_data"} <= axes.keys() or not isinstance(written["data"], list):
        return {}
    sets, tests = axes["data"] if "test_data" in overrides else written["data"], axes["test_data"]
    if len(tests) == 1 and ("test_data" in overrides or len(sets) == 1):
        return {}
    if len(sets) == 1 and sets == axes["data"]:
        return {}
    if len(sets) != len(tests):
        raise InputError(
            f"[sweep] has {len(sets)} of data and {len(tests)} of test_data. They go together, so give each data set "
            "its test file, in the same order. A test file that all share belongs outside [sweep]"
        )
    for own in (each for each in axes["data"] if not isinstance(each, str) or each not in sets):
        raise InputError(f"data = {spelled(own)} has no test file in [sweep]; set test_data too")
    return {str(own): test for own, test in zip(sets, axes.pop("test_data"), strict=True)}


def _blocks(blocks: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        raise InputError("write each variant as a [[variant]] block, with two pairs of brackets")
    named: dict[str, dict[str, Any]] = {}
    for number, block in enumerate(blocks, 1):
        name = block.get("name")
        if not isinstance(name, str) or not name.strip():
            raise InputError(f'[[variant]] number {number} needs a name, as in name = "baseline"')
        if name in named:
            raise InputError(f'two variants are called "{name}"')
        named[name] = {key: value for key, value in block.items() if key != "name"}
    return named


def _beside(layer: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A file named in a study is relative to that study."""
    named = {key: file for key, value in layer.items() if (file := named_file(key, value))}
    return layer | {key: f"{folder / path}{rest}" for key, (path, rest) in named.items()}


def _merged(layers: list[dict[str, Any]]) -> dict[str, Any]:
    """Later layers win."""
    values: dict[str, Any] = {}
    for layer in layers:
        for key in layer.keys() & _SETS_ASIDE.keys():
            is_off = key.startswith(("test", "benchmark")) and layer[key] in ("none", 0)
            values = {each: value for each, value in values.items() if is_off or each not in _SETS_ASIDE[key]}
        values |= layer
    return values
