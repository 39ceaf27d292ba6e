"""What a recording came to, in words."""

from collections.abc import Iterator

from gpexp.store.intake.intake import Intake

NOTHING = (
    "nothing was recorded: no scored population of GP trees was handed to a selection, a Statistics, a hall of fame "
    "or an algorithm of DEAP's. Runs that are bred in other processes or threads are not seen"
)


def outcome_of(*intakes: Intake) -> Iterator[str]:
    notices = dict.fromkeys(notice for intake in intakes for notice in intake.notices)
    stored, repeated = sum(each.stored for each in intakes), sum(each.repeated for each in intakes)
    yield from (f"not recorded: {notice}" for notice in notices)
    yield from dict.fromkeys(sentence for intake in intakes for sentence in intake.contradictions)
    if stored:
        yield f"recorded {stored} run{'s' * (stored > 1)}"
    if repeated:
        yield f"{repeated} run{'s were' if repeated > 1 else ' was'} already in the folder, and not added again"
    if not (stored or repeated or notices):
        yield NOTHING
