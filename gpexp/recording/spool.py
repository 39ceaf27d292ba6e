"""The pages of a script's notebooks, on disk. Each notebook has a file, to which it only appends."""

import io
import os
import pickle
import time
import uuid
from collections.abc import Iterator
from heapq import merge
from pathlib import Path
from typing import Any

from gpexp.recording import events
from gpexp.recording.events import Page

BROKEN = "broken"
"""An empty file that says that some page could not be written."""
_HEAD = 16
"""Before each page stand its length and its time, in eight bytes each."""
_ALLOWED = {
    events.__name__: {"Page", "Site", "Handing", "Choice", "Numbers", "Notice", "ConstantsEdited", "End"},
    "gpexp.function_specs": {"FunctionSpec", "Limit", "PrimitiveSet", "Ephemeral"},
    "gpexp.programs.symbols": {"Symbol"},
    "array": {"array", "_array_reconstructor"},
}


class Writer:
    """Appends one notebook's pages. It holds no file open, so the script may fork, or close what it did not open."""

    def __init__(self, folder: Path) -> None:
        self.path = os.fspath(folder / f"{uuid.uuid4().hex}.pages")

    def write(self, page: Page) -> None:
        data = pickle.dumps(page, pickle.HIGHEST_PROTOCOL)
        with open(self.path, "ab") as file:  # noqa: PTH123
            file.write(len(data).to_bytes(8) + page.time.to_bytes(8) + data)


class _PlainData(pickle.Unpickler):
    """Pages may be found in a folder that came from someone else, so reading one must not run code."""

    def find_class(self, module: str, name: str) -> Any:
        if name not in _ALLOWED.get(module, ()):
            raise pickle.UnpicklingError(f"{module}.{name} has no place among a script's events")
        return super().find_class(module, name)


class Reader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._places: dict[Path, int] = {}
        self._counts: dict[Path, int] = {}

    def unread(self, *, is_over: bool) -> Iterator[tuple[str, Page]]:
        """Each new page with the name of its notebook, in the order of writing."""
        until = 2**63 if is_over else time.time_ns()
        paths = [
            path for path in sorted(self.folder.glob("*.pages")) if path.stat().st_size > self._places.get(path, 0)
        ]
        return merge(*(self._pages(path, until) for path in paths), key=lambda pair: pair[1].time)

    def _pages(self, path: Path, until: int) -> Iterator[tuple[str, Page]]:
        """A page that is not whole yet is left. One that was written twice, as after Ctrl-C, is given once."""
        while batch := self._batch(path, until):
            for data in batch:
                if (page := _PlainData(io.BytesIO(data)).load()).number == self._counts.get(path, 0):
                    self._counts[path] = page.number + 1
                    yield path.name, page

    def _batch(self, path: Path, until: int) -> list[bytes]:
        """The next few pages of a file, which is then closed: there may be more notebooks than can be open at once."""
        batch, start = [], self._places.get(path, 0)
        with path.open("rb") as file:
            file.seek(start)
            while file.tell() < start + 2**18 and len(head := file.read(_HEAD)) == _HEAD:
                length = int.from_bytes(head[:8])
                if int.from_bytes(head[8:]) > until or length > path.stat().st_size:
                    break
                if len(data := file.read(length)) < length:
                    break
                batch.append(data)
                self._places[path] = file.tell()
        return batch
