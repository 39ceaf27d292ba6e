"""The record of a *trial*: the changes that `gpexp try` has set against a study or a script as it is."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gpexp.store import files

FILE_NAME = "trial.json"
AS_IT_IS = "as it is"
"""The variant that has no change."""


@dataclass
class Change:
    name: str
    """That of its variant."""
    keys: dict[str, Any]
    """As a study would write it."""
    cures: list[str] = field(default_factory=list)
    """The troubles that suggested it. It has none if the user asked for it."""
    line: str = ""
    place: str = ""
    """What to write, and where."""
    left_out: str = ""
    """Why it could not be put in, if so."""


@dataclass
class Trial:
    subject: str
    """A checksum of how the script is called, or of the study's variant."""
    runs: int
    """How many seeds each variant gets."""
    changes: list[Change] = field(default_factory=list)
    is_diagnosed: bool = False
    seconds: dict[str, dict[str, float | None]] = field(default_factory=dict)
    """By variant and seed: the time of each run that has ended, well or not. It is None for one that was resumed."""
    survey: dict[str, Any] = field(default_factory=dict)
    """Of a script: the `entries` of its toolbox, and the checksums of its `sources`."""

    @property
    def picking(self) -> range:
        """The seeds on which the runs are diagnosed and a change is picked. The others confirm it."""
        return range(max(self.runs // 2, 1))

    @property
    def tried(self) -> list[Change]:
        return [each for each in self.changes if not each.left_out]

    def write(self, folder: Path) -> None:
        files.write_json(folder / FILE_NAME, asdict(self))

    @classmethod
    def read(cls, folder: Path) -> "Trial | None":
        if not (folder / FILE_NAME).exists():
            return None
        content = files.read_json(folder / FILE_NAME)
        content["changes"] = [Change(**each) for each in content["changes"]]
        return cls(**content)
