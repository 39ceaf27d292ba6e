"""The *spool*: a folder through which a recorded script's messages reach the process that stores them.

The script appends them to numbered files, which that process reads and deletes. So the script never waits for the
storing, and what it has told survives its being killed.
"""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

FILE_BYTES = 2**22
"""Past this, the next message begins another file."""
_LENGTH_BYTES = 8
"""Each message is its length, and then its pickle."""


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder, self.number, self.written = folder, 0, 0

    def send(self, message: object) -> None:
        """No file stays open, for the script to close or to hand on to its own processes."""
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        if self.written >= FILE_BYTES:
            self.number, self.written = self.number + 1, 0
        earlier, self.written = self.written, FILE_BYTES  # Nothing may follow a message that is cut short.
        with (self.folder / str(self.number)).open("ab") as file:
            file.write(len(data).to_bytes(_LENGTH_BYTES) + data)
        self.written = earlier + len(data)


class Unread:
    """Each pass over it gives the messages that have come since the last. One that was cut short is left out."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.number, self.place = folder, 0, 0

    def __iter__(self) -> Iterator[Any]:
        while True:
            # Asked before the reading, so that nothing can be added to this file afterwards and be missed.
            has_next = (self.folder / str(self.number + 1)).exists()
            if (path := self.folder / str(self.number)).exists():
                with path.open("rb") as file:
                    file.seek(self.place)
                    while (data := _next_pickle(file)) is not None:
                        self.place = file.tell()
                        yield pickle.loads(data)
            if not has_next:
                return
            path.unlink(missing_ok=True)
            self.number, self.place = self.number + 1, 0


def _next_pickle(file: BinaryIO) -> bytes | None:
    if len(head := file.read(_LENGTH_BYTES)) < _LENGTH_BYTES:
        return None
    data = file.read(length := int.from_bytes(head))
    return data if len(data) == length else None
