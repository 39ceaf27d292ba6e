"""The generation that a population, a selection or an operator's call comes from: its *home*.

As a rule that goes by descent. But what is done with a migrant belongs to the island that has taken it in.
"""

from collections import Counter, defaultdict

from gpexp.bridge.watching.versions import Call, Choice, Run, Sighting, Version

SAMPLE = 32
"""So many of a population decide where it comes from."""


def sample_of(versions: list[Version]) -> list[Version]:
    return versions[:: len(versions) // SAMPLE + 1]


def home_of(version: Version) -> Sighting | None:
    """One that was seen in a population comes from where that does."""
    return version.generation or (version.sightings and version.sightings[0].before) or version.home()


def commonest_home(versions: list[Version]) -> Sighting | None:
    homes = Counter(map(home_of, sample := sample_of(versions)))
    if 2 * homes[None] > len(sample) or len(homes) > 1:  # A sample is no guide to a mixture.
        homes = Counter(map(home_of, versions))
    known = {home: count for home, count in homes.items() if home is not None}
    by_run = Counter[Run | None]()
    for home, count in known.items():
        by_run[home.run] += count
    # Elites can be older than the generation that the rest come from, and outnumber it.
    return max(known, key=lambda home: (by_run[home.run], home.time), default=None)


class Homes:
    def __init__(self, choices: list[Choice]) -> None:
        self.of_choices = {each: commonest_home(each.handed.versions) for each in choices}
        migrants = {
            version
            for choice, home in self.of_choices.items()
            for version in choice.handed.versions
            if home and version.generation is not home and (own := version.home()) and own.run is not home.run
        }
        self._hosts: dict[Version | None, list[Choice]] = defaultdict(list)
        """The selections that each migrant was handed to."""
        for choice in choices if migrants else ():
            for version in migrants.intersection(choice.handed.versions):
                self._hosts[version].append(choice)

    def of_call(self, call: Call) -> Sighting | None:
        first = call.arguments[0]
        if self._hosts and (hosts := [each for each in self._hosts.get(first.sighted(), ()) if each.time < call.time]):
            return self.of_choices[hosts[-1]]
        return first.home() or call.arguments[-1].home()
