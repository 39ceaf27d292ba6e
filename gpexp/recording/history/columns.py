"""Tables that grow on disk, so that the longest script costs little memory."""

import tempfile
from array import array
from pathlib import Path

import numpy as np

_BUFFERED = 2**17


class Column:
    """Rows of `width` numbers, of one of the `array` module's types."""

    def __init__(self, folder: Path, code: str, width: int = 0) -> None:
        """With no `width`, each row is a plain number."""
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._buffer, self._stored, self._width = array(code), 0, width

    def __len__(self) -> int:
        return (self._stored + len(self._buffer)) // max(self._width, 1)

    def extend(self, numbers: "list[int] | list[float] | array[float] | tuple[int, ...] | np.ndarray") -> None:
        if isinstance(numbers, np.ndarray):
            self._buffer.frombytes(numbers.astype(self._buffer.typecode).tobytes())
        else:
            self._buffer.extend(numbers)  # type: ignore[arg-type]
        if len(self._buffer) > _BUFFERED:
            self._spill()

    def _spill(self) -> None:
        self._file.seek(self._stored * self._buffer.itemsize)
        self._file.write(self._buffer)
        self._file.flush()
        self._stored += len(self._buffer)
        del self._buffer[:]

    def view(self) -> np.ndarray:
        """All the rows so far. What has been read of them is in memory only for as long as the view lives."""
        self._spill()
        kind = np.dtype(self._buffer.typecode)
        flat = np.asarray(np.memmap(self._file, kind, "r", shape=self._stored)) if self._stored else np.empty(0, kind)
        return flat.reshape(-1, self._width) if self._width else flat

    def close(self) -> None:
        self._file.close()
