"""The message that tells how one generation led to the next."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from gpexp.bridge.watching import seen
from gpexp.bridge.watching.homes import home_of
from gpexp.bridge.watching.transcript import Transcript
from gpexp.bridge.watching.versions import Birth, Call, Choice, Sighting, Version
from gpexp.usage import Usage


def as_table(weighted: Sequence[Sequence[float]]) -> np.ndarray:
    """A fitness may hold NumPy's numbers, or arrays of one number."""
    values = list(chain.from_iterable(weighted))
    if not set(map(type, values)) <= {float, int, np.float64}:
        values = [np.asarray(value, float).item() for value in values]
    return np.array(values, float).reshape(len(weighted), len(weighted[0]))


def breeding_of(
    before: Sighting, after: Sighting, calls: list[Call], choices: list[Choice], loops: list[Usage], script: Transcript
) -> seen.Breeding:
    members = dict(zip(before.versions, range(before.size), strict=True))
    numbers, interim, first_interim = dict(members), list[Version](), before.size + after.size

    def number_of(version: Version, own: int | None = None) -> int:
        """A clone goes by the number of what it copies."""
        while version.birth is None and version not in members and version.source is not None:
            version = version.source
        if own is None and version not in numbers:
            own = first_interim + len(interim)
            interim.append(version)
        return numbers.setdefault(version, own)  # type: ignore[arg-type]

    def row_of(call: Call, counts: bool) -> tuple[int, ...]:
        arguments, results = call.arguments, call.results
        return (
            usages.setdefault(id(call.usage), (len(usages), call.usage))[0],
            number_of(arguments[0]),
            number_of(arguments[1]) if len(arguments) > 1 else -1,
            number_of(results[0]),
            number_of(results[1]) if len(results) > 1 else -1,
            *call.cuts,
            counts,
        )

    def numbers_of(versions: list[Version]) -> np.ndarray:
        return np.arange(before.size) if versions == before.versions else np.array(list(map(number_of, versions)))

    same_as = np.array(list(map(number_of, after.versions, range(before.size, first_interim))))
    usages: dict[int, tuple[int, Usage]] = {}
    told = dict.fromkeys(call for call in calls if call.results)
    rows = [row_of(call, True) for call in told]
    ephemerals = [(number, *pair) for number, call in enumerate(told) for pair in call.ephemerals]
    told_choices = [
        seen.Choice(
            each.usage,
            numbers_of(handed.versions),
            as_table(handed.weighted),
            handed.weights,
            np.array(each.chosen),
            each.pairs,
        )
        for each in choices
        for handed in [each.handed]
    ]
    births = {}
    for version in chain(list(numbers)[len(members) : len(numbers) - len(interim)], interim):  # `interim` may grow.
        birth = version.birth
        # What belongs to an earlier generation, or to another run, was not born here.
        if (type(birth) is Call and birth in told) or version.generation is not None:
            continue
        if version.sightings and (home := home_of(version)) and home.run is not before.run:
            continue
        if isinstance(birth, Call):
            told[birth] = None
            rows.append(row_of(birth, False))
        elif isinstance(birth, Birth) and version.source is not None:
            mate = -1 if birth.mate is None else number_of(birth.mate)
            births[numbers[version]] = seen.Birth(
                number_of(version.source), mate, birth.usage, birth.writes, birth.rejected
            )
    for version in interim:  # Or it and its call would keep each other, and all their kin, until a search for garbage.
        if type(version.birth) is Call:
            version.birth = version.birth.birth_of(version)
    kept = np.fromiter(map(members.__contains__, after.versions), bool, after.size)
    return seen.Breeding(
        interim=script.programs([version.nodes for version in interim]),
        same_as=same_as,
        kept=kept,
        drawn=np.array([version.birth == "drawn" for version in after.versions]) & ~kept,
        births=births,
        usages=[usage for _, usage in usages.values()],
        calls=np.fromiter(chain.from_iterable(rows), np.int32).reshape(-1, len(seen.CALL_COLUMNS)),
        ephemerals=ephemerals,
        choices=told_choices,
        loops=[*loops, *(each.usage for each in calls if not each.results)],
        copies=after.clones - before.clones,
    )
