"""The message that tells how one generation led to the next."""

from collections.abc import Sequence

import numpy as np

from gpexp.bridge.watching import seen
from gpexp.bridge.watching.transcript import Transcript
from gpexp.bridge.watching.versions import Call, Choice, Sighting, Version
from gpexp.usage import Usage


def as_table(weighted: Sequence[Sequence[float]]) -> np.ndarray:
    """A fitness may hold NumPy's numbers, or arrays of one number."""
    try:
        return np.array(weighted, float).reshape(len(weighted), len(weighted[0]))
    except ValueError:
        return np.array([[np.asarray(value, float).item() for value in values] for values in weighted])


def breeding_of(
    before: Sighting, after: Sighting, calls: list[Call], choices: list[Choice], loops: list[Usage], script: Transcript
) -> seen.Breeding:
    members = dict(zip(before.versions, range(before.size), strict=True))
    numbers, interim, unborn = dict(members), list[Version](), list[Version]()

    def number_of(version: Version, own: int | None = None) -> int:
        """A clone goes by the number of what it copies."""
        while version.birth is None and version.source is not None and version not in members:
            version = version.source
        if (number := numbers.get(version)) is None:
            number = numbers[version] = before.size + after.size + len(interim) if own is None else own
            if own is None:
                interim.append(version)
            # What belongs to an earlier generation, or to another run, was not born here.
            if version.birth is not None and version.generation is None:
                unborn.append(version)
        return number

    same_as = list(map(number_of, after.versions, range(before.size, before.size + after.size)))
    told_calls = [
        seen.Call(each.usage, list(map(number_of, each.arguments)), list(map(number_of, each.results)), each.ephemerals)
        for each in calls
        if each.results
    ]
    told_choices = [
        seen.Choice(
            each.usage,
            list(map(number_of, each.handed.versions)),
            as_table(each.handed.weighted),
            each.handed.weights,
            each.chosen,
            each.pairs,
        )
        for each in choices
    ]
    births = {}
    for version in unborn:  # This list grows as it is read.
        usage, mate, writes, rejected = version.birth  # type: ignore[misc]
        source = number_of(version.source)  # type: ignore[arg-type]
        births[numbers[version]] = seen.Birth(source, -1 if mate is None else number_of(mate), usage, writes, rejected)
    return seen.Breeding(
        interim=script.programs([version.nodes for version in interim]),
        same_as=same_as,
        kept=list(map(members.__contains__, after.versions)),
        drawn=[version.origin == "drawn" and version not in members for version in after.versions],
        births=births,
        calls=told_calls,
        choices=told_choices,
        loops=[*loops, *dict.fromkeys(each.usage for each in calls if not each.results)],
        copies=sum(version.copies for version in members),
    )
