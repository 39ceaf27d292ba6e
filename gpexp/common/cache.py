"""A cache whose entry is dropped when its key is garbage-collected."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def weak_cache(function: Callable[[_Key], _Value]) -> Callable[[_Key], _Value]:
    """Like `functools.cache` on a function of one argument, but it does not keep that argument alive."""
    values = WeakKeyDictionary[_Key, _Value]()

    @wraps(function)
    def cached(key: _Key) -> _Value:
        if key not in values:
            values[key] = function(key)
        return values[key]

    return cached
