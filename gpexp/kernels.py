"""The decorators that compile a loop over arrays."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache

from gpexp.source import source_digest

_Function = TypeVar("_Function", bound=Callable[..., object])


class _SharedCache(FunctionCache):
    """numba's cache, made safe for upgrades and for several processes."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        # numba looks only at the kernel's own file, but its machine code also holds the kernels that it calls.
        self._cache_file._source_stamp = (self._cache_file._source_stamp, source_digest())

    def save_overload(self, signature: object, compiled: object) -> None:
        """Two processes that compile one kernel for different types get the same file, unless they take turns."""
        with contextlib.suppress(OSError), FileLock(Path(self.cache_path, "kernels.lock")):
            super().save_overload(signature, compiled)


def kernel(function: _Function) -> _Function:
    """Compile with numba."""
    return _cached(numba.njit(error_model="numpy")(function), function)


def _cached(compiled: Any, function: _Function) -> _Function:
    """Keep the machine code on disk, if any cache folder is writable."""
    with contextlib.suppress(RuntimeError):
        compiled._cache = _SharedCache(function)
    return compiled


def inlined(function: _Function) -> _Function:
    """A piece of a kernel that is copied into each caller, which spares it counting references to its arrays."""
    return numba.njit(error_model="numpy", inline="always")(function)


def borrowing(function: _Function) -> _Function:
    """A kernel that makes no array, and so need not count references to those that it is handed. It is copied into
    each caller. The counting and the call would each cost more than a short kernel's work.
    """
    return _cached(numba.njit(error_model="numpy", _nrt=False, forceinline=True)(function), function)
