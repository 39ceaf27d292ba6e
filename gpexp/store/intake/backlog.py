"""The generations of runs that are being followed, kept on disk in case such a run parts from the stored one."""

import os
import pickle
import tempfile
from pathlib import Path
from typing import IO

from gpexp.bridge.watching import seen
from gpexp.store import files


class Backlog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file: IO[bytes] | None = None

    def put(self, told: seen.Generation, digest: str) -> int:
        """Keep a generation, and give its place."""
        self._file = self._file or tempfile.TemporaryFile(dir=self.folder, suffix=files.PARTIAL)  # noqa: SIM115
        place = self._file.seek(0, os.SEEK_END)
        pickle.dump((told, digest), self._file)
        return place

    def get(self, place: int) -> tuple[seen.Generation, str]:
        assert self._file is not None
        self._file.seek(place)
        return pickle.load(self._file)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None
