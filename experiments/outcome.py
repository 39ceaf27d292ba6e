"""What a recording came to, in words."""

from collections.abc import Iterator
from typing import NamedTuple

NOTHING = (
    "nothing was recorded: no scored population of GP trees was handed to a selection, a Statistics, a hall of fame "
    "or an algorithm of DEAP's. Runs that are bred in other processes or threads are not seen"
)


class Outcome(NamedTuple):
    stored: int
    repeated: int
    """The runs that were added or extended, and those that the folder already had."""
    notices: list[str]
    contradictions: list[str]
    mistake: str | None = None
    """The message of an InputError that stopped the storing."""


def in_words(*outcomes: Outcome) -> Iterator[str]:
    notices = dict.fromkeys(notice for each in outcomes for notice in each.notices)
    stored, repeated = sum(each.stored for each in outcomes), sum(each.repeated for each in outcomes)
    yield from (f"not recorded: {notice}" for notice in notices)
    yield from dict.fromkeys(sentence for each in outcomes for sentence in each.contradictions)
    if stored:
        yield f"recorded {stored} run{'s' * (stored > 1)}"
    if repeated:
        yield f"{repeated} run{'s were' if repeated > 1 else ' was'} already in the folder, and not added again"
    if not (stored or repeated or notices):
        yield NOTHING
