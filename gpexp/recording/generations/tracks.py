"""Following a population through the lists that one line of the script hands over.

A *track* is such a line of descent, with a *step* for each pass of the loop. One line can have many tracks: one for
each run, or for each island.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Ints, groups_of
from gpexp.recording.events import BUILT, CHANGED, DRAWN, FOUND, RESCORED, Purpose
from gpexp.recording.history.genealogy import Genealogy, spaced
from gpexp.recording.list_differences import LEAST_MEMBERS

SAMPLE = 24
"""At most this many members of a list are traced to find what the list descends from."""
_LEAST_KIN = 0.15
"""A list with a smaller share of members that descend from a track is a new start."""
_REGULAR_SHARE = 0.75  # A site with this share of a line's number of handings is reached in about every pass.
_VOTE_ONE_IN = 4  # A track, or its last step, counts as a list's ancestor with one in this many of the traced members.
_ENOUGH_PARENTS = 3000  # A line's `directness` is measured until this many parents have been traced.
DRAWN_FROM: tuple[Purpose, ...] = ("selected", "ranked")


@dataclass(eq=False)
class Track:
    line: "Line"
    steps: list[int]
    """The number of the handing that begins each step."""
    latest: int
    """The last handing, which may only repeat the last step."""
    handings: list[int] = field(default_factory=list)
    """All of the track's handings, including those that only repeat a step."""
    shows_descent: bool = False
    idle: list[int] = field(default_factory=list)
    """Handings at which a selection got the same list again, though children had been bred from it."""
    newcomers: list[int] = field(default_factory=list)
    """For each step after the first, how many of its programs the line had never handed over."""


class _Place(NamedTuple):
    track: Track
    step: int


class Line:
    """One site, or several at which a few parents at a time are drawn from one population."""

    def __init__(self, genealogy: Genealogy, purpose: Purpose, handings: Ints, *, draws_few: bool) -> None:
        self.genealogy, self.purpose, self.handings, self.draws_few = genealogy, purpose, handings, draws_few
        self.tracks: list[Track] = []
        self._listed_parents = self._traced_parents = 0
        self._places: dict[int, _Place] = {}
        self._last_held, self._last_program = np.full((2, len(genealogy) + 1), -1, np.int32)
        """For each version, and for each origin, the last handing here that held it."""
        self._is_regular = np.bincount(genealogy.handed.site) >= _REGULAR_SHARE * len(handings)
        """Whether each site is reached in about every pass, as that of a migration is not."""
        previous = -1
        for handing in handings.tolist():
            self._follow(handing, previous)
            previous = handing
        del self._last_held, self._last_program, self._places
        for track in self.tracks:
            self._count_idle_passes(track)

    @property
    def sites(self) -> list[int]:
        return np.unique(self.genealogy.handed.site[self.handings]).tolist()

    @property
    def directness(self) -> float:
        """Of the parents that descend from the line's lists, the share that were in them. Low for the best few."""
        return self._listed_parents / self._traced_parents if self._traced_parents else 1.0

    def _follow(self, handing: int, previous: int) -> None:
        genealogy, members = self.genealogy, self.genealogy.members(handing)
        lists, programs = genealogy.handed.list, genealogy.origin[members]
        is_same = previous >= 0 and lists[handing] == lists[previous]
        is_close = is_same or (
            previous >= 0 and 2 * np.count_nonzero(self._last_held[members] == previous) > len(members)
        )
        place = self._places[previous] if is_close else self._ancestor(handing, members, previous)
        if place is not None:
            place.track.shows_descent = True
        elif previous >= 0 and self._goes_on_unseen(handing, members, previous):
            place = self._places[previous]
        if place is None:
            self.tracks.append(track := Track(self, [handing], handing))
        else:
            track, new = place.track, 0 if is_same else np.count_nonzero(self._last_program[programs] < 0)
            if new or genealogy.handed.goes_on[handing] or self._is_a_pass(track, handing, members):
                self._measure_directness(track, handing, programs)
                track.steps.append(handing)
                track.newcomers.append(int(new))
            track.latest = handing
        track.handings.append(handing)
        self._places[handing] = _Place(track, len(track.steps) - 1)
        self._last_held[members] = self._last_program[programs] = handing

    def _goes_on_unseen(self, handing: int, members: Ints, previous: int) -> bool:
        """Whether a list with no known descent follows the line's last list all the same."""
        genealogy = self.genealogy
        if genealogy.handed.goes_on[handing]:
            return not (self._places[previous].track.shows_descent and genealogy.share_of(members, DRAWN) > 0.5)
        is_alike = 0.5 <= len(members) / len(genealogy.members(previous)) <= 2
        return is_alike and genealogy.is_opaque and genealogy.share_of(members, BUILT, FOUND) > 0.5

    def _holders(self, versions: Ints, *, by_program: bool = False) -> list[_Place | None]:
        """For each version, where this line last held it or its nearest ancestor."""
        source, origin = self.genealogy.source.data, self.genealogy.origin.data
        held, found = (self._last_program if by_program else self._last_held).data, []
        for version in versions.tolist():
            while version >= 0 and held[version := origin[version] if by_program else version] < 0:
                version = source[version]
            found.append(self._places.get(held[version]))
        return found

    def _ancestor(self, handing: int, members: Ints, previous: int) -> _Place | None:
        """The last step of the track that a list goes on with. None if it is new, or goes back to an earlier step."""
        genealogy, clocks, sample = self.genealogy, self.genealogy.handed.clock, spaced(members, SAMPLE)
        programs = genealogy.origin[sample]
        immigrants = np.count_nonzero((genealogy.source[programs] < 0) & (programs >= clocks[previous]))
        # A line that is handed clones, and breeds from the originals, holds no ancestor itself.
        for by_program in (False, True):
            places = [each for each in self._holders(sample, by_program=by_program) if each]
            if len(places) >= max(_LEAST_KIN * len(sample), (len(sample) - immigrants) / 2):
                counts = Counter(each.track for each in places)
                likely = [each for each in counts if _VOTE_ONE_IN * counts[each] >= len(places)]
                in_place = [each for each in likely if genealogy.is_in_place(each.steps, handing)]
                votes = counts[track := max(in_place or counts, key=counts.__getitem__)]
                last, then = _Place(track, len(track.steps) - 1), clocks[track.steps[-1]]
                # An island that has had migrants is kin to another, but was not bred from that one's last list.
                is_older = programs.max() < then and 4 * (self._last_program[programs] < 0).sum() > len(sample)
                is_sibling = is_older and not len(genealogy.bred_from(then, clocks[handing]))
                return last if _VOTE_ONE_IN * places.count(last) >= votes and not is_sibling else None
        return None

    def _any_descends_from(self, track: Track, versions: Ints) -> bool:
        sample = spaced(versions, 2 * SAMPLE)
        places = list(filter(None, self._holders(sample))) or filter(None, self._holders(sample, by_program=True))
        return any(each.track is track for each in places)

    def _is_a_pass(self, track: Track, handing: int, members: Ints) -> bool:
        """Whether a list with no new program is a new step. Cloning, rescoring or migration alone does not make one."""
        genealogy, handed, chosen = self.genealogy, self.genealogy.handed, self.genealogy.chosen
        parents = genealogy.bred_from(handed.clock[track.latest], handed.clock[handing])
        was_bred_from = self._any_descends_from(track, parents)
        if was_bred_from and self.purpose not in DRAWN_FROM:
            return True
        rows = np.arange(*chosen.time.searchsorted((track.latest, handing), "right"))
        rows = rows[genealogy.is_random[rows] & self._is_regular[handed.site[chosen.handing[rows]]]][:SAMPLE]
        if self.purpose in DRAWN_FROM:
            rows = rows[2 * chosen.drawn[rows] >= len(members)] if not len(genealogy.operator_calls[0]) else rows[:0]
        if any(self._any_descends_from(track, genealogy.members(each)[:3]) for each in chosen.handing[rows].tolist()):
            return True
        if handed.list[handing] != handed.list[track.latest]:
            arrivals = self._holders(members[self._last_held[members] != track.latest])
            programs = [np.sort(genealogy.origin[each]) for each in (members, genealogy.members(track.latest))]
            is_resampled = len(programs[0]) == len(programs[1]) and not np.array_equal(programs[0], programs[1])
            if is_resampled and all(each is None or each.track is track for each in arrivals):
                return True
        track.idle += [handing] * was_bred_from
        return False

    def _measure_directness(self, track: Track, handing: int, programs: Ints) -> None:
        """Add to the line's `directness`, at some of the steps."""
        if len(track.steps) % max(1, len(track.steps) // 8) or self._traced_parents > _ENOUGH_PARENTS:
            return
        genealogy, clocks = self.genealogy, self.genealogy.handed.clock
        start = int(clocks[track.latest])
        made = np.arange(start, min(clocks[handing], start + 20 * len(programs) + 1000))
        made = made[(genealogy.source[made] >= 0) & (genealogy.kind[made] != RESCORED)]
        made = made[genealogy.origin[genealogy.source[made]] < start]
        births = made[genealogy.kind[made] >= CHANGED]
        parents = genealogy.origin[genealogy.source[spaced(births if len(births) else made, SAMPLE)]]
        # A script may report a population only after it has bred the next.
        is_listed = np.isin(parents, programs)
        for parent, place, listed in zip(parents, self._holders(parents, by_program=True), is_listed, strict=True):
            if place is not None:
                self._traced_parents += 1
                was_in_last_step = self._last_program[parent] >= 0 and place.step == len(place.track.steps) - 1
                self._listed_parents += bool(listed or was_in_last_step)

    def _count_idle_passes(self, track: Track) -> None:
        """A selection may get one list again and again within a generation, or in passes whose children are rejected.

        If the list only ever changes after a multiple of some number of handings, a pass has that many. Otherwise the
        script is a steady state if a step brings no more children than are bred between two handings.
        """
        gaps = np.diff(np.searchsorted(track.handings, track.steps))
        if self.draws_few and len(gaps) and 2 * (gaps == 1).sum() >= len(gaps):
            track.steps = track.handings
        if not track.idle or track.steps is track.handings:
            return
        if len(gaps) >= 3 and (period := int(np.gcd.reduce(gaps))) > 1:
            track.steps = track.handings[::period]
            return
        clocks, _ = self.genealogy.operator_calls
        passes = sorted({*track.steps, *track.idle})
        calls = np.diff(clocks.searchsorted(self.genealogy.handed.clock[passes], "right"))
        size, batch = len(self.genealogy.members(track.steps[0])), 2 * np.quantile(calls, 0.9)
        if np.quantile(track.newcomers or [0], 0.9) <= batch and (track.newcomers or 4 * batch >= size):
            track.steps = passes


def lines_of(genealogy: Genealogy) -> list[Line]:
    handed, chosen = genealogy.handed, genealogy.chosen
    sizes = genealogy.sizes
    most_drawn = np.zeros(len(genealogy.sites), np.int64)
    np.maximum.at(most_drawn, handed.site[chosen.handing], chosen.drawn)
    groups = defaultdict[tuple[Purpose, int], list[Ints]](list)
    for number, handings in enumerate(groups_of(handed.site) if len(sizes) else ()):
        purpose = genealogy.sites[number].purpose
        handings = handings if purpose in ("told", "reported") else handings[sizes[handings] >= LEAST_MEMBERS]
        if len(handings) and purpose != "other":
            size = int(np.median(sizes[handings]))
            # A selection "draws few" if no call draws over a quarter of its list, or over two from a short list.
            draws_few = purpose == "selected" and 4 * most_drawn[number] <= max(size, 8)
            groups[purpose, -size if draws_few else 0 if purpose == "told" else number].append(handings)
    return [
        Line(genealogy, purpose, np.sort(np.concatenate(each)), draws_few=key < 0)
        for (purpose, key), each in groups.items()
    ]
