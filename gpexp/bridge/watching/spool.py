"""The *spool*: a folder through which a recorded script's messages reach `gpexp record`.

The script appends them to numbered files, which the command reads and deletes. So the script never waits for the
storing, and what it has told survives its being killed.
"""

import os
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

FILE_BYTES = 2**22
"""Past this, the next message begins another file."""
_LENGTH_BYTES = 8
"""Each message is its length, and then its pickle."""


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder, self.reader = folder, os.getppid()
        self.number = self.written = 0

    def send(self, message: object) -> None:
        """No file stays open, for the script to close or to hand on to its own processes."""
        if os.getppid() != self.reader:  # The command was killed outright, and that is meant for the script too.
            os._exit(1)
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        if self.written >= FILE_BYTES:
            self.number, self.written = self.number + 1, 0
        earlier, self.written = self.written, FILE_BYTES  # Nothing may follow a message that is cut short.
        with (self.folder / str(self.number)).open("ab") as file:
            file.write(len(data).to_bytes(_LENGTH_BYTES) + data)
        self.written = earlier + len(data)


def messages(folder: Path, is_over: Callable[[], bool], wait: Callable[[], object]) -> Iterator[Any]:
    """Each as it comes, until the script is over. One that was cut short is left out."""
    number = place = 0
    while True:
        # Both are asked before the reading, so that nothing can be written after it and be missed.
        was_over, has_next = is_over(), (folder / str(number + 1)).exists()
        if (path := folder / str(number)).exists():
            with path.open("rb") as file:
                file.seek(place)
                while (data := _next_pickle(file)) is not None:
                    place = file.tell()
                    yield pickle.loads(data)
        if has_next:
            path.unlink(missing_ok=True)
            number, place = number + 1, 0
        elif was_over:
            return
        else:
            wait()


def _next_pickle(file: BinaryIO) -> bytes | None:
    if len(head := file.read(_LENGTH_BYTES)) < _LENGTH_BYTES:
        return None
    data = file.read(length := int.from_bytes(head))
    return data if len(data) == length else None
