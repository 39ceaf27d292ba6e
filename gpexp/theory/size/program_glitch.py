"""The infinite population on a flat landscape with glitches on single programs.

A glitch is built from a prefix of one parent and a suffix of another. But a child's own prefix can come from the
middle of its second parent, so prefixes and suffixes alone do not close the equations. The model follows every
word (a run of function symbols) of a glitch, at every place: `places[word][x, y]` is the share of programs that
have x functions before the word and y after it. A generation costs O(words · L³).
"""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.linalg import toeplitz

from gpexp.common.arrays import Floats
from gpexp.errors import InputError
from gpexp.theory.size.length_models import (
    NEGLIGIBLE,
    FirstLengths,
    LengthState,
    Process,
    length_scores,
    rarest_spike,
    tail_start,
    with_copies,
)
from gpexp.theory.size_theorems import prefixes, theorem_4

MAX_GLITCH_LENGTH = 12
MAX_CELLS = 3 * 10**7
"""The limit on words × L²."""
MAX_WORK = 10**12
"""The limit on generations × words × L³."""

Word = tuple[int, ...]


def glitched_programs(
    start: FirstLengths,
    functions: int,
    programs: Mapping[Word, float],
    by_length: Mapping[int, float],
    process: Process,
    generations: int,
) -> Iterator[LengthState]:
    """Generations 0 to `generations`, where there are `functions` function symbols and one terminal.

    `programs` scores each glitch, named by its functions, and overrides `by_length`.
    """
    if (longest := max(map(len, programs)) + 1) > MAX_GLITCH_LENGTH:
        raise InputError(f"a glitch has {longest} nodes; the exact model takes at most {MAX_GLITCH_LENGTH}")
    words = {glitch[a:b] for glitch in programs for b in range(len(glitch) + 1) for a in range(b)}
    lengths, lost = np.pad(start.lengths, (0, max(longest + 1 - len(start.lengths), 0))), 0.0
    _check_cost(len(words), len(lengths), generations)
    places = {word: _first_places(start, functions, word, len(lengths)) for word in words}
    glitch_lengths = np.array([len(glitch) + 1 for glitch in programs])
    for generation in range(generations + 1):
        # The rows are the ordinary programs of each length, then the glitches.
        size = len(lengths)
        glitches = np.array([places[glitch][0, 0] for glitch in programs])
        shares = np.append(np.maximum(lengths - np.bincount(glitch_lengths, glitches, size), 0), glitches)
        scores = np.append(length_scores(size, by_length), list(programs.values()))
        yield LengthState(lengths, float(scores @ shares / shares.sum()), lost)
        if generation == generations:
            return
        selected = process.select(scores, shares)
        gain = np.divide(selected, shares, out=np.zeros(len(shares)), where=shares > 0)
        p = selected[:size] + np.bincount(glitch_lengths, selected[size:], size)
        for word in words:
            places[word] *= _by_place(gain[:size], word, size)
        for glitch, change in zip(programs, (gain[size:] - gain[glitch_lengths]) * glitches, strict=True):
            for b in range(len(glitch) + 1):
                for a in range(b):
                    place = places[glitch[a:b]]
                    place[a, len(glitch) - b] = max(place[a, len(glitch) - b] + change, 0)

        lengths = with_copies(theorem_4(p, np.convolve), p, process)
        keep, dropped = tail_start(lengths, NEGLIGIBLE * rarest_spike(p, by_length, process))
        lengths, lost = lengths[: max(keep, longest + 1)], lost + dropped
        _check_cost(len(words), len(lengths), generations)
        places = _cross(places, prefixes(p), len(lengths), process)


def _check_cost(words: int, length: int, generations: int) -> None:
    if words * length**2 > MAX_CELLS or generations * words * length**3 > MAX_WORK:
        raise InputError(
            f"a glitch on a single program is too costly to follow for {generations:,} generations once programs "
            f"reach {length:,} nodes; use fewer generations, shorter programs, or a glitch on a length"
        )


def _by_place(by_length: Floats, word: Word, size: int) -> Floats:
    """At each [x, y], the value for the length of such a program; 0 past the longest."""
    length = np.add.outer(np.arange(size), np.arange(size)) + len(word) + 1
    return np.append(by_length, 0.0)[np.minimum(length, len(by_length))]


def _first_places(start: FirstLengths, functions: int, word: Word, size: int) -> Floats:
    if start.programs is None:
        return _by_place(start.lengths, word, size) / functions ** len(word)
    places = np.zeros((size, size))
    for program, share in zip(start.programs, start.shares, strict=True):
        codes = tuple(program[:-1].tolist())
        for x in range(len(codes) - len(word) + 1):
            places[x, len(codes) - len(word) - x] += share * (codes[x : x + len(word)] == word)
    return places


def _cross(places: dict[Word, Floats], kept: Floats, new_size: int, process: Process) -> dict[Word, Floats]:
    """A word of the child lies in the kept prefix, or in the donated suffix, or across the cut."""
    size = len(kept) + 1
    column = np.pad(kept, (0, new_size))[:new_size]
    add_other_part = toeplitz(column, np.append(column[0], np.zeros(size - 1)))
    one_in_length = 1 / np.maximum(np.arange(size), 1)
    in_prefix, in_suffix = {}, {}
    for word, place in places.items():
        per_cut = place * _by_place(one_in_length, word, size)
        in_prefix[word] = np.cumsum(per_cut[:, ::-1], axis=1)[:, ::-1]
        in_suffix[word] = np.cumsum(per_cut[::-1], axis=0)[::-1]
    old, result = min(size, new_size), dict[Word, Floats]()
    for word, place in places.items():
        child = np.zeros((new_size, new_size))
        child[:old] += in_prefix[word][:old] @ add_other_part.T
        child[:, :old] += add_other_part @ in_suffix[word][:, :old]
        for cut in range(1, len(word)):
            child[:old, :old] += np.outer(in_prefix[word[:cut]][:old, 0], in_suffix[word[cut:]][0, :old])
        child *= process.p_crossover
        child[:old, :old] += process.p_copy * place[:old, :old]
        result[word] = child
    return result
