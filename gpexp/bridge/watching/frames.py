"""What happens within one call of a function that is watched."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gpexp.bridge.watching.versions import Call, Choice, Version


class Frame:
    __slots__ = ("attempts", "calls", "choices", "clones", "generated", "is_fame", "is_muted", "writes")

    def __init__(self, *, is_muted: bool = False, is_fame: bool = False) -> None:
        """Nothing within a muted call is noted. What a hall of fame clones counts as the very individual."""
        self.is_muted = is_muted
        self.is_fame = is_fame
        self.attempts = 0
        """The operators that were called within it, and whatever else was watched and raised."""
        self.calls: list[Call] = []
        self.choices: list[Choice] = []
        self.clones: list[Version] = []
        self.writes: list[tuple[Any, int, int, int, int | None]] = []
        """A tree, and a `Write` to it."""
        self.generated: list[tuple[str, Any, dict[str, Any], Any]] = []
        """The name, the function, the arguments and the result of each of DEAP's generators."""


class Watch(NamedTuple):
    """What a handler wants to know of a call that is about to be made."""

    frame: Frame | None
    after: Callable[[Any], None]
    """Takes the result."""
