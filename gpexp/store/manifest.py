"""What a results folder holds: the study, its resolved variants, and the software that ran it."""

import json
import platform
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gpexp
from gpexp.common.options import plain, validated
from gpexp.errors import InputError
from gpexp.programs.symbols import Symbols
from gpexp.settings import Settings
from gpexp.store import files

FORMAT = "gpexp results"
FORMAT_VERSION = 3
FILE_NAME = "manifest.json"
EXTENDABLE = ("runs", "generations", "theory_generations", "probe")


def variant_name(block: str, swept: dict[str, Any]) -> str:
    return ", ".join(filter(None, [block, *(f"{key}={plain(value)}" for key, value in swept.items())]))


@dataclass(frozen=True)
class Variant:
    """One combination of settings, and what analysis needs to know of its problem."""

    name: str
    swept: dict[str, Any]
    settings: Settings
    symbols: Symbols
    assumed: tuple[str, ...] = ()
    """The settings that the problem's paper leaves open."""
    number: int = 0
    """Names the variant's folder. It stays the same when the study is extended."""
    tested: bool = False
    """Whether the problem has test data."""
    declared: tuple[str, ...] | None = None
    """For runs that were bred elsewhere, the settings that are known. Each such run has its own symbols."""
    absent: tuple[int, ...] = ()
    """Numbers below `settings.runs` that an imported file has no run for."""
    objective: str = ""
    """Where a recorded script has several, the one that tables show as fitness: "sum", or its index."""
    validation: str = ""
    """The statistic that the user has named as a script's score on held-out data."""
    script: str = ""
    """How `gpexp record` was told a script's name, without its folder."""

    @property
    def recorded(self) -> bool:
        return self.declared is not None

    @property
    def has_all_settings(self) -> bool:
        """Whether gpexp ran the variant. If so, its problem gives all its symbols and can score any program."""
        return not self.recorded

    @property
    def block(self) -> str:
        """The name without the swept values: that of its [[variant]] block, if the study has any."""
        return self.name.removesuffix(variant_name("", self.swept)).removesuffix(", ")

    @property
    def fingerprint(self) -> str:
        """A checksum of the settings and the code that an extension may not change."""
        return self._fingerprint("name", "checksum", "modules")

    def owns(self, fingerprint: str) -> bool:
        """Whether a run with this fingerprint is one of its own. Format 1 has none of modules, or of recorded runs."""
        return fingerprint in (self.fingerprint, "" if self.recorded else self._fingerprint("name", "checksum"))

    def _fingerprint(self, *of_files: str) -> str:
        settings = self.settings.model_dump(exclude={*EXTENDABLE, "specs"}, exclude_defaults=True)
        for key, file in settings.get("files", {}).items():
            settings["files"][key] = {name: file[name] for name in of_files if name in file}
        return files.checksum(json.dumps([self.name, settings], sort_keys=True).encode())[:16]

    @property
    def data(self) -> dict[str, list[str]]:
        """The checksums of the files that its code reads, by setting and file name."""
        return {f"{key}: {name}": sums for key, file in self.settings.files.items() for name, sums in file.data.items()}

    @property
    def run_numbers(self) -> list[int]:
        return sorted(set(range(self.settings.runs)) - set(self.absent))

    @property
    def extent(self) -> list[int]:
        return [self.settings.runs, self.settings.generations]

    def known_settings(self) -> dict[str, Any]:
        """The settings, with files by their paths. A recorded run has only those that were declared."""
        values = self.settings.flat()
        for key, file in self.settings.files.items():
            values[key] = file.given or self.swept.get(key, values[key])
        return values if self.declared is None else {key: values[key] for key in self.declared}

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"settings": files.as_stored(self.settings.model_dump())}

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> "Variant":
        lists: dict[str, Any] = {
            key: tuple(entry[key]) for key in ("assumed", "declared", "absent") if entry[key] is not None
        }
        settings = validated(Settings, files.as_named(entry["settings"]), recorded=entry["declared"] is not None)
        parsed: dict[str, Any] = {"settings": settings, "symbols": Symbols.of(entry["symbols"])}
        parsed["name"] = str(entry["name"])  # A Recorder of 0.1.0 stored a number as it was.
        return cls(**entry | lists | parsed)

    def run_folder(self, results: Path, run: int) -> Path:
        return results / "runs" / f"{self.number:03}" / f"{run:04}"


def swept_cells(variant: Variant, study: Sequence[Variant]) -> dict[str, Any]:
    """A variant's swept values as table cells: numbers if all of the key's values are, else text."""
    numeric = {key for key in variant.swept if all(isinstance(each.swept[key], int | float) for each in study)}
    return {key: value if key in numeric else plain(value) for key, value in variant.swept.items()}


@dataclass(frozen=True)
class Manifest:
    name: str
    command: str
    """The command that repeats the study."""
    variants: tuple[Variant, ...]
    versions: dict[str, str]
    checksums: dict[str, str]
    """The checksums of the study file and of the inputs that are kept in the folder."""
    shelved: tuple[Variant, ...] = ()
    """The variants of an extension that was taken back. Their runs stay in the folder."""
    extents: list[dict[str, list[int]]] = field(default_factory=list)
    """Each size that the study has had: the runs and generations of each variant."""
    question: str = ""
    show: Sequence[str] = ()
    """What the report opens with: the study's question, and the names of some figures."""

    def write(self, folder: Path) -> None:
        variants = {key: [variant.to_json() for variant in getattr(self, key)] for key in ("variants", "shelved")}
        content = {"format": FORMAT, "format_version": FORMAT_VERSION} | vars(self) | variants
        files.write_json(folder / FILE_NAME, content)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / FILE_NAME
        if not folder.exists():
            raise InputError(f"{folder}: no such folder")
        if not is_results_folder(folder):
            raise InputError(f"{folder} is not a gpexp results folder: it has no {FILE_NAME} written by gpexp")
        _check_version(path)
        content = files.read_json(path)
        variants, shelved = (tuple(map(Variant.from_json, content.get(key, ()))) for key in ("variants", "shelved"))
        extents = content.get("extents", [{variant.name: variant.extent for variant in variants}])
        own = {key: content[key] for key in ("name", "command", "versions", "checksums")}
        opening = {"question": content.get("question", ""), "show": tuple(content.get("show", ()))}
        return cls(variants=variants, shelved=shelved, extents=extents, **own, **opening)


def is_results_folder(folder: Path) -> bool:
    path = folder / FILE_NAME
    named = path.is_file() and FORMAT.encode() in path.read_bytes()
    return named or any(folder.glob("runs/[0-9]*/[0-9]*/000000-generations.parquet"))


def _check_version(path: Path) -> None:
    """Refuse a newer format. This comes before the checksum, which a newer format may compute in another way."""
    try:
        found = json.loads(path.read_bytes())["format_version"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return
    if isinstance(found, int) and found > FORMAT_VERSION:
        raise InputError(
            f"{path.parent} has format version {found}, which is newer than this gpexp reads ({FORMAT_VERSION}); "
            "upgrade gpexp"
        )


def installed_versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("deap", "numba", "numpy", "pandas", "pyarrow", "scipy")}
    return {"gpexp": gpexp.__version__, "python": platform.python_version()} | packages
