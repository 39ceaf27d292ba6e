"""Remembering an answer for as long as what it is about."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

_Subject = TypeVar("_Subject")
_Answer = TypeVar("_Answer")


def kept(function: Callable[[_Subject], _Answer]) -> Callable[[_Subject], _Answer]:
    """Like `functools.cache`, but it keeps no argument alive."""
    known = WeakKeyDictionary[_Subject, _Answer]()

    @wraps(function)
    def once(subject: _Subject) -> _Answer:
        if subject not in known:
            known[subject] = function(subject)
        return known[subject]

    return once
