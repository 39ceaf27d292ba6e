"""The record of one run: which files hold which generations. docs/format.md describes them."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from gpexp.errors import InputError
from gpexp.function_specs import FunctionSpec
from gpexp.settings import spec_from_json
from gpexp.store import files
from gpexp.store.manifest import Variant
from gpexp.store.summary import RunSummary

FILE_NAME = "run.json"
BIRTH_COLUMNS = ("operator", "parent", "mate", "rejected")
LITTER = "litter_"
"""Where not every child goes on, the parts `individuals`, `edits` and `material` have twins for all the children that
were bred, with this before their names."""


class ForeignRun(InputError):
    """A run that lies where another belongs, as after two results folders are copied together."""

    cause = "belongs to another study, or to another run of this one"

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} {self.cause}; move its folder out of the results")
        self.path = path

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return ForeignRun, (self.path,)


@dataclass
class Segment:
    """Consecutive generations, stored as one Parquet file for each part."""

    first: int
    last: int
    snapshots: list[int]
    """The generations stored as whole programs. The others follow from their births."""
    checksums: dict[str, str]
    summary: RunSummary
    """The summary of the whole run up to generation `last`."""
    symbols: list[Any] = field(default_factory=list)
    """The symbols that first appear here, such as constants. Their codes go on from those before."""

    @property
    def is_history(self) -> bool:
        """Whether it holds a script's history, from which its tables are derived."""
        return "versions" in self.checksums

    def path(self, folder: Path, part: str) -> Path:
        return folder / f"{self.first:06}-{part}.parquet"


@dataclass
class ScriptRecord:
    """What was seen of a script, beyond its generations."""

    weights: list[float]
    specs: list[FunctionSpec] = field(default_factory=list)
    """The functions that it bred with, in the order in which they were met."""
    scheme: dict[str, Any] = field(default_factory=dict)
    """What those functions show of the script's scheme, in a study's keys."""
    contradictions: list[str] = field(default_factory=list)
    """A sentence for each contradiction between the scheme that was seen and what was declared."""
    constants_edited: bool = False
    """Whether it changed the value of a node, which other programs may share."""
    has_second_mates: bool = False
    """Whether some child has nodes from more than the two parents that its birth names. It is found with the tables."""
    digests: list[str] = field(default_factory=list)
    """A digest of each generation's programs and fitnesses, by which the run is recognised again."""
    last_programs: list[int] = field(default_factory=list)
    """The hashes of the programs in the last generation, by which a checkpoint is recognised."""
    called: list[FunctionSpec] = field(default_factory=list)
    """The functions that its history refers to."""
    shown: list[int] = field(default_factory=list)
    """The objectives whose sum the tables show."""
    line: str = ""
    """Where the generations were taken from."""
    unclosed: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    idle: list[FunctionSpec] = field(default_factory=list)
    """See `accounts.Account` for `unclosed`, `doubts`, `faults` and `idle`."""
    provisional: str = ""
    """While the script is still running, the name of that execution of it; afterwards empty."""
    repeat: int = 0
    """The number that its seeds were combined with."""


@dataclass
class RunLog:
    """A segment counts as stored once this record names it, so a run can stop at any moment."""

    fingerprint: str = ""
    """The variant's fingerprint, so that runs can be claimed again if the manifest is lost."""
    segments: list[Segment] = field(default_factory=list)
    failure: str | None = None
    complete: bool = False
    """For a recorded run, whether the script ended well."""
    unmodelled: str | None = None
    """Why the theory does not model the run, where its settings do not show that."""
    run: int | None = None
    """The run's number. Format 1 does not have it."""
    data: dict[str, list[str]] = field(default_factory=dict)
    """The checksums of the data files that the study's code read."""
    script: ScriptRecord | None = None
    """What was seen of the script, if the run was watched as it ran; otherwise None."""
    keeps_state: bool = False
    """Whether the study's code was seen to keep state between calls."""

    def check_place(self, folder: Path, variant: Variant, run: int) -> None:
        same_data = all(variant.data.get(name, checksums) == checksums for name, checksums in self.data.items())
        if self.segments and not (variant.owns(self.fingerprint) and self.run in (None, run) and same_data):
            raise ForeignRun(folder / FILE_NAME)

    @property
    def has_history(self) -> bool:
        return bool(self.segments) and self.segments[-1].is_history

    @property
    def summary(self) -> RunSummary:
        return self.segments[-1].summary if self.segments else RunSummary()

    @property
    def last(self) -> int:
        """The last stored generation, or -1."""
        return self.segments[-1].last if self.segments else -1

    def write(self, folder: Path, *, tidy: bool = True) -> None:
        """Write the record. Then, if `tidy`, remove the data files that it does not name."""
        # asdict would copy every symbol, and a run with continuous constants has very many.
        segments = [vars(each) | {"summary": asdict(each.summary)} for each in self.segments]
        content: dict[str, Any] = asdict(replace(self, segments=[])) | {"segments": segments}
        content["script"] = self.script and files.as_stored(content["script"])
        files.write_json(folder / FILE_NAME, files.as_stored(content))
        named = {segment.path(folder, part) for segment in self.segments for part in segment.checksums}
        for leftover in {*folder.glob("[0-9]*-*.parquet"), *folder.glob(f".*{files.PARTIAL}")} - named if tidy else ():
            leftover.unlink()

    @classmethod
    def read(cls, folder: Path) -> "RunLog":
        """The record in a run's folder, or an empty record if the run has not begun."""
        if not (folder / FILE_NAME).exists():
            return cls()
        content = files.as_named(files.read_json(folder / FILE_NAME))
        segments = [Segment(**each | {"summary": RunSummary(**each["summary"])}) for each in content["segments"]]
        if script := content.get("script"):
            script = files.as_named(script)
            specs = {name: list(map(spec_from_json, script.get(name, ()))) for name in ("specs", "called", "idle")}
            script = ScriptRecord(**script | specs)  # type: ignore[arg-type]
        return replace(cls(**content), segments=segments, script=script)

    def damage(self, folder: Path) -> Iterator[tuple[int, files.DamagedFile]]:
        """Each missing or damaged file, with the index of its segment."""
        for index, segment in enumerate(self.segments):
            for part, checksum in segment.checksums.items():
                try:
                    files.read(segment.path(folder, part), checksum)
                except files.DamagedFile as error:
                    yield index, error

    @classmethod
    def intact(cls, folder: Path) -> "RunLog":
        """The record up to its first damaged segment, or empty if the run cannot go on from there."""
        try:
            log = cls.read(folder)
        except files.DamagedFile:
            return cls()
        log.segments = log.segments[: next((index for index, _ in log.damage(folder)), None)]
        return log if log.segments and "individuals" in log.segments[-1].checksums else cls()
