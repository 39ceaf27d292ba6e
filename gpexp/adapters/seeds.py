"""Repeating a script with other random numbers: every seed that it sets is combined with the repeat's number."""

import functools
import hashlib
import numbers
import random
from collections.abc import Callable
from typing import Any

from gpexp.adapters.imports import after_import

_NUMPY_CLASSES = ("RandomState", "SeedSequence", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def combined(seed: Any, repeat: int) -> Any:
    """A new seed made from a seed and the repeat's number. What is no seed, such as None or a generator, is kept."""
    value = seed.tolist() if hasattr(seed, "tolist") else seed
    if not isinstance(value, numbers.Real | str | bytes | bytearray | list | tuple):
        return seed
    return int.from_bytes(hashlib.sha256(repr((value, repeat)).encode()).digest()[:4])


def _reseeded(function: Callable[..., Any], repeat: int, place: int = 0) -> Callable[..., Any]:
    """The function, with its seed combined, whether that is the argument at `place` or a keyword."""

    @functools.wraps(function, updated=())
    def call(*arguments: Any, **options: Any) -> Any:
        given = [combined(each, repeat) if index == place else each for index, each in enumerate(arguments)]
        named = {k: combined(v, repeat) if k in ("a", "seed", "entropy") else v for k, v in options.items()}
        return function(*given, **named)

    return call


def _stand_in(kind: type, repeat: int) -> type:
    """NumPy's classes cannot be changed. This one makes instances of the true class, and counts them as its own."""

    class StandsIn(type):
        def __call__(cls, *arguments: Any, **options: Any) -> Any:
            return _reseeded(kind if cls is stand_in else super().__call__, repeat)(*arguments, **options)

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, kind) if cls is stand_in else super().__instancecheck__(instance)

    stand_in = StandsIn(kind.__name__, (kind,), {"__module__": "numpy.random"})
    return stand_in


def combine_seeds(repeat: int) -> None:
    """Combine each seed given to `random` or `numpy.random` with the repeat's number, for the rest of this process."""
    random.seed = _reseeded(random.seed, repeat)
    random.Random.seed = _reseeded(random.Random.seed, repeat, 1)  # type: ignore[method-assign]

    def in_numpy(module: Any) -> None:
        for name in ("seed", "default_rng"):
            setattr(module, name, _reseeded(getattr(module, name), repeat))
        for name in _NUMPY_CLASSES:
            setattr(module, name, _stand_in(getattr(module, name), repeat))

    after_import("numpy.random", in_numpy)
